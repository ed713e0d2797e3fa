/* Usage: write_seeds TARGET DIRECTORY. Writes the first inputs of that target. */
#include <stdio.h>

#include "fuzz/archive_input.h"
#include "fuzz/batch_input.h"
#include "fuzz/login_input.h"
#include "fuzz/message_input.h"
#include "fuzz/protobuf_input.h"
#include "fuzz/quoted_input.h"
#include "fuzz/scene/disk_image.h"
#include "fuzz/scene/relay.h"
#include "fuzz/script/stories.h"
#include "fuzz/tables_input.h"
#include "fuzz/text_input.h"
#include "fuzz/wasm_input.h"
#include "src/archive/segment.h"
#include "src/base/base64.h"
#include "src/base/check.h"
#include "src/catalog/backup.h"
#include "src/catalog/shelf.h"
#include "src/cluster/draft.h"
#include "src/cluster/plan.h"
#include "src/iceberg/delivery.h"
#include "src/partition/partition.h"
#include "src/protobuf/protobuf.h"
#include "src/protocol/protocol.h"
#include "src/raft/wire.h"
#include "src/record/builder.h"
#include "src/record/marker.h"
#include "src/txn/txn.h"
#include "tests/codec/random_message.h"

static void save(const char *directory, struct slice bytes)
{
    static int count;
    AUTO(writer_free) struct writer path = {0};
    write_format(&path, "%s/seed-%d", directory, count++);
    FILE *file = fopen((const char *)path.data, "wb");
    CHECK(file != NULL);
    CHECK(fwrite(bytes.data, 1, bytes.size, file) == bytes.size);
    CHECK(fclose(file) == 0);
}

static void save_message(const char *directory, const struct protocol_api *api, int version,
                         const struct protocol_type *type, struct random *random)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(chain_free) struct chain output = {0};
    const struct request_header header = {api->key, (int16_t)version, 1, SLICE_LITERAL("fuzz")};
    PROTOCOL_ENCODE(&header, protocol_request_header_version(api, version), &output);
    protocol_encode(type, random_message(&arena, random, type, version), version, &output);
    save(directory, chain_flatten(&output));
}

static void write_request_seeds(const char *directory)
{
    struct random random = {1};
    for (int key = 0; key < API_KEY_LIMIT; key++) {
        const struct protocol_api *api = protocol_api_find(key);
        if (api == NULL)
            continue;
        for (int version = api->min_version; version <= api->max_version; version++) {
            for (int i = 0; i < 3; i++)
                save_message(directory, api, version, api->request, &random);
            save_message(directory, api, version, api->response, &random);
        }
    }
}

static void save_batch(const char *directory, uint8_t flags, enum compression compression,
                       int count, size_t value_size)
{
    static const uint8_t zeros[70000];
    const struct record_header headers[] = {{SLICE_LITERAL("a"), SLICE_LITERAL("b")},
                                            {SLICE_LITERAL(""), SLICE_NULL}};
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(compression);
    for (int i = 0; i < count; i++)
        batch_builder_add_with_headers(&builder, 1000 + i * 37 % 200,
                                       i == 2 ? SLICE_NULL : SLICE_LITERAL("key"),
                                       slice_make(zeros, value_size), headers, (size_t)i % 3);
    AUTO(writer_free) struct writer output = {0};
    write_u8(&output, flags);
    batch_builder_finish(&builder, &output);
    save(directory, writer_slice(&output));

    /* One framed block is a raw block behind 20 bytes of framing. */
    if (compression == COMPRESSION_SNAPPY && count * value_size < 10000) {
        uint8_t *body = output.data + 1 + BATCH_HEADER_SIZE;
        output.size -= 20;
        memmove(body, body + 20, output.size - 1 - BATCH_HEADER_SIZE);
        save(directory, writer_slice(&output));
    }
}

static void write_batch_seeds(const char *directory)
{
    AUTO(writer_free) struct writer marker = {0};
    write_u8(&marker, 0);
    marker_encode(&(struct marker){7, 1, true, 2, 3, 4}, 1000, &marker);
    save(directory, writer_slice(&marker));
    for (enum compression codec = COMPRESSION_NONE; codec < COMPRESSION_COUNT; codec++) {
        save_batch(directory, codec, COMPRESSION_NONE, 4, 10);
        save_batch(directory, INPUT_KEEP_CHECKSUM, codec, 1, 0);
        save_batch(directory, INPUT_LOG_APPEND_TIME, codec, 2, 200);
        save_batch(directory, INPUT_NARROW_TIME_WINDOW, codec, 20, 3);
        if (codec != COMPRESSION_NONE) {
            /* Records that straddle and outgrow the window of decompressed bytes. */
            save_batch(directory, 0, codec, 30, 2000);
            save_batch(directory, INPUT_KEY_REQUIRED, codec, 1, 70000);
            save_batch(directory, INPUT_CANCEL, codec, 5, 60000);
        }
    }
}

static void write_raft_seeds(const char *directory)
{
    AUTO(configuration_free) struct raft_configuration configuration = {3, 2};
    VECTOR_PUSH(&configuration.members, (struct raft_member){{{{1}}, 4}, true});
    for (enum raft_message_kind kind = RAFT_PRE_VOTE; kind <= RAFT_REPAIR_SNAPSHOT; kind++) {
        const uint64_t count = kind == RAFT_APPEND || kind == RAFT_REPAIR ? 3 : 0;
        AUTO(writer_free) struct writer output = {0};
        write_u8(&output, MESSAGE_RAFT);
        envelope_encode(&output, &(struct envelope){.group = 7,
                                                    .message = {kind, .term = 2, .index = 300,
                                                                .entry_term = 2, .count = count}});
        for (uint64_t number = 0; number < count; number++) {
            write_u8(&output, (uint8_t)(1 + number));
            write_zigzag(&output, (int64_t)(1000 + 5 * number));
            write_varint(&output, 5);
            write_zigzag(&output, -1);
            write_varint(&output, sizeof "payload" - 1);
        }
        for (uint64_t number = 0; number < count; number++)
            write_bytes(&output, SLICE_LITERAL("payload"));
        save(directory, writer_slice(&output));
    }
    AUTO(writer_free) struct writer output = {0};
    write_u8(&output, MESSAGE_CONFIGURATION);
    configuration_encode(&configuration, &output);
    save(directory, writer_slice(&output));
}

static void save_metadata(const char *directory, const struct image *image,
                          const struct command *commands, size_t count)
{
    AUTO(writer_free) struct writer output = {0};
    AUTO(writer_free) struct writer part = {0};
    write_u8(&output, MESSAGE_METADATA);
    image_encode(image, &part);
    write_sized(&output, writer_slice(&part));
    for (size_t number = 0; number < count; number++) {
        part.size = 0;
        command_encode(&commands[number], &part);
        write_sized(&output, writer_slice(&part));
    }
    save(directory, writer_slice(&output));
}

/* Each is the snapshot after some of the commands, and the next few. */
static void write_metadata_seeds(const char *directory)
{
    static const int32_t nodes[] = {0, 1, 0};
    const struct setting cluster = {SLICE_LITERAL("log_retention_ms"), SLICE_LITERAL("5")};
    const struct setting topic = {SLICE_LITERAL("cleanup.policy"), SLICE_LITERAL("compact")};
    const struct setting rate = {SLICE_LITERAL("producer_byte_rate"), SLICE_LITERAL("01234567")};
    const struct setting group = {SLICE_LITERAL("consumer.session.timeout.ms"),
                                  SLICE_LITERAL("50000")};
    struct endpoint address = {"name", "host", 9092};
    const struct slice name = SLICE_LITERAL("topic");
    const struct uuid id = {{9}};
    AUTO(writer_free) struct writer deploy = {0};
    AUTO(writer_free) struct writer pause = {0};
    transform_encode(
        &(struct transform){
            name, name, {name}, 1, SLICE_LITERAL("A=1\0"), .start_offsets = {&(int64_t){5}, 1}},
        &deploy);
    transform_change_encode(&(struct transform_change){true, true}, &pause);
    const struct command commands[] = {
        {COMMAND_FOUND_CLUSTER, .id = id, .settings = {&cluster, 1}},
        {COMMAND_REGISTER_BROKER,
         .broker = {0, {{1}}, 2, 100, "rack", "1", 1, false, false, address, {&address, 1}}},
        {COMMAND_REGISTER_BROKER, .broker = {1, {{2}}, 1, 100, "", "1", 1, false, false, address}},
        {COMMAND_CREATE_TOPIC, false, name, id, 2, 1, {nodes, 2}, {&topic, 1}},
        {COMMAND_ADD_PARTITIONS, false, name, id, 3, 1, {nodes, 1}},
        {COMMAND_CONFIGURE_TOPIC, false, name, id, .settings = {&topic, 1}},
        {COMMAND_MOVE, false, name, id, .replicas = {nodes + 1, 1}},
        {COMMAND_CANCEL_MOVE, false, name, id, .replicas = {nodes, 1}},
        {COMMAND_FINISH_MOVE, false, name, id},
        {COMMAND_MOVE_TO_SHARD, false, name, id, .shard = 1},
        {COMMAND_SET_DISABLED, false, name, id, .partition = -1, .turns_on = true},
        {COMMAND_FORCE_RECOVERY, false, name, id, .term = 9},
        {COMMAND_RETIRE_DIRECTORY, .node = 1},
        {COMMAND_FINALIZE_UPGRADE, .feature_version = 2},
        {COMMAND_SET_QUOTA, false, SLICE_LITERAL("\1\0\2\1c"), .settings = {&rate, 1}},
        {COMMAND_RESERVE_PRODUCER_IDS, .producer_id_count = 1000},
        {COMMAND_REGISTER_BROKER, .broker = {1, {{3}}, 1, 100, "", "1", 1, false, false, address}},
        {COMMAND_CONFIGURE_CLUSTER, .settings = {&cluster, 1}, .replaces_settings = true},
        {COMMAND_CONFIGURE_GROUP, false, name, .settings = {&group, 1}},
        {COMMAND_DEPLOY_TRANSFORM, .changes = writer_slice(&deploy)},
        {COMMAND_ALTER_TRANSFORM, false, name, .changes = writer_slice(&pause)},
        {COMMAND_DELETE_TRANSFORM, false, name},
        {COMMAND_DELETE_TOPIC, false, name, id},
        {COMMAND_SET_MAINTENANCE, .node = 1, .turns_on = true},
        {COMMAND_SET_LEAVING, .node = 1, .turns_on = true},
        {COMMAND_SET_ABSENT, .node = 1, .turns_on = true},
        {COMMAND_REMOVE_BROKER, .node = 1},
        {COMMAND_SET_REBALANCING},
    };
    struct image *image = image_draft(NULL);
    for (size_t number = 0; number < ARRAY_COUNT(commands); number++) {
        save_metadata(directory, image, commands + number, MIN(ARRAY_COUNT(commands) - number, 4));
        image->index++;
        CHECK(command_apply(&commands[number], image, NULL) == STATUS_OK);
    }
    image_release(image);
}

static void write_producers_seed(const char *directory)
{
    struct producer_pool pool = {0};
    AUTO(producers_free) struct producers producers = {&pool};
    AUTO(transactions_free) struct transactions transactions = {0};
    for (int64_t id = 1; id <= 3; id++) {
        const struct batch_header header = {10 * id, .attributes = BATCH_TRANSACTIONAL,
                                            .producer_id = id};
        producers_record(&producers, &header, 2 * id, 1000);
        transactions_note_batch(&transactions, &header, 2 * id);
        const struct marker marker = {id, .serial = 1, .first_offset = 10 * id};
        if (id == 2)
            continue;
        producers_record_marker(&producers, &marker, 2 * id + 1, 1000);
        transactions_note_marker(&transactions, &marker, 10 * id + 1, 2 * id + 1);
    }
    transactions_commit(&transactions, 4);
    AUTO(writer_free) struct writer output = {0};
    write_u8(&output, MESSAGE_PRODUCERS);
    producers_encode(&producers, &output);
    transactions_encode(&transactions, &output);
    save(directory, writer_slice(&output));
}

static void write_table_report_seeds(const char *directory)
{
    struct slice value = SLICE_LITERAL("four");
    struct column_summary column = {1, 9, 2, 0, -1, value, value};
    AUTO(writer_free) struct writer file = {0};
    AUTO(writer_free) struct writer delivery = {0};
    AUTO(writer_free) struct writer output = {0};
    data_file_write(&file, &(struct data_file){value, 9, 2, 0, {&value, 1}, {&column, 1}});
    delivery_write(&delivery, &(struct delivery){1, {2, 0, 3}, {.count = 1, writer_slice(&file)}});
    write_u8(&output, MESSAGE_TABLE_REPORT);
    report_write(&output, &(struct report){.deliveries = writer_slice(&delivery)});
    save(directory, writer_slice(&output));
    output.size = 1;
    write_format(&output, "1,0:10:2:77,3:5:-1:9");
    save(directory, writer_slice(&output));
}

static void write_message_seeds(const char *directory)
{
    write_table_report_seeds(directory);
    write_raft_seeds(directory);
    write_metadata_seeds(directory);
    write_producers_seed(directory);
    const uint8_t call[16] = {MESSAGE_TRANSACTION_CALL, TXN_INIT, 1, 'x'};
    save(directory, SLICE_OF(call));
}

static void save_archive_input(const char *directory, enum archive_input kind, struct writer *bytes)
{
    AUTO(writer_free) struct writer output = {0};
    write_u8(&output, kind);
    write_bytes(&output, writer_slice(bytes));
    save(directory, writer_slice(&output));
    bytes->size = 0;
}

/* Nothing of ours writes a head or a table without a bucket, so their labels are spelled out. */
static void write_archive_seeds(const char *directory)
{
    struct part parts[] = {{1, 0, 9, 2, 7, 5, 5, 200, 50},
                           {0, 9, 12, 3, 8, 6, 6, 100, 20},
                           {0, 12, 20, 4, 9, 7, 7, 100, 20}};
    struct epoch_start epochs[] = {{0, 0}, {3, 12}};
    const struct manifest manifest = {.revision = 4,
                                      .start_offset = 2,
                                      .end_offset = 20,
                                      .size = 400,
                                      .epochs = {epochs, 2},
                                      .parts = {parts, 3}};
    AUTO(writer_free) struct writer bytes = {0};
    manifest_encode(&manifest, &bytes);
    save_archive_input(directory, ARCHIVE_MANIFEST, &bytes);
    write_bytes(&bytes, SLICE_LITERAL("WHED\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"));
    manifest_encode(&manifest, &bytes);
    save_archive_input(directory, ARCHIVE_HEAD, &bytes);
    parts_encode(&(struct part){2, 0, 20, .table_size = 1}, 1, &bytes);
    write_bytes(&bytes, SLICE_LITERAL("WPAG\1"));
    parts_encode(parts, ARRAY_COUNT(parts), &bytes);
    save_archive_input(directory, ARCHIVE_PAGE, &bytes);
    parts_encode(&parts[1], 1, &bytes);
    write_bytes(&bytes, SLICE_LITERAL("WSEG\1\1\144sum.\30\14\1\2\22\26"));
    save_archive_input(directory, ARCHIVE_SEGMENT_TABLE, &bytes);
    for (int64_t producer_id = 0; producer_id < 2; producer_id++)
        marker_encode(&(struct marker){producer_id}, 0, &bytes);
    save_archive_input(directory, ARCHIVE_CHUNK, &bytes);
    const struct pointer pointer = {{.stamp = 1, .size = 500}, BUNDLE_HEADER_SIZE};
    batch_header_store(writer_extend(&bytes, BATCH_HEADER_SIZE),
                       &(struct batch_header){.length = 99});
    pointer_encode(&pointer, writer_extend(&bytes, POINTER_SIZE));
    save_archive_input(directory, ARCHIVE_PLACEHOLDER, &bytes);
    const struct object_key keys[] = {archive_part_key(&(struct archive){0}, parts),
                                      archive_head_key(&(struct archive){0}, 1),
                                      bundle_piece(&pointer.bundle).key};
    for (size_t number = 0; number < ARRAY_COUNT(keys); number++) {
        write_bytes(&bytes, slice_from_string(keys[number].text));
        save_archive_input(directory, ARCHIVE_KEY, &bytes);
    }
}

static void save_text(const char *directory, enum text_input kind, const char *text)
{
    AUTO(writer_free) struct writer output = {0};
    write_format(&output, "%c%s", kind, text);
    save(directory, writer_slice(&output));
}

static void write_property_seeds(const char *directory, enum property_id id)
{
    AUTO(writer_free) struct writer value = {0};
    AUTO(writer_free) struct writer text = {0};
    config_format(NULL, id, &value);
    write_format(&text, "%s=%.*s", property_get(id)->name, SLICE_PRINT(writer_slice(&value)));
    const bool is_topic = property_get(id)->scope >= SCOPE_TOPIC;
    save_text(directory, is_topic ? TEXT_TOPIC_PROPERTY : TEXT_ASSIGNMENT, (char *)text.data);
    text.size = 0;
    write_format(&text, "redpanda:\n  %s: %.*s\n", property_get(id)->name,
                 SLICE_PRINT(writer_slice(&value)));
    save_text(directory, TEXT_DOCUMENT, (char *)text.data);
}

/* Nothing of ours writes YAML, requests or patterns, so those are spelled out. */
static void write_text_seeds(const char *directory)
{
    for (enum property_id id = PROPERTY_NONE + 1; id < PROPERTY_COUNT; id++)
        write_property_seeds(directory, id);
    save_text(directory, TEXT_DOCUMENT,
              "common: &a {address: '::1', port: 1}\nredpanda:\n  kafka_api:\n"
              "    - {name: in, <<: *a}\n  advertised_kafka_api: [in://h:2]\n"
              "  seed_servers:\n    - host: *a\n  kafka_api_tls: [{enabled: false}]\n"
              "  enable_sasl: no\n  memory: 1.5GiB\nrpk: {smp: 2, tune: true}\n---\n");
    save_text(directory, TEXT_HTTP, "GET /v1/status/ready?a=b HTTP/1.1\r\nHost: h\r\n\r\n");
    save_text(directory, TEXT_HTTP,
              "PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nab"
              "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;a\r\nb\r\n0\r\n\r\n");
    save_text(directory, TEXT_PATTERN, "topic-12\n(?i)to(?P<a>p|q)+[a-z[:digit:]]{1,3}-\\d*?$");
    save_text(directory, TEXT_PATTERN, "a.b\n^\\Qa.\\E\\pL\\b(?:\\x{41}|\\101|[^\\p{Greek}])?\\z");
}

static void save_protobuf(const char *directory, const char *text, const char *json,
                          bool as_descriptor)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct schema_source other = {SLICE_LITERAL("other.proto"),
                                        SLICE_LITERAL(PROTOBUF_SEED_OTHER)};
    const struct schema_input input = {slice_from_string(text), {&other, 1}};
    struct effort effort = {0};
    const struct model *model;
    CHECK(protobuf_format.parse(&input, &arena, &effort, &model, NULL) == STATUS_OK);
    AUTO(writer_free) struct writer serialized = {0};
    AUTO(writer_free) struct writer seed = {0};
    protobuf_format.print(model, FORM_SERIALIZED, &serialized);
    if (as_descriptor)
        CHECK(base64_read(writer_slice(&serialized), &seed));
    else
        write_bytes(&seed, input.text);
    write_format(&seed, PROTOBUF_SEPARATOR "%s" PROTOBUF_SEPARATOR "%s" PROTOBUF_SEPARATOR,
                 PROTOBUF_SEED_OTHER, json);
    CHECK(protobuf_format.encode(model, SLICE_NULL, slice_from_string(json), &effort, &seed,
                                 NULL) == STATUS_OK);
    save(directory, writer_slice(&seed));
}

static void write_protobuf_seeds(const char *directory)
{
    for (size_t number = 0; number < ARRAY_COUNT(protobuf_seeds); number++) {
        save_protobuf(directory, protobuf_seeds[number][0], protobuf_seeds[number][1], false);
        save_protobuf(directory, protobuf_seeds[number][0], protobuf_seeds[number][1], true);
    }
}

static void write_catalog_seeds(const char *directory)
{
    struct assignment assignment = {.target_count = 3};
    const struct topic topic = {.name = SLICE_LITERAL("topic"),
                                .config = config_create(),
                                .partition_count = 1,
                                .assignments = (struct assignment *[]){&assignment},
                                .has_archive = true};
    CHECK(config_set(topic.config, TOPIC_STORAGE_MODE, SLICE_LITERAL("cloud"), NULL) == STATUS_OK);
    AUTO(writer_free) struct writer body = {0};
    write_bytes(&body, SLICE_LITERAL("\1\1\12cluster_id\1a\0\1\1g\0"));
    description_write(&body, &(struct image){0}, &topic);
    save(directory, writer_slice(&body));
    config_destroy(topic.config);
    body.size = 0;
    offset_run_begin(&body, &(struct offset_run){SLICE_LITERAL("group"), topic.name});
    offset_run_add(&body, (struct saved_offset){1, 2, SLICE_LITERAL("metadata")});
    offset_run_end(&body);
    save(directory, writer_slice(&body));
    save(directory, slice_from_string(descriptor_key(&(struct listed_descriptor){0}).text));
    save(directory,
         slice_from_string(edition_key((struct object_key){"a/"}, (struct edition){0}).text));
}

static void write_reply_seeds(const char *directory)
{
    static const char headers[] = "Date: Fri, 24 May 2013 00:00:00 GMT\0Content-Length: 4\0"
                                  "Content-Range: bytes 2-5/9\0x-ms-error-code: Busy\0";
    static const char *const bodies[] = {
        "<Error><Code>SlowDown</Code><Message>Wait &amp; see.</Message></Error>",
        ("<ListBucketResult><IsTruncated>true</IsTruncated><Contents><Key>a/1</Key><Size>5</Size>"
         "</Contents><NextContinuationToken>t</NextContinuationToken></ListBucketResult>"),
        ("<EnumerationResults><Blobs><Blob><Name>a/1</Name><Properties><ResourceType>file"
         "</ResourceType><Content-Length>3</Content-Length></Properties></Blob></Blobs>"
         "<NextMarker>m</NextMarker></EnumerationResults>"),
        "<DeleteResult><Deleted><Key>a/2</Key></Deleted></DeleteResult>",
        ("<R><Credentials><SessionToken>t</SessionToken><SecretAccessKey>s</SecretAccessKey>"
         "<AccessKeyId>a</AccessKeyId><Expiration>2013-05-24T13:00:00Z</Expiration></Credentials></"
         "R>"),
        "{\"access_token\": \"t\", \"expires_in\": 3599}",
    };
    for (size_t number = 0; number < ARRAY_COUNT(bodies); number++) {
        AUTO(writer_free) struct writer reply = {0};
        write_bytes(&reply, SLICE_OF(headers));
        write_format(&reply, "%s", bodies[number]);
        save(directory, writer_slice(&reply));
    }
}

static void write_login_seeds(const char *directory)
{
    char modulus[343] = "";
    memset(modulus, '_', sizeof modulus - 2);
    modulus[sizeof modulus - 2] = 'w';
    AUTO(arena_free) struct arena arena = {0};
    const struct slice seeds[] = {
        arena_format(&arena,
                     "%cn,a=a=2C,n=a=2C,r=c,x=y\nc=bixhPWE9MkMs,r=ccs,p=%043d=", INPUT_SCRAM, 0),
        arena_format(&arena, "%cr=cs,s=c2FsdA==,i=4096", INPUT_SCRAM_SERVER),
        arena_format(&arena, "%c%cuser%cpassword", INPUT_PLAIN, 0, 0),
        arena_format(&arena, "%cn,a=a=3D,\1auth=Bearer eyJhbGciOiJFUzI1NiJ9.e30.AAAA\1x=y\1\1",
                     INPUT_BEARER),
        arena_format(&arena,
                     "%c{\"alg\":\"RS256\",\"kid\":\"a\"}\n{\"iss\":\"issuer\",\"sub\":\"a\","
                     "\"aud\":[\"redpanda\"],\"exp\":9,\"nbf\":1.5,\"iat\":1,\"groups\":[\"a/b\"]}",
                     INPUT_TOKEN),
        arena_format(&arena,
                     "%c{\"keys\":[{\"kty\":\"RSA\",\"use\":\"sig\",\"e\":\"AQAB\",\"n\":\"%s\"},"
                     "{\"kty\":\"EC\",\"kid\":\"a\",\"alg\":\"ES256\",\"key_ops\":[\"verify\"],"
                     "\"crv\":\"P-256\",\"x\":\"AQAB\",\"y\":\"AQAB\"}]}",
                     INPUT_KEYS, modulus),
        arena_format(&arena, "%c{\"issuer\":\"a\",\"jwks_uri\":\"http://127.0.0.1:1/a?b\"}",
                     INPUT_DISCOVERY),
        arena_format(&arena, "%cCN=a,O=b\nRULE:^CN=(.*?),O=(b|c)$/$1\\/$2/U,DEFAULT", INPUT_RULE),
        arena_format(&arena, "%ca/b@HOME\nRULE:[2:$1@$0](.*@HOME)s/@.*//g/L,DEFAULT", INPUT_RULE),
        arena_format(&arena, "%ca@b\n$.a['b']/([^@]+)@.*/$1/L", INPUT_RULE),
    };
    for (size_t number = 0; number < ARRAY_COUNT(seeds); number++)
        save(directory, seeds[number]);
}

static void save_quoted(const char *directory, const char *const *seeds)
{
    for (; *seeds != NULL; seeds++) {
        AUTO(writer_free) struct writer seed = {0};
        for (const char *at = *seeds; *at != '\0'; at++)
            write_u8(&seed, *at == '\'' ? '"' : *at == '~' ? 0 : (uint8_t)*at);
        save(directory, writer_slice(&seed));
    }
}

/* Whole, and in parts. */
static void save_avro_file(const char *directory, struct chain *file)
{
    AUTO(container_free) struct container container = {NULL, MIB};
    AUTO(writer_free) struct writer seed = {0};
    const struct slice bytes = chain_flatten(file);
    write_u8(&seed, TABLES_AVRO_FILE);
    write_bytes(&seed, bytes);
    save(directory, writer_slice(&seed));

    struct reader header = reader_make(bytes);
    struct encoded record;
    read_bytes(&header, strlen("Obj1nnavro.schema"));
    CHECK(container_open(&container, bytes, NULL) == STATUS_OK &&
          container_next(&container, &record, NULL) == STATUS_OK);
    seed.size = 0;
    write_u8(&seed, TABLES_AVRO_PARTS);
    write_bytes(&seed, read_bytes(&header, (uint64_t)read_zigzag(&header)));
    write_bytes(&seed, SLICE_LITERAL("\n\1"));
    write_bytes(&seed, record.bytes);
    save(directory, writer_slice(&seed));
}

static void write_tables_seeds(const char *directory)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(manifest_list_free) struct manifest_list list = {0};
    AUTO(container_writer_free) struct container_writer list_file = {0};
    json_prepare();
    const struct layout layout = tables_layout(&arena);
    const struct snapshot_head snapshot = {5, NO_SNAPSHOT, 1};
    struct slice values[] = {SLICE_LITERAL("1234"), SLICE_LITERAL("\xfe"), SLICE_LITERAL("1234")};
    struct column_summary column = {1, 40, 10, 0, 0, values[0], values[0]};
    const struct data_file file = {SLICE_LITERAL("s3://b/f"), 100, 10, 0, {values, 3}, {&column, 1},
                                   {&(uint64_t){4}, 1}};
    AUTO(manifest_writer_free) struct manifest_writer writer = {0};
    CHECK(manifest_begin(&writer, &layout, snapshot, NULL) == STATUS_OK &&
          manifest_add_file(&writer, &file, NULL) == STATUS_OK);
    VECTOR_PUSH(&list.manifests, manifest_finish(&writer, &arena));
    list.manifests.items[0].uri = SLICE_LITERAL("s3://b/m");
    manifest_list_write(&list, snapshot, &list_file);
    save_avro_file(directory, &writer.container.file);
    save_avro_file(directory, &list_file.file);
    save_quoted(directory, tables_seeds);
}

static void save_script(const char *directory, const struct script *script)
{
    AUTO(writer_free) struct writer output = {0};
    script_encode(script, &output);
    save(directory, writer_slice(&output));
}

static void add_edit(struct script *script, size_t place, uint8_t actor, struct random *random,
                     struct arena *arena)
{
    AUTO(writer_free) struct writer edit = {0};
    edit_draw(random, &edit);
    VECTOR_INSERT(&script->steps, place,
                  (struct step){STEP_EDIT, actor, 0, arena_copy(arena, writer_slice(&edit))});
}

static void write_stories(const char *directory, size_t edit_count)
{
    AUTO(arena_free) struct arena arena = {0};
    struct random random = {1};
    for (enum story story = 0; story < STORY_COUNT; story++) {
        AUTO(script_free) struct script script = {(uint8_t)story};
        story_tell(story, &script, &arena);
        for (size_t number = 0; number < edit_count; number++)
            add_edit(&script, random_below(&random, script.steps.count),
                     (uint8_t)random_below(&random, RELAY_SUBJECT_COUNT), &random, &arena);
        save_script(directory, &script);
    }
}

static void write_broker_seeds(const char *directory)
{
    write_stories(directory, 0);
}

static void write_peer_seeds(const char *directory)
{
    write_stories(directory, 3);
}

static void write_recovery_seeds(const char *directory)
{
    AUTO(arena_free) struct arena arena = {0};
    struct random random = {1};
    /* A batch of a compacted topic becomes shorter than its header. */
    save(directory, SLICE_LITERAL("\17\7\7\0\17\0\360\234\"#\334\234\0\0\0\0\0\0\0\0"));
    /* A checkpoint has a commit index beyond its log's end. */
    save(directory,
         SLICE_LITERAL("\12\7\4\0\21\3\66\7;\237\257P\224\376\377\377\2\377\377\377\377\377"
                       "\7\6\0\10\2n\253-\225\261\2A"));
    /* A round has an entry of a later term than the vote's. */
    save(directory, SLICE_LITERAL("\17\7\6\0\10\1\232\355\262\304\317\204\5"));
    for (uint8_t shape = 0; shape < 16; shape++) {
        AUTO(script_free) struct script script = {shape};
        if (shape % 2 == 0)
            save_script(directory, &script);
        add_edit(&script, 0, shape % DAMAGE_COUNT, &random, &arena);
        save_script(directory, &script);
    }
}

static void write_admin_seeds(const char *directory)
{
    static const char *const seeds[] = {
        "GET /v1/cluster/health_overview\nGET /v1/brokers/0\nGET /v1/broker_uuids\n"
        "GET /v1/broker/pre_restart_probe\nGET /v1/broker/post_restart_probe\nGET /public_metrics",
        "PUT /v1/cluster_config?dry_run=false {\"upsert\": {\"log_retention_ms\": 5, "
        "\"log_cleanup_policy\": [\"compact\"], \"min_cleanable_dirty_ratio\": 0.5, "
        "\"default_leaders_preference\": \"racks:a\", \"retention_bytes\": null}, "
        "\"remove\": [\"log_segment_ms\"]}\nGET /v1/cluster_config?key=log_retention_ms",
        "GET /v1/cluster_config?include_defaults=false\nGET /v1/cluster_config/status\n"
        "GET /v1/cluster_config/schema\nGET /v1/node_config",
        "POST /v1/security/users {\"username\": \"u\", \"password\": \"p\"}\n"
        "POST /v1/security/roles/r/members?create=true {\"add\": [{\"name\": \"u\"}]}\n"
        "GET /v1/security/roles?principal=u\nDELETE /v1/security/roles/r?delete_acls=true\n"
        "DELETE /v1/security/users/u\nGET /v1/security/report",
        "POST /redpanda.core.admin.v2.SecurityService/CreateRole {\"role\": {\"name\": \"r\", "
        "\"members\": [{\"group\": {\"name\": \"g\"}}]}}\n"
        "POST /redpanda.core.admin.v2.SecurityService/AddRoleMembers \x12\x02\x12\x01\n"
        "POST /redpanda.core.admin.v2.SecurityService/ListRoles",
        "GET /console/\nGET /console/api/session\nGET /v1/cluster/traffic\n"
        "POST /console/api/oidc/begin {\"redirect_uri\": \"/\"}\nGET "
        "/console/api/registry/subjects\n"
        "POST /console/api/kafka/ListOffsets?node=0 {\"replica_id\": -1, \"topics\": [{\"name\": "
        "\"t\", \"partitions\": [{\"partition_index\": 1, \"timestamp\": -1}]}]}",
        "POST /console/api/records/t {\"key\": {\"format\": \"hex\", \"text\": \"00 00000001 "
        "ff\"}, "
        "\"value\": {\"format\": \"text\", \"text\": \"v\"}, \"headers\": [{\"key\": \"h\"}], "
        "\"partition\": 0}\nGET /console/api/records/t?partition=0&from=0&to=1&limit=9&search=V\n"
        "POST /console/api/kafka/Metadata {\"topics\": null}",
        "PUT /v1/config/log_level/raft?level=debug&expires=1\nGET /v1/loggers?include-levels=true",
        "PUT /v1/brokers/0/maintenance\nGET /v1/maintenance\nDELETE /v1/maintenance\n"
        "PUT /v1/brokers/0/decommission\nGET /v1/brokers/0/decommission\n"
        "PUT /v1/brokers/0/recommission",
        "POST /v1/partitions/kafka/t/1/replicas [{\"node_id\": 0, \"core\": 1}]\n"
        "POST /v1/partitions/kafka/t/0/replicas/0 {\"core\": 1}\n"
        "GET /v1/partitions/reconfigurations\nPOST /v1/cluster/cancel_reconfigurations\n"
        "POST /v1/partitions/kafka/%74/0/transfer_leadership?target=0\n"
        "POST /v1/partitions/rebalance\nGET /v1/cluster/partition_balancer/status",
        "POST /v1/cluster/partitions/kafka/t/0 {\"disabled\": true}\n"
        "GET /v1/cluster/partitions?with_internal=true\nGET /v1/partitions/kafka/t/0/damage\n"
        "DELETE /v1/partitions/kafka/t/1/damage?force=true\n"
        "POST /v1/cluster/partitions/kafka/t {\"disabled\": false}",
        "GET /v1/partitions/majority_lost?dead_nodes=\nGET /v1/partitions/majority_lost?"
        "dead_nodes=0,1\nPOST /v1/partitions/force_recover_from_nodes {\"dead_nodes\": [], "
        "\"partitions_to_force_recover\": [{\"ntp\": {\"ns\": \"kafka\", \"topic\": \"t\", "
        "\"partition\": 0}}]}",
        "PUT /v1/cluster_config {\"upsert\": {\"data_transforms_enabled\": true}}\n"
        "POST /v1/transform/deploy {\"name\": \"n\", \"input_topic\": \"t\", \"output_topics\": "
        "[\"t\"], \"environment\": [{\"key\": \"k\", \"value\": \"}\"}], \"offset\": {\"format\": "
        "\"from_end\", \"value\": 1}, \"compression\": \"lz4\"}module\nGET /v1/transform/\n"
        "PUT /v1/transform/n/meta {\"is_paused\": true, \"env\": []}\nDELETE /v1/transform/n",
        "GET /v1/features\nPOST /v1/features/finalize\nGET /v1/features/enterprise\n"
        "GET /v1/connections?limit=1&order_by=requests\nGET /v1/partitions/redpanda/controller/0",
    };
    for (size_t number = 0; number < ARRAY_COUNT(seeds); number++)
        save(directory, slice_from_string(seeds[number]));
}

static void write_wasm_seeds(const char *directory)
{
    static const struct {
        enum wasm_input kind;
        struct slice rest;
    } seeds[] = {
        /* A header, a record, two writes, a line, and a schema's size and bytes. */
        {WASM_CALLS, SLICE_LITERAL("\x13\x08\0\0\0\4\0\0\0ab\nc\1\2b\1\2v\0"
                                   "\0\2\x40\x40\x40\x40\x40\x40\x40\x40\x40\x40"
                                   "\0\3\x40\x40\x40\x50\x20\0\4\x50\x08\0\5\x0f\4\x0c\3"
                                   "\2\x1a\1\0\1\x40\1\1\3\x40\1\2\3\x40\7")},
        {WASM_MODULE, SLICE_LITERAL("\0asm\1\0\0\0\1\x08\2\x60\1\x7f\0\x60\0\0"
                                    "\2\x2a\1\x12redpanda_transform\x13"
                                    "check_abi_version_2\0\1\3\2\1\1\5\3\1\0\2"
                                    "\7\x13\2\6memory\2\0\6_start\0\1")},
        {WASM_DEFINITION, SLICE_LITERAL("\0\x0a\"int\"\2\2n\2s\2")},
    };
    for (size_t number = 0; number < ARRAY_COUNT(seeds); number++) {
        AUTO(writer_free) struct writer seed = {0};
        write_u8(&seed, (uint8_t)seeds[number].kind);
        write_bytes(&seed, seeds[number].rest);
        save(directory, writer_slice(&seed));
    }
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*write)(const char *directory);
        const char *const *quoted;
    } targets[] = {
        {"request", write_request_seeds},   {"batch", write_batch_seeds},
        {"message", write_message_seeds},   {"text", write_text_seeds},
        {"broker", write_broker_seeds},     {"peer", write_peer_seeds},
        {"recovery", write_recovery_seeds}, {"admin", write_admin_seeds},
        {"reply", write_reply_seeds},       {"catalog", write_catalog_seeds},
        {"archive", write_archive_seeds},   {"login", write_login_seeds},
        {"avro", NULL, avro_seeds},         {"jsonschema", NULL, jsonschema_seeds},
        {"gateway", NULL, gateway_seeds},   {"protobuf", write_protobuf_seeds},
        {"rows", NULL, rows_seeds},         {"tables", write_tables_seeds},
        {"wasm", write_wasm_seeds},
    };
    for (size_t number = 0; number < ARRAY_COUNT(targets) && count == 3; number++) {
        if (strcmp(arguments[1], targets[number].name) == 0) {
            if (targets[number].write != NULL)
                targets[number].write(arguments[2]);
            else
                save_quoted(arguments[2], targets[number].quoted);
            return 0;
        }
    }
    (void)fputs("usage: write_seeds TARGET DIRECTORY\n", stderr);
    return 2;
}

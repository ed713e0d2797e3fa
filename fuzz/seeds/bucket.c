/* Seeds of objects in a bucket, and the replies of its store. */
#include "fuzz/archive_input.h"
#include "fuzz/quoted_input.h"
#include "fuzz/seeds/seeds.h"
#include "fuzz/tables_input.h"
#include "src/archive/segment.h"
#include "src/base/check.h"
#include "src/catalog/backup.h"
#include "src/catalog/shelf.h"
#include "src/partition/partition.h"
#include "src/record/marker.h"

static void save_archive_input(const char *directory, enum archive_input kind, struct writer *bytes)
{
    AUTO(writer_free) struct writer output = {0};
    write_u8(&output, kind);
    write_bytes(&output, writer_slice(bytes));
    save(directory, writer_slice(&output));
    bytes->size = 0;
}

/* Nothing of ours writes a head or a table without a bucket, so their labels are spelled out. */
void write_archive_seeds(const char *directory)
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

void write_catalog_seeds(const char *directory)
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

void write_reply_seeds(const char *directory)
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

void write_tables_seeds(const char *directory)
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

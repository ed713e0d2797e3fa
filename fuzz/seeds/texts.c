/* Seeds of what users write: properties, schemas, logins, admin requests and modules. */
#include "fuzz/login_input.h"
#include "fuzz/protobuf_input.h"
#include "fuzz/seeds/seeds.h"
#include "fuzz/text_input.h"
#include "fuzz/wasm_input.h"
#include "src/base/base64.h"
#include "src/base/check.h"
#include "src/config/config.h"
#include "src/protobuf/protobuf.h"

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
void write_text_seeds(const char *directory)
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

void write_protobuf_seeds(const char *directory)
{
    for (size_t number = 0; number < ARRAY_COUNT(protobuf_seeds); number++) {
        save_protobuf(directory, protobuf_seeds[number][0], protobuf_seeds[number][1], false);
        save_protobuf(directory, protobuf_seeds[number][0], protobuf_seeds[number][1], true);
    }
}

void write_login_seeds(const char *directory)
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

void write_admin_seeds(const char *directory)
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

void write_wasm_seeds(const char *directory)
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

#include "src/cli/remote/rendering.h"

#include "src/base/utf8.h"
#include "src/protocol/protocol.h"

enum {
    GROUP_KEY_VERSION = 2,
};

/* Bytes that are not text go under NAME_hex, so that none is lost. */
static void set_bytes(json_t *object, const char *name, struct slice bytes)
{
    if (utf8_is_valid(bytes)) {
        json_object_set_new(object, name, json_text(bytes));
        return;
    }
    AUTO(writer_free) struct writer digits = {0};
    AUTO(writer_free) struct writer key = {0};
    for (size_t at = 0; at < bytes.size; at++)
        write_format(&digits, "%02x", bytes.data[at]);
    write_format(&key, "%s_hex", name);
    json_object_set_new(object, (const char *)key.data, json_text(writer_slice(&digits)));
}

#define DECODES(value, bytes, arena)                                                               \
    (PROTOCOL_DECODE_VERSIONED(value, NULL, bytes, (struct protocol_memory){arena, SIZE_MAX},      \
                               NULL) == STATUS_OK)

static json_t *decode_commit(const struct record *record, struct arena *arena)
{
    struct offset_commit_key key;
    struct offset_commit_value value;
    const bool is_tombstone = slice_is_null(record->value);
    if (!DECODES(&key, record->key, arena) ||
        (!is_tombstone && !DECODES(&value, record->value, arena)))
        return NULL;
    return json_pack("{s{so so si} so?}", "key", "group", json_text(key.group), "topic",
                     json_text(key.topic), "partition", key.partition, "value",
                     is_tombstone ? NULL
                                  : json_pack("{sI si so sI}", "offset", (json_int_t)value.offset,
                                              "leader_epoch", value.leader_epoch, "metadata",
                                              json_text(value.metadata), "commit_timestamp",
                                              (json_int_t)value.commit_timestamp));
}

static json_t *describe_generation(const struct group_metadata_value *value)
{
    json_t *members = json_array();
    VECTOR_FOR_EACH (member, &value->members)
        json_array_append_new(members,
                              json_pack("{so so so}", "member_id", json_text(member->member_id),
                                        "client_id", json_text(member->client_id), "host",
                                        json_text(member->client_host)));
    return json_pack("{si so so so so}", "generation", value->generation, "protocol_type",
                     json_text(value->protocol_type), "protocol", json_text(value->protocol),
                     "leader", json_text(value->leader), "members", members);
}

static json_t *decode_group(const struct record *record, struct arena *arena)
{
    struct group_metadata_key key;
    struct group_metadata_value value;
    const bool is_tombstone = slice_is_null(record->value);
    if (!DECODES(&key, record->key, arena) ||
        (!is_tombstone && !DECODES(&value, record->value, arena)))
        return NULL;
    return json_pack("{s{so} so?}", "key", "group", json_text(key.group), "value",
                     is_tombstone ? NULL : describe_generation(&value));
}

/* NULL for a record that is neither a commit nor a classic group's. */
static json_t *decode(struct shown_record shown)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct slice key = shown.record.key;
    if (!slice_equal_string(shown.topic, "__consumer_offsets") || key.size < 2)
        return NULL;
    return load_be16(key.data) == GROUP_KEY_VERSION ? decode_group(&shown.record, &arena)
                                                    : decode_commit(&shown.record, &arena);
}

/* Takes the object. */
static void write_members(struct writer *text, json_t *object)
{
    json_write(text, object, JSON_COMPACT | JSON_EMBED);
    write_u8(text, ',');
}

/* What a schema decoded goes past jansson, which would round or refuse its larger numbers. */
static void write_part(struct writer *text, const char *name, struct slice bytes, int32_t schema_id)
{
    if (schema_id == 0) {
        json_t *object = json_object();
        set_bytes(object, name, bytes);
        write_members(text, object);
    } else {
        write_format(text, "\"%s_schema_id\":%d,\"%s\":%.*s,", name, schema_id, name,
                     SLICE_PRINT(bytes));
    }
}

static json_t *describe_headers(struct record record)
{
    json_t *headers = json_array();
    for (struct record_header header; record_headers_next(&record.headers, &header);) {
        json_t *item = json_object();
        set_bytes(item, "key", header.key);
        set_bytes(item, "value", header.value);
        json_array_append_new(headers, item);
    }
    return headers;
}

static void render_json(struct shown_record shown, struct writer *text)
{
    const struct record *record = &shown.record;
    write_u8(text, '{');
    write_members(text, json_pack("{so si sI sI}", "topic", json_text(shown.topic), "partition",
                                  shown.partition, "offset", (json_int_t)record->offset,
                                  "timestamp", (json_int_t)record->timestamp));
    json_t *decoded = decode(shown);
    if (decoded != NULL) {
        write_members(text, decoded);
    } else {
        write_part(text, "key", record->key, shown.key_schema_id);
        write_part(text, "value", record->value, shown.value_schema_id);
    }
    write_format(text, "\"headers\":");
    json_write(text, describe_headers(*record), JSON_COMPACT);
    write_format(text, "}\n");
}

static bool render_field(struct shown_record shown, uint8_t letter, struct writer *text)
{
    const struct record *record = &shown.record;
    if (letter == 'k' || letter == 'v' || letter == 't')
        write_bytes(text, letter == 'k'   ? record->key
                          : letter == 'v' ? record->value
                                          : shown.topic);
    else if (letter == 'o' || letter == 'd')
        write_format(text, "%lld", (long long)(letter == 'o' ? record->offset : record->timestamp));
    else if (letter == 'p')
        write_format(text, "%d", shown.partition);
    else if (letter == '%')
        write_u8(text, letter);
    else
        return false;
    return true;
}

void render_record(const struct invocation *invocation, struct shown_record shown,
                   struct writer *text)
{
    const struct slice format = flag_text(invocation, "format");
    if (slice_is_null(format) || slice_equal_string(format, "json")) {
        render_json(shown, text);
        return;
    }
    for (const uint8_t *letter = format.data; *letter != 0; letter++) {
        if (*letter == '%') {
            if (!render_field(shown, *++letter, text))
                refuse_usage(invocation, "--format knows %%k, %%v, %%t, %%p, %%o, %%d and %%%%");
        } else if (*letter == '\\' && letter[1] != 0) {
            letter++;
            write_u8(text, *letter == 'n' ? '\n' : *letter == 't' ? '\t' : *letter);
        } else {
            write_u8(text, *letter);
        }
    }
}

/* Our half of the comparison that CompareCodec.java leads. Each line of input is a command, and its
 * answer is one line of NAME=VALUE words.
 *
 *     messages                   the versions of every message
 *     errors                     the name of every error code, and whether it is retriable
 *     api MESSAGE VERSION        the key and the header version
 *     defaults MESSAGE           every default, with one item in each array of structures
 *     random MESSAGE VERSION     the fields that the version has of a new message, and its bytes
 *     decode MESSAGE VERSION HEX every field, and the bytes of the message encoded again
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/check.h"
#include "src/protocol/protocol.h"
#include "tests/codec/random_message.h"

enum {
    ANY_VERSION = -1
};

static struct arena arena;

static void print_structure(const char *path, const struct protocol_type *type,
                            const uint8_t *value, int version);

static void print_hex(const char *name, struct slice bytes)
{
    printf(" %s=%s", name, slice_is_null(bytes) ? "null" : "");
    for (size_t i = 0; i < bytes.size; i++) {
        putchar_unlocked("0123456789abcdef"[bytes.data[i] >> 4]);
        putchar_unlocked("0123456789abcdef"[bytes.data[i] & 15]);
    }
}

static void print_item(const char *path, const struct protocol_field *field, const void *value,
                       int version)
{
    switch ((enum protocol_kind)field->kind) {
    case PROTOCOL_BOOL:
        printf(" %s=%s", path, *(const bool *)value ? "true" : "false");
        break;
    case PROTOCOL_INT8:
        printf(" %s=%d", path, *(const int8_t *)value);
        break;
    case PROTOCOL_INT16:
        printf(" %s=%d", path, *(const int16_t *)value);
        break;
    case PROTOCOL_INT32:
        printf(" %s=%d", path, *(const int32_t *)value);
        break;
    case PROTOCOL_INT64:
        printf(" %s=%" PRId64, path, *(const int64_t *)value);
        break;
    case PROTOCOL_FLOAT64:
        printf(" %s=%" PRId64, path, (int64_t)(4 * *(const double *)value));
        break;
    case PROTOCOL_UUID:
        print_hex(path, slice_make(value, sizeof(struct uuid)));
        break;
    case PROTOCOL_STRING:
    case PROTOCOL_BYTES:
        print_hex(path, *(const struct slice *)value);
        break;
    case PROTOCOL_RECORDS:
        print_hex(path, ((const struct protocol_records *)value)->bytes);
        break;
    case PROTOCOL_STRUCTURE:
        if (protocol_field_has_presence(field) && *(const int8_t *)value < 0)
            printf(" %s=null", path);
        else
            print_structure(path, field->structure, value, version);
        break;
    }
}

static void print_array(const char *path, const struct protocol_field *field,
                        const struct protocol_array *array, int version)
{
    if (array->is_null)
        printf(" %s=null", path);
    else
        printf(" %s=%zu", path, array->count);
    for (size_t i = 0; i < array->count; i++)
        print_item((const char *)arena_format(&arena, "%s.%zu", path, i).data, field,
                   array->items + i * protocol_item_size(field), version);
}

static void print_structure(const char *path, const struct protocol_type *type,
                            const uint8_t *value, int version)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const struct protocol_field *field = &type->fields[i];
        if (version != ANY_VERSION && !protocol_field_exists(field, version))
            continue;
        /* Kafka's classes have a null reference in its place. */
        if (strcmp(field->name, "presence") == 0)
            continue;
        const char *inner = (const char *)arena_format(&arena, "%s.%s", path, field->name).data;
        if (field->is_array)
            print_array(inner, field, (const void *)(value + field->offset), version);
        else
            print_item(inner, field, value + field->offset, version);
    }
}

static void print_encoded(const struct protocol_type *type, const void *value, int version)
{
    struct chain output = {0};
    protocol_encode(type, value, version, &output);
    print_hex("bytes", chain_flatten(&output));
    chain_free(&output);
}

static uint8_t *expanded_defaults(const struct protocol_type *type)
{
    uint8_t *value = protocol_new(&arena, type, 1);
    for (size_t i = 0; i < type->field_count; i++) {
        const struct protocol_field *field = &type->fields[i];
        if (field->is_array && field->kind == PROTOCOL_STRUCTURE) {
            struct protocol_array *array = (void *)(value + field->offset);
            array->items = expanded_defaults(field->structure);
            array->count = 1;
            array->is_null = false;
        }
    }
    return value;
}

static struct slice parse_hex(const char *text)
{
    const size_t size = text != NULL ? strlen(text) / 2 : 0;
    uint8_t *bytes = arena_allocate(&arena, size);
    for (size_t i = 0; i < 2 * size; i++)
        bytes[i / 2] = bytes[i / 2] << 4 | (text[i] <= '9' ? text[i] - '0' : text[i] - 'a' + 10);
    return slice_make(bytes, size);
}

static void answer_decode(const struct protocol_type *type, int version, struct slice input)
{
    void *value = arena_allocate(&arena, type->size);
    struct error error;
    const struct protocol_memory memory = {&arena, GIB};
    if (protocol_decode_next(type, value, version, &input, memory, &error) != STATUS_OK) {
        printf("failed: %s", error.message);
    } else if (input.size > 0) {
        printf("failed: %zu bytes were left over", input.size);
    } else {
        print_structure("", type, value, ANY_VERSION);
        print_encoded(type, value, version);
    }
}

static void answer_api(const struct protocol_type *type, int version)
{
    for (int key = 0; key < API_KEY_LIMIT; key++) {
        const struct protocol_api *api = protocol_api_find(key);
        if (api != NULL && (type == api->request || type == api->response))
            printf("key=%d name=%s header=%d", api->key, api->name,
                   type == api->request ? protocol_request_header_version(api, version)
                                        : protocol_response_header_version(api, version));
    }
}

static void answer_about_message(const char *command, const char *name, int version,
                                 const char *hex)
{
    static struct random random = {1};
    const struct protocol_type *const *found = protocol_messages;
    while (*found != NULL && strcmp((*found)->name, name) != 0)
        found++;
    const struct protocol_type *type = *found;
    CHECK(type != NULL);
    if (strcmp(command, "api") == 0) {
        answer_api(type, version);
    } else if (strcmp(command, "defaults") == 0) {
        print_structure("", type, expanded_defaults(type), ANY_VERSION);
    } else if (strcmp(command, "random") == 0) {
        const void *value = random_message(&arena, &random, type, version);
        print_structure("", type, value, version);
        print_encoded(type, value, version);
    } else {
        CHECK(strcmp(command, "decode") == 0);
        answer_decode(type, version, parse_hex(hex));
    }
}

static void answer(char *line)
{
    const char *command = strsep(&line, " \n");
    const char *name = strsep(&line, " \n");
    const char *version = strsep(&line, " \n");
    const char *hex = strsep(&line, " \n");
    if (strcmp(command, "messages") == 0) {
        for (const struct protocol_type *const *type = protocol_messages; *type != NULL; type++)
            printf(" %s=%d-%d", (*type)->name, (*type)->min_version, (*type)->max_version);
    } else if (strcmp(command, "errors") == 0) {
        for (int code = -1; code < 256; code++)
            printf(" %d=%s,%s", code, kafka_error_name(code),
                   kafka_error_is_retriable(code) ? "true" : "false");
    } else {
        CHECK(name != NULL && version != NULL);
        answer_about_message(command, name, (int)strtol(version, NULL, 10), hex);
    }
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        answer(line);
        CHECK(putchar('\n') != EOF && fflush(stdout) == 0);
        arena_free(&arena);
    }
    free(line);
    return 0;
}

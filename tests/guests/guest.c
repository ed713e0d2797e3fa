/* The tests' transform. The variable MODE says what it does, and a few values make it misbehave. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>
#include <wasm_simd128.h>

#include "src/cli/templates/c/transform.h"

#define REGISTRY(name) HOST_FUNCTION("redpanda_schema_registry", #name) int32_t name
REGISTRY(get_schema_definition_len)(int32_t id, uint32_t *size);
REGISTRY(get_schema_definition)(int32_t id, uint8_t *buffer, size_t capacity);
REGISTRY(get_subject_schema_len)(const void *name, size_t size, int32_t version, uint32_t *found);
REGISTRY(get_subject_schema)(const void *name, size_t size, int32_t version, void *, size_t);
REGISTRY(create_subject_schema)(const void *name, size_t size, const void *, size_t, int32_t *id);

static const char *mode;
static uint8_t text[1 << 16];

static bool is(const struct record *record, const char *value)
{
    return record->value.size == strlen(value) &&
           memcmp(record->value.data, value, record->value.size) == 0;
}

static void write_value(const struct record *record, const void *data, size_t size)
{
    struct record changed = *record;
    changed.value = (struct bytes){data, size};
    transform_write(&changed, NULL);
}

/* "NUMBER:CARD" loses its card's digits, sixteen at a time. All else is a dead letter. */
static void mask(const struct record *record)
{
    const uint8_t *colon = memchr(record->value.data, ':', record->value.size);
    if (colon == NULL) {
        transform_write(record, getenv("REDPANDA_OUTPUT_TOPIC_1"));
        return;
    }
    memcpy(text, record->value.data, record->value.size);
    for (size_t place = colon - record->value.data; place < record->value.size; place += 16) {
        const v128_t letters = wasm_v128_load(text + place);
        const v128_t digits =
            wasm_u8x16_lt(wasm_i8x16_sub(letters, wasm_u8x16_splat('0')), wasm_u8x16_splat(10));
        wasm_v128_store(text + place, wasm_v128_bitselect(wasm_u8x16_splat('*'), letters, digits));
    }
    write_value(record, text, record->value.size);
}

static void describe(const struct record *record)
{
    struct timespec now;
    uint8_t random[2][16];
    clock_gettime(CLOCK_REALTIME, &now);
    getentropy(random[0], sizeof random[0]);
    getentropy(random[1], sizeof random[1]);
    sleep(1000);
    const int size = snprintf(
        (char *)text, sizeof text, "offset %lld, time %lld, %s from %s, file %d, random %d",
        record->offset, (long long)now.tv_sec, getenv("WORD"), getenv("REDPANDA_INPUT_TOPIC"),
        open("/etc/passwd", O_RDONLY), memcmp(random[0], random[1], sizeof random[0]) != 0);
    printf("saw offset %lld\n", record->offset);
    fprintf(stderr, "%2000s\n", "x");
    write_value(record, text, (size_t)size);
}

/* The key is a subject, and the value a schema for it, or empty. It writes the latest schema as it
 * is by subject, and then by id. */
static void look_up(const struct record *record)
{
    const struct bytes key = record->key;
    int32_t id = 0;
    uint32_t size = 0;
    if (record->value.size > 0) {
        const uint8_t *end = put_number(put_bytes(put_number(text, 0), record->value), 0);
        create_subject_schema(key.data, key.size, text, end - text, &id);
    }
    if (get_subject_schema_len(key.data, key.size, -1, &size) != 0) {
        write_value(record, "none", 4);
        return;
    }
    write_value(record, text, get_subject_schema(key.data, key.size, -1, text, size));
    id = id != 0 ? id : (int32_t)take_number(&(const uint8_t *){text});
    get_schema_definition_len(id, &size);
    write_value(record, text, get_schema_definition(id, text, size));
}

// NOLINTNEXTLINE(misc-no-recursion): it is to overflow the stack
static int descend(int depth)
{
    static int (*volatile again)(int) = descend;
    return again(depth + 1) + 1;
}

static void misbehave(const struct record *record)
{
    static void *volatile kept;
    while (is(record, "loop"))
        kept = NULL;
    if (is(record, "fill"))
        for (uint8_t *block = kept = malloc(8 << 20);; kept = block)
            __builtin_memset(kept, 1, 8 << 20);
    while (is(record, "print"))
        puts("more");
    while (is(record, "memory"))
        if ((kept = malloc(1 << 20)) == NULL)
            abort();
    if (is(record, "trap"))
        __builtin_trap();
    if (is(record, "wild"))
        *(volatile int *)0xfffffff0 = 1;
    if (is(record, "pointer"))
        host_write_record((uint8_t *)0xfffffff0, 100, NULL, 0);
    if (is(record, "stack"))
        descend(0);
    if (is(record, "exit"))
        exit(3);
    while (is(record, "flood"))
        write_value(record, text, sizeof text);
    if (is(record, "astray"))
        transform_write(record, "elsewhere");
    transform_write(record, NULL);
}

static void multiply(const struct record *record)
{
    for (int number = 0; number < 3000; number++)
        write_value(record, text, (size_t)snprintf((char *)text, sizeof text, "%04000d", number));
}

/* The value is a number: of zero bytes to write, or if it is negative of empty headers. */
static void inflate(const struct record *record)
{
    snprintf((char *)text, sizeof text, "%.*s", (int)record->value.size, record->value.data);
    const long number = atol((char *)text);
    const size_t size = (size_t)labs(number);
    uint8_t *payload = calloc(1, 2 * size + 16);
    uint8_t *next = put_number(payload, -1);
    next = number > 0 ? put_number(put_number(next, number) + size, 0)
                      : put_number(put_number(next, -1), size) + 2 * size;
    host_write_record(payload, next - payload, NULL, 0);
    free(payload);
}

static void copy(const struct record *record)
{
    transform_write(record, NULL);
}

int main(void)
{
    mode = getenv("MODE") ?: "copy";
    if (strcmp(mode, "return") == 0)
        return 0;
    transform_run(strcmp(mode, "mask") == 0        ? mask
                  : strcmp(mode, "describe") == 0  ? describe
                  : strcmp(mode, "schemas") == 0   ? look_up
                  : strcmp(mode, "misbehave") == 0 ? misbehave
                  : strcmp(mode, "inflate") == 0   ? inflate
                  : strcmp(mode, "multiply") == 0  ? multiply
                                                   : copy);
}

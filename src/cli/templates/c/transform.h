/* The broker's side of a data transform, for one C file. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Null where `data` is NULL, which differs from empty. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

struct header {
    struct bytes key;
    struct bytes value;
};

/* What a transform is given lasts until it returns. A write ignores the offset and the time. */
struct record {
    struct bytes key;
    struct bytes value;
    const struct header *headers;
    size_t header_count;
    int64_t offset;
    int64_t timestamp_ms;
};

#define HOST_FUNCTION(module, name) __attribute__((import_module(module), import_name(name)))

HOST_FUNCTION("redpanda_transform", "check_abi_version_2") void host_check_version(void);
HOST_FUNCTION("redpanda_transform", "read_batch_header")
int32_t host_read_header(int64_t *base_offset, int32_t *record_count, int32_t *leader_epoch,
                         int16_t *attributes, int32_t *last_offset_delta, int64_t *base_timestamp,
                         int64_t *max_timestamp, int64_t *producer_id, int16_t *producer_epoch,
                         int32_t *base_sequence);
HOST_FUNCTION("redpanda_transform", "read_next_record")
int32_t host_read_record(uint8_t *attributes, int64_t *timestamp, int64_t *offset, uint8_t *buffer,
                         size_t capacity);
HOST_FUNCTION("redpanda_transform", "write_record_with_options")
int32_t host_write_record(const uint8_t *payload, size_t size, const uint8_t *options,
                          size_t options_size);

struct room {
    uint8_t *data;
    size_t capacity;
};

static inline void *room_for(struct room *room, size_t size)
{
    if (room->data == NULL || size > room->capacity) {
        free(room->data);
        *room = (struct room){malloc(size + 1), size};
    }
    if (room->data == NULL) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return room->data;
}

static inline uint8_t *put_number(uint8_t *next, int64_t number)
{
    uint64_t rest = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
    for (; rest >= 0x80; rest >>= 7)
        *next++ = (uint8_t)(rest | 0x80);
    *next = (uint8_t)rest;
    return next + 1;
}

static inline uint8_t *put_bytes(uint8_t *next, struct bytes bytes)
{
    if (bytes.data == NULL)
        return put_number(next, -1);
    return (uint8_t *)memcpy(put_number(next, bytes.size), bytes.data, bytes.size) + bytes.size;
}

static inline int64_t take_number(const uint8_t **next)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        number |= (uint64_t)(**next & 0x7f) << shift;
        if (*(*next)++ < 0x80)
            return (int64_t)(number >> 1 ^ (0 - (number & 1)));
    }
}

static inline struct bytes take_bytes(const uint8_t **next)
{
    const int64_t size = take_number(next);
    if (size < 0)
        return (struct bytes){0};
    *next += size;
    return (struct bytes){*next - size, (size_t)size};
}

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

/* To one of the output topics, or with NULL to the first. A refusal ends the transform. */
static inline void transform_write(const struct record *record, const char *topic)
{
    static struct room room;
    size_t size = 32 + record->key.size + record->value.size + (topic != NULL ? strlen(topic) : 0);
    for (size_t number = 0; number < record->header_count; number++)
        size += 10 + record->headers[number].key.size + record->headers[number].value.size;
    uint8_t *payload = room_for(&room, size);
    uint8_t *next = put_bytes(put_bytes(payload, record->key), record->value);
    next = put_number(next, record->header_count);
    for (size_t number = 0; number < record->header_count; number++)
        next =
            put_bytes(put_bytes(next, record->headers[number].key), record->headers[number].value);
    uint8_t *options = next;
    if (topic != NULL) {
        *next = 1;
        next = put_bytes(next + 1, bytes_of(topic));
    }
    if (host_write_record(payload, options - payload, options, next - options) < 0) {
        fprintf(stderr, "cannot write to %s\n", topic != NULL ? topic : "the first output");
        abort();
    }
}

static inline void parse_record(const uint8_t *next, struct record *record)
{
    static struct room room;
    record->key = take_bytes(&next);
    record->value = take_bytes(&next);
    record->header_count = (size_t)take_number(&next);
    struct header *headers = room_for(&room, record->header_count * sizeof *headers);
    for (size_t number = 0; number < record->header_count; number++) {
        headers[number].key = take_bytes(&next);
        headers[number].value = take_bytes(&next);
    }
    record->headers = headers;
}

/* Call it last in main. */
_Noreturn static inline void transform_run(void (*on_record)(const struct record *record))
{
    struct room room = {0};
    /* It is no terminal, and no exit ever flushes it. */
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    host_check_version();
    for (;;) {
        int32_t count = 0;
        int64_t unused = 0;
        void *any = &unused;
        const int32_t size = host_read_header(any, &count, any, any, any, any, any, any, any, any);
        for (uint8_t *payload = room_for(&room, (size_t)size); count > 0; count--) {
            struct record record;
            if (host_read_record(any, &record.timestamp_ms, &record.offset, payload, size) < 0)
                abort();
            parse_record(payload, &record);
            on_record(&record);
        }
    }
}

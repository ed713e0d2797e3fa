#include "src/record/records.h"

enum {
    WINDOW_SIZE = 48 * 1024,
    /* Work is counted in decompressed bytes, and other steps as the bytes that cost the same. */
    WORK_PER_PAUSE = 256 * 1024,
    WORK_PER_RECORD = 16,
    WORK_PER_HEADER = 8,
    WORK_PER_READ = 256,
};

/* After a failure no bytes are left, so parsing may run on and check once. */
static void stop(struct record_iterator *iterator, enum status status)
{
    iterator->status = status;
    iterator->next = iterator->end;
    decompressor_destroy(iterator->decompressor);
    iterator->decompressor = NULL;
}

__attribute__((cold)) static void fail(struct record_iterator *iterator, const char *cause)
{
    if (iterator->status == STATUS_OK)
        stop(iterator, FAIL(iterator->error, STATUS_CORRUPT, "%s", cause));
}

__attribute__((cold)) static void take_pause(struct record_iterator *iterator)
{
    const struct read_limits *limits = &iterator->limits;
    iterator->work = 0;
    if (iterator->status == STATUS_OK && limits->pause != NULL && !limits->pause(limits->context))
        stop(iterator, FAIL(iterator->error, STATUS_CANCELLED, "reading was cancelled"));
}

bool record_iterator_add_work(struct record_iterator *iterator, size_t work)
{
    iterator->work += work;
    if (iterator->work >= WORK_PER_PAUSE)
        take_pause(iterator);
    return iterator->status == STATUS_OK;
}

static inline size_t at_hand(const struct record_iterator *iterator)
{
    return (size_t)(iterator->end - iterator->next);
}

static inline uint64_t position(const struct record_iterator *iterator)
{
    return iterator->end_position - at_hand(iterator);
}

/* The window grows with the bytes that arrive, never by what a length claims. */
static void decompress_more(struct record_iterator *iterator)
{
    struct writer *window = &iterator->window;
    window->size = at_hand(iterator);
    if (window->size > 0 && iterator->next != window->data)
        memmove(window->data, iterator->next, window->size);
    writer_reserve(window, window->data == NULL ? WINDOW_SIZE : 1);
    iterator->next = window->data;
    iterator->end = window->data + window->size;

    struct decompressed result;
    const enum status status = decompressor_read(
        iterator->decompressor, window->data + window->size,
        MIN(window->capacity - window->size, WINDOW_SIZE), &result, iterator->error);
    if (status != STATUS_OK) {
        stop(iterator, status);
        return;
    }
    iterator->end += result.size;
    iterator->end_position += result.size;
    if (result.finished) {
        decompressor_destroy(iterator->decompressor);
        iterator->decompressor = NULL;
    }
    record_iterator_add_work(iterator, MAX(result.size, result.input_size) + WORK_PER_READ);
}

/* Makes `size` bytes contiguous, unless the records end first. */
static inline bool gather(struct record_iterator *iterator, size_t size)
{
    while (at_hand(iterator) < size) {
        if (iterator->decompressor == NULL)
            return false;
        decompress_more(iterator);
    }
    return true;
}

/* Fetches byte by byte, so that the window stays put while a gathered record is parsed. */
static uint64_t take_long_varint(struct record_iterator *iterator, unsigned bits)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < bits; shift += 7) {
        if (!gather(iterator, 1)) {
            fail(iterator, "the records are cut short");
            return 0;
        }
        const uint8_t byte = *iterator->next++;
        if (bits - shift < 7 && byte >> (bits - shift) != 0)
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    fail(iterator, "a number is too long");
    return 0;
}

static inline int64_t take_number(struct record_iterator *iterator, unsigned bits)
{
    const uint8_t *next = iterator->next;
    uint64_t value;
    if (at_hand(iterator) >= 1 && next[0] < 0x80) {
        value = next[0];
        iterator->next += 1;
    } else if (at_hand(iterator) >= 2 && next[1] < 0x80) {
        value = (next[0] & 0x7fU) | (uint64_t)next[1] << 7;
        iterator->next += 2;
    } else {
        value = take_long_varint(iterator, bits);
    }
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

static inline void skip(struct record_iterator *iterator, size_t size)
{
    while (size > at_hand(iterator)) {
        size -= at_hand(iterator);
        iterator->next = iterator->end;
        if (!gather(iterator, 1)) {
            fail(iterator, "the records are cut short");
            return;
        }
    }
    iterator->next += size;
}

/* The bytes of the result may be read only if the whole record was gathered. */
static inline struct slice take_sized(struct record_iterator *iterator, uint64_t record_end)
{
    const int64_t size = take_number(iterator, 32);
    if (size < 0)
        return SLICE_NULL;
    if (position(iterator) + (uint64_t)size > record_end) {
        fail(iterator, "a field runs past the end of its record");
        return SLICE_NULL;
    }
    const struct slice bytes = slice_make(iterator->next, (size_t)size);
    skip(iterator, bytes.size);
    return bytes;
}

static inline struct record_headers take_headers(struct record_iterator *iterator,
                                                 uint64_t record_end)
{
    const int32_t count = (int32_t)take_number(iterator, 32);
    if (count < 0)
        fail(iterator, "the header count is negative");
    const struct slice bytes = slice_make(iterator->next, record_end - position(iterator));
    for (int32_t i = 0; i < count && record_iterator_add_work(iterator, WORK_PER_HEADER); i++) {
        if (slice_is_null(take_sized(iterator, record_end)))
            fail(iterator, "a header has a null key");
        take_sized(iterator, record_end);
    }
    return (struct record_headers){bytes, count};
}

static inline bool take_record(struct record_iterator *iterator, struct record *record, bool whole)
{
    const struct batch_header *header = &iterator->header;
    if (iterator->index >= header->record_count) {
        if (gather(iterator, 1))
            fail(iterator, "bytes follow the last record");
        return false;
    }
    const int64_t length = take_number(iterator, 32);
    if (length < 0) {
        fail(iterator, "the record's length is negative");
        return false;
    }
    if (whole && !gather(iterator, (size_t)length))
        fail(iterator, "the records are cut short");
    const uint64_t end = position(iterator) + (uint64_t)length;
    skip(iterator, 1); /* The attributes have no meaning. */
    const uint64_t timestamp_delta = (uint64_t)take_number(iterator, 64);
    record->timestamp = header->attributes & BATCH_LOG_APPEND_TIME
                            ? header->max_timestamp
                            : (int64_t)((uint64_t)header->base_timestamp + timestamp_delta);
    record->offset = (int64_t)((uint64_t)header->base_offset + (uint64_t)take_number(iterator, 32));
    const struct slice key = take_sized(iterator, end);
    const struct slice value = take_sized(iterator, end);
    const struct record_headers headers = take_headers(iterator, end);
    if (position(iterator) != end)
        fail(iterator, "the record's length differs from that of its fields");
    record->size = (size_t)length;
    record->has_key = !slice_is_null(key);
    record->key = whole ? key : SLICE_NULL;
    record->value = whole ? value : SLICE_NULL;
    record->headers = whole ? headers : (struct record_headers){0};
    if (!record_iterator_add_work(iterator, WORK_PER_RECORD))
        return false;
    iterator->index++;
    return true;
}

bool record_iterator_next(struct record_iterator *iterator, struct record *record)
{
    return take_record(iterator, record, true);
}

bool record_iterator_skim(struct record_iterator *iterator, struct record *record)
{
    return take_record(iterator, record, false);
}

void record_iterator_open(struct record_iterator *iterator, struct slice batch,
                          const struct read_limits *limits, struct error *error)
{
    const struct slice body = batch_body(batch);
    *iterator = (struct record_iterator){
        .header = batch_header_load(batch.data),
        .error = error,
        .limits = limits != NULL ? *limits : (struct read_limits){0},
        .next = body.data,
        .end = body.data,
    };
    const enum compression compression = batch_compression(&iterator->header);
    if (iterator->header.record_count < 0) {
        fail(iterator, "the record count is negative");
    } else if (compression >= COMPRESSION_COUNT) {
        fail(iterator, "the compression codec is unknown");
    } else if (compression == COMPRESSION_NONE) {
        iterator->end += body.size;
        iterator->end_position = body.size;
    } else if (iterator->header.record_count > 0 || body.size > 0) {
        /* Compaction may leave a header alone, which still names its codec. */
        iterator->decompressor = decompressor_create(compression, body, &iterator->limits);
    }
}

void record_iterator_close(struct record_iterator *iterator)
{
    decompressor_destroy(iterator->decompressor);
    iterator->decompressor = NULL;
    writer_free(&iterator->window);
}

static struct slice read_nullable(struct reader *reader)
{
    const int64_t size = read_zigzag(reader);
    return size < 0 ? SLICE_NULL : read_bytes(reader, (uint64_t)size);
}

bool record_headers_next(struct record_headers *headers, struct record_header *header)
{
    if (headers->count <= 0)
        return false;
    struct reader reader = reader_make(headers->bytes);
    header->key = read_nullable(&reader);
    header->value = read_nullable(&reader);
    *headers = (struct record_headers){slice_make(reader.next, reader.left), headers->count - 1};
    return true;
}

enum status batch_find_time(struct slice batch, int64_t timestamp, int64_t min_offset,
                            const struct read_limits *limits, struct record_time *found,
                            struct error *error)
{
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, batch, limits, error);
    for (struct record record; record_iterator_skim(&iterator, &record);) {
        if (record.offset >= min_offset && record.timestamp >= timestamp) {
            *found = (struct record_time){record.offset, record.timestamp};
            return STATUS_OK;
        }
    }
    TRY(iterator.status);
    return FAIL(error, STATUS_NOT_FOUND, "no record of the batch is that late");
}

enum status batch_find_max_time(struct slice batch, int64_t min_offset,
                                const struct read_limits *limits, struct record_time *found,
                                struct error *error)
{
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, batch, limits, error);
    bool any = false;
    for (struct record record; record_iterator_skim(&iterator, &record);) {
        if (record.offset >= min_offset && (!any || record.timestamp > found->timestamp)) {
            *found = (struct record_time){record.offset, record.timestamp};
            any = true;
        }
    }
    TRY(iterator.status);
    return any ? STATUS_OK : FAIL(error, STATUS_NOT_FOUND, "the batch has no record in range");
}

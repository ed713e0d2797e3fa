#include "src/record/validate.h"

#include <inttypes.h>

#include "src/base/crc32c.h"
#include "src/record/records.h"

enum {
    CHECKSUM_STEP_SIZE = 1024 * 1024,
    CHECKSUM_BYTES_PER_WORK = 16,
};

static enum batch_verdict check_framing(struct slice records, struct error *error)
{
    const bool is_legacy =
        records.size > BATCH_MAGIC_POSITION && records.data[BATCH_MAGIC_POSITION] < BATCH_MAGIC;
    struct slice batch;
    const enum status status = batch_next(&records, &batch, error);
    if (status == STATUS_CORRUPT)
        return is_legacy ? BATCH_INVALID_RECORD : BATCH_CORRUPT_MESSAGE;
    if (status != STATUS_OK)
        return FAIL(error, BATCH_INVALID_RECORD, "the records hold no whole batch");
    if (records.size > 0)
        return FAIL(error, BATCH_INVALID_RECORD,
                    "a partition takes exactly one batch, but %zu bytes follow it", records.size);
    return BATCH_VALID;
}

/* What Kafka checks before the CRC. The order decides the error of a batch with several faults. */
static enum batch_verdict check_envelope(const struct batch_header *header,
                                         const struct batch_rules *rules, struct error *error)
{
    if (rules->refuse_zstd && batch_compression(header) == COMPRESSION_ZSTD)
        return FAIL(error, BATCH_UNSUPPORTED_COMPRESSION_TYPE, "zstd needs Produce v7 or later");
    if (header->base_offset != 0)
        return FAIL(error, BATCH_INVALID_RECORD, "the base offset must be 0, not %" PRId64,
                    header->base_offset);
    if (batch_size(header) > rules->max_size)
        return FAIL(error, BATCH_MESSAGE_TOO_LARGE,
                    "the batch has %zu bytes, and max.message.bytes allows %zu", batch_size(header),
                    rules->max_size);
    return BATCH_VALID;
}

static enum batch_verdict check_checksum(struct record_iterator *iterator, struct slice batch,
                                         struct error *error)
{
    struct reader reader = reader_make(batch);
    read_bytes(&reader, BATCH_CHECKED_POSITION);
    uint32_t checksum = 0;
    while (reader.left > 0) {
        const struct slice step = read_bytes(&reader, MIN(reader.left, CHECKSUM_STEP_SIZE));
        checksum = crc32c_extend(checksum, step);
        record_iterator_add_work(iterator, step.size / CHECKSUM_BYTES_PER_WORK);
        if (iterator->status == STATUS_CANCELLED)
            return BATCH_CANCELLED;
    }
    if (checksum != iterator->header.checksum)
        return FAIL(error, BATCH_CORRUPT_MESSAGE, "the batch has CRC %08x, but states %08x",
                    checksum, iterator->header.checksum);
    return BATCH_VALID;
}

static enum batch_verdict check_header(const struct batch_header *header,
                                       const struct batch_rules *rules, struct error *error)
{
    if (batch_compression(header) >= COMPRESSION_COUNT)
        return FAIL(error, BATCH_UNSUPPORTED_COMPRESSION_TYPE, "compression codec %d is unknown",
                    (int)batch_compression(header));
    if (header->record_count <= 0 || header->last_offset_delta != header->record_count - 1)
        return FAIL(error, BATCH_INVALID_RECORD,
                    "the batch states %d records and a last offset delta of %d",
                    header->record_count, header->last_offset_delta);
    if (header->attributes & BATCH_CONTROL)
        return FAIL(error, BATCH_INVALID_RECORD, "clients may not write control batches");
    if (header->producer_id >= 0 && header->base_sequence < 0)
        return FAIL(error, BATCH_INVALID_RECORD,
                    "producer %" PRId64 " sent the negative sequence %d", header->producer_id,
                    header->base_sequence);
    /* Kafka lets the flag pass, and clears it, when the topic has a create time to check. */
    if ((header->attributes & BATCH_LOG_APPEND_TIME) &&
        (rules->log_append_time || header->max_timestamp == BATCH_NO_TIMESTAMP))
        return FAIL(error, BATCH_INVALID_TIMESTAMP, "clients may not set LogAppendTime");
    return BATCH_VALID;
}

static bool is_in_window(int64_t timestamp, const struct batch_rules *rules)
{
    const __int128 ahead = (__int128)timestamp - rules->now_ms;
    return ahead >= 0 ? ahead <= rules->max_after_ms
                      : -ahead <= rules->max_before_ms || rules->max_before_ms == INT64_MAX;
}

/* `record` is the one that the iterator gave last. */
static enum batch_verdict check_record(const struct record_iterator *iterator,
                                       const struct record *record, const struct batch_rules *rules,
                                       struct error *error)
{
    const int32_t index = iterator->index - 1;
    if (rules->max_record_size > 0 && record->size > rules->max_record_size &&
        batch_compression(&iterator->header) != COMPRESSION_NONE)
        return FAIL(error, BATCH_INVALID_RECORD, "record %d decompresses to more than %zu bytes",
                    index, rules->max_record_size);
    if (record->offset != index)
        return FAIL(error, BATCH_INVALID_RECORD, "record %d has the offset delta %" PRId64, index,
                    record->offset);
    if (rules->key_required && !record->has_key)
        return FAIL(error, BATCH_INVALID_RECORD,
                    "record %d has no key, which a compacted topic needs", index);
    if (!rules->log_append_time && record->timestamp != BATCH_NO_TIMESTAMP &&
        !is_in_window(record->timestamp, rules)) {
        const bool late = record->timestamp > rules->now_ms;
        return FAIL(error, BATCH_INVALID_TIMESTAMP,
                    "record %d has timestamp %" PRId64 ", more than %" PRId64
                    " ms %s the broker's time %" PRId64,
                    index, record->timestamp, late ? rules->max_after_ms : rules->max_before_ms,
                    late ? "after" : "before", rules->now_ms);
    }
    return BATCH_VALID;
}

static enum batch_verdict check_records(struct record_iterator *iterator,
                                        const struct batch_rules *rules, int64_t *max_timestamp,
                                        int32_t *bad_record, struct error *error)
{
    /* The records' own timestamps are the ones that consumers will see. */
    iterator->header.attributes &= ~BATCH_LOG_APPEND_TIME;
    for (struct record record; record_iterator_skim(iterator, &record);) {
        const enum batch_verdict verdict = check_record(iterator, &record, rules, error);
        if (verdict != BATCH_VALID) {
            *bad_record = iterator->index - 1;
            return verdict;
        }
        *max_timestamp = MAX(*max_timestamp, record.timestamp);
    }
    switch (iterator->status) {
    case STATUS_OK:
        return BATCH_VALID;
    case STATUS_CANCELLED:
        return BATCH_CANCELLED;
    case STATUS_TOO_LARGE:
        return BATCH_MESSAGE_TOO_LARGE;
    default:
        if (iterator->index < iterator->header.record_count) {
            *bad_record = iterator->index;
            error_prefix(error, "record %d", iterator->index);
        }
        return BATCH_INVALID_RECORD;
    }
}

static void prepare_header(struct slice batch, bool log_append_time, int64_t max_timestamp,
                           struct batch_validation *result)
{
    memcpy(result->header_bytes, batch.data, BATCH_HEADER_SIZE);
    const bool flagged = result->header.attributes & BATCH_LOG_APPEND_TIME;
    if (flagged == log_append_time && result->header.max_timestamp == max_timestamp)
        return;
    batch_stamp_time(result->header_bytes, batch_body(batch), log_append_time, max_timestamp);
    result->header = batch_header_load(result->header_bytes);
}

enum batch_verdict batch_validate(struct slice records, const struct batch_rules *rules,
                                  struct batch_validation *result, struct error *error)
{
    result->bad_record = -1;
    enum batch_verdict verdict = check_framing(records, error);
    if (verdict != BATCH_VALID)
        return verdict;

    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, records, &rules->limits, error);
    result->header = iterator.header;
    int64_t max_timestamp = BATCH_NO_TIMESTAMP;
    verdict = check_envelope(&result->header, rules, error);
    if (verdict == BATCH_VALID)
        verdict = check_checksum(&iterator, records, error);
    if (verdict == BATCH_VALID)
        verdict = check_header(&result->header, rules, error);
    if (verdict == BATCH_VALID)
        verdict = check_records(&iterator, rules, &max_timestamp, &result->bad_record, error);
    if (verdict == BATCH_VALID)
        prepare_header(records, rules->log_append_time,
                       rules->log_append_time ? rules->now_ms : max_timestamp, result);
    return verdict;
}

void batch_list_bad_records(struct slice batch, const struct batch_rules *rules, int32_t after,
                            bool (*note)(void *context, int32_t index, const char *fault),
                            void *context)
{
    struct error error;
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, batch, &rules->limits, &error);
    iterator.header.attributes &= ~BATCH_LOG_APPEND_TIME;
    for (struct record record; record_iterator_skim(&iterator, &record);) {
        const int32_t index = iterator.index - 1;
        if (index > after && check_record(&iterator, &record, rules, &error) != BATCH_VALID &&
            !note(context, index, error.message))
            return;
    }
}

/* Validates and reads a batch, and checks that the different ways to read it agree. */
#include "fuzz/batch_input.h"
#include "src/base/check.h"
#include "src/base/crc32c.h"
#include "src/base/memory.h"
#include "src/record/builder.h"
#include "src/record/marker.h"
#include "src/record/validate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct read_limits limits = {.decompressed_size = MIB};

static bool refuse_pause(void *context __attribute__((unused)))
{
    return false;
}

static struct batch_rules rules_from(uint8_t flags)
{
    const int64_t window = flags & INPUT_NARROW_TIME_WINDOW ? 1000 : INT64_MAX;
    struct batch_rules rules = {
        .max_size = MIB,
        .now_ms = 1000,
        .max_before_ms = window,
        .max_after_ms = window,
        .log_append_time = flags & INPUT_LOG_APPEND_TIME,
        .key_required = flags & INPUT_KEY_REQUIRED,
        .limits = limits,
    };
    rules.limits.pause = flags & INPUT_CANCEL ? refuse_pause : NULL;
    return rules;
}

/* Through a copy, so that ASan sees every byte read. */
static uint32_t digest_bytes(uint32_t digest, struct slice bytes)
{
    struct slice copy = slice_clone(bytes);
    digest = slice_is_null(copy) ? ~digest : crc32c_extend(digest + 1, copy);
    slice_free(&copy);
    return digest;
}

struct reading {
    enum status status;
    int32_t count;
    int64_t max_timestamp;
    uint32_t digest;
};

static struct reading read_all(struct slice batch)
{
    AUTO(record_iterator_close) struct record_iterator whole;
    AUTO(record_iterator_close) struct record_iterator skimming;
    struct error error;
    record_iterator_open(&whole, batch, &limits, &error);
    record_iterator_open(&skimming, batch, &limits, NULL);
    struct reading reading = {.max_timestamp = BATCH_NO_TIMESTAMP};
    for (struct record record; record_iterator_next(&whole, &record); reading.count++) {
        struct record skimmed;
        if (record_iterator_skim(&skimming, &skimmed))
            CHECK(skimmed.offset == record.offset && skimmed.timestamp == record.timestamp &&
                  skimmed.has_key == !slice_is_null(record.key));
        reading.max_timestamp = MAX(reading.max_timestamp, record.timestamp);
        reading.digest = digest_bytes(digest_bytes(reading.digest, record.key), record.value);
        for (struct record_header header; record_headers_next(&record.headers, &header);) {
            CHECK(!slice_is_null(header.key));
            reading.digest = digest_bytes(digest_bytes(reading.digest, header.key), header.value);
        }
        CHECK(record.headers.bytes.size == 0);
    }
    reading.status = whole.status;
    CHECK(whole.status != STATUS_OK || skimming.index == whole.index);
    return reading;
}

/* Compaction that keeps every record changes none. */
static void check_rebuilt(struct slice batch, struct reading expected)
{
    const struct batch_header header = batch_header_load(batch.data);
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make_from(&header);
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, batch, &limits, NULL);
    for (struct record record; record_iterator_next(&iterator, &record);)
        batch_builder_keep(&builder, &record);
    AUTO(writer_free) struct writer output = {0};
    batch_builder_finish(&builder, &output);
    const struct reading reading = read_all(writer_slice(&output));
    CHECK(reading.status == STATUS_OK && reading.count == expected.count &&
          reading.digest == expected.digest);
}

/* As a log's bytes are read: cut into batches, of which some are markers. */
static void check_as_log(struct slice batches)
{
    struct marker marker;
    for (struct slice batch; batch_next(&batches, &batch, NULL) == STATUS_OK;) {
        CHECK(batch.size >= BATCH_HEADER_SIZE);
        if (!marker_decode(batch, &marker))
            continue;
        AUTO(writer_free) struct writer encoded = {0};
        marker_encode(&marker, 0, &encoded);
        struct marker again;
        CHECK(encoded.size <= MARKER_MAX_SIZE && marker_decode(writer_slice(&encoded), &again));
        CHECK(again.producer_id == marker.producer_id && again.commits == marker.commits &&
              again.serial == marker.serial && again.first_offset == marker.first_offset);
    }
}

/* What validation lets in must be readable, true to its header, and searchable. */
static void check_stored(struct slice batch, const struct batch_validation *validation)
{
    struct slice stored = slice_clone(batch);
    memcpy((void *)stored.data, validation->header_bytes, BATCH_HEADER_SIZE);
    CHECK(batch_checksum_matches(stored));
    const struct reading reading = read_all(stored);
    CHECK(reading.status == STATUS_OK && reading.count == validation->header.record_count);
    CHECK(reading.max_timestamp == validation->header.max_timestamp);
    struct record_time latest;
    struct record_time found;
    CHECK(batch_find_max_time(stored, 0, &limits, &latest, NULL) == STATUS_OK);
    CHECK(batch_find_time(stored, latest.timestamp, 0, &limits, &found, NULL) == STATUS_OK);
    CHECK(found.offset == latest.offset);
    check_rebuilt(stored, reading);
    slice_free(&stored);
}

static bool note_bad_record(void *context, int32_t index, const char *fault)
{
    int32_t *last = context;
    CHECK(index > *last && fault[0] != '\0');
    *last = index;
    return true;
}

static enum batch_verdict check_batch(struct slice batch, uint8_t flags)
{
    const struct batch_rules rules = rules_from(flags);
    struct batch_validation validation;
    struct error error;
    error.message[0] = '\0';
    const enum batch_verdict verdict = batch_validate(batch, &rules, &validation, &error);
    if (verdict == BATCH_VALID)
        check_stored(batch, &validation);
    else
        CHECK(error.message[0] != '\0');
    if (verdict != BATCH_VALID && validation.bad_record >= 0)
        batch_list_bad_records(batch, &rules, validation.bad_record, note_bad_record,
                               &validation.bad_record);
    return verdict;
}

/* Compression changes neither the verdict nor the records. */
static void check_compressed(struct slice plain, uint8_t flags, enum batch_verdict verdict,
                             struct reading expected)
{
    const enum compression compression = flags & INPUT_COMPRESSION_MASK;
    struct batch_header header = batch_header_load(plain.data);
    if (compression >= COMPRESSION_COUNT || compression == COMPRESSION_NONE ||
        batch_compression(&header) != COMPRESSION_NONE)
        return;
    AUTO(writer_free) struct writer output = {0};
    header.attributes |= compression;
    batch_header_store(writer_extend(&output, BATCH_HEADER_SIZE), &header);
    compression_apply(compression, batch_body(plain), &output);
    batch_stamp_checksum(output.data, batch_body(writer_slice(&output)));
    CHECK(check_batch(writer_slice(&output), flags) == verdict);
    const struct reading reading = read_all(writer_slice(&output));
    CHECK(reading.status == expected.status && reading.count == expected.count &&
          reading.digest == expected.digest);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    const uint8_t flags = data[0];
    uint8_t *bytes = memcpy(memory_allocate(size - 1), data + 1, size - 1);
    const struct slice batch = slice_make(bytes, size - 1);
    const bool has_header = batch.size >= BATCH_HEADER_SIZE;
    const bool mend = has_header && !(flags & INPUT_KEEP_CHECKSUM);
    if (mend)
        batch_stamp_checksum(bytes, batch_body(batch));
    const enum batch_verdict verdict = check_batch(batch, flags);
    if (has_header) {
        const struct reading reading = read_all(batch);
        if (mend && !(flags & INPUT_CANCEL))
            check_compressed(batch, flags, verdict, reading);
    }
    check_as_log(batch);
    memory_free(bytes);
    return 0;
}

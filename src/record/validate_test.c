#include "src/record/validate.h"

#include "src/base/memory.h"
#include "src/base/testing.h"
#include "src/record/builder.h"

/* Offset delta 0, a null key, the value "v" and no header. */
#define ONE_RECORD "\x0e\0\0\0\x01\x02v\0"

enum {
    NOW = 1000000
};

static struct batch_builder builder;
static struct writer batch;
static struct batch_rules rules;
static struct batch_validation result;
static struct error error;

static struct allocator *inner_allocator;
static size_t allocated; /* by the last validation, whether freed or not */

static void *count_allocation(struct allocator *self __attribute__((unused)), size_t size,
                              size_t alignment)
{
    allocated += size;
    return inner_allocator->allocate(inner_allocator, size, alignment);
}

static void release(struct allocator *self __attribute__((unused)), void *block)
{
    inner_allocator->release(inner_allocator, block);
}

static int set_up(void **state __attribute__((unused)))
{
    builder = batch_builder_make(COMPRESSION_NONE);
    rules = (struct batch_rules){
        .max_size = 16 * MIB, .now_ms = NOW, .max_before_ms = INT64_MAX, .max_after_ms = INT64_MAX};
    return 0;
}

static int clean_up(void **state __attribute__((unused)))
{
    batch_builder_free(&builder);
    writer_free(&batch);
    return 0;
}

static void add(int64_t timestamp)
{
    batch_builder_add(&builder, timestamp, SLICE_LITERAL("key"), SLICE_LITERAL("value"));
}

static void finish(enum compression compression)
{
    builder.header.attributes = (builder.header.attributes & ~BATCH_COMPRESSION_MASK) | compression;
    batch.size = 0;
    batch_builder_finish(&builder, &batch);
}

static void mend_checksum(void)
{
    batch_stamp_checksum(batch.data, batch_body(writer_slice(&batch)));
}

/* A batch that states one record, with `body` exactly as given. */
static void finish_with_body(enum compression compression, struct slice body)
{
    add(NOW);
    finish(compression);
    batch.size = BATCH_HEADER_SIZE;
    write_bytes(&batch, body);
    mend_checksum();
}

static enum batch_verdict validate(void)
{
    struct allocator counting = {count_allocation, release};
    allocated = 0;
    inner_allocator = memory_use(&counting);
    const enum batch_verdict verdict =
        batch_validate(writer_slice(&batch), &rules, &result, &error);
    memory_use(inner_allocator);
    return verdict;
}

static enum batch_verdict judge(void)
{
    finish(COMPRESSION_NONE);
    return validate();
}

static void assert_stored_checksum_matches(void)
{
    memcpy(batch.data, result.header_bytes, BATCH_HEADER_SIZE);
    assert_true(batch_checksum_matches(writer_slice(&batch)));
}

TEST(a_good_batch_is_kept_as_it_is)
{
    builder.header.leader_epoch = 0;
    for (enum compression codec = COMPRESSION_NONE; codec < COMPRESSION_COUNT; codec++) {
        add(NOW + 5);
        add(NOW);
        finish(codec);
        assert_int_equal(validate(), BATCH_VALID);
        assert_memory_equal(result.header_bytes, batch.data, BATCH_HEADER_SIZE);
        assert_int_equal(allocated > 0, codec != COMPRESSION_NONE);
    }
}

TEST(exactly_one_whole_batch)
{
    assert_int_equal(validate(), BATCH_INVALID_RECORD);
    add(NOW);
    finish(COMPRESSION_NONE);
    batch.size--;
    assert_int_equal(validate(), BATCH_INVALID_RECORD);
    batch.size++;
    add(NOW);
    batch_builder_finish(&builder, &batch);
    assert_int_equal(validate(), BATCH_INVALID_RECORD);
    store_be32(batch.data + 8, 20);
    assert_int_equal(validate(), BATCH_CORRUPT_MESSAGE);
}

TEST(magic_must_be_two)
{
    add(NOW);
    builder.header.magic = 1;
    assert_int_equal(judge(), BATCH_INVALID_RECORD);
    batch.data[BATCH_MAGIC_POSITION] = 3;
    assert_int_equal(validate(), BATCH_CORRUPT_MESSAGE);
}

TEST(size_is_limited)
{
    add(NOW);
    finish(COMPRESSION_NONE);
    rules.max_size = batch.size;
    assert_int_equal(validate(), BATCH_VALID);
    rules.max_size--;
    assert_int_equal(validate(), BATCH_MESSAGE_TOO_LARGE);
}

TEST(any_flipped_byte_fails_the_checksum)
{
    add(NOW);
    finish(COMPRESSION_NONE);
    for (size_t i = BATCH_MAGIC_POSITION + 1; i < batch.size; i++) {
        batch.data[i] ^= 0x87;
        assert_int_equal(validate(), BATCH_CORRUPT_MESSAGE);
        batch.data[i] ^= 0x87;
    }
}

TEST(header_fields_must_agree)
{
    assert_int_equal(judge(), BATCH_INVALID_RECORD);
    add(NOW);
    builder.header.last_offset_delta = 1;
    assert_int_equal(judge(), BATCH_INVALID_RECORD);
    add(NOW);
    builder.header.base_offset = 1;
    assert_int_equal(judge(), BATCH_INVALID_RECORD);
    assert_int_equal(result.bad_record, -1);
}

TEST(control_batches_are_refused)
{
    add(NOW);
    builder.header.attributes = BATCH_CONTROL;
    assert_int_equal(judge(), BATCH_INVALID_RECORD);
}

TEST(a_producer_needs_a_sequence)
{
    builder.header.producer_id = 0;
    add(NOW);
    assert_int_equal(judge(), BATCH_INVALID_RECORD);
    builder.header.base_sequence = INT32_MAX;
    add(NOW);
    add(NOW);
    assert_int_equal(judge(), BATCH_VALID);
}

TEST(codecs_must_be_known_and_allowed)
{
    add(NOW);
    finish(COMPRESSION_ZSTD);
    rules.refuse_zstd = true;
    assert_int_equal(validate(), BATCH_UNSUPPORTED_COMPRESSION_TYPE);
    store_be16(batch.data + BATCH_CHECKED_POSITION, 5);
    mend_checksum();
    assert_int_equal(validate(), BATCH_UNSUPPORTED_COMPRESSION_TYPE);
}

TEST(records_are_parsed_to_their_last_byte)
{
    const struct {
        struct slice bytes;
        const char *cause;
    } cases[] = {
        {SLICE_LITERAL(""), "cut short"},
        {SLICE_LITERAL(ONE_RECORD "\0"), "bytes follow"},
        {SLICE_LITERAL(ONE_RECORD ONE_RECORD), "bytes follow"},
        {SLICE_LITERAL("\x01"), "length is negative"},
        {SLICE_LITERAL("\x10\0\0\0\x01\x02v\0\0"), "length differs"},
        {SLICE_LITERAL("\x0c\0\0\0\x01\x02v\0"), "length differs"},
        {SLICE_LITERAL("\x0e\0\0\0\x01\x7ev\0"), "runs past"},
        {SLICE_LITERAL("\x0e\0\0\x02\x01\x02v\0"), "offset delta 1"},
        {SLICE_LITERAL("\x0e\0\0\0\x01\x02v\x01"), "count is negative"},
        {SLICE_LITERAL("\x10\0\0\0\x01\x01\x02\x01\x01"), "null key"},
        {SLICE_LITERAL("\x8e\x80\x80\x80\x80\0"), "too long"},
    };
    for (enum compression codec = COMPRESSION_NONE; codec < COMPRESSION_COUNT; codec++) {
        for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
            add(NOW);
            builder.records.size = 0;
            write_bytes(&builder.records, cases[i].bytes);
            finish(codec);
            assert_int_equal(validate(), BATCH_INVALID_RECORD);
            assert_non_null(strstr(error.message, cases[i].cause));
        }
    }
}

TEST(a_compacted_topic_needs_keys)
{
    rules.key_required = true;
    for (enum compression codec = COMPRESSION_NONE; codec < COMPRESSION_COUNT; codec++) {
        batch_builder_add(&builder, NOW, SLICE_LITERAL(""), SLICE_NULL);
        batch_builder_add(&builder, NOW, SLICE_NULL, SLICE_NULL);
        finish(codec);
        assert_int_equal(validate(), BATCH_INVALID_RECORD);
        assert_int_equal(result.bad_record, 1);
    }
}

TEST(timestamps_stay_in_their_window)
{
    rules.max_before_ms = 10;
    rules.max_after_ms = 20;
    const int64_t outside[] = {NOW - 11, NOW + 21, INT64_MIN, INT64_MAX};
    for (size_t i = 0; i < ARRAY_COUNT(outside); i++) {
        add(NOW - 10);
        add(NOW + 20);
        add(BATCH_NO_TIMESTAMP);
        add(outside[i]);
        assert_int_equal(judge(), BATCH_INVALID_TIMESTAMP);
        assert_int_equal(result.bad_record, 3);
    }
}

TEST(a_wrong_max_timestamp_is_corrected)
{
    const int64_t stated[] = {BATCH_NO_TIMESTAMP, NOW + 1000};
    for (enum compression codec = COMPRESSION_NONE; codec < COMPRESSION_COUNT; codec++) {
        add(NOW + 3);
        add(NOW);
        builder.header.max_timestamp = stated[codec % 2];
        finish(codec);
        assert_int_equal(validate(), BATCH_VALID);
        assert_int_equal(result.header.max_timestamp, NOW + 3);
        assert_stored_checksum_matches();
    }
}

TEST(only_the_broker_sets_log_append_time)
{
    rules.log_append_time = true;
    rules.max_after_ms = 0;
    add(NOW + 5);
    assert_int_equal(judge(), BATCH_VALID);
    assert_int_equal(result.header.max_timestamp, NOW);
    assert_int_equal(result.header.attributes, BATCH_LOG_APPEND_TIME);
    assert_stored_checksum_matches();
    assert_int_equal(validate(), BATCH_INVALID_TIMESTAMP);

    rules.log_append_time = false;
    assert_int_equal(validate(), BATCH_INVALID_TIMESTAMP);
    rules.max_after_ms = 5;
    assert_int_equal(validate(), BATCH_VALID);
    assert_int_equal(result.header.attributes, 0);
}

TEST(a_compressed_stream_must_end_with_the_batch)
{
    for (enum compression codec = COMPRESSION_GZIP; codec < COMPRESSION_COUNT; codec++) {
        add(NOW);
        finish(codec);
        const size_t whole = batch.size;
        write_u8(&batch, 0);
        for (size_t size = BATCH_HEADER_SIZE; size <= whole + 1; size++) {
            batch.size = size;
            mend_checksum();
            assert_int_equal(validate(), size == whole ? BATCH_VALID : BATCH_INVALID_RECORD);
        }
    }
}

TEST(snappy_may_be_raw)
{
    finish_with_body(COMPRESSION_SNAPPY, SLICE_LITERAL("\x08\x1c" ONE_RECORD));
    assert_int_equal(validate(), BATCH_VALID);
}

TEST(lz4_blocks_must_be_independent)
{
    finish_with_body(
        COMPRESSION_LZ4,
        SLICE_LITERAL("\x04\x22\x4d\x18\x40\x40\xc0\x08\0\0\x80" ONE_RECORD "\0\0\0\0"));
    assert_int_equal(validate(), BATCH_INVALID_RECORD);
    assert_non_null(strstr(error.message, "independent"));
}

TEST(claimed_sizes_are_not_allocated)
{
    finish_with_body(COMPRESSION_SNAPPY, SLICE_LITERAL("\xff\xff\xff\x7f\x1c" ONE_RECORD));
    assert_int_equal(validate(), BATCH_INVALID_RECORD);
    assert_true(allocated < MIB);
    /* A frame with a window of 16 MiB. */
    finish_with_body(COMPRESSION_ZSTD, SLICE_LITERAL("\x28\xb5\x2f\xfd\0\x70\x41\0\0" ONE_RECORD));
    assert_int_equal(validate(), BATCH_MESSAGE_TOO_LARGE);
    assert_true(allocated < MIB);
    rules.limits.zstd_window = 16 * MIB;
    assert_int_equal(validate(), BATCH_VALID);
}

static bool pause_while_allowed(void *allowed)
{
    return --*(int *)allowed >= 0;
}

TEST(a_bomb_costs_little_memory_and_pauses)
{
    const size_t size = 12 * MIB;
    uint8_t *zeros = memory_allocate_zeroed(size);
    for (enum compression codec = COMPRESSION_GZIP; codec < COMPRESSION_COUNT; codec++) {
        batch_builder_add(&builder, NOW, SLICE_NULL, slice_make(zeros, size));
        finish(codec);
        int allowed = 1000;
        rules.limits = (struct read_limits){.pause = pause_while_allowed, .context = &allowed};
        assert_int_equal(validate(), BATCH_VALID);
        assert_in_range(1000 - allowed, 36, 60);
        assert_true(allocated < 3 * MIB);
        rules.limits.decompressed_size = MIB;
        assert_int_equal(validate(), BATCH_MESSAGE_TOO_LARGE);
        allowed = 1;
        assert_int_equal(validate(), BATCH_CANCELLED);
    }
    memory_free(zeros);
}

TEST(many_small_records_pause_too)
{
    int allowed = 0;
    rules.limits = (struct read_limits){.pause = pause_while_allowed, .context = &allowed};
    for (int i = 0; i < 20000; i++)
        add(NOW);
    assert_int_equal(judge(), BATCH_CANCELLED);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, clean_up)

RUN_TESTS(CASE(a_good_batch_is_kept_as_it_is), CASE(exactly_one_whole_batch),
          CASE(magic_must_be_two), CASE(size_is_limited), CASE(any_flipped_byte_fails_the_checksum),
          CASE(header_fields_must_agree), CASE(control_batches_are_refused),
          CASE(a_producer_needs_a_sequence), CASE(codecs_must_be_known_and_allowed),
          CASE(records_are_parsed_to_their_last_byte), CASE(a_compacted_topic_needs_keys),
          CASE(timestamps_stay_in_their_window), CASE(a_wrong_max_timestamp_is_corrected),
          CASE(only_the_broker_sets_log_append_time),
          CASE(a_compressed_stream_must_end_with_the_batch), CASE(snappy_may_be_raw),
          CASE(lz4_blocks_must_be_independent), CASE(claimed_sizes_are_not_allocated),
          CASE(a_bomb_costs_little_memory_and_pauses), CASE(many_small_records_pause_too))

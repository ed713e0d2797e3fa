#include "bench/ledger.h"

#include "src/base/testing.h"
#include "src/record/batch.h"

enum {
    SIZE = 3000,
    BATCHES = 3,
    PARTITION = 7,
};

/* Three batches sent to one partition, stored at offsets 0, 10 and 20. */
struct fixture {
    struct payload payload;
    struct ledger ledger;
    uint8_t stored[BATCHES][SIZE];
    struct error error;
};

static void fixture_free(struct fixture *fixture)
{
    payload_free(&fixture->payload);
    ledger_free(&fixture->ledger);
}

static void send_batches(struct fixture *fixture)
{
    assert_int_equal(payload_init(&fixture->payload, SIZE, 10, 1, NULL), STATUS_OK);
    for (int serial = 0; serial < BATCHES; serial++) {
        AUTO(chain_free) struct chain batch = {0};
        const struct stamp stamp = {(uint64_t)serial, 1000, 5, 0, 10 * serial};
        ledger_add(&fixture->ledger, PARTITION, payload_append(&fixture->payload, &stamp, &batch),
                   0);
        assert_int_equal(batch.size, SIZE);
        chain_copy_out(&batch, fixture->stored[serial]);
        batch_stamp_position(fixture->stored[serial], 10 * serial, 3);
    }
}

static enum status read_back(struct fixture *fixture, uint32_t partition, int index)
{
    uint64_t serial = 0;
    return ledger_read(&fixture->ledger, &fixture->payload, partition,
                       SLICE_OF(fixture->stored[index]), &serial, &fixture->error);
}

static enum status acknowledge(struct fixture *fixture, uint64_t serial, int64_t offset)
{
    return ledger_acknowledge(&fixture->ledger, serial, offset, &fixture->error);
}

TEST(batches_have_the_size_asked_for_and_a_true_checksum)
{
    static const size_t shapes[][2] = {{76, 1}, {1024, 1}, {1024, 60}, {1048000, 1000}};
    for (size_t index = 0; index < ARRAY_COUNT(shapes); index++) {
        struct payload payload;
        assert_int_equal(payload_init(&payload, shapes[index][0], shapes[index][1], 1, NULL),
                         STATUS_OK);
        AUTO(chain_free) struct chain chain = {0};
        (void)payload_append(&payload, &(struct stamp){123456789, 1000, -1, -1, -1}, &chain);
        const struct slice batch = chain_flatten(&chain);
        assert_in_range(batch.size, shapes[index][0] - 2, shapes[index][0]);
        assert_true(batch_checksum_matches(batch));
        assert_int_equal(batch_header_load(batch.data).record_count, shapes[index][1]);
        payload_free(&payload);
    }
    assert_int_equal(payload_init(&(struct payload){0}, 1024, 100, 1, NULL), STATUS_INVALID);
}

TEST(every_acknowledged_batch_must_be_read_before_or_after)
{
    AUTO(fixture_free) struct fixture fixture = {0};
    send_batches(&fixture);
    assert_int_equal(read_back(&fixture, PARTITION, 0), STATUS_OK);
    assert_int_equal(acknowledge(&fixture, 0, 0), STATUS_OK);
    assert_int_equal(acknowledge(&fixture, 1, 10), STATUS_OK);
    assert_int_equal(ledger_check_all_read(&fixture.ledger, &fixture.error), STATUS_CORRUPT);
    assert_non_null(strstr(fixture.error.message, "partition 7 at offset 10"));
    assert_int_equal(read_back(&fixture, PARTITION, 1), STATUS_OK);
    assert_int_equal(ledger_check_all_read(&fixture.ledger, NULL), STATUS_OK);
}

TEST(a_moved_or_doubled_batch_is_caught)
{
    AUTO(fixture_free) struct fixture fixture = {0};
    send_batches(&fixture);
    assert_int_equal(acknowledge(&fixture, 0, 10), STATUS_OK);
    assert_int_equal(acknowledge(&fixture, 0, 10), STATUS_CORRUPT);
    assert_int_equal(read_back(&fixture, PARTITION, 0), STATUS_CORRUPT);
    assert_int_equal(read_back(&fixture, PARTITION, 1), STATUS_OK);
    assert_int_equal(acknowledge(&fixture, 1, 0), STATUS_CORRUPT);
    assert_int_equal(read_back(&fixture, PARTITION, 1), STATUS_CORRUPT);
    assert_int_equal(read_back(&fixture, PARTITION + 1, 2), STATUS_CORRUPT);
}

TEST(any_changed_byte_is_caught_even_under_a_new_checksum)
{
    AUTO(fixture_free) struct fixture fixture = {0};
    send_batches(&fixture);
    uint8_t *batch = fixture.stored[0];
    const struct slice body = batch_body(SLICE_OF(fixture.stored[0]));
    for (size_t position = BATCH_CHECKED_POSITION; position < SIZE; position++) {
        batch[position] ^= 1;
        assert_int_equal(read_back(&fixture, PARTITION, 0), STATUS_CORRUPT);
        batch_stamp_checksum(batch, body);
        assert_int_equal(read_back(&fixture, PARTITION, 0), STATUS_CORRUPT);
        batch[position] ^= 1;
        batch_stamp_checksum(batch, body);
    }
    assert_int_equal(read_back(&fixture, PARTITION, 0), STATUS_OK);
}

RUN_TESTS(cmocka_unit_test(batches_have_the_size_asked_for_and_a_true_checksum),
          cmocka_unit_test(every_acknowledged_batch_must_be_read_before_or_after),
          cmocka_unit_test(a_moved_or_doubled_batch_is_caught),
          cmocka_unit_test(any_changed_byte_is_caught_even_under_a_new_checksum))

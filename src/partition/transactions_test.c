/* Saved transactions that decode, but that no log could have led to. */
#include "src/partition/transactions.h"

#include "src/base/testing.h"

/* Of producer 7. */
static void write_ended(struct writer *state, uint64_t marker_index, int64_t marker_offset)
{
    write_bytes(state, SLICE_LITERAL("\x0e\0\0\1"));
    write_varint(state, marker_index);
    write_zigzag(state, marker_offset);
    write_zigzag(state, 0);
}

static bool decode_two(struct transactions *transactions, int64_t last_marker_offset)
{
    AUTO(writer_free) struct writer state = {0};
    write_varint(&state, 2);
    write_ended(&state, 5, 10);
    write_ended(&state, 6, last_marker_offset);
    write_bytes(&state, SLICE_LITERAL("\0\0\0"));
    struct reader reader = reader_make(writer_slice(&state));
    transactions_decode(transactions, &reader);
    return reader_is_done(&reader);
}

TEST(a_roll_back_opens_one_transaction_of_a_producer)
{
    AUTO(transactions_free) struct transactions transactions = {0};
    assert_true(decode_two(&transactions, 11));
    transactions_roll_back(&transactions, 4);
    assert_int_equal(transactions_find_open(&transactions, 7)->marker_offset, 10);
}

TEST(an_offset_that_would_overflow_is_malformed)
{
    AUTO(transactions_free) struct transactions transactions = {0};
    assert_false(decode_two(&transactions, INT64_MAX));
}

RUN_TESTS(cmocka_unit_test(a_roll_back_opens_one_transaction_of_a_producer),
          cmocka_unit_test(an_offset_that_would_overflow_is_malformed))

/* The records of __transaction_state, in Kafka's formats.
 *
 * Each value's record also has the header "state": a version (1 byte), then as varints the last
 * epoch and the Raft group of each partition in the value's order. */
#include "src/record/records.h"
#include "src/protocol/protocol.h"
#include "src/txn/internal.h"

#define STATE_HEADER SLICE_LITERAL("state")
#define DECODED_MAX_SIZE (64 * MIB)

enum {
    KEY_VERSION = 0,
    VALUE_VERSION = 1,
    HEADER_VERSION = 1,
    EPOCH_RAISING_VERSION = 2,
};

static void list_members(const struct transaction_state *state, struct arena *arena,
                         struct transaction_log_value *value)
{
    int32_t *indexes = ARENA_ARRAY(arena, int32_t, state->members.count);
    struct transaction_log_value_topic *topics =
        PROTOCOL_ARRAY(arena, &value->transaction_partitions, state->members.count);
    size_t count = 0;
    VECTOR_FOR_EACH (member, &state->members) {
        if (count == 0 || !slice_equal(topics[count - 1].topic, member->topic))
            topics[count++] = (struct transaction_log_value_topic){member->topic, {indexes}};
        *indexes++ = member->index;
        topics[count - 1].partition_ids.count++;
    }
    value->transaction_partitions.count = count;
    value->transaction_partitions.is_null = state->status == TRANSACTION_EMPTY;
}

void txn_record_add(struct batch_builder *builder, int64_t now_ms, struct slice id,
                    const struct transaction_state *state)
{
    AUTO(chain_free) struct chain key = {0};
    PROTOCOL_ENCODE_VERSIONED(&(struct transaction_log_key){id}, KEY_VERSION, &key);
    if (state == NULL) {
        batch_builder_add(builder, now_ms, chain_flatten(&key), SLICE_NULL);
        return;
    }
    AUTO(arena_free) struct arena arena = {0};
    struct transaction_log_value value = transaction_log_value_defaults;
    value.producer_id = state->producer_id;
    value.previous_producer_id = state->previous_producer_id;
    value.next_producer_id = state->next_producer_id;
    value.producer_epoch = state->epoch;
    value.transaction_timeout_ms = state->timeout_ms;
    value.transaction_status = (int8_t)state->status;
    value.transaction_last_update_timestamp_ms = state->update_ms;
    value.transaction_start_timestamp_ms = state->start_ms;
    value.client_transaction_version = state->raises_epoch ? EPOCH_RAISING_VERSION : 0;
    list_members(state, &arena, &value);
    AUTO(chain_free) struct chain bytes = {0};
    PROTOCOL_ENCODE_VERSIONED(&value, VALUE_VERSION, &bytes);
    AUTO(writer_free) struct writer extra = {0};
    write_u8(&extra, HEADER_VERSION);
    write_zigzag(&extra, state->last_epoch);
    VECTOR_FOR_EACH (member, &state->members)
        write_varint(&extra, member->group);
    batch_builder_add_with_headers(builder, now_ms, chain_flatten(&key), chain_flatten(&bytes),
                                   &(struct record_header){STATE_HEADER, writer_slice(&extra)}, 1);
}

static struct reader find_header(const struct record *record)
{
    struct record_headers headers = record->headers;
    for (struct record_header header; record_headers_next(&headers, &header);)
        if (slice_equal(header.key, STATE_HEADER))
            return reader_make(header.value);
    return reader_make(SLICE_NULL);
}

static enum status restore(struct transaction *transaction,
                           const struct transaction_log_value *value, struct reader extra,
                           struct error *error)
{
    struct transaction_state *state = &transaction->state;
    if (read_u8(&extra) != HEADER_VERSION || value->transaction_status < TRANSACTION_EMPTY ||
        value->transaction_status > TRANSACTION_COMPLETE_ABORT)
        return FAIL(error, STATUS_UNSUPPORTED, "a record comes from another version");
    *state = (struct transaction_state){
        .id = state->id,
        .producer_id = value->producer_id,
        .epoch = value->producer_epoch,
        .last_epoch = (int16_t)read_zigzag(&extra),
        .previous_producer_id = value->previous_producer_id,
        .next_producer_id = value->next_producer_id,
        .timeout_ms = value->transaction_timeout_ms,
        .status = (enum transaction_status)value->transaction_status,
        .raises_epoch = value->client_transaction_version >= EPOCH_RAISING_VERSION,
        .start_ms = value->transaction_start_timestamp_ms,
        .update_ms = value->transaction_last_update_timestamp_ms,
    };
    VECTOR_FOR_EACH (topic, &value->transaction_partitions)
        VECTOR_FOR_EACH (index, &topic->partition_ids)
            transaction_add_member(transaction, (struct transaction_member){topic->topic, *index,
                                                                            read_varint(&extra)});
    transaction_charge(transaction);
    return extra.failed ? FAIL(error, STATUS_CORRUPT, "a record's header is malformed") : STATUS_OK;
}

static enum status replay_record(struct txn_coordinator *coordinator, const struct record *record,
                                 struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct protocol_memory memory = {&arena, DECODED_MAX_SIZE};
    struct transaction_log_key key;
    TRY(PROTOCOL_DECODE_VERSIONED(&key, NULL, record->key, memory, error));
    struct transaction *transaction =
        map_get(&coordinator->transactions_by_id, key.transactional_id);
    if (transaction != NULL)
        transaction_free(transaction);
    if (slice_is_null(record->value))
        return STATUS_OK;
    struct transaction_log_value value;
    TRY(PROTOCOL_DECODE_VERSIONED(&value, NULL, record->value, memory, error));
    transaction = transaction_create(coordinator, key.transactional_id);
    transaction->serial = record->offset;
    return restore(transaction, &value, find_header(record), error);
}

enum status txn_records_replay(void *coordinator, struct slice batch, struct error *error)
{
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, batch, NULL, error);
    if (iterator.header.attributes & BATCH_CONTROL)
        return STATUS_OK;
    for (struct record record; record_iterator_next(&iterator, &record);)
        TRY(replay_record(coordinator, &record, error));
    return iterator.status;
}

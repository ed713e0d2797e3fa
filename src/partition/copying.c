/* What a leader appends to follow another cluster's partition, and to stop. */
#include "src/partition/internal.h"
#include "src/reactor/probe.h"

enum {
    /* The source goes on electing, and its clients may know epochs that no batch here has. */
    EPOCH_LEAD_MIN = 500,
    EPOCH_LEAD = 1000,
};

/* As on a follower, so that all replicas come to the same state. */
static void append_and_note(struct partition *partition, struct log_entry entry, struct slice head,
                            struct slice body)
{
    replica_append(&partition->replica, &entry, head, body);
    uint8_t front[REPLICA_FRONT_SIZE];
    if (body.size > 0) {
        memcpy(front, head.data, head.size);
        memcpy(front + head.size, body.data, body.size);
        head = slice_make(front, head.size + body.size);
    }
    partition_note_entry(&partition->replica, &entry, head);
}

static void append_numbers(struct partition *partition, enum entry_kind kind, int64_t base_offset,
                           const int64_t *numbers, size_t count)
{
    AUTO(writer_free) struct writer payload = {0};
    write_u8(&payload, DECISION_VERSION);
    for (size_t number = 0; number < count; number++)
        write_zigzag(&payload, numbers[number]);
    append_and_note(
        partition,
        (struct log_entry){kind, .base_offset = base_offset, .max_timestamp = NO_TIMESTAMP},
        writer_slice(&payload), SLICE_NULL);
    log_flush_soon(partition->replica.log);
}

static void abort_open_transactions(struct partition *partition)
{
    LIST_FOR_EACH (open, &partition->transactions.unstable, struct unstable_transaction, link) {
        PROBE(partition->shard, open->marker_index == 0, "transaction aborted by a failover");
        if (open->marker_index == 0)
            partition_store_marker(
                partition,
                (struct marker){open->producer_id, open->producer_epoch, false, -1, NO_SERIAL});
    }
}

void partition_enter_phase(struct partition *partition, uint64_t phase, int64_t next_producer_id)
{
    struct partition_copy *copy = &partition->copy;
    copy->due_phase = MAX(copy->due_phase, phase);
    uint64_t latest = copy->phase;
    VECTOR_FOR_EACH (decision, &partition->decisions)
        if (decision->kind == ENTRY_PHASE)
            latest = MAX(latest, (uint64_t)decision->offset);
    if (phase <= latest)
        return;
    int64_t numbers[3] = {(int64_t)phase};
    if (mode_of_phase(copy->phase) == PHASE_COPYING && mode_of_phase(phase) != PHASE_COPYING &&
        mode_of_phase(latest) == PHASE_COPYING) {
        abort_open_transactions(partition);
        numbers[1] = next_producer_id - PRODUCER_ID_RANGE;
        numbers[2] = MIN(next_producer_id, INT64_MAX - PRODUCER_ID_RANGE) + PRODUCER_ID_RANGE;
    }
    append_numbers(partition, ENTRY_PHASE, partition_end_offset(partition), numbers,
                   ARRAY_COUNT(numbers));
}

bool partition_outranks(struct partition *partition, int32_t source_epoch)
{
    if ((int64_t)partition_leader_epoch(partition) - source_epoch >= EPOCH_LEAD_MIN)
        return true;
    replica_renew_beyond(&partition->replica, (uint64_t)MAX(source_epoch, 0) + EPOCH_LEAD);
    return false;
}

/* A replica that is sent a compacted log may never see the records, so the log must say it. */
static void explain_abort(struct partition *partition, struct slice batch, int64_t offset)
{
    struct marker marker;
    if (!marker_decode(batch, &marker) || marker.commits)
        return;
    const struct unstable_transaction *open =
        transactions_find_open(&partition->transactions, marker.producer_id);
    if (open != NULL && marker.first_offset < 0)
        append_numbers(partition, ENTRY_ABORT_START, partition_end_offset(partition),
                       (int64_t[]){offset, open->first_offset}, 2);
}

void partition_copy_batch(struct partition *partition, struct slice batch,
                          const struct pointer *pointer)
{
    const struct batch_header header = batch_header_load(batch.data);
    CHECK(partition_is_in_mode(partition, PHASE_COPYING) &&
          header.leader_epoch < partition_leader_epoch(partition));
    partition_begin_table(partition);
    uint8_t body[POINTER_SIZE];
    if (pointer != NULL)
        pointer_encode(pointer, body);
    else
        explain_abort(partition, batch, header.base_offset);
    const struct log_entry entry = {
        .kind = pointer != NULL ? ENTRY_PLACEHOLDER : ENTRY_BATCH,
        .base_offset = header.base_offset,
        .offset_count = (uint32_t)header.last_offset_delta + 1,
        .max_timestamp = header.max_timestamp,
    };
    append_and_note(partition, entry, batch, pointer != NULL ? SLICE_OF(body) : SLICE_NULL);
}

void partition_follow_start(struct partition *partition, int64_t offset)
{
    PROBE(partition->shard, offset > partition_end_offset(partition),
          "shadow leaps to its source's start");
    if (offset <= partition_end_offset(partition)) {
        partition_append_start(partition, offset);
        return;
    }
    log_roll(partition->replica.log);
    append_numbers(partition, ENTRY_LEAP, offset, &offset, 1);
}

bool partition_is_moving_start(const struct partition *partition)
{
    VECTOR_FOR_EACH (decision, &partition->decisions)
        if (decision->kind == ENTRY_LOG_START || decision->kind == ENTRY_LEAP)
            return true;
    return false;
}

int32_t partition_last_epoch(const struct partition *partition)
{
    const int64_t end = partition_end_offset(partition);
    int64_t start = partition->start_offset;
    VECTOR_FOR_EACH (decision, &partition->decisions)
        if (decision->kind == ENTRY_LEAP)
            start = decision->offset;
    return end > start ? partition_epoch_of(partition, end - 1) : -1;
}

/* What a leader appends for producers and transaction coordinators. */
#include "src/partition/internal.h"
#include "src/reactor/probe.h"

static struct appended_batch store_batch(struct partition *partition, struct batch_header *header,
                                         enum entry_kind kind, struct slice body)
{
    partition_begin_table(partition);
    header->base_offset = log_end(partition->replica.log).offset;
    header->leader_epoch = partition_leader_epoch(partition);
    uint8_t stamped[BATCH_HEADER_SIZE];
    batch_header_store(stamped, header);
    struct log_entry entry = {
        .kind = kind,
        .base_offset = header->base_offset,
        .offset_count = (uint32_t)header->last_offset_delta + 1,
        .max_timestamp = header->max_timestamp,
    };
    replica_append(&partition->replica, &entry, SLICE_OF(stamped), body);
    copy_note_batch(partition, header, &entry);
    return (struct appended_batch){header->base_offset, header->max_timestamp, entry.index};
}

void partition_expect(struct partition *partition, const struct batch_header *header)
{
    if (header->producer_id < 0 || header->base_sequence < 0)
        return;
    producers_expect(&partition->producers, header, shard_wall_time_ms(partition->shard));
    partition_bound_producers(partition);
}

bool partition_needs_enlistment(struct partition *partition, const struct batch_header *header)
{
    if (!(header->attributes & BATCH_TRANSACTIONAL))
        return false;
    const struct unstable_transaction *open =
        transactions_find_open(&partition->transactions, header->producer_id);
    if (open != NULL && open->producer_epoch == header->producer_epoch)
        return false;
    const struct stored_batch *duplicate = NULL;
    if (header->base_sequence >= 0) {
        const enum kafka_error error = producers_check(&partition->producers, header, &duplicate);
        if (duplicate != NULL || error == KAFKA_INVALID_PRODUCER_EPOCH)
            return false;
        partition_expect(partition, header);
    }
    return true;
}

/* A batch opens a transaction only if no marker has come since its coordinator vouched for it.
 * Nothing would ever end one that opened later. */
static enum kafka_error check_transaction(const struct partition *partition,
                                          const struct batch_header *header, int64_t serial)
{
    const struct unstable_transaction *open =
        transactions_find_open(&partition->transactions, header->producer_id);
    if (!(header->attributes & BATCH_TRANSACTIONAL))
        return open == NULL ? KAFKA_NONE : KAFKA_INVALID_TXN_STATE;
    const struct producer *producer = producers_find(&partition->producers, header->producer_id);
    if (producer != NULL && !producer->is_tentative && header->producer_epoch < producer->epoch)
        return KAFKA_INVALID_PRODUCER_EPOCH;
    if (open != NULL && open->producer_epoch == header->producer_epoch)
        return KAFKA_NONE;
    const bool is_late = serial == NO_SERIAL || (producer != NULL && producer->serial >= serial);
    PROBE(partition->shard, is_late, "late transactional batch refused");
    return is_late ? KAFKA_INVALID_TXN_STATE : KAFKA_NONE;
}

static enum kafka_error check_producer(const struct partition *partition,
                                       const struct batch_header *header, int64_t serial,
                                       const struct stored_batch **first_try)
{
    if (header->producer_id < 0)
        return KAFKA_NONE;
    /* A group's coordinator writes a transaction's offsets without sequences. */
    const enum kafka_error error = header->base_sequence >= 0
                                       ? producers_check(&partition->producers, header, first_try)
                                       : KAFKA_NONE;
    return error != KAFKA_NONE || *first_try != NULL ? error
                                                     : check_transaction(partition, header, serial);
}

static enum kafka_error append(struct partition *partition, const uint8_t *header_bytes,
                               enum entry_kind kind, struct slice body, int64_t serial,
                               struct appended_batch *appended)
{
    if (!partition_serves(partition) || !partition_is_in_mode(partition, PHASE_OWN))
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (partition_is_read_replica(partition))
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    struct batch_header header = batch_header_load(header_bytes);
    const struct stored_batch *first_try = NULL;
    const enum kafka_error error = check_producer(partition, &header, serial, &first_try);
    if (error != KAFKA_NONE)
        return error;
    PROBE(partition->shard, first_try != NULL, "retried batch recognised");
    if (first_try != NULL) {
        *appended = (struct appended_batch){first_try->base_offset, first_try->max_timestamp,
                                            first_try->index};
        return KAFKA_NONE;
    }
    *appended = store_batch(partition, &header, kind, body);
    if (serial != NO_SERIAL && (header.attributes & BATCH_TRANSACTIONAL))
        producers_record_serial(&partition->producers, &header, serial,
                                shard_wall_time_ms(partition->shard));
    partition_note_batch(partition, &header, appended->index);
    if (kind == ENTRY_PLACEHOLDER) {
        uint8_t placeholder[PLACEHOLDER_SIZE];
        batch_header_store(placeholder, &header);
        memcpy(placeholder + BATCH_HEADER_SIZE, body.data, POINTER_SIZE);
        placeholders_note(partition, SLICE_OF(placeholder));
    }
    partition->counts.produced_bytes += batch_size(&header);
    partition->counts.produced_records += (uint32_t)header.record_count;
    return KAFKA_NONE;
}

enum kafka_error partition_append(struct partition *partition,
                                  const uint8_t header[static BATCH_HEADER_SIZE], struct slice body,
                                  int64_t serial, struct appended_batch *appended)
{
    return append(partition, header, ENTRY_BATCH, body, serial, appended);
}

enum kafka_error partition_append_placeholder(struct partition *partition,
                                              const uint8_t header[static BATCH_HEADER_SIZE],
                                              const struct pointer *pointer, int64_t serial,
                                              struct appended_batch *appended)
{
    /* Its bundle may have been collected. */
    const bool is_late = pointer->bundle.stamp < partition->archive.fence;
    PROBE(partition->shard, is_late, "late placeholder refused");
    if (is_late)
        return KAFKA_KAFKA_STORAGE_ERROR;
    uint8_t body[POINTER_SIZE];
    pointer_encode(pointer, body);
    return append(partition, header, ENTRY_PLACEHOLDER, SLICE_OF(body), serial, appended);
}

static enum kafka_error check_operator(const struct producer *producer, const struct marker *marker)
{
    if (marker->producer_epoch < producer->epoch)
        return KAFKA_INVALID_PRODUCER_EPOCH;
    return marker->coordinator_epoch < producer->coordinator_epoch
               ? KAFKA_TRANSACTION_COORDINATOR_FENCED
               : KAFKA_NONE;
}

uint64_t partition_store_marker(struct partition *partition, struct marker marker)
{
    const struct unstable_transaction *open =
        transactions_find_open(&partition->transactions, marker.producer_id);
    marker.first_offset = open != NULL ? open->first_offset : -1;
    AUTO(writer_free) struct writer batch = {0};
    marker_encode(&marker, shard_wall_time_ms(partition->shard), &batch);
    struct batch_header header = batch_header_load(batch.data);
    const uint64_t index =
        store_batch(partition, &header, ENTRY_BATCH, batch_body(writer_slice(&batch))).index;
    partition_note_marker(partition, &marker, header.base_offset, index);
    return index;
}

enum kafka_error partition_append_marker(struct partition *partition, const struct marker *marker,
                                         uint64_t *index)
{
    if (!partition_serves(partition) || partition->copy.phase < partition->copy.due_phase)
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    /* A transaction may have named it, but never wrote to it. */
    if (partition_is_read_replica(partition) || partition_is_in_mode(partition, PHASE_COPYING)) {
        *index = 0;
        return KAFKA_NONE;
    }
    /* Behind a fence only what is open may end, so that the log's end comes to rest. An earlier try
     * may be what ended it. */
    if (partition_is_in_mode(partition, PHASE_FENCED) &&
        transactions_find_open(&partition->transactions, marker->producer_id) == NULL) {
        *index = log_end(partition->replica.log).index - 1;
        return KAFKA_NONE;
    }
    const struct producer *producer = producers_find(&partition->producers, marker->producer_id);
    if (producer != NULL && marker->serial != NO_SERIAL && marker->serial <= producer->serial) {
        PROBE(partition->shard, true, "repeated marker recognised");
        *index = producer->marker_index;
        return KAFKA_NONE;
    }
    if (producer != NULL && !producer->is_tentative && marker->serial == NO_SERIAL) {
        const enum kafka_error error = check_operator(producer, marker);
        if (error != KAFKA_NONE)
            return error;
    }
    *index = partition_store_marker(partition, *marker);
    partition->listener->marker_appended(partition->listener, partition, marker, *index);
    return KAFKA_NONE;
}

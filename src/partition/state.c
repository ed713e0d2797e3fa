/* What a partition derives from its log, as checkpoints hold it: a version (1 byte), the start
 * offset, the pending decisions, how far the table is and all replicas are compacted, the archive,
 * the producers, the transactions and, where there is any, what it knows of copying. Entries after
 * the checkpoint are read again. */
#include "src/partition/internal.h"

enum {
    STATE_VERSION = 3
};

static void write_marks(const struct partition *partition, struct writer *state)
{
    write_zigzag(state, partition->table.offset);
    write_zigzag(state, partition->table.image_index);
    write_zigzag(state, partition->compacted_offset);
    write_zigzag(state, partition->removable_offset);
    write_varint(state, partition->horizons.count);
    VECTOR_FOR_EACH (horizon, &partition->horizons) {
        write_zigzag(state, horizon->offset);
        write_zigzag(state, horizon->time_ms);
    }
}

static void read_marks(struct partition *partition, struct reader *state)
{
    partition->table.offset = read_zigzag(state);
    partition->table.image_index = read_zigzag(state);
    partition->compacted_offset = read_zigzag(state);
    partition->removable_offset = read_zigzag(state);
    for (size_t count = read_count(state); count > 0; count--) {
        const int64_t offset = read_zigzag(state);
        VECTOR_PUSH(&partition->horizons, (struct horizon){offset, read_zigzag(state)});
    }
}

void partition_save_state(struct replica *replica, struct writer *state)
{
    const struct partition *partition = partition_of(replica);
    write_u8(state, STATE_VERSION);
    write_zigzag(state, partition->start_offset);
    write_varint(state, partition->decisions.count);
    VECTOR_FOR_EACH (decision, &partition->decisions) {
        write_varint(state, decision->index);
        write_u8(state, decision->kind);
        write_zigzag(state, decision->offset);
        write_zigzag(state, decision->first_offset);
        if (decision->kind == ENTRY_ARCHIVE)
            archive_decision_write(decision, state);
    }
    write_marks(partition, state);
    partition_save_archive(partition, state);
    producers_encode(&partition->producers, state);
    transactions_encode(&partition->transactions, state);
    copy_save(partition, state);
}

void partition_roll_back(struct replica *replica, uint64_t last_index)
{
    struct partition *partition = partition_of(replica);
    decisions_roll_back(partition, last_index);
    placeholders_review(partition);
    copy_roll_back(partition, last_index);
    producers_roll_back(&partition->producers, last_index);
    transactions_roll_back(&partition->transactions, last_index);
}

enum status partition_restore(struct replica *replica, struct slice state, uint64_t last_index,
                              struct error *error)
{
    struct partition *partition = partition_of(replica);
    partition->restore_count++;
    decisions_roll_back(partition, 0);
    partition_restore_archive(partition, NULL);
    copy_restore(partition, NULL);
    partition->table = (struct partition_table){.offset = -1};
    partition->horizons.count = 0;
    partition->compacted_offset = partition->removable_offset = 0;
    producers_free(&partition->producers);
    transactions_free(&partition->transactions);
    if (slice_is_null(state))
        return STATUS_OK;
    struct reader reader = reader_make(state);
    const uint8_t version = read_u8(&reader);
    if (version != STATE_VERSION)
        return FAIL(error, STATUS_UNSUPPORTED, "its state has format %u and this weir reads %d",
                    version, STATE_VERSION);
    const int64_t start_offset = read_zigzag(&reader);
    partition->start_offset = MAX(partition->start_offset, start_offset);
    for (size_t count = read_count(&reader); count > 0; count--) {
        struct decision decision = {read_varint(&reader)};
        decision.kind = read_u8(&reader);
        decision.offset = read_zigzag(&reader);
        decision.first_offset = read_zigzag(&reader);
        if (decision.kind != ENTRY_ARCHIVE || archive_decision_read(&reader, &decision))
            VECTOR_PUSH(&partition->decisions, decision);
    }
    read_marks(partition, &reader);
    partition_restore_archive(partition, &reader);
    producers_decode(&partition->producers, &reader);
    transactions_decode(&partition->transactions, &reader);
    copy_restore(partition, &reader);
    partition_roll_back(replica, last_index);
    return reader_is_done(&reader) ? STATUS_OK
                                   : FAIL(error, STATUS_CORRUPT, "its state is malformed");
}

/* Apache Kafka's compaction leaves control batches without a record. */
static void note_records(struct partition *partition, const struct log_entry *entry,
                         struct slice front)
{
    const struct batch_header header = batch_header_load(front.data);
    struct marker marker;
    copy_note_batch(partition, &header, entry);
    if (!(header.attributes & BATCH_CONTROL)) {
        partition_note_batch(partition, &header, entry->index);
    } else if (entry->kind == ENTRY_BATCH && marker_decode(front, &marker)) {
        copy_complete_marker(partition, &marker, entry->index);
        partition_note_marker(partition, &marker, entry->base_offset, entry->index);
    }
}

void partition_note_entry(struct replica *replica, const struct log_entry *entry,
                          struct slice front)
{
    struct partition *partition = partition_of(replica);
    if (entry->kind == ENTRY_PLACEHOLDER)
        placeholders_note(partition, front);
    if (entry_kind_has_records(entry->kind) && front.size >= BATCH_HEADER_SIZE) {
        note_records(partition, entry, front);
    } else {
        decisions_note(partition, entry->kind, entry->index, front);
        copy_note_entry(partition, entry, front);
    }
    /* A long replay would otherwise hold every transaction at once. */
    transactions_commit(&partition->transactions, replica->core.commit_index);
}

void partition_note_batch(struct partition *partition, const struct batch_header *header,
                          uint64_t index)
{
    if (header->producer_id < 0)
        return;
    if (header->attributes & BATCH_TRANSACTIONAL) {
        transactions_note_batch(&partition->transactions, header, index);
        log_flush_soon(partition->replica.log);
    }
    if (header->base_sequence >= 0)
        producers_record(&partition->producers, header, index,
                         shard_wall_time_ms(partition->shard));
    partition_bound_producers(partition);
}

void partition_note_marker(struct partition *partition, const struct marker *marker, int64_t offset,
                           uint64_t index)
{
    transactions_note_marker(&partition->transactions, marker, offset, index);
    producers_record_marker(&partition->producers, marker, index,
                            shard_wall_time_ms(partition->shard));
    partition_bound_producers(partition);
    log_flush_soon(partition->replica.log);
}

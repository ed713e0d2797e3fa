/* What a partition derives from its log, as checkpoints hold it: a version (1 byte), the start
 * offset, the pending starts and the producers. Entries after the checkpoint are read again. */
#include "src/partition/internal.h"

enum {
    STATE_VERSION = 1
};

void partition_save_state(struct replica *replica, struct writer *state)
{
    const struct partition *partition = partition_of(replica);
    write_u8(state, STATE_VERSION);
    write_zigzag(state, partition->start_offset);
    write_varint(state, partition->pending_starts.count);
    VECTOR_FOR_EACH (start, &partition->pending_starts) {
        write_varint(state, start->index);
        write_zigzag(state, start->offset);
    }
    producers_encode(&partition->producers, state);
}

void partition_roll_back(struct replica *replica, uint64_t last_index)
{
    struct partition *partition = partition_of(replica);
    partition->pending_starts.count =
        VECTOR_COUNT_WHILE(&partition->pending_starts, start, start->index <= last_index);
    producers_roll_back(&partition->producers, last_index);
}

enum status partition_restore(struct replica *replica, struct slice state, uint64_t last_index,
                              struct error *error)
{
    struct partition *partition = partition_of(replica);
    partition->start_offset = MAX(partition->start_offset, log_start(replica->log).offset);
    partition->pending_starts.count = 0;
    producers_expire(&partition->producers, INT64_MIN, 0);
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
        const uint64_t index = read_varint(&reader);
        VECTOR_PUSH(&partition->pending_starts,
                    (struct pending_start){index, read_zigzag(&reader)});
    }
    producers_decode(&partition->producers, &reader);
    partition_roll_back(replica, last_index);
    return reader_is_done(&reader) ? STATUS_OK
                                   : FAIL(error, STATUS_CORRUPT, "its state is malformed");
}

void partition_note_entry(struct replica *replica, const struct log_entry *entry,
                          struct slice front)
{
    struct partition *partition = partition_of(replica);
    if (entry->kind == ENTRY_BATCH && front.size >= BATCH_HEADER_SIZE) {
        const struct batch_header header = batch_header_load(front.data);
        partition_note_batch(partition, &header, entry->index);
    } else if (entry->kind == ENTRY_LOG_START) {
        /* Later versions add fields at the end. */
        struct reader fields = reader_make(front);
        read_u8(&fields);
        VECTOR_PUSH(&partition->pending_starts,
                    (struct pending_start){entry->index, read_zigzag(&fields)});
    }
}

void partition_note_batch(struct partition *partition, const struct batch_header *header,
                          uint64_t index)
{
    if (header->producer_id < 0)
        return;
    producers_record(&partition->producers, header, index, shard_wall_time_ms(partition->shard));
    producers_expire(&partition->producers, INT64_MIN, partition->settings.max_producers);
}

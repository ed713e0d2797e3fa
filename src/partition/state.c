/* What a partition derives from its log, as checkpoints hold it: a version (1 byte), the start
 * offset, the pending starts and the producers. Entries after the checkpoint are read again. */
#include "src/partition/internal.h"
#include "src/storage/log_reader.h"

enum {
    STATE_VERSION = 1
};

void partition_save_state(const struct partition *partition, struct writer *state)
{
    write_u8(state, STATE_VERSION);
    write_zigzag(state, partition->start_offset);
    write_varint(state, partition->pending_starts.count);
    VECTOR_FOR_EACH (start, &partition->pending_starts) {
        write_varint(state, start->index);
        write_zigzag(state, start->offset);
    }
    producers_encode(&partition->producers, state);
}

static enum status load_state(struct partition *partition, struct slice state, uint64_t last_index,
                              struct error *error)
{
    struct reader reader = reader_make(state);
    const uint8_t version = read_u8(&reader);
    if (version != STATE_VERSION)
        return FAIL(error, STATUS_UNSUPPORTED, "its state has format %u and this weir reads %d",
                    version, STATE_VERSION);
    partition->start_offset = read_zigzag(&reader);
    for (size_t count = read_count(&reader); count > 0; count--) {
        const uint64_t index = read_varint(&reader);
        const struct pending_start start = {index, read_zigzag(&reader)};
        if (index <= last_index)
            VECTOR_PUSH(&partition->pending_starts, start);
    }
    producers_decode(&partition->producers, &reader);
    producers_roll_back(&partition->producers, last_index);
    return reader_is_done(&reader) ? STATUS_OK
                                   : FAIL(error, STATUS_CORRUPT, "its state is malformed");
}

static enum status replay_entry(struct partition *partition, struct log_reader *reader,
                                struct error *error)
{
    const struct log_entry *entry = &reader->entry;
    AUTO(chain_free) struct chain payload = {0};
    TRY(log_reader_take(reader, &payload, error));
    if (entry->kind == ENTRY_BATCH && payload.size >= BATCH_HEADER_SIZE) {
        const struct slice first = payload.pieces.items[0].bytes;
        const struct batch_header header = batch_header_load(
            first.size >= BATCH_HEADER_SIZE ? first.data : chain_flatten(&payload).data);
        if (header.producer_id >= 0)
            producers_record(&partition->producers, &header, entry->index,
                             shard_wall_time_ms(partition->shard));
    } else if (entry->kind == ENTRY_LOG_START) {
        struct reader fields = reader_make(chain_flatten(&payload));
        if (read_u8(&fields) != LOG_START_VERSION)
            return FAIL(error, STATUS_UNSUPPORTED, "its log was written by a newer weir");
        VECTOR_PUSH(&partition->pending_starts,
                    (struct pending_start){entry->index, read_zigzag(&fields)});
    }
    return STATUS_OK;
}

enum status partition_recover(struct fiber *fiber, struct partition *partition, struct log *log,
                              struct error *error)
{
    uint64_t last_index = 0;
    const struct slice state = log_saved_state(log, &last_index);
    if (!slice_is_null(state))
        TRY(load_state(partition, state, last_index, error));
    partition->start_offset = MAX(partition->start_offset, log_start(log).offset);

    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, log, MIB);
    enum status status = log_reader_seek_index(&reader, last_index + 1, error);
    for (; status != STATUS_NOT_FOUND; status = log_reader_next(&reader, error)) {
        if (status == STATUS_OK)
            status = replay_entry(partition, &reader, error);
        /* The rest of the partition stays served. */
        if (status == STATUS_CORRUPT)
            partition_report_damage(partition, error);
        else
            TRY(status);
        fiber_yield_if_due(fiber);
    }
    return STATUS_OK;
}

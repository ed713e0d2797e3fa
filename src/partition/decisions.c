/* A leader's own entries, which take effect once they are committed. Each is a version (1 byte) and
 * an offset, and later versions add fields at the end.
 *
 *   ENTRY_LOG_START  the log starts there
 *   ENTRY_COMPACTED  every replica has compacted what lies below it
 *   ENTRY_FENCE      no later placeholder has a stamp below it
 *   ENTRY_ARCHIVE    what lies below it is read from the bucket; a manifest follows (archived.c)
 *   ENTRY_ABORTED    a page of aborted transactions, up to the marker there (transactions.c)
 *   ENTRY_LEAP       the log starts there, which is beyond its end (copy.c)
 *   ENTRY_PHASE      it stands for the phase that begins (copy.c)
 *   ENTRY_TABLE      the Iceberg table needs nothing below it (table.c) */
#include "src/partition/internal.h"
#include "src/reactor/probe.h"

enum {
    PAGE_COUNT = 256,
    HORIZONS_MAX = 16,
};

void decisions_note(struct partition *partition, uint8_t kind, uint64_t index, struct slice front)
{
    struct reader fields = reader_make(front);
    if (kind == ENTRY_ABORTED) {
        const struct aborted_page page = aborted_page_read(&fields, index);
        VECTOR_PUSH(&partition->decisions,
                    (struct decision){index, kind, page.marker_offset, page.first_offset});
    } else if (kind == ENTRY_ARCHIVE) {
        struct decision decision = {index, kind};
        if (archive_decision_read(&fields, &decision))
            VECTOR_PUSH(&partition->decisions, decision);
    } else if (kind == ENTRY_TABLE) {
        read_u8(&fields);
        const int64_t offset = read_zigzag(&fields);
        VECTOR_PUSH(&partition->decisions,
                    (struct decision){index, kind, offset, read_zigzag(&fields)});
    } else if (kind == ENTRY_LOG_START || kind == ENTRY_COMPACTED || kind == ENTRY_FENCE ||
               kind == ENTRY_LEAP || kind == ENTRY_PHASE) {
        read_u8(&fields);
        const int64_t offset = read_zigzag(&fields);
        VECTOR_PUSH(&partition->decisions, (struct decision){index, kind, offset});
        if (kind == ENTRY_FENCE)
            partition->archive.fence = MAX(partition->archive.fence, offset);
    }
}

void decisions_roll_back(struct partition *partition, uint64_t last_index)
{
    while (partition->decisions.count > 0 &&
           (last_index == 0 || VECTOR_LAST(&partition->decisions).index > last_index))
        manifest_release(partition->decisions.items[--partition->decisions.count].manifest);
}

uint64_t decisions_append_payload(struct partition *partition, enum entry_kind kind,
                                  struct slice payload)
{
    const uint64_t index = replica_append_internal(&partition->replica, kind, payload);
    decisions_note(partition, kind, index, payload);
    return index;
}

uint64_t decisions_append(struct partition *partition, enum entry_kind kind, int64_t offset)
{
    AUTO(writer_free) struct writer payload = {0};
    write_u8(&payload, DECISION_VERSION);
    write_zigzag(&payload, offset);
    return decisions_append_payload(partition, kind, writer_slice(&payload));
}

bool decisions_is_outdated(const struct partition *partition, uint8_t kind, struct slice payload)
{
    struct reader fields = reader_make(payload);
    read_u8(&fields);
    const int64_t offset = read_zigzag(&fields);
    if (kind == ENTRY_LOG_START)
        return offset < partition->start_offset;
    if (kind == ENTRY_TABLE)
        return offset < partition->table.offset;
    if (kind == ENTRY_FENCE)
        return offset < partition->archive.committed_fence;
    if (kind == ENTRY_ARCHIVE)
        return archive_decision_is_outdated(partition, payload);
    return (kind == ENTRY_COMPACTED || kind == ENTRY_ABORTED || kind == ENTRY_ABORT_START) &&
           offset < partition->compacted_offset;
}

static void raise_compacted_offset(struct partition *partition, int64_t offset)
{
    if (offset <= partition->compacted_offset)
        return;
    partition->compacted_offset = offset;
    /* The oldest stays, so that some always come due. Dropping another only keeps tombstones
     * longer. */
    if (partition->horizons.count == HORIZONS_MAX)
        VECTOR_REMOVE(&partition->horizons,
                      1 + random_below(&partition->shard->random, HORIZONS_MAX - 1), 1);
    VECTOR_PUSH(&partition->horizons,
                (struct horizon){offset, shard_wall_time_ms(partition->shard)});
}

static void raise_table(struct partition_table *table, const struct decision *decision)
{
    table->offset = MAX(table->offset, decision->offset);
    table->image_index = MAX(table->image_index, decision->first_offset);
}

static void carry_out(struct partition *partition, const struct decision *decision)
{
    if (decision->kind == ENTRY_LOG_START || decision->kind == ENTRY_LEAP)
        partition->start_offset = MAX(partition->start_offset, decision->offset);
    else if (decision->kind == ENTRY_PHASE)
        partition->copy.phase = MAX(partition->copy.phase, (uint64_t)decision->offset);
    else if (decision->kind == ENTRY_COMPACTED)
        raise_compacted_offset(partition, decision->offset);
    else if (decision->kind == ENTRY_FENCE)
        partition->archive.committed_fence =
            MAX(partition->archive.committed_fence, decision->offset);
    else if (decision->kind == ENTRY_TABLE)
        raise_table(&partition->table, decision);
    else if (decision->kind == ENTRY_ARCHIVE)
        archive_decision_carry_out(partition, decision);
    else
        transactions_file_page(
            &partition->transactions,
            (struct aborted_page){decision->index, decision->first_offset, decision->offset});
}

/* Half a page stays in memory, for the consumers at the tail. */
static void file_aborted(struct partition *partition)
{
    const size_t listed = partition->transactions.aborted.count;
    if (listed < 2 || !partition_is_leader(partition) || partition->decisions.count > 0 ||
        partition->replica.core.role != RAFT_LEADER || partition->replica.core.is_transferring)
        return;
    if (listed < PAGE_COUNT + PAGE_COUNT / 2 &&
        !FAULT_SITE(partition->shard, "small page of aborted transactions"))
        return;
    AUTO(writer_free) struct writer payload = {0};
    transactions_write_page(&partition->transactions, MIN(listed, PAGE_COUNT), &payload);
    decisions_append_payload(partition, ENTRY_ABORTED, writer_slice(&payload));
}

void decisions_commit(struct partition *partition)
{
    transactions_commit(&partition->transactions, partition->replica.core.commit_index);
    const size_t count =
        VECTOR_COUNT_WHILE(&partition->decisions, decision,
                           replica_is_committed(&partition->replica, decision->index));
    for (size_t number = 0; number < count; number++) {
        carry_out(partition, &partition->decisions.items[number]);
        manifest_release(partition->decisions.items[number].manifest);
    }
    VECTOR_REMOVE(&partition->decisions, 0, count);
    if (count > 0) {
        transactions_forget_before(&partition->transactions, partition_aborted_floor(partition));
        placeholders_review(partition);
        partition_trim(partition);
    }
    file_aborted(partition);
}

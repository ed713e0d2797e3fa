/* How far a partition's Iceberg table has come. An ENTRY_TABLE has that offset, and the index of an
 * image in which the topic had a table. The first says where the table begins. */
#include "src/partition/internal.h"

#define TABLE_PATIENCE (10 * SECOND)
#define TABLE_LOOK_INTERVAL (20 * MILLISECOND)

static bool is_deciding(const struct partition *partition)
{
    VECTOR_FOR_EACH (decision, &partition->decisions)
        if (decision->kind == ENTRY_TABLE)
            return true;
    return false;
}

static void decide(struct partition *partition, int64_t offset)
{
    AUTO(writer_free) struct writer payload = {0};
    write_u8(&payload, DECISION_VERSION);
    write_zigzag(&payload, offset);
    write_zigzag(&payload, partition->settings.image_index);
    decisions_append_payload(partition, ENTRY_TABLE, writer_slice(&payload));
}

void partition_begin_table(struct partition *partition)
{
    if (!partition->settings.has_table || partition->table.offset >= 0 || is_deciding(partition))
        return;
    /* The cluster that was lost may have uploaded more than it had put in the table. */
    const bool is_just_restored =
        partition->archive.adopted_term > 0 &&
        partition_restored_end(partition) == partition_end_offset(partition);
    decide(partition, partition->settings.backfills || is_just_restored
                          ? partition->start_offset
                          : partition_end_offset(partition));
}

void partition_advance_table(struct partition *partition, int64_t offset)
{
    if (offset > partition->table.offset && !is_deciding(partition))
        decide(partition, offset);
}

int64_t partition_kept_offset(const struct partition *partition)
{
    const bool is_behind_log = partition->settings.image_index < partition->table.image_index;
    return partition->settings.waits_for_table || is_behind_log ? MAX(partition->table.offset, 0)
                                                                : INT64_MAX;
}

bool table_await(struct fiber *fiber, struct partition *partition, int64_t offset)
{
    const int64_t deadline = partition->shard->now + TABLE_PATIENCE;
    while (offset > MAX(partition_kept_offset(partition), partition->start_offset)) {
        partition->table.wanted_offset = MAX(partition->table.wanted_offset, offset);
        if (partition->shard->now >= deadline || !partition_serves(partition) ||
            !fiber_sleep(fiber, TABLE_LOOK_INTERVAL))
            return false;
    }
    return true;
}

#include "sim/checkers/queues.h"

#include <inttypes.h>

static struct queued_partition *queue_of(struct queues *queues,
                                         const struct model_partition *partition)
{
    return &queues->partitions[partition->topic->number][partition->index];
}

static struct queued_record *record_at(struct queues *queues,
                                       const struct model_partition *partition, int64_t offset)
{
    USE_HOST_MEMORY();
    struct queued_partition *queue = queue_of(queues, partition);
    while ((int64_t)queue->records.count <= offset)
        VECTOR_PUSH(&queue->records, (struct queued_record){0});
    return &queue->records.items[offset];
}

void queues_free(struct queues *queues)
{
    for (size_t topic = 0; topic < TOPICS_MAX; topic++)
        for (size_t index = 0; index < PARTITIONS_MAX; index++)
            VECTOR_FREE(&queues->partitions[topic][index].records);
}

void queues_note_lost_fetch(struct queues *queues, const struct model_partition *partition,
                            int64_t most_records)
{
    queue_of(queues, partition)->lost_fetch_count++;
    queue_of(queues, partition)->lost_record_count += most_records;
}

void check_lease(struct queues *queues, struct lease lease, int64_t asked)
{
    const struct model_partition *partition = lease.partition;
    REQUIRE(
        queues->model,
        lease.offset >= 0 && lease.offset < MAX(partition->committed_end, partition->unseen_end),
        "%s delivers offset %" PRId64 ", which is not committed", partition->name, lease.offset);
    struct queued_record *record = record_at(queues, partition, lease.offset);
    REQUIRE(queues->model, record->finished_at == 0 || asked <= record->finished_at,
            "%s delivers offset %" PRId64 " again, after it was accepted or rejected",
            partition->name, lease.offset);
    const int32_t least = asked > record->released_at ? record->released_count + 1 : 1;
    REQUIRE(queues->model, lease.count >= least && lease.count <= queues->delivery_limit,
            "%s delivers offset %" PRId64 " with the count %d, not one from %d to %d",
            partition->name, lease.offset, lease.count, least, queues->delivery_limit);
    record->delivery_count++;
    record->highest_count = MAX(record->highest_count, lease.count);
}

void queues_note_finishing(struct queues *queues, struct lease lease)
{
    record_at(queues, lease.partition, lease.offset)->may_be_finished = true;
}

void queues_note_finished(struct queues *queues, struct lease lease)
{
    struct queued_record *record = record_at(queues, lease.partition, lease.offset);
    record->finished_at = record->finished_at ?: sim_now(queues->model->world);
}

void queues_note_released(struct queues *queues, struct lease lease)
{
    struct queued_record *record = record_at(queues, lease.partition, lease.offset);
    if (lease.count <= record->released_count)
        return;
    record->released_count = lease.count;
    record->released_at = sim_now(queues->model->world);
}

/* Gives how many of its deliveries must have been in lost fetches. */
static int64_t check_passed(struct queues *queues, const struct model_partition *partition,
                            int64_t offset)
{
    const struct queued_record *record = record_at(queues, partition, offset);
    const int32_t needed = record->may_be_finished ? record->highest_count : queues->delivery_limit;
    const int64_t lost_count = MAX(needed - record->delivery_count, 0);
    REQUIRE(queues->model, lost_count <= queue_of(queues, partition)->lost_fetch_count,
            "%s has passed offset %" PRId64 " as delivered %d times, but it was only %d times",
            partition->name, offset, needed, record->delivery_count);
    return lost_count;
}

/* Compaction may have taken any write but a key's last, and that one if it is a tombstone. */
static int64_t check_table_passed(struct queues *queues, const struct table *table,
                                  const struct model_partition *partition, int64_t end)
{
    int64_t lost_count = 0;
    for (uint32_t key = 0; key < KEY_COUNT; key++) {
        VECTOR_FOR_EACH (write, &table->keys[key]) {
            const bool stays = !table->compacts ||
                               (write == &VECTOR_LAST(&table->keys[key]) && !write->is_tombstone);
            if (table_partition(table, key) == partition && stays &&
                write->change->state == CHANGE_COMMITTED &&
                write->offset >= partition->bounds.start && write->offset < end)
                lost_count += check_passed(queues, partition, write->offset);
        }
    }
    return lost_count;
}

void check_queue_passed(struct queues *queues, const struct table *table,
                        const struct model_partition *partition, int64_t end)
{
    int64_t lost_count = 0;
    if (partition->topic->is_keyed)
        lost_count = check_table_passed(queues, table, partition, end);
    else
        for (int64_t offset = partition->bounds.start; offset < end; offset++)
            lost_count += check_passed(queues, partition, offset);
    REQUIRE(queues->model, lost_count <= queue_of(queues, partition)->lost_record_count,
            "%s has counted %" PRId64 " deliveries that nobody got, more than lost answers explain",
            partition->name, lost_count);
}

/* Bounds what the partitions of a shard remember of their producers, each and together. */
#include "src/partition/internal.h"

enum {
    POOL_SHARE = 8, /* one part in so many of the shard's memory */
    MAP_COST = 48,
    /* A sweep visits every partition, so it makes room for this part of the limit. */
    SLACK_SHARE = 32,
};

static void expire(struct partition *partition, int64_t idle_since_ms, size_t max_count)
{
    producers_expire(&partition->producers, &partition->transactions, idle_since_ms, max_count);
}

static int64_t longest_idle_ms(const struct producer_pool *pool, int64_t now_ms)
{
    int64_t longest = 0;
    LIST_FOR_EACH (partition, &pool->partitions, const struct partition, pooled) {
        const struct producer *first =
            LIST_FIRST(&partition->producers.by_last_use, struct producer, link);
        if (first != NULL)
            longest = MAX(longest, now_ms - first->last_use_ms);
    }
    return longest;
}

/* Goes by age, so that a crowded partition does not push out the live producers of a quiet one. */
static void sweep(struct producer_pool *pool, size_t target, int64_t now_ms)
{
    for (int64_t idle_ms = longest_idle_ms(pool, now_ms); pool->count > target && idle_ms > 0;) {
        idle_ms = idle_ms / 4 * 3;
        LIST_FOR_EACH (partition, &pool->partitions, struct partition, pooled)
            if (pool->count > target)
                expire(partition, now_ms - idle_ms, SIZE_MAX);
    }
}

void partition_bound_producers(struct partition *partition)
{
    struct producer_pool *pool = partition->producers.pool;
    const size_t limit =
        shard_memory_budget(partition->shard) / POOL_SHARE / (sizeof(struct producer) + MAP_COST);
    if (partition->producers.by_last_use.count > partition->settings.max_producers)
        expire(partition, INT64_MIN, partition->settings.max_producers);
    if (pool->count <= MAX(limit, pool->next_sweep_count))
        return;
    sweep(pool, limit - limit / SLACK_SHARE, shard_wall_time_ms(partition->shard));
    /* Those with open transactions may keep it over the limit. */
    pool->next_sweep_count = pool->count + limit / SLACK_SHARE;
}

void partition_expire_producers(struct partition *partition, int64_t now_ms)
{
    struct producer_pool *pool = partition->producers.pool;
    expire(partition, now_ms - partition->settings.producer_expiry_ms,
           partition->settings.max_producers);
    pool->next_sweep_count = MIN(pool->next_sweep_count, pool->count);
}

#include "src/shares/internal.h"

struct release {
    struct message message;
    struct shares *shares;
    struct slice group;
    uint32_t holder;
};

struct share_terms share_terms_of(const struct image *image, struct slice group)
{
    const struct config *own = image_find_group_config(image, group);
    const struct config *cluster = image->config;
    return (struct share_terms){
        (int32_t)config_group_integer(own, cluster, GROUP_SHARE_RECORD_LOCK_DURATION_MS),
        (int32_t)config_group_integer(own, cluster, GROUP_SHARE_DELIVERY_COUNT_LIMIT),
        (int32_t)config_group_integer(own, cluster, GROUP_SHARE_PARTITION_MAX_RECORD_LOCKS),
        config_integer(own, GROUP_SHARE_ISOLATION_LEVEL) == SHARE_READS_COMMITTED,
        config_boolean(own, GROUP_SHARE_RENEW_ACKNOWLEDGE_ENABLE),
    };
}

static void receive_release(struct shard *shard, struct message *message)
{
    (void)shard;
    struct release *release = CONTAINER_OF(message, struct release, message);
    LIST_FOR_EACH (queue, &release->shares->queues, struct queue, link)
        if (queue->window.slots.count > 0 && slice_equal(queue->group, release->group))
            queue_release(queue, release->holder);
    slice_free(&release->group);
    memory_free(release);
}

void shares_release(struct shares *shares, struct slice group, uint32_t holder)
{
    for (uint32_t index = 0; index < shares->shard->count; index++) {
        struct release *release = NEW(struct release);
        *release =
            (struct release){{receive_release}, shares->shards[index], slice_clone(group), holder};
        shard_send(shares->shard, index, &release->message);
    }
}

uint32_t shares_new_holder(struct shares *shares)
{
    const uint32_t count = shares->shard->count;
    shares->holder_count = (shares->holder_count + 1) % (UINT32_MAX / count);
    return shares->holder_count * count + shares->shard->index;
}

struct shares *shares_create(struct cluster *cluster, struct shares *const *shards)
{
    struct shares *shares = NEW(struct shares);
    *shares = (struct shares){cluster->shard, cluster, shards};
    shares->queues_by_key.seed = shard_random(cluster->shard);
    shares->fibers = fiber_scope_make(cluster->shard, PRIORITY_CLIENT);
    return shares;
}

void shares_destroy(struct fiber *fiber, struct shares *shares)
{
    fiber_scope_close(fiber, &shares->fibers);
    CHECK(shares->held_size == 0);
    map_free(&shares->queues_by_key);
    memory_free(shares);
}

void shares_add_counts(const struct shares *shares, struct share_counts *sum)
{
    sum->delivered += shares->counts.delivered;
    sum->accepted += shares->counts.accepted;
    sum->released += shares->counts.released;
    sum->rejected += shares->counts.rejected;
    sum->expired += shares->counts.expired;
    sum->exhausted += shares->counts.exhausted;
}

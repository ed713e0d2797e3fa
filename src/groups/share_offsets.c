/* A share group's state in each partition, and its records. Like membership it runs ahead of the
 * log, so that a later question is judged by every earlier one. */
#include "src/groups/coordinator.h"
#include "src/reactor/probe.h"

#define BATCH_SIZE (256 * KIB)

/* A vector may be half empty, and each record repeats the group's id. */
size_t shared_size(const struct hosted_group *hosted, struct slice ranges)
{
    return 2 * sizeof(struct share_offset) + 32 + hosted->id.size + ranges.size;
}

static void release(struct hosted_group *hosted, struct share_offset *shared)
{
    hosted->shared_size -= shared_size(hosted, shared->state.ranges);
    slice_free(&shared->state.ranges);
}

void shared_free(struct hosted_group *hosted)
{
    VECTOR_FOR_EACH (shared, &hosted->shared)
        release(hosted, shared);
    VECTOR_FREE(&hosted->shared);
}

static void put(struct hosted_group *hosted, struct topic_partition id, struct share_state state)
{
    const size_t place = share_offsets_place(&hosted->shared, id);
    state.ranges = slice_clone(state.ranges);
    if (share_offsets_find(&hosted->shared, id) != NULL)
        release(hosted, &hosted->shared.items[place]);
    else
        VECTOR_INSERT(&hosted->shared, place, (struct share_offset){id});
    hosted->shared.items[place].state = state;
    hosted->shared_size += shared_size(hosted, state.ranges);
}

/* A NULL state makes it a tombstone. */
static void add_record(struct hosted_group *hosted, struct batch_builder *builder,
                       struct topic_partition id, const struct share_state *state)
{
    AUTO(writer_free) struct writer key = {0};
    AUTO(writer_free) struct writer value = {0};
    if (builder->records.size >= BATCH_SIZE)
        hosted_write(hosted, builder);
    share_key_write(&key, (struct share_key){hosted->id, id.topic, id.index});
    if (state != NULL)
        share_state_write(&value, state);
    batch_builder_add(builder, shard_wall_time_ms(hosted->group.shard), writer_slice(&key),
                      state != NULL ? writer_slice(&value) : SLICE_NULL);
}

int64_t shared_next_epoch(const struct hosted_group *hosted)
{
    return partition_end_offset(hosted->coordinator->partition);
}

struct write *shared_store(struct hosted_group *hosted, struct topic_partition id,
                           struct share_state state)
{
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    add_record(hosted, &builder, id, &state);
    put(hosted, id, state);
    return hosted_write(hosted, &builder);
}

void shared_reset(struct hosted_group *hosted, const struct share_offsets *offsets)
{
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    VECTOR_FOR_EACH (offset, offsets) {
        const struct share_state *old = share_offsets_find(&hosted->shared, offset->id);
        const struct share_state state = {
            offset->state.topic_group, old != NULL ? old->leader_epoch : 0,
            shared_next_epoch(hosted), .start_offset = offset->state.start_offset,
            .log_epoch = NO_LOG_EPOCH};
        add_record(hosted, &builder, offset->id, &state);
        put(hosted, offset->id, state);
    }
    hosted_write(hosted, &builder);
}

/* False when it found none between the two places. */
static bool bury(struct hosted_group *hosted, size_t first, size_t end, bool only_stale)
{
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    size_t kept = first;
    for (size_t place = first; place < end; place++) {
        struct share_offset *shared = &hosted->shared.items[place];
        if (only_stale && !image_has_deleted(hosted_image(hosted), shared->state.topic_group)) {
            hosted->shared.items[kept++] = *shared;
            continue;
        }
        add_record(hosted, &builder, shared->id, NULL);
        release(hosted, shared);
    }
    if (kept == end)
        return false;
    VECTOR_REMOVE(&hosted->shared, kept, end - kept);
    hosted_write(hosted, &builder);
    return true;
}

void shared_bury_all(struct hosted_group *hosted)
{
    bury(hosted, 0, hosted->shared.count, false);
}

void shared_bury_stale(struct hosted_group *hosted)
{
    const bool has_buried = bury(hosted, 0, hosted->shared.count, true);
    PROBE(hosted->group.shard, has_buried, "share state of a deleted topic buried");
}

bool shared_bury_topic(struct hosted_group *hosted, struct uuid topic)
{
    return bury(hosted, share_offsets_place(&hosted->shared, (struct topic_partition){topic, 0}),
                share_offsets_place(&hosted->shared, (struct topic_partition){topic, INT32_MAX}),
                false);
}

enum status shared_replay(struct coordinator *coordinator, const struct record *record,
                          struct error *error)
{
    struct reader key_bytes = reader_make(record->key);
    struct reader value = reader_make(record->value);
    const struct share_key key = share_key_read(&key_bytes);
    const struct share_state state = share_state_read(&value);
    const struct topic_partition id = {key.topic, key.partition};
    if (key_bytes.failed || (value.failed && !slice_is_null(record->value)))
        return FAIL(error, STATUS_UNSUPPORTED, "this version cannot read a share group's state");
    struct hosted_group *hosted = coordinator_host(coordinator, key.group);
    if (!slice_is_null(record->value)) {
        put(hosted, id, state);
    } else if (share_offsets_find(&hosted->shared, id) != NULL) {
        const size_t place = share_offsets_place(&hosted->shared, id);
        release(hosted, &hosted->shared.items[place]);
        VECTOR_REMOVE(&hosted->shared, place, 1);
    }
    hosted_settle(hosted);
    return STATUS_OK;
}

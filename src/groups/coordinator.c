/* A coordinator's life: its load, its writes, and the timers of its groups. */
#include "src/groups/coordinator.h"

#include "src/reactor/probe.h"

/* How long an empty group without offsets can still be listed, described and deleted. */
#define EMPTY_GROUP_LINGER (600 * SECOND)
#define TOMBSTONE_BATCH_SIZE (256 * KIB)

enum {
    HOSTED_OVERHEAD = sizeof(struct hosted_group) + 1024 /* its maps */
};

static void return_calls(struct shard *shard, struct list *calls)
{
    while (!list_is_empty(calls))
        call_return(shard, LIST_POP(calls, struct group_call, link));
}

static void charge(struct hosted_group *hosted, size_t size)
{
    struct groups *groups = hosted->coordinator->groups;
    groups->held_size = groups->held_size - hosted->charged_size + size;
    hosted->charged_size = size;
}

static void hosted_free(struct hosted_group *hosted)
{
    group_clear(&hosted->group);
    return_calls(hosted->group.shard, &hosted->group.answers);
    offsets_free(&hosted->offsets);
    charge(hosted, 0);
    timer_cancel(hosted->group.shard, &hosted->timer);
    map_remove(&hosted->coordinator->hosted_by_id, hosted->id);
    link_remove(&hosted->link);
    slice_free(&hosted->id);
    memory_free(hosted);
}

static void write_finish(struct write *write)
{
    struct hosted_group *hosted = write->hosted;
    return_calls(hosted->group.shard, &write->calls);
    hosted->write_count--;
    if (hosted->membership_write == write)
        hosted->membership_write = NULL;
    hosted->coordinator->groups->writing_size -= write->batch.size;
    link_remove(&write->link);
    writer_free(&write->batch);
    memory_free(write);
}

static void on_committed(struct commit_waiter *waiter, enum status status)
{
    struct write *write = CONTAINER_OF(waiter, struct write, waiter);
    struct hosted_group *hosted = write->hosted;
    /* The end of leadership is told first, and that cancels every waiter. */
    CHECK(status == STATUS_OK);
    struct error error;
    CHECK(records_replay(hosted->coordinator, writer_slice(&write->batch), &error) == STATUS_OK);
    write_finish(write);
    hosted_settle(hosted);
}

struct write *hosted_write(struct hosted_group *hosted, struct batch_builder *builder)
{
    struct coordinator *coordinator = hosted->coordinator;
    struct groups *groups = coordinator->groups;
    struct write *write = NEW(struct write);
    write->hosted = hosted;
    batch_builder_finish(builder, &write->batch);
    struct appended_batch appended;
    CHECK(partition_append(coordinator->partition, write->batch.data,
                           batch_body(writer_slice(&write->batch)), NO_SERIAL,
                           &appended) == KAFKA_NONE);
    write->waiter = (struct commit_waiter){on_committed, appended.index};
    replica_await(&coordinator->partition->replica, &write->waiter);
    list_push(&coordinator->writes, &write->link);
    hosted->write_count++;
    groups->writing_size += write->batch.size;
    groups->written_when_full += write->batch.size;
    return write;
}

/* An entry that a record is on its way to is judged when that record is committed. */
static bool is_stale(const struct offset_entry *entry, const struct image *image)
{
    return entry->unsettled_count == 0 && !offset_applies(&entry->value, image);
}

/* It goes backwards, so that the entries are later removed from the ends of their vectors. */
static void bury_offsets(struct hosted_group *hosted, struct batch_builder *builder,
                         bool only_stale)
{
    const struct image *image = hosted->coordinator->groups->cluster->image;
    for (size_t topics_left = hosted->offsets.topics.count; topics_left > 0; topics_left--) {
        const struct offset_topic *held = &hosted->offsets.topics.items[topics_left - 1];
        for (size_t left = held->entries.count; left > 0; left--) {
            const struct offset_entry *entry = &held->entries.items[left - 1];
            if (only_stale && !is_stale(entry, image))
                continue;
            if (builder->records.size >= TOMBSTONE_BATCH_SIZE)
                hosted_write(hosted, builder);
            record_offset(hosted, builder, held->name, entry->partition, NULL);
        }
    }
}

struct write *hosted_erase(struct hosted_group *hosted)
{
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    bury_offsets(hosted, &builder, false);
    record_no_membership(hosted, &builder);
    group_clear(&hosted->group);
    hosted->membership_write = hosted_write(hosted, &builder);
    return hosted->membership_write;
}

static void bury_stale_offsets(struct hosted_group *hosted)
{
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    hosted->may_have_stale_offsets = false;
    bury_offsets(hosted, &builder, true);
    PROBE(hosted->group.shard, builder.records.size > 0, "offsets of a deleted topic buried");
    if (builder.records.size > 0)
        hosted_write(hosted, &builder);
}

static void store_membership(struct hosted_group *hosted)
{
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    record_membership(hosted, &builder);
    hosted->membership_write = hosted_write(hosted, &builder);
    hosted->group.must_store = false;
}

static bool is_idle(const struct hosted_group *hosted)
{
    return hosted->group.state == GROUP_EMPTY && list_is_empty(&hosted->group.pending) &&
           hosted->offsets.count == 0 && hosted->write_count == 0;
}

static void set_timer(struct hosted_group *hosted)
{
    struct shard *shard = hosted->group.shard;
    if (!is_idle(hosted))
        hosted->drop_time = TIME_NEVER;
    else if (hosted->drop_time == TIME_NEVER)
        hosted->drop_time = shard->now + EMPTY_GROUP_LINGER;
    const int64_t deadline = hosted->may_have_stale_offsets
                                 ? shard->now
                                 : MIN(hosted->group.deadline, hosted->drop_time);
    if (deadline == TIME_NEVER)
        timer_cancel(shard, &hosted->timer);
    else if (!timer_is_set(&hosted->timer) || hosted->timer.deadline != deadline)
        timer_set(shard, &hosted->timer, deadline);
}

void hosted_settle(struct hosted_group *hosted)
{
    struct group *group = &hosted->group;
    if (group->must_store)
        store_membership(hosted);
    if (hosted->membership_write != NULL)
        LIST_FOR_EACH (call, &group->answers, struct group_call, link)
            list_move_to_end(&hosted->membership_write->calls, &call->link);
    return_calls(group->shard, &group->answers);
    if (is_idle(hosted) && !hosted->has_record) {
        hosted_free(hosted);
        return;
    }
    /* Each offset counts the id too, which bounds the tombstones that repeat it. */
    charge(hosted, HOSTED_OVERHEAD + group->size + hosted->offsets.size +
                       hosted->id.size * (1 + hosted->offsets.count));
    if (hosted->coordinator->state == COORDINATOR_READY)
        set_timer(hosted);
}

static void on_timer(struct timer *timer)
{
    struct hosted_group *hosted = CONTAINER_OF(timer, struct hosted_group, timer);
    const int64_t now = hosted->group.shard->now;
    if (hosted->may_have_stale_offsets)
        bury_stale_offsets(hosted);
    if (hosted->group.deadline <= now)
        group_tick(&hosted->group);
    PROBE(hosted->group.shard, hosted->drop_time <= now, "empty group dropped");
    if (hosted->drop_time <= now)
        hosted_erase(hosted);
    hosted_settle(hosted);
}

struct hosted_group *coordinator_host(struct coordinator *coordinator, struct slice id)
{
    struct hosted_group *hosted = map_get(&coordinator->hosted_by_id, id);
    if (hosted != NULL)
        return hosted;
    hosted = NEW(struct hosted_group);
    hosted->coordinator = coordinator;
    hosted->id = slice_clone(id);
    hosted->drop_time = TIME_NEVER;
    hosted->timer.fire = on_timer;
    group_init(&hosted->group, coordinator->groups->shard);
    map_insert(&coordinator->hosted_by_id, hosted->id, hosted);
    list_push(&coordinator->hosted, &hosted->link);
    return hosted;
}

void coordinator_note_deleted_topic(struct coordinator *coordinator)
{
    if (coordinator->state != COORDINATOR_READY)
        return;
    LIST_FOR_EACH (hosted, &coordinator->hosted, struct hosted_group, link) {
        hosted->may_have_stale_offsets = hosted->offsets.count > 0;
        set_timer(hosted);
    }
}

static void drop_state(struct coordinator *coordinator)
{
    PROBE(coordinator->groups->shard, !list_is_empty(&coordinator->writes),
          "coordinator resigned with writes in flight");
    LIST_FOR_EACH (write, &coordinator->writes, struct write, link) {
        commit_waiter_cancel(&write->waiter);
        LIST_FOR_EACH (call, &write->calls, struct group_call, link)
            call->error = KAFKA_NOT_COORDINATOR;
        write_finish(write);
    }
    LIST_FOR_EACH (hosted, &coordinator->hosted, struct hosted_group, link)
        hosted_free(hosted);
}

static void coordinator_free(struct coordinator *coordinator)
{
    drop_state(coordinator);
    map_free(&coordinator->hosted_by_id);
    partition_unpin(coordinator->partition);
    memory_free(coordinator);
}

static enum status replay_batch(void *coordinator, struct slice batch, struct error *error)
{
    return records_replay(coordinator, batch, error);
}

static void load(struct fiber *fiber, void *argument)
{
    struct coordinator *coordinator = argument;
    struct shard *shard = coordinator->groups->shard;
    if (FAULT_SITE(shard, "coordinator loads slowly"))
        fiber_sleep(fiber, 200 * MILLISECOND);
    struct error error;
    const enum status status = partition_replay(
        fiber, coordinator->partition, &coordinator->is_wanted, replay_batch, coordinator, &error);
    if (!coordinator->is_wanted) {
        PROBE(shard, true, "coordinator resigned while loading");
        coordinator_free(coordinator);
    } else if (status != STATUS_OK) {
        shard_log(shard, LOG_ERROR, "groups", "the groups of %s/%d are unavailable: %s",
                  OFFSETS_TOPIC, coordinator->partition->index, error.message);
        coordinator->state = COORDINATOR_UNREADABLE;
        drop_state(coordinator);
    } else {
        coordinator->state = COORDINATOR_READY;
        LIST_FOR_EACH (hosted, &coordinator->hosted, struct hosted_group, link)
            group_renew_sessions(&hosted->group);
        /* One may have gone while nobody coordinated. This also starts every timer. */
        coordinator_note_deleted_topic(coordinator);
    }
}

struct coordinator *coordinator_start(struct groups *groups, struct partition *partition)
{
    struct coordinator *coordinator = NEW(struct coordinator);
    coordinator->groups = groups;
    coordinator->is_wanted = true;
    coordinator->partition = partition_pin(partition);
    coordinator->hosted_by_id.seed = shard_random(groups->shard);
    fiber_spawn(&groups->loaders, load, coordinator);
    return coordinator;
}

void coordinator_resign(struct coordinator *coordinator)
{
    coordinator->is_wanted = false;
    if (coordinator->state != COORDINATOR_LOADING)
        coordinator_free(coordinator);
}

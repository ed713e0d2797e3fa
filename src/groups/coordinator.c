/* A coordinator's life: its load, its writes, and the timers of its groups. */
#include "src/groups/coordinator.h"

#include "src/reactor/probe.h"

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
    consumer_group_destroy(hosted->consumers);
    offsets_free(&hosted->offsets);
    shared_free(hosted);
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
    if (hosted->last_write == write)
        hosted->last_write = NULL;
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

enum kafka_error hosted_try_write(struct hosted_group *hosted, struct batch_builder *builder,
                                  int64_t serial)
{
    struct coordinator *coordinator = hosted->coordinator;
    struct groups *groups = coordinator->groups;
    struct writer batch = {0};
    batch_builder_finish(builder, &batch);
    struct appended_batch appended;
    const enum kafka_error error = partition_append(
        coordinator->partition, batch.data, batch_body(writer_slice(&batch)), serial, &appended);
    if (error != KAFKA_NONE) {
        writer_free(&batch);
        return error;
    }
    batch_stamp_position(batch.data, appended.base_offset,
                         partition_leader_epoch(coordinator->partition));
    struct write *write = NEW(struct write);
    *write = (struct write){hosted, batch, .waiter = {on_committed, appended.index}};
    replica_await(&coordinator->partition->replica, &write->waiter);
    list_push(&coordinator->writes, &write->link);
    hosted->write_count++;
    hosted->last_write = write;
    groups->writing_size += batch.size;
    groups->written_when_full += batch.size;
    return KAFKA_NONE;
}

struct write *hosted_write(struct hosted_group *hosted, struct batch_builder *builder)
{
    CHECK(hosted_try_write(hosted, builder, NO_SERIAL) == KAFKA_NONE);
    return hosted->last_write;
}

struct write *hosted_erase(struct hosted_group *hosted)
{
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    shared_bury_all(hosted);
    bury_all_offsets(hosted, &builder);
    if (hosted->consumers != NULL)
        consumer_group_bury(hosted->consumers, &builder, shard_wall_time_ms(hosted->group.shard));
    else
        record_no_membership(hosted, &builder);
    hosted->consumers = NULL;
    group_clear(&hosted->group);
    hosted->membership_write = hosted_write(hosted, &builder);
    return hosted->membership_write;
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
    return !hosted_has_members(hosted) && list_is_empty(&hosted->group.pending) &&
           hosted->offsets.count == 0 && hosted->shared.count == 0 && hosted->write_count == 0;
}

static int64_t expiry_check_time(const struct hosted_group *hosted)
{
    const int64_t interval = MILLISECOND * config_integer(hosted_image(hosted)->config,
                                                          PROPERTY_GROUP_OFFSET_RETENTION_CHECK_MS);
    if (hosted->idle_since != TIME_NEVER)
        return hosted->idle_since + interval;
    return hosted->offsets.count > 0 ? hosted->last_expiry_check + interval : TIME_NEVER;
}

static int64_t membership_deadline(const struct hosted_group *hosted)
{
    return hosted->consumers != NULL ? hosted->consumers->deadline : hosted->group.deadline;
}

static void set_timer(struct hosted_group *hosted)
{
    struct shard *shard = hosted->group.shard;
    hosted->idle_since = is_idle(hosted) ? MIN(hosted->idle_since, shard->now) : TIME_NEVER;
    const int64_t deadline = hosted->may_have_stale_offsets
                                 ? shard->now
                                 : MIN(membership_deadline(hosted), expiry_check_time(hosted));
    if (deadline == TIME_NEVER)
        timer_cancel(shard, &hosted->timer);
    else if (!timer_is_set(&hosted->timer) || hosted->timer.deadline != deadline)
        timer_set(shard, &hosted->timer, deadline);
}

void hosted_settle(struct hosted_group *hosted)
{
    struct group *group = &hosted->group;
    const bool is_ready = hosted->coordinator->state == COORDINATOR_READY;
    if (is_ready && hosted->consumers != NULL)
        hosted_settle_consumers(hosted);
    if (group->must_store)
        store_membership(hosted);
    if (hosted->membership_write != NULL)
        LIST_FOR_EACH (call, &group->answers, struct group_call, link)
            list_move_to_end(&hosted->membership_write->calls, &call->link);
    return_calls(group->shard, &group->answers);
    if (is_idle(hosted) && !hosted->has_record && hosted->consumers == NULL) {
        hosted_free(hosted);
        return;
    }
    /* Each offset counts the id too, which bounds the tombstones that repeat it. */
    charge(hosted, HOSTED_OVERHEAD + group->size +
                       (hosted->consumers != NULL ? consumer_group_size(hosted->consumers) : 0) +
                       hosted->shared_size + hosted->offsets.size +
                       hosted->id.size * (1 + hosted->offsets.count));
    if (is_ready)
        set_timer(hosted);
}

static void check_expiry(struct hosted_group *hosted)
{
    hosted->last_expiry_check = hosted->group.shard->now;
    PROBE(hosted->group.shard, hosted->idle_since != TIME_NEVER, "empty group dropped");
    if (hosted->idle_since != TIME_NEVER)
        hosted_erase(hosted);
    else
        bury_expired_offsets(hosted);
}

static void on_timer(struct timer *timer)
{
    struct hosted_group *hosted = CONTAINER_OF(timer, struct hosted_group, timer);
    const int64_t now = hosted->group.shard->now;
    if (hosted->may_have_stale_offsets)
        bury_stale_offsets(hosted);
    if (hosted->group.deadline <= now)
        group_tick(&hosted->group);
    if (hosted->consumers != NULL && hosted->consumers->deadline <= now)
        consumer_group_tick(hosted->consumers, hosted_consumer_terms(hosted));
    if (expiry_check_time(hosted) <= now)
        check_expiry(hosted);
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
    hosted->idle_since = TIME_NEVER;
    hosted->state_time_ms = -1;
    hosted->last_expiry_check = coordinator->groups->shard->now;
    hosted->timer.fire = on_timer;
    group_init(&hosted->group, coordinator->groups->shard);
    map_insert(&coordinator->hosted_by_id, hosted->id, hosted);
    list_push(&coordinator->hosted, &hosted->link);
    return hosted;
}

void coordinator_note_image(struct coordinator *coordinator, bool lost_a_topic)
{
    if (coordinator->state != COORDINATOR_READY)
        return;
    LIST_FOR_EACH (hosted, &coordinator->hosted, struct hosted_group, link) {
        hosted->may_have_stale_offsets |=
            lost_a_topic && hosted->offsets.count + hosted->shared.count > 0;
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
    transactions_drop(coordinator);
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
        LIST_FOR_EACH (hosted, &coordinator->hosted, struct hosted_group, link) {
            group_renew_sessions(&hosted->group);
            if (hosted->consumers != NULL)
                consumer_group_resume(hosted->consumers, hosted_consumer_terms(hosted));
        }
        /* A topic may have gone while nobody coordinated. This also starts every timer. */
        coordinator_note_image(coordinator, true);
    }
}

struct coordinator *coordinator_start(struct groups *groups, struct partition *partition)
{
    struct coordinator *coordinator = NEW(struct coordinator);
    coordinator->groups = groups;
    coordinator->is_wanted = true;
    coordinator->partition = partition_pin(partition);
    coordinator->hosted_by_id.seed = shard_random(groups->shard);
    coordinator->transactions_by_producer.seed = coordinator->hosted_by_id.seed;
    fiber_spawn(&groups->loaders, load, coordinator);
    return coordinator;
}

void coordinator_resign(struct coordinator *coordinator)
{
    coordinator->is_wanted = false;
    if (coordinator->state != COORDINATOR_LOADING)
        coordinator_free(coordinator);
}

/* Gives each leader whose topic has a table a feed, and lets a few of them work at a time. */
#include "src/iceberg/internal.h"
#include "src/iceberg/schemas.h"

#define ROUND_INTERVAL (50 * MILLISECOND)
#define INTERVAL_PER_PARTITION (100 * MICROSECOND)

enum {
    REPORTING_MAX = 32,
    /* One translates while the other uploads. */
    TRANSLATING_MAX = 2,
    COMMITTING_MAX = 2,
};

const struct topic *fed_topic(const struct iceberg *iceberg, struct uuid id)
{
    const struct topic *topic = image_find_topic_by_id(iceberg->cluster->image, id);
    return topic_has_table(topic) ? topic : NULL;
}

struct chore chore_begin(struct fiber *fiber, struct iceberg *iceberg, struct uuid topic)
{
    const struct image *image = image_retain(iceberg->cluster->image);
    struct chore chore = {fiber, iceberg, image, fed_topic(iceberg, topic)};
    if (chore.topic != NULL &&
        (!tables_are_enabled(image) || table_awaits_drop(image, chore.topic->name)))
        chore.topic = NULL;
    return chore;
}

void chore_end(struct chore *chore)
{
    image_release(chore->image);
}

struct table_name chore_table_name(const struct chore *chore, enum table_kind kind)
{
    return table_name_of(chore->image, chore->topic->name, kind == TABLE_OF_DEAD_LETTERS);
}

int64_t target_lag_of(const struct image *image, const struct topic *topic)
{
    return topic_integer(image, topic, TOPIC_ICEBERG_TARGET_LAG_MS) * MILLISECOND;
}

bool trouble_set(struct slice *trouble, const char *message)
{
    const struct slice text = slice_from_string(message);
    if (slice_equal(*trouble, text))
        return false;
    slice_free(trouble);
    *trouble = slice_clone(text.size > 0 ? text : SLICE_NULL);
    return text.size > 0;
}

static struct feed *find_feed(const struct iceberg *iceberg, const struct partition *partition)
{
    return map_get(&iceberg->feeds_by_group, SLICE_OF(partition->group));
}

static bool is_working(const struct feed *feed)
{
    return feed->link.list == &feed->iceberg->reporting ||
           feed->link.list == &feed->iceberg->translating;
}

static void dismiss(struct iceberg *iceberg, const struct partition *partition)
{
    struct feed *feed = map_remove(&iceberg->feeds_by_group, SLICE_OF(partition->group));
    keepers_dismiss(iceberg, partition->group);
    if (feed == NULL)
        return;
    feed->is_dismissed = true;
    fiber_scope_cancel(&feed->steps);
    if (!is_working(feed))
        feed_destroy(feed);
}

static void place(struct feed *feed, const struct topic *topic)
{
    struct list *list = topic != NULL ? feed_review(feed, topic) : &feed->iceberg->resting;
    if (feed->link.list != list)
        list_move_to_end(list, &feed->link);
}

static void dispatch(struct iceberg *iceberg);

/* It outlives the feed's own scope, and so may free the feed. */
static void supervise(struct fiber *fiber, void *argument)
{
    struct feed *feed = argument;
    struct iceberg *iceberg = feed->iceberg;
    struct partition *partition = feed->partition;
    fiber_spawn(&feed->steps, feed_work, feed);
    fiber_scope_join(fiber, &feed->steps);
    if (feed->is_dismissed)
        feed_destroy(feed);
    else
        place(feed, fed_topic(iceberg, feed->outlet->topic));
    partition_unpin(partition);
    dispatch(iceberg);
}

static void set_to_work(struct iceberg *iceberg, struct list *due, struct list *working,
                        size_t most)
{
    while (!iceberg->cluster->stopping && working->count < most && !list_is_empty(due)) {
        struct feed *feed = LIST_POP(due, struct feed, link);
        list_push(working, &feed->link);
        partition_pin(feed->partition);
        fiber_spawn(&iceberg->scope, supervise, feed);
    }
}

static void dispatch(struct iceberg *iceberg)
{
    set_to_work(iceberg, &iceberg->due_to_report, &iceberg->reporting, REPORTING_MAX);
    set_to_work(iceberg, &iceberg->due_to_translate, &iceberg->translating, TRANSLATING_MAX);
}

/* NULL unless the image still has the partition, and a table for it. */
static const struct topic *topic_of(const struct iceberg *iceberg,
                                    const struct partition *partition)
{
    const struct topic *topic = cluster_topic_of(iceberg->cluster, partition);
    return topic != NULL && topic_has_table(topic) ? topic : NULL;
}

static void review(struct iceberg *iceberg, struct partition *partition)
{
    struct feed *feed = find_feed(iceberg, partition);
    const struct topic *topic = partition->settings.has_table && partition_serves(partition)
                                    ? topic_of(iceberg, partition)
                                    : NULL;
    if (topic == NULL) {
        dismiss(iceberg, partition);
        return;
    }
    if (feed == NULL) {
        feed = feed_create(iceberg, partition, topic->id);
        map_insert(&iceberg->feeds_by_group, SLICE_OF(feed->group), feed);
        if (partition->index == 0)
            keepers_appoint(feed);
    }
    if (!is_working(feed))
        place(feed, topic);
}

static void keep_reviewing(struct fiber *fiber, void *argument)
{
    struct iceberg *iceberg = argument;
    while (!fiber_is_cancelled(fiber)) {
        if (!iceberg->has_tables && iceberg->feeds_by_group.count == 0) {
            condition_wait(fiber, &iceberg->changed);
            continue;
        }
        int64_t count = 0;
        for (struct partition *partition = NULL;
             (partition = cluster_next_partition(iceberg->cluster, partition)) != NULL; count++)
            review(iceberg, partition);
        dispatch(iceberg);
        fiber_sleep(fiber, MAX(ROUND_INTERVAL, count * INTERVAL_PER_PARTITION));
    }
}

static void on_leadership_changed(struct cluster_observer *observer, struct partition *partition)
{
    if (!partition_is_leader(partition))
        dismiss(CONTAINER_OF(observer, struct iceberg, observer), partition);
}

static void on_image_changed(struct cluster_observer *observer, const struct image *old)
{
    (void)old;
    struct iceberg *iceberg = CONTAINER_OF(observer, struct iceberg, observer);
    const struct image *image = iceberg->cluster->image;
    if (tables_are_enabled(image))
        tables_configure(iceberg->tables, image->config);
    iceberg->has_tables = false;
    VECTOR_FOR_EACH (topic, &image->topics)
        iceberg->has_tables |= topic_has_table(*topic);
    if (iceberg->has_tables || image->table_drops.count > 0)
        condition_broadcast(&iceberg->changed);
}

struct iceberg *iceberg_create(struct cluster *cluster, struct registry *registry)
{
    struct iceberg *iceberg = NEW(struct iceberg);
    *iceberg = (struct iceberg){
        .shard = cluster->shard,
        .cluster = cluster,
        .registry = registry,
        .tables = tables_create(cluster->shard, cluster->objstore),
        .observer = {on_leadership_changed, on_image_changed},
        .delivery_service = {keepers_serve},
        .status_service = {status_serve},
        .scope = fiber_scope_make(cluster->shard, PRIORITY_BACKGROUND),
        .large_record = {1},
        .committing = {COMMITTING_MAX},
    };
    cluster_observe(cluster, &iceberg->observer);
    cluster_offer(cluster, SERVICE_TABLE_DELIVERY, &iceberg->delivery_service);
    cluster_offer(cluster, SERVICE_TABLE_STATUS, &iceberg->status_service);
    fiber_spawn(&iceberg->scope, keep_reviewing, iceberg);
    if (cluster->shard->index == 0)
        fiber_spawn(&iceberg->scope, dropping_keep_watch, iceberg);
    return iceberg;
}

void iceberg_stop(struct fiber *fiber, struct iceberg *iceberg)
{
    fiber_scope_close(fiber, &iceberg->scope);
}

void iceberg_destroy(struct iceberg *iceberg)
{
    CHECK(iceberg->feeds_by_group.count == 0 && iceberg->keepers_by_group.count == 0);
    link_remove(&iceberg->observer.link);
    map_free(&iceberg->feeds_by_group);
    map_free(&iceberg->keepers_by_group);
    map_free(&iceberg->outlets_by_topic);
    schemas_forget(iceberg);
    tables_destroy(iceberg->tables);
    memory_free(iceberg);
}

struct iceberg_counts iceberg_counts(const struct iceberg *iceberg)
{
    return iceberg->counts;
}

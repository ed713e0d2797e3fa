#include "src/base/check.h"
#include "src/cluster/draft.h"

static void assignment_release(struct assignment *assignment)
{
    if (assignment != NULL && atomic_fetch_sub(&assignment->references, 1) == 1)
        memory_free(assignment);
}

static void topic_release(struct topic *topic)
{
    if (atomic_fetch_sub(&topic->references, 1) > 1)
        return;
    slice_free(&topic->name);
    config_destroy(topic->config);
    topic_shadow_free(&topic->shadow);
    for (int32_t index = 0; index < topic->partition_count; index++)
        assignment_release(topic->assignments[index]);
    memory_free((void *)topic->assignments);
    memory_free(topic);
}

static void configured_group_free(struct configured_group *group)
{
    slice_free(&group->id);
    config_destroy(group->config);
}

const struct image *image_retain(const struct image *image)
{
    atomic_fetch_add_explicit(&((struct image *)image)->references, 1, memory_order_relaxed);
    return image;
}

void image_release(const struct image *published)
{
    struct image *image = (struct image *)published;
    if (image == NULL || atomic_fetch_sub(&image->references, 1) > 1)
        return;
    config_destroy(image->config);
    access_release(image->access);
    VECTOR_FOR_EACH (broker, &image->brokers)
        VECTOR_FREE(&broker->listeners);
    VECTOR_FOR_EACH (topic, &image->topics)
        topic_release(*topic);
    VECTOR_FREE(&image->brokers);
    VECTOR_FOR_EACH (reader, &image->readers)
        VECTOR_FREE(&reader->listeners);
    VECTOR_FREE(&image->readers);
    VECTOR_FOR_EACH (quota, &image->quotas)
        slice_free(&quota->key);
    VECTOR_FREE(&image->quotas);
    VECTOR_FOR_EACH (group, &image->configured_groups)
        configured_group_free(group);
    VECTOR_FREE(&image->configured_groups);
    VECTOR_FREE(&image->retired);
    VECTOR_FREE(&image->purges);
    VECTOR_FREE(&image->table_drops);
    VECTOR_FOR_EACH (link, &image->links)
        shadow_link_release(*link);
    VECTOR_FREE(&image->links);
    VECTOR_FOR_EACH (transform, &image->transforms)
        transform_release(*transform);
    VECTOR_FREE(&image->transforms);
    VECTOR_FREE(&image->assignments);
    VECTOR_FREE(&image->topics);
    VECTOR_FREE(&image->topics_by_id);
    memory_free(image);
}

static size_t place_by_name(const struct image *image, struct slice name)
{
    return VECTOR_COUNT_WHILE(&image->topics, topic, slice_compare((*topic)->name, name) < 0);
}

static size_t place_by_id(const struct image *image, struct uuid id)
{
    return VECTOR_COUNT_WHILE(&image->topics_by_id, topic, uuid_compare((*topic)->id, id) < 0);
}

const struct topic *image_find_topic(const struct image *image, struct slice name)
{
    const size_t place = place_by_name(image, name);
    const struct topic *topic = place < image->topics.count ? image->topics.items[place] : NULL;
    return topic != NULL && slice_equal(topic->name, name) ? topic : NULL;
}

const struct topic *image_find_topic_by_id(const struct image *image, struct uuid id)
{
    const size_t place = place_by_id(image, id);
    const struct topic *topic =
        place < image->topics.count ? image->topics_by_id.items[place] : NULL;
    return topic != NULL && uuid_equal(topic->id, id) ? topic : NULL;
}

const struct broker *image_find_broker(const struct image *image, int32_t id)
{
    VECTOR_FOR_EACH (broker, &image->brokers)
        if (broker->id == id)
            return broker;
    return NULL;
}

const struct broker *image_find_broker_by_directory(const struct image *image,
                                                    struct uuid directory)
{
    VECTOR_FOR_EACH (broker, &image->brokers)
        if (uuid_equal(broker->directory, directory))
            return broker;
    return NULL;
}

const struct retired_directory *image_find_retired(const struct image *image, struct uuid directory)
{
    VECTOR_FOR_EACH (retired, &image->retired)
        if (uuid_equal(retired->directory, directory))
            return retired;
    return NULL;
}

static size_t place_by_group(const struct image *image, uint64_t group)
{
    return VECTOR_COUNT_WHILE(&image->assignments, item, item->group < group);
}

const struct assignment *image_find_assignment(const struct image *image, uint64_t group)
{
    const size_t place = place_by_group(image, group);
    return place < image->assignments.count && image->assignments.items[place].group == group
               ? image->assignments.items[place].assignment
               : NULL;
}

static size_t place_by_key(const struct image *image, struct slice key)
{
    return VECTOR_COUNT_WHILE(&image->quotas, quota, slice_compare(quota->key, key) < 0);
}

const struct quota *image_find_quota(const struct image *image, struct slice key)
{
    const size_t place = place_by_key(image, key);
    return place < image->quotas.count && slice_equal(image->quotas.items[place].key, key)
               ? &image->quotas.items[place]
               : NULL;
}

static size_t place_by_group_id(const struct image *image, struct slice id)
{
    return VECTOR_COUNT_WHILE(&image->configured_groups, group, slice_compare(group->id, id) < 0);
}

const struct config *image_find_group_config(const struct image *image, struct slice id)
{
    const size_t place = place_by_group_id(image, id);
    return place < image->configured_groups.count &&
                   slice_equal(image->configured_groups.items[place].id, id)
               ? image->configured_groups.items[place].config
               : NULL;
}

void image_format_cluster_id(const struct image *image, struct writer *text)
{
    const char *chosen = config_string(image->config, PROPERTY_CLUSTER_ID);
    write_format(text, "%s", chosen != NULL ? chosen : uuid_format(image->cluster).text);
}

enum status topic_name_check(struct slice name, struct error *error)
{
    static const char legal[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    if (name.size == 0 || name.size > TOPIC_NAME_MAX)
        return FAIL(error, STATUS_INVALID, "A topic name has 1 to %d characters, not %zu.",
                    TOPIC_NAME_MAX, name.size);
    if (slice_equal_string(name, ".") || slice_equal_string(name, ".."))
        return FAIL(error, STATUS_INVALID, "A topic cannot be named '.' or '..'.");
    for (size_t place = 0; place < name.size; place++)
        if (memchr(legal, name.data[place], sizeof legal - 1) == NULL)
            return FAIL(error, STATUS_INVALID,
                        "Topic name '%.*s' may hold only ASCII letters, digits, '.', '_' and '-'.",
                        SLICE_PRINT(name));
    return STATUS_OK;
}

uint32_t image_common_feature_version(const struct image *image)
{
    uint32_t version = UINT32_MAX;
    VECTOR_FOR_EACH (broker, &image->brokers)
        version = MIN(version, broker->feature_version);
    return image->brokers.count > 0 ? version : image->feature_version;
}

size_t image_staying_count(const struct image *image)
{
    size_t count = 0;
    VECTOR_FOR_EACH (broker, &image->brokers)
        count += !broker->is_leaving;
    return count;
}

uint64_t image_capacity_of(const struct image *image, const struct broker *broker)
{
    const uint64_t per_shard =
        (uint64_t)config_integer(image->config, PROPERTY_TOPIC_PARTITIONS_PER_SHARD);
    return broker->shard_count * MIN(per_shard, broker->max_replicas_per_shard);
}

const char *image_leaders_preference(const struct image *image, const struct config *topic)
{
    const struct config_resolved value =
        config_resolve(topic, image->config, TOPIC_LEADERS_PREFERENCE);
    return config_boolean(image->config, PROPERTY_ENABLE_RACK_AWARENESS)
               ? config_string(value.config, value.id)
               : "none";
}

struct image *image_draft(const struct image *image)
{
    struct image *draft = NEW(struct image);
    draft->references = 1;
    draft->next_group = CONTROLLER_GROUP + 1;
    draft->config = config_clone(image != NULL ? image->config : NULL);
    if (image == NULL)
        return draft;
    draft->index = image->index;
    draft->cluster = image->cluster;
    draft->secret = image->secret;
    draft->access = access_retain(image->access);
    draft->brokers_index = image->brokers_index;
    draft->removed_count = image->removed_count;
    draft->is_rebalancing = image->is_rebalancing;
    draft->config_index = image->config_index;
    draft->feature_version = image->feature_version;
    draft->has_reached_bucket = image->has_reached_bucket;
    draft->bundle_fence = image->bundle_fence;
    draft->next_group = image->next_group;
    draft->next_producer_id = image->next_producer_id;
    VECTOR_FOR_EACH (broker, &image->brokers)
        draft_put_broker(draft, broker);
    draft->readers_index = image->readers_index;
    draft->reader_count = image->reader_count;
    VECTOR_FOR_EACH (reader, &image->readers)
        draft_put_reader(draft, reader);
    VECTOR_FOR_EACH (retired, &image->retired)
        VECTOR_PUSH(&draft->retired, *retired);
    VECTOR_FOR_EACH (purge, &image->purges)
        VECTOR_PUSH(&draft->purges, *purge);
    VECTOR_FOR_EACH (drop, &image->table_drops)
        VECTOR_PUSH(&draft->table_drops, *drop);
    VECTOR_FOR_EACH (link, &image->links)
        VECTOR_PUSH(&draft->links, shadow_link_retain(*link));
    VECTOR_FOR_EACH (transform, &image->transforms)
        VECTOR_PUSH(&draft->transforms, transform_retain(*transform));
    draft->module_fence = image->module_fence;
    for (size_t place = 0; place < image->topics.count; place++) {
        atomic_fetch_add(&image->topics.items[place]->references, 1);
        VECTOR_PUSH(&draft->topics, image->topics.items[place]);
        VECTOR_PUSH(&draft->topics_by_id, image->topics_by_id.items[place]);
    }
    VECTOR_FOR_EACH (quota, &image->quotas)
        draft_put_quota(draft, *quota);
    VECTOR_FOR_EACH (group, &image->configured_groups)
        draft_put_group_config(draft, group->id, config_clone(group->config));
    VECTOR_RESERVE(&draft->assignments, image->assignments.count);
    VECTOR_FOR_EACH (item, &image->assignments)
        VECTOR_PUSH(&draft->assignments, *item);
    return draft;
}

struct topic *draft_create_topic(struct image *image, struct slice name, struct uuid id)
{
    if (topic_name_check(name, NULL) != STATUS_OK || image_find_topic(image, name) != NULL ||
        image_find_topic_by_id(image, id) != NULL)
        return NULL;
    struct topic *topic = NEW(struct topic);
    *topic = (struct topic){1, slice_clone(name), id, config_create()};
    VECTOR_INSERT(&image->topics, place_by_name(image, name), topic);
    VECTOR_INSERT(&image->topics_by_id, place_by_id(image, id), topic);
    return topic;
}

struct topic *draft_edit_topic(struct image *image, const struct topic *topic)
{
    struct topic **by_name = &image->topics.items[place_by_name(image, topic->name)];
    struct topic *shared = *by_name;
    if (shared->references == 1)
        return shared;
    struct topic *copy = NEW(struct topic);
    *copy = (struct topic){1, slice_clone(shared->name), shared->id, config_clone(shared->config)};
    copy->has_archive = shared->has_archive;
    copy->has_bundles = shared->has_bundles;
    copy->shadow = topic_shadow_clone(&shared->shadow);
    topic_grow(copy, shared->partition_count);
    for (int32_t index = 0; index < copy->partition_count; index++) {
        copy->assignments[index] = shared->assignments[index];
        atomic_fetch_add(&copy->assignments[index]->references, 1);
    }
    *by_name = image->topics_by_id.items[place_by_id(image, copy->id)] = copy;
    topic_release(shared);
    return copy;
}

void draft_rename_topic(struct image *image, struct topic *topic, struct slice name)
{
    VECTOR_REMOVE(&image->topics, place_by_name(image, topic->name), 1);
    slice_free(&topic->name);
    topic->name = slice_clone(name);
    VECTOR_INSERT(&image->topics, place_by_name(image, name), topic);
}

static void count_replicas(struct image *image, const struct assignment *assignment, int change)
{
    for (uint32_t number = 0; number < assignment->count; number++) {
        struct broker *broker = draft_edit_broker(image, assignment->placements[number].node);
        CHECK(broker != NULL);
        broker->replica_count += change;
        broker->preferred_count += number == 0 ? change : 0;
    }
}

void draft_remove_topic(struct image *image, const struct topic *topic)
{
    const size_t place = place_by_name(image, topic->name);
    struct topic *removed = image->topics.items[place];
    for (int32_t index = 0; index < removed->partition_count; index++) {
        const struct assignment *assignment = removed->assignments[index];
        count_replicas(image, assignment, -1);
        image->assignments.items[place_by_group(image, assignment->group)].assignment = NULL;
    }
    size_t kept = 0;
    VECTOR_FOR_EACH (item, &image->assignments)
        if (item->assignment != NULL)
            image->assignments.items[kept++] = *item;
    image->assignments.count = kept;
    VECTOR_REMOVE(&image->topics, place, 1);
    VECTOR_REMOVE(&image->topics_by_id, place_by_id(image, removed->id), 1);
    topic_release(removed);
}

struct assignment *assignment_create(uint32_t count, uint32_t founder_count)
{
    struct assignment *assignment =
        memory_allocate_zeroed(sizeof *assignment + count * sizeof(struct placement) +
                               founder_count * sizeof(struct uuid));
    assignment->references = 1;
    assignment->count = count;
    assignment->founder_count = founder_count;
    assignment->founders = (struct uuid *)(assignment->placements + count);
    return assignment;
}

bool assignment_is_sound(const struct assignment *assignment, const struct image *image)
{
    if (assignment->count > PLACEMENTS_MAX || assignment->target_count == 0 ||
        assignment->target_count > MIN(assignment->count, REPLICATION_FACTOR_MAX) ||
        assignment->group == CONTROLLER_GROUP || assignment->group == UINT64_MAX)
        return false;
    uint32_t ranks = 0;
    for (uint32_t number = 0; number < assignment->count; number++) {
        const struct placement *placement = &assignment->placements[number];
        if (image_find_broker(image, placement->node) == NULL ||
            assignment_find(assignment, placement->node) != placement)
            return false;
        const uint32_t rank = (uint32_t)placement->origin_rank;
        if (placement->origin_rank == NOT_IN_ORIGIN)
            continue;
        if (rank >= REPLICATION_FACTOR_MAX || ranks & 1U << rank)
            return false;
        ranks |= 1U << rank;
    }
    /* The origin's ranks count up from 0. */
    return ranks != 0 && (ranks & (ranks + 1)) == 0;
}

void topic_grow(struct topic *topic, int32_t partition_count)
{
    CHECK(partition_count >= topic->partition_count);
    struct assignment **assignments = NEW_ARRAY(struct assignment *, partition_count);
    for (int32_t index = 0; index < topic->partition_count; index++)
        assignments[index] = topic->assignments[index];
    memory_free((void *)topic->assignments);
    topic->assignments = assignments;
    topic->partition_count = partition_count;
}

void draft_assign(struct image *image, struct topic *topic, int32_t index,
                  struct assignment *assignment)
{
    struct assignment *old = topic->assignments[index];
    const size_t place = place_by_group(image, assignment->group);
    if (old != NULL)
        count_replicas(image, old, -1);
    else
        VECTOR_INSERT(&image->assignments, place, (struct group_assignment){assignment->group});
    count_replicas(image, assignment, 1);
    image->assignments.items[place].assignment = topic->assignments[index] = assignment;
    assignment_release(old);
}

struct broker *draft_edit_broker(struct image *image, int32_t id)
{
    return (struct broker *)image_find_broker(image, id);
}

void draft_remove_broker(struct image *image, int32_t id)
{
    struct broker *broker = draft_edit_broker(image, id);
    if (broker == NULL)
        return;
    VECTOR_FREE(&broker->listeners);
    VECTOR_REMOVE(&image->brokers, (size_t)(broker - image->brokers.items), 1);
}

void draft_put_broker(struct image *image, const struct broker *broker)
{
    struct broker copy = *broker;
    memset(&copy.listeners, 0, sizeof copy.listeners);
    VECTOR_FOR_EACH (listener, &broker->listeners)
        VECTOR_PUSH(&copy.listeners, *listener);
    draft_remove_broker(image, broker->id);
    const size_t place = VECTOR_COUNT_WHILE(&image->brokers, other, other->id < copy.id);
    VECTOR_INSERT(&image->brokers, place, copy);
}

void draft_put_quota(struct image *image, struct quota quota)
{
    const size_t place = place_by_key(image, quota.key);
    if (image_find_quota(image, quota.key) != NULL) {
        slice_free(&image->quotas.items[place].key);
        VECTOR_REMOVE(&image->quotas, place, 1);
    }
    for (enum quota_kind kind = QUOTA_PRODUCE; kind < QUOTA_KIND_COUNT; kind++) {
        if (quota.rates[kind] > 0) {
            quota.key = slice_clone(quota.key);
            VECTOR_INSERT(&image->quotas, place, quota);
            return;
        }
    }
}

void draft_put_group_config(struct image *image, struct slice id, struct config *config)
{
    const size_t place = place_by_group_id(image, id);
    if (image_find_group_config(image, id) != NULL) {
        configured_group_free(&image->configured_groups.items[place]);
        VECTOR_REMOVE(&image->configured_groups, place, 1);
    }
    if (config_is_empty(config))
        config_destroy(config);
    else
        VECTOR_INSERT(&image->configured_groups, place,
                      (struct configured_group){slice_clone(id), config});
}

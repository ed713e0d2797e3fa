#include "src/base/check.h"
#include "src/cluster/draft.h"

static void topic_release(struct topic *topic)
{
    if (atomic_fetch_sub(&topic->references, 1) > 1)
        return;
    slice_free(&topic->name);
    config_destroy(topic->config);
    memory_free(topic->groups);
    memory_free(topic->replicas);
    memory_free(topic);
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
    VECTOR_FOR_EACH (broker, &image->brokers)
        VECTOR_FREE(&broker->listeners);
    VECTOR_FOR_EACH (topic, &image->topics)
        topic_release(*topic);
    VECTOR_FREE(&image->brokers);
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
    return VECTOR_COUNT_WHILE(&image->topics_by_id, topic,
                              memcmp((*topic)->id.bytes, id.bytes, sizeof id.bytes) < 0);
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
    draft->replica_count = image->replica_count;
    draft->next_group = image->next_group;
    draft->next_producer_id = image->next_producer_id;
    VECTOR_FOR_EACH (broker, &image->brokers)
        image_put_broker(draft, broker);
    for (size_t place = 0; place < image->topics.count; place++) {
        atomic_fetch_add(&image->topics.items[place]->references, 1);
        VECTOR_PUSH(&draft->topics, image->topics.items[place]);
        VECTOR_PUSH(&draft->topics_by_id, image->topics_by_id.items[place]);
    }
    return draft;
}

static size_t replica_count(const struct topic *topic)
{
    return (size_t)topic->partition_count * (size_t)topic->replication_factor;
}

struct topic *topic_create(struct slice name, struct uuid id, int32_t partition_count,
                           int32_t replication_factor)
{
    struct topic *topic = NEW(struct topic);
    *topic = (struct topic){
        1, slice_clone(name), id, config_create(), partition_count, replication_factor};
    topic->groups = NEW_ARRAY(uint64_t, partition_count);
    topic->replicas = NEW_ARRAY(int32_t, replica_count(topic));
    return topic;
}

struct topic *topic_copy(const struct topic *topic, int32_t partition_count)
{
    CHECK(partition_count >= topic->partition_count);
    struct topic *copy =
        topic_create(topic->name, topic->id, partition_count, topic->replication_factor);
    config_destroy(copy->config);
    copy->config = config_clone(topic->config);
    memcpy(copy->groups, topic->groups, (size_t)topic->partition_count * sizeof *topic->groups);
    memcpy(copy->replicas, topic->replicas, replica_count(topic) * sizeof *topic->replicas);
    return copy;
}

void image_remove_topic(struct image *image, const struct topic *topic)
{
    const size_t place = place_by_name(image, topic->name);
    struct topic *removed = image->topics.items[place];
    image->replica_count -= replica_count(removed);
    VECTOR_REMOVE(&image->topics, place, 1);
    VECTOR_REMOVE(&image->topics_by_id, place_by_id(image, removed->id), 1);
    topic_release(removed);
}

void image_put_topic(struct image *image, struct topic *topic)
{
    const struct topic *old = image_find_topic(image, topic->name);
    if (old != NULL)
        image_remove_topic(image, old);
    image->replica_count += replica_count(topic);
    VECTOR_INSERT(&image->topics, place_by_name(image, topic->name), topic);
    VECTOR_INSERT(&image->topics_by_id, place_by_id(image, topic->id), topic);
}

void image_put_broker(struct image *image, const struct broker *broker)
{
    struct broker copy = *broker;
    memset(&copy.listeners, 0, sizeof copy.listeners);
    VECTOR_FOR_EACH (listener, &broker->listeners)
        VECTOR_PUSH(&copy.listeners, *listener);
    const size_t place = VECTOR_COUNT_WHILE(&image->brokers, other, other->id < broker->id);
    if (image_find_broker(image, broker->id) != NULL) {
        VECTOR_FREE(&image->brokers.items[place].listeners);
        VECTOR_REMOVE(&image->brokers, place, 1);
    }
    VECTOR_INSERT(&image->brokers, place, copy);
}

#include "src/groups/offsets.h"

#include "src/base/check.h"

enum {
    TOPIC_OVERHEAD = 512 /* its name, and the first block of its vector */
};

struct place {
    size_t topic;
    size_t entry;
    bool has_topic;
    bool has_entry;
};

static struct place locate(const struct offsets *offsets, struct slice name, int32_t partition)
{
    struct place place = {
        VECTOR_COUNT_WHILE(&offsets->topics, item, slice_compare(item->name, name) < 0)};
    place.has_topic = place.topic < offsets->topics.count &&
                      slice_equal(offsets->topics.items[place.topic].name, name);
    if (!place.has_topic)
        return place;
    const struct offset_topic *topic = &offsets->topics.items[place.topic];
    place.entry = VECTOR_COUNT_WHILE(&topic->entries, item, item->partition < partition);
    place.has_entry = place.entry < topic->entries.count &&
                      topic->entries.items[place.entry].partition == partition;
    return place;
}

static void topic_free(struct offset_topic *topic)
{
    VECTOR_FOR_EACH (entry, &topic->entries)
        slice_free(&entry->value.metadata);
    VECTOR_FREE(&topic->entries);
    slice_free(&topic->name);
}

void offsets_free(struct offsets *offsets)
{
    VECTOR_FOR_EACH (topic, &offsets->topics)
        topic_free(topic);
    VECTOR_FREE(&offsets->topics);
    *offsets = (struct offsets){0};
}

const struct offset_entry *offsets_find(const struct offsets *offsets, struct slice topic,
                                        int32_t partition)
{
    const struct place place = locate(offsets, topic, partition);
    return place.has_entry ? &offsets->topics.items[place.topic].entries.items[place.entry] : NULL;
}

void offsets_expect(struct offsets *offsets, struct slice topic, int32_t partition)
{
    const struct place place = locate(offsets, topic, partition);
    if (!place.has_topic) {
        VECTOR_INSERT(&offsets->topics, place.topic, (struct offset_topic){slice_clone(topic)});
        offsets->size += TOPIC_OVERHEAD;
    }
    struct offset_topic *held = &offsets->topics.items[place.topic];
    if (!place.has_entry) {
        VECTOR_INSERT(&held->entries, place.entry, (struct offset_entry){partition});
        offsets->count++;
        offsets->size += offset_entry_size(topic);
    }
    held->entries.items[place.entry].unsettled_count++;
}

void offsets_settle(struct offsets *offsets, struct slice topic, int32_t partition,
                    const struct offset_value *value)
{
    const struct place place = locate(offsets, topic, partition);
    CHECK(place.has_entry);
    struct offset_topic *held = &offsets->topics.items[place.topic];
    struct offset_entry *entry = &held->entries.items[place.entry];
    entry->unsettled_count--;
    offsets->size -= entry->value.metadata.size;
    slice_free(&entry->value.metadata);
    entry->has_value = value != NULL;
    if (value != NULL) {
        entry->value = *value;
        entry->value.metadata =
            value->metadata.size > 0 ? slice_clone(value->metadata) : SLICE_NULL;
        offsets->size += value->metadata.size;
    }
    if (entry->has_value || entry->unsettled_count > 0)
        return;
    VECTOR_REMOVE(&held->entries, place.entry, 1);
    offsets->count--;
    offsets->size -= offset_entry_size(topic);
    if (held->entries.count > 0)
        return;
    topic_free(held);
    VECTOR_REMOVE(&offsets->topics, place.topic, 1);
    offsets->size -= TOPIC_OVERHEAD;
}

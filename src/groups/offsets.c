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

/* Takes a copy of `value`, or with NULL only frees what is there. */
static void keep_value(struct offsets *offsets, struct offset_value *kept,
                       const struct offset_value *value)
{
    offsets->size -= kept->metadata.size;
    slice_free(&kept->metadata);
    if (value == NULL)
        return;
    *kept = *value;
    kept->metadata = value->metadata.size > 0 ? slice_clone(value->metadata) : SLICE_NULL;
    offsets->size += value->metadata.size;
}

static void drop_pending(struct offsets *offsets, struct pending_offset **place)
{
    struct pending_offset *pending = *place;
    *place = pending->next;
    keep_value(offsets, &pending->value, NULL);
    memory_free(pending);
    offsets->pending_count--;
    offsets->size -= PENDING_OFFSET_SIZE;
}

static void clear_entry(struct offsets *offsets, struct offset_entry *entry)
{
    while (entry->pending != NULL)
        drop_pending(offsets, &entry->pending);
    keep_value(offsets, &entry->value, NULL);
    entry->has_value = false;
}

static void topic_free(struct offsets *offsets, struct offset_topic *topic)
{
    VECTOR_FOR_EACH (entry, &topic->entries)
        clear_entry(offsets, entry);
    VECTOR_FREE(&topic->entries);
    slice_free(&topic->name);
}

void offsets_free(struct offsets *offsets)
{
    VECTOR_FOR_EACH (topic, &offsets->topics)
        topic_free(offsets, topic);
    VECTOR_FREE(&offsets->topics);
    *offsets = (struct offsets){0};
}

const struct offset_entry *offsets_find(const struct offsets *offsets, struct slice topic,
                                        int32_t partition)
{
    const struct place place = locate(offsets, topic, partition);
    return place.has_entry ? &offsets->topics.items[place.topic].entries.items[place.entry] : NULL;
}

void offsets_expect(struct offsets *offsets, struct slice topic, int32_t partition,
                    enum offset_record kind)
{
    const struct place place = locate(offsets, topic, partition);
    if (!place.has_topic) {
        VECTOR_INSERT(&offsets->topics, place.topic, (struct offset_topic){slice_clone(topic)});
        offsets->size += TOPIC_OVERHEAD;
    }
    struct offset_topic *held = &offsets->topics.items[place.topic];
    if (!place.has_topic || !place.has_entry) {
        VECTOR_INSERT(&held->entries, place.entry, (struct offset_entry){partition});
        offsets->count++;
        offsets->size += offset_entry_size(topic);
    }
    struct offset_entry *entry = &held->entries.items[place.entry];
    entry->unsettled_count++;
    entry->unsettled_transactional_count += kind == OFFSET_TRANSACTIONAL;
    entry->is_doomed = kind == OFFSET_TOMBSTONE;
}

static struct offset_entry *entry_at(struct offsets *offsets, struct place place)
{
    CHECK(place.has_entry);
    return &offsets->topics.items[place.topic].entries.items[place.entry];
}

static void remove_if_unused(struct offsets *offsets, struct place place)
{
    struct offset_topic *held = &offsets->topics.items[place.topic];
    const struct offset_entry *entry = entry_at(offsets, place);
    if (entry->has_value || !offset_entry_is_at_rest(entry))
        return;
    VECTOR_REMOVE(&held->entries, place.entry, 1);
    offsets->count--;
    offsets->size -= offset_entry_size(held->name);
    if (held->entries.count > 0)
        return;
    topic_free(offsets, held);
    VECTOR_REMOVE(&offsets->topics, place.topic, 1);
    offsets->size -= TOPIC_OVERHEAD;
}

void offsets_settle(struct offsets *offsets, struct slice topic, int32_t partition,
                    const struct offset_value *value)
{
    const struct place place = locate(offsets, topic, partition);
    struct offset_entry *entry = entry_at(offsets, place);
    entry->unsettled_count--;
    /* Whatever is pending lies before a tombstone, and so can never win. */
    if (value == NULL)
        clear_entry(offsets, entry);
    keep_value(offsets, &entry->value, value);
    entry->has_value = value != NULL;
    remove_if_unused(offsets, place);
}

/* The end of the list when the producer has none. */
static struct pending_offset **find_pending(struct offset_entry *entry, int64_t producer_id)
{
    struct pending_offset **place = &entry->pending;
    while (*place != NULL && (*place)->producer_id != producer_id)
        place = &(*place)->next;
    return place;
}

void offsets_settle_pending(struct offsets *offsets, struct slice topic, int32_t partition,
                            int64_t producer_id, const struct offset_value *value)
{
    struct offset_entry *entry = entry_at(offsets, locate(offsets, topic, partition));
    entry->unsettled_count--;
    entry->unsettled_transactional_count--;
    struct pending_offset **pending = find_pending(entry, producer_id);
    if (*pending == NULL) {
        *pending = NEW(struct pending_offset);
        (*pending)->producer_id = producer_id;
        offsets->pending_count++;
        offsets->size += PENDING_OFFSET_SIZE;
    }
    keep_value(offsets, &(*pending)->value, value);
}

static void end_pending(struct offsets *offsets, struct place place, int64_t producer_id,
                        bool commits)
{
    struct offset_entry *entry = entry_at(offsets, place);
    struct pending_offset **pending = find_pending(entry, producer_id);
    if (*pending == NULL)
        return;
    if (commits && (!entry->has_value || entry->value.position < (*pending)->value.position)) {
        keep_value(offsets, &entry->value, &(*pending)->value);
        entry->has_value = true;
    }
    drop_pending(offsets, pending);
    remove_if_unused(offsets, place);
}

/* It goes backwards, since entries and topics may go. */
void offsets_end_transaction(struct offsets *offsets, int64_t producer_id, bool commits)
{
    for (size_t topics = offsets->topics.count; topics > 0 && offsets->pending_count > 0; topics--)
        for (size_t left = offsets->topics.items[topics - 1].entries.count; left > 0; left--)
            end_pending(offsets, (struct place){topics - 1, left - 1, true, true}, producer_id,
                        commits);
}

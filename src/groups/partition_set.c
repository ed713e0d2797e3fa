#include "src/groups/partition_set.h"

#include <stdlib.h>

static int compare(const void *first, const void *second)
{
    return topic_partition_compare(*(const struct topic_partition *)first,
                                   *(const struct topic_partition *)second);
}

void partition_set_free(struct partition_set *set)
{
    VECTOR_FREE(set);
}

void partition_set_replace(struct partition_set *set, struct partition_set value)
{
    VECTOR_FREE(set);
    *set = value;
}

void partition_set_append(struct partition_set *set, struct uuid topic,
                          const struct int32_array *indexes, const struct int32_array *epochs)
{
    const bool has_epochs = epochs != NULL && epochs->count == indexes->count;
    for (size_t place = 0; place < indexes->count; place++)
        VECTOR_PUSH(set, (struct topic_partition){topic, indexes->items[place],
                                                  has_epochs ? epochs->items[place] : 0});
}

void partition_set_append_named(struct partition_set *set, const struct image *image,
                                struct slice name, const struct int32_array *indexes)
{
    const struct topic *topic = image_find_topic(image, name);
    VECTOR_FOR_EACH (index, indexes)
        if (topic_has_partition(topic, *index))
            VECTOR_PUSH(set, (struct topic_partition){topic->id, *index});
}

void partition_set_sort(struct partition_set *set)
{
    if (set->count > 1)
        qsort(set->items, set->count, sizeof *set->items, compare);
}

void partition_set_drop_repeats(struct partition_set *set)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (partition, set)
        if (kept == 0 || compare(&set->items[kept - 1], partition) != 0)
            set->items[kept++] = *partition;
    set->count = kept;
}

const struct topic_partition *partition_set_find(const struct partition_set *set,
                                                 struct topic_partition partition)
{
    const size_t place = VECTOR_COUNT_WHILE(set, item, compare(item, &partition) < 0);
    return place < set->count && compare(&set->items[place], &partition) == 0 ? &set->items[place]
                                                                              : NULL;
}

size_t partition_set_count_of(const struct partition_set *set, const struct partition_set *list)
{
    size_t count = 0;
    VECTOR_FOR_EACH (partition, list)
        count += partition_set_find(set, *partition) != NULL;
    return count;
}

bool partition_set_equal(const struct partition_set *a, const struct partition_set *b)
{
    if (a->count != b->count)
        return false;
    for (size_t place = 0; place < a->count; place++)
        if (compare(&a->items[place], &b->items[place]) != 0)
            return false;
    return true;
}

struct partition_set partition_set_sum(const struct partition_set *a, const struct partition_set *b)
{
    struct partition_set sum = {0};
    if (a->count + b->count > 0)
        VECTOR_RESERVE(&sum, a->count + b->count);
    for (size_t from_a = 0, from_b = 0; from_a < a->count || from_b < b->count;) {
        const bool is_from_a =
            from_b == b->count ||
            (from_a < a->count && compare(&a->items[from_a], &b->items[from_b]) <= 0);
        VECTOR_PUSH(&sum, is_from_a ? a->items[from_a++] : b->items[from_b++]);
    }
    return sum;
}

struct partition_set partition_set_without(const struct partition_set *a,
                                           const struct partition_set *b)
{
    struct partition_set rest = {0};
    size_t place = 0;
    VECTOR_FOR_EACH (partition, a) {
        while (place < b->count && compare(&b->items[place], partition) < 0)
            place++;
        if (place < b->count && compare(&b->items[place], partition) == 0)
            place++;
        else
            VECTOR_PUSH(&rest, *partition);
    }
    return rest;
}

static bool starts_run(const struct partition_set *set, size_t place)
{
    return place == 0 || !uuid_equal(set->items[place].topic, set->items[place - 1].topic);
}

struct topic_runs partition_set_runs(const struct partition_set *set, struct arena *arena)
{
    size_t run_count = 0;
    for (size_t place = 0; place < set->count; place++)
        run_count += starts_run(set, place);
    struct topic_runs runs = {ARENA_ARRAY(arena, struct topic_run, run_count)};
    int32_t *indexes = ARENA_ARRAY(arena, int32_t, set->count);
    int32_t *epochs = ARENA_ARRAY(arena, int32_t, set->count);
    for (size_t place = 0; place < set->count; place++) {
        if (starts_run(set, place))
            runs.items[runs.count++] =
                (struct topic_run){set->items[place].topic, {&indexes[place]}, {&epochs[place]}};
        indexes[place] = set->items[place].index;
        epochs[place] = set->items[place].epoch;
        VECTOR_LAST(&runs).indexes.count++;
        VECTOR_LAST(&runs).epochs.count++;
    }
    return runs;
}

struct topic_runs partition_set_named_runs(const struct partition_set *set,
                                           const struct image *image, struct arena *arena)
{
    const struct topic_runs all = partition_set_runs(set, arena);
    struct topic_runs known = {all.items};
    VECTOR_FOR_EACH (run, &all) {
        const struct topic *topic = image_find_topic_by_id(image, run->topic);
        if (topic == NULL)
            continue;
        run->name = arena_copy(arena, topic->name);
        known.items[known.count++] = *run;
    }
    return known;
}

/* Partitions in order of topic id and index. Zeroed memory holds none. */
#pragma once

#include "src/base/vector.h"
#include "src/cluster/image.h"
#include "src/protocol/protocol.h"

struct topic_partition {
    struct uuid topic;
    int32_t index;
    int32_t epoch; /* the member's when it was given the partition; no comparison looks at it */
};

struct partition_set {
    struct topic_partition *items;
    size_t count;
    size_t capacity;
};

static inline int topic_partition_compare(struct topic_partition a, struct topic_partition b)
{
    const int order = uuid_compare(a.topic, b.topic);
    return order != 0 ? order : (a.index > b.index) - (a.index < b.index);
}

void partition_set_free(struct partition_set *set);
/* Frees the set, and has it take over `value`. */
void partition_set_replace(struct partition_set *set, struct partition_set value);
/* Appends, so the set needs sorting afterwards. `epochs` may be NULL, or of another length. */
void partition_set_append(struct partition_set *set, struct uuid topic,
                          const struct int32_array *indexes, const struct int32_array *epochs);
/* The same for a topic's name. It appends nothing that the image lacks. */
void partition_set_append_named(struct partition_set *set, const struct image *image,
                                struct slice name, const struct int32_array *indexes);
void partition_set_sort(struct partition_set *set);
void partition_set_drop_repeats(struct partition_set *set);

/* NULL when there is none. */
const struct topic_partition *partition_set_find(const struct partition_set *set,
                                                 struct topic_partition partition);
/* How many of `list`, which may be in any order, are in the set. */
size_t partition_set_count_of(const struct partition_set *set, const struct partition_set *list);
bool partition_set_equal(const struct partition_set *a, const struct partition_set *b);

/* Each makes a new set. A partition that is there twice counts twice. */
struct partition_set partition_set_sum(const struct partition_set *a,
                                       const struct partition_set *b);
struct partition_set partition_set_without(const struct partition_set *a,
                                           const struct partition_set *b);

/* The partitions of one topic, as messages list them. */
struct topic_run {
    struct uuid topic;
    struct int32_array indexes;
    struct int32_array epochs;
    struct slice name;
};

struct topic_runs {
    struct topic_run *items;
    size_t count;
};

struct topic_runs partition_set_runs(const struct partition_set *set, struct arena *arena);
/* The same with names, and without the topics that the image lacks. */
struct topic_runs partition_set_named_runs(const struct partition_set *set,
                                           const struct image *image, struct arena *arena);

/* Fills a message's array whose items have `topic_id` and `partitions`. */
#define TOPIC_RUNS_EXPORT(runs, arena, array)                                                      \
    do {                                                                                           \
        PROTOCOL_ARRAY(arena, array, (runs).count);                                                \
        for (size_t run_index = 0; run_index < (runs).count; run_index++) {                        \
            (array)->items[run_index].topic_id = (runs).items[run_index].topic;                    \
            (array)->items[run_index].partitions = (runs).items[run_index].indexes;                \
        }                                                                                          \
    } while (0)

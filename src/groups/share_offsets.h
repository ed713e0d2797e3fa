/* A share group's offsets, as its coordinator keeps them and as calls carry them. */
#pragma once

#include "src/groups/partition_set.h"
#include "src/groups/share_state.h"

struct share_offset {
    struct topic_partition id;
    struct share_state state;
};

struct share_offsets {
    struct share_offset *items;
    size_t count;
    size_t capacity;
};

/* For offsets in order of their ids: where that one is, or would be. */
static inline size_t share_offsets_place(const struct share_offsets *offsets,
                                         struct topic_partition id)
{
    return VECTOR_COUNT_WHILE(offsets, item, topic_partition_compare(item->id, id) < 0);
}

/* NULL when there is none. */
static inline const struct share_state *share_offsets_find(const struct share_offsets *offsets,
                                                           struct topic_partition id)
{
    const size_t place = share_offsets_place(offsets, id);
    return place < offsets->count && topic_partition_compare(offsets->items[place].id, id) == 0
               ? &offsets->items[place].state
               : NULL;
}

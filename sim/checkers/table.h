/* The keyed topic as a table: which changes its writers made, and what a reader may make of it.
 *
 * A change is one transaction, or one batch of an idempotent producer. Each key has one writer,
 * which makes one change at a time, so a key's changes lie in the order of their numbers. */
#pragma once

#include "sim/checkers/model.h"

enum {
    TABLE_WRITERS_MAX = 3,
    KEYS_PER_WRITER = 60,
    KEY_COUNT = TABLE_WRITERS_MAX * KEYS_PER_WRITER,
};

enum change_state {
    CHANGE_OPEN,
    CHANGE_IN_DOUBT, /* its commit was asked for */
    CHANGE_COMMITTED,
    CHANGE_ABORTED,
};

struct table_change {
    int64_t number; /* above 0 */
    enum change_state state;
    bool was_read;
};

struct key_write {
    struct table_change *change;
    int64_t offset; /* -1 until an answer gave it */
    bool is_tombstone;
};

struct table {
    struct model *model;
    struct model_topic *topic;
    bool compacts;
    int64_t tombstone_retention;
    int64_t change_count;
    VECTOR(struct key_write) keys[KEY_COUNT];
};

/* What a reader of committed records has made of the table, reading from the start. */
struct table_view {
    size_t seen[KEY_COUNT]; /* the place of the key's last write that it read, from 1 */
};

struct table_record {
    uint32_t key;
    int64_t change;
    int64_t offset;
    bool is_tombstone;
};

void table_forget(struct table *table);

static inline struct model_partition *table_partition(const struct table *table, uint32_t key)
{
    return &table->topic->partitions[key % (uint32_t)table->topic->usable_count];
}

struct table_change *table_begin_change(struct table *table);
/* False when the change has written that key already. */
bool table_add_write(struct table *table, struct table_change *change, uint32_t key,
                     bool is_tombstone);
/* The key's latest write was acknowledged. */
void check_write_offset(struct table *table, uint32_t key, int64_t offset);
/* `evidence` says how its writer learnt the outcome. */
void check_outcome(const struct table *table, struct table_change *change, bool is_committed,
                   const char *evidence);

/* Without a view it checks no order. */
void check_table_record(struct table *table, struct table_view *view,
                        const struct model_partition *partition, struct table_record record);
/* The reader has reached `end`, which no answer's last stable offset exceeded. A reader that is
 * not `prompt` may have missed tombstones. */
void check_table_view(const struct table *table, const struct table_view *view,
                      const struct model_partition *partition, int64_t end, bool is_prompt);

#include "sim/checkers/table.h"

#include <inttypes.h>

void table_forget(struct table *table)
{
    for (size_t key = 0; key < KEY_COUNT; key++)
        VECTOR_FREE(&table->keys[key]);
}

struct table_change *table_begin_change(struct table *table)
{
    USE_HOST_MEMORY();
    struct table_change *change = ARENA_ARRAY(&table->model->arena, struct table_change, 1);
    *change = (struct table_change){++table->change_count, CHANGE_OPEN};
    return change;
}

bool table_add_write(struct table *table, struct table_change *change, uint32_t key,
                     bool is_tombstone)
{
    USE_HOST_MEMORY();
    if (table->keys[key].count > 0 && VECTOR_LAST(&table->keys[key]).change == change)
        return false;
    VECTOR_PUSH(&table->keys[key], (struct key_write){change, -1, is_tombstone});
    return true;
}

static void locate(const struct table *table, struct key_write *write, uint32_t key, int64_t offset)
{
    REQUIRE(table->model, write->offset < 0 || write->offset == offset,
            "%s has key %u of change %" PRId64 " at offset %" PRId64 " and again at %" PRId64,
            table_partition(table, key)->name, key, write->change->number, write->offset, offset);
    write->offset = offset;
}

void check_write_offset(struct table *table, uint32_t key, int64_t offset)
{
    locate(table, &VECTOR_LAST(&table->keys[key]), key, offset);
}

static bool may_be_visible(const struct table_change *change)
{
    return change->state == CHANGE_IN_DOUBT || change->state == CHANGE_COMMITTED;
}

void check_outcome(const struct table *table, struct table_change *change, bool is_committed,
                   const char *evidence)
{
    REQUIRE(table->model,
            is_committed ? may_be_visible(change)
                         : change->state != CHANGE_COMMITTED && !change->was_read,
            "%s says that change %" PRId64 " %s", evidence, change->number,
            is_committed ? "is committed, which nobody asked for"
                         : "is aborted, though it was read or its commit was acknowledged");
    change->state = is_committed ? CHANGE_COMMITTED : CHANGE_ABORTED;
}

void check_table_record(struct table *table, struct table_view *view,
                        const struct model_partition *partition, struct table_record record)
{
    REQUIRE(table->model, record.key < KEY_COUNT && table_partition(table, record.key) == partition,
            "%s serves a foreign key at offset %" PRId64, partition->name, record.offset);
    __auto_type writes = &table->keys[record.key];
    const size_t place = VECTOR_COUNT_WHILE(writes, write, write->change->number < record.change);
    REQUIRE(table->model,
            place < writes->count && writes->items[place].change->number == record.change &&
                writes->items[place].is_tombstone == record.is_tombstone,
            "%s serves at offset %" PRId64 " a record that nobody sent", partition->name,
            record.offset);
    struct key_write *write = &writes->items[place];
    locate(table, write, record.key, record.offset);
    REQUIRE(table->model, may_be_visible(write->change),
            "%s serves offset %" PRId64 " as committed, but its change %" PRId64 " is %s",
            partition->name, record.offset, record.change,
            write->change->state == CHANGE_OPEN ? "open" : "aborted");
    write->change->was_read = true;
    if (view == NULL)
        return;
    REQUIRE(table->model, place >= view->seen[record.key],
            "%s has an older value of key %u at offset %" PRId64 " than before it", partition->name,
            record.key, record.offset);
    for (size_t skipped = view->seen[record.key]; skipped < place && !table->compacts; skipped++)
        REQUIRE(table->model, writes->items[skipped].change->state != CHANGE_COMMITTED,
                "%s hides offset %" PRId64 ", which is committed", partition->name,
                writes->items[skipped].offset);
    view->seen[record.key] = place + 1;
}

static void check_key(const struct table *table, uint32_t key, size_t seen, int64_t end,
                      bool is_prompt)
{
    const __auto_type writes = &table->keys[key];
    const char *name = table_partition(table, key)->name;
    const bool has_value = seen > 0 && !writes->items[seen - 1].is_tombstone;
    bool may_be_deleted = false;
    for (size_t place = writes->count; place-- > seen;) {
        const struct key_write *write = &writes->items[place];
        may_be_deleted |= table->compacts && write->is_tombstone && may_be_visible(write->change);
        if (write->change->state != CHANGE_COMMITTED || write->offset >= end)
            continue;
        REQUIRE(table->model, may_be_deleted,
                "%s has lost offset %" PRId64 ", the last committed write of key %u", name,
                write->offset, key);
        REQUIRE(table->model, !has_value || !is_prompt,
                "%s has a value for key %u, which offset %" PRId64 " replaced or deleted", name,
                key, write->offset);
        return;
    }
}

void check_table_view(const struct table *table, const struct table_view *view,
                      const struct model_partition *partition, int64_t end, bool is_prompt)
{
    for (uint32_t key = 0; key < KEY_COUNT; key++)
        if (table_partition(table, key) == partition)
            check_key(table, key, view->seen[key], end, is_prompt);
}

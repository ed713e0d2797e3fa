/* Merges manifests that have about as many files, until they reach half the target size. So an
 * entry is rewritten only a few times, and a commit rewrites at most one target's worth. */
#include <stdlib.h>

#include "src/reactor/probe.h"
#include "src/tables/internal.h"
#include "src/tables/manifest.h"

#define USUAL_TARGET_SIZE (8 * MIB)

enum {
    /* Of a tier, whose manifests have up to this many times the files of the tier below. */
    DUE_COUNT = 8,
    DUE_COUNT_LOG2 = 3,
    MERGED_AT_ONCE = 32,
};

struct candidate {
    /* Those that agree in these three can be merged. Others' manifests are kept apart, so that one
     * which we cannot read does not hold up ours. */
    int64_t spec_id;
    bool is_ours;
    int tier;
    size_t place; /* in the list */
};

struct selection {
    size_t places[MERGED_AT_ONCE]; /* rising */
    size_t count;
};

static int compare_groups(const struct candidate *a, const struct candidate *b)
{
    if (a->is_ours != b->is_ours)
        return b->is_ours - a->is_ours;
    return a->spec_id != b->spec_id ? (a->spec_id < b->spec_id ? -1 : 1) : a->tier - b->tier;
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first;
    const struct candidate *b = second;
    const int order = compare_groups(a, b);
    return order != 0 ? order : (a->place > b->place) - (a->place < b->place);
}

/* Of the group that begins at `first`. Gives the start of the next. */
static const struct candidate *select_group(const struct manifest_list *list,
                                            const struct candidate *first,
                                            const struct candidate *end, int64_t full_size,
                                            struct selection *selection)
{
    int64_t size = 0;
    const struct candidate *next = first;
    for (; next < end && compare_groups(next, first) == 0; next++) {
        if (size < full_size && selection->count < MERGED_AT_ONCE) {
            selection->places[selection->count++] = next->place;
            size += list->manifests.items[next->place].size;
        }
    }
    if (selection->count < DUE_COUNT && size < full_size)
        selection->count = 0;
    return next;
}

/* Of the groups that are due, any may be drawn, so that none which fails starves the others. */
static struct selection select_manifests(const struct snapshot_draft *draft, int64_t full_size)
{
    const struct manifest_list *list = &draft->list;
    VECTOR(struct candidate) candidates = {0};
    VECTOR_RESERVE(&candidates, 1);
    for (size_t place = 0; place < list->manifests.count; place++) {
        const struct listed_manifest *manifest = &list->manifests.items[place];
        if (manifest->content != 0 || manifest->size >= full_size ||
            !slice_is_null(manifest->key_metadata))
            continue;
        const int bits = 63 - __builtin_clzll((uint64_t)manifest_live_count(manifest));
        const bool is_ours = file_is_ours(draft->base, manifest->uri, &(int64_t){0});
        VECTOR_PUSH(&candidates,
                    (struct candidate){manifest->spec_id, is_ours, bits / DUE_COUNT_LOG2, place});
    }
    VECTOR_SORT(&candidates, compare_candidates);
    struct selection chosen = {0};
    size_t due_count = 0;
    const struct candidate *end = candidates.items + candidates.count;
    for (const struct candidate *next = candidates.items; next < end;) {
        struct selection selection = {0};
        next = select_group(list, next, end, full_size, &selection);
        if (selection.count > 0 && random_one_in(&draft->call->tables->shard->random, ++due_count))
            chosen = selection;
    }
    VECTOR_FREE(&candidates);
    return chosen;
}

static enum status add_source(struct table_call *call, struct manifest_writer *writer,
                              const struct listed_manifest *source)
{
    AUTO(writer_free) struct writer file = {0};
    TRY(file_load_avro(call, source->uri, call->size_limit, &file));
    const enum status status =
        manifest_add_existing(writer, source, writer_slice(&file), call->size_limit, &call->error);
    if (status != STATUS_OK)
        error_prefix(&call->error, "%s", source->uri.data);
    return status;
}

static enum status merge(struct snapshot_draft *draft, const struct selection *selection)
{
    struct table_call *call = draft->call;
    struct listed_manifest *manifests = draft->list.manifests.items;
    AUTO(arena_free) struct arena arena = {0};
    struct layout layout;
    TRY(table_layout_of_spec(draft->base, manifests[selection->places[0]].spec_id, &arena, &layout,
                             &call->error));
    AUTO(manifest_writer_free)
    struct manifest_writer writer = {{call->fiber, uuid_generate(&call->tables->shard->random)}};
    TRY(manifest_begin(&writer, &layout, draft->head, &call->error));
    for (size_t number = 0; number < selection->count; number++)
        TRY(add_source(call, &writer, &manifests[selection->places[number]]));
    struct listed_manifest merged = manifest_finish(&writer, &draft->list.arena);
    TRY(file_store(draft, false, &writer.container, &merged.uri));
    PROBE(call->tables->shard, true, "table's manifests are merged");
    manifests[selection->places[0]] = merged;
    for (size_t number = selection->count - 1; number > 0; number--)
        VECTOR_REMOVE(&draft->list.manifests, selection->places[number], 1);
    return STATUS_OK;
}

enum status merge_manifests(struct snapshot_draft *draft)
{
    struct table_call *call = draft->call;
    struct tables *tables = call->tables;
    if (!table_flag(draft->base, "commit.manifest-merge.enabled", true))
        return STATUS_OK;
    const int64_t target =
        table_number(draft->base, "commit.manifest.target-size-bytes", USUAL_TARGET_SIZE);
    const struct selection selection =
        select_manifests(draft, MIN(target, (int64_t)call->size_limit) / 2);
    if (selection.count == 0)
        return STATUS_OK;
    while (tables->is_merging && !fiber_is_cancelled(call->fiber))
        condition_wait(call->fiber, &tables->merged);
    if (tables->is_merging)
        return STATUS_CANCELLED;
    tables->is_merging = true;
    const enum status status = merge(draft, &selection);
    tables->is_merging = false;
    condition_broadcast(&tables->merged);
    if (status == STATUS_OK || status == STATUS_IO || status == STATUS_CANCELLED)
        return status;
    /* A missing one usually means that the base is stale, which the commit will find. */
    shard_log(tables->shard, status == STATUS_NOT_FOUND ? LOG_DEBUG : LOG_WARN, LOG_NAME,
              "table %s keeps some manifests unmerged: %s", call->name, call->error.message);
    return STATUS_OK;
}

/* The specification's retention policy, with a bound on the length of each branch. */
#include <stdlib.h>

#include "src/tables/metadata.h"

enum {
    /* Each costs a read. A backlog goes over the commits that follow. */
    EXPIRED_AT_ONCE = 32
};

enum standing {
    STANDING_NONE,
    STANDING_ANCESTOR, /* on a branch that no longer needs it */
    STANDING_KEPT,
};

struct expiry {
    struct fiber *fiber;
    const struct table *table;
    struct retention retention;
    enum standing *standings;
};

static enum standing *standing_of(const struct expiry *expiry, const struct snapshot *snapshot)
{
    return &expiry->standings[snapshot - expiry->table->snapshots.items];
}

static bool is_older(const struct expiry *expiry, const struct snapshot *snapshot, int64_t age_ms)
{
    return expiry->retention.now_ms - snapshot->time_ms > age_ms;
}

/* `place` counts from the head. The head's parent stays too where the head is new, for the sake of
 * those who are reading it. */
static void keep_branch(struct expiry *expiry, const json_t *ref, const struct snapshot *snapshot,
                        int64_t place)
{
    const struct table *table = expiry->table;
    const int64_t age_ms = integer_at(ref, "max-snapshot-age-ms", expiry->retention.age_ms);
    const int64_t wanted =
        integer_at(ref, "min-snapshots-to-keep",
                   table_number(table, "history.expire.min-snapshots-to-keep", 1));
    const int64_t least = MAX(wanted, place + 1);
    bool is_kept = true;
    /* Bad metadata may have its parents in a circle. */
    for (; snapshot != NULL && place <= (int64_t)table->snapshots.count; place++) {
        enum standing *standing = standing_of(expiry, snapshot);
        is_kept &= place < least ||
                   (place < expiry->retention.count_max && !is_older(expiry, snapshot, age_ms));
        if (*standing != STANDING_KEPT)
            *standing = is_kept ? STANDING_KEPT : STANDING_ANCESTOR;
        snapshot = table_snapshot(table, snapshot->head.parent_id);
        pace(expiry->fiber);
    }
}

static void keep_ref(struct expiry *expiry, const char *name, const json_t *ref,
                     struct table_change *change)
{
    const struct table *table = expiry->table;
    const struct snapshot *head =
        table_snapshot(table, integer_at(ref, "snapshot-id", NO_SNAPSHOT));
    const int64_t age_ms = integer_at(
        ref, "max-ref-age-ms", table_number(table, "history.expire.max-ref-age-ms", INT64_MAX));
    if (head == NULL)
        return;
    if (is_older(expiry, head, age_ms))
        table_change_remove_ref(change, name, head->head.id);
    else if (slice_equal_string(json_slice_at(ref, "type"), "branch"))
        keep_branch(expiry, ref, head, 0);
    else
        *standing_of(expiry, head) = STANDING_KEPT;
}

static int compare_ages(const void *a, const void *b)
{
    const struct snapshot_head *first = a;
    const struct snapshot_head *second = b;
    if (first->sequence != second->sequence)
        return first->sequence < second->sequence ? -1 : 1;
    return (first->id > second->id) - (first->id < second->id);
}

/* One that is on no branch may be staged for a later commit, so only its age counts. */
static void remove_oldest(const struct expiry *expiry, struct table_change *change)
{
    VECTOR(struct snapshot_head) due = {0};
    VECTOR_FOR_EACH (snapshot, &expiry->table->snapshots) {
        const enum standing standing = *standing_of(expiry, snapshot);
        if (standing == STANDING_ANCESTOR ||
            (standing == STANDING_NONE && is_older(expiry, snapshot, expiry->retention.age_ms)))
            VECTOR_PUSH(&due, snapshot->head);
    }
    VECTOR_SORT(&due, compare_ages);
    due.count = MIN(due.count, (size_t)EXPIRED_AT_ONCE);
    VECTOR_FOR_EACH (head, &due)
        table_change_remove_snapshot(change, head->id);
    VECTOR_FREE(&due);
}

void expire_snapshots(struct fiber *fiber, const struct table *table, struct retention retention,
                      struct table_change *change)
{
    if (!table_owns_files(table))
        return;
    retention.age_ms = table_number(table, "history.expire.max-snapshot-age-ms", retention.age_ms);
    struct expiry expiry = {fiber, table, retention,
                            NEW_ARRAY(enum standing, table->snapshots.count + 1)};
    json_t *refs = table_part(table, "refs");
    keep_branch(&expiry, json_object_get(refs, MAIN_BRANCH),
                table_snapshot(table, table->snapshot_id), 1);
    const char *name = NULL;
    json_t *ref = NULL;
    json_object_foreach (refs, name, ref)
        if (strcmp(name, MAIN_BRANCH) != 0)
            keep_ref(&expiry, name, ref, change);
    remove_oldest(&expiry, change);
    memory_free(expiry.standings);
}

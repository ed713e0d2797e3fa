#include "src/iceberg/lane.h"

#include "src/reactor/probe.h"

struct planned_source {
    struct field_schema key;
    struct field_schema value;
    const struct row_plan *plan;
    bool is_on_trial;   /* the plan is not for the table, since no record has borne it out yet */
    struct slice fault; /* null unless the table cannot have its columns */
};

void lane_free(struct lane *lane)
{
    row_files_destroy(lane->files);
    target_release(lane->target);
    arena_free(&lane->arena);
    VECTOR_FREE(&lane->plans);
    writer_free(&lane->shipped);
    writer_free(&lane->keys);
}

static void take_turn(void *context)
{
    fiber_yield_if_due(context);
}

static struct effort *effort_of(struct lane *lane)
{
    lane->effort.pause = take_turn;
    lane->effort.context = lane->chore->fiber;
    return &lane->effort;
}

static enum status upload_one(struct lane *lane)
{
    struct chore *chore = lane->chore;
    const struct feed *feed = lane->feed;
    CHECK(lane->target != NULL);
    const struct table_place *place = &lane->target->place;
    AUTO(arena_free) struct arena arena = {0};
    AUTO(chain_free) struct chain contents = {0};
    struct data_file file;
    row_files_take(lane->files, effort_of(lane), &arena, &contents, &file);
    const struct slice name = arena_format(
        &arena, "%s%020lld-%llx-%llx.parquet",
        folder_of_epoch(lane->target, feed, feed->epoch).text, (long long)feed->tip.offset,
        (unsigned long long)feed->chain, (unsigned long long)feed_new_stamp(feed));
    const struct slice key = arena_format(&arena, "%s%.*s", place->key, SLICE_PRINT(name));
    if (key.size >= OBJECT_KEY_SIZE)
        return FAIL(&chore->error, STATUS_TOO_LARGE, "the table's location is too long");
    write_bytes(&lane->keys, slice_make(key.data, key.size + 1));
    TRY(bucket_put(chore->fiber, place->bucket, (const char *)key.data, &contents, &chore->error));
    file.uri = arena_format(&arena, "%s%.*s", place->uri, SLICE_PRINT(name));
    data_file_write(&lane->shipped, &file);
    lane->shipped_count++;
    struct iceberg_counts *counts = &chore->iceberg->counts;
    counts->rows += lane->kind == TABLE_OF_ROWS ? file.row_count : 0;
    counts->files += lane->kind == TABLE_OF_ROWS;
    counts->dead_letter_files += lane->kind == TABLE_OF_DEAD_LETTERS;
    counts->file_bytes += file.size;
    return STATUS_OK;
}

static enum status upload_all(struct lane *lane)
{
    while (lane->files != NULL && row_files_count(lane->files) > 0)
        TRY(upload_one(lane));
    row_files_destroy(lane->files);
    lane->files = NULL;
    return STATUS_OK;
}

/* Takes the reference. The open files and the plans are of the layout before. */
static enum status aim_at(struct lane *lane, struct target *target)
{
    struct target *old = lane->target;
    enum status status = STATUS_OK;
    if (old != NULL && !uuid_equal(old->table, target->table))
        status = FAIL(&lane->chore->error, STATUS_IO, "its table has just been replaced");
    else if (old != target)
        status = upload_all(lane);
    if (status != STATUS_OK || old == target) {
        target_release(target);
        return status;
    }
    PROBE(lane->chore->iceberg->shard, old != NULL, "table evolves within a burst");
    lane->target = target;
    lane->plans.count = 0;
    target_release(old);
    return STATUS_OK;
}

static bool has_schema(const struct field_mode *mode, const struct field_schema *schema)
{
    return mode->coding < CODING_SCHEMA_ID_PREFIX || schema->model != NULL;
}

/* STATUS_EXISTS where the source's columns cannot be the table's. */
static enum status fit_table(struct lane *lane, const struct row_source *source,
                             const struct row_plan **plan)
{
    struct chore *chore = lane->chore;
    struct column columns;
    if (row_columns(source, effort_of(lane), &lane->arena, &columns, &chore->error) != STATUS_OK)
        return STATUS_EXISTS;
    struct target *target = NULL;
    TRY(target_find(chore, lane->feed->outlet, lane->kind, &columns,
                    has_schema(&source->mode.key, &source->key) &&
                        has_schema(&source->mode.value, &source->value),
                    &target));
    TRY(aim_at(lane, target));
    return row_plan_make(source, &lane->target->layout, effort_of(lane), &lane->arena, plan,
                         &chore->error) == STATUS_OK
               ? STATUS_OK
               : STATUS_EXISTS;
}

static bool is_same_schema(struct field_schema a, struct field_schema b)
{
    return a.model == b.model && a.message == b.message;
}

/* Where no record names its schema, every record would fail alike: the topic is misconfigured. */
static bool may_be_blamed(const struct row_source *source)
{
    return source->is_guessed ||
           (source->mode.key.coding == CODING_SCHEMA_ID_PREFIX && source->key.model != NULL) ||
           (source->mode.value.coding == CODING_SCHEMA_ID_PREFIX && source->value.model != NULL);
}

static struct planned_source *recall_plan(const struct lane *lane, const struct row_source *source)
{
    VECTOR_FOR_EACH (planned, &lane->plans)
        if (is_same_schema(planned->key, source->key) &&
            is_same_schema(planned->value, source->value))
            return planned;
    return NULL;
}

static struct planned_source *keep_plan(struct lane *lane, const struct row_source *source,
                                        const struct row_plan *plan)
{
    struct planned_source *planned = recall_plan(lane, source);
    if (planned == NULL) {
        VECTOR_PUSH(&lane->plans, (struct planned_source){0});
        planned = &VECTOR_LAST(&lane->plans);
    }
    *planned = (struct planned_source){source->key, source->value, plan};
    if (plan == NULL)
        planned->fault = arena_copy(&lane->arena, slice_from_string(lane->chore->error.message));
    return planned;
}

static enum status plan_for_table(struct lane *lane, const struct row_source *source,
                                  const struct planned_source **found)
{
    const struct row_plan *plan = NULL;
    const enum status status = fit_table(lane, source, &plan);
    if (status != STATUS_EXISTS || !may_be_blamed(source))
        TRY(status);
    *found = keep_plan(lane, source, status == STATUS_OK ? plan : NULL);
    return STATUS_OK;
}

static const struct planned_source *plan_trial(struct lane *lane, const struct row_source *source)
{
    const struct row_plan *plan = NULL;
    const bool is_made = row_plan_make_alone(source, effort_of(lane), &lane->arena, &plan,
                                             &lane->chore->error) == STATUS_OK;
    struct planned_source *planned = keep_plan(lane, source, is_made ? plan : NULL);
    planned->is_on_trial = is_made;
    return planned;
}

/* A table never loses a column, so bytes that only look framed must not give it one. */
enum status lane_add(struct lane *lane, const struct row_source *source,
                     const struct record *record, bool has_append_time, bool *is_row)
{
    struct chore *chore = lane->chore;
    const struct planned_source *planned = recall_plan(lane, source);
    *is_row = false;
    if (planned == NULL && may_be_blamed(source))
        planned = plan_trial(lane, source);
    if (planned != NULL && planned->is_on_trial &&
        row_check(planned->plan, record, effort_of(lane), &chore->error) != STATUS_OK)
        return STATUS_OK;
    if (planned == NULL || planned->is_on_trial)
        TRY(plan_for_table(lane, source, &planned));
    if (!slice_is_null(planned->fault))
        return FAIL(&chore->error, STATUS_OK, "%.*s", SLICE_PRINT(planned->fault));
    if (lane->files == NULL)
        lane->files = row_files_create(&lane->target->layout, lane->feed->partition->index,
                                       burst_memory_limit(chore->iceberg->shard));
    *is_row = row_files_add(lane->files, planned->plan, record, has_append_time, effort_of(lane),
                            &chore->error) == STATUS_OK;
    return STATUS_OK;
}

size_t lane_memory(const struct lane *lane)
{
    return (lane->files != NULL ? row_files_memory(lane->files) : 0) + lane->arena.used;
}

size_t lane_file_count(const struct lane *lane)
{
    return (lane->files != NULL ? row_files_count(lane->files) : 0) + lane->shipped_count;
}

enum status lane_ship(struct lane *lane, const struct row_source *source, struct shipment *shipment)
{
    const struct planned_source *planned = NULL;
    if (lane->target == NULL && source != NULL)
        TRY(plan_for_table(lane, source, &planned));
    TRY(upload_all(lane));
    *shipment = (struct shipment){lane->target != NULL ? lane->target->table : (struct uuid){0},
                                  lane->shipped_count, writer_slice(&lane->shipped)};
    return STATUS_OK;
}

void lane_delete_files(struct lane *lane)
{
    struct error ignored;
    /* With no upload done, the bucket is likely down. */
    if (lane->shipped_count > 0)
        (void)!bucket_delete(lane->chore->fiber, lane->target->place.bucket,
                             writer_slice(&lane->keys), &ignored);
}

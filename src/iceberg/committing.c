/* One commit to a topic's table: the files of the deliveries that follow its marks, and new marks.
 */
#include "src/cluster/storage_mode.h"
#include "src/iceberg/keeper.h"
#include "src/reactor/probe.h"

/* A copy of a berth's deliveries, from before the table was loaded. */
struct offer {
    int32_t partition;
    struct slice deliveries;
    uint64_t stamp;
    bool is_refused;
};

struct commit {
    struct chore *chore;
    struct keeper *keeper;
    VECTOR(struct offer) offers;
    struct table *table; /* NULL where there is none */
    struct marks marks;
    bool has_moved;
    struct file_list rows;
    struct table *dead_letter_table;
    bool has_sought_dead_letter_table;
    struct writer dead_letters;
    size_t dead_letter_count;
};

static void commit_free(struct commit *commit)
{
    VECTOR_FREE(&commit->offers);
    table_free(commit->table);
    table_free(commit->dead_letter_table);
    marks_free(&commit->marks);
    file_list_free(&commit->rows);
    writer_free(&commit->dead_letters);
}

static enum status load(struct chore *chore, enum table_kind kind, struct table **table)
{
    const enum status status = table_load(chore->fiber, chore->iceberg->tables,
                                          chore_table_name(chore, kind).text, table, &chore->error);
    if (status == STATUS_OK && table_is_closed(*table))
        table_drop_reference(table);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static bool is_table(const struct table *table, struct uuid id)
{
    return table != NULL && uuid_equal(table_id(table), id);
}

/* A restored topic goes on from the marks of the last topic that had its archive. */
static enum status read_marks(struct chore *chore, const struct table *table, struct marks *marks)
{
    struct uuid predecessor = topic_archive_id(chore->topic);
    const struct slice own = table_property(table, progress_property(chore->topic->id).text);
    if (!slice_is_null(own))
        return marks_parse(own, marks, &chore->error);
    const struct slice heir = table_property(table, lineage_property(predecessor).text);
    if (!slice_is_null(heir) && !uuid_parse(heir, &predecessor))
        return FAIL(&chore->error, STATUS_CORRUPT, "its weir.lineage property is malformed");
    TRY(marks_parse(table_property(table, progress_property(predecessor).text), marks,
                    &chore->error));
    VECTOR_FOR_EACH (mark, marks)
        mark->epoch = EPOCH_INHERITED;
    return STATUS_OK;
}

static void tell_marks(struct keeper *keeper, const struct marks *marks)
{
    keeper->knows_table = true;
    keeper->marks.count = 0;
    VECTOR_FOR_EACH (mark, marks)
        VECTOR_PUSH(&keeper->marks, *mark);
}

static enum status accept(struct commit *commit, struct offer *offer,
                          const struct delivery *delivery)
{
    const struct shipment *dead_letters = &delivery->dead_letters;
    if (dead_letters->count > 0 && !commit->has_sought_dead_letter_table) {
        commit->has_sought_dead_letter_table = true;
        TRY(load(commit->chore, TABLE_OF_DEAD_LETTERS, &commit->dead_letter_table));
    }
    const struct mark mark = marks_get(&commit->marks, offer->partition);
    offer->is_refused =
        delivery->previous_stamp != mark.stamp ||
        (mark.stamp != 0 && delivery->mark.epoch < mark.epoch) ||
        !is_table(commit->table, delivery->rows.table) ||
        (dead_letters->count > 0 && !is_table(commit->dead_letter_table, dead_letters->table)) ||
        !file_list_add(&commit->rows, &delivery->rows);
    if (offer->is_refused)
        return STATUS_OK;
    write_bytes(&commit->dead_letters, dead_letters->files);
    commit->dead_letter_count += dead_letters->count;
    marks_set(&commit->marks, offer->partition, delivery->mark);
    commit->has_moved = true;
    return STATUS_OK;
}

/* Those after the one that made the mark, or all where none did. */
static struct reader deliveries_to_land(const struct offer *offer, struct mark mark)
{
    struct reader reader = reader_make(offer->deliveries);
    while (reader.left > 0)
        if (delivery_read(&reader).mark.stamp == mark.stamp)
            return reader;
    return reader_make(offer->deliveries);
}

static enum status consider(struct commit *commit, struct offer *offer)
{
    struct reader reader = deliveries_to_land(offer, marks_get(&commit->marks, offer->partition));
    PROBE(commit->chore->iceberg->shard, reader.left < offer->deliveries.size,
          "delivery found to have landed");
    while (reader.left > 0 && !offer->is_refused) {
        const struct delivery delivery = delivery_read(&reader);
        TRY(accept(commit, offer, &delivery));
        fiber_yield_if_due(commit->chore->fiber);
    }
    return STATUS_OK;
}

static enum status append(struct commit *commit, struct slice debt)
{
    struct chore *chore = commit->chore;
    const struct uuid archive = topic_archive_id(chore->topic);
    const struct property_name progress = progress_property(chore->topic->id);
    const struct property_name lineage = lineage_property(archive);
    const struct uuid_text owner = uuid_format(chore->topic->id);
    AUTO(writer_free) struct writer marks = {0};
    marks_format(&commit->marks, &marks);
    struct table_setting settings[5] = {
        {progress.text, writer_slice(&marks)},
        {OWNER_PROPERTY, slice_from_string(owner.text)},
        {SOURCE_PROPERTY, source_after_commit(commit->table, chore->topic, &commit->rows.arena)}};
    size_t count = 3;
    if (!uuid_equal(archive, chore->topic->id))
        settings[count++] = (struct table_setting){lineage.text, slice_from_string(owner.text)};
    if (debt.size > 0)
        settings[count++] = (struct table_setting){DEBT_PROPERTY, debt};
    const struct table_addition addition = {{commit->rows.files.items, commit->rows.files.count},
                                            {settings, count}};
    TRY(table_append(chore->fiber, chore->iceberg->tables, commit->table, &addition,
                     &chore->error));
    chore->iceberg->counts.commits++;
    return STATUS_OK;
}

static enum status pay(struct commit *commit, struct slice debt)
{
    struct keeper *keeper = commit->keeper;
    if (debt.size == 0 || slice_equal(debt, keeper->paid_debt))
        return STATUS_OK;
    TRY(debt_pay(commit->chore, commit->table, debt));
    slice_free(&keeper->paid_debt);
    keeper->paid_debt = slice_clone(debt);
    return STATUS_OK;
}

static void settle_offers(const struct commit *commit)
{
    struct keeper *keeper = commit->keeper;
    tell_marks(keeper, &commit->marks);
    VECTOR_FOR_EACH (offer, &commit->offers) {
        if (offer->is_refused)
            keeper->berths.items[offer->partition].refused_stamp = offer->stamp;
        keeper_release(keeper, offer->partition, offer->stamp);
    }
    keeper->held_since = commit->chore->iceberg->shard->now;
}

/* Feeds hear of marks only once the dead letters below them are in their table too. */
enum status committing_run(struct chore *chore, struct keeper *keeper)
{
    AUTO(commit_free) struct commit commit = {chore, keeper};
    VECTOR_FOR_EACH (berth, &keeper->berths)
        if (berth->held_stamp != 0)
            VECTOR_PUSH(&commit.offers,
                        (struct offer){(int32_t)(berth - keeper->berths.items),
                                       arena_copy(&commit.rows.arena, berth->deliveries),
                                       berth->held_stamp});
    TRY(load(chore, TABLE_OF_ROWS, &commit.table));
    if (commit.table != NULL) {
        TRY(read_marks(chore, commit.table, &commit.marks));
        TRY(pay(&commit, table_property(commit.table, DEBT_PROPERTY)));
    }
    tell_marks(keeper, &commit.marks);
    VECTOR_FOR_EACH (offer, &commit.offers)
        TRY(consider(&commit, offer));
    AUTO(writer_free) struct writer debt = {0};
    if (commit.dead_letter_count > 0)
        TRY(debt_record(chore, commit.table,
                        &(struct shipment){table_id(commit.dead_letter_table),
                                           commit.dead_letter_count,
                                           writer_slice(&commit.dead_letters)},
                        &debt));
    if (commit.has_moved)
        TRY(append(&commit, writer_slice(&debt)));
    TRY(pay(&commit, writer_slice(&debt)));
    settle_offers(&commit);
    return STATUS_OK;
}

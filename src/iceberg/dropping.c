/* Drops the tables of deleted topics, while this node leads the controller. A new topic of the same
 * name writes nothing until that is done. */
#include "src/cluster/storage_mode.h"
#include "src/iceberg/internal.h"

/* Brokers hear of a deletion, and end their work on the table, well within this. */
#define SETTLING_TIME (2 * SECOND)
#define LOOK_INTERVAL (250 * MILLISECOND)

#define SEVERAL_SOURCES "several"

/* A source is an archive's id, which a restored topic shares with the one that it was. A table
 * without a commit has no rows of anyone's. */
static bool has_only(const struct table *table, struct uuid archive)
{
    const struct slice source = table_property(table, SOURCE_PROPERTY);
    return slice_is_null(source) ? !table_has_snapshot(table)
                                 : slice_equal_string(source, uuid_format(archive).text);
}

struct slice source_after_commit(const struct table *table, const struct topic *topic,
                                 struct arena *arena)
{
    const struct uuid archive = topic_archive_id(topic);
    return has_only(table, archive) ? arena_format(arena, "%s", uuid_format(archive).text)
                                    : SLICE_LITERAL(SEVERAL_SOURCES);
}

static bool is_owned(const struct table *table, const struct purge *drop)
{
    const struct slice writer = table_property(table, OWNER_PROPERTY);
    return has_only(table, drop->archive) &&
           (slice_is_null(writer) || slice_equal_string(writer, uuid_format(drop->topic).text));
}

static enum status drop_table(struct chore *chore, const struct purge *drop, enum table_kind kind)
{
    struct tables *tables = chore->iceberg->tables;
    const struct table_name name =
        table_name_of(chore->image, slice_from_string(drop->name), kind == TABLE_OF_DEAD_LETTERS);
    AUTO(table_drop_reference) struct table *table = NULL;
    const enum status status = table_load(chore->fiber, tables, name.text, &table, &chore->error);
    if (status != STATUS_OK)
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    if (!is_owned(table, drop)) {
        shard_log(chore->iceberg->shard, LOG_WARN, "iceberg",
                  "the table %s stays, since it has other rows than the deleted topic's",
                  name.text);
        return STATUS_OK;
    }
    /* Another node may have finished meanwhile, and a new topic have made this table. */
    AUTO(arena_free) struct arena arena = {0};
    struct cluster *cluster = chore->iceberg->cluster;
    if (cluster_submit(chore->fiber, cluster, &(struct command){COMMAND_BARRIER}, &arena,
                       &chore->error) != KAFKA_NONE)
        return STATUS_IO;
    VECTOR_FOR_EACH (pending, &cluster->image->table_drops)
        if (uuid_equal(pending->topic, drop->topic))
            return table_remove(chore->fiber, tables, table, &chore->error);
    return STATUS_OK;
}

static enum status drop_tables(struct chore *chore, const struct purge *drop)
{
    TRY(drop_table(chore, drop, TABLE_OF_DEAD_LETTERS));
    TRY(drop_table(chore, drop, TABLE_OF_ROWS));
    AUTO(arena_free) struct arena arena = {0};
    struct command command = {COMMAND_FINISH_TABLE_DROP, .id = drop->topic};
    return cluster_submit(chore->fiber, chore->iceberg->cluster, &command, &arena, &chore->error) ==
                   KAFKA_NONE
               ? STATUS_OK
               : STATUS_IO;
}

static bool holds_office(const struct cluster *cluster)
{
    const struct replica *controller = cluster_controller_replica(cluster);
    return tables_are_enabled(cluster->image) && !cluster->stopping && controller != NULL &&
           replica_is_leader(controller);
}

static void drop_all(struct fiber *fiber, struct iceberg *iceberg, struct slice *trouble)
{
    AUTO(chore_end) struct chore chore = {fiber, iceberg, image_retain(iceberg->cluster->image)};
    fiber_sleep(fiber, SETTLING_TIME);
    VECTOR_FOR_EACH (drop, &chore.image->table_drops) {
        if (fiber_is_cancelled(fiber) || !holds_office(iceberg->cluster))
            return;
        if (drop_tables(&chore, drop) != STATUS_OK && !fiber_is_cancelled(fiber) &&
            trouble_set(trouble, chore.error.message))
            shard_log(iceberg->shard, LOG_WARN, "iceberg", "cannot drop the table of %s: %s",
                      drop->name, chore.error.message);
    }
}

void dropping_keep_watch(struct fiber *fiber, void *argument)
{
    struct iceberg *iceberg = argument;
    const struct cluster *cluster = iceberg->cluster;
    AUTO(slice_free) struct slice trouble = {0};
    while (!fiber_is_cancelled(fiber)) {
        if (cluster->image == NULL || cluster->image->table_drops.count == 0)
            condition_wait(fiber, &iceberg->changed);
        else if (holds_office(cluster))
            drop_all(fiber, iceberg, &trouble);
        else
            fiber_sleep(fiber, LOOK_INTERVAL);
    }
}

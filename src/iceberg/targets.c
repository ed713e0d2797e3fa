/* What a shard remembers of the tables that it writes files for. Being out of date does no harm:
 * files of an older schema or spec stay valid, and a table that was replaced refuses them. */
#include "src/iceberg/internal.h"
#include "src/iceberg/schemas.h"

#define DEAD_LETTER_SPEC "(hour(redpanda.timestamp))"

struct outlet *outlet_join(struct iceberg *iceberg, struct uuid topic)
{
    struct outlet *outlet = map_get(&iceberg->outlets_by_topic, SLICE_OF(topic));
    if (outlet == NULL) {
        outlet = NEW(struct outlet);
        *outlet = (struct outlet){.topic = topic, .preparing = {1}};
        map_insert(&iceberg->outlets_by_topic, SLICE_OF(outlet->topic), outlet);
    }
    outlet->references++;
    return outlet;
}

void outlet_leave(struct iceberg *iceberg, struct outlet *outlet)
{
    if (--outlet->references > 0)
        return;
    map_remove(&iceberg->outlets_by_topic, SLICE_OF(outlet->topic));
    outlet_forget_targets(outlet);
    for (size_t side = 0; side < ARRAY_COUNT(outlet->latest); side++) {
        schema_release(outlet->latest[side].schema);
        slice_free(&outlet->latest[side].subject);
    }
    memory_free(outlet);
    if (iceberg->outlets_by_topic.count == 0)
        schemas_forget(iceberg);
}

void outlet_forget_targets(struct outlet *outlet)
{
    for (size_t kind = 0; kind < TABLE_KIND_COUNT; kind++) {
        target_release(outlet->targets[kind]);
        outlet->targets[kind] = NULL;
    }
}

void target_release(struct target *target)
{
    if (target == NULL || --target->references > 0)
        return;
    arena_free(&target->arena);
    memory_free(target);
}

static const char *copy_text(struct arena *arena, const char *text)
{
    return (const char *)arena_copy(arena, slice_from_string(text)).data;
}

/* The table's whole metadata would cost far more to keep. */
static enum status copy_table(struct target *target, const struct table *table, struct error *error)
{
    const struct table_place place = table_place(table);
    struct arena *arena = &target->arena;
    target->table = table_id(table);
    target->place =
        (struct table_place){{place.bucket.store, copy_text(arena, place.bucket.location)},
                             copy_text(arena, place.key),
                             copy_text(arena, place.uri)};
    AUTO(json_drop) json_t *schema = layout_schema_json(table_layout(table));
    AUTO(json_drop) json_t *spec = layout_spec_json(table_layout(table));
    return layout_parse(schema, spec, arena, &target->layout, error);
}

static struct slice spec_of(const struct chore *chore, enum table_kind kind)
{
    const struct config_resolved found =
        config_resolve(chore->topic->config, chore->image->config, TOPIC_ICEBERG_PARTITION_SPEC);
    return slice_from_string(kind == TABLE_OF_ROWS ? config_string(found.config, found.id)
                                                   : DEAD_LETTER_SPEC);
}

static bool grants(const struct target *target, const struct table_wish *wish)
{
    AUTO(arena_free) struct arena arena = {0};
    struct column evolved;
    int32_t last_id = INT32_MAX / 2;
    bool has_changed = false;
    return columns_evolve(&target->layout.root, wish->columns, &last_id, &arena, &evolved,
                          &has_changed, NULL) == STATUS_OK &&
           !has_changed &&
           (wish->may_lack_spec_columns || target->layout.spec.fields.count == wish->spec->count);
}

static enum status prepare(struct chore *chore, struct outlet *outlet, enum table_kind kind,
                           const struct table_wish *wish)
{
    const struct target *known = outlet->targets[kind];
    const struct slice spec = spec_of(chore, kind);
    if (known != NULL && known->config_index == chore->image->config_index &&
        slice_equal(known->spec, spec) && grants(known, wish))
        return STATUS_OK;
    const struct table_name name = chore_table_name(chore, kind);
    AUTO(table_drop_reference) struct table *table = NULL;
    TRY(table_prepare(chore->fiber, chore->iceberg->tables, name.text, wish, &table,
                      &chore->error));
    struct target *target = NEW(struct target);
    *target = (struct target){1, .config_index = chore->image->config_index};
    target->spec = arena_copy(&target->arena, spec);
    const enum status status = copy_table(target, table, &chore->error);
    target_release(status == STATUS_OK ? outlet->targets[kind] : target);
    if (status == STATUS_OK)
        outlet->targets[kind] = target;
    return status;
}

enum status target_find(struct chore *chore, struct outlet *outlet, enum table_kind kind,
                        const struct column *columns, bool has_every_column, struct target **target)
{
    struct spec_terms terms;
    CHECK(partition_spec_parse(spec_of(chore, kind), &terms));
    semaphore_acquire(chore->fiber, &outlet->preparing);
    const enum status status =
        prepare(chore, outlet, kind, &(struct table_wish){columns, &terms, !has_every_column});
    semaphore_release(&outlet->preparing);
    if (status != STATUS_OK)
        return status;
    *target = outlet->targets[kind];
    (*target)->references++;
    return STATUS_OK;
}

struct object_key folder_of_epoch(const struct target *target, const struct feed *feed,
                                  int32_t epoch)
{
    return object_key_format("data/%s/%s/%d/%d/", uuid_format(target->table).text,
                             uuid_format(feed->outlet->topic).text, feed->partition->index, epoch);
}

/* What creation, requirements and updates mean, about as strictly as Iceberg's Java library has it.
 */
#include "sim/catalog/internal.h"
#include "src/base/uuid.h"

#define EXPECT(catalog, condition, what)                                                           \
    ((condition) ? (void)0 : sim_fail((catalog)->world, "a commit to the catalog %s", what))

static void put_number(json_t *object, const char *name, int64_t number)
{
    json_object_set_new(object, name, json_integer(number));
}

static const char *const id_names[] = {"id", "element-id", "key-id", "value-id"};

/* Adds `shift` to each column's id, and gives the greatest. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the schema
static int64_t shift_ids(json_t *type, int64_t shift)
{
    static const char *const inner_names[] = {"type", "element", "key", "value"};
    int64_t greatest = 0;
    for (size_t number = 0; json_is_object(type) && number < ARRAY_COUNT(id_names); number++) {
        if (json_object_get(type, id_names[number]) != NULL)
            put_number(type, id_names[number], number_in(type, id_names[number]) + shift);
        const int64_t inner = shift_ids(json_object_get(type, inner_names[number]), shift);
        greatest = MAX(MAX(greatest, inner), number_in(type, id_names[number]));
    }
    ELEMENTS_FOR_EACH (field, type, "fields") {
        const int64_t inner = shift_ids(field, shift);
        greatest = MAX(greatest, inner);
    }
    return greatest;
}

static void note_partition_ids(json_t *metadata, const json_t *spec)
{
    ELEMENTS_FOR_EACH (field, spec, "fields")
        if (number_in(field, "field-id") > number_in(metadata, "last-partition-id"))
            put_number(metadata, "last-partition-id", number_in(field, "field-id"));
}

json_t *catalog_first_metadata(struct sim_catalog *catalog, const json_t *request,
                               const char *location)
{
    json_t *schema = json_deep_copy(json_object_get(request, "schema"));
    json_t *spec = json_deep_copy(json_object_get(request, "partition-spec"));
    json_t *properties = json_deep_copy(json_object_get(request, "properties"));
    EXPECT(catalog, schema != NULL && spec != NULL && string_is(properties, "format-version", "2"),
           "makes no table of format 2");
    json_object_del(properties, "format-version");
    const int64_t shift = catalog->renumbers_columns ? 3 : 0;
    ELEMENTS_FOR_EACH (field, spec, "fields")
        put_number(field, "source-id", number_in(field, "source-id") + shift);
    put_number(schema, "schema-id", 0);
    put_number(spec, "spec-id", 0);
    json_t *metadata = json_pack(
        "{si ss ss si sI sI s[o] si s[o] si si so s[{si s[]}] si s{} s[] s[] s[]}",
        "format-version", 2, "table-uuid",
        uuid_format(uuid_generate(sim_random(catalog->world))).text, "location", location,
        "last-sequence-number", 0, "last-updated-ms", (json_int_t)catalog_time_ms(catalog),
        "last-column-id", (json_int_t)shift_ids(schema, shift), "schemas", schema,
        "current-schema-id", 0, "partition-specs", spec, "default-spec-id", 0, "last-partition-id",
        999, "properties", properties, "sort-orders", "order-id", 0, "fields",
        "default-sort-order-id", 0, "refs", "snapshots", "snapshot-log", "metadata-log");
    note_partition_ids(metadata, spec);
    return metadata;
}

static bool holds(const struct sim_catalog *catalog, const json_t *metadata,
                  const json_t *requirement)
{
    static const char *const kinds[][3] = {
        {"assert-table-uuid", "uuid", "table-uuid"},
        {"assert-current-schema-id", "current-schema-id", "current-schema-id"},
        {"assert-last-assigned-field-id", "last-assigned-field-id", "last-column-id"},
        {"assert-default-spec-id", "default-spec-id", "default-spec-id"},
        {"assert-last-assigned-partition-id", "last-assigned-partition-id", "last-partition-id"},
    };
    for (size_t number = 0; number < ARRAY_COUNT(kinds); number++)
        if (string_is(requirement, "type", kinds[number][0]))
            return json_equal(json_object_get(requirement, kinds[number][1]),
                              json_object_get(metadata, kinds[number][2]));
    EXPECT(catalog, string_is(requirement, "type", "assert-ref-snapshot-id"),
           "has an unknown requirement");
    const json_t *ref =
        json_object_get(json_object_get(metadata, "refs"), string_in(requirement, "ref"));
    return json_equal(json_object_get(requirement, "snapshot-id"),
                      json_object_get(ref, "snapshot-id") ?: json_null());
}

bool catalog_requirements_hold(const struct sim_catalog *catalog, const json_t *metadata,
                               const json_t *requirements)
{
    for (size_t place = 0; place < json_array_size(requirements); place++)
        if (!holds(catalog, metadata, json_array_get(requirements, place)))
            return false;
    return true;
}

/* A schema's or a spec's id is the catalog's to give. */
static void add_new(json_t *array, const char *id_name, const json_t *element)
{
    json_t *copy = json_deep_copy(element);
    put_number(copy, id_name, (int64_t)json_array_size(array));
    json_array_append_new(array, copy);
}

static int64_t choose(const struct sim_catalog *catalog, const json_t *array, const char *id_name,
                      const json_t *update)
{
    const json_t *chosen = number_in(update, id_name) == -1
                               ? json_array_get(array, json_array_size(array) - 1)
                               : element_with(array, id_name, number_in(update, id_name));
    EXPECT(catalog, chosen != NULL, "chooses something that the table lacks");
    return number_in(chosen, id_name);
}

static bool add_snapshot(json_t *metadata, const json_t *snapshot)
{
    if (number_in(snapshot, "sequence-number") <= number_in(metadata, "last-sequence-number"))
        return false;
    json_array_append_new(json_object_get(metadata, "snapshots"), json_deep_copy(snapshot));
    put_number(metadata, "last-sequence-number", number_in(snapshot, "sequence-number"));
    if (number_in(snapshot, "timestamp-ms") > number_in(metadata, "last-updated-ms"))
        put_number(metadata, "last-updated-ms", number_in(snapshot, "timestamp-ms"));
    return true;
}

static void set_ref(const struct sim_catalog *catalog, json_t *metadata, const json_t *update)
{
    const json_int_t id =
        choose(catalog, json_object_get(metadata, "snapshots"), "snapshot-id", update);
    json_t *ref = json_deep_copy(update);
    json_object_del(ref, "action");
    json_object_del(ref, "ref-name");
    json_object_set_new(json_object_get(metadata, "refs"), string_in(update, "ref-name"), ref);
    if (!string_is(update, "ref-name", "main"))
        return;
    put_number(metadata, "current-snapshot-id", id);
    json_array_append_new(json_object_get(metadata, "snapshot-log"),
                          json_pack("{sI sI}", "snapshot-id", id, "timestamp-ms",
                                    (json_int_t)number_in(metadata, "last-updated-ms")));
}

static void remove_ref(json_t *metadata, const char *name)
{
    if (strcmp(name, "main") == 0)
        json_object_del(metadata, "current-snapshot-id");
    json_object_del(json_object_get(metadata, "refs"), name);
}

/* As in Java, a ref that was set meanwhile goes with its snapshot. */
static void remove_snapshot(json_t *metadata, int64_t id)
{
    json_t *log = json_object_get(metadata, "snapshot-log");
    while (element_with(log, "snapshot-id", id) != NULL)
        json_array_remove(log, 0);
    ELEMENTS_FOR_EACH (snapshot, metadata, "snapshots")
        if (number_in(snapshot, "snapshot-id") == id)
            json_array_remove(json_object_get(metadata, "snapshots"), snapshot_place);
    AUTO(json_drop) json_t *refs = json_copy(json_object_get(metadata, "refs"));
    const char *name = NULL;
    json_t *ref = NULL;
    json_object_foreach (refs, name, ref)
        if (number_in(ref, "snapshot-id") == id)
            remove_ref(metadata, name);
}

static bool apply(const struct sim_catalog *catalog, json_t *metadata, const json_t *update)
{
    json_t *schemas = json_object_get(metadata, "schemas");
    json_t *specs = json_object_get(metadata, "partition-specs");
    if (string_is(update, "action", "add-snapshot"))
        return add_snapshot(metadata, json_object_get(update, "snapshot"));
    if (string_is(update, "action", "set-snapshot-ref")) {
        set_ref(catalog, metadata, update);
    } else if (string_is(update, "action", "remove-snapshot-ref")) {
        remove_ref(metadata, string_in(update, "ref-name"));
    } else if (string_is(update, "action", "remove-snapshots")) {
        ELEMENTS_FOR_EACH (id, update, "snapshot-ids")
            remove_snapshot(metadata, json_integer_value(id));
    } else if (string_is(update, "action", "add-schema")) {
        add_new(schemas, "schema-id", json_object_get(update, "schema"));
        const int64_t greatest = shift_ids(json_object_get(update, "schema"), 0);
        put_number(metadata, "last-column-id",
                   MAX(greatest, number_in(metadata, "last-column-id")));
    } else if (string_is(update, "action", "set-current-schema")) {
        put_number(metadata, "current-schema-id", choose(catalog, schemas, "schema-id", update));
    } else if (string_is(update, "action", "add-spec")) {
        add_new(specs, "spec-id", json_object_get(update, "spec"));
        note_partition_ids(metadata, json_object_get(update, "spec"));
    } else if (string_is(update, "action", "set-default-spec")) {
        put_number(metadata, "default-spec-id", choose(catalog, specs, "spec-id", update));
    } else {
        EXPECT(catalog, string_is(update, "action", "set-properties"), "has an unknown update");
        json_object_update(json_object_get(metadata, "properties"),
                           json_object_get(update, "updates"));
    }
    return true;
}

json_t *catalog_next_metadata(const struct sim_catalog *catalog, const json_t *metadata,
                              const json_t *updates)
{
    AUTO(json_drop) json_t *next = json_deep_copy(metadata);
    if (catalog_time_ms(catalog) > number_in(next, "last-updated-ms"))
        put_number(next, "last-updated-ms", catalog_time_ms(catalog));
    for (size_t place = 0; place < json_array_size(updates); place++)
        if (!apply(catalog, next, json_array_get(updates, place)))
            return NULL;
    return json_incref(next);
}

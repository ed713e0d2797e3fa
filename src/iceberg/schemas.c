#include "src/iceberg/schemas.h"

#include "src/config/text.h"
#include "src/schema/parsing.h"
#include "src/schema/subject_name.h"

/* An id that was deleted for good may be imported with another schema. */
#define SCHEMA_LIFE (300 * SECOND)

enum {
    SCHEMAS_MAX = 256
};

/* It belongs to shard 0 during the call. */
struct lookup {
    struct registry *registry;
    struct slice subject; /* null to go by the schema's id */
    size_t age;
    struct cached_schema *schema;
    enum status status;
    struct error *error;
};

static const struct shelved_version *find_version(const struct shelved_subject *subject, size_t age)
{
    for (size_t place = subject != NULL ? subject->versions.count : 0; place-- > 0;)
        if (!subject->versions.items[place]->is_deleted && age-- == 0)
            return subject->versions.items[place];
    return NULL;
}

static enum status find(struct lookup *lookup, const struct schema_shelf *shelf,
                        struct arena *arena, const struct shelved_schema **found)
{
    const struct cached_schema *schema = lookup->schema;
    if (slice_is_null(lookup->subject)) {
        const struct shelved_context *context = shelf_context(shelf, schema->context);
        /* As after a restore that the schemas have yet to follow. No record is at fault. */
        if (context == NULL || context->max_id == 0)
            return FAIL(
                lookup->error, STATUS_IO,
                "a record names schema %d, and the registry has none at all in context '%s'",
                schema->id, text_excerpt(schema->context).text);
        *found = context_schema(context, schema->id);
        return *found != NULL ? STATUS_OK
                              : FAIL(lookup->error, STATUS_NOT_FOUND,
                                     "the registry has no schema %d", schema->id);
    }
    const struct slice subject = subject_name_qualify(lookup->subject, schema->context, arena);
    const struct shelved_version *version =
        find_version(shelf_subject(shelf, subject), lookup->age);
    if (version == NULL)
        return FAIL(lookup->error, STATUS_NOT_FOUND, "the registry has no subject '%s'",
                    text_excerpt(subject).text);
    *found = version->schema;
    return STATUS_OK;
}

static enum status parse(struct lookup *lookup, struct registry_errand *errand)
{
    struct cached_schema *schema = lookup->schema;
    const struct schema_shelf *shelf = registry_read(errand);
    const struct shelved_schema *found = NULL;
    if (shelf == NULL)
        return FAIL(lookup->error, STATUS_IO, "%.*s", SLICE_PRINT(errand->message));
    TRY(find(lookup, shelf, errand->arena, &found));
    schema->id = found->id;
    return schema_parse(errand, shelf, found->context->name, &found->content, &schema->arena,
                        &schema->model)
               ? STATUS_OK
               : FAIL(lookup->error, STATUS_NOT_FOUND, "schema %d: %.*s", found->id,
                      SLICE_PRINT(errand->message));
}

static void look_up(struct fiber *fiber, void *argument)
{
    struct lookup *lookup = argument;
    AUTO(arena_free) struct arena arena = {0};
    AUTO(registry_errand_end)
    struct registry_errand errand =
        registry_errand_make(fiber, registry_of_first_shard(lookup->registry), &arena);
    lookup->status = parse(lookup, &errand);
}

static struct slice context_of(const struct chore *chore, struct arena *arena)
{
    const char *text = config_string(chore->topic->config, TOPIC_SCHEMA_REGISTRY_CONTEXT);
    return arena_copy(arena, context_name_of(slice_from_string(text), arena));
}

static enum status fetch(struct chore *chore, struct slice subject, size_t age, int32_t id,
                         struct cached_schema **fetched)
{
    struct cached_schema *schema = NEW(struct cached_schema);
    *schema = (struct cached_schema){1, .id = id, .fetched_at = chore->iceberg->shard->now};
    schema->context = context_of(chore, &schema->arena);
    struct lookup lookup = {chore->iceberg->registry, subject, age, schema, .error = &chore->error};
    fiber_call(chore->fiber, 0, look_up, &lookup);
    if (lookup.status == STATUS_OK)
        *fetched = schema;
    else
        schema_release(schema);
    return lookup.status;
}

void schema_release(struct cached_schema *schema)
{
    if (schema == NULL || --schema->references > 0)
        return;
    arena_free(&schema->arena);
    memory_free(schema);
}

static void forget(struct iceberg *iceberg, struct cached_schema *schema)
{
    link_remove(&schema->link);
    iceberg->schemas_size -= schema->arena.used;
    schema_release(schema);
}

void schemas_forget(struct iceberg *iceberg)
{
    LIST_FOR_EACH (schema, &iceberg->schemas, struct cached_schema, link)
        forget(iceberg, schema);
}

static struct cached_schema *recall(struct chore *chore, int32_t id)
{
    struct iceberg *iceberg = chore->iceberg;
    AUTO(arena_free) struct arena arena = {0};
    const struct slice context = context_of(chore, &arena);
    LIST_FOR_EACH (schema, &iceberg->schemas, struct cached_schema, link) {
        if (iceberg->shard->now - schema->fetched_at > SCHEMA_LIFE) {
            forget(iceberg, schema);
        } else if (schema->id == id && slice_equal(schema->context, context)) {
            list_move_to_end(&iceberg->schemas, &schema->link);
            schema->references++;
            return schema;
        }
    }
    return NULL;
}

enum status schema_by_id(struct chore *chore, int32_t id, struct cached_schema **schema)
{
    struct iceberg *iceberg = chore->iceberg;
    *schema = recall(chore, id);
    if (*schema != NULL)
        return STATUS_OK;
    TRY(fetch(chore, SLICE_NULL, 0, id, schema));
    (*schema)->references++;
    list_push(&iceberg->schemas, &(*schema)->link);
    iceberg->schemas_size += (*schema)->arena.used;
    while (iceberg->schemas.count > SCHEMAS_MAX ||
           iceberg->schemas_size > shard_memory_budget(iceberg->shard) / 128)
        forget(iceberg, LIST_FIRST(&iceberg->schemas, struct cached_schema, link));
    return STATUS_OK;
}

enum status schema_by_subject(struct chore *chore, struct latest_schema *latest,
                              struct slice subject, struct cached_schema **schema)
{
    const int64_t life =
        config_integer(chore->image->config, PROPERTY_ICEBERG_LATEST_SCHEMA_CACHE_TTL_MS);
    const enum status status = fetch(chore, subject, 0, 0, schema);
    if (status == STATUS_OK) {
        schema_release(latest->schema);
        slice_free(&latest->subject);
        *latest = (struct latest_schema){*schema, slice_clone(subject)};
    } else if (status != STATUS_IO || latest->schema == NULL ||
               !slice_equal(latest->subject, subject) ||
               chore->iceberg->shard->now - latest->schema->fetched_at >= life * MILLISECOND) {
        return status;
    }
    *schema = latest->schema;
    (*schema)->references++;
    return STATUS_OK;
}

enum status schema_by_age(struct chore *chore, struct slice subject, size_t age,
                          struct cached_schema **schema)
{
    return fetch(chore, subject, age, 0, schema);
}

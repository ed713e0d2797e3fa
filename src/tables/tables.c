/* The properties, and what every call does first and last. */
#include "src/base/crc32c.h"
#include "src/config/text.h"
#include "src/tables/internal.h"

#define FIRST_PAUSE (10 * MILLISECOND)

enum {
    /* The rest of a key is for the files in it. */
    FOLDER_SIZE_MAX = OBJECT_KEY_SIZE - 192,
    NAME_SIZE_MAX = 255,
};

/* The first five say which table a name means. */
static const enum property_id used_properties[] = {
    PROPERTY_ICEBERG_CATALOG_TYPE,
    PROPERTY_ICEBERG_CATALOG_BASE_LOCATION,
    PROPERTY_ICEBERG_DEFAULT_CATALOG_NAMESPACE,
    PROPERTY_ICEBERG_REST_CATALOG_ENDPOINT,
    PROPERTY_ICEBERG_REST_CATALOG_WAREHOUSE,
    PROPERTY_ICEBERG_REST_CATALOG_TRUST_FILE,
    PROPERTY_ICEBERG_REST_CATALOG_AUTHENTICATION_MODE,
    PROPERTY_ICEBERG_REST_CATALOG_TOKEN,
    PROPERTY_ICEBERG_REST_CATALOG_CLIENT_ID,
    PROPERTY_ICEBERG_REST_CATALOG_CLIENT_SECRET,
    PROPERTY_ICEBERG_REST_CATALOG_OAUTH2_SERVER_URI,
    PROPERTY_ICEBERG_REST_CATALOG_OAUTH2_SCOPE,
    PROPERTY_ICEBERG_REST_CATALOG_AWS_REGION,
    PROPERTY_ICEBERG_REST_CATALOG_AWS_SERVICE_NAME,
    PROPERTY_WEIR_ICEBERG_SNAPSHOT_RETENTION_MS,
    PROPERTY_WEIR_ICEBERG_SNAPSHOTS_MAX,
};

enum {
    IDENTIFYING_COUNT = 5
};

static void describe(const struct config *config, size_t count, struct writer *text)
{
    for (size_t number = 0; number < count; number++) {
        config_format(config, used_properties[number], text);
        write_u8(text, 0);
    }
}

static void catalog_release(struct table_catalog *catalog)
{
    if (catalog == NULL || --catalog->references > 0)
        return;
    config_destroy(catalog->config);
    writer_free(&catalog->description);
    slice_free(&catalog->rest.root);
    slice_free(&catalog->rest.separator);
    slice_free(&catalog->rest.token);
    memory_free(catalog);
}

struct tables *tables_create(struct shard *shard, struct objstore *store)
{
    struct tables *tables = NEW(struct tables);
    *tables = (struct tables){shard, store};
    tables_configure(tables, NULL);
    return tables;
}

void tables_destroy(struct tables *tables)
{
    catalog_release(tables->catalog);
    memory_free(tables);
}

void tables_configure(struct tables *tables, const struct config *config)
{
    struct writer description = {0};
    describe(config, ARRAY_COUNT(used_properties), &description);
    if (tables->catalog != NULL &&
        slice_equal(writer_slice(&description), writer_slice(&tables->catalog->description))) {
        writer_free(&description);
        return;
    }
    catalog_release(tables->catalog);
    tables->catalog = NEW(struct table_catalog);
    *tables->catalog =
        (struct table_catalog){1, config != NULL ? config_clone(config) : NULL, description};
}

static bool uses_rest(const struct config *config)
{
    return config_integer(config, PROPERTY_ICEBERG_CATALOG_TYPE) == CATALOG_REST;
}

static enum status need(const struct config *config, enum property_id id, const char *user,
                        struct error *error)
{
    return config_is_set(config, id)
               ? STATUS_OK
               : FAIL(error, STATUS_INVALID, "%s needs %s", user, property_get(id)->name);
}

static enum status check_rest(const struct config *config, struct error *error)
{
    const int64_t login = config_integer(config, PROPERTY_ICEBERG_REST_CATALOG_AUTHENTICATION_MODE);
    TRY(need(config, PROPERTY_ICEBERG_REST_CATALOG_ENDPOINT, "a REST catalog", error));
    if (strpbrk(config_string(config, PROPERTY_ICEBERG_REST_CATALOG_ENDPOINT), "?#") != NULL)
        return FAIL(error, STATUS_INVALID, "iceberg_rest_catalog_endpoint cannot have a query");
    if (login == CATALOG_LOGIN_BEARER)
        return need(config, PROPERTY_ICEBERG_REST_CATALOG_TOKEN, "a login by bearer", error);
    if (login == CATALOG_LOGIN_OAUTH2) {
        TRY(need(config, PROPERTY_ICEBERG_REST_CATALOG_CLIENT_ID, "a login by oauth2", error));
        return need(config, PROPERTY_ICEBERG_REST_CATALOG_CLIENT_SECRET, "a login by oauth2",
                    error);
    }
    AUTO(writer_free) struct writer bucket = {0};
    objstore_describe_bucket(config, &bucket);
    return login == CATALOG_LOGIN_SIGV4 && strncmp((const char *)bucket.data, "azure:", 6) == 0
               ? FAIL(error, STATUS_INVALID, "a login by aws_sigv4 cannot use Azure's credentials")
               : STATUS_OK;
}

static bool is_folder_name(struct slice name)
{
    return name.size > 0 && object_key_is_valid(name) && name.size <= NAME_SIZE_MAX &&
           memchr(name.data, '/', name.size) == NULL;
}

enum status tables_check_config(const struct config *config, struct error *error)
{
    const char *levels = config_strings(config, PROPERTY_ICEBERG_DEFAULT_CATALOG_NAMESPACE);
    if (levels[0] == '\0')
        return FAIL(error, STATUS_INVALID, "iceberg_default_catalog_namespace cannot be empty");
    STRINGS_FOR_EACH (level, levels)
        if (!is_folder_name(slice_from_string(level)))
            return FAIL(error, STATUS_INVALID,
                        "'%s' cannot be a level of iceberg_default_catalog_namespace",
                        text_excerpt(slice_from_string(level)).text);
    return uses_rest(config) ? check_rest(config, error) : STATUS_OK;
}

enum status table_call_open(struct table_call *call, struct fiber *fiber, struct tables *tables,
                            const char *name)
{
    struct table_catalog *catalog = tables->catalog;
    AUTO(writer_free) struct writer identity = {0};
    describe(catalog->config, IDENTIFYING_COUNT, &identity);
    objstore_write_uri(tables->store, &identity);
    /* Parsed JSON takes some eight times its size. */
    const size_t affordable = shard_memory_budget(tables->shard) / 128;
    catalog->references++;
    *call = (struct table_call){
        fiber,
        tables,
        name,
        catalog,
        catalog->config,
        uses_rest(catalog->config) ? &rest_catalog_methods : &bucket_catalog_methods,
        crc32c(writer_slice(&identity)),
        CLAMP(affordable, 512 * KIB, 16 * MIB),
    };
    if (!is_folder_name(slice_from_string(name)))
        return FAIL(&call->error, STATUS_INVALID, "the name is too long, or no folder's");
    return tables_check_config(call->config, &call->error);
}

enum status table_call_close(struct table_call *call, enum status status, struct error *error)
{
    if (status != STATUS_OK)
        error_set(error, "table %s: %s", text_excerpt(slice_from_string(call->name)).text,
                  status == STATUS_CANCELLED ? "cancelled" : call->error.message);
    arena_free(&call->arena);
    catalog_release(call->catalog);
    return status;
}

enum status table_call_attempt(struct table_call *call, size_t attempt)
{
    if (attempt == ATTEMPTS_MAX)
        return FAIL(&call->error, STATUS_IO, "other writers keep changing it");
    const int64_t pause =
        attempt == 0 ? 0 : random_between(&call->tables->shard->random, 0, FIRST_PAUSE << attempt);
    return fiber_sleep(call->fiber, pause) ? STATUS_OK : STATUS_CANCELLED;
}

enum status table_call_folder(struct table_call *call, struct table_place *place)
{
    AUTO(writer_free) struct writer text = {0};
    objstore_write_uri(call->tables->store, &text);
    const size_t key_position = text.size;
    write_format(&text, "%s/", config_string(call->config, PROPERTY_ICEBERG_CATALOG_BASE_LOCATION));
    STRINGS_FOR_EACH (level,
                      config_strings(call->config, PROPERTY_ICEBERG_DEFAULT_CATALOG_NAMESPACE))
        write_format(&text, "%s/", level);
    write_format(&text, "%s/", call->name);
    const char *uri = (const char *)arena_copy(&call->arena, writer_slice(&text)).data;
    *place = (struct table_place){{call->tables->store}, uri + key_position, uri};
    return strlen(place->key) <= FOLDER_SIZE_MAX
               ? STATUS_OK
               : FAIL(&call->error, STATUS_INVALID, "its folder's name would exceed %d bytes",
                      FOLDER_SIZE_MAX);
}

static enum status find_place(struct table_call *call, struct table *table)
{
    struct slice location = json_slice_at(table->metadata, "location");
    struct slice bucket;
    struct slice key;
    while (location.size > 0 && location.data[location.size - 1] == '/')
        location.size--;
    TRY(objstore_locate(call->tables->store, location, &bucket, &key, &call->error));
    table->place = (struct table_place){
        {call->tables->store, (const char *)arena_copy(&table->arena, bucket).data},
        FORMAT(&table->arena, "%.*s/", SLICE_PRINT(key)),
        FORMAT(&table->arena, "%.*s/", SLICE_PRINT(location)),
    };
    return key.size < FOLDER_SIZE_MAX ? STATUS_OK
                                      : FAIL(&call->error, STATUS_UNSUPPORTED,
                                             "its location exceeds %d bytes", FOLDER_SIZE_MAX);
}

enum status table_call_adopt(struct table_call *call, json_t *metadata, struct slice metadata_uri,
                             size_t metadata_size, struct table **table)
{
    TRY(table_from_metadata(call->fiber, metadata, table, &call->error));
    struct arena *arena = &(*table)->arena;
    (*table)->name = FORMAT(arena, "%s", call->name);
    (*table)->catalog_identity = call->identity;
    (*table)->metadata_uri = arena_copy(arena, metadata_uri);
    (*table)->metadata_size = metadata_size;
    const enum status status = find_place(call, *table);
    if (status != STATUS_OK)
        table_drop_reference(table);
    return status;
}

enum status table_load(struct fiber *fiber, struct tables *tables, const char *name,
                       struct table **table, struct error *error)
{
    struct table_call call;
    *table = NULL;
    enum status status = table_call_open(&call, fiber, tables, name);
    if (status == STATUS_OK)
        status = call.methods->load(&call, table);
    return table_call_close(&call, status, error);
}

/* Iceberg's REST catalog. */
#include "src/config/text.h"
#include "src/tables/rest_client.h"

#define DELETES_VERSIONS_PROPERTY "write.metadata.delete-after-commit.enabled"
/* Most tables' metadata fits, so that loading one takes one request. */
#define USUAL_METADATA_SIZE (128 * KIB)

static const char *namespace_of(const struct table_call *call)
{
    return config_strings(call->config, PROPERTY_ICEBERG_DEFAULT_CATALOG_NAMESPACE);
}

/* The namespace's path, then `middle`, then the escaped `name`. */
static enum status make_path(struct table_call *call, const char *middle, const char *name,
                             const char **path)
{
    TRY(catalog_connect(call));
    AUTO(writer_free) struct writer text = {0};
    const char *before = "namespaces/";
    STRINGS_FOR_EACH (level, namespace_of(call)) {
        write_format(&text, "%s", before);
        text_write_escaped(&text, slice_from_string(level), "");
        before = (const char *)call->catalog->rest.separator.data;
    }
    write_format(&text, "%s", middle);
    text_write_escaped(&text, slice_from_string(name), "");
    *path = (const char *)arena_copy(&call->arena, writer_slice(&text)).data;
    return STATUS_OK;
}

static json_t *namespace_json(const struct table_call *call)
{
    json_t *levels = json_array();
    STRINGS_FOR_EACH (level, namespace_of(call))
        json_array_append_new(levels, json_text(slice_from_string(level)));
    return levels;
}

/* STATUS_EXISTS where a success does not show the table. */
static enum status take_table(struct table_call *call, const struct catalog_request *request,
                              struct table **table)
{
    json_t *metadata = json_object_get(request->reply, "metadata");
    if (!json_is_object(metadata))
        return FAIL(&call->error, STATUS_EXISTS, "the catalog's reply has no metadata");
    return table_call_adopt(call, metadata, json_slice_at(request->reply, "metadata-location"),
                            request->reply_size, table);
}

static enum status load_table(struct table_call *call, struct table **table)
{
    AUTO(catalog_request_free)
    struct catalog_request request = {"GET", .expected_size = USUAL_METADATA_SIZE};
    TRY(make_path(call, "/tables/", call->name, &request.path));
    enum status status = catalog_ask(call, &request);
    if (status == STATUS_OK)
        status = take_table(call, &request, table);
    return status == STATUS_EXISTS ? STATUS_IO : status;
}

static enum status create_levels(struct table_call *call)
{
    AUTO(json_drop) json_t *all = namespace_json(call);
    AUTO(json_drop) json_t *body = json_pack("{s[] s{}}", "namespace", "properties");
    enum status status = STATUS_OK;
    /* Only the last counts, since a catalog need not know of parents, or let us make them. */
    JSON_FOR_EACH (level, all) {
        AUTO(catalog_request_free)
        struct catalog_request request = {"POST", "namespaces", .body = body};
        json_array_append(json_object_get(body, "namespace"), level);
        status = catalog_ask(call, &request);
    }
    return status == STATUS_EXISTS ? STATUS_OK : status;
}

/* It looks first, since the right to use a namespace is not the right to make one. */
static enum status ensure_namespace(struct table_call *call)
{
    AUTO(catalog_request_free) struct catalog_request request = {"GET"};
    TRY(make_path(call, "", "", &request.path));
    const enum status status = catalog_ask(call, &request);
    if (status == STATUS_NOT_FOUND)
        return create_levels(call);
    return request.status == 403 ? STATUS_OK : status;
}

/* Most catalogs choose a table's location, and some of those refuse any other. Glue needs one. */
static enum status send_creation(struct table_call *call, json_t *body,
                                 struct catalog_request *request)
{
    TRY(make_path(call, "/tables", "", &request->path));
    enum status status = catalog_ask(call, request);
    if (status != STATUS_INVALID)
        return status;
    const struct error cause = call->error;
    struct table_place place;
    TRY(table_call_folder(call, &place));
    json_object_set_new(body, "location", json_text(slice_make(place.uri, strlen(place.uri) - 1)));
    status = catalog_ask(call, request);
    if (status == STATUS_INVALID)
        call->error = cause;
    return status;
}

static enum status create_table(struct table_call *call, const struct layout *layout,
                                int32_t last_column_id __attribute__((unused)),
                                struct table **table)
{
    AUTO(json_drop)
    json_t *body = json_pack("{ss so so sb s{ss ss so}}", "name", call->name, "schema",
                             layout_schema_json(layout), "partition-spec", layout_spec_json(layout),
                             "stage-create", false, "properties", "format-version", "2",
                             DELETES_VERSIONS_PROPERTY, "true", VERSIONS_KEPT_PROPERTY,
                             json_sprintf("%d", USUAL_VERSIONS_KEPT));
    AUTO(catalog_request_free)
    struct catalog_request request = {"POST", .body = body, .expected_size = USUAL_METADATA_SIZE};
    enum status status = ensure_namespace(call);
    if (status == STATUS_OK)
        status = send_creation(call, body, &request);
    if (status == STATUS_OK)
        return take_table(call, &request, table);
    return status == STATUS_NOT_FOUND ? STATUS_IO : status;
}

static bool names_version(const struct table *table, struct slice uri)
{
    JSON_FOR_EACH (entry, table_part(table, "metadata-log"))
        if (slice_equal(json_slice_at(entry, "metadata-file"), uri))
            return true;
    return slice_equal(table->metadata_uri, uri);
}

static void doom(const struct table_call *call, const struct table *table, struct slice uri,
                 struct writer *keys)
{
    const struct slice key = file_key(call, table, uri);
    if (!slice_is_null(key)) {
        write_bytes(keys, key);
        write_u8(keys, 0);
    }
}

/* By Iceberg's rule this falls to the catalog, but not all of them do it. */
static void delete_old_versions(struct table_call *call, const struct table *before,
                                const struct table *after)
{
    if (!table_flag(after, DELETES_VERSIONS_PROPERTY, false) || after->metadata_uri.size == 0)
        return;
    AUTO(writer_free) struct writer keys = {0};
    JSON_FOR_EACH (entry, table_part(before, "metadata-log")) {
        if (!names_version(after, json_slice_at(entry, "metadata-file")))
            doom(call, after, json_slice_at(entry, "metadata-file"), &keys);
        pace(call->fiber);
    }
    (void)!bucket_delete(call->fiber, file_bucket(call, after), writer_slice(&keys), NULL);
}

static enum status commit_change(struct table_call *call, const struct table *base,
                                 const struct table_change *change, struct table **table)
{
    AUTO(json_drop)
    json_t *body =
        json_pack("{s{so ss} sO sO}", "identifier", "namespace", namespace_json(call), "name",
                  call->name, "requirements", change->requirements, "updates", change->updates);
    AUTO(catalog_request_free)
    struct catalog_request request = {"POST", .body = body,
                                      .expected_size = 2 * base->metadata_size};
    TRY(make_path(call, "/tables/", call->name, &request.path));
    const enum status status = catalog_ask(call, &request);
    TRY(status == STATUS_NOT_FOUND ? STATUS_EXISTS : status);
    TRY(take_table(call, &request, table));
    delete_old_versions(call, base, *table);
    return STATUS_OK;
}

/* The protocol has no condition for this, and so it is sent just after a load. */
static enum status send_drop(struct table_call *call, const char *purges)
{
    AUTO(catalog_request_free)
    struct catalog_request request = {"DELETE", .query = {{{"purgeRequested", purges}}, 1},
                                      .is_sent_once = true};
    TRY(make_path(call, "/tables/", call->name, &request.path));
    const enum status status = catalog_ask(call, &request);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

/* Some catalogs refuse to purge, and some to do without. */
static enum status drop_table(struct table_call *call, const struct table *table)
{
    const enum status status = send_drop(call, "false");
    TRY(status == STATUS_INVALID && table_owns_files(table) ? send_drop(call, "true") : status);
    AUTO(writer_free) struct writer keys = {0};
    if (table_owns_files(table))
        doom(call, table, table->metadata_uri, &keys);
    /* Nothing could lead a later call to it, so a failure leaves this one file. */
    (void)!bucket_delete(call->fiber, file_bucket(call, table), writer_slice(&keys), NULL);
    return STATUS_EXISTS;
}

static bool needs_file(const struct table_call *call, const struct table *table, struct slice key)
{
    return slice_equal(key, file_key(call, table, table->metadata_uri));
}

const struct catalog_methods rest_catalog_methods = {load_table, create_table, commit_change,
                                                     drop_table, needs_file};

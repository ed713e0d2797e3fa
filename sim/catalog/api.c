/* The routes of the REST catalog, and its logins. */
#include <stdlib.h>

#include "sim/catalog/internal.h"
#include "src/base/arena.h"

#define PREFIX "catalogs/one%3A1"
#define ISSUED_TOKEN "issued-"

struct catalog_call {
    struct sim_catalog *catalog;
    const struct sim_http_call *http;
    int64_t sent_at;
    const char *path; /* what is left of it */
    json_t *body;
    struct catalog_reply *reply;
};

#define DEMAND(call, condition, what)                                                              \
    ((condition) ? (void)0                                                                         \
                 : sim_fail((call)->catalog->world, "%s %s %s", (call)->http->method.data,         \
                            (call)->http->url.data, what))

static void answer(struct catalog_reply *reply, int status, json_t *body)
{
    reply->status = status;
    reply->body.size = 0;
    if (body != NULL)
        json_write(&reply->body, body, JSON_COMPACT);
}

void catalog_refuse(struct catalog_reply *reply, int status, const char *type)
{
    answer(reply, status,
           json_pack("{s{ss ss si}}", "error", "message", "As the seed has it.", "type", type,
                     "code", status));
}

static bool take(struct catalog_call *call, const char *start)
{
    const bool is_there = strncmp(call->path, start, strlen(start)) == 0;
    call->path += is_there ? strlen(start) : 0;
    return is_there;
}

static bool is_route(const struct catalog_call *call, const char *method, const char *path)
{
    return slice_equal_string(call->http->method, method) && strcmp(call->path, path) == 0;
}

static void issue_token(struct catalog_call *call)
{
    static const char *const parameters[] = {"grant_type=client_credentials",
                                             "client_id=" CATALOG_CLIENT,
                                             "client_secret=" CATALOG_SECRET};
    struct sim_catalog *catalog = call->catalog;
    const struct slice form = writer_slice(&call->http->body);
    for (size_t number = 0; number < ARRAY_COUNT(parameters); number++)
        DEMAND(call, memmem(form.data, form.size, parameters[number], strlen(parameters[number])),
               "lacks a parameter");
    json_t *grant = json_pack("{so ss}", "access_token",
                              json_sprintf(ISSUED_TOKEN "%zu", catalog->token_expiries.count),
                              "token_type", "bearer");
    VECTOR_PUSH(&catalog->token_expiries, sim_now(catalog->world) + catalog->token_lifetime);
    if (catalog_roll(catalog, 0, 3) > 0)
        json_object_set_new(grant, "expires_in", json_integer(catalog->token_lifetime / SECOND));
    answer(call->reply, 200, grant);
}

static bool is_logged_in(struct catalog_call *call)
{
    struct sim_catalog *catalog = call->catalog;
    const struct slice given = sim_http_header(call->http, "Authorization");
    if (catalog->login != LOGIN_OAUTH2) {
        DEMAND(
            call,
            slice_equal_string(given, catalog->login == LOGIN_OPEN ? "" : "Bearer " CATALOG_TOKEN),
            "has the wrong login");
        return true;
    }
    const struct slice start = SLICE_LITERAL("Bearer " ISSUED_TOKEN);
    DEMAND(call, slice_has_prefix(given, start), "has no token");
    const size_t number = strtoul((const char *)given.data + start.size, NULL, 10);
    DEMAND(call, number < catalog->token_expiries.count, "has a token that it never got");
    if (catalog_draw_quirk(catalog, CATALOG_REVOKED_TOKENS))
        VECTOR_FOR_EACH (expiry, &catalog->token_expiries)
            *expiry = 0;
    return sim_now(catalog->world) < catalog->token_expiries.items[number];
}

static void show_table(struct catalog_call *call, const struct catalog_entry *entry)
{
    answer(call->reply, 200,
           json_pack("{ss sO}", "metadata-location", entry->metadata_uri.data, "metadata",
                     entry->metadata));
}

static void create_table(struct catalog_call *call)
{
    struct sim_catalog *catalog = call->catalog;
    const char *name = string_in(call->body, "name");
    const char *given = string_in(call->body, "location");
    struct catalog_entry *entry = catalog_entry_of(catalog, slice_from_string(name));
    AUTO(writer_free) struct writer location = {0};
    write_format(&location, BUCKET_URI TABLES_PREFIX "redpanda/%s", name);
    DEMAND(call, given[0] == 0 || slice_equal_string(writer_slice(&location), given),
           "has an odd location");
    if (catalog->locations == LOCATION_UNIQUE)
        write_format(&location, "=%lld", (long long)entry->version + 1);
    if (entry->metadata != NULL) {
        catalog_refuse(call->reply, 409, "AlreadyExistsException");
    } else if (catalog->locations == LOCATION_GIVEN && given[0] == 0) {
        catalog_refuse(call->reply, 400, "BadRequestException");
    } else if (call->sent_at <= entry->dropped_at) {
        catalog_refuse(call->reply, 503, "ServiceUnavailableException");
    } else {
        catalog_publish(catalog, entry,
                        catalog_first_metadata(catalog, call->body, (const char *)location.data));
        show_table(call, entry);
    }
}

static void commit(struct catalog_call *call, struct catalog_entry *entry)
{
    struct sim_catalog *catalog = call->catalog;
    const json_t *requirements = json_object_get(call->body, "requirements");
    DEMAND(call, json_array_size(requirements) > 0, "has no requirements");
    if (catalog_draw_quirk(catalog, CATALOG_CONFLICT) ||
        !catalog_requirements_hold(catalog, entry->metadata, requirements)) {
        catalog_refuse(call->reply, 409, "CommitFailedException");
        return;
    }
    json_t *next =
        catalog_next_metadata(catalog, entry->metadata, json_object_get(call->body, "updates"));
    if (next == NULL) {
        catalog_refuse(call->reply, 400, "ValidationException");
        return;
    }
    catalog_publish(catalog, entry, next);
    show_table(call, entry);
}

static void serve_table(struct catalog_call *call)
{
    struct catalog_entry *entry =
        catalog_entry_of(call->catalog, slice_make(call->path, strcspn(call->path, "?")));
    call->path += entry->name.size;
    if (entry->metadata == NULL) {
        catalog_refuse(call->reply, 404, "NoSuchTableException");
    } else if (is_route(call, "GET", "")) {
        show_table(call, entry);
    } else if (is_route(call, "POST", "")) {
        commit(call, entry);
    } else if (call->sent_at <= entry->dropped_at) {
        catalog_refuse(call->reply, 503, "ServiceUnavailableException");
    } else {
        DEMAND(call, is_route(call, "DELETE", "?purgeRequested=false"), "is unknown to the fake");
        json_decref(entry->metadata);
        entry->metadata = NULL;
        entry->dropped_at = sim_now(call->catalog->world);
        answer(call->reply, 204, NULL);
    }
}

static void serve_namespace(struct catalog_call *call)
{
    struct sim_catalog *catalog = call->catalog;
    const bool creates = is_route(call, "POST", "");
    DEMAND(call, creates || take(call, "/redpanda"), "is about another namespace");
    if (creates && catalog->has_namespace) {
        catalog_refuse(call->reply, 409, "AlreadyExistsException");
    } else if (!creates && !catalog->has_namespace) {
        catalog_refuse(call->reply, 404, "NoSuchNamespaceException");
    } else if (creates || is_route(call, "GET", "")) {
        catalog->has_namespace = true;
        answer(call->reply, 200, json_pack("{s[s]}", "namespace", "redpanda"));
    } else if (is_route(call, "POST", "/tables")) {
        create_table(call);
    } else {
        DEMAND(call, take(call, "/tables/"), "is unknown to the fake");
        serve_table(call);
    }
}

void catalog_carry_out(struct sim_catalog *catalog, const struct sim_http_call *http,
                       int64_t sent_at, struct catalog_reply *reply)
{
    AUTO(json_drop) json_t *body = json_parse(writer_slice(&http->body), 0, NULL);
    struct catalog_call call = {catalog, http, sent_at, (const char *)http->url.data, body, reply};
    DEMAND(&call, take(&call, "http://" CATALOG_HOST "/api/v1/"), "is unknown to the fake");
    if (is_route(&call, "POST", "oauth/tokens")) {
        issue_token(&call);
    } else if (!is_logged_in(&call)) {
        catalog_refuse(reply, 401, "NotAuthorizedException");
    } else if (is_route(&call, "GET", "config?warehouse=" CATALOG_WAREHOUSE)) {
        answer(reply, 200,
               json_pack("{s{} s{ss*}}", "defaults", "overrides", "prefix",
                         catalog->has_prefix ? PREFIX : NULL));
    } else {
        DEMAND(&call, take(&call, catalog->has_prefix ? PREFIX "/namespaces" : "namespaces"),
               "lacks the prefix");
        DEMAND(&call, (body != NULL) == slice_equal_string(http->method, "POST"), "has a bad body");
        serve_namespace(&call);
    }
}

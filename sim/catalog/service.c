/* A request's way to the catalog and its reply's way back, and what goes wrong on either. */
#include <errno.h>

#include "sim/catalog/internal.h"

#define LATENESS_MAX (8 * SECOND)

struct exchange {
    struct sim_catalog *catalog;
    struct sim_http_call *call;
    int64_t sent_at;
    struct catalog_reply reply;
    bool is_silent;
    bool has_acted;
    struct link link;
};

bool catalog_draw_quirk(struct sim_catalog *catalog, enum catalog_quirk quirk)
{
    static const char *const names[CATALOG_QUIRK_COUNT] = {
        [CATALOG_BUSY] = "too many requests",
        [CATALOG_INTERNAL_ERROR] = "an internal error",
        [CATALOG_CONFLICT] = "a conflict",
        [CATALOG_LOST_REPLY] = "a lost reply",
        [CATALOG_LATE_LANDING] = "a write that lands late",
        [CATALOG_SILENCE] = "silence",
        [CATALOG_SLOWNESS] = "slowness",
        [CATALOG_CUT_BODY] = "a cut body",
        [CATALOG_REVOKED_TOKENS] = "revoked tokens",
    };
    if (catalog->odds[quirk] == 0 || catalog_roll(catalog, 1, catalog->odds[quirk]) > 1)
        return false;
    sim_trace(catalog->world, "catalog: %s", names[quirk]);
    return true;
}

static int64_t draw_latency(struct sim_catalog *catalog)
{
    return catalog_roll(catalog, catalog->latency / 4,
                        catalog_draw_quirk(catalog, CATALOG_SLOWNESS) ? 2 * SECOND
                                                                      : catalog->latency);
}

static bool is_write(const struct sim_http_call *call)
{
    return !slice_equal_string(call->method, "GET");
}

static void exchange_free(struct exchange *exchange)
{
    link_remove(&exchange->link);
    writer_free(&exchange->reply.body);
    memory_free(exchange);
}

static void deliver(void *argument)
{
    struct exchange *exchange = argument;
    if (!exchange->is_silent)
        sim_http_answer(exchange->call, exchange->reply.status,
                        SLICE_LITERAL("Content-Type: application/json\0"),
                        writer_slice(&exchange->reply.body));
    sim_http_end(exchange->call);
    exchange_free(exchange);
}

static const struct outage *find_outage(const struct exchange *exchange)
{
    VECTOR_FOR_EACH (outage, &exchange->catalog->outages)
        if (outage->until > sim_now(exchange->catalog->world) &&
            (outage->machine == NULL || outage->machine == exchange->call->from))
            return outage;
    return NULL;
}

static void serve(struct exchange *exchange)
{
    static const int failures[] = {500, 502, 504};
    struct sim_catalog *catalog = exchange->catalog;
    struct catalog_reply *reply = &exchange->reply;
    const bool fails = catalog_draw_quirk(catalog, CATALOG_INTERNAL_ERROR);
    if (!fails || catalog_roll(catalog, 0, 1) == 0)
        catalog_carry_out(catalog, exchange->call, exchange->sent_at, reply);
    if (fails)
        catalog_refuse(reply, failures[catalog_roll(catalog, 0, 2)], "CommitStateUnknownException");
    if (reply->body.size > 0 && catalog_draw_quirk(catalog, CATALOG_CUT_BODY))
        reply->body.size = (size_t)catalog_roll(catalog, 0, (int64_t)reply->body.size - 1);
    if (catalog_draw_quirk(catalog, CATALOG_LOST_REPLY))
        reply->status = -ECONNRESET;
}

static void arrive(void *argument)
{
    struct exchange *exchange = argument;
    struct sim_catalog *catalog = exchange->catalog;
    const struct sim_http_call *call = exchange->call;
    const struct outage *outage = find_outage(exchange);
    if (outage != NULL && outage->kind == OUTAGE_HANGING) {
        sim_alarm(catalog->world, outage->until - sim_now(catalog->world) + draw_latency(catalog),
                  arrive, exchange);
        return;
    }
    if (outage != NULL && outage->kind == OUTAGE_REFUSING)
        exchange->reply.status = -ECONNREFUSED;
    else if (outage != NULL)
        catalog_refuse(&exchange->reply, 503, "ServiceUnavailableException");
    else if (catalog_draw_quirk(catalog, CATALOG_BUSY))
        catalog_refuse(&exchange->reply, 429, "SlowDownException");
    else
        serve(exchange);
    exchange->has_acted = true;
    sim_trace(catalog->world, "catalog: %s %s from %s gives %d%s", call->method.data,
              call->url.data, sim_machine_name(call->from), exchange->reply.status,
              exchange->is_silent || call->request == NULL ? ", to nobody" : "");
    sim_alarm(catalog->world, draw_latency(catalog), deliver, exchange);
}

static void receive(struct sim_http_server *server, struct sim_http_call *call)
{
    struct sim_catalog *catalog = CONTAINER_OF(server, struct sim_catalog, server);
    if (!slice_equal_string(sim_http_header(call, "Host"), CATALOG_HOST)) {
        catalog->s3->server.receive(&catalog->s3->server, call);
        return;
    }
    struct exchange *exchange = NEW(struct exchange);
    *exchange = (struct exchange){catalog, call, sim_now(catalog->world)};
    list_push(&catalog->exchanges, &exchange->link);
    int64_t delay = draw_latency(catalog);
    if (is_write(call) && catalog_draw_quirk(catalog, CATALOG_LATE_LANDING)) {
        sim_http_answer(call, -ECONNRESET, SLICE_NULL, SLICE_NULL);
        delay += catalog_roll(catalog, 0, LATENESS_MAX >> catalog_roll(catalog, 0, 5));
    } else if (catalog_draw_quirk(catalog, CATALOG_SILENCE)) {
        exchange->is_silent = true;
        delay += catalog_roll(catalog, 0, 1) * call->patience;
        delay += catalog_roll(catalog, 0, SECOND);
    }
    sim_alarm(catalog->world, delay, arrive, exchange);
}

void sim_catalog_init(struct sim_catalog *catalog, struct sim_world *world, bool is_rest)
{
    json_prepare();
    catalog->world = world;
    catalog->is_rest = is_rest;
    catalog->login = catalog_roll(catalog, LOGIN_OPEN, LOGIN_OAUTH2);
    catalog->locations = catalog_roll(catalog, LOCATION_BY_NAME, LOCATION_GIVEN);
    catalog->has_prefix = catalog_roll(catalog, 0, 1);
    catalog->renumbers_columns = catalog_roll(catalog, 0, 1);
    catalog->deletes_versions = catalog_roll(catalog, 0, 1);
    catalog->token_lifetime = 3 * SECOND << catalog_roll(catalog, 0, 5);
    catalog->latency = MILLISECOND << catalog_roll(catalog, 0, 5);
}

const struct catalog_setting *sim_catalog_settings(const struct sim_catalog *catalog)
{
#define REST(name, value) {"iceberg_rest_catalog_" name, value}
#define USUAL                                                                                      \
    {"iceberg_catalog_type", "rest"}, REST("endpoint", "http://" CATALOG_HOST "/api"),             \
        REST("warehouse", CATALOG_WAREHOUSE)
    static const struct catalog_setting none = {0};
    static const struct catalog_setting settings[][7] = {
        [LOGIN_OPEN] = {USUAL},
        [LOGIN_BEARER] = {USUAL, REST("authentication_mode", "bearer"),
                          REST("token", CATALOG_TOKEN)},
        [LOGIN_OAUTH2] = {USUAL, REST("authentication_mode", "oauth2"),
                          REST("client_id", CATALOG_CLIENT), REST("client_secret", CATALOG_SECRET)},
    };
    return catalog->is_rest ? settings[catalog->login] : &none;
}

void sim_catalog_start(struct sim_catalog *catalog, struct s3 *s3, bool has_faults)
{
    static const uint32_t odds[] = {5, 10, 30, 100};
    catalog->s3 = s3;
    if (!catalog->is_rest)
        return;
    for (size_t quirk = 0; has_faults && quirk < CATALOG_QUIRK_COUNT; quirk++)
        if (catalog_roll(catalog, 0, 2) == 0)
            catalog->odds[quirk] = odds[catalog_roll(catalog, 0, ARRAY_COUNT(odds) - 1)];
    /* Each costs its sender a whole time limit. */
    catalog->odds[CATALOG_SILENCE] *= 5;
    catalog->server.receive = receive;
    sim_http_serve(catalog->world, &catalog->server);
}

void sim_catalog_begin_outage(struct sim_catalog *catalog, struct outage outage)
{
    USE_HOST_MEMORY();
    VECTOR_PUSH(&catalog->outages, outage);
}

void sim_catalog_heal(struct sim_catalog *catalog)
{
    catalog->outages.count = 0;
    memset(catalog->odds, 0, sizeof catalog->odds);
}

bool sim_catalog_has_stragglers(const struct sim_catalog *catalog)
{
    LIST_FOR_EACH (exchange, &catalog->exchanges, struct exchange, link)
        if (!exchange->has_acted && is_write(exchange->call) &&
            (exchange->is_silent || exchange->call->request == NULL))
            return true;
    return false;
}

void sim_catalog_free(struct sim_catalog *catalog)
{
    USE_HOST_MEMORY();
    LIST_FOR_EACH (exchange, &catalog->exchanges, struct exchange, link)
        exchange_free(exchange);
    VECTOR_FOR_EACH (entry, &catalog->entries) {
        slice_free(&(*entry)->name);
        slice_free(&(*entry)->metadata_uri);
        json_decref((*entry)->metadata);
        memory_free(*entry);
    }
    VECTOR_FREE(&catalog->entries);
    VECTOR_FREE(&catalog->outages);
    VECTOR_FREE(&catalog->token_expiries);
}

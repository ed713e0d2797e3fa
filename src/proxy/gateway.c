/* The two servers, and the way from a route to its handler. */
#include "src/proxy/consumer.h"
#include "src/proxy/exchange.h"
#include "src/schema/subject_name.h"

#define CONTEXT_PREFIX "/contexts/{context}"

struct door {
    struct gateway *gateway;
    enum gateway_door kind;
    struct http_server *server;
    VECTOR(struct http_route) routes;
    struct door_traffic traffic;
};

struct gateway {
    struct door doors[DOOR_COUNT];
    struct gateway_services services;
    bool is_offered;
    struct consumers consumers;
    struct arena paths;
    size_t exchange_count;
    struct condition exchange_ended;
};

static const struct {
    enum property_id listeners;
    const char *flag;
    const char *logger;
    const char *content_type;
    size_t body_bytes_max;
} kinds[] = {
    [DOOR_REGISTRY] = {PROPERTY_SCHEMA_REGISTRY_API, "--schema-registry-addr", "registry",
                       "application/vnd.schemaregistry.v1+json", 2 * MIB},
    [DOOR_PROXY] = {PROPERTY_PANDAPROXY_API, "--pandaproxy-addr", "proxy",
                    "application/vnd.kafka.v2+json", 4 * MIB},
};

static void describe_error(struct http_response *response, const char *message)
{
    response->content_type = "application/json";
    response_describe_error(response, response->status, slice_from_string(message));
}

static bool name_subject(struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    exchange->wants_deleted = exchange_flag(exchange, "deleted");
    exchange->wants_only_deleted = exchange_flag(exchange, "deletedOnly");
    exchange->context = DEFAULT_CONTEXT;
    if (request->route->path != exchange->route->path) {
        exchange->context = context_name_of(exchange_parameter(exchange, 0), &exchange->arena);
        exchange->parameters++;
    }
    const struct slice given =
        exchange->route->guard == GUARD_SUBJECT ? exchange_parameter(exchange, 0) : SLICE_NULL;
    const bool is_sound = subject_name_is_sound(given) && subject_name_is_sound(exchange->context);
    exchange->subject = subject_name_qualify(given, exchange->context, &exchange->arena);
    return is_sound ||
           exchange_refuse(
               exchange, REGISTRY_BAD_SUBJECT,
               "A subject's name is up to %d bytes of UTF-8, without control characters.",
               SUBJECT_NAME_MAX);
}

static void serve_offered(struct door *door, struct exchange *exchange)
{
    struct gateway *gateway = door->gateway;
    const bool is_public = exchange->route->guard == GUARD_PUBLIC;
    gateway->exchange_count++;
    exchange->errand =
        registry_errand_make(exchange->fiber, gateway->services.registry, &exchange->arena);
    if (is_public && exchange->request->is_incomplete) {
        (void)exchange_refuse(exchange, 413, "The request's body is too large");
    } else if (is_public || ((door->kind != DOOR_REGISTRY || name_subject(exchange)) &&
                             exchange_admit(exchange))) {
        exchange->response->trusts_client = !is_public;
        if (!exchange->request->is_incomplete)
            exchange->route->serve(exchange);
    }
    registry_errand_end(&exchange->errand);
    json_decref(exchange->body);
    grants_free(&exchange->grants);
    identity_free(&exchange->caller.identity);
    arena_free(&exchange->arena);
    if (--gateway->exchange_count == 0)
        condition_broadcast(&gateway->exchange_ended);
}

static void serve_caller(struct fiber *fiber, struct door *door, const struct http_request *request,
                         const struct identity *admitted, struct http_response *response)
{
    struct gateway *gateway = door->gateway;
    const int64_t began = fiber_shard(fiber)->now;
    struct exchange exchange = {fiber,
                                &gateway->services,
                                door->kind,
                                request->route->detail,
                                request,
                                request->parameters,
                                response,
                                .admitted = admitted,
                                .consumers = &gateway->consumers};
    exchange.caller = (struct relay_caller){.peer = *request->peer,
                                            .is_encrypted = request->is_encrypted,
                                            .client_id = SLICE_LITERAL("weir-proxy")};
    response->content_type = kinds[door->kind].content_type;
    if (gateway->is_offered)
        serve_offered(door, &exchange);
    else
        (void)exchange_refuse(&exchange, 503, "This node is starting or stopping.");
    latencies_add(&door->traffic.requests, fiber_shard(fiber)->now - began);
    door->traffic.client_errors += response->status / 100 == 4;
    door->traffic.server_errors += response->status / 100 == 5;
}

static void serve(struct fiber *fiber, void *door, const struct http_request *request,
                  struct http_response *response)
{
    serve_caller(fiber, door, request, NULL, response);
}

void gateway_ask_registry(struct fiber *fiber, struct gateway *gateway, const char *method,
                          struct http_request request, const struct identity *identity,
                          struct http_response *response)
{
    struct door *door = &gateway->doors[DOOR_REGISTRY];
    VECTOR_FOR_EACH (route, &door->routes) {
        if (strcmp(route->method, method) == 0 && http_route_fits(route, &request)) {
            serve_caller(fiber, door, &request, identity, response);
            return;
        }
    }
    response->status = 404;
    describe_error(response, "Not found");
}

static void add_routes(struct door *door, struct gateway_routes routes, bool is_in_context)
{
    VECTOR_FOR_EACH (route, &routes) {
        CHECK(route->guard != GUARD_UNDECLARED);
        CHECK((route->guard < GUARD_SUBJECT || route->guard > GUARD_CLUSTER) ==
              (route->operation == 0));
        const char *path = is_in_context
                               ? (const char *)arena_format(&door->gateway->paths,
                                                            CONTEXT_PREFIX "%s", route->path)
                                     .data
                               : route->path;
        VECTOR_PUSH(&door->routes, (struct http_route){route->method, path, serve, route});
    }
}

static void gather_routes(struct door *door)
{
    if (door->kind == DOOR_PROXY) {
        add_routes(door, topic_routes, false);
        add_routes(door, consumer_routes, false);
        return;
    }
    for (int is_in_context = 0; is_in_context < 2; is_in_context++) {
        add_routes(door, schema_routes, is_in_context);
        add_routes(door, subject_routes, is_in_context);
        add_routes(door, setting_routes, is_in_context);
    }
    add_routes(door, subject_acl_routes, false);
}

/* A second broker on one machine must start without being told of ports that it does not need. */
static enum status listen_on_all(struct fiber *fiber, struct door *door,
                                 const struct config *config, struct error *error)
{
    const enum property_id id = kinds[door->kind].listeners;
    const struct endpoints listeners = config_endpoints(config, id);
    VECTOR_FOR_EACH (endpoint, &listeners) {
        struct io_address bound = {0};
        const enum status status = http_server_listen(fiber, door->server, endpoint,
                                                      kinds[door->kind].flag, &bound, error);
        if (status == STATUS_OK)
            shard_log(fiber_shard(fiber), LOG_INFO, kinds[door->kind].logger, "listening on %s",
                      address_format(&bound).text);
        else if (config_is_set(config, id))
            return status;
        else
            shard_log(fiber_shard(fiber), LOG_WARN, kinds[door->kind].logger,
                      "not served by this node: %s", error->message);
    }
    return STATUS_OK;
}

enum status gateway_create(struct fiber *fiber, const struct config *config,
                           const struct tls_contexts *tls, struct gateway **gateway,
                           struct error *error)
{
    struct shard *shard = fiber_shard(fiber);
    const size_t budget = shard_memory_budget(shard);
    *gateway = NEW(struct gateway);
    (*gateway)->consumers.scope = fiber_scope_make(shard, PRIORITY_FOREGROUND);
    for (enum gateway_door kind = DOOR_REGISTRY; kind < DOOR_COUNT; kind++) {
        struct door *door = &(*gateway)->doors[kind];
        *door = (struct door){*gateway, kind};
        gather_routes(door);
        door->server = http_server_create(
            shard, &(struct http_options){
                       .routes = door->routes.items,
                       .route_count = door->routes.count,
                       .context = door,
                       .describe_error = describe_error,
                       .connections_max =
                           CLAMP(MIN(budget / (512 * KIB), shard->io->handle_limit / 32), 16, 2048),
                       .header_bytes_max = 16 * KIB,
                       .body_bytes_max = kinds[kind].body_bytes_max,
                       .idle_timeout = 60 * SECOND,
                       .tls = tls,
                       .stranger_body_bytes_max = 4 * KIB,
                       .stranger_timeout = 10 * SECOND,
                       .all_bodies_bytes_max = budget / 64,
                       .ignores_last_slash = true,
                   });
        TRY(listen_on_all(fiber, door, config, error));
    }
    return STATUS_OK;
}

void gateway_offer(struct gateway *gateway, struct gateway_services services)
{
    gateway->services = services;
    gateway->consumers.cluster = services.cluster;
    gateway->is_offered = true;
}

void gateway_withdraw(struct fiber *fiber, struct gateway *gateway)
{
    gateway->is_offered = false;
    consumers_dismiss(fiber, &gateway->consumers);
}

void gateway_drain(struct fiber *fiber, struct gateway *gateway)
{
    while (gateway->exchange_count > 0)
        condition_wait(fiber, &gateway->exchange_ended);
    fiber_scope_close(fiber, &gateway->consumers.scope);
}

void gateway_close(struct fiber *fiber, struct gateway *gateway)
{
    if (gateway == NULL)
        return;
    for (struct door *door = gateway->doors; door < gateway->doors + DOOR_COUNT; door++) {
        if (door->server != NULL)
            http_server_close(fiber, door->server);
        VECTOR_FREE(&door->routes);
    }
    arena_free(&gateway->paths);
    memory_free(gateway);
}

const struct door_traffic *gateway_traffic(const struct gateway *gateway, enum gateway_door door)
{
    return &gateway->doors[door].traffic;
}

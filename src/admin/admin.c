/* The server, and the way from a route to its handler. */
#include "src/admin/guard.h"
#include "src/admin/keys.h"
#include "src/admin/transforms.h"
#include "src/console/browser.h"

struct admin {
    struct http_server *server;
    VECTOR(struct http_route) routes;
    struct admin_services services; /* without shards unless they are offered */
    struct guard guard;
    struct node_service keys;
    struct node_service traffic;
    size_t call_count;
    struct condition call_ended;
    int64_t started;
};

static void describe_error(struct http_response *response, const char *message)
{
    (void)call_refuse(&(struct call){.response = response}, response->status, "%s", message);
}

static void get_readiness(struct call *call)
{
    const bool ready = call->services->shards != NULL;
    call->response->status = ready ? 200 : 503;
    call_reply(call, json_pack("{ss}", "status", ready ? "ready" : "booting"));
}

static void serve_guarded(struct admin *admin, struct call *call)
{
    call->cluster = call->services->shards[0]->cluster;
    call->image = image_retain(call->cluster->image);
    call->guard = &admin->guard;
    admin->call_count++;
    guard_serve(call);
    admin->call_count--;
    condition_broadcast(&admin->call_ended);
    json_decref(call->body);
    identity_free(&call->identity);
    writer_free(&call->detail);
    image_release(call->image);
    arena_free(&call->arena);
}

/* Without an image nobody can log in, so only what is public is served then, and it gets none. */
static void serve(struct fiber *fiber, void *context, const struct http_request *request,
                  struct http_response *response)
{
    struct admin *admin = context;
    const struct admin_services services = admin->services;
    struct call call = {fiber,
                        &services,
                        .started = admin->started,
                        .request = request,
                        .response = response,
                        .route = request->route->detail};
    if (browser_is_misled(request, call.route->method))
        (void)call_refuse(&call, 403, "A page of another site may not send this request.");
    else if (call.route->right == RIGHT_PUBLIC && request->is_incomplete)
        (void)call_refuse(&call, 413, "The request's body is too large");
    else if (call.route->right == RIGHT_PUBLIC)
        call.route->serve(&call);
    else if (services.shards == NULL)
        (void)call_refuse(&call, 503, "This node is starting or stopping.");
    else
        serve_guarded(admin, &call);
}

static void add_route(struct admin *admin, const struct admin_route *route)
{
    CHECK(route->right != RIGHT_UNDECLARED && route->audit != AUDIT_UNDECLARED);
    CHECK(route->right >= RIGHT_DEPLOYER || route->audit == AUDIT_READ ||
          route->audit == AUDIT_REFUSALS);
    VECTOR_PUSH(&admin->routes, (struct http_route){route->method, route->path, serve, route});
}

static void gather_routes(struct admin *admin)
{
    static const struct admin_route readiness = {"GET", "/v1/status/ready", get_readiness,
                                                 RIGHT_PUBLIC, AUDIT_REFUSALS};
    const struct admin_routes families[] = {
        health_routes,     broker_routes,    config_routes,      feature_routes,
        move_routes,       recovery_routes,  partition_routes,   metric_routes,
        connection_routes, bucket_routes,    identity_routes,    user_routes,
        role_routes,       report_routes,    shadow_link_routes, shadow_switch_routes,
        iceberg_routes,    transform_routes, traffic_routes,     console_routes,
        sign_in_routes};
    add_route(admin, &readiness);
    for (size_t number = 0; number < ARRAY_COUNT(families); number++)
        VECTOR_FOR_EACH (route, &families[number])
            add_route(admin, route);
}

static enum status listen_on_all(struct fiber *fiber, struct admin *admin,
                                 struct endpoints listeners, struct error *error)
{
    VECTOR_FOR_EACH (endpoint, &listeners) {
        struct io_address bound = {0};
        TRY(http_server_listen(fiber, admin->server, endpoint, "--admin-addr", &bound, error));
        shard_log(fiber_shard(fiber), LOG_INFO, "admin", "listening on %s",
                  address_format(&bound).text);
    }
    return STATUS_OK;
}

enum status admin_create(struct fiber *fiber, struct endpoints listeners,
                         const struct tls_contexts *tls, struct admin **admin, struct error *error)
{
    json_prepare();
    struct admin *created = NEW(struct admin);
    created->started = fiber_shard(fiber)->now;
    gather_routes(created);
    const struct http_options options = {
        .routes = created->routes.items,
        .route_count = created->routes.count,
        .context = created,
        .describe_error = describe_error,
        .connections_max = 64,
        .header_bytes_max = 16 * KIB,
        .body_bytes_max = MIB,
        .roomy_path = DEPLOY_PATH,
        .roomy_body_bytes_max = MIB + WASM_MODULE_SIZE_MAX,
        .all_bodies_bytes_max = MIB + WASM_MODULE_SIZE_MAX,
        .idle_timeout = 60 * SECOND,
        .tls = tls,
        .stranger_body_bytes_max = 4 * KIB,
        .stranger_timeout = 10 * SECOND,
    };
    created->server = http_server_create(fiber_shard(fiber), &options);
    const enum status status = listen_on_all(fiber, created, listeners, error);
    if (status == STATUS_OK)
        *admin = created;
    else
        admin_close(fiber, created);
    return status;
}

void admin_offer(struct admin *admin, struct admin_services services)
{
    admin->services = services;
    node_service_offer(&admin->keys, SERVICE_REFRESH_KEYS, keys_answer, services);
    node_service_offer(&admin->traffic, SERVICE_TRAFFIC, traffic_answer, services);
}

void admin_withdraw(struct admin *admin)
{
    admin->services = (struct admin_services){0};
}

void admin_drain(struct fiber *fiber, struct admin *admin)
{
    while (admin->call_count > 0)
        condition_wait(fiber, &admin->call_ended);
    node_service_drain(fiber, &admin->keys);
    node_service_drain(fiber, &admin->traffic);
}

void admin_close(struct fiber *fiber, struct admin *admin)
{
    if (admin == NULL)
        return;
    http_server_close(fiber, admin->server);
    sessions_free(&admin->guard.sessions);
    VECTOR_FREE(&admin->routes);
    memory_free(admin);
}

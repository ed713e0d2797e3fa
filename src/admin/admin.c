#include "src/admin/admin.h"

#include "src/net/http_server.h"

struct admin {
    struct http_server *server;
    admin_is_ready *is_ready;
    void *context;
};

/* The server's messages are fixed text that needs no escaping. */
static void describe_error(struct http_response *response, const char *message)
{
    response->content_type = "application/json";
    write_format(&response->body, "{\"message\":\"%s\",\"code\":%d}", message, response->status);
}

static void get_readiness(struct fiber *fiber, void *context, const struct http_request *request,
                          struct http_response *response)
{
    (void)fiber;
    (void)request;
    const struct admin *admin = context;
    const bool ready = admin->is_ready(admin->context);
    response->status = ready ? 200 : 503;
    response->content_type = "application/json";
    write_format(&response->body, "{\"status\":\"%s\"}", ready ? "ready" : "booting");
}

static const struct http_route routes[] = {
    {"GET", "/v1/status/ready", get_readiness},
};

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

enum status admin_create(struct fiber *fiber, struct endpoints listeners, admin_is_ready *is_ready,
                         void *context, struct admin **admin, struct error *error)
{
    struct admin *created = NEW(struct admin);
    const struct http_options options = {
        .routes = routes,
        .route_count = ARRAY_COUNT(routes),
        .context = created,
        .describe_error = describe_error,
        .connections_max = 64,
        .header_bytes_max = 16 * KIB,
        .body_bytes_max = 64 * KIB,
        .idle_timeout = 60 * SECOND,
    };
    *created = (struct admin){http_server_create(fiber_shard(fiber), &options), is_ready, context};
    const enum status status = listen_on_all(fiber, created, listeners, error);
    if (status == STATUS_OK)
        *admin = created;
    else
        admin_close(fiber, created);
    return status;
}

void admin_close(struct fiber *fiber, struct admin *admin)
{
    if (admin == NULL)
        return;
    http_server_close(fiber, admin->server);
    memory_free(admin);
}

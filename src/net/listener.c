#include "src/net/listener.h"

#include "src/config/endpoint.h"
#include <stdio.h>

#include <errno.h>

#define PAUSE_MIN (10 * MILLISECOND)
#define PAUSE_MAX SECOND
#define WARNING_INTERVAL (10 * SECOND)

struct listener {
    int handle;
    struct io_address address;
    struct fiber_scope scope;
    listener_accepted *accepted;
    void *context;
    int64_t next_warning;
};

static enum status explain_listen_failure(const struct io_address *address, int64_t result,
                                          const char *flag, struct error *error)
{
    const char *cause = errno_text(result);
    const char *cure = "choose another address with";
    if (result == -EADDRINUSE) {
        cause = "the port is already in use";
        cure = "stop the program that holds it, or choose another port with";
    } else if (result == -EADDRNOTAVAIL) {
        cause = "this machine has no such address";
        cure = "give one that it has, or 0.0.0.0, with";
    } else if (result == -EACCES) {
        cure = "choose a port above 1023 with";
    }
    return FAIL(error, STATUS_IO, "cannot listen on %s: %s; %s %s", address_format(address).text,
                cause, cure, flag);
}

enum status listener_open(struct fiber *fiber, const struct endpoint *endpoint, const char *flag,
                          struct listener **listener, struct error *error)
{
    struct io_address address = {0};
    if (fiber_io(fiber, (struct io_operation){
                            .kind = IO_RESOLVE, .path = endpoint->host, .address = &address}) < 0)
        return FAIL(error, STATUS_NOT_FOUND,
                    "cannot resolve the host name '%s'; correct it, or give an IP address, with %s",
                    endpoint->host, flag);
    address.port = endpoint->port;
    const int64_t handle =
        fiber_io(fiber, (struct io_operation){.kind = IO_LISTEN, .address = &address});
    if (handle < 0)
        return explain_listen_failure(&address, handle, flag, error);
    *listener = NEW(struct listener);
    (*listener)->handle = (int)handle;
    (*listener)->address = address;
    (*listener)->scope = fiber_scope_make(fiber_shard(fiber), PRIORITY_FOREGROUND);
    return STATUS_OK;
}

static void warn_of_failed_accept(struct listener *listener, int64_t result)
{
    const struct shard *shard = listener->scope.shard;
    if (shard->now < listener->next_warning)
        return;
    listener->next_warning = shard->now + WARNING_INTERVAL;
    shard_log(shard, LOG_WARN, "net", "cannot accept a connection on %s: %s%s",
              address_format(&listener->address).text, errno_text(result),
              result == -EMFILE ? "; raise the limit (ulimit -n)" : "");
}

static void accept_connections(struct fiber *fiber, void *argument)
{
    struct listener *listener = argument;
    int64_t pause = PAUSE_MIN;
    while (!fiber_is_cancelled(fiber)) {
        struct io_address peer = {0};
        const int64_t result = fiber_io(
            fiber,
            (struct io_operation){.kind = IO_ACCEPT, .handle = listener->handle, .address = &peer});
        if (result >= 0 && fiber_is_cancelled(fiber)) {
            fiber_io(fiber, (struct io_operation){.kind = IO_CLOSE, .handle = (int)result});
        } else if (result >= 0) {
            pause = PAUSE_MIN;
            listener->accepted(fiber, listener->context, (int)result, &peer);
        } else if (result != -ECANCELED && result != -ECONNABORTED) {
            warn_of_failed_accept(listener, result);
            fiber_sleep(fiber, pause);
            pause = MIN(2 * pause, PAUSE_MAX);
        }
    }
}

void listener_start(struct listener *listener, listener_accepted *accepted, void *context)
{
    CHECK(listener->accepted == NULL);
    listener->accepted = accepted;
    listener->context = context;
    fiber_spawn(&listener->scope, accept_connections, listener);
}

void listener_close(struct fiber *fiber, struct listener *listener)
{
    if (listener == NULL)
        return;
    fiber_scope_close(fiber, &listener->scope);
    fiber_io(fiber, (struct io_operation){.kind = IO_CLOSE, .handle = listener->handle});
    memory_free(listener);
}

const struct io_address *listener_address(const struct listener *listener)
{
    return &listener->address;
}

struct endpoint listener_advertise(const struct listener *listener, const struct endpoint *own,
                                   const struct endpoint *chosen)
{
    const struct io_address *bound = listener_address(listener);
    struct endpoint advertised = chosen != NULL ? *chosen : *own;
    memcpy(advertised.name, own->name, sizeof advertised.name);
    if (chosen == NULL || advertised.port == 0)
        advertised.port = bound->port;
    if (chosen == NULL && endpoint_is_wildcard(own))
        (void)snprintf(advertised.host, sizeof advertised.host, "%s",
                       bound->is_ipv6 ? "::1" : "127.0.0.1");
    return advertised;
}

/* Addresses, listeners, and the making of connections. */
#include <arpa/inet.h>
#include <errno.h>

#include "sim/machine/stream.h"

#define CONNECT_RETRY SECOND
#define CONNECT_TIMEOUT (127 * SECOND)

enum {
    FIRST_EPHEMERAL_PORT = 32768,
    EPHEMERAL_PORT_COUNT = 28000,
};

struct listener {
    struct link member;
    struct io_address address;
    struct list backlog;
    struct list acceptors;
};

static const struct io_address loopback = {.bytes = {127, 0, 0, 1}};
static const struct io_address loopback_ipv6 = {.is_ipv6 = true, .bytes[15] = 1};

void network_init(struct sim_world *world)
{
    world->network.latency = DRAW(world, 20, 100, 500, 2000) * MICROSECOND;
    world->network.slow_odds = (uint32_t)DRAW(world, 100, 500, 5000);
    world->network.short_odds = (uint32_t)DRAW(world, 0, 3, 20, 100);
    world->network.buffer_size = (size_t)DRAW(world, 16, 64, 256, 2048) * KIB;
}

struct sim_network_settings *sim_network_settings(struct sim_world *world)
{
    return &world->network;
}

struct io_address sim_machine_address(const struct sim_machine *machine, uint16_t port)
{
    const uint32_t host = machine->index + 1;
    return (struct io_address){.bytes = {10, 0, (uint8_t)(host >> 8), (uint8_t)host}, .port = port};
}

static bool is_same_host(const struct io_address *a, const struct io_address *b)
{
    return a->is_ipv6 == b->is_ipv6 && memcmp(a->bytes, b->bytes, a->is_ipv6 ? 16 : 4) == 0;
}

static bool is_wildcard(const struct io_address *address)
{
    return is_same_host(address, &(struct io_address){.is_ipv6 = address->is_ipv6});
}

static bool is_local(const struct io_address *address)
{
    return is_wildcard(address) ||
           (address->is_ipv6 ? is_same_host(address, &loopback_ipv6) : address->bytes[0] == 127);
}

static struct sim_machine *route(struct sim_machine *from, const struct io_address *address)
{
    if (is_local(address))
        return from;
    VECTOR_FOR_EACH (machine, &from->world->machines) {
        const struct io_address own = sim_machine_address(*machine, 0);
        if (is_same_host(address, &own))
            return *machine;
    }
    return NULL;
}

/* The IPv6 wildcard takes IPv4 as well. */
static bool covers(const struct io_address *bound, const struct io_address *address)
{
    return is_same_host(bound, address) ||
           (is_wildcard(bound) && (bound->is_ipv6 || !address->is_ipv6));
}

static struct listener *find_listener(const struct sim_machine *machine,
                                      const struct io_address *address)
{
    LIST_FOR_EACH (listener, &machine->listeners, struct listener, member)
        if (listener->address.port == address->port &&
            (covers(&listener->address, address) || covers(address, &listener->address)))
            return listener;
    return NULL;
}

static uint16_t take_port(struct sim_machine *machine)
{
    machine->next_port = (machine->next_port + 1) % EPHEMERAL_PORT_COUNT;
    return FIRST_EPHEMERAL_PORT + machine->next_port;
}

static bool look_up(const struct sim_world *world, const char *name, struct io_address *address)
{
    VECTOR_FOR_EACH (machine, &world->machines) {
        if (slice_equal_string((*machine)->name, name)) {
            *address = sim_machine_address(*machine, 0);
            return true;
        }
    }
    if (strcmp(name, "localhost") == 0) {
        *address = loopback;
        return true;
    }
    *address = (struct io_address){.is_ipv6 = strchr(name, ':') != NULL};
    return inet_pton(address->is_ipv6 ? AF_INET6 : AF_INET, name, address->bytes) == 1;
}

static void run_resolve(struct event *event)
{
    struct request *request = CONTAINER_OF(event, struct request, event);
    struct io_address found;
    const bool exists = look_up(request_world(request), request->operation->path, &found);
    found.port = request->operation->address->port;
    if (exists)
        *request->operation->address = found;
    request_decide(request, exists ? 0 : -ENOENT);
}

static int64_t listen_on(struct sim_machine *machine, struct io_address *address)
{
    if (!handle_is_available(machine))
        return -EMFILE;
    if (route(machine, address) != machine)
        return -EADDRNOTAVAIL;
    if (address->port == 0) {
        do
            address->port = take_port(machine);
        while (find_listener(machine, address) != NULL);
    }
    if (find_listener(machine, address) != NULL)
        return -EADDRINUSE;
    struct listener *listener = NEW(struct listener);
    listener->address = *address;
    list_push(&machine->listeners, &listener->member);
    return handle_open(machine, (struct handle){.listener = listener});
}

static void run_listen(struct event *event)
{
    struct request *request = CONTAINER_OF(event, struct request, event);
    request_decide(request, listen_on(request->shard->machine, request->operation->address));
}

static void try_accept(struct event *event)
{
    struct request *request = CONTAINER_OF(event, struct request, event);
    struct sim_machine *machine = request->shard->machine;
    struct list *backlog = &request->handle->listener->backlog;
    if (list_is_empty(backlog))
        return;
    if (!handle_is_available(machine)) {
        request_decide(request, -EMFILE);
        return;
    }
    struct socket *socket = LIST_POP(backlog, struct socket, backlog);
    if (request->operation->address != NULL)
        *request->operation->address = socket->peer->address;
    request_decide(request, handle_open(machine, (struct handle){.socket = socket}));
}

static int64_t connect_to(struct sim_machine *client, struct sim_machine *server,
                          const struct io_address *address)
{
    struct listener *listener = find_listener(server, address);
    if (!handle_is_available(client))
        return -EMFILE;
    if (listener == NULL)
        return -ECONNREFUSED;
    struct connection *connection = connection_create(client, server);
    struct socket *socket = &connection->ends[0];
    socket->address = sim_machine_address(client, 0);
    if (is_local(address))
        socket->address = address->is_ipv6 ? loopback_ipv6 : loopback;
    socket->address.port = take_port(client);
    list_push(&listener->backlog, &socket->peer->backlog);
    requests_retry(&listener->acceptors);
    return handle_open(client, (struct handle){.socket = socket});
}

static void try_connect(struct event *event)
{
    struct request *request = CONTAINER_OF(event, struct request, event);
    struct sim_machine *client = request->shard->machine;
    struct sim_machine *server = route(client, request->operation->address);
    const int64_t now = client->world->now;
    if (server != NULL && server->powered && stalled_until(client, server) <= now &&
        stalled_until(server, client) <= now)
        request_decide(request, connect_to(client, server, request->operation->address));
    else if (now >= request->deadline)
        request_decide(request, -ETIMEDOUT);
    else
        request_schedule(request, try_connect, now + CONNECT_RETRY);
}

void network_submit(struct request *request)
{
    struct sim_world *world = request_world(request);
    switch (request->operation->kind) {
    case IO_RESOLVE:
        request_schedule(request, run_resolve, arrival_time(world));
        break;
    case IO_LISTEN:
        request_schedule(request, run_listen, world->now);
        break;
    case IO_ACCEPT:
        list_push(&request->handle->listener->acceptors, &request->waiting);
        request_schedule(request, try_accept, world->now);
        break;
    case IO_CONNECT:
        request->deadline = world->now + CONNECT_TIMEOUT;
        request_schedule(request, try_connect, arrival_time(world));
        break;
    default:
        stream_submit(request);
    }
}

void network_close(struct handle *handle)
{
    struct listener *listener = handle->listener;
    if (listener == NULL) {
        socket_close(handle->socket);
        return;
    }
    while (!list_is_empty(&listener->backlog))
        socket_abort(LIST_POP(&listener->backlog, struct socket, backlog));
    link_remove(&listener->member);
    memory_free(listener);
}

#include "sim/machine/stream.h"

#include <errno.h>

struct segment {
    struct link member;
    int64_t arrival;
    size_t size;
    size_t read;
    uint8_t bytes[];
};

int64_t arrival_time(struct sim_world *world)
{
    return time_after(world, draw_latency(world, world->network.latency, world->network.slow_odds));
}

static struct path_state path_between(const struct sim_machine *from, const struct sim_machine *to)
{
    return to->index < from->paths.count ? from->paths.items[to->index] : (struct path_state){0};
}

int64_t stalled_until(const struct sim_machine *from, const struct sim_machine *to)
{
    return path_between(from, to).stalled_until;
}

void requests_retry(struct list *waiting)
{
    LIST_FOR_EACH (request, waiting, struct request, waiting)
        event_schedule(request_world(request), &request->event, request_world(request)->now);
}

static void socket_retry(struct socket *socket)
{
    requests_retry(&socket->receivers);
    requests_retry(&socket->senders);
}

struct connection *connection_create(struct sim_machine *client, struct sim_machine *server)
{
    struct connection *connection = NEW(struct connection);
    for (int side = 0; side < 2; side++)
        connection->ends[side] = (struct socket){.connection = connection,
                                                 .peer = &connection->ends[1 - side],
                                                 .machine = side == 0 ? client : server,
                                                 .end_time = TIME_NEVER,
                                                 .reset_time = TIME_NEVER};
    list_push(&client->world->connections, &connection->member);
    return connection;
}

static void drop_segments_after(struct socket *socket, int64_t time)
{
    LIST_FOR_EACH (segment, &socket->segments, struct segment, member) {
        if (segment->arrival > time) {
            socket->unread_bytes -= segment->size - segment->read;
            link_remove(&segment->member);
            memory_free(segment);
        }
    }
}

static void reset_at(struct socket *socket, int64_t time)
{
    socket->reset_time = MIN(socket->reset_time, time);
    socket_retry(socket);
}

static void close_end(struct socket *socket, bool resets)
{
    struct sim_world *world = socket->machine->world;
    struct socket *peer = socket->peer;
    /* The bytes stay counted, so a sender that was blocked remains so until the reset. */
    while (!list_is_empty(&socket->segments))
        memory_free(LIST_POP(&socket->segments, struct segment, member));
    socket->closed = true;
    if (peer->closed) {
        link_remove(&socket->connection->member);
        memory_free(socket->connection);
    } else if (!socket->machine->powered) {
        socket->vanished = true;
        drop_segments_after(peer, world->now);
        const int64_t longest = DRAW(world, 1, 5, 20) * SECOND;
        reset_at(peer, world->now + random_between(&world->random, longest / 10, longest));
    } else if (resets) {
        reset_at(peer, arrival_time(world));
    } else {
        const int64_t arrival = arrival_time(world);
        peer->end_time = MAX(arrival, peer->last_arrival);
        socket_retry(peer);
    }
}

/* As in TCP, closing with bytes unread is a reset. */
void socket_close(struct socket *socket)
{
    close_end(socket, socket->unread_bytes > 0);
}

void socket_abort(struct socket *socket)
{
    close_end(socket, true);
}

/* When the socket sees what would otherwise arrive at `time`. */
static int64_t seen_at(const struct socket *socket, int64_t time)
{
    const int64_t stall_end = stalled_until(socket->peer->machine, socket->machine);
    return MAX(time, stall_end);
}

static size_t maybe_shorten(struct sim_world *world, size_t size)
{
    if (!chance(world, world->network.short_odds))
        return size;
    /* Cuts in the first few bytes split length prefixes. */
    const size_t longest = chance(world, 4) ? MIN(size, 8) : size;
    return 1 + random_below(&world->random, longest);
}

static struct segment *first_segment(const struct socket *socket)
{
    struct segment *segment = LIST_FIRST(&socket->segments, struct segment, member);
    return segment != NULL && segment->arrival <= socket->reset_time ? segment : NULL;
}

static void receive_bytes(struct request *request, struct socket *socket)
{
    struct sim_world *world = request_world(request);
    const size_t wanted = maybe_shorten(world, vectors_size(request->operation));
    struct cursor cursor = {request->operation->vectors};
    size_t size = 0;
    while (size < wanted) {
        struct segment *segment = first_segment(socket);
        if (segment == NULL || segment->arrival > world->now)
            break;
        const size_t part = MIN(wanted - size, segment->size - segment->read);
        cursor_put(&cursor, segment->bytes + segment->read, part);
        size += part;
        segment->read += part;
        if (segment->read == segment->size) {
            link_remove(&segment->member);
            memory_free(segment);
        }
    }
    socket->unread_bytes -= size;
    requests_retry(&socket->peer->senders);
    request_decide(request, (int64_t)size);
}

static void try_receive(struct event *event)
{
    struct request *request = CONTAINER_OF(event, struct request, event);
    struct socket *socket = request->handle->socket;
    const struct segment *segment = first_segment(socket);
    const bool ends = list_is_empty(&socket->segments) && socket->end_time <= socket->reset_time;
    const int64_t last = ends ? socket->end_time : socket->reset_time;
    const int64_t due = seen_at(socket, segment != NULL ? segment->arrival : last);
    if (due > request_world(request)->now)
        request_schedule(request, try_receive, due);
    else if (segment != NULL)
        receive_bytes(request, socket);
    else
        request_decide(request, ends ? 0 : -ECONNRESET);
}

static void deliver(const struct request *request, struct socket *target, size_t size)
{
    const int64_t arrival = arrival_time(request_world(request)) +
                            path_between(request->shard->machine, target->machine).delay;
    target->last_arrival = MAX(target->last_arrival, arrival);
    struct segment *segment = memory_allocate(sizeof *segment + size);
    *segment = (struct segment){.arrival = target->last_arrival, .size = size};
    cursor_take(&(struct cursor){request->operation->vectors}, segment->bytes, size);
    if (list_is_empty(&target->segments))
        requests_retry(&target->receivers);
    list_push(&target->segments, &segment->member);
}

static void try_send(struct event *event)
{
    struct request *request = CONTAINER_OF(event, struct request, event);
    struct sim_world *world = request_world(request);
    struct socket *socket = request->handle->socket;
    struct socket *peer = socket->peer;
    const int64_t reset_time = seen_at(socket, socket->reset_time);
    if (reset_time <= world->now) {
        request_decide(request, socket->end_time != TIME_NEVER ? -EPIPE : -ECONNRESET);
        return;
    }
    if (peer->unread_bytes >= world->network.buffer_size) {
        request_schedule(request, try_send, reset_time);
        return;
    }
    size_t size = vectors_size(request->operation);
    size = maybe_shorten(world, MIN(size, world->network.buffer_size - peer->unread_bytes));
    request->checksum = vectors_checksum(request->operation, size);
    peer->unread_bytes += size;
    request_decide(request, (int64_t)size);
    if (!peer->closed)
        deliver(request, peer, size);
    else if (!peer->vanished)
        reset_at(socket, arrival_time(world));
}

void stream_submit(struct request *request)
{
    struct sim_world *world = request_world(request);
    struct socket *socket = request->handle->socket;
    const bool sends = request->operation->kind == IO_SEND;
    if (sends && !list_is_empty(&socket->senders))
        request_fail(request, "handle %d has a send in flight", request->operation->handle);
    if (!sends && request->operation->vector_count != 1)
        request_fail(request, "it takes exactly one vector");
    if (vectors_size(request->operation) == 0) {
        request_decide(request, 0);
        return;
    }
    list_push(sends ? &socket->senders : &socket->receivers, &request->waiting);
    request_schedule(request, sends ? try_send : try_receive,
                     world->now + random_between(&world->random, 0, 10 * MICROSECOND));
}

size_t sim_network_reset(struct sim_machine *machine, struct sim_machine *other, uint32_t odds)
{
    struct sim_world *world = machine->world;
    size_t count = 0;
    LIST_FOR_EACH (connection, &world->connections, struct connection, member) {
        struct socket *near = &connection->ends[connection->ends[0].machine == machine ? 0 : 1];
        if (near->machine != machine || (other != NULL && near->peer->machine != other) ||
            near->closed || near->peer->closed || !chance(world, odds))
            continue;
        reset_at(near, arrival_time(world));
        reset_at(near->peer, arrival_time(world));
        count++;
    }
    record(machine, "has connections reset", (int64_t)count);
    return count;
}

static struct path_state *edit_path(struct sim_machine *from, const struct sim_machine *to,
                                    int64_t value)
{
    USE_HOST_MEMORY();
    sim_hash_add(from->world, (uint64_t)from->index << 32 | to->index);
    sim_hash_add(from->world, (uint64_t)value);
    while (from->paths.count <= to->index)
        VECTOR_PUSH(&from->paths, (struct path_state){0});
    return &from->paths.items[to->index];
}

void sim_network_delay(struct sim_machine *from, struct sim_machine *to, int64_t delay)
{
    if (delay != path_between(from, to).delay)
        sim_trace(from->world, "%s -> %s is slower by %.3f s", sim_machine_name(from),
                  sim_machine_name(to), (double)delay / SECOND);
    edit_path(from, to, delay)->delay = delay;
}

void sim_network_stall(struct sim_machine *from, struct sim_machine *to, int64_t duration)
{
    if (duration > 0 || stalled_until(from, to) > from->world->now)
        sim_trace(from->world, "%s -> %s stalls for %.3f s", sim_machine_name(from),
                  sim_machine_name(to), (double)duration / SECOND);
    edit_path(from, to, duration)->stalled_until = time_after(from->world, duration);
    LIST_FOR_EACH (connection, &from->world->connections, struct connection, member)
        for (int side = 0; side < 2; side++)
            if (connection->ends[side].machine == to)
                socket_retry(&connection->ends[side]);
}

/* One client's connection. Every event wakes one task, which does whatever has become possible. */
#include "src/kafka/internal.h"

#define STALL_TIME (3 * SECOND)
/* A request may stay parked on this much, for as long as its client asks. */
#define PARKED_FREE_SIZE (8 * KIB)
/* A client that leaves this much unread gets no further request started. */
#define UNREAD_OUTPUT_MAX_SIZE (256 * KIB)

enum {
    PIPELINED_REQUESTS_MAX = 256
};

void connection_wake(struct connection *connection)
{
    task_schedule(connection->server->shard, &connection->run, PRIORITY_CLIENT);
}

static void retire_finished(struct connection *connection)
{
    LIST_FOR_EACH (request, &connection->requests, struct request, link) {
        if (request->stage != REQUEST_FINISHED)
            return;
        request_retire(request);
    }
}

/* Kafka handles a connection's requests one after another. Produce requests may overlap, because
 * each reaches its partitions before the next one does. */
static bool may_begin(struct connection *connection, struct slice frame)
{
    const struct request *last = LIST_LAST(&connection->requests, struct request, link);
    if (output_size(connection) > UNREAD_OUTPUT_MAX_SIZE || timer_is_set(&connection->unmute))
        return false;
    if (last == NULL && output_size(connection) == 0)
        return true;
    if (last != NULL && (last->stage == REQUEST_HOLDS_CONNECTION ||
                         connection->requests.count >= PIPELINED_REQUESTS_MAX ||
                         frame.size < sizeof(int16_t) || load_be16(frame.data) != API_PRODUCE))
        return false;
    /* Its own requests and replies wake it as they end. */
    return server_has_memory(connection->server, 0, 0);
}

/* False when a whole request has to wait. */
static bool begin_requests(struct connection *connection)
{
    for (size_t count = 1; !connection->rejected; count++) {
        const struct slice frame = input_next_frame(connection);
        if (slice_is_null(frame))
            return true;
        if (!may_begin(connection, frame))
            return false;
        request_begin(connection, frame);
        input_consume(connection, frame);
        retire_finished(connection);
        if (count % 8 == 0 && shard_should_yield(connection->server->shard)) {
            connection_wake(connection);
            return false;
        }
    }
    return true;
}

static void abandon_requests(struct connection *connection)
{
    LIST_FOR_EACH (request, &connection->requests, struct request, link) {
        void (*abandon)(struct request *) = request->abandon;
        request->abandon = NULL;
        if (abandon != NULL)
            abandon(request);
    }
}

static void on_closed(struct io_operation *operation)
{
    struct connection *connection = CONTAINER_OF(operation, struct connection, send);
    connection->send_in_flight = false;
    connection_wake(connection);
}

static void wind_down(struct connection *connection)
{
    struct server *server = connection->server;
    if (connection->receiving || connection->send_in_flight)
        return;
    if (connection->relayed != NULL)
        relayed_answer(connection);
    input_free(connection);
    output_free(connection);
    if (!connection->has_closed_channel) {
        connection->send = (struct io_operation){.kind = IO_CLOSE, .done = on_closed};
        connection->has_closed_channel = true;
        connection->send_in_flight = true;
        channel_submit(server->shard, &connection->channel, &connection->send);
    } else if (list_is_empty(&connection->requests)) {
        task_cancel(&connection->run);
        timer_cancel(server->shard, &connection->unmute);
        share_sessions_end(connection);
        login_free(connection);
        if (connection->pass != NULL)
            gate_leave(server->shard, connection->pass);
        memory_free(connection->relayed);
        link_remove(&connection->link);
        memory_free(connection);
        condition_broadcast(&server->emptied);
    }
}

static void run(struct task *task)
{
    struct connection *connection = CONTAINER_OF(task, struct connection, run);
    retire_finished(connection);
    if (connection->closing) {
        wind_down(connection);
        return;
    }
    const bool drained = begin_requests(connection);
    if (connection->relayed != NULL) {
        if ((drained || connection->rejected) && list_is_empty(&connection->requests))
            connection_close(connection);
        return;
    }
    output_send(connection);
    if (!connection->input_ended && !connection->rejected) {
        input_receive(connection);
        return;
    }
    abandon_requests(connection);
    if (drained && list_is_empty(&connection->requests) && output_size(connection) == 0)
        connection_close(connection);
}

void connection_open(struct connection *connection)
{
    connection->run.run = run;
    connection_wake(connection);
}

static void unmute(struct timer *timer)
{
    connection_wake(CONTAINER_OF(timer, struct connection, unmute));
}

void connection_mute(struct connection *connection, int64_t duration)
{
    struct shard *shard = connection->server->shard;
    connection->unmute.fire = unmute;
    if (!timer_is_set(&connection->unmute) || connection->unmute.deadline < shard->now + duration)
        timer_set(shard, &connection->unmute, shard->now + duration);
}

void connection_reject(struct connection *connection, const char *cause)
{
    if (!connection->rejected && !connection->closing)
        server_warn(connection->server, &connection->report.peer, cause);
    connection->rejected = true;
    connection_wake(connection);
}

void connection_close(struct connection *connection)
{
    struct shard *shard = connection->server->shard;
    if (connection->closing)
        return;
    connection->closing = true;
    link_remove(&connection->starved);
    if (connection->receiving)
        channel_cancel(shard, &connection->channel, &connection->receive);
    if (connection->send_in_flight)
        channel_cancel(shard, &connection->channel, &connection->send);
    abandon_requests(connection);
    connection_wake(connection);
}

bool connection_is_stalled(const struct connection *connection)
{
    const int64_t limit = connection->server->shard->now - STALL_TIME;
    if (connection->closing)
        return false;
    /* One that waits for memory is not at fault, so those who hold it go first. */
    const int64_t receive_limit = connection->receiving ? limit : limit - 2 * STALL_TIME;
    return (connection->send_in_flight && connection->send_pace.since < limit) ||
           (input_is_awaited(connection) && connection->receive_pace.since < receive_limit);
}

void connection_hurry_if_hoarding(struct connection *connection)
{
    const struct request *last = LIST_LAST(&connection->requests, struct request, link);
    if (last == NULL || last->abandon == NULL ||
        last->began >= connection->server->shard->now - STALL_TIME)
        return;
    const size_t reserved = last->reserved_size != NULL ? *last->reserved_size : 0;
    const size_t queued = connection->input_end - connection->input_start;
    if (last->charged_size + reserved + queued > PARKED_FREE_SIZE)
        abandon_requests(connection);
}

/* A shard's connections, and the memory that they share. */
#include "src/kafka/internal.h"
#include "src/reactor/probe.h"

#define PATROL_INTERVAL (250 * MILLISECOND)
#define WARNING_INTERVAL (200 * MILLISECOND)
/* A connection's own structures and its smallest input buffer. */
#define CONNECTION_COST (6 * KIB)
#define TLS_CONNECTION_COST (13 * KIB)

bool server_has_memory(const struct server *server, size_t size, unsigned kept_eighths)
{
    const struct memory_pool *pool = &server->pool;
    /* The rest of the shard may be over its share, but a nearly empty pool cannot help that. */
    if (pool->used > pool->limit / 4 &&
        shard_memory_used(server->shard) + size > shard_memory_budget(server->shard))
        return false;
    return pool->used + size <= pool->limit / 8 * (8 - kept_eighths);
}

static bool is_under_pressure(const struct server *server)
{
    return server->pool.used > server->pool.limit / 2 || !list_is_empty(&server->starved);
}

static void keep_patrolling(struct server *server)
{
    if (is_under_pressure(server) && !timer_is_set(&server->patrol))
        timer_set(server->shard, &server->patrol, server->shard->now + PATROL_INTERVAL);
}

void server_charge(struct server *server, size_t size)
{
    server->pool.used += size;
    keep_patrolling(server);
}

void server_credit(struct server *server, size_t size)
{
    CHECK(size <= server->pool.used);
    server->pool.used -= size;
    if (size > 0 && !list_is_empty(&server->starved))
        task_schedule(server->shard, &server->feed, PRIORITY_TURN_END);
}

void server_starve(struct connection *connection)
{
    PROBE(connection->server->shard, true, "connection waits for memory");
    if (!link_is_linked(&connection->starved))
        list_push(&connection->server->starved, &connection->starved);
    keep_patrolling(connection->server);
}

static void feed(struct task *task)
{
    struct server *server = CONTAINER_OF(task, struct server, feed);
    while (server_has_memory(server, 0, 0) && !list_is_empty(&server->starved))
        connection_wake(LIST_POP(&server->starved, struct connection, starved));
}

/* While memory is short, a client that sits on some of it loses its connection, or its wait. */
static void patrol(struct timer *timer)
{
    struct server *server = CONTAINER_OF(timer, struct server, patrol);
    if (!is_under_pressure(server))
        return;
    LIST_FOR_EACH (connection, &server->connections, struct connection, link) {
        if (connection_is_stalled(connection)) {
            server_warn(server, &connection->report.peer,
                        "it stopped reading or sending while the broker is short of memory");
            connection_close(connection);
        } else {
            connection_hurry_if_hoarding(connection);
            input_shrink_if_idle(connection);
        }
    }
    keep_patrolling(server);
    feed(&server->feed);
}

void server_warn(struct server *server, const struct io_address *peer, const char *cause)
{
    server->traffic.errors++;
    const bool due = server->shard->now >= server->next_warning;
    if (due)
        server->next_warning = server->shard->now + WARNING_INTERVAL;
    shard_log(server->shard, due ? LOG_WARN : LOG_DEBUG, "kafka",
              "closing the connection from %s: %s", address_format(peer).text, cause);
}

static void ignore_leadership(struct cluster_observer *observer, struct partition *partition)
{
    (void)observer;
    (void)partition;
}

static void on_image_changed(struct cluster_observer *observer, const struct image *old)
{
    struct server *server = CONTAINER_OF(observer, struct server, observer);
    const struct image *image = server->services->cluster->image;
    if (old == NULL || image->access != old->access || image->config_index != old->config_index)
        LIST_FOR_EACH (connection, &server->connections, struct connection, link)
            login_review(connection);
}

struct server *server_create(const struct services *services)
{
    struct server *server = NEW(struct server);
    server->services = services;
    server->shard = services->shard;
    server->pool.limit = shard_memory_budget(server->shard) / 4;
    server->feed.run = feed;
    server->patrol.fire = patrol;
    server->workers = fiber_scope_make(server->shard, PRIORITY_CLIENT);
    server->observer = (struct cluster_observer){ignore_leadership, on_image_changed};
    cluster_observe(services->cluster, &server->observer);
    server->relay = (struct leader_service){relayed_serve, .is_of_node = true};
    cluster_offer(services->cluster, SERVICE_RELAY, &server->relay);
    fetch_sessions_init(&server->sessions, server->shard);
    server->share_sessions.by_key.seed = shard_random(server->shard);
    return server;
}

/* Strangers who sit on every place must not lock users out. */
static bool displace_newcomer(struct server *server, const struct connection *arrival)
{
    LIST_FOR_EACH (oldest, &server->newcomers, struct connection, login.newcomer) {
        if (oldest == arrival || oldest->closing)
            continue;
        server_warn(server, &oldest->report.peer,
                    "it has not logged in, and another needs its place");
        connection_close(oldest);
        return true;
    }
    return false;
}

static void receive_connection(struct shard *shard, struct message *message)
{
    struct connection *connection = CONTAINER_OF(message, struct connection, arrival);
    struct server *server = connection->server;
    list_push(&server->connections, &connection->link);
    connection->report.opened = connection->report.marked = shard->now;
    login_open(connection);
    connection_open(connection);
    const size_t cost = connection->report.is_encrypted ? TLS_CONNECTION_COST : CONNECTION_COST;
    if (server->stopping)
        connection_close(connection);
    else if (server->connections.count > shard_memory_budget(shard) / 16 / cost &&
             !displace_newcomer(server, connection))
        connection_reject(connection, "there are as many connections as --memory allows");
}

void server_hand_over(struct shard *shard, struct server *server, struct channel channel,
                      const struct io_address *peer, const struct endpoint *listener,
                      struct gate_pass *pass)
{
    struct connection *connection = NEW(struct connection);
    connection->server = server;
    connection->channel = channel;
    connection->listener = listener;
    connection->report.is_encrypted = channel.tls != NULL;
    connection->report.identity = &connection->login.identity;
    connection->report.peer = *peer;
    connection->report.listener = listener->name;
    connection->pass = pass;
    connection->arrival.receive = receive_connection;
    shard_send(shard, server->shard->index, &connection->arrival);
}

struct traffic server_traffic(const struct server *server)
{
    struct traffic traffic = server->traffic;
    traffic.connections = server->connections.count;
    return traffic;
}

void server_mark_connections(struct server *server)
{
    LIST_FOR_EACH (connection, &server->connections, struct connection, link) {
        connection->report.marked = server->shard->now;
        connection->report.at_mark = connection->report.total;
    }
}

void server_visit_connections(const struct server *server,
                              void (*visit)(void *context, const struct connection_report *report),
                              void *context)
{
    LIST_FOR_EACH (connection, &server->connections, struct connection, link)
        visit(context, &connection->report);
}

void server_stop(struct server *server)
{
    server->stopping = true;
    LIST_FOR_EACH (connection, &server->connections, struct connection, link)
        connection_close(connection);
}

void server_destroy(struct fiber *fiber, struct server *server)
{
    while (!list_is_empty(&server->connections))
        condition_wait(fiber, &server->emptied);
    fiber_scope_join(fiber, &server->workers);
    CHECK(server->pool.used == 0);
    link_remove(&server->observer.link);
    task_cancel(&server->feed);
    timer_cancel(server->shard, &server->patrol);
    requests_free_spares(server);
    fetch_sessions_free(&server->sessions);
    map_free(&server->share_sessions.by_key);
    VECTOR_FREE(&server->reader_turns.ids);
    memory_free(server);
}

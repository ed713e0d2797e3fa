#include "src/kafka/gate.h"

#include "src/net/address.h"

#define WARNING_INTERVAL SECOND

struct host {
    struct address_text name;
    size_t count;
};

struct gate {
    const struct cluster *cluster;
    struct map hosts;
    size_t count;
    int64_t paid_until;
    int64_t next_warning;
};

struct gate_pass {
    struct message message;
    struct gate *gate;
    struct host *host;
};

struct gate *gate_create(const struct cluster *cluster)
{
    struct gate *gate = NEW(struct gate);
    *gate = (struct gate){cluster, {.seed = shard_random(cluster->shard)}, .paid_until = INT64_MIN};
    return gate;
}

void gate_destroy(struct gate *gate)
{
    CHECK(gate->count == 0);
    map_free(&gate->hosts);
    memory_free(gate);
}

/* A second's worth may come at once. */
static void await_turn(struct fiber *fiber, struct gate *gate)
{
    const int64_t rate =
        config_integer(gate->cluster->image->config, PROPERTY_KAFKA_CONNECTION_RATE_LIMIT);
    const int64_t now = gate->cluster->shard->now;
    if (rate == PROPERTY_UNLIMITED)
        return;
    gate->paid_until = MAX(gate->paid_until, now - SECOND) + SECOND / rate;
    if (gate->paid_until > now)
        fiber_sleep(fiber, gate->paid_until - now);
}

static bool is_reached(const struct gate *gate, enum property_id id, size_t count)
{
    const int64_t limit = config_integer(gate->cluster->image->config, id);
    return limit != PROPERTY_UNLIMITED && count >= (size_t)limit;
}

/* Its name, or NULL. */
static const char *reached_limit(const struct gate *gate, const struct host *host)
{
    if (is_reached(gate, PROPERTY_KAFKA_CONNECTIONS_MAX, gate->count))
        return property_get(PROPERTY_KAFKA_CONNECTIONS_MAX)->name;
    if (is_reached(gate, PROPERTY_KAFKA_CONNECTIONS_MAX_PER_IP, host != NULL ? host->count : 0))
        return property_get(PROPERTY_KAFKA_CONNECTIONS_MAX_PER_IP)->name;
    return gate->count >= io_client_handle_share(gate->cluster->shard->io) ? "ulimit -n" : NULL;
}

static void warn(struct gate *gate, const char *limit, const struct io_address *peer)
{
    const struct shard *shard = gate->cluster->shard;
    if (shard->now >= gate->next_warning) {
        gate->next_warning = shard->now + WARNING_INTERVAL;
        shard_log(shard, LOG_WARN, "kafka",
                  "closing the connection from %s: there are as many as %s allows",
                  address_format(peer).text, limit);
    }
}

struct gate_pass *gate_admit(struct fiber *fiber, struct gate *gate, const struct io_address *peer)
{
    await_turn(fiber, gate);
    const struct address_text name = address_format_host(peer);
    struct host *host = map_get(&gate->hosts, slice_from_string(name.text));
    const char *limit = reached_limit(gate, host);
    if (limit != NULL) {
        warn(gate, limit, peer);
        return NULL;
    }
    if (host == NULL) {
        host = NEW(struct host);
        host->name = name;
        map_insert(&gate->hosts, slice_from_string(host->name.text), host);
    }
    host->count++;
    gate->count++;
    struct gate_pass *pass = NEW(struct gate_pass);
    *pass = (struct gate_pass){.gate = gate, .host = host};
    return pass;
}

static void receive_pass(struct shard *shard, struct message *message)
{
    (void)shard;
    struct gate_pass *pass = CONTAINER_OF(message, struct gate_pass, message);
    pass->gate->count--;
    if (--pass->host->count == 0)
        memory_free(map_remove(&pass->gate->hosts, slice_from_string(pass->host->name.text)));
    memory_free(pass);
}

void gate_leave(struct shard *shard, struct gate_pass *pass)
{
    pass->message.receive = receive_pass;
    shard_send(shard, 0, &pass->message);
}

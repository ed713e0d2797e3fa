/* A node's life: start, serve, stop. */
#include <stdio.h>

#include "src/admin/admin.h"
#include "src/audit/audit.h"
#include "src/node/internal.h"
#include "src/proxy/gateway.h"
#include "src/schema/registry.h"

/* What a replica may cost with its last block in memory. Replicas get a quarter of the budget. */
#define REPLICA_COST (8 * KIB)

static void fail(struct node *node, const char *cause)
{
    if (!node->failed)
        error_set(&node->failure, "%s", cause);
    node->failed = true;
    node_stop(node);
}

static void receive_distress(struct shard *shard, struct message *message)
{
    (void)shard;
    const struct distress *distress = CONTAINER_OF(message, struct distress, message);
    fail(distress->node, distress->cause.message);
}

void node_report_distress(void *context, struct shard *shard, const char *cause)
{
    struct node *node = context;
    struct distress *distress = &node->distresses[shard->index];
    if (distress->sent)
        return;
    *distress = (struct distress){{receive_distress}, node, true};
    error_set(&distress->cause, "%s", cause);
    shard_send(shard, 0, &distress->message);
}

static int32_t wanted_id(const struct config *config)
{
    return config_is_set(config, PROPERTY_NODE_ID)
               ? (int32_t)config_integer(config, PROPERTY_NODE_ID)
               : -1;
}

static struct shard_health check_health(void *context, struct shard *shard)
{
    const struct node *node = context;
    struct shard_health health = cluster_check_health(node->clusters[shard->index]);
    health.report.is_starting = shard->index == 0 && node->state == NODE_STARTING;
    return health;
}

static void describe(struct node *node)
{
    const struct config *config = node->config;
    const struct directory_identity *identity = &node->directory.identity;
    const char *cache = config_string(config, PROPERTY_CLOUD_STORAGE_CACHE_DIRECTORY);
    node->cache_directory = cache != NULL
                                ? path_format("%s", cache)
                                : path_format("%s/cloud_storage_cache", node->directory.path);
    node->identity = (struct cluster_node){identity->cluster,
                                           identity->directory,
                                           identity->founders,
                                           identity->founder_count,
                                           config,
                                           node->clusters,
                                           node->stores,
                                           node->caches,
                                           node->cache_directory.text,
                                           node_report_distress,
                                           node,
                                           node->feature_version};
    node->rpc =
        (struct rpc_node){identity->cluster,
                          identity->directory,
                          node->rpc.address,
                          config_integer(config, PROPERTY_RAFT_HEARTBEAT_INTERVAL_MS) * MILLISECOND,
                          config_integer(config, PROPERTY_ELECTION_TIMEOUT_MS) * MILLISECOND,
                          node->rpcs,
                          check_health,
                          node_report_distress,
                          node,
                          node->rpc.tls};
    node->broker = (struct broker){
        .id = identity->node_id >= 0 ? identity->node_id : wanted_id(config),
        .directory = identity->directory,
        .shard_count = node->shard->count,
        .max_replicas_per_shard = shard_memory_budget(node->shard) / 4 / REPLICA_COST,
        .version = WEIR_VERSION,
        .feature_version = node->feature_version,
        .in_recovery_mode = config_boolean(config, PROPERTY_RECOVERY_MODE_ENABLED),
        .is_reader = config_integer(config, PROPERTY_WEIR_ROLE) == ROLE_READER,
        .rpc_address = node->rpc.address,
    };
    const char *rack = config_string(config, PROPERTY_RACK);
    (void)snprintf(node->broker.rack, sizeof node->broker.rack, "%s", rack != NULL ? rack : "");
    listeners_advertise(node, &node->broker);
}

static enum status join_cluster(struct fiber *fiber, struct node *node, struct error *error)
{
    struct cluster *cluster = node->clusters[0];
    struct directory_identity *identity = &node->directory.identity;
    TRY(cluster_start(fiber, cluster, &node->broker, error));
    if (identity->node_id != cluster->node_id) {
        identity->node_id = cluster->node_id;
        TRY(data_directory_save(fiber, &node->directory, error));
    }
    return exposure_check_cluster(node, error);
}

static void warn_of_idle_rack(const struct node *node)
{
    if (node->broker.rack[0] != '\0' && !node->broker.is_reader &&
        !config_boolean(node->clusters[0]->image->config, PROPERTY_ENABLE_RACK_AWARENESS))
        shard_log(node->shard, LOG_WARN, "node",
                  "this node has a rack, but replicas are placed without regard to racks until "
                  "enable_rack_awareness is true");
}

/* These two run apart from the node's own fiber, which must stay free to stop what they wait for.
 */
static void find_cluster(struct fiber *fiber, void *argument)
{
    struct node *node = argument;
    struct error error;
    const enum status status = discovery_find_cluster(fiber, node, &error);
    if (status != STATUS_OK && status != STATUS_CANCELLED)
        fail(node, error.message);
    condition_broadcast(&node->changed);
}

static void finish_starting(struct fiber *fiber, void *argument)
{
    struct node *node = argument;
    struct error error;
    const enum status status = join_cluster(fiber, node, &error);
    if (status != STATUS_OK && status != STATUS_CANCELLED)
        fail(node, error.message);
    if (node->stop_requested)
        return;
    audit_start(node->services[0]->audit);
    listeners_start(node);
    node->state = NODE_READY;
    admin_offer(node->admin,
                (struct admin_services){node->services, node->servers, node->balancer,
                                        node->directory.path, node->tls, node->gateway});
    const struct services *own = node->services[0];
    registry_start(own->registry);
    gateway_offer(node->gateway,
                  (struct gateway_services){own->cluster, own->logins, own->audit, own->registry});
    warn_of_idle_rack(node);
    exposure_warn(node);
    if (node->broker.in_recovery_mode)
        shard_log(node->shard, LOG_WARN, "node", "in recovery mode, no partition is opened");
    shard_log(node->shard, LOG_INFO, "node", "node %d is ready, with %zu topics",
              node->clusters[0]->node_id, node->clusters[0]->image->topics.count);
}

static void serve(struct fiber *fiber, struct node *node)
{
    describe(node);
    fiber_call_all(fiber, services_create, node);
    encryption_follow_cluster(node);
    rpc_start(node->rpcs[0]);
    node->gate = gate_create(node->clusters[0]);
    node->balancer = balancer_create(node->clusters[0]);
    node->is_connected = true;
    fiber_spawn(&node->starting, finish_starting, node);
    fiber_spawn(&node->starting, discovery_keep_meeting, node);
    while (!node->stop_requested)
        condition_wait(fiber, &node->changed);
    node->state = NODE_STOPPING;
    if (!node->failed)
        shard_log(node->shard, LOG_INFO, "node", "stopping");
    admin_withdraw(node->admin);
    gateway_withdraw(fiber, node->gateway);
    listeners_close(fiber, node);
    peers_close(fiber, node);
    fiber_call_all(fiber, services_stop_serving, node);
    fiber_call_all(fiber, services_stop, node);
    fiber_scope_close(fiber, &node->starting);
    admin_drain(fiber, node->admin);
    gateway_drain(fiber, node->gateway);
    node->is_connected = false;
    balancer_destroy(fiber, node->balancer);
    rpc_stop(fiber, node->rpcs[0]);
    fiber_call_all(fiber, services_drain, node);
    fiber_call_all(fiber, services_settle, node);
    fiber_call_all(fiber, services_destroy, node);
    gate_destroy(node->gate);
    VECTOR_FREE(&node->broker.listeners);
}

static enum status acquire(struct fiber *fiber, struct node *node, struct error *error)
{
    TRY(exposure_check_settings(node, error));
    TRY(data_directory_open(fiber, &node->directory,
                            config_string(node->config, PROPERTY_DATA_DIRECTORY),
                            wanted_id(node->config), error));
    TRY(encryption_open(fiber, node, error));
    TRY(listeners_open(fiber, node, error));
    TRY(admin_create(fiber, config_endpoints(node->config, PROPERTY_ADMIN), node->tls, &node->admin,
                     error));
    TRY(gateway_create(fiber, node->config, node->tls, &node->gateway, error));
    TRY(peers_open(fiber, node, error));
    return disk_open(fiber, node, error);
}

static void await_cluster(struct fiber *fiber, struct node *node)
{
    struct fiber_scope scope = fiber_scope_make(node->shard, PRIORITY_FOREGROUND);
    peers_start(node);
    fiber_spawn(&scope, find_cluster, node);
    while (!node->stop_requested && !list_is_empty(&scope.fibers))
        condition_wait(fiber, &node->changed);
    fiber_scope_close(fiber, &scope);
}

static void live(struct fiber *fiber, void *argument)
{
    struct node *node = argument;
    struct error error;
    if (acquire(fiber, node, &error) != STATUS_OK)
        fail(node, error.message);
    if (!node->stop_requested)
        await_cluster(fiber, node);
    if (!node->stop_requested)
        serve(fiber, node);
    node->state = NODE_STOPPING;
    listeners_close(fiber, node);
    peers_close(fiber, node);
    disk_close(fiber, node);
    admin_close(fiber, node->admin);
    gateway_close(fiber, node->gateway);
    tls_contexts_destroy(fiber, node->tls);
    data_directory_close(fiber, &node->directory);
    if (!node->failed)
        shard_log(node->shard, LOG_INFO, "node", "stopped");
    node->state = NODE_STOPPED;
}

struct node *node_create(struct reactor *reactor, const struct config *config,
                         uint32_t feature_version)
{
    struct node *node = NEW(struct node);
    node->shard = reactor_shard(reactor, 0);
    node->config = config;
    node->feature_version = feature_version;
    node->life = node->starting = node->greeters =
        fiber_scope_make(node->shard, PRIORITY_FOREGROUND);
    const uint32_t count = node->shard->count;
    node->distresses = NEW_ARRAY(struct distress, count);
    node->rpcs = NEW_ARRAY(struct rpc *, count);
    node->stores = NEW_ARRAY(struct store *, count);
    node->caches = NEW_ARRAY(struct archive_cache *, count);
    node->tiered = NEW_ARRAY(struct tiered *, count);
    node->catalogs = NEW_ARRAY(struct catalog *, count);
    node->clusters = NEW_ARRAY(struct cluster *, count);
    node->throttles = NEW_ARRAY(struct throttle *, count);
    node->logins = NEW_ARRAY(struct logins *, count);
    node->registries = NEW_ARRAY(struct registry *, count);
    node->transforms = NEW_ARRAY(struct transforms *, count);
    node->shares = NEW_ARRAY(struct shares *, count);
    node->txns = NEW_ARRAY(struct txn *, count);
    node->topics = NEW_ARRAY(struct topics *, count);
    node->services = NEW_ARRAY(struct services *, count);
    node->servers = NEW_ARRAY(struct server *, count);
    fiber_spawn(&node->life, live, node);
    return node;
}

void node_destroy(struct node *node)
{
    CHECK(node->state == NODE_STOPPED);
    memory_free(node->distresses);
    memory_free((void *)node->rpcs);
    memory_free((void *)node->stores);
    memory_free((void *)node->caches);
    memory_free((void *)node->tiered);
    memory_free((void *)node->catalogs);
    memory_free((void *)node->clusters);
    memory_free((void *)node->throttles);
    memory_free((void *)node->logins);
    memory_free((void *)node->registries);
    memory_free((void *)node->transforms);
    memory_free((void *)node->shares);
    memory_free((void *)node->txns);
    memory_free((void *)node->topics);
    memory_free((void *)node->services);
    memory_free((void *)node->servers);
    memory_free(node);
}

void node_stop(struct node *node)
{
    node->stop_requested = true;
    condition_broadcast(&node->changed);
}

enum node_state node_state(const struct node *node)
{
    return node->state;
}

const struct cluster *node_cluster(const struct node *node, uint32_t shard)
{
    return node->is_connected ? node->clusters[shard] : NULL;
}

bool node_balancer_is_at_rest(const struct node *node)
{
    return node->is_connected && balancer_status(node->balancer).is_at_rest;
}

const char *node_failure(const struct node *node)
{
    return node->failed && node->state == NODE_STOPPED ? node->failure.message : NULL;
}

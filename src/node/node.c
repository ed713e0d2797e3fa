/* A node's life: start, serve, stop. */
#include <stdio.h>

#include "src/admin/admin.h"
#include "src/node/internal.h"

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

static void report_distress(void *context, struct shard *shard, const char *cause)
{
    struct node *node = context;
    struct distress *distress = &node->distresses[shard->index];
    if (distress->sent)
        return;
    *distress = (struct distress){{receive_distress}, node, true};
    error_set(&distress->cause, "%s", cause);
    shard_send(shard, 0, &distress->message);
}

static void report_disk_failure(void *context, struct shard *shard, const char *cause)
{
    struct error error;
    error_set(&error, "%s; nothing acknowledged is lost: mend the disk, then start weir again",
              cause);
    report_distress(context, shard, error.message);
}

static bool is_ready(void *node)
{
    return node_state(node) == NODE_READY;
}

static enum status open_directory(struct fiber *fiber, struct node *node, struct error *error)
{
    const struct config *config = node->config;
    const int32_t id = config_is_set(config, PROPERTY_NODE_ID)
                           ? (int32_t)config_integer(config, PROPERTY_NODE_ID)
                           : -1;
    TRY(data_directory_open(fiber, &node->directory, config_string(config, PROPERTY_DATA_DIRECTORY),
                            id, error));
    node->identity =
        (struct cluster_node){node->directory.identity.node_id, node->directory.identity.directory,
                              node->clusters, report_distress, node};
    return STATUS_OK;
}

static enum status open_stores(struct fiber *fiber, struct node *node, struct error *error)
{
    const struct config *config = node->config;
    const bool wants_direct_io = config_boolean(config, PROPERTY_WEIR_DIRECT_IO);
    if (wants_direct_io && !node->directory.direct_io)
        shard_log(node->shard, LOG_WARN, "storage",
                  "the file system of %s refuses O_DIRECT, so writes go through the page cache; "
                  "they are as durable, but slower",
                  node->directory.path);
    const struct store_settings settings = {
        .directory = node->directory.path,
        .journal_size = (uint64_t)config_integer(config, PROPERTY_WEIR_JOURNAL_SIZE),
        .direct_write_min_size =
            (uint64_t)config_integer(config, PROPERTY_WEIR_DIRECT_WRITE_MIN_BYTES),
        .checkpoint_interval =
            config_integer(config, PROPERTY_WEIR_CHECKPOINT_INTERVAL_MS) * MILLISECOND,
        .direct_io = wants_direct_io && node->directory.direct_io,
        .failed = report_disk_failure,
        .context = node,
    };
    const enum status status = data_directory_open_stores(fiber, &node->directory, &settings,
                                                          cluster_home_shard, node->stores, error);
    if (status != STATUS_OK) {
        const struct error cause = *error;
        error_set(error, "%s; %s", cause.message,
                  status == STATUS_NO_SPACE ? "make room, then start weir again"
                                            : "mend the disk or restore the data directory");
    }
    return status;
}

static enum status join_cluster(struct fiber *fiber, struct node *node, struct error *error)
{
    struct broker broker = {
        .id = node->identity.id,
        .directory = node->identity.directory,
        .shard_count = node->shard->count,
        .max_replicas_per_shard = shard_memory_budget(node->shard) / 4 / REPLICA_COST,
    };
    const char *rack = config_string(node->config, PROPERTY_RACK);
    (void)snprintf(broker.rack, sizeof broker.rack, "%s", rack != NULL ? rack : "");
    listeners_advertise(node, &broker);
    const enum status status =
        cluster_start(fiber, node->clusters[0], node->config, &broker, error);
    VECTOR_FREE(&broker.listeners);
    TRY(status);

    struct directory_identity *identity = &node->directory.identity;
    const struct uuid cluster = node->clusters[0]->image->cluster;
    if (uuid_equal(identity->cluster, cluster))
        return STATUS_OK;
    if (!uuid_is_zero(identity->cluster))
        return FAIL(error, STATUS_INVALID,
                    "%s/identity names another cluster than the journals beside it; restore the "
                    "whole data directory from one copy",
                    node->directory.path);
    identity->cluster = cluster;
    return data_directory_save(fiber, &node->directory, error);
}

/* Apart from the node's own fiber, which must stay free to stop what this waits for. */
static void finish_starting(struct fiber *fiber, void *argument)
{
    struct node *node = argument;
    struct error error;
    const enum status status = join_cluster(fiber, node, &error);
    if (status != STATUS_OK && status != STATUS_CANCELLED)
        fail(node, error.message);
    if (node->stop_requested)
        return;
    listeners_start(node);
    node->state = NODE_READY;
    shard_log(node->shard, LOG_INFO, "node", "node %d is ready, with %zu topics", node->identity.id,
              node->clusters[0]->image->topics.count);
}

static void serve(struct fiber *fiber, struct node *node)
{
    fiber_call_all(fiber, services_create, node);
    fiber_spawn(&node->starting, finish_starting, node);
    while (!node->stop_requested)
        condition_wait(fiber, &node->changed);
    node->state = NODE_STOPPING;
    if (!node->failed)
        shard_log(node->shard, LOG_INFO, "node", "stopping");
    listeners_close(fiber, node);
    fiber_call_all(fiber, services_stop_serving, node);
    fiber_call_all(fiber, services_stop, node);
    fiber_scope_close(fiber, &node->starting);
    fiber_call_all(fiber, services_drain, node);
    fiber_call_all(fiber, services_destroy, node);
}

static enum status acquire(struct fiber *fiber, struct node *node, struct error *error)
{
    TRY(open_directory(fiber, node, error));
    TRY(listeners_open(fiber, node, error));
    TRY(admin_create(fiber, config_endpoints(node->config, PROPERTY_ADMIN), is_ready, node,
                     &node->admin, error));
    return open_stores(fiber, node, error);
}

static void close_store(struct fiber *fiber, void *argument)
{
    const struct node *node = argument;
    struct store *store = node->stores[fiber_shard(fiber)->index];
    if (store != NULL)
        store_close(fiber, store);
}

static void live(struct fiber *fiber, void *argument)
{
    struct node *node = argument;
    struct error error;
    if (acquire(fiber, node, &error) != STATUS_OK)
        fail(node, error.message);
    if (!node->stop_requested)
        serve(fiber, node);
    node->state = NODE_STOPPING;
    listeners_close(fiber, node);
    fiber_call_all(fiber, close_store, node);
    admin_close(fiber, node->admin);
    data_directory_close(fiber, &node->directory);
    if (!node->failed)
        shard_log(node->shard, LOG_INFO, "node", "stopped");
    node->state = NODE_STOPPED;
}

struct node *node_create(struct reactor *reactor, const struct config *config)
{
    struct node *node = NEW(struct node);
    node->shard = reactor_shard(reactor, 0);
    node->config = config;
    node->life = node->starting = fiber_scope_make(node->shard, PRIORITY_FOREGROUND);
    const uint32_t count = node->shard->count;
    node->distresses = NEW_ARRAY(struct distress, count);
    node->stores = NEW_ARRAY(struct store *, count);
    node->clusters = NEW_ARRAY(struct cluster *, count);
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
    memory_free((void *)node->stores);
    memory_free((void *)node->clusters);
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

const char *node_failure(const struct node *node)
{
    return node->failed && node->state == NODE_STOPPED ? node->failure.message : NULL;
}

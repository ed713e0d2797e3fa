/* What each shard runs, and the steps in which it comes down. A step ends on every shard before
 * the next begins, because a request in progress may be anywhere. */
#include "src/audit/audit.h"
#include "src/catalog/catalog.h"
#include "src/cloudtopics/cloud.h"
#include "src/groups/groups.h"
#include "src/iceberg/iceberg.h"
#include "src/node/internal.h"
#include "src/schema/registry.h"
#include "src/security/login.h"
#include "src/shadow/shadow.h"
#include "src/shares/shares.h"
#include "src/tiered/tiered.h"
#include "src/topics/topics.h"
#include "src/transform/transform.h"

void services_create(struct fiber *fiber, void *argument)
{
    struct node *node = argument;
    struct shard *shard = fiber_shard(fiber);
    struct services *services = node->services[shard->index] = NEW(struct services);
    services->shard = shard;
    services->node_config = node->config;
    node->rpcs[shard->index] = rpc_create(shard, &node->rpc);
    services->cluster = cluster_create(shard, &node->identity, node->rpcs[shard->index]);
    services->tiered = node->tiered[shard->index] = tiered_create(services->cluster);
    services->cloud = cloud_create(services->cluster);
    services->topics = topics_create(services->cluster, services->cloud, node->topics);
    services->groups = groups_create(services->cluster);
    services->shares = node->shares[shard->index] = shares_create(services->cluster, node->shares);
    services->catalog = node->catalogs[shard->index] =
        catalog_create(services->cluster, services->groups, services->tiered, node->catalogs);
    services->throttle = node->throttles[shard->index] =
        throttle_create(services->cluster, node->throttles);
    services->logins = node->logins[shard->index] = logins_create(shard, node->logins);
    services->audit = audit_create(services->cluster);
    services->registry = node->registries[shard->index] =
        registry_create(services->cluster, node->registries);
    services->shadow = shadow_create(services->cluster, services->cloud, services->registry);
    services->iceberg = iceberg_create(services->cluster, services->registry);
    services->transforms = node->transforms[shard->index] =
        transforms_create(services->cluster, node->registries, node->transforms);
    services->txns = node->txns;
    node->txns[shard->index] = txn_create(services->cluster);
    node->clusters[shard->index] = services->cluster;
    node->topics[shard->index] = services->topics;
    node->servers[shard->index] = server_create(services);
}

void services_stop_serving(struct fiber *fiber, void *argument)
{
    const struct node *node = argument;
    transforms_finish(fiber, node->transforms[fiber_shard(fiber)->index]);
    server_stop(node->servers[fiber_shard(fiber)->index]);
    audit_flush(fiber, node->services[fiber_shard(fiber)->index]->audit);
}

void services_stop(struct fiber *fiber, void *argument)
{
    const struct node *node = argument;
    const struct services *services = node->services[fiber_shard(fiber)->index];
    cluster_stop(fiber, services->cluster);
    topics_stop(services->topics);
    logins_stop(fiber, services->logins);
    cloud_stop(fiber, services->cloud);
    tiered_stop(fiber, services->tiered);
    groups_stop(fiber, services->groups);
    txn_stop(fiber, node->txns[fiber_shard(fiber)->index]);
    cluster_drain(fiber, services->cluster);
    iceberg_stop(fiber, services->iceberg);
    shadow_stop(fiber, services->shadow);
    transforms_stop(fiber, services->transforms);
    catalog_stop(fiber, services->catalog);
    registry_stop(fiber, services->registry);
    audit_stop(fiber, services->audit);
}

void services_drain(struct fiber *fiber, void *argument)
{
    const struct node *node = argument;
    server_destroy(fiber, node->servers[fiber_shard(fiber)->index]);
    cluster_drain(fiber, node->clusters[fiber_shard(fiber)->index]);
    rpc_stop(fiber, node->rpcs[fiber_shard(fiber)->index]);
}

/* By the end of this step, what the step before sent between shards has arrived. */
void services_settle(struct fiber *fiber, void *argument)
{
    const struct node *node = argument;
    rpc_stop(fiber, node->rpcs[fiber_shard(fiber)->index]);
}

void services_destroy(struct fiber *fiber, void *argument)
{
    const struct node *node = argument;
    struct services *services = node->services[fiber_shard(fiber)->index];
    iceberg_destroy(services->iceberg);
    shadow_destroy(services->shadow);
    transforms_destroy(services->transforms);
    registry_destroy(services->registry);
    audit_destroy(services->audit);
    logins_destroy(services->logins);
    throttle_destroy(services->throttle);
    catalog_destroy(services->catalog);
    shares_destroy(fiber, services->shares);
    groups_destroy(services->groups);
    txn_destroy(node->txns[fiber_shard(fiber)->index]);
    topics_destroy(fiber, services->topics);
    cloud_destroy(services->cloud);
    tiered_destroy(services->tiered);
    cluster_destroy(fiber, services->cluster);
    rpc_destroy(node->rpcs[fiber_shard(fiber)->index]);
    memory_free(services);
}

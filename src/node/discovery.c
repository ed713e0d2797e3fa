/* Finds the node's cluster through the seeds, or founds one.
 *
 * Only the seed whose address sorts first founds, and only after every seed has told it that it is
 * empty. So founders that were wiped join their old cluster as long as one seed remembers it. */
#include "src/base/crc32c.h"
#include "src/config/endpoint.h"
#include "src/node/internal.h"
#include "src/reactor/probe.h"

#define INQUIRY_TIMEOUT SECOND
#define ROUND_PAUSE (50 * MILLISECOND)
#define IDLE_PAUSE SECOND
/* Outlasts the longest pause between a peer's attempts to connect. */
#define CALLER_WAIT (1500 * MILLISECOND)
#define REPORT_DELAY (2 * SECOND)
#define REPORT_INTERVAL (10 * SECOND)

enum {
    /* With so many others running, a node's replicas of three can be made anew. */
    HEALING_PEER_COUNT = 2,
    /* Fewer seeds than this may all be wiped while their cluster lives on. */
    SAFE_SEED_COUNT = 3,
};

static struct endpoints seeds_of(const struct node *node)
{
    return config_endpoints(node->config, PROPERTY_SEED_SERVERS);
}

struct greeting discovery_greeting(const struct node *node, enum greeting_kind kind)
{
    const struct directory_identity *identity = &node->directory.identity;
    struct greeting greeting = {kind, identity->cluster, {identity->directory, node->rpc.address}};
    const struct endpoints seeds = seeds_of(node);
    VECTOR_FOR_EACH (seed, &seeds)
        greeting.seeds_checksum += crc32c_extend(seed->port, slice_from_string(seed->host));
    return greeting;
}

static enum status inquire(struct fiber *fiber, const struct node *node,
                           const struct endpoint *address, enum greeting_kind kind,
                           struct greeting *answer, struct error *error)
{
    const struct greeting greeting = discovery_greeting(node, kind);
    struct channel channel;
    enum status status = greeting_exchange(fiber, address, node->rpc.tls, &greeting,
                                           INQUIRY_TIMEOUT, &channel, answer, error);
    if (status == STATUS_OK)
        channel_close(fiber, &channel);
    if (status == STATUS_OK && answer->kind != ANSWER_WELCOME)
        status = FAIL(error, STATUS_WOULD_WAIT, "it is starting");
    if (status != STATUS_OK)
        error_prefix(error, "the seed %s", endpoint_address(address).text);
    return status;
}

static bool is_own(const struct node *node, const struct greeting *answer)
{
    return uuid_equal(answer->sender.directory, node->directory.identity.directory);
}

static bool is_from_fellow(const struct node *node, const struct greeting *answer)
{
    return !is_own(node, answer) && uuid_equal(answer->cluster, node->directory.identity.cluster);
}

static enum status adopt(struct fiber *fiber, struct node *node, const struct greeting *cluster,
                         struct error *error)
{
    struct directory_identity *identity = &node->directory.identity;
    identity->cluster = cluster->cluster;
    identity->founder_count = (uint32_t)MIN(cluster->founders.count, DIRECTORY_FOUNDERS_MAX);
    for (size_t rank = 0; rank < identity->founder_count; rank++)
        identity->founders[rank] = cluster->founders.items[rank];
    node->is_adopting = true;
    TRY(data_directory_save(fiber, &node->directory, error));
    node->is_adopting = false;
    return STATUS_OK;
}

static enum status found(struct fiber *fiber, struct node *node, struct greeting *founding,
                         struct error *error)
{
    founding->cluster = uuid_generate(&node->shard->random);
    shard_log(node->shard, LOG_INFO, "node", "founding cluster %s, founders: %zu",
              uuid_format(founding->cluster).text, founding->founders.count);
    return adopt(fiber, node, founding, error);
}

/* Until a cluster has committed something, its founders may all be wiped and found another. */
static bool may_join(const struct node *node, const struct greeting *answer)
{
    VECTOR_FOR_EACH (founder, &answer->founders)
        if (uuid_equal(*founder, node->directory.identity.directory))
            return true;
    return answer->others.count > 0;
}

static const struct endpoint *first_seed(struct endpoints seeds)
{
    const struct endpoint *first = seeds.items;
    VECTOR_FOR_EACH (seed, &seeds) {
        const int order = strcmp(seed->host, first->host);
        if (order < 0 || (order == 0 && seed->port < first->port))
            first = seed;
    }
    return first;
}

static enum status check_is_empty(const struct node *node, const struct endpoint *seed,
                                  const struct greeting *answer, const struct greeting *founding,
                                  struct error *error)
{
    const char *obstacle = NULL;
    VECTOR_FOR_EACH (other, &founding->others) {
        if (uuid_equal(other->directory, answer->sender.directory))
            obstacle = "is the same node as another seed";
        else if (endpoint_is_same_address(&other->address, &answer->sender.address))
            obstacle = "has the same --advertise-rpc-addr as another seed";
    }
    if (answer->seeds_checksum != discovery_greeting(node, GREETING_INQUIRY).seeds_checksum)
        obstacle = "was given other --seeds than this node";
    if (!uuid_is_zero(answer->cluster))
        obstacle = "is in a cluster that has yet to elect a leader";
    return obstacle == NULL ? STATUS_OK
                            : FAIL(error, STATUS_WOULD_WAIT, "the seed %s %s",
                                   endpoint_address(seed).text, obstacle);
}

/* A member that calls at this address knows of a cluster that all the seeds have forgotten. */
static bool caller_remembers(struct fiber *fiber, const struct node *node, struct greeting *answer)
{
    return node->caller.port != 0 &&
           inquire(fiber, node, &node->caller, GREETING_INQUIRY, answer, NULL) == STATUS_OK &&
           answer->others.count > 0;
}

/* Asks every seed once. STATUS_WOULD_WAIT comes with what it waits for. */
static enum status try_seeds(struct fiber *fiber, struct node *node, bool has_waited,
                             struct error *error)
{
    const struct endpoints seeds = seeds_of(node);
    AUTO(greeting_free) struct greeting first = {0};
    const bool may_found =
        inquire(fiber, node, first_seed(seeds), GREETING_INQUIRY, &first, NULL) == STATUS_OK &&
        is_own(node, &first);
    AUTO(greeting_free) struct greeting founding = {0};
    error_set(error, "every seed is empty, and %s has yet to found the cluster",
              endpoint_address(first_seed(seeds)).text);
    VECTOR_FOR_EACH (seed, &seeds) {
        const uint64_t founding_inquiries = node->founding_inquiries;
        AUTO(greeting_free) struct greeting answer = {0};
        struct error cause;
        enum status status = inquire(
            fiber, node, seed, may_found ? GREETING_FOUNDING : GREETING_INQUIRY, &answer, &cause);
        if (status == STATUS_OK && is_own(node, &answer) &&
            config_integer(node->config, PROPERTY_WEIR_ROLE) == ROLE_READER)
            return FAIL(error, STATUS_INVALID,
                        "the seed %s is this reader; name only brokers in --seeds",
                        endpoint_address(seed).text);
        /* After telling a founder that it is empty, it must not act on what it was told before. */
        if (status == STATUS_OK && may_join(node, &answer) &&
            node->founding_inquiries == founding_inquiries) {
            PROBE(node->shard, may_found, "wiped founder joins its old cluster");
            return adopt(fiber, node, &answer, error);
        }
        if (status == STATUS_OK)
            status = check_is_empty(node, seed, &answer, &founding, &cause);
        if (status != STATUS_OK) {
            *error = cause;
            continue;
        }
        VECTOR_PUSH(&founding.founders, answer.sender.directory);
        VECTOR_PUSH(&founding.others, answer.sender);
    }
    if (!may_found || founding.founders.count < seeds.count)
        return STATUS_WOULD_WAIT;
    AUTO(greeting_free) struct greeting answer = {0};
    if (seeds.count < SAFE_SEED_COUNT && caller_remembers(fiber, node, &answer))
        return adopt(fiber, node, &answer, error);
    return has_waited || seeds.count >= SAFE_SEED_COUNT ? found(fiber, node, &founding, error)
                                                        : STATUS_WOULD_WAIT;
}

static enum status find_or_found(struct fiber *fiber, struct node *node, struct error *error)
{
    if (seeds_of(node).count == 0) {
        AUTO(greeting_free) struct greeting founding = {0};
        VECTOR_PUSH(&founding.founders, node->directory.identity.directory);
        return found(fiber, node, &founding, error);
    }
    int64_t next_report = node->shard->now + REPORT_DELAY;
    const int64_t wait_end = node->shard->now + CALLER_WAIT;
    do {
        const enum status status = try_seeds(fiber, node, node->shard->now >= wait_end, error);
        if (status != STATUS_WOULD_WAIT)
            return status;
        if (node->shard->now >= next_report && !fiber_is_cancelled(fiber)) {
            next_report = node->shard->now + REPORT_INTERVAL;
            shard_log(node->shard, LOG_WARN, "node", "waiting for a cluster: %s", error->message);
        }
    } while (fiber_sleep(fiber, ROUND_PAUSE));
    return STATUS_CANCELLED;
}

/* Seeds that are down prove nothing, and one of its own cluster outweighs the rest. */
static enum status check_seeds(struct fiber *fiber, const struct node *node, struct error *error)
{
    const struct endpoints seeds = seeds_of(node);
    enum status status = STATUS_OK;
    VECTOR_FOR_EACH (seed, &seeds) {
        AUTO(greeting_free) struct greeting answer = {0};
        if (endpoint_is_same_address(seed, &node->rpc.address) ||
            inquire(fiber, node, seed, GREETING_INQUIRY, &answer, NULL) != STATUS_OK ||
            is_own(node, &answer) || uuid_is_zero(answer.cluster))
            continue;
        if (is_from_fellow(node, &answer))
            return STATUS_OK;
        status = FAIL(error, STATUS_INVALID,
                      "the seed %s is in another cluster (%s) than the data directory %s (%s); "
                      "correct --seeds. If that seed was wiped, empty it again and seed it from "
                      "this node",
                      endpoint_address(seed).text, uuid_format(answer.cluster).text,
                      node->directory.path, uuid_format(node->directory.identity.cluster).text);
    }
    return status;
}

enum status discovery_find_cluster(struct fiber *fiber, struct node *node, struct error *error)
{
    return uuid_is_zero(node->directory.identity.cluster) ? find_or_found(fiber, node, error)
                                                          : check_seeds(fiber, node, error);
}

static void meet_through(struct fiber *fiber, struct node *node, const struct endpoint *seed)
{
    AUTO(greeting_free) struct greeting answer = {0};
    if (inquire(fiber, node, seed, GREETING_INQUIRY, &answer, NULL) != STATUS_OK ||
        !is_from_fellow(node, &answer))
        return;
    rpc_add_peer(node->rpcs[0], answer.sender.directory, &answer.sender.address);
    VECTOR_FOR_EACH (other, &answer.others)
        if (rpc_find_peer(node->rpcs[0], other->directory) == NULL)
            rpc_add_peer(node->rpcs[0], other->directory, &other->address);
}

static bool knows_controller(const struct node *node)
{
    const struct replica *replica = cluster_controller_replica(node->clusters[0]);
    return replica != NULL && (replica->core.has_leader || replica->core.role == RAFT_LEADER);
}

void discovery_keep_meeting(struct fiber *fiber, void *argument)
{
    struct node *node = argument;
    const struct endpoints seeds = seeds_of(node);
    int64_t pause = ROUND_PAUSE;
    do {
        VECTOR_FOR_EACH (seed, &seeds)
            if (!knows_controller(node))
                meet_through(fiber, node, seed);
        if (node->caller.port != 0 && !knows_controller(node))
            meet_through(fiber, node, &node->caller);
        pause = MIN(2 * pause, IDLE_PAUSE);
    } while (seeds.count > 0 && fiber_sleep(fiber, pause));
}

static bool is_running_fellow(struct fiber *fiber, const struct node *node,
                              const struct endpoint *address, struct greeting *answer)
{
    return !endpoint_is_same_address(address, &node->rpc.address) &&
           inquire(fiber, node, address, GREETING_INQUIRY, answer, NULL) == STATUS_OK &&
           is_from_fellow(node, answer) && answer->others.count > 0;
}

bool discovery_peers_can_heal(struct fiber *fiber, const struct node *node)
{
    const struct endpoints seeds = seeds_of(node);
    VECTOR_FOR_EACH (seed, &seeds) {
        AUTO(greeting_free) struct greeting answer = {0};
        if (!is_running_fellow(fiber, node, seed, &answer))
            continue;
        size_t count = 0;
        VECTOR_FOR_EACH (other, &answer.others) {
            AUTO(greeting_free) struct greeting others_answer = {0};
            count += is_running_fellow(fiber, node, &other->address, &others_answer);
        }
        return count >= HEALING_PEER_COUNT;
    }
    return false;
}

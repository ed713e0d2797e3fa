#include "src/client/remote_cluster.h"

#include <stdlib.h>

#include "src/config/endpoint.h"
#include "src/config/text.h"
#include "src/reactor/probe.h"

#define SHUNNED_TIME (10 * SECOND)

enum {
    /* Those that have topic ids. */
    METADATA_MIN_VERSION = 10,
    METADATA_MAX_VERSION = 12,
    FETCH_MIN_VERSION = 13,
    BROKERS_MAX = 4096,
    RANK_SLOW = 4, /* after all that rank_of gives */
};

static struct remote_broker *find_broker(const struct remote_cluster *cluster, int32_t id)
{
    VECTOR_FOR_EACH (broker, &cluster->brokers)
        if ((*broker)->id == id && id >= 0)
            return *broker;
    return NULL;
}

const struct endpoint *remote_cluster_address(const struct remote_cluster *cluster, int32_t broker)
{
    const struct remote_broker *found = find_broker(cluster, broker);
    return found != NULL ? &found->remote.address : NULL;
}

static void add_broker(struct remote_cluster *cluster, int32_t id, const struct endpoint *address)
{
    struct remote_broker *broker = NEW(struct remote_broker);
    *broker = (struct remote_broker){id, {cluster->options, *address}};
    VECTOR_PUSH(&cluster->brokers, broker);
}

static struct endpoint address_of(const struct metadata_response_broker *broker)
{
    struct endpoint address = {.port = (uint16_t)broker->port};
    if (broker->host.size > 0)
        memcpy(address.host, broker->host.data, MIN(broker->host.size, sizeof address.host - 1));
    return address;
}

/* A broker that is cut off from the rest lists only those on its side. */
static bool lists_minority(const struct remote_cluster *cluster,
                           const struct metadata_response *metadata)
{
    size_t known_count = 0;
    VECTOR_FOR_EACH (broker, &cluster->brokers)
        known_count += (*broker)->id >= 0;
    return 2 * metadata->brokers.count <= MAX(known_count, cluster->bootstrap.count);
}

static bool is_worth_keeping(const struct metadata_response *metadata,
                             const struct remote_broker *known, bool is_minority)
{
    VECTOR_FOR_EACH (broker, &metadata->brokers) {
        if (broker->node_id != known->id)
            continue;
        const struct endpoint address = address_of(broker);
        return endpoint_is_same_address(&address, &known->remote.address);
    }
    return is_minority && !known->has_failed;
}

static void learn_brokers(struct fiber *fiber, struct remote_cluster *cluster,
                          const struct metadata_response *metadata)
{
    const bool is_minority = lists_minority(cluster, metadata);
    for (size_t number = cluster->brokers.count; number-- > 0;) {
        struct remote_broker *known = cluster->brokers.items[number];
        if (known->id >= 0 && is_worth_keeping(metadata, known, is_minority))
            continue;
        remote_close(fiber, &known->remote);
        if (known->id < 0)
            continue;
        VECTOR_REMOVE(&cluster->brokers, number, 1);
        memory_free(known);
    }
    VECTOR_FOR_EACH (broker, &metadata->brokers) {
        const struct endpoint address = address_of(broker);
        if (broker->node_id >= 0 && find_broker(cluster, broker->node_id) == NULL &&
            cluster->brokers.count < BROKERS_MAX)
            add_broker(cluster, broker->node_id, &address);
    }
}

/* One request to one broker, which may fail for what the answer says. */
typedef enum status attempt_function(struct fiber *fiber, struct remote_cluster *cluster,
                                     struct remote *remote, void *argument, struct error *error);

/* Brokers come before bootstrap addresses, and those that have failed lately come last. */
static int rank_of(const struct remote_broker *broker, int64_t now)
{
    return 2 * (now < broker->shunned_until) + (broker->id < 0);
}

/* A broker that hangs still takes connections, and each task of a link would wait for it in turn.
 * So one that is slow to greet goes to the end of the line, where it gets all the time it needs. */
static enum status greet_first(struct fiber *fiber, struct remote *remote, uint8_t *rank,
                               struct error *error)
{
    if (*rank == RANK_SLOW)
        return STATUS_OK;
    const enum status status = remote_open_in_haste(fiber, remote, error);
    if (status != STATUS_WOULD_WAIT)
        return status;
    PROBE(fiber_shard(fiber), true, "source's silent broker passed over");
    *rank = RANK_SLOW;
    return STATUS_IO;
}

static enum status try_in_turn(struct fiber *fiber, struct remote_cluster *cluster,
                               attempt_function *attempt, void *argument, struct error *error)
{
    if (cluster->brokers.count == 0)
        VECTOR_FOR_EACH (address, &cluster->bootstrap)
            add_broker(cluster, -1, address);
    const size_t count = cluster->brokers.count;
    const size_t first = cluster->turn;
    AUTO(arena_free) struct arena arena = {0};
    uint8_t *ranks = arena_allocate(&arena, count + 1);
    for (size_t place = 0; place < count; place++)
        ranks[place] = (uint8_t)rank_of(cluster->brokers.items[place], fiber_shard(fiber)->now);
    enum status status = FAIL(error, STATUS_IO, "it has no address");
    for (size_t step = 0; step < (RANK_SLOW + 1) * count && status != STATUS_OK; step++) {
        const size_t place = (first + step) % count;
        struct remote_broker *broker = cluster->brokers.items[place];
        if (ranks[place] != step / count)
            continue;
        cluster->turn = place + 1;
        status = greet_first(fiber, &broker->remote, &ranks[place], error)
                     ?: attempt(fiber, cluster, &broker->remote, argument, error);
        broker->has_failed = status != STATUS_OK;
        broker->shunned_until = status == STATUS_OK ? 0 : fiber_shard(fiber)->now + SHUNNED_TIME;
        if (fiber_is_cancelled(fiber))
            break;
    }
    return status;
}

static enum status attempt_metadata(struct fiber *fiber, struct remote_cluster *cluster,
                                    struct remote *remote, void *argument, struct error *error)
{
    struct metadata_question *question = argument;
    TRY(remote_open(fiber, remote, error));
    if (!remote_offers(remote, API_FETCH, FETCH_MIN_VERSION))
        return FAIL(error, STATUS_UNSUPPORTED,
                    "%s cannot fetch by topic id, as Apache Kafka does from 3.1 on",
                    endpoint_address(&remote->address).text);
    struct metadata_request request = metadata_request_defaults;
    request.allow_auto_topic_creation = false;
    struct metadata_request_topic *asked =
        PROTOCOL_ARRAY(question->arena, &request.topics, question->topics.count);
    VECTOR_FOR_EACH (name, &question->topics)
        asked++->name = *name;
    request.topics.is_null = question->topics.is_null;
    TRY(remote_ask(fiber, remote,
                   (struct exchange){API_METADATA, METADATA_MIN_VERSION, METADATA_MAX_VERSION,
                                     &request, &question->answer, question->arena},
                   error));
    question->has_standby_api = remote_offers(remote, API_WEIR_STANDBY, 0);
    if (cluster->id.size == 0 || slice_equal(cluster->id, question->answer.cluster_id))
        return STATUS_OK;
    return FAIL(error, STATUS_INVALID, "%s belongs to the cluster %s, and not to %s",
                endpoint_address(&remote->address).text,
                text_excerpt(question->answer.cluster_id).text, text_excerpt(cluster->id).text);
}

/* An address may have passed to another cluster, so each new connection is asked whose it is. */
static enum status attempt_exchange(struct fiber *fiber, struct remote_cluster *cluster,
                                    struct remote *remote, void *argument, struct error *error)
{
    struct exchange exchange = *(struct exchange *)argument;
    struct metadata_question question = {.arena = exchange.arena};
    TRY(attempt_metadata(fiber, cluster, remote, &question, error));
    exchange.wait = MAX(exchange.wait, 1);
    return remote_ask(fiber, remote, exchange, error);
}

static enum status try_one(struct fiber *fiber, struct remote_cluster *cluster, int32_t id,
                           attempt_function *attempt, void *argument, struct error *error)
{
    struct remote_broker *broker = find_broker(cluster, id);
    return broker != NULL ? attempt(fiber, cluster, &broker->remote, argument, error)
                          : FAIL(error, STATUS_IO, "its broker %d is down", id);
}

enum status remote_cluster_ask_any(struct fiber *fiber, struct remote_cluster *cluster,
                                   struct exchange exchange, struct error *error)
{
    return try_in_turn(fiber, cluster, attempt_exchange, &exchange, error);
}

enum status remote_cluster_ask(struct fiber *fiber, struct remote_cluster *cluster, int32_t broker,
                               struct exchange exchange, struct error *error)
{
    return try_one(fiber, cluster, broker, attempt_exchange, &exchange, error);
}

static int compare_topics(const void *a, const void *b)
{
    return slice_compare(((const struct metadata_response_topic *)a)->name,
                         ((const struct metadata_response_topic *)b)->name);
}

static int compare_partitions(const void *a, const void *b)
{
    const int32_t first = ((const struct metadata_response_partition *)a)->partition_index;
    const int32_t second = ((const struct metadata_response_partition *)b)->partition_index;
    return (first > second) - (first < second);
}

/* Gives whether another is left to ask. */
static bool shun_last(struct remote_cluster *cluster, int64_t now)
{
    cluster->brokers.items[cluster->turn - 1]->shunned_until = now + SHUNNED_TIME;
    VECTOR_FOR_EACH (broker, &cluster->brokers)
        if ((*broker)->shunned_until <= now)
            return true;
    return false;
}

/* Settles for a minority's view only where no other is to be had. */
static enum status ask_majority(struct fiber *fiber, struct remote_cluster *cluster,
                                struct metadata_question *question, struct error *error)
{
    size_t tries = 0;
    do
        TRY(try_in_turn(fiber, cluster, attempt_metadata, question, error));
    while (lists_minority(cluster, &question->answer) &&
           shun_last(cluster, fiber_shard(fiber)->now) && ++tries < cluster->brokers.count);
    return STATUS_OK;
}

enum status remote_cluster_describe(struct fiber *fiber, struct remote_cluster *cluster,
                                    struct metadata_question *question, struct error *error)
{
    TRY(question->broker < 0
            ? ask_majority(fiber, cluster, question, error)
            : try_one(fiber, cluster, question->broker, attempt_metadata, question, error));
    struct metadata_response *answer = &question->answer;
    VECTOR_SORT(&answer->topics, compare_topics);
    VECTOR_FOR_EACH (topic, &answer->topics) {
        VECTOR_SORT(&topic->partitions, compare_partitions);
        fiber_yield_if_due(fiber);
    }
    if (question->broker < 0)
        learn_brokers(fiber, cluster, answer);
    return STATUS_OK;
}

const struct metadata_response_topic *metadata_find_topic(const struct metadata_response *metadata,
                                                          struct slice name)
{
    const size_t place =
        VECTOR_COUNT_WHILE(&metadata->topics, topic, slice_compare(topic->name, name) < 0);
    return place < metadata->topics.count && slice_equal(metadata->topics.items[place].name, name)
               ? &metadata->topics.items[place]
               : NULL;
}

const struct metadata_response_partition *
metadata_find_partition(const struct metadata_response_topic *topic, int32_t index)
{
    return topic != NULL && index >= 0 && (size_t)index < topic->partitions.count &&
                   topic->partitions.items[index].partition_index == index
               ? &topic->partitions.items[index]
               : NULL;
}

void remote_cluster_close(struct fiber *fiber, struct remote_cluster *cluster)
{
    VECTOR_FOR_EACH (broker, &cluster->brokers) {
        remote_close(fiber, &(*broker)->remote);
        memory_free(*broker);
    }
    VECTOR_FREE(&cluster->brokers);
}

/* What every node's Kafka server has counted. The detail of SERVICE_TRAFFIC is a version (1 byte),
 * and varints: those that `counters` names, and the buckets of produce latencies. */
#include "src/admin/nodes.h"

enum {
    TRAFFIC_VERSION = 1
};

static const char *const counters[] = {"time_ms", "connections", "received_bytes", "sent_bytes",
                                       "requests"};

struct tally {
    const struct admin_services *services;
    struct traffic sum;
};

static void add_shard(struct fiber *fiber, void *argument)
{
    struct tally *tally = argument;
    const struct traffic part = server_traffic(tally->services->servers[fiber_shard(fiber)->index]);
    traffic_merge(&tally->sum, &part);
}

void traffic_answer(struct fiber *fiber, const struct admin_services *services,
                    struct leader_request *request)
{
    const struct shard *shard = fiber_shard(fiber);
    struct tally tally = {services};
    for (uint32_t index = 0; index < shard->count; index++)
        fiber_call(fiber, index, add_shard, &tally);
    uint64_t request_count = 0;
    for (size_t number = 0; number < LATENCY_BUCKETS; number++)
        request_count += tally.sum.requests.buckets[number];
    const uint64_t values[ARRAY_COUNT(counters)] = {(uint64_t)(shard->now / MILLISECOND),
                                                    tally.sum.connections, tally.sum.received_bytes,
                                                    tally.sum.sent_bytes, request_count};
    AUTO(writer_free) struct writer detail = {0};
    write_u8(&detail, TRAFFIC_VERSION);
    for (size_t number = 0; number < ARRAY_COUNT(values); number++)
        write_varint(&detail, values[number]);
    for (size_t number = 0; number < LATENCY_BUCKETS; number++)
        write_varint(&detail, tally.sum.produces.buckets[number]);
    leader_request_answer_with(request, writer_slice(&detail));
}

static void add_node(json_t *nodes, const struct node_answer *answer)
{
    struct reader reader = reader_make(answer->detail);
    if (answer->error != KAFKA_NONE || read_u8(&reader) != TRAFFIC_VERSION)
        return;
    json_t *buckets = json_array();
    AUTO(json_drop)
    json_t *node = json_pack("{si so}", "node_id", answer->node, "produce_latencies", buckets);
    for (size_t number = 0; number < ARRAY_COUNT(counters); number++)
        json_object_set_new(node, counters[number], json_integer((json_int_t)read_varint(&reader)));
    for (size_t number = 0; number < LATENCY_BUCKETS; number++)
        json_array_append_new(buckets, json_integer((json_int_t)read_varint(&reader)));
    if (!reader.failed)
        json_array_append(nodes, node);
}

static void get_traffic(struct call *call)
{
    const struct node_answers answers = nodes_ask(call, SERVICE_TRAFFIC);
    json_t *nodes = json_array();
    VECTOR_FOR_EACH (answer, &answers)
        add_node(nodes, answer);
    call_reply(call, json_pack("{si so}", "first_latency_bound_us", LATENCY_FIRST_BOUND / 1000,
                               "nodes", nodes));
}

static const struct admin_route routes[] = {
    {"GET", "/v1/cluster/traffic", get_traffic, RIGHT_OBSERVER, AUDIT_READ},
};

const struct admin_routes traffic_routes = {routes, ARRAY_COUNT(routes)};

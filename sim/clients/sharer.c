#include "sim/clients/sharer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/crc32c.h"
#include "src/record/batch.h"

enum {
    ACCEPT = 1,
    RELEASE = 2,
    REJECT = 3,
    RENEW = 4,
    LAST_EPOCH = -1,
    POISON_STRIDE = 61,
};

/* One ShareFetch or ShareAcknowledge. */
struct visit {
    struct sharer *sharer;
    int32_t node;
    struct sharer_session *session;
    struct share_fetch_request request;
    /* What it acknowledges, in order, and how. */
    struct lease *leases;
    int8_t *types;
    size_t lease_count;
    struct bounds before[TOPICS_MAX][PARTITIONS_MAX];
    int64_t asked;
};

static void drop_session(struct sharer_session *session)
{
    VECTOR_FREE(&session->leases);
    *session = (struct sharer_session){0};
}

void sharer_free(struct sharer *sharer)
{
    for (int32_t node = 0; node < NODES_MAX; node++)
        drop_session(&sharer->sessions[node]);
}

void sharer_start_over(struct sharer *sharer)
{
    sharer_free(sharer);
    for (int32_t node = 0; node < NODES_MAX; node++)
        client_disconnect(sharer->client, node);
    (void)snprintf(sharer->id, sizeof sharer->id, "sharer-%" PRId64,
                   sharer->client->workload->next_unique++);
    sharer->epoch = 0;
    sharer->assigned = (struct partition_bits){0};
}

static void take_assignment(struct sharer *sharer,
                            const struct share_group_heartbeat_response *response)
{
    struct client *client = sharer->client;
    sharer->assigned = (struct partition_bits){0};
    VECTOR_FOR_EACH (listed, &response->assignment.topic_partitions) {
        const struct model_topic *topic =
            model_find_topic(client->model, SLICE_NULL, listed->topic_id);
        /* A topic's id may not be known yet, so it asks again. */
        if (topic == NULL)
            sharer->topic_count = 0;
        VECTOR_FOR_EACH (index, &listed->partitions) {
            EXPECT(client, (size_t)*index < PARTITIONS_MAX, "partition %d was assigned", *index);
            if (topic != NULL)
                sharer->assigned.topics[topic->number] |= 1U << *index;
        }
    }
    client_count(client, OPERATION_ASSIGNMENT);
}

static bool beat(struct sharer *sharer, int32_t epoch)
{
    struct client *client = sharer->client;
    const size_t topic_count = client->model->topic_count;
    struct share_group_heartbeat_request request = share_group_heartbeat_request_defaults;
    request.group_id = slice_from_string(sharer->group);
    request.member_id = slice_from_string(sharer->id);
    request.member_epoch = epoch;
    if (epoch == 0 || sharer->topic_count != topic_count) {
        PROTOCOL_ARRAY(&client->arena, &request.subscribed_topic_names, topic_count);
        for (size_t number = 0; number < topic_count; number++)
            request.subscribed_topic_names.items[number] =
                slice_from_string(client->model->topics[number].name);
    }
    sharer->topic_count = 0;
    struct share_group_heartbeat_response response;
    if (!client_call(client, client_find_coordinator(client, COORDINATOR_OF_GROUP, sharer->group),
                     API_SHARE_GROUP_HEARTBEAT, 1, &request, &response))
        return false;
    if (response.error_code == KAFKA_UNKNOWN_MEMBER_ID ||
        response.error_code == KAFKA_FENCED_MEMBER_EPOCH ||
        (response.error_code == KAFKA_GROUP_ID_NOT_FOUND && sharer->queues == NULL)) {
        sharer->epoch = 0;
        return false;
    }
    if (!client_accepts(client, "ShareGroupHeartbeat", response.error_code))
        return false;
    sharer->epoch = MAX(response.member_epoch, 0);
    sharer->topic_count = topic_count;
    sharer->next_beat = client_now(client) + response.heartbeat_interval_ms * MILLISECOND;
    if (response.assignment.presence >= 0)
        take_assignment(sharer, &response);
    return true;
}

/* Of two for one record, the later delivery comes first. */
static int compare_leases(const void *first, const void *second)
{
    const struct lease *a = first;
    const struct lease *b = second;
    const int64_t order = (int64_t)a->partition->topic->number - (int64_t)b->partition->topic->number
        ?: a->partition->index - b->partition->index ?: a->offset - b->offset ?: b->count - a->count;
    return (order > 0) - (order < 0);
}

static int8_t draw_type(const struct visit *visit, struct lease lease)
{
    struct client *client = visit->sharer->client;
    const uint64_t draw = random_below(&client->random, 30);
    if (!visit->sharer->is_fickle)
        return ACCEPT;
    if (visit->request.is_renew_ack && draw >= 20)
        return RENEW;
    return lease.offset % POISON_STRIDE == 0 || draw < 3 ? RELEASE : draw < 5 ? REJECT : ACCEPT;
}

/* Takes the session's leases, and decides on each. */
static void decide(struct visit *visit)
{
    struct sharer *sharer = visit->sharer;
    struct arena *arena = &sharer->client->arena;
    VECTOR_SORT(&visit->session->leases, compare_leases);
    visit->leases = ARENA_ARRAY(arena, struct lease, visit->session->leases.count);
    visit->types = ARENA_ARRAY(arena, int8_t, visit->session->leases.count);
    VECTOR_FOR_EACH (lease, &visit->session->leases) {
        if (visit->lease_count > 0 && lease[-1].partition == lease->partition &&
            lease[-1].offset == lease->offset)
            continue;
        const int8_t type = visit->types[visit->lease_count] = draw_type(visit, *lease);
        visit->leases[visit->lease_count++] = *lease;
        if (sharer->queues != NULL && (type == ACCEPT || type == REJECT))
            queues_note_finishing(sharer->queues, *lease);
    }
    visit->session->leases.count = 0;
}

static void list_acknowledgements(const struct visit *visit,
                                  const struct model_partition *partition,
                                  struct share_fetch_request_partition *listed)
{
    PROTOCOL_ARRAY(&visit->sharer->client->arena, &listed->acknowledgement_batches, 0);
    __auto_type batches = &listed->acknowledgement_batches;
    for (size_t place = 0; place < visit->lease_count; place++) {
        const int64_t offset = visit->leases[place].offset;
        if (visit->leases[place].partition != partition)
            continue;
        if (batches->count == 0)
            batches->items = ARENA_ARRAY(&visit->sharer->client->arena,
                                         struct share_fetch_request_batch, visit->lease_count);
        if (batches->count == 0 || VECTOR_LAST(batches).last_offset + 1 != offset)
            batches->items[batches->count++] =
                (struct share_fetch_request_batch){offset, offset, {&visit->types[place]}};
        VECTOR_LAST(batches).last_offset = offset;
        VECTOR_LAST(batches).acknowledge_types.count++;
    }
}

/* A fetch adds the partitions that it names to the session, unless it also forgets them. */
static void list_topic(struct visit *visit, const struct model_topic *topic, uint8_t wanted)
{
    struct client *client = visit->sharer->client;
    struct share_fetch_request *request = &visit->request;
    struct share_fetch_request_topic *named = &request->topics.items[request->topics.count];
    struct share_fetch_request_forgotten_topic *forgotten =
        &request->forgotten_topics_data.items[request->forgotten_topics_data.count];
    named->topic_id = forgotten->topic_id = topic->id;
    PROTOCOL_ARRAY(&client->arena, &named->partitions, PARTITIONS_MAX);
    PROTOCOL_ARRAY(&client->arena, &forgotten->partitions, PARTITIONS_MAX);
    named->partitions.count = forgotten->partitions.count = 0;
    const uint8_t held = visit->session->partitions.topics[topic->number];
    for (int32_t index = 0; index < PARTITIONS_MAX; index++) {
        struct share_fetch_request_partition *listed =
            &named->partitions.items[named->partitions.count];
        listed->partition_index = index;
        list_acknowledgements(visit, &topic->partitions[index], listed);
        const bool acknowledges = listed->acknowledgement_batches.count > 0;
        named->partitions.count += acknowledges || ((wanted & ~held) >> index & 1);
        if (!(wanted >> index & 1) && (acknowledges || (held >> index & 1)))
            forgotten->partitions.items[forgotten->partitions.count++] = index;
        if (wanted >> index & 1)
            visit->before[topic->number][index] =
                bounds_now(client->model, &topic->partitions[index]);
    }
    request->topics.count += named->partitions.count > 0;
    request->forgotten_topics_data.count += forgotten->partitions.count > 0;
    visit->session->partitions.topics[topic->number] = wanted;
}

static void list_topics(struct visit *visit, struct partition_bits wanted)
{
    struct client *client = visit->sharer->client;
    struct share_fetch_request *request = &visit->request;
    request->group_id = slice_from_string(visit->sharer->group);
    request->member_id = slice_from_string(visit->sharer->id);
    PROTOCOL_ARRAY(&client->arena, &request->topics, TOPICS_MAX);
    PROTOCOL_ARRAY(&client->arena, &request->forgotten_topics_data, TOPICS_MAX);
    request->topics.count = request->forgotten_topics_data.count = 0;
    for (size_t number = 0; number < client->model->topic_count; number++)
        list_topic(visit, &client->model->topics[number], wanted.topics[number]);
}

static struct model_partition *partition_named(const struct visit *visit, struct uuid id,
                                               int32_t index)
{
    struct client *client = visit->sharer->client;
    struct model_topic *topic = model_find_topic(client->model, SLICE_NULL, id);
    EXPECT(client, topic != NULL && (size_t)index < PARTITIONS_MAX,
           "%s got a partition that it did not ask for", client->name);
    return &topic->partitions[index];
}

static void take_verdict(const struct visit *visit, const struct model_partition *partition,
                         int error)
{
    struct sharer *sharer = visit->sharer;
    if (error == KAFKA_INVALID_RECORD_STATE ||
        !client_accepts(sharer->client, "acknowledging", error))
        return;
    bool has_any = false;
    for (size_t place = 0; place < visit->lease_count; place++) {
        const struct lease lease = visit->leases[place];
        if (lease.partition != partition || sharer->queues == NULL)
            continue;
        has_any = true;
        if (visit->types[place] == RENEW)
            VECTOR_PUSH(&visit->session->leases, lease);
        else if (visit->types[place] == RELEASE)
            queues_note_released(sharer->queues, lease);
        else
            queues_note_finished(sharer->queues, lease);
    }
    if (has_any)
        client_count_durable(sharer->client, OPERATION_ACKNOWLEDGEMENT);
}

static void check_batch(const struct visit *visit, struct model_partition *partition,
                        struct slice batch)
{
    struct client *client = visit->sharer->client;
    const struct batch_header header = batch_header_load(batch.data);
    const struct slice body = batch_body(batch);
    EXPECT(client, batch_checksum_matches(batch) && !(header.attributes & BATCH_CONTROL),
           "%s delivers a bad batch or a marker at offset %" PRId64, partition->name,
           header.base_offset);
    client_count(client, OPERATION_FETCH);
    if (partition->topic->is_keyed) {
        client_check_keyed_batch(client, partition, batch, NULL, 0);
        return;
    }
    const struct bounds before = visit->before[partition->topic->number][partition->index];
    check_served(client->model, partition, bounds_binding(partition, before, visit->node),
                 (struct served_batch){{crc32c(body), (uint32_t)body.size},
                                       header.base_offset,
                                       header.last_offset_delta + 1,
                                       header.leader_epoch,
                                       header.max_timestamp});
}

static void take_records(const struct visit *visit, struct model_partition *partition,
                         const struct share_fetch_response_partition *answer)
{
    struct sharer *sharer = visit->sharer;
    struct slice rest = answer->records.bytes;
    struct batch_header header = {.base_offset = -1};
    int64_t least = sharer->least_offsets[partition->topic->number][partition->index];
    VECTOR_FOR_EACH (range, &answer->acquired_records) {
        for (int64_t offset = range->first_offset; offset <= range->last_offset; least = ++offset) {
            struct slice batch;
            if (offset > batch_last_offset(&header) &&
                batch_next(&rest, &batch, NULL) == STATUS_OK) {
                header = batch_header_load(batch.data);
                check_batch(visit, partition, batch);
            }
            EXPECT(sharer->client,
                   offset >= least && offset >= header.base_offset &&
                       offset <= batch_last_offset(&header),
                   "%s delivers offset %" PRId64 " out of turn, or without its batch",
                   partition->name, offset);
            const struct lease lease = {partition, offset, range->delivery_count};
            if (sharer->queues != NULL)
                check_lease(sharer->queues, lease, visit->asked);
            VECTOR_PUSH(&visit->session->leases, lease);
        }
    }
}

static void note_lost_fetch(const struct visit *visit)
{
    const struct model *model = visit->sharer->client->model;
    const int64_t most =
        visit->request.max_records + (visit->request.share_acquire_mode ? 0 : BATCH_RECORDS_MAX);
    for (size_t number = 0; number < model->topic_count && visit->sharer->queues != NULL; number++)
        for (int32_t index = 0; index < PARTITIONS_MAX; index++)
            if (visit->session->partitions.topics[number] >> index & 1)
                queues_note_lost_fetch(visit->sharer->queues,
                                       &model->topics[number].partitions[index], most);
}

static bool fetch(struct visit *visit, struct partition_bits wanted)
{
    struct client *client = visit->sharer->client;
    struct share_fetch_request *request = &visit->request;
    const bool is_fickle = visit->sharer->is_fickle;
    request->max_wait_ms = is_fickle ? (int32_t)PICK(&client->random, 0, 20, 300) : 10;
    request->max_bytes = is_fickle ? (int32_t)PICK(&client->random, 1, 20000, 1 << 24) : 1 << 24;
    request->max_records = is_fickle ? (int32_t)PICK(&client->random, 1, 10, 50, 200) : 2000;
    request->batch_size = (int32_t)PICK(&client->random, 1, 500);
    request->share_acquire_mode = (int8_t)(client_version(client, API_SHARE_FETCH, 1) >= 2 &&
                                           random_one_in(&client->random, 2));
    list_topics(visit, wanted);
    struct share_fetch_response response;
    visit->asked = client_now(client);
    if (!client_call(client, visit->node, API_SHARE_FETCH, 1, request, &response)) {
        note_lost_fetch(visit);
        return false;
    }
    if (!client_accepts(client, "ShareFetch", response.error_code))
        return false;
    VECTOR_FOR_EACH (topic, &response.responses) {
        VECTOR_FOR_EACH (answer, &topic->partitions) {
            struct model_partition *partition =
                partition_named(visit, topic->topic_id, answer->partition_index);
            take_verdict(visit, partition, answer->acknowledge_error_code);
            if (client_accepts_read(client, partition, "ShareFetch", answer->error_code))
                take_records(visit, partition, answer);
        }
    }
    return true;
}

static struct share_acknowledge_request as_acknowledgement(const struct visit *visit)
{
    struct arena *arena = &visit->sharer->client->arena;
    const struct share_fetch_request *full = &visit->request;
    struct share_acknowledge_request request = {full->group_id, full->member_id,
                                                full->share_session_epoch, full->is_renew_ack};
    __auto_type named = PROTOCOL_ARRAY(arena, &request.topics, full->topics.count);
    VECTOR_FOR_EACH (topic, &full->topics) {
        named->topic_id = topic->topic_id;
        __auto_type listed = PROTOCOL_ARRAY(arena, &named++->partitions, topic->partitions.count);
        VECTOR_FOR_EACH (partition, &topic->partitions) {
            const __auto_type batches = &partition->acknowledgement_batches;
            listed->partition_index = partition->partition_index;
            __auto_type copy =
                PROTOCOL_ARRAY(arena, &listed++->acknowledgement_batches, batches->count);
            VECTOR_FOR_EACH (batch, batches)
                *copy++ = (__typeof__(*copy)){batch->first_offset, batch->last_offset,
                                              batch->acknowledge_types};
        }
    }
    return request;
}

static bool acknowledge(struct visit *visit)
{
    struct client *client = visit->sharer->client;
    list_topics(visit, visit->session->partitions);
    const struct share_acknowledge_request request = as_acknowledgement(visit);
    struct share_acknowledge_response response;
    if (!client_call(client, visit->node, API_SHARE_ACKNOWLEDGE, 1, &request, &response) ||
        !client_accepts(client, "ShareAcknowledge", response.error_code))
        return false;
    VECTOR_FOR_EACH (topic, &response.responses)
        VECTOR_FOR_EACH (answer, &topic->partitions)
            take_verdict(visit, partition_named(visit, topic->topic_id, answer->partition_index),
                         answer->error_code);
    return true;
}

static bool pay_visit(struct sharer *sharer, int32_t node, struct partition_bits wanted,
                      bool closes)
{
    struct client *client = sharer->client;
    struct visit *visit = ARENA_NEW(&client->arena, struct visit);
    *visit = (struct visit){sharer, node, &sharer->sessions[node]};
    bool is_answered = client_connect(client, node);
    if (is_answered) {
        const uint64_t whim = sharer->is_fickle ? random_below(&client->random, 40) : UINT64_MAX;
        const bool only_acknowledges = closes || (whim < 8 && visit->session->leases.count > 0);
        visit->request.share_session_epoch = closes ? LAST_EPOCH : visit->session->epoch++;
        visit->request.is_renew_ack =
            only_acknowledges && whim < 3 && client_version(client, API_SHARE_ACKNOWLEDGE, 1) >= 2;
        /* It forgets what it holds, or sits on it for a turn. */
        if (whim == 8)
            visit->session->leases.count = 0;
        if (whim < 9 || whim > 11)
            decide(visit);
        is_answered = only_acknowledges ? acknowledge(visit) : fetch(visit, wanted);
    }
    if (!is_answered || closes)
        drop_session(visit->session);
    return is_answered;
}

bool sharer_step(struct sharer *sharer)
{
    struct client *client = sharer->client;
    const bool is_due = sharer->epoch == 0 || client_now(client) >= sharer->next_beat;
    bool is_answered = !is_due || beat(sharer, sharer->epoch);
    if (!client->has_metadata && !client_refresh(client))
        return false;
    struct partition_bits wanted[NODES_MAX] = {0};
    bool has_partitions[NODES_MAX] = {0};
    for (size_t number = 0; number < client->model->topic_count; number++) {
        const struct model_topic *topic = &client->model->topics[number];
        for (int32_t index = 0; index < topic->usable_count; index++) {
            const int32_t node = client->routes[number][index].leader;
            if (!(sharer->assigned.topics[number] >> index & 1))
                continue;
            if (node == NO_NODE || !has_node(client->live_nodes, node)) {
                client_note_trouble(client, "leader", "the metadata names none");
                continue;
            }
            wanted[node].topics[number] |= 1U << index;
            has_partitions[node] = true;
        }
    }
    for (int32_t node = 0; node < NODES_MAX; node++)
        if (has_partitions[node] || sharer->sessions[node].leases.count > 0)
            is_answered &= pay_visit(sharer, node, wanted[node], false);
    return is_answered;
}

void sharer_leave(struct sharer *sharer)
{
    for (int32_t node = 0; node < NODES_MAX; node++)
        if (sharer->sessions[node].epoch > 0)
            pay_visit(sharer, node, (struct partition_bits){0}, true);
    if (sharer->epoch > 0)
        beat(sharer, LAST_EPOCH);
    sharer->epoch = 0;
    sharer->assigned = (struct partition_bits){0};
}

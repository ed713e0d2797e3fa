/* A transform's progress is the offsets of its consumer group.
 *
 * At least once, an offset is saved now and then, after its output. Exactly once, each round is a
 * transaction that has both, under an id of the partition's, so a new leader fences the old. */
#include "src/cluster/internal_topics.h"
#include "src/reactor/probe.h"
#include "src/transform/internal.h"
#include "src/txn/txn.h"

#define PROGRESS_PATIENCE (20 * SECOND)

enum {
    OFFSET_COMMIT_VERSION = 8,
    OFFSET_FETCH_VERSION = 7,
    /* It adds the group's partition to the transaction by itself. */
    TXN_OFFSET_COMMIT_VERSION = 5,
    TRANSACTION_TIMEOUT_MS = 60000,
};

int64_t progress_start(const struct image *image, const struct transform *transform, int32_t index)
{
    const struct topic *input = image_find_topic(image, transform->input);
    return input != NULL && uuid_equal(input->id, transform->input_id) &&
                   (size_t)index < transform->start_offsets.count
               ? transform->start_offsets.items[index]
               : 0;
}

struct slice transactional_id_of(const struct round *round, struct arena *arena)
{
    if (!round->transform->is_exactly_once)
        return SLICE_NULL;
    return arena_format(arena, "%.*s.%d", SLICE_PRINT(round->transform->group_id),
                        round->processor->index);
}

static const struct assignment *find_coordinator(const struct round *round)
{
    return internal_topic_find(round->cluster->image, SLICE_LITERAL(OFFSETS_TOPIC),
                               round->transform->group_id);
}

static int32_t coordinator_node(const struct round *round)
{
    const struct assignment *assignment = find_coordinator(round);
    return assignment != NULL ? cluster_leader_id(round->cluster, assignment) : -1;
}

static enum kafka_error ask(const struct round *round, struct arena *arena, int32_t node,
                            enum api_key key, int16_t version, const void *request, void *response)
{
    return relay_ask(&(struct relay){round->fiber, round->cluster, TRANSFORM_CALLER, arena}, node,
                     key, version, request, response);
}

#define ONLY_ERROR(response)                                                                       \
    ((response).topics.count == 1 && (response).topics.items->partitions.count == 1                \
         ? (enum kafka_error)(response).topics.items->partitions.items->error_code                 \
         : KAFKA_UNKNOWN_SERVER_ERROR)

void progress_serve_barrier(struct leader_service *service, struct partition *partition,
                            struct leader_request *request)
{
    (void)service;
    request->answer.error = slice_equal(partition->topic, SLICE_LITERAL(OFFSETS_TOPIC))
                                ? partition_check_leader(partition, -1)
                                : KAFKA_INVALID_REQUEST;
    if (request->answer.error != KAFKA_NONE || raft_is_sole_voter(&partition->replica.core))
        leader_request_answer(request);
    else
        leader_request_answer_after(
            request, partition,
            replica_append_internal(&partition->replica, ENTRY_BARRIER, SLICE_NULL));
}

/* A coordinator that has been replaced without knowing would give an old offset. It cannot commit
 * the barrier. */
static enum kafka_error fetch_offset(const struct round *round, int64_t *offset)
{
    const int32_t node = coordinator_node(round);
    struct leader_call barrier = {SERVICE_TRANSFORM_BARRIER};
    if (node < 0)
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    if (round->transform->is_exactly_once)
        cluster_call_and_wait(round->fiber, round->cluster, find_coordinator(round), node,
                              &barrier);
    AUTO(arena_free) struct arena arena = {0};
    struct offset_fetch_request request = offset_fetch_request_defaults;
    struct offset_fetch_response response;
    request.group_id = round->transform->group_id;
    request.require_stable = true;
    PROTOCOL_ARRAY(&arena, &request.topics, 1)->name = round->transform->input;
    *PROTOCOL_ARRAY(&arena, &request.topics.items->partition_indexes, 1) = round->processor->index;
    const enum kafka_error outcome =
        barrier.answer.error
            ?: ask(round, &arena, node, API_OFFSET_FETCH, OFFSET_FETCH_VERSION, &request, &response)
                   ?: (enum kafka_error)response.error_code ?: ONLY_ERROR(response);
    if (outcome == KAFKA_NONE)
        *offset = response.topics.items->partitions.items->committed_offset;
    return outcome;
}

static enum kafka_error commit_offset(const struct round *round, int64_t offset)
{
    AUTO(arena_free) struct arena arena = {0};
    struct offset_commit_request request = offset_commit_request_defaults;
    struct offset_commit_response response;
    request.group_id = round->transform->group_id;
    PROTOCOL_ARRAY(&arena, &request.topics, 1)->name = round->transform->input;
    struct offset_commit_request_partition *partition =
        PROTOCOL_ARRAY(&arena, &request.topics.items->partitions, 1);
    partition->partition_index = round->processor->index;
    partition->committed_offset = offset;
    return ask(round, &arena, coordinator_node(round), API_OFFSET_COMMIT, OFFSET_COMMIT_VERSION,
               &request, &response)
               ?: ONLY_ERROR(response);
}

static enum kafka_error add_offset_to_transaction(const struct round *round, int64_t offset)
{
    AUTO(arena_free) struct arena arena = {0};
    struct txn_offset_commit_request request = txn_offset_commit_request_defaults;
    struct txn_offset_commit_response response;
    request.transactional_id = transactional_id_of(round, &arena);
    request.group_id = round->transform->group_id;
    request.producer_id = round->processor->producer.id;
    request.producer_epoch = round->processor->producer.epoch;
    PROTOCOL_ARRAY(&arena, &request.topics, 1)->name = round->transform->input;
    struct txn_offset_commit_request_partition *partition =
        PROTOCOL_ARRAY(&arena, &request.topics.items->partitions, 1);
    partition->partition_index = round->processor->index;
    partition->committed_offset = offset;
    return ask(round, &arena, coordinator_node(round), API_TXN_OFFSET_COMMIT,
               TXN_OFFSET_COMMIT_VERSION, &request, &response)
               ?: ONLY_ERROR(response);
}

/* Each that succeeds leaves a new epoch, in which sequences start again. */
static enum kafka_error tell_coordinator(const struct round *round, enum txn_call_kind kind,
                                         bool commits)
{
    AUTO(arena_free) struct arena arena = {0};
    struct transform_producer *producer = &round->processor->producer;
    const int64_t most_ms =
        config_integer(round->cluster->image->config, PROPERTY_TRANSACTION_MAX_TIMEOUT_MS);
    struct txn_call call = {kind,
                            transactional_id_of(round, &arena),
                            -1,
                            -1,
                            (int32_t)MIN(most_ms, TRANSACTION_TIMEOUT_MS),
                            commits};
    if (kind == TXN_END) {
        call.producer_id = producer->id;
        call.epoch = producer->epoch;
        call.raises_epoch = true;
    }
    txn_call_and_wait(round->fiber, round->cluster, &call);
    if (call.error == KAFKA_NONE)
        *producer = (struct transform_producer){call.producer_id, call.epoch};
    PROBE(round->cluster->shard, call.error == KAFKA_PRODUCER_FENCED, "transform fenced");
    return call.error;
}

/* Evaluates `attempt` until it succeeds, or else returns from the function. */
#define PERSIST(round, what, attempt)                                                              \
    do {                                                                                           \
        struct retry retry = retry_make((round)->cluster->shard, PROGRESS_PATIENCE);               \
        enum kafka_error outcome = KAFKA_NONE;                                                     \
        while ((outcome = (attempt)) != KAFKA_NONE)                                                \
            if (!round_retries(round, (round)->fiber, &retry, outcome))                            \
                return FAIL(&(round)->error, STATUS_IO, "cannot %s: %s", what,                     \
                            kafka_error_name(outcome));                                            \
    } while (0)

enum status progress_load(struct round *round)
{
    struct processor *processor = round->processor;
    int64_t offset = -1;
    /* It ends what the last leader left open, so the offset is final only afterwards. */
    if (round->transform->is_exactly_once)
        PERSIST(round, "take over its transactions", tell_coordinator(round, TXN_INIT, false));
    PERSIST(round, "load its progress", fetch_offset(round, &offset));
    PROBE(round->cluster->shard, offset >= 0, "transform resumed from its saved progress");
    processor->offset = processor->saved_offset =
        offset >= 0 ? offset
                    : progress_start(round->cluster->image, round->transform, processor->index);
    return STATUS_OK;
}

enum status progress_advance(struct round *round, int64_t offset)
{
    struct processor *processor = round->processor;
    if (round->transform->is_exactly_once) {
        processor->producer.has_transaction = true;
        PERSIST(round, "save its progress", add_offset_to_transaction(round, offset));
        PERSIST(round, "commit its transaction", tell_coordinator(round, TXN_END, true));
        processor->saved_offset = offset;
    }
    processor->offset = offset;
    return STATUS_OK;
}

void progress_save(struct round *round)
{
    struct processor *processor = round->processor;
    const struct shard *shard = round->cluster->shard;
    const enum kafka_error outcome = commit_offset(round, processor->offset);
    const int64_t interval =
        MILLISECOND *
        config_integer(round->cluster->image->config, PROPERTY_DATA_TRANSFORMS_COMMIT_INTERVAL_MS);
    processor->next_save = shard->now + interval;
    if (outcome == KAFKA_NONE)
        processor->saved_offset = processor->offset;
    else if (!processor->is_retired)
        shard_log(shard, kafka_error_is_retriable(outcome) ? LOG_DEBUG : LOG_WARN, "transform",
                  "%.*s cannot save its progress: %s", SLICE_PRINT(round->transform->name),
                  kafka_error_name(outcome));
}

void progress_abandon(struct round *round)
{
    struct processor *processor = round->processor;
    /* Only to let readers of the output go on sooner: the next producer would end it too. */
    if (processor->producer.has_transaction)
        (void)tell_coordinator(round, TXN_END, false);
    processor->producer = (struct transform_producer){-1};
    /* It may have been committed, or another leader may have gone on. */
    if (round->transform->is_exactly_once)
        processor->offset = processor->saved_offset = -1;
}

/* A deploy checks all that it can, fixes where each partition starts, stores the module, and only
 * then has the controller name it. */
#include <inttypes.h>

#include "src/cluster/internal_topics.h"
#include "src/reactor/probe.h"
#include "src/transform/internal.h"

#define DEPLOY_PATIENCE (8 * SECOND)

enum {
    LIST_OFFSETS_VERSION = 7,
    READ_COMMITTED = 1,
    EARLIEST = -2,
    UNASKED = -2,
};

struct deploy {
    struct fiber *fiber;
    struct transforms *transforms;
    struct cluster *cluster;
    const struct deployment *deployment;
    struct transform transform;
    struct compiled *compiled;
    struct arena arena;
    struct retry retry;
    struct error *error;
};

static bool retries(struct deploy *deploy, enum kafka_error outcome)
{
    return !deploy->cluster->stopping && retry_after(deploy->fiber, &deploy->retry, outcome);
}

static enum kafka_error submit(struct deploy *deploy, bool is_trial)
{
    AUTO(writer_free) struct writer encoded = {0};
    transform_encode(&deploy->transform, &encoded);
    struct command command = {COMMAND_DEPLOY_TRANSFORM, is_trial, deploy->transform.name,
                              .changes = writer_slice(&encoded)};
    return cluster_submit(deploy->fiber, deploy->cluster, &command, &deploy->arena, deploy->error);
}

static enum kafka_error compile(struct deploy *deploy)
{
    const enum status status =
        library_compile(deploy->fiber, deploy->transforms, deploy->deployment->module,
                        &deploy->compiled, deploy->error);
    if (status == STATUS_INVALID)
        error_prefix(deploy->error, "The module is refused");
    if (status != STATUS_OK)
        return deploy->transforms->is_finishing ? KAFKA_NOT_CONTROLLER : KAFKA_INVALID_REQUEST;
    const int64_t limit = config_integer(deploy->cluster->image->config,
                                         PROPERTY_DATA_TRANSFORMS_PER_FUNCTION_MEMORY_LIMIT);
    if (deploy->compiled->module->initial_memory > (uint64_t)limit)
        return FAIL(deploy->error, KAFKA_INVALID_REQUEST,
                    "The module starts with %" PRIu64 " bytes of memory, and "
                    "data_transforms_per_function_memory_limit is %" PRId64 ".",
                    deploy->compiled->module->initial_memory, limit);
    return KAFKA_NONE;
}

static enum kafka_error create_topics(struct deploy *deploy)
{
    const char *const names[] = {MODULES_TOPIC, TRANSFORM_LOGS_TOPIC, OFFSETS_TOPIC,
                                 deploy->transform.is_exactly_once ? TRANSACTIONS_TOPIC : NULL,
                                 NULL};
    enum kafka_error outcome = KAFKA_NONE;
    for (const char *const *name = names; *name != NULL && outcome == KAFKA_NONE; name++)
        if (image_find_topic(deploy->cluster->image, slice_from_string(*name)) == NULL)
            outcome = internal_topic_create(deploy->fiber, deploy->cluster,
                                            slice_from_string(*name), deploy->error);
    return outcome == KAFKA_REQUEST_TIMED_OUT ? KAFKA_NOT_CONTROLLER : outcome;
}

/* Asks the leader of partition `first` about all that it leads and that are still UNASKED. */
static void list_offsets_on_node(struct deploy *deploy, const struct topic *input, int32_t first,
                                 int64_t timestamp, int64_t *offsets)
{
    AUTO(arena_free) struct arena arena = {0};
    const int32_t node = cluster_leader_id(deploy->cluster, input->assignments[first]);
    struct list_offsets_request request = list_offsets_request_defaults;
    request.replica_id = -1;
    request.isolation_level = READ_COMMITTED;
    struct list_offsets_request_topic *asked = PROTOCOL_ARRAY(&arena, &request.topics, 1);
    asked->name = input->name;
    PROTOCOL_ARRAY(&arena, &asked->partitions, (size_t)(input->partition_count - first));
    asked->partitions.count = 0;
    for (int32_t index = first; index < input->partition_count; index++)
        if (offsets[index] == UNASKED &&
            cluster_leader_id(deploy->cluster, input->assignments[index]) == node)
            asked->partitions.items[asked->partitions.count++] =
                (struct list_offsets_request_partition){index, -1, timestamp};
    struct list_offsets_response response;
    if (relay_ask(&(struct relay){deploy->fiber, deploy->cluster, TRANSFORM_CALLER, &arena}, node,
                  API_LIST_OFFSETS, LIST_OFFSETS_VERSION, &request, &response) != KAFKA_NONE)
        return;
    VECTOR_FOR_EACH (topic, &response.topics)
        VECTOR_FOR_EACH (answer, &topic->partitions)
            if (answer->error_code == KAFKA_NONE &&
                topic_has_partition(input, answer->partition_index))
                offsets[answer->partition_index] = MAX(answer->offset, -1);
}

/* One for each partition, which is -1 where no record is that late. NULL on failure. */
static int64_t *list_offsets(struct deploy *deploy, const struct topic *input, int64_t timestamp)
{
    int64_t *offsets = ARENA_ARRAY(&deploy->arena, int64_t, input->partition_count);
    for (int32_t index = 0; index < input->partition_count; index++)
        offsets[index] = UNASKED;
    for (int32_t index = 0; index < input->partition_count; index++) {
        while (offsets[index] == UNASKED) {
            list_offsets_on_node(deploy, input, index, timestamp, offsets);
            if (offsets[index] == UNASKED && !retries(deploy, KAFKA_LEADER_NOT_AVAILABLE))
                return FAIL(deploy->error, NULL, "No leader of %.*s/%d says where to start.",
                            SLICE_PRINT(input->name), index);
        }
    }
    return offsets;
}

/* ListOffsets would count a tail that write caching may lose, and what then took its place would
 * be skipped. NULL on failure. */
static int64_t *find_ends(struct deploy *deploy, const struct topic *input)
{
    int64_t *ends = ARENA_ARRAY(&deploy->arena, int64_t, input->partition_count);
    for (int32_t known = 0; known < input->partition_count;) {
        AUTO(arena_free) struct arena arena = {0};
        const struct processor_status *statuses =
            transforms_survey(deploy->fiber, deploy->cluster, &deploy->transform, input, &arena);
        for (; known < input->partition_count && statuses[known].end >= 0; known++)
            ends[known] = statuses[known].end;
        if (known < input->partition_count && !retries(deploy, KAFKA_LEADER_NOT_AVAILABLE))
            return FAIL(deploy->error, NULL, "%.*s/%d has no leader to say where it ends.",
                        SLICE_PRINT(input->name), known);
    }
    return ends;
}

/* `other` is the partition's start, or for START_AT_TIME what was found. */
static int64_t choose_start(const struct deployment *deployment, int64_t end, int64_t other)
{
    if (deployment->start == START_AT_TIME)
        return other >= 0 ? MIN(other, end) : end;
    const int64_t distance = MIN(deployment->start_value, MAX(end - other, 0));
    return deployment->start == START_FROM_END ? end - distance : other + distance;
}

static enum kafka_error pin_start(struct deploy *deploy, const struct image *image)
{
    const struct deployment *deployment = deploy->deployment;
    const struct topic *input = image_find_topic(image, deploy->transform.input);
    if (input == NULL || image_find_transform(image, deploy->transform.name) != NULL)
        return KAFKA_NONE;
    int64_t *ends = find_ends(deploy, input);
    const int64_t timestamp =
        deployment->start == START_AT_TIME ? deployment->start_value : EARLIEST;
    const int64_t *others = ends != NULL ? list_offsets(deploy, input, timestamp) : NULL;
    if (others == NULL)
        return KAFKA_NOT_CONTROLLER;
    for (int32_t index = 0; index < input->partition_count; index++)
        ends[index] = MAX(choose_start(deployment, ends[index], others[index]), 0);
    deploy->transform.input_id = input->id;
    deploy->transform.start_offsets.items = ends;
    deploy->transform.start_offsets.count = (size_t)input->partition_count;
    return KAFKA_NONE;
}

static enum kafka_error store(struct deploy *deploy)
{
    enum kafka_error outcome = KAFKA_NONE;
    do
        outcome = module_store(deploy->fiber, deploy->cluster, deploy->deployment->module,
                               &deploy->transform.module);
    while (retries(deploy, outcome));
    deploy->compiled->id = deploy->transform.module.id;
    if (FAULT_SITE(deploy->cluster->shard, "deploy pauses after storing its module"))
        fiber_sleep(deploy->fiber, 3 * SECOND);
    return outcome == KAFKA_NONE ? KAFKA_NONE
                                 : FAIL(deploy->error, KAFKA_NOT_CONTROLLER,
                                        "The module cannot be written to " MODULES_TOPIC ": %s.",
                                        kafka_error_name(outcome));
}

static enum kafka_error publish(struct deploy *deploy)
{
    enum kafka_error outcome = KAFKA_NONE;
    deploy->retry = retry_make(deploy->cluster->shard, DEPLOY_PATIENCE);
    do {
        const struct image *image = image_retain(deploy->cluster->image);
        outcome = pin_start(deploy, image) ?: store(deploy) ?: submit(deploy, false);
        image_release(image);
        PROBE(deploy->cluster->shard, outcome == KAFKA_OFFSET_OUT_OF_RANGE, "deploy overtaken");
    } while (outcome == KAFKA_OFFSET_OUT_OF_RANGE && retries(deploy, KAFKA_NOT_CONTROLLER));
    return outcome == KAFKA_OFFSET_OUT_OF_RANGE ? KAFKA_NOT_CONTROLLER : outcome;
}

static enum kafka_error check_size(const struct deploy *deploy)
{
    const size_t size = deploy->deployment->module.size;
    const int64_t most =
        config_integer(deploy->cluster->image->config, PROPERTY_DATA_TRANSFORMS_BINARY_MAX_SIZE);
    if (size == 0 || size > (uint64_t)most)
        return FAIL(deploy->error, KAFKA_INVALID_REQUEST,
                    "The module has %zu bytes, and may have from 1 to %" PRId64
                    " (data_transforms_binary_max_size).",
                    size, most);
    return KAFKA_NONE;
}

enum kafka_error transforms_deploy(struct fiber *fiber, struct transforms *transforms,
                                   const struct deployment *deployment, struct error *error)
{
    struct deploy deploy = {
        fiber, transforms, transforms->cluster, deployment, deployment->transform, .error = error};
    deploy.transform.id = uuid_generate(&transforms->shard->random);
    enum kafka_error outcome =
        check_size(&deploy) ?: submit(&deploy, true) ?: compile(&deploy) ?: create_topics(&deploy);
    if (outcome == KAFKA_NONE) {
        /* They would only overtake each other. */
        semaphore_acquire(fiber, &transforms->deploying);
        outcome = publish(&deploy);
        semaphore_release(&transforms->deploying);
    }
    if (deploy.compiled != NULL)
        deploy.compiled->is_being_deployed = false;
    compiled_release(deploy.compiled);
    library_prune(transforms);
    arena_free(&deploy.arena);
    return outcome;
}

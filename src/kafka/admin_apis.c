#include "src/kafka/admin_apis.h"

const enum repetition *find_repetitions(struct request *request, const struct slice *names,
                                        size_t count)
{
    enum repetition *repetitions = ARENA_ARRAY(&request->arena, enum repetition, count);
    if (count < 2)
        return repetitions;
    AUTO(map_free) struct map firsts = {.seed = shard_random(request->services->shard)};
    for (size_t index = 0; index < count; index++) {
        enum repetition *first = map_get(&firsts, names[index]);
        if (first == NULL) {
            map_insert(&firsts, names[index], &repetitions[index]);
        } else {
            *first = NAMED_AGAIN_LATER;
            repetitions[index] = NAMED_BEFORE;
        }
    }
    return repetitions;
}

struct slice name_of_kind(struct request *request, uint8_t kind, struct slice name)
{
    uint8_t *bytes = arena_allocate(&request->arena, 1 + name.size);
    bytes[0] = kind;
    if (name.size > 0)
        memcpy(bytes + 1, name.data, name.size);
    return slice_make(bytes, 1 + name.size);
}

enum kafka_error note_command(struct request *request, enum kafka_error outcome)
{
    request->misses_controller |=
        outcome == KAFKA_NOT_CONTROLLER || outcome == KAFKA_REQUEST_TIMED_OUT;
    return outcome;
}

enum kafka_error submit_command(struct fiber *fiber, struct request *request,
                                struct command *command, struct arena *arena, struct error *error)
{
    if (request->misses_controller)
        return FAIL(error, KAFKA_NOT_CONTROLLER,
                    "Not tried, because the controller did not answer an earlier part of the "
                    "request.");
    return note_command(request,
                        cluster_submit(fiber, request->services->cluster, command, arena, error));
}

int32_t *number_all_partitions(struct request *request, size_t topic_size)
{
    int32_t count = 0;
    VECTOR_FOR_EACH (topic, &request->image->topics)
        count = MAX(count, (*topic)->partition_count);
    if (!request_may_use(request, (size_t)count * sizeof(int32_t) +
                                      request->image->topics.count * topic_size))
        return NULL;
    int32_t *indexes = ARENA_ARRAY(&request->arena, int32_t, count);
    for (int32_t index = 0; index < count; index++)
        indexes[index] = index;
    return indexes;
}

static const struct handler handlers[] = {
    {API_METADATA, 0, 13, .start = start_metadata},
    {API_DESCRIBE_CLUSTER, 0, 2, .start = start_describe_cluster},
    {API_CREATE_TOPICS, 0, 7, .work = serve_create_topics},
    {API_DELETE_TOPICS, 0, 6, .work = serve_delete_topics},
    {API_CREATE_PARTITIONS, 0, 3, .work = serve_create_partitions},
    {API_DESCRIBE_CONFIGS, 0, 4, .work = serve_describe_configs},
    {API_ALTER_CONFIGS, 0, 2, .work = serve_alter_configs},
    {API_INCREMENTAL_ALTER_CONFIGS, 0, 1, .work = serve_incremental_alter_configs},
    {API_DESCRIBE_TOPIC_PARTITIONS, 0, 0, .work = serve_describe_topic_partitions},
    {API_ALTER_PARTITION_REASSIGNMENTS, 0, 1, .work = serve_alter_partition_reassignments},
    {API_LIST_PARTITION_REASSIGNMENTS, 0, 0, .work = serve_list_partition_reassignments},
    {API_DESCRIBE_CLIENT_QUOTAS, 0, 1, .work = serve_describe_client_quotas},
    {API_ALTER_CLIENT_QUOTAS, 0, 1, .work = serve_alter_client_quotas},
    {API_ELECT_LEADERS, 0, 2, .work = serve_elect_leaders},
    {API_DESCRIBE_LOG_DIRS, 0, 5, .work = serve_describe_log_dirs},
    {API_ALTER_REPLICA_LOG_DIRS, 0, 2, .work = serve_alter_replica_log_dirs},
};

const struct handlers admin_handlers = {handlers, ARRAY_COUNT(handlers)};

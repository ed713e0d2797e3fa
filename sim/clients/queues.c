/* The clients of share groups: workers, those that empty their queue at the end, and a pilot
 * that moves and deletes a group of its own. */
#include "sim/clients/sharer.h"

enum {
    GROUP_RESOURCE = 32
};

struct setting {
    const char *name;
    const char *value;
};

static void configure_group(struct client *client, const char *group,
                            const struct setting *settings, size_t count)
{
    for (bool is_done = false; !is_done; client_rest(client, 0)) {
        struct incremental_alter_configs_request request =
            incremental_alter_configs_request_defaults;
        __auto_type resource = PROTOCOL_ARRAY(&client->arena, &request.resources, 1);
        resource->resource_type = GROUP_RESOURCE;
        resource->resource_name = slice_from_string(group);
        PROTOCOL_ARRAY(&client->arena, &resource->configs, count);
        for (size_t number = 0; number < count; number++) {
            resource->configs.items[number].name = slice_from_string(settings[number].name);
            resource->configs.items[number].value = slice_from_string(settings[number].value);
        }
        struct incremental_alter_configs_response response;
        is_done =
            client_call(client, client_controller(client), API_INCREMENTAL_ALTER_CONFIGS, 0,
                        &request, &response) &&
            client_accepts_write(client, "AlterConfigs", response.responses.items->error_code);
    }
}

void client_configure_queues(struct client *client)
{
    struct workload *workload = client->workload;
    struct random *random = &client->random;
    if (!workload->kind->has_queues)
        return;
    workload->queues.delivery_limit = (int32_t)PICK(random, 2, 3, 5);
    const char limit[] = {(char)('0' + workload->queues.delivery_limit), '\0'};
    const char *isolation = workload_has_table(workload) ? "read_committed" : "read_uncommitted";
    const struct setting of_queue[] = {
        {"share.auto.offset.reset", "earliest"},
        {"share.isolation.level", isolation},
        {"share.delivery.count.limit", limit},
        {"share.record.lock.duration.ms", random_one_in(random, 3) ? "400" : "3000"},
        {"share.partition.max.record.locks", random_one_in(random, 2) ? "100" : "500"},
    };
    const struct setting of_pilot[] = {
        {"share.auto.offset.reset", random_one_in(random, 2) ? "latest" : "by_duration:PT10S"},
        {"share.isolation.level", isolation},
    };
    configure_group(client, QUEUE_GROUP, of_queue, ARRAY_COUNT(of_queue));
    configure_group(client, PILOT_GROUP, of_pilot, ARRAY_COUNT(of_pilot));
}

static struct sharer *sharer_create(struct client *client, const char *group, struct queues *queues)
{
    struct sharer *sharer = NEW(struct sharer);
    *sharer = (struct sharer){client, group, queues};
    sharer_start_over(sharer);
    return sharer;
}

static void sharer_destroy(struct sharer *sharer)
{
    sharer_leave(sharer);
    sharer_free(sharer);
    memory_free(sharer);
}

void run_worker(struct client *client)
{
    const struct workload *workload = client->workload;
    struct sharer *sharer = sharer_create(client, QUEUE_GROUP, &client->workload->queues);
    const int64_t pace = client_pace(client, PICK(&client->random, 150, 400));
    sharer->is_fickle = true;
    for (bool is_done = false; !is_done; client_rest(client, pace)) {
        const bool may_end = workload->is_healed && workload->writer_count == 0;
        const uint64_t action = may_end ? UINT64_MAX : random_below(&client->random, 100);
        if (action == 0)
            sharer_start_over(sharer);
        else if (action == 1)
            sharer_leave(sharer);
        else if (action == 2)
            client_rest(client, 2 * MILLISECOND * SHARE_SESSION_TIMEOUT_MS);
        else
            is_done = sharer_step(sharer) && may_end;
    }
    sharer_destroy(sharer);
}

/* -1 unless the group is at the partition's end. */
static int64_t passed_end(struct client *client, const struct model_partition *partition)
{
    struct describe_share_group_offsets_request request =
        describe_share_group_offsets_request_defaults;
    __auto_type group = PROTOCOL_ARRAY(&client->arena, &request.groups, 1);
    group->group_id = SLICE_LITERAL(QUEUE_GROUP);
    __auto_type topic = PROTOCOL_ARRAY(&client->arena, &group->topics, 1);
    topic->topic_name = slice_from_string(partition->topic->name);
    *PROTOCOL_ARRAY(&client->arena, &topic->partitions, 1) = partition->index;
    struct describe_share_group_offsets_response response;
    if (!client_call(client, client_find_coordinator(client, COORDINATOR_OF_GROUP, QUEUE_GROUP),
                     API_DESCRIBE_SHARE_GROUP_OFFSETS, 1, &request, &response) ||
        !client_accepts(client, "DescribeShareGroupOffsets", response.groups.items->error_code))
        return -1;
    const __auto_type answer = response.groups.items->topics.items->partitions.items;
    if (answer->lag == 0 && answer->start_offset >= partition->bounds.end)
        return answer->start_offset;
    (void)snprintf(client->last_trouble, sizeof client->last_trouble, "%s is at %lld in %s",
                   client->name, (long long)answer->start_offset, partition->name);
    return -1;
}

void run_queue_read_back(struct client *client)
{
    struct workload *workload = client->workload;
    /* It visits the nodes in turn, which outlasts the shorter locks where calls are slow. */
    configure_group(client, QUEUE_GROUP, &(struct setting){"share.record.lock.duration.ms", "3000"},
                    1);
    struct sharer *sharer = sharer_create(client, QUEUE_GROUP, &workload->queues);
    for (size_t number = 0; number < client->model->topic_count; number++) {
        struct model_topic *topic = &client->model->topics[number];
        for (int32_t index = 0; index < topic->usable_count; client_rest(client, MILLISECOND)) {
            struct model_partition *partition = &topic->partitions[index];
            const int64_t end = sharer_step(sharer) ? passed_end(client, partition) : -1;
            if (end < 0 || !(topic->is_keyed || client_learn_start(client, partition)))
                continue;
            check_queue_passed(&workload->queues, &workload->table, partition, end);
            index++;
        }
    }
    sharer_destroy(sharer);
}

/* Gives the error, or -1 when no answer came. */
static int move_pilot(struct client *client, int32_t node, int64_t offset)
{
    struct alter_share_group_offsets_request request = {SLICE_LITERAL(PILOT_GROUP)};
    __auto_type topic = PROTOCOL_ARRAY(&client->arena, &request.topics, 1);
    topic->topic_name = slice_from_string(client->model->topics[0].name);
    PROTOCOL_ARRAY(&client->arena, &topic->partitions, 1)->start_offset = offset;
    struct alter_share_group_offsets_response response;
    if (!client_call(client, node, API_ALTER_SHARE_GROUP_OFFSETS, 0, &request, &response))
        return -1;
    return response.error_code ?: response.responses.items->partitions.items->error_code;
}

static int delete_pilot(struct client *client, int32_t node)
{
    struct delete_groups_request request = delete_groups_request_defaults;
    *PROTOCOL_ARRAY(&client->arena, &request.groups_names, 1) = SLICE_LITERAL(PILOT_GROUP);
    struct delete_groups_response response;
    return client_call(client, node, API_DELETE_GROUPS, 0, &request, &response)
               ? response.results.items->error_code
               : -1;
}

/* It moves its group in the first partition, which must then deliver nothing from before that
 * offset, or from before that of a change that may yet land. */
void run_pilot(struct client *client)
{
    struct sharer *sharer = sharer_create(client, PILOT_GROUP, NULL);
    const struct model_partition *partition = &client->model->topics[0].partitions[0];
    int64_t *least = &sharer->least_offsets[0][0];
    int64_t least_in_doubt = INT64_MAX;
    while (!client->workload->is_healed) {
        for (int64_t count = PICK(&client->random, 1, 3, 10); count > 0; count--) {
            sharer_step(sharer);
            client_rest(client, 300 * MILLISECOND);
        }
        sharer_leave(sharer);
        const int32_t node = client_find_coordinator(client, COORDINATOR_OF_GROUP, PILOT_GROUP);
        const bool deletes = random_one_in(&client->random, 6);
        const int64_t offset =
            deletes ? 0 : random_between(&client->random, 0, partition->bounds.end + 20);
        const int error = deletes ? delete_pilot(client, node) : move_pilot(client, node, offset);
        const bool is_refused = error == KAFKA_NON_EMPTY_GROUP || error == KAFKA_GROUP_ID_NOT_FOUND;
        if (!is_refused && (error == -1 || !client_accepts(client, "moving a group", error)))
            least_in_doubt = MIN(least_in_doubt, offset);
        *least = MIN(error == KAFKA_NONE ? offset : *least, least_in_doubt);
        client_rest(client, 2 * SECOND);
    }
    sharer_destroy(sharer);
}

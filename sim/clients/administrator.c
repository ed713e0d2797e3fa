/* Creates the topics and, where the workload has retention, keeps changing them.
 * A name is never used twice, since a late request for the old topic would reach the new one. */
#include <inttypes.h>
#include <stdlib.h>

#include "sim/clients/client.h"

#define KEEP_FOR_GOOD ((int64_t)-1)

enum {
    TOPIC_RESOURCE = 2,
    BROKER_RESOURCE = 4,
    TIMEOUT_MS = 2000,
    PAIRED_TOPICS_MAX = 5,
    NO_ANSWER = KAFKA_REQUEST_TIMED_OUT,
};

static const char *const setting_names[SETTING_COUNT] = {"retention.ms", "retention.bytes"};

static int64_t draw_setting(struct client *client, enum topic_setting setting)
{
    struct random *random = &client->random;
    if (!client->workload->kind->has_retention || random_one_in(random, 2))
        return KEEP_FOR_GOOD;
    return setting == SETTING_RETENTION_MS ? random_between(random, 200, 12000)
                                           : random_between(random, 10000, 400000);
}

static struct slice number_text(struct client *client, int64_t number)
{
    return arena_format(&client->arena, "%" PRId64, number);
}

/* True when the change was made. */
static bool conclude(struct client *client, struct history *history, size_t write, int error)
{
    client_conclude(client, history, write, error);
    if (error == KAFKA_NONE)
        client_count_durable(client, OPERATION_TOPIC_CHANGE);
    EXPECT(client, error != KAFKA_UNKNOWN_TOPIC_OR_PARTITION && error != KAFKA_UNKNOWN_TOPIC_ID,
           "a change was refused for want of a topic that exists");
    return client_accepts(client, "a change to a topic", error);
}

static void add_config(struct create_topics_request_topic *wanted, const char *name,
                       struct slice value)
{
    wanted->configs.items[wanted->configs.count++] =
        (struct create_topics_request_config){slice_from_string(name), value};
}

static void add_caching_configs(struct client *client, const struct model_topic *topic,
                                struct create_topics_request_topic *wanted)
{
    struct random *random = &client->random;
    if (topic->may_cache_writes != client->workload->caches_writes_by_default ||
        topic->origin != NULL)
        add_config(wanted, "write.caching",
                   slice_from_string(topic->may_cache_writes ? "true" : "false"));
    if (random_one_in(random, 2))
        add_config(wanted, "flush.ms", number_text(client, PICK(random, 0, 5, 300, 2000)));
    if (random_one_in(random, 3))
        add_config(wanted, "flush.bytes", number_text(client, PICK(random, 0, 2000, 10000000)));
}

static void add_table_configs(struct client *client, struct create_topics_request_topic *wanted)
{
    const struct table *table = &client->workload->table;
    struct random *random = &client->random;
    add_config(wanted, "cleanup.policy", slice_from_string(table->compacts ? "compact" : "delete"));
    add_config(wanted, "delete.retention.ms",
               number_text(client, table->tombstone_retention / MILLISECOND));
    add_config(wanted, "segment.bytes", number_text(client, PICK(random, 16, 16, 60) << 10));
    add_config(wanted, "min.cleanable.dirty.ratio",
               slice_from_string(random_one_in(random, 2) ? "0.5" : "0.05"));
    if (random_one_in(random, 3))
        add_config(wanted, "max.compaction.lag.ms", number_text(client, 3000));
}

static void add_storage_configs(struct client *client, const struct model_topic *topic,
                                struct create_topics_request_topic *wanted)
{
    if (topic->is_read_replica)
        add_config(wanted, "redpanda.remote.readreplica", SLICE_LITERAL(S3_BUCKET));
    else
        add_config(wanted, "redpanda.storage.mode", mode_name(history_latest(&topic->modes)));
    add_config(wanted, "redpanda.remote.delete",
               slice_from_string(topic->keeps_objects ? "false" : "true"));
    if (client->workload->kind->has_readers && !topic->is_read_replica)
        add_config(wanted, "weir.remote.readers", SLICE_LITERAL("true"));
    if (topic->origin == NULL)
        return;
    if (!topic->is_read_replica)
        add_config(wanted, "redpanda.remote.recovery", SLICE_LITERAL("true"));
    if (!topic->is_read_replica && client->workload->kind->has_lake)
        add_config(wanted, "redpanda.iceberg.mode", SLICE_LITERAL("disabled"));
    add_config(wanted, "weir.remote.archive",
               arena_format(&client->arena, "%s", uuid_format(model_archive_id(topic)).text));
}

static void add_lake_configs(struct client *client, const struct model_topic *topic,
                             struct create_topics_request_topic *wanted)
{
    const struct table_plan *plan = &topic->table;
    if (!plan->begins_late)
        add_config(wanted, "redpanda.iceberg.mode", table_mode_name(topic));
    add_config(wanted, "weir.iceberg.backfill",
               slice_from_string(plan->backfills ? "true" : "false"));
    add_config(wanted, "redpanda.iceberg.delete",
               slice_from_string(plan->outlives_topic ? "false" : "true"));
    add_config(wanted, "redpanda.iceberg.invalid.record.action",
               slice_from_string(plan->drops_invalid ? "drop" : "dlq_table"));
    add_config(wanted, "redpanda.iceberg.partition.spec", client_draw_spec(client));
    add_config(wanted, "redpanda.iceberg.target.lag.ms",
               number_text(client, PICK(&client->random, 1500, 4000, 12000)));
}

static int32_t draw_replication_factor(struct client *client)
{
    const int64_t wanted = PICK(&client->random, 1, 2, 3, 3, 3, 3, 4, 5);
    /* A fourth broker may be leaving. */
    const int64_t most = client->workload->kind->has_operations ? 3 : NODES_MAX;
    const int64_t possible = MIN(wanted, MIN(most, (int64_t)client->model->joined_count));
    return (int32_t)MAX(possible, client->workload->min_replication_factor);
}

static int try_create(struct client *client, const struct model_topic *topic, int32_t count,
                      int32_t node)
{
    struct create_topics_request request = create_topics_request_defaults;
    request.timeout_ms = TIMEOUT_MS;
    struct create_topics_request_topic *wanted = PROTOCOL_ARRAY(&client->arena, &request.topics, 1);
    wanted->name = slice_from_string(topic->name);
    wanted->num_partitions = count;
    wanted->replication_factor = (int16_t)topic->replication_factor;
    struct create_topics_request_config *configs =
        PROTOCOL_ARRAY(&client->arena, &wanted->configs, SETTING_COUNT + 20);
    for (size_t setting = 0; setting < SETTING_COUNT; setting++)
        configs[setting] = (struct create_topics_request_config){
            slice_from_string(setting_names[setting]),
            number_text(client, history_latest(&topic->settings[setting]))};
    wanted->configs.count = SETTING_COUNT;
    if (topic->has_append_time)
        add_config(wanted, "message.timestamp.type", SLICE_LITERAL("LogAppendTime"));
    add_caching_configs(client, topic, wanted);
    if (topic->is_keyed)
        add_table_configs(client, wanted);
    if (client->workload->bucket != NULL)
        add_storage_configs(client, topic, wanted);
    if (topic->table.is_wanted)
        add_lake_configs(client, topic, wanted);
    struct create_topics_response response;
    if (!client_call(client, node, API_CREATE_TOPICS, 0, &request, &response))
        return NO_ANSWER;
    EXPECT(client, response.topics.count == 1, "CreateTopics answered another question");
    return response.topics.items->error_code;
}

/* Only the newest versions tell a topic's id. */
static bool refresh_with_ids(struct client *client)
{
    const bool used_newest_versions = client->uses_newest_versions;
    client->uses_newest_versions = true;
    const bool refreshed = client_refresh(client);
    client->uses_newest_versions = used_newest_versions;
    return refreshed;
}

static void draw_storage(struct client *client, struct model_topic *topic)
{
    if (client->workload->bucket == NULL)
        return;
    enum topic_mode mode = topic->is_read_replica ? MODE_LOCAL : client_draw_mode(client);
    while (topic->origin != NULL && !topic->is_read_replica && mode == MODE_LOCAL)
        mode = client_draw_mode(client);
    history_init(&topic->modes, mode);
    const bool is_unusual = random_one_in(&client->random, 4);
    topic->keeps_objects = client->workload->kind->has_heirs != is_unusual;
}

/* The caller has set what makes it special. */
static struct model_topic *create_topic(struct client *client, struct model_topic *topic)
{
    const bool is_keyed = topic->is_keyed;
    const struct model_topic *origin = topic->origin;
    struct history *history = &topic->partition_count;
    const int32_t count =
        origin != NULL ? 1 : (int32_t)PICK(&client->random, 1, 2, 3, PARTITIONS_MAX);
    while (client_controller(client) == NO_NODE)
        client_rest(client, 0);
    topic->replication_factor = draw_replication_factor(client);
    draw_storage(client, topic);
    client_draw_table(client, topic);
    topic->may_cache_writes =
        !is_keyed && client->workload->uses_write_caching && !random_one_in(&client->random, 3);
    topic->has_append_time =
        origin != NULL ? origin->has_append_time : random_one_in(&client->random, 5);
    for (size_t setting = 0; setting < SETTING_COUNT; setting++)
        history_init(&topic->settings[setting], is_keyed || topic->is_read_replica
                                                    ? KEEP_FOR_GOOD
                                                    : draw_setting(client, setting));
    while (client->model->joined_count < (size_t)topic->replication_factor)
        fiber_sleep(client->fiber, 50 * MILLISECOND);
    for (int error = NO_ANSWER; error != KAFKA_NONE; client_rest(client, 0)) {
        const int32_t node = client_controller(client);
        if (node == NO_NODE)
            continue;
        /* The bucket decides, and may not yet know of its origin's newest partitions. */
        for (int32_t more = 2; origin != NULL && more <= PARTITIONS_MAX; more++)
            history_begin(history, more, client_now(client));
        const size_t write = history_begin(history, count, client_now(client));
        error = try_create(client, topic, count, node);
        if (error == KAFKA_TOPIC_ALREADY_EXISTS && topic->may_be_created_again)
            error = KAFKA_NONE;
        topic->may_be_created_again |= error != KAFKA_NONE && !error_is_refusal(error);
        if (origin != NULL && error == KAFKA_KAFKA_STORAGE_ERROR &&
            workload_bucket_has_failed(client->workload))
            client_note_trouble(client, "CreateTopics", kafka_error_name(error));
        else
            conclude(client, history, write, error);
    }
    while (!refresh_with_ids(client) || uuid_is_zero(topic->id))
        client_rest(client, 10 * MILLISECOND);
    topic->usable_count = topic->placed_count;
    return topic;
}

static bool grow_topic(struct client *client, struct model_topic *topic, int32_t node)
{
    const int32_t count = topic->usable_count + 1;
    struct create_partitions_request request = create_partitions_request_defaults;
    request.timeout_ms = TIMEOUT_MS;
    struct create_partitions_request_topic *wanted =
        PROTOCOL_ARRAY(&client->arena, &request.topics, 1);
    wanted->name = slice_from_string(topic->name);
    wanted->count = count;
    wanted->assignments.is_null = true;
    const bool may_have_grown = history_allows(&topic->partition_count, count, client_now(client));
    const size_t write = history_begin(&topic->partition_count, count, client_now(client));
    struct create_partitions_response response;
    int error = NO_ANSWER;
    if (client_call(client, node, API_CREATE_PARTITIONS, 0, &request, &response)) {
        EXPECT(client, response.results.count == 1, "CreatePartitions answered another question");
        error = response.results.items->error_code;
    }
    if (error == KAFKA_INVALID_PARTITIONS && may_have_grown)
        error = KAFKA_NONE;
    if (!conclude(client, &topic->partition_count, write, error))
        return false;
    topic->usable_count = count;
    return true;
}

static bool delete_topic(struct client *client, struct model_topic *topic, int32_t node)
{
    struct delete_topics_request request = delete_topics_request_defaults;
    request.timeout_ms = TIMEOUT_MS;
    *PROTOCOL_ARRAY(&client->arena, &request.topic_names, 1) = slice_from_string(topic->name);
    PROTOCOL_ARRAY(&client->arena, &request.topics, 1)->topic_id = topic->id;
    topic->usable_count = 0;
    const size_t write = history_begin(&topic->partition_count, 0, client_now(client));
    struct delete_topics_response response;
    if (!client_call(client, node, API_DELETE_TOPICS, 0, &request, &response))
        return false;
    EXPECT(client, response.responses.count == 1, "DeleteTopics answered another question");
    return conclude(client, &topic->partition_count, write, response.responses.items->error_code);
}

int client_configure(struct client *client, int32_t node, const struct model_topic *topic,
                     const char *name, struct slice value)
{
    struct incremental_alter_configs_request request = incremental_alter_configs_request_defaults;
    struct incremental_alter_configs_request_resource *resource =
        PROTOCOL_ARRAY(&client->arena, &request.resources, 1);
    resource->resource_type = topic != NULL ? TOPIC_RESOURCE : BROKER_RESOURCE;
    resource->resource_name = slice_from_string(topic != NULL ? topic->name : "");
    *PROTOCOL_ARRAY(&client->arena, &resource->configs, 1) =
        (struct incremental_alter_configs_request_config){.name = slice_from_string(name),
                                                          .value = value};
    struct incremental_alter_configs_response response;
    if (!client_call(client, node, API_INCREMENTAL_ALTER_CONFIGS, 0, &request, &response))
        return NO_ANSWER;
    EXPECT(client, response.responses.count == 1, "AlterConfigs answered another question");
    return response.responses.items->error_code;
}

static bool reconfigure_topic(struct client *client, struct model_topic *topic, int32_t node)
{
    const enum topic_setting setting = random_below(&client->random, SETTING_COUNT);
    const int64_t value = draw_setting(client, setting);
    const size_t write = history_begin(&topic->settings[setting], value, client_now(client));
    return conclude(
        client, &topic->settings[setting], write,
        client_configure(client, node, topic, setting_names[setting], number_text(client, value)));
}

static bool compare_settings(struct client *client, const struct model_topic *topic, int32_t node)
{
    struct describe_configs_request request = describe_configs_request_defaults;
    struct describe_configs_request_resource *resource =
        PROTOCOL_ARRAY(&client->arena, &request.resources, 1);
    resource->resource_type = TOPIC_RESOURCE;
    resource->resource_name = slice_from_string(topic->name);
    PROTOCOL_ARRAY(&client->arena, &resource->configuration_keys, SETTING_COUNT);
    for (size_t setting = 0; setting < SETTING_COUNT; setting++)
        resource->configuration_keys.items[setting] = slice_from_string(setting_names[setting]);
    const int64_t asked = client_now(client);
    struct describe_configs_response response;
    if (!client_call(client, node, API_DESCRIBE_CONFIGS, 0, &request, &response))
        return false;
    EXPECT(client, response.results.count == 1, "DescribeConfigs answered another question");
    if (!client_accepts(client, "DescribeConfigs", response.results.items->error_code))
        return false;
    EXPECT(client, response.results.items->configs.count == SETTING_COUNT,
           "DescribeConfigs answered another question");
    VECTOR_FOR_EACH (config, &response.results.items->configs) {
        const size_t setting = slice_equal_string(config->name, setting_names[0]) ? 0 : 1;
        const char *text =
            (const char *)arena_format(&client->arena, "%.*s", SLICE_PRINT(config->value)).data;
        EXPECT(client,
               history_allows(&topic->settings[setting], strtoll(text, NULL, 10),
                              metadata_horizon(client->model, asked)),
               "%s has %s=%s, after %" PRId64 " was acknowledged", topic->name,
               setting_names[setting], text, history_latest(&topic->settings[setting]));
    }
    return true;
}

static bool delete_records(struct client *client, struct model_partition *partition)
{
    struct bounds before = bounds_now(client->model, partition);
    const int32_t node = client_leader(client, partition);
    if (node == NO_NODE)
        return false;
    const bool wants_all = random_one_in(&client->random, 10);
    const int64_t offset = random_between(&client->random, before.start / 2, before.end);
    struct delete_records_request request = delete_records_request_defaults;
    request.timeout_ms = TIMEOUT_MS;
    struct delete_records_request_topic *topic = PROTOCOL_ARRAY(&client->arena, &request.topics, 1);
    topic->name = slice_from_string(partition->topic->name);
    *PROTOCOL_ARRAY(&client->arena, &topic->partitions, 1) =
        (struct delete_records_request_partition){partition->index, wants_all ? -1 : offset};
    partition->open_deletions_of_all += wants_all;
    partition->deletable_end = MAX(partition->deletable_end, offset);
    partition->start_changes++;
    struct delete_records_response response;
    if (!client_call(client, node, API_DELETE_RECORDS, 0, &request, &response))
        return false;
    EXPECT(client, response.topics.count == 1 && response.topics.items->partitions.count == 1,
           "DeleteRecords answered another question");
    const struct delete_records_response_partition *answer =
        response.topics.items->partitions.items;
    before = bounds_binding(partition, before, node);
    const bool is_beyond_end =
        answer->error_code == KAFKA_OFFSET_OUT_OF_RANGE && offset > before.end;
    const bool deleted =
        !is_beyond_end && client_accepts(client, "DeleteRecords", answer->error_code);
    if (deleted) {
        EXPECT(client, answer->low_watermark >= (wants_all ? before.end : offset),
               "DeleteRecords left %s with records from %" PRId64, partition->name,
               answer->low_watermark);
        check_log_start(client->model, partition, before, answer->low_watermark);
        client_count_durable(client, OPERATION_DELETE_RECORDS);
    }
    partition->open_deletions_of_all -=
        wants_all && (deleted || error_is_refusal(answer->error_code));
    return deleted;
}

/* Only the first topic is sure to outlast its read replicas. */
static bool create_heir(struct client *client)
{
    struct model *model = client->model;
    struct model_topic *deleted = client_pick_restorable_topic(client);
    if (!client->workload->kind->has_heirs || model->topic_count == TOPICS_MAX ||
        (deleted == NULL &&
         !(random_one_in(&client->random, 20) && client_finds_descriptor(client, model->topics))))
        return false;
    struct model_topic *topic = model_add_topic(model);
    topic->is_read_replica = deleted == NULL;
    topic->origin = deleted != NULL ? deleted : model->topics;
    if (deleted != NULL)
        deleted->was_restored = true;
    create_topic(client, topic);
    client_count(client, deleted != NULL ? OPERATION_RESTORE : OPERATION_READ_REPLICA);
    return true;
}

static bool change_something(struct client *client)
{
    const int32_t node = client_controller(client);
    if (node == NO_NODE)
        return false;
    if (create_heir(client))
        return true;
    struct model_partition *partition = client_pick_partition(client);
    struct model_topic *topic = partition->topic;
    const uint64_t action = random_below(&client->random, 12);
    if (action < 2 && client->model->topic_count <
                          (client->workload->peer != NULL ? PAIRED_TOPICS_MAX : TOPICS_MAX)) {
        create_topic(client, model_add_topic(client->model));
        return true;
    }
    if (action < 4 && topic->number > 0 && !topic->may_be_created_again)
        return delete_topic(client, topic, node);
    if (topic->is_read_replica)
        return client_try_forbidden_write(client, partition);
    if (action == 4 && topic->usable_count < PARTITIONS_MAX)
        return grow_topic(client, topic, node);
    if (action < 7)
        return reconfigure_topic(client, topic, node);
    return action < 9 ? compare_settings(client, topic, node) : delete_records(client, partition);
}

void run_administrator(struct client *client)
{
    client_register_lake_schemas(client);
    client_configure_queues(client);
    for (int64_t count = PICK(&client->random, 1, 1, 2, 3) + client->workload->kind->has_heirs;
         count > 0; count--)
        create_topic(client, model_add_topic(client->model));
    if (workload_has_table(client->workload)) {
        struct model_topic *topic = model_add_topic(client->model);
        topic->is_keyed = true;
        topic->compacts = client->workload->table.compacts;
        client->workload->table.topic = create_topic(client, topic);
    }
    client->workload->has_topics = true;
    const int64_t pace = client_pace(client, PICK(&client->random, 20, 100));
    for (bool has_recovered = !client->workload->kind->has_retention; !has_recovered;) {
        client_rest(client, client->workload->is_healed ? 0 : pace);
        const bool was_healed = client->workload->is_healed;
        has_recovered = change_something(client) && was_healed;
    }
}

static void tune(struct client *client, const char *name, const char *value)
{
    for (bool is_done = false; !is_done; client_rest(client, 0)) {
        const int32_t node = client_controller(client);
        is_done = node != NO_NODE && client_accepts(client, "AlterConfigs",
                                                    client_configure(client, node, NULL, name,
                                                                     slice_from_string(value)));
    }
}

/* Raises the rates that decide how soon the cluster can be whole again. The leader balancer would
 * undo the elections that the surveyor asks for. */
void run_tuner(struct client *client)
{
    tune(client, "raft_learner_recovery_rate", "67108864");
    tune(client, "weir_scrub_bytes_per_second", "67108864");
    if (client->workload->bucket != NULL) {
        tune(client, "cloud_storage_segment_max_upload_interval_sec", "1");
        tune(client, "cloud_storage_full_scrub_interval_ms", "2000");
    }
    if (client->workload->kind->has_operations)
        tune(client, "partition_autobalancing_concurrent_moves", "50");
    if (client->workload->kind->has_moves)
        tune(client, "enable_leader_balancer", "false");
}

void run_topic_read_back(struct client *client)
{
    while (!refresh_with_ids(client))
        client_rest(client, 0);
    for (size_t number = 0; number < client->model->topic_count; number++) {
        const struct model_topic *topic = &client->model->topics[number];
        while (topic->usable_count > 0 &&
               !compare_settings(client, topic, client_controller(client)))
            client_rest(client, 0);
    }
}

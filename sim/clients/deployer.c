/* Deploys, replaces, pauses and deletes transforms. */
#include "sim/clients/transforms.h"

enum {
    SPARE = GUARANTEE_COUNT
};

const char *const transform_names[GUARANTEE_COUNT + 1] = {"plain", "once", "spare"};

bool client_find_topic(struct client *client, struct slice name, struct found_topic *found)
{
    if (!client->has_metadata && !client_refresh(client))
        return false;
    struct metadata_request request = metadata_request_defaults;
    PROTOCOL_ARRAY(&client->arena, &request.topics, 1)->name = name;
    struct metadata_response response;
    if (!client_call(client, client_any_node(client), API_METADATA, 10, &request, &response) ||
        !client_accepts(client, "Metadata", response.topics.items->error_code))
        return false;
    const struct metadata_response_topic *topic = response.topics.items;
    *found = (struct found_topic){name, topic->topic_id, (int32_t)topic->partitions.count};
    VECTOR_FOR_EACH (partition, &topic->partitions)
        found->leaders[partition->partition_index] =
            model_find_node(client->model, partition->leader_id);
    return true;
}

/* An output that caches writes may lose what it has acknowledged, whoever wrote it. */
static bool try_create(struct client *client, const char *name, bool may_cache)
{
    struct create_topics_request request = create_topics_request_defaults;
    request.timeout_ms = 3000;
    struct create_topics_request_topic *topic = PROTOCOL_ARRAY(&client->arena, &request.topics, 1);
    topic->name = slice_from_string(name);
    topic->num_partitions = (int32_t)random_between(&client->random, 1, SCRIPT_PARTITIONS_MAX);
    topic->replication_factor = (int16_t)client->workload->min_replication_factor;
    struct create_topics_request_config *configs =
        PROTOCOL_ARRAY(&client->arena, &topic->configs, 2);
    /* The bucket's checkers know only the model's topics. */
    configs[1] = (struct create_topics_request_config){SLICE_LITERAL("redpanda.storage.mode"),
                                                       SLICE_LITERAL("local")};
    configs[0] = (struct create_topics_request_config){
        SLICE_LITERAL("write.caching"),
        slice_from_string(may_cache && client->workload->uses_write_caching ? "true" : "false")};
    struct create_topics_response response;
    if (!client_call(client, client_controller(client), API_CREATE_TOPICS, 2, &request, &response))
        return false;
    const int error = response.topics.items->error_code;
    /* Not all brokers may have joined yet. */
    return error == KAFKA_TOPIC_ALREADY_EXISTS || (error != KAFKA_INVALID_REPLICATION_FACTOR &&
                                                   client_accepts(client, "CreateTopics", error));
}

static void create_topics(struct client *client)
{
    while (!try_create(client, SCRIPT_INPUT, true))
        client_rest(client, 200 * MILLISECOND);
    for (size_t transform = 0; transform < SPARE; transform++) {
        for (size_t output = 0; output < SCRIPT_OUTPUT_COUNT; output++) {
            char name[16];
            (void)snprintf(name, sizeof name, "%s%zu", transform_names[transform], output);
            while (!try_create(client, name, false))
                client_rest(client, 200 * MILLISECOND);
        }
    }
    while (!try_create(client, "spare0", true) || !try_create(client, "spare1", true))
        client_rest(client, 200 * MILLISECOND);
}

static bool ask(struct client *client, size_t transform, const char *method, struct slice path,
                struct slice body)
{
    /* Or it would never learn which nodes stay away. */
    if (client->workload->is_healed && !client->has_metadata && !client_refresh(client))
        return false;
    const struct http_answer answer =
        client_ask_http(client, client_any_node(client), ADMIN_PORT, method, path, body);
    if (answer.status == 200) {
        client_count_durable(client, OPERATION_ADMIN);
        return true;
    }
    EXPECT(client,
           answer.status == 0 || answer.status == 503 || answer.status == 504 ||
               (answer.status == 404 && transform == SPARE),
           "%s %.*s failed with %s", method, SLICE_PRINT(path), answer.body);
    client_note_trouble(client, method, answer.body);
    return false;
}

/* Some modules take several chunks. */
static bool deploy(struct client *client, size_t transform)
{
    const char *name = transform_names[transform];
    const int first = random_one_in(&client->random, 3);
    AUTO(writer_free) struct writer body = {0};
    write_format(
        &body,
        "{\"name\":\"%s\",\"input_topic\":\"" SCRIPT_INPUT "\",\"output_topics\":[\"%s%d\","
        "\"%s%d\"],\"compression\":\"%s\",\"exactly_once\":%s}",
        name, name, first, name, 1 - first, random_one_in(&client->random, 3) ? "lz4" : "none",
        transform == AT_LEAST_ONCE ? "false" : "true");
    const size_t size = (size_t)PICK(&client->random, 10, 10, 10, 5000, 140000);
    memset(writer_extend(&body, size), (int)random_between(&client->random, 'a', 'z'), size);
    return ask(client, transform, "POST", SLICE_LITERAL("/v1/transform/deploy"),
               writer_slice(&body));
}

static bool set_paused(struct client *client, size_t transform, bool is_paused)
{
    return ask(client, transform, "PUT",
               arena_format(&client->arena, "/v1/transform/%s/meta", transform_names[transform]),
               arena_format(&client->arena, "{\"is_paused\":%s}", is_paused ? "true" : "false"));
}

bool client_resume_transforms(struct client *client)
{
    const struct http_answer answer =
        client_ask_http(client, client_any_node(client), ADMIN_PORT, "GET",
                        SLICE_LITERAL("/v1/transform/"), SLICE_NULL);
    sim_trace(client->model->world, "%s: %s", client->name, answer.body);
    return strstr(answer.body, "\"is_paused\":true") == NULL ||
           (set_paused(client, AT_LEAST_ONCE, false) && set_paused(client, EXACTLY_ONCE, false));
}

static bool change_one(struct client *client)
{
    const size_t transform = random_below(&client->random, ARRAY_COUNT(transform_names));
    if (random_one_in(&client->random, 2))
        return deploy(client, transform);
    if (transform == SPARE)
        return ask(client, SPARE, "DELETE", SLICE_LITERAL("/v1/transform/spare"), SLICE_NULL);
    const bool is_paused = set_paused(client, transform, true);
    client_rest(client, SECOND);
    return set_paused(client, transform, false) && is_paused;
}

/* The first one creates the topics, and the second makes deploys overtake each other. */
void run_deployer(struct client *client)
{
    struct workload *workload = client->workload;
    if (client->variant == 0) {
        create_topics(client);
        client_rest(client, SECOND);
        for (size_t transform = 0; transform < SPARE; transform++)
            while (!deploy(client, transform))
                client_rest(client, 0);
        workload->has_deployed = true;
    }
    while (!workload->has_deployed)
        client_rest(client, SECOND);
    const int64_t pace = client_pace(client, PICK(&client->random, 3, 10, 40));
    for (bool has_recovered = false; !has_recovered;) {
        client_rest(client, workload->is_healed ? 0 : pace);
        const bool was_healed = workload->is_healed;
        has_recovered = change_one(client) && was_healed;
    }
}

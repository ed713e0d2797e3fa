/* What clients do about storage modes, restored topics and read replicas. */
#include "sim/clients/client.h"
#include "src/record/builder.h"

enum topic_mode client_draw_mode(struct client *client)
{
    for (;;) {
        const enum topic_mode mode = random_below(&client->random, MODE_COUNT);
        if (client->workload->kind->modes >> mode & 1)
            return mode;
    }
}

struct slice mode_name(enum topic_mode mode)
{
    static const char *const names[MODE_COUNT] = {"unset", "local", "tiered", "cloud"};
    return slice_from_string(names[mode]);
}

static bool change_mode(struct client *client, struct model_topic *topic)
{
    const int32_t node = client_controller(client);
    if (node == NO_NODE)
        return false;
    const enum topic_mode mode = client_draw_mode(client);
    sim_trace(client->model->world, "%s makes %s %.*s", client->name, topic->name,
              SLICE_PRINT(mode_name(mode)));
    const size_t write = history_begin(&topic->modes, mode, client_now(client));
    const int error =
        client_configure(client, node, topic, "redpanda.storage.mode", mode_name(mode));
    client_conclude(client, &topic->modes, write, error);
    if (!client_accepts(client, "AlterConfigs", error))
        return false;
    client_count_durable(client, OPERATION_MODE_CHANGE);
    return true;
}

void run_switcher(struct client *client)
{
    const int64_t pace = client_pace(client, PICK(&client->random, 8, 30, 100));
    for (bool has_recovered = false; !has_recovered;) {
        client_rest(client, client->workload->is_healed ? 0 : pace);
        const bool was_healed = client->workload->is_healed;
        struct model_topic *topic = client_pick_any_partition(client)->topic;
        has_recovered = !topic->is_read_replica && change_mode(client, topic) && was_healed;
    }
}

bool client_finds_descriptor(const struct client *client, const struct model_topic *topic)
{
    const struct objects *objects = &client->workload->bucket->objects;
    char prefix[64];
    (void)snprintf(prefix, sizeof prefix, "topics/%s/", uuid_format(model_archive_id(topic)).text);
    for (size_t place = objects_seek(objects, slice_from_string(prefix));
         place < objects->present.count; place++) {
        const struct slice key = objects->present.items[place]->key;
        if (slice_has_prefix(key, slice_from_string(prefix)) &&
            strstr((const char *)key.data + strlen(prefix), uuid_format(topic->id).text) != NULL)
            return true;
    }
    return false;
}

struct model_topic *client_pick_restorable_topic(struct client *client)
{
    for (size_t number = 0; number < client->model->topic_count; number++) {
        struct model_topic *topic = &client->model->topics[number];
        if (topic->keeps_objects && !topic->is_placed && !topic->is_read_replica &&
            !topic->was_restored && client_finds_descriptor(client, topic))
            return topic;
    }
    return NULL;
}

bool client_try_forbidden_write(struct client *client, const struct model_partition *partition)
{
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    batch_builder_add_with_headers(&builder, shard_wall_time_ms(fiber_shard(client->fiber)),
                                   SLICE_NULL, SLICE_LITERAL("forbidden"), NULL, 0);
    AUTO(writer_free) struct writer batch = {0};
    batch_builder_finish(&builder, &batch);
    struct produce_request request = produce_request_defaults;
    request.acks = -1;
    request.timeout_ms = 2000;
    struct produce_request_topic *topic = PROTOCOL_ARRAY(&client->arena, &request.topic_data, 1);
    topic->name = slice_from_string(partition->topic->name);
    topic->topic_id = partition->topic->id;
    *PROTOCOL_ARRAY(&client->arena, &topic->partition_data, 1) =
        (struct produce_request_partition){partition->index, {writer_slice(&batch)}};
    struct produce_response response;
    if (!client_call(client, client_leader(client, partition), API_PRODUCE, 3, &request, &response))
        return false;
    EXPECT(client,
           response.responses.count == 1 &&
               response.responses.items->partition_responses.count == 1,
           "Produce answered another question");
    const int error = response.responses.items->partition_responses.items->error_code;
    EXPECT(client, error != KAFKA_NONE, "%s, a read replica, took a write", partition->name);
    return !kafka_error_is_retriable(error) || client_accepts_write(client, "Produce", error);
}

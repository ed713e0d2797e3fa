/* What clients do about Iceberg tables: their topics' properties, their schemas, and records that
 * name those. */
#include <inttypes.h>

#include "sim/clients/client.h"

#define SCHEMA_BODY                                                                                \
    "{\"schema\":\"{\\\"type\\\":\\\"record\\\",\\\"name\\\":\\\"R\\\","                           \
    "\\\"fields\\\":[{\\\"name\\\":\\\"body\\\",\\\"type\\\":\\\"bytes\\\"},"                      \
    "{\\\"name\\\":\\\"%s\\\",\\\"type\\\":\\\"%s\\\"}]}\"}"

/* The second field of each schema takes one byte. The last two add a column, and widen it. */
static const char *const extra_fields[LAKE_SCHEMA_COUNT][2] = {
    {"flag", "boolean"}, {"count", "int"}, {"count", "long"}};

static bool try_register(struct client *client, int id)
{
    const struct http_answer answer =
        client_ask_http(client, client_any_node(client), REGISTRY_PORT, "POST",
                        arena_format(&client->arena, "/subjects/lake%d/versions", id),
                        arena_format(&client->arena, SCHEMA_BODY, extra_fields[id - 1][0],
                                     extra_fields[id - 1][1]));
    if (answer.status == 0 || answer.status >= 500) {
        client_note_trouble(client, "POST", answer.body);
        return false;
    }
    EXPECT(client,
           strstr(answer.body, (const char *)arena_format(&client->arena, "\"id\":%d", id).data),
           "schema %d was answered with %s", id, answer.body);
    return true;
}

void client_register_lake_schemas(struct client *client)
{
    for (int id = 1; id <= LAKE_SCHEMA_COUNT && client->workload->lake_has_schemas; id++)
        while (!try_register(client, id))
            client_rest(client, 0);
}

void client_draw_table(struct client *client, struct model_topic *topic)
{
    struct random *random = &client->random;
    if (!client->workload->kind->has_lake || topic->origin != NULL)
        return;
    topic->table = (struct table_plan){
        .is_wanted = topic->number == 0 || !random_one_in(random, 5),
        .has_schemas = client->workload->lake_has_schemas && !random_one_in(random, 4),
        .begins_late = !topic->compacts && random_one_in(random, 3),
        .backfills = random_one_in(random, 2),
        .drops_invalid = random_one_in(random, 4),
        .outlives_topic = random_one_in(random, 3),
    };
}

struct slice table_mode_name(const struct model_topic *topic)
{
    return slice_from_string(topic->table.has_schemas ? "value_schema_id_prefix" : "key_value");
}

struct slice client_draw_spec(struct client *client)
{
    static const char *const specs[] = {
        "()", "(hour(redpanda.timestamp))", "(redpanda.partition, day(redpanda.timestamp))",
        "(bucket(3, redpanda.offset))", "(truncate(200, redpanda.offset))"};
    return slice_from_string(specs[random_below(&client->random, ARRAY_COUNT(specs))]);
}

struct slice client_frame_value(struct client *client, const struct model_topic *topic,
                                struct slice body)
{
    struct random *random = &client->random;
    if (!topic->table.has_schemas || slice_is_null(body) || random_one_in(random, 60))
        return body;
    const int64_t stage = 1 + client_now(client) * LAKE_SCHEMA_COUNT / client->workload->duration;
    const int64_t id = random_one_in(random, 100)
                           ? LAKE_SCHEMA_COUNT + 1
                           : random_between(random, 1, MIN(stage, LAKE_SCHEMA_COUNT));
    AUTO(writer_free) struct writer value = {0};
    write_u8(&value, 0);
    write_be32(&value, (uint32_t)id);
    write_zigzag(&value, (int64_t)body.size);
    write_bytes(&value, body);
    /* Without its last byte, it fails only once a column has taken the body. */
    if (!random_one_in(random, 100))
        write_u8(&value, 0);
    return arena_copy(&client->arena, writer_slice(&value));
}

static bool change_table(struct client *client, struct model_topic *topic)
{
    const int32_t node = client_controller(client);
    if (node == NO_NODE)
        return false;
    if (!topic->table.is_wanted)
        return true;
    const int error =
        topic->table.begins_late && random_one_in(&client->random, 2)
            ? client_configure(client, node, topic, "redpanda.iceberg.mode", table_mode_name(topic))
            : client_configure(client, node, topic, "redpanda.iceberg.partition.spec",
                               client_draw_spec(client));
    /* The administrator may have deleted it meanwhile. */
    if ((error == KAFKA_UNKNOWN_TOPIC_OR_PARTITION && topic->usable_count == 0) ||
        !client_accepts(client, "AlterConfigs", error))
        return false;
    client_count(client, OPERATION_TABLE_CHANGE);
    return true;
}

void run_lake_tender(struct client *client)
{
    const int64_t pace = client_pace(client, PICK(&client->random, 8, 30));
    for (bool has_recovered = false; !has_recovered;) {
        client_rest(client, client->workload->is_healed ? 0 : pace);
        const bool was_healed = client->workload->is_healed;
        has_recovered =
            change_table(client, client_pick_any_partition(client)->topic) && was_healed;
    }
}

/* Another engine that writes to the same tables. */
void run_stranger(struct client *client)
{
    const int64_t pace = client_pace(client, PICK(&client->random, 20, 200));
    for (; !client->workload->is_healed; client_rest(client, pace)) {
        const struct slice name =
            arena_format(&client->arena, "%s%s", client_pick_any_partition(client)->topic->name,
                         random_one_in(&client->random, 4) ? "~dlq" : "");
        sim_catalog_meddle(client->workload->catalog, (const char *)name.data,
                           random_below(&client->random, STRANGER_DEED_COUNT));
    }
}

#include "sim/nodes.h"

#include <inttypes.h>

#include "sim/machine/disk.h"

static struct random *random_of(const struct simulated_node *node)
{
    return sim_random(node->nodes->model->world);
}

static void set_text(struct config *config, enum property_id id, const char *text)
{
    struct error error;
    if (config_set(config, id, slice_from_string(text), &error) != STATUS_OK)
        check_failed(__FILE__, __LINE__, error.message);
}

static void set_number(struct config *config, enum property_id id, int64_t number)
{
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRId64, number);
    set_text(config, id, text);
}

static struct config *draw_cluster_config(struct random *random)
{
    struct config *config = config_create();
    set_text(config, PROPERTY_DATA_DIRECTORY, "/var/weir");
    set_text(config, PROPERTY_KAFKA_API, "0.0.0.0:9092");
    set_text(config, PROPERTY_AUTO_CREATE_TOPICS_ENABLED, "false");
    set_number(config, PROPERTY_LOG_SEGMENT_SIZE_MIN, 16 << 10);
    set_number(config, PROPERTY_LOG_SEGMENT_SIZE, PICK(random, 16, 16, 60, 300, 1 << 17) << 10);
    set_number(config, PROPERTY_LOG_SEGMENT_MS_MIN, 0);
    set_number(config, PROPERTY_LOG_SEGMENT_MS, PICK(random, 500, -1, -1));
    set_number(config, PROPERTY_LOG_COMPACTION_INTERVAL_MS, PICK(random, 50, 200, 1000));
    set_number(config, PROPERTY_STORAGE_MIN_FREE_BYTES, PICK(random, 0, 1, 256) << 20);
    set_number(config, PROPERTY_FETCH_SESSION_EVICTION_TIMEOUT_MS, PICK(random, 100, 60000));
    set_number(config, PROPERTY_GROUP_TOPIC_PARTITIONS, PICK(random, 1, 3));
    set_number(config, PROPERTY_GROUP_INITIAL_REBALANCE_DELAY, PICK(random, 0, 100));
    set_number(config, PROPERTY_GROUP_MIN_SESSION_TIMEOUT_MS, 100);
    return config;
}

/* What an operator may change between two runs. */
static void draw_node_settings(struct simulated_node *node)
{
    struct random *random = random_of(node);
    struct sim_process_settings *process = sim_process_settings(node->machine);
    process->shard_count = (uint32_t)PICK(random, 1, 2, 2, 3, 4);
    process->shard_budget = PICK(random, 8, 16, 64) * MIB;
    sim_disk_settings(node->machine)->refuses_direct = random_one_in(random, 5);
    set_number(node->config, PROPERTY_WEIR_JOURNAL_SIZE, PICK(random, 256, 256, 1024, 4096) << 10);
    set_number(node->config, PROPERTY_WEIR_DIRECT_WRITE_MIN_BYTES, PICK(random, 4, 16, 128) << 10);
    set_number(node->config, PROPERTY_WEIR_CHECKPOINT_INTERVAL_MS, PICK(random, 50, 500, 30000));
}

static void start(void *argument)
{
    struct simulated_node *node = argument;
    struct nodes *nodes = node->nodes;
    if (nodes->stays_down)
        return;
    if (random_one_in(random_of(node), 4))
        draw_node_settings(node);
    node->is_stopping = node->was_ready = node->may_fail_for_space = false;
    node->errors_at_start = sim_disk_counters(node->machine).injected_errors;
    nodes->model->node_starts++;
    struct reactor *reactor = sim_process_start(node->machine);
    {
        USE_ALLOCATOR(sim_process_allocator(node->machine));
        node->broker = node_create(reactor, node->config);
    }
    nodes->started(nodes->context, node);
}

void nodes_start(struct nodes *nodes)
{
    struct sim_world *world = nodes->model->world;
    struct config *config = draw_cluster_config(sim_random(world));
    nodes->count = 1;
    for (size_t id = 0; id < nodes->count; id++) {
        char name[16];
        (void)snprintf(name, sizeof name, "node%zu", id);
        struct simulated_node *node = &nodes->items[id];
        *node =
            (struct simulated_node){nodes, sim_machine_create(world, name), config_clone(config)};
        set_number(node->config, PROPERTY_NODE_ID, (int64_t)id);
        set_text(node->config, PROPERTY_ADVERTISED_KAFKA_API, name);
        sim_disk_settings(node->machine)->latency *= PICK(sim_random(world), 1, 1, 1, 10);
        draw_node_settings(node);
        start(node);
    }
    config_destroy(config);
}

void nodes_free(struct nodes *nodes)
{
    for (size_t id = 0; id < nodes->count; id++)
        config_destroy(nodes->items[id].config);
}

static bool disk_has_failed(const struct simulated_node *node)
{
    return sim_disk_counters(node->machine).injected_errors > node->errors_at_start;
}

/* After a failed write or flush, the cache may hold bytes that no later flush saves. */
static void restart_later(struct simulated_node *node, bool power_loss)
{
    if (power_loss || disk_has_failed(node))
        sim_power_loss(node->machine);
    else
        sim_process_kill(node->machine);
    node->broker = NULL;
    sim_alarm(node->nodes->model->world, PICK(random_of(node), 1, 20, 200) * MILLISECOND, start,
              node);
}

void node_crash(struct simulated_node *node, bool power_loss)
{
    if (node->broker != NULL)
        restart_later(node, power_loss);
}

void node_ask_to_stop(struct simulated_node *node)
{
    if (node->broker == NULL)
        return;
    node->is_stopping = true;
    node_stop(node->broker);
    sim_process_wake(node->machine);
}

static void bury(struct simulated_node *node)
{
    const struct model *model = node->nodes->model;
    const char *failure = node_failure(node->broker);
    const char *name = sim_machine_name(node->machine);
    if (failure != NULL) {
        sim_trace(model->world, "%s failed: %s", name, failure);
        REQUIRE(model, disk_has_failed(node) || node->may_fail_for_space,
                "%s failed on a sound disk: %s", name, failure);
    } else {
        REQUIRE(model, node->is_stopping, "%s stopped unasked", name);
    }
    {
        USE_ALLOCATOR(sim_process_allocator(node->machine));
        node_destroy(node->broker);
    }
    struct error error;
    REQUIRE(model, sim_process_exit(node->machine, &error) == STATUS_OK, "%s", error.message);
    restart_later(node, random_one_in(random_of(node), 3));
}

static void watch(struct simulated_node *node)
{
    struct model *model = node->nodes->model;
    model->latest_wall_time_ms = MAX(model->latest_wall_time_ms, sim_wall_time_ms(node->machine));
    if (node->broker == NULL)
        return;
    const struct sim_process_settings *process = sim_process_settings(node->machine);
    for (uint32_t shard = 0; shard < process->shard_count; shard++)
        REQUIRE(model, sim_memory_peak(node->machine, shard) <= process->shard_budget,
                "shard %u of %s used %zu bytes of a budget of %zu", shard,
                sim_machine_name(node->machine), sim_memory_peak(node->machine, shard),
                process->shard_budget);
    const enum node_state state = node_state(node->broker);
    node->was_ready |= state == NODE_READY;
    /* Only a start and a stop may give up for lack of space. */
    node->may_fail_for_space |= node->is_disk_full && (!node->was_ready || node->is_stopping);
    if (state == NODE_STOPPED)
        bury(node);
}

void nodes_watch(struct nodes *nodes)
{
    for (size_t id = 0; id < nodes->count; id++)
        watch(&nodes->items[id]);
}

bool nodes_are_settled(const struct nodes *nodes)
{
    for (const struct simulated_node *node = nodes->items; node < nodes->items + nodes->count;
         node++) {
        const bool is_ready =
            node->broker != NULL && !node->is_stopping && node_state(node->broker) == NODE_READY;
        if (nodes->stays_down ? node->broker != NULL : !is_ready)
            return false;
    }
    return true;
}

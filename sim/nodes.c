#include "sim/nodes.h"

#include <string.h>

#include "sim/machine/disk.h"

static struct random *random_of(const struct simulated_node *node)
{
    return sim_random(node->nodes->model->world);
}

/* In the operations workload, nodes go back and forth between two builds once the cluster stands.
 */
static uint32_t draw_feature_version(const struct simulated_node *node)
{
    const struct nodes *nodes = node->nodes;
    if (node->needs_newer_build)
        return WEIR_FEATURE_VERSION + 1;
    if (!nodes->workload->kind->has_operations || !nodes->workload->has_topics)
        return WEIR_FEATURE_VERSION;
    if (nodes->workload->is_healed)
        return WEIR_FEATURE_VERSION + 1;
    return WEIR_FEATURE_VERSION + !random_one_in(random_of(node), 4);
}

void node_revive(struct simulated_node *node)
{
    struct nodes *nodes = node->nodes;
    node->stays_down = false;
    if (node->broker != NULL)
        return;
    if (!node->has_started || random_one_in(random_of(node), 4))
        draw_restart_settings(node->machine, node->config);
    node->has_started = true;
    sim_process_settings(node->machine)->handle_limit = SIZE_MAX;
    node->is_stopping = node->was_ready = node->may_fail_for_space = false;
    node->errors_at_start = sim_disk_counters(node->machine).injected_errors;
    nodes->model->node_starts++;
    nodes->model->starts[node->number]++;
    node->feature_version = draw_feature_version(node);
    struct reactor *reactor = sim_process_start(node->machine);
    {
        USE_ALLOCATOR(sim_process_allocator(node->machine));
        node->broker = node_create(reactor, node->config, node->feature_version);
    }
    nodes->started(nodes->context, node);
}

static void start(void *argument)
{
    struct simulated_node *node = argument;
    node->start_is_due = false;
    if (!node->stays_down)
        node_revive(node);
}

static void start_within(struct simulated_node *node, int64_t longest)
{
    if (!node->start_is_due)
        sim_alarm(node->nodes->model->world, random_between(random_of(node), longest / 4, longest),
                  start, node);
    node->start_is_due = true;
}

const struct cluster *node_view(const struct simulated_node *node, uint32_t shard)
{
    return node->broker != NULL && shard < sim_process_settings(node->machine)->shard_count
               ? node_cluster(node->broker, shard)
               : NULL;
}

static void check_directory(struct simulated_node *node, struct uuid directory)
{
    const struct uuid known = node->nodes->consensus.directories[node->number];
    REQUIRE(node->nodes->model, uuid_is_zero(known) || uuid_equal(known, directory),
            "node%d has given up a directory that it could have kept", node->number);
    REQUIRE(node->nodes->model, !uuid_equal(node->ruined_directory, directory),
            "node%d goes on as the same member, though its data is lost", node->number);
    node->ruined_directory = (struct uuid){0};
}

static void watch_turn(void *watcher, uint32_t shard)
{
    struct simulated_node *node = watcher;
    struct model *model = node->nodes->model;
    const size_t budget = sim_process_settings(node->machine)->shard_budget;
    model->latest_wall_time_ms = MAX(model->latest_wall_time_ms, sim_wall_time_ms(node->machine));
    REQUIRE(model, sim_memory_peak(node->machine, shard) <= budget,
            "shard %u of node%d used %zu bytes of a budget of %zu", shard, node->number,
            sim_memory_peak(node->machine, shard), budget);
    const struct cluster *cluster = node_view(node, shard);
    if (cluster != NULL) {
        check_directory(node, cluster->node->directory);
        REQUIRE(model, cluster->image->feature_version <= node->feature_version,
                "node%d acts on metadata that is too new for its build", node->number);
        consensus_observe(&node->nodes->consensus, node->number, cluster);
        if (node->nodes->archives != NULL)
            archives_observe(node->nodes->archives, node->number, cluster);
    }
    const enum node_state state = node_state(node->broker);
    node->was_ready |= state == NODE_READY;
    if (node->is_disk_full || sim_process_settings(node->machine)->handle_limit < SIZE_MAX)
        node_note_shortage(node);
    if (state == NODE_STOPPED)
        node->nodes->stopped = node;
}

void nodes_start(struct nodes *nodes, struct workload *workload)
{
    struct model *model = nodes->model;
    struct random *random = sim_random(model->world);
    const struct shape shape = draw_shape(workload);
    nodes->workload = workload;
    nodes->count = shape.node_count;
    nodes->seed_count = shape.seed_count;
    sim_trace(model->world, "%zu nodes, of which %zu are seeds; at least %d replicas", nodes->count,
              nodes->seed_count, workload->min_replication_factor);
    for (size_t number = 0; number < nodes->count + model->reader_count; number++) {
        struct simulated_node *node = &nodes->items[number];
        *node = (struct simulated_node){nodes, (int32_t)number,
                                        sim_machine_create(model->world, model->hosts[number])};
        node->config = draw_node_config(model, &shape, number);
        sim_process_settings(node->machine)->watch_turn = watch_turn;
        sim_process_settings(node->machine)->watcher = node;
        sim_disk_settings(node->machine)->latency *= PICK(random, 1, 1, 1, 10);
        const bool is_needed =
            number < shape.seed_count || number < (size_t)workload->min_replication_factor;
        start_within(node, !is_needed && random_one_in(random, 2)
                               ? workload->duration / 2
                               : PICK(random, 0, 0, 50, 1000) * MILLISECOND);
    }
    config_destroy(shape.config);
}

void nodes_free(struct nodes *nodes)
{
    MEMBER_FOR_EACH (node, nodes)
        config_destroy(node->config);
    consensus_free(&nodes->consensus);
}

static bool disk_has_failed(const struct simulated_node *node)
{
    return sim_disk_counters(node->machine).injected_errors > node->errors_at_start;
}

/* After a failed write or flush, the cache may hold bytes that no later flush saves. */
static void restart_later(struct simulated_node *node, bool power_loss, bool was_clean)
{
    if (power_loss || disk_has_failed(node))
        sim_power_loss(node->machine);
    else
        sim_process_kill(node->machine);
    node->broker = NULL;
    consensus_note_exit(&node->nodes->consensus, node->number, was_clean);
    const bool is_prompt = node->nodes->restarts_promptly || node->nodes->count == 1;
    start_within(node, MILLISECOND * (is_prompt ? PICK(random_of(node), 1, 20, 200)
                                                : PICK(random_of(node), 1, 20, 200, 1500, 6000)));
}

void node_crash(struct simulated_node *node, bool power_loss)
{
    if (node->broker != NULL)
        restart_later(node, power_loss, false);
}

void node_ask_to_stop(struct simulated_node *node)
{
    if (node->broker == NULL)
        return;
    node->is_stopping = true;
    node_stop(node->broker);
    sim_process_wake(node->machine);
}

void node_note_ruin(struct simulated_node *node)
{
    struct uuid *directory = &node->nodes->consensus.directories[node->number];
    if (!uuid_is_zero(*directory))
        node->ruined_directory = *directory;
    *directory = (struct uuid){0};
    node->was_wiped = true;
}

void node_note_shortage(struct simulated_node *node)
{
    node->may_fail_for_space |= !node->was_ready || node->is_stopping;
}

void node_wipe(struct simulated_node *node)
{
    node_crash(node, true);
    sim_disk_remove(node->machine, DATA_DIRECTORY);
    node_note_ruin(node);
}

static void bury(struct simulated_node *node)
{
    const struct model *model = node->nodes->model;
    const char *failure = node_failure(node->broker);
    const struct uuid removed = node->nodes->consensus.removed[node->number];
    /* A node that was removed has no more use for its directory than one that has ruined it. */
    const bool is_ruined = !uuid_is_zero(node->ruined_directory) ||
                           (!uuid_is_zero(removed) &&
                            uuid_equal(removed, node->nodes->consensus.directories[node->number]));
    const bool has_failed = failure != NULL;
    if (has_failed) {
        sim_trace(model->world, "node%d failed: %s", node->number, failure);
        const bool is_outdated = strstr(failure, "run the newer weir") != NULL &&
                                 node->feature_version < node->nodes->consensus.feature_version;
        node->needs_newer_build |= is_outdated;
        REQUIRE(model,
                disk_has_failed(node) || node->may_fail_for_space || is_ruined || is_outdated,
                "node%d failed on a sound disk: %s", node->number, failure);
        REQUIRE(model, disk_has_failed(node) || is_ruined || !strstr(failure, "mend the disk"),
                "node%d blames its disk for a shortage: %s", node->number, failure);
    } else {
        REQUIRE(model, node->is_stopping, "node%d stopped unasked", node->number);
    }
    {
        USE_ALLOCATOR(sim_process_allocator(node->machine));
        node_destroy(node->broker);
    }
    struct error error;
    REQUIRE(model, sim_process_exit(node->machine, &error) == STATUS_OK, "%s", error.message);
    restart_later(node, random_one_in(random_of(node), 3),
                  !has_failed && node->was_ready && !disk_has_failed(node));
    if (has_failed && is_ruined)
        node_wipe(node);
}

void nodes_watch(struct nodes *nodes)
{
    if (nodes->stopped != NULL)
        bury(nodes->stopped);
    nodes->stopped = NULL;
}

bool node_is_ready(const struct simulated_node *node)
{
    return node->broker != NULL && !node->is_stopping && node_state(node->broker) == NODE_READY;
}

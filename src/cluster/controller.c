/* The controller: the Raft group whose log of commands is the cluster's metadata. */
#include "src/cluster/draft.h"
#include "src/cluster/internal.h"
#include "src/storage/log_reader.h"

struct controller {
    struct cluster *cluster;
    struct replica replica;
    uint64_t published_index; /* every shard has acted on the entries up to it */
    /* One command at a time, so that each is planned against the image it will apply to. */
    struct semaphore turn;
    struct condition changed;
    struct fiber_scope scope;
};

static void on_change(struct replica *replica)
{
    condition_broadcast(&CONTAINER_OF(replica, struct controller, replica)->changed);
}

/* The whole log is replayed at each start. */
static void save_no_state(struct replica *replica, struct writer *state)
{
    (void)replica;
    (void)state;
}

static enum status apply_entry(struct log_reader *reader, struct image *draft, struct error *error)
{
    if (reader->entry.kind == ENTRY_COMMAND) {
        AUTO(chain_free) struct chain payload = {0};
        AUTO(arena_free) struct arena arena = {0};
        struct command command;
        TRY(log_reader_take(reader, &payload, error));
        TRY(command_decode(chain_flatten(&payload), &arena, &command, error));
        TRY(command_apply(&command, draft, error));
    }
    draft->index = reader->entry.index;
    return STATUS_OK;
}

static enum status apply_committed(struct fiber *fiber, struct controller *controller,
                                   struct image *draft, struct error *error)
{
    AUTO(log_reader_close)
    struct log_reader reader = log_reader_make(fiber, controller->replica.log, MIB);
    TRY(log_reader_seek_index(&reader, draft->index + 1, error));
    TRY(apply_entry(&reader, draft, error));
    while (replica_is_committed(&controller->replica, draft->index + 1)) {
        fiber_yield_if_due(fiber);
        TRY(log_reader_next(&reader, error));
        TRY(apply_entry(&reader, draft, error));
    }
    return STATUS_OK;
}

struct publication {
    const struct cluster_node *node;
    const struct image *image;
};

static void adopt(struct fiber *fiber, void *argument)
{
    const struct publication *publication = argument;
    replicas_adopt_image(fiber, publication->node->shards[fiber_shard(fiber)->index],
                         publication->image);
}

static void keep_applying(struct fiber *fiber, void *argument)
{
    struct controller *controller = argument;
    struct cluster *cluster = controller->cluster;
    while (!fiber_is_cancelled(fiber)) {
        if (!replica_is_committed(&controller->replica, cluster->image->index + 1)) {
            condition_wait(fiber, &controller->changed);
            continue;
        }
        struct error error;
        struct image *draft = image_draft(cluster->image);
        if (apply_committed(fiber, controller, draft, &error) != STATUS_OK) {
            image_release(draft);
            error_prefix(&error, "cannot read the cluster's metadata");
            cluster_fail(cluster, &error);
            return;
        }
        fiber_call_all(fiber, adopt, &(struct publication){cluster->node, draft});
        controller->published_index = draft->index;
        image_release(draft);
        condition_broadcast(&controller->changed);
    }
}

struct controller *controller_create(struct cluster *cluster)
{
    static const struct replica_methods methods = {on_change, on_change, save_no_state};
    struct controller *controller = NEW(struct controller);
    controller->cluster = cluster;
    controller->turn.available = 1;
    controller->scope = fiber_scope_make(cluster->shard, PRIORITY_FOREGROUND);
    struct log *log = store_find_log(cluster->store, CONTROLLER_GROUP);
    if (log == NULL)
        log = store_create_log(cluster->store, CONTROLLER_GROUP);
    const struct raft_configuration founders = {1, {cluster->node->directory}};
    replica_start(&controller->replica, &methods, log, cluster->node->directory, &founders);
    fiber_spawn(&controller->scope, keep_applying, controller);
    return controller;
}

static bool is_caught_up(const struct controller *controller)
{
    return replica_is_leader(&controller->replica) &&
           controller->published_index + 1 == log_end(controller->replica.log).index;
}

enum status controller_wait_until_ready(struct fiber *fiber, struct controller *controller,
                                        struct error *error)
{
    while (!is_caught_up(controller)) {
        if (controller->cluster->stopping)
            return FAIL(error, STATUS_CANCELLED, "The broker is stopping.");
        condition_wait(fiber, &controller->changed);
    }
    return STATUS_OK;
}

static void report(const struct controller *controller, const struct command *command)
{
    const struct shard *shard = controller->cluster->shard;
    if (command->kind == COMMAND_CREATE_TOPIC)
        shard_log(shard, LOG_INFO, "controller", "created topic %.*s, partitions: %d",
                  SLICE_PRINT(command->name), command->partition_count);
    if (command->kind == COMMAND_DELETE_TOPIC)
        shard_log(shard, LOG_INFO, "controller", "deleted topic %.*s", SLICE_PRINT(command->name));
}

static enum kafka_error carry_out(struct fiber *fiber, struct controller *controller,
                                  struct command *command, struct arena *arena, struct error *error)
{
    struct cluster *cluster = controller->cluster;
    if (controller_wait_until_ready(fiber, controller, error) != STATUS_OK)
        return KAFKA_NOT_CONTROLLER;
    const enum kafka_error refusal =
        command_plan(command, cluster->image, &cluster->shard->random, arena, error);
    if (refusal != KAFKA_NONE || command->validate_only)
        return refusal;
    AUTO(writer_free) struct writer payload = {0};
    command_encode(command, &payload);
    replica_append_internal(&controller->replica, ENTRY_COMMAND, writer_slice(&payload));
    if (controller_wait_until_ready(fiber, controller, error) != STATUS_OK)
        return KAFKA_REQUEST_TIMED_OUT;
    report(controller, command);
    return KAFKA_NONE;
}

enum kafka_error controller_submit(struct fiber *fiber, struct controller *controller,
                                   struct command *command, struct arena *arena,
                                   struct error *error)
{
    semaphore_acquire(fiber, &controller->turn);
    const enum kafka_error outcome = carry_out(fiber, controller, command, arena, error);
    semaphore_release(&controller->turn);
    return outcome;
}

void controller_stop(struct fiber *fiber, struct controller *controller)
{
    replica_resign(&controller->replica);
    condition_broadcast(&controller->changed);
    fiber_scope_close(fiber, &controller->scope);
}

void controller_destroy(struct controller *controller)
{
    replica_stop(&controller->replica);
    memory_free(controller);
}

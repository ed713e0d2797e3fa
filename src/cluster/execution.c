/* What the controller's leader does with a command. */
#include "src/cluster/controller.h"
#include "src/cluster/draft.h"
#include "src/cluster/plan.h"
#include "src/cluster/table_mode.h"
#include "src/config/endpoint.h"
#include "src/reactor/probe.h"
#include "src/security/login.h"

static void report(const struct shard *shard, const struct command *command)
{
    if (command->kind == COMMAND_CREATE_TOPIC)
        shard_log(shard, LOG_INFO, "controller", "created topic %.*s, partitions: %d",
                  SLICE_PRINT(command->name), command->partition_count);
    if (command->kind == COMMAND_DELETE_TOPIC)
        shard_log(shard, LOG_INFO, "controller", "deleted topic %.*s", SLICE_PRINT(command->name));
    if (command->kind == COMMAND_REGISTER_BROKER)
        shard_log(shard, LOG_INFO, "controller", "registered node %d at %s", command->broker.id,
                  endpoint_address(&command->broker.rpc_address).text);
    if (command->kind == COMMAND_REMOVE_BROKER)
        shard_log(shard, LOG_INFO, "controller", "removed node %d", command->node);
    if (command->kind == COMMAND_SET_ABSENT && command->turns_on)
        shard_log(shard, LOG_WARN, "controller", "node %d has been down so long that it is absent",
                  command->node);
    if (command->kind == COMMAND_FINALIZE_UPGRADE)
        shard_log(shard, LOG_INFO, "controller", "finalized feature version %u",
                  command->feature_version);
    if (command->kind == COMMAND_FORCE_RECOVERY)
        shard_log(shard, LOG_WARN, "controller", "%.*s/%d goes on from what node %d has",
                  SLICE_PRINT(command->name), command->partition, command->node);
    if (command->kind == COMMAND_FINISH_MOVE)
        shard_log(shard, LOG_INFO, "controller", "moved %.*s/%d", SLICE_PRINT(command->name),
                  command->partition);
}

static bool await_own_log(struct fiber *fiber, struct controller *controller, int64_t deadline)
{
    const struct replica *replica = &controller->replica;
    while (replica_is_leader(replica) &&
           controller->applied_index + 1 < log_end(replica->log).index)
        if (!controller_wait(fiber, controller, deadline))
            return false;
    return replica_is_leader(replica) && controller->cluster->shard->now < deadline;
}

/* Gives the entry's index, or 0 when it is not known to be committed. */
static uint64_t commit(struct fiber *fiber, struct controller *controller, enum entry_kind kind,
                       struct slice payload, int64_t deadline)
{
    struct replica *replica = &controller->replica;
    const uint64_t term = replica_term(replica);
    const uint64_t index = replica_append_internal(replica, kind, payload);
    while (replica_term(replica) == term) {
        if (replica_is_committed(replica, index))
            return index;
        if (replica->core.role != RAFT_LEADER || !controller_wait(fiber, controller, deadline))
            break;
    }
    return 0;
}

static struct verdict refuse_as_follower(struct error *error)
{
    return (struct verdict){
        FAIL(error, KAFKA_NOT_CONTROLLER,
             "The controller has no leader; a majority of its nodes must be up.")};
}

/* An answer that rests on the image alone would be stale from a leader that has been replaced. */
static struct verdict confirm(struct fiber *fiber, struct controller *controller,
                              enum kafka_error outcome, int64_t deadline, struct error *error)
{
    const uint64_t index = controller->applied_index;
    if (!raft_is_sole_voter(&controller->replica.core) &&
        commit(fiber, controller, ENTRY_BARRIER, SLICE_NULL, deadline) == 0)
        return refuse_as_follower(error);
    return (struct verdict){outcome, index};
}

static struct verdict enact(struct fiber *fiber, struct controller *controller,
                            const struct command *command, int64_t deadline, struct error *error)
{
    AUTO(writer_free) struct writer payload = {0};
    command_encode(command, &payload);
    const uint64_t index =
        commit(fiber, controller, ENTRY_COMMAND, writer_slice(&payload), deadline);
    PROBE(controller->cluster->shard, index == 0, "command's outcome unknown");
    if (index == 0)
        return (struct verdict){FAIL(error, KAFKA_REQUEST_TIMED_OUT,
                                     "The controller could not commit the change in time. It may "
                                     "still take effect.")};
    report(controller->cluster->shard, command);
    return (struct verdict){KAFKA_NONE, index};
}

/* A command in the log that cannot be applied would stop every node, at every start. A peer's may
 * hold what no plan looks at. */
static enum kafka_error rehearse(const struct controller *controller, const struct command *command,
                                 struct error *error)
{
    AUTO(writer_free) struct writer payload = {0};
    command_encode(command, &payload);
    struct image *draft = image_draft(controller->image);
    enum kafka_error refusal = KAFKA_NONE;
    if (command_apply_encoded(writer_slice(&payload), draft, error) != STATUS_OK)
        refusal = KAFKA_INVALID_REQUEST;
    else if (storage_check(command, controller->image, draft, error) != STATUS_OK ||
             compaction_check(command, controller->image, draft, error) != STATUS_OK ||
             table_check(command, controller->image, draft, error) != STATUS_OK ||
             (command->kind == COMMAND_CONFIGURE_CLUSTER &&
              login_check_config(draft->config, error) != STATUS_OK))
        refusal = KAFKA_INVALID_CONFIG;
    image_release(draft);
    return refusal;
}

static struct verdict execute_in_turn(struct fiber *fiber, struct controller *controller,
                                      struct command *command, struct arena *arena,
                                      int64_t deadline, struct error *error)
{
    if (!await_own_log(fiber, controller, deadline))
        return refuse_as_follower(error);
    struct plan plan = {controller->cluster, controller->image, arena};
    enum kafka_error refusal = command_plan(&plan, command, error);
    const bool changes = !plan.changes_nothing && !command->validate_only;
    if (refusal == KAFKA_NONE && !plan.changes_nothing)
        refusal = rehearse(controller, command, error);
    if (refusal != KAFKA_NONE || !changes)
        return confirm(fiber, controller, refusal, deadline, error);
    return enact(fiber, controller, command, deadline, error);
}

struct verdict controller_execute(struct fiber *fiber, struct controller *controller,
                                  struct command *command, struct arena *arena, int64_t deadline,
                                  struct error *error)
{
    if (!replica_is_leader(&controller->replica))
        return refuse_as_follower(error);
    struct command completed = *command;
    semaphore_acquire(fiber, &controller->turn);
    const struct verdict verdict =
        execute_in_turn(fiber, controller, &completed, arena, deadline, error);
    semaphore_release(&controller->turn);
    if (verdict.outcome == KAFKA_NONE)
        *command = completed;
    return verdict;
}

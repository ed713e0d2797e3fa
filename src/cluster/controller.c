/* The controller's state machine. Its saved state is the applied index and the image. Unlike other
 * machines it reflects committed entries only, and reads the rest from the log once they are. */
#include "src/cluster/controller.h"

#include "src/cluster/draft.h"
#include "src/cluster/plan.h"
#include "src/reactor/probe.h"
#include "src/storage/log_reader.h"

#define READ_RETRY_DELAY (200 * MILLISECOND)

static struct controller *controller_of(struct replica *replica)
{
    return CONTAINER_OF(replica, struct controller, replica);
}

static void on_change(struct replica *replica)
{
    condition_broadcast(&controller_of(replica)->changed);
}

static void on_committed(struct replica *replica)
{
    replica_share_commit(replica);
    on_change(replica);
}

static void on_leadership_changed(struct replica *replica)
{
    if (replica_is_leader(replica) && replica->core.members.count > 1)
        shard_log(replica->host->shard, LOG_INFO, "controller", "this node leads, in term %llu",
                  (unsigned long long)replica_term(replica));
    on_change(replica);
}

static void on_members_changed(struct replica *replica)
{
    struct controller *controller = controller_of(replica);
    size_t count = 0;
    VECTOR_FOR_EACH (member, &replica->configurations.items->members)
        count += member->votes;
    if (count > 1 && count != controller->reported_voter_count)
        shard_log(replica->host->shard, LOG_INFO, "controller", "it has %zu voters", count);
    controller->reported_voter_count = count;
    on_change(replica);
}

static void save_state(struct replica *replica, struct writer *state)
{
    write_varint(state, controller_of(replica)->applied_index);
    image_encode(controller_of(replica)->image, state);
}

/* Takes the reference. */
static void adopt(struct controller *controller, const struct image *image, uint64_t index)
{
    image_release(controller->image);
    controller->image = image;
    controller->applied_index = index;
    condition_broadcast(&controller->changed);
}

static enum status restore(struct replica *replica, struct slice state, uint64_t last_index,
                           struct error *error)
{
    (void)last_index;
    struct controller *controller = controller_of(replica);
    struct reader reader = reader_make(state);
    const uint64_t index = read_varint(&reader);
    controller->restore_count++;
    if (index <= controller->applied_index)
        return STATUS_OK;
    struct image *image = image_draft(NULL);
    const enum status status = image_decode(&reader, image, error);
    if (status == STATUS_OK)
        adopt(controller, image, index);
    else
        image_release(image);
    return status;
}

static void ignore_entry(struct replica *replica, const struct log_entry *entry, struct slice front)
{
    (void)replica;
    (void)entry;
    (void)front;
}

static void on_truncated(struct replica *replica, uint64_t last_index)
{
    (void)last_index;
    on_change(replica);
}

struct application {
    const struct image *base;
    struct image *draft; /* NULL until there is a command */
    uint64_t index;
    bool is_unreadable; /* the failure came from the log, not from a command */
};

static enum status apply_entry(struct log_reader *reader, struct application *application,
                               struct error *error)
{
    if (reader->entry.index != application->index + 1)
        return STATUS_NOT_FOUND;
    if (reader->entry.kind == ENTRY_COMMAND) {
        AUTO(chain_free) struct chain payload = {0};
        TRY(log_reader_take(reader, &payload, error));
        if (application->draft == NULL)
            application->draft = image_draft(application->base);
        application->draft->index = application->index + 1;
        application->is_unreadable = false;
        TRY(command_apply_encoded(chain_flatten(&payload), application->draft, error));
        application->is_unreadable = true;
    }
    application->index++;
    return STATUS_OK;
}

static enum status apply_committed(struct fiber *fiber, const struct controller *controller,
                                   struct application *application, struct error *error)
{
    AUTO(log_reader_close)
    struct log_reader reader = log_reader_make(fiber, controller->replica.log, MIB);
    reader.salvages = !replica_is_alone(&controller->replica);
    TRY(log_reader_seek_index(&reader, application->index + 1, error));
    TRY(apply_entry(&reader, application, error));
    while (replica_is_committed(&controller->replica, application->index + 1)) {
        fiber_yield_if_due(fiber);
        TRY(log_reader_next(&reader, error));
        TRY(apply_entry(&reader, application, error));
    }
    return STATUS_OK;
}

/* All or nothing, so that damage never leaves an image that is older than one already acted on.
 * STATUS_WOULD_WAIT means that a peer's entries or snapshot must come first. */
static enum status catch_up(struct fiber *fiber, struct controller *controller, struct error *error)
{
    struct application application = {image_retain(controller->image), NULL,
                                      controller->applied_index, true};
    const enum status status = apply_committed(fiber, controller, &application, error);
    if (status == STATUS_OK && application.index > controller->applied_index)
        adopt(controller,
              image_retain(application.draft != NULL ? application.draft : application.base),
              application.index);
    image_release(application.draft);
    image_release(application.base);
    if (status == STATUS_OK || !application.is_unreadable || replica_is_alone(&controller->replica))
        return status == STATUS_NOT_FOUND && application.is_unreadable ? STATUS_WOULD_WAIT : status;
    if (status == STATUS_CORRUPT)
        replica_note_damage(&controller->replica, error);
    return STATUS_WOULD_WAIT;
}

static void keep_applying(struct fiber *fiber, void *argument)
{
    struct controller *controller = argument;
    uint64_t followed_index = 0;
    while (!fiber_is_cancelled(fiber)) {
        if (members_revision(controller->image) != followed_index) {
            followed_index = members_revision(controller->image);
            members_follow(controller);
        }
        if (!replica_is_committed(&controller->replica, controller->applied_index + 1)) {
            condition_wait(fiber, &controller->changed);
            continue;
        }
        struct error error;
        const enum status status = catch_up(fiber, controller, &error);
        if (status == STATUS_WOULD_WAIT) {
            fiber_sleep(fiber, READ_RETRY_DELAY);
        } else if (status != STATUS_OK) {
            error_prefix(&error, METADATA_UNREADABLE);
            cluster_fail(controller->cluster, &error);
            return;
        }
    }
}

/* The log may lose only what the image in a finished checkpoint has applied. */
static void take_snapshot(struct fiber *fiber, struct controller *controller, uint64_t end_index)
{
    struct log *log = controller->replica.log;
    log_roll(log);
    while (controller->applied_index + 1 < MIN(end_index, log_end(log).index))
        if (!controller_wait(fiber, controller, TIME_NEVER))
            return;
    const uint64_t applied_index = controller->applied_index;
    const uint64_t restore_count = controller->restore_count;
    if (controller->replica.is_behind ||
        store_checkpoint(fiber, controller->cluster->store, NULL) != STATUS_OK ||
        controller->replica.is_behind || controller->restore_count != restore_count)
        return;
    PROBE(controller->cluster->shard, true, "controller took a snapshot");
    log_trim(log, (struct log_point){applied_index + 1, INT64_MAX});
}

static void keep_log_short(struct fiber *fiber, void *argument)
{
    struct controller *controller = argument;
    const struct log *log = controller->replica.log;
    for (uint64_t end_index = 0; controller_wait(fiber, controller, TIME_NEVER);) {
        const uint64_t limit = (uint64_t)config_integer(controller->image->config,
                                                        PROPERTY_WEIR_CONTROLLER_SNAPSHOT_ENTRIES);
        if (controller->applied_index < MAX(end_index, log_start(log).index) + limit)
            continue;
        end_index = log_end(log).index;
        take_snapshot(fiber, controller, end_index);
    }
}

struct controller *controller_create(struct cluster *cluster)
{
    struct controller *controller = NEW(struct controller);
    controller->cluster = cluster;
    controller->image = image_retain(cluster->image);
    controller->turn.available = 1;
    controller->scope = fiber_scope_make(cluster->shard, PRIORITY_FOREGROUND);
    return controller;
}

enum status controller_start(struct fiber *fiber, struct controller *controller,
                             struct error *error)
{
    static const struct replica_methods methods = {save_state,
                                                   restore,
                                                   ignore_entry,
                                                   on_truncated,
                                                   on_committed,
                                                   on_leadership_changed,
                                                   on_members_changed,
                                                   .has_urgent_learners = true,
                                                   .is_on_every_node = true,
                                                   .needs_every_entry = true};
    struct cluster *cluster = controller->cluster;
    struct log *log = store_find_log(cluster->store, CONTROLLER_GROUP);
    if (log == NULL)
        log = store_create_log(cluster->store, CONTROLLER_GROUP);
    AUTO(configuration_free) struct raft_configuration founders = {0};
    for (size_t rank = 0; rank < cluster->node->founder_count; rank++)
        VECTOR_PUSH(&founders.members, (struct raft_member){{cluster->node->founders[rank]}, true});
    const enum status status = replica_start(fiber, &controller->replica, &methods, &cluster->raft,
                                             log, 0, &founders, error);
    if (status != STATUS_OK) {
        error_prefix(error, METADATA_UNREADABLE);
        return status;
    }
    submission_start(controller);
    fiber_spawn(&controller->scope, keep_applying, controller);
    fiber_spawn(&controller->scope, keep_log_short, controller);
    fiber_spawn(&controller->scope, publishing_keep_up, controller);
    fiber_spawn(&controller->scope, growth_keep_internal_topics, controller);
    return STATUS_OK;
}

void controller_stop(struct fiber *fiber, struct controller *controller)
{
    replica_resign(&controller->replica);
    condition_broadcast(&controller->changed);
    fiber_scope_close(fiber, &controller->scope);
}

void controller_destroy(struct fiber *fiber, struct controller *controller)
{
    link_remove(&controller->observer.link);
    replica_stop(fiber, &controller->replica);
    image_release(controller->image);
    memory_free(controller);
}

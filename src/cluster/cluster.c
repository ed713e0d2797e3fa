/* The life of a shard's view, and the way from any shard to the controller. */
#include "src/cluster/draft.h"
#include "src/cluster/internal.h"

enum {
    PRODUCER_IDS_PER_RESERVATION = 1000
};

struct cluster *cluster_create(struct shard *shard, const struct cluster_node *node,
                               struct store *store)
{
    struct cluster *cluster = NEW(struct cluster);
    cluster->shard = shard;
    cluster->node = node;
    cluster->store = store;
    cluster->image = image_draft(NULL);
    cluster->listener.leadership_changed = leaders_note;
    cluster->tending.available = cluster->reserving.available = 1;
    cluster->scope = fiber_scope_make(shard, PRIORITY_FOREGROUND);
    cluster->background = fiber_scope_make(shard, PRIORITY_BACKGROUND);
    fiber_spawn(&cluster->background, replicas_keep_tidy, cluster);
    return cluster;
}

static enum status submit_own(struct fiber *fiber, struct cluster *cluster, struct command *command,
                              struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    if (cluster_submit(fiber, cluster, command, &arena, error) == KAFKA_NONE)
        return STATUS_OK;
    return cluster->stopping ? STATUS_CANCELLED : STATUS_INVALID;
}

static struct slice format_property(struct arena *arena, const struct config *config,
                                    enum property_id id)
{
    AUTO(writer_free) struct writer text = {0};
    config_format(config, id, &text);
    return arena_copy(arena, writer_slice(&text));
}

static enum status found(struct fiber *fiber, struct cluster *cluster, const struct config *config,
                         struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    struct setting *settings = ARENA_ARRAY(&arena, struct setting, PROPERTY_COUNT);
    struct command command = {.kind = COMMAND_FOUND_CLUSTER, .settings = {settings}};
    PROPERTY_FOR_EACH (id, SCOPE_CLUSTER)
        if (config_is_set(config, id))
            settings[command.settings.count++] = (struct setting){
                slice_from_string(property_get(id)->name), format_property(&arena, config, id)};
    return submit_own(fiber, cluster, &command, error);
}

static void warn_of_late_settings(const struct cluster *cluster, const struct config *config)
{
    AUTO(arena_free) struct arena arena = {0};
    PROPERTY_FOR_EACH (id, SCOPE_CLUSTER) {
        const struct slice given = format_property(&arena, config, id);
        const struct slice current = format_property(&arena, cluster->image->config, id);
        if (config_is_set(config, id) && !slice_equal(given, current))
            shard_log(cluster->shard, LOG_WARN, "controller",
                      "%s stays '%.*s', not '%.*s': a start sets cluster properties only when it "
                      "founds the cluster; change it with IncrementalAlterConfigs",
                      property_get(id)->name, SLICE_PRINT(current), SLICE_PRINT(given));
    }
}

static bool is_registered(const struct image *image, const struct command *registration)
{
    const struct broker *known = image_find_broker(image, registration->broker.id);
    if (known == NULL)
        return false;
    AUTO(writer_free) struct writer wanted = {0};
    AUTO(writer_free) struct writer current = {0};
    command_encode(registration, &wanted);
    command_encode(&(struct command){.kind = registration->kind, .broker = *known}, &current);
    return slice_equal(writer_slice(&wanted), writer_slice(&current));
}

enum status cluster_start(struct fiber *fiber, struct cluster *cluster, const struct config *config,
                          const struct broker *broker, struct error *error)
{
    if (cluster->stopping)
        return STATUS_CANCELLED;
    cluster->controller = controller_create(cluster);
    TRY(controller_wait_until_ready(fiber, cluster->controller, error));
    if (uuid_is_zero(cluster->image->cluster))
        TRY(found(fiber, cluster, config, error));
    warn_of_late_settings(cluster, config);
    struct command registration = {.kind = COMMAND_REGISTER_BROKER, .broker = *broker};
    if (is_registered(cluster->image, &registration))
        return STATUS_OK;
    return submit_own(fiber, cluster, &registration, error);
}

void cluster_stop(struct fiber *fiber, struct cluster *cluster)
{
    cluster->stopping = true;
    condition_broadcast(&cluster->changed);
    if (cluster->controller != NULL)
        controller_stop(fiber, cluster->controller);
    fiber_scope_close(fiber, &cluster->background);
    semaphore_acquire(fiber, &cluster->tending);
    LIST_FOR_EACH (partition, &cluster->partitions, struct partition, link)
        partition_resign(partition);
    semaphore_release(&cluster->tending);
    fiber_scope_close(fiber, &cluster->scope);
}

void cluster_destroy(struct fiber *fiber, struct cluster *cluster)
{
    replicas_close_all(fiber, cluster);
    if (cluster->controller != NULL)
        controller_destroy(cluster->controller);
    image_release(cluster->image);
    map_free(&cluster->partitions_by_group);
    VECTOR_FREE(&cluster->leaders);
    memory_free(cluster);
}

struct submission {
    const struct cluster_node *node;
    struct command *command;
    struct arena *arena;
    struct error *error;
    enum kafka_error outcome;
};

static void submit_on_first_shard(struct fiber *fiber, void *argument)
{
    struct submission *submission = argument;
    submission->outcome =
        controller_submit(fiber, submission->node->shards[0]->controller, submission->command,
                          submission->arena, submission->error);
}

enum kafka_error cluster_submit(struct fiber *fiber, struct cluster *cluster,
                                struct command *command, struct arena *arena, struct error *error)
{
    struct submission submission = {cluster->node, command, arena, error};
    fiber_call(fiber, 0, submit_on_first_shard, &submission);
    return submission.outcome;
}

enum kafka_error cluster_new_producer_id(struct fiber *fiber, struct cluster *cluster, int64_t *id)
{
    enum kafka_error outcome = KAFKA_NONE;
    semaphore_acquire(fiber, &cluster->reserving);
    if (cluster->next_producer_id == cluster->producer_id_end) {
        AUTO(arena_free) struct arena arena = {0};
        struct command command = {.kind = COMMAND_RESERVE_PRODUCER_IDS,
                                  .producer_id_count = PRODUCER_IDS_PER_RESERVATION};
        outcome = cluster_submit(fiber, cluster, &command, &arena, NULL);
        if (outcome == KAFKA_NONE) {
            cluster->next_producer_id = command.first_producer_id;
            cluster->producer_id_end = command.first_producer_id + command.producer_id_count;
        }
    }
    if (outcome == KAFKA_NONE)
        *id = cluster->next_producer_id++;
    semaphore_release(&cluster->reserving);
    return outcome;
}

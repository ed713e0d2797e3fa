/* Keeps a shard's agents, pulls and phases in step with the image and with who leads. */
#include "src/shadow/internal.h"

/* A wave of elections makes one review in this time. */
#define REVIEW_SPACING (2 * MILLISECOND)

bool link_runs(const struct image *image, const struct shadow_link *link)
{
    return link != NULL && !link->is_closed &&
           config_boolean(image->config, PROPERTY_ENABLE_SHADOW_LINKING);
}

enum status shadow_submit(struct fiber *fiber, struct cluster *cluster, struct command command,
                          struct writer *changes, struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    command.shadow_changes = writer_slice(changes);
    const enum kafka_error outcome =
        fiber_is_cancelled(fiber) ? FAIL(error, KAFKA_NOT_CONTROLLER, "The link is stopping.")
                                  : cluster_submit(fiber, cluster, &command, &arena, error);
    changes->size = 0;
    if (outcome == KAFKA_NOT_CONTROLLER || outcome == KAFKA_REQUEST_TIMED_OUT)
        return STATUS_IO;
    return outcome == KAFKA_NONE ? STATUS_OK : STATUS_INVALID;
}

void write_state_change(struct writer *changes, const struct topic *topic, enum shadow_state state,
                        struct slice reason)
{
    shadow_write_change(changes,
                        (struct shadow_change){SHADOW_SET_STATE, .topic = topic->id,
                                               topic->shadow.revision, state, .text = reason});
}

static struct agent *find_agent(const struct shadow *shadow, struct uuid link)
{
    LIST_FOR_EACH (agent, &shadow->agents, struct agent, link)
        if (uuid_equal(agent->id, link))
            return agent;
    return NULL;
}

struct link_counts shadow_counts(const struct shadow *shadow, struct uuid link)
{
    const struct agent *agent = find_agent(shadow, link);
    return agent != NULL ? agent->counts : (struct link_counts){0};
}

static void review_agents(struct shadow *shadow, const struct image *image)
{
    LIST_FOR_EACH (agent, &shadow->agents, struct agent, link) {
        const struct shadow_link *link = image_find_link_by_id(image, agent->id);
        if (!link_runs(image, link) || link->revision != agent->revision)
            agent_retire(agent);
    }
    VECTOR_FOR_EACH (link, &image->links)
        if (link_runs(image, *link) && find_agent(shadow, (*link)->id) == NULL)
            agent_start(shadow, *link);
}

static void review_partition(struct shadow *shadow, const struct image *image,
                             const struct topic *topic, struct partition *partition)
{
    const struct topic_shadow *wanted = &topic->shadow;
    struct agent *agent = shadow_is_pulled(wanted) ? find_agent(shadow, wanted->link) : NULL;
    struct pull *pull = map_get(&shadow->pulls_by_group, SLICE_OF(partition->group));
    if (pull != NULL && pull->agent == agent && pull->phase == wanted->phase)
        return;
    if (pull != NULL)
        pull_destroy(pull);
    /* Whatever it writes after a failover must be told apart from the source's by its epoch. */
    if (partition->copy.phase < wanted->phase && !uuid_is_zero(wanted->source) &&
        !partition_outranks(partition, wanted->source_epoch))
        return;
    partition_enter_phase(partition, wanted->phase, image->next_producer_id);
    if (agent != NULL)
        pull_create(agent, topic, partition);
}

static void review(struct fiber *fiber, struct shadow *shadow)
{
    const struct image *image = image_retain(shadow->cluster->image);
    review_agents(shadow, image);
    VECTOR_FOR_EACH (topic, &image->topics) {
        for (int32_t index = 0; index < (*topic)->partition_count && (*topic)->shadow.phase > 0;
             index++) {
            struct partition *partition =
                cluster_partition(shadow->cluster, (*topic)->assignments[index]->group);
            if (partition != NULL && partition_is_leader(partition))
                review_partition(shadow, image, *topic, partition);
            fiber_yield_if_due(fiber);
        }
    }
    image_release(image);
}

static void keep_reviewing(struct fiber *fiber, void *argument)
{
    struct shadow *shadow = argument;
    while (!fiber_is_cancelled(fiber)) {
        if (!shadow->is_review_due) {
            condition_wait(fiber, &shadow->changed);
            continue;
        }
        shadow->is_review_due = false;
        review(fiber, shadow);
        fiber_sleep(fiber, REVIEW_SPACING);
    }
    LIST_FOR_EACH (agent, &shadow->agents, struct agent, link)
        agent_retire(agent);
}

static void ask_for_review(struct shadow *shadow)
{
    shadow->is_review_due = true;
    condition_broadcast(&shadow->changed);
}

static void on_leadership_changed(struct cluster_observer *observer, struct partition *partition)
{
    struct shadow *shadow = CONTAINER_OF(observer, struct shadow, observer);
    struct pull *pull = map_get(&shadow->pulls_by_group, SLICE_OF(partition->group));
    if (pull != NULL)
        pull_destroy(pull);
    /* The image may be ahead of the partition's settings. */
    const struct topic *topic = image_find_topic(shadow->cluster->image, partition->topic);
    if (partition_is_leader(partition) &&
        (partition->copy.due_phase > 0 || (topic != NULL && topic->shadow.phase > 0)))
        ask_for_review(shadow);
}

static void on_image_changed(struct cluster_observer *observer, const struct image *old)
{
    struct shadow *shadow = CONTAINER_OF(observer, struct shadow, observer);
    const struct image *image = shadow->cluster->image;
    bool is_concerned = old->links.count > 0 || image->links.count > 0;
    VECTOR_FOR_EACH (topic, &image->topics)
        is_concerned |= (*topic)->shadow.phase > 0;
    if (is_concerned)
        ask_for_review(shadow);
}

struct shadow *shadow_create(struct cluster *cluster, struct cloud *cloud,
                             struct registry *registry)
{
    struct shadow *shadow = NEW(struct shadow);
    *shadow = (struct shadow){cluster->shard,
                              cluster,
                              cloud,
                              registry,
                              {on_leadership_changed, on_image_changed},
                              {progress_serve},
                              {desks_serve_report, .is_of_node = true},
                              fiber_scope_make(cluster->shard, PRIORITY_FOREGROUND)};
    cluster_observe(cluster, &shadow->observer);
    cluster_offer(cluster, SERVICE_SHADOW_PROGRESS, &shadow->progress_service);
    cluster_offer(cluster, SERVICE_SHADOW_REPORT, &shadow->report_service);
    fiber_spawn(&shadow->scope, keep_reviewing, shadow);
    if (cluster->shard->index == 0) {
        fiber_spawn(&shadow->scope, desks_keep_watch, shadow);
        fiber_spawn(&shadow->scope, finishing_keep_watch, shadow);
    }
    return shadow;
}

void shadow_stop(struct fiber *fiber, struct shadow *shadow)
{
    fiber_scope_close(fiber, &shadow->scope);
}

void shadow_destroy(struct shadow *shadow)
{
    link_remove(&shadow->observer.link);
    map_free(&shadow->pulls_by_group);
    memory_free(shadow);
}

/* When the balancer looks, and what it does about brokers. */
#include "src/balancer/survey.h"

#define LOOK_INTERVAL (500 * MILLISECOND)
/* Leaders are evened so soon after a broker comes or goes, and after a look that moved some. */
#define EVENING_DELAY (2 * SECOND)

struct outage {
    struct uuid directory;
    int64_t since;
};

/* A look that found nothing to do need not be repeated while these stay the same. */
struct circumstances {
    uint64_t image_index;
    uint64_t route_changes;
    uint64_t sites;
};

struct balancer {
    struct cluster *cluster;
    struct fiber_scope scope;
    VECTOR(struct outage) outages;
    struct circumstances seen;
    bool is_idle; /* as of `seen` */
    bool is_even; /* and leaders were looked at for that too */
    int64_t next_evening;
    struct balancer_status status;
};

static struct circumstances circumstances_of(const struct survey *survey)
{
    struct circumstances found = {survey->image->index, survey->cluster->route_changes};
    VECTOR_FOR_EACH (site, &survey->sites)
        found.sites = found.sites * 1021 + 1 +
                      (site->is_up | site->is_full << 1 | site->is_over_limit << 2 |
                       site->has_ample_disk << 3 | site->takes_replicas << 4);
    return found;
}

/* Every node keeps this, so that a new leader of the controller does not start the wait anew. */
static int64_t outage_length(struct balancer *balancer, const struct site *site)
{
    const int64_t now = balancer->cluster->shard->now;
    VECTOR_FOR_EACH (outage, &balancer->outages) {
        if (!uuid_equal(outage->directory, site->broker->directory))
            continue;
        outage->since = site->is_up ? TIME_NEVER : MIN(outage->since, now);
        return site->is_up ? 0 : now - outage->since;
    }
    if (!site->is_up)
        VECTOR_PUSH(&balancer->outages, (struct outage){site->broker->directory, now});
    return 0;
}

static void review_broker(struct balancer *balancer, struct survey *survey, const struct site *site)
{
    const struct broker *broker = site->broker;
    const int64_t limit =
        SECOND * config_integer(survey->image->config,
                                PROPERTY_PARTITION_AUTOBALANCING_NODE_AVAILABILITY_TIMEOUT_SEC);
    const bool is_absent =
        outage_length(balancer, site) >= limit || (broker->is_absent && !site->is_up);
    if (!cluster_leads_controller(survey->cluster))
        return;
    if (is_absent != broker->is_absent)
        (void)survey_submit(survey, (struct command){COMMAND_SET_ABSENT, .node = broker->id,
                                                     .turns_on = is_absent});
    else if (broker->is_leaving && broker->replica_count == 0 &&
             !cluster_is_voter(survey->cluster, broker->directory))
        (void)survey_submit(survey, (struct command){COMMAND_REMOVE_BROKER, .node = broker->id});
}

static void review_readers(struct balancer *balancer, struct survey *survey)
{
    const struct image *image = survey->image;
    const int64_t limit =
        MILLISECOND * config_integer(image->config, PROPERTY_WEIR_READER_TIMEOUT_MS);
    VECTOR_FOR_EACH (reader, &image->readers) {
        const struct site site = {reader, cluster_node_is_up(survey->cluster, reader->id)};
        if (outage_length(balancer, &site) >= limit && cluster_leads_controller(survey->cluster))
            (void)survey_submit(survey,
                                (struct command){COMMAND_REMOVE_BROKER, .node = reader->id});
    }
    for (size_t number = balancer->outages.count; number-- > 0;)
        if (image_find_member_by_directory(image, balancer->outages.items[number].directory) ==
            NULL)
            VECTOR_REMOVE(&balancer->outages, number, 1);
}

bool balancer_is_paused(const struct cluster *cluster)
{
    VECTOR_FOR_EACH (broker, &cluster->image->brokers)
        if (broker->in_recovery_mode && cluster_node_is_up(cluster, broker->id))
            return true;
    return false;
}

static void review_upgrade(struct survey *survey)
{
    const struct image *image = survey->image;
    bool is_due = config_boolean(image->config, PROPERTY_FEATURES_AUTO_FINALIZATION) &&
                  image_common_feature_version(image) > image->feature_version;
    VECTOR_FOR_EACH (site, &survey->sites)
        is_due &= site->is_up;
    if (is_due && cluster_leads_controller(survey->cluster))
        (void)survey_submit(survey, (struct command){COMMAND_FINALIZE_UPGRADE});
}

static void act(struct balancer *balancer, struct survey *survey, bool evening_is_due)
{
    const struct config *config = survey->image->config;
    const bool wants_evening = config_boolean(config, PROPERTY_ENABLE_LEADER_BALANCER);
    balance_replicas(survey);
    if (config_boolean(config, PROPERTY_CORE_BALANCING_CONTINUOUS))
        balance_shards(survey);
    balance_leaders(survey, wants_evening && evening_is_due);
    const int64_t now = survey->cluster->shard->now;
    balancer->is_idle = survey->action_count == 0;
    balancer->is_even = balancer->is_idle && (evening_is_due || !wants_evening);
    balancer->status.stuck_count = survey->stuck_count;
    if (evening_is_due && balancer->is_idle)
        balancer->next_evening =
            now + config_integer(config, PROPERTY_LEADER_BALANCER_IDLE_TIMEOUT) * MILLISECOND;
    else if (evening_is_due || !balancer->is_idle)
        balancer->next_evening =
            MIN(evening_is_due ? TIME_NEVER : balancer->next_evening, now + EVENING_DELAY);
}

static void look(struct fiber *fiber, struct balancer *balancer)
{
    AUTO(survey_end) struct survey survey = survey_begin(fiber, balancer->cluster);
    const int64_t now = balancer->cluster->shard->now;
    const struct circumstances present = circumstances_of(&survey);
    if (present.sites != balancer->seen.sites)
        balancer->next_evening = now + EVENING_DELAY;
    if (memcmp(&present, &balancer->seen, sizeof present) != 0 ||
        !cluster_leads_controller(balancer->cluster))
        balancer->is_idle = balancer->is_even = false;
    balancer->seen = present;
    balancer->status.last_look = now;
    VECTOR_FOR_EACH (site, &survey.sites)
        review_broker(balancer, &survey, site);
    review_readers(balancer, &survey);
    review_upgrade(&survey);
    const bool evening_is_due = now >= balancer->next_evening;
    if (!cluster_leads_controller(balancer->cluster) || survey.action_count > 0 ||
        balancer_is_paused(balancer->cluster))
        return;
    if (!balancer->is_idle || (evening_is_due && !balancer->is_even))
        act(balancer, &survey, evening_is_due);
}

static void keep_looking(struct fiber *fiber, void *argument)
{
    struct balancer *balancer = argument;
    while (fiber_sleep(fiber, LOOK_INTERVAL) && !balancer->cluster->stopping)
        look(fiber, balancer);
}

struct balancer *balancer_create(struct cluster *cluster)
{
    struct balancer *balancer = NEW(struct balancer);
    balancer->cluster = cluster;
    balancer->scope = fiber_scope_make(cluster->shard, PRIORITY_BACKGROUND);
    fiber_spawn(&balancer->scope, keep_looking, balancer);
    return balancer;
}

void balancer_destroy(struct fiber *fiber, struct balancer *balancer)
{
    fiber_scope_close(fiber, &balancer->scope);
    VECTOR_FREE(&balancer->outages);
    memory_free(balancer);
}

struct balancer_status balancer_status(const struct balancer *balancer)
{
    const struct cluster *cluster = balancer->cluster;
    struct balancer_status status = balancer->status;
    status.is_idle = balancer->is_idle && cluster_leads_controller(cluster) &&
                     balancer->seen.image_index == cluster->image->index &&
                     balancer->seen.route_changes == cluster->route_changes;
    status.is_at_rest = status.is_idle && balancer->is_even;
    return status;
}

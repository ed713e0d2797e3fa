#include "src/balancer/survey.h"

enum {
    /* A disk takes replicas only this far under the limit, so that they do not come back. */
    DISK_MARGIN_PERCENT = 5
};

static bool is_disk_above(const struct cluster *cluster, const struct broker *broker,
                          int64_t margin_percent)
{
    const struct io_space space = cluster_node_report(cluster, broker).space;
    const int64_t limit = config_integer(cluster->image->config,
                                         PROPERTY_PARTITION_AUTOBALANCING_MAX_DISK_USAGE_PERCENT);
    return (double)(space.total_bytes - MIN(space.free_bytes, space.total_bytes)) * 100 >
           (double)space.total_bytes * (double)(limit - margin_percent);
}

bool balancer_finds_disk_over_limit(const struct cluster *cluster, const struct broker *broker)
{
    return is_disk_above(cluster, broker, 0);
}

struct survey survey_begin(struct fiber *fiber, struct cluster *cluster)
{
    struct survey survey = {fiber, cluster, image_retain(cluster->image)};
    VECTOR_FOR_EACH (broker, &survey.image->brokers) {
        struct site site = {broker, cluster_node_is_up(cluster, broker->id),
                            cluster_node_report(cluster, broker).is_full,
                            is_disk_above(cluster, broker, 0)};
        site.takes_replicas = site.is_up && !site.is_full && !broker->is_leaving &&
                              !broker->is_absent && !broker->in_maintenance;
        site.has_ample_disk = !is_disk_above(cluster, broker, DISK_MARGIN_PERCENT);
        VECTOR_PUSH(&survey.sites, site);
    }
    return survey;
}

void survey_end(struct survey *survey)
{
    VECTOR_FREE(&survey->sites);
    image_release(survey->image);
}

void survey_turn_to(struct survey *survey, const struct topic *topic)
{
    const char *preference = image_leaders_preference(survey->image, topic->config);
    VECTOR_FOR_EACH (site, &survey->sites) {
        site->rank = preference_rank(preference, site->broker->rack);
        site->topic_count = 0;
    }
}

bool survey_submit(struct survey *survey, struct command command)
{
    AUTO(arena_free) struct arena arena = {0};
    survey->action_count++;
    survey->has_failed = survey->has_failed || cluster_submit(survey->fiber, survey->cluster,
                                                              &command, &arena, NULL) != KAFKA_NONE;
    return !survey->has_failed;
}

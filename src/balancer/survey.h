/* One look at the cluster, with the effect of what it has decided so far. It yields, so it goes by
 * the image that it began with, and each of its commands is void once that is out of date. */
#pragma once

#include "src/balancer/balancer.h"
#include "src/config/preference.h"

/* A broker, as the survey sees it. */
struct site {
    const struct broker *broker;
    bool is_up;
    bool is_full;
    bool is_over_limit; /* its disk is */
    bool has_ample_disk;
    bool takes_replicas;
    /* Of all topics, and of the one in hand: leaders, or the replicas that it is to have. */
    int64_t count;
    int64_t topic_count;
    unsigned rank; /* by the preference of the topic in hand */
};

struct survey {
    struct fiber *fiber;
    struct cluster *cluster;
    const struct image *image;
    VECTOR(struct site) sites; /* beside the image's brokers */
    size_t action_count;
    size_t stuck_count;
    bool has_failed; /* a command has, so that the rest need not wait for as long */
};

/* survey.c */
struct survey survey_begin(struct fiber *fiber, struct cluster *cluster);
void survey_end(struct survey *survey);
/* Sets each site's rank for the topic, and its `topic_count` to 0. */
void survey_turn_to(struct survey *survey, const struct topic *topic);
/* Counts as an action whatever its outcome, so that a failure is tried again. */
bool survey_submit(struct survey *survey, struct command command);

static inline struct site *survey_site(const struct survey *survey, int32_t node)
{
    return &survey->sites
                .items[image_find_broker(survey->image, node) - survey->image->brokers.items];
}

/* leaders.c: moves those that drain or are out of their racks, and with `evens`, spreads all. */
void balance_leaders(struct survey *survey, bool evens);
/* replicas.c */
void balance_replicas(struct survey *survey);
/* shards.c */
void balance_shards(struct survey *survey);

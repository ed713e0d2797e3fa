/* What the steps of a consumer group are made of. */
#pragma once

#include "src/groups/consumer_group.h"

enum {
    /* In a target, an assignment and the held set, whose vectors have some room to spare. */
    CONSUMER_PARTITION_SIZE = 4 * sizeof(struct topic_partition),
    CONSUMER_NAME_OVERHEAD = 64,
    CONSUMER_PARTITIONS_MAX = CONSUMER_GROUP_SIZE_MAX / CONSUMER_PARTITION_SIZE,
};

/* It rises whenever a topic is created, grows or is deleted. */
static inline int64_t topics_version_of(const struct image *image)
{
    return (int64_t)(2 * image->next_group - image->topics.count);
}

static inline void consumer_group_wake_by(struct consumer_group *group, int64_t time)
{
    group->deadline = MIN(group->deadline, time);
}

static inline void consumer_changed(struct consumer_group *group, struct consumer *member,
                                    enum consumer_change change)
{
    member->changes |= change;
    group->must_store = true;
}

/* consumer_members.c: bookkeeping that decides nothing. */
void consumer_group_forget_changes(struct consumer_group *group);
void consumer_group_raise_epoch(struct consumer_group *group);
enum kafka_error consumer_group_check_growth(const struct consumer_group *group, size_t growth,
                                             size_t room);
/* By instance id where there is one, else by member id. */
enum kafka_error consumer_find(const struct consumer_group *group, struct slice id,
                               struct slice instance_id, struct consumer **found);
struct consumer_group_member_metadata_value consumer_blank_profile(void);
struct consumer *consumer_create(struct consumer_group *group, struct slice id);
/* For a member that joins: the holder of its instance id under the new id, or else the member that
 * has the id already, or else a new one. It gets the profile. */
struct consumer *consumer_seat(struct consumer_group *group, struct slice id,
                               struct consumer_group_member_metadata_value profile);
/* Also raises the group's epoch. What it held is free after consumer_group_release. */
void consumer_remove(struct consumer_group *group, struct consumer *member);
/* One pass over the held set serves any number of removals. */
void consumer_group_release(struct consumer_group *group);
/* By how much the profile would make the group grow. `member` is NULL for a new one. */
size_t consumer_growth(const struct consumer_group *group, const struct consumer *member,
                       struct slice id, const struct consumer_group_member_metadata_value *profile);
/* Copies the profile, which may borrow from the old one. True when it asks for another target. */
bool consumer_set_profile(struct consumer_group *group, struct consumer *member,
                          struct consumer_group_member_metadata_value profile);
/* Takes both sets over. */
void consumer_hold(struct consumer_group *group, struct consumer *member,
                   struct partition_set assigned, struct partition_set revoking);
void consumer_set_target(struct consumer_group *group, struct consumer *member,
                         struct partition_set target);
/* Fills the group's held set anew from its members. */
void consumer_group_gather_held(struct consumer_group *group);
void consumer_renew_session(struct consumer_group *group, struct consumer *member,
                            struct consumer_terms terms);
/* Unless it is running. */
void consumer_start_rebalance_timeout(struct consumer_group *group, struct consumer *member);

/* consumer_group.c */
/* Null is not. */
bool consumer_text_is_blank(struct slice text);
/* Moves the member towards its target. `owned` is NULL when it has not said what it has. */
void consumer_reconcile(struct consumer_group *group, struct consumer *member,
                        const struct partition_set *owned);

/* share_members.c */
void share_member_reconcile(struct consumer_group *group, struct consumer *member);

/* consumer_queries.c */
struct string_array consumer_copy_topic_names(const struct consumer *member, struct arena *arena);

/* consumer_targets.c */
enum assignor consumer_group_assignor(const struct consumer_group *group);
/* Follows the image's topics, and computes the targets if they are out of date. */
void consumer_group_refresh(struct consumer_group *group, struct consumer_terms terms);
/* The same, but a pattern that has never been searched for counts as matching nothing. */
void consumer_group_refresh_targets(struct consumer_group *group, struct consumer_terms terms);

/* consumer_patterns.c */
size_t pattern_size(const struct consumer_group *group, struct slice text);
/* Finds it, or makes one without users. */
struct topic_pattern *pattern_get(struct consumer_group *group, struct slice text);
void pattern_remove(struct consumer_group *group, struct topic_pattern *pattern);
void pattern_set_topics(struct consumer_group *group, struct topic_pattern *pattern,
                        const struct string_array *names);
/* With each heartbeat of a member that has a pattern. NULL grants allow all. */
void pattern_follow_grants(const struct consumer *member, const struct grants *grants);
/* Does a bounded amount of searching, and sets the deadline if more is left. False while some
 * pattern has never been searched for. */
bool patterns_search(struct consumer_group *group, struct consumer_terms terms);

/* consumer_classic.c */
/* Fills in what a classic member's protocols tell, and appends what it says that it owns. */
MUST_USE bool classic_profile_read(struct consumer_group_member_metadata_value *profile,
                                   const struct image *image, struct arena *arena,
                                   struct partition_set *owned);
/* Its assignment, as a classic leader would have encoded it. */
struct slice classic_assignment(const struct consumer *member, const struct image *image,
                                struct arena *arena);

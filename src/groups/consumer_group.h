/* A group whose coordinator assigns the partitions (KIP-848), as a state machine that never waits.
 *
 * A change of members, subscriptions or topics raises the group's epoch, and the next heartbeat has
 * a target computed for every member. Each member then moves towards its target by its own
 * heartbeats: it gives up what it must, reports that, and only then gets the new epoch and whatever
 * nobody else still holds.
 *
 * A share group (KIP-932) is one too, whose targets overlap and are given at once.
 *
 * A step gives the call's error and fills its response. It leaves `must_store` and `deadline` for
 * the driver, which holds the answer back until what was stored is committed. */
#pragma once

#include "src/cluster/image.h"
#include "src/groups/assignors.h"
#include "src/groups/group.h"
#include "src/groups/partition_set.h"
#include "src/record/builder.h"
#include "src/security/authorizer.h"

/* Its records take less than half of that, so that one batch can hold them all. */
#define CONSUMER_GROUP_SIZE_MAX (2 * GROUP_SIZE_MAX)
#define CONSUMER_PROTOCOL_TYPE SLICE_LITERAL("consumer")

enum {
    EPOCH_JOIN = 0,
    EPOCH_LEAVE = -1,
    EPOCH_AWAY = -2, /* a static member has left, and its partitions wait for it */
};

/* They are stored, with Kafka's numbers. */
enum consumer_state {
    CONSUMER_STABLE = 0,
    CONSUMER_REVOKING = 1,
    CONSUMER_AWAITING = 2, /* others still hold some of its target */
};

/* Which of a member's records are out of date. */
enum consumer_change {
    CHANGED_PROFILE = 1,
    CHANGED_TARGET = 2,
    CHANGED_ASSIGNMENT = 4,
    CHANGED_ALL = 7,
};

struct topic_names {
    struct slice *items;
    size_t count;
    size_t capacity;
};

/* A regular expression that members subscribe by. */
struct topic_pattern {
    struct slice text;
    size_t user_count;
    struct topic_names topics;
    int64_t topics_version; /* that they were found in; -1 before the first search ends */
    int64_t next_search;
    bool is_changed;
    /* As in Kafka, it matches only what one of its users may describe. That is not stored, so a new
     * coordinator keeps the topics that it finds until one of them is heard from. */
    const struct consumer *sponsor;
    struct grants grants;
    bool is_stale; /* they have changed since the last search began */
    struct link link;
};

struct consumer {
    struct slice id;
    /* What it told of itself, with its topics in order. It points into `encoded_profile`. */
    struct consumer_group_member_metadata_value profile;
    struct slice encoded_profile;
    struct slice subscription; /* equal for members that subscribe alike */
    struct topic_pattern *pattern;
    size_t size;

    int32_t epoch;
    int32_t previous_epoch;
    enum consumer_state state;
    struct partition_set assigned;
    uint64_t assigned_revision; /* rises when that changes */
    struct partition_set revoking;
    struct partition_set target;

    int64_t session_end;
    int64_t rebalance_end; /* by when it must revoke, or if it is classic, join or sync */
    unsigned changes;
    struct link link;
};

struct consumer_group {
    struct shard *shard;
    struct slice id; /* borrowed */
    bool is_share;
    int32_t epoch;
    int32_t assignment_epoch; /* that the targets are for */
    int64_t metadata_hash;    /* of the subscribed topics */
    int64_t topics_version;   /* that it was computed in */
    struct list members;
    struct map members_by_id;
    struct map members_by_instance;
    size_t classic_count;
    struct partition_set held;     /* all that is assigned or being revoked */
    struct partition_set released; /* by members removed in this step; in no order */
    size_t target_count;
    int64_t next_try; /* at targets that there was no room for */
    size_t size;      /* of its members and patterns */

    struct list patterns;
    struct map patterns_by_text;
    /* A search goes through the topics a few at a time, in order of name. */
    struct {
        struct topic_pattern *pattern;
        struct topic_names found;
        struct slice last_name;
        int64_t topics_version;
    } search;

    bool is_replaying; /* nothing is noted as removed then */
    bool must_store;
    bool has_new_epoch;
    bool has_new_assignment_epoch;
    bool lacks_room; /* to follow its topics; the driver reports and clears it */
    VECTOR(struct slice) removed_members;
    VECTOR(struct slice) removed_patterns;
    int64_t deadline; /* call consumer_group_tick by then */
};

struct consumer_terms {
    const struct image *image;
    int32_t session_timeout_ms;
    int32_t heartbeat_interval_ms;
    size_t room; /* by how much the group may grow */
};

static inline bool consumer_is_classic(const struct consumer *member)
{
    return member->profile.classic_member_metadata.presence >= 0;
}

/* consumer_members.c */
struct consumer_group *consumer_group_create(struct shard *shard, struct slice id);
/* Accepts NULL. */
void consumer_group_destroy(struct consumer_group *group);
/* About what it holds in memory. */
size_t consumer_group_size(const struct consumer_group *group);

/* consumer_group.c */
/* What can be checked without the group. Gives a sentence, or NULL for a sound request. */
const char *consumer_heartbeat_fault(const struct consumer_group_heartbeat_request *request,
                                     int16_t version);
enum kafka_error consumer_group_heartbeat(struct consumer_group *group, struct group_call *call,
                                          struct consumer_terms terms);
void consumer_group_tick(struct consumer_group *group, struct consumer_terms terms);

/* consumer_queries.c */
const char *consumer_group_state_name(const struct consumer_group *group);
enum kafka_error consumer_group_check_commit(const struct consumer_group *group,
                                             const struct group_call *call,
                                             const struct image *image);
enum kafka_error consumer_group_check_fetch(const struct consumer_group *group,
                                            const struct offset_fetch_request_group *request);
size_t consumer_group_description_size(const struct consumer_group *group,
                                       const struct image *image);
void consumer_group_describe(const struct consumer_group *group, const struct image *image,
                             struct group_call *call);

/* consumer_classic.c: JoinGroup, SyncGroup, Heartbeat and LeaveGroup. */
enum kafka_error consumer_group_serve_classic(struct consumer_group *group, struct group_call *call,
                                              struct consumer_terms terms);

/* share_members.c: for a share group, in place of their namesakes above. */
const char *share_heartbeat_fault(const struct share_group_heartbeat_request *request);
enum kafka_error share_group_heartbeat(struct consumer_group *group, struct group_call *call,
                                       struct consumer_terms terms);
void share_group_describe(const struct consumer_group *group, const struct image *image,
                          struct group_call *call);

/* consumer_migration.c */
/* Gives the new group the members of the classic one, which it leaves as it is. Gives a sentence
 * when that cannot be done, or NULL. */
const char *consumer_group_adopt(struct consumer_group *group, const struct group *classic,
                                 struct consumer_terms terms);
/* Makes the classic group from one whose members are all classic, and has it rebalance. */
void consumer_group_hand_back(const struct consumer_group *group, struct group *classic,
                              const struct image *image);

/* consumer_records.c */
/* Adds the records of all that has changed. */
void consumer_group_save(struct consumer_group *group, struct batch_builder *builder,
                         int64_t now_ms);
/* Adds a tombstone for each of its records, and destroys it. */
void consumer_group_bury(struct consumer_group *group, struct batch_builder *builder,
                         int64_t now_ms);

struct consumer_key {
    uint16_t type;
    struct slice group_id;
    struct slice subject; /* a member's id or a pattern; null for the group's own records */
    bool is_share;
};

/* False for any key that is neither a consumer group's nor a share group's. */
MUST_USE bool consumer_key_decode(struct slice bytes, struct consumer_key *key);
/* Makes the group at its first record, which borrows the key's group id, and destroys it at its
 * last. Records may come in any order that compaction leaves. */
MUST_USE enum status consumer_group_replay(struct consumer_group **group, struct shard *shard,
                                           struct consumer_key key, struct slice value,
                                           struct error *error);
/* Call it after the last record. It starts every session anew. */
void consumer_group_resume(struct consumer_group *group, struct consumer_terms terms);

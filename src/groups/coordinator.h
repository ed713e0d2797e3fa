/* What the files of this package share. All of it is used on one shard.
 *
 * Offsets change only when a committed record is replayed, at a load and afterwards alike.
 * Membership runs ahead of the log, and holds its answers back until its last record is committed.
 * A write fails only when leadership ends, and then the whole coordinator goes. */
#pragma once

#include "src/cluster/calls.h"
#include "src/groups/consumer_group.h"
#include "src/groups/groups.h"
#include "src/groups/offsets.h"
#include "src/groups/share_offsets.h"
#include "src/record/builder.h"

struct groups {
    struct cluster *cluster;
    struct shard *shard;
    struct cluster_observer observer;
    struct leader_service share_service;
    struct list coordinators;
    struct map coordinators_by_raft_group;
    size_t held_size;         /* of all groups, with their members and offsets */
    size_t writing_size;      /* of the batches that are not yet committed */
    size_t written_when_full; /* since the disk last had room */
    int64_t next_warning;
    struct fiber_scope loaders;
    bool stopping;
};

enum coordinator_state {
    COORDINATOR_LOADING,
    COORDINATOR_READY,
    COORDINATOR_UNREADABLE,
};

struct coordinator {
    struct groups *groups;
    struct partition *partition; /* pinned */
    enum coordinator_state state;
    bool is_wanted; /* false once it has resigned while loading; the loader frees it */
    struct list hosted;
    struct map hosted_by_id;
    struct list writes;
    struct list transactions; /* those that have pending offsets */
    struct map transactions_by_producer;
    struct list markers; /* that are not yet committed */
    struct link link;
};

/* A group, with all that its coordinator keeps for it. */
struct hosted_group {
    struct coordinator *coordinator;
    struct slice id;
    /* It is one or the other: with `consumers`, `group` is empty and only holds the answers. */
    struct group group;
    struct consumer_group *consumers;
    struct offsets offsets;
    struct share_offsets shared; /* a share group has these in their place, in order */
    size_t shared_size;
    bool has_record; /* a classic one, counting those that are not yet committed */
    bool may_have_stale_offsets;
    bool awaits_marker_to_bury; /* a pending offset kept its entry from being judged */
    int64_t state_time_ms;      /* of its last membership record, or -1 */
    int64_t last_expiry_check;
    size_t write_count;
    struct write *last_write;       /* until it is committed */
    struct write *membership_write; /* the last one, until it is committed */
    int64_t idle_since;
    size_t charged_size;
    struct timer timer;
    struct link link;
};

/* One batch on its way to being committed. */
struct write {
    struct hosted_group *hosted;
    struct writer batch;
    struct list calls; /* sent back once it is */
    struct commit_waiter waiter;
    struct link link;
};

/* groups.c */
/* Sends the call back with the error that it holds. */
void call_return(struct shard *shard, struct group_call *call);

/* backups.c: NULL unless it is ready on this shard. */
struct coordinator *coordinator_if_ready(const struct groups *groups, uint64_t raft_group);

/* coordinator.c */
struct coordinator *coordinator_start(struct groups *groups, struct partition *partition);
/* Answers all its calls, and frees it, now or when its loader notices. */
void coordinator_resign(struct coordinator *coordinator);
/* Has each group look at the new image, once its timer fires. */
void coordinator_note_image(struct coordinator *coordinator, bool lost_a_topic);
/* Finds the group, or makes an empty one. */
struct hosted_group *coordinator_host(struct coordinator *coordinator, struct slice id);
/* Acts on what a step or a call left to do. It may free the group. */
void hosted_settle(struct hosted_group *hosted);
/* Appends the builder's records as one batch. */
struct write *hosted_write(struct hosted_group *hosted, struct batch_builder *builder);
/* The same for a batch of a transaction, which the partition may refuse. */
MUST_USE enum kafka_error hosted_try_write(struct hosted_group *hosted,
                                           struct batch_builder *builder, int64_t serial);
/* Appends tombstones for the group and its offsets, and gives the write of the last. */
struct write *hosted_erase(struct hosted_group *hosted);

static inline const struct image *hosted_image(const struct hosted_group *hosted)
{
    return hosted->coordinator->groups->cluster->image;
}

/* A group that the coordinator made for the call in hand. */
static inline bool hosted_is_new(const struct hosted_group *hosted)
{
    return hosted->charged_size == 0;
}

static inline bool hosted_has_members(const struct hosted_group *hosted)
{
    return hosted->consumers != NULL ? !list_is_empty(&hosted->consumers->members)
                                     : hosted->group.state != GROUP_EMPTY;
}

static inline bool hosted_is_share(const struct hosted_group *hosted)
{
    return hosted->consumers != NULL && hosted->consumers->is_share;
}

/* serve_consumers.c */
struct consumer_terms hosted_consumer_terms(const struct hosted_group *hosted);
/* Each of these two leaves the call among the group's answers. */
void serve_consumer_heartbeat(struct hosted_group *hosted, struct group_call *call);
void serve_classic_member(struct hosted_group *hosted, struct group_call *call);
enum kafka_error serve_consumer_describe(const struct hosted_group *hosted,
                                         struct group_call *call);
/* Makes it a classic group, with the members that it has. */
void hosted_turn_classic(struct hosted_group *hosted);
/* Stores what the consumer group's last step has changed. */
void hosted_settle_consumers(struct hosted_group *hosted);

/* serve_shares.c */
/* A heartbeat or a description. It leaves the call among the group's answers. */
void serve_share_members(struct hosted_group *hosted, struct group_call *call);
/* Gives the write that the answer must wait for, or NULL. */
struct write *serve_share_offsets(struct hosted_group *hosted, struct group_call *call);
/* The error for a call that takes a share group for another kind. */
enum kafka_error share_group_refusal(const struct hosted_group *hosted, struct group_call *call);

/* share_offsets.c. Each that changes a state appends its record. */
/* What one state with these ranges is charged. */
size_t shared_size(const struct hosted_group *hosted, struct slice ranges);
int64_t shared_next_epoch(const struct hosted_group *hosted);
/* Copies the ranges. */
struct write *shared_store(struct hosted_group *hosted, struct topic_partition id,
                           struct share_state state);
/* Starts each, of one or more, anew at its start offset. */
void shared_reset(struct hosted_group *hosted, const struct share_offsets *offsets);
void shared_bury_all(struct hosted_group *hosted);
/* Those of deleted topics. */
void shared_bury_stale(struct hosted_group *hosted);
/* False when it has none. */
bool shared_bury_topic(struct hosted_group *hosted, struct uuid topic);
/* These two append nothing. */
MUST_USE enum status shared_replay(struct coordinator *coordinator, const struct record *record,
                                   struct error *error);
void shared_free(struct hosted_group *hosted);

/* share_service.c */
void share_service_serve(struct leader_service *service, struct partition *partition,
                         struct leader_request *request);

/* transactions.c */
/* Serves the call again once the transaction's coordinator has vouched for it. False when there is
 * no need. */
bool enlist_commit(struct coordinator *coordinator, struct group_call *call);
struct batch_header transactional_header(const struct commit_transaction *transaction);
void transactions_note_pending(struct hosted_group *hosted, int64_t producer_id);
void transactions_await_marker(struct coordinator *coordinator, const struct marker *marker,
                               uint64_t index);
void transactions_apply_marker(struct coordinator *coordinator, const struct marker *marker);
void transactions_drop(struct coordinator *coordinator);

/* removal.c */
/* Adds a tombstone for each offset, and appends the builder's batch whenever that is large. */
void bury_all_offsets(struct hosted_group *hosted, struct batch_builder *builder);
/* Those of deleted topics. */
void bury_stale_offsets(struct hosted_group *hosted);
void bury_expired_offsets(struct hosted_group *hosted);
/* Gives the write that the answer must wait for, or NULL. */
struct write *serve_offset_deletion(struct hosted_group *hosted, struct group_call *call);

/* records.c. Each of the first three adds one record. A NULL value makes it a tombstone. */
void record_offset(const struct hosted_group *hosted, struct batch_builder *builder,
                   struct slice topic, int32_t partition, const struct offset_value *value);
void record_membership(struct hosted_group *hosted, struct batch_builder *builder);
void record_no_membership(struct hosted_group *hosted, struct batch_builder *builder);
/* Applies a committed batch. Once the coordinator is ready, that is one which it wrote itself. */
MUST_USE enum status records_replay(struct coordinator *coordinator, struct slice batch,
                                    struct error *error);

/* serve.c */
void serve_call(struct groups *groups, struct group_call *call);
/* How much more memory the group may take. */
size_t hosted_room(const struct hosted_group *hosted);
/* Each gives the error for a call that cannot be taken now, and logs why, now and then. */
enum kafka_error refuse_for_memory(struct groups *groups);
enum kafka_error check_backlog(struct groups *groups);
enum kafka_error check_room_to_write(struct groups *groups);
void report_unassigned(const struct hosted_group *hosted);

/* Whether the answer may take `size` bytes of the arena. */
static inline bool call_may_use(struct group_call *call, size_t size)
{
    call->needed_size = size;
    return size <= call->allowed_size;
}

/* offset_commit.c */
/* Gives the write that the answer must wait for, or NULL. */
struct write *serve_commit(struct hosted_group *hosted, struct group_call *call);

/* offset_fetch.c */
void serve_fetch(const struct hosted_group *hosted, struct group_call *call);

/* An offset belongs to the topic that it was committed for, not to a later one of that name. The
 * image may be older than that topic, so only a deletion that it has seen counts. */
static inline bool offset_applies(const struct offset_value *value, const struct image *image)
{
    const struct topic *topic = image_find_topic_by_id(image, value->topic_id);
    return !image_has_deleted(image, value->topic_group) &&
           (topic == NULL || topic->shadow.state != SHADOW_SET_ASIDE);
}

/* The membership of one classic group, as a state machine that never waits.
 *
 *     Empty -> PreparingRebalance <-> CompletingRebalance -> Stable
 *       ^-------------'    ^-----------------------------------'
 *
 * A step takes a call or the passing of time. It leaves its results in `answers`, `must_store` and
 * `deadline`, for the driver to act on. Of its shard it uses the time, randomness and probes. */
#pragma once

#include "src/base/map.h"
#include "src/groups/call.h"

/* A group is stored as one record, which this keeps to a size that a log takes with ease. */
#define GROUP_SIZE_MAX (8 * MIB)

enum group_state {
    GROUP_EMPTY,
    GROUP_PREPARING_REBALANCE,
    GROUP_COMPLETING_REBALANCE,
    GROUP_STABLE,
};

/* A protocol that some member supports. */
struct protocol_tally {
    struct slice name;
    size_t supporters;
    size_t votes;
    uint64_t last_offer; /* tells when one offer names it twice */
};

struct member_protocol {
    struct protocol_tally *tally;
    struct slice metadata;
};

struct member {
    struct group *group;
    struct slice id;
    struct slice instance_id; /* null for a dynamic member */
    struct slice client_id;
    struct slice client_host;
    int32_t session_timeout_ms;
    int32_t rebalance_timeout_ms;
    VECTOR(struct member_protocol) protocols; /* the favourite first */
    struct slice assignment;
    bool is_pending; /* it was given its id, and has yet to join with it */
    bool owes_sync;
    /* Its join while the group prepares a rebalance, its sync while it completes one. */
    struct group_call *parked;
    int64_t session_end; /* it does not apply while a call is parked */
    struct link link;
};

struct group {
    struct shard *shard;
    enum group_state state;
    int32_t generation;
    struct slice protocol_type;
    struct slice protocol; /* null while the group is empty */
    struct member *leader;
    struct list members; /* the oldest first */
    struct list pending;
    struct map members_by_id; /* the pending ones too */
    struct map members_by_instance;
    struct map tallies;
    uint64_t offer_count;
    size_t parked_count;
    size_t size; /* about what it holds in memory */

    int64_t phase_end; /* when joins, or else syncs, are awaited no longer */
    struct {
        bool is_running;
        bool saw_newcomer;
        int64_t step;
        int64_t limit;
    } initial_delay;

    /* Calls to send back, once the group's last record is committed. */
    struct list answers;
    bool must_store;
    int64_t deadline; /* call group_tick by then */
};

struct join_terms {
    int32_t initial_delay_ms;
    size_t room; /* by how much the group may grow */
};

void group_init(struct group *group, struct shard *shard);
/* Answers parked calls with NOT_COORDINATOR, and frees all. The group is then like a new one, but
 * for its `answers`. */
void group_clear(struct group *group);

/* Both give false when the call was refused for lack of room. */
bool group_join(struct group *group, struct group_call *call, struct join_terms terms);
bool group_sync(struct group *group, struct group_call *call, size_t room);
void group_leave(struct group *group, struct group_call *call);
/* Answers a parked call. Its member is treated as if it had yet to send it. */
void group_abandon(struct group_call *call);
void group_tick(struct group *group);
/* Has every member join again. */
void group_rebalance(struct group *group);

/* Who a request claims to be. */
struct member_claim {
    struct slice id;
    struct slice instance_id;
    int32_t generation;
};

/* A producer need not say which consumer it commits for. */
static inline bool member_claim_is_anonymous(struct member_claim claim)
{
    return claim.generation < 0 && claim.id.size == 0 && slice_is_null(claim.instance_id);
}

enum kafka_error group_heartbeat(struct group *group, struct member_claim claim);
enum kafka_error group_check_commit(struct group *group, struct member_claim claim);
enum kafka_error group_check_transactional_commit(const struct group *group,
                                                  struct member_claim claim);

/* The group as a record, which names no leader while a rebalance is due. It borrows from the group
 * and from `arena`. */
struct group_metadata_value group_save(const struct group *group, struct arena *arena);
/* Replaces the group. */
MUST_USE enum status group_restore(struct group *group, const struct group_metadata_value *value,
                                   struct error *error);

/* Starts every session anew, for members that could not reach the group. */
void group_renew_sessions(struct group *group);

const char *group_state_name(enum group_state state);
/* What the member sent for the group's protocol. */
struct slice member_metadata(const struct member *member);

/* A request may leave its protocol out. */
static inline bool claim_contradicts(struct slice claimed, struct slice actual)
{
    return !slice_is_null(claimed) && !slice_equal(claimed, actual);
}

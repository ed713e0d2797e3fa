/* A group's members and their protocols: bookkeeping that decides no change of state. */
#pragma once

#include "src/groups/group.h"

enum {
    /* What the allocator and the maps add to each thing, for `size`. */
    MEMBER_OVERHEAD = sizeof(struct member) + 256,
    PROTOCOL_OVERHEAD = sizeof(struct protocol_tally) + sizeof(struct member_protocol) + 128,
};

/* Replaces bytes that the group owns with a copy of `value`. */
void group_keep(struct group *group, struct slice *field, struct slice value);
void group_answer(struct group *group, struct group_call *call, enum kafka_error error);

static inline void group_wake_by(struct group *group, int64_t time)
{
    group->deadline = MIN(group->deadline, time);
}

/* It starts as a pending member. */
struct member *member_create(struct group *group, struct slice id);
void member_admit(struct member *member, struct slice instance_id);
void member_rename(struct member *member, struct slice id);
/* A parked call gets UNKNOWN_MEMBER_ID. */
void member_remove(struct member *member);
void member_renew_session(struct member *member);

/* A call that is parked already gets REBALANCE_IN_PROGRESS. */
void member_park(struct member *member, struct group_call *call);
/* Answers the parked call, if there is one, and renews the session then. */
void member_answer(struct member *member, enum kafka_error error);

void member_offer(struct member *member, const struct join_group_request_protocol *protocols,
                  size_t count);
bool member_offered(const struct member *member, const struct join_group_request *request);
size_t member_offer_size(const struct member *member);

/* Whether a member with these protocols would share one with all the others. */
bool group_supports(const struct group *group, const struct join_group_request *request);
/* Each member votes for its favourite among those that all support. The group has a leader. */
struct slice group_elect_protocol(struct group *group);

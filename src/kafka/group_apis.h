/* The handlers of the consumer group APIs. */
#pragma once

#include "src/groups/groups.h"
#include "src/kafka/permissions.h"

enum {
    FIRST_OFFSETS_VERSION_WITH_TOPIC_IDS = 10
};

/* group_members.c: each is one call, which may park. */
void start_join_group(struct request *request);
void start_sync_group(struct request *request);
void start_heartbeat(struct request *request);
void start_leave_group(struct request *request);
void start_consumer_group_heartbeat(struct request *request);
void start_share_group_heartbeat(struct request *request);
/* A call in the request's arena, with its body and its response. It has an error when the user
 * lacks the right to the group. */
struct group_call *new_group_call(struct request *request, enum group_call_kind kind,
                                  struct slice group_id, void (*done)(struct group_call *));
/* Unless it has an error already. Refuses the group without a name, to which only commits may go.
 */
void send_group_call(struct request *request, struct group_call *call);

/* group_offsets.c */
void start_offset_commit(struct request *request);
void start_txn_offset_commit(struct request *request);
void start_offset_delete(struct request *request);

/* group_queries.c: each may call several coordinators in turn. */
void serve_offset_fetch(struct fiber *fiber, struct request *request);
void serve_describe_groups(struct fiber *fiber, struct request *request);
void serve_consumer_group_describe(struct fiber *fiber, struct request *request);
void serve_list_groups(struct fiber *fiber, struct request *request);
void serve_delete_groups(struct fiber *fiber, struct request *request);
/* Authorizes a call that describes, and waits for it. False when the answer is too large, and the
 * connection is rejected. */
MUST_USE bool ask_about_named_group(struct fiber *fiber, struct request *request,
                                    struct group_call *call);
/* Gives the call the error for a group with topics that the user may not describe. */
void withhold_description(struct group_call *call);

/* The handlers of the consumer group APIs. */
#pragma once

#include "src/groups/groups.h"
#include "src/kafka/request.h"

/* group_members.c: each is one call, which may park. */
void start_join_group(struct request *request);
void start_sync_group(struct request *request);
void start_heartbeat(struct request *request);
void start_leave_group(struct request *request);
void start_offset_commit(struct request *request);

/* group_queries.c: each may call several coordinators in turn. */
void serve_offset_fetch(struct fiber *fiber, struct request *request);
void serve_describe_groups(struct fiber *fiber, struct request *request);
void serve_list_groups(struct fiber *fiber, struct request *request);
void serve_delete_groups(struct fiber *fiber, struct request *request);

/* The handlers of the share group APIs. */
#pragma once

#include "src/kafka/group_apis.h"

/* share_fetch.c */
void start_share_fetch(struct request *request);
void start_share_acknowledge(struct request *request);

/* share_groups.c */
void serve_share_group_describe(struct fiber *fiber, struct request *request);
void serve_describe_share_group_offsets(struct fiber *fiber, struct request *request);
void serve_alter_share_group_offsets(struct fiber *fiber, struct request *request);
void serve_delete_share_group_offsets(struct fiber *fiber, struct request *request);

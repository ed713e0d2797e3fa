/* The handlers of the APIs for transactions. */
#pragma once

#include "src/kafka/permissions.h"
#include "src/txn/txn.h"

/* transaction_queries.c */
void serve_write_txn_markers(struct fiber *fiber, struct request *request);
void serve_describe_producers(struct fiber *fiber, struct request *request);
void serve_describe_transactions(struct fiber *fiber, struct request *request);
void serve_list_transactions(struct fiber *fiber, struct request *request);

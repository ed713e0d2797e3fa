/* One transactional id, and the connection to its coordinator. It uses KIP-890's flow, in which a
 * Produce request opens the transaction. The run owns it. */
#pragma once

#include "bench/run.h"

struct transactor {
    struct client client;
    char id[64];
    int64_t producer_id;
    int16_t producer_epoch; /* new after each commit */
    void (*committed)(void *owner);
    void *owner;
};

struct transactor *transactor_create(struct run *run, void (*committed)(void *owner), void *owner);
void transactor_commit(struct transactor *transactor);

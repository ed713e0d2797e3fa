/* The requests of a transactional producer, in either flow. Each gives the error, or NO_ANSWER. */
#pragma once

#include "sim/clients/table_writer.h"

struct transactor {
    struct table_writer writer;
    char name[40];    /* its transactional id, and its group's */
    bool uses_epochs; /* KIP-890's flow */
    int32_t timeout_ms;
};

/* Draws the flow, and holds the client's API versions to it. */
void transactor_start(struct transactor *transactor, struct client *client);
/* With `keeps_identity` it names its producer id and epoch. */
int transactor_initialise(struct transactor *transactor, bool keeps_identity);
int transactor_add_partition(struct transactor *transactor,
                             const struct model_partition *partition);
/* The group's offset for the first partition of the keyed topic. */
int transactor_send_offset(struct transactor *transactor, int64_t offset);
int transactor_end(struct transactor *transactor, bool commits);
/* Waits for no open transaction. A deposed coordinator's answer counts as none. */
int transactor_fetch_offset(struct transactor *transactor, int64_t *offset);
int transactor_delete_offset(struct transactor *transactor);
/* The producer has to be initialised again. */
bool error_ends_epoch(int error);

/* What the files of this package need of one another. */
#pragma once

#include "src/reactor/shard.h"

/* Messages for one target that this turn has gathered, newest first. */
struct outbox {
    struct message *newest;
    struct message *oldest;
};

void timers_fire(struct shard *shard);
int64_t timers_next_deadline(const struct shard *shard);

void messages_receive(struct shard *shard);
void messages_flush(struct shard *shard);
bool messages_are_waiting(const struct shard *shard);

void fibers_free_spares(struct shard *shard);

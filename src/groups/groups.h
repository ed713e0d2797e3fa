/* The coordinators of groups: one for each partition of __consumer_offsets that this shard leads.
 * Each shard has its own `struct groups`, used on that shard alone. */
#pragma once

#include "src/cluster/cluster.h"
#include "src/groups/call.h"
#include "src/groups/offsets.h"

/* Call it on every shard before cluster_start. */
struct groups *groups_create(struct cluster *cluster);
/* Call it after cluster_stop. It answers every parked call; later ones get NOT_COORDINATOR. */
void groups_stop(struct fiber *fiber, struct groups *groups);
/* No call is left on any shard, and the cluster is not yet destroyed. */
void groups_destroy(struct groups *groups);

/* Shows each consumer group whose coordinator is ready on this shard. `visit` must not wait. */
void groups_visit(const struct groups *groups,
                  void (*visit)(void *context, struct slice id, size_t member_count,
                                const struct offsets *offsets),
                  void *context);

/* backups.c. Each is about the coordinator of one Raft group, and finds nothing unless that is
 * ready on this shard. */
/* Appends the id of each group that has offsets, as a sized string. */
MUST_USE bool groups_list_ids(const struct groups *groups, uint64_t raft_group, struct writer *ids);
/* NULL for none. They last until the next wait. */
const struct offsets *groups_find_offsets(const struct groups *groups, uint64_t raft_group,
                                          struct slice id);

/* `done` runs once, on this shard, and never inside this call. */
void groups_call(struct groups *groups, struct group_call *call);
/* Has a parked call answered soon. Call it on the same shard, before `done` has run. */
void groups_abandon(struct groups *groups, struct group_call *call);
/* Sets `done` and `context`, and waits for the answer, even when cancelled. */
void groups_call_and_wait(struct fiber *fiber, struct groups *groups, struct group_call *call);

/* What the files of the driver need of one another. */
#pragma once

#include "src/raft/replica.h"
#include "src/raft/wire.h"

/* replica.c */
struct raft_view replica_view(const struct replica *replica);
/* Carries out all of the step's work but that on the log's entries, which it returns, with its
 * index in `*index` unless that is NULL. */
unsigned replica_step(struct replica *replica, const struct raft_event *event, uint64_t *index);
void replica_save_vote(struct replica *replica);
void replica_set_busy(struct replica *replica, bool is_busy);
/* After an entry has been appended, here or in a replay. `payload` is whole for a configuration. */
void replica_note_entry(struct replica *replica, const struct log_entry *entry,
                        struct slice payload);
/* The last of `configurations` has changed. */
void replica_adopt_configuration(struct replica *replica);

/* state.c */
void replica_save_state(struct replica *replica, struct writer *state);
/* Whether a peer's start offset and state may replace the log. */
bool snapshot_is_readable(struct reader snapshot);
/* Rebuilds the machine from the saved state and the entries after it. Where damage stops that, the
 * replica is left behind, and heals. It is busy meanwhile. */
MUST_USE enum status replica_rebuild(struct fiber *fiber, struct replica *replica,
                                     struct error *error);

/* sending.c */
void replica_send(struct replica *replica, const struct raft_message *message, struct slice extra,
                  const struct chain *tail);
void replica_send_snapshot(struct replica *replica, const struct raft_message *message);
/* Has the host call replica_speak at the end of the turn. */
void replica_queue(struct replica *replica);
void replica_speak(struct replica *replica);
/* Gives back to the peers' windows what is acknowledged or lost. */
void flows_review(struct replica *replica);
void flows_free(struct replica *replica);

/* receiving.c */
void replica_receive(struct replica *replica, const struct raft_message *message,
                     struct reader rest, struct buffer *buffer);

/* healing.c */
void healing_receive(struct replica *replica, const struct raft_message *message,
                     struct reader rest, struct buffer *buffer);
/* Heals what is known to be damaged, and rebuilds a replica that is behind, until both are done. */
void healing_begin(struct replica *replica);
bool healing_is_running(const struct replica *replica);
/* Whether damage lies where entries are not known to be committed. */
bool healing_bars_leading(const struct replica *replica);
void healing_free(struct replica *replica);

/* scrub.c */
void scrub_keep_reading(struct fiber *fiber, void *argument);

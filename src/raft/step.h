/* One step of the core, as its files share it. */
#pragma once

#include "src/raft/core.h"

struct step {
    struct raft_core *core;
    const struct raft_view *view;
    struct raft_output *output;
};

/* core.c */
/* Sets the term, unless the message has one. */
void step_send(struct step step, struct raft_message message);
bool is_self(const struct raft_core *core, const struct raft_progress *member);
bool is_majority(const struct raft_core *core, size_t count);
bool reaches_majority(const struct raft_core *core);
/* With no leader, and no deadline yet. */
void become_follower(struct step step, uint64_t term);

/* election.c */
/* A follower without a leader sets when it will try, `patience` later than the others. */
void election_schedule(struct step step, int64_t patience);
void election_timeout(struct step step);
void election_campaign(struct step step);
void election_receive(struct step step, const struct raft_message *message);
void election_vote_is_durable(struct step step);

/* follower.c */
void follower_receive(struct step step, const struct raft_message *message);
void follower_speak(struct step step);
void follower_resync(struct step step);

/* leader.c */
void leader_begin(struct step step);
void leader_receive(struct step step, const struct raft_message *message);
void leader_timeout(struct step step);
/* Commits what it can, and stays awake if a follower has something to learn. */
void leader_review(struct step step);
/* Forgets what it assumed of the follower, and asks from `last_index` down. */
void leader_probe(struct step step, struct raft_progress *follower, uint64_t last_index);
void leader_transfer(struct step step, struct raft_id successor);

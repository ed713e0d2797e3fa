/* Looks into the nodes after each turn, and holds every Raft group to Raft's rules.
 *
 * It only reads the broker's state, and keeps what each member had when it was last seen. It also
 * tells the model who leads and what is committed. */
#pragma once

#include "sim/checkers/model.h"
#include "src/cluster/cluster.h"

struct term_start {
    uint64_t term;
    uint64_t index;
};

typedef VECTOR(struct term_start) term_starts;

struct member_state {
    struct raft_id id;
    int32_t node;
    uint32_t shard;
    uint64_t turn; /* of its shard, in which it was last seen */
    bool is_running;
    bool may_be_damaged; /* whoever harms its files sets this */
    enum raft_role role;
    bool serves;
    size_t deposition; /* its place among the model's, from 1; 0 when it is not deposed */
    uint64_t term;
    struct uuid voted_for;
    uint64_t commit_index;
    uint64_t configuration_index;
    uint64_t start_index;
    uint64_t last_index;
    uint64_t durable_index;
    int64_t end_offset;
    term_starts terms;
    struct log_vote saved_vote;
    uint64_t vote_round;
    struct log_vote promise; /* the last vote that it called durable */
    /* Saving a vote again, with a newer commit index, can hide that it was durable for a moment. */
    uint64_t commit_index_at_vote;
    bool has_saved_vote_again;

    /* Entries up to here lie in no unsealed round and no unconfirmed range. The same holds for
     * `sealing_index` once an entry after `sealing_end` is durable. */
    uint64_t sealed_index;
    uint64_t sealing_index;
    uint64_t sealing_end;
};

struct term_leader {
    uint64_t term;
    struct member_state *member;
};

struct group_state {
    uint64_t number;
    char name[32];
    struct model_partition *partition;     /* NULL for the controller and the offsets topic */
    bool is_internal;                      /* of one of the cluster's own topics */
    VECTOR(struct member_state *) members; /* all that there ever were */
    VECTOR(struct term_leader) leaders;
    struct term_leader server; /* the newest leader that has served */
    uint64_t commit_index;
    term_starts committed_terms;
    struct raft_configuration configuration; /* the newest that is committed */

    /* As the newest image has it. The controller is on every node. */
    bool exists;
    bool is_moving;
    uint32_t nodes;
    uint32_t target_count;
};

/* Moments at which a fault is most likely to find a bug. */
enum moment {
    MOMENT_VOTE,
    MOMENT_ELECTION,
    MOMENT_TRUNCATION,
    MOMENT_MEMBERSHIP,
    MOMENT_COUNT,
};

struct image_print {
    uint64_t index;
    uint32_t checksum;
};

struct consensus {
    struct model *model;
    /* Called outside every process, which must not be ended from there. */
    void (*noticed)(void *context, int32_t node, enum moment moment);
    void *context;

    uint32_t failed_readers; /* nodes whose disk has refused reads, which may pass for damage */
    VECTOR(struct group_state *) groups; /* by number, with no gaps */
    struct uuid cluster;                 /* zero until a controller has led */
    VECTOR(struct image_print) images;   /* by index */
    uint64_t image_indexes[NODES_MAX];
    uint64_t turns[NODES_MAX][SHARDS_MAX];
    uint64_t group_sums[NODES_MAX][SHARDS_MAX]; /* a change shows that replicas came or went */
    /* Each node's directory, and the one that the newest image has for it. Zero when unknown. */
    struct uuid directories[NODES_MAX];
    uint32_t feature_version; /* of the newest image */
    struct uuid registered[NODES_MAX];
    struct uuid removed[NODES_MAX]; /* with which it was last decommissioned */
};

/* consensus.c */
void consensus_free(struct consensus *consensus);
void consensus_observe(struct consensus *consensus, int32_t node, const struct cluster *cluster);
void consensus_note_exit(struct consensus *consensus, int32_t node, bool is_clean);
struct group_state *consensus_group(struct consensus *consensus, uint64_t number);
/* NULL for one that was never seen. */
struct member_state *group_find_member(const struct group_state *group, struct raft_id id);
uint64_t group_committed_term(const struct group_state *group, uint64_t index);
/* Whether the member has flushed the committed entries up to `index`, or trimmed them. */
bool member_holds(const struct group_state *group, const struct member_state *member,
                  uint64_t index);

/* images.c */
void check_image(struct consensus *consensus, int32_t node, const struct image *image);

/* The two halves of a command: its leader plans it, and every node applies it. */
#pragma once

#include "src/cluster/cluster.h"

enum {
    USUAL_REPLICATION_FACTOR = 3
};

struct plan {
    const struct cluster *cluster; /* of the leader's shard 0: it knows who is up */
    const struct image *image;     /* that the command will apply to */
    struct arena *arena;           /* for what the command is completed with */
    bool changes_nothing;          /* set where the command succeeds without entering the log */
};

/* plan.c: checks the command, and completes it. */
MUST_USE enum kafka_error command_plan(struct plan *plan, struct command *command,
                                       struct error *error);
/* apply.c: `image` is a draft of the one that it was planned against, with the entry's index. */
MUST_USE enum status command_apply(const struct command *command, struct image *image,
                                   struct error *error);
/* The same for one as the log holds it. */
MUST_USE enum status command_apply_encoded(struct slice bytes, struct image *image,
                                           struct error *error);

/* apply_partitions.c: `topic` is the draft's own. */
MUST_USE enum status apply_new_partitions(const struct command *command, struct image *image,
                                          struct topic *topic, struct error *error);
MUST_USE enum status apply_partition_change(const struct command *command, struct image *image,
                                            struct topic *topic, struct error *error);
MUST_USE enum status apply_disabling(const struct command *command, struct image *image,
                                     struct topic *topic, struct error *error);

static inline bool command_names_node(const struct command *command, int32_t node)
{
    VECTOR_FOR_EACH (named, &command->replicas)
        if (*named == node)
            return true;
    return false;
}

/* storage_mode.c. The first three are for a draft. */
void storage_note_mode(struct image *image, const struct topic *topic);
void storage_note_deletion(struct image *image, const struct topic *topic);
void purges_add(struct purges *purges, const struct topic *topic);
void purges_remove(struct purges *purges, struct uuid topic);

/* plan_storage.c: whether a command that turns `before` into `after` uses the bucket soundly. */
MUST_USE enum status storage_check(const struct command *command, const struct image *before,
                                   const struct image *after, struct error *error);
/* plan_compaction.c: the same for compaction. */
MUST_USE enum status compaction_check(const struct command *command, const struct image *before,
                                      const struct image *after, struct error *error);

/* apply_shadowing.c: the command's shadow_changes. The second is for one that creates a topic, and
 * sets aside the topic that has the name, if the changes say so. */
MUST_USE enum status apply_shadowing(const struct command *command, struct image *image,
                                     struct error *error);
MUST_USE enum status apply_setting_aside(const struct command *command, struct image *image,
                                         struct error *error);
bool command_replaces_topic(const struct command *command);

/* transforms.c */
MUST_USE enum status apply_transform_command(const struct command *command, struct image *image,
                                             struct error *error);
/* plan_transforms.c */
MUST_USE enum kafka_error
plan_transform_command(const struct plan *plan, const struct command *command, struct error *error);
MUST_USE enum kafka_error transforms_check_deletion(const struct image *image, struct slice topic,
                                                    struct error *error);

/* plan_brokers.c */
void plan_founding(struct plan *plan, struct command *command);
MUST_USE enum kafka_error plan_registration(struct plan *plan, struct broker *broker,
                                            struct error *error);

/* readers.c */
MUST_USE enum kafka_error plan_reader_arrival(const struct plan *plan, struct broker *reader,
                                              struct error *error);
MUST_USE enum status apply_reader(const struct broker *reader, struct image *image,
                                  struct error *error);

/* plan_operations.c: for each command about a broker's state. */
MUST_USE enum kafka_error plan_broker_change(struct plan *plan, const struct command *command,
                                             struct error *error);
MUST_USE enum kafka_error plan_finalization(struct plan *plan, struct command *command,
                                            struct error *error);

/* plan_moves.c: for each command about one partition. */
MUST_USE enum kafka_error plan_move(struct plan *plan, struct command *command,
                                    const struct topic *topic, struct error *error);

/* placement.c */
/* Checks or chooses the replicas of `count` new partitions of a topic with those properties. */
MUST_USE enum kafka_error plan_placement(const struct plan *plan, struct command *command,
                                         const struct config *topic, size_t count,
                                         struct error *error);
/* That each run of `factor` replicas names distinct brokers. */
MUST_USE enum kafka_error placement_check_nodes(const struct plan *plan,
                                                const struct command *command, size_t factor,
                                                struct error *error);
/* That the brokers have room for the replicas, apart from those that `old` has, if not NULL. */
MUST_USE enum kafka_error placement_check_room(const struct plan *plan,
                                               const struct command *command,
                                               const struct assignment *old, struct error *error);
/* Chooses nodes[known] up to nodes[count - 1], of which there are enough. */
void placement_extend(const struct plan *plan, int32_t *nodes, size_t known, size_t count);

/* A shard's pulling from the inside. */
#pragma once

#include "src/client/remote_cluster.h"
#include "src/cloudtopics/cloud.h"
#include "src/cluster/calls.h"
#include "src/shadow/shadow.h"

/* How often one looks whether a pull that is held back may go on. */
#define HELD_LOOK_INTERVAL (20 * MILLISECOND)

struct shadow {
    struct shard *shard;
    struct cluster *cluster;
    struct cloud *cloud;
    struct registry *registry;
    struct cluster_observer observer;
    struct leader_service progress_service;
    struct leader_service report_service;
    struct fiber_scope scope;
    struct condition changed;
    bool is_review_due;
    struct list agents;
    struct map pulls_by_group;
    size_t fetcher_count;
    struct list desks; /* on shard 0 of the controller's leader */
};

/* One revision of a link, on one shard. */
struct agent {
    struct shadow *shadow;
    struct link link;
    struct uuid id;
    uint64_t revision;
    struct slice name;
    struct link_settings settings;
    struct remote_cluster source;
    struct fiber_scope scope;
    struct condition changed;
    struct link_counts counts;
    struct list pulls;
    struct map pulls_by_source;
    /* Each pull is in one of these, or in a fetcher's. */
    struct list unrouted;
    struct list in_prefix;
    struct list faulted;
    struct list fetchers;
    uint64_t pull_count; /* ever */
    int64_t next_complaint;
};

struct source_partition {
    struct uuid topic;
    int32_t index;
};

/* One connection to one of the source's brokers. It ends when it has no pulls left. */
struct fetcher {
    struct agent *agent;
    struct link link;
    int32_t broker;
    struct remote remote;
    struct list pulls;
    struct condition changed;
    int32_t session_id;
    int32_t session_epoch;
    VECTOR(struct source_partition) forgotten;
    int64_t answered_at;
};

/* A leader's copying. It ends as the leadership does, which may be at any wait. */
struct pull {
    struct agent *agent;
    struct partition *partition;
    struct link link;
    struct link place;
    uint64_t serial; /* tells it from an earlier one of the same partition */
    struct source_partition source;
    struct uuid topic;
    uint64_t phase;
    bool shares_past;
    struct uuid prefix;
    int64_t prefix_end;
    int64_t origin_start;
    int64_t wanted_start; /* the highest that the link or the source has named */

    struct fetcher *fetcher;
    int32_t source_epoch;
    int64_t outdated_since; /* the source has named only leaders of past epochs; 0 if not */
    bool is_in_session;
    int64_t asked_offset;
    /* A source that is put back from a copy of its disks uses its epochs again. So before the first
     * new batch from each leader, it must show that it has our last one. */
    enum {
        TAIL_UNCHECKED,
        TAIL_ASKED_FOR,
        TAIL_CHECKED,
    } tail;
    bool needs_start; /* its offset is out of the source's range */
    int64_t resume_at;
    unsigned failure_count;
    struct cargo *cargo; /* batches that wait for their bundles */
    struct slice trouble;

    bool is_confirmed;
    int64_t source_high_watermark;
    int64_t source_stable_offset;
    int64_t answered_at;
    int64_t goal_offset; /* the source's high watermark at `goal_time` */
    int64_t goal_time;
    int64_t complete_at;
    /* An open transaction that the source has long ended, and since when it has seemed so. */
    int64_t hanging_offset;
    int64_t hanging_since;
};

/* agent.c. The first gives NULL, and logs why, where the settings cannot be read. */
struct agent *agent_start(struct shadow *shadow, const struct shadow_link *link);
/* Ends its pulls now, and frees it later. */
void agent_retire(struct agent *agent);
PRINTF_LIKE(2) void agent_complain(struct agent *agent, const char *format, ...);

/* pull.c */
void pull_create(struct agent *agent, const struct topic *topic, struct partition *partition);
void pull_destroy(struct pull *pull);
struct pull *pull_find(const struct agent *agent, struct source_partition source);
/* Takes it off its fetcher, if it has one. */
void pull_move(struct pull *pull, struct list *list);
/* NULL takes it back. */
void pull_set_trouble(struct pull *pull, const char *trouble);
/* Has it routed again, after a pause that grows. */
void pull_unroute(struct pull *pull, const char *trouble);
/* It copies nothing more. */
PRINTF_LIKE(2) void pull_fault(struct pull *pull, const char *format, ...);
/* Whether it could append what a fetch would bring. */
bool pull_is_ready(struct pull *pull);

static inline int64_t pull_position(const struct pull *pull)
{
    return MAX(partition_end_offset(pull->partition), pull->wanted_start);
}

static inline int64_t pull_fetch_offset(const struct pull *pull)
{
    return pull_position(pull) - (pull->tail == TAIL_ASKED_FOR);
}

/* intake.c */
/* For batches from the source. Takes the one that we have off them, and gives false when the rest
 * must not be copied. */
MUST_USE bool intake_check_tail(struct pull *pull, struct slice *batches);
/* For an answer without an error. False when it faults the pull. */
MUST_USE bool intake_check(struct pull *pull, const struct fetch_response_partition *answer);
/* Copies the batches that begin below `end_offset`. It may yield, and the pull may then be gone. */
void intake_batches(struct fiber *fiber, struct pull *pull, struct slice batches,
                    int64_t end_offset);
/* Does what needs no new records. False when that faults the pull. */
MUST_USE bool intake_tidy(struct pull *pull);
/* For the batch that is to be appended next. False when it faults the pull. */
MUST_USE bool intake_check_marker(struct pull *pull, struct slice batch);
/* Appends a batch that has been checked, as partition_copy_batch takes it. */
void intake_append(struct pull *pull, struct slice batch, const struct pointer *pointer);

/* cargo.c. The first gives false when it takes no more. */
MUST_USE bool cargo_add(struct pull *pull, struct slice batch);
/* Appends it all, once its bundles are in the bucket. */
void cargo_close(struct pull *pull);
void cargo_drop(struct pull *pull);

/* fetcher.c */
void fetcher_assign(struct pull *pull, int32_t broker, const struct endpoint *address);
void fetcher_release(struct pull *pull);

/* prefix.c */
void prefix_keep_copying(struct fiber *fiber, void *argument);

/* progress.c */
void progress_serve(struct leader_service *service, struct partition *partition,
                    struct leader_request *request);
/* Of one partition, with where that epoch ends there. It leaves out the trouble. */
struct progress progress_ask_epoch(struct fiber *fiber, struct cluster *cluster,
                                   const struct assignment *assignment, int32_t epoch);

/* desk.c */
void desks_keep_watch(struct fiber *fiber, void *argument);
void desks_serve_report(struct leader_service *service, struct partition *partition,
                        struct leader_request *request);

/* finishing.c */
void finishing_keep_watch(struct fiber *fiber, void *argument);

/* shadow.c */
bool link_runs(const struct image *image, const struct shadow_link *link);
/* With the changes, which it empties. STATUS_IO where the controller did not answer. */
MUST_USE enum status shadow_submit(struct fiber *fiber, struct cluster *cluster,
                                   struct command command, struct writer *changes,
                                   struct error *error);
void write_state_change(struct writer *changes, const struct topic *topic, enum shadow_state state,
                        struct slice reason);

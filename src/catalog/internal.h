/* What the files of this package share. */
#pragma once

#include "src/catalog/backup.h"
#include "src/catalog/catalog.h"
#include "src/catalog/shelf.h"
#include "src/cluster/calls.h"

/* A time at which nothing has happened yet. */
#define LONG_AGO INT64_MIN

enum duty_kind {
    DUTY_REACHING,
    DUTY_RECORDING,
    DUTY_PURGING,
    DUTY_FOLLOWING,
    DUTY_RESTORING,
    DUTY_COUNT,
};

/* One part of the office. Its step runs after each piece of news, and again after a failure.
 */
struct duty {
    struct office *office;
    struct cluster *cluster;
    enum status (*step)(struct duty *duty);
    struct errand errand;      /* to the cluster's own bucket */
    const struct image *image; /* as the step began */
    int64_t next_step;         /* the step may lower it */
    struct error error;
    struct error trouble; /* empty unless the last step failed */
};

struct pending_purge {
    struct uuid topic;
    int64_t marked_ms;
    int64_t seen_at; /* the marker, by the monotonic clock */
};

/* The work of the controller's leader, for one term and one bucket. Its times are monotonic. */
struct office {
    struct catalog *catalog;
    struct duty duties[DUTY_COUNT];

    const struct image *described; /* the bucket has its descriptors; NULL at first */
    int64_t last_review;
    bool may_back_up;  /* whether to restore at bootstrap is settled */
    bool needs_backup; /* of `described` */
    int64_t last_backup;
    uint64_t backed_up_index;

    VECTOR(struct pending_purge) purges; /* those that await their grace, by topic */
    int64_t last_scrub;

    int64_t last_following;

    uint64_t seen_requests;
    int64_t last_restore_look;
};

/* Of a partition of __consumer_offsets. */
struct saved_coordinator {
    int64_t saved_end; /* its high watermark when this shard last saved it, or 0 */
    int64_t saved_at;
    uint64_t saved_term;
    uint64_t missed_group; /* if offsets of topics from this one on were left out then, or 0 */
    int64_t urgent_end;    /* what lies below it does not wait for the interval */
    int64_t collect_at;    /* 0 for never */
};

struct catalog {
    struct cluster *cluster;
    struct groups *groups;
    const struct tiered *tiered;
    struct catalog *const *shards;
    struct cluster_observer observer;
    struct fiber_scope scope;
    struct condition changed;
    uint64_t news_count;
    uint64_t bucket_changes;
    struct writer bucket_description;

    struct office *office; /* while this is shard 0 of the controller's leader */
    uint64_t restore_requests;

    VECTOR(struct saved_coordinator) coordinators;
    struct error saving_trouble;

    struct leader_service status_service;
    struct leader_service offsets_service;
    struct leader_service trouble_service;
    struct leader_service news_service;
    size_t inquiry_count;
};

static inline bool bucket_is_enabled(const struct cluster *cluster)
{
    return config_boolean(cluster->image->config, PROPERTY_CLOUD_STORAGE_ENABLED);
}

static inline int64_t image_duration(const struct image *image, enum property_id milliseconds)
{
    return config_integer(image->config, milliseconds) * MILLISECOND;
}

static inline int64_t image_grace_ms(const struct image *image)
{
    return config_integer(image->config, PROPERTY_WEIR_CLOUD_STORAGE_DELETION_GRACE_MS);
}

/* catalog.c */
void catalog_announce(struct catalog *catalog);
/* Keeps the cause of a failure, or for NULL none, and logs what has changed. */
void trouble_note(const struct shard *shard, struct error *trouble, const struct error *cause);
/* Runs `work` against a bucket for a client, who does not wait for long. */
MUST_USE enum kafka_error
serve_from_bucket(struct fiber *fiber, struct cluster *cluster, const char *location,
                  int64_t patience, enum status (*work)(const struct errand *errand, void *context),
                  void *context, struct error *error);

/* office.c */
/* Takes the catalog. */
void office_keep_watch(struct fiber *fiber, void *argument);
/* Whether `interval` has passed since `last`. The next step is no later than when it has. */
bool duty_is_due(struct duty *duty, int64_t last, int64_t interval);
/* Says that it was done now. */
void duty_note_done(struct duty *duty, int64_t *last, int64_t interval);
/* STATUS_IO when the controller gave no verdict, and STATUS_INVALID when it refused. */
MUST_USE enum status duty_submit(struct duty *duty, struct command command);

/* Each in the file of its name. */
MUST_USE enum status recording_step(struct duty *duty);
MUST_USE enum status purging_step(struct duty *duty);
MUST_USE enum status following_step(struct duty *duty);
MUST_USE enum status restoring_step(struct duty *duty);

/* saving_offsets.c: on every shard. */
MUST_USE enum status offsets_save_due(const struct errand *errand, struct catalog *catalog);
/* Has what that partition's log holds now saved without waiting for the interval. */
void offsets_save_soon(struct catalog *catalog, const struct partition *partition);

/* requests.c */
/* STATUS_NOT_FOUND when no cluster comes into question, and STATUS_INVALID when several do. */
MUST_USE enum status restore_choose_source(const struct errand *errand, struct uuid own,
                                           struct uuid *source);

/* One run of a restore, which may repeat all that an earlier one did. */
struct restore {
    struct duty *duty;
    struct restore_report report;
    bool has_failures;
    struct backup backup;
    const struct image *image; /* that has the restored topics; NULL until it does */
    int64_t *ends;             /* for each of its assignments, the restored end or -1 */
};

/* restoring.c. The restore goes on with the rest, and ends as failed. */
PRINTF_LIKE(2) void restore_note_failure(struct restore *restore, const char *format, ...);

/* restoring_access.c */
/* By the listeners of this node, under those cluster properties. */
enum enforcement enforcement_of(const struct cluster *cluster, const struct config *config);
/* Users, ACLs, roles and members, and then the cluster's properties. After a failure nothing more
 * may be restored, since it could lie open. */
MUST_USE enum status restore_access(struct restore *restore);

/* restoring_topics.c */
/* Brings the backup's topics up to what the descriptors and markers say. */
MUST_USE enum status restore_plan_topics(struct restore *restore);
MUST_USE enum status restore_topics(struct restore *restore);
/* Waits until the partitions have their archives, and sets `image` and `ends`. */
MUST_USE enum status restore_find_ends(struct restore *restore);
/* Whether a topic of the stored one's name is what a restore makes of that. */
bool restore_has_made(const struct topic *topic, const struct description *stored);
int64_t *restore_end_of(const struct restore *restore, const struct assignment *assignment);

/* restoring_offsets.c */
MUST_USE enum status restore_offsets(struct restore *restore);
void serve_restored_offsets(struct leader_service *service, struct partition *partition,
                            struct leader_request *request);

/* inquiries.c */
void inquiries_offer(struct catalog *catalog);
/* For a call whose answer has no values. */
enum kafka_error call_and_wait(struct fiber *fiber, struct cluster *cluster,
                               const struct assignment *assignment, int32_t node,
                               struct leader_call call);

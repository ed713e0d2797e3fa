/* What the clients have done and been told, and the rules that every answer must keep.
 *
 * It shares no code with the broker. It lies in the simulator's own memory, and a broken rule ends
 * the program through sim_fail. Times are sim_now, unless a name ends in _ms. */
#pragma once

#include "sim/checkers/history.h"
#include "src/base/arena.h"
#include "src/base/check.h"
#include "src/base/map.h"
#include "src/base/uuid.h"

enum {
    TOPICS_MAX = 12,
    PARTITIONS_MAX = 6, /* of one topic */
    GROUPS_MAX = 3,
};

/* Names a batch by the bytes of its records. */
struct fingerprint {
    uint32_t checksum;
    uint32_t size;
};

struct model_batch {
    struct fingerprint fingerprint;
    struct model_partition *partition;
    size_t number;
    /* Batches of one stream must lie in the order of their numbers. */
    size_t stream;
    int32_t record_count;
    int64_t *timestamps;
    int64_t append_time_ms; /* replaces the timestamps; -1 for none */
    unsigned open_attempts; /* sent, and not definitely refused */
    int64_t offset;         /* -1 until an answer gave it */
    bool is_placed;         /* acknowledged with acks=all, or served */
    int32_t epoch;          /* -1 until it is served */
};

/* What no later answer may go back on. */
struct bounds {
    int64_t start;
    int64_t end;
};

struct model_partition {
    struct model_topic *topic;
    int32_t index;
    char name[24];
    struct bounds bounds;
    VECTOR(struct model_batch *) sent;
    VECTOR(struct model_batch *) placed; /* by offset */
    int64_t deletable_end;               /* the most that DeleteRecords has asked for */
    unsigned open_deletions_of_all;      /* which named no offset and got no answer */
    unsigned start_changes;              /* asked for or seen */
};

enum topic_setting {
    SETTING_RETENTION_MS,
    SETTING_RETENTION_BYTES,
    SETTING_COUNT,
};

struct model_topic {
    size_t number;
    char name[12];
    struct uuid id;
    bool has_append_time;
    int32_t usable_count; /* partitions that clients may use; 0 once a deletion was tried */
    bool may_be_created_again;
    struct history partition_count; /* 0 when it does not exist */
    struct history settings[SETTING_COUNT];
    struct model_partition partitions[PARTITIONS_MAX];
};

struct model_generation {
    int32_t number;
    uint64_t assignment;
    int64_t first_seen;
};

struct model_group {
    char name[12];
    VECTOR(struct model_generation) generations;
    struct history offsets[TOPICS_MAX][PARTITIONS_MAX];
};

struct model {
    struct sim_world *world;
    struct arena arena;
    struct model_topic topics[TOPICS_MAX];
    size_t topic_count;
    struct model_group groups[GROUPS_MAX];
    struct map batches;
    size_t stream_count;
    struct map producer_ids;
    /* Whoever runs the nodes keeps these two current. */
    int64_t latest_wall_time_ms;
    unsigned node_starts;
};

#define REQUIRE(model, condition, ...)                                                             \
    ((condition) ? (void)0 : sim_fail((model)->world, __VA_ARGS__))

/* model.c */
struct model *model_create(struct sim_world *world);
void model_destroy(struct model *model);
struct model_topic *model_add_topic(struct model *model);
/* NULL for a topic that no client created. */
struct model_topic *model_find_topic(struct model *model, struct slice name, struct uuid id);
/* `count` is 0 for a topic that is not listed, and `id` zero when it was not told. */
void check_topic(struct model *model, struct model_topic *topic, int64_t count, struct uuid id,
                 int64_t asked);
void check_producer_id(struct model *model, int64_t id);
void check_assignment(struct model *model, struct model_group *group, int32_t generation,
                      uint64_t assignment);
/* A commit that a member of `generation` sent at `asked` was accepted. */
void check_commit_generation(const struct model *model, const struct model_group *group,
                             int32_t generation, int64_t asked);
void check_committed_offset(struct model *model, struct model_group *group,
                            const struct model_partition *partition, int64_t offset, int64_t asked);

/* records.c */
/* NULL when another batch has that fingerprint. The timestamps are copied. */
struct model_batch *model_add_batch(struct model *model, struct model_partition *partition,
                                    struct fingerprint fingerprint, const int64_t *timestamps,
                                    int32_t record_count);
void check_refusal(const struct model *model, struct model_batch *batch);
/* `is_durable` for acks=all. */
void check_acknowledgement(struct model *model, struct model_batch *batch, int64_t offset,
                           int64_t append_time_ms, bool is_durable);

struct served_batch {
    struct fingerprint fingerprint;
    int64_t offset;
    int32_t record_count;
    int32_t epoch;
    int64_t max_timestamp;
};

void check_served(struct model *model, struct model_partition *partition,
                  struct served_batch served);
/* `before` is the partition's bounds as the question was sent. */
void check_high_watermark(const struct model *model, struct model_partition *partition,
                          struct bounds before, int64_t end);
void check_log_start(const struct model *model, struct model_partition *partition,
                     struct bounds before, int64_t start);
/* The order of streams and of epochs, over all that was ever placed. */
void check_order(const struct model *model, const struct model_partition *partition);
int64_t batch_timestamp(const struct model_batch *batch, int32_t record);
int64_t batch_max_timestamp(const struct model_batch *batch);

/* lookups.c: for each, the partition's start must have been asked for after the answer came. */
struct found_record {
    int64_t offset; /* -1 for none */
    int64_t timestamp;
};

void check_time_lookup(const struct model *model, const struct model_partition *partition,
                       struct bounds before, int64_t timestamp, struct found_record found);
void check_max_time_lookup(const struct model *model, const struct model_partition *partition,
                           struct bounds before, struct found_record found);
/* `epoch` is that of a served batch. */
void check_epoch_end(const struct model *model, const struct model_partition *partition,
                     struct bounds before, int32_t epoch, int64_t end);

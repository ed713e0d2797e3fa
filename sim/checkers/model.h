/* What the clients have done and been told, and the rules that every answer must keep.
 *
 * It shares no code with the broker. It lies in the simulator's own memory, and a broken rule ends
 * the program through sim_fail. Times are sim_now, unless a name ends in _ms. A node is the number
 * of its machine, and its id is what the cluster calls it. A set of nodes has a bit for each. */
#pragma once

#include "sim/checkers/history.h"
#include "src/base/arena.h"
#include "src/base/check.h"
#include "src/base/map.h"
#include "src/base/uuid.h"

enum {
    NODES_MAX = 7,
    NO_NODE = -1,
    SHARDS_MAX = 4,
    TOPICS_MAX = 12,
    PARTITIONS_MAX = 6, /* of one topic */
    GROUPS_MAX = 4,
    SUBSCRIBERS_GROUP = 3, /* its members use either protocol */
    ANY_TARGET = 0,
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
    int64_t append_time_ms;        /* replaces the timestamps; -1 for none */
    unsigned open_attempts;        /* sent, and not definitely refused */
    int64_t offset;                /* -1 until an answer gave it */
    bool is_placed;                /* acknowledged with acks=all, or served */
    int32_t epoch;                 /* -1 until it is served */
    struct model_batch *next_copy; /* in a restored topic or a read replica */
};

/* What no later answer may go back on. */
struct bounds {
    int64_t start;
    int64_t end;
    /* Of a copy that was taken as a question left. */
    int64_t asked;
    int64_t committed_end;
};

/* A node went on leading after a successor had begun to serve. */
struct deposition {
    int32_t node;
    int64_t since;
    int64_t until; /* TIME_NEVER while it lasts */
    struct bounds bounds;
};

/* Offsets that a crashed node held and had not flushed, under write caching. */
struct risk {
    int64_t time;
    int64_t from;
    int64_t to;
};

struct epoch_leader {
    int32_t epoch;
    int32_t node;
};

/* What only a look into the nodes tells. sim/checkers/consensus.h keeps it current. */
struct leadership {
    VECTOR(struct epoch_leader) leaders; /* by epoch */
    VECTOR(struct deposition) depositions;
};

/* A client was told where a batch lies. */
struct sighting {
    struct model_batch *batch;
    int64_t offset;
    int64_t append_time_ms;
    int32_t epoch; /* -1 for an acknowledgement */
    int64_t max_timestamp;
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
    unsigned start_changes;              /* asked for or seen, and entries without records */

    struct leadership leadership;
    int64_t committed_end;
    int64_t unseen_end;     /* a leader may have committed this far in the turn that closed it */
    uint32_t replicas;      /* the nodes that the controller wants it on */
    struct history targets; /* those that clients asked for; ANY_TARGET at first and for a cancel */
    VECTOR(struct risk) risks;
    VECTOR(struct sighting) unflushed; /* judged once their offsets are committed */
    struct ledger *ledger;             /* NULL where none is kept, or before the first entry */
};

enum topic_setting {
    SETTING_RETENTION_MS,
    SETTING_RETENTION_BYTES,
    SETTING_COUNT,
};

enum topic_mode {
    MODE_UNSET,
    MODE_LOCAL,
    MODE_TIERED,
    MODE_CLOUD,
    MODE_COUNT,
};

enum copy_state {
    COPY_NONE,
    COPY_FOLLOWING,
    COPY_DIVERGED,
    COPY_ORPHANED,
    COPY_FAILED_OVER, /* or on its way there, as is the next */
    COPY_PROMOTED,
    COPY_FENCED,
    COPY_SET_ASIDE,
};

enum {
    /* Their ids are 1 and up. Each is a record of `body`, which is bytes, and a field of one byte.
     */
    LAKE_SCHEMA_COUNT = 3
};

/* What a topic asks of its Iceberg table. */
struct table_plan {
    bool is_wanted;
    bool has_schemas;
    bool begins_late; /* its mode is set after its creation, if at all */
    bool backfills;
    bool drops_invalid;
    bool outlives_topic;
};

struct model_topic {
    size_t number;
    char name[12];
    struct uuid id;
    bool is_keyed; /* sim/checkers/table.h has the rules for its records */
    bool compacts;
    bool has_append_time;
    bool may_cache_writes;
    int32_t replication_factor; /* as it was created */
    int32_t usable_count;       /* partitions that clients may use; 0 once a deletion was tried */
    bool may_be_created_again;
    struct history partition_count; /* 0 when it does not exist */
    struct history settings[SETTING_COUNT];
    struct history modes;
    bool keeps_objects; /* when it is deleted */
    struct table_plan table;
    /* The topic whose archive it was restored from, or reads; else NULL. */
    const struct model_topic *origin;
    bool is_read_replica;
    bool was_restored;
    /* By the newest image that had it. */
    struct uuid placed_id;
    int32_t placed_count;
    bool is_placed; /* the newest image has it */
    /* The rest is for a run of two clusters, and sim/checkers/copies.h keeps it. */
    bool is_found; /* an image had it, and the usual clients know nothing of it */
    bool began_as_copy;
    bool was_followed_at_rest;
    bool is_taken_over; /* its copy was promoted */
    enum copy_state state;
    enum copy_state judged_state;
    struct model_topic *source;         /* in the other cluster; the last that it copied */
    const struct model_topic *replaced; /* by a discard */
    struct model_partition partitions[PARTITIONS_MAX];
};

struct model_generation {
    int32_t number;
    uint64_t assignment;
    int64_t first_seen;
};

/* A member uses a partition, and until that time cannot have been removed from its group. */
struct model_claim {
    const char *owner;
    int64_t until;
};

struct model_group {
    char name[12];
    VECTOR(struct model_generation) generations;
    struct history offsets[TOPICS_MAX][PARTITIONS_MAX];
    struct model_claim claims[TOPICS_MAX][PARTITIONS_MAX];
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
    struct leadership coordinators; /* the depositions of all partitions of the internal topics */
    int32_t node_ids[NODES_MAX];    /* -1 until known */

    /* Whoever runs the nodes keeps the rest current. */
    size_t node_count;
    size_t reader_count; /* they are numbered after the nodes */
    char hosts[NODES_MAX][8];
    uint32_t joined_nodes;
    bool may_finalize; /* an upgrade, by hand or by itself */
    size_t joined_count;
    int64_t latest_wall_time_ms;
    unsigned node_starts;
    unsigned starts[NODES_MAX];
    bool is_converged; /* no node's metadata lags behind */

    struct model *peer; /* the other cluster's, or NULL */
    bool is_second;
    VECTOR(struct model_topic *) imaged_topics; /* with a peer: all that any image has had */
    enum topic_mode default_mode;
    bool caches_writes_by_default;
    bool has_only_ledgers; /* the usual clients have ended, and their rules hold no longer */
    bool may_be_fenced;
    bool may_be_unfenced;
};

static inline bool has_node(uint32_t set, size_t node)
{
    return node < NODES_MAX && (set >> node & 1);
}

static inline bool is_reader(const struct model *model, int32_t node)
{
    return node >= (int32_t)model->node_count;
}

#define REQUIRE(model, condition, ...)                                                             \
    ((condition) ? (void)0 : sim_fail((model)->world, __VA_ARGS__))

/* For a function that tells in `error` what has yet to hold. */
#define UNLESS(condition, ...)                                                                     \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return FAIL(error, STATUS_INVALID, __VA_ARGS__);                                       \
    } while (0)

/* model.c */
struct model *model_create(struct sim_world *world);
void model_destroy(struct model *model);
struct model_topic *model_add_topic(struct model *model);
/* It is in no list. */
struct model_topic *model_add_found_topic(struct model *model, struct slice name);
/* NULL for a topic that no client created. */
struct model_topic *model_find_topic(struct model *model, struct slice name, struct uuid id);
/* The id of the topic that began its archive. */
struct uuid model_archive_id(const struct model_topic *topic);
/* The last owner of its archive was deleted, and the objects go with that. */
bool model_archive_is_doomed(const struct model *model, const struct model_topic *topic);
/* Gives the node at `host`, which must have had `id` ever since it had one. */
int32_t check_node(struct model *model, struct slice host, int32_t id);
/* NO_NODE for an id that none is known to have. */
int32_t model_find_node(const struct model *model, int32_t id);
/* Metadata that a node gives at `asked` holds all that was acknowledged before this time. */
int64_t metadata_horizon(const struct model *model, int64_t asked);
/* `count` is 0 for a topic that is not listed, and `id` zero when it was not told. */
void check_topic(struct model *model, struct model_topic *topic, int64_t count, struct uuid id,
                 int64_t asked);
/* In a cluster at rest. */
void check_target(const struct model *model, const struct model_partition *partition);
void check_producer_id(struct model *model, int64_t id);
void check_assignment(struct model *model, struct model_group *group, int32_t generation,
                      uint64_t assignment);
void check_claim(const struct model *model, struct model_group *group,
                 const struct model_partition *partition, struct model_claim claim);
/* A commit that a member of `generation` sent at `asked` was accepted. */
void check_commit_generation(const struct model *model, const struct model_group *group,
                             int32_t generation, int64_t asked);
void check_committed_offset(struct model *model, struct model_group *group,
                            const struct model_partition *partition, int64_t offset, int64_t asked);

/* leaders.c */
struct bounds bounds_now(const struct model *model, const struct model_partition *partition);
/* What is left of `before` for an answer from `node`, which may have been deposed. */
struct bounds bounds_binding(const struct model_partition *partition, struct bounds before,
                             int32_t node);
/* The oldest deposition of `node` that lasted until `asked` or later; NULL when there is none. */
const struct deposition *find_deposition(const struct leadership *leadership, int32_t node,
                                         int64_t asked);
/* Metadata has named `node` as the leader, in `epoch` unless that is -1. */
void check_leader(const struct model *model, const struct model_partition *partition, int32_t node,
                  int32_t epoch);
void model_note_risk(const struct model *model, struct model_partition *partition, int64_t end);
bool is_at_risk(const struct model_partition *partition, int64_t from, int64_t to);
/* A client has learnt that the records up to `end` are visible. */
void check_visible(const struct model *model, struct model_partition *partition, int64_t end);

struct served_batch {
    struct fingerprint fingerprint;
    int64_t offset;
    int32_t record_count;
    int32_t epoch;
    int64_t max_timestamp;
};

/* records.c */
void model_note_commit(struct model *model, struct model_partition *partition, int64_t end);
/* NULL when another batch has that fingerprint. The timestamps are copied. */
struct model_batch *model_add_batch(struct model *model, struct model_partition *partition,
                                    struct fingerprint fingerprint, const int64_t *timestamps,
                                    int32_t record_count);
/* An archive has given the partition a batch that was sent to another. They come in order. */
void model_inherit_batch(struct model *model, struct model_partition *partition,
                         struct served_batch served);
void check_refusal(const struct model *model, struct model_batch *batch);
/* `is_durable` for acks=all. */
void check_acknowledgement(struct model *model, struct model_batch *batch, int64_t offset,
                           int64_t append_time_ms, bool is_durable);

/* `before` is from bounds_binding. */
void check_served(struct model *model, struct model_partition *partition, struct bounds before,
                  struct served_batch served);
void check_high_watermark(const struct model *model, struct model_partition *partition,
                          struct bounds before, int64_t end);
void check_log_start(const struct model *model, struct model_partition *partition,
                     struct bounds before, int64_t start);
/* The order of streams and of epochs, over all that was ever placed. */
void check_order(const struct model *model, const struct model_partition *partition);
int64_t batch_timestamp(const struct model_batch *batch, int32_t record);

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

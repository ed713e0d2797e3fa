/* A Kafka client that does one thing at a time, with versions that the seed picks. */
#pragma once

#include "sim/clients/workload.h"
#include "src/protocol/protocol.h"
#include "src/record/compression.h"

struct client_connection {
    struct io_address address; /* no port until the node is known */
    int handle;                /* -1 when closed */
    int32_t sent_count;
    int32_t received_count;
    size_t stream; /* the model's, for batches that only the connection keeps in order */
};

struct client_route {
    int32_t leader;
    int32_t epoch;
};

/* As FindCoordinator numbers them. */
enum coordinator_kind {
    COORDINATOR_OF_GROUP,
    COORDINATOR_OF_TRANSACTION,
    COORDINATOR_KIND_COUNT,
};

struct client {
    struct workload *workload;
    struct model *model;
    struct fiber *fiber;
    struct link link;
    void (*work)(struct client *client);
    size_t variant;        /* what it means is up to `work` */
    size_t followed_group; /* of an offset follower */
    bool is_writer;
    bool is_dismissed; /* it has met a fence since the faults ended */
    char name[32];
    char last_trouble[96];
    struct random random;
    /* Holds requests and responses until client_rest. */
    struct arena arena;

    bool skips_answers; /* client_call then only sends, and gives false */
    bool uses_newest_versions;
    uint64_t version_seed;
    struct {
        int16_t min;
        int16_t max;
    } versions[API_KEY_LIMIT];

    struct client_connection connections[NODES_MAX];
    uint32_t live_nodes;   /* as the metadata listed them */
    uint32_t silent_nodes; /* gave no answer over HTTP, since the faults ended */
    bool has_metadata;
    int32_t controller;
    int32_t coordinators[COORDINATOR_KIND_COUNT];
    struct client_route routes[TOPICS_MAX][PARTITIONS_MAX];
};

#define EXPECT(client, condition, ...) REQUIRE((client)->model, condition, __VA_ARGS__)

static inline int64_t client_now(const struct client *client)
{
    return sim_now(client->model->world);
}

/* connection.c: after a false, the connection is closed and the outcome is unknown. */
/* The same each time for one API and `minimum`. It needs the metadata. */
int client_version(const struct client *client, enum api_key key, int minimum);
bool client_connect(struct client *client, int32_t node);
void client_disconnect(struct client *client, int32_t node);
bool client_send(struct client *client, int32_t node, enum api_key key, int version,
                 const void *request);
bool client_receive(struct client *client, int32_t node, enum api_key key, int version,
                    void *response);
/* Connects, sends and receives. `node` may be NO_NODE, which fails. */
bool client_call(struct client *client, int32_t node, enum api_key key, int minimum_version,
                 const void *request, void *response);

struct http_answer {
    int status;       /* 0 when no whole answer came */
    const char *body; /* in the client's arena */
};

struct http_answer client_ask_http(struct client *client, int32_t node, uint16_t port,
                                   const char *method, struct slice path, struct slice body);

/* routing.c */
/* Ends a step: frees the arena and sleeps for up to `longest`, or longer after trouble. */
void client_rest(struct client *client, int64_t longest);
/* Makes the client back off and look everything up again. */
void client_note_trouble(struct client *client, const char *what, const char *cause);
/* True for no error, false for one that clients retry. Any other is a violation. */
bool client_accepts(struct client *client, const char *what, int error);
/* The same for a read, which may also meet a damaged disk, and for a write, which may meet a full
 * one. Either may need a bucket that fails. */
bool client_accepts_read(struct client *client, const struct model_partition *partition,
                         const char *what, int error);
bool client_accepts_write(struct client *client, const char *what, int error);
/* False for the errors after which a write may still land. */
bool error_is_refusal(int error);
/* Settles the write, refuses it, or leaves it open. */
void client_conclude(struct client *client, struct history *history, size_t write, int error);
/* Asks for all topics, and checks them against the model. */
bool client_refresh(struct client *client);
/* Up or down, as a bootstrap list has them. */
int32_t client_any_node(struct client *client);
/* Each gives NO_NODE when it cannot tell just now. */
int32_t client_leader(struct client *client, const struct model_partition *partition);
/* For admin requests: the controller, or for some clients any node that is up. */
int32_t client_controller(struct client *client);
/* A client remembers one of each kind, whatever the key. */
int32_t client_find_coordinator(struct client *client, enum coordinator_kind kind, const char *key);
int32_t client_coordinator(struct client *client, const struct model_group *group);
void client_forget_coordinators(struct client *client);
/* What to send as the current leader epoch: some clients send none. */
int32_t client_epoch(const struct client *client, const struct model_partition *partition);

static inline bool partition_is_usable(const struct model_partition *partition)
{
    return partition->index < partition->topic->usable_count;
}

/* workload.c */
void client_count(struct client *client, enum operation operation);
/* Counts an operation that the cluster promised to keep. */
void client_count_durable(struct client *client, enum operation operation);
/* The first topic is never deleted, so there is always one. */
struct model_partition *client_pick_partition(struct client *client);
struct model_partition *client_pick_writable_partition(struct client *client);
/* The keyed topic's as well. */
struct model_partition *client_pick_any_partition(struct client *client);
/* The pause that spreads `step_count` steps over the run. */
int64_t client_pace(const struct client *client, int64_t step_count);

/* The kinds of client. */
enum producer_variant {
    PRODUCER_IDEMPOTENT,
    PRODUCER_ACKS_ALL,
    PRODUCER_ACKS_ONE,
    PRODUCER_ACKS_NONE,
};

enum consumer_variant {
    CONSUMER_TAIL,
    CONSUMER_REWINDING,
    CONSUMER_READ_BACK,
};

void run_producer(struct client *client);
void run_consumer(struct client *client);
void run_inspector(struct client *client);
void run_administrator(struct client *client);
void run_topic_read_back(struct client *client);
void run_visitor(struct client *client);
void run_tuner(struct client *client);
void run_switcher(struct client *client);
void run_lake_tender(struct client *client);
void run_stranger(struct client *client);
void run_mover(struct client *client);
void run_operator(struct client *client);
void run_surveyor(struct client *client);
void run_table_reader(struct client *client);
void run_warden(struct client *client);
void run_prober(struct client *client);
void run_audit_reader(struct client *client);
void run_registrar(struct client *client);
void run_schema_read_back(struct client *client);
void run_deployer(struct client *client);
void run_feeder(struct client *client);
void run_transform_reader(struct client *client);
void run_worker(struct client *client);
void run_pilot(struct client *client);
void run_queue_read_back(struct client *client);
void run_linker(struct client *client);
void run_late_switch(struct client *client);
void run_unfencer(struct client *client);
void run_scratcher(struct client *client);

/* How long the next three go on. */
enum tour {
    TOUR_UNTIL_HEALED,
    TOUR_UNTIL_SWITCHED,
    TOUR_OF_ALL, /* until it has succeeded on every partition */
};

void run_ledger_reader(struct client *client);
void run_ledger_writer(struct client *client);
void run_offset_follower(struct client *client);
/* For these three, the variant is the writer's number. */
void run_table_writer(struct client *client);
void run_transactor(struct client *client);
void run_drifter(struct client *client);
/* For these four, the variant is the group's number. */
void run_subscriber(struct client *client);
void run_member(struct client *client);
void run_lone_committer(struct client *client);
void run_offset_read_back(struct client *client);

/* producer.c */
enum compression client_draw_compression(struct client *client, size_t size);
/* -1 when it got none. */
int64_t client_new_producer_id(struct client *client);

/* inspector.c: asks the newest leader for the start, and gives it to the model. */
bool client_learn_start(struct client *client, struct model_partition *partition);

/* administrator.c: sets a topic's property, or with NULL the cluster's. It gives the error, which
 * is KAFKA_REQUEST_TIMED_OUT when no answer came. */
int client_configure(struct client *client, int32_t node, const struct model_topic *topic,
                     const char *name, struct slice value);

/* storage.c */
enum topic_mode client_draw_mode(struct client *client);
struct slice mode_name(enum topic_mode mode);
/* Whether the bucket describes the topic, so that it can be restored or read. */
bool client_finds_descriptor(const struct client *client, const struct model_topic *topic);
/* A deleted topic that has left its archive behind, or NULL. */
struct model_topic *client_pick_restorable_topic(struct client *client);
/* True when the read replica refused the write for good. */
bool client_try_forbidden_write(struct client *client, const struct model_partition *partition);

/* queues.c: before the first topic, so that whoever leads a partition knows the groups' properties.
 */
void client_configure_queues(struct client *client);

/* table_reader.c: for a batch of the keyed topic that was served as committed, from that offset on.
 * `view` is NULL for a reader that gets records in any order. */
void client_check_keyed_batch(struct client *client, const struct model_partition *partition,
                              struct slice batch, struct table_view *view, int64_t position);

/* lake.c */
void client_register_lake_schemas(struct client *client);
void client_draw_table(struct client *client, struct model_topic *topic);
struct slice table_mode_name(const struct model_topic *topic);
struct slice client_draw_spec(struct client *client);
/* Mostly a record of a schema with that body, where the topic's table has schemas. */
struct slice client_frame_value(struct client *client, const struct model_topic *topic,
                                struct slice body);

/* offsets.c */
struct member_identity {
    struct slice member;
    struct slice instance;
    int32_t generation;
};

/* Commits to a few partitions, and gives the error; -1 when no answer came. */
int client_commit(struct client *client, struct member_identity membership);
/* A group with neither members nor offsets may be forgotten, and count generations anew. */
void client_make_group_last(struct client *client);
bool client_fetch_offsets(struct client *client, const struct model_topic *topic);

/* member.c: gives the error; -1 when no answer came. */
int client_leave(struct client *client, const struct model_group *group,
                 struct member_identity membership);

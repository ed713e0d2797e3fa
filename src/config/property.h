/* The table of properties. It also generates docs/configuration.md. */
#pragma once

#include "src/base/slice.h"
#include "src/base/writer.h"

/* The numbers are not stable: store and send names. */
enum property_id {
    PROPERTY_NONE,

    PROPERTY_DATA_DIRECTORY,
    PROPERTY_NODE_ID,
    PROPERTY_RACK,
    PROPERTY_KAFKA_API,
    PROPERTY_ADVERTISED_KAFKA_API,
    PROPERTY_ADMIN,
    PROPERTY_RPC_SERVER,
    PROPERTY_ADVERTISED_RPC_API,
    PROPERTY_SEED_SERVERS,
    PROPERTY_SCHEMA_REGISTRY_API,
    PROPERTY_PANDAPROXY_API,
    PROPERTY_LOG_LEVEL,       /* enum log_level */
    PROPERTY_WEIR_IO_BACKEND, /* enum io_backend */
    PROPERTY_SMP,
    PROPERTY_MEMORY,
    PROPERTY_OVERPROVISIONED,
    PROPERTY_DEVELOPER_MODE,
    PROPERTY_WEIR_JOURNAL_SIZE,
    PROPERTY_WEIR_DIRECT_WRITE_MIN_BYTES,
    PROPERTY_WEIR_CHECKPOINT_INTERVAL_MS,
    PROPERTY_WEIR_DIRECT_IO,
    PROPERTY_RAFT_HEARTBEAT_INTERVAL_MS,
    PROPERTY_ELECTION_TIMEOUT_MS,
    PROPERTY_WEIR_DISK_STALL_TIMEOUT_MS,
    PROPERTY_WEIR_DISK_WRITE_BYTES_PER_SECOND,
    PROPERTY_WEIR_DISK_CONCURRENT_READS,
    PROPERTY_WEIR_REACTOR_STALL_MS,
    PROPERTY_CRASH_LOOP_LIMIT,
    PROPERTY_RECOVERY_MODE_ENABLED,

    PROPERTY_CLUSTER_ID,
    PROPERTY_AUTO_CREATE_TOPICS_ENABLED,
    PROPERTY_DEFAULT_TOPIC_PARTITIONS,
    PROPERTY_DEFAULT_TOPIC_REPLICATIONS,
    PROPERTY_DELETE_TOPIC_ENABLE,
    PROPERTY_TOPIC_PARTITIONS_PER_SHARD,
    PROPERTY_KAFKA_REQUEST_MAX_BYTES,
    PROPERTY_KAFKA_CONNECTIONS_MAX,
    PROPERTY_KAFKA_CONNECTIONS_MAX_PER_IP,
    PROPERTY_KAFKA_CONNECTION_RATE_LIMIT,
    PROPERTY_MAX_KAFKA_THROTTLE_DELAY_MS,
    PROPERTY_FETCH_MAX_BYTES,
    PROPERTY_KAFKA_BATCH_MAX_BYTES,
    PROPERTY_WEIR_BATCH_MAX_DECOMPRESSED_BYTES,
    PROPERTY_FETCH_SESSION_EVICTION_TIMEOUT_MS,
    PROPERTY_LOG_CLEANUP_POLICY, /* enum cleanup_policy */
    PROPERTY_LOG_RETENTION_MS,
    PROPERTY_RETENTION_BYTES,
    PROPERTY_LOG_SEGMENT_SIZE,
    PROPERTY_LOG_SEGMENT_SIZE_MIN,
    PROPERTY_LOG_SEGMENT_MS,
    PROPERTY_LOG_SEGMENT_MS_MIN,
    PROPERTY_LOG_COMPACTION_INTERVAL_MS,
    PROPERTY_MIN_CLEANABLE_DIRTY_RATIO,
    PROPERTY_MIN_COMPACTION_LAG_MS,
    PROPERTY_MAX_COMPACTION_LAG_MS,
    PROPERTY_TOMBSTONE_RETENTION_MS,
    PROPERTY_STORAGE_COMPACTION_KEY_MAP_MEMORY,
    PROPERTY_LOG_COMPRESSION_TYPE,
    PROPERTY_LOG_MESSAGE_TIMESTAMP_TYPE, /* enum timestamp_choice */
    PROPERTY_LOG_MESSAGE_TIMESTAMP_AFTER_MAX_MS,
    PROPERTY_LOG_MESSAGE_TIMESTAMP_BEFORE_MAX_MS,
    PROPERTY_STORAGE_MIN_FREE_BYTES,
    PROPERTY_WRITE_CACHING_DEFAULT, /* enum write_caching */
    PROPERTY_RAFT_REPLICA_MAX_FLUSH_DELAY_MS,
    PROPERTY_RAFT_REPLICA_MAX_PENDING_FLUSH_BYTES,
    PROPERTY_RAFT_LEARNER_RECOVERY_RATE,
    PROPERTY_ENABLE_RACK_AWARENESS,
    PROPERTY_DEFAULT_LEADERS_PREFERENCE,
    PROPERTY_ENABLE_LEADER_BALANCER,
    PROPERTY_LEADER_BALANCER_IDLE_TIMEOUT,
    PROPERTY_PARTITION_AUTOBALANCING_MODE, /* enum autobalancing_mode */
    PROPERTY_PARTITION_AUTOBALANCING_NODE_AVAILABILITY_TIMEOUT_SEC,
    PROPERTY_PARTITION_AUTOBALANCING_MAX_DISK_USAGE_PERCENT,
    PROPERTY_PARTITION_AUTOBALANCING_CONCURRENT_MOVES,
    PROPERTY_CORE_BALANCING_CONTINUOUS,
    PROPERTY_FEATURES_AUTO_FINALIZATION,
    PROPERTY_WEIR_SCRUB_BYTES_PER_SECOND,
    PROPERTY_WEIR_CONTROLLER_SNAPSHOT_ENTRIES,
    PROPERTY_ENABLE_IDEMPOTENCE,
    PROPERTY_MAX_CONCURRENT_PRODUCER_IDS,
    PROPERTY_TRANSACTIONAL_ID_EXPIRATION_MS,
    PROPERTY_ENABLE_TRANSACTIONS,
    PROPERTY_TRANSACTION_COORDINATOR_PARTITIONS,
    PROPERTY_TRANSACTION_MAX_TIMEOUT_MS,
    PROPERTY_MAX_TRANSACTIONS_PER_COORDINATOR,
    PROPERTY_GROUP_TOPIC_PARTITIONS,
    PROPERTY_GROUP_INITIAL_REBALANCE_DELAY,
    PROPERTY_GROUP_MIN_SESSION_TIMEOUT_MS,
    PROPERTY_GROUP_MAX_SESSION_TIMEOUT_MS,
    PROPERTY_GROUP_CONSUMER_SESSION_TIMEOUT_MS,
    PROPERTY_GROUP_CONSUMER_HEARTBEAT_INTERVAL_MS,
    PROPERTY_GROUP_OFFSET_RETENTION_SEC,
    PROPERTY_GROUP_OFFSET_RETENTION_CHECK_MS,
    PROPERTY_WEIR_OFFSET_METADATA_MAX_BYTES,

    /* The durations among these may reach INT64_MAX, so keep them in milliseconds and subtract. */
    TOPIC_CLEANUP_POLICY, /* enum cleanup_policy */
    TOPIC_RETENTION_MS,
    TOPIC_RETENTION_BYTES,
    TOPIC_SEGMENT_BYTES,
    TOPIC_SEGMENT_MS,
    TOPIC_MIN_CLEANABLE_DIRTY_RATIO,
    TOPIC_MIN_COMPACTION_LAG_MS,
    TOPIC_MAX_COMPACTION_LAG_MS,
    TOPIC_DELETE_RETENTION_MS,
    TOPIC_MAX_MESSAGE_BYTES,
    TOPIC_COMPRESSION_TYPE,
    TOPIC_MESSAGE_TIMESTAMP_TYPE, /* enum timestamp_choice */
    TOPIC_MESSAGE_TIMESTAMP_AFTER_MAX_MS,
    TOPIC_MESSAGE_TIMESTAMP_BEFORE_MAX_MS,
    TOPIC_MIN_INSYNC_REPLICAS,
    TOPIC_WRITE_CACHING, /* enum write_caching */
    TOPIC_LEADERS_PREFERENCE,
    TOPIC_FLUSH_MS,
    TOPIC_FLUSH_BYTES,
    TOPIC_COMPRESSION_GZIP_LEVEL,
    TOPIC_COMPRESSION_LZ4_LEVEL,
    TOPIC_COMPRESSION_ZSTD_LEVEL,
    TOPIC_MAX_DECOMPRESSED_MESSAGE_BYTES,
    TOPIC_UNCLEAN_LEADER_ELECTION_ENABLE,
    TOPIC_FLUSH_MESSAGES,
    TOPIC_LEADER_REPLICATION_THROTTLED_REPLICAS,
    TOPIC_FOLLOWER_REPLICATION_THROTTLED_REPLICAS,
    TOPIC_SEGMENT_JITTER_MS,
    TOPIC_SEGMENT_INDEX_BYTES,
    TOPIC_INDEX_INTERVAL_BYTES,
    TOPIC_FILE_DELETE_DELAY_MS,
    TOPIC_PREALLOCATE,
    TOPIC_REMOTE_STORAGE_ENABLE,
    TOPIC_LOCAL_RETENTION_MS,
    TOPIC_LOCAL_RETENTION_BYTES,
    TOPIC_REMOTE_LOG_COPY_DISABLE,
    TOPIC_REMOTE_LOG_DELETE_ON_DISABLE,
    TOPIC_REMOTE_COPY_LAG_MS,
    TOPIC_REMOTE_COPY_LAG_BYTES,
    TOPIC_ERRORS_DEADLETTERQUEUE_GROUP_ENABLE,

    GROUP_CONSUMER_SESSION_TIMEOUT_MS,
    GROUP_CONSUMER_HEARTBEAT_INTERVAL_MS,

    PROPERTY_COUNT,
};

enum cleanup_policy {
    CLEANUP_COMPACT = 1 << 0,
    CLEANUP_DELETE = 1 << 1,
};

enum write_caching {
    WRITE_CACHING_OFF,
    WRITE_CACHING_ON,
    WRITE_CACHING_DISABLED, /* for the cluster: off whatever a topic says */
};

enum timestamp_choice {
    TIMESTAMP_CHOICE_CREATE_TIME,
    TIMESTAMP_CHOICE_LOG_APPEND_TIME,
};

enum {
    PROPERTY_UNLIMITED = -1,
    RATIO_ONE = 1000000000,
};

enum io_backend {
    IO_BACKEND_AUTOMATIC,
    IO_BACKEND_URING,
    IO_BACKEND_EPOLL,
};

enum property_scope {
    SCOPE_NODE = 1,
    SCOPE_CLUSTER,
    SCOPE_TOPIC,
    SCOPE_GROUP,
};

enum autobalancing_mode {
    AUTOBALANCING_CONTINUOUS,
    AUTOBALANCING_NODE_ADD,
    AUTOBALANCING_OFF,
};

enum property_type {
    /* Read with config_integer, or config_boolean. */
    TYPE_BOOLEAN,
    TYPE_INTEGER,
    TYPE_SIZE,    /* an integer that may be written with a unit */
    TYPE_RATIO,   /* from 0 to 1, as a number of billionths */
    TYPE_CHOICE,  /* an index into `choices` */
    TYPE_CHOICES, /* one bit for each of `choices`; at least one is set */
    /* Read with config_string. */
    TYPE_STRING,
    /* Read with config_endpoints. A value has at least one, except for TYPE_ADDRESSES. */
    TYPE_ADDRESS,
    TYPE_ADDRESSES,
    TYPE_LISTENERS, /* with distinct names */
};

/* The config types of DescribeConfigs, with their numbers on the wire. */
enum property_wire_type {
    WIRE_TYPE_BOOLEAN = 1,
    WIRE_TYPE_STRING = 2,
    WIRE_TYPE_INT = 3,
    WIRE_TYPE_LONG = 5,
    WIRE_TYPE_DOUBLE = 6,
    WIRE_TYPE_LIST = 7,
};

struct endpoint {
    char name[64];  /* the listener's; may be empty */
    char host[256]; /* a name or a literal, without brackets */
    uint16_t port;
};

struct property {
    const char *name;
    enum property_scope scope;
    enum property_type type;
    /* For a topic's or a group's: the cluster property that gives its value when it is not set. */
    enum property_id fallback;

    int64_t default_integer;
    const char *default_string;
    /* Its port also completes an address that is given without one. */
    const struct endpoint *default_endpoint;
    /* When not NULL there is no default value, and this says what holds instead. */
    const char *when_unset;

    int64_t minimum;
    int64_t maximum;
    bool may_be_unlimited;      /* PROPERTY_UNLIMITED is allowed beside the range */
    const char *const *choices; /* ends with NULL */
    /* For a string with a form of its own: the test of it, and the words for it. */
    bool (*has_form)(struct slice text);
    const char *form;
    /* An address of something that this version does not serve. */
    bool is_unserved;
    const char *help;
};

const struct property *property_get(enum property_id id);
/* PROPERTY_NONE when the scope has no such name. */
enum property_id property_find(enum property_scope scope, struct slice name);
/* The scope's next property in the table, or PROPERTY_NONE. */
enum property_id property_next(enum property_scope scope, enum property_id after);
const char *property_scope_name(enum property_scope scope);
enum property_wire_type property_wire_type(enum property_id id);
/* Appends what the property accepts, such as "a whole number from 1 to 100". */
void property_describe_values(enum property_id id, struct writer *text);

#define PROPERTY_FOR_EACH(id, scope)                                                               \
    for (enum property_id id = property_next(scope, PROPERTY_NONE); (id) != PROPERTY_NONE;         \
         (id) = property_next(scope, id))

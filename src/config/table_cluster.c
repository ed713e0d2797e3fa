/* The cluster's properties of topics, replication, groups and transactions. */
#include "src/config/table.h"

static const char *const caching_defaults[] = {"false", "true", "disabled", NULL};
static const char *const autobalancing_modes[] = {"continuous", "node_add", "off", NULL};
static const char *const validation_modes[] = {"compat", "redpanda", "none", NULL};

const struct property cluster_properties[PROPERTY_COUNT] = {
    [PROPERTY_CLUSTER_ID] =
        {
            CLUSTER("cluster_id", TYPE_STRING),
            RANGE(1, 255),
            .when_unset = "generated",
            .help = "The cluster id that clients see.",
        },
    [PROPERTY_AUTO_CREATE_TOPICS_ENABLED] =
        {
            CLUSTER("auto_create_topics_enabled", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "Creates a topic when a client that allows it first asks for its metadata.",
        },
    [PROPERTY_DEFAULT_TOPIC_PARTITIONS] =
        {
            CLUSTER("default_topic_partitions", TYPE_INTEGER),
            DEFAULT(1),
            RANGE(1, 1000000),
            .help = "Partitions of a topic created without a count.",
        },
    [PROPERTY_DEFAULT_TOPIC_REPLICATIONS] =
        {
            CLUSTER("default_topic_replications", TYPE_INTEGER),
            RANGE(1, INT16_MAX),
            .when_unset = "3 with three members or more, else 1",
            .help = "Replicas of a topic created without a replication factor.",
        },
    [PROPERTY_DELETE_TOPIC_ENABLE] =
        {
            CLUSTER("delete_topic_enable", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "Allows deleting topics.",
        },
    [PROPERTY_TOPIC_PARTITIONS_PER_SHARD] =
        {
            CLUSTER("topic_partitions_per_shard", TYPE_INTEGER),
            DEFAULT(50000),
            RANGE(1, 1000000),
            .help = "New partitions are refused beyond this many for each shard.",
        },
    [PROPERTY_KAFKA_REQUEST_MAX_BYTES] =
        {
            CLUSTER("kafka_request_max_bytes", TYPE_SIZE),
            DEFAULT(100 * MIB),
            RANGE(KIB, GIB),
            .help = "A larger request closes its connection.",
        },
    [PROPERTY_KAFKA_CONNECTIONS_MAX] =
        {
            CLUSTER("kafka_connections_max", TYPE_INTEGER),
            DEFAULT(PROPERTY_UNLIMITED),
            UNLIMITED_OR_FROM(1),
            .help = "Kafka connections to one broker. Further ones are closed.",
        },
    [PROPERTY_KAFKA_CONNECTIONS_MAX_PER_IP] =
        {
            CLUSTER("kafka_connections_max_per_ip", TYPE_INTEGER),
            DEFAULT(PROPERTY_UNLIMITED),
            UNLIMITED_OR_FROM(1),
            .help = "The same, from one address.",
        },
    [PROPERTY_KAFKA_CONNECTION_RATE_LIMIT] =
        {
            CLUSTER("kafka_connection_rate_limit", TYPE_INTEGER),
            DEFAULT(PROPERTY_UNLIMITED),
            UNLIMITED_OR_FROM(1),
            .help = "New Kafka connections a second to one broker. Further ones wait.",
        },
    [PROPERTY_MAX_KAFKA_THROTTLE_DELAY_MS] =
        {
            CLUSTER("max_kafka_throttle_delay_ms", TYPE_INTEGER),
            DEFAULT(30000),
            RANGE(0, HOUR_MS),
            .help = "The longest that a client over its quota waits for one request.",
        },
    [PROPERTY_FETCH_MAX_BYTES] =
        {
            CLUSTER("fetch_max_bytes", TYPE_SIZE),
            DEFAULT(55 * MIB),
            RANGE(KIB, GIB),
            .help = "Bounds the records in one fetch response. Its first batch is sent even when "
                    "larger.",
        },
    [PROPERTY_KAFKA_BATCH_MAX_BYTES] =
        {
            CLUSTER("kafka_batch_max_bytes", TYPE_SIZE),
            DEFAULT(MIB),
            RANGE(0, INT32_MAX),
            .help = "The default of max.message.bytes.",
        },
    [PROPERTY_WEIR_BATCH_MAX_DECOMPRESSED_BYTES] =
        {
            CLUSTER("weir_batch_max_decompressed_bytes", TYPE_SIZE),
            DEFAULT(64 * MIB),
            RANGE(KIB, GIB),
            .help = "A compressed batch that expands to more is refused.",
        },
    [PROPERTY_FETCH_SESSION_EVICTION_TIMEOUT_MS] =
        {
            CLUSTER("fetch_session_eviction_timeout_ms", TYPE_INTEGER),
            DEFAULT(MINUTE_MS),
            RANGE(1, INT32_MAX),
            .help = "A fetch session that is idle this long may be dropped.",
        },
    [PROPERTY_LOG_CLEANUP_POLICY] =
        {
            CLUSTER("log_cleanup_policy", TYPE_CHOICES),
            .choices = cleanup_policies,
            DEFAULT(CLEANUP_DELETE),
            .help = "The default of cleanup.policy.",
        },
    [PROPERTY_LOG_RETENTION_MS] =
        {
            CLUSTER("log_retention_ms", TYPE_INTEGER),
            DEFAULT(7 * DAY_MS),
            UNLIMITED_OR_FROM(0),
            .help = "The default of retention.ms.",
        },
    [PROPERTY_RETENTION_BYTES] =
        {
            CLUSTER("retention_bytes", TYPE_SIZE),
            DEFAULT(PROPERTY_UNLIMITED),
            UNLIMITED_OR_FROM(0),
            .help = "The default of retention.bytes.",
        },
    [PROPERTY_LOG_SEGMENT_SIZE] =
        {
            CLUSTER("log_segment_size", TYPE_SIZE),
            DEFAULT(128 * MIB),
            RANGE(16 * KIB, INT32_MAX),
            .help = "The default of segment.bytes.",
        },
    [PROPERTY_LOG_SEGMENT_SIZE_MIN] =
        {
            CLUSTER("log_segment_size_min", TYPE_SIZE),
            DEFAULT(MIB),
            RANGE(16 * KIB, INT32_MAX),
            .help = "A smaller segment.bytes counts as this.",
        },
    [PROPERTY_LOG_SEGMENT_MS] =
        {
            CLUSTER("log_segment_ms", TYPE_INTEGER),
            DEFAULT(14 * DAY_MS),
            UNLIMITED_OR_FROM(1),
            .help = "The default of segment.ms.",
        },
    [PROPERTY_LOG_SEGMENT_MS_MIN] =
        {
            CLUSTER("log_segment_ms_min", TYPE_INTEGER),
            DEFAULT(10 * MINUTE_MS),
            RANGE(0, DECADE_MS),
            .help = "A smaller segment.ms counts as this.",
        },
    [PROPERTY_LOG_COMPACTION_INTERVAL_MS] =
        {
            CLUSTER("log_compaction_interval_ms", TYPE_INTEGER),
            DEFAULT(10000),
            RANGE(1, INT32_MAX),
            .help = "The time between checks for retention and compaction.",
        },
    [PROPERTY_MIN_CLEANABLE_DIRTY_RATIO] =
        {
            CLUSTER("min_cleanable_dirty_ratio", TYPE_RATIO),
            DEFAULT(RATIO_ONE / 2),
            .help = "The default of min.cleanable.dirty.ratio.",
        },
    [PROPERTY_MIN_COMPACTION_LAG_MS] =
        {
            CLUSTER("min_compaction_lag_ms", TYPE_INTEGER),
            RANGE(0, INT64_MAX),
            .help = "The default of min.compaction.lag.ms.",
        },
    [PROPERTY_MAX_COMPACTION_LAG_MS] =
        {
            CLUSTER("max_compaction_lag_ms", TYPE_INTEGER),
            DEFAULT(INT64_MAX),
            RANGE(1, INT64_MAX),
            .help = "The default of max.compaction.lag.ms.",
        },
    [PROPERTY_TOMBSTONE_RETENTION_MS] =
        {
            CLUSTER("tombstone_retention_ms", TYPE_INTEGER),
            DEFAULT(DAY_MS),
            UNLIMITED_OR_FROM(0),
            .help = "The default of delete.retention.ms.",
        },
    [PROPERTY_STORAGE_COMPACTION_KEY_MAP_MEMORY] =
        {
            CLUSTER("storage_compaction_key_map_memory", TYPE_SIZE),
            DEFAULT(128 * MIB),
            RANGE(KIB, 64 * GIB),
            .help = "What a shard's compaction may use for keys, at 32 bytes each, and at most "
                    "1/16 of its budget. More keys take more passes.",
        },
    [PROPERTY_LOG_COMPRESSION_TYPE] =
        {
            CLUSTER("log_compression_type", TYPE_CHOICE),
            .choices = compression_types,
            .help = "The default of compression.type.",
        },
    [PROPERTY_LOG_MESSAGE_TIMESTAMP_TYPE] =
        {
            CLUSTER("log_message_timestamp_type", TYPE_CHOICE),
            .choices = timestamp_types,
            .help = "The default of message.timestamp.type.",
        },
    [PROPERTY_LOG_MESSAGE_TIMESTAMP_AFTER_MAX_MS] =
        {
            CLUSTER("log_message_timestamp_after_max_ms", TYPE_INTEGER),
            DEFAULT(HOUR_MS),
            RANGE(0, INT64_MAX),
            .help = "The default of message.timestamp.after.max.ms.",
        },
    [PROPERTY_LOG_MESSAGE_TIMESTAMP_BEFORE_MAX_MS] =
        {
            CLUSTER("log_message_timestamp_before_max_ms", TYPE_INTEGER),
            DEFAULT(INT64_MAX / MILLISECOND),
            RANGE(0, INT64_MAX),
            .help = "The default of message.timestamp.before.max.ms.",
        },
    [PROPERTY_STORAGE_MIN_FREE_BYTES] =
        {
            CLUSTER("storage_min_free_bytes", TYPE_SIZE),
            DEFAULT(256 * MIB),
            RANGE(0, INT64_MAX / 2),
            .help = "Produce is refused while the disk has less free. Reads, deletes and retention "
                    "go on.",
        },
    [PROPERTY_WRITE_CACHING_DEFAULT] =
        {
            CLUSTER("write_caching_default", TYPE_CHOICE),
            .choices = caching_defaults,
            .help = "The default of write.caching. With disabled, no topic caches writes.",
        },
    [PROPERTY_RAFT_REPLICA_MAX_FLUSH_DELAY_MS] =
        {
            CLUSTER("raft_replica_max_flush_delay_ms", TYPE_INTEGER),
            DEFAULT(100),
            RANGE(1, INT64_MAX),
            .help = "The default of flush.ms.",
        },
    [PROPERTY_RAFT_REPLICA_MAX_PENDING_FLUSH_BYTES] =
        {
            CLUSTER("raft_replica_max_pending_flush_bytes", TYPE_SIZE),
            DEFAULT(256 * KIB),
            RANGE(0, INT64_MAX),
            .help = "The default of flush.bytes.",
        },
    [PROPERTY_RAFT_LEARNER_RECOVERY_RATE] =
        {
            CLUSTER("raft_learner_recovery_rate", TYPE_SIZE),
            DEFAULT(100 * MIB),
            RANGE(KIB, 1024 * GIB),
            .help = "The bytes a second that a node sends to replicas that are being added.",
        },
    [PROPERTY_ENABLE_RACK_AWARENESS] =
        {
            CLUSTER("enable_rack_awareness", TYPE_BOOLEAN),
            .help = "Spreads replicas and the controller's voters over racks, and allows pinning "
                    "leaders.",
        },
    [PROPERTY_DEFAULT_LEADERS_PREFERENCE] =
        {
            CLUSTER("default_leaders_preference", TYPE_STRING),
            .default_string = "none",
            PREFERENCE,
            .help = "The default of redpanda.leaders.preference, for the internal topics too.",
        },
    [PROPERTY_ENABLE_LEADER_BALANCER] =
        {
            CLUSTER("enable_leader_balancer", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "Spreads each topic's leaders evenly. Pinning and maintenance work without it.",
        },
    [PROPERTY_LEADER_BALANCER_IDLE_TIMEOUT] =
        {
            CLUSTER("leader_balancer_idle_timeout", TYPE_INTEGER),
            DEFAULT(2 * MINUTE_MS),
            RANGE(1, DECADE_MS),
            .help = "Milliseconds between looks at how even leaders are, while no broker comes or "
                    "goes.",
        },
    [PROPERTY_PARTITION_AUTOBALANCING_MODE] =
        {
            CLUSTER("partition_autobalancing_mode", TYPE_CHOICE),
            .choices = autobalancing_modes,
            .help = "With node_add, replicas spread to new brokers. With continuous, they also "
                    "leave absent brokers, full disks and wrong racks.",
        },
    [PROPERTY_PARTITION_AUTOBALANCING_NODE_AVAILABILITY_TIMEOUT_SEC] =
        {
            CLUSTER("partition_autobalancing_node_availability_timeout_sec", TYPE_INTEGER),
            DEFAULT(900),
            RANGE(1, INT32_MAX),
            .help = "A broker that is down this long is absent: others take its vote in the "
                    "controller, and its replicas.",
        },
    [PROPERTY_PARTITION_AUTOBALANCING_MAX_DISK_USAGE_PERCENT] =
        {
            CLUSTER("partition_autobalancing_max_disk_usage_percent", TYPE_INTEGER),
            DEFAULT(80),
            RANGE(5, 100),
            .help = "Replicas leave a disk that is fuller, for one that is at least 5 under it.",
        },
    [PROPERTY_PARTITION_AUTOBALANCING_CONCURRENT_MOVES] =
        {
            CLUSTER("partition_autobalancing_concurrent_moves", TYPE_INTEGER),
            DEFAULT(50),
            RANGE(1, 100000),
            .help = "The balancer begins no move while so many are in progress.",
        },
    [PROPERTY_CORE_BALANCING_CONTINUOUS] =
        {
            CLUSTER("core_balancing_continuous", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "Keeps the numbers of replicas on a broker's shards even.",
        },
    [PROPERTY_FEATURES_AUTO_FINALIZATION] =
        {
            CLUSTER("features_auto_finalization", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "Finalizes an upgrade as soon as every broker runs the newer build. Until "
                    "then they can go back.",
        },
    [PROPERTY_WEIR_SCRUB_BYTES_PER_SECOND] =
        {
            CLUSTER("weir_scrub_bytes_per_second", TYPE_SIZE),
            DEFAULT(2 * MIB),
            RANGE(KIB, 1024 * GIB),
            .help = "How fast a node reads its own logs in the background, looking for damage.",
        },
    [PROPERTY_WEIR_CONTROLLER_SNAPSHOT_ENTRIES] =
        {
            CLUSTER("weir_controller_snapshot_entries", TYPE_INTEGER),
            DEFAULT(1000),
            RANGE(1, INT32_MAX),
            .help = "After this many entries, a snapshot replaces the controller's log.",
        },
    [PROPERTY_ENABLE_IDEMPOTENCE] =
        {
            CLUSTER("enable_idempotence", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "Allows idempotent producers.",
        },
    [PROPERTY_MAX_CONCURRENT_PRODUCER_IDS] =
        {
            CLUSTER("max_concurrent_producer_ids", TYPE_INTEGER),
            DEFAULT(100000),
            RANGE(1, INT32_MAX),
            .help = "Idempotent producers that a partition remembers. Beyond that it forgets the "
                    "one idle longest.",
        },
    [PROPERTY_TRANSACTIONAL_ID_EXPIRATION_MS] =
        {
            CLUSTER("transactional_id_expiration_ms", TYPE_INTEGER),
            DEFAULT(7 * DAY_MS),
            RANGE(1, DECADE_MS),
            .help = "A transactional id, or a partition's producer, that is idle this long is "
                    "forgotten.",
        },
    [PROPERTY_ENABLE_SHADOW_LINKING] =
        {
            CLUSTER("enable_shadow_linking", TYPE_BOOLEAN),
            DEFAULT(false),
            .help = "Lets this cluster be the standby of others. Without it, links are paused, and "
                    "can still be failed over. A source does not need it.",
        },
    [PROPERTY_ENABLE_TRANSACTIONS] =
        {
            CLUSTER("enable_transactions", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "Without it, producers with a transactional id are refused.",
        },
    [PROPERTY_TRANSACTION_COORDINATOR_PARTITIONS] =
        {
            CLUSTER("transaction_coordinator_partitions", TYPE_INTEGER),
            DEFAULT(50),
            RANGE(1, 10000),
            .help = "Partitions that `__transaction_state` is created with.",
        },
    [PROPERTY_TRANSACTION_MAX_TIMEOUT_MS] =
        {
            CLUSTER("transaction_max_timeout_ms", TYPE_INTEGER),
            DEFAULT(15 * MINUTE_MS),
            RANGE(1, INT32_MAX),
            .help = "The longest transaction.timeout.ms that a producer may ask for.",
        },
    [PROPERTY_MAX_TRANSACTIONS_PER_COORDINATOR] =
        {
            CLUSTER("max_transactions_per_coordinator", TYPE_INTEGER),
            DEFAULT(10000),
            RANGE(1, INT32_MAX),
            .help = "Transactional ids in one partition of `__transaction_state`. Beyond it, the "
                    "one idle longest is forgotten.",
        },
    [PROPERTY_GROUP_TOPIC_PARTITIONS] =
        {
            CLUSTER("group_topic_partitions", TYPE_INTEGER),
            DEFAULT(16),
            RANGE(1, 10000),
            .help = "Partitions that `__consumer_offsets` is created with.",
        },
    [PROPERTY_GROUP_INITIAL_REBALANCE_DELAY] =
        {
            CLUSTER("group_initial_rebalance_delay", TYPE_INTEGER),
            DEFAULT(3000),
            RANGE(0, INT32_MAX),
            .help = "Milliseconds that an empty group waits for more members before it first "
                    "assigns partitions.",
        },
    [PROPERTY_GROUP_MIN_SESSION_TIMEOUT_MS] =
        {
            CLUSTER("group_min_session_timeout_ms", TYPE_INTEGER),
            DEFAULT(6000),
            RANGE(1, INT32_MAX),
            .help = "The shortest session timeout that a consumer may ask for.",
        },
    [PROPERTY_GROUP_MAX_SESSION_TIMEOUT_MS] =
        {
            CLUSTER("group_max_session_timeout_ms", TYPE_INTEGER),
            DEFAULT(300000),
            RANGE(1, INT32_MAX),
            .help = "The longest session timeout that a consumer may ask for.",
        },
    [PROPERTY_GROUP_CONSUMER_SESSION_TIMEOUT_MS] =
        {
            CLUSTER("group_consumer_session_timeout_ms", TYPE_INTEGER),
            DEFAULT(45000),
            RANGE(10, INT32_MAX),
            .help = "How long a member with `group.protocol=consumer` may go without a heartbeat.",
        },
    [PROPERTY_GROUP_CONSUMER_HEARTBEAT_INTERVAL_MS] =
        {
            CLUSTER("group_consumer_heartbeat_interval_ms", TYPE_INTEGER),
            DEFAULT(5000),
            RANGE(1, INT32_MAX),
            .help = "How often such a member is told to send one; at most half its session.",
        },
    [PROPERTY_GROUP_OFFSET_RETENTION_SEC] =
        {
            CLUSTER("group_offset_retention_sec", TYPE_INTEGER),
            DEFAULT(604800),
            RANGE(1, INT32_MAX),
            .help = "How long a committed offset that no member uses is kept.",
        },
    [PROPERTY_GROUP_OFFSET_RETENTION_CHECK_MS] =
        {
            CLUSTER("group_offset_retention_check_ms", TYPE_INTEGER),
            DEFAULT(600000),
            RANGE(10, INT32_MAX),
            .help = "How often a group's offsets are checked for expiry, and how long an empty "
                    "group without offsets is kept.",
        },
    [PROPERTY_WEIR_OFFSET_METADATA_MAX_BYTES] =
        {
            CLUSTER("weir_offset_metadata_max_bytes", TYPE_SIZE),
            DEFAULT(4096),
            RANGE(0, INT16_MAX),
            .help = "The longest metadata of a committed offset.",
        },
    [PROPERTY_ENABLE_SCHEMA_ID_VALIDATION] =
        {
            CLUSTER("enable_schema_id_validation", TYPE_CHOICE),
            .choices = validation_modes,
            .help = "With none, no topic's schema ids are checked, whatever it says. The other two "
                    "are the same.",
        },
    [PROPERTY_SCHEMA_REGISTRY_ALWAYS_NORMALIZE] =
        {
            CLUSTER("schema_registry_always_normalize", TYPE_BOOLEAN),
            .help = "Whether every schema is normalized, whatever a request or a config says.",
        },
};

/* The properties of topics and of groups. */
#include "src/base/uuid.h"
#include "src/config/table.h"

static const char *const only_false[] = {"false", NULL};
static const char *const caching_choices[] = {"false", "true", NULL};
static const char *const name_strategies[] = {
    "TopicNameStrategy",
    "RecordNameStrategy",
    "TopicRecordNameStrategy",
    "io.confluent.kafka.serializers.subject.TopicNameStrategy",
    "io.confluent.kafka.serializers.subject.RecordNameStrategy",
    "io.confluent.kafka.serializers.subject.TopicRecordNameStrategy",
    NULL};

static bool is_uuid(struct slice text)
{
    struct uuid uuid;
    return uuid_parse(text, &uuid) && !uuid_is_zero(uuid);
}

const struct property topic_properties[PROPERTY_COUNT] = {
    [TOPIC_CLEANUP_POLICY] =
        {
            TOPIC("cleanup.policy", TYPE_CHOICES, PROPERTY_LOG_CLEANUP_POLICY),
            .choices = cleanup_policies,
            .help = "`delete` applies retention. `compact` requires a key in every record, and "
                    "removes those that a later one with the same key supersedes. With neither, "
                    "every record stays.",
        },
    [TOPIC_RETENTION_MS] =
        {
            TOPIC("retention.ms", TYPE_INTEGER, PROPERTY_LOG_RETENTION_MS),
            UNLIMITED_OR_FROM(0),
            .help = "A segment is deleted once its newest record is this old.",
        },
    [TOPIC_RETENTION_BYTES] =
        {
            TOPIC("retention.bytes", TYPE_SIZE, PROPERTY_RETENTION_BYTES),
            UNLIMITED_OR_FROM(0),
            .help = "A partition's oldest segments are deleted as long as this much remains.",
        },
    [TOPIC_SEGMENT_BYTES] =
        {
            TOPIC("segment.bytes", TYPE_SIZE, PROPERTY_LOG_SEGMENT_SIZE),
            RANGE(1, INT32_MAX),
            .help = "The size at which a segment closes, and no less than log_segment_size_min.",
        },
    [TOPIC_SEGMENT_MS] =
        {
            TOPIC("segment.ms", TYPE_INTEGER, PROPERTY_LOG_SEGMENT_MS),
            UNLIMITED_OR_FROM(1),
            .help = "The age at which a segment closes, and no less than log_segment_ms_min.",
        },
    [TOPIC_MIN_CLEANABLE_DIRTY_RATIO] =
        {
            TOPIC("min.cleanable.dirty.ratio", TYPE_RATIO, PROPERTY_MIN_CLEANABLE_DIRTY_RATIO),
            .help = "Compaction begins once this share of the closed segments has never been "
                    "compacted.",
        },
    [TOPIC_MIN_COMPACTION_LAG_MS] =
        {
            TOPIC("min.compaction.lag.ms", TYPE_INTEGER, PROPERTY_MIN_COMPACTION_LAG_MS),
            RANGE(0, INT64_MAX),
            .help = "A segment with a record newer than this is not compacted. Only a shadow link "
                    "can lift it above the topic's own max.compaction.lag.ms, which a restore "
                    "then leaves out.",
        },
    [TOPIC_MAX_COMPACTION_LAG_MS] =
        {
            TOPIC("max.compaction.lag.ms", TYPE_INTEGER, PROPERTY_MAX_COMPACTION_LAG_MS),
            RANGE(1, INT64_MAX),
            .help = "A segment this old is closed and compacted, whatever the dirty ratio.",
        },
    [TOPIC_DELETE_RETENTION_MS] =
        {
            TOPIC("delete.retention.ms", TYPE_INTEGER, PROPERTY_TOMBSTONE_RETENTION_MS),
            UNLIMITED_OR_FROM(0),
            .help = "How long a tombstone or a transaction marker stays after every replica has "
                    "compacted past it.",
        },
    [TOPIC_MAX_MESSAGE_BYTES] =
        {
            TOPIC("max.message.bytes", TYPE_SIZE, PROPERTY_KAFKA_BATCH_MAX_BYTES),
            RANGE(0, INT32_MAX),
            .help = "The largest record batch, measured as it was sent.",
        },
    [TOPIC_COMPRESSION_TYPE] =
        {
            TOPIC("compression.type", TYPE_CHOICE, PROPERTY_LOG_COMPRESSION_TYPE),
            .choices = compression_types,
            .help = "The codec that batches are stored in. Any but `producer` costs the broker CPU "
                    "for those that come in another.",
        },
    [TOPIC_MESSAGE_TIMESTAMP_TYPE] =
        {
            TOPIC("message.timestamp.type", TYPE_CHOICE, PROPERTY_LOG_MESSAGE_TIMESTAMP_TYPE),
            .choices = timestamp_types,
            .help = "Whether records carry the producer's time or the broker's.",
        },
    [TOPIC_MESSAGE_TIMESTAMP_AFTER_MAX_MS] =
        {
            TOPIC("message.timestamp.after.max.ms", TYPE_INTEGER,
                  PROPERTY_LOG_MESSAGE_TIMESTAMP_AFTER_MAX_MS),
            RANGE(0, INT64_MAX),
            .help = "Under CreateTime, a record further ahead of the broker's clock is refused.",
        },
    [TOPIC_MESSAGE_TIMESTAMP_BEFORE_MAX_MS] =
        {
            TOPIC("message.timestamp.before.max.ms", TYPE_INTEGER,
                  PROPERTY_LOG_MESSAGE_TIMESTAMP_BEFORE_MAX_MS),
            RANGE(0, INT64_MAX),
            .help = "Under CreateTime, a record further behind the broker's clock is refused.",
        },
    [TOPIC_MIN_INSYNC_REPLICAS] =
        {
            TOPIC("min.insync.replicas", TYPE_INTEGER, PROPERTY_NONE),
            DEFAULT(1),
            RANGE(1, INT32_MAX),
            .help = "Accepted for Kafka's tools. It has no meaning under Raft, where acks=all "
                    "always waits for a majority.",
        },
    [TOPIC_WRITE_CACHING] =
        {
            TOPIC("write.caching", TYPE_CHOICE, PROPERTY_WRITE_CACHING_DEFAULT),
            .choices = caching_choices,
            .help = "Answers acks=all, and serves consumers, once a majority holds the batch in "
                    "memory. One crash can then lose acknowledged records. Internal topics ignore "
                    "it.",
        },
    [TOPIC_LEADERS_PREFERENCE] =
        {
            TOPIC("redpanda.leaders.preference", TYPE_STRING, PROPERTY_DEFAULT_LEADERS_PREFERENCE),
            PREFERENCE,
            .help = "The racks whose brokers should lead. It needs enable_rack_awareness.",
        },
    [TOPIC_FLUSH_MS] =
        {
            TOPIC("flush.ms", TYPE_INTEGER, PROPERTY_RAFT_REPLICA_MAX_FLUSH_DELAY_MS),
            RANGE(0, INT64_MAX),
            .help = "Under write.caching, the longest that a batch waits for its flush to begin.",
        },
    [TOPIC_FLUSH_BYTES] =
        {
            TOPIC("flush.bytes", TYPE_SIZE, PROPERTY_RAFT_REPLICA_MAX_PENDING_FLUSH_BYTES),
            RANGE(0, INT64_MAX),
            .help = "Under write.caching, a flush begins once this much waits for one.",
        },
    [TOPIC_STORAGE_MODE] =
        {
            TOPIC("redpanda.storage.mode", TYPE_CHOICE, PROPERTY_DEFAULT_REDPANDA_STORAGE_MODE),
            .choices = storage_modes,
            .help = "`local` keeps records on disk, `tiered` moves old ones to the bucket, and "
                    "`cloud` writes them there before it acknowledges. With `unset`, the next two"
                    " decide.",
        },
    [TOPIC_REMOTE_WRITE] =
        {
            TOPIC("redpanda.remote.write", TYPE_BOOLEAN,
                  PROPERTY_CLOUD_STORAGE_ENABLE_REMOTE_WRITE),
            .help = "Uploads records to the bucket.",
        },
    [TOPIC_REMOTE_READ] =
        {
            TOPIC("redpanda.remote.read", TYPE_BOOLEAN, PROPERTY_CLOUD_STORAGE_ENABLE_REMOTE_READ),
            .help = "Lets uploaded records leave the disk. What has left is always read from the "
                    "bucket.",
        },
    [TOPIC_REMOTE_DELETE] =
        {
            TOPIC("redpanda.remote.delete", TYPE_BOOLEAN, PROPERTY_NONE),
            DEFAULT(true),
            .help = "Deleting the topic deletes its objects. A read replica never deletes any.",
        },
    [TOPIC_RETENTION_LOCAL_MS] =
        {
            TOPIC("retention.local.target.ms", TYPE_INTEGER,
                  PROPERTY_RETENTION_LOCAL_TARGET_MS_DEFAULT),
            UNLIMITED_OR_FROM(0),
            .help = "An uploaded segment leaves the disk once its newest record is this old.",
        },
    [TOPIC_RETENTION_LOCAL_BYTES] =
        {
            TOPIC("retention.local.target.bytes", TYPE_SIZE,
                  PROPERTY_RETENTION_LOCAL_TARGET_BYTES_DEFAULT),
            UNLIMITED_OR_FROM(0),
            .help = "An uploaded segment leaves the disk while the partition's others there hold "
                    "this much.",
        },
    [TOPIC_REMOTE_RECOVERY] =
        {
            TOPIC("redpanda.remote.recovery", TYPE_BOOLEAN, PROPERTY_NONE),
            .is_fixed = true,
            .help = "At creation: restores the topic of this name from the bucket, and takes its "
                    "objects over.",
        },
    [TOPIC_REMOTE_READ_REPLICA] =
        {
            TOPIC("redpanda.remote.readreplica", TYPE_STRING, PROPERTY_NONE),
            RANGE(1, 1023),
            .when_unset = "none",
            .is_fixed = true,
            .help = "At creation: makes it a read replica of the topic of this name in that "
                    "bucket, given as NAME[?region=R&endpoint=E].",
        },
    [TOPIC_REMOTE_ARCHIVE] =
        {
            TOPIC("weir.remote.archive", TYPE_STRING, PROPERTY_NONE),
            RANGE(36, 36),
            .has_form = is_uuid,
            .form = "a UUID",
            .when_unset = "the newest",
            .is_fixed = true,
            .help = "With either of those: which of several topics of this name in the bucket is "
                    "meant.",
        },
    [TOPIC_REMOTE_READERS] =
        {
            TOPIC("weir.remote.readers", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "Sends a consumer whose offset is only in the bucket to a reader.",
        },
    [TOPIC_PROTECTED] =
        {
            TOPIC("weir.protected", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "While true, the topic cannot be deleted or trimmed, or get more partitions or "
                    "another cleanup.policy. One that sets none still follows log_cleanup_policy.",
        },
    [TOPIC_KEY_VALIDATION] =
        {
            TOPIC("redpanda.key.schema.id.validation", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "Whether each key must name a schema of the right subject.",
        },
    [TOPIC_KEY_STRATEGY] =
        {
            TOPIC("redpanda.key.subject.name.strategy", TYPE_CHOICE, PROPERTY_NONE),
            STRATEGY,
            .help = "Which subject that is.",
        },
    [TOPIC_VALUE_VALIDATION] =
        {
            TOPIC("redpanda.value.schema.id.validation", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "Whether each value must name a schema of the right subject.",
        },
    [TOPIC_VALUE_STRATEGY] =
        {
            TOPIC("redpanda.value.subject.name.strategy", TYPE_CHOICE, PROPERTY_NONE),
            STRATEGY,
            .help = "Which subject that is.",
        },
    [TOPIC_CONFLUENT_KEY_VALIDATION] =
        {
            TOPIC("confluent.key.schema.validation", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "The same as redpanda.key.schema.id.validation. Either turns it on.",
        },
    [TOPIC_CONFLUENT_KEY_STRATEGY] =
        {
            TOPIC("confluent.key.subject.name.strategy", TYPE_CHOICE, PROPERTY_NONE),
            STRATEGY,
            .help = "Counts where redpanda.key.subject.name.strategy is not set.",
        },
    [TOPIC_CONFLUENT_VALUE_VALIDATION] =
        {
            TOPIC("confluent.value.schema.validation", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "The same as redpanda.value.schema.id.validation. Either turns it on.",
        },
    [TOPIC_CONFLUENT_VALUE_STRATEGY] =
        {
            TOPIC("confluent.value.subject.name.strategy", TYPE_CHOICE, PROPERTY_NONE),
            STRATEGY,
            .help = "Counts where redpanda.value.subject.name.strategy is not set.",
        },
    [TOPIC_COMPRESSION_GZIP_LEVEL] =
        {
            TOPIC("compression.gzip.level", TYPE_INTEGER, PROPERTY_NONE),
            DEFAULT(-1),
            RANGE(1, 9),
            .may_be_unlimited = true,
            .help = "For batches that compression.type recompresses. -1 is the usual level.",
        },
    [TOPIC_COMPRESSION_LZ4_LEVEL] =
        {
            TOPIC("compression.lz4.level", TYPE_INTEGER, PROPERTY_NONE),
            DEFAULT(9),
            RANGE(1, 17),
            .help = "For batches that compression.type recompresses.",
        },
    [TOPIC_COMPRESSION_ZSTD_LEVEL] =
        {
            TOPIC("compression.zstd.level", TYPE_INTEGER, PROPERTY_NONE),
            DEFAULT(3),
            RANGE(-131072, 22),
            .help = "For batches that compression.type recompresses. Levels above 12 count as 12.",
        },
    [TOPIC_MAX_DECOMPRESSED_MESSAGE_BYTES] =
        {
            TOPIC("max.decompressed.message.bytes", TYPE_SIZE, PROPERTY_NONE),
            DEFAULT(INT32_MAX - 8),
            RANGE(1, INT32_MAX - 8),
            .help = "The largest record in a compressed batch.",
        },
    [TOPIC_UNCLEAN_LEADER_ELECTION_ENABLE] =
        {
            TOPIC("unclean.leader.election.enable", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "No meaning under Raft: a replica that lacks committed records never leads.",
        },
    [TOPIC_FLUSH_MESSAGES] =
        {
            TOPIC("flush.messages", TYPE_INTEGER, PROPERTY_NONE),
            DEFAULT(INT64_MAX),
            RANGE(1, INT64_MAX),
            .help = "No meaning under Raft: every batch is flushed before it counts as committed.",
        },
    [TOPIC_LEADER_REPLICATION_THROTTLED_REPLICAS] =
        {
            TOPIC("leader.replication.throttled.replicas", TYPE_STRING, PROPERTY_NONE),
            .default_string = "",
            RANGE(0, 32767),
            .help = "No meaning under Raft: raft_learner_recovery_rate throttles every replica "
                    "that is being added.",
        },
    [TOPIC_FOLLOWER_REPLICATION_THROTTLED_REPLICAS] =
        {
            TOPIC("follower.replication.throttled.replicas", TYPE_STRING, PROPERTY_NONE),
            .default_string = "",
            RANGE(0, 32767),
            .help = "No meaning under Raft, as leader.replication.throttled.replicas.",
        },
    [TOPIC_SEGMENT_JITTER_MS] =
        {
            TOPIC("segment.jitter.ms", TYPE_INTEGER, PROPERTY_NONE),
            RANGE(0, INT64_MAX),
            .help = "No meaning here: closing a segment is one journal entry, so many may close at "
                    "once.",
        },
    [TOPIC_SEGMENT_INDEX_BYTES] =
        {
            TOPIC("segment.index.bytes", TYPE_SIZE, PROPERTY_NONE),
            DEFAULT(10 * MIB),
            RANGE(4, INT32_MAX),
            .help = "No meaning here: indexes are sized by the memory budget.",
        },
    [TOPIC_INDEX_INTERVAL_BYTES] =
        {
            TOPIC("index.interval.bytes", TYPE_SIZE, PROPERTY_NONE),
            DEFAULT(4 * KIB),
            RANGE(0, INT32_MAX),
            .help = "No meaning here: an index has a point for about every 32 KiB.",
        },
    [TOPIC_FILE_DELETE_DELAY_MS] =
        {
            TOPIC("file.delete.delay.ms", TYPE_INTEGER, PROPERTY_NONE),
            DEFAULT(MINUTE_MS),
            RANGE(0, INT64_MAX),
            .help = "No meaning here: a file goes when its last reader has left it.",
        },
    [TOPIC_PREALLOCATE] =
        {
            TOPIC("preallocate", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "No meaning here: a segment always reserves space in proportion to its size.",
        },
    [TOPIC_REMOTE_STORAGE_ENABLE] =
        {
            TOPIC("remote.storage.enable", TYPE_CHOICE, PROPERTY_NONE),
            .choices = only_false,
            .help = "Kafka's own remote storage. Use redpanda.storage.mode.",
        },
    [TOPIC_LOCAL_RETENTION_MS] =
        {
            TOPIC("local.retention.ms", TYPE_INTEGER, PROPERTY_NONE),
            DEFAULT(-2),
            RANGE(-2, INT64_MAX),
            .help = "No meaning without remote.storage.enable, as in Kafka.",
        },
    [TOPIC_LOCAL_RETENTION_BYTES] =
        {
            TOPIC("local.retention.bytes", TYPE_INTEGER, PROPERTY_NONE),
            DEFAULT(-2),
            RANGE(-2, INT64_MAX),
            .help = "No meaning without remote.storage.enable, as in Kafka.",
        },
    [TOPIC_REMOTE_LOG_COPY_DISABLE] =
        {
            TOPIC("remote.log.copy.disable", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "No meaning without remote.storage.enable, as in Kafka.",
        },
    [TOPIC_REMOTE_LOG_DELETE_ON_DISABLE] =
        {
            TOPIC("remote.log.delete.on.disable", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "No meaning without remote.storage.enable, as in Kafka.",
        },
    [TOPIC_REMOTE_COPY_LAG_MS] =
        {
            TOPIC("remote.copy.lag.ms", TYPE_INTEGER, PROPERTY_NONE),
            UNLIMITED_OR_FROM(0),
            .help = "No meaning without remote.storage.enable, as in Kafka.",
        },
    [TOPIC_REMOTE_COPY_LAG_BYTES] =
        {
            TOPIC("remote.copy.lag.bytes", TYPE_INTEGER, PROPERTY_NONE),
            DEFAULT(-1),
            UNLIMITED_OR_FROM(0),
            .help = "No meaning without remote.storage.enable, as in Kafka.",
        },
    [TOPIC_ERRORS_DEADLETTERQUEUE_GROUP_ENABLE] =
        {
            TOPIC("errors.deadletterqueue.group.enable", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "No meaning here: share groups have no dead-letter topics.",
        },
    [GROUP_CONSUMER_SESSION_TIMEOUT_MS] =
        {
            GROUP("consumer.session.timeout.ms", TYPE_INTEGER,
                  PROPERTY_GROUP_CONSUMER_SESSION_TIMEOUT_MS),
            RANGE(10, INT32_MAX),
            .help = "How long a member with `group.protocol=consumer` may go without a heartbeat.",
        },
    [GROUP_CONSUMER_HEARTBEAT_INTERVAL_MS] =
        {
            GROUP("consumer.heartbeat.interval.ms", TYPE_INTEGER,
                  PROPERTY_GROUP_CONSUMER_HEARTBEAT_INTERVAL_MS),
            RANGE(1, INT32_MAX),
            .help = "How often such a member is told to send one; at most half its session.",
        },
};

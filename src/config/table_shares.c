/* The properties of share groups. */
#include "src/config/offset_reset.h"
#include "src/config/table.h"

static const char *const isolation_levels[] = {"read_uncommitted", "read_committed", NULL};

const struct property share_properties[PROPERTY_COUNT] = {
    [PROPERTY_GROUP_SHARE_SESSION_TIMEOUT_MS] =
        {
            CLUSTER("group_share_session_timeout_ms", TYPE_INTEGER),
            DEFAULT(45000),
            RANGE(10, INT32_MAX),
            .help = "The default of share.session.timeout.ms.",
        },
    [PROPERTY_GROUP_SHARE_MIN_SESSION_TIMEOUT_MS] =
        {
            CLUSTER("group_share_min_session_timeout_ms", TYPE_INTEGER),
            DEFAULT(45000),
            RANGE(10, INT32_MAX),
            .help = "The least share.session.timeout.ms that a group may set.",
        },
    [PROPERTY_GROUP_SHARE_MAX_SESSION_TIMEOUT_MS] =
        {
            CLUSTER("group_share_max_session_timeout_ms", TYPE_INTEGER),
            DEFAULT(60000),
            RANGE(10, INT32_MAX),
            .help = "The greatest share.session.timeout.ms that a group may set.",
        },
    [PROPERTY_GROUP_SHARE_HEARTBEAT_INTERVAL_MS] =
        {
            CLUSTER("group_share_heartbeat_interval_ms", TYPE_INTEGER),
            DEFAULT(5000),
            RANGE(1, INT32_MAX),
            .help = "The default of share.heartbeat.interval.ms.",
        },
    [PROPERTY_GROUP_SHARE_MIN_HEARTBEAT_INTERVAL_MS] =
        {
            CLUSTER("group_share_min_heartbeat_interval_ms", TYPE_INTEGER),
            DEFAULT(5000),
            RANGE(1, INT32_MAX),
            .help = "The least share.heartbeat.interval.ms that a group may set.",
        },
    [PROPERTY_GROUP_SHARE_MAX_HEARTBEAT_INTERVAL_MS] =
        {
            CLUSTER("group_share_max_heartbeat_interval_ms", TYPE_INTEGER),
            DEFAULT(15000),
            RANGE(1, INT32_MAX),
            .help = "The greatest share.heartbeat.interval.ms that a group may set.",
        },
    [PROPERTY_GROUP_SHARE_RECORD_LOCK_DURATION_MS] =
        {
            CLUSTER("group_share_record_lock_duration_ms", TYPE_INTEGER),
            DEFAULT(30000),
            RANGE(100, HOUR_MS),
            .help = "The default of share.record.lock.duration.ms.",
        },
    [PROPERTY_GROUP_SHARE_MIN_RECORD_LOCK_DURATION_MS] =
        {
            CLUSTER("group_share_min_record_lock_duration_ms", TYPE_INTEGER),
            DEFAULT(15000),
            RANGE(100, HOUR_MS),
            .help = "The least share.record.lock.duration.ms that a group may set.",
        },
    [PROPERTY_GROUP_SHARE_MAX_RECORD_LOCK_DURATION_MS] =
        {
            CLUSTER("group_share_max_record_lock_duration_ms", TYPE_INTEGER),
            DEFAULT(60000),
            RANGE(100, HOUR_MS),
            .help = "The greatest share.record.lock.duration.ms that a group may set.",
        },
    [PROPERTY_GROUP_SHARE_DELIVERY_COUNT_LIMIT] =
        {
            CLUSTER("group_share_delivery_count_limit", TYPE_INTEGER),
            DEFAULT(5),
            RANGE(2, 25),
            .help = "The default of share.delivery.count.limit.",
        },
    [PROPERTY_GROUP_SHARE_MIN_DELIVERY_COUNT_LIMIT] =
        {
            CLUSTER("group_share_min_delivery_count_limit", TYPE_INTEGER),
            DEFAULT(2),
            RANGE(2, 25),
            .help = "The least share.delivery.count.limit that a group may set.",
        },
    [PROPERTY_GROUP_SHARE_MAX_DELIVERY_COUNT_LIMIT] =
        {
            CLUSTER("group_share_max_delivery_count_limit", TYPE_INTEGER),
            DEFAULT(10),
            RANGE(2, 25),
            .help = "The greatest share.delivery.count.limit that a group may set.",
        },
    [PROPERTY_GROUP_SHARE_PARTITION_MAX_RECORD_LOCKS] =
        {
            CLUSTER("group_share_partition_max_record_locks", TYPE_INTEGER),
            DEFAULT(2000),
            RANGE(100, 10000),
            .help = "The default of share.partition.max.record.locks.",
        },
    [PROPERTY_GROUP_SHARE_MIN_PARTITION_MAX_RECORD_LOCKS] =
        {
            CLUSTER("group_share_min_partition_max_record_locks", TYPE_INTEGER),
            DEFAULT(100),
            RANGE(100, 10000),
            .help = "The least share.partition.max.record.locks that a group may set.",
        },
    [PROPERTY_GROUP_SHARE_MAX_PARTITION_MAX_RECORD_LOCKS] =
        {
            CLUSTER("group_share_max_partition_max_record_locks", TYPE_INTEGER),
            DEFAULT(4000),
            RANGE(100, 10000),
            .help = "The greatest share.partition.max.record.locks that a group may set.",
        },
    [PROPERTY_GROUP_SHARE_MAX_SIZE] =
        {
            CLUSTER("group_share_max_size", TYPE_INTEGER),
            DEFAULT(200),
            RANGE(1, 1000),
            .help = "How many members a share group may have.",
        },
    [PROPERTY_GROUP_SHARE_MAX_SHARE_SESSIONS] =
        {
            CLUSTER("group_share_max_share_sessions", TYPE_INTEGER),
            DEFAULT(2000),
            RANGE(1, INT32_MAX),
            .help = "How many share sessions each shard keeps.",
        },
    [GROUP_SHARE_SESSION_TIMEOUT_MS] =
        {
            GROUP("share.session.timeout.ms", TYPE_INTEGER,
                  PROPERTY_GROUP_SHARE_SESSION_TIMEOUT_MS),
            RANGE(10, INT32_MAX),
            .floor = PROPERTY_GROUP_SHARE_MIN_SESSION_TIMEOUT_MS,
            .ceiling = PROPERTY_GROUP_SHARE_MAX_SESSION_TIMEOUT_MS,
            .help = "How long a member of a share group may go without a heartbeat.",
        },
    [GROUP_SHARE_HEARTBEAT_INTERVAL_MS] =
        {
            GROUP("share.heartbeat.interval.ms", TYPE_INTEGER,
                  PROPERTY_GROUP_SHARE_HEARTBEAT_INTERVAL_MS),
            RANGE(1, INT32_MAX),
            .floor = PROPERTY_GROUP_SHARE_MIN_HEARTBEAT_INTERVAL_MS,
            .ceiling = PROPERTY_GROUP_SHARE_MAX_HEARTBEAT_INTERVAL_MS,
            .help = "How often such a member is told to send one; at most half its session.",
        },
    [GROUP_SHARE_RECORD_LOCK_DURATION_MS] =
        {
            GROUP("share.record.lock.duration.ms", TYPE_INTEGER,
                  PROPERTY_GROUP_SHARE_RECORD_LOCK_DURATION_MS),
            RANGE(100, HOUR_MS),
            .floor = PROPERTY_GROUP_SHARE_MIN_RECORD_LOCK_DURATION_MS,
            .ceiling = PROPERTY_GROUP_SHARE_MAX_RECORD_LOCK_DURATION_MS,
            .help = "How long a member has to acknowledge a record, or to renew its lock.",
        },
    [GROUP_SHARE_DELIVERY_COUNT_LIMIT] =
        {
            GROUP("share.delivery.count.limit", TYPE_INTEGER,
                  PROPERTY_GROUP_SHARE_DELIVERY_COUNT_LIMIT),
            RANGE(2, 25),
            .floor = PROPERTY_GROUP_SHARE_MIN_DELIVERY_COUNT_LIMIT,
            .ceiling = PROPERTY_GROUP_SHARE_MAX_DELIVERY_COUNT_LIMIT,
            .help = "A record that has been delivered so often is not delivered again.",
        },
    [GROUP_SHARE_PARTITION_MAX_RECORD_LOCKS] =
        {
            GROUP("share.partition.max.record.locks", TYPE_INTEGER,
                  PROPERTY_GROUP_SHARE_PARTITION_MAX_RECORD_LOCKS),
            RANGE(100, 10000),
            .floor = PROPERTY_GROUP_SHARE_MIN_PARTITION_MAX_RECORD_LOCKS,
            .ceiling = PROPERTY_GROUP_SHARE_MAX_PARTITION_MAX_RECORD_LOCKS,
            .help = "How far deliveries may run ahead of a partition's first unfinished record.",
        },
    [GROUP_SHARE_AUTO_OFFSET_RESET] =
        {
            GROUP("share.auto.offset.reset", TYPE_STRING, PROPERTY_NONE),
            .default_string = "latest",
            RANGE(1, 64),
            .has_form = offset_reset_is_valid,
            .form = "latest, earliest, or by_duration: and an ISO 8601 duration such as P1DT12H",
            .help = "Where a share group starts in a partition that it has no offset for.",
        },
    [GROUP_SHARE_ISOLATION_LEVEL] =
        {
            GROUP("share.isolation.level", TYPE_CHOICE, PROPERTY_NONE),
            .choices = isolation_levels,
            .help = "Whether a share group gets the records of open and aborted transactions.",
        },
    [GROUP_SHARE_RENEW_ACKNOWLEDGE_ENABLE] =
        {
            GROUP("share.renew.acknowledge.enable", TYPE_BOOLEAN, PROPERTY_NONE),
            DEFAULT(true),
            .help = "Whether members may renew their locks.",
        },
};

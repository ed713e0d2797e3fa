#include "fuzz/script/stories.h"

#include "fuzz/script/words.h"

struct line {
    struct step step;
    enum api_key key;
    int version;
    const char *changes;
};

#define SEND(actor, argument, api, version, changes)                                               \
    {{STEP_REQUEST, actor, argument}, API_##api, version, changes}
#define ASK(actor, ...) SEND(actor, 0, __VA_ARGS__)
#define START(actor, ...) SEND(actor, REQUEST_DOES_NOT_WAIT, __VA_ARGS__)
#define REPEAT(power, actor, ...) SEND(actor, (power) << REQUEST_REPEAT_SHIFT, __VA_ARGS__)
#define DO(kind, argument)                                                                         \
    {                                                                                              \
        {                                                                                          \
            STEP_##kind, 0, argument                                                               \
        }                                                                                          \
    }
#define NEW_PRODUCER "producer_id=-1 producer_epoch=-1"
#define NO_TRANSACTION "transactional_id=null"
#define NO_MEMBER "member_id=- member_epoch=-1"

static const struct line records[] = {
    ASK(0, CREATE_TOPICS, 7, ""),
    ASK(0, INIT_PRODUCER_ID, 4, NO_TRANSACTION " " NEW_PRODUCER),
    ASK(0, PRODUCE, 9, NO_TRANSACTION " records=im"),
    ASK(1, FETCH, 12, "session_epoch=0"),
    START(1, FETCH, 12, "session_id=$ session_epoch=$ fetch_offset=5"),
    ASK(0, PRODUCE, 13, NO_TRANSACTION " records=izm"),
    ASK(2, PRODUCE, 3, NO_TRANSACTION " records=gm acks=1 index=1"),
    ASK(2, LIST_OFFSETS, 7, "timestamp=0"),
    DO(RESTART, RESTART_KILL),
    ASK(0, PRODUCE, 9, NO_TRANSACTION " records=i"),
    ASK(1, OFFSET_FOR_LEADER_EPOCH, 4, "partitions.leader_epoch=0"),
    ASK(1, FETCH, 17, ""),
};

static const struct line retention[] = {
    ASK(0, CREATE_TOPICS, 5, "configs.name=retention.bytes configs.value=50000"),
    REPEAT(2, 0, PRODUCE, 8, NO_TRANSACTION " records=*20000"),
    ASK(1, DELETE_RECORDS, 2, "offset=1"),
    DO(WAIT, 10),
    ASK(1, LIST_OFFSETS, 4, "timestamp=-2"),
    DO(CLOCK_JUMP, 20),
    DO(WAIT, 10),
    ASK(1, FETCH, 4, "fetch_offset=3"),
    ASK(1, DELETE_TOPICS, 6, "name=null"),
};

static const struct line compaction[] = {
    ASK(0, CREATE_TOPICS, 2, "configs.name=cleanup.policy configs.value=compact"),
    ASK(0, INCREMENTAL_ALTER_CONFIGS, 1, "configs.name=delete.retention.ms configs.value=1"),
    REPEAT(1, 0, PRODUCE, 9, NO_TRANSACTION " records=lm"),
    ASK(0, PRODUCE, 9, NO_TRANSACTION " records=e"),
    REPEAT(2, 0, PRODUCE, 9, NO_TRANSACTION " records=*20000"),
    DO(WAIT, 11),
    ASK(1, FETCH, 11, ""),
    DO(RESTART, RESTART_CLEAN),
    ASK(1, LIST_OFFSETS, 7, "timestamp=-3"),
};

static const struct line classic_group[] = {
    ASK(0, CREATE_TOPICS, 7, ""),
    ASK(0, FIND_COORDINATOR, 4, ""),
    REPEAT(1, 0, JOIN_GROUP, 9, ""),
    ASK(0, SYNC_GROUP, 5, ""),
    ASK(0, OFFSET_COMMIT, 8, ""),
    START(1, JOIN_GROUP, 5, "instance_id=i0"),
    ASK(0, HEARTBEAT, 4, ""),
    ASK(0, JOIN_GROUP, 9, ""),
    START(1, SYNC_GROUP, 3, "instance_id=i0"),
    ASK(0, SYNC_GROUP, 5, ""),
    ASK(2, DESCRIBE_GROUPS, 5, ""),
    ASK(2, OFFSET_FETCH, 7, ""),
    ASK(0, LEAVE_GROUP, 4, ""),
    DO(WAIT, 12),
    ASK(2, OFFSET_DELETE, 0, ""),
    ASK(2, DELETE_GROUPS, 2, ""),
};

static const struct line consumer_group[] = {
    ASK(0, CREATE_TOPICS, 7, ""),
    ASK(0, FIND_COORDINATOR, 2, ""),
    ASK(0, CONSUMER_GROUP_HEARTBEAT, 1, "member_id=m0 member_epoch=0 topic_partitions=-"),
    ASK(2, INCREMENTAL_ALTER_CONFIGS, 1,
        "resource_type=32 resource_name=g0 configs.name=consumer.session.timeout.ms "
        "configs.value=50000"),
    ASK(0, CONSUMER_GROUP_HEARTBEAT, 1, ""),
    ASK(1, CONSUMER_GROUP_HEARTBEAT, 1,
        "member_id=m1 member_epoch=0 topic_partitions=- regex=t.* instance_id=i0"),
    REPEAT(1, 0, CONSUMER_GROUP_HEARTBEAT, 1, ""),
    ASK(0, OFFSET_COMMIT, 9, ""),
    ASK(1, OFFSET_FETCH, 9, ""),
    DO(RESTART, RESTART_POWER_LOSS),
    ASK(2, CONSUMER_GROUP_DESCRIBE, 1, ""),
    ASK(1, CONSUMER_GROUP_HEARTBEAT, 1, "member_epoch=-2 instance_id=i0"),
    ASK(0, CONSUMER_GROUP_HEARTBEAT, 0, "member_epoch=-1"),
    ASK(2, LIST_GROUPS, 5, ""),
};

static const struct line mixed_group[] = {
    ASK(0, CREATE_TOPICS, 7, ""),
    ASK(0, FIND_COORDINATOR, 0, ""),
    ASK(0, JOIN_GROUP, 2, ""),
    ASK(0, SYNC_GROUP, 1, ""),
    ASK(1, CONSUMER_GROUP_HEARTBEAT, 0, "member_epoch=0 topic_partitions=-"),
    ASK(0, HEARTBEAT, 2, ""),
    ASK(0, JOIN_GROUP, 7, ""),
    ASK(0, SYNC_GROUP, 5, ""),
    ASK(1, CONSUMER_GROUP_HEARTBEAT, 0, "member_epoch=-1"),
    ASK(0, LEAVE_GROUP, 1, ""),
};

static const struct line share_group[] = {
    ASK(0, CREATE_TOPICS, 7, ""),
    ASK(0, FIND_COORDINATOR, 4, ""),
    ASK(0, PRODUCE, 9, NO_TRANSACTION " records=m"),
    ASK(2, ALTER_SHARE_GROUP_OFFSETS, 0, ""),
    ASK(0, SHARE_GROUP_HEARTBEAT, 1, "member_id=m0 member_epoch=0"),
    ASK(0, SHARE_FETCH, 2, "share_session_epoch=0 acknowledgement_batches=- max_wait_ms=5000"),
    ASK(0, SHARE_ACKNOWLEDGE, 2, "acknowledge_types=2"),
    ASK(0, SHARE_FETCH, 1, "share_session_epoch=2 first_offset=1 last_offset=2"),
    DO(RESTART, RESTART_POWER_LOSS),
    ASK(2, SHARE_GROUP_DESCRIBE, 1, ""),
    ASK(2, DESCRIBE_SHARE_GROUP_OFFSETS, 1, ""),
    ASK(0, SHARE_GROUP_HEARTBEAT, 1, "member_epoch=-1"),
    ASK(2, DELETE_SHARE_GROUP_OFFSETS, 0, ""),
};

static const struct line transactions[] = {
    ASK(0, CREATE_TOPICS, 7, ""),
    ASK(0, FIND_COORDINATOR, 3, ""),
    ASK(0, FIND_COORDINATOR, 3, "key=x0 key_type=1"),
    ASK(0, INIT_PRODUCER_ID, 4, NEW_PRODUCER),
    ASK(0, ADD_PARTITIONS_TO_TXN, 3, ""),
    ASK(0, PRODUCE, 9, "records=itm"),
    ASK(0, ADD_OFFSETS_TO_TXN, 3, ""),
    ASK(0, TXN_OFFSET_COMMIT, 3, NO_MEMBER),
    ASK(1, DESCRIBE_TRANSACTIONS, 0, ""),
    ASK(0, END_TXN, 3, "committed=1"),
    DO(WAIT, 5),
    ASK(0, ADD_PARTITIONS_TO_TXN, 1, ""),
    ASK(0, PRODUCE, 7, "records=it"),
    ASK(1, DESCRIBE_PRODUCERS, 0, ""),
    ASK(0, WRITE_TXN_MARKERS, 1, ""),
    DO(WAIT, 12),
    ASK(1, FETCH, 12, "isolation_level=1"),
};

static const struct line new_transactions[] = {
    ASK(0, CREATE_TOPICS, 7, ""),
    ASK(0, FIND_COORDINATOR, 4, ""),
    ASK(0, FIND_COORDINATOR, 4, "keys=x0 key_type=1"),
    ASK(0, INIT_PRODUCER_ID, 5, NEW_PRODUCER),
    ASK(0, PRODUCE, 12, "records=itm"),
    ASK(0, END_TXN, 5, ""),
    DO(WAIT, 5),
    ASK(0, PRODUCE, 12, "records=it index=1"),
    ASK(0, TXN_OFFSET_COMMIT, 5, NO_MEMBER),
    DO(RESTART, RESTART_KILL),
    ASK(1, INIT_PRODUCER_ID, 5, NEW_PRODUCER),
    ASK(0, END_TXN, 5, "committed=1"),
    ASK(2, LIST_TRANSACTIONS, 1, ""),
    ASK(2, OFFSET_FETCH, 8, "require_stable=1"),
};

static const struct line administration[] = {
    ASK(0, API_VERSIONS, 3, ""),
    ASK(0, METADATA, 9, ""),
    ASK(1, CREATE_PARTITIONS, 3, "assignments=null"),
    ASK(1, ALTER_CONFIGS, 2, ""),
    ASK(1, INCREMENTAL_ALTER_CONFIGS, 1,
        "resource_type=4 configs.name=log_retention_ms "
        "resource_name=-"),
    ASK(1, DESCRIBE_CONFIGS, 4, "include_synonyms=1"),
    ASK(2, ALTER_CLIENT_QUOTAS, 1, ""),
    ASK(2, DESCRIBE_CLIENT_QUOTAS, 1, ""),
    ASK(2, PRODUCE, 9, NO_TRANSACTION " records=*200000"),
    ASK(0, DESCRIBE_CLUSTER, 1, ""),
    ASK(0, DESCRIBE_TOPIC_PARTITIONS, 0, ""),
    ASK(0, DESCRIBE_LOG_DIRS, 4, ""),
    ASK(1, DELETE_TOPICS, 4, ""),
};

static const struct line moves[] = {
    ASK(1, CREATE_TOPICS, 7, "replication_factor=2"),
    ASK(0, PRODUCE, 9, NO_TRANSACTION),
    ASK(1, PRODUCE, 9, NO_TRANSACTION),
    ASK(1, ALTER_PARTITION_REASSIGNMENTS, 1, "replicas=1"),
    ASK(0, LIST_PARTITION_REASSIGNMENTS, 0, ""),
    DO(RESTART, RESTART_KILL),
    ASK(0, ELECT_LEADERS, 2, "partitions=1"),
    ASK(1, ELECT_LEADERS, 2, "topic_partitions=null"),
    ASK(0, ALTER_REPLICA_LOG_DIRS, 2, ""),
    ASK(1, METADATA, 12, "topics=null"),
};

static const struct line flood[] = {
    ASK(0, CREATE_TOPICS, 7, ""),
    ASK(0, FIND_COORDINATOR, 4, ""),
    REPEAT(2, 0, PRODUCE, 9, NO_TRANSACTION " records=*200000"),
    DO(DEAFEN, 0),
    SEND(0, 3 << REQUEST_REPEAT_SHIFT | REQUEST_DOES_NOT_WAIT, FETCH, 12, ""),
    REPEAT(3, 1, JOIN_GROUP, 3, "group_id=g# member_id=- metadata=*100000"),
    DO(CLOSE, 0),
};

static const struct line fill_disk[] = {
    ASK(0, CREATE_TOPICS, 7, "configs.name=segment.bytes configs.value=140000"),
    ASK(0, CREATE_TOPICS, 7,
        "name=t1 num_partitions=1 configs.name=cleanup.policy configs.value=compact"),
    REPEAT(2, 0, PRODUCE, 9, NO_TRANSACTION " records=*45000"),
    ASK(0, PRODUCE, 9, NO_TRANSACTION " name=t1 records=lm"),
    ASK(0, PRODUCE, 9, NO_TRANSACTION " name=t1 records=e"),
    REPEAT(2, 0, PRODUCE, 9, NO_TRANSACTION " name=t1 records=*9000"),
    ASK(0, FIND_COORDINATOR, 4, ""),
    ASK(0, FIND_COORDINATOR, 4, "keys=x0 key_type=1"),
    DO(WAIT, 11),
    ASK(0, INIT_PRODUCER_ID, 5, NEW_PRODUCER " timeout_ms=60000"),
    ASK(0, PRODUCE, 12, "records=itm index=1"),
    ASK(0, END_TXN, 5, ""),
    ASK(1, JOIN_GROUP, 3, "timeout_ms=60000"),
    ASK(1, SYNC_GROUP, 3, ""),
    ASK(1, OFFSET_COMMIT, 8, ""),
    ASK(2, CONSUMER_GROUP_HEARTBEAT, 1,
        "group_id=g1 member_id=m0 member_epoch=0 topic_partitions=- regex=t.*"),
    ASK(0, PRODUCE, 12, "records=it index=1"),
    ASK(0, TXN_OFFSET_COMMIT, 5, NO_MEMBER " group_id=g2"),
    ASK(3, ALTER_CLIENT_QUOTAS, 1, "entity_name=other"),
    ASK(3, DELETE_RECORDS, 2, "offset=1"),
    ASK(3, PRODUCE, 9, NO_TRANSACTION " records=*20000"),
};

static const struct line read_disk[] = {
    ASK(0, METADATA, 12, "topics=null"),
    ASK(0, FETCH, 12, "fetch_offset=2"),
    ASK(0, FETCH, 12, "partition=1 isolation_level=1"),
    ASK(0, FETCH, 12, "topic=t1"),
    ASK(0, LIST_OFFSETS, 7, "timestamp=-3"),
    ASK(0, OFFSET_FOR_LEADER_EPOCH, 4, "partitions.leader_epoch=0"),
    ASK(0, DESCRIBE_PRODUCERS, 0, "indexes=1"),
    ASK(0, PRODUCE, 9, NO_TRANSACTION),
    ASK(0, PRODUCE, 9, NO_TRANSACTION " name=t1 records=*9000"),
    ASK(0, DESCRIBE_GROUPS, 5, ""),
    ASK(0, OFFSET_FETCH, 8, "topics=null"),
    ASK(0, CONSUMER_GROUP_HEARTBEAT, 1,
        "group_id=g1 member_id=m1 member_epoch=0 topic_partitions=-"),
    ASK(0, CONSUMER_GROUP_DESCRIBE, 1, "group_ids=g1"),
    ASK(0, DESCRIBE_TRANSACTIONS, 0, ""),
    ASK(0, INIT_PRODUCER_ID, 5, NEW_PRODUCER),
    ASK(0, DESCRIBE_CLIENT_QUOTAS, 1, "components=-"),
    ASK(0, CREATE_PARTITIONS, 3, "assignments=null"),
    DO(WAIT, 9),
};

#define LINES(lines) {lines, ARRAY_COUNT(lines)}

static const struct {
    const struct line *items;
    size_t count;
} stories[STORY_COUNT] = {
    [STORY_RECORDS] = LINES(records),
    [STORY_RETENTION] = LINES(retention),
    [STORY_COMPACTION] = LINES(compaction),
    [STORY_CLASSIC_GROUP] = LINES(classic_group),
    [STORY_CONSUMER_GROUP] = LINES(consumer_group),
    [STORY_MIXED_GROUP] = LINES(mixed_group),
    [STORY_SHARE_GROUP] = LINES(share_group),
    [STORY_TRANSACTIONS] = LINES(transactions),
    [STORY_NEW_TRANSACTIONS] = LINES(new_transactions),
    [STORY_ADMINISTRATION] = LINES(administration),
    [STORY_MOVES] = LINES(moves),
    [STORY_FLOOD] = LINES(flood),
    [STORY_FILL_DISK] = LINES(fill_disk),
    [STORY_READ_DISK] = LINES(read_disk),
};

void story_tell(enum story story, struct script *script, struct arena *arena)
{
    VECTOR_FOR_EACH (line, &stories[story]) {
        struct step step = line->step;
        if (step.kind == STEP_REQUEST) {
            const struct kafka_message request =
                request_make(line->key, line->version, line->changes, arena);
            step.body = request_to_step(&request, arena);
        }
        VECTOR_PUSH(&script->steps, step);
    }
}

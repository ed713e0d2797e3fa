/* The records of __consumer_offsets, in Kafka's formats.
 *
 * An offset's record also has the header "topic": a version (1 byte), its topic's id (16) and the
 * Raft group of that topic's first partition (8, big-endian). So it cannot pass to a new topic of
 * the same name, even when a crash comes before its tombstone. */
#include "src/groups/coordinator.h"

#define TOPIC_HEADER SLICE_LITERAL("topic")

enum {
    OFFSET_KEY_VERSION = 1,
    GROUP_KEY_VERSION = 2,
    VALUE_VERSION = 3,
    VALUE_VERSION_WITH_EXPIRY = 1,
    TOPIC_HEADER_VERSION = 1,
};

static int64_t wall_time_ms(const struct hosted_group *hosted)
{
    return shard_wall_time_ms(hosted->group.shard);
}

void record_offset(const struct hosted_group *hosted, struct batch_builder *builder,
                   struct slice topic, int32_t partition, const struct offset_value *value)
{
    const int64_t now_ms = wall_time_ms(hosted);
    AUTO(chain_free) struct chain bytes = {0};
    const struct offset_commit_key key = {hosted->id, topic, partition};
    PROTOCOL_ENCODE_VERSIONED(&key, OFFSET_KEY_VERSION, &bytes);
    if (value == NULL) {
        batch_builder_add(builder, now_ms, chain_flatten(&bytes), SLICE_NULL);
        return;
    }
    const size_t key_size = bytes.size;
    struct offset_commit_value stored = offset_commit_value_defaults;
    stored.offset = value->offset;
    stored.leader_epoch = value->leader_epoch;
    stored.metadata = value->metadata;
    stored.commit_timestamp = value->commit_time_ms;
    stored.expire_timestamp = value->expiry_time_ms;
    PROTOCOL_ENCODE_VERSIONED(
        &stored, value->expiry_time_ms != -1 ? VALUE_VERSION_WITH_EXPIRY : VALUE_VERSION, &bytes);
    const struct slice both = chain_flatten(&bytes);
    uint8_t mark[1 + sizeof value->topic_id + sizeof value->topic_group] = {TOPIC_HEADER_VERSION};
    memcpy(mark + 1, value->topic_id.bytes, sizeof value->topic_id);
    store_be64(mark + 1 + sizeof value->topic_id, value->topic_group);
    const struct record_header header = {TOPIC_HEADER, SLICE_OF(mark)};
    batch_builder_add_with_headers(builder, now_ms, slice_make(both.data, key_size),
                                   slice_make(both.data + key_size, both.size - key_size), &header,
                                   1);
}

static void add_group_record(struct hosted_group *hosted, struct batch_builder *builder,
                             struct slice value)
{
    AUTO(chain_free) struct chain bytes = {0};
    const struct group_metadata_key key = {hosted->id};
    PROTOCOL_ENCODE_VERSIONED(&key, GROUP_KEY_VERSION, &bytes);
    batch_builder_add(builder, wall_time_ms(hosted), chain_flatten(&bytes), value);
    hosted->has_record = !slice_is_null(value);
}

void record_membership(struct hosted_group *hosted, struct batch_builder *builder)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(chain_free) struct chain bytes = {0};
    struct group_metadata_value value = group_save(&hosted->group, &arena);
    value.current_state_timestamp = hosted->state_time_ms = wall_time_ms(hosted);
    PROTOCOL_ENCODE_VERSIONED(&value, VALUE_VERSION, &bytes);
    add_group_record(hosted, builder, chain_flatten(&bytes));
}

void record_no_membership(struct hosted_group *hosted, struct batch_builder *builder)
{
    add_group_record(hosted, builder, SLICE_NULL);
}

static enum status decode_offset(const struct record *record, struct protocol_memory memory,
                                 struct offset_value *value, struct error *error)
{
    struct offset_commit_value stored;
    TRY(PROTOCOL_DECODE_VERSIONED(&stored, NULL, record->value, memory, error));
    *value = (struct offset_value){stored.offset,
                                   stored.leader_epoch,
                                   stored.metadata,
                                   stored.topic_id,
                                   .commit_time_ms = stored.commit_timestamp,
                                   .expiry_time_ms = stored.expire_timestamp,
                                   .position = record->offset};
    struct record_headers headers = record->headers;
    for (struct record_header header; record_headers_next(&headers, &header);) {
        struct reader mark = reader_make(header.value);
        if (!slice_equal(header.key, TOPIC_HEADER) || read_u8(&mark) != TOPIC_HEADER_VERSION)
            continue;
        value->topic_id = read_uuid(&mark);
        value->topic_group = read_be64(&mark);
    }
    if (value->topic_group == CONTROLLER_GROUP)
        return FAIL(error, STATUS_CORRUPT, "an offset lacks the header that names its topic");
    return STATUS_OK;
}

/* `producer_id` is that of the record's transaction, or BATCH_NO_PRODUCER. */
static enum status replay_offset(struct coordinator *coordinator, const struct record *record,
                                 int64_t producer_id, struct protocol_memory memory,
                                 struct error *error)
{
    struct offset_commit_key key;
    struct offset_value value = {0};
    const bool has_value = !slice_is_null(record->value);
    TRY(PROTOCOL_DECODE_VERSIONED(&key, NULL, record->key, memory, error));
    if (has_value)
        TRY(decode_offset(record, memory, &value, error));
    struct hosted_group *hosted = coordinator_host(coordinator, key.group);
    const bool is_loading = coordinator->state == COORDINATOR_LOADING;
    const bool is_pending = has_value && producer_id != BATCH_NO_PRODUCER;
    if (is_loading)
        offsets_expect(&hosted->offsets, key.topic, key.partition,
                       is_pending ? OFFSET_TRANSACTIONAL : OFFSET_PLAIN);
    if (is_pending) {
        offsets_settle_pending(&hosted->offsets, key.topic, key.partition, producer_id, &value);
        transactions_note_pending(hosted, producer_id);
    } else {
        offsets_settle(&hosted->offsets, key.topic, key.partition, has_value ? &value : NULL);
    }
    const struct image *image = coordinator->groups->cluster->image;
    if (is_loading)
        hosted_settle(hosted);
    else if (has_value && !offset_applies(&value, image))
        hosted->may_have_stale_offsets = true;
    return STATUS_OK;
}

static enum status replay_membership(struct coordinator *coordinator, const struct record *record,
                                     struct protocol_memory memory, struct error *error)
{
    struct group_metadata_key key;
    struct group_metadata_value value = group_metadata_value_defaults;
    const bool has_value = !slice_is_null(record->value);
    TRY(PROTOCOL_DECODE_VERSIONED(&key, NULL, record->key, memory, error));
    if (has_value)
        TRY(PROTOCOL_DECODE_VERSIONED(&value, NULL, record->value, memory, error));
    struct hosted_group *hosted = coordinator_host(coordinator, key.group);
    hosted->has_record = has_value;
    hosted->state_time_ms = value.current_state_timestamp;
    if (has_value)
        TRY(group_restore(&hosted->group, &value, error));
    else
        group_clear(&hosted->group);
    hosted_settle(hosted);
    return STATUS_OK;
}

static enum status replay_consumers(struct coordinator *coordinator, struct consumer_key key,
                                    struct slice value, struct error *error)
{
    struct hosted_group *hosted = coordinator_host(coordinator, key.group_id);
    key.group_id = hosted->id;
    TRY(consumer_group_replay(&hosted->consumers, hosted->group.shard, key, value, error));
    hosted_settle(hosted);
    return STATUS_OK;
}

static enum status replay_record(struct coordinator *coordinator, const struct record *record,
                                 int64_t producer_id, struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct protocol_memory memory = {&arena, GROUP_SIZE_MAX};
    if (record->key.size < sizeof(int16_t))
        return FAIL(error, STATUS_CORRUPT, "a record has no key");
    const unsigned version = load_be16(record->key.data);
    if (version <= OFFSET_KEY_VERSION)
        return replay_offset(coordinator, record, producer_id, memory, error);
    if (coordinator->state != COORDINATOR_LOADING)
        return STATUS_OK;
    if (version == GROUP_KEY_VERSION)
        return replay_membership(coordinator, record, memory, error);
    if (version == SHARE_STATE_KEY_TYPE)
        return shared_replay(coordinator, record, error);
    struct consumer_key key;
    if (!consumer_key_decode(record->key, &key))
        return FAIL(error, STATUS_UNSUPPORTED, "this version knows no record of type %u", version);
    return replay_consumers(coordinator, key, record->value, error);
}

enum status records_replay(struct coordinator *coordinator, struct slice batch, struct error *error)
{
    const struct batch_header header = batch_header_load(batch.data);
    if (header.attributes & BATCH_CONTROL) {
        struct marker marker;
        if (!marker_decode(batch, &marker))
            return FAIL(error, STATUS_CORRUPT, "a control batch holds no marker");
        transactions_apply_marker(coordinator, &marker);
        return STATUS_OK;
    }
    /* Compaction takes the flag off what is left of a committed transaction. */
    const int64_t producer_id =
        header.attributes & BATCH_TRANSACTIONAL ? header.producer_id : BATCH_NO_PRODUCER;
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, batch, NULL, error);
    for (struct record record; record_iterator_next(&iterator, &record);)
        TRY(replay_record(coordinator, &record, producer_id, error));
    return iterator.status;
}

#include "src/topics/produce.h"

#include "src/cluster/storage_mode.h"
#include "src/cluster/table_mode.h"
#include "src/reactor/probe.h"
#include "src/record/validate.h"
#include "src/topics/internal.h"

/* A larger compressed batch seldom fits in what is left of a turn, so it is not tried there. */
#define INLINE_COMPRESSED_MAX_SIZE (64 * KIB)
/* A call names this many, and beyond them only the first of each batch. */
#define BAD_RECORDS_MAX 10000

/* The items of one call that lie on one shard. That shard owns it between the two messages. */
struct produce_part {
    struct message message;
    struct produce *produce;
    struct topics *topics;
    uint32_t origin;
    struct produce_item *first;
    struct produce_item **last;
    size_t uncommitted_count;
    struct link held;
    struct timer deadline;
};

struct produce_item produce_item_make(struct partition_address address, struct slice records)
{
    return (struct produce_item){.address = address,
                                 .records = records,
                                 .base_offset = -1,
                                 .append_time_ms = -1,
                                 .start_offset = -1};
}

static bool fits_in_turn(void *shard)
{
    return !shard_should_yield(shard);
}

static bool yield_if_due(void *fiber)
{
    fiber_yield_if_due(fiber);
    return true;
}

/* A few compressed bytes must not be able to pause a table, or to take much of the memory. */
static size_t max_record_size(const struct shard *shard, const struct image *image,
                              const struct topic *topic)
{
    const size_t wanted = (size_t)topic_integer(image, topic, TOPIC_MAX_DECOMPRESSED_MESSAGE_BYTES);
    if (!topic_has_table(topic))
        return wanted;
    const size_t most = CLAMP((size_t)topic_integer(image, topic, TOPIC_MAX_MESSAGE_BYTES),
                              shard_memory_budget(shard) / 64, table_record_size_max(shard));
    return wanted > 0 ? MIN(wanted, most) : most;
}

static struct batch_rules rules_for(const struct produce *produce, const struct topic *topic,
                                    const struct shard *shard)
{
    const struct image *image = produce->image;
    const size_t decompressed_size =
        (size_t)config_integer(image->config, PROPERTY_WEIR_BATCH_MAX_DECOMPRESSED_BYTES);
    /* Compaction and a change of codec each hold a whole batch in memory. */
    const bool compacts = topic_integer(image, topic, TOPIC_CLEANUP_POLICY) & CLEANUP_COMPACT;
    return (struct batch_rules){
        .max_size = (size_t)topic_integer(image, topic, TOPIC_MAX_MESSAGE_BYTES),
        .max_record_size = max_record_size(shard, image, topic),
        .now_ms = shard_wall_time_ms(shard),
        .max_before_ms = topic_integer(image, topic, TOPIC_MESSAGE_TIMESTAMP_BEFORE_MAX_MS),
        .max_after_ms = topic_integer(image, topic, TOPIC_MESSAGE_TIMESTAMP_AFTER_MAX_MS),
        .log_append_time = topic_integer(image, topic, TOPIC_MESSAGE_TIMESTAMP_TYPE) ==
                           TIMESTAMP_CHOICE_LOG_APPEND_TIME,
        .key_required = compacts,
        .refuse_zstd = produce->refuse_zstd,
        .limits.decompressed_size =
            MIN(decompressed_size, compacts || recompress_codec(image, topic) != COMPRESSION_COUNT
                                       ? shard_memory_budget(shard) / 16
                                       : SIZE_MAX),
        .limits.snappy_block = shard_memory_budget(shard) / 8,
    };
}

static void refuse(struct produce_item *item, enum kafka_error error, struct slice message)
{
    item->address.error = error;
    item->message = message;
}

static void check_producer(const struct produce *produce, struct produce_item *item,
                           const struct batch_header *header)
{
    const bool is_transactional = header->attributes & BATCH_TRANSACTIONAL;
    if (is_transactional && (produce->transactional_id.size == 0 ||
                             !config_boolean(produce->image->config, PROPERTY_ENABLE_TRANSACTIONS)))
        refuse(item, KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
               SLICE_LITERAL(
                   "A transactional batch needs a transactional id, and enable_transactions."));
    else if (is_transactional && header->producer_id < 0)
        refuse(item, KAFKA_INVALID_RECORD,
               SLICE_LITERAL("A transactional batch needs a producer id."));
    else if (header->producer_id >= 0 &&
             !config_boolean(produce->image->config, PROPERTY_ENABLE_IDEMPOTENCE))
        refuse(item, KAFKA_INVALID_RECORD, SLICE_LITERAL("enable_idempotence is false."));
}

struct bad_record_list {
    struct produce *produce;
    VECTOR(struct bad_record) records;
};

static bool note_bad_record(void *context, int32_t index, const char *fault)
{
    struct bad_record_list *list = context;
    struct produce *produce = list->produce;
    const struct slice message = arena_copy(produce->arena, slice_from_string(fault));
    VECTOR_PUSH(&list->records, (struct bad_record){index, message});
    /* The response holds each again. */
    produce->added_size += 2 * (sizeof(struct bad_record) + message.size);
    return ++produce->bad_record_count < BAD_RECORDS_MAX;
}

/* Clients tell an application which records to mend, and which merely shared their batch. */
static void list_bad_records(struct produce *produce, struct produce_item *item,
                             const struct batch_rules *rules, int32_t first, const char *fault)
{
    struct bad_record_list list = {produce};
    if (note_bad_record(&list, first, fault))
        batch_list_bad_records(item->records, rules, first, note_bad_record, &list);
    struct bad_record *kept = ARENA_ARRAY(produce->arena, struct bad_record, list.records.count);
    memcpy(kept, list.records.items, list.records.count * sizeof *kept);
    item->bad_records.items = kept;
    item->bad_records.count = list.records.count;
    VECTOR_FREE(&list.records);
}

/* False when it needs a fiber. */
static bool validate_item(struct produce *produce, struct produce_item *item,
                          const struct batch_rules *rules, bool is_in_fiber)
{
    static const enum kafka_error errors[] = {
        [BATCH_CORRUPT_MESSAGE] = KAFKA_CORRUPT_MESSAGE,
        [BATCH_INVALID_RECORD] = KAFKA_INVALID_RECORD,
        [BATCH_INVALID_TIMESTAMP] = KAFKA_INVALID_TIMESTAMP,
        [BATCH_MESSAGE_TOO_LARGE] = KAFKA_MESSAGE_TOO_LARGE,
        [BATCH_UNSUPPORTED_COMPRESSION_TYPE] = KAFKA_UNSUPPORTED_COMPRESSION_TYPE,
    };
    struct batch_validation result;
    struct error error;
    const enum batch_verdict verdict = batch_validate(item->records, rules, &result, &error);
    if (verdict == BATCH_CANCELLED || (result.bad_record >= 0 && !is_in_fiber))
        return false;
    if (result.bad_record >= 0)
        list_bad_records(produce, item, rules, result.bad_record, error.message);
    if (verdict == BATCH_VALID) {
        memcpy(item->header, result.header_bytes, sizeof item->header);
        check_producer(produce, item, &result.header);
    } else {
        refuse(item, errors[verdict], arena_copy(produce->arena, slice_from_string(error.message)));
    }
    return true;
}

static bool has_codec(struct slice records, enum compression codec)
{
    if (records.size < BATCH_HEADER_SIZE)
        return true;
    const struct batch_header header = batch_header_load(records.data);
    return batch_compression(&header) == codec;
}

static bool is_slow_to_check(struct slice records)
{
    return records.size > INLINE_COMPRESSED_MAX_SIZE && !has_codec(records, COMPRESSION_NONE);
}

static bool refuses_writes(struct produce_item *item)
{
    if (topic_name_is_internal(item->address.topic->name))
        refuse(item, KAFKA_INVALID_TOPIC_EXCEPTION,
               SLICE_LITERAL("Clients cannot write to an internal topic."));
    else if (topic_origin(item->address.topic) != NULL)
        refuse(item, KAFKA_INVALID_TOPIC_EXCEPTION,
               SLICE_LITERAL("This topic is a read replica. Write to its origin."));
    else if (topic_mode(item->address.topic) == PHASE_COPYING)
        refuse(item, KAFKA_POLICY_VIOLATION,
               SLICE_LITERAL("This is a shadow topic. Write to its source, or fail it over."));
    else if (topic_mode(item->address.topic) == PHASE_FENCED)
        refuse(item, KAFKA_POLICY_VIOLATION,
               SLICE_LITERAL("This topic is fenced. Write to the cluster that took it over."));
    return item->address.error != KAFKA_NONE;
}

static bool validate_rest(struct fiber *fiber, struct shard *shard, struct produce *produce)
{
    const struct topic *topic = NULL;
    struct batch_rules rules = {0};
    enum compression codec = COMPRESSION_COUNT;
    for (; produce->validated_count < produce->count; produce->validated_count++) {
        struct produce_item *item = &produce->items[produce->validated_count];
        if (item->address.error != KAFKA_NONE)
            continue;
        if (topic == NULL || item->address.topic != topic) {
            if (refuses_writes(item))
                continue;
            topic = item->address.topic;
            rules = rules_for(produce, topic, shard);
            codec = recompress_codec(produce->image, topic);
            rules.limits.pause = fiber != NULL ? yield_if_due : fits_in_turn;
            rules.limits.context = fiber != NULL ? (void *)fiber : shard;
        }
        if (produce->validated_count % 16 == 15 && !rules.limits.pause(rules.limits.context))
            return false;
        const bool changes_codec = codec != COMPRESSION_COUNT && !has_codec(item->records, codec);
        if ((fiber == NULL && (changes_codec || is_slow_to_check(item->records))) ||
            !validate_item(produce, item, &rules, fiber != NULL))
            return false;
        if (changes_codec && item->address.error == KAFKA_NONE &&
            !recompress(produce, item, &rules, shard_memory_budget(shard) / 16))
            refuse(item, KAFKA_MESSAGE_TOO_LARGE,
                   SLICE_LITERAL("The batch is too large in the codec of compression.type."));
    }
    return true;
}

bool produce_validate(struct fiber *fiber, struct topics *topics, struct produce *produce)
{
    if (fiber == NULL)
        return !FAULT_SITE(topics->shard, "batch validated in a fiber") &&
               validate_rest(NULL, topics->shard, produce);
    semaphore_acquire(fiber, &topics->decompressions);
    const bool finished = validate_rest(fiber, topics->shard, produce);
    semaphore_release(&topics->decompressions);
    return finished;
}

static void receive_outcome(struct shard *shard, struct message *message)
{
    (void)shard;
    struct produce *produce = CONTAINER_OF(message, struct produce_part, message)->produce;
    if (--produce->unfinished_parts == 0)
        produce->done(produce);
}

static void send_outcome(struct produce_part *part)
{
    timer_cancel(part->topics->shard, &part->deadline);
    part->message.receive = receive_outcome;
    shard_send(part->topics->shard, part->origin, &part->message);
}

static void mark_unknown(struct produce_item *item)
{
    item->address.error = KAFKA_REQUEST_TIMED_OUT;
    item->base_offset = item->append_time_ms = -1;
}

static void on_commit(struct commit_waiter *waiter, enum status status)
{
    struct produce_item *item = CONTAINER_OF(waiter, struct produce_item, waiter);
    if (status != STATUS_OK)
        mark_unknown(item);
    if (--item->part->uncommitted_count == 0)
        send_outcome(item->part);
}

static void on_deadline(struct timer *timer)
{
    struct produce_part *part = CONTAINER_OF(timer, struct produce_part, deadline);
    PROBE(part->topics->shard, true, "produce timed out");
    for (struct produce_item *item = part->first; item != NULL; item = item->next) {
        if (link_is_linked(&part->held) || link_is_linked(&item->waiter.link) ||
            link_is_linked(&item->ticket.link))
            mark_unknown(item);
        link_remove(&item->ticket.link);
        commit_waiter_cancel(&item->waiter);
    }
    link_remove(&part->held);
    send_outcome(part);
}

static void await_entry(struct produce_part *part, struct produce_item *item,
                        struct replica *replica, uint64_t index, bool needs_flush)
{
    item->waiter = (struct commit_waiter){on_commit, index, needs_flush};
    replica_await(replica, &item->waiter);
    part->uncommitted_count++;
}

/* A leader that was replaced without knowing lacks the batches before this one, and the error is
 * fatal to some clients. Such a leader cannot commit a barrier. */
static void confirm_gap(struct produce_part *part, struct produce_item *item,
                        struct replica *replica)
{
    if (!part->produce->awaits_commit || raft_is_sole_voter(&replica->core))
        return;
    PROBE(part->topics->shard, true, "gap in sequences confirmed by a barrier");
    await_entry(part, item, replica, replica_append_internal(replica, ENTRY_BARRIER, SLICE_NULL),
                true);
}

static void append(struct produce_part *part, struct produce_item *item,
                   struct partition *partition, int64_t serial)
{
    struct appended_batch appended;
    item->address.error =
        item->ticket.is_bundled
            ? partition_append_placeholder(partition, item->header, &item->ticket.pointer, serial,
                                           &appended)
            : partition_append(partition, item->header, batch_body(item->records), serial,
                               &appended);
    if (item->address.error == KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER)
        confirm_gap(part, item, &partition->replica);
    if (item->address.error != KAFKA_NONE)
        return;
    const uint16_t attributes = batch_header_load(item->header).attributes;
    item->base_offset = appended.base_offset;
    if (attributes & BATCH_LOG_APPEND_TIME)
        item->append_time_ms = appended.max_timestamp;
    /* A transaction must not commit while a part of it can still be lost. */
    const bool needs_flush = attributes & BATCH_TRANSACTIONAL;
    const struct replica *replica = &partition->replica;
    if (needs_flush ? replica_is_committed(replica, appended.index)
                    : !part->produce->awaits_commit || replica_is_visible(replica, appended.index))
        return;
    await_entry(part, item, &partition->replica, appended.index, needs_flush);
}

void produce_resume(struct produce_item *item, enum kafka_error error, int64_t serial)
{
    struct produce_part *part = item->part;
    struct partition *partition =
        error == KAFKA_NONE ? topics_find_leader(part->topics, &item->address) : NULL;
    if (error != KAFKA_NONE)
        item->address.error = error;
    else if (partition != NULL && serial == NO_SERIAL &&
             enlistment_hold(part->topics, part->produce, partition, item))
        return;
    else if (partition != NULL)
        append(part, item, partition, serial);
    if (--part->uncommitted_count == 0)
        send_outcome(part);
}

static void on_bundle_settled(struct cloud_ticket *ticket, enum kafka_error error)
{
    struct produce_item *item = CONTAINER_OF(ticket, struct produce_item, ticket);
    if (error == KAFKA_KAFKA_STORAGE_ERROR)
        item->message =
            SLICE_LITERAL("The bucket did not take the batch. The cluster's health says why.");
    produce_resume(item, error, NO_SERIAL);
}

static void gather(struct produce_part *part, struct produce_item *item,
                   struct partition *partition)
{
    item->ticket.done = on_bundle_settled;
    if (cloud_gather(part->topics->cloud, partition, item->header, batch_body(item->records),
                     &item->ticket))
        part->uncommitted_count++;
    else
        refuse(item, KAFKA_KAFKA_STORAGE_ERROR,
               SLICE_LITERAL("The bucket is failing, or too slow for what is being written."));
}

static void append_item(struct produce_part *part, struct produce_item *item, bool is_full)
{
    struct partition *partition = topics_find_leader(part->topics, &item->address);
    if (partition == NULL)
        return;
    item->start_offset = partition_start_offset(partition);
    if (is_full)
        refuse(item, KAFKA_KAFKA_STORAGE_ERROR,
               SLICE_LITERAL("The broker's disk is full. Free space, or lower retention."));
    else if (replica_lacks_room(&partition->replica))
        refuse(item, KAFKA_KAFKA_STORAGE_ERROR,
               SLICE_LITERAL("Too many of the partition's replicas are on full disks. "
                             "Free space, or lower retention."));
    else if (cloud_is_on_the_way(part->topics->cloud, partition))
        gather(part, item, partition);
    else if (part->produce->transactional_id.size > 0 &&
             enlistment_hold(part->topics, part->produce, partition, item))
        part->uncommitted_count++;
    else
        append(part, item, partition, NO_SERIAL);
}

void produce_admit(struct task *admit)
{
    struct topics *topics = CONTAINER_OF(admit, struct topics, admit);
    while (!list_is_empty(&topics->held_produces)) {
        const enum store_admission admission = store_admission(topics->cluster->store);
        if (admission == STORE_CONGESTED && !topics->stopping) {
            store_wait_for_room(topics->cluster->store, admit);
            return;
        }
        struct produce_part *part = LIST_POP(&topics->held_produces, struct produce_part, held);
        for (struct produce_item *item = part->first; item != NULL; item = item->next)
            append_item(part, item, admission == STORE_FULL);
        if (part->uncommitted_count == 0)
            send_outcome(part);
        if (!list_is_empty(&topics->held_produces) && !topics->stopping &&
            shard_should_yield(topics->shard)) {
            task_schedule(topics->shard, admit, PRIORITY_FOREGROUND);
            return;
        }
    }
}

static void receive_part(struct shard *shard, struct message *message)
{
    struct produce_part *part = CONTAINER_OF(message, struct produce_part, message);
    list_push(&part->topics->held_produces, &part->held);
    part->deadline.fire = on_deadline;
    timer_set(shard, &part->deadline, shard->now + part->produce->timeout);
    task_schedule(shard, &part->topics->admit, PRIORITY_FOREGROUND);
}

void produce_start(struct topics *topics, struct produce *produce)
{
    struct shard *shard = topics->shard;
    struct produce_part **parts = ARENA_ARRAY(produce->arena, struct produce_part *, shard->count);
    VECTOR_FOR_EACH (item, produce) {
        if (item->address.error != KAFKA_NONE)
            continue;
        const uint32_t home = address_shard(topics, &item->address);
        if (parts[home] == NULL) {
            parts[home] = ARENA_NEW(produce->arena, struct produce_part);
            *parts[home] = (struct produce_part){{receive_part}, produce, topics->shards[home],
                                                 shard->index,   NULL,    &parts[home]->first};
            produce->unfinished_parts++;
            /* It leaves at the end of the turn, with all its items. */
            shard_send(shard, home, &parts[home]->message);
        }
        item->part = parts[home];
        *item->part->last = item;
        item->part->last = &item->next;
    }
    if (produce->unfinished_parts == 0)
        produce->done(produce);
}

/* A fetch goes round in two steps. The survey goes to all its shards at once, and each part stays
 * there until one of its partitions has news, or it is recalled. Reading then hops from shard to
 * shard with one allowance, so nothing is read that the reply cannot hold. */
#include "src/topics/fetch.h"

#include "src/reactor/probe.h"
#include "src/topics/internal.h"

/* Covers a first batch that exceeds the limits, at the usual max.message.bytes. */
#define RESERVATION_MIN_SIZE MIB
#define SMALL_READ_SIZE (32 * KIB)
#define MEMORY_RETRY_DELAY (10 * MILLISECOND)

enum {
    PREFETCHED_ITEMS = 8
};

/* The items of one fetch that lie on one shard. */
struct fetch_part {
    struct fetch *fetch;
    struct topics *topics; /* that shard's; NULL when it has no items */
    struct fetch_item *first;
    struct fetch_item *last;
    struct message message;
    struct message recall;
    bool is_away;   /* the origin's */
    bool may_park;  /* set by the origin before the survey leaves */
    bool is_parked; /* the other shard's */
    bool has_records;
    struct fetch_item *unread;
    int64_t deadline; /* for all its waits on the bucket */
};

static void decide(struct fetch *fetch);

struct fetch_item fetch_item_make(struct partition_address address, int64_t offset, size_t max_size)
{
    return (struct fetch_item){.address = address,
                               .offset = offset,
                               .max_size = max_size,
                               .high_watermark = -1,
                               .stable_offset = -1,
                               .start_offset = -1};
}

void fetch_item_free(struct fetch_item *item)
{
    chain_free(&item->batches);
    VECTOR_FREE(&item->aborted);
}

static uint32_t origin_of(const struct fetch_part *part)
{
    return part->fetch->topics->shard->index;
}

static bool has_records(const struct fetch_item *item)
{
    return item->address.error == KAFKA_NONE && !item->is_referred &&
           item->offset <
               (item->part->fetch->reads_committed ? item->stable_offset : item->high_watermark);
}

/* A follower's log may end before the offset, which proves nothing about the offset. */
static struct partition *find_source(struct fetch_item *item)
{
    const struct topics *topics = item->part->topics;
    struct partition *partition =
        item->may_use_follower ? cluster_partition(topics->cluster, address_group(&item->address))
                               : NULL;
    const bool uses_follower = partition != NULL &&
                               partition_follows(partition, item->address.leader_epoch) &&
                               item->offset <= partition_end_offset(partition);
    PROBE(topics->shard, uses_follower, "fetch served by a follower");
    return uses_follower ? partition : topics_find_leader(topics, &item->address);
}

/* Readers have only what is published. Without bundles, nothing else leaves the disks. */
static void consider_readers(struct fetch_item *item, const struct partition *partition)
{
    const struct partition_archive *archive = &partition->archive;
    const bool is_leader = partition_is_leader(partition);
    const int64_t published = is_leader && item->address.topic->has_bundles
                                  ? archive->published_offset
                                  : MAX(archive->published_offset, archive->local_start);
    if (item->offset < partition_local_start(partition) && item->batches.size == 0)
        item->is_referred = item->is_for_reader = item->offset < published;
}

/* On the item's shard. Gives NULL when the item has an error, or no replica here serves it. */
static struct partition *inspect(struct fetch_item *item)
{
    if (item->address.error != KAFKA_NONE)
        return NULL;
    if (item->is_history) {
        /* Only the read finds out. */
        item->high_watermark = MAX(item->high_watermark, MIN(item->offset, INT64_MAX - 1) + 1);
        item->stable_offset = item->high_watermark;
        return NULL;
    }
    struct partition *partition = find_source(item);
    if (partition == NULL)
        return NULL;
    item->high_watermark = item->part->fetch->reads_flushed ? partition->replica.committed.offset
                                                            : partition_high_watermark(partition);
    item->stable_offset = MIN(partition_stable_offset(partition), item->high_watermark);
    item->start_offset = partition_start_offset(partition);
    if (item->offset < item->start_offset || item->offset > partition_end_offset(partition)) {
        item->address.error = KAFKA_OFFSET_OUT_OF_RANGE;
        return NULL;
    }
    if (item->may_use_reader)
        consider_readers(item, partition);
    return item->is_for_reader ? NULL : partition;
}

static void recall_parts(struct fetch *fetch);

static void count_return(struct fetch *fetch)
{
    recall_parts(fetch);
    if (--fetch->messages_away == 0)
        decide(fetch);
}

static void receive_survey_back(struct shard *shard, struct message *message)
{
    (void)shard;
    struct fetch_part *part = CONTAINER_OF(message, struct fetch_part, message);
    part->is_away = false;
    count_return(part->fetch);
}

static void return_survey(struct fetch_part *part)
{
    for (struct fetch_item *item = part->first; item != NULL; item = item->next)
        link_remove(&item->watcher.link);
    part->is_parked = false;
    part->message.receive = receive_survey_back;
    shard_send(part->topics->shard, origin_of(part), &part->message);
}

/* Only this partition is looked at again. Others that the same round committed are seen when the
 * part comes back to read. */
static void on_partition_changed(struct partition_watcher *watcher)
{
    struct fetch_item *item = CONTAINER_OF(watcher, struct fetch_item, watcher);
    struct partition *partition = inspect(item);
    item->part->has_records = has_records(item);
    if (partition == NULL || item->part->has_records)
        return_survey(item->part);
    else
        partition_watch(partition, watcher);
}

static void receive_survey(struct shard *shard, struct message *message)
{
    (void)shard;
    struct fetch_part *part = CONTAINER_OF(message, struct fetch_part, message);
    part->is_parked = part->may_park;
    part->has_records = false;
    for (struct fetch_item *item = part->first; item != NULL; item = item->next) {
        struct partition *partition = inspect(item);
        part->has_records |= has_records(item);
        part->is_parked &= partition != NULL && !part->has_records;
        item->watcher.changed = on_partition_changed;
        if (part->is_parked)
            partition_watch(partition, &item->watcher);
    }
    if (!part->is_parked)
        return_survey(part);
}

static void receive_recall_back(struct shard *shard, struct message *message)
{
    (void)shard;
    count_return(CONTAINER_OF(message, struct fetch_part, recall)->fetch);
}

static void receive_recall(struct shard *shard, struct message *message)
{
    struct fetch_part *part = CONTAINER_OF(message, struct fetch_part, recall);
    if (part->is_parked)
        return_survey(part);
    message->receive = receive_recall_back;
    shard_send(shard, origin_of(part), message);
}

static void recall_parts(struct fetch *fetch)
{
    struct shard *shard = fetch->topics->shard;
    if (!fetch->is_surveying)
        return;
    fetch->is_surveying = false;
    for (uint32_t index = 0; index < shard->count; index++) {
        struct fetch_part *part = &fetch->parts[index];
        if (part->is_away && part->may_park) {
            part->recall.receive = receive_recall;
            fetch->messages_away++;
            shard_send(shard, index, &part->recall);
        }
    }
}

static void survey(struct fetch *fetch)
{
    struct shard *shard = fetch->topics->shard;
    fetch->is_surveying = true;
    for (uint32_t index = 0; index < shard->count; index++) {
        struct fetch_part *part = &fetch->parts[index];
        if (part->topics == NULL)
            continue;
        part->is_away = true;
        part->may_park = !fetch->is_due;
        part->message.receive = receive_survey;
        fetch->messages_away++;
        shard_send(shard, index, &part->message);
    }
}

static enum kafka_error error_of_read(enum status status)
{
    switch (status) {
    case STATUS_NOT_FOUND:
        return KAFKA_OFFSET_OUT_OF_RANGE;
    case STATUS_NOT_LEADER:
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    case STATUS_UNSUPPORTED:
        return KAFKA_UNSUPPORTED_COMPRESSION_TYPE;
    case STATUS_CORRUPT:
        return KAFKA_CORRUPT_MESSAGE;
    default:
        return KAFKA_KAFKA_STORAGE_ERROR;
    }
}

static enum status read_history(struct fiber *fiber, struct fetch_item *item,
                                struct partition_read *read)
{
    if (fiber == NULL)
        return STATUS_WOULD_WAIT;
    struct history_offsets offsets;
    const enum status status = history_read(fiber, &item->part->topics->history, &item->address,
                                            read, &item->batches, &offsets);
    item->start_offset = offsets.start_offset;
    item->stable_offset = offsets.stable_offset;
    item->high_watermark = offsets.high_watermark;
    item->is_referred = status == STATUS_NOT_LEADER;
    return item->is_referred ? STATUS_OK : status;
}

static enum status read_replica(struct fiber *fiber, struct fetch_item *item,
                                struct partition *partition, struct partition_read *read)
{
    const size_t size_before = item->batches.size;
    const enum status status =
        partition_read(fiber, partition_pin(partition), read, &item->batches);
    /* The reply must not show records beyond its own high watermark. */
    item->high_watermark = MAX(item->high_watermark, read->offset);
    if (item->part->fetch->reads_committed)
        item->stable_offset = MAX(item->stable_offset, read->offset);
    partition->counts.fetched_bytes += item->batches.size - size_before;
    partition->counts.fetched_records += (uint64_t)(read->offset - item->offset);
    partition_unpin(partition);
    return status;
}

/* False when it must go on in a fiber. */
static bool read_item(struct fiber *fiber, struct fetch_item *item)
{
    struct fetch *fetch = item->part->fetch;
    struct partition *partition = inspect(item);
    if (!has_records(item))
        return true;
    const size_t size_before = item->batches.size;
    const size_t share = MIN(fetch->allowance, item->max_size - MIN(size_before, item->max_size));
    struct partition_read read = {
        .offset = item->offset,
        .max_size = share,
        .first_may_exceed =
            fetch->size == 0 && item == fetch->first_with_records && !fetch->is_reading_small,
        .refuse_zstd = fetch->refuse_zstd,
        .aborted = fetch->reads_committed ? &item->aborted : NULL,
        .continues = size_before > 0,
        .end_offset = fetch->reads_flushed ? item->high_watermark : 0,
        .deadline = item->part->deadline,
    };
    item->is_full = read.max_size < BATCH_HEADER_SIZE && !read.first_may_exceed;
    if (item->is_full && !item->is_history)
        return true;
    const enum status status = item->is_history ? read_history(fiber, item, &read)
                                                : read_replica(fiber, item, partition, &read);
    const size_t size = item->batches.size - size_before;
    fetch->size += size;
    /* A first batch beyond its partition's limit counts only against the limits of the whole. */
    const size_t ceiling = MIN(fetch->max_size, fetch->reserved_size);
    fetch->allowance =
        MIN(fetch->allowance - MIN(size, share), ceiling - MIN(fetch->size, ceiling));
    item->offset = read.offset;
    item->is_full = read.size_reached || (status != STATUS_OK && status != STATUS_WOULD_WAIT);
    if (status != STATUS_OK && status != STATUS_WOULD_WAIT)
        item->address.error = error_of_read(status);
    return status != STATUS_WOULD_WAIT;
}

static void receive_reading(struct shard *shard, struct message *message);
static void receive_reading_back(struct shard *shard, struct message *message);

/* Sends the reading on to the next shard with records, in a ring that ends where it began. */
static void pass_reading_on(struct shard *shard, struct fetch_part *part)
{
    struct fetch *fetch = part->fetch;
    part->has_records = false;
    for (uint32_t step = 1; step < shard->count; step++) {
        struct fetch_part *next = &fetch->parts[(shard->index + step) % shard->count];
        if (next->has_records) {
            next->message.receive = receive_reading;
            shard_send(shard, next->topics->shard->index, &next->message);
            return;
        }
    }
    part->message.receive = receive_reading_back;
    shard_send(shard, origin_of(part), &part->message);
}

/* So that the next few items' downloads run beside this one's. */
static void prefetch(const struct fetch_item *item)
{
    for (int count = 0; count < PREFETCHED_ITEMS && item != NULL; count++, item = item->next) {
        struct partition *partition =
            item->address.topic->has_archive && has_records(item)
                ? cluster_partition(item->part->topics->cluster, address_group(&item->address))
                : NULL;
        if (partition != NULL)
            partition_prefetch(partition, item->offset);
    }
}

static void read_in_fiber(struct fiber *fiber, void *argument)
{
    struct fetch_part *part = argument;
    for (; part->unread != NULL; part->unread = part->unread->next) {
        if (part->fetch->allowance > 0 && has_records(part->unread))
            prefetch(part->unread->next);
        read_item(fiber, part->unread);
        fiber_yield_if_due(fiber);
    }
    pass_reading_on(fiber_shard(fiber), part);
}

static void receive_reading(struct shard *shard, struct message *message)
{
    struct fetch_part *part = CONTAINER_OF(message, struct fetch_part, message);
    part->deadline = shard->now + BUCKET_PATIENCE;
    for (part->unread = part->first; part->unread != NULL; part->unread = part->unread->next) {
        if ((has_records(part->unread) && shard_should_yield(shard)) ||
            !read_item(NULL, part->unread)) {
            fiber_spawn(&part->topics->readers, read_in_fiber, part);
            return;
        }
    }
    pass_reading_on(shard, part);
}

static void finish(struct fetch *fetch)
{
    timer_cancel(fetch->topics->shard, &fetch->deadline);
    fetch->pool->used -= fetch->reserved_size;
    /* What was read is good. The next fetch meets the error again, at its own offset. */
    VECTOR_FOR_EACH (item, fetch)
        if (item->batches.size > 0)
            item->address.error = KAFKA_NONE;
    fetch->done(fetch);
}

static bool should_end(const struct fetch *fetch)
{
    VECTOR_FOR_EACH (item, fetch)
        if (item->address.error != KAFKA_NONE || item->is_full || item->is_referred)
            return true;
    return fetch->is_due || fetch->size >= fetch->min_size;
}

static void receive_reading_back(struct shard *shard, struct message *message)
{
    struct fetch *fetch = CONTAINER_OF(message, struct fetch_part, message)->fetch;
    fetch->pool->used = fetch->pool->used - fetch->reserved_size + fetch->size;
    fetch->reserved_size = fetch->size;
    /* A small read that gave nothing says nothing about the client's own limits. */
    if (fetch->is_reading_small && fetch->size == 0)
        VECTOR_FOR_EACH (item, fetch)
            item->is_full = false;
    fetch->is_reading_small = false;
    if (should_end(fetch)) {
        finish(fetch);
        return;
    }
    PROBE(shard, true, "fetch waits for more after reading");
    survey(fetch);
}

/* While clients that do not read hold the pool, each fetch gets one small read, so that consumers
 * who keep up are still served. It may overdraw the pool, which their replies can have filled to
 * beyond its limit: a reply costs whole buffers, and that is more than was reserved for it. */
static bool reserve_small(struct fetch *fetch)
{
    if (fetch->has_read_small || fetch->pool->used > fetch->pool->limit / 2 * 3)
        return false;
    fetch->has_read_small = fetch->is_reading_small = true;
    fetch->allowance = MIN(SMALL_READ_SIZE, fetch->max_size - MIN(fetch->size, fetch->max_size));
    fetch->pool->used += fetch->allowance;
    fetch->reserved_size += fetch->allowance;
    return true;
}

/* A fetch takes a quarter of what is free at most, so that a few cannot starve the rest. */
static bool reserve(struct fetch *fetch)
{
    struct memory_pool *pool = fetch->pool;
    const size_t free_size = pool->limit - MIN(pool->used, pool->limit);
    if (free_size < RESERVATION_MIN_SIZE + pool->limit / 8)
        return reserve_small(fetch);
    size_t wanted = 0;
    VECTOR_FOR_EACH (item, fetch)
        wanted += item->max_size;
    wanted = MIN(wanted, fetch->max_size - MIN(fetch->size, fetch->max_size));
    fetch->allowance = MIN(wanted, MAX(free_size / 4, RESERVATION_MIN_SIZE));
    const size_t reserved = MAX(fetch->allowance, RESERVATION_MIN_SIZE);
    pool->used += reserved;
    fetch->reserved_size += reserved;
    return true;
}

static void decide(struct fetch *fetch)
{
    struct shard *shard = fetch->topics->shard;
    fetch->first_with_records = NULL;
    for (size_t number = fetch->count; number-- > 0;)
        if (has_records(&fetch->items[number]))
            fetch->first_with_records = &fetch->items[number];
    if (fetch->first_with_records != NULL && reserve(fetch)) {
        struct fetch_part *part = fetch->first_with_records->part;
        part->message.receive = receive_reading;
        shard_send(shard, part->topics->shard->index, &part->message);
    } else if (should_end(fetch)) {
        finish(fetch);
    } else {
        timer_set(shard, &fetch->retry, shard->now + MEMORY_RETRY_DELAY);
    }
}

static void on_retry(struct timer *timer)
{
    decide(CONTAINER_OF(timer, struct fetch, retry));
}

void fetch_hurry(struct fetch *fetch)
{
    fetch->is_due = true;
    if (timer_is_set(&fetch->retry))
        timer_set(fetch->topics->shard, &fetch->retry, 0);
    recall_parts(fetch);
}

static void on_deadline(struct timer *timer)
{
    fetch_hurry(CONTAINER_OF(timer, struct fetch, deadline));
}

void fetch_start(struct topics *topics, struct fetch *fetch)
{
    struct shard *shard = topics->shard;
    fetch->topics = topics;
    fetch->parts = ARENA_ARRAY(fetch->arena, struct fetch_part, shard->count);
    fetch->is_due = fetch->max_wait <= 0 || fetch->count == 0 || should_end(fetch);
    VECTOR_FOR_EACH (item, fetch) {
        if (item->address.error != KAFKA_NONE)
            continue;
        const uint32_t home = item->is_history
                                  ? (uint32_t)(address_group(&item->address) % shard->count)
                                  : address_shard(topics, &item->address);
        struct fetch_part *part = item->part = &fetch->parts[home];
        part->fetch = fetch;
        part->topics = topics->shards[home];
        *(part->last != NULL ? &part->last->next : &part->first) = item;
        part->last = item;
    }
    fetch->deadline.fire = on_deadline;
    fetch->retry.fire = on_retry;
    if (!fetch->is_due)
        timer_set(shard, &fetch->deadline, shard->now + fetch->max_wait);
    survey(fetch);
    if (fetch->messages_away == 0)
        timer_set(shard, &fetch->retry, 0);
}

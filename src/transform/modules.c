/* Modules in MODULES_TOPIC. A record is a chunk of one, and its key is the module's id (16 bytes)
 * and the chunk's number (4, big-endian). No key is written twice, except to remove it. */
#include "src/base/crc32c.h"
#include "src/reactor/probe.h"
#include "src/transform/internal.h"

#define FETCH_PATIENCE (10 * SECOND)
#define SWEEP_RETRY_DELAY SECOND

enum {
    CHUNK_SIZE = 128 << 10,
    FETCH_VERSION = 13,
    FETCH_SIZE = 1 << 20,
    TOMBSTONES_MAX = 4096,
};

struct chunk_key {
    struct uuid module;
    uint8_t number[4];
};

struct sweep {
    const struct image *image;
    VECTOR(struct chunk_key) unused;
};

static struct chunk_key key_of(struct uuid module, size_t position)
{
    struct chunk_key key = {module};
    store_be32(key.number, (uint32_t)(position / CHUNK_SIZE));
    return key;
}

static enum kafka_error append_chunks(struct fiber *fiber, struct cluster *cluster,
                                      struct batch_builder *builder, int64_t *offset)
{
    AUTO(writer_free) struct writer batch = {0};
    batch_builder_finish(builder, &batch);
    return append_own(fiber, cluster, SLICE_LITERAL(MODULES_TOPIC), writer_slice(&batch), offset);
}

enum kafka_error module_store(struct fiber *fiber, struct cluster *cluster, struct slice bytes,
                              struct stored_module *stored)
{
    *stored = (struct stored_module){uuid_generate(&cluster->shard->random), .size = bytes.size};
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    for (size_t position = 0; position < bytes.size; position += CHUNK_SIZE) {
        const struct chunk_key key = key_of(stored->id, position);
        const struct slice chunk =
            slice_make(bytes.data + position, MIN(bytes.size - position, CHUNK_SIZE));
        batch_builder_add(&builder, shard_wall_time_ms(cluster->shard), SLICE_OF(key), chunk);
        int64_t offset = 0;
        const enum kafka_error outcome = append_chunks(fiber, cluster, &builder, &offset);
        if (outcome != KAFKA_NONE)
            return outcome;
        stored->first_offset = position == 0 ? offset : stored->first_offset;
        stored->end_offset = offset + 1;
        stored->checksum = crc32c_extend(stored->checksum, chunk);
    }
    return KAFKA_NONE;
}

struct download {
    const struct stored_module *stored;
    struct writer *bytes;
    int64_t offset;
    uint32_t checksum;
};

static void take_chunks(struct download *download, struct slice batch)
{
    AUTO(record_iterator_close) struct record_iterator records;
    record_iterator_open(&records, batch, NULL, NULL);
    for (struct record record; record_iterator_next(&records, &record);) {
        const struct chunk_key next = key_of(download->stored->id, download->bytes->size);
        if (!slice_equal(record.key, SLICE_OF(next)))
            continue;
        write_bytes(download->bytes, record.value);
        download->checksum = crc32c_extend(download->checksum, record.value);
    }
    download->offset = MAX(download->offset, batch_last_offset(&records.header) + 1);
}

static enum kafka_error fetch_more(struct fiber *fiber, struct cluster *cluster,
                                   struct download *download)
{
    const struct topic *topic = image_find_topic(cluster->image, SLICE_LITERAL(MODULES_TOPIC));
    if (topic == NULL)
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    AUTO(arena_free) struct arena arena = {0};
    struct fetch_request request = fetch_request_defaults;
    PROTOCOL_ARRAY(&arena, &request.topics, 1)->topic_id = topic->id;
    struct fetch_request_partition *partition =
        PROTOCOL_ARRAY(&arena, &request.topics.items->partitions, 1);
    partition->fetch_offset = download->offset;
    partition->partition_max_bytes = FETCH_SIZE;
    struct fetch_response response;
    const enum kafka_error outcome =
        relay_ask(&(struct relay){fiber, cluster, TRANSFORM_CALLER, &arena},
                  cluster_leader_id(cluster, topic->assignments[0]), API_FETCH, FETCH_VERSION,
                  &request, &response);
    if (outcome != KAFKA_NONE || response.responses.count != 1 ||
        response.responses.items->partitions.count != 1)
        return outcome ?: KAFKA_UNKNOWN_SERVER_ERROR;
    const struct fetch_response_partition *answer = response.responses.items->partitions.items;
    struct slice batches = answer->records.bytes;
    for (struct slice batch; batch_next(&batches, &batch, NULL) == STATUS_OK;)
        take_chunks(download, batch);
    return download->offset > partition->fetch_offset
               ? KAFKA_NONE
               : (enum kafka_error)answer->error_code ?: KAFKA_OFFSET_NOT_AVAILABLE;
}

enum status module_fetch(struct fiber *fiber, struct cluster *cluster,
                         const struct stored_module *stored, struct writer *bytes,
                         struct error *error)
{
    struct download download = {stored, bytes, stored->first_offset};
    struct retry retry = retry_make(cluster->shard, FETCH_PATIENCE);
    writer_reserve(bytes, MIN(stored->size, WASM_MODULE_SIZE_MAX));
    while (download.offset < stored->end_offset) {
        const enum kafka_error outcome = fetch_more(fiber, cluster, &download);
        /* Once a newer module has replaced it, it may be gone. */
        if (outcome != KAFKA_NONE &&
            (cluster->stopping || !image_uses_module(cluster->image, stored->id) ||
             !retry_after(fiber, &retry, outcome)))
            return FAIL(error, STATUS_IO, "cannot read its module from " MODULES_TOPIC ": %s",
                        kafka_error_name(outcome));
    }
    PROBE(cluster->shard, true, "transform's module fetched");
    if (bytes->size != stored->size || download.checksum != stored->checksum)
        return FAIL(error, STATUS_CORRUPT,
                    MODULES_TOPIC " no longer has its whole module; deploy it again");
    return STATUS_OK;
}

static void note_chunk(struct sweep *sweep, const struct record *record)
{
    struct chunk_key key;
    if (record->key.size != sizeof key)
        return;
    memcpy(&key, record->key.data, sizeof key);
    if (!slice_is_null(record->value)) {
        if (record->offset < sweep->image->module_fence &&
            !image_uses_module(sweep->image, key.module))
            VECTOR_PUSH(&sweep->unused, key);
        return;
    }
    for (size_t place = 0; place < sweep->unused.count; place++) {
        if (slice_equal(SLICE_OF(sweep->unused.items[place]), record->key)) {
            VECTOR_REMOVE(&sweep->unused, place, 1);
            return;
        }
    }
}

static enum status note_chunks(void *sweep, struct slice batch, struct error *error)
{
    AUTO(record_iterator_close) struct record_iterator records;
    record_iterator_open(&records, batch, NULL, error);
    for (struct record record; record_iterator_next(&records, &record);)
        note_chunk(sweep, &record);
    return records.status;
}

/* False when something is left to do. */
static bool sweep_once(struct fiber *fiber, struct transforms *transforms)
{
    struct cluster *cluster = transforms->cluster;
    const struct topic *topic = image_find_topic(cluster->image, SLICE_LITERAL(MODULES_TOPIC));
    struct partition *partition =
        topic != NULL ? cluster_partition(cluster, topic->assignments[0]->group) : NULL;
    if (partition == NULL)
        return false;
    struct sweep sweep = {image_retain(cluster->image)};
    bool is_done = partition_replay(fiber, partition_pin(partition), &transforms->leads_modules,
                                    note_chunks, &sweep, &(struct error){0}) == STATUS_OK;
    partition_unpin(partition);
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    for (size_t place = 0; is_done && place < MIN(sweep.unused.count, TOMBSTONES_MAX); place++)
        batch_builder_add(&builder, shard_wall_time_ms(cluster->shard),
                          SLICE_OF(sweep.unused.items[place]), SLICE_NULL);
    PROBE(cluster->shard, builder.records.size > 0, "unused module removed");
    if (builder.records.size > 0)
        is_done = append_chunks(fiber, cluster, &builder, &(int64_t){0}) == KAFKA_NONE &&
                  sweep.unused.count <= TOMBSTONES_MAX;
    VECTOR_FREE(&sweep.unused);
    image_release(sweep.image);
    return is_done;
}

static bool should_sweep(const struct transforms *transforms)
{
    return transforms->is_sweep_due && transforms->leads_modules && !transforms->is_finishing;
}

static void sweep_while_due(struct fiber *fiber, void *argument)
{
    struct transforms *transforms = argument;
    while (should_sweep(transforms)) {
        transforms->is_sweep_due = false;
        if (sweep_once(fiber, transforms))
            continue;
        transforms->is_sweep_due = true;
        condition_wait_until(fiber, &transforms->finishing,
                             transforms->shard->now + SWEEP_RETRY_DELAY);
    }
    transforms->is_sweeping = false;
}

void modules_sweep(struct transforms *transforms)
{
    transforms->is_sweep_due = true;
    if (transforms->is_sweeping || !should_sweep(transforms))
        return;
    transforms->is_sweeping = true;
    fiber_spawn(&transforms->scope, sweep_while_due, transforms);
}

/* Each partition gets records with random keys, then the last of those keys once more, then a tail
 * of keys that never repeat, which closes the segments before it. Compaction works in the log's
 * order, so it is done when the first of that pair is gone. A value begins with its offset. */
#include "bench/compaction.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/system.h"
#include "src/base/random.h"
#include "src/record/builder.h"

#define POLL_PAUSE (10 * MILLISECOND)
#define SEGMENT_BYTES_TEXT "16777216"

enum {
    SEGMENT_BYTES = 16 * MIB,
    RECORDS_PER_KEY = 4,
    FETCH_BYTES = 4 * MIB,
    RESOURCE_TOPIC = 2,
};

struct keyed_log {
    const struct cluster *cluster;
    struct connection connection;
    int32_t partition;
    int64_t keyed_end; /* where the tail begins */
    int64_t end;
    uint64_t key_count;
    int64_t *last_offsets; /* by key; -1 for one that was never drawn */
    uint64_t keyed_bytes;
};

static void set_property(const struct cluster *cluster, const char *name, const char *value)
{
    AUTO(arena_free) struct arena arena = {0};
    struct incremental_alter_configs_request request = incremental_alter_configs_request_defaults;
    __auto_type resource = PROTOCOL_ARRAY(&arena, &request.resources, 1);
    resource->resource_type = RESOURCE_TOPIC;
    resource->resource_name = cluster->topic;
    __auto_type config = PROTOCOL_ARRAY(&arena, &resource->configs, 1);
    config->name = slice_from_string(name);
    config->value = slice_from_string(value);
    AUTO(connection_close) struct connection connection;
    cluster_connect(cluster, &cluster->leaders.items[0], &connection);
    struct incremental_alter_configs_response response;
    connection_call(&connection, API_INCREMENTAL_ALTER_CONFIGS, &request, &response);
    VECTOR_FOR_EACH (result, &response.responses)
        if (result->error_code != 0)
            quit(EXIT_FAILURE, "cannot set %s: %s %.*s", name, kafka_error_name(result->error_code),
                 SLICE_PRINT(result->error_message));
}

static void produce(struct keyed_log *log, struct slice batch)
{
    AUTO(arena_free) struct arena arena = {0};
    struct produce_request request = produce_request_defaults;
    request.acks = -1;
    request.timeout_ms = (int32_t)(log->connection.timeout / MILLISECOND);
    struct produce_request_topic *topic = PROTOCOL_ARRAY(&arena, &request.topic_data, 1);
    topic->name = log->cluster->topic;
    struct produce_request_partition *partition = PROTOCOL_ARRAY(&arena, &topic->partition_data, 1);
    partition->index = log->partition;
    partition->records.bytes = batch;
    struct produce_response response;
    connection_call(&log->connection, API_PRODUCE, &request, &response);
    VECTOR_FOR_EACH (result, &response.responses)
        VECTOR_FOR_EACH (answer, &result->partition_responses)
            if (answer->error_code != 0)
                quit(EXIT_FAILURE, "%s refused a batch: %s", log->connection.name,
                     kafka_error_name(answer->error_code));
}

static uint64_t draw_key(struct keyed_log *log, int64_t offset, struct random *random)
{
    if (offset >= log->keyed_end)
        return log->key_count + (uint64_t)offset;
    const uint64_t key = offset >= log->keyed_end - 2 ? 0 : random_next(random) % log->key_count;
    log->last_offsets[key] = offset;
    return key;
}

static void fill(struct keyed_log *log, size_t value_size, struct random *random)
{
    const int64_t records = log->cluster->options->records;
    struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    AUTO(writer_free) struct writer value = {0};
    AUTO(writer_free) struct writer batch = {0};
    while (value.size < value_size)
        write_le64(&value, random_next(random));
    for (int64_t offset = 0; offset < log->end;) {
        const int64_t now = wall_now_ms();
        for (const int64_t end = MIN(offset + records, log->end); offset < end; offset++) {
            uint8_t key[sizeof(uint64_t)];
            store_le64(key, draw_key(log, offset, random));
            store_le64(value.data, (uint64_t)offset);
            batch_builder_add(&builder, now, slice_make(key, sizeof key),
                              slice_make(value.data, value_size));
        }
        batch.size = 0;
        batch_builder_finish(&builder, &batch);
        produce(log, writer_slice(&batch));
        log->keyed_bytes += offset <= log->keyed_end ? batch.size : 0;
    }
    batch_builder_free(&builder);
}

/* The batches last until the next call on the connection. */
static struct slice fetch(struct keyed_log *log, int64_t offset, int32_t bytes)
{
    AUTO(arena_free) struct arena arena = {0};
    struct fetch_request request = fetch_request_defaults;
    request.max_bytes = bytes;
    struct fetch_request_topic *topic = PROTOCOL_ARRAY(&arena, &request.topics, 1);
    topic->topic = log->cluster->topic;
    struct fetch_request_partition *wanted = PROTOCOL_ARRAY(&arena, &topic->partitions, 1);
    wanted->partition = log->partition;
    wanted->fetch_offset = offset;
    wanted->partition_max_bytes = bytes;
    struct fetch_response response;
    connection_call(&log->connection, API_FETCH, &request, &response);
    VECTOR_FOR_EACH (result, &response.responses)
        VECTOR_FOR_EACH (partition, &result->partitions)
            if (partition->error_code == 0 && partition->records.bytes.size >= BATCH_HEADER_SIZE)
                return partition->records.bytes;
    quit(EXIT_FAILURE, "cannot fetch partition %d at offset %" PRId64, log->partition, offset);
}

/* Calls `visit` for each record of one fetch, and returns the offset after them. */
static int64_t read_from(struct keyed_log *log, int64_t offset, int32_t bytes,
                         void (*visit)(struct keyed_log *, const struct record *, int64_t *),
                         int64_t *count)
{
    struct slice batches = fetch(log, offset, bytes);
    struct error error;
    for (struct slice batch; batch_next(&batches, &batch, &error) == STATUS_OK;) {
        AUTO(record_iterator_close) struct record_iterator iterator;
        record_iterator_open(&iterator, batch, NULL, &error);
        for (struct record record; record_iterator_next(&iterator, &record);)
            visit(log, &record, count);
        if (iterator.status != STATUS_OK || !batch_checksum_matches(batch))
            quit(EXIT_WRONG_DATA, "partition %d has a bad batch at offset %" PRId64, log->partition,
                 iterator.header.base_offset);
        offset = batch_last_offset(&iterator.header) + 1;
    }
    return offset;
}

static void count_last_superseded(struct keyed_log *log, const struct record *record,
                                  int64_t *count)
{
    *count += record->offset == log->keyed_end - 2;
}

static void await_compaction(struct keyed_log *log, int64_t deadline)
{
    for (;; (void)usleep(POLL_PAUSE / MICROSECOND)) {
        int64_t found = 0;
        (void)read_from(log, log->keyed_end - 2, 1, count_last_superseded, &found);
        if (found == 0)
            return;
        if (monotonic_now() > deadline)
            quit(EXIT_FAILURE, "partition %d was not compacted within --timeout", log->partition);
    }
}

static void count_survivor(struct keyed_log *log, const struct record *record, int64_t *count)
{
    const bool is_ours = record->key.size == sizeof(uint64_t) &&
                         record->value.size >= sizeof(uint64_t) &&
                         load_le64(record->value.data) == (uint64_t)record->offset;
    const uint64_t key = is_ours ? load_le64(record->key.data) : 0;
    if (!is_ours || (key < log->key_count && log->last_offsets[key] != record->offset))
        quit(EXIT_WRONG_DATA,
             "partition %d: the record at offset %" PRId64 " is not its key's last", log->partition,
             record->offset);
    ++*count;
}

static int64_t verify(struct keyed_log *log)
{
    int64_t expected = log->end - log->keyed_end;
    for (uint64_t key = 0; key < log->key_count; key++)
        expected += log->last_offsets[key] >= 0;
    int64_t found = 0;
    for (int64_t offset = 0; offset < log->end;)
        offset = read_from(log, offset, FETCH_BYTES, count_survivor, &found);
    if (found != expected)
        quit(EXIT_WRONG_DATA, "partition %d has %" PRId64 " records for %" PRId64 " keys",
             log->partition, found, expected);
    return found;
}

static void open_and_fill(struct keyed_log *log, const struct leader *leader, struct random *random)
{
    const struct options *options = log->cluster->options;
    const int64_t value_size = MAX(options->batch_size / options->records, 8);
    log->keyed_end = MAX(options->max_bytes / options->partitions / value_size, RECORDS_PER_KEY);
    log->end = log->keyed_end + SEGMENT_BYTES / value_size + 2 * options->records;
    log->key_count = (uint64_t)log->keyed_end / RECORDS_PER_KEY;
    log->last_offsets = NEW_ARRAY(int64_t, log->key_count);
    memset(log->last_offsets, -1, log->key_count * sizeof(int64_t));
    cluster_connect(log->cluster, leader, &log->connection);
    fill(log, (size_t)value_size, random);
}

static void print_result(const struct options *options, double seconds, uint64_t bytes,
                         int64_t survivors)
{
    const double megabytes = (double)bytes / 1e6 / seconds;
    if (options->json)
        (void)printf("{\"seconds\": %.4f, \"megabytes_per_second\": %.4f, \"verified_records\": "
                     "%" PRId64 "}\n",
                     seconds, megabytes, survivors);
    else
        (void)printf("compaction  %.2f MB/s over %.2f s\nverified    %" PRId64 " records\n",
                     megabytes, seconds, survivors);
}

void compaction_measure(const struct cluster *cluster, uint64_t seed)
{
    const struct options *options = cluster->options;
    struct keyed_log *logs = NEW_ARRAY(struct keyed_log, options->partitions);
    struct keyed_log *const end = logs + options->partitions;
    struct random random = {seed};
    set_property(cluster, "segment.bytes", SEGMENT_BYTES_TEXT);
    say("filling");
    VECTOR_FOR_EACH (leader, &cluster->leaders) {
        VECTOR_FOR_EACH (partition, &leader->partitions) {
            logs[*partition] = (struct keyed_log){.cluster = cluster, .partition = *partition};
            open_and_fill(&logs[*partition], leader, &random);
        }
    }

    say("measuring");
    const int64_t start = monotonic_now();
    set_property(cluster, "cleanup.policy", "compact");
    for (struct keyed_log *log = logs; log < end; log++)
        await_compaction(log, start + options->timeout);
    const double seconds = (double)(monotonic_now() - start) / SECOND;

    say("verifying");
    uint64_t bytes = 0;
    int64_t survivors = 0;
    for (struct keyed_log *log = logs; log < end; log++) {
        bytes += log->keyed_bytes;
        survivors += verify(log);
        connection_close(&log->connection);
        memory_free(log->last_offsets);
    }
    memory_free(logs);
    print_result(options, seconds, bytes, survivors);
}

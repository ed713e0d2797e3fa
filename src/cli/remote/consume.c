/* weir topic consume: reads outside any group. */
#include "src/cli/remote/consume.h"

#include <stdio.h>

#include "src/cli/remote/decoding.h"
#include "src/cli/remote/kafka.h"
#include "src/cli/remote/rendering.h"
#include "src/client/aborted.h"

enum {
    FETCH_WAIT_MS = 200,
    FETCH_BYTES = 8 * MIB,
    PARTITION_BYTES = MIB,
};

struct position {
    bool is_chosen;
    int64_t next;
    int64_t end;
    bool is_referred;
    int32_t source; /* where to, until that node fails */
};

struct consumer {
    struct kafka *kafka;
    struct record_decoder decoder;
    record_taker *take; /* NULL to print them */
    void *context;
    struct position *positions;
    size_t partition_count;
    int64_t records_left;
    bool reads_committed;
    bool is_idle; /* the last round brought nothing, so the next may wait */
};

static bool is_wanted(const struct consumer *consumer, size_t partition)
{
    const struct position *position = &consumer->positions[partition];
    return partition < consumer->partition_count && position->is_chosen &&
           position->next < position->end;
}

/* Of `start`, `end`, an offset, -COUNT before the end, or @MILLISECONDS. */
static int64_t *resolve(struct consumer *consumer, struct slice text)
{
    struct kafka *kafka = consumer->kafka;
    int64_t *offsets = kafka_offsets(kafka, kafka->only_topic, EARLIEST, true);
    if (text.size == 0 || slice_equal_string(text, "start"))
        return offsets;
    const bool is_time = text_remove_prefix(&text, "@");
    const bool is_end = slice_equal_string(text, "end");
    const int64_t number = is_end ? 0
                                  : parse_number(kafka->invocation, text, "an offset or a time",
                                                 is_time ? 0 : -INT64_MAX, INT64_MAX);
    const int64_t *ends = kafka_offsets(kafka, kafka->only_topic, LATEST, true);
    const int64_t *timed = is_time ? kafka_offsets(kafka, kafka->only_topic, number, true) : NULL;
    for (size_t index = 0; index < consumer->partition_count; index++) {
        const int64_t wanted = is_time ? (timed[index] >= 0 ? timed[index] : INT64_MAX)
                               : is_end || number < 0 ? ends[index] + number
                                                      : number;
        offsets[index] = MAX(offsets[index], MIN(wanted, ends[index]));
    }
    return offsets;
}

/* `end` is as --offset has it. */
static void choose_positions(struct consumer *consumer, struct slice end)
{
    struct kafka *kafka = consumer->kafka;
    const struct slice start = slice_is_null(end) ? end : text_split(&end, ':');
    const struct int32_array chosen = kafka_chosen_partitions(kafka, kafka->only_topic);
    const int64_t *starts = resolve(consumer, start);
    const int64_t *ends = end.size > 0 ? resolve(consumer, end) : NULL;
    VECTOR_FOR_EACH (index, &chosen)
        consumer->positions[*index] =
            (struct position){true, starts[*index], ends != NULL ? ends[*index] : INT64_MAX};
}

static void show_batch(struct consumer *consumer, int32_t partition, struct slice batch)
{
    const struct position *position = &consumer->positions[partition];
    struct shown_record shown = {consumer->kafka->only_topic, partition};
    AUTO(writer_free) struct writer text = {0};
    struct error error;
    struct record_iterator iterator;
    record_iterator_open(&iterator, batch, NULL, &error);
    while (consumer->records_left > 0 && record_iterator_next(&iterator, &shown.record)) {
        if (shown.record.offset < position->next || shown.record.offset >= position->end)
            continue;
        if (consumer->take != NULL) {
            consumer->records_left = consumer->take(consumer->context, &shown.record);
            continue;
        }
        text.size = 0;
        record_decode(&consumer->decoder, &shown);
        render_record(consumer->kafka->invocation, shown, &text);
        (void)fwrite(text.data, 1, text.size, stdout);
        consumer->records_left--;
    }
    if (iterator.status != STATUS_OK)
        give_up("cannot read partition %d at offset %lld: %s", partition, (long long)position->next,
                error.message);
    record_iterator_close(&iterator);
}

static void show_partition(struct consumer *consumer, const struct fetch_response_partition *answer)
{
    struct position *position = &consumer->positions[answer->partition_index];
    if (answer->preferred_read_replica >= 0) {
        position->is_referred = true;
        position->source = answer->preferred_read_replica;
    }
    struct slice rest = answer->records.bytes;
    for (struct slice batch; batch_next(&rest, &batch, NULL) == STATUS_OK;) {
        const struct batch_header header = batch_header_load(batch.data);
        if (!batch_checksum_matches(batch))
            give_up("the batch of partition %d at offset %lld has a wrong checksum",
                    answer->partition_index, (long long)header.base_offset);
        if (!fetched_batch_is_aborted(answer, &header) && !(header.attributes & BATCH_CONTROL))
            show_batch(consumer, answer->partition_index, batch);
        position->next = MAX(position->next, batch_last_offset(&header) + 1);
        consumer->is_idle = false;
    }
}

/* -1 for a node that the metadata lacks, which then is asked for anew. */
static int32_t source_of(const struct consumer *consumer,
                         const struct metadata_response_partition *partition)
{
    const struct position *position = &consumer->positions[partition->partition_index];
    VECTOR_FOR_EACH (broker, &consumer->kafka->metadata.brokers)
        if (position->is_referred && broker->node_id == position->source)
            return position->source;
    return position->is_referred ? -1 : partition->leader_id;
}

static struct fetch_request ask_for(struct consumer *consumer, int32_t broker, bool waits)
{
    struct kafka *kafka = consumer->kafka;
    struct fetch_request request = fetch_request_defaults;
    request.max_wait_ms = waits ? FETCH_WAIT_MS : 0;
    request.min_bytes = 1;
    request.max_bytes = FETCH_BYTES;
    request.isolation_level = (int8_t)consumer->reads_committed;
    struct fetch_request_topic *topic = PROTOCOL_ARRAY(&kafka->arena, &request.topics, 1);
    topic->topic = kafka->only_topic;
    PROTOCOL_ARRAY(&kafka->arena, &topic->partitions, consumer->partition_count);
    topic->partitions.count = 0;
    VECTOR_FOR_EACH (partition, &kafka_topic(kafka, topic->topic)->partitions) {
        if (!is_wanted(consumer, partition->partition_index) ||
            source_of(consumer, partition) != broker)
            continue;
        struct fetch_request_partition *asked = &topic->partitions.items[topic->partitions.count++];
        asked->partition = partition->partition_index;
        asked->fetch_offset = consumer->positions[asked->partition].next;
        asked->partition_max_bytes = PARTITION_BYTES;
    }
    return request;
}

static int fetch_from(struct consumer *consumer, int32_t broker, bool waits)
{
    const struct fetch_request request = ask_for(consumer, broker, waits);
    if (request.topics.items->partitions.count == 0)
        return KAFKA_NONE;
    struct fetch_response response;
    int outcome = kafka_try(consumer->kafka, broker, API_FETCH, &request, &response);
    if (outcome != KAFKA_NONE || response.error_code != KAFKA_NONE)
        return outcome != KAFKA_NONE ? outcome : response.error_code;
    VECTOR_FOR_EACH (topic, &response.responses) {
        VECTOR_FOR_EACH (answer, &topic->partitions) {
            outcome = outcome != KAFKA_NONE ? outcome : answer->error_code;
            if (answer->error_code == KAFKA_NONE && is_wanted(consumer, answer->partition_index))
                show_partition(consumer, answer);
        }
    }
    return outcome;
}

static bool has_finished(const struct consumer *consumer)
{
    for (size_t partition = 0; partition < consumer->partition_count; partition++)
        if (is_wanted(consumer, partition))
            return consumer->records_left == 0;
    return true;
}

static void read_topic(struct invocation *invocation, struct consumer *consumer, struct slice topic,
                       struct slice range)
{
    struct kafka *kafka = consumer->kafka = kafka_open(invocation, topic);
    consumer->partition_count = kafka_topic(kafka, kafka->only_topic)->partitions.count;
    consumer->positions =
        ARENA_ARRAY(&invocation->arena, struct position, consumer->partition_count);
    choose_positions(consumer, range);
    while (!has_finished(consumer) && fflush(stdout) == 0) {
        const bool waits = consumer->is_idle;
        consumer->is_idle = true;
        int outcome = KAFKA_NONE;
        VECTOR_FOR_EACH (broker, &kafka->metadata.brokers) {
            const int own = fetch_from(consumer, broker->node_id, waits);
            outcome = outcome != KAFKA_NONE ? outcome : own;
        }
        /* The partitions without a leader come last, since only the last trouble is told. */
        const int leaderless = fetch_from(consumer, -1, waits);
        outcome = leaderless != KAFKA_NONE ? leaderless : outcome;
        for (size_t index = 0; index < consumer->partition_count; index++)
            consumer->positions[index].is_referred &= outcome == KAFKA_NONE;
        if (!has_finished(consumer) && !kafka_retries(kafka, outcome))
            kafka_expect(kafka, outcome, SLICE_NULL);
        arena_reset(&kafka->arena);
    }
}

void consume_all(struct invocation *invocation, struct slice topic, bool follows,
                 record_taker *take, void *context)
{
    struct consumer consumer = {.take = take, .context = context, .records_left = 1};
    read_topic(invocation, &consumer, topic, follows ? SLICE_NULL : SLICE_LITERAL("start:end"));
}

static void consume(struct invocation *invocation)
{
    struct consumer consumer = {
        .decoder = record_decoder_make(invocation),
        .records_left = flag_number(invocation, "num", INT64_MAX, 1, INT64_MAX),
        .reads_committed = flag_is_given(invocation, "read-committed"),
    };
    read_topic(invocation, &consumer, invocation->operands.items[0],
               flag_text(invocation, "offset"));
    record_decoder_free(&consumer.decoder);
}

const struct verb consume_verbs[] = {
    {"topic consume", "TOPIC", "Prints records, and waits for more. It decodes __consumer_offsets.",
     "orders -o -10:end -f '%p %o %v\\n'", consume,
     FLAGS({"offset", 'o', "FROM[:TO]", "each is start, end, an offset, -COUNT or @MILLISECONDS"},
           {"num", 'n', "NUMBER", "ends after so many"},
           {"partitions", 'p', "N,...", "all otherwise"},
           {"read-committed", 0, NULL, "leaves out open and aborted transactions"},
           {"use-schema-registry", 0, "[=key,value]", "decodes them to JSON by their schemas"},
           {"schema-context", 0, "NAME", "the registry's context that has the schemas"},
           {"format", 'f', "TEMPLATE",
            "json, or with %k key, %v value, %t topic, %p partition, %o offset, %d time"})},
    {0},
};

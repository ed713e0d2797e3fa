#include "src/proxy/reading.h"

#include <inttypes.h>

#include "src/config/text.h"

enum {
    TIMEOUT_MAX_MS = 60000,
    /* The records of all replies take about one part in so many of the shard's memory, and those of
     * each as if there were at least so many connections. */
    REPLY_MEMORY_SHARE = 8,
    REPLY_COUNT_MIN = 16,
};

bool exchange_refuse_for(struct exchange *exchange, enum kafka_error error)
{
    if (error == KAFKA_TOPIC_AUTHORIZATION_FAILED || error == KAFKA_GROUP_AUTHORIZATION_FAILED)
        return exchange_refuse(exchange, PROXY_FORBIDDEN, "Not authorized to access this %s.",
                               error == KAFKA_GROUP_AUTHORIZATION_FAILED ? "group" : "topic");
    if (error == KAFKA_UNKNOWN_TOPIC_OR_PARTITION || error == KAFKA_INVALID_TOPIC_EXCEPTION)
        return exchange_refuse(exchange, PROXY_NO_TOPIC, "Topic not found.");
    if (error == KAFKA_OFFSET_OUT_OF_RANGE)
        return exchange_refuse(exchange, PROXY_BAD_REQUEST,
                               "The offset is out of the partition's range.");
    if (error == KAFKA_OFFSET_METADATA_TOO_LARGE)
        return exchange_refuse(exchange, 422, "An offset's metadata is too large.");
    if (error == KAFKA_INVALID_REGULAR_EXPRESSION)
        return exchange_refuse(exchange, 422,
                               "The pattern is no regular expression in RE2's syntax.");
    return exchange_refuse(
        exchange, kafka_error_is_retriable(error) ? PROXY_RETRIABLE_ERROR : PROXY_KAFKA_ERROR,
        "Kafka error: %s", kafka_error_name(error));
}

static bool take_record(struct harvest *harvest, const struct position *position,
                        const struct record *record)
{
    struct writer *text = harvest->text;
    const size_t start = text->size;
    const int64_t size = (int64_t)(record->key.size + record->value.size);
    const enum embedding embedding = harvest->format;
    harvest->is_full = harvest->count > 0 && size > harvest->room;
    if (harvest->is_full)
        return false;
    write_format(text, "%s{\"topic\":\"%s\",\"key\":", harvest->count > 0 ? "," : "",
                 position->topic);
    bool is_written = embedding_write(embedding, record->key, text);
    write_bytes(text, SLICE_LITERAL(",\"value\":"));
    is_written = is_written && embedding_write(embedding, record->value, text);
    write_format(text, ",\"partition\":%d,\"offset\":%" PRId64 "}", position->partition,
                 record->offset);
    if (!is_written) {
        text->size = start;
        return FAIL(&harvest->fault, false,
                    "Offset %" PRId64 " of %s/%d is not JSON. Read it as binary, or seek past it.",
                    record->offset, position->topic, position->partition);
    }
    harvest->room -= size;
    harvest->min_size -= size;
    harvest->count++;
    harvest->is_full = harvest->room <= 0;
    return true;
}

bool isolation_parse(struct slice text, bool *reads_committed)
{
    static const char *const levels[] = {"read_uncommitted", "read_committed", NULL};
    const int level = text_find_any_case(text, levels);
    *reads_committed = level == 1;
    return level >= 0;
}

bool exchange_accepts(const struct exchange *exchange, enum embedding embedding)
{
    static const char *const formats[] = {[EMBEDDING_BINARY] = "kafka.binary.",
                                          [EMBEDDING_JSON] = "kafka.json.",
                                          "kafka.avro.",
                                          "kafka.protobuf.",
                                          "kafka.jsonschema."};
    bool names_any = false;
    for (size_t number = 0; number < ARRAY_COUNT(formats); number++)
        names_any |= text_contains_any_case(exchange->request->accept, formats[number]);
    return !names_any || text_contains_any_case(exchange->request->accept, formats[embedding]);
}

bool harvest_begin(struct exchange *exchange, int64_t usual_timeout_ms, struct harvest *harvest)
{
    const struct shard *shard = fiber_shard(exchange->fiber);
    const size_t reply_count = MAX(exchange->request->connection_count, REPLY_COUNT_MIN);
    const int64_t most =
        (int64_t)MIN(shard_memory_budget(shard) / REPLY_MEMORY_SHARE / reply_count, 16 * MIB);
    int64_t timeout_ms = -1;
    int64_t max_size = -1;
    if (!exchange_accepts(exchange, harvest->format))
        return exchange_refuse(exchange, PROXY_WRONG_FORMAT,
                               "The requested embedded data format does not match %s.",
                               embedding_content_type(harvest->format));
    if (!exchange_number(exchange, "timeout", &timeout_ms) ||
        !exchange_number(exchange, "max_bytes", &max_size))
        return false;
    harvest->take = take_record;
    harvest->text = &exchange->response->body;
    harvest->room = max_size < 0 ? most : MIN(max_size, most);
    /* Small records take many times their size as text. */
    harvest->text_size_max = 2 * (size_t)most;
    harvest->deadline =
        shard->now +
        MIN(timeout_ms < 0 ? usual_timeout_ms : timeout_ms, TIMEOUT_MAX_MS) * MILLISECOND;
    write_u8(harvest->text, '[');
    return true;
}

/* Past markers it goes on even when late, since an empty reply would say that nothing follows. */
bool harvest_goes_on(const struct exchange *exchange, const struct harvest *harvest)
{
    const struct cluster *cluster = exchange->services->cluster;
    const int64_t grace = harvest->count == 0 && harvest->has_advanced ? RELAY_PATIENCE : 0;
    return (harvest->count == 0 || harvest->min_size > 0) && !harvest_is_over(harvest) &&
           cluster->shard->now < harvest->deadline + grace && !cluster->stopping &&
           !fiber_is_cancelled(exchange->fiber);
}

void harvest_end(struct exchange *exchange, const struct harvest *harvest, enum kafka_error error)
{
    const struct relay relay = relay_of(exchange);
    relay_throttle(&relay, harvest->throttle_ms);
    exchange->response->content_type = embedding_content_type(harvest->format);
    write_u8(harvest->text, ']');
    if (harvest->count == 0 && harvest->fault.message[0] != '\0')
        (void)exchange_refuse(exchange, PROXY_NOT_JSON, "%s", harvest->fault.message);
    else if (harvest->count == 0 && error != KAFKA_NONE)
        (void)exchange_refuse_for(exchange, error);
}

/* Finds a partition's records between two offsets. */
#include <inttypes.h>
#include <stdio.h>

#include "src/console/showing.h"

#define SEARCH_TIME SECOND

enum {
    FETCH_SIZE = 256 << 10,
    REPLY_SIZE_MAX = 512 << 10,
    SHOWN_HEADERS_MAX = 64,
    SHOWN_HEADER_BYTES_MAX = 64 << 10,
};

struct scan {
    struct harvest harvest;
    const struct record_search *search;
    struct writer wanted;
    struct viewer viewer;
    bool has_passed_end; /* a gap from compaction may lie before that */
};

static bool matches(const struct scan *scan, const struct view *key, const struct view *value,
                    struct record_headers headers)
{
    const struct slice wanted = writer_slice(&scan->wanted);
    struct fiber *fiber = scan->viewer.call->fiber;
    if (wanted.size == 0 || view_contains(key, wanted, fiber) ||
        view_contains(value, wanted, fiber))
        return true;
    for (struct record_header header; record_headers_next(&headers, &header);)
        if (view_contains(&(struct view){header.key}, wanted, fiber) ||
            view_contains(&(struct view){header.value}, wanted, fiber))
            return true;
    return false;
}

static json_t *describe_headers(struct record_headers headers)
{
    json_t *list = json_array();
    size_t size = 0;
    for (struct record_header header; json_array_size(list) < SHOWN_HEADERS_MAX &&
                                      size < SHOWN_HEADER_BYTES_MAX &&
                                      record_headers_next(&headers, &header);) {
        size += header.key.size + header.value.size;
        json_array_append_new(list,
                              json_pack("{so so}", "key", view_describe(&(struct view){header.key}),
                                        "value", view_describe(&(struct view){header.value})));
    }
    return list;
}

static bool take_record(struct harvest *harvest, const struct position *position,
                        const struct record *record)
{
    struct scan *scan = CONTAINER_OF(harvest, struct scan, harvest);
    scan->has_passed_end = record->offset >= scan->search->to;
    harvest->is_full = scan->has_passed_end || !viewer_has_room(&scan->viewer);
    if (harvest->is_full)
        return false;
    AUTO(view_free) struct view key = view_make(&scan->viewer, record->key);
    AUTO(view_free) struct view value = view_make(&scan->viewer, record->value);
    if (matches(scan, &key, &value, record->headers)) {
        write_format(harvest->text, "%s", harvest->count++ > 0 ? "," : "");
        json_write(harvest->text,
                   json_pack("{si sI sI so so so si}", "partition", position->partition, "offset",
                             (json_int_t)record->offset, "timestamp", (json_int_t)record->timestamp,
                             "key", view_describe(&key), "value", view_describe(&value), "headers",
                             describe_headers(record->headers), "header_count",
                             record->headers.count),
                   JSON_COMPACT);
    }
    harvest->is_full = harvest->count >= (size_t)scan->search->limit ||
                       scan->viewer.call->cluster->shard->now >= harvest->deadline;
    return true;
}

/* Retention may have overtaken the search. */
static enum kafka_error skip_deleted(const struct relay *relay, struct position *position)
{
    struct position start = *position;
    start.offset = OFFSET_EARLIEST;
    const enum kafka_error outcome = position_resolve(relay, &start, true, relay_deadline(relay));
    if (outcome != KAFKA_NONE || start.offset <= position->offset)
        return outcome ?: KAFKA_OFFSET_OUT_OF_RANGE;
    position->offset = start.offset;
    return KAFKA_NONE;
}

static enum kafka_error scan_until_done(struct scan *scan, struct position *position)
{
    struct console_call *call = scan->viewer.call;
    struct harvest *harvest = &scan->harvest;
    const struct relay_caller caller = console_caller(call);
    const struct relay relay = {call->fiber, call->cluster, &caller, call->arena};
    enum kafka_error outcome = KAFKA_NONE;
    while (position->offset < scan->search->to && !harvest_is_over(harvest) &&
           call->cluster->shard->now < harvest->deadline && !call->cluster->stopping &&
           !fiber_is_cancelled(call->fiber) && harvest->throttle_ms == 0) {
        position->error = KAFKA_LEADER_NOT_AVAILABLE;
        positions_fetch(&relay, &(struct positions){position, 1}, harvest);
        outcome = position->error == KAFKA_OFFSET_OUT_OF_RANGE ? skip_deleted(&relay, position)
                                                               : position->error;
        if (outcome != KAFKA_NONE && !relay_may_retry(&relay, outcome, harvest->deadline))
            break;
    }
    relay_throttle(&relay, harvest->throttle_ms);
    return outcome;
}

int console_search(struct console_call *call, const struct record_search *search)
{
    if (search->topic.size > TOPIC_NAME_MAX || memchr(search->topic.data, 0, search->topic.size))
        return console_refuse_for(call, KAFKA_INVALID_TOPIC_EXCEPTION, SLICE_NULL);
    struct position position = {.partition = search->partition, .offset = search->from};
    (void)snprintf(position.topic, sizeof position.topic, "%.*s", SLICE_PRINT(search->topic));
    struct scan scan = {{.reads_committed = true,
                         .take = take_record,
                         .text = call->reply,
                         .deadline = call->cluster->shard->now + SEARCH_TIME,
                         .room = FETCH_SIZE,
                         .text_size_max = REPLY_SIZE_MAX},
                        search,
                        .viewer = {call, search->topic}};
    write_lower_case(&scan.wanted, search->text);
    write_format(call->reply, "{\"records\":[");
    const enum kafka_error outcome = scan_until_done(&scan, &position);
    writer_free(&scan.wanted);
    /* What has stopped it comes again at the next request. */
    if (position.offset == search->from && scan.harvest.fault.message[0] != '\0')
        return FAIL(&call->error, 422, "The batch at offset %" PRId64 " cannot be read: %s",
                    position.offset, scan.harvest.fault.message);
    if (position.offset == search->from && outcome != KAFKA_NONE)
        return console_refuse_for(call, outcome, SLICE_NULL);
    write_format(call->reply, "],\"next\":%" PRId64 "}",
                 scan.has_passed_end ? search->to : position.offset);
    return 200;
}

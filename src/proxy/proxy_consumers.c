/* The proxy's routes for consumers. */
#include <stdio.h>

#include "src/config/endpoint.h"
#include "src/config/text.h"
#include "src/proxy/consumer.h"

enum {
    NAME_SIZE_MAX = 255,
    LISTED_MAX = 4096,
    /* These bodies are parsed into trees. */
    BODY_SIZE_MAX = 256 << 10,
    FIND_COORDINATOR_VERSION = 3,
};

static void serve_consumer(struct exchange *exchange)
{
    struct proxy_consumer *consumer =
        consumers_find(exchange->consumers, exchange_parameter(exchange, 0),
                       exchange_parameter(exchange, 1), &exchange->caller.identity);
    if (consumer != NULL)
        consumer_acquire(exchange->fiber, consumer, &exchange->caller);
    if (consumer != NULL && !consumer->is_ending)
        exchange->route->serve_consumer(exchange, consumer);
    else
        (void)exchange_refuse(exchange, PROXY_NO_CONSUMER, "Consumer instance not found.");
    if (consumer != NULL)
        consumer_release(consumer);
}

static bool expect(struct exchange *exchange, enum kafka_error outcome)
{
    return outcome == KAFKA_NONE || exchange_refuse_for(exchange, outcome);
}

static bool read_body(struct exchange *exchange)
{
    if (exchange->request->body.size > BODY_SIZE_MAX)
        return exchange_refuse(exchange, 413, "A body about a consumer has at most %d bytes.",
                               BODY_SIZE_MAX);
    return exchange_read_body(exchange, JSON_OBJECT, 0);
}

static bool expect_room(struct exchange *exchange, const struct proxy_consumer *consumer,
                        size_t count)
{
    return consumer_has_room(consumer, count) ||
           exchange_refuse(
               exchange, 503,
               "This node's consumers have as many topics and partitions as --memory allows.");
}

/* Clients send truths and numbers as strings, or as they are. */
static struct slice text_of(struct exchange *exchange, const json_t *value)
{
    if (json_is_integer(value))
        return arena_format(&exchange->arena, "%lld", json_integer_value(value));
    return json_is_boolean(value) ? slice_from_string(json_is_true(value) ? "true" : "false")
                                  : json_slice(value);
}

static bool read_setting(struct exchange *exchange, struct slice name, struct slice value,
                         struct proxy_consumer *wanted)
{
    static const char *const formats[] = {"binary", "json", NULL};
    static const char *const resets[] = {"latest", "earliest", "none", "largest", "smallest", NULL};
    const int format = text_find_any_case(value, formats);
    const int reset = text_find_any_case(value, resets);
    int64_t number = 0;
    if (slice_equal_string(name, "name") && value.size > 0 && value.size <= NAME_SIZE_MAX)
        wanted->name = value;
    else if (slice_equal_string(name, "format") && format >= 0)
        wanted->embedding = (enum embedding)format;
    else if (slice_equal_string(name, "auto.offset.reset") && reset >= 0)
        wanted->reset_offset = OFFSET_LATEST - reset % 3;
    else if (slice_equal_string(name, "consumer.request.timeout.ms") &&
             text_parse_integer(value, &number) && number >= 0)
        wanted->timeout_ms = number;
    else if (slice_equal_string(name, "fetch.min.bytes") && text_parse_integer(value, &number) &&
             number <= INT32_MAX)
        wanted->min_size = MAX(number, 0);
    else if (!(slice_equal_string(name, "auto.commit.enable") &&
               text_parse_boolean(value, &wanted->commits_by_itself)) &&
             !(slice_equal_string(name, "isolation.level") &&
               isolation_parse(value, &wanted->reads_committed)))
        return exchange_refuse(exchange, PROXY_BAD_CONSUMER,
                               "Invalid consumer configuration: '%s' cannot be '%s'.",
                               text_excerpt(name).text, text_excerpt(value).text);
    return true;
}

/* The advertised address of the listener, or else the one by which the caller came. */
static json_t *base_uri_of(struct exchange *exchange, const struct proxy_consumer *consumer)
{
    const struct http_request *request = exchange->request;
    const struct endpoints advertised = config_endpoints(exchange->services->cluster->node->config,
                                                         PROPERTY_ADVERTISED_PANDAPROXY_API);
    const struct endpoint *address = request->host.size > 0 ? NULL : request->listener;
    VECTOR_FOR_EACH (each, &advertised)
        if (strcmp(each->name, request->listener->name) == 0 ||
            (advertised.count == 1 &&
             (each->name[0] == '\0' || request->listener->name[0] == '\0')))
            address = each;
    AUTO(writer_free) struct writer uri = {0};
    write_format(&uri, "http%s://%s", request->is_encrypted ? "s" : "",
                 address != NULL ? endpoint_address(address).text : "");
    write_format(&uri, "%.*s/consumers/",
                 SLICE_PRINT(address != NULL ? SLICE_NULL : request->host));
    text_write_escaped(&uri, consumer->group, "");
    write_format(&uri, "/instances/");
    text_write_escaped(&uri, consumer->name, "");
    return json_text(writer_slice(&uri));
}

/* So that someone who could never use a consumer does not take up the place of one. */
static bool check_group(struct exchange *exchange, struct slice group)
{
    const struct relay relay = relay_of(exchange);
    struct find_coordinator_request request = find_coordinator_request_defaults;
    struct find_coordinator_response response;
    if (group.size > NAME_SIZE_MAX || text_trim(group).size == 0)
        return exchange_refuse(exchange, 422, "A group's name has 1 to %d bytes.", NAME_SIZE_MAX);
    request.key = group;
    const enum kafka_error outcome = relay_ask(&relay, relay.cluster->node_id, API_FIND_COORDINATOR,
                                               FIND_COORDINATOR_VERSION, &request, &response);
    return expect(exchange, outcome) && (response.error_code != KAFKA_GROUP_AUTHORIZATION_FAILED ||
                                         exchange_refuse_for(exchange, response.error_code));
}

static void post_consumer(struct exchange *exchange)
{
    const struct uuid id = uuid_generate(&fiber_shard(exchange->fiber)->random);
    struct proxy_consumer wanted = {
        .group = exchange_parameter(exchange, 0),
        .name = arena_format(&exchange->arena, "rest-consumer-%s", uuid_format(id).text),
        .caller = exchange->caller,
        .reset_offset = OFFSET_LATEST,
        .commits_by_itself = true,
        .timeout_ms = 1000};
    if (!read_body(exchange))
        return;
    for (void *entry = json_object_iter(exchange->body); entry != NULL;
         entry = json_object_iter_next(exchange->body, entry))
        if (!json_is_null(json_object_iter_value(entry)) &&
            !read_setting(exchange, slice_from_string(json_object_iter_key(entry)),
                          text_of(exchange, json_object_iter_value(entry)), &wanted))
            return;
    if (!check_group(exchange, wanted.group))
        return;
    if (consumers_find(exchange->consumers, wanted.group, wanted.name,
                       &exchange->caller.identity) != NULL)
        (void)exchange_refuse(
            exchange, PROXY_CONSUMER_EXISTS,
            "Consumer with specified consumer ID already exists in the specified consumer group.");
    else if (!consumers_add(exchange->consumers, &wanted))
        (void)exchange_refuse(exchange, 503, "This node %s.",
                              exchange->consumers->is_closed
                                  ? "is stopping"
                                  : "has as many consumers as --memory allows");
    else
        exchange_reply(exchange, json_pack("{so so}", "instance_id", json_text(wanted.name),
                                           "base_uri", base_uri_of(exchange, &wanted)));
}

static void unsubscribe(struct exchange *exchange, struct proxy_consumer *consumer)
{
    const struct relay relay = relay_of(exchange);
    consumer_leave(&relay, consumer);
    exchange_reply_nothing(exchange);
}

static void end_consumer(struct exchange *exchange, struct proxy_consumer *consumer)
{
    consumer->is_ending = true;
    unsubscribe(exchange, consumer);
}

static bool check_subscription(struct exchange *exchange, const json_t *topics,
                               const json_t *pattern)
{
    struct error error;
    if (json_is_string(pattern) == json_is_array(topics) ||
        (json_array_size(topics) == 0 && json_string_length(pattern) == 0) ||
        json_array_size(topics) > LISTED_MAX || json_string_length(pattern) > INT16_MAX)
        return exchange_refuse(
            exchange, json_is_string(pattern) && json_is_array(topics) ? PROXY_ILLEGAL_STATE : 422,
            "A subscription has either an array \"topics\" or a \"topic_pattern\".");
    for (size_t number = 0; number < json_array_size(topics); number++)
        if (topic_name_check(json_slice(json_array_get(topics, number)), &error) != STATUS_OK)
            return exchange_refuse(exchange, 422, "%s", error.message);
    return true;
}

/* It joins before it answers, so that records produced after the answer count as later ones. */
static void subscribe(struct exchange *exchange, struct proxy_consumer *consumer)
{
    const struct relay relay = relay_of(exchange);
    const int64_t deadline = relay_deadline(&relay);
    if (!read_body(exchange))
        return;
    json_t *topics = json_object_get(exchange->body, "topics");
    const json_t *pattern = json_object_get(exchange->body, "topic_pattern");
    if (!check_subscription(exchange, topics, pattern) ||
        !expect_room(exchange, consumer, json_array_size(topics)) ||
        !(!consumer->is_assigned_by_hand ||
          exchange_refuse(exchange, PROXY_ILLEGAL_STATE,
                          "The consumer has partitions that were assigned by hand.")))
        return;
    json_decref(consumer->topics);
    slice_free(&consumer->pattern);
    consumer->topics = json_is_array(topics) ? json_incref(topics) : NULL;
    consumer->pattern = slice_clone(json_slice(pattern));
    do
        consumer_heartbeat(&relay, consumer);
    while (relay_may_retry(&relay, consumer->trouble, deadline));
    if (!expect(exchange, consumer->trouble)) {
        consumer_leave(&relay, consumer);
        return;
    }
    (void)!consumer_settle(&relay, consumer, deadline);
    exchange_reply_nothing(exchange);
}

static void describe_subscription(struct exchange *exchange, struct proxy_consumer *consumer)
{
    json_t *topics = consumer->topics != NULL ? json_incref(consumer->topics) : json_array();
    VECTOR_FOR_EACH (position, &consumer->positions)
        if (!slice_is_null(consumer->pattern) && (position == consumer->positions.items ||
                                                  strcmp(position[-1].topic, position->topic) != 0))
            json_array_append_new(topics, json_string(position->topic));
    exchange_reply(exchange, json_pack("{so}", "topics", topics));
}

/* The body's array `name`. The positions lie in the arena. */
static bool read_positions(struct exchange *exchange, const char *name, bool has_offsets,
                           struct positions *positions)
{
    const json_t *list = json_object_get(exchange->body, name);
    if (!json_is_array(list) || json_array_size(list) > LISTED_MAX)
        return exchange_refuse(exchange, 422, "The body needs an array \"%s\" of at most %d.", name,
                               LISTED_MAX);
    *positions =
        (struct positions){ARENA_ARRAY(&exchange->arena, struct position, json_array_size(list)),
                           json_array_size(list)};
    VECTOR_FOR_EACH (position, positions) {
        const json_t *item = json_array_get(list, (size_t)(position - positions->items));
        const struct slice topic = json_slice_at(item, "topic");
        const json_t *partition = json_object_get(item, "partition");
        const json_t *offset = json_object_get(item, "offset");
        if (topic_name_check(topic, NULL) != STATUS_OK || !json_is_integer(partition) ||
            (uint64_t)json_integer_value(partition) > INT32_MAX ||
            (has_offsets &&
             (!json_is_integer(offset) || (uint64_t)json_integer_value(offset) >= INT64_MAX)))
            return exchange_refuse(exchange, 422, "Each of \"%s\" needs a topic%s from 0 on.", name,
                                   has_offsets ? ", and a partition and an offset"
                                               : " and a partition");
        *position =
            (struct position){.partition = (int32_t)json_integer_value(partition),
                              .offset = has_offsets ? json_integer_value(offset) : OFFSET_UNKNOWN,
                              .has_moved = has_offsets};
        (void)snprintf(position->topic, sizeof position->topic, "%.*s", SLICE_PRINT(topic));
    }
    return true;
}

static void assign(struct exchange *exchange, struct proxy_consumer *consumer)
{
    const struct relay relay = relay_of(exchange);
    struct positions wanted;
    if (!read_body(exchange) || !read_positions(exchange, "partitions", false, &wanted) ||
        !expect_room(exchange, consumer, wanted.count) ||
        !(!consumer_is_subscribed(consumer) ||
          exchange_refuse(exchange, PROXY_ILLEGAL_STATE, "The consumer has a subscription.")))
        return;
    VECTOR_FOR_EACH (position, &wanted)
        *position = *(positions_find(&consumer->positions, slice_from_string(position->topic),
                                     position->partition)
                          ?: position);
    consumer_leave(&relay, consumer);
    VECTOR_FOR_EACH (position, &wanted) {
        if (positions_find(&consumer->positions, slice_from_string(position->topic),
                           position->partition) == NULL)
            VECTOR_PUSH(&consumer->positions, *position);
        fiber_yield_if_due(exchange->fiber);
    }
    consumer->is_assigned_by_hand = wanted.count > 0;
    /* So that `latest` means now. A poll reports any failure. */
    (void)!consumer_settle(&relay, consumer, relay_deadline(&relay));
    exchange_reply_nothing(exchange);
}

static void describe_assignment(struct exchange *exchange, struct proxy_consumer *consumer)
{
    json_t *partitions = json_array();
    VECTOR_FOR_EACH (position, &consumer->positions)
        json_array_append_new(partitions, json_pack("{ss si}", "topic", position->topic,
                                                    "partition", position->partition));
    exchange_reply(exchange, json_pack("{so}", "partitions", partitions));
}

/* `offset` is OFFSET_EARLIEST or OFFSET_LATEST, or OFFSET_UNKNOWN where the body has them. */
static void seek(struct exchange *exchange, struct proxy_consumer *consumer, int64_t offset)
{
    const struct relay relay = relay_of(exchange);
    const bool has_offsets = offset == OFFSET_UNKNOWN;
    struct positions wanted;
    if (!read_body(exchange) ||
        !read_positions(exchange, has_offsets ? "offsets" : "partitions", has_offsets, &wanted))
        return;
    VECTOR_FOR_EACH (position, &wanted) {
        if (positions_find(&consumer->positions, slice_from_string(position->topic),
                           position->partition) == NULL) {
            (void)exchange_refuse(exchange, PROXY_ILLEGAL_STATE,
                                  "No current assignment for partition %s-%d", position->topic,
                                  position->partition);
            return;
        }
    }
    /* As in Java, no partition at all stands for every one. */
    if (!has_offsets && wanted.count == 0)
        wanted = consumer->positions;
    const int64_t deadline = relay_deadline(&relay);
    VECTOR_FOR_EACH (position, &wanted) {
        struct position *own = positions_find(
            &consumer->positions, slice_from_string(position->topic), position->partition);
        own->offset = has_offsets ? position->offset : offset;
        own->has_moved = true;
        if (!has_offsets &&
            !expect(exchange, position_resolve(&relay, own, consumer->reads_committed, deadline)))
            return;
    }
    exchange_reply_nothing(exchange);
}

static void seek_to_offsets(struct exchange *exchange, struct proxy_consumer *consumer)
{
    seek(exchange, consumer, OFFSET_UNKNOWN);
}

static void seek_to_beginning(struct exchange *exchange, struct proxy_consumer *consumer)
{
    seek(exchange, consumer, OFFSET_EARLIEST);
}

static void seek_to_end(struct exchange *exchange, struct proxy_consumer *consumer)
{
    seek(exchange, consumer, OFFSET_LATEST);
}

/* Confluent's "offsets" are those last read, and Redpanda's "partitions" those to read next. */
static void commit(struct exchange *exchange, struct proxy_consumer *consumer)
{
    const struct relay relay = relay_of(exchange);
    if (!read_body(exchange))
        return;
    const bool are_last_read = json_object_get(exchange->body, "offsets") != NULL;
    const char *name = are_last_read ? "offsets" : "partitions";
    struct positions given = {0};
    if (json_object_size(exchange->body) > 0 && !read_positions(exchange, name, true, &given))
        return;
    struct slice *metadata = ARENA_ARRAY(&exchange->arena, struct slice, given.count);
    for (size_t number = 0; number < given.count; number++) {
        given.items[number].offset += are_last_read;
        metadata[number] = json_slice(json_object_get(
            json_array_get(json_object_get(exchange->body, name), number), "metadata"));
        if (metadata[number].size > INT16_MAX) {
            (void)exchange_refuse_for(exchange, KAFKA_OFFSET_METADATA_TOO_LARGE);
            return;
        }
    }
    if (!expect(exchange,
                consumer_commit(&relay, consumer, given.count > 0 ? &given : &consumer->positions,
                                given.count > 0 ? metadata : NULL, relay_deadline(&relay))))
        return;
    /* A later commit of all that was read must not pass these over. */
    VECTOR_FOR_EACH (position, &given) {
        struct position *own = positions_find(
            &consumer->positions, slice_from_string(position->topic), position->partition);
        if (own != NULL)
            own->has_moved = own->offset != position->offset;
    }
    exchange_reply_nothing(exchange);
}

static void describe_committed(struct exchange *exchange, struct proxy_consumer *consumer)
{
    const struct relay relay = relay_of(exchange);
    struct positions asked;
    struct offset_fetch_response response;
    if (!read_body(exchange) || !read_positions(exchange, "partitions", false, &asked) ||
        !expect(exchange, consumer_ask_committed(&relay, consumer, &asked, &response,
                                                 relay_deadline(&relay))))
        return;
    json_t *offsets = json_array();
    VECTOR_FOR_EACH (topic, &response.topics) {
        const struct offset_fetch_response_partition *found = topic->partitions.items;
        if (found->committed_offset >= 0)
            json_array_append_new(offsets,
                                  json_pack("{so si sI so}", "topic", json_text(topic->name),
                                            "partition", found->partition_index, "offset",
                                            (json_int_t)found->committed_offset, "metadata",
                                            json_text(found->metadata)));
    }
    exchange_reply(exchange, json_pack("{so}", "offsets", offsets));
}

#define INSTANCE(method, rest, handler)                                                            \
    {method, "/consumers/{group}/instances/{name}" rest, serve_consumer, GUARD_RELAYED,            \
     .serve_consumer = (handler)}

static const struct gateway_route routes[] = {
    INSTANCE("GET", "/records", consumer_poll),
    INSTANCE("POST", "/offsets", commit),
    INSTANCE("GET", "/offsets", describe_committed),
    INSTANCE("POST", "/subscription", subscribe),
    INSTANCE("GET", "/subscription", describe_subscription),
    INSTANCE("DELETE", "/subscription", unsubscribe),
    INSTANCE("POST", "/assignments", assign),
    INSTANCE("GET", "/assignments", describe_assignment),
    INSTANCE("POST", "/positions", seek_to_offsets),
    INSTANCE("POST", "/positions/beginning", seek_to_beginning),
    INSTANCE("POST", "/positions/end", seek_to_end),
    INSTANCE("DELETE", "", end_consumer),
    {"POST", "/consumers/{group}", post_consumer, GUARD_RELAYED},
};

const struct gateway_routes consumer_routes = {routes, ARRAY_COUNT(routes)};

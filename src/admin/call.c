#include "src/admin/call.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/admin/connect.h"
#include "src/config/text.h"

void call_reply(struct call *call, json_t *value)
{
    call->response->content_type = "application/json";
    json_write(&call->response->body, value, JSON_COMPACT);
}

void call_add_item(struct call *call, json_t *item)
{
    write_u8(&call->response->body, call->item_count++ == 0 ? '[' : ',');
    call_reply(call, item);
}

void call_end_items(struct call *call)
{
    call->response->content_type = "application/json";
    write_format(&call->response->body, "%s]", call->item_count == 0 ? "[" : "");
}

bool call_refuse(struct call *call, int status, const char *format, ...)
{
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    call->response->status = status;
    call->response->body.size = 0;
    const bool speaks_connect = call->route != NULL && call->route->request != NULL;
    call_reply(
        call, json_pack("{so so}", "message", json_text(slice_from_string(cause.message)), "code",
                        speaks_connect ? json_string(connect_code(status)) : json_integer(status)));
    return false;
}

/* The parser says "FAULT near 'TEXT' at line L, column C", and that text may be a password. */
static bool refuse_as_malformed(struct call *call, const char *cause)
{
    const char *quote = strstr(cause, " near '");
    if (quote == NULL)
        return call_refuse(call, 400, "The body is not JSON: %s.", cause);
    return call_refuse(call, 400, "The body is not JSON: %.*s%s.", (int)(quote - cause), cause,
                       strrchr(quote, '\'') + 1);
}

bool call_read_body(struct call *call, json_type type)
{
    return call_read_json(call, call->request->body, type);
}

bool call_read_json(struct call *call, struct slice text, json_type type)
{
    struct error error;
    call->body = json_parse(text, JSON_REJECT_DUPLICATES, &error);
    if (call->body == NULL)
        return refuse_as_malformed(call, error.message);
    return json_typeof(call->body) == type ||
           call_refuse(call, 400, "The body must be %s.",
                       type == JSON_ARRAY ? "an array" : "an object");
}

bool call_read_open_body(struct call *call, json_type type)
{
    if (!call_read_body(call, type))
        return false;
    json_write(&call->detail, json_incref(call->body), JSON_COMPACT);
    return true;
}

bool call_check_members(struct call *call, json_t *object, const char *const *known)
{
    if (!json_is_object(object))
        return call_refuse(call, 400, "An object with \"%s\" is expected.", known[0]);
    for (void *entry = json_object_iter(object); entry != NULL;
         entry = json_object_iter_next(object, entry)) {
        const struct slice name = slice_from_string(json_object_iter_key(entry));
        const int found = text_find_any_case(name, known);
        if (found < 0 || !slice_equal_string(name, known[found]))
            return call_refuse(call, 400, "The member \"%s\" is unknown.", text_excerpt(name).text);
    }
    return true;
}

bool call_check_name(struct call *call, struct slice name, const char *what)
{
    struct error error;
    return access_check_name(name, what, &error) == STATUS_OK ||
           call_refuse(call, 400, "%s", error.message);
}

bool call_read_id(struct call *call, const json_t *value, const char *what, int32_t *id)
{
    if (!json_is_integer(value) || json_integer_value(value) < 0 ||
        json_integer_value(value) > INT32_MAX)
        return call_refuse(call, 400, "\"%s\" must be a whole number from 0 on.", what);
    *id = (int32_t)json_integer_value(value);
    return true;
}

bool call_parse_id(struct call *call, struct slice text, const char *what, int32_t *id)
{
    int64_t number = 0;
    if (!text_parse_integer(text, &number) || number < 0 || number > INT32_MAX)
        return call_refuse(call, 400, "'%s' is not the number of a %s.", text_excerpt(text).text,
                           what);
    *id = (int32_t)number;
    return true;
}

bool call_find_broker(struct call *call, size_t number, const struct broker **broker)
{
    int32_t id = 0;
    if (!call_parse_id(call, call->request->parameters[number], "broker", &id))
        return false;
    *broker = image_find_broker(call->image, id);
    return *broker != NULL || call_refuse(call, 404, "There is no broker %d.", id);
}

static int status_of(enum kafka_error outcome)
{
    switch (outcome) {
    case KAFKA_KAFKA_STORAGE_ERROR:
        return 502;
    case KAFKA_NOT_CONTROLLER:
    case KAFKA_NOT_ENOUGH_REPLICAS:
        return 503;
    case KAFKA_REQUEST_TIMED_OUT:
        return 504;
    case KAFKA_UNKNOWN_TOPIC_OR_PARTITION:
    case KAFKA_UNKNOWN_TOPIC_ID:
    case KAFKA_BROKER_ID_NOT_REGISTERED:
    case KAFKA_RESOURCE_NOT_FOUND:
        return 404;
    case KAFKA_DUPLICATE_RESOURCE:
        return 409;
    default:
        return 400;
    }
}

bool call_expect(struct call *call, enum kafka_error outcome, const struct error *error)
{
    return outcome == KAFKA_NONE || call_refuse(call, status_of(outcome), "%s", error->message);
}

bool call_submit(struct call *call, struct command command)
{
    struct error error;
    return call_expect(
        call, cluster_submit(call->fiber, call->cluster, &command, &call->arena, &error), &error);
}

bool call_submit_and_follow(struct call *call, struct command command)
{
    if (!call_submit(call, command))
        return false;
    const struct image *old = call->image;
    call->image = image_retain(call->cluster->image);
    image_release(old);
    return true;
}

bool call_catch_up(struct call *call)
{
    return call_submit_and_follow(call, (struct command){COMMAND_BARRIER});
}

bool call_change_access(struct call *call, struct writer *changes)
{
    const bool has_changed = call_submit_and_follow(
        call, (struct command){COMMAND_CHANGE_ACCESS, .changes = writer_slice(changes)});
    changes->size = 0;
    return has_changed;
}

struct slice call_parameter(struct call *call, size_t number)
{
    return http_unescape(&call->arena, call->request->parameters[number]);
}

/* In a query, and not in a path, a plus is a space. */
static struct slice decode_value(struct call *call, struct slice value)
{
    uint8_t *spaced = arena_allocate(&call->arena, value.size + 1);
    for (size_t place = 0; place < value.size; place++)
        spaced[place] = value.data[place] == '+' ? ' ' : value.data[place];
    return http_unescape(&call->arena, slice_make(spaced, value.size));
}

struct slice call_query(struct call *call, const char *name)
{
    for (struct slice rest = call->request->query; !slice_is_null(rest);) {
        struct slice pair = text_split(&rest, '&');
        if (slice_equal_string(text_split(&pair, '='), name))
            return decode_value(call, pair);
    }
    return SLICE_NULL;
}

bool call_query_flag(struct call *call, const char *name, bool fallback)
{
    const struct slice text = call_query(call, name);
    int64_t number = 0;
    if (text_parse_integer(text, &number))
        return number != 0;
    (void)text_parse_boolean(text, &fallback);
    return fallback;
}

bool call_read_flag(struct call *call, const char *name, bool *flag)
{
    const bool is_clear = call_query_flag(call, name, true) == call_query_flag(call, name, false);
    *flag = call_query_flag(call, name, *flag);
    return is_clear || slice_is_null(call_query(call, name)) ||
           call_refuse(call, 400, "%s is true or false.", name);
}

bool call_next_place(struct call *call, struct place *place)
{
    const struct image *image = call->image;
    if (place->topic != NULL && place->index + 1 < place->topic->partition_count) {
        place->index++;
    } else {
        const size_t next =
            place->topic == NULL
                ? 0
                : VECTOR_COUNT_WHILE(&image->topics, topic,
                                     slice_compare((*topic)->name, place->topic->name) <= 0);
        if (next == image->topics.count)
            return false;
        *place = (struct place){image->topics.items[next]};
    }
    place->assignment = place->topic->assignments[place->index];
    if (place->index % 16 == 0)
        fiber_yield_if_due(call->fiber);
    return true;
}

bool call_find_topic(struct call *call, const struct topic **topic)
{
    const struct slice *parameters = call->request->parameters;
    const struct slice name = http_unescape(&call->arena, parameters[1]);
    *topic =
        slice_equal_string(parameters[0], "kafka") ? image_find_topic(call->image, name) : NULL;
    if (*topic == NULL)
        (void)call_refuse(call, 404, "There is no topic %s/%s.", text_excerpt(parameters[0]).text,
                          text_excerpt(name).text);
    return *topic != NULL;
}

bool call_find_place(struct call *call, struct place *place)
{
    if (!call_find_topic(call, &place->topic) ||
        !call_parse_id(call, call->request->parameters[2], "partition", &place->index))
        return false;
    if (!topic_has_partition(place->topic, place->index))
        return call_refuse(call, 404, "Topic '%.*s' has no partition %d.",
                           SLICE_PRINT(place->topic->name), place->index);
    place->assignment = place->topic->assignments[place->index];
    return true;
}

json_t *place_name(struct place place)
{
    return json_sprintf("kafka/%.*s/%d", SLICE_PRINT(place.topic->name), place.index);
}

json_t *placement_json(const struct image *image, const struct placement *placement)
{
    const uint32_t shard_count = image_find_broker(image, placement->node)->shard_count;
    return json_pack("{si si}", "node_id", placement->node, "core",
                     (int)(placement->core % shard_count));
}

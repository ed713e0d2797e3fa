#include "src/proxy/exchange.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/config/text.h"

void response_describe_error(struct http_response *response, int code, struct slice message)
{
    for (response->status = code; response->status >= 1000;)
        response->status /= 10;
    response->body.size = 0;
    json_write(&response->body,
               json_pack("{si so}", "error_code", code, "message", json_text(message)),
               JSON_COMPACT);
}

static void refuse(struct exchange *exchange, int code, struct slice message)
{
    if (exchange->door == DOOR_PROXY)
        exchange->response->content_type = "application/vnd.kafka.v2+json";
    response_describe_error(exchange->response, code, message);
}

bool exchange_refuse(struct exchange *exchange, int code, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    refuse(exchange, code, slice_from_string(message));
    return false;
}

void exchange_refuse_as_errand(struct exchange *exchange)
{
    refuse(exchange, exchange->errand.error, exchange->errand.message);
}

void exchange_reply(struct exchange *exchange, json_t *value)
{
    json_write(&exchange->response->body, value, JSON_COMPACT);
}

void exchange_reply_nothing(struct exchange *exchange)
{
    exchange->response->status = 204;
    exchange->response->content_type = NULL;
}

bool exchange_read_body(struct exchange *exchange, json_type type, size_t flags)
{
    const struct slice text = exchange->request->body;
    struct error error;
    if (exchange->door == DOOR_REGISTRY && json_count_values(text) > JSON_BODY_VALUES_MAX)
        return exchange_refuse(exchange, 413, "The body has more than %d values.",
                               JSON_BODY_VALUES_MAX);
    exchange->body =
        text_trim(text).size > 0 ? json_parse(text, flags | JSON_ALLOW_NUL, &error) : json_object();
    if (exchange->body == NULL)
        return exchange_refuse(exchange, 400, "The body is not JSON: %s.", error.message);
    return json_typeof(exchange->body) == type ||
           exchange_refuse(exchange, 422, "The body must be %s.",
                           type == JSON_ARRAY ? "an array" : "an object");
}

struct slice exchange_parameter(struct exchange *exchange, size_t number)
{
    const struct slice given = exchange->parameters[number];
    return slice_is_null(given) ? given : http_unescape(&exchange->arena, given);
}

struct slice exchange_query_again(struct exchange *exchange, const char *name, size_t skipped)
{
    for (struct slice rest = exchange->request->query; rest.size > 0;) {
        struct slice value = text_split(&rest, '&');
        if (!slice_equal_string(text_split(&value, '='), name) || skipped-- > 0)
            continue;
        const struct slice copy = arena_copy(&exchange->arena, value);
        for (size_t place = 0; place < copy.size; place++)
            if (copy.data[place] == '+')
                ((uint8_t *)copy.data)[place] = ' ';
        return http_unescape(&exchange->arena, copy);
    }
    return SLICE_NULL;
}

bool exchange_flag(struct exchange *exchange, const char *name)
{
    return text_equal_any_case(exchange_query(exchange, name), "true");
}

bool exchange_number(struct exchange *exchange, const char *name, int64_t *number)
{
    const struct slice text = exchange_query(exchange, name);
    return slice_is_null(text) || text_parse_integer(text, number) ||
           exchange_refuse(exchange, 400, "%s must be a whole number, not '%s'.", name,
                           text_excerpt(text).text);
}

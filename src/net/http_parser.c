#include "src/net/http_parser.h"

#include "src/config/text.h"

static struct http_parser *owner(llhttp_t *state)
{
    return CONTAINER_OF(state, struct http_parser, state);
}

static int refuse(struct http_parser *parser, int status, const char *reason)
{
    if (parser->progress != HTTP_REFUSED) {
        parser->progress = HTTP_REFUSED;
        parser->refusal_status = status;
        parser->refusal = reason;
    }
    return -1;
}

static int on_url(llhttp_t *state, const char *bytes, size_t size)
{
    write_bytes(&owner(state)->target, slice_make(bytes, size));
    return HPE_OK;
}

static int on_header_field(llhttp_t *state, const char *bytes, size_t size)
{
    write_bytes(&owner(state)->field, slice_make(bytes, size));
    return HPE_OK;
}

static int on_header_value(llhttp_t *state, const char *bytes, size_t size)
{
    write_bytes(&owner(state)->value, slice_make(bytes, size));
    return HPE_OK;
}

static int on_header_value_complete(llhttp_t *state)
{
    struct http_parser *parser = owner(state);
    if (text_equal_any_case(writer_slice(&parser->field), "expect") &&
        text_equal_any_case(text_trim(writer_slice(&parser->value)), "100-continue"))
        parser->expects_continue = true;
    const struct slice field = writer_slice(&parser->field);
    struct writer *kept = text_equal_any_case(field, "authorization")  ? &parser->authorization
                          : text_equal_any_case(field, "user-agent")   ? &parser->user_agent
                          : text_equal_any_case(field, "content-type") ? &parser->content_type
                          : text_equal_any_case(field, "accept")       ? &parser->accept
                          : text_equal_any_case(field, "host")         ? &parser->host
                                                                       : NULL;
    if (kept != NULL && kept->size == 0)
        write_bytes(kept, text_trim(writer_slice(&parser->value)));
    if (kept == NULL) {
        write_bytes(&parser->other_headers, field);
        write_u8(&parser->other_headers, ':');
        write_bytes(&parser->other_headers, writer_slice(&parser->value));
        write_u8(&parser->other_headers, '\n');
    }
    parser->field.size = parser->value.size = 0;
    return HPE_OK;
}

static size_t body_limit(const struct http_parser *parser)
{
    return parser->roomy_target != NULL &&
                   slice_equal_string(writer_slice(&parser->target), parser->roomy_target)
               ? parser->roomy_bytes_max
               : parser->body_bytes_max;
}

static int on_headers_complete(llhttp_t *state)
{
    struct http_parser *parser = owner(state);
    parser->has_headers = true;
    parser->method = llhttp_method_name(state->method);
    if (state->http_major != 1)
        return refuse(parser, 505, "Only HTTP/1 is spoken here");
    if (state->content_length > body_limit(parser))
        return refuse(parser, 413, "The request's body is too large");
    /* Ignoring an offer such as h2c is allowed, and the request is then an ordinary one. */
    state->flags &= (uint16_t)~F_UPGRADE;
    state->upgrade = 0;
    if (parser->expects_continue && state->http_minor > 0)
        parser->progress = HTTP_NEEDS_CONTINUE;
    return HPE_OK;
}

static int on_body(llhttp_t *state, const char *bytes, size_t size)
{
    struct http_parser *parser = owner(state);
    if (size > body_limit(parser) - parser->body.size)
        return refuse(parser, 413, "The request's body is too large");
    write_bytes(&parser->body, slice_make(bytes, size));
    return HPE_OK;
}

static int on_message_complete(llhttp_t *state)
{
    struct http_parser *parser = owner(state);
    parser->keep_alive = state->http_minor > 0 && llhttp_should_keep_alive(state);
    parser->progress = HTTP_COMPLETE;
    return HPE_PAUSED;
}

void http_parser_init(struct http_parser *parser, size_t header_bytes_max, size_t body_bytes_max)
{
    *parser = (struct http_parser){
        .header_bytes_max = header_bytes_max,
        .body_bytes_max = body_bytes_max,
        .callbacks =
            {
                .on_url = on_url,
                .on_header_field = on_header_field,
                .on_header_value = on_header_value,
                .on_header_value_complete = on_header_value_complete,
                .on_headers_complete = on_headers_complete,
                .on_body = on_body,
                .on_message_complete = on_message_complete,
            },
    };
    llhttp_init(&parser->state, HTTP_REQUEST, &parser->callbacks);
}

void http_parser_free(struct http_parser *parser)
{
    writer_free(&parser->target);
    writer_free(&parser->body);
    writer_free(&parser->authorization);
    writer_free(&parser->user_agent);
    writer_free(&parser->content_type);
    writer_free(&parser->accept);
    writer_free(&parser->host);
    writer_free(&parser->other_headers);
    writer_free(&parser->field);
    writer_free(&parser->value);
}

size_t http_parser_body_bound(const struct http_parser *parser)
{
    return parser->state.flags & F_CHUNKED
               ? body_limit(parser)
               : parser->body.size + (size_t)parser->state.content_length;
}

/* Bounds the bytes on the wire, which covers what no callback sees, such as chunk extensions. */
static size_t allowance(const struct http_parser *parser)
{
    const size_t body = parser->has_headers ? 2 * body_limit(parser) : 0;
    return parser->header_bytes_max + body - parser->consumed;
}

static void execute(struct http_parser *parser, struct slice *input)
{
    const char *bytes = (const char *)input->data;
    size_t size = MIN(input->size, allowance(parser));
    const llhttp_errno_t result = llhttp_execute(&parser->state, bytes, size);
    if (result == HPE_PAUSED)
        size = (size_t)(llhttp_get_error_pos(&parser->state) - bytes);
    else if (result != HPE_OK)
        refuse(parser, 400, "The request is not valid HTTP");
    parser->consumed += size;
    *input = slice_make(input->data + size, input->size - size);
    if (parser->progress == HTTP_COMPLETE || allowance(parser) > 0)
        return;
    if (parser->has_headers)
        refuse(parser, 413, "The request's body is too large");
    else
        refuse(parser, 431, "The request's headers are too large");
}

enum http_progress http_parser_feed(struct http_parser *parser, struct slice *input)
{
    if (parser->progress == HTTP_COMPLETE) {
        const char *roomy_target = parser->roomy_target;
        const size_t roomy_bytes_max = parser->roomy_bytes_max;
        http_parser_free(parser);
        http_parser_init(parser, parser->header_bytes_max, parser->body_bytes_max);
        parser->roomy_target = roomy_target;
        parser->roomy_bytes_max = roomy_bytes_max;
    } else if (parser->progress == HTTP_NEEDS_CONTINUE) {
        parser->progress = HTTP_NEEDS_MORE;
    }
    while (input->size > 0 && parser->progress == HTTP_NEEDS_MORE)
        execute(parser, input);
    return parser->progress;
}

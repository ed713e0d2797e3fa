/* Gathers one HTTP request after another from a connection's bytes, within bounds. */
#pragma once

#include <llhttp.h>

#include "src/base/writer.h"

enum http_progress {
    HTTP_NEEDS_MORE,
    /* The client waits for "100 Continue" before it sends the body. */
    HTTP_NEEDS_CONTINUE,
    HTTP_COMPLETE,
    HTTP_REFUSED,
};

struct http_parser {
    /* Set once a request is complete, until the next begins. All but the body and `keep_alive` are
     * by the time that the body begins. */
    const char *method;
    struct writer target;
    struct writer body;
    struct writer authorization;
    struct writer user_agent;
    struct writer content_type;
    struct writer accept;
    struct writer host;
    struct writer other_headers; /* NAME:VALUE, and a line feed after each */
    bool keep_alive;
    /* Set once a request is refused, which is final. */
    int refusal_status;
    const char *refusal;

    size_t header_bytes_max;
    size_t body_bytes_max;
    /* May be set after the init: a request for that target may have a body of that size. */
    const char *roomy_target;
    size_t roomy_bytes_max;
    size_t consumed; /* of this request */
    struct writer field;
    struct writer value;
    bool expects_continue;
    bool has_headers;
    enum http_progress progress;
    llhttp_t state;
    llhttp_settings_t callbacks;
};

/* The parser must not move afterwards. */
void http_parser_init(struct http_parser *parser, size_t header_bytes_max, size_t body_bytes_max);
void http_parser_free(struct http_parser *parser);
/* The most that the body in progress can come to. */
size_t http_parser_body_bound(const struct http_parser *parser);
/* Takes bytes off `input`, and none beyond the end of a request. */
enum http_progress http_parser_feed(struct http_parser *parser, struct slice *input);

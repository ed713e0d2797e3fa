/* A key or a value as text: decoded by its schema, as it is, or in hexadecimal. */
#pragma once

#include "src/console/internal.h"

enum {
    /* Bytes that only look framed name ever new ids, and each costs a request. */
    SHOWN_SCHEMAS_MAX = 32
};

struct known_schema {
    int32_t id;
    const struct model *model; /* NULL where it cannot be had */
    struct slice fault;        /* null where there merely is none of that id */
};

/* The schemas of one request. All that it points to lies in the call's arena. */
struct viewer {
    struct console_call *call;
    struct slice topic;
    struct known_schema schemas[SHOWN_SCHEMAS_MAX];
    size_t schema_count;
};

struct view {
    struct slice bytes; /* borrowed */
    const struct model *model;
    int32_t schema_id;
    struct writer decoded;
    struct error fault;
};

/* Whether it can take on the schemas of one more record. */
bool viewer_has_room(const struct viewer *viewer);
/* It may wait. */
struct view view_make(struct viewer *viewer, struct slice bytes);
void view_free(struct view *view);
/* In any case of ASCII's letters. `wanted` is in lower case. */
bool view_contains(const struct view *view, struct slice wanted, struct fiber *fiber);
/* Null for null bytes. Long ones are cut. */
json_t *view_describe(const struct view *view);
void write_lower_case(struct writer *lower, struct slice text);

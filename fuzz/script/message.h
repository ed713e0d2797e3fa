/* A decoded Kafka message of any type, and a walk over its fields by the codec's tables. */
#pragma once

#include "src/protocol/protocol.h"

struct kafka_message {
    const struct protocol_api *api;
    int version;
    const struct protocol_type *type;
    void *value;
};

/* Of a STEP_REQUEST. The request borrows from `body` and `arena`. */
MUST_USE bool request_from_step(struct slice body, struct arena *arena,
                                struct kafka_message *request);
struct slice request_to_step(const struct kafka_message *request, struct arena *arena);

/* A field, or an item of one that is an array. It lasts as long as the visit. */
struct place {
    const struct protocol_field *field;
    void *value;
    bool is_array; /* the whole array, which is visited before its items */
    const struct place *parent;
};

typedef void place_visitor(void *context, const struct place *place);

/* Visits what the message's version has. A structure is visited before its fields. */
void message_walk(const struct kafka_message *message, place_visitor *visit, void *context);
/* Visits `place`, and all within it. */
void place_walk(const struct place *place, int version, place_visitor *visit, void *context);

/* Whether the names that lead to the place, joined by dots, end with `path`. */
bool place_is(const struct place *place, struct slice path);
#define PLACE_IS(place, path) place_is(place, SLICE_LITERAL(path))

static inline bool place_is_integer(const struct place *place)
{
    return !place->is_array && place->field->kind <= PROTOCOL_INT64;
}

/* Strings, bytes and records, whose values all start with a slice. */
static inline bool place_is_slice(const struct place *place)
{
    return !place->is_array && place->field->kind >= PROTOCOL_STRING &&
           place->field->kind <= PROTOCOL_RECORDS;
}

int64_t place_integer(const struct place *place);
/* Cuts the number to the field's width. */
void place_set_integer(const struct place *place, int64_t number);

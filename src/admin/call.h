/* One request to the admin API, as its handler sees it. It runs in a fiber on shard 0. */
#pragma once

#include "src/admin/admin.h"
#include "src/admin/route.h"
#include "src/base/json.h"
#include "src/net/http_server.h"

struct call {
    struct fiber *fiber;
    const struct admin_services *services;
    struct cluster *cluster;
    const struct image *image; /* as the request began, or last caught up */
    struct guard *guard;
    int64_t started; /* when the node did */
    const struct http_request *request;
    struct http_response *response;
    const struct admin_route *route; /* NULL where the server itself refuses */
    struct identity identity;        /* nobody, unless the route needed a login */
    struct writer detail;            /* for the audit log: what is to change, and no secret */
    json_t *body;                    /* NULL until call_read_body */
    bool is_denied;                  /* by its handler, for lack of a right */
    size_t item_count;
    struct arena arena;
};

/* Takes the value. */
void call_reply(struct call *call, json_t *value);
/* For a reply that is a list of any length: add each item, which it takes, and then end it. */
void call_add_item(struct call *call, json_t *item);
void call_end_items(struct call *call);
/* Returns false, as every function below does once it has refused the call. */
PRINTF_LIKE(3) bool call_refuse(struct call *call, int status, const char *format, ...);

MUST_USE bool call_read_body(struct call *call, json_type type);
/* The same for a part of it. */
MUST_USE bool call_read_json(struct call *call, struct slice text, json_type type);
/* The same for one that holds no secret, which the audit log then shows. */
MUST_USE bool call_read_open_body(struct call *call, json_type type);
/* That it is an object with no other members than `known`, which ends with NULL. */
MUST_USE bool call_check_members(struct call *call, json_t *object, const char *const *known);
/* As access_check_name does. */
MUST_USE bool call_check_name(struct call *call, struct slice name, const char *what);
/* `what` names it in the refusal. */
MUST_USE bool call_read_id(struct call *call, const json_t *value, const char *what, int32_t *id);
MUST_USE bool call_parse_id(struct call *call, struct slice text, const char *what, int32_t *id);
/* The broker whose id is the path's parameter of that number. */
MUST_USE bool call_find_broker(struct call *call, size_t number, const struct broker **broker);
/* Refuses the call unless the outcome is KAFKA_NONE. */
bool call_expect(struct call *call, enum kafka_error outcome, const struct error *error);
bool call_submit(struct call *call, struct command command);
/* Gives the call an image with every change that any broker has answered. Like the next two, it
 * ends the life of all that was borrowed from the image before. */
MUST_USE bool call_catch_up(struct call *call);
MUST_USE bool call_submit_and_follow(struct call *call, struct command command);
/* Submits and empties a list of access_write_change. The call's image then has them. */
MUST_USE bool call_change_access(struct call *call, struct writer *changes);

/* The path's parameter of that number, decoded. */
struct slice call_parameter(struct call *call, size_t number);
/* A null slice when the query lacks it. */
struct slice call_query(struct call *call, const char *name);
bool call_query_flag(struct call *call, const char *name, bool fallback);
/* Refuses a value that is neither true nor false. Without one, `flag` stays. */
MUST_USE bool call_read_flag(struct call *call, const char *name, bool *flag);

static inline json_t *message_or_null(const struct error *text)
{
    return text->message[0] != '\0' ? json_text(slice_from_string(text->message)) : json_null();
}

/* A partition. */
struct place {
    const struct topic *topic;
    int32_t index;
    const struct assignment *assignment;
};

/* Steps through all partitions of the call's image, starting from zeroed memory. It may yield. */
bool call_next_place(struct call *call, struct place *place);
/* By the path's first three parameters: namespace, topic and partition. */
MUST_USE bool call_find_place(struct call *call, struct place *place);
MUST_USE bool call_find_topic(struct call *call, const struct topic **topic);
/* "kafka/TOPIC/INDEX". */
json_t *place_name(struct place place);
json_t *placement_json(const struct image *image, const struct placement *placement);

/* A replica that a move is adding is not yet missed. */
static inline unsigned missing_replica_count(const struct assignment *assignment,
                                             struct leader leader)
{
    unsigned count = 0;
    for (uint32_t number = 0; number < assignment->target_count; number++)
        count += !placement_is_adding(assignment, number) && !(leader.in_sync >> number & 1);
    return count;
}

/* What a partition's leader says of it. */
struct extent {
    bool is_known;
    int64_t high_watermark;
    int64_t size;
    int64_t lagging_size; /* about what its replicas have yet to copy */
};

/* moves.c: adds the sizes of a move to its description, which it returns. */
json_t *describe_progress(json_t *move, const struct assignment *assignment, struct extent extent);

/* extents.c: asks all their leaders at once. */
void extents_ask(struct call *call, const struct assignment *const *assignments, size_t count,
                 struct extent *extents);

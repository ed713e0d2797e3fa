/* What the console's pages ask beyond the admin API. All of it runs on shard 0 in the caller's
 * name, so Kafka's handlers and the registry decide on rights as for any client. */
#pragma once

#include "src/base/json.h"
#include "src/proxy/gateway.h"

struct registry;

/* It borrows all that it points to. */
struct console_call {
    struct fiber *fiber;
    struct cluster *cluster;
    struct gateway *gateway;
    struct registry *registry;
    const struct identity *identity;
    const struct http_request *request;
    struct arena *arena;
    struct writer *reply; /* gets JSON */
    struct error error;
};

struct record_search {
    struct slice topic;
    int32_t partition;
    int64_t from;
    int64_t to; /* the first offset that is not wanted */
    int32_t limit;
    struct slice text; /* empty for any record */
};

/* As soon as any listener of the node does, so that the console is no way around it. */
bool console_asks_for_login(const struct config *node, const struct config *cluster);

/* Each of these may wait, and gives an HTTP status. Any but 200 comes with the call's error. */

/* One of the APIs that the pages use, with the fields of src/protocol/schema as members. */
int console_ask_kafka(struct console_call *call, struct slice name, int32_t node, json_t *request);
/* Reads committed records for about a second at most, and says where to go on. */
int console_search(struct console_call *call, const struct record_search *search);
int console_produce(struct console_call *call, struct slice topic, const json_t *record);

/* One Kafka request, from its decoding until its reply is encoded.
 *
 * It belongs to its connection's shard. A handler may lend it, with its arena, to another shard
 * for a while, and finishes it on its own. It stays valid until then, even when the connection
 * closes. A connection runs one request at a time, except for a row of Produce requests. */
#pragma once

#include "src/audit/tally.h"
#include "src/cluster/cluster.h"
#include "src/net/address.h"
#include "src/protocol/protocol.h"

struct throttle;

/* What a shard's handlers call. */
struct services {
    struct shard *shard;
    const struct config *node_config;
    struct cluster *cluster;
    struct topics *topics;
    struct tiered *tiered;
    struct cloud *cloud;
    struct groups *groups;
    struct shares *shares;
    struct throttle *throttle;
    struct catalog *catalog;
    struct logins *logins;
    struct audit *audit;
    struct registry *registry;
    struct shadow *shadow;
    struct iceberg *iceberg;
    struct transforms *transforms;
    struct txn *const *txns; /* of every shard */
};

struct request {
    const struct services *services;
    const struct image *image; /* the shard's when the request began, or at its last refresh */
    int16_t version;
    struct slice client_id;
    const struct io_address *peer;
    const char *listener; /* the name of the one that the client reached */
    void *body;           /* the decoded request; it borrows the bytes that came */
    void *response;       /* of the API's response type, set to its defaults */
    struct arena arena;   /* for the handler and the response */

    /* A handler that parks a request may set this. It runs if the connection closes meanwhile,
     * or others need the request's memory, and should make the request finish soon. */
    void (*abandon)(struct request *request);
    /* May point at what the handler holds of the server's pool by itself, while it is parked. */
    const size_t *reserved_size;
    void *state;            /* the handler's */
    bool misses_controller; /* one of its commands has waited for the controller in vain */
    bool misses_bucket;

    /* The rest is the server's. */
    const struct handler *handler;
    struct connection *connection;
    struct link link;
    struct link waiting;
    void (*work)(struct fiber *fiber, struct request *request);
    int32_t correlation_id;
    int64_t began;
    struct buffer *frame;
    size_t frame_size;
    size_t charged_size;
    struct audit_tally audit_tally;
    bool is_rejected;
    enum {
        REQUEST_HOLDS_CONNECTION,
        REQUEST_OVERLAPS, /* the next Produce may start */
        REQUEST_FINISHED,
    } stage;
    struct chain reply;
};

/* Encodes the response, which may then be freed, and ends the handler's use of the request. */
void request_finish(struct request *request);
/* The same, for a request that gets no reply. */
void request_finish_silently(struct request *request);
/* Closes the request's connection once the earlier replies are sent. Finish it all the same. */
PRINTF_LIKE(2) void request_reject_connection(struct request *request, const char *format, ...);
/* Lets the connection start its next Produce request. */
void request_overlap(struct request *request);
/* Counts `amount` against the client's quota, and gives the response's throttle time. The
 * connection begins no further request for that long. */
int32_t request_throttle(struct request *request, enum quota_kind kind, double amount);
/* Its two steps. The first gives the wait that is due, and the second imposes one. */
int64_t request_charge(struct request *request, enum quota_kind kind, double amount);
int32_t request_delay(struct request *request, enum quota_kind kind, int64_t delay);
/* Moves `image`, and the user's rights, on to the shard's current one. Pointers into the old one
 * end. */
void request_refresh_image(struct request *request);
/* Goes on in a fiber, of which a shard has a bounded number. `work` finishes the request. */
void request_continue(struct request *request, void (*work)(struct fiber *, struct request *));

/* Whether the handler may still take `size` bytes for the response. When it may not, the connection
 * is rejected: finish without building it. Ask wherever a reply can be far larger than its request.
 */
MUST_USE bool request_may_use(struct request *request, size_t size);

/* A sentence for the client, kept in the arena; null for no error. */
static inline struct slice request_message(struct request *request, enum kafka_error code,
                                           const struct error *error)
{
    if (code == KAFKA_NONE)
        return SLICE_NULL;
    return arena_copy(&request->arena, slice_from_string(error->message));
}

/* Each API has one of the two functions. */
struct handler {
    enum api_key key;
    int16_t min_version;
    int16_t max_version;
    /* Never waits. It calls request_finish, now or later. */
    void (*start)(struct request *request);
    /* Runs in a fiber. The request is finished when it returns. */
    void (*work)(struct fiber *fiber, struct request *request);
};

struct handlers {
    const struct handler *items;
    size_t count;
};

/* Each family of APIs lists its own. */
extern const struct handlers data_handlers;
extern const struct handlers admin_handlers;
extern const struct handlers group_handlers;
extern const struct handlers transaction_handlers;
extern const struct handlers security_handlers;
extern const struct handlers standby_handlers;

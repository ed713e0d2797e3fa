/* A connection to a broker of another cluster. It connects and logs in when it is first used, and
 * again after any failure. One fiber at a time uses it, on one shard. */
#pragma once

#include "src/net/channel.h"
#include "src/net/tls_client.h"
#include "src/protocol/protocol.h"
#include "src/security/identity.h"

/* It borrows all that it points to. */
struct remote_options {
    struct slice client_id;
    struct slice software;
    struct tls_client_setting tls;
    enum login_method method; /* LOGIN_NONE for no SASL */
    struct slice user;
    struct slice password;
    int64_t connect_timeout;
};

/* Its owner zeroes it, and sets the first two. The options outlive it. */
struct remote {
    const struct remote_options *options;
    struct endpoint address;

    bool is_open;
    uint64_t open_count; /* tells one connection from the next */
    struct channel channel;
    struct tls_context *tls;
    int32_t correlation_id;
    int64_t login_lasts_until;
    int64_t patience; /* for which no byte may move, beyond the request's own wait */
    VECTOR(struct api_versions_response_api) offered;
};

/* One request, at the newest version in the range that the broker has too. */
struct exchange {
    enum api_key key;
    int16_t min_version;
    int16_t max_version;
    const void *request;
    void *response;
    struct arena *arena; /* gets the response */
    /* May be NULL. It gets the response's bytes in the arena's stead, and may be used again. */
    struct writer *frame;
    int64_t wait; /* that the request lets the broker take */
};

/* An error begins with the address. STATUS_UNSUPPORTED when the broker lacks those versions. The
 * request may be made twice, unless it has a wait. */
MUST_USE enum status remote_ask(struct fiber *fiber, struct remote *remote,
                                struct exchange exchange, struct error *error);
MUST_USE enum status remote_open(struct fiber *fiber, struct remote *remote, struct error *error);
/* STATUS_WOULD_WAIT when it takes the connection, and then says nothing for `connect_timeout`. */
MUST_USE enum status remote_open_in_haste(struct fiber *fiber, struct remote *remote,
                                          struct error *error);
/* For an open one. */
bool remote_offers(const struct remote *remote, enum api_key key, int16_t min_version);
/* It may be used again. */
void remote_close(struct fiber *fiber, struct remote *remote);

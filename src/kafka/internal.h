/* The server and its connections from the inside. */
#pragma once

#include "src/client/relay.h"
#include "src/kafka/fetch_sessions.h"
#include "src/kafka/login.h"
#include "src/kafka/readers.h"
#include "src/kafka/server.h"
#include "src/kafka/share_sessions.h"
#include "src/topics/fetch.h"

/* A bounded number of fibers, and the requests that wait for one. */
struct crew {
    struct list waiting;
    size_t count;
};

struct server {
    const struct services *services;
    struct shard *shard;
    /* Bytes received and not yet handled, requests in progress, and replies not yet sent. */
    struct memory_pool pool;
    struct list connections;
    struct list starved; /* connections that wait for the pool */
    struct task feed;
    struct timer patrol;
    struct list spare_requests;
    struct crew crew;
    struct crew login_crew; /* apart, so that strangers cannot hold up users */
    struct list newcomers;  /* connections that have yet to log in, the oldest first */
    size_t large_newcomer_count;
    struct cluster_observer observer;
    struct leader_service relay;
    struct fiber_scope workers;
    struct fetch_sessions sessions;
    struct share_sessions share_sessions;
    struct reader_turns reader_turns;
    struct condition emptied;
    struct traffic traffic;
    int64_t next_warning;
    bool stopping;
};

/* Tells a transfer that is too slow to be worth the memory it holds. */
struct pace {
    int64_t since;
    size_t moved;
};

struct connection {
    struct server *server;
    struct link link;
    struct link starved;
    struct task run;
    struct message arrival;
    struct channel channel;
    struct relayed *relayed; /* NULL for one that has a socket */
    bool has_closed_channel;
    const struct endpoint *listener;
    struct login login;
    struct connection_report report;
    bool input_ended; /* no more bytes come, but whole requests are still handled */
    bool rejected;    /* no more requests start, but earlier ones are still answered */
    bool closing;
    bool is_of_standby;
    struct gate_pass *pass;
    struct timer unmute; /* while it is set, no request begins */

    struct buffer *input;
    size_t input_start; /* of the first request that has not begun */
    size_t input_end;
    size_t usual_input_size;
    size_t largest_frame;
    bool receiving;
    struct iovec receive_vector;
    struct io_operation receive;
    struct pace receive_pace;

    struct list requests; /* in order; those at the front go as they finish */
    struct list share_sessions;

    struct chain output; /* gathers while `sending` is on its way */
    struct chain sending;
    size_t sent_pieces;
    size_t sent_in_piece;
    size_t sending_charge;
    size_t output_charge; /* for both chains */
    bool send_in_flight;
    struct iovec *send_vectors;
    struct io_operation send; /* also closes the socket */
    struct pace send_pace;
};

/* server.c */
/* Whether the pool has `size` more bytes, leaving `kept_eighths` of it for smaller needs. */
bool server_has_memory(const struct server *server, size_t size, unsigned kept_eighths);
void server_charge(struct server *server, size_t size);
void server_credit(struct server *server, size_t size);
void server_starve(struct connection *connection);
/* At most a few a second, since any client can cause them. */
void server_warn(struct server *server, const struct io_address *peer, const char *cause);

/* connection.c */
void connection_open(struct connection *connection);
void connection_wake(struct connection *connection);
void connection_mute(struct connection *connection, int64_t duration);
void connection_reject(struct connection *connection, const char *cause);
void connection_close(struct connection *connection);
bool connection_is_stalled(const struct connection *connection);
/* Ends the wait of a request that has long been parked on memory, its own or that of those behind.
 */
void connection_hurry_if_hoarding(struct connection *connection);

/* input.c */
/* The next whole frame, without its size, or null. It may reject the connection. */
struct slice input_next_frame(struct connection *connection);
void input_consume(struct connection *connection, struct slice frame);
void input_receive(struct connection *connection);
void input_free(struct connection *connection);
/* Gives back a buffer that was grown for requests which have all begun. */
void input_shrink_if_idle(struct connection *connection);
/* True while a buffer that was grown for a request waits for the rest of it. */
bool input_is_awaited(const struct connection *connection);

/* output.c */
void output_send(struct connection *connection);
void output_free(struct connection *connection);

static inline size_t output_size(const struct connection *connection)
{
    return connection->output.size + connection->sending.size;
}

static inline void pace_note(struct pace *pace, int64_t now, size_t moved)
{
    pace->moved += moved;
    if (pace->moved >= 32 * KIB)
        *pace = (struct pace){now};
}

/* request.c */
void request_begin(struct connection *connection, struct slice frame);
/* For a finished request at the front. */
void request_retire(struct request *request);
void requests_free_spares(struct server *server);

/* relayed.c */
void relayed_serve(struct leader_service *service, struct partition *partition,
                   struct leader_request *request);
/* With what the connection has to send, unless it has been answered. */
void relayed_answer(struct connection *connection);
enum relay_trust relayed_trust(const struct connection *connection);

/* versions.c */
/* NULL when the server does not offer that version. */
const struct handler *handler_find(int key, int version);
/* Answers in version 0, which every client reads. */
extern const struct handler too_new_api_versions;

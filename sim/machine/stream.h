/* Established connections. A receive or send that cannot finish waits at its socket, and tries
 * again when it is due or whenever something changes there. */
#pragma once

#include "sim/machine/internal.h"

struct socket {
    struct connection *connection;
    struct socket *peer;
    struct sim_machine *machine;
    struct io_address address;
    struct link backlog;
    bool closed;
    bool vanished; /* closed by a power loss, so it answers nothing */
    struct list receivers;
    struct list senders;
    /* What the peer sent and this end has not read, arrived or not. */
    struct list segments;
    size_t unread_bytes;
    int64_t last_arrival;
    /* When this end learns of each; TIME_NEVER until then. */
    int64_t end_time;
    int64_t reset_time;
};

struct connection {
    struct link member;
    struct socket ends[2];
};

/* It is freed once both ends are closed. */
struct connection *connection_create(struct sim_machine *client, struct sim_machine *server);
void socket_close(struct socket *socket);
/* Tells the peer with a reset, as for a connection that nobody accepted. */
void socket_abort(struct socket *socket);
void stream_submit(struct request *request);
/* When a packet sent now arrives, stalls aside. */
int64_t arrival_time(struct sim_world *world);
int64_t stalled_until(const struct sim_machine *from, const struct sim_machine *to);
/* Has each waiting request fire its event again. */
void requests_retry(struct list *waiting);

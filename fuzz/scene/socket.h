/* A client's connection, used from outside the world's events. It sends and receives while the
 * world runs. All its memory is the host's. */
#pragma once

#include "sim/machine/machine.h"

struct client_socket {
    struct sim_machine *machine;
    struct io_address address;
    struct writer output;
    size_t sent_size;
    struct writer input; /* the owner takes from it */
    bool is_deaf;
    bool has_ended;
    int handle;
    struct condition changed;
};

/* The socket stays in place for as long as the machine's process runs. */
void client_socket_open(struct client_socket *socket, struct sim_machine *machine,
                        struct io_address address);
void client_socket_free(struct client_socket *socket);
void client_socket_send(struct client_socket *socket, struct slice bytes);
void client_socket_set_deaf(struct client_socket *socket, bool is_deaf);
/* What it has yet to send is lost. */
void client_socket_close(struct client_socket *socket);

#include "fuzz/scene/socket.h"

#define PIECE_SIZE (24 * KIB)

static int64_t transfer(struct fiber *fiber, const struct client_socket *socket, enum io_kind kind,
                        struct iovec vector)
{
    return fiber_io(
        fiber, (struct io_operation){
                   .kind = kind, .handle = socket->handle, .vectors = &vector, .vector_count = 1});
}

static void end(struct client_socket *socket)
{
    socket->has_ended = true;
    condition_broadcast(&socket->changed);
}

static void keep_receiving(struct fiber *fiber, void *argument)
{
    struct client_socket *socket = argument;
    uint8_t piece[PIECE_SIZE];
    while (!socket->has_ended) {
        if (socket->is_deaf) {
            condition_wait(fiber, &socket->changed);
            continue;
        }
        const int64_t size = transfer(fiber, socket, IO_RECEIVE, (struct iovec){piece, PIECE_SIZE});
        USE_HOST_MEMORY();
        if (size > 0)
            write_bytes(&socket->input, slice_make(piece, (size_t)size));
        else
            end(socket);
    }
}

/* Through a copy, since the output may move during a send. */
static void keep_sending(struct fiber *fiber, void *argument)
{
    struct client_socket *socket = argument;
    uint8_t piece[PIECE_SIZE];
    while (!socket->has_ended) {
        const size_t size = MIN(socket->output.size - socket->sent_size, PIECE_SIZE);
        if (size == 0) {
            socket->output.size = socket->sent_size = 0;
            condition_wait(fiber, &socket->changed);
            continue;
        }
        memcpy(piece, socket->output.data + socket->sent_size, size);
        const int64_t sent = transfer(fiber, socket, IO_SEND, (struct iovec){piece, size});
        if (sent > 0)
            socket->sent_size += (size_t)sent;
        else
            end(socket);
    }
}

static void live(struct fiber *fiber, void *argument)
{
    struct client_socket *socket = argument;
    socket->handle = (int)fiber_io(
        fiber, (struct io_operation){.kind = IO_CONNECT, .address = &socket->address});
    if (socket->handle < 0) {
        end(socket);
        return;
    }
    struct fiber_scope scope = fiber_scope_make(fiber_shard(fiber), PRIORITY_FOREGROUND);
    fiber_spawn(&scope, keep_receiving, socket);
    fiber_spawn(&scope, keep_sending, socket);
    while (!socket->has_ended)
        condition_wait(fiber, &socket->changed);
    fiber_scope_close(fiber, &scope);
    fiber_io(fiber, (struct io_operation){.kind = IO_CLOSE, .handle = socket->handle});
}

void client_socket_open(struct client_socket *socket, struct sim_machine *machine,
                        struct io_address address)
{
    *socket = (struct client_socket){machine, address};
    sim_spawn(machine, live, socket);
}

void client_socket_free(struct client_socket *socket)
{
    writer_free(&socket->output);
    writer_free(&socket->input);
}

static void poke(struct client_socket *socket)
{
    condition_broadcast(&socket->changed);
    sim_process_wake(socket->machine);
}

void client_socket_send(struct client_socket *socket, struct slice bytes)
{
    write_bytes(&socket->output, bytes);
    poke(socket);
}

void client_socket_set_deaf(struct client_socket *socket, bool is_deaf)
{
    socket->is_deaf = is_deaf;
    poke(socket);
}

void client_socket_close(struct client_socket *socket)
{
    socket->has_ended = true;
    poke(socket);
}

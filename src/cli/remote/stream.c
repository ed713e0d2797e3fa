#include "src/cli/remote/stream.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    RECEIVE_SIZE_MAX = 1 << 20,
    PAUSE_MS = 200,
};

enum status stream_send(int handle, struct slice bytes, int64_t deadline, struct error *error)
{
    for (size_t done = 0; done < bytes.size;) {
        if (!dial_wait(handle, POLLOUT, deadline))
            return FAIL(error, STATUS_IO, "it took no request within --timeout");
        const ssize_t sent = send(handle, bytes.data + done, bytes.size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN)
            return FAIL(error, STATUS_IO, "%s", errno_text(errno));
        done += (size_t)MAX(sent, 0);
    }
    return STATUS_OK;
}

enum status stream_receive(int handle, struct writer *bytes, size_t most, int64_t deadline,
                           struct error *error)
{
    most = MIN(most, RECEIVE_SIZE_MAX);
    writer_reserve(bytes, most);
    ssize_t received = -1;
    while (received < 0) {
        if (!dial_wait(handle, POLLIN, deadline))
            return FAIL(error, STATUS_IO, "it did not answer within --timeout");
        received = recv(handle, bytes->data + bytes->size, most, 0);
        if (received < 0 && errno != EAGAIN)
            return FAIL(error, STATUS_IO, "%s", errno_text(errno));
    }
    bytes->size += (size_t)received;
    return received > 0 ? STATUS_OK : FAIL(error, STATUS_NOT_FOUND, "it closed the connection");
}

void stream_pause(void)
{
    (void)poll(NULL, 0, PAUSE_MS);
}

#include "src/cli/dial.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    (void)clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t monotonic_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t wall_now_ms(void)
{
    return read_clock(CLOCK_REALTIME) / MILLISECOND;
}

bool dial_wait(int handle, short events, int64_t deadline)
{
    struct pollfd wanted = {handle, events};
    int ready = -1;
    do {
        const int64_t left = deadline - monotonic_now();
        ready = left > 0 ? poll(&wanted, 1, (int)(left / MILLISECOND) + 1) : 0;
    } while (ready < 0 && errno == EINTR);
    return ready > 0;
}

/* A socket, or a negated errno value. */
static int connect_to(const struct addrinfo *address, int64_t timeout)
{
    const int handle = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (handle < 0)
        return -errno;
    int problem = connect(handle, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    if (problem == EINPROGRESS) {
        problem = ETIMEDOUT;
        if (dial_wait(handle, POLLOUT, monotonic_now() + timeout))
            (void)getsockopt(handle, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem});
    }
    if (problem != 0) {
        (void)close(handle);
        return -problem;
    }
    (void)setsockopt(handle, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return handle;
}

enum status dial(struct slice host, int port, int64_t timeout, int *handle, struct error *error)
{
    char name[256];
    char service[16];
    (void)snprintf(name, sizeof name, "%.*s", SLICE_PRINT(host));
    (void)snprintf(service, sizeof service, "%d", port);
    *handle = -EHOSTUNREACH;
    struct addrinfo *addresses = NULL;
    const int problem =
        getaddrinfo(name, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (problem != 0)
        return FAIL(error, STATUS_IO, "cannot resolve %s: %s", name, gai_strerror(problem));
    for (const struct addrinfo *address = addresses; address != NULL && *handle < 0;
         address = address->ai_next)
        *handle = connect_to(address, timeout);
    freeaddrinfo(addresses);
    return *handle >= 0 ? STATUS_OK
                        : FAIL(error, STATUS_IO, "cannot connect to %s:%s: %s", name, service,
                               errno_text(*handle));
}

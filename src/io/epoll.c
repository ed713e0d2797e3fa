/* Where io_uring is denied. A socket's operation is tried without blocking, and again whenever
 * epoll reports the socket. Those on files go to the workers. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "src/io/internal.h"

enum {
    EVENTS_PER_WAIT = 256,
    HANDLES_PER_PAGE = 256,
};

enum status epoll_open(struct ring *ring, struct error *error)
{
    /* Every write is an edge, so the counter is never read. */
    struct epoll_event wake = {EPOLLIN | EPOLLET, {.fd = ring->wake_descriptor}};
    ring->epoll.descriptor = epoll_create1(EPOLL_CLOEXEC);
    if (ring->epoll.descriptor >= 0 &&
        epoll_ctl(ring->epoll.descriptor, EPOLL_CTL_ADD, ring->wake_descriptor, &wake) == 0)
        return STATUS_OK;
    const int failure = errno;
    epoll_close(ring);
    return FAIL(error, STATUS_IO, "cannot set up epoll: %s; lower --smp, or raise ulimit -n",
                errno_text(failure));
}

void epoll_close(struct ring *ring)
{
    if (ring->epoll.descriptor >= 0)
        close(ring->epoll.descriptor);
    for (size_t page = 0; page < ring->epoll.page_count; page++)
        free(ring->epoll.pages[page]);
    free((void *)ring->epoll.pages);
}

/* In pages, because a list cannot move. */
static struct list *waiting_on(struct epoll *epoll, int handle)
{
    const size_t page = (size_t)handle / HANDLES_PER_PAGE;
    while (epoll->page_count <= page) {
        struct list **pages = (struct list **)reallocarray(
            (void *)epoll->pages, epoll->page_count + 1, sizeof(struct list *));
        CHECK(pages != NULL);
        epoll->pages = pages;
        pages[epoll->page_count] = calloc(HANDLES_PER_PAGE, sizeof(struct list));
        CHECK(pages[epoll->page_count++] != NULL);
    }
    return &epoll->pages[page][handle % HANDLES_PER_PAGE];
}

static int socket_of(struct io_operation *operation)
{
    return operation->kind == IO_CONNECT ? request_of(operation)->socket : operation->handle;
}

static int64_t call_system(struct io_operation *operation)
{
    struct request *request = request_of(operation);
    const int handle = socket_of(operation);
    struct msghdr message = {.msg_iov = (struct iovec *)operation->vectors,
                             .msg_iovlen = operation->vector_count};
    if (operation->kind == IO_RECEIVE)
        return recvmsg(handle, &message, MSG_DONTWAIT);
    if (operation->kind == IO_SEND)
        return sendmsg(handle, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    (void)fcntl(handle, F_SETFL, O_NONBLOCK);
    if (operation->kind == IO_ACCEPT) {
        request->address_size = sizeof request->address;
        return accept4(handle, &request->address.any, &request->address_size, SOCK_CLOEXEC);
    }
    /* A second call tells how the first has ended. */
    request->address_size = socket_address_from(operation->address, &request->address);
    return connect(handle, &request->address.any, request->address_size);
}

/* False when it must wait. */
static bool attempt(struct ring *ring, struct io_operation *operation)
{
    const int64_t result = call_system(operation);
    if (result < 0 && (errno == EAGAIN || errno == EINPROGRESS || errno == EALREADY))
        return false;
    ring_finish(ring, operation, result >= 0 ? result : -errno);
    return true;
}

/* For one report only, since the socket may go on to another shard. Closing it ends the watch. */
static void watch(struct ring *ring, int handle)
{
    struct list *waiting = waiting_on(&ring->epoll, handle);
    struct epoll_event event = {EPOLLONESHOT, {.fd = handle}};
    for (struct link *link = waiting->first; link != NULL; link = link->next) {
        const enum io_kind kind = operation_of(link)->kind;
        event.events |= kind == IO_SEND || kind == IO_CONNECT ? EPOLLOUT : EPOLLIN;
    }
    if (list_is_empty(waiting) ||
        epoll_ctl(ring->epoll.descriptor, EPOLL_CTL_MOD, handle, &event) == 0 ||
        epoll_ctl(ring->epoll.descriptor, EPOLL_CTL_ADD, handle, &event) == 0)
        return;
    const int failure = errno;
    while (!list_is_empty(waiting))
        ring_finish(ring, operation_of(waiting->first), -failure);
}

static void attempt_again(struct ring *ring, int handle)
{
    for (struct link *link = waiting_on(&ring->epoll, handle)->first; link != NULL;) {
        struct io_operation *operation = operation_of(link);
        link = link->next;
        attempt(ring, operation);
    }
    watch(ring, handle);
}

void epoll_await(struct ring *ring, int64_t duration)
{
    while (!list_is_empty(&ring->unsubmitted)) {
        struct io_operation *operation = operation_of(ring->unsubmitted.first);
        if (attempt(ring, operation))
            continue;
        list_move_to_end(waiting_on(&ring->epoll, socket_of(operation)), ring->unsubmitted.first);
        watch(ring, socket_of(operation));
    }
    const int timeout_ms =
        duration > 0 && list_is_empty(&ring->finished)
            ? (int)((MIN(duration, 3600 * SECOND) + MILLISECOND - 1) / MILLISECOND)
            : 0;
    struct epoll_event events[EVENTS_PER_WAIT];
    const int count = epoll_wait(ring->epoll.descriptor, events, EVENTS_PER_WAIT, timeout_ms);
    CHECK(count >= 0 || errno == EINTR);
    for (int number = 0; number < count; number++)
        if (events[number].data.fd != ring->wake_descriptor)
            attempt_again(ring, events[number].data.fd);
}

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "src/io/internal.h"

enum {
    LISTEN_BACKLOG = 4096,
    UNSENT_BYTES_MAX = 256 * KIB,
    BIND_ATTEMPTS = 50,
    BIND_PAUSE_MICROSECONDS = 10000,
};

socklen_t socket_address_from(const struct io_address *address, union socket_address *converted)
{
    if (address->is_ipv6) {
        converted->ipv6 =
            (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(address->port)};
        memcpy(&converted->ipv6.sin6_addr, address->bytes, sizeof converted->ipv6.sin6_addr);
        return sizeof converted->ipv6;
    }
    converted->ipv4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(address->port)};
    memcpy(&converted->ipv4.sin_addr, address->bytes, sizeof converted->ipv4.sin_addr);
    return sizeof converted->ipv4;
}

struct io_address socket_address_to(const union socket_address *address)
{
    struct io_address converted = {0};
    if (address->any.sa_family == AF_INET) {
        converted.port = ntohs(address->ipv4.sin_port);
        memcpy(converted.bytes, &address->ipv4.sin_addr, 4);
        return converted;
    }
    converted.port = ntohs(address->ipv6.sin6_port);
    converted.is_ipv6 = !IN6_IS_ADDR_V4MAPPED(&address->ipv6.sin6_addr);
    const size_t skipped = converted.is_ipv6 ? 0 : 12;
    memcpy(converted.bytes, address->ipv6.sin6_addr.s6_addr + skipped, 16 - skipped);
    return converted;
}

static void enable(int handle, int level, int option)
{
    const int on = 1;
    (void)setsockopt(handle, level, option, &on, sizeof on);
}

/* An accepted socket inherits these options from its listener. */
int socket_create(const struct io_address *address)
{
    const int handle = socket(address->is_ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (handle < 0)
        return -errno;
    enable(handle, IPPROTO_TCP, TCP_NODELAY);
    enable(handle, SOL_SOCKET, SO_KEEPALIVE);
    /* Clients that do not read would hold megabytes each in the kernel. Past its limit for all
     * sockets it drops packets, those between nodes too. Bytes in flight are not limited. */
    (void)setsockopt(handle, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){UNSENT_BYTES_MAX}, sizeof(int));
    return handle;
}

/* The kernel takes a killed process's ring apart after the process is gone, and until then an
 * accept in that ring holds the port. So a taken port is given half a second to come free. */
static int bind_patiently(int handle, const struct io_address *address)
{
    union socket_address converted;
    const socklen_t size = socket_address_from(address, &converted);
    for (int attempt = 1; bind(handle, &converted.any, size) != 0; attempt++) {
        if (errno != EADDRINUSE || attempt == BIND_ATTEMPTS)
            return -1;
        usleep(BIND_PAUSE_MICROSECONDS);
    }
    return 0;
}

int socket_listen(struct io_address *address)
{
    const int handle = socket_create(address);
    if (handle < 0)
        return handle;
    enable(handle, SOL_SOCKET, SO_REUSEADDR);
    union socket_address bound = {0};
    socklen_t size = sizeof bound;
    if (bind_patiently(handle, address) != 0 || listen(handle, LISTEN_BACKLOG) != 0 ||
        getsockname(handle, &bound.any, &size) != 0) {
        const int failure = -errno;
        close(handle);
        return failure;
    }
    address->port = socket_address_to(&bound).port;
    return handle;
}

int socket_resolve(const char *host, struct io_address *address)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    const int failure = getaddrinfo(host, NULL, &hints, &found);
    if (failure != 0)
        return failure == EAI_AGAIN ? -EAGAIN : -ENOENT;
    /* IPv4 first: most clients take "localhost" for 127.0.0.1. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next != NULL)
        chosen = chosen->ai_next;
    if (chosen->ai_family != AF_INET)
        chosen = found;
    union socket_address resolved = {0};
    memcpy(&resolved, chosen->ai_addr, MIN(chosen->ai_addrlen, sizeof resolved));
    freeaddrinfo(found);
    const uint16_t port = address->port;
    *address = socket_address_to(&resolved);
    address->port = port;
    return 0;
}

#include "src/net/address.h"

#include <stdio.h>

enum {
    IPV6_GROUPS = 8
};

static unsigned group_at(const struct io_address *address, size_t index)
{
    return load_be16(address->bytes + 2 * index);
}

/* RFC 5952: the first longest run of two or more zero groups becomes "::". */
static struct address_text format_ipv6(const struct io_address *address)
{
    size_t gap_start = IPV6_GROUPS;
    size_t gap_size = 1;
    for (size_t index = 0, run = 0; index < IPV6_GROUPS; index++) {
        run = group_at(address, index) == 0 ? run + 1 : 0;
        if (run > gap_size) {
            gap_start = index + 1 - run;
            gap_size = run;
        }
    }
    struct address_text host = {0};
    size_t size = 0;
    for (size_t index = 0; index < IPV6_GROUPS; index++) {
        const char *separator = index == 0 || index == gap_start + gap_size ? "" : ":";
        if (index == gap_start)
            size += (size_t)snprintf(host.text + size, sizeof host.text - size, "::");
        else if (index < gap_start || index >= gap_start + gap_size)
            size += (size_t)snprintf(host.text + size, sizeof host.text - size, "%s%x", separator,
                                     group_at(address, index));
    }
    return host;
}

struct address_text address_format_host(const struct io_address *address)
{
    if (address->is_ipv6)
        return format_ipv6(address);
    struct address_text host = {0};
    const uint8_t *bytes = address->bytes;
    (void)snprintf(host.text, sizeof host.text, "%u.%u.%u.%u", bytes[0], bytes[1], bytes[2],
                   bytes[3]);
    return host;
}

struct address_text address_format(const struct io_address *address)
{
    struct address_text whole = {0};
    (void)snprintf(whole.text, sizeof whole.text, address->is_ipv6 ? "[%s]:%u" : "%s:%u",
                   address_format_host(address).text, address->port);
    return whole;
}

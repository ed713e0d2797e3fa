/* IP addresses as text. */
#pragma once

#include "src/io/io.h"

struct address_text {
    char text[sizeof "[ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]:65535"];
};

/* 127.0.0.1 or ::1 */
struct address_text address_format_host(const struct io_address *address);
/* 127.0.0.1:9092 or [::1]:9092 */
struct address_text address_format(const struct io_address *address);

/* Picks the real back end of the seam. */
#pragma once

#include "src/config/property.h"
#include "src/io/uring.h"

/* Appends a line to `warnings` where it falls back to epoll. */
MUST_USE enum status backend_create(struct uring_options options, enum io_backend wanted,
                                    struct uring_backend **backend, struct writer *warnings,
                                    struct error *error);

/* The real back end of the seam, on io_uring (Linux 5.13 or later) or on epoll.
 *
 * A shard's thread calls uring_attach once, and then uring_wait between its turns. The back end is
 * created and destroyed while no shard runs, and destroyed with no operation in flight. */
#pragma once

#include "src/base/error.h"
#include "src/io/io.h"

struct uring_options {
    uint32_t shard_count;
    size_t shard_memory_budget;
    enum log_level log_level;
    bool uses_epoll;
    /* For tests: a submission queue of this size (0 for the usual), and a ring set up as on a
     * kernel that has none of the newer modes. */
    unsigned queue_size;
    bool plain_ring;
};

struct uring_backend;

/* Starts the worker threads, which take the caller's signal mask and cores. An error names the
 * cause and the cure; it is STATUS_UNSUPPORTED where only epoll would work. */
MUST_USE enum status uring_backend_create(const struct uring_options *options,
                                          struct uring_backend **backend, struct error *error);
void uring_backend_destroy(struct uring_backend *backend);
/* One for each shard, as reactor_create takes them. */
struct io *const *uring_backend_ios(const struct uring_backend *backend);

/* Ties the shard's ring to the calling thread, for good. */
void uring_attach(struct io *io);
/* Hands the kernel what was submitted, and sleeps until a completion, a wake or the monotonic
 * `deadline`, which is what shard_turn returned. It may return early. */
void uring_wait(struct io *io, int64_t deadline);

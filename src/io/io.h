/* The seam: the only way from a shard to the outside.
 *
 * Each shard has one `struct io`, used from that shard alone unless a method says otherwise. File
 * and socket handles belong to the node, so any of its shards may use one.
 *
 * Operations complete in any order. The caller keeps an operation, and all memory it points at,
 * alive and unmoved until `done` runs. `done` runs exactly once, also after a cancel, and never
 * inside io_submit. A result below zero is a negated errno value. */
#pragma once

#include <sys/uio.h>

#include "src/base/memory.h"
#include "src/base/slice.h"
#include "src/base/writer.h"

enum {
    /* Positions, sizes and memory addresses of direct file I/O are multiples of this. */
    IO_BLOCK_SIZE = 4096,
    IO_VECTORS_MAX = 1024,
};

struct io_address {
    bool is_ipv6;
    uint8_t bytes[16]; /* network order; IPv4 uses the first four */
    uint16_t port;
};

enum io_open_flag {
    IO_OPEN_CREATE = 1 << 0,
    IO_OPEN_TRUNCATE = 1 << 1,
    IO_OPEN_DIRECT = 1 << 2,    /* -EINVAL where the file system refuses it */
    IO_OPEN_DIRECTORY = 1 << 3, /* for IO_SYNC alone; files open for reading and writing */
    IO_OPEN_READ_ONLY = 1 << 4,
};

struct io_space {
    uint64_t free_bytes;
    uint64_t total_bytes;
};

/* The caller's memory, of which the back end fills the first `size` bytes. */
struct io_room {
    uint8_t *data;
    size_t capacity;
    size_t size;
};

/* One outgoing request and its reply. No redirect is followed and no proxy is used. Headers, both
 * ways, are "Name: value" with a zero byte after each, and names have any case.
 *
 * The result is the reply's status once all of the reply has come, or else:
 *   -EMSGSIZE   the body of a 2xx reply exceeds `body`; `reply_headers` is set
 *   -ETIMEDOUT, -ECANCELED, or another errno value
 * After a failure the server may still act on the request, and `body` may hold anything. */
struct io_http {
    const char *method;     /* GET, PUT, POST or DELETE */
    const char *url;        /* http or https, and already escaped */
    struct slice headers;   /* Host is among them; the back end adds Content-Length */
    const char *trust_file; /* of certificates in PEM; NULL for the system's */
    int64_t stall_timeout;  /* for connecting, and then for each time that no byte moves */
    int64_t timeout;        /* for all of it */

    struct io_room reply_headers; /* those that fit */
    struct io_room body;          /* of a 2xx reply */
    struct io_room refusal;       /* the body of any other, cut to fit */
    char failure[160];            /* may say more than a negative result does; else empty */
};

/* Each line names the fields that the kind reads, and its result where that is not just 0. */
enum io_kind {
    IO_OPEN,  /* path, open_flags: a handle */
    IO_CLOSE, /* handle, a file or a socket with no operation in flight */
    /* handle, position, vectors: bytes moved, which may be fewer. A read gives 0 at the end. */
    IO_READ,
    IO_WRITE, /* as IO_READ; with `durable`, the bytes it reports, and only those, are flushed */
    /* handle: flushes the writes that completed before it. Creating, renaming and removing a name
     * is durable only after a sync of its directory. */
    IO_SYNC,
    IO_ALLOCATE,       /* handle, size: reserves space, and grows the file to `size` with zeros */
    IO_TRUNCATE,       /* handle, size */
    IO_FILE_SIZE,      /* handle: bytes */
    IO_LOCK,           /* handle: exclusive until closed; -EWOULDBLOCK when another holds it */
    IO_RENAME,         /* path, new_path, which it replaces atomically */
    IO_REMOVE,         /* path, a file or an empty directory */
    IO_MAKE_DIRECTORY, /* path: -EEXIST when it is there */
    IO_LIST_DIRECTORY, /* path, names: appends each name and a zero byte, in sorted order */
    IO_SPACE,          /* path, space */

    IO_RESOLVE, /* path (a host name or a literal), address: sets all of it but the port */
    IO_LISTEN,  /* address: a handle. Sets address->port where that was 0. */
    IO_ACCEPT,  /* handle, address (set to the peer's): a handle */
    IO_CONNECT, /* address: a handle */
    IO_RECEIVE, /* handle, one vector: bytes, or 0 once the peer has closed */
    IO_SEND,    /* handle, vectors: bytes, which may be fewer. One at a time per socket. */

    /* job: runs it on a worker thread, which has no allocator. It touches only its own memory. */
    IO_JOB,

    IO_HTTP, /* http, vectors (the body; any number of them): see struct io_http */
};

struct io_operation {
    enum io_kind kind;
    void (*done)(struct io_operation *operation);
    int64_t result;

    int handle;
    unsigned open_flags;
    bool durable;
    uint64_t position;
    uint64_t size;
    const struct iovec *vectors;
    size_t vector_count;
    const char *path;
    const char *new_path;
    union {
        struct writer *names;
        struct io_space *space;
        struct io_address *address;
        struct io_http *http;
        int64_t (*job)(struct io_operation *operation);
    };

    /* The back end's, from submission to completion. */
    _Alignas(8) uint8_t backend[80];
};

enum log_level {
    LOG_ERROR,
    LOG_WARN,
    LOG_INFO,
    LOG_DEBUG,
};

struct io;

struct io_methods {
    void (*submit)(struct io *io, struct io_operation *operation);
    /* Hurries an operation that is in flight, if io_is_cancellable. It then completes with
     * -ECANCELED, or with its own result if that came first. */
    void (*cancel)(struct io *io, struct io_operation *operation);
    /* The next finished operation, with `result` set and `done` not yet run; NULL when none is. */
    struct io_operation *(*next_completion)(struct io *io);
    /* Called on any shard of the node: gives the shard that owns `io` another turn soon. */
    void (*wake)(struct io *io);

    int64_t (*monotonic_time)(struct io *io);
    /* Milliseconds since 1970. It may jump either way. */
    int64_t (*wall_time_ms)(struct io *io);
    /* That the shard's thread has used. */
    int64_t (*processor_time)(struct io *io);
    void (*entropy)(struct io *io, void *bytes, size_t size);
    /* One line, without control characters. The back end adds the time, level and shard. */
    void (*log)(struct io *io, enum log_level level, const char *subsystem, const char *message);

    /* The lowest address of a fiber stack of `size` bytes, with a guard page below it. */
    void *(*stack_create)(struct io *io, size_t size);
    void (*stack_destroy)(struct io *io, void *stack, size_t size);

    /* NULL in the daemon. `name` lies in the section that reactor/probe.h describes. */
    void (*probe)(struct io *io, const char *name);
    bool (*fault_site)(struct io *io, const char *name);
};

struct io {
    const struct io_methods *methods;
    struct allocator *allocator;
    enum log_level log_level;
    size_t handle_limit; /* of the whole node, for files and sockets together */
    uint64_t read_count;
    uint64_t write_count;
    /* The process's "NAME=VALUE" strings, which end with NULL. NULL for none. */
    const char *const *environment;
    /* Libraries that keep memory and draw entropy of their own. The simulator has neither. */
    const struct tls_engine *tls;
    const struct kerberos *kerberos;
    const struct wasm_engine *wasm; /* the simulator's runs scripts */
};

static inline bool io_is_cancellable(enum io_kind kind)
{
    return kind == IO_ACCEPT || kind == IO_CONNECT || kind == IO_RECEIVE || kind == IO_SEND ||
           kind == IO_HTTP;
}

/* A quarter of the handles, or where that can be spared 10,240, is for files and an eighth, or at
 * least 192, for other nodes, the admin port and the back end, so that clients cannot starve those.
 */
static inline size_t io_file_handle_share(const struct io *io)
{
    const size_t spare = io->handle_limit - MIN(io->handle_limit, 5461);
    return CLAMP(io->handle_limit / 4, MIN(spare / 4 * 3, 10240), 131072);
}

static inline size_t io_client_handle_share(const struct io *io)
{
    const size_t kept = io_file_handle_share(io) + MAX(io->handle_limit / 8, 192);
    return io->handle_limit - MIN(kept, io->handle_limit);
}

static inline void io_submit(struct io *io, struct io_operation *operation)
{
    io->read_count += operation->kind == IO_READ;
    io->write_count += operation->kind == IO_WRITE;
    io->methods->submit(io, operation);
}

static inline void io_cancel(struct io *io, struct io_operation *operation)
{
    io->methods->cancel(io, operation);
}

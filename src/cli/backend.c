#include "src/cli/backend.h"

enum status backend_create(struct uring_options options, enum io_backend wanted,
                           struct uring_backend **backend, struct writer *warnings,
                           struct error *error)
{
    options.uses_epoll = wanted == IO_BACKEND_EPOLL;
    const enum status status = uring_backend_create(&options, backend, error);
    if (status != STATUS_UNSUPPORTED || wanted != IO_BACKEND_AUTOMATIC)
        return status;
    write_format(warnings, "using epoll, because %s\n", error->message);
    options.uses_epoll = true;
    return uring_backend_create(&options, backend, error);
}

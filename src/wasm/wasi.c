/* The imports of wasi_snapshot_preview1. A guest gets its name, its variables, clocks that tell
 * nothing of the machine, random bytes and a log. All else links, and is refused. */
#include "src/wasm/internal.h"

enum {
    WASI_OK = 0,
    WASI_BAD_DESCRIPTOR = 8,
    WASI_INVALID = 28,
    WASI_NOT_IMPLEMENTED = 52,
};

enum {
    WASI_CLOCK_REAL = 0,
    WASI_CLOCK_COUNT = 4,
    STANDARD_OUTPUT = 1,
    STANDARD_ERROR = 2,
    VECTOR_SIZE = 8,
    VECTORS_MAX = 1024,
    SUBSCRIPTION_SIZE = 48,
    SUBSCRIPTION_OF_CLOCK = 0,
    SUBSCRIPTIONS_MAX = 1024,
    EVENT_SIZE = 32,
    WORK_PER_LINE = 1024,
};

static enum call_outcome args_sizes_get(struct guest_call *call)
{
    call_put_number(call, call->arguments[0], 4, 1);
    call_put_number(call, call->arguments[1], 4, call->guest->settings.name.size + 1);
    return call_return(call, WASI_OK);
}

static enum call_outcome args_get(struct guest_call *call)
{
    const struct slice name = call->guest->settings.name;
    call_put_number(call, call->arguments[0], 4, call->arguments[1]);
    call_put(call, call->arguments[1], name);
    call_put_number(call, call->arguments[1] + name.size, 1, 0);
    return call_return(call, WASI_OK);
}

static size_t variable_end(struct slice environment, size_t start)
{
    return start + strlen((const char *)environment.data + start) + 1;
}

static enum call_outcome environ_sizes_get(struct guest_call *call)
{
    const struct slice environment = call->guest->settings.environment;
    size_t count = 0;
    for (size_t start = 0; start < environment.size; start = variable_end(environment, start))
        count++;
    call->guest->work += environment.size;
    call_put_number(call, call->arguments[0], 4, count);
    call_put_number(call, call->arguments[1], 4, environment.size);
    return call_return(call, WASI_OK);
}

static enum call_outcome environ_get(struct guest_call *call)
{
    const struct slice environment = call->guest->settings.environment;
    uint64_t pointer = call->arguments[0];
    for (size_t start = 0; start < environment.size; start = variable_end(environment, start)) {
        call_put_number(call, pointer, 4, call->arguments[1] + start);
        pointer += 4;
    }
    call_put(call, call->arguments[1], environment);
    return call_return(call, WASI_OK);
}

static enum call_outcome clock_res_get(struct guest_call *call)
{
    if (call->arguments[0] >= WASI_CLOCK_COUNT)
        return call_return(call, WASI_INVALID);
    call_put_number(call, call->arguments[1], 8, MILLISECOND);
    return call_return(call, WASI_OK);
}

static enum call_outcome clock_time_get(struct guest_call *call)
{
    struct guest *guest = call->guest;
    if (call->arguments[0] >= WASI_CLOCK_COUNT)
        return call_return(call, WASI_INVALID);
    const uint64_t time_ms = call->arguments[0] == WASI_CLOCK_REAL
                                 ? (uint64_t)MAX(guest->wall_time_ms, 0)
                                 : ++guest->clock_reads;
    call_put_number(call, call->arguments[2], 8, time_ms * MILLISECOND);
    return call_return(call, WASI_OK);
}

static enum call_outcome random_get(struct guest_call *call)
{
    struct guest *guest = call->guest;
    const size_t size = call->arguments[1];
    uint8_t *bytes = size > 0 ? call_reach(call, call->arguments[0], size) : NULL;
    while (bytes != NULL && guest->done_size < size) {
        if (guest->work >= WORK_PER_TURN)
            return call_wait(call, NEEDS_TURN);
        const uint64_t number = random_next(&guest->settings.random);
        memcpy(bytes + guest->done_size, &number, MIN(sizeof number, size - guest->done_size));
        guest->done_size += sizeof number;
        guest->work += sizeof number;
    }
    guest->done_size = 0;
    return call_return(call, WASI_OK);
}

/* Every timer is over at once. */
static enum call_outcome poll_oneoff(struct guest_call *call)
{
    const uint64_t count = call->arguments[2];
    if (count == 0 || count > SUBSCRIPTIONS_MAX)
        return call_return(call, WASI_INVALID);
    const uint8_t *subscription = call_reach(call, call->arguments[0], count * SUBSCRIPTION_SIZE);
    for (size_t number = 0; subscription != NULL && number < count; number++) {
        uint8_t event[EVENT_SIZE] = {[10] = subscription[8]};
        memcpy(event, subscription, sizeof(uint64_t));
        store_le16(event + 8,
                   subscription[8] == SUBSCRIPTION_OF_CLOCK ? WASI_OK : WASI_NOT_IMPLEMENTED);
        call_put(call, call->arguments[1] + number * EVENT_SIZE, SLICE_OF(event));
        subscription += SUBSCRIPTION_SIZE;
    }
    call_put_number(call, call->arguments[3], 4, count);
    return call_return(call, WASI_OK);
}

static void end_line(struct guest *guest, bool is_warning)
{
    struct writer *line = &guest->lines[is_warning];
    if (line->size > 0)
        guest->settings.log(guest->settings.context, is_warning, writer_slice(line));
    guest->work += line->size > 0 ? WORK_PER_LINE : 1;
    line->size = 0;
}

void guest_end_lines(struct guest *guest)
{
    for (size_t number = 0; number < ARRAY_COUNT(guest->lines); number++) {
        end_line(guest, number > 0);
        writer_free(&guest->lines[number]);
    }
}

/* Takes up to one line off the text. What makes a line too long is dropped. */
static size_t take_line(struct guest *guest, bool is_warning, struct slice text)
{
    struct writer *line = &guest->lines[is_warning];
    const size_t looked_at = MIN(text.size, WORK_PER_TURN);
    const uint8_t *end = memchr(text.data, '\n', looked_at);
    const size_t size = end != NULL ? (size_t)(end - text.data) : looked_at;
    const size_t most = guest->settings.line_max_size;
    line->size = MIN(line->size, most);
    write_bytes(line, slice_make(text.data, MIN(size, most - line->size)));
    guest->work += size;
    if (end != NULL)
        end_line(guest, is_warning);
    return size + (end != NULL);
}

/* It goes on where it gave way, since not every guest tries again after a short write. */
static enum call_outcome fd_write(struct guest_call *call)
{
    struct guest *guest = call->guest;
    const uint32_t descriptor = call->arguments[0];
    if (descriptor != STANDARD_OUTPUT && descriptor != STANDARD_ERROR)
        return call_return(call, WASI_NOT_IMPLEMENTED);
    if (call->arguments[2] > VECTORS_MAX)
        return call_return(call, WASI_INVALID);
    struct reader vectors = reader_make(
        call_view(call, call->arguments[1], (uint64_t)call->arguments[2] * VECTOR_SIZE));
    size_t start = 0;
    for (size_t count = vectors.left / VECTOR_SIZE; count > 0; count--) {
        const uint32_t address = read_le32(&vectors);
        const struct slice text = call_view(call, address, read_le32(&vectors));
        while (guest->done_size < start + text.size) {
            if (guest->work >= WORK_PER_TURN)
                return call_wait(call, NEEDS_TURN);
            const size_t place = guest->done_size - start;
            guest->done_size += take_line(guest, descriptor == STANDARD_ERROR,
                                          slice_make(text.data + place, text.size - place));
        }
        start += text.size;
    }
    guest->work += (size_t)call->arguments[2] * VECTOR_SIZE;
    guest->done_size = 0;
    call_put_number(call, call->arguments[3], 4, start);
    return call_return(call, WASI_OK);
}

/* A C library looks for directories until it gets this error. */
static enum call_outcome fd_prestat_get(struct guest_call *call)
{
    return call_return(call, call->arguments[0] > STANDARD_ERROR ? WASI_BAD_DESCRIPTOR
                                                                 : WASI_NOT_IMPLEMENTED);
}

static enum call_outcome proc_exit(struct guest_call *call)
{
    return FAIL(&call->guest->failure, CALL_FAILS, "it exited with status %u", call->arguments[0]);
}

static enum call_outcome sched_yield(struct guest_call *call)
{
    return call_return(call, WASI_OK);
}

static enum call_outcome refuse(struct guest_call *call)
{
    return call_return(call, WASI_NOT_IMPLEMENTED);
}

static const struct host_function functions[] = {
    {"args_get", "ii:i", args_get},
    {"args_sizes_get", "ii:i", args_sizes_get},
    {"clock_res_get", "ii:i", clock_res_get},
    {"clock_time_get", "iIi:i", clock_time_get},
    {"environ_get", "ii:i", environ_get},
    {"environ_sizes_get", "ii:i", environ_sizes_get},
    {"fd_advise", "iIIi:i", refuse},
    {"fd_allocate", "iII:i", refuse},
    {"fd_close", "i:i", refuse},
    {"fd_datasync", "i:i", refuse},
    {"fd_fdstat_get", "ii:i", refuse},
    {"fd_fdstat_set_flags", "ii:i", refuse},
    {"fd_fdstat_set_rights", "iII:i", refuse},
    {"fd_filestat_get", "ii:i", refuse},
    {"fd_filestat_set_size", "iI:i", refuse},
    {"fd_filestat_set_times", "iIIi:i", refuse},
    {"fd_pread", "iiiIi:i", refuse},
    {"fd_prestat_dir_name", "iii:i", refuse},
    {"fd_prestat_get", "ii:i", fd_prestat_get},
    {"fd_pwrite", "iiiIi:i", refuse},
    {"fd_read", "iiii:i", refuse},
    {"fd_readdir", "iiiIi:i", refuse},
    {"fd_renumber", "ii:i", refuse},
    {"fd_seek", "iIii:i", refuse},
    {"fd_sync", "i:i", refuse},
    {"fd_tell", "ii:i", refuse},
    {"fd_write", "iiii:i", fd_write},
    {"path_create_directory", "iii:i", refuse},
    {"path_filestat_get", "iiiii:i", refuse},
    {"path_filestat_set_times", "iiiiIIi:i", refuse},
    {"path_link", "iiiiiii:i", refuse},
    {"path_open", "iiiiiIIii:i", refuse},
    {"path_readlink", "iiiiii:i", refuse},
    {"path_remove_directory", "iii:i", refuse},
    {"path_rename", "iiiiii:i", refuse},
    {"path_symlink", "iiiii:i", refuse},
    {"path_unlink_file", "iii:i", refuse},
    {"poll_oneoff", "iiii:i", poll_oneoff},
    {"proc_exit", "i", proc_exit},
    {"proc_raise", "i:i", refuse},
    {"random_get", "ii:i", random_get},
    {"sched_yield", ":i", sched_yield},
    {"sock_accept", "iii:i", refuse},
    {"sock_recv", "iiiiii:i", refuse},
    {"sock_send", "iiiii:i", refuse},
    {"sock_shutdown", "ii:i", refuse},
};

const struct host_module wasi_functions = {"wasi_snapshot_preview1", functions,
                                           ARRAY_COUNT(functions)};

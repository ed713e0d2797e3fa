/* What all host functions share. */
#include "src/wasm/internal.h"

enum {
    WORK_PER_CALL = 32
};

const struct host_module *const host_modules[] = {&transform_functions, &registry_functions,
                                                  &wasi_functions, NULL};

const struct host_function *host_function_find(struct slice module, struct slice name)
{
    for (const struct host_module *const *known = host_modules; *known != NULL; known++)
        VECTOR_FOR_EACH (function, *known)
            if (slice_equal_string(module, (*known)->name) &&
                slice_equal_string(name, function->name))
                return function;
    return NULL;
}

enum call_outcome host_function_call(const struct host_function *function, struct guest_call *call)
{
    struct guest *guest = call->guest;
    guest->need = NEEDS_TURN;
    if (guest->work >= WORK_PER_TURN && !function->is_brief) {
        guest->work = 0;
        return CALL_WAITS;
    }
    guest->work += WORK_PER_CALL;
    call->has_bad_pointer = false;
    const enum call_outcome outcome = function->serve(call);
    if (call->has_bad_pointer)
        return FAIL(&guest->failure, CALL_FAILS, "it gave %s a pointer outside its memory",
                    function->name);
    return outcome;
}

uint8_t *call_reach(struct guest_call *call, uint64_t address, uint64_t size)
{
    if (call->memory != NULL && address <= call->memory_size && size <= call->memory_size - address)
        return call->memory + address;
    call->has_bad_pointer = true;
    return NULL;
}

struct slice call_view(struct guest_call *call, uint64_t address, uint64_t size)
{
    const uint8_t *bytes = size > 0 ? call_reach(call, address, size) : NULL;
    return bytes != NULL ? slice_make(bytes, size) : SLICE_LITERAL("");
}

void call_put(struct guest_call *call, uint64_t address, struct slice bytes)
{
    uint8_t *target = bytes.size > 0 ? call_reach(call, address, bytes.size) : NULL;
    if (target != NULL)
        memcpy(target, bytes.data, bytes.size);
    call->guest->work += bytes.size;
}

void call_put_number(struct guest_call *call, uint64_t address, size_t size, uint64_t number)
{
    uint8_t bytes[sizeof number];
    store_le64(bytes, number);
    call_put(call, address, slice_make(bytes, size));
}

enum call_outcome serve_marker(struct guest_call *call)
{
    return call_return(call, 0);
}

struct guest guest_make(struct guest_settings settings)
{
    return (struct guest){settings, .wall_time_ms = settings.wall_time_ms};
}

void guest_free(struct guest *guest)
{
    guest_end_lines(guest);
    writer_free(&guest->query.subject);
    writer_free(&guest->query.definition);
    writer_free(&guest->query.answer);
}

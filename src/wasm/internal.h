/* What the host functions share. */
#pragma once

#include "src/wasm/guest.h"

enum {
    /* Bytes that calls may move before the guest gives way. A runtime's fuel does not count them.
     */
    WORK_PER_TURN = 64 << 10
};

extern const struct host_module transform_functions;
extern const struct host_module registry_functions;
extern const struct host_module wasi_functions;

/* Each of these marks the call when the place lies outside the memory, and the call then fails. */
/* NULL for such a place. */
uint8_t *call_reach(struct guest_call *call, uint64_t address, uint64_t size);
/* Empty for such a place. */
struct slice call_view(struct guest_call *call, uint64_t address, uint64_t size);
void call_put(struct guest_call *call, uint64_t address, struct slice bytes);
/* The low `size` bytes, little-endian. */
void call_put_number(struct guest_call *call, uint64_t address, size_t size, uint64_t number);

static inline enum call_outcome call_return(struct guest_call *call, int32_t result)
{
    call->result = result;
    return CALL_RETURNS;
}

static inline enum call_outcome call_wait(struct guest_call *call, enum guest_need need)
{
    call->guest->need = need;
    return CALL_WAITS;
}

/* For the imports that only say which version a module was built for. */
enum call_outcome serve_marker(struct guest_call *call);
/* wasi.c */
void guest_end_lines(struct guest *guest);

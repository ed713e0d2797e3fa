/* The least and the greatest of a column's values. Zeroed memory has seen none. */
#pragma once

#include "src/layout/datum.h"

enum {
    BOUND_SIZE_MAX = 64
};

struct extreme {
    union {
        __int128 integer; /* also a decimal */
        double real;
        /* One byte more than a bound may have tells that the value was longer. */
        uint8_t bytes[BOUND_SIZE_MAX + 1];
    };
    uint8_t size;
};

struct bounds {
    bool is_set;
    uint64_t nan_count;
    struct extreme lower;
    struct extreme upper;
};

void bounds_add(struct bounds *bounds, enum column_kind kind, const struct datum *value);
void bounds_merge(struct bounds *bounds, enum column_kind kind, const struct bounds *other);

struct bound_room {
    uint8_t bytes[BOUND_SIZE_MAX + 4];
};

/* A value that none lies beyond, or null. A string or a binary is cut to about `size_max`, and a
 * zero has the sign that takes in both. It borrows from `room`. */
struct datum bounds_get(const struct bounds *bounds, enum column_kind kind, bool is_upper,
                        size_t size_max, struct bound_room *room);

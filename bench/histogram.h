/* Counts values in buckets under 1% wide. Zeroed memory is empty. */
#pragma once

#include "src/base/macros.h"

enum {
    HISTOGRAM_PRECISION_BITS = 7,
    HISTOGRAM_BUCKETS = (64 - HISTOGRAM_PRECISION_BITS) << HISTOGRAM_PRECISION_BITS,
};

struct histogram {
    uint64_t count;
    int64_t max;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

/* A value below zero counts as zero. */
void histogram_add(struct histogram *histogram, int64_t value);
/* The value that `per_mille` of a thousand do not exceed, rounded up to the end of its bucket.
 * 0 when empty. */
int64_t histogram_quantile(const struct histogram *histogram, unsigned per_mille);

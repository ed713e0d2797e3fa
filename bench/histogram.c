#include "bench/histogram.h"

/* A bucket is a value's top bits, and how far they were shifted down. */
static size_t bucket_of(uint64_t value)
{
    const int shift = MAX(63 - __builtin_clzll(value | 1) - HISTOGRAM_PRECISION_BITS, 0);
    return ((size_t)shift << HISTOGRAM_PRECISION_BITS) + (value >> shift);
}

static int64_t bucket_end(size_t bucket)
{
    const size_t shift = MAX(bucket >> HISTOGRAM_PRECISION_BITS, 1) - 1;
    const uint64_t top_bits = bucket - (shift << HISTOGRAM_PRECISION_BITS);
    return (int64_t)(((top_bits + 1) << shift) - 1);
}

void histogram_add(struct histogram *histogram, int64_t value)
{
    value = MAX(value, 0);
    histogram->buckets[bucket_of((uint64_t)value)]++;
    histogram->count++;
    histogram->max = MAX(histogram->max, value);
}

int64_t histogram_quantile(const struct histogram *histogram, unsigned per_mille)
{
    const uint64_t rank = MAX((histogram->count * per_mille + 999) / 1000, 1);
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->buckets[bucket];
        if (seen >= rank)
            return MIN(bucket_end(bucket), histogram->max);
    }
    return histogram->max;
}

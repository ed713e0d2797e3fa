/* What a server counts. Each shard has its own, and they are added up when somebody asks. Zeroed
 * memory has counted nothing. */
#pragma once

#include "src/base/macros.h"

enum {
    /* Bucket n holds durations under LATENCY_FIRST_BOUND << n, and the last all longer ones. */
    LATENCY_BUCKETS = 19,
    LATENCY_FIRST_BOUND = 128 * 1000,
    THROTTLE_KINDS = 3,
};

struct latencies {
    uint64_t buckets[LATENCY_BUCKETS];
    double sum; /* of nanoseconds, which would overflow an integer */
};

static inline void latencies_add(struct latencies *latencies, int64_t duration)
{
    const uint64_t steps = (uint64_t)MAX(duration, 0) / LATENCY_FIRST_BOUND;
    latencies->buckets[steps == 0 ? 0 : MIN(64 - __builtin_clzll(steps), LATENCY_BUCKETS - 1)]++;
    latencies->sum += (double)duration;
}

static inline void latencies_merge(struct latencies *sum, const struct latencies *part)
{
    for (size_t number = 0; number < LATENCY_BUCKETS; number++)
        sum->buckets[number] += part->buckets[number];
    sum->sum += part->sum;
}

struct traffic {
    uint64_t connections; /* that are open */
    uint64_t received_bytes;
    uint64_t sent_bytes;
    uint64_t errors; /* connections that were closed for what they sent */
    /* Decisions about rights. One that no ACL bears on is denied too, but counted apart. */
    uint64_t allowed;
    uint64_t denied;
    uint64_t unmatched;
    struct latencies requests;
    struct latencies produces;
    struct latencies fetches;
    struct latencies commits;
    struct latencies throttles[THROTTLE_KINDS]; /* by enum quota_kind */
};

static inline void traffic_merge(struct traffic *sum, const struct traffic *part)
{
    sum->connections += part->connections;
    sum->received_bytes += part->received_bytes;
    sum->sent_bytes += part->sent_bytes;
    sum->errors += part->errors;
    sum->allowed += part->allowed;
    sum->denied += part->denied;
    sum->unmatched += part->unmatched;
    latencies_merge(&sum->requests, &part->requests);
    latencies_merge(&sum->produces, &part->produces);
    latencies_merge(&sum->fetches, &part->fetches);
    latencies_merge(&sum->commits, &part->commits);
    for (size_t kind = 0; kind < THROTTLE_KINDS; kind++)
        latencies_merge(&sum->throttles[kind], &part->throttles[kind]);
}

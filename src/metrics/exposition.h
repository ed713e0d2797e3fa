/* Writes Prometheus's text format. Begin a family, then add all its samples. */
#pragma once

#include "src/base/writer.h"
#include "src/metrics/traffic.h"

enum metric_type {
    METRIC_GAUGE,
    METRIC_COUNTER,
    METRIC_HISTOGRAM,
};

struct label {
    const char *name; /* NULL ends a list */
    struct slice value;
};

#define LABELS(...) ((const struct label[]){__VA_ARGS__, {0}})

struct exposition {
    struct writer *text;
    const char *family;
};

/* `name` lacks the prefix that all have, and lasts until the next family. */
void exposition_begin(struct exposition *exposition, const char *name, enum metric_type type,
                      const char *help);
/* `labels` may be NULL. Their values may be any bytes. */
void exposition_add(struct exposition *exposition, const struct label *labels, double value);
/* In seconds. */
void exposition_add_latencies(struct exposition *exposition, const struct label *labels,
                              const struct latencies *latencies);

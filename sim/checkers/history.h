/* The writes to one value, such as a committed offset, and which of them a read may still see.
 * A write whose answer never came may land at any later time. Zeroed memory has no writes. */
#pragma once

#include "sim/machine/world.h"
#include "src/base/vector.h"

struct history_write {
    int64_t value;
    int64_t begun;
    int64_t settled; /* when it was known to have landed; TIME_NEVER until then */
    bool refused;
};

struct history {
    VECTOR(struct history_write) writes;
};

/* Gives the value that holds from the beginning of time. */
void history_init(struct history *history, int64_t value);
void history_free(struct history *history);
/* Returns the write's number. */
size_t history_begin(struct history *history, int64_t value, int64_t now);
void history_settle(struct history *history, size_t write, int64_t now);
void history_refuse(struct history *history, size_t write);
bool history_allows(const struct history *history, int64_t value, int64_t read_begun);
/* A read gave `value`. If only one write explains that, it has landed. */
void history_witness(struct history *history, int64_t value, int64_t now);
/* The value of the last write to begin among those that are known to have landed. */
int64_t history_latest(const struct history *history);
/* The least value from 0 up that may ever have held; INT64_MAX when there is none. */
int64_t history_least(const struct history *history);

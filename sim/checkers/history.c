#include "sim/checkers/history.h"

void history_init(struct history *history, int64_t value)
{
    history_settle(history, history_begin(history, value, -1), -1);
}

void history_free(struct history *history)
{
    VECTOR_FREE(&history->writes);
}

size_t history_begin(struct history *history, int64_t value, int64_t now)
{
    USE_HOST_MEMORY();
    VECTOR_PUSH(&history->writes, (struct history_write){value, now, TIME_NEVER});
    return history->writes.count - 1;
}

void history_settle(struct history *history, size_t write, int64_t now)
{
    history->writes.items[write].settled = MIN(history->writes.items[write].settled, now);
}

void history_refuse(struct history *history, size_t write)
{
    history->writes.items[write].refused = true;
}

bool history_allows(const struct history *history, int64_t value, int64_t read_begun)
{
    /* Whatever had landed before this time was overwritten before the read began. */
    int64_t horizon = INT64_MIN;
    VECTOR_FOR_EACH (write, &history->writes)
        if (write->settled < read_begun)
            horizon = MAX(horizon, write->begun);
    VECTOR_FOR_EACH (write, &history->writes)
        if (write->value == value && !write->refused && write->settled >= horizon)
            return true;
    return false;
}

void history_witness(struct history *history, int64_t value, int64_t now)
{
    size_t count = 0;
    size_t found = 0;
    for (size_t write = 0; write < history->writes.count; write++) {
        if (history->writes.items[write].value == value) {
            count++;
            found = write;
        }
    }
    if (count == 1)
        history_settle(history, found, now);
}

int64_t history_latest(const struct history *history)
{
    int64_t value = 0;
    VECTOR_FOR_EACH (write, &history->writes)
        if (write->settled != TIME_NEVER)
            value = write->value;
    return value;
}

int64_t history_least(const struct history *history)
{
    int64_t least = INT64_MAX;
    VECTOR_FOR_EACH (write, &history->writes)
        if (!write->refused && write->value >= 0)
            least = MIN(least, write->value);
    return least;
}

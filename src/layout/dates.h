/* The proleptic Gregorian calendar, in days since 1970. */
#pragma once

#include "src/base/macros.h"

#define SECOND_MICROSECONDS ((int64_t)1000000)
#define HOUR_MICROSECONDS (3600 * SECOND_MICROSECONDS)
#define DAY_MICROSECONDS (24 * HOUR_MICROSECONDS)

/* `divisor` is positive. */
static inline int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

/* Months count from January 1970. Both take any argument that fits 32 bits. */
int64_t month_of_day(int64_t day);
int64_t first_day_of_month(int64_t month);

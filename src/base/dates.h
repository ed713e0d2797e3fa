/* The proleptic Gregorian calendar, in days since 1970. */
#pragma once

#include "src/base/macros.h"

#define DAY_SECONDS 86400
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

struct date {
    int year;
    int month; /* from 1, as is the day */
    int day;
};

struct date date_of_day(int64_t day);
/* A day or a month beyond the last counts on into the next month or year. */
int64_t day_of_date(struct date date);

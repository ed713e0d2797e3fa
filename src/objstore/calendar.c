#include "src/objstore/calendar.h"

#include <stdio.h>

#include "src/base/dates.h"

enum {
    FIRST_YEAR = 1970,
    LAST_YEAR = 9999,
};

static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";

struct moment {
    struct date date;
    int weekday; /* from Thursday, as 1970 began */
    int hour;
    int minute;
    int second;
};

static struct moment moment_of(int64_t time_ms)
{
    const int64_t latest = day_of_date((struct date){LAST_YEAR, 12, 1}) * DAY_SECONDS;
    const int64_t seconds = CLAMP(time_ms / 1000, 0, latest);
    const int64_t day = seconds / DAY_SECONDS;
    const int rest = (int)(seconds % DAY_SECONDS);
    return (struct moment){date_of_day(day), (int)(day % 7), rest / 3600, rest / 60 % 60,
                           rest % 60};
}

struct time_text calendar_format_compact(int64_t time_ms)
{
    const struct moment at = moment_of(time_ms);
    struct time_text time;
    (void)snprintf(time.text, sizeof time.text, "%04d%02d%02dT%02d%02d%02dZ", at.date.year,
                   at.date.month, at.date.day, at.hour, at.minute, at.second);
    return time;
}

struct time_text calendar_format_http(int64_t time_ms)
{
    static const char *const weekdays[] = {"Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"};
    const struct moment at = moment_of(time_ms);
    struct time_text time;
    (void)snprintf(time.text, sizeof time.text, "%s, %02d %.3s %04d %02d:%02d:%02d GMT",
                   weekdays[at.weekday], at.date.day,
                   &months[(size_t)3 * (size_t)(at.date.month - 1)], at.date.year, at.hour,
                   at.minute, at.second);
    return time;
}

/* Gives -1 where there are not that many digits. */
static int number_at(struct slice text, size_t position, size_t digits)
{
    int number = 0;
    for (size_t at = position; at < position + digits; at++) {
        if (at >= text.size || text.data[at] < '0' || text.data[at] > '9')
            return -1;
        number = 10 * number + (text.data[at] - '0');
    }
    return number;
}

/* `clock` is where HH:MM:SS begins. */
static bool parse_clock(struct date date, struct slice text, size_t clock, int64_t *time_ms)
{
    const int64_t hour = number_at(text, clock, 2);
    const int64_t minute = number_at(text, clock + 3, 2);
    const int64_t second = number_at(text, clock + 6, 2);
    if (date.year < FIRST_YEAR || date.month < 1 || date.month > 12 || date.day < 1 || hour < 0 ||
        minute < 0 || second < 0)
        return false;
    /* A minute may have a leap second. */
    if (date_of_day(day_of_date(date)).day != date.day || hour > 23 || minute > 59 || second > 60)
        return false;
    *time_ms = 1000 * (day_of_date(date) * DAY_SECONDS + 3600 * hour + 60 * minute + second);
    return true;
}

bool calendar_parse_http(struct slice text, int64_t *time_ms)
{
    struct date date = {number_at(text, 12, 4), 0, number_at(text, 5, 2)};
    for (size_t month = 0; month < 12 && date.year >= 0; month++)
        if (memcmp(text.data + 8, &months[3 * month], 3) == 0)
            date.month = (int)month + 1;
    return parse_clock(date, text, 17, time_ms);
}

bool calendar_parse_iso(struct slice text, int64_t *time_ms)
{
    const struct date date = {number_at(text, 0, 4), number_at(text, 5, 2), number_at(text, 8, 2)};
    return parse_clock(date, text, 11, time_ms);
}

/* Years begin in March here, so that a leap day is a year's last. */
#include "src/base/dates.h"

enum {
    ERA_YEARS = 400,
    ERA_DAYS = 146097,
    /* From March of the year 0 to 1970. */
    EPOCH_DAYS = 719468,
    EPOCH_MONTHS = 1970 * 12 - 2,
};

static int64_t days_before_year(int64_t year_of_era)
{
    return 365 * year_of_era + year_of_era / 4 - year_of_era / 100;
}

int64_t month_of_day(int64_t day)
{
    const int64_t era = floor_divide(day + EPOCH_DAYS, ERA_DAYS);
    const int64_t rest = day + EPOCH_DAYS - era * ERA_DAYS;
    const int64_t year = (rest - rest / 1460 + rest / 36524 - rest / (ERA_DAYS - 1)) / 365;
    const int64_t month = (5 * (rest - days_before_year(year)) + 2) / 153;
    return 12 * (era * ERA_YEARS + year) + month - EPOCH_MONTHS;
}

int64_t first_day_of_month(int64_t month)
{
    const int64_t year = floor_divide(month + EPOCH_MONTHS, 12);
    const int64_t era = floor_divide(year, ERA_YEARS);
    const int64_t day_of_year = (153 * (month + EPOCH_MONTHS - 12 * year) + 2) / 5;
    return era * ERA_DAYS + days_before_year(year - era * ERA_YEARS) + day_of_year - EPOCH_DAYS;
}

struct date date_of_day(int64_t day)
{
    const int64_t month = month_of_day(day);
    const int64_t years = floor_divide(month, 12);
    return (struct date){(int)(1970 + years), (int)(month - 12 * years) + 1,
                         (int)(day - first_day_of_month(month)) + 1};
}

int64_t day_of_date(struct date date)
{
    return first_day_of_month(12 * ((int64_t)date.year - 1970) + date.month - 1) + date.day - 1;
}

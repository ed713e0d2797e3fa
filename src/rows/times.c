#include "src/rows/times.h"

#include "src/base/dates.h"
#include "src/base/reader.h"

static bool accept(struct reader *reader, const char *letters)
{
    return reader->left > 0 && *reader->next != 0 && strchr(letters, *reader->next) != NULL &&
           read_u8(reader) != 0;
}

static void expect(struct reader *reader, const char *letters)
{
    if (!accept(reader, letters))
        reader_fail(reader);
}

static bool has_digit(const struct reader *reader)
{
    return reader->left > 0 && *reader->next >= '0' && *reader->next <= '9';
}

static int64_t read_number(struct reader *reader, int digit_count, int64_t lowest, int64_t highest)
{
    int64_t number = 0;
    for (; digit_count > 0 && has_digit(reader); digit_count--)
        number = 10 * number + (read_u8(reader) - '0');
    if (digit_count > 0 || number < lowest || number > highest)
        reader_fail(reader);
    return number;
}

static int64_t read_date(struct reader *reader)
{
    int64_t month = 12 * (read_number(reader, 4, 0, 9999) - 1970);
    expect(reader, "-");
    month += read_number(reader, 2, 1, 12) - 1;
    expect(reader, "-");
    const int64_t first = first_day_of_month(month);
    return first + read_number(reader, 2, 1, first_day_of_month(month + 1) - first) - 1;
}

static int64_t read_hours_and_minutes(struct reader *reader)
{
    const int64_t hours = read_number(reader, 2, 0, 23);
    expect(reader, ":");
    return (60 * hours + read_number(reader, 2, 0, 59)) * 60 * SECOND_MICROSECONDS;
}

static int64_t read_clock(struct reader *reader)
{
    int64_t time = read_hours_and_minutes(reader);
    expect(reader, ":");
    /* A leap second counts as the one before it. */
    const int64_t seconds = read_number(reader, 2, 0, 60);
    time += MIN(seconds, 59) * SECOND_MICROSECONDS;
    if (!accept(reader, "."))
        return time;
    int64_t unit = SECOND_MICROSECONDS;
    do {
        unit /= 10;
        time += unit * read_number(reader, 1, 0, 9);
    } while (has_digit(reader));
    return time;
}

static int64_t read_zone(struct reader *reader)
{
    if (accept(reader, "Zz"))
        return 0;
    if (accept(reader, "-"))
        return -read_hours_and_minutes(reader);
    expect(reader, "+");
    return read_hours_and_minutes(reader);
}

bool time_parse(struct slice text, enum column_kind kind, int64_t *value)
{
    struct reader reader = reader_make(text);
    *value = kind != COLUMN_TIME ? read_date(&reader) : 0;
    if (kind == COLUMN_TIMESTAMPTZ)
        expect(&reader, "Tt ");
    if (kind != COLUMN_DATE)
        *value = *value * DAY_MICROSECONDS + read_clock(&reader);
    if (kind == COLUMN_TIMESTAMPTZ || (kind == COLUMN_TIME && reader.left > 0))
        *value -= read_zone(&reader);
    if (kind == COLUMN_TIME)
        *value = (*value + DAY_MICROSECONDS) % DAY_MICROSECONDS;
    return reader_is_done(&reader);
}

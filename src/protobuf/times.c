#include "src/protobuf/times.h"

#include <inttypes.h>

#include "src/base/dates.h"
#include "src/base/reader.h"
#include "src/protobuf/names.h"

/* The start of the year 1, and the end of 9999. */
#define EARLIEST (-62135596800)
#define LATEST 253402300799
/* Ten thousand years. */
#define LONGEST 315576000000

static void write_fraction(struct writer *text, int64_t nanoseconds)
{
    int digit_count = 9;
    for (; digit_count > 0 && nanoseconds % 1000 == 0; digit_count -= 3)
        nanoseconds /= 1000;
    if (digit_count > 0)
        write_format(text, ".%0*d", digit_count, (int)nanoseconds);
}

bool proto_write_timestamp(struct writer *text, struct proto_time time)
{
    if (time.seconds < EARLIEST || time.seconds > LATEST || time.nanoseconds < 0 ||
        time.nanoseconds >= SECOND)
        return false;
    const int64_t day = floor_divide(time.seconds, DAY_SECONDS);
    const int seconds = (int)(time.seconds - day * DAY_SECONDS);
    const struct date date = date_of_day(day);
    write_format(text, "%04d-%02d-%02dT%02d:%02d:%02d", date.year, date.month, date.day,
                 seconds / 3600, seconds / 60 % 60, seconds % 60);
    write_fraction(text, time.nanoseconds);
    write_u8(text, 'Z');
    return true;
}

bool proto_write_duration(struct writer *text, struct proto_time time)
{
    const bool is_negative = time.seconds < 0 || time.nanoseconds < 0;
    if (time.seconds < -LONGEST || time.seconds > LONGEST || time.nanoseconds <= -SECOND ||
        time.nanoseconds >= SECOND || (is_negative && (time.seconds > 0 || time.nanoseconds > 0)))
        return false;
    const int sign = is_negative ? -1 : 1;
    write_format(text, "%s%" PRId64, is_negative ? "-" : "", sign * time.seconds);
    write_fraction(text, sign * time.nanoseconds);
    write_u8(text, 's');
    return true;
}

static bool accept(struct reader *reader, uint8_t letter)
{
    return reader->left > 0 && *reader->next == letter && read_u8(reader) == letter;
}

static void expect(struct reader *reader, uint8_t letter)
{
    if (!accept(reader, letter))
        reader_fail(reader);
}

static int64_t read_digits(struct reader *reader, size_t fewest, size_t most)
{
    int64_t value = 0;
    size_t count = 0;
    for (; count < most && reader->left > 0 && proto_is_digit(*reader->next); count++)
        value = value * 10 + (read_u8(reader) - '0');
    if (count < fewest)
        reader_fail(reader);
    return value;
}

/* A separator and two digits. */
static int64_t read_part(struct reader *reader, uint8_t separator, int64_t lowest, int64_t highest)
{
    expect(reader, separator);
    const int64_t value = read_digits(reader, 2, 2);
    if (value >= lowest && value <= highest)
        return value;
    reader_fail(reader);
    return lowest;
}

static int64_t read_fraction(struct reader *reader)
{
    if (!accept(reader, '.'))
        return 0;
    const size_t before = reader->left;
    int64_t nanoseconds = read_digits(reader, 1, 9);
    for (size_t count = before - reader->left; count < 9; count++)
        nanoseconds *= 10;
    return nanoseconds;
}

static int64_t read_zone_seconds(struct reader *reader)
{
    if (accept(reader, 'Z'))
        return 0;
    const bool is_west = reader->left > 0 && *reader->next == '-';
    const int64_t hours = read_part(reader, is_west ? '-' : '+', 0, 23);
    return (is_west ? -60 : 60) * (hours * 60 + read_part(reader, ':', 0, 59));
}

bool proto_read_timestamp(struct slice text, struct proto_time *time)
{
    struct reader reader = reader_make(text);
    const int64_t year = read_digits(&reader, 4, 4);
    const int64_t month = 12 * (year - 1970) + read_part(&reader, '-', 1, 12) - 1;
    const int64_t first = first_day_of_month(month);
    const int64_t day =
        first + read_part(&reader, '-', 1, first_day_of_month(month + 1) - first) - 1;
    time->seconds = day * DAY_SECONDS + read_part(&reader, 'T', 0, 23) * 3600;
    time->seconds += read_part(&reader, ':', 0, 59) * 60;
    time->seconds += read_part(&reader, ':', 0, 59);
    time->nanoseconds = read_fraction(&reader);
    time->seconds -= read_zone_seconds(&reader);
    return reader_is_done(&reader) && year > 0 && time->seconds >= EARLIEST &&
           time->seconds <= LATEST;
}

bool proto_read_duration(struct slice text, struct proto_time *time)
{
    struct reader reader = reader_make(text);
    const int sign = accept(&reader, '-') ? -1 : 1;
    const int64_t seconds = read_digits(&reader, 1, 18);
    *time = (struct proto_time){sign * seconds, sign * read_fraction(&reader)};
    expect(&reader, 's');
    return reader_is_done(&reader) && seconds <= LONGEST;
}

#include "src/config/offset_reset.h"

#include "src/config/table.h"

enum {
    DIGITS_MAX = 9 /* so that no sum of four terms overflows */
};

static bool take_letter(struct slice *text, uint8_t upper)
{
    if (text->size == 0 || (text->data[0] != upper && text->data[0] != (upper | 0x20)))
        return false;
    *text = slice_make(text->data + 1, text->size - 1);
    return true;
}

/* -1 where there is no digit. */
static int64_t take_number(struct slice *text, int64_t *scale)
{
    int64_t number = 0;
    size_t count = 0;
    for (*scale = 1; count < MIN(text->size, (size_t)DIGITS_MAX); count++, *scale *= 10) {
        if (text->data[count] < '0' || text->data[count] > '9')
            break;
        number = 10 * number + (text->data[count] - '0');
    }
    *text = slice_make(text->data + count, text->size - count);
    return count > 0 ? number : -1;
}

/* Takes a number with that unit's letter off the text, if it begins with one. */
static bool take_term(struct slice *text, uint8_t letter, int64_t unit_ms, int64_t *sum_ms)
{
    struct slice rest = *text;
    int64_t scale = 1;
    int64_t fraction = 0;
    const int64_t whole = take_number(&rest, &scale);
    if (letter == 'S' && text_remove_prefix(&rest, "."))
        fraction = take_number(&rest, &scale);
    if (whole < 0 || fraction < 0 || !take_letter(&rest, letter))
        return false;
    *sum_ms += whole * unit_ms + fraction * unit_ms / scale;
    *text = rest;
    return true;
}

/* PnDTnHnMn.nS, with one term at least, and with one after a T. */
static bool parse_duration(struct slice text, int64_t *duration_ms)
{
    if (!take_letter(&text, 'P'))
        return false;
    bool is_whole = take_term(&text, 'D', DAY_MS, duration_ms);
    if (take_letter(&text, 'T')) {
        is_whole = take_term(&text, 'H', HOUR_MS, duration_ms);
        is_whole |= take_term(&text, 'M', MINUTE_MS, duration_ms);
        is_whole |= take_term(&text, 'S', 1000, duration_ms);
    }
    return is_whole && text.size == 0;
}

bool offset_reset_parse(struct slice text, struct offset_reset *reset)
{
    struct offset_reset found = {RESET_BY_DURATION};
    if (slice_equal_string(text, "latest"))
        found.kind = RESET_TO_LATEST;
    else if (slice_equal_string(text, "earliest"))
        found.kind = RESET_TO_EARLIEST;
    else if (!text_remove_prefix(&text, "by_duration:") ||
             !parse_duration(text, &found.duration_ms))
        return false;
    *reset = found;
    return true;
}

bool offset_reset_is_valid(struct slice text)
{
    return offset_reset_parse(text, &(struct offset_reset){0});
}

#include "src/config/text.h"

#include <inttypes.h>

enum {
    SUGGESTED_NAME_MAX = 64,
    FRACTION_SCALE_MAX = 1000000,
};

static bool is_space(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

static uint8_t lower(uint8_t byte)
{
    return byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte;
}

static void skip(struct slice *text, size_t count)
{
    *text = slice_make(text->data + count, text->size - count);
}

struct slice text_trim(struct slice text)
{
    while (text.size > 0 && is_space(text.data[0]))
        skip(&text, 1);
    while (text.size > 0 && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

struct slice text_split(struct slice *rest, char separator)
{
    struct slice part = *rest;
    const uint8_t *found = part.size > 0 ? memchr(part.data, separator, part.size) : NULL;
    if (found == NULL) {
        *rest = SLICE_NULL;
        return part;
    }
    part.size = (size_t)(found - part.data);
    skip(rest, part.size + 1);
    return part;
}

bool text_remove_prefix(struct slice *text, const char *prefix)
{
    const size_t size = strlen(prefix);
    if (text->size < size || !slice_equal_string(slice_make(text->data, size), prefix))
        return false;
    skip(text, size);
    return true;
}

bool text_equal_any_case(struct slice text, const char *word)
{
    if (text.size != strlen(word))
        return false;
    for (size_t index = 0; index < text.size; index++)
        if (lower(text.data[index]) != lower((uint8_t)word[index]))
            return false;
    return true;
}

bool text_contains_any_case(struct slice text, const char *word)
{
    const size_t size = strlen(word);
    for (size_t start = 0; start + size <= text.size; start++)
        if (text_equal_any_case(slice_make(text.data + start, size), word))
            return true;
    return false;
}

int text_find_any_case(struct slice text, const char *const *words)
{
    for (int index = 0; words[index] != NULL; index++)
        if (text_equal_any_case(text, words[index]))
            return index;
    return -1;
}

struct excerpt text_excerpt(struct slice text)
{
    struct excerpt excerpt = {0};
    size_t size = MIN(text.size, sizeof excerpt.text - sizeof "...");
    /* Cut between UTF-8 characters. */
    while (size > 0 && size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    for (size_t index = 0; index < size; index++)
        excerpt.text[index] = text.data[index] < ' ' ? '?' : (char)text.data[index];
    if (size < text.size)
        memcpy(excerpt.text + size, "...", sizeof "...");
    return excerpt;
}

static bool is_made_of(struct slice text, const char *allowed)
{
    for (size_t index = 0; index < text.size; index++)
        if (text.data[index] == '\0' || strchr(allowed, lower(text.data[index])) == NULL)
            return false;
    return text.size > 0;
}

bool text_is_plain_name(struct slice text)
{
    return is_made_of(text, "abcdefghijklmnopqrstuvwxyz0123456789._-");
}

bool text_is_host(struct slice text)
{
    if (text.size > 2 && text.data[0] == '[' && text.data[text.size - 1] == ']')
        return is_made_of(slice_make(text.data + 1, text.size - 2), "abcdef0123456789.:");
    return text_is_plain_name(text);
}

struct slice text_split_port(struct slice text, uint16_t *port)
{
    const uint8_t *colon = text.size > 0 ? memrchr(text.data, ':', text.size) : NULL;
    if (colon == NULL)
        return text;
    const struct slice host = slice_make(text.data, (size_t)(colon - text.data));
    const struct slice digits = slice_make(colon + 1, text.size - host.size - 1);
    int64_t number = 0;
    if (!is_made_of(digits, "0123456789") || !text_parse_integer(digits, &number) || number == 0 ||
        number > UINT16_MAX)
        return text;
    *port = (uint16_t)number;
    return host;
}

bool text_parse_boolean(struct slice text, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on",
                                        "n",     "y",    "0",  "1",   NULL};
    const int index = text_find_any_case(text, words);
    if (index >= 0)
        *value = index % 2 == 1;
    return index >= 0;
}

/* Digits, which YAML lets underscores divide. */
static bool take_digits(struct slice *text, int64_t *value)
{
    if (text->size == 0 || !is_digit(text->data[0]))
        return false;
    for (*value = 0; text->size > 0; skip(text, 1)) {
        if (text->data[0] == '_')
            continue;
        if (!is_digit(text->data[0]))
            break;
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, text->data[0] - '0', value))
            return false;
    }
    return true;
}

bool text_parse_integer(struct slice text, int64_t *value)
{
    const bool negative = text_remove_prefix(&text, "-");
    if (!negative)
        text_remove_prefix(&text, "+");
    int64_t magnitude = 0;
    if (!take_digits(&text, &magnitude) || text.size > 0)
        return false;
    *value = negative ? -magnitude : magnitude;
    return true;
}

/* Gives 0 for what is no unit. */
static int64_t unit_bytes(struct slice unit)
{
    static const char prefixes[] = {'k', 'm', 'g', 't'};
    static const char *const endings[] = {"", "b", "i", "ib", NULL};
    if (text_equal_any_case(unit, "b"))
        return 1;
    const char *prefix = unit.size > 0 ? memchr(prefixes, lower(unit.data[0]), 4) : NULL;
    if (prefix == NULL || text_find_any_case(slice_make(unit.data + 1, unit.size - 1), endings) < 0)
        return 0;
    return (int64_t)1 << (10 * (prefix - prefixes + 1));
}

bool text_parse_size(struct slice text, int64_t *value)
{
    if (text_parse_integer(text, value))
        return true;
    int64_t whole = 0;
    if (!take_digits(&text, &whole))
        return false;
    int64_t fraction = 0;
    int64_t scale = 1;
    if (text_remove_prefix(&text, "."))
        for (; text.size > 0 && is_digit(text.data[0]) && scale < FRACTION_SCALE_MAX; scale *= 10) {
            fraction = fraction * 10 + (text.data[0] - '0');
            skip(&text, 1);
        }
    const int64_t unit = unit_bytes(text_trim(text));
    int64_t bytes = 0;
    if (unit == 0 || (unit == 1 && scale > 1) || __builtin_mul_overflow(whole, unit, &bytes) ||
        __builtin_add_overflow(bytes, fraction * unit / scale, &bytes))
        return false;
    *value = bytes;
    return true;
}

void text_write_size(struct writer *text, int64_t size)
{
    static const char *const units[] = {"", " KiB", " MiB", " GiB", " TiB"};
    size_t unit = 0;
    for (; size > 0 && size % 1024 == 0 && unit + 1 < ARRAY_COUNT(units); unit++)
        size /= 1024;
    write_format(text, "%" PRId64 "%s", size, units[unit]);
}

/* Ignores case, and takes the separators of flags, node and topic properties as one. */
static uint8_t fold(uint8_t byte)
{
    return byte == '-' || byte == '.' ? '_' : lower(byte);
}

/* Levenshtein's. */
static size_t edit_distance(struct slice typed, const char *name)
{
    size_t row[SUGGESTED_NAME_MAX + 1];
    for (size_t column = 0; column <= typed.size; column++)
        row[column] = column;
    for (; *name != '\0'; name++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= typed.size; column++) {
            const size_t replaced = diagonal + (fold(typed.data[column - 1]) != fold(*name));
            const size_t added = MIN(row[column], row[column - 1]) + 1;
            diagonal = row[column];
            row[column] = MIN(replaced, added);
        }
    }
    return row[typed.size];
}

void suggestion_consider(struct suggestion *suggestion, const char *name)
{
    const struct slice typed = suggestion->typed;
    if (typed.size < 2 || typed.size > SUGGESTED_NAME_MAX)
        return;
    const size_t distance = edit_distance(typed, name);
    /* Either a few slips, or nothing but missing letters in a name that is mostly there. */
    const bool close = distance <= 2 + typed.size / 12 ||
                       (typed.size + distance == strlen(name) && distance <= typed.size);
    if (close && distance < typed.size &&
        (suggestion->best == NULL || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}

bool text_parse_ratio(struct slice text, int64_t one, int64_t *ratio)
{
    double value = 0;
    double scale = 1;
    size_t digit_count = 0;
    size_t place = 0;
    for (bool has_point = false; place < text.size; place++) {
        if (text.data[place] == '.' && !has_point) {
            has_point = true;
        } else if (text.data[place] >= '0' && text.data[place] <= '9') {
            value = 10 * value + (text.data[place] - '0');
            scale *= has_point ? 10 : 1;
            digit_count++;
        } else {
            break;
        }
    }
    int64_t exponent = 0;
    if (place < text.size &&
        ((text.data[place] | 0x20) != 'e' ||
         !text_parse_integer(slice_make(text.data + place + 1, text.size - place - 1), &exponent)))
        return false;
    if (digit_count == 0 || digit_count > 100 || exponent < -100 || exponent > 100)
        return false;
    for (; exponent != 0; exponent += exponent < 0 ? 1 : -1)
        *(exponent < 0 ? &scale : &value) *= 10;
    if (value > scale)
        return false;
    *ratio = (int64_t)(value / scale * (double)one + 0.5);
    return true;
}

void text_format_ratio(int64_t ratio, int64_t one, struct writer *text)
{
    write_format(text, "%d.", ratio >= one);
    do {
        ratio %= one;
        one /= 10;
        write_format(text, "%d", (int)(ratio / one));
    } while (ratio % one != 0);
}

void text_write_escaped(struct writer *text, struct slice bytes, const char *kept)
{
    for (const uint8_t *next = bytes.data; next < bytes.data + bytes.size; next++) {
        if (*next == '~' || text_is_plain_name(slice_make(next, 1)) ||
            memchr(kept, *next, strlen(kept)) != NULL)
            write_u8(text, *next);
        else
            write_format(text, "%%%02X", *next);
    }
    write_format(text, "%s", "");
}

int text_hex_value(uint8_t digit)
{
    static const char digits[] = "0123456789abcdef";
    const char *found = digit > ' ' ? memchr(digits, digit | 0x20, 16) : NULL;
    return found != NULL && digit >= '0' ? (int)(found - digits) : -1;
}

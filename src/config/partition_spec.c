#include "src/config/partition_spec.h"

#include "src/config/text.h"

static const char *const singular[] = {"identity", "year",   "month",    "day",
                                       "hour",     "bucket", "truncate", NULL};
static const char *const plural[] = {"identity", "years", "months", "days", "hours", NULL};

/* As text_split, but not within parentheses or backquotes. */
static struct slice split_outside(struct slice *rest, char separator)
{
    const struct slice text = *rest;
    bool is_quoted = false;
    int depth = 0;
    for (size_t place = 0; place < text.size; place++) {
        const char character = (char)text.data[place];
        is_quoted ^= character == '`';
        if (is_quoted)
            continue;
        if (character == separator && depth == 0) {
            *rest = slice_make(text.data + place + 1, text.size - place - 1);
            return text_trim(slice_make(text.data, place));
        }
        depth += (character == '(') - (character == ')');
    }
    *rest = SLICE_NULL;
    return text_trim(text);
}

static bool remove_suffix(struct slice *text, char last)
{
    if (text->size == 0 || text->data[text->size - 1] != (uint8_t)last)
        return false;
    text->size--;
    return true;
}

struct slice spec_next_name(struct slice *column)
{
    struct slice name = split_outside(column, '.');
    if (!text_remove_prefix(&name, "`"))
        return text_is_plain_name(name) ? name : SLICE_NULL;
    return remove_suffix(&name, '`') && name.size > 0 && !memchr(name.data, '`', name.size)
               ? name
               : SLICE_NULL;
}

static bool is_column(struct slice column)
{
    do {
        if (slice_is_null(spec_next_name(&column)))
            return false;
    } while (!slice_is_null(column));
    return true;
}

/* Engines differ on whether the number comes first. */
static bool read_width(struct slice arguments, struct spec_term *term)
{
    const struct slice first = split_outside(&arguments, ',');
    int64_t width = 0;
    if (slice_is_null(arguments))
        return false;
    if (text_parse_integer(first, &width))
        term->column = text_trim(arguments);
    else if (text_parse_integer(text_trim(arguments), &width))
        term->column = first;
    term->width = (int32_t)CLAMP(width, 0, INT32_MAX);
    return width > 0 && width <= INT32_MAX;
}

static bool read_term(struct slice text, struct spec_term *term)
{
    *term = (struct spec_term){TRANSFORM_IDENTITY, .column = split_outside(&text, '(')};
    if (slice_is_null(text))
        return is_column(term->column);
    const int transform =
        MAX(text_find_any_case(term->column, singular), text_find_any_case(term->column, plural));
    if (transform < 0 || !remove_suffix(&text, ')'))
        return false;
    term->transform = (enum partition_transform)transform;
    term->column = text_trim(text);
    return (term->transform < TRANSFORM_BUCKET || read_width(text, term)) &&
           is_column(term->column);
}

bool partition_spec_parse(struct slice text, struct spec_terms *terms)
{
    text = text_trim(text);
    terms->count = 0;
    if (!text_remove_prefix(&text, "(") || !remove_suffix(&text, ')'))
        return false;
    if (text_trim(text).size == 0)
        return true;
    for (; !slice_is_null(text); terms->count++)
        if (terms->count == SPEC_TERMS_MAX ||
            !read_term(split_outside(&text, ','), &terms->items[terms->count]))
            return false;
    return true;
}

bool partition_spec_is_valid(struct slice text)
{
    struct spec_terms terms;
    return partition_spec_parse(text, &terms);
}

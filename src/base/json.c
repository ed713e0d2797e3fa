#include "src/base/json.h"

#include "src/base/check.h"
#include "src/base/memory.h"
#include "src/base/utf8.h"

void json_prepare(void)
{
    json_set_alloc_funcs(memory_allocate, memory_free);
    /* Otherwise it reads the system's entropy. Objects keep their order whatever the seed. */
    json_object_seed(1);
}

size_t json_skip_strings(struct slice text, size_t place)
{
    for (bool is_in_string = false; place < text.size; place++) {
        if (text.data[place] == '"')
            is_in_string = !is_in_string;
        else if (is_in_string)
            place += text.data[place] == '\\';
        else
            return place;
    }
    return text.size;
}

static bool check_depth(struct slice text, struct error *error)
{
    size_t depth = 0;
    size_t line = 1;
    size_t line_start = 0;
    for (size_t place = 0; (place = json_skip_strings(text, place)) < text.size; place++) {
        const uint8_t letter = text.data[place];
        if (letter == ']' || letter == '}')
            depth -= depth > 0;
        else if ((letter == '[' || letter == '{') && ++depth > JSON_DEPTH_MAX)
            return FAIL(error, false, "it nests more than %d deep at line %zu, column %zu",
                        JSON_DEPTH_MAX, line, place - line_start + 1);
        if (letter == '\n') {
            line++;
            line_start = place + 1;
        }
    }
    return true;
}

struct feed {
    struct slice rest;
    void (*pause)(void *context);
    void *context;
};

static size_t feed_some(void *target, size_t capacity, void *argument)
{
    struct feed *feed = argument;
    const size_t size = MIN(capacity, feed->rest.size);
    feed->pause(feed->context);
    if (size > 0) {
        memcpy(target, feed->rest.data, size);
        feed->rest = slice_make(feed->rest.data + size, feed->rest.size - size);
    }
    return size;
}

json_t *json_parse(struct slice text, size_t flags, struct error *error)
{
    return json_parse_pausing(text, flags, NULL, NULL, error);
}

json_t *json_parse_pausing(struct slice text, size_t flags, void (*pause)(void *context),
                           void *context, struct error *error)
{
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = slice_make(text.data + 3, text.size - 3);
    if (!check_depth(text, error))
        return NULL;
    json_error_t cause;
    json_t *value =
        pause != NULL
            ? json_load_callback(feed_some, &(struct feed){text, pause, context}, flags, &cause)
            : json_loadb(text.size > 0 ? (const char *)text.data : "", text.size, flags, &cause);
    if (value == NULL)
        error_set(error, "%s at line %d, column %d", cause.text, cause.line, cause.column);
    return value;
}

json_t *json_text(struct slice text)
{
    if (slice_is_null(text))
        return json_null();
    AUTO(writer_free) struct writer mended = {0};
    utf8_write_mended(&mended, text);
    return json_stringn((const char *)writer_slice(&mended).data, mended.size);
}

struct slice json_slice(const json_t *value)
{
    return json_is_string(value) ? slice_make(json_string_value(value), json_string_length(value))
                                 : SLICE_NULL;
}

static int append(const char *bytes, size_t size, void *writer)
{
    write_bytes(writer, slice_make(bytes, size));
    return 0;
}

size_t json_count_values(struct slice text)
{
    size_t count = 0;
    for (size_t place = 0; (place = json_skip_strings(text, place)) < text.size; place++) {
        const uint8_t letter = text.data[place];
        count += letter == ',' || letter == '[' || letter == '{';
    }
    return count;
}

void json_write(struct writer *writer, json_t *value, size_t flags)
{
    CHECK(json_dump_callback(value, append, writer, flags | JSON_ENCODE_ANY) == 0);
    json_decref(value);
}

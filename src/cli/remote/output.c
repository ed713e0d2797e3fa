#include "src/cli/remote/output.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/utf8.h"

enum {
    GAP = 2
};

/* Names come from users, and must not steer the terminal or break a row. */
static void write_printable(struct writer *cell, struct slice text)
{
    for (size_t at = 0; at < text.size; at++) {
        const bool is_high_control =
            text.data[at] == 0xc2 && at + 1 < text.size && text.data[at + 1] < 0xa0;
        at += is_high_control;
        if (is_high_control || iscntrl(text.data[at]))
            write_format(cell, "\\x%02x", text.data[at]);
        else
            write_u8(cell, text.data[at]);
    }
}

static void write_plain(struct writer *cell, const json_t *value)
{
    if (json_is_string(value) && json_string_length(value) > 0)
        write_printable(cell, json_slice(value));
    else if (value == NULL || json_is_null(value) || json_is_string(value))
        write_u8(cell, '-');
    else
        json_write(cell, json_deep_copy(value), JSON_COMPACT | JSON_REAL_PRECISION(15));
}

static struct slice cell_of(struct arena *arena, const json_t *value)
{
    AUTO(writer_free) struct writer cell = {0};
    if (json_is_array(value)) {
        write_u8(&cell, '[');
        for (size_t number = 0; number < json_array_size(value); number++) {
            write_format(&cell, "%s", number > 0 ? " " : "");
            write_plain(&cell, json_array_get(value, number));
        }
        write_u8(&cell, ']');
    } else {
        write_plain(&cell, value);
    }
    return arena_copy(arena, writer_slice(&cell));
}

static struct slice title_of(struct arena *arena, const char *name)
{
    const struct slice title = arena_copy(arena, slice_from_string(name));
    for (uint8_t *letter = (uint8_t *)title.data; *letter != 0; letter++)
        *letter = *letter == '_' ? '-' : (uint8_t)toupper(*letter);
    return title;
}

static void print_cells(struct arena *arena, const struct slice *cells, size_t count,
                        size_t column_count)
{
    size_t *widths = ARENA_ARRAY(arena, size_t, column_count);
    for (size_t at = 0; at < count; at++)
        widths[at % column_count] =
            MAX(widths[at % column_count], utf8_count_characters(cells[at]));
    for (size_t at = 0; at < count; at++) {
        const size_t column = at % column_count;
        const bool is_last = column + 1 == column_count;
        printf("%.*s%*s", SLICE_PRINT(cells[at]),
               is_last ? 0 : (int)(widths[column] + GAP - utf8_count_characters(cells[at])),
               is_last ? "\n" : "");
    }
}

static void print_table(struct arena *arena, const json_t *rows)
{
    json_t *first = json_array_get(rows, 0);
    const size_t column_count = json_object_size(first);
    if (column_count == 0)
        return;
    const size_t count = column_count * (json_array_size(rows) + 1);
    struct slice *cells = ARENA_ARRAY(arena, struct slice, count);
    size_t column = 0;
    for (void *member = json_object_iter(first); member != NULL;
         member = json_object_iter_next(first, member), column++) {
        const char *name = json_object_iter_key(member);
        cells[column] = title_of(arena, name);
        for (size_t row = 0; row < json_array_size(rows); row++)
            cells[(row + 1) * column_count + column] =
                cell_of(arena, json_object_get(json_array_get(rows, row), name));
    }
    print_cells(arena, cells, count, column_count);
}

static void print_object(struct arena *arena, json_t *object)
{
    struct slice *cells = ARENA_ARRAY(arena, struct slice, 2 * json_object_size(object));
    size_t count = 0;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (object, name, value) {
        if (!json_is_object(json_array_get(value, 0))) {
            cells[count++] = title_of(arena, name);
            cells[count++] = cell_of(arena, value);
        }
    }
    print_cells(arena, cells, count, 2);
    json_object_foreach (object, name, value) {
        if (json_is_object(json_array_get(value, 0))) {
            printf("%s%s\n", count++ > 0 ? "\n" : "", title_of(arena, name).data);
            print_table(arena, value);
        }
    }
}

void output(const struct invocation *invocation, json_t *value)
{
    AUTO(arena_free) struct arena arena = {0};
    if (invocation->wants_json) {
        (void)json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        puts("");
    } else if (json_is_array(value)) {
        print_table(&arena, value);
    } else if (json_is_object(value)) {
        print_object(&arena, value);
    } else {
        puts((const char *)cell_of(&arena, value).data);
    }
    json_decref(value);
}

json_t *output_columns(json_t *rows, const char *const *names)
{
    json_t *chosen = json_array();
    for (size_t number = 0; number < json_array_size(rows); number++) {
        json_t *row = json_object();
        for (const char *const *name = names; *name != NULL; name++) {
            json_t *value = json_object_get(json_array_get(rows, number), *name);
            json_object_set(row, *name, value != NULL ? value : json_null());
        }
        json_array_append_new(chosen, row);
    }
    json_decref(rows);
    return chosen;
}

static int compare_rows(const void *a, const void *b)
{
    const json_t *first = json_object_iter_value(json_object_iter(*(json_t *const *)a));
    const json_t *second = json_object_iter_value(json_object_iter(*(json_t *const *)b));
    if (json_is_integer(first))
        return (json_integer_value(first) > json_integer_value(second)) -
               (json_integer_value(first) < json_integer_value(second));
    return slice_compare(json_slice(first), json_slice(second));
}

json_t *output_sorted(json_t *rows)
{
    AUTO(arena_free) struct arena arena = {0};
    const size_t count = json_array_size(rows);
    json_t **items = ARENA_ARRAY(&arena, json_t *, count);
    for (size_t number = 0; number < count; number++)
        items[number] = json_incref(json_array_get(rows, number));
    qsort((void *)items, count, sizeof(json_t *), compare_rows);
    for (size_t number = 0; number < count; number++)
        json_array_set_new(rows, number, items[number]);
    return rows;
}

void output_progress(const char *format, ...)
{
    static char last[200];
    char line[sizeof last];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (strcmp(line, last) != 0)
        (void)fprintf(stderr, "%s\n", line);
    (void)snprintf(last, sizeof last, "%s", line);
}

void output_confirm(const struct invocation *invocation, const char *consequence)
{
    if (flag_is_given(invocation, "no-confirm"))
        return;
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s Go on? (yes/no) ", consequence);
    char line[16] = "";
    if (fgets(line, sizeof line, stdin) == NULL ||
        !slice_equal_string(text_trim(slice_from_string(line)), "yes"))
        give_up("nothing was changed");
}

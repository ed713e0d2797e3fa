/* From a text to a tree. */
#include <stdlib.h>

#include "src/base/utf8.h"
#include "src/config/text.h"
#include "src/model/json_tree.h"

enum {
    END = -1,
    BYTES_PER_STEP = 64,
};

struct parser {
    struct slice text;
    size_t at;
    struct arena *arena;
    struct effort *effort;
    struct error *error;
    size_t depth_max;
    /* The position of the byte at `counted`. */
    size_t counted;
    uint32_t line;
    uint32_t column;
    /* The items of the arrays and objects that are still open. */
    VECTOR(struct json_node) pending;
    struct writer characters;
};

static int peek(const struct parser *parser, size_t ahead)
{
    return parser->at + ahead < parser->text.size ? parser->text.data[parser->at + ahead] : END;
}

static struct slice rest_of(const struct parser *parser)
{
    return slice_make(parser->text.data + parser->at, parser->text.size - parser->at);
}

static bool take(struct parser *parser, char byte)
{
    const bool is_next = peek(parser, 0) == byte;
    parser->at += is_next;
    return is_next;
}

static bool take_word(struct parser *parser, const char *word)
{
    struct slice rest = rest_of(parser);
    const bool is_next = text_remove_prefix(&rest, word);
    parser->at = parser->text.size - rest.size;
    return is_next;
}

/* A node that has only the position of the next byte. */
static struct json_node here(struct parser *parser)
{
    for (; parser->counted < parser->at; parser->counted++) {
        const uint8_t *byte = &parser->text.data[parser->counted];
        const bool is_last = parser->counted + 1 == parser->text.size;
        const bool ends_line = *byte == '\n' || (*byte == '\r' && (is_last || byte[1] != '\n'));
        parser->line += ends_line;
        parser->column = ends_line ? 1 : parser->column + ((*byte & 0xc0) != 0x80);
    }
    return (struct json_node){.line = parser->line, .column = parser->column};
}

static enum status refuse(struct parser *parser, const char *message)
{
    const struct json_node place = here(parser);
    return FAIL_AT(parser->error, &place, "%s", message);
}

static enum status expected(struct parser *parser, const char *what)
{
    const struct json_node place = here(parser);
    const int next = peek(parser, 0);
    if (next == END)
        return FAIL_AT(parser->error, &place, "expected %s, but the text ends", what);
    if (next > ' ' && next < 0x7f)
        return FAIL_AT(parser->error, &place, "expected %s, not '%c'", what, next);
    return FAIL_AT(parser->error, &place, "expected %s, not the byte 0x%02x", what, next);
}

static enum status skip_blanks(struct parser *parser)
{
    for (int next = peek(parser, 0);; next = peek(parser, 0)) {
        if (next == ' ' || next == '\n' || next == '\r' || next == '\t') {
            parser->at++;
        } else if (next == '/' && peek(parser, 1) == '/') {
            while (peek(parser, 0) != END && peek(parser, 0) != '\n' && peek(parser, 0) != '\r')
                parser->at++;
        } else if (next == '/' && peek(parser, 1) == '*') {
            const struct slice rest = rest_of(parser);
            const uint8_t *end = memmem(rest.data + 2, rest.size - 2, "*/", 2);
            if (end == NULL)
                return refuse(parser, "this comment does not end");
            parser->at += (size_t)(end + 2 - rest.data);
        } else {
            return STATUS_OK;
        }
    }
}

static bool take_code_unit(struct parser *parser, uint32_t *unit)
{
    if (!take_word(parser, "\\u"))
        return false;
    *unit = 0;
    for (int count = 0; count < 4; count++, parser->at++) {
        const int digit = peek(parser, 0);
        const int letter = digit | 0x20;
        if ((digit < '0' || digit > '9') && (letter < 'a' || letter > 'f'))
            return false;
        *unit = *unit << 4 | (uint32_t)(digit <= '9' ? digit - '0' : letter - 'a' + 10);
    }
    return true;
}

static enum status read_escape(struct parser *parser)
{
    static const char letters[] = "\"\\/bfnrt";
    const char *letter = memchr(letters, peek(parser, 1), sizeof letters - 1);
    if (letter != NULL) {
        write_u8(&parser->characters, "\"\\/\b\f\n\r\t"[letter - letters]);
        parser->at += 2;
        return STATUS_OK;
    }
    const struct json_node place = here(parser);
    uint32_t code = 0;
    uint32_t low = 0;
    if (!take_code_unit(parser, &code))
        return FAIL_AT(parser->error, &place, "JSON has no such escape");
    if ((code & 0xfc00) == 0xd800 && take_code_unit(parser, &low) && (low & 0xfc00) == 0xdc00)
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
    else if ((code & 0xf800) == 0xd800)
        return FAIL_AT(parser->error, &place, "this is half of a surrogate pair");
    utf8_write_character(&parser->characters, code);
    return STATUS_OK;
}

/* After the opening quote. */
static enum status read_string(struct parser *parser, struct slice *string)
{
    parser->characters.size = 0;
    for (;;) {
        const size_t start = parser->at;
        int next = peek(parser, 0);
        for (; next >= ' ' && next != '"' && next != '\\'; next = peek(parser, 0)) {
            const size_t size = next < 0x80 ? 1 : utf8_character_size(rest_of(parser));
            if (size == 0)
                return refuse(parser, "this is not UTF-8");
            parser->at += size;
        }
        write_bytes(&parser->characters, slice_make(parser->text.data + start, parser->at - start));
        if (take(parser, '"'))
            break;
        if (next == END || next == '\n' || next == '\r')
            return refuse(parser, "a string does not end on its line");
        if (next != '\\')
            return refuse(parser, "a control character in a string needs an escape");
        TRY(read_escape(parser));
    }
    *string = arena_copy(parser->arena, writer_slice(&parser->characters));
    return STATUS_OK;
}

static enum status read_digits(struct parser *parser)
{
    const size_t start = parser->at;
    while (peek(parser, 0) >= '0' && peek(parser, 0) <= '9')
        parser->at++;
    return parser->at > start ? STATUS_OK : expected(parser, "a digit");
}

static enum status read_number(struct parser *parser, struct slice *text)
{
    const size_t start = parser->at;
    (void)take(parser, '-');
    if (!take(parser, '0'))
        TRY(read_digits(parser));
    if (take(parser, '.'))
        TRY(read_digits(parser));
    if (take(parser, 'e') || take(parser, 'E')) {
        (void)(take(parser, '+') || take(parser, '-'));
        TRY(read_digits(parser));
    }
    *text = arena_copy(parser->arena, slice_make(parser->text.data + start, parser->at - start));
    return STATUS_OK;
}

static int compare_members(const void *first, const void *second)
{
    const struct json_node *a = *(const struct json_node *const *)first;
    const struct json_node *b = *(const struct json_node *const *)second;
    return slice_compare(a->key, b->key) ?: (a > b) - (a < b);
}

static enum status sort_members(struct parser *parser, struct json_node *object)
{
    const struct json_node **sorted =
        ARENA_ARRAY(parser->arena, const struct json_node *, object->count);
    for (size_t number = 0; number < object->count; number++)
        sorted[number] = &object->items[number];
    qsort((void *)sorted, object->count, sizeof *sorted, compare_members);
    object->sorted = sorted;
    for (size_t number = 1; number < object->count; number++)
        if (slice_equal(sorted[number - 1]->key, sorted[number]->key))
            return FAIL_AT(parser->error, sorted[number], "the object has the key '%s' twice",
                           text_excerpt(sorted[number]->key).text);
    return STATUS_OK;
}

static enum status read_key(struct parser *parser, struct slice *key)
{
    TRY(skip_blanks(parser));
    if (!take(parser, '"'))
        return expected(parser, "a key in double quotes");
    TRY(read_string(parser, key));
    TRY(skip_blanks(parser));
    return take(parser, ':') ? STATUS_OK : expected(parser, "':'");
}

static enum status read_value(struct parser *parser, size_t depth, struct json_node *node);

/* After the opening bracket. */
static enum status read_items(struct parser *parser, size_t depth, struct json_node *node)
{
    const bool is_object = node->kind == NODE_OBJECT;
    if (depth == parser->depth_max) {
        (void)FAIL_AT(parser->error, node, "this is nested more than %zu deep", depth);
        return STATUS_TOO_LARGE;
    }
    TRY(skip_blanks(parser));
    if (take(parser, is_object ? '}' : ']'))
        return STATUS_OK;
    do {
        struct slice key = SLICE_NULL;
        struct json_node item;
        if (is_object)
            TRY(read_key(parser, &key));
        TRY(read_value(parser, depth + 1, &item));
        item.key = key;
        VECTOR_PUSH(&parser->pending, item);
        node->count++;
    } while (take(parser, ','));
    if (!take(parser, is_object ? '}' : ']'))
        return expected(parser, is_object ? "',' or '}'" : "',' or ']'");
    parser->pending.count -= node->count;
    node->items =
        memcpy(ARENA_ARRAY(parser->arena, struct json_node, node->count),
               parser->pending.items + parser->pending.count, node->count * sizeof *node->items);
    return is_object ? sort_members(parser, node) : STATUS_OK;
}

static enum status read_bare_value(struct parser *parser, size_t depth, struct json_node *node)
{
    const int next = peek(parser, 0);
    if (take(parser, '{') || take(parser, '[')) {
        node->kind = next == '{' ? NODE_OBJECT : NODE_ARRAY;
        return read_items(parser, depth, node);
    }
    if (take(parser, '"')) {
        node->kind = NODE_STRING;
        return read_string(parser, &node->text);
    }
    if (next == '-' || (next >= '0' && next <= '9')) {
        node->kind = NODE_NUMBER;
        return read_number(parser, &node->text);
    }
    for (node->kind = NODE_NULL; node->kind <= NODE_TRUE; node->kind++)
        if (take_word(parser, json_kind_name(node->kind)))
            return STATUS_OK;
    return expected(parser, "a value");
}

/* With the blanks on both sides. */
static enum status read_value(struct parser *parser, size_t depth, struct json_node *node)
{
    TRY(skip_blanks(parser));
    if (!effort_spend(parser->effort,
                      JSON_TREE_STEPS_PER_VALUE + (parser->at - parser->counted) / BYTES_PER_STEP))
        return FAIL(parser->error, STATUS_TOO_LARGE, "reading the JSON takes more than %d steps",
                    MODEL_STEPS_MAX);
    *node = here(parser);
    TRY(read_bare_value(parser, depth, node));
    return skip_blanks(parser);
}

enum status json_tree_parse(struct slice text, size_t depth_max, struct arena *arena,
                            struct effort *effort, const struct json_node **tree,
                            struct error *error)
{
    text = text.size > 0 ? text : SLICE_LITERAL("");
    (void)text_remove_prefix(&text, "\xef\xbb\xbf");
    struct parser parser = {text, 0, arena, effort, error, depth_max, .line = 1, .column = 1};
    struct json_node *root = ARENA_NEW(arena, struct json_node);
    enum status status = read_value(&parser, 0, root);
    if (status == STATUS_OK && peek(&parser, 0) != END)
        status = expected(&parser, "the end of the text");
    VECTOR_FREE(&parser.pending);
    writer_free(&parser.characters);
    *tree = status == STATUS_OK ? root : NULL;
    return status;
}

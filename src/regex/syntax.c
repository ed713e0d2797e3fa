#include "src/regex/syntax.h"

#include "src/base/reader.h"

enum {
    REPEAT_MAX = 1000
};

/* Zero at the end. */
static uint8_t peek(const struct reader *rest, size_t ahead)
{
    return ahead < rest->left ? rest->next[ahead] : 0;
}

static bool is_one_of(uint8_t character, const char *set)
{
    return character != 0 && strchr(set, character) != NULL;
}

static bool take(struct reader *rest, const char *text)
{
    const size_t size = strlen(text);
    if (size > rest->left || memcmp(rest->next, text, size) != 0)
        return false;
    rest->next += size;
    rest->left -= size;
    return true;
}

static void skip_past(struct reader *rest, const char *end)
{
    while (rest->left > 0 && !take(rest, end))
        (void)read_u8(rest);
}

/* Each of these four is called after the construct's first character. */
static bool skip_escape(struct reader *rest)
{
    const uint8_t character = read_u8(rest);
    const uint8_t lower = character | 0x20;
    if (character == 'Q')
        skip_past(rest, "\\E");
    else if (is_one_of(character, "pPx") && peek(rest, 0) == '{')
        skip_past(rest, "}");
    else if (is_one_of(character, "123456789"))
        /* Anything but three octal digits may be a back reference. */
        return character < '4' && is_one_of(peek(rest, 0), "01234567") &&
               is_one_of(peek(rest, 1), "01234567");
    return lower < 'a' || lower > 'z' || is_one_of(character, "aAbBdDfnpPQrsStvwWxz");
}

static bool skip_class(struct reader *rest)
{
    (void)take(rest, "^");
    (void)take(rest, "]");
    while (rest->left > 0 && !take(rest, "]")) {
        if (take(rest, "[:")) {
            size_t size = peek(rest, 0) == '^';
            while (peek(rest, size) >= 'a' && peek(rest, size) <= 'z')
                size++;
            if (peek(rest, size) == ':' && peek(rest, size + 1) == ']')
                skip_past(rest, "]");
            else if (is_one_of(peek(rest, 0), "<>"))
                return false;
        } else if (read_u8(rest) == '\\' && !skip_escape(rest)) {
            return false;
        }
    }
    return true;
}

static bool skip_group_start(struct reader *rest)
{
    if (!take(rest, "?"))
        return peek(rest, 0) != '*';
    if (take(rest, "P<") || take(rest, "<"))
        return !is_one_of(peek(rest, 0), "=!*");
    while (is_one_of(peek(rest, 0), "imsU-"))
        (void)read_u8(rest);
    return is_one_of(peek(rest, 0), ":)");
}

/* A brace that starts no repeat stands for itself. */
static bool skip_repeat(struct reader *rest)
{
    size_t size = 0;
    unsigned count = 0;
    bool is_small = true;
    for (; is_one_of(peek(rest, size), size == 0 ? "0123456789" : "0123456789,"); size++) {
        count = peek(rest, size) == ',' ? 0 : count * 10 + (peek(rest, size) - '0');
        is_small &= count <= REPEAT_MAX;
    }
    if (size == 0 || peek(rest, size) != '}')
        return true;
    skip_past(rest, "}");
    return is_small && peek(rest, 0) != '+';
}

static bool skip_item(struct reader *rest)
{
    switch (read_u8(rest)) {
    case '\\':
        return skip_escape(rest);
    case '[':
        return skip_class(rest);
    case '(':
        return skip_group_start(rest);
    case '{':
        return skip_repeat(rest);
    case '*':
    case '+':
    case '?':
        return peek(rest, 0) != '+';
    default:
        return true;
    }
}

enum status syntax_check(struct slice pattern, struct error *error)
{
    for (struct reader rest = reader_make(pattern); rest.left > 0;) {
        const size_t place = pattern.size - rest.left;
        if (!skip_item(&rest))
            return FAIL(error, STATUS_INVALID, "RE2 has no such syntax as at byte %zu", place);
    }
    return STATUS_OK;
}

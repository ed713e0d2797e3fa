#include "src/protobuf/lexer.h"

#include "src/base/utf8.h"
#include "src/protobuf/names.h"

/* Zero past the end. */
static uint8_t peek(const struct proto_lexer *lexer, size_t ahead)
{
    return (size_t)(lexer->end - lexer->next) > ahead ? lexer->next[ahead] : 0;
}

static void step(struct proto_lexer *lexer)
{
    const uint8_t letter = *lexer->next++;
    if (lexer->next_place.line == 0)
        return;
    if (letter == '\n')
        lexer->next_place = (struct proto_place){lexer->next_place.line + 1, 1};
    else if ((letter & 0xc0) != 0x80)
        lexer->next_place.column++;
}

static bool step_over(struct proto_lexer *lexer, const char *letters)
{
    if (peek(lexer, 0) == 0 || strchr(letters, peek(lexer, 0)) == NULL)
        return false;
    step(lexer);
    return true;
}

/* 16 for what is no digit. */
static unsigned digit_value(uint8_t letter)
{
    if (proto_is_digit(letter))
        return letter - '0';
    letter = proto_to_lower(letter);
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : 16;
}

static bool step_over_digits(struct proto_lexer *lexer, unsigned base)
{
    const uint8_t *start = lexer->next;
    while (digit_value(peek(lexer, 0)) < base)
        step(lexer);
    return lexer->next > start;
}

static void skip_block_comment(struct proto_lexer *lexer)
{
    const struct proto_place start = lexer->next_place;
    step(lexer);
    step(lexer);
    while (peek(lexer, 0) != '*' || peek(lexer, 1) != '/') {
        if (peek(lexer, 0) == 0) {
            proto_refuse(lexer->loader, start, "a comment is never closed");
            return;
        }
        if (peek(lexer, 0) == '/' && peek(lexer, 1) == '*')
            proto_refuse(lexer->loader, lexer->next_place, "a comment begins within a comment");
        step(lexer);
    }
    step(lexer);
    step(lexer);
}

static void skip_space(struct proto_lexer *lexer)
{
    for (;;) {
        if (peek(lexer, 0) == '/' && peek(lexer, 1) == '/') {
            while (peek(lexer, 0) != 0 && peek(lexer, 0) != '\n')
                step(lexer);
        } else if (peek(lexer, 0) == '/' && peek(lexer, 1) == '*') {
            skip_block_comment(lexer);
        } else if (!step_over(lexer, " \n\t\r\v\f")) {
            return;
        }
    }
}

static enum proto_token scan_number(struct proto_lexer *lexer)
{
    enum proto_token token = TOKEN_INTEGER;
    bool is_sound = true;
    if (peek(lexer, 0) == '0' && proto_to_lower(peek(lexer, 1)) == 'x') {
        step(lexer);
        step(lexer);
        is_sound = step_over_digits(lexer, 16);
    } else if (peek(lexer, 0) == '0' && proto_is_digit(peek(lexer, 1))) {
        step_over_digits(lexer, 8);
    } else {
        step_over_digits(lexer, 10);
        if (step_over(lexer, ".")) {
            token = TOKEN_REAL;
            step_over_digits(lexer, 10);
        }
        if (step_over(lexer, "eE")) {
            token = TOKEN_REAL;
            step_over(lexer, "+-");
            is_sound = step_over_digits(lexer, 10);
        }
    }
    if (!is_sound || proto_is_word_letter(peek(lexer, 0)) || peek(lexer, 0) == '.')
        proto_refuse(lexer->loader, lexer->place, "a number is malformed");
    return token;
}

static void scan_string(struct proto_lexer *lexer)
{
    const uint8_t quote = peek(lexer, 0);
    step(lexer);
    for (bool is_escaped = false; is_escaped || peek(lexer, 0) != quote; step(lexer)) {
        if (peek(lexer, 0) == 0 || peek(lexer, 0) == '\n') {
            proto_refuse(lexer->loader, lexer->place, "a string is not closed on its line");
            return;
        }
        is_escaped = !is_escaped && peek(lexer, 0) == '\\';
    }
    step(lexer);
}

static enum proto_token scan(struct proto_lexer *lexer)
{
    const uint8_t letter = peek(lexer, 0);
    if (lexer->next == lexer->end)
        return TOKEN_END;
    if (proto_is_digit(letter) || (letter == '.' && proto_is_digit(peek(lexer, 1))))
        return scan_number(lexer);
    if (letter == '"' || letter == '\'') {
        scan_string(lexer);
        return TOKEN_STRING;
    }
    if (letter < ' ' || letter > '~')
        proto_refuse(lexer->loader, lexer->place, "the byte 0x%02x is outside a string", letter);
    step(lexer);
    if (!proto_is_word_letter(letter))
        return TOKEN_SIGN;
    while (proto_is_word_letter(peek(lexer, 0)))
        step(lexer);
    return TOKEN_WORD;
}

void proto_advance(struct proto_lexer *lexer)
{
    const uint8_t *before = lexer->next;
    skip_space(lexer);
    lexer->place = lexer->next_place;
    lexer->text.data = lexer->next;
    lexer->token = scan(lexer);
    lexer->text.size = (size_t)(lexer->next - lexer->text.data);
    if (!proto_charge(lexer->loader, 1 + (size_t)(lexer->next - before) / 64)) {
        lexer->token = TOKEN_END;
        lexer->text.size = 0;
        lexer->next = lexer->end;
    }
}

struct proto_lexer proto_lexer_start(struct proto_loader *loader, struct proto_excerpt source)
{
    const struct slice text = source.text.size > 0 ? source.text : SLICE_LITERAL("");
    struct proto_lexer lexer = {.loader = loader,
                                .next = text.data,
                                .end = text.data + text.size,
                                .next_place = source.place};
    proto_advance(&lexer);
    return lexer;
}

bool proto_is_at(const struct proto_lexer *lexer, const char *text)
{
    return lexer->text.size > 0 && lexer->text.data[0] == (uint8_t)text[0] &&
           slice_equal_string(lexer->text, text);
}

bool proto_accept(struct proto_lexer *lexer, const char *text)
{
    if (!proto_is_at(lexer, text))
        return false;
    proto_advance(lexer);
    return true;
}

void proto_expected(struct proto_lexer *lexer, const char *what)
{
    if (lexer->token == TOKEN_END || lexer->token == TOKEN_STRING)
        proto_refuse(lexer->loader, lexer->place, "expected %s but found %s", what,
                     lexer->token == TOKEN_END ? "the end" : "a string");
    else
        proto_refuse(lexer->loader, lexer->place, "expected %s but found '%.*s'", what,
                     (int)MIN(lexer->text.size, 60), (const char *)lexer->text.data);
    proto_advance(lexer);
}

void proto_expect(struct proto_lexer *lexer, const char *text)
{
    if (proto_accept(lexer, text) || !proto_is_sound(lexer->loader))
        return;
    proto_expected(lexer, (const char *)arena_format(lexer->loader->scratch, "'%s'", text).data);
}

bool proto_is_before(struct proto_lexer *lexer, const char *closing)
{
    if (proto_is_sound(lexer->loader) && lexer->token != TOKEN_END && !proto_is_at(lexer, closing))
        return true;
    proto_expect(lexer, closing);
    return false;
}

struct slice proto_take_word(struct proto_lexer *lexer, const char *what)
{
    const struct slice word = lexer->text;
    if (lexer->token == TOKEN_WORD)
        proto_advance(lexer);
    else
        proto_expected(lexer, what);
    return word;
}

struct slice proto_take_path(struct proto_lexer *lexer, const char *what)
{
    AUTO(writer_free) struct writer path = {0};
    if (!proto_is_at(lexer, "."))
        write_bytes(&path, proto_take_word(lexer, what));
    while (proto_accept(lexer, ".")) {
        write_u8(&path, '.');
        write_bytes(&path, proto_take_word(lexer, what));
    }
    return arena_copy(lexer->loader->arena, writer_slice(&path));
}

/* The closing quote ends any run of digits. Gives UINT32_MAX for too few. */
static uint32_t read_code(const uint8_t **next, unsigned base, unsigned fewest, unsigned most)
{
    uint32_t code = 0;
    unsigned count = 0;
    for (; count < most && digit_value(**next) < base; count++)
        code = code * base + digit_value(*(*next)++);
    return count >= fewest ? code : UINT32_MAX;
}

static bool unescape_character(const uint8_t **next, unsigned digit_count, struct writer *bytes)
{
    uint32_t code = read_code(next, 16, digit_count, digit_count);
    if (code >> 10 == 0xd800 >> 10 && (*next)[0] == '\\' && (*next)[1] == 'u') {
        const uint8_t *after = *next + 2;
        const uint32_t low = read_code(&after, 16, 4, 4);
        if (low >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            *next = after;
        }
    }
    utf8_write_character(bytes, code);
    return code <= 0x10ffff;
}

/* `next` is past the backslash. */
static bool unescape(const uint8_t **next, struct writer *bytes)
{
    static const char letters[] = "abfnrtv\\?'\"";
    static const char meanings[] = "\a\b\f\n\r\t\v\\?'\"";
    if (digit_value(**next) < 8) {
        write_u8(bytes, (uint8_t)read_code(next, 8, 1, 3));
        return true;
    }
    const uint8_t letter = *(*next)++;
    if (letter == 'u' || letter == 'U')
        return unescape_character(next, letter == 'u' ? 4 : 8, bytes);
    if (letter == 'x' || letter == 'X') {
        const uint32_t code = read_code(next, 16, 1, 2);
        write_u8(bytes, (uint8_t)code);
        return code != UINT32_MAX;
    }
    const char *found = strchr(letters, letter);
    if (found != NULL)
        write_u8(bytes, (uint8_t)meanings[found - letters]);
    return found != NULL;
}

struct slice proto_take_string(struct proto_lexer *lexer, const char *what)
{
    AUTO(writer_free) struct writer bytes = {0};
    if (lexer->token != TOKEN_STRING)
        proto_expected(lexer, what);
    for (; lexer->token == TOKEN_STRING; proto_advance(lexer)) {
        const uint8_t *end = lexer->text.data + lexer->text.size - 1;
        for (const uint8_t *next = lexer->text.data + 1; next < end;) {
            const uint8_t letter = *next++;
            if (letter != '\\')
                write_u8(&bytes, letter);
            else if (!unescape(&next, &bytes))
                proto_refuse(lexer->loader, lexer->place, "a string has a malformed escape");
        }
    }
    return arena_copy(lexer->loader->arena, writer_slice(&bytes));
}

uint64_t proto_take_magnitude(struct proto_lexer *lexer)
{
    if (lexer->token != TOKEN_INTEGER) {
        proto_expected(lexer, "an integer");
        return 0;
    }
    const struct slice text = lexer->text;
    const bool is_hexadecimal = text.size > 2 && proto_to_lower(text.data[1]) == 'x';
    const unsigned base = is_hexadecimal ? 16 : text.data[0] == '0' ? 8 : 10;
    uint64_t value = 0;
    for (size_t place = is_hexadecimal ? 2 : 0; place < text.size; place++) {
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(text.data[place]), &value))
            proto_refuse(lexer->loader, lexer->place, "an integer has more than 64 bits");
    }
    proto_advance(lexer);
    return value;
}

int64_t proto_take_integer(struct proto_lexer *lexer, enum proto_type type)
{
    const struct proto_place place = lexer->place;
    const bool is_negative = proto_type_is_signed(type) && proto_accept(lexer, "-");
    const uint64_t magnitude = proto_take_magnitude(lexer);
    if (!proto_type_holds(type, is_negative, magnitude))
        proto_refuse(lexer->loader, place, "an integer is outside the range of %s",
                     proto_type_name(type));
    return (int64_t)(is_negative ? 0 - magnitude : magnitude);
}

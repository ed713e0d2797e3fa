/* Values as people type them. Every parser writes its result only on success. */
#pragma once

#include "src/base/slice.h"
#include "src/base/writer.h"

struct slice text_trim(struct slice text);
/* Takes what comes before the first `separator` off `rest`, which is null after the last part. */
struct slice text_split(struct slice *rest, char separator);
bool text_remove_prefix(struct slice *text, const char *prefix);
bool text_equal_any_case(struct slice text, const char *word);
bool text_contains_any_case(struct slice text, const char *word);
/* `words` ends with NULL. Gives -1 when the text is none of them. */
int text_find_any_case(struct slice text, const char *const *words);
/* A copy that is safe in a one-line message: shortened, and without control characters. */
struct excerpt {
    char text[84];
};
struct excerpt text_excerpt(struct slice text);

/* Letters, digits and ._- and at least one of them. */
bool text_is_plain_name(struct slice text);
/* As in a URL: a plain name, or an IPv6 address in brackets. */
bool text_is_host(struct slice text);
/* Gives what precedes a final ":PORT", or all the text when it has none. */
struct slice text_split_port(struct slice text, uint16_t *port);

/* -1 for what is no hexadecimal digit. */
int text_hex_value(uint8_t digit);
/* For a URL: all but letters, digits, ._-~ and `kept` become %XX. A zero byte follows the text. */
void text_write_escaped(struct writer *text, struct slice bytes, const char *kept);

/* YAML's spellings: true, yes, on and their opposites, in any case. */
bool text_parse_boolean(struct slice text, bool *value);
bool text_parse_integer(struct slice text, int64_t *value);
/* Bytes, or a number with a unit such as 512M or 1.5GiB. Every unit is a power of 1024. */
bool text_parse_size(struct slice text, int64_t *value);
/* With the largest unit that divides it. */
void text_write_size(struct writer *text, int64_t size);

/* Finds the known name that `typed` is most likely a slip for. */
struct suggestion {
    struct slice typed;
    const char *best; /* NULL while none is close */
    size_t distance;
};
void suggestion_consider(struct suggestion *suggestion, const char *name);

/* A decimal from 0 to 1, such as 0.5 or 1.0E-4, in units of which `one`, a power of ten, make 1. */
MUST_USE bool text_parse_ratio(struct slice text, int64_t one, int64_t *ratio);
void text_format_ratio(int64_t ratio, int64_t one, struct writer *text);

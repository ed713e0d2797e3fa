/* Values that make sense in a field, as words, so that requests get past the broker's first checks.
 *
 *   null, -     null and empty. For an array, any other word gives it one item.
 *   $, $N       as a number, a reference (references.h)
 *   as records  a batch, by letters: idempotent, transactional, control, no key, erasing (a null
 *               value), headers, many records, and gzip, snappy, lz4 or zstd
 *   as bytes    `subscription` and `assignment` are those of the consumer protocol
 *
 * New values lie in the arena. */
#pragma once

#include "fuzz/script/message.h"

void place_set_word(const struct place *place, struct slice word, struct arena *arena);
/* Any word for the field, or null when it has none. */
struct slice place_draw_word(const struct place *place, struct random *random);
/* A place_visitor that gives the field its usual value. The context is the arena. */
void place_set_usual(void *arena, const struct place *place);

/* The usual values, but for `changes`: PATH=WORD, divided by spaces. */
struct kafka_message request_make(enum api_key key, int version, const char *changes,
                                  struct arena *arena);

/* A change to bytes that the broker wrote, such as a message to a peer or a part of a file. */
#pragma once

#include "src/base/random.h"
#include "src/base/writer.h"

enum edit_kind {
    EDIT_OVERWRITE,
    EDIT_FLIP,
    EDIT_NUDGE,  /* adds a little to a byte, or takes a little */
    EDIT_VARINT, /* replaces one with an extreme number */
    EDIT_INSERT,
    EDIT_REMOVE,
    EDIT_CUT,
    EDIT_KIND_COUNT,
};

struct edit {
    enum edit_kind kind;
    uint16_t subject;  /* picks one of several things to edit */
    uint32_t position; /* modulo the size */
    struct slice value;
};

/* Any bytes are an edit. It borrows from them. */
struct edit edit_decode(struct slice bytes);
void edit_draw(struct random *random, struct writer *bytes);
void edit_apply(const struct edit *edit, struct writer *bytes);
/* The same, cut or filled with zeros to the size that was. */
void edit_apply_in_place(const struct edit *edit, uint8_t *bytes, size_t size);

/* One at or next to a limit of some integer type, picked by `choice`. */
uint64_t extreme_number(uint64_t choice);

/* Finds the rounds of a journal in order, by either copy of their header. */
#pragma once

#include "src/storage/internal.h"

struct found_round {
    struct buffer *buffer; /* one reference; NULL when there is no further round */
    struct round_place place;
    struct round_header header;
    struct slice contents;
    struct slice data;
};

struct round_scanner {
    struct fiber *fiber;
    struct store *store;
    uint64_t generation;
    uint64_t position;
    uint64_t newest_generation;
    bool file_must_exist;

    int handle;
    uint64_t file_size;
    struct buffer *window;
    uint64_t window_position;
};

struct round_scanner round_scanner_make(struct fiber *fiber, struct store *store,
                                        struct journal_point start, uint64_t newest_generation);
/* It waits. */
void round_scanner_close(struct round_scanner *scanner);
/* Every file is flushed before it is read, so what is found is durable. */
MUST_USE enum status round_scanner_next(struct round_scanner *scanner, struct found_round *round,
                                        struct error *error);

/* A failure is a status that must be used, with its text in storage that the caller supplies. */
#pragma once

#include "src/base/macros.h"

enum status {
    STATUS_OK,
    STATUS_INVALID,   /* bad input from a user, a client or a peer */
    STATUS_CORRUPT,   /* bytes that fail their checksum or their format */
    STATUS_TOO_LARGE, /* over a stated limit */
    STATUS_UNSUPPORTED,
    STATUS_NOT_FOUND,
    STATUS_EXISTS,
    STATUS_IO,
    STATUS_NO_SPACE,
    STATUS_WOULD_WAIT, /* call again from a fiber */
    STATUS_NOT_LEADER, /* refused: the write can never land */
    STATUS_UNKNOWN_OUTCOME,
    STATUS_CANCELLED,
};

struct error {
    char message[384];
};

/* Both do nothing when `error` is NULL. */
PRINTF_LIKE(2) void error_set(struct error *error, const char *format, ...);
/* Puts "context: " in front of the message. */
PRINTF_LIKE(2) void error_prefix(struct error *error, const char *format, ...);

/* The text of an errno value, of either sign. */
const char *errno_text(int64_t number);

#define FAIL(error, status, ...) (error_set(error, __VA_ARGS__), (status))

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const enum status try_status = (call);                                                     \
        if (try_status != STATUS_OK)                                                               \
            return try_status;                                                                     \
    } while (0)

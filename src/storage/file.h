/* Whole file operations over the seam, for fibers. */
#pragma once

#include "src/base/writer.h"
#include "src/reactor/fiber.h"

enum {
    PATH_SIZE = 1024,
    /* Leaves room for the longest name under a data directory. */
    DIRECTORY_PATH_MAX = PATH_SIZE - 128,
};

struct path {
    char text[PATH_SIZE];
};

PRINTF_LIKE(1) struct path path_format(const char *format, ...);

/* Turns the seam's result into a status: "cannot VERB PATH: cause". */
MUST_USE enum status file_status(int64_t result, const char *verb, const char *path,
                                 struct error *error);

/* These return the seam's result. */
int64_t file_open(struct fiber *fiber, const char *path, unsigned flags);
void file_close(struct fiber *fiber, int handle);
int64_t file_on_handle(struct fiber *fiber, enum io_kind kind, int handle, uint64_t size);
int64_t file_on_path(struct fiber *fiber, enum io_kind kind, const char *path);
/* Fewer bytes than `size` only at the end of the file. */
int64_t file_read(struct fiber *fiber, int handle, uint64_t position, void *bytes, size_t size);
/* Writes and flushes all of `vectors`, which it changes. */
int64_t file_write_durably(struct fiber *fiber, int handle, uint64_t position,
                           struct iovec *vectors, size_t count);
/* Reserves space where the file system can. */
int64_t file_allocate(struct fiber *fiber, int handle, uint64_t size);

/* Drops the first `size` bytes. Returns how many vectors that used up. */
size_t vectors_advance(struct iovec *vectors, size_t count, size_t size);

MUST_USE enum status directory_sync(struct fiber *fiber, const char *path, struct error *error);
/* Leaves each name, followed by a zero byte, in `names`. */
MUST_USE enum status directory_list(struct fiber *fiber, const char *path, struct writer *names,
                                    struct error *error);
/* Pass NULL for the first. Gives NULL after the last. */
const char *directory_next_name(const struct writer *names, const char *name);

MUST_USE enum status file_load(struct fiber *fiber, const char *path, size_t max_size,
                               struct writer *contents, struct error *error);
/* Writes in place, so a crash may leave any part of it. */
MUST_USE enum status file_save(struct fiber *fiber, const char *path, struct slice contents,
                               struct error *error);
/* After a crash the file is whole: the old one or the new one. */
MUST_USE enum status file_replace(struct fiber *fiber, const char *directory, const char *name,
                                  struct slice contents, struct error *error);

/* A sealed file is: magic (4 bytes), version (1), body, CRC-32C of all that (4). */
void seal_begin(struct writer *file, const char magic[static 4], uint8_t version);
void seal_end(struct writer *file);
MUST_USE enum status seal_open(struct slice file, const char magic[static 4], uint8_t version,
                               struct slice *body, struct error *error);

/* Reads digits and the character `end` from the front of a file's name. */
bool name_take_number(const char **name, unsigned base, char end, uint64_t *number);

/* A machine's disk: its settings, and access that goes around the process.
 *
 * Paths start at the root, with or without a leading slash. A change is at risk in a power loss
 * until a sync that was submitted after it completed: of the file for bytes and sizes, of the
 * directory for names, and of both directories for a rename between two. Changes to one name keep
 * their order. After a failed write or sync, bytes may stay readable that no later sync saves. */
#pragma once

#include "sim/machine/machine.h"

/* All may change at any time. Odds mean one time in so many, and 0 means never. */
struct sim_disk_settings {
    /* The seed draws these. */
    int64_t latency;
    int64_t sync_latency;
    int64_t latency_per_block;
    uint32_t slow_odds; /* of taking up to a hundred times as long */
    uint32_t short_odds;

    uint64_t capacity; /* 64 GiB. Only file blocks count against it. */
    bool refuses_direct;
    /* Operations submitted before this sim_now wait for it. */
    int64_t hung_until;
    /* Of -EIO. */
    uint32_t read_error_odds;
    uint32_t write_error_odds;
    uint32_t sync_error_odds;

    /* Told of each write as it takes effect, with the path that its file was opened by. */
    void (*watch_write)(void *watcher, const char *path, uint64_t position, size_t size);
    void *watcher;
};

/* Totals over the machine's life, but for `used_bytes`. */
struct sim_disk_counters {
    uint64_t used_bytes;
    uint64_t bytes_read;
    uint64_t bytes_written;
    uint64_t writes;
    uint64_t durable_writes;
    uint64_t syncs;
    uint64_t injected_errors;
};

struct sim_disk_settings *sim_disk_settings(struct sim_machine *machine);
struct sim_disk_counters sim_disk_counters(const struct sim_machine *machine);

/* These see what a process would see, take no time, and give false for a path that is missing or
 * of the wrong kind. Writers grow on the caller's allocator. */

/* Appends each name and a zero byte, in sorted order. */
bool sim_disk_list(struct sim_machine *machine, const char *path, struct writer *names);
/* The same for the whole path of every file at any depth. */
bool sim_disk_list_files(struct sim_machine *machine, const char *path, struct writer *paths);
/* Appends the whole file. */
bool sim_disk_read(struct sim_machine *machine, const char *path, struct writer *bytes);
/* -1 when there is no such file. */
int64_t sim_disk_size(struct sim_machine *machine, const char *path);

/* These changes are durable at once. */

/* Also false past the end of the file. */
bool sim_disk_flip_bit(struct sim_machine *machine, const char *path, uint64_t position,
                       unsigned bit);
/* Reads of the block at `position` fail until it is written or cut off. */
bool sim_disk_spoil_block(struct sim_machine *machine, const char *path, uint64_t position);
/* Creates or grows the file as needed, even beyond the capacity. */
bool sim_disk_overwrite(struct sim_machine *machine, const char *path, uint64_t position,
                        struct slice bytes);
bool sim_disk_truncate(struct sim_machine *machine, const char *path, uint64_t size);
bool sim_disk_make_directory(struct sim_machine *machine, const char *path);
/* A file, or a directory with all that it holds. */
bool sim_disk_remove(struct sim_machine *machine, const char *path);

/* A data directory on a simulated machine, beside a model of what its logs must hold.
 * The rig outlives every process. A difference from the model ends the program, naming the seed. */
#pragma once

#include "sim/machine/disk.h"
#include "src/base/arena.h"
#include "src/base/map.h"
#include "src/storage/data_directory.h"
#include "src/storage/log_reader.h"

#define REQUIRE(rig, condition)                                                                    \
    ((condition) ? (void)0                                                                         \
                 : sim_fail((rig)->world, "%s:%d: %s (last error: %s)", __FILE__, __LINE__,        \
                            #condition, (rig)->error.message))

enum {
    RIG_SHARDS_MAX = 4,
    RIG_LOGS_MAX = 64,
};

enum existence {
    ABSENT,
    UNCERTAIN, /* a crash may take it or leave it */
    PRESENT,
};

struct model_entry {
    struct log_entry header;
    uint64_t digest; /* of every entry up to this one: the owner's state */
};

struct model_entries {
    struct model_entry *items;
    size_t count;
    size_t capacity;
};

/* A log as it was before a truncation or a replacement that a crash may still undo. */
struct model_past {
    uint64_t next_term; /* of the first entry since; 0 when there is no such past */
    uint64_t vote_term;
    struct model_entries entries;
    uint64_t start_index;
    uint64_t durable_index;
};

struct model_log {
    struct rig *rig;
    struct log_owner owner;
    uint64_t group;
    enum existence existence;
    uint32_t shard;
    bool is_away;    /* on its way there */
    struct log *log; /* NULL unless it is open and attached */

    struct model_entries entries; /* from index 1, trimmed ones included */
    uint64_t durable_index;
    uint64_t term;
    uint64_t start_index;
    uint64_t durable_start_index;
    uint64_t vote_term; /* each vote raises it by one */
    uint64_t durable_vote_term;
    uint64_t truncations; /* and replacements; odd during one */
    struct model_past past;
    unsigned readers;
};

struct rig {
    struct sim_world *world;
    struct sim_machine *machine;
    struct random random;
    struct store_settings settings;
    uint64_t segment_size;
    int32_t node_id;

    struct data_directory directory;
    struct store *stores[RIG_SHARDS_MAX];
    enum status status; /* of the last start */
    struct error error;
    unsigned failures; /* that stores reported */
    /* Entries that recovery finds unreadable go into `damaged_count` instead of failing. */
    bool expects_damage;
    uint64_t damaged_count;

    struct model_log logs[RIG_LOGS_MAX];
    size_t log_count;
    struct map written_blocks;
    struct arena arena;
    struct {
        char path[128];
        uint64_t position;
        uint64_t count;
    } rewritten; /* the latest block of a segment to be written again */
};

/* test_rig.c: these run outside the process. */
struct rig *rig_create(uint64_t seed, bool fault_sites);
void rig_destroy(struct rig *rig);
/* Opens everything and compares it with the model. After a refusal the process has exited. */
enum status rig_start(struct rig *rig);
/* Closes everything, and requires that the process leaves nothing behind. */
void rig_stop(struct rig *rig);
/* Kills the process, and with `power_loss` the machine. */
void rig_crash(struct rig *rig, bool power_loss);
/* The halves of a start and a stop that run on shard 0, with the rig as their argument. */
void rig_open(struct fiber *fiber, void *argument);
void rig_close(struct fiber *fiber, void *argument);
/* On one shard: adds `count` entries of `size` bytes to each of the first `log_count` logs, and
 * waits until they are durable. False when the store fails or is full. */
bool rig_fill(struct rig *rig, size_t log_count, size_t count, size_t size);
void rig_checkpoint(struct rig *rig);
/* The files under `directory` whose names end in `suffix`. The path lasts as long as the rig. */
const char *rig_file(struct rig *rig, const char *directory, const char *suffix, size_t number);
uint64_t rig_directory_size(struct rig *rig, const char *directory);

/* test_model.c: these run on the log's shard. */
struct store *model_store(const struct model_log *model);
/* Takes the next group, whose log the caller then creates on its shard. */
struct model_log *model_add(struct rig *rig);
void model_create(struct model_log *model);
void model_delete(struct model_log *model);
void model_append(struct model_log *model, size_t size);
void model_vote(struct model_log *model);
void model_truncate(struct fiber *fiber, struct model_log *model, uint64_t index);
/* By an empty log that starts at `index`, which is after the present start. */
void model_replace(struct fiber *fiber, struct model_log *model, uint64_t index);
/* Detaches the log and marks it for a move, after which model_recover adopts it there. */
void model_send_away(struct model_log *model, uint32_t shard);
/* All that was done to it is now durable. */
void model_settle(struct model_log *model);
/* Writes the model's entries over all that is damaged, a few at a time, and counts them. */
uint64_t model_heal(struct fiber *fiber, struct model_log *model);
void model_trim(struct model_log *model, uint64_t index);
/* Waits until the store takes records. False when it is full or has failed. */
bool model_wait_for_room(struct fiber *fiber, const struct model_log *model);
/* Seeks by index, offset or time and reads a few entries. `fiber` may be NULL. */
void model_read_some(struct fiber *fiber, struct model_log *model);
/* Requires that the log which the store recovered is one that the model allows, and adopts it. */
void model_recover(struct fiber *fiber, struct model_log *model);
/* `payload` has room for the entry's size. */
void model_payload(const struct model_log *model, const struct log_entry *entry, uint8_t *payload);

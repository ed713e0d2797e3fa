/* Finds files on a node's disk, and the entries and rounds in them. */
#pragma once

#include "sim/machine/machine.h"
#include "src/base/vector.h"

struct file_name {
    char path[128];
};

typedef VECTOR(struct file_name) file_names;

/* Adds the files under `directory` whose names start and end so. */
void find_files(struct sim_machine *machine, const char *directory, const char *prefix,
                const char *suffix, file_names *found);

struct stored_entry {
    uint64_t index;
    uint64_t last_index; /* a later one for a run that compaction has removed */
    uint64_t start;
    uint64_t end;
};

struct segment_file {
    struct file_name name;
    bool is_closed;
    struct writer bytes;
    VECTOR(struct stored_entry) entries; /* those whose headers are intact */
};

struct segment_file segment_file_load(struct sim_machine *machine, struct file_name name);
void segment_file_free(struct segment_file *file);

struct stored_round {
    struct file_name file;
    uint64_t sequence;
    uint64_t start;
    uint64_t data_start;
    uint64_t data_size;
    uint64_t contents_size;
};

typedef VECTOR(struct stored_round) stored_rounds;

/* Adds the rounds of a journal file, old ones that a recycled file still holds included. */
void find_rounds(struct sim_machine *machine, struct file_name name, stored_rounds *found);

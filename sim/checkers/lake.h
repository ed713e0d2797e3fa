/* Holds topics' Iceberg tables to their partitions' ledgers. It lies in the simulator's own memory.
 */
#pragma once

#include "sim/checkers/ledger.h"
#include "sim/checkers/table_files.h"

struct watched_table {
    struct table_files files;
    char id[40];
    struct map read; /* the data files whose rows have been checked, by key */
};

struct watched_topic {
    struct watched_table tables[2]; /* of rows, and of dead letters */
    struct {
        VECTOR(bool) has_row; /* by offset */
        int64_t complete_end;
    } partitions[PARTITIONS_MAX];
};

/* Set the first two fields, and zero the rest. */
struct lake {
    struct model *model;
    struct sim_catalog *catalog;
    struct watched_topic topics[TOPICS_MAX];
    int64_t next_look;
};

/* Also for a zeroed one. */
void lake_free(struct lake *lake);
/* Call between events. It looks a few times a second. */
void lake_watch(struct lake *lake);
/* Fails, and says why, until each table has all of its topic, or has gone with it. */
MUST_USE enum status check_lake_at_rest(struct lake *lake, struct error *error);

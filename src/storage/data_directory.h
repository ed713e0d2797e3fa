/* A node's data directory: its lock, its identity, and the stores of its shards.
 *
 *   identity      what the directory is and whose, as text
 *   lock
 *   crashes, io-config.yaml   the daemon's own
 *   journals/N/   the journal and the checkpoint of store N
 *   segments/     the segments and indexes of every log
 *
 * Used on shard 0. */
#pragma once

#include "src/storage/store.h"

#define CRASHES_FILE "crashes"
#define IO_CONFIG_FILE "io-config.yaml"

enum {
    DIRECTORY_FOUNDERS_MAX = 5
};

struct directory_identity {
    struct uuid directory;
    struct uuid cluster;    /* zero until the node has founded or joined one */
    uint32_t founder_count; /* the first voters of that cluster's controller */
    struct uuid founders[DIRECTORY_FOUNDERS_MAX];
    int32_t node_id;      /* -1 until the cluster has confirmed one */
    uint32_t store_count; /* stores from 0 up to this must exist */
};

struct data_directory {
    const char *path;
    struct directory_identity identity;
    bool direct_io; /* the file system allows it */
    int lock_handle;
};

/* Locks the directory, after creating it where it is missing or empty. `path` outlives it.
 * It refuses one that belongs to another node than `node_id`, unless that is -1. */
MUST_USE enum status data_directory_open(struct fiber *fiber, struct data_directory *directory,
                                         const char *path, int32_t node_id, struct error *error);
/* Locks one that exists, and changes nothing in it. */
MUST_USE enum status data_directory_open_to_read(struct fiber *fiber,
                                                 struct data_directory *directory, const char *path,
                                                 struct error *error);
void data_directory_close(struct fiber *fiber, struct data_directory *directory);
/* Makes a change to the identity durable. */
MUST_USE enum status data_directory_save(struct fiber *fiber,
                                         const struct data_directory *directory,
                                         struct error *error);

/* With no store open: moves all data into a folder beside it, with a copy of the identity, and
 * leaves an empty directory with a new UUID, for the same node of the same cluster. */
MUST_USE enum status data_directory_set_aside(struct fiber *fiber, struct data_directory *directory,
                                              struct error *error);

/* Leaves one open store per shard in `stores`, however many shards ran before, with each log in
 * one store and no file that belongs to no log. Each store is closed on its own shard; after a
 * failure some may be NULL. */
MUST_USE enum status data_directory_open_stores(struct fiber *fiber,
                                                struct data_directory *directory,
                                                const struct store_settings *settings,
                                                struct store **stores, struct error *error);

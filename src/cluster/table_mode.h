/* What the properties say about a topic's Iceberg tables. */
#pragma once

#include "src/cluster/command.h"
#include "src/reactor/shard.h"

struct table_name {
    char text[16 * (TOPIC_NAME_MAX + 2)];
};

bool tables_are_enabled(const struct image *image);
/* By its own mode, whether or not the cluster's tables are enabled. */
bool topic_has_table(const struct topic *topic);
struct table_name table_name_of(const struct image *image, struct slice topic,
                                bool is_of_dead_letters);
/* That a table takes. It is as much as a request may have. */
static inline size_t table_record_size_max(const struct shard *shard)
{
    return shard_memory_budget(shard) / 8;
}

/* A deleted topic of that name has yet to lose its tables. */
bool table_awaits_drop(const struct image *image, struct slice topic);

/* The rest is for the controller. */
void table_note_deletion(struct image *image, const struct topic *topic);
/* On the image that a command would leave. */
MUST_USE enum status table_check(const struct command *command, const struct image *before,
                                 const struct image *after, struct error *error);

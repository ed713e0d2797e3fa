/* What the clients of the transforms workload share. Their topics are not the model's. */
#pragma once

#include "sim/checkers/transforms.h"
#include "sim/clients/client.h"

#define SCRIPT_INPUT "script-in"

/* A transform's outputs are its name and their number. A third comes and goes, unchecked. */
extern const char *const transform_names[GUARANTEE_COUNT + 1];

struct found_topic {
    struct slice name;
    struct uuid id;
    int32_t partition_count;
    int32_t leaders[SCRIPT_PARTITIONS_MAX]; /* NO_NODE for none */
};

/* Asks any node. The name is borrowed. */
bool client_find_topic(struct client *client, struct slice name, struct found_topic *found);
/* A pause that got no answer may land at any time. */
bool client_resume_transforms(struct client *client);

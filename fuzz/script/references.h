/* A script cannot know the ids that a broker will hand out, so its requests refer to them.
 *
 *   a UUID that starts with a topic's name   that topic's id
 *   "$" or "$N"                              the member id of the step's actor, or of the Nth next
 *   REFERENCE, + 16 N, + a little            likewise the last producer id or epoch, member epoch
 *                                            or session that it was told, or its next sequence
 *   "*N"                                     N bytes; as records, a batch that holds them
 *   a name that ends with "#"                the name with a number that is new each time
 *
 * A batch also gets its checksum, and a small timestamp in it counts from now. */
#pragma once

#include "fuzz/script/message.h"
#include "fuzz/script/script.h"
#include "src/cluster/image.h"

enum {
    REFERENCE = 0x7708,
    REFERENCE_STRIDE = 16,
};

enum told {
    TOLD_PRODUCER_ID,
    TOLD_PRODUCER_EPOCH,
    TOLD_MEMBER_EPOCH,
    TOLD_SESSION_ID,
    TOLD_SESSION_EPOCH,
    TOLD_COUNT,
};

/* Zeroed memory has been told nothing. */
struct references {
    struct actor_knowledge {
        int64_t numbers[TOLD_COUNT];
        int32_t sequences[64]; /* by a hash of the partition */
        char member_id[128];
    } actors[ACTOR_COUNT];
    uint32_t name_count;
};

struct binding {
    struct references *references;
    uint8_t actor;
    const struct image *image; /* may be NULL */
    int64_t now_ms;
    struct arena *arena; /* for the new values */
    uint32_t partition_hash;
};

/* Replaces every reference in the request. */
void references_bind(struct binding binding, const struct kafka_message *request);
void references_learn(struct references *references, uint8_t actor,
                      const struct kafka_message *response);

/* Scripts in which clients behave. Fuzzing starts from them. */
#pragma once

#include "fuzz/script/script.h"
#include "src/base/arena.h"

enum story {
    STORY_RECORDS,
    STORY_RETENTION,
    STORY_COMPACTION,
    STORY_CLASSIC_GROUP,
    STORY_CONSUMER_GROUP,
    STORY_MIXED_GROUP,
    STORY_SHARE_GROUP,
    STORY_TRANSACTIONS,
    STORY_NEW_TRANSACTIONS,
    STORY_ADMINISTRATION,
    STORY_MOVES,
    STORY_FLOOD,
    STORY_FILL_DISK, /* leaves some of everything that a broker stores */
    STORY_READ_DISK, /* uses all that the one before left */
    STORY_COUNT,
};

/* Appends the steps, whose bodies lie in `arena`. */
void story_tell(enum story story, struct script *script, struct arena *arena);

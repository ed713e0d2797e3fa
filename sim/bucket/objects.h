/* What the simulated bucket holds, and all that it ever held. It lies in the simulator's memory. */
#pragma once

#include "src/base/map.h"
#include "src/base/vector.h"
#include "src/base/writer.h"

struct stored_object {
    struct slice key;   /* followed by a zero byte */
    struct slice bytes; /* they stay after its deletion */
    bool exists;
    void *note; /* the watcher's */
};

struct object_watcher {
    /* Before the object takes these bytes. It has null bytes if it never had any. */
    void (*storing)(struct object_watcher *watcher, struct stored_object *object,
                    struct slice bytes);
    void (*stored)(struct object_watcher *watcher, struct stored_object *object);
    void (*deleted)(struct object_watcher *watcher, struct stored_object *object);
};

struct objects {
    struct object_watcher *watcher;
    VECTOR(struct stored_object *) present; /* by key */
    VECTOR(struct stored_object *) all;
    struct map by_key; /* all */
};

void objects_free(struct objects *objects);
/* Also one that was deleted. NULL for a key that was never used. */
struct stored_object *objects_find(const struct objects *objects, struct slice key);
/* The place among `present` of the first key that does not sort before this one. */
size_t objects_seek(const struct objects *objects, struct slice key);
void objects_put(struct objects *objects, struct slice key, struct slice bytes);
void objects_remove(struct objects *objects, struct slice key);

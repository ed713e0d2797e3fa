/* Who is in a Raft group. */
#pragma once

#include "src/base/uuid.h"
#include "src/base/vector.h"
#include "src/base/writer.h"

/* A wiped node has a new directory, and a replica that comes back to a node has a new tag. So one
 * that has forgotten its promises is never taken for the member that made them. */
struct raft_id {
    struct uuid directory;
    uint64_t tag;
};

struct raft_member {
    struct raft_id id;
    bool votes; /* a learner does not */
};

struct raft_configuration {
    uint64_t index; /* of the entry that holds it; 0 for the founders */
    /* Of the target that it was made for. A leader follows no older target. */
    uint64_t revision;
    VECTOR(struct raft_member) members;
};

static inline bool raft_id_equal(struct raft_id a, struct raft_id b)
{
    return a.tag == b.tag && uuid_equal(a.directory, b.directory);
}

void configuration_free(struct raft_configuration *configuration);
struct raft_configuration configuration_clone(const struct raft_configuration *configuration);
/* NULL for one that is no member. */
struct raft_member *configuration_find(const struct raft_configuration *configuration,
                                       struct raft_id id);
bool configuration_has_same_members(const struct raft_configuration *a,
                                    const struct raft_configuration *b);

void configuration_encode(const struct raft_configuration *configuration, struct writer *writer);
struct raft_configuration configuration_decode(struct reader *reader);

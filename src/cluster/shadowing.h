/* What the image holds of links to other clusters, and of the topics that they copy. */
#pragma once

#include <stdatomic.h>

#include "src/base/uuid.h"
#include "src/base/writer.h"
#include "src/partition/copy.h"

/* With its id, the name of a topic that a new copy has replaced. */
#define SET_ASIDE_PREFIX "_weir.diverged."

enum {
    LINKS_MAX = 64,
    LINK_NAME_MAX = 128,
    LINK_SETTINGS_MAX = 256 << 10,
};

struct shadow_link {
    atomic_uint references;
    struct slice name;
    struct uuid id;
    uint64_t revision;     /* the entry that last changed the settings */
    struct slice settings; /* JSON, as src/shadow/settings.h reads it; it holds secrets */
    struct slice source_cluster;
    bool is_promoting; /* as a whole */
    bool is_closed;    /* it was failed over or promoted as a whole, and copies nothing again */
    /* The marks of the users, ACLs and roles that it brought, and so may change or remove. Each has
     * 8 bytes, and they are sorted. */
    struct slice claims;
};

/* They are stored, so their numbers are fixed. */
enum shadow_state {
    SHADOW_NONE = 0,
    SHADOW_ACTIVE = 1,
    SHADOW_PROMOTING = 2,
    SHADOW_DIVERGED = 3,
    SHADOW_ORPHANED = 4, /* the source has no topic of its id */
    SHADOW_FAILING_OVER = 5,
    SHADOW_FAILED_OVER = 6,
    SHADOW_HANDING_OVER = 7, /* a promotion's last step */
    SHADOW_PROMOTED = 8,
    SHADOW_FENCED = 9, /* a standby is taking it over, or has */
    SHADOW_SET_ASIDE = 10,
    SHADOW_STATE_COUNT,
};

/* Where a partition's copy begins. */
struct shadow_bounds {
    int64_t start_offset; /* it wants nothing below this */
    int64_t prefix_end;   /* the topic that was set aside has what lies below this */
    int64_t common_end;   /* and stays until the copy has come this far */
    /* The source's own copy of this partition began there, so a start up to it deleted nothing. */
    int64_t origin_start;
};

/* Zeroed memory for a topic that shadowing has never touched. */
struct topic_shadow {
    enum shadow_state state;
    uint64_t revision; /* the entry that last changed any of this */
    uint64_t phase;
    struct uuid link;
    struct uuid source;   /* the topic's id there. It stays after a failover. */
    int32_t source_epoch; /* its highest as the copy began, which this topic's stay well above */
    bool shares_past;     /* what it held before may be a prefix of the source's */
    struct slice reason;
    struct uuid prefix;                  /* the topic that it has replaced, while that is there */
    VECTOR(struct shadow_bounds) bounds; /* of its first partitions */
};

static inline bool shadow_is_pulled(const struct topic_shadow *shadow)
{
    return shadow->state == SHADOW_ACTIVE || shadow->state == SHADOW_PROMOTING;
}

static inline bool shadow_is_faulted(const struct topic_shadow *shadow)
{
    return shadow->state == SHADOW_DIVERGED || shadow->state == SHADOW_ORPHANED;
}

static inline struct shadow_bounds shadow_bounds_of(const struct topic_shadow *shadow,
                                                    int32_t index)
{
    return (size_t)index < shadow->bounds.count ? shadow->bounds.items[index]
                                                : (struct shadow_bounds){0};
}

static inline bool topic_name_is_set_aside(struct slice name)
{
    return slice_has_prefix(name, SLICE_LITERAL(SET_ASIDE_PREFIX));
}

/* They are stored, so their numbers are fixed. Each line names the fields that the verb uses. A
 * change whose revision is no longer the link's or the topic's fails, with its whole command. */
enum shadow_verb {
    SHADOW_CREATE_LINK = 1, /* link, name, text: the settings, bytes: the source cluster's id */
    SHADOW_UPDATE_LINK = 2, /* link, revision, text */
    SHADOW_DELETE_LINK = 3, /* link, whose topics are failed over if it `forces` */
    SHADOW_CLOSE_LINK = 4,  /* link, which copies no topic */
    SHADOW_CLAIM = 5,       /* link, bytes: sorted marks */
    SHADOW_DISCLAIM = 6,    /* the same */
    /* These three take link, and topic or zeros for all. */
    SHADOW_FAIL_OVER = 7,
    SHADOW_PROMOTE = 8,
    SHADOW_END_PROMOTION = 9, /* text: why */
    /* link, source, source_epoch, state, text, shares_past, bytes. In a command that creates a
     * topic, `topic` is zeros or the one to set aside, and else the one to adopt; with its
     * revision. */
    SHADOW_BEGIN = 10,
    SHADOW_SET_STATE = 11,   /* topic, revision, state, text: why */
    SHADOW_EXPECT = 12,      /* topic, revision: changes nothing */
    SHADOW_DROP_PREFIX = 13, /* topic, revision: deletes the one that it has replaced */
    SHADOW_FENCE = 14,       /* topic */
    SHADOW_UNFENCE = 15,     /* topic */
};

/* It borrows all that it points to. */
struct shadow_change {
    enum shadow_verb verb;
    struct uuid link;
    struct uuid topic;
    uint64_t revision;
    enum shadow_state state;
    struct uuid source;
    int32_t source_epoch;
    bool shares_past;
    bool forces;
    struct slice name;
    struct slice text;
    struct slice bytes; /* for SHADOW_BEGIN, what shadow_write_bounds has written */
};

void shadow_write_change(struct writer *changes, struct shadow_change change);
struct shadow_change shadow_read_change(struct reader *changes);
/* Appends those of the next partition. */
void shadow_write_bounds(struct writer *bytes, struct shadow_bounds bounds);
struct shadow_bounds shadow_read_bounds(struct reader *bytes);
bool claims_have(struct slice claims, uint64_t mark);

/* Who may log in and what they may do: a cluster's credentials, ACLs, roles and their members.
 *
 * One never changes. Any shard may read it and hold a reference, and all that it points to lasts as
 * long. Every function takes NULL as an empty one. */
#pragma once

#include "src/base/writer.h"
#include "src/net/address.h"
#include "src/security/acl.h"

enum {
    ACCESS_ENTRIES_MAX = 100000,
    ACCESS_BYTES_MAX = 16 << 20,
    /* Of one command's changes. */
    ACCESS_CHANGES_BYTES_MAX = 512 << 10,
    /* Of a user, a role or a group, which is also UTF-8 without control characters. */
    ACCESS_NAME_MAX = 512,
    SCRAM_ITERATIONS_MIN = 4096,
    SCRAM_ITERATIONS_MAX = 16384,
    SCRAM_SALT_MAX = 256,
};

/* The numbers are those of the wire, and are stored. */
enum scram_mechanism {
    SCRAM_SHA_256 = 1,
    SCRAM_SHA_512 = 2,
};

static inline size_t scram_key_size(enum scram_mechanism mechanism)
{
    return mechanism == SCRAM_SHA_256 ? 32 : 64;
}

/* A salted verifier, as RFC 5802 names its parts. A user is whoever has one. */
struct credential {
    struct slice user;
    enum scram_mechanism mechanism;
    int32_t iterations;
    struct slice salt;
    struct slice stored_key;
    struct slice server_key;
    int64_t set_at_ms;
};

struct membership {
    struct slice member; /* with USER_PREFIX or GROUP_PREFIX */
    struct slice role;
};

/* They are stored, so their numbers are fixed. Each line names what tells two entries apart. */
enum access_kind {
    ACCESS_CREDENTIAL = 1, /* user and mechanism */
    ACCESS_ACL = 2,        /* all of it */
    ACCESS_ROLE = 3,       /* its name. Removing it removes its members, but not its ACLs. */
    ACCESS_MEMBER = 4,     /* member and role, which must exist */
};

struct access_entry {
    enum access_kind kind;
    union {
        struct credential credential;
        struct acl acl;
        struct slice role;
        struct membership membership;
    };
    struct network hosts; /* of an ACL that an access holds */
};

/* They are stored too. A removal reads only what tells entries apart. */
enum access_verb {
    ACCESS_PUT = 1,
    ACCESS_CREATE = 2,          /* STATUS_EXISTS when it is there */
    ACCESS_REMOVE = 3,          /* if it is there */
    ACCESS_REMOVE_EXISTING = 4, /* STATUS_NOT_FOUND when it is not */
};

/* In the order of what tells them apart; ACLs by principal, type, pattern and name. */
struct access_entries {
    const struct access_entry *const *items;
    size_t count;
};

struct access;

const struct access *access_retain(const struct access *access);
void access_release(const struct access *shared);

struct access_entries access_list(const struct access *access, enum access_kind kind);
/* Those of one user, principal, role or member, by the kind. */
struct access_entries access_find(const struct access *access, enum access_kind kind,
                                  struct slice name);
/* These two give NULL when there is none. */
const struct access_entry *access_find_same(const struct access *access,
                                            const struct access_entry *entry);
const struct credential *access_find_credential(const struct access *access, struct slice user,
                                                enum scram_mechanism mechanism);

/* Appends to a list of changes, which COMMAND_CHANGE_ACCESS carries. */
void access_write_change(struct writer *changes, enum access_verb verb,
                         const struct access_entry *entry);
/* Makes all of the changes, in their order, or fails with a sentence for the client: as a verb
 * says, or with STATUS_INVALID or STATUS_TOO_LARGE. `result` gets a reference of its own. */
MUST_USE enum status access_apply(const struct access *access, struct slice changes,
                                  const struct access **result, struct error *error);
/* Appends the changes that make it of an empty one. */
void access_encode(const struct access *access, struct writer *changes);

/* `what` is "user", "role" or "group". Fails with STATUS_INVALID. */
MUST_USE enum status access_check_name(struct slice name, const char *what, struct error *error);
/* Of a SCRAM credential. Fails with STATUS_INVALID. */
MUST_USE enum status access_check_iterations(int32_t iterations, struct error *error);

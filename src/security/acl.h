/* Access control entries, in Kafka's terms. The numbers are those of the wire, and are stored. */
#pragma once

#include "src/base/error.h"
#include "src/base/slice.h"

#define CLUSTER_RESOURCE_NAME "kafka-cluster"
#define REGISTRY_RESOURCE_NAME "registry"
#define USER_PREFIX "User:"
#define GROUP_PREFIX "Group:"
#define ROLE_PREFIX "RedpandaRole:"

enum {
    /* In each of the enumerations below, and only in a filter. */
    ACL_ANY = 1,
    ACL_TEXT_MAX = 1024,
};

enum resource_type {
    RESOURCE_TOPIC = 2,
    RESOURCE_GROUP = 3,
    RESOURCE_CLUSTER = 4,
    RESOURCE_TRANSACTIONAL_ID = 5,
    RESOURCE_DELEGATION_TOKEN = 6,
    RESOURCE_USER = 7,
    /* Kafka's clients cannot decode the rest, so a filter for any type passes them over. */
    RESOURCE_SUBJECT = 100,
    RESOURCE_REGISTRY = 101,
    RESOURCE_TRANSFORM = 102,
};

enum pattern_type {
    PATTERN_MATCH = 2, /* in a filter: every pattern that covers the name */
    PATTERN_LITERAL = 3,
    PATTERN_PREFIXED = 4,
};

enum acl_operation {
    ACL_ALL = 2,
    ACL_READ = 3,
    ACL_WRITE = 4,
    ACL_CREATE = 5,
    ACL_DELETE = 6,
    ACL_ALTER = 7,
    ACL_DESCRIBE = 8,
    ACL_CLUSTER_ACTION = 9,
    ACL_DESCRIBE_CONFIGS = 10,
    ACL_ALTER_CONFIGS = 11,
    ACL_IDEMPOTENT_WRITE = 12,
    ACL_CREATE_TOKENS = 13,
    ACL_DESCRIBE_TOKENS = 14,
    ACL_TWO_PHASE_COMMIT = 15,
};

enum permission {
    PERMISSION_DENY = 2,
    PERMISSION_ALLOW = 3,
};

/* As a filter it may also hold ACL_ANY, PATTERN_MATCH and null slices, which match anything. */
struct acl {
    enum resource_type type;
    enum pattern_type pattern;
    struct slice name;
    struct slice principal; /* with its prefix */
    struct slice host;      /* `*`, an IP address, or a network such as 10.0.0.0/8 */
    enum acl_operation operation;
    enum permission permission;
};

/* Each fails with STATUS_INVALID and a sentence for the client. */
MUST_USE enum status acl_check(const struct acl *acl, struct error *error);
MUST_USE enum status acl_check_filter(const struct acl *filter, struct error *error);
bool acl_matches(const struct acl *filter, const struct acl *acl);
/* Whether the entry's pattern takes in a resource of that name. */
bool acl_covers(const struct acl *acl, struct slice name);

/* In lower case, such as "transactional_id" and "describe_configs"; NULL for an unknown one. */
const char *resource_type_name(enum resource_type type);
const char *operation_name(enum acl_operation operation);

#include "src/security/acl.h"

#include "src/config/text.h"
#include "src/net/address.h"

const char *resource_type_name(enum resource_type type)
{
    switch (type) {
    case RESOURCE_TOPIC:
        return "topic";
    case RESOURCE_GROUP:
        return "group";
    case RESOURCE_CLUSTER:
        return "cluster";
    case RESOURCE_TRANSACTIONAL_ID:
        return "transactional_id";
    case RESOURCE_DELEGATION_TOKEN:
        return "delegation_token";
    case RESOURCE_USER:
        return "user";
    case RESOURCE_SUBJECT:
        return "subject";
    case RESOURCE_REGISTRY:
        return "registry";
    case RESOURCE_TRANSFORM:
        return "transform";
    }
    return NULL;
}

const char *operation_name(enum acl_operation operation)
{
    static const char *const names[] = {
        [ACL_ALL] = "all",
        [ACL_READ] = "read",
        [ACL_WRITE] = "write",
        [ACL_CREATE] = "create",
        [ACL_DELETE] = "delete",
        [ACL_ALTER] = "alter",
        [ACL_DESCRIBE] = "describe",
        [ACL_CLUSTER_ACTION] = "cluster_action",
        [ACL_DESCRIBE_CONFIGS] = "describe_configs",
        [ACL_ALTER_CONFIGS] = "alter_configs",
        [ACL_IDEMPOTENT_WRITE] = "idempotent_write",
        [ACL_CREATE_TOKENS] = "create_tokens",
        [ACL_DESCRIBE_TOKENS] = "describe_tokens",
        [ACL_TWO_PHASE_COMMIT] = "two_phase_commit",
    };
    return (size_t)operation < ARRAY_COUNT(names) ? names[operation] : NULL;
}

static bool is_any(unsigned number)
{
    return number == ACL_ANY;
}

enum status acl_check_filter(const struct acl *filter, struct error *error)
{
    if (!is_any(filter->type) && resource_type_name(filter->type) == NULL)
        return FAIL(error, STATUS_INVALID, "Resource type %d is unknown.", filter->type);
    if (filter->pattern < (unsigned)ACL_ANY || filter->pattern > PATTERN_PREFIXED)
        return FAIL(error, STATUS_INVALID, "Pattern type %d is unknown.", filter->pattern);
    if (!is_any(filter->operation) && operation_name(filter->operation) == NULL)
        return FAIL(error, STATUS_INVALID, "Operation %d is unknown.", filter->operation);
    if (filter->permission < (unsigned)ACL_ANY || filter->permission > PERMISSION_ALLOW)
        return FAIL(error, STATUS_INVALID, "Permission type %d is unknown.", filter->permission);
    return STATUS_OK;
}

/* One that no login can have would grant, or deny, nothing. */
static enum status check_principal(struct slice principal, struct error *error)
{
    struct slice name = principal;
    if ((!text_remove_prefix(&name, USER_PREFIX) && !text_remove_prefix(&name, GROUP_PREFIX) &&
         !text_remove_prefix(&name, ROLE_PREFIX)) ||
        name.size == 0)
        return FAIL(error, STATUS_INVALID,
                    "The principal '%s' is none of " USER_PREFIX "NAME, " GROUP_PREFIX
                    "NAME and " ROLE_PREFIX "NAME.",
                    text_excerpt(principal).text);
    if (slice_equal_string(name, "*") && !slice_equal_string(principal, USER_PREFIX "*"))
        return FAIL(error, STATUS_INVALID, "Only " USER_PREFIX "* stands for everyone.");
    return STATUS_OK;
}

enum status acl_check(const struct acl *acl, struct error *error)
{
    TRY(acl_check_filter(acl, error));
    if (is_any(acl->type) || acl->pattern < PATTERN_LITERAL || is_any(acl->operation) ||
        is_any(acl->permission))
        return FAIL(error, STATUS_INVALID, "ANY and MATCH are for filters, not for a new ACL.");
    if (acl->name.size == 0)
        return FAIL(error, STATUS_INVALID, "The resource's name is empty.");
    if (MAX(MAX(acl->name.size, acl->principal.size), acl->host.size) > ACL_TEXT_MAX)
        return FAIL(error, STATUS_INVALID, "A text in an ACL has at most %d bytes.", ACL_TEXT_MAX);
    if (acl->type == RESOURCE_CLUSTER && !slice_equal_string(acl->name, CLUSTER_RESOURCE_NAME))
        return FAIL(error, STATUS_INVALID,
                    "The only name of the cluster resource is " CLUSTER_RESOURCE_NAME ".");
    if (acl->type == RESOURCE_REGISTRY && !acl_covers(acl, SLICE_LITERAL(REGISTRY_RESOURCE_NAME)))
        return FAIL(error, STATUS_INVALID,
                    "The only name of the registry resource is " REGISTRY_RESOURCE_NAME ".");
    if (!slice_equal_string(acl->host, "*") && !network_parse(acl->host, &(struct network){0}))
        return FAIL(error, STATUS_INVALID,
                    "The host '%s' is not *, an IP address or a network such as 10.0.0.0/8.",
                    text_excerpt(acl->host).text);
    return check_principal(acl->principal, error);
}

bool acl_covers(const struct acl *acl, struct slice name)
{
    if (acl->pattern == PATTERN_PREFIXED)
        return slice_has_prefix(name, acl->name);
    return slice_equal(acl->name, name) || slice_equal_string(acl->name, "*");
}

static bool text_matches(struct slice wanted, struct slice text)
{
    return slice_is_null(wanted) || slice_equal(wanted, text);
}

static bool resource_matches(const struct acl *filter, const struct acl *acl)
{
    if (is_any(filter->type) ? acl->type >= RESOURCE_SUBJECT : filter->type != acl->type)
        return false;
    if (filter->pattern == PATTERN_MATCH)
        return slice_is_null(filter->name) || acl_covers(acl, filter->name);
    return (is_any(filter->pattern) || filter->pattern == acl->pattern) &&
           text_matches(filter->name, acl->name);
}

bool acl_matches(const struct acl *filter, const struct acl *acl)
{
    return resource_matches(filter, acl) && text_matches(filter->principal, acl->principal) &&
           text_matches(filter->host, acl->host) &&
           (is_any(filter->operation) || filter->operation == acl->operation) &&
           (is_any(filter->permission) || filter->permission == acl->permission);
}

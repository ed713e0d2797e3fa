#include "src/cli/remote/acl_flags.h"

#include <ctype.h>

static const char *const patterns[] = {"any", "match", "literal", "prefixed", NULL};

const char *pattern_name(enum pattern_type pattern)
{
    return pattern >= (unsigned)ACL_ANY && pattern <= PATTERN_PREFIXED ? patterns[pattern - ACL_ANY]
                                                                       : NULL;
}

/* Commas part names, except within double quotes and in a certificate's subject. */
static struct slices flag_names(struct invocation *invocation, const char *name)
{
    const struct slices values = flag_texts(invocation, name, 0);
    struct slices names = {flag_texts(invocation, name, ',').items};
    VECTOR_FOR_EACH (value, &values) {
        struct slice rest = *value;
        const bool is_quoted =
            rest.size > 1 && rest.data[0] == '"' && rest.data[rest.size - 1] == '"';
        const char separator = is_quoted || memchr(rest.data, '=', rest.size) != NULL ? 0 : ',';
        rest = is_quoted ? slice_make(rest.data + 1, rest.size - 2) : rest;
        while (!slice_is_null(rest)) {
            const struct slice part = text_split(&rest, separator);
            names.items[names.count] = is_quoted ? part : text_trim(part);
            if (names.items[names.count++].size == 0)
                refuse_usage(invocation, "--%s has an empty name", name);
        }
    }
    return names;
}

struct slices flag_principals(struct invocation *invocation, const char *name,
                              const char *usual_prefix)
{
    static const char *const prefixes[] = {USER_PREFIX, GROUP_PREFIX, ROLE_PREFIX, NULL};
    const struct slices names = flag_names(invocation, name);
    VECTOR_FOR_EACH (each, &names) {
        struct slice rest = *each;
        const size_t size = text_split(&rest, ':').size + 1;
        const int kind =
            slice_is_null(rest) ? -1 : text_find_any_case(slice_make(each->data, size), prefixes);
        *each = arena_format(&invocation->arena, "%s%.*s", kind < 0 ? usual_prefix : prefixes[kind],
                             SLICE_PRINT(kind < 0 ? *each : rest));
    }
    return names;
}

static struct slices or_else(struct invocation *invocation, struct slices names, struct slice name)
{
    if (names.count > 0)
        return names;
    names = (struct slices){ARENA_NEW(&invocation->arena, struct slice), 1};
    *names.items = name;
    return names;
}

static void add_holders(struct invocation *invocation, bool are_filters, enum permission permission,
                        struct acl_vector *holders)
{
    const bool allows = permission == PERMISSION_ALLOW;
    const char *user_flag = allows ? "allow-principal" : "deny-principal";
    const char *role_flag = allows ? "allow-role" : "deny-role";
    const char *host_flag = allows ? "allow-host" : "deny-host";
    struct slices principals[] = {flag_principals(invocation, user_flag, USER_PREFIX),
                                  flag_principals(invocation, role_flag, ROLE_PREFIX)};
    if (principals[0].count + principals[1].count == 0 && flag_is_given(invocation, host_flag)) {
        if (!are_filters)
            refuse_usage(invocation, "--%s needs --%s or --%s", host_flag, user_flag, role_flag);
        principals[0] = or_else(invocation, principals[0], SLICE_NULL);
    }
    const struct slices hosts = or_else(invocation, flag_names(invocation, host_flag),
                                        are_filters ? SLICE_NULL : SLICE_LITERAL("*"));
    for (size_t kind = 0; kind < ARRAY_COUNT(principals); kind++)
        VECTOR_FOR_EACH (principal, &principals[kind])
            VECTOR_FOR_EACH (host, &hosts)
                VECTOR_PUSH(
                    holders,
                    (struct acl){.principal = *principal, .host = *host, .permission = permission});
}

/* Each has only a principal, a host and a permission. */
static struct acl_vector read_holders(struct invocation *invocation, bool are_filters)
{
    struct acl_vector holders = {0};
    add_holders(invocation, are_filters, PERMISSION_ALLOW, &holders);
    add_holders(invocation, are_filters, PERMISSION_DENY, &holders);
    if (holders.count == 0 && !are_filters)
        refuse_usage(invocation, "this needs --allow-principal, --deny-principal, --allow-role or "
                                 "--deny-role");
    if (holders.count == 0)
        VECTOR_PUSH(&holders, (struct acl){.permission = (enum permission)ACL_ANY});
    return holders;
}

/* Each has only a type and a name. */
static struct acl_vector read_resources(struct invocation *invocation, bool are_filters)
{
    static const struct {
        const char *flag;
        enum resource_type type;
        const char *only_name;
    } kinds[] = {
        {"topic", RESOURCE_TOPIC},
        {"group", RESOURCE_GROUP},
        {"cluster", RESOURCE_CLUSTER, CLUSTER_RESOURCE_NAME},
        {"transactional-id", RESOURCE_TRANSACTIONAL_ID},
        {"registry-subject", RESOURCE_SUBJECT},
        {"registry-global", RESOURCE_REGISTRY, "registry"},
        {"transform", RESOURCE_TRANSFORM},
    };
    struct acl_vector resources = {0};
    for (size_t kind = 0; kind < ARRAY_COUNT(kinds); kind++) {
        if (!flag_is_given(invocation, kinds[kind].flag))
            continue;
        const struct slices names =
            or_else(invocation, flag_names(invocation, kinds[kind].flag),
                    are_filters ? SLICE_NULL : slice_from_string(kinds[kind].only_name));
        VECTOR_FOR_EACH (name, &names)
            VECTOR_PUSH(&resources, (struct acl){kinds[kind].type, .name = *name});
    }
    if (resources.count == 0 && !are_filters)
        refuse_usage(invocation, "this needs a resource, such as --topic or --cluster");
    if (resources.count == 0)
        VECTOR_PUSH(&resources, (struct acl){(enum resource_type)ACL_ANY});
    return resources;
}

/* As describe_configs, describe-configs or DescribeConfigs. */
static bool spells(struct slice text, const char *name)
{
    for (size_t at = 0; at < text.size; at++) {
        name += *name == '_';
        if (text.data[at] != '_' && text.data[at] != '-' && tolower(text.data[at]) != *name++)
            return false;
    }
    return *name == '\0';
}

static enum acl_operation parse_operation(struct invocation *invocation, struct slice text,
                                          bool is_filter)
{
    if (is_filter && (slice_is_null(text) || spells(text, "any")))
        return (enum acl_operation)ACL_ANY;
    if (slice_is_null(text))
        refuse_usage(invocation, "this needs --operation");
    struct suggestion suggestion = {text};
    for (enum acl_operation operation = ACL_ALL; operation_name(operation) != NULL; operation++) {
        if (spells(text, operation_name(operation)))
            return operation;
        suggestion_consider(&suggestion, operation_name(operation));
    }
    refuse_usage(invocation, "'%s' is no operation%s", text_excerpt(text).text,
                 advice(invocation, suggestion));
}

static enum pattern_type read_pattern(const struct invocation *invocation, bool is_filter)
{
    const struct slice text = flag_text(invocation, "resource-pattern-type");
    if (slice_is_null(text))
        return is_filter ? (enum pattern_type)ACL_ANY : PATTERN_LITERAL;
    const int pattern = text_find_any_case(text, patterns) + ACL_ANY;
    if (pattern < (is_filter ? ACL_ANY : PATTERN_LITERAL))
        refuse_usage(invocation, "--resource-pattern-type is %sliteral or prefixed",
                     is_filter ? "any, match, " : "");
    return (enum pattern_type)pattern;
}

struct acl_vector acls_from_flags(struct invocation *invocation, bool are_filters)
{
    struct acl_vector holders = read_holders(invocation, are_filters);
    struct acl_vector resources = read_resources(invocation, are_filters);
    const struct slices operations =
        or_else(invocation, flag_names(invocation, "operation"), SLICE_NULL);
    const enum pattern_type pattern = read_pattern(invocation, are_filters);
    struct acl_vector acls = {0};
    VECTOR_FOR_EACH (holder, &holders)
        VECTOR_FOR_EACH (resource, &resources)
            VECTOR_FOR_EACH (text, &operations)
                VECTOR_PUSH(&acls, (struct acl){resource->type, pattern, resource->name,
                                                holder->principal, holder->host,
                                                parse_operation(invocation, *text, are_filters),
                                                holder->permission});
    VECTOR_FREE(&holders);
    VECTOR_FREE(&resources);
    return acls;
}

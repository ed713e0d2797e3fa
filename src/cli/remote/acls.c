/* weir security acl. */
#include "src/cli/remote/acls.h"

#include <stdlib.h>

#include "src/cli/remote/acl_flags.h"
#include "src/cli/remote/kafka.h"

/* The members of a creation and of both kinds of filter. */
#define WIRE_MEMBERS(acl)                                                                          \
    (int8_t)(acl)->type, (acl)->name, (int8_t)(acl)->pattern, (acl)->principal, (acl)->host,       \
        (int8_t)(acl)->operation, (int8_t)(acl)->permission

static json_t *describe(const struct acl *acl)
{
    return json_pack("{so so ss? so ss? ss? ss}", "principal", json_text(acl->principal), "host",
                     json_text(acl->host), "resource_type", resource_type_name(acl->type),
                     "resource_name", json_text(acl->name), "resource_pattern_type",
                     pattern_name(acl->pattern), "operation", operation_name(acl->operation),
                     "permission", acl->permission == PERMISSION_ALLOW ? "allow" : "deny");
}

static json_t *describe_all(const struct acl_vector *acls)
{
    json_t *rows = json_array();
    VECTOR_FOR_EACH (acl, acls)
        json_array_append_new(rows, describe(acl));
    return rows;
}

static int compare(const void *first, const void *second)
{
    const struct acl *a = first;
    const struct acl *b = second;
    const int orders[] = {
        slice_compare(a->principal, b->principal), (int)a->type - (int)b->type,
        slice_compare(a->name, b->name),           (int)a->pattern - (int)b->pattern,
        slice_compare(a->host, b->host),           (int)a->operation - (int)b->operation,
        (int)a->permission - (int)b->permission,
    };
    for (size_t number = 0; number < ARRAY_COUNT(orders); number++)
        if (orders[number] != 0)
            return orders[number];
    return 0;
}

static void sort_without_repeats(struct acl_vector *acls)
{
    if (acls->count == 0)
        return;
    qsort(acls->items, acls->count, sizeof *acls->items, compare);
    size_t kept = 1;
    VECTOR_FOR_EACH (acl, acls)
        if (compare(acl, &acls->items[kept - 1]) != 0)
            acls->items[kept++] = *acl;
    acls->count = kept;
}

static void add_matches(struct kafka *kafka, const struct acl *filter, struct acl_vector *found)
{
    const struct describe_acls_request request = {WIRE_MEMBERS(filter)};
    struct describe_acls_response response;
    kafka_call(kafka, ANY_BROKER, API_DESCRIBE_ACLS, &request, &response);
    kafka_expect(kafka, response.error_code, response.error_message);
    VECTOR_FOR_EACH (resource, &response.resources)
        VECTOR_FOR_EACH (entry, &resource->acls)
            VECTOR_PUSH(found, (struct acl){(enum resource_type)resource->resource_type,
                                            (enum pattern_type)resource->pattern_type,
                                            resource->resource_name, entry->principal, entry->host,
                                            (enum acl_operation)entry->operation,
                                            (enum permission)entry->permission_type});
}

/* Takes the filters. */
static struct acl_vector find_matches(struct kafka *kafka, struct acl_vector filters)
{
    struct acl_vector found = {0};
    VECTOR_FOR_EACH (filter, &filters) {
        add_matches(kafka, filter, &found);
        if (filter->type != (enum resource_type)ACL_ANY)
            continue;
        /* A filter for any type passes these over. */
        for (filter->type = RESOURCE_SUBJECT; filter->type <= RESOURCE_TRANSFORM; filter->type++)
            add_matches(kafka, filter, &found);
    }
    VECTOR_FREE(&filters);
    sort_without_repeats(&found);
    return found;
}

static json_t *list_matches(struct invocation *invocation, struct acl_vector filters)
{
    struct acl_vector found = find_matches(kafka_open(invocation, SLICE_NULL), filters);
    json_t *rows = describe_all(&found);
    VECTOR_FREE(&found);
    return rows;
}

json_t *acls_of_principal(struct invocation *invocation, struct slice principal)
{
    struct acl_vector filters = {0};
    VECTOR_PUSH(&filters, (struct acl){(enum resource_type)ACL_ANY, (enum pattern_type)ACL_ANY,
                                       SLICE_NULL, principal, SLICE_NULL,
                                       (enum acl_operation)ACL_ANY, (enum permission)ACL_ANY});
    return list_matches(invocation, filters);
}

static void list(struct invocation *invocation)
{
    output(invocation, list_matches(invocation, acls_from_flags(invocation, true)));
}

static void create(struct invocation *invocation)
{
    struct acl_vector acls = acls_from_flags(invocation, false);
    sort_without_repeats(&acls);
    struct create_acls_request request = create_acls_request_defaults;
    struct create_acls_request_creation *creation =
        PROTOCOL_ARRAY(&invocation->arena, &request.creations, acls.count);
    VECTOR_FOR_EACH (acl, &acls) {
        /* Here, so that a slip in a denial does not leave the allowances without it. */
        struct error error;
        if (acl_check(acl, &error) != STATUS_OK)
            refuse_usage(invocation, "%s", error.message);
        *creation++ = (struct create_acls_request_creation){WIRE_MEMBERS(acl)};
    }
    struct kafka *kafka = kafka_open(invocation, SLICE_NULL);
    struct create_acls_response response;
    kafka_call(kafka, ANY_BROKER, API_CREATE_ACLS, &request, &response);
    json_t *rows = describe_all(&acls);
    VECTOR_FOR_EACH (result, &response.results)
        json_object_set_new(json_array_get(rows, (size_t)(result - response.results.items)),
                            "status",
                            kafka_status(kafka, result->error_code, result->error_message));
    output(invocation, rows);
    VECTOR_FREE(&acls);
}

/* Each is a filter for itself alone, so nothing goes that was not shown. */
static size_t delete_exactly(struct kafka *kafka, const struct acl_vector *acls)
{
    struct delete_acls_request request = delete_acls_request_defaults;
    struct delete_acls_request_filter *filter =
        PROTOCOL_ARRAY(&kafka->arena, &request.filters, acls->count);
    VECTOR_FOR_EACH (acl, acls)
        *filter++ = (struct delete_acls_request_filter){WIRE_MEMBERS(acl)};
    /* The connection may have been closed as idle while the question was open. */
    struct delete_acls_response response;
    if (kafka_try(kafka, ANY_BROKER, API_DELETE_ACLS, &request, &response) != KAFKA_NONE)
        kafka_call(kafka, ANY_BROKER, API_DELETE_ACLS, &request, &response);
    size_t count = 0;
    VECTOR_FOR_EACH (result, &response.filter_results) {
        kafka_expect(kafka, result->error_code, result->error_message);
        VECTOR_FOR_EACH (match, &result->matching_acls)
            kafka_expect(kafka, match->error_code, match->error_message);
        count += result->matching_acls.count;
    }
    return count;
}

static bool has_filter(const struct invocation *invocation)
{
    for (const struct flag *flag = invocation->verb->flags; flag->name != NULL; flag++)
        if (flag_is_given(invocation, flag->name) && strcmp(flag->name, "dry") != 0 &&
            strcmp(flag->name, "no-confirm") != 0)
            return true;
    return false;
}

static void delete(struct invocation *invocation)
{
    if (!has_filter(invocation))
        refuse_usage(invocation, "this needs a filter; --operation any takes in every ACL");
    const struct acl_vector filters = acls_from_flags(invocation, true);
    struct kafka *kafka = kafka_open(invocation, SLICE_NULL);
    struct acl_vector found = find_matches(kafka, filters);
    output(invocation, describe_all(&found));
    if (found.count == 0 || flag_is_given(invocation, "dry")) {
        output_progress("%zu match; nothing was changed", found.count);
    } else {
        output_confirm(invocation, "These ACLs will be deleted.");
        output_progress("deleted %zu", delete_exactly(kafka, &found));
    }
    VECTOR_FREE(&found);
}

// clang-format off
#define ACL_FLAGS(pattern_help)                                                                    \
    {"allow-principal", 0, "NAME,...", "a user, User:*, Group:NAME or RedpandaRole:NAME"},         \
    {"deny-principal", 0, "NAME,...", "likewise"},                                                 \
    {"allow-role", 0, "NAME,...", "a role"},                                                       \
    {"deny-role", 0, "NAME,...", "likewise"},                                                      \
    {"allow-host", 0, "HOST,...", "an IP address, a network such as 10.0.0.0/8, or *"},            \
    {"deny-host", 0, "HOST,...", "likewise"},                                                      \
    {"operation", 0, "NAME,...", "all, read, write, create, delete, alter, describe, "             \
                                 "describe_configs, alter_configs, ..."},                          \
    {"topic", 0, "NAME,...", "topics, or *"},                                                      \
    {"group", 0, "NAME,...", "consumer groups, or *"},                                             \
    {"cluster", 0, NULL, "the cluster"},                                                           \
    {"transactional-id", 0, "NAME,...", "transactional ids, or *"},                                \
    {"registry-subject", 0, "NAME,...", "subjects of the schema registry, or *"},                  \
    {"registry-global", 0, NULL, "the schema registry itself"}, \
    {"transform", 0, "NAME,...", "data transforms, or *"},                                    \
    {"resource-pattern-type", 0, "TYPE", pattern_help}
// clang-format on
#define FILTER_FLAGS ACL_FLAGS("any (the default), literal, prefixed, or match for all that apply")

const struct verb acl_verbs[] = {
    {"security acl create", "", "Creates an ACL for each combination of the flags.",
     "--allow-principal billing --operation read --topic orders --group billing", create,
     FLAGS(ACL_FLAGS("literal (the default) or prefixed"))},
    {"security acl list", "", "Lists ACLs. What no flag names matches anything.",
     "--topic orders --resource-pattern-type match", list, FLAGS(FILTER_FLAGS)},
    {"security acl delete", "", "Deletes the ACLs that list would show.",
     "--allow-principal billing --dry", delete,
     FLAGS(FILTER_FLAGS, {"dry", 'd', NULL, "only shows them"},
           {"no-confirm", 0, NULL, "does not ask"})},
    {0},
};

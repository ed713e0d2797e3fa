/* The ACLs on subjects and on the registry, which Kafka's own clients cannot name. */
#include "src/config/text.h"
#include "src/proxy/listing.h"

/* Each by its number. */
static const char *const patterns[] = {"", "ANY", "MATCH", "LITERAL", "PREFIXED", NULL};
static const char *const permissions[] = {"", "ANY", "DENY", "ALLOW", NULL};
static const char *const types[] = {"SUBJECT", "REGISTRY", NULL};
static const char *const operations[] = {"",
                                         "ANY",
                                         "ALL",
                                         "READ",
                                         "WRITE",
                                         "CREATE",
                                         "DELETE",
                                         "ALTER",
                                         "DESCRIBE",
                                         "CLUSTER_ACTION",
                                         "DESCRIBE_CONFIGS",
                                         "ALTER_CONFIGS",
                                         NULL};

/* From an object of the body, or with NULL from the query. */
static struct slice member(struct exchange *exchange, const json_t *object, const char *name)
{
    return object != NULL ? json_slice_at(object, name) : exchange_query(exchange, name);
}

static int choice(struct slice text, const char *const *words)
{
    return slice_is_null(text) ? ACL_ANY : text_find_any_case(text, words);
}

/* Only a filter may leave one out. */
static bool check_choices(struct exchange *exchange, const json_t *object, bool is_filter)
{
    static const struct {
        const char *name;
        const char *const *words;
    } choices[] = {{"resource_type", types},
                   {"pattern_type", patterns},
                   {"operation", operations},
                   {"permission", permissions}};
    for (size_t number = 0; number < ARRAY_COUNT(choices); number++) {
        const char *name = choices[number].name;
        const struct slice text = member(exchange, object, name);
        if (slice_is_null(text) && !is_filter)
            return exchange_refuse(exchange, 422, "An ACL needs its %s.", name);
        if (choice(text, choices[number].words) < 0)
            return exchange_refuse(exchange, 422, "There is no %s '%s'.", name,
                                   text_excerpt(text).text);
    }
    return true;
}

/* As a filter, a type of ACL_ANY stands for both of the registry's. */
static bool read_acl(struct exchange *exchange, const json_t *object, bool is_filter,
                     struct acl *acl)
{
    if (!check_choices(exchange, object, is_filter))
        return false;
    const int found = text_find_any_case(member(exchange, object, "resource_type"), types);
    *acl = (struct acl){found >= 0 ? RESOURCE_SUBJECT + found : ACL_ANY,
                        choice(member(exchange, object, "pattern_type"), patterns),
                        member(exchange, object, "resource"),
                        member(exchange, object, "principal"),
                        member(exchange, object, "host"),
                        choice(member(exchange, object, "operation"), operations),
                        choice(member(exchange, object, "permission"), permissions)};
    if (acl->type == RESOURCE_REGISTRY)
        acl->name = SLICE_LITERAL(REGISTRY_RESOURCE_NAME);
    struct error error;
    return (is_filter ? acl_check_filter : acl_check)(acl, &error) == STATUS_OK ||
           exchange_refuse(exchange, 422, "%s", error.message);
}

static bool matches(struct acl filter, const struct acl *acl)
{
    if ((unsigned)filter.type == ACL_ANY)
        filter.type = acl->type;
    return (acl->type == RESOURCE_SUBJECT || acl->type == RESOURCE_REGISTRY) &&
           acl_matches(&filter, acl);
}

static json_t *describe_acl(const struct acl *acl)
{
    const bool is_listed = acl->operation <= ACL_ALTER_CONFIGS;
    return json_pack("{so so ss ss so ss ss}", "principal", json_text(acl->principal), "resource",
                     json_text(acl->name), "resource_type", types[acl->type - RESOURCE_SUBJECT],
                     "pattern_type", patterns[acl->pattern], "host", json_text(acl->host),
                     "operation",
                     is_listed ? operations[acl->operation] : operation_name(acl->operation),
                     "permission", permissions[acl->permission]);
}

static bool submit(struct exchange *exchange, struct command *command)
{
    struct error error;
    const enum kafka_error outcome = cluster_submit(exchange->fiber, exchange->services->cluster,
                                                    command, &exchange->arena, &error);
    return outcome == KAFKA_NONE ||
           exchange_refuse(exchange,
                           kafka_error_is_retriable(outcome) ? REGISTRY_STORE_FAILED : 422, "%s",
                           error.message);
}

/* Lists those that any of the filters match. `removals` may be NULL. */
static void list_matches(struct exchange *exchange, const struct acl *filters, size_t count,
                         struct writer *removals)
{
    const struct access *access = access_retain(exchange->services->cluster->image->access);
    const struct access_entries all = access_list(access, ACCESS_ACL);
    struct page page = {exchange, 0, -1};
    VECTOR_FOR_EACH (entry, &all) {
        bool is_match = false;
        for (size_t number = 0; number < count && !is_match; number++)
            is_match = matches(filters[number], &(*entry)->acl);
        (void)!effort_spend(&exchange->errand.effort, count);
        if (is_match && removals != NULL)
            access_write_change(removals, ACCESS_REMOVE, *entry);
        if (is_match && page_wants(&page))
            page_add(&page, describe_acl(&(*entry)->acl));
    }
    page_end(&page);
    access_release(access);
}

static void get_acls(struct exchange *exchange)
{
    struct acl filter;
    if (read_acl(exchange, NULL, true, &filter))
        list_matches(exchange, &filter, 1, NULL);
}

/* In a filter, what is not understood would stand for anything. */
static bool check_members(struct exchange *exchange, const json_t *item)
{
    static const char *const known[] = {"principal",    "host",      "resource",  "resource_type",
                                        "pattern_type", "operation", "permission"};
    size_t count = 0;
    for (size_t number = 0; number < ARRAY_COUNT(known); number++) {
        const json_t *value = json_object_get(item, known[number]);
        count += json_is_string(value) || json_is_null(value);
    }
    return count == json_object_size(item) ||
           exchange_refuse(exchange, 422, "An ACL has a member that is unknown, or no string.");
}

/* NULL once it has refused. */
static struct acl *read_acls(struct exchange *exchange, bool are_filters)
{
    if (!exchange_read_body(exchange, JSON_ARRAY, 0))
        return NULL;
    struct acl *acls = ARENA_ARRAY(&exchange->arena, struct acl, json_array_size(exchange->body));
    for (size_t number = 0; number < json_array_size(exchange->body); number++) {
        const json_t *item = json_array_get(exchange->body, number);
        if (!(json_is_object(item) || exchange_refuse(exchange, 422, "Each ACL is an object.")) ||
            !check_members(exchange, item) || !read_acl(exchange, item, are_filters, &acls[number]))
            return NULL;
    }
    return acls;
}

static void post_acls(struct exchange *exchange)
{
    const struct acl *acls = read_acls(exchange, false);
    AUTO(writer_free) struct writer changes = {0};
    for (size_t number = 0; acls != NULL && number < json_array_size(exchange->body); number++)
        access_write_change(&changes, ACCESS_PUT,
                            &(struct access_entry){ACCESS_ACL, .acl = acls[number]});
    if (acls != NULL && submit(exchange, &(struct command){COMMAND_CHANGE_ACCESS,
                                                           .changes = writer_slice(&changes)}))
        exchange->response->status = 201;
}

static void delete_acls(struct exchange *exchange)
{
    const struct acl *filters = read_acls(exchange, true);
    AUTO(writer_free) struct writer changes = {0};
    if (filters == NULL || !submit(exchange, &(struct command){COMMAND_BARRIER}))
        return;
    list_matches(exchange, filters, json_array_size(exchange->body), &changes);
    if (exchange->response->status == 200)
        (void)submit(exchange,
                     &(struct command){COMMAND_CHANGE_ACCESS, .changes = writer_slice(&changes)});
}

static const struct gateway_route routes[] = {
    {"GET", "/security/acls", get_acls, GUARD_CLUSTER, ACL_DESCRIBE, "DescribeAcls"},
    {"POST", "/security/acls", post_acls, GUARD_CLUSTER, ACL_ALTER, "CreateAcls"},
    {"DELETE", "/security/acls", delete_acls, GUARD_CLUSTER, ACL_ALTER, "DeleteAcls"},
};

const struct gateway_routes subject_acl_routes = {routes, ARRAY_COUNT(routes)};

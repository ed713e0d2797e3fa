/* DescribeAcls, CreateAcls and DeleteAcls. They work while authorization is off too, so that ACLs
 * can be in place before it is turned on. */
#include <stdlib.h>

#include "src/kafka/admin_apis.h"
#include "src/kafka/security_apis.h"

#define FILTER_OF(asked)                                                                           \
    ((struct acl){(enum resource_type)(asked)->resource_type_filter,                               \
                  (enum pattern_type)(asked)->pattern_type_filter, (asked)->resource_name_filter,  \
                  (asked)->principal_filter, (asked)->host_filter,                                 \
                  (enum acl_operation)(asked)->operation,                                          \
                  (enum permission)(asked)->permission_type})

enum {
    /* Leaves room for one more change. */
    BATCH_SIZE = ACCESS_CHANGES_BYTES_MAX - 4 * ACL_TEXT_MAX
};

struct matches {
    const struct acl **items;
    size_t count;
    size_t capacity;
};

/* Changes gather until a command is full, and `outcomes` then learn what became of them. */
struct batch {
    struct request *request;
    struct writer changes;
    VECTOR(struct outcome {
        int16_t *code;
        struct slice *message;
    })
    outcomes;
};

static void submit_batch(struct fiber *fiber, struct batch *batch)
{
    AUTO(arena_free) struct arena arena = {0};
    struct command command = {COMMAND_CHANGE_ACCESS, .changes = writer_slice(&batch->changes)};
    struct error error;
    const enum kafka_error code =
        batch->outcomes.count > 0 ? submit_command(fiber, batch->request, &command, &arena, &error)
                                  : KAFKA_NONE;
    const struct slice message = request_message(batch->request, code, &error);
    VECTOR_FOR_EACH (outcome, &batch->outcomes) {
        *outcome->code = code;
        *outcome->message = message;
    }
    writer_free(&batch->changes);
    VECTOR_FREE(&batch->outcomes);
}

static void add_change(struct fiber *fiber, struct batch *batch, enum access_verb verb,
                       const struct acl *acl, struct outcome outcome)
{
    access_write_change(&batch->changes, verb, &(struct access_entry){ACCESS_ACL, .acl = *acl});
    VECTOR_PUSH(&batch->outcomes, outcome);
    if (batch->changes.size >= BATCH_SIZE)
        submit_batch(fiber, batch);
}

static const char *or_any(const char *name)
{
    return name != NULL ? name : "any";
}

static struct slice text_or_any(struct slice text)
{
    return slice_is_null(text) ? SLICE_LITERAL("any") : text;
}

static enum kafka_error authorize_change(struct request *request, const struct acl *acl,
                                         struct error *error)
{
    static const char *const patterns[] = {NULL, NULL, "match", "literal", "prefixed"};
    static const char *const permissions[] = {NULL, NULL, "deny", "allow"};
    AUTO(writer_free) struct writer detail = {0};
    if (request_is_audited(request) && acl_check_filter(acl, NULL) == STATUS_OK)
        write_format(
            &detail,
            "permission=%s operation=%s type=%s pattern=%s name=%.*s principal=%.*s host=%.*s",
            or_any(permissions[acl->permission]), or_any(operation_name(acl->operation)),
            or_any(resource_type_name(acl->type)), or_any(patterns[acl->pattern]),
            SLICE_PRINT(text_or_any(acl->name)), SLICE_PRINT(text_or_any(acl->principal)),
            SLICE_PRINT(text_or_any(acl->host)));
    return request_authorize_change(request, ACL_ALTER, RESOURCE_CLUSTER,
                                    SLICE_LITERAL(CLUSTER_RESOURCE_NAME), writer_slice(&detail),
                                    error);
}

void serve_create_acls(struct fiber *fiber, struct request *request)
{
    const struct create_acls_request *body = request->body;
    struct create_acls_response *response = request->response;
    struct create_acls_response_result *result =
        PROTOCOL_ARRAY(&request->arena, &response->results, body->creations.count);
    struct batch batch = {request};
    VECTOR_FOR_EACH (asked, &body->creations) {
        const struct acl acl = {(enum resource_type)asked->resource_type,
                                (enum pattern_type)asked->resource_pattern_type,
                                asked->resource_name,
                                asked->principal,
                                asked->host,
                                (enum acl_operation)asked->operation,
                                (enum permission)asked->permission_type};
        struct error error;
        result->error_code = authorize_change(request, &acl, &error);
        if (result->error_code == KAFKA_NONE && acl_check(&acl, &error) != STATUS_OK)
            result->error_code = KAFKA_INVALID_REQUEST;
        if (result->error_code == KAFKA_NONE)
            add_change(fiber, &batch, ACCESS_PUT, &acl,
                       (struct outcome){&result->error_code, &result->error_message});
        else if (request_may_use(request, 2 * strlen(error.message)))
            result->error_message = request_message(request, result->error_code, &error);
        result++;
        fiber_yield_if_due(fiber);
    }
    submit_batch(fiber, &batch);
}

/* They last as long as the request's image. False when the request may not use the memory. */
static bool find_matches(struct fiber *fiber, struct request *request, const struct acl *filter,
                         struct matches *matches)
{
    const struct access *access = request->image->access;
    const struct access_entries entries = slice_is_null(filter->principal)
                                              ? access_list(access, ACCESS_ACL)
                                              : access_find(access, ACCESS_ACL, filter->principal);
    size_t size = 0;
    VECTOR_FOR_EACH (entry, &entries) {
        const struct acl *acl = &(*entry)->acl;
        if (acl_matches(filter, acl)) {
            VECTOR_PUSH(matches, acl);
            size += sizeof(struct delete_acls_response_match) + acl->name.size +
                    acl->principal.size + acl->host.size;
        }
        if ((entry - entries.items) % 1024 == 0)
            fiber_yield_if_due(fiber);
    }
    return request_may_use(request, size);
}

static int compare_resources(const struct acl *a, const struct acl *b)
{
    if (a->type != b->type)
        return a->type < b->type ? -1 : 1;
    if (a->pattern != b->pattern)
        return a->pattern < b->pattern ? -1 : 1;
    return slice_compare(a->name, b->name);
}

static int compare_matches(const void *first, const void *second)
{
    const struct acl *a = *(const struct acl *const *)first;
    const struct acl *b = *(const struct acl *const *)second;
    const int order = compare_resources(a, b) ?: slice_compare(a->principal, b->principal);
    if (order != 0)
        return order;
    return slice_compare(a->host, b->host)
               ?: (int)(4 * a->operation + a->permission) - (int)(4 * b->operation + b->permission);
}

static void list_by_resource(struct request *request, struct matches matches)
{
    struct describe_acls_response *response = request->response;
    struct describe_acls_response_entry *entry =
        ARENA_ARRAY(&request->arena, struct describe_acls_response_entry, matches.count);
    PROTOCOL_ARRAY(&request->arena, &response->resources, matches.count);
    response->resources.count = 0;
    if (matches.count > 0)
        qsort((void *)matches.items, matches.count, sizeof *matches.items, compare_matches);
    VECTOR_FOR_EACH (match, &matches) {
        const struct acl *acl = *match;
        if (match == matches.items || compare_resources(match[-1], acl) != 0)
            response->resources.items[response->resources.count++] =
                (struct describe_acls_response_resource){
                    (int8_t)acl->type, acl->name, (int8_t)acl->pattern, {entry}};
        VECTOR_LAST(&response->resources).acls.count++;
        *entry++ = (struct describe_acls_response_entry){
            acl->principal, acl->host, (int8_t)acl->operation, (int8_t)acl->permission};
    }
}

void serve_describe_acls(struct fiber *fiber, struct request *request)
{
    const struct acl filter = FILTER_OF((const struct describe_acls_request *)request->body);
    struct describe_acls_response *response = request->response;
    struct error error;
    response->error_code = authorize_cluster(request, ACL_DESCRIBE, &error);
    if (response->error_code == KAFKA_NONE && acl_check_filter(&filter, &error) != STATUS_OK)
        response->error_code = KAFKA_INVALID_REQUEST;
    response->error_message = request_message(request, response->error_code, &error);
    struct matches matches = {0};
    if (response->error_code == KAFKA_NONE && find_matches(fiber, request, &filter, &matches))
        list_by_resource(request, matches);
    VECTOR_FREE(&matches);
}

static void delete_matches(struct fiber *fiber, struct batch *batch, const struct acl *filter,
                           struct delete_acls_response_result *result)
{
    struct request *request = batch->request;
    struct matches matches = {0};
    if (!find_matches(fiber, request, filter, &matches))
        matches.count = 0;
    struct delete_acls_response_match *answer =
        PROTOCOL_ARRAY(&request->arena, &result->matching_acls, matches.count);
    VECTOR_FOR_EACH (match, &matches) {
        const struct acl *acl = *match;
        *answer = (struct delete_acls_response_match){KAFKA_NONE,
                                                      SLICE_NULL,
                                                      (int8_t)acl->type,
                                                      acl->name,
                                                      (int8_t)acl->pattern,
                                                      acl->principal,
                                                      acl->host,
                                                      (int8_t)acl->operation,
                                                      (int8_t)acl->permission};
        add_change(fiber, batch, ACCESS_REMOVE, acl,
                   (struct outcome){&answer->error_code, &answer->error_message});
        answer++;
    }
    VECTOR_FREE(&matches);
}

/* A filter must find every ACL whose creation was answered, by whichever broker. */
static enum kafka_error catch_up(struct fiber *fiber, struct request *request, struct error *error)
{
    struct command barrier = {COMMAND_BARRIER};
    const enum kafka_error outcome =
        submit_command(fiber, request, &barrier, &request->arena, error);
    request_refresh_image(request);
    return outcome;
}

void serve_delete_acls(struct fiber *fiber, struct request *request)
{
    const struct delete_acls_request *body = request->body;
    struct delete_acls_response *response = request->response;
    if (!request_may_use(request, body->filters.count * VERDICT_SIZE))
        return;
    struct delete_acls_response_result *result =
        PROTOCOL_ARRAY(&request->arena, &response->filter_results, body->filters.count);
    struct batch batch = {request};
    bool is_current = false;
    VECTOR_FOR_EACH (asked, &body->filters) {
        const struct acl filter = FILTER_OF(asked);
        struct error error;
        result->error_code = authorize_change(request, &filter, &error);
        if (result->error_code == KAFKA_NONE && acl_check_filter(&filter, &error) != STATUS_OK)
            result->error_code = KAFKA_INVALID_REQUEST;
        if (result->error_code == KAFKA_NONE && !is_current)
            result->error_code = catch_up(fiber, request, &error);
        is_current |= result->error_code == KAFKA_NONE;
        result->error_message = request_message(request, result->error_code, &error);
        if (result->error_code == KAFKA_NONE)
            delete_matches(fiber, &batch, &filter, result);
        result++;
        fiber_yield_if_due(fiber);
    }
    submit_batch(fiber, &batch);
}

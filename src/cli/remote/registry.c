#include "src/cli/remote/registry.h"

#include "src/schema/shelf.h"

enum {
    NO_CONTENT = 204,
    NOT_FOUND = 404,
    UNPROCESSABLE = 422,
    PAGE_ITEMS_MAX = 4096,
};

static struct registry_answer ask(struct invocation *invocation, const char *start_line,
                                  json_t *body)
{
    struct http_reply reply = http_call(invocation, SERVICE_REGISTRY, start_line, body);
    json_t *value = json_parse(writer_slice(&reply.body), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    writer_free(&reply.body);
    if (reply.status == NO_CONTENT || (reply.status == HTTP_OK && value != NULL))
        return (struct registry_answer){value, reply.status};
    const struct slice message = json_slice_at(value, "message");
    if (slice_is_null(message) || json_object_get(value, "error_code") == NULL)
        give_up("the reply, with the status %d, is not a schema registry's; check registry.hosts",
                reply.status);
    const char *refusal = (const char *)arena_copy(&invocation->arena, message).data;
    json_decref(value);
    return (struct registry_answer){NULL, reply.status, refusal};
}

static json_t *expect(struct registry_answer answer)
{
    if (answer.refusal != NULL)
        give_up("%s", answer.refusal);
    return answer.value;
}

struct registry_answer registry_try(struct invocation *invocation, const char *method, json_t *body,
                                    const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    const struct start_line line = http_start_line(method, path_format, arguments);
    va_end(arguments);
    return ask(invocation, line.text, body);
}

json_t *registry_call(struct invocation *invocation, const char *method, json_t *body,
                      const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    const struct start_line line = http_start_line(method, path_format, arguments);
    va_end(arguments);
    return expect(ask(invocation, line.text, body));
}

json_t *registry_list(struct invocation *invocation, const char *path, struct slice prefix)
{
    json_t *items = json_array();
    for (size_t limit = PAGE_ITEMS_MAX;;) {
        const struct registry_answer answer = registry_try(
            invocation, "GET", NULL, "%s?deleted=%s&offset=%zu&limit=%zu%s%s", path,
            flag_is_given(invocation, "deleted") ? "true" : "false", json_array_size(items), limit,
            slice_is_null(prefix) ? "" : "&subjectPrefix=", url_escape(invocation, prefix));
        /* The page is too large for one reply. */
        if (answer.status == UNPROCESSABLE && limit > 1) {
            limit /= 4;
            continue;
        }
        const size_t count = json_array_size(expect(answer));
        json_array_extend(items, answer.value);
        json_decref(answer.value);
        if (count != limit)
            return items;
    }
}

static struct registry_answer delete_once(struct invocation *invocation, struct slice subject,
                                          const char *version, bool is_permanent)
{
    return registry_try(invocation, "DELETE", NULL, "/subjects/%s%s%s%s",
                        subject_in_path(invocation, subject), version != NULL ? "/versions/" : "",
                        version != NULL ? version : "", is_permanent ? "?permanent=true" : "");
}

/* The registry removes only what is soft-deleted, which this may be already. */
struct registry_answer registry_delete_versions(struct invocation *invocation, struct slice subject,
                                                const char *version)
{
    const struct registry_answer soft = delete_once(invocation, subject, version, false);
    if (!flag_is_given(invocation, "permanent") ||
        (soft.refusal != NULL && soft.status != NOT_FOUND))
        return soft;
    /* By now the latest is another. */
    if (json_is_integer(soft.value))
        version =
            (const char *)arena_format(&invocation->arena, "%lld", json_integer_value(soft.value))
                .data;
    json_decref(soft.value);
    return delete_once(invocation, subject, version, true);
}

const char *subject_in_path(struct invocation *invocation, struct slice subject)
{
    if (subject.size == 0)
        refuse_usage(invocation, "a name is empty");
    return url_escape(invocation, subject);
}

json_t *registry_status(struct invocation *invocation, struct registry_answer answer)
{
    invocation->has_failed |= answer.refusal != NULL;
    return json_text(slice_from_string(answer.refusal != NULL ? answer.refusal : "OK"));
}

enum schema_type served_type(const json_t *schema)
{
    const struct slice name = json_slice_at(schema, "schemaType");
    const int type =
        slice_is_null(name) ? SCHEMA_AVRO : text_find_any_case(name, schema_type_names);
    if (type < 0)
        give_up("the registry has a schema of the unknown type '%s'", text_excerpt(name).text);
    return (enum schema_type)type;
}

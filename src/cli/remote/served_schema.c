#include "src/cli/remote/served_schema.h"

#include "src/cli/remote/registry.h"
#include "src/schema/formats.h"
#include "src/schema/registry.h"
#include "src/schema/subject_name.h"

enum {
    FIRST_SERVER_FAULT = 500
};

struct gathering {
    struct invocation *invocation;
    struct arena arena;
    VECTOR(struct schema_source) sources;
    struct error *error;
};

static void gathering_free(struct gathering *gathering)
{
    arena_free(&gathering->arena);
    VECTOR_FREE(&gathering->sources);
}

static enum status status_of(struct registry_answer answer, struct error *error)
{
    if (answer.refusal == NULL)
        return STATUS_OK;
    return FAIL(error, answer.status >= FIRST_SERVER_FAULT ? STATUS_IO : STATUS_INVALID, "%s",
                answer.refusal);
}

static bool has_source(const struct gathering *gathering, struct slice name)
{
    VECTOR_FOR_EACH (source, &gathering->sources)
        if (slice_equal(source->name, name))
            return true;
    return false;
}

static enum status gather(struct gathering *gathering, const json_t *schema, struct slice context,
                          size_t depth);

/* As in the registry, the first of several with one name counts, and so does a soft-deleted one. */
static enum status gather_one(struct gathering *gathering, const json_t *reference,
                              struct slice context, size_t depth)
{
    const struct slice name = json_slice_at(reference, "name");
    if (has_source(gathering, name))
        return STATUS_OK;
    if (depth == REFERENCE_DEPTH_MAX || gathering->sources.count >= REFERENCES_MAX)
        return FAIL(gathering->error, STATUS_TOO_LARGE, "its references are too many or too deep");
    const struct slice subject =
        subject_name_qualify(json_slice_at(reference, "subject"), context, &gathering->arena);
    const json_int_t version = json_integer_value(json_object_get(reference, "version"));
    const struct registry_answer answer = registry_try(
        gathering->invocation, "GET", NULL, "/subjects/%s/versions/%lld%s",
        url_escape(gathering->invocation, subject), version, version > 0 ? "?deleted=true" : "");
    json_auto_t *target = answer.value;
    const enum status status = status_of(answer, gathering->error);
    if (status != STATUS_OK) {
        error_prefix(gathering->error, "its reference to '%s'", text_excerpt(subject).text);
        return status;
    }
    TRY(gather(gathering, target, subject_name_parse(subject).context, depth + 1));
    const struct slice text = json_slice_at(target, "schema");
    VECTOR_PUSH(&gathering->sources, (struct schema_source){arena_copy(&gathering->arena, name),
                                                            arena_copy(&gathering->arena, text)});
    return STATUS_OK;
}

static enum status gather(struct gathering *gathering, const json_t *schema, struct slice context,
                          size_t depth)
{
    const json_t *references = json_object_get(schema, "references");
    for (size_t number = 0; number < json_array_size(references); number++)
        TRY(gather_one(gathering, json_array_get(references, number), context, depth));
    return STATUS_OK;
}

static struct slice chosen_context(struct invocation *invocation)
{
    const struct slice name = flag_text(invocation, "schema-context");
    return name.size > 0 ? context_name_of(name, &invocation->arena) : DEFAULT_CONTEXT;
}

/* Takes the answer. */
static enum status parse(struct invocation *invocation, struct registry_answer answer,
                         struct arena *arena, const struct model **model, struct error *error)
{
    json_auto_t *schema = answer.value;
    TRY(status_of(answer, error));
    AUTO(gathering_free) struct gathering gathering = {invocation, .error = error};
    /* An alias may have led to another context. */
    const struct slice subject = json_slice_at(schema, "subject");
    TRY(gather(&gathering, schema,
               slice_is_null(subject) ? chosen_context(invocation)
                                      : subject_name_parse(subject).context,
               0));
    const struct schema_input input = {json_slice_at(schema, "schema"),
                                       {gathering.sources.items, gathering.sources.count}};
    return schema_format_of(served_type(schema))
        ->parse(&input, arena, &(struct effort){0}, model, error);
}

static const char *in_chosen_context(struct invocation *invocation, struct slice subject)
{
    return url_escape(
        invocation, subject_name_qualify(subject, chosen_context(invocation), &invocation->arena));
}

enum status served_schema_by_id(struct invocation *invocation, int32_t id, struct arena *arena,
                                struct served_schema *schema, struct error *error)
{
    const struct registry_answer answer =
        registry_try(invocation, "GET", NULL, "/schemas/ids/%d?subject=%s", id,
                     in_chosen_context(invocation, SLICE_NULL));
    schema->id = id;
    return parse(invocation, answer, arena, &schema->model, error);
}

enum status served_schema_latest(struct invocation *invocation, struct slice subject,
                                 struct arena *arena, struct served_schema *schema,
                                 struct error *error)
{
    const struct registry_answer answer =
        registry_try(invocation, "GET", NULL, "/subjects/%s/versions/latest",
                     in_chosen_context(invocation, subject));
    schema->id = (int32_t)json_integer_value(json_object_get(answer.value, "id"));
    return parse(invocation, answer, arena, &schema->model, error);
}

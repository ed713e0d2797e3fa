/* Answers a guest's questions to the schema registry, on shard 0. */
#include "src/schema/registering.h"
#include "src/schema/subject_name.h"
#include "src/transform/definition.h"
#include "src/transform/internal.h"
#include "src/wasm/outline.h"

enum {
    LATEST_VERSION = -1
};

struct inquiry {
    struct registry *registry;
    struct schema_query *query;
    enum status status;
    struct error *error;
};

enum schema_use module_schema_use(struct slice module)
{
    struct wasm_module outline;
    if (module_read_outline(module, &outline, NULL) != STATUS_OK || !outline.uses_schemas)
        return USES_NO_SCHEMAS;
    return outline.registers_schemas ? REGISTERS_SCHEMAS : READS_SCHEMAS;
}

static const struct shelved_schema *find_by_id(const struct schema_shelf *shelf, int32_t id)
{
    return shelf != NULL ? context_schema(shelf_context(shelf, DEFAULT_CONTEXT), id) : NULL;
}

static void answer_by_id(struct registry_errand *errand, struct schema_query *query)
{
    const struct shelved_schema *schema = find_by_id(registry_glance(errand), query->number)
                                              ?: find_by_id(registry_read(errand), query->number);
    if (schema != NULL)
        definition_write(&schema->content, &query->answer);
}

static void answer_by_subject(struct registry_errand *errand, struct slice name,
                              struct schema_query *query)
{
    const struct schema_shelf *shelf = registry_read(errand);
    const struct shelved_subject *subject = shelf != NULL ? shelf_subject(shelf, name) : NULL;
    if (subject == NULL)
        return;
    const struct shelved_version *version = query->number == LATEST_VERSION
                                                ? subject_latest(subject, false)
                                                : subject_version(subject, query->number);
    if (version == NULL || version->is_deleted)
        return;
    write_zigzag(&query->answer, version->schema->id);
    write_zigzag(&query->answer, version->number);
    definition_write(&version->schema->content, &query->answer);
}

static void register_schema(struct registry_errand *errand, struct slice subject,
                            struct schema_query *query)
{
    struct proposal proposal = {subject};
    const struct subject_name name = subject_name_parse(subject);
    if (name.name.size > 0 && !slice_equal_string(name.context, ".__GLOBAL") &&
        definition_read(writer_slice(&query->definition), errand->arena, &proposal.content) &&
        registry_read(errand) != NULL && registry_register(errand, &proposal))
        write_le32(&query->answer, (uint32_t)proposal.id);
}

static void serve(struct fiber *fiber, void *argument)
{
    struct inquiry *inquiry = argument;
    struct schema_query *query = inquiry->query;
    AUTO(arena_free) struct arena arena = {0};
    struct registry_errand errand = registry_errand_make(fiber, inquiry->registry, &arena);
    const struct slice subject =
        subject_name_qualify(writer_slice(&query->subject), DEFAULT_CONTEXT, &arena);
    if (query->question == ASK_SCHEMA_BY_ID)
        answer_by_id(&errand, query);
    else if (subject_name_is_sound(subject) && query->question == ASK_SUBJECT_SCHEMA)
        answer_by_subject(&errand, subject, query);
    else if (subject_name_is_sound(subject))
        register_schema(&errand, subject, query);
    /* A refusal would have the guest take a good record for a bad one. */
    if (errand.error == REGISTRY_STORE_FAILED || errand.error == REGISTRY_TIMED_OUT)
        inquiry->status = FAIL(inquiry->error, STATUS_IO, "the schema registry cannot answer: %.*s",
                               SLICE_PRINT(errand.message));
    registry_errand_end(&errand);
}

enum status schemas_answer(struct fiber *fiber, const struct transforms *transforms,
                           struct schema_query *query, struct error *error)
{
    struct inquiry inquiry = {transforms->registries[0], query, .error = error};
    fiber_call(fiber, 0, serve, &inquiry);
    query->is_answered = true;
    return inquiry.status;
}

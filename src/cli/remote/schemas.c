/* weir registry schema. */
#include <stdio.h>

#include "src/cli/remote/registry.h"
#include "src/cli/remote/schema_flags.h"
#include "src/schema/shelf.h"
#include "src/schema/subject_name.h"

static struct slice first_operand(const struct invocation *invocation)
{
    return invocation->operands.count > 0 ? invocation->operands.items[0] : SLICE_NULL;
}

static const char *subject_of(struct invocation *invocation)
{
    if (invocation->operands.count == 0)
        refuse_usage(invocation, "this needs SUBJECT or --id");
    return subject_in_path(invocation, first_operand(invocation));
}

static const char *version_or(const struct invocation *invocation, const char *fallback)
{
    const struct slice text = flag_text(invocation, "schema-version");
    if (!slice_is_null(text) && !slice_equal_string(text, "latest"))
        (void)parse_number(invocation, text, "--schema-version, unless it is latest,", 1,
                           INT32_MAX);
    return slice_is_null(text) ? fallback : (const char *)text.data;
}

static const char *deleted_query(const struct invocation *invocation)
{
    return flag_is_given(invocation, "deleted") ? "deleted=true" : "deleted=false";
}

/* Takes the schemas. Their texts would not fit a table. */
static void show(const struct invocation *invocation, json_t *schemas)
{
    for (size_t number = 0; number < json_array_size(schemas); number++) {
        json_t *schema = json_array_get(schemas, number);
        json_object_set_new(schema, "type", json_string(schema_type_names[served_type(schema)]));
        if (json_object_get(schema, "references") == NULL)
            json_object_set_new(schema, "references", json_array());
    }
    output(invocation,
           invocation->wants_json
               ? COLUMNS(schemas, "subject", "version", "id", "type", "references", "schema")
               : COLUMNS(schemas, "subject", "version", "id", "type"));
}

static void set_number(const struct invocation *invocation, json_t *body, const char *member,
                       const char *flag)
{
    if (flag_is_given(invocation, flag))
        json_object_set_new(body, member,
                            json_integer(flag_number(invocation, flag, 0, 1, INT32_MAX)));
}

static const char *normalize_query(const struct invocation *invocation)
{
    return flag_is_given(invocation, "normalize") ? "&normalize=true" : "";
}

static void create(struct invocation *invocation)
{
    json_t *body = schema_from_flags(invocation);
    set_number(invocation, body, "id", "id");
    set_number(invocation, body, "version", "schema-version");
    json_t *schema =
        registry_call(invocation, "POST", body, "/subjects/%s/versions%s", subject_of(invocation),
                      flag_is_given(invocation, "normalize") ? "?normalize=true" : "");
    json_object_set_new(schema, "subject", json_text(first_operand(invocation)));
    show(invocation, json_pack("[o]", schema));
}

/* One for each subject and version that has it. `scope` names the context, or a subject in it. */
static json_t *find_uses(struct invocation *invocation, json_int_t id, struct slice scope)
{
    const struct slice context = subject_name_format(
        (struct subject_name){subject_name_parse(scope).context, SLICE_LITERAL("")},
        &invocation->arena);
    const char *escaped = url_escape(invocation, context);
    json_t *schema =
        registry_call(invocation, "GET", NULL, "/schemas/ids/%lld?subject=%s", id, escaped);
    json_t *uses =
        registry_call(invocation, "GET", NULL, "/schemas/ids/%lld/versions?subject=%s&%s", id,
                      escaped, deleted_query(invocation));
    /* A record may have the id of a schema whose versions are all deleted. */
    if (json_array_size(uses) == 0)
        json_array_append_new(uses, json_object());
    json_object_set_new(schema, "id", json_integer(id));
    for (size_t number = 0; number < json_array_size(uses); number++)
        json_object_update_missing(json_array_get(uses, number), schema);
    json_decref(schema);
    return uses;
}

static json_t *fetch_version(struct invocation *invocation, const char *subject,
                             const char *version)
{
    return registry_call(invocation, "GET", NULL, "/subjects/%s/versions/%s?%s", subject, version,
                         deleted_query(invocation));
}

static json_t *find_wanted(struct invocation *invocation)
{
    const bool has_id = flag_is_given(invocation, "id");
    const bool has_text = flag_is_given(invocation, "schema");
    if (has_id + has_text + flag_is_given(invocation, "schema-version") > 1)
        refuse_usage(invocation, "this takes one of --schema-version, --id and --schema");
    if (has_id)
        return find_uses(invocation, flag_number(invocation, "id", 0, 1, INT32_MAX),
                         first_operand(invocation));
    const char *subject = subject_of(invocation);
    if (!has_text)
        return json_pack("[o]",
                         fetch_version(invocation, subject, version_or(invocation, "latest")));
    return json_pack("[o]", registry_call(invocation, "POST", schema_from_flags(invocation),
                                          "/subjects/%s?%s%s", subject, deleted_query(invocation),
                                          normalize_query(invocation)));
}

static void get(struct invocation *invocation)
{
    json_t *schemas = find_wanted(invocation);
    if (!flag_is_given(invocation, "print-schema")) {
        show(invocation, schemas);
        return;
    }
    const struct slice text = json_slice_at(json_array_get(schemas, 0), "schema");
    printf("%.*s\n", SLICE_PRINT(text_trim(text)));
    json_decref(schemas);
}

static void add_versions(struct invocation *invocation, const char *subject, json_t *schemas)
{
    json_t *versions = registry_call(invocation, "GET", NULL, "/subjects/%s/versions?%s", subject,
                                     deleted_query(invocation));
    for (size_t number = 0; number < json_array_size(versions); number++) {
        char version[24];
        (void)snprintf(version, sizeof version, "%lld",
                       json_integer_value(json_array_get(versions, number)));
        json_array_append_new(schemas, fetch_version(invocation, subject, version));
    }
    json_decref(versions);
}

/* Takes `more`. */
static void add_all(json_t *schemas, json_t *more)
{
    json_array_extend(schemas, more);
    json_decref(more);
}

static void list(struct invocation *invocation)
{
    json_t *schemas = invocation->operands.count == 0
                          ? registry_list(invocation, "/schemas", SLICE_NULL)
                          : json_array();
    VECTOR_FOR_EACH (subject, &invocation->operands) {
        const struct subject_name name = subject_name_parse(*subject);
        if (name.is_qualified && name.name.size == 0)
            add_all(schemas, registry_list(invocation, "/schemas", *subject));
        else
            add_versions(invocation, subject_in_path(invocation, *subject), schemas);
    }
    show(invocation, schemas);
}

static void delete(struct invocation *invocation)
{
    const char *version = version_or(invocation, NULL);
    if (version == NULL)
        refuse_usage(invocation, "this needs --schema-version; registry subject delete takes all");
    const struct registry_answer answer =
        registry_delete_versions(invocation, first_operand(invocation), version);
    if (answer.refusal != NULL)
        give_up("%s", answer.refusal);
    output(invocation, json_pack("[{so so ss}]", "subject", json_text(first_operand(invocation)),
                                 "version", answer.value, "status", "OK"));
}

static void check_compatibility(struct invocation *invocation)
{
    const char *version = version_or(invocation, "");
    json_t *verdict = registry_call(invocation, "POST", schema_from_flags(invocation),
                                    "/compatibility/subjects/%s/versions%s%s?verbose=true%s",
                                    subject_of(invocation), version[0] != '\0' ? "/" : "", version,
                                    normalize_query(invocation));
    invocation->has_failed = !json_is_true(json_object_get(verdict, "is_compatible"));
    if (invocation->wants_json) {
        output(invocation, verdict);
        return;
    }
    puts(invocation->has_failed ? "Schema is not compatible." : "Schema is compatible.");
    const json_t *messages = json_object_get(verdict, "messages");
    for (size_t number = 0; number < json_array_size(messages); number++)
        output(invocation, json_incref(json_array_get(messages, number)));
    json_decref(verdict);
}

static void list_referrers(struct invocation *invocation)
{
    json_t *ids = registry_call(invocation, "GET", NULL, "/subjects/%s/versions/%s/referencedby?%s",
                                subject_of(invocation), version_or(invocation, "latest"),
                                deleted_query(invocation));
    json_t *schemas = json_array();
    for (size_t number = 0; number < json_array_size(ids); number++)
        add_all(schemas, find_uses(invocation, json_integer_value(json_array_get(ids, number)),
                                   first_operand(invocation)));
    json_decref(ids);
    show(invocation, schemas);
}

// clang-format off
#define DELETED_FLAG {"deleted", 0, NULL, "also what is soft-deleted"}
#define NORMALIZE_FLAG {"normalize", 0, NULL, "puts the schema in its normal form first"}
#define VERSION_FLAG(help) {"schema-version", 0, "VERSION", help}
// clang-format on

const struct verb schema_verbs[] = {
    {"registry schema create", "SUBJECT", "Registers a schema as a subject's next version.",
     "orders-value --schema order.proto --references money.proto:money:1", create,
     FLAGS(SCHEMA_FLAGS, NORMALIZE_FLAG, {"id", 0, "ID", "in the mode IMPORT, the id that it gets"},
           VERSION_FLAG("in the mode IMPORT, the version that it gets"))},
    {"registry schema get", "[SUBJECT]", "Finds a schema by its version, its id or its text.",
     "orders-value --print-schema", get,
     FLAGS(VERSION_FLAG("a number, or else the latest"),
           {"id", 0, "ID", "in the context of SUBJECT, which may be just :.CONTEXT:"}, SCHEMA_FLAGS,
           NORMALIZE_FLAG, DELETED_FLAG, {"print-schema", 0, NULL, "prints only its text"})},
    {"registry schema list", "[SUBJECT...]",
     "Lists the versions of subjects, of :.CONTEXT:, or all.", "orders-value", list,
     FLAGS(DELETED_FLAG)},
    {"registry schema delete", "SUBJECT", "Deletes a version. Its id can still be looked up.",
     "orders-value --schema-version 2", delete,
     FLAGS(VERSION_FLAG("a number, or latest"),
           {"permanent", 0, NULL, "for good, so that its records may become unreadable"})},
    {"registry schema check-compatibility", "SUBJECT", "Fails unless a schema is compatible.",
     "orders-value --schema order.avsc", check_compatibility,
     FLAGS(SCHEMA_FLAGS, NORMALIZE_FLAG,
           VERSION_FLAG("a number or latest; else those that the subject's level names"))},
    {"registry schema references", "SUBJECT", "Lists the schemas that refer to a version.",
     "money --schema-version 1", list_referrers,
     FLAGS(VERSION_FLAG("a number, or else the latest"), DELETED_FLAG)},
    {0},
};

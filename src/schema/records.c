/* Keys are compared as bytes by compaction, so their members come in Confluent's order. */
#include "src/schema/records.h"

#include "src/config/text.h"
#include "src/schema/quoting.h"
#include "src/schema/subject_name.h"

/* Confluent's registry passes over a NOOP, whatever its value. */
#define MAX_ID_NAME SLICE_LITERAL("weir.max.id")

/* Takes both. */
static void add(struct changes *changes, json_t *key, json_t *value)
{
    AUTO(writer_free) struct writer key_text = {0};
    AUTO(writer_free) struct writer value_text = {0};
    json_write(&key_text, key, JSON_COMPACT);
    if (value != NULL)
        json_write(&value_text, value, JSON_COMPACT);
    batch_builder_add(&changes->builder, changes->now_ms, writer_slice(&key_text),
                      value != NULL ? writer_slice(&value_text) : SLICE_NULL);
    const struct spelling *own = spellings_find(changes->spellings, writer_slice(&key_text));
    if (value == NULL && own != NULL)
        LIST_FOR_EACH (other, &own->others, struct spelling, link)
            batch_builder_add(&changes->builder, changes->now_ms, other->key, SLICE_NULL);
}

static json_t *key_of(const char *type, struct slice subject)
{
    return json_pack("{ss so si}", "keytype", type, "subject",
                     json_text(subject.size > 0 ? subject : SLICE_NULL), "magic", 0);
}

static json_t *version_key(struct slice subject, int32_t number)
{
    return json_pack("{ss so si si}", "keytype", "SCHEMA", "subject", json_text(subject), "version",
                     number, "magic", 1);
}

static json_t *value_of(struct slice subject)
{
    return subject.size > 0 ? json_pack("{so}", "subject", json_text(subject)) : json_object();
}

void content_add_to_json(const struct schema_content *content, json_t *object)
{
    if (content->type != SCHEMA_AVRO)
        json_object_set_new(object, "schemaType", json_string(schema_type_names[content->type]));
    json_t *references = content->references.count > 0 ? json_array() : NULL;
    VECTOR_FOR_EACH (reference, &content->references)
        json_array_append_new(
            references, json_pack("{so so si}", "name", json_text(reference->name), "subject",
                                  json_text(reference->subject), "version", reference->version));
    if (references != NULL)
        json_object_set_new(object, "references", references);
    if (!slice_is_null(content->metadata))
        json_object_set_new(object, "metadata",
                            json_parse(content->metadata, JSON_ALLOW_NUL, NULL));
    if (!slice_is_null(content->rule_set))
        json_object_set_new(object, "ruleSet", json_parse(content->rule_set, JSON_ALLOW_NUL, NULL));
    /* It came as a JSON string, so it is UTF-8. */
    if (!slice_is_null(content->text))
        json_object_set_new(
            object, "schema",
            json_stringn_nocheck((const char *)content->text.data, content->text.size));
}

void record_version(struct changes *changes, struct slice subject, int32_t number, bool is_deleted,
                    int32_t id, const struct schema_content *content)
{
    json_t *value = NULL;
    if (content != NULL) {
        value = json_pack("{so si si}", "subject", json_text(subject), "version", number, "id", id);
        content_add_to_json(content, value);
        json_object_set_new(value, "deleted", json_boolean(is_deleted));
    }
    add(changes, version_key(subject, number), value);
}

void record_subject_deletion(struct changes *changes, struct slice subject, int32_t last)
{
    add(changes, key_of("DELETE_SUBJECT", subject),
        last > 0 ? json_pack("{so si}", "subject", json_text(subject), "version", last) : NULL);
}

void config_add_to_json(const struct subject_config *config, const char *level_key, json_t *object)
{
    if (!slice_is_null(config->alias))
        json_object_set_new(object, "alias", json_text(config->alias));
    if (config->has_normalize)
        json_object_set_new(object, "normalize", json_boolean(config->normalize));
    if (config->compatibility != COMPATIBILITY_UNSET)
        json_object_set_new(object, level_key,
                            json_string(compatibility_names[config->compatibility]));
}

void record_config(struct changes *changes, struct slice subject,
                   const struct subject_config *config)
{
    json_t *value = config->is_set ? value_of(subject) : NULL;
    if (value != NULL)
        config_add_to_json(config, "compatibilityLevel", value);
    add(changes, key_of("CONFIG", subject), value);
}

void record_mode(struct changes *changes, struct slice subject, enum registry_mode mode)
{
    json_t *value = mode != MODE_UNSET ? value_of(subject) : NULL;
    if (value != NULL)
        json_object_set_new(value, "mode", json_string(registry_mode_names[mode]));
    add(changes, key_of("MODE", subject), value);
}

void record_context(struct changes *changes, struct slice context, bool exists)
{
    add(changes,
        json_pack("{ss ss so si}", "keytype", "CONTEXT", "tenant", "default", "context",
                  json_text(context), "magic", 0),
        exists ? json_pack("{ss so}", "tenant", "default", "context", json_text(context)) : NULL);
}

void record_max_id(struct changes *changes, const struct shelved_context *context)
{
    AUTO(arena_free) struct arena arena = {0};
    add(changes,
        key_of("NOOP",
               subject_name_format((struct subject_name){context->name, MAX_ID_NAME}, &arena)),
        json_pack("{si}", "maxId", context->max_id));
}

static bool is_absent(const json_t *value)
{
    return value == NULL || json_is_null(value);
}

/* 0 for anything but a number from 1 on. */
static int32_t positive(const json_t *object, const char *name)
{
    const json_int_t number = json_integer_value(json_object_get(object, name));
    return number > 0 && number <= INT32_MAX ? (int32_t)number : 0;
}

static enum status read_references(const json_t *list, struct arena *arena,
                                   struct schema_content *content, struct error *error)
{
    if (!is_absent(list) && !json_is_array(list))
        return FAIL(error, STATUS_INVALID, "\"references\" must be an array");
    content->references.count = json_array_size(list);
    content->references.items = ARENA_ARRAY(arena, struct reference, content->references.count);
    VECTOR_FOR_EACH (reference, &content->references) {
        const json_t *item = json_array_get(list, (size_t)(reference - content->references.items));
        const bool is_latest = json_integer_value(json_object_get(item, "version")) == -1;
        *reference = (struct reference){json_slice_at(item, "name"), json_slice_at(item, "subject"),
                                        is_latest ? -1 : positive(item, "version")};
        if (reference->name.size == 0 || reference->subject.size == 0 || reference->version == 0)
            return FAIL(error, STATUS_INVALID,
                        "each reference needs a name, a subject and a version");
    }
    return STATUS_OK;
}

/* Clients write what they leave out as null or as empty, or not at all. */
static bool says_nothing(const json_t *value)
{
    return json_is_null(value) || (json_is_object(value) && json_object_size(value) == 0) ||
           (json_is_array(value) && json_array_size(value) == 0);
}

static enum status read_extra(const json_t *object, const char *name, struct arena *arena,
                              struct slice *text, struct error *error)
{
    json_t *given = json_object_get(object, name);
    if (is_absent(given))
        return STATUS_OK;
    if (!json_is_object(given))
        return FAIL(error, STATUS_INVALID, "\"%s\" must be an object", name);
    json_t *kept = json_object();
    for (void *entry = json_object_iter(given); entry != NULL;
         entry = json_object_iter_next(given, entry))
        if (!says_nothing(json_object_iter_value(entry)))
            json_object_set(kept, json_object_iter_key(entry), json_object_iter_value(entry));
    const bool is_empty = json_object_size(kept) == 0;
    AUTO(writer_free) struct writer written = {0};
    json_write(&written, kept, JSON_COMPACT | JSON_SORT_KEYS);
    *text = is_empty ? SLICE_NULL : arena_copy(arena, writer_slice(&written));
    return STATUS_OK;
}

enum status content_from_json(const json_t *object, struct arena *arena,
                              struct schema_content *content, struct error *error)
{
    const json_t *type = json_object_get(object, "schemaType");
    const int found =
        is_absent(type) ? SCHEMA_AVRO : text_find_any_case(json_slice(type), schema_type_names);
    if (found < 0)
        return FAIL(error, STATUS_INVALID, "\"schemaType\" must be AVRO, PROTOBUF or JSON");
    *content = (struct schema_content){(enum schema_type)found, json_slice_at(object, "schema")};
    if (text_trim(content->text).size == 0)
        return FAIL(error, STATUS_INVALID,
                    "Empty schema: \"schema\" must be a string that holds it");
    TRY(read_references(json_object_get(object, "references"), arena, content, error));
    TRY(read_extra(object, "metadata", arena, &content->metadata, error));
    return read_extra(object, "ruleSet", arena, &content->rule_set, error);
}

/* A record, with its value NULL for a tombstone. */
struct parsed {
    json_t *key;
    json_t *value;
    struct slice subject;
    struct arena arena;
};

static enum status apply_version(struct schema_shelf *shelf, struct parsed *record,
                                 struct error *error)
{
    const int32_t number = positive(record->key, "version");
    const int32_t id = positive(record->value, "id");
    if (number == 0 || subject_name_parse(record->subject).name.size == 0 ||
        (record->value != NULL && id == 0))
        return FAIL(error, STATUS_INVALID, "it lacks a subject, a version or an id");
    if (record->value == NULL) {
        shelf_remove_version(shelf, record->subject, number);
        return STATUS_OK;
    }
    /* Even if the schema is not understood, records may carry its id. */
    struct shelved_context *context =
        shelf_put_context(shelf, subject_name_parse(record->subject).context);
    context->max_id = MAX(context->max_id, id);
    struct schema_content content;
    TRY(content_from_json(record->value, &record->arena, &content, error));
    shelf_put_version(shelf, record->subject, number,
                      json_is_true(json_object_get(record->value, "deleted")), id, &content);
    return STATUS_OK;
}

static void apply_subject_deletion(struct schema_shelf *shelf, const struct parsed *record)
{
    const struct shelved_subject *subject = shelf_subject(shelf, record->subject);
    const int32_t last = positive(record->value, "version") ?: INT32_MAX;
    if (subject != NULL && record->value != NULL)
        VECTOR_FOR_EACH (version, &subject->versions)
            (*version)->is_deleted |= (*version)->number <= last;
}

enum status config_from_json(const json_t *object, struct subject_config *config,
                             struct error *error)
{
    const json_t *normalize = json_object_get(object, "normalize");
    const int level =
        text_find_any_case(json_slice_at(object, "compatibilityLevel"), compatibility_names);
    if (level < 0)
        return FAIL(error, STATUS_INVALID, "its compatibility level is unknown");
    *config = (struct subject_config){object != NULL, (enum compatibility)level,
                                      json_is_boolean(normalize), json_is_true(normalize),
                                      json_slice_at(object, "alias")};
    return STATUS_OK;
}

static enum status apply_config(struct schema_shelf *shelf, const struct parsed *record,
                                struct error *error)
{
    struct subject_config config;
    TRY(config_from_json(record->value, &config, error));
    shelf_set_config(shelf, record->subject, config);
    return STATUS_OK;
}

static enum status apply_mode(struct schema_shelf *shelf, const struct parsed *record,
                              struct error *error)
{
    const int mode = text_find_any_case(json_slice_at(record->value, "mode"), registry_mode_names);
    if (mode < 0)
        return FAIL(error, STATUS_INVALID, "its mode is unknown");
    shelf_set_mode(shelf, record->subject, (enum registry_mode)mode);
    return STATUS_OK;
}

static void apply_note(struct schema_shelf *shelf, const struct parsed *record)
{
    const struct subject_name name = subject_name_parse(record->subject);
    if (!slice_equal(name.name, MAX_ID_NAME))
        return;
    struct shelved_context *context = shelf_put_context(shelf, name.context);
    context->max_id = MAX(context->max_id, positive(record->value, "maxId"));
}

static enum status apply_parsed(struct schema_shelf *shelf, struct parsed *record,
                                struct error *error)
{
    const struct slice type = json_slice_at(record->key, "keytype");
    const struct slice context = json_slice_at(record->key, "context");
    record->subject = subject_name_qualify(json_slice_at(record->key, "subject"), DEFAULT_CONTEXT,
                                           &record->arena);
    if (slice_equal_string(type, "SCHEMA"))
        return apply_version(shelf, record, error);
    if (slice_equal_string(type, "CONFIG"))
        return apply_config(shelf, record, error);
    if (slice_equal_string(type, "MODE"))
        return apply_mode(shelf, record, error);
    if (slice_equal_string(type, "DELETE_SUBJECT"))
        apply_subject_deletion(shelf, record);
    else if (slice_equal_string(type, "NOOP"))
        apply_note(shelf, record);
    else if (slice_equal_string(type, "CONTEXT") && context.size > 0)
        shelf_put_context(shelf, context)->is_listed = record->value != NULL;
    /* That one only lets Confluent's registry forget what is deleted. */
    else if (!slice_equal_string(type, "CLEAR_SUBJECT"))
        return FAIL(error, STATUS_UNSUPPORTED, "its keytype '%s' is unknown",
                    text_excerpt(type).text);
    return STATUS_OK;
}

static void note_spelling(struct schema_shelf *shelf, const struct parsed *record, struct slice key)
{
    static const char *const types[] = {"SCHEMA", "CONFIG", "MODE", "DELETE_SUBJECT", NULL};
    const int type = text_find_any_case(json_slice_at(record->key, "keytype"), types);
    if (type < 0 || record->value == NULL) {
        spellings_remove(&shelf->spellings, key);
        return;
    }
    AUTO(writer_free) struct writer own_key = {0};
    json_write(&own_key,
               type == 0 ? version_key(record->subject, positive(record->key, "version"))
                         : key_of(types[type], record->subject),
               JSON_COMPACT);
    shelf->spellings.by_key.seed = shelf->seed;
    if (!slice_equal(writer_slice(&own_key), key))
        spellings_add(&shelf->spellings, writer_slice(&own_key), key);
}

enum status record_apply(struct schema_shelf *shelf, struct slice key, struct slice value,
                         struct error *error)
{
    struct parsed record = {json_parse(key, 0, error)};
    if (record.key != NULL && value.size > 0)
        record.value = quoting_parse(value, error);
    const bool is_json = record.key != NULL && (record.value != NULL || value.size == 0);
    const enum status status = is_json ? apply_parsed(shelf, &record, error) : STATUS_INVALID;
    if (status == STATUS_OK)
        note_spelling(shelf, &record, key);
    json_decref(record.key);
    json_decref(record.value);
    arena_free(&record.arena);
    return status;
}

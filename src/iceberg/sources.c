#include "src/iceberg/sources.h"

enum {
    FRAMING_SIZE = 5,
    /* It stands for no id, since those have 32 bits. */
    OF_SUBJECT = -1,
};

struct named_schema {
    int64_t id;
    struct cached_schema *schema; /* NULL where the registry has none */
};

static const char *const side_names[] = {"key", "value"};

void sources_begin(struct sources *sources)
{
    const char *mode = config_string(sources->chore->topic->config, TOPIC_ICEBERG_MODE);
    CHECK(row_mode_parse(slice_from_string(mode), &sources->bare.mode));
}

void sources_free(struct sources *sources)
{
    VECTOR_FOR_EACH (named, &sources->named)
        schema_release(named->schema);
    VECTOR_FREE(&sources->named);
}

static void hold(struct sources *sources, int64_t id, struct cached_schema *schema)
{
    VECTOR_PUSH(&sources->named, (struct named_schema){id, schema});
    sources->size += schema != NULL ? schema->arena.used : 0;
}

static enum status find_by_id(struct sources *sources, uint32_t id, struct cached_schema **schema)
{
    VECTOR_FOR_EACH (named, &sources->named) {
        *schema = named->schema;
        if (named->id == id)
            return STATUS_OK;
    }
    *schema = NULL;
    const enum status status = schema_by_id(sources->chore, (int32_t)id, schema);
    if (status != STATUS_NOT_FOUND)
        TRY(status);
    hold(sources, id, *schema);
    return STATUS_OK;
}

static enum status resolve_framed(struct sources *sources, size_t side, struct slice *data,
                                  struct field_schema *schema)
{
    struct error *error = &sources->chore->error;
    if (data->size < FRAMING_SIZE || data->data[0] != 0)
        return FAIL(error, STATUS_INVALID,
                    "its %s does not begin with a zero byte and a schema's id", side_names[side]);
    const uint32_t id = load_be32(data->data + 1);
    struct cached_schema *found = NULL;
    TRY(find_by_id(sources, id, &found));
    if (found == NULL)
        return FAIL(error, STATUS_INVALID,
                    "its %s names schema %d, which the registry lacks or cannot parse",
                    side_names[side], (int32_t)id);
    *data = slice_make(data->data + FRAMING_SIZE, data->size - FRAMING_SIZE);
    return field_schema_of_payload(found->model, data, schema, error) == STATUS_OK ? STATUS_OK
                                                                                   : STATUS_INVALID;
}

static struct slice subject_of(const struct chore *chore, size_t side,
                               const struct field_mode *mode, struct writer *usual)
{
    write_format(usual, "%.*s-%s", SLICE_PRINT(chore->topic->name), side_names[side]);
    return slice_is_null(mode->subject) ? writer_slice(usual) : mode->subject;
}

static enum status find_latest(struct sources *sources, size_t side, const struct field_mode *mode)
{
    struct chore *chore = sources->chore;
    AUTO(writer_free) struct writer usual = {0};
    struct cached_schema *found = NULL;
    TRY(schema_by_subject(chore, &sources->outlet->latest[side],
                          subject_of(chore, side, mode, &usual), &found));
    hold(sources, OF_SUBJECT, found);
    return field_schema_of_name(found->model, mode->protobuf_name, &sources->latest[side],
                                &chore->error) == STATUS_OK
               ? STATUS_OK
               : STATUS_NOT_FOUND;
}

static enum status resolve(struct sources *sources, size_t side, const struct field_mode *mode,
                           struct slice *data, struct field_schema *schema)
{
    if (mode->coding < CODING_SCHEMA_ID_PREFIX || slice_is_null(*data))
        return STATUS_OK;
    if (mode->coding == CODING_SCHEMA_ID_PREFIX)
        return resolve_framed(sources, side, data, schema);
    if (sources->latest[side].model == NULL)
        TRY(find_latest(sources, side, mode));
    *schema = sources->latest[side];
    return STATUS_OK;
}

enum status sources_resolve(struct sources *sources, struct record *record,
                            struct row_source *source)
{
    *source = sources->bare;
    TRY(resolve(sources, 0, &source->mode.key, &record->key, &source->key));
    return resolve(sources, 1, &source->mode.value, &record->value, &source->value);
}

static enum status find_earlier(struct sources *sources, size_t side, const struct field_mode *mode)
{
    const size_t count = sources->earlier_counts[side];
    AUTO(writer_free) struct writer usual = {0};
    struct cached_schema *found = NULL;
    struct field_schema schema = {0};
    const enum status status = schema_by_age(
        sources->chore, subject_of(sources->chore, side, mode, &usual), count + 1, &found);
    if (status != STATUS_NOT_FOUND) {
        TRY(status);
        hold(sources, OF_SUBJECT, found);
        if (field_schema_of_name(found->model, mode->protobuf_name, &schema, NULL) != STATUS_OK)
            schema.model = NULL;
    }
    sources->earlier[side][sources->earlier_counts[side]++] = schema;
    return STATUS_OK;
}

enum status sources_guess(struct sources *sources, size_t side, size_t age,
                          struct row_source *source)
{
    const struct field_mode *mode = side == 0 ? &source->mode.key : &source->mode.value;
    struct field_schema *schema = side == 0 ? &source->key : &source->value;
    if (mode->coding <= CODING_SCHEMA_ID_PREFIX || schema->model == NULL ||
        age > EARLIER_VERSIONS_MAX)
        return STATUS_NOT_FOUND;
    if (age > sources->earlier_counts[side])
        TRY(find_earlier(sources, side, mode));
    *schema = sources->earlier[side][age - 1];
    source->is_guessed = true;
    return schema->model != NULL ? STATUS_OK : STATUS_NOT_FOUND;
}

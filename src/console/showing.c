#include "src/console/showing.h"

#include "src/base/utf8.h"

enum {
    SHOWN_TEXT_MAX = 32 << 10,
    SHOWN_BYTES_MAX = 4 << 10,
    SEARCHED_PIECE_SIZE = 64 << 10,
};

bool viewer_has_room(const struct viewer *viewer)
{
    return viewer->schema_count == 0 ||
           (viewer->schema_count + 2 <= SHOWN_SCHEMAS_MAX &&
            viewer->call->arena->used < shard_memory_budget(viewer->call->cluster->shard) / 256);
}

static const struct known_schema *find_schema(struct viewer *viewer, int32_t id)
{
    for (size_t number = 0; number < viewer->schema_count; number++)
        if (viewer->schemas[number].id == id)
            return &viewer->schemas[number];
    CHECK(viewer->schema_count < SHOWN_SCHEMAS_MAX);
    struct known_schema *known = &viewer->schemas[viewer->schema_count++];
    *known = (struct known_schema){id};
    struct error error;
    const int status = console_find_schema(viewer->call, viewer->topic, id, &known->model, &error);
    if (status != 200)
        known->model = NULL;
    if (status != 200 && status != 404)
        known->fault = arena_copy(viewer->call->arena, slice_from_string(error.message));
    return known;
}

struct view view_make(struct viewer *viewer, struct slice bytes)
{
    struct view view = {bytes};
    if (bytes.size < FRAMING_SIZE || bytes.data[0] != 0 || (int32_t)load_be32(bytes.data + 1) <= 0)
        return view;
    const struct known_schema *known = find_schema(viewer, (int32_t)load_be32(bytes.data + 1));
    const struct slice payload = slice_make(bytes.data + FRAMING_SIZE, bytes.size - FRAMING_SIZE);
    struct effort effort = console_effort(viewer->call);
    view.schema_id = known->id;
    if (known->model == NULL)
        error_set(&view.fault, "%.*s", SLICE_PRINT(known->fault));
    else if (known->model->format->decode(known->model, payload, &effort, &view.decoded,
                                          &view.fault) == STATUS_OK)
        view.model = known->model;
    return view;
}

void view_free(struct view *view)
{
    writer_free(&view->decoded);
}

static struct slice contents_of(const struct view *view)
{
    return view->model != NULL ? writer_slice(&view->decoded) : view->bytes;
}

void write_lower_case(struct writer *lower, struct slice text)
{
    uint8_t *letters = writer_extend(lower, text.size);
    for (size_t place = 0; place < text.size; place++) {
        const uint8_t letter = text.data[place];
        letters[place] = letter >= 'A' && letter <= 'Z' ? letter | 0x20 : letter;
    }
}

bool view_contains(const struct view *view, struct slice wanted, struct fiber *fiber)
{
    const struct slice text = contents_of(view);
    AUTO(writer_free) struct writer piece = {0};
    for (size_t start = 0; start + wanted.size <= text.size; start += SEARCHED_PIECE_SIZE) {
        piece.size = 0;
        write_lower_case(&piece,
                         slice_make(text.data + start,
                                    MIN(text.size - start, SEARCHED_PIECE_SIZE + wanted.size)));
        if (memmem(piece.data, piece.size, wanted.data, wanted.size) != NULL)
            return true;
        fiber_yield_if_due(fiber);
    }
    return false;
}

/* The whole characters that are shown of it, or null where those are no readable text. */
static struct slice readable_start(struct slice text, bool is_known_text)
{
    size_t size = 0;
    while (size < MIN(text.size, SHOWN_TEXT_MAX)) {
        const uint8_t first = text.data[size];
        const size_t step = utf8_character_size(slice_make(text.data + size, text.size - size));
        const bool is_control = first < ' ' && first != '\t' && first != '\n' && first != '\r';
        if (!is_known_text && (step == 0 || is_control))
            return SLICE_NULL;
        size += MAX(step, 1);
    }
    return slice_make(text.data, size);
}

static json_t *hexadecimal(struct slice bytes)
{
    static const char digits[] = "0123456789abcdef";
    AUTO(writer_free) struct writer text = {0};
    for (size_t place = 0; place < bytes.size; place++) {
        if (place > 0)
            write_u8(&text, ' ');
        write_u8(&text, digits[bytes.data[place] >> 4]);
        write_u8(&text, digits[bytes.data[place] & 15]);
    }
    return json_text(writer_slice(&text));
}

json_t *view_describe(const struct view *view)
{
    static const char *const formats[] = {
        [SCHEMA_AVRO] = "avro", [SCHEMA_PROTOBUF] = "protobuf", [SCHEMA_JSON] = "json"};
    if (slice_is_null(view->bytes))
        return json_null();
    const struct slice contents = contents_of(view);
    const struct slice text = readable_start(contents, view->model != NULL);
    const bool is_text = !slice_is_null(text);
    const struct slice shown =
        is_text ? text : slice_make(contents.data, MIN(contents.size, SHOWN_BYTES_MAX));
    const char *plain_format = is_text ? "text" : "hex";
    json_t *described =
        json_pack("{ss so sI sb}", "format",
                  view->model != NULL ? formats[view->model->format->type] : plain_format, "text",
                  is_text ? json_text(shown) : hexadecimal(shown), "size",
                  (json_int_t)view->bytes.size, "is_cut", shown.size < contents.size);
    if (view->model != NULL)
        json_object_set_new(described, "schema_id", json_integer(view->schema_id));
    else if (view->fault.message[0] != '\0')
        json_object_set_new(described, "fault", json_text(slice_from_string(view->fault.message)));
    return described;
}

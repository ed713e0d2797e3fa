#include "src/avro/cursor.h"

#include <inttypes.h>

#include "src/avro/internal.h"
#include "src/base/utf8.h"

void avro_cursor_open(struct avro_cursor *cursor, const struct avro_type *type, struct slice bytes,
                      struct effort *effort)
{
    /* The levels are set as they are entered. */
    cursor->is_done = false;
    cursor->root = type;
    cursor->effort = effort;
    cursor->reader = reader_make(bytes);
    cursor->size = bytes.size;
    cursor->items_left = bytes.size + AVRO_EMPTY_ITEMS_MAX;
    cursor->depth = 0;
}

static enum status check_reader(const struct avro_cursor *cursor, struct error *error)
{
    return cursor->reader.failed
               ? FAIL(error, STATUS_INVALID, "the payload ends too soon, or a number never does")
               : STATUS_OK;
}

/* Most lengths and branches take one byte. */
static inline int64_t read_number(struct reader *reader)
{
    if (reader->left == 0 || *reader->next >= 0x80)
        return read_zigzag(reader);
    const uint8_t byte = read_u8(reader);
    return (byte >> 1) ^ -(byte & 1);
}

static enum status read_bounded(struct avro_cursor *cursor, const char *what, int64_t least,
                                int64_t most, int64_t *number, struct error *error)
{
    *number = read_number(&cursor->reader);
    TRY(check_reader(cursor, error));
    if (*number < least || *number > most)
        return FAIL(error, STATUS_INVALID,
                    "%s is %" PRId64 ", and not from %" PRId64 " to %" PRId64, what, *number, least,
                    most);
    return STATUS_OK;
}

static bool is_ascii(struct slice text)
{
    uint64_t bits = text.size >= 8 ? load_le64(text.data + text.size - 8) : 0;
    for (size_t at = 0; at + 8 <= text.size; at += 8)
        bits |= load_le64(text.data + at);
    for (size_t at = 0; text.size < 8 && at < text.size; at++)
        bits |= text.data[at];
    return (bits & 0x8080808080808080) == 0;
}

static enum status read_sequence(struct avro_cursor *cursor, bool is_text, struct slice *bytes,
                                 struct error *error)
{
    int64_t size = 0;
    TRY(read_bounded(cursor, "a length", 0, INT32_MAX, &size, error));
    *bytes = read_bytes(&cursor->reader, (uint64_t)size);
    is_text = is_text && !is_ascii(*bytes);
    for (size_t at = 0, step = 0; is_text && at < bytes->size; at += step) {
        step = bytes->data[at] < 0x80
                   ? 1
                   : utf8_character_size(slice_make(bytes->data + at, bytes->size - at));
        if (step == 0)
            return FAIL(error, STATUS_INVALID, "a string is not UTF-8");
    }
    return check_reader(cursor, error);
}

static double read_real(struct reader *reader, enum avro_kind kind)
{
    return kind == AVRO_FLOAT ? __builtin_bit_cast(float, read_le32(reader))
                              : __builtin_bit_cast(double, read_le64(reader));
}

static enum status enter(struct avro_cursor *cursor, const struct avro_piece *piece,
                         struct error *error)
{
    if (cursor->depth == MODEL_DEPTH_MAX)
        return FAIL(error, STATUS_TOO_LARGE, "the value is nested more than %d deep",
                    MODEL_DEPTH_MAX);
    cursor->levels[cursor->depth++] = (struct avro_level){piece->type, piece->choice};
    return STATUS_OK;
}

static enum status read_value(struct avro_cursor *cursor, const struct avro_type *type,
                              struct avro_piece *piece, struct error *error)
{
    const int64_t last_member = (int64_t)type->members.count - 1;
    int64_t branch = 0;
    piece->type = type;
    switch (type->kind) {
    case AVRO_NULL:
        break;
    case AVRO_BOOLEAN:
        piece->integer = read_u8(&cursor->reader);
        if (piece->integer > 1)
            return FAIL(error, STATUS_INVALID, "a boolean is neither 0 nor 1");
        break;
    case AVRO_INT:
        return read_bounded(cursor, "an int", INT32_MIN, INT32_MAX, &piece->integer, error);
    case AVRO_LONG:
        piece->integer = read_zigzag(&cursor->reader);
        break;
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        piece->real = read_real(&cursor->reader, type->kind);
        break;
    case AVRO_BYTES:
    case AVRO_STRING:
        return read_sequence(cursor, type->kind == AVRO_STRING, &piece->bytes, error);
    case AVRO_FIXED:
        piece->bytes = read_bytes(&cursor->reader, type->size);
        break;
    case AVRO_ENUM:
        TRY(read_bounded(cursor, "a symbol's number", 0, last_member, &piece->integer, error));
        piece->bytes = type->members.items[piece->integer];
        break;
    case AVRO_UNION:
        TRY(read_bounded(cursor, "a branch's number", 0, last_member, &branch, error));
        piece->choice = type;
        return read_value(cursor, type->branches[branch], piece, error);
    case AVRO_RECORD:
    case AVRO_ARRAY:
    case AVRO_MAP:
        return enter(cursor, piece, error);
    }
    return check_reader(cursor, error);
}

/* A negative count is followed by the block's size, which only helps to skip it. */
static enum status begin_block(struct avro_cursor *cursor, struct avro_level *level,
                               struct error *error)
{
    const int64_t count = read_zigzag(&cursor->reader);
    level->left_in_block = count < 0 ? 0 - (uint64_t)count : (uint64_t)count;
    if (level->left_in_block > cursor->items_left)
        return FAIL(error, STATUS_INVALID,
                    "a block has %" PRIu64 " items, too many for the payload",
                    level->left_in_block);
    cursor->items_left -= level->left_in_block;
    return count < 0 ? read_bounded(cursor, "a block's size", 0, (int64_t)cursor->reader.left,
                                    &(int64_t){0}, error)
                     : check_reader(cursor, error);
}

static enum status read_within(struct avro_cursor *cursor, struct avro_level *level,
                               struct avro_piece *piece, struct error *error)
{
    const struct avro_type *type = level->type;
    const bool is_record = type->kind == AVRO_RECORD;
    if (!is_record && level->left_in_block == 0)
        TRY(begin_block(cursor, level, error));
    if (is_record ? level->begun_count == type->members.count : level->left_in_block == 0) {
        *piece = (struct avro_piece){type, level->choice, .is_end = true};
        cursor->depth--;
        return STATUS_OK;
    }
    piece->is_first = level->begun_count++ == 0;
    if (is_record) {
        piece->field = &type->fields[level->begun_count - 1];
        return read_value(cursor, piece->field->type, piece, error);
    }
    level->left_in_block--;
    if (type->kind == AVRO_MAP)
        TRY(read_sequence(cursor, true, &piece->key, error));
    return read_value(cursor, type->items, piece, error);
}

static void tell_place(const struct avro_cursor *cursor, size_t offset, struct error *error)
{
    for (size_t depth = cursor->depth; depth-- > 0;) {
        const struct avro_level *level = &cursor->levels[depth];
        if (level->type->kind == AVRO_RECORD && level->begun_count > 0) {
            error_prefix(error, "byte %zu, in the field '%s'", offset,
                         text_excerpt(level->type->fields[level->begun_count - 1].name).text);
            return;
        }
    }
    error_prefix(error, "byte %zu", offset);
}

enum status avro_cursor_next(struct avro_cursor *cursor, struct avro_piece *piece,
                             struct error *error)
{
    const size_t left = cursor->reader.left;
    *piece = (struct avro_piece){.is_first = true};
    const enum status status =
        cursor->depth > 0 ? read_within(cursor, &cursor->levels[cursor->depth - 1], piece, error)
                          : read_value(cursor, cursor->root, piece, error);
    if (status != STATUS_OK) {
        tell_place(cursor, cursor->size - left, error);
        return status;
    }
    if (cursor->depth == 0 && cursor->reader.left > 0)
        return FAIL(error, STATUS_INVALID, "the value ends after %zu of the payload's %zu bytes",
                    cursor->size - cursor->reader.left, cursor->size);
    cursor->is_done = cursor->depth == 0;
    return spend(cursor->effort, 1, error);
}

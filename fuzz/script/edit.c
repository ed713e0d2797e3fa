#include "fuzz/script/edit.h"

#include "src/base/reader.h"

uint64_t extreme_number(uint64_t choice)
{
    static const uint8_t powers[] = {0, 0, 1, 7, 8, 12, 15, 16, 20, 30, 31, 31, 32, 62, 63, 63};
    const uint64_t number = (UINT64_C(1) << powers[choice % 16]) - (choice >> 4 & 3) % 3;
    return choice & 64 ? 0 - number : number;
}

struct edit edit_decode(struct slice bytes)
{
    struct reader reader = reader_make(bytes);
    struct edit edit = {read_u8(&reader) % EDIT_KIND_COUNT};
    edit.subject = read_be16(&reader);
    edit.position = read_be32(&reader);
    edit.value = reader.left > 0 ? read_bytes(&reader, reader.left) : SLICE_LITERAL("\0");
    return edit;
}

void edit_draw(struct random *random, struct writer *bytes)
{
    write_u8(bytes, (uint8_t)random_below(random, random_one_in(random, 4) ? EDIT_KIND_COUNT
                                                                           : EDIT_INSERT));
    write_be16(bytes, (uint16_t)random_next(random));
    write_be32(bytes, (uint32_t)random_next(random));
    if (random_one_in(random, 5))
        write_be64(bytes, extreme_number(random_next(random)));
    else if (random_one_in(random, 4))
        write_le64(bytes, extreme_number(random_next(random)));
    else
        write_u8(bytes, (uint8_t)random_below(random, random_one_in(random, 3) ? 16 : 256));
}

/* Takes what the edit replaces off `rest`, and appends what it puts there. */
static void replace(const struct edit *edit, struct reader *rest, struct writer *edited)
{
    const uint8_t first = edit->value.data[0];
    const size_t size = MIN(edit->value.size, rest->left);
    switch (edit->kind) {
    case EDIT_OVERWRITE:
        write_bytes(edited, slice_make(edit->value.data, read_bytes(rest, size).size));
        break;
    case EDIT_FLIP:
        write_u8(edited, read_u8(rest) ^ 1 << first % 8);
        break;
    case EDIT_NUDGE:
        write_u8(edited, read_u8(rest) + (first & 1 ? 1 : -1) * (1 + (first >> 1 & 1)));
        break;
    case EDIT_VARINT:
        read_varint(rest);
        write_varint(edited, extreme_number(first));
        break;
    case EDIT_INSERT:
        write_bytes(edited, edit->value);
        break;
    case EDIT_REMOVE:
        read_bytes(rest, size);
        break;
    default:
        read_bytes(rest, rest->left);
    }
}

void edit_apply(const struct edit *edit, struct writer *bytes)
{
    struct reader rest = reader_make(writer_slice(bytes));
    struct writer edited = {0};
    write_bytes(&edited, read_bytes(&rest, edit->position % MAX(bytes->size, 1)));
    replace(edit, &rest, &edited);
    write_bytes(&edited, read_bytes(&rest, rest.left));
    writer_free(bytes);
    *bytes = edited;
}

void edit_apply_in_place(const struct edit *edit, uint8_t *bytes, size_t size)
{
    AUTO(writer_free) struct writer copy = {0};
    write_bytes(&copy, slice_make(bytes, size));
    edit_apply(edit, &copy);
    memset(bytes, 0, size);
    memcpy(bytes, writer_slice(&copy).data, MIN(size, copy.size));
}

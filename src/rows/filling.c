#include <stdarg.h>
#include <stdio.h>

#include "src/base/utf8.h"
#include "src/config/text.h"
#include "src/protobuf/index.h"
#include "src/rows/mold.h"

enum {
    FIRST_ENTRY_CAPACITY = 4,
    /* Up to this many, comparing all pairs of keys costs less than an index. */
    FEW_KEYS = 16,
    STEPS_PER_INDEXED_KEY = 8,
    /* Of text between two chances to pause. */
    TEXT_PIECE_SIZE = 32 << 10,
};

enum status filling_refuse(struct filling *filling, const struct mold *mold, const char *format,
                           ...)
{
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    return FAIL(filling->error, STATUS_INVALID, "the field '%s' %s", text_excerpt(mold->name).text,
                cause.message);
}

struct datum *fill_struct(struct filling *filling, const struct mold *mold, struct datum *target)
{
    *target = (struct datum){true, .items = ARENA_ARRAY(filling->arena, struct datum, mold->width)};
    if (mold->is_marker)
        target->items[VECTOR_LAST(&mold->children).place] = datum_integer(true);
    return target->items;
}

enum status fill_entry(struct filling *filling, const struct mold *mold, struct datum *target,
                       struct datum **entry)
{
    /* Even a null entry gives each column within it a level. */
    TRY(filling_spend(filling, mold->weight));
    const size_t count = target->count;
    if (count == 0 || (count >= FIRST_ENTRY_CAPACITY && (count & (count - 1)) == 0)) {
        struct datum *items = ARENA_ARRAY(filling->arena, struct datum,
                                          MAX(2 * count, FIRST_ENTRY_CAPACITY) * mold->width);
        if (count > 0)
            memcpy(items, target->items, count * mold->width * sizeof *items);
        target->items = items;
    }
    *entry = &target->items[(size_t)target->count++ * mold->width];
    return STATUS_OK;
}

static struct slice key_of(const struct mold *mold, const struct datum *entry)
{
    return mold->children.items[0].type.kind == COLUMN_STRING ? datum_slice(entry)
                                                              : SLICE_OF(entry->integer);
}

static struct datum *find_entry(const struct mold *mold, struct datum *first, struct datum *last)
{
    for (struct datum *entry = first; entry < last; entry += 2)
        if (slice_equal(key_of(mold, entry), key_of(mold, last)))
            return entry;
    return NULL;
}

enum status drop_repeated_keys(struct filling *filling, const struct mold *mold, struct datum *map)
{
    const size_t count = map->count;
    struct proto_index index = {0};
    map->count = 0;
    for (size_t place = 0; place < count; place++) {
        struct datum *entry = &map->items[2 * (size_t)map->count];
        memmove(entry, &map->items[2 * place], 2 * sizeof *entry);
        TRY(filling_spend(filling, count > FEW_KEYS ? STEPS_PER_INDEXED_KEY : 1));
        struct datum *earlier =
            count > FEW_KEYS ? proto_index_add(&index, filling->arena, key_of(mold, entry), entry)
                             : find_entry(mold, map->items, entry);
        if (earlier != NULL)
            earlier[1] = entry[1];
        else
            map->count++;
    }
    return STATUS_OK;
}

/* The size of the whole characters that the text begins with, up to about one piece. */
static size_t sound_size(struct slice text)
{
    const size_t end = MIN(text.size, TEXT_PIECE_SIZE);
    size_t place = 0;
    for (size_t size = 1; place < end && size > 0; place += size) {
        if (end - place >= 8 && (load_le64(text.data + place) & 0x8080808080808080) == 0)
            size = 8;
        else if (text.data[place] < 0x80)
            size = 1;
        else
            size = utf8_character_size(slice_make(text.data + place, text.size - place));
    }
    return place;
}

/* Takes sound characters off the text. It only pauses, so that any record can be a dead letter. */
static struct slice take_sound(struct filling *filling, struct slice *text)
{
    const struct slice sound = slice_make(text->data, sound_size(*text));
    *text = slice_make(text->data + sound.size, text->size - sound.size);
    const bool is_within_limit __attribute__((unused)) =
        effort_spend(filling->effort, 1 + sound.size / 128);
    return sound;
}

bool text_is_utf8(struct filling *filling, struct slice text)
{
    while (text.size > 0)
        if (take_sound(filling, &text).size == 0)
            return false;
    return true;
}

/* Gives the size. With NULL it only measures. */
static size_t mend(struct filling *filling, struct slice text, uint8_t *mended)
{
    size_t size = 0;
    while (text.size > 0) {
        struct slice piece = take_sound(filling, &text);
        if (piece.size == 0) {
            piece = SLICE_LITERAL("\xEF\xBF\xBD");
            text = slice_make(text.data + 1, text.size - 1);
        }
        if (mended != NULL)
            memcpy(mended + size, piece.data, piece.size);
        size += piece.size;
    }
    return size;
}

struct datum mended_text(struct filling *filling, struct slice text)
{
    if (text_is_utf8(filling, text))
        return datum_bytes(text);
    const size_t steps = filling->effort->steps;
    uint8_t *mended = arena_allocate(filling->arena, mend(filling, text, NULL));
    const size_t size = mend(filling, text, mended);
    filling->effort->steps = steps;
    return datum_bytes(slice_make(mended, size));
}

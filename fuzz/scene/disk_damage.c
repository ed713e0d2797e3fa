/* A CRC is linear, so one that also covers a secret or a position is mended without knowing those:
 * it changes by as much as the CRC of the edited bytes does. */
#include "fuzz/scene/disk_image.h"
#include "src/base/crc32c.h"
#include "src/record/batch.h"
#include "src/storage/change.h"
#include "src/storage/entry.h"
#include "src/storage/round.h"

enum {
    CHECKSUM_SIZE = 4,
    ENTRY_PAYLOAD_CHECKSUM_POSITION = 6,
    ENTRY_CHECKED_SIZE = ENTRY_HEADER_SIZE - CHECKSUM_SIZE,
    ROUND_CHECKED_SIZE = ROUND_HEADER_SIZE - CHECKSUM_SIZE,
    /* Beyond this a payload is only filling. */
    PAYLOAD_FRONT_SIZE = 400,
};

/* An entry or a round. */
struct part {
    struct disk_file *file;
    uint8_t *start;
};

typedef VECTOR(struct part) parts;

static bool is_named(const struct disk_file *file, const char *part_of_name)
{
    return strstr((const char *)file->path.data, part_of_name) != NULL;
}

static struct disk_file *pick_file(struct disk_image *image, const char *name, size_t choice)
{
    size_t count = 0;
    VECTOR_FOR_EACH (file, &image->files)
        count += is_named(file, name);
    choice %= MAX(count, 1);
    VECTOR_FOR_EACH (file, &image->files)
        if (is_named(file, name) && choice-- == 0)
            return file;
    return NULL;
}

static size_t used_size(const struct writer *bytes)
{
    size_t size = bytes->size;
    while (size > 0 && bytes->data[size - 1] == 0)
        size--;
    return size;
}

static void damage_bytes(struct disk_file *file, struct edit edit)
{
    edit.position %= used_size(&file->bytes) + 1;
    edit_apply(&edit, &file->bytes);
}

static void damage_block(struct disk_file *file, const struct edit *edit)
{
    const size_t count =
        MIN(used_size(&file->bytes) / IO_BLOCK_SIZE + 1, file->bytes.size / IO_BLOCK_SIZE);
    if (count == 0)
        return;
    uint8_t *block = file->bytes.data + edit->position % count * IO_BLOCK_SIZE;
    if (edit->kind == EDIT_OVERWRITE)
        memmove(block, file->bytes.data + edit->value.data[0] % count * IO_BLOCK_SIZE,
                IO_BLOCK_SIZE);
    else
        memset(block, 0, IO_BLOCK_SIZE);
}

static void damage_identity(struct writer *text, const struct edit *edit)
{
    text->size -= MIN(text->size, strlen("checksum 01234567\n"));
    edit_apply(edit, text);
    write_format(text, "checksum %08x\n", crc32c(writer_slice(text)));
}

static void damage_sealed(struct disk_file *file, const struct edit *edit)
{
    if (file == NULL)
        return;
    file->bytes.size -= MIN(file->bytes.size, CHECKSUM_SIZE);
    edit_apply(edit, &file->bytes);
    write_le32(&file->bytes, crc32c(writer_slice(&file->bytes)));
}

static void find_rounds(struct disk_file *file, parts *found)
{
    for (size_t start = 0; start + IO_BLOCK_SIZE <= file->bytes.size; start += IO_BLOCK_SIZE) {
        struct round_header header;
        if (round_peek(file->bytes.data + start, ROUND_FRONT, &header) &&
            header.contents_size > 0 &&
            start + round_size(header.contents_size, header.data_size) <= file->bytes.size)
            VECTOR_PUSH(found, (struct part){file, file->bytes.data + start});
    }
}

static struct round_header header_of(const uint8_t *round)
{
    struct round_header header;
    round_peek(round, ROUND_FRONT, &header);
    return header;
}

static uint32_t round_checksum(const uint8_t *round)
{
    return crc32c_extend(crc32c(slice_make(round, ROUND_CHECKED_SIZE)),
                         slice_make(round + ROUND_HEADER_SIZE, header_of(round).contents_size));
}

/* The front copy is read first, so the back one can stay as it was. */
static void mend_round(uint8_t *round, uint32_t checksum_before)
{
    uint8_t *stored = round + ROUND_CHECKED_SIZE;
    store_le32(stored, load_le32(stored) ^ checksum_before ^ round_checksum(round));
}

static void damage_round(uint8_t *round, const struct edit *edit)
{
    const uint32_t before = round_checksum(round);
    edit_apply_in_place(edit, round + ROUND_HEADER_SIZE, header_of(round).contents_size);
    mend_round(round, before);
}

/* A change that has data ends with the data's checksum. */
static void mend_round_data(uint8_t *round)
{
    const struct round_header header = header_of(round);
    const uint32_t before = round_checksum(round);
    struct reader contents =
        reader_make(slice_make(round + ROUND_HEADER_SIZE, header.contents_size));
    struct reader data =
        reader_make(slice_make(round + round_front_size(header.contents_size), header.data_size));
    while (contents.left > 0) {
        const struct change change = change_decode(&contents);
        const struct slice bytes = read_bytes(&data, change.data_size);
        if (!contents.failed && bytes.size > 0)
            store_le32((uint8_t *)contents.next - CHECKSUM_SIZE, crc32c(bytes));
    }
    mend_round(round, before);
}

static void find_entries(struct disk_file *file, parts *found)
{
    for (size_t start = 0; start + ENTRY_HEADER_SIZE <= file->bytes.size; start++) {
        uint8_t *header = memchr(file->bytes.data + start, ENTRY_MARKER,
                                 file->bytes.size - start - ENTRY_HEADER_SIZE + 1);
        if (header == NULL)
            return;
        start = (size_t)(header - file->bytes.data);
        struct log_entry entry;
        uint32_t checksum = 0;
        entry_decode(header, &entry, &checksum);
        if (entry.index > 0 && entry.size <= file->bytes.size - start - ENTRY_HEADER_SIZE &&
            crc32c(slice_make(header + ENTRY_HEADER_SIZE, entry.size)) == checksum)
            VECTOR_PUSH(found, (struct part){file, header});
    }
}

static void damage_payload(uint8_t *header, const struct edit *edit)
{
    struct log_entry entry;
    uint32_t checksum = 0;
    entry_decode(header, &entry, &checksum);
    uint8_t *bytes = header + ENTRY_HEADER_SIZE;
    const struct slice payload = {bytes, entry.size};
    const bool is_batch = payload.size >= BATCH_HEADER_SIZE && batch_checksum_matches(payload);
    edit_apply_in_place(edit, bytes, MIN(payload.size, PAYLOAD_FRONT_SIZE));
    if (is_batch) {
        const uint32_t length = load_be32(bytes + BATCH_PREFIX_SIZE - sizeof length);
        batch_stamp_checksum(bytes, batch_body(payload));
        store_be32(bytes + BATCH_PREFIX_SIZE - sizeof length, length);
    }
    store_le32(header + ENTRY_PAYLOAD_CHECKSUM_POSITION, crc32c(payload));
}

static void damage_entry(struct part entry, enum damage damage, const struct edit *edit)
{
    const struct slice checked = {entry.start, ENTRY_CHECKED_SIZE};
    const uint32_t rest = load_le32(entry.start + ENTRY_CHECKED_SIZE) ^ crc32c(checked);
    if (damage == DAMAGE_ENTRY_HEADER)
        edit_apply_in_place(edit, entry.start, ENTRY_CHECKED_SIZE);
    else
        damage_payload(entry.start, edit);
    store_le32(entry.start + ENTRY_CHECKED_SIZE, rest ^ crc32c(checked));
    parts rounds = {0};
    find_rounds(entry.file, &rounds);
    const size_t before = VECTOR_COUNT_WHILE(&rounds, round, round->start < entry.start);
    if (before > 0)
        mend_round_data(rounds.items[before - 1].start);
    VECTOR_FREE(&rounds);
}

static void damage_part(struct disk_image *image, enum damage damage, const struct edit *edit)
{
    parts found = {0};
    VECTOR_FOR_EACH (file, &image->files)
        (damage == DAMAGE_ROUND ? find_rounds : find_entries)(file, &found);
    if (found.count > 0 && damage == DAMAGE_ROUND)
        damage_round(found.items[edit->subject % found.count].start, edit);
    else if (found.count > 0)
        damage_entry(found.items[edit->subject % found.count], damage, edit);
    VECTOR_FREE(&found);
}

void disk_image_damage(struct disk_image *image, enum damage damage, const struct edit *edit)
{
    struct disk_file *any = pick_file(image, "", edit->subject);
    switch (damage) {
    case DAMAGE_BYTES:
        damage_bytes(any, *edit);
        break;
    case DAMAGE_BLOCK:
        damage_block(any, edit);
        break;
    case DAMAGE_LOSS:
        any->is_lost = true;
        break;
    case DAMAGE_IDENTITY:
        damage_identity(&pick_file(image, "identity", 0)->bytes, edit);
        break;
    case DAMAGE_CHECKPOINT:
        damage_sealed(pick_file(image, "checkpoint.1", edit->subject), edit);
        damage_sealed(pick_file(image, "checkpoint.2", edit->subject), edit);
        break;
    case DAMAGE_INDEX:
        damage_sealed(pick_file(image, ".index", edit->subject), edit);
        break;
    default:
        damage_part(image, damage, edit);
    }
}

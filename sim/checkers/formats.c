#include "sim/checkers/formats.h"

#include <inttypes.h>
#include <stdlib.h>

#include "sim/bucket/objects.h"
#include "src/base/crc32c.h"

enum {
    VERSION = 1,
    UUID_TEXT_SIZE = 36,
    KAFKA_HEADER_SIZE = 61,
};

#define READ_ARRAY(arena, reader, array)                                                           \
    ((array)->count = read_count(reader),                                                          \
     (array)->items = arena_allocate(arena, ((array)->count + 1) * sizeof *(array)->items))

struct parsed_key parse_key(struct slice key)
{
    const struct slice prefix = SLICE_LITERAL("partitions/");
    struct parsed_key parsed = {KEY_OTHER};
    if (slice_has_prefix(key, SLICE_LITERAL("batches/")))
        return (struct parsed_key){KEY_BUNDLE};
    if (slice_has_prefix(key, SLICE_LITERAL("topics/")) &&
        key.size > prefix.size + UUID_TEXT_SIZE &&
        uuid_parse(slice_make(key.data + strlen("topics/"), UUID_TEXT_SIZE), &parsed.archive.id))
        parsed.kind = KEY_DESCRIPTOR;
    if (!slice_has_prefix(key, prefix) || key.size <= prefix.size + UUID_TEXT_SIZE ||
        !uuid_parse(slice_make(key.data + prefix.size, UUID_TEXT_SIZE), &parsed.archive.id))
        return parsed;
    char *rest = NULL;
    parsed.archive.partition =
        (int32_t)strtol((const char *)key.data + prefix.size + UUID_TEXT_SIZE + 1, &rest, 10);
    parsed.kind =
        slice_has_prefix(slice_from_string(rest), SLICE_LITERAL("/heads/")) ? KEY_HEAD : KEY_PART;
    return parsed;
}

struct slice format_part_key(struct arena *arena, struct archive_name archive,
                             const struct listed_part *part)
{
    return arena_format(
        arena, "partitions/%s/%d/parts/%016" PRIx64 "-%016" PRIx64 "-%" PRIx64 "-%016" PRIx64 ".%u",
        uuid_format(archive.id).text, archive.partition, (uint64_t)part->start, (uint64_t)part->end,
        part->revision, part->nonce, part->level);
}

struct slice format_head_key(struct arena *arena, struct archive_name archive, uint64_t revision)
{
    return arena_format(arena, "partitions/%s/%d/heads/%016" PRIx64, uuid_format(archive.id).text,
                        archive.partition, ~revision);
}

static void read_label(struct reader *reader, const char *label)
{
    if (!slice_equal_string(read_bytes(reader, strlen(label)), label) || read_u8(reader) != VERSION)
        reader_fail(reader);
}

static void read_parts(struct arena *arena, struct reader *reader, listed_parts *parts)
{
    READ_ARRAY(arena, reader, parts);
    int64_t offset = (int64_t)read_varint(reader);
    VECTOR_FOR_EACH (part, parts) {
        part->level = read_u8(reader);
        part->start = offset;
        part->end = offset += (int64_t)read_varint(reader);
        part->revision = read_varint(reader);
        part->nonce = read_le64(reader);
        part->max_timestamp = read_zigzag(reader);
        read_zigzag(reader);
        part->size = read_varint(reader);
        part->table_size = read_varint(reader);
        part->table_checksum = read_le32(reader);
    }
}

/* It takes all that is left. */
static struct stored_manifest *read_manifest(struct arena *arena, struct reader *reader)
{
    struct stored_manifest *manifest = ARENA_NEW(arena, struct stored_manifest);
    struct reader whole = *reader;
    manifest->bytes = read_bytes(&whole, whole.left);
    read_label(reader, "");
    manifest->owner = read_uuid(reader);
    manifest->revision = read_varint(reader);
    manifest->start = (int64_t)read_varint(reader);
    manifest->end = (int64_t)read_varint(reader);
    manifest->size = read_varint(reader);
    manifest->segment_count = read_varint(reader);
    for (int compaction_field = 0; compaction_field < 3; compaction_field++)
        read_varint(reader);
    READ_ARRAY(arena, reader, &manifest->epochs);
    VECTOR_FOR_EACH (epoch, &manifest->epochs) {
        epoch->epoch = (int32_t)read_varint(reader);
        epoch->offset = (int64_t)read_varint(reader);
    }
    read_parts(arena, reader, &manifest->parts);
    return reader_is_done(reader) ? manifest : NULL;
}

struct stored_manifest *parse_head(struct arena *arena, struct slice bytes,
                                   struct archive_name archive)
{
    if (bytes.size < sizeof(uint32_t))
        return NULL;
    bytes.size -= sizeof(uint32_t);
    struct reader reader = reader_make(bytes);
    read_label(&reader, "WHED");
    if (crc32c(bytes) != load_le32(bytes.data + bytes.size) ||
        !uuid_equal(read_uuid(&reader), archive.id) ||
        read_varint(&reader) != (uint64_t)archive.partition)
        return NULL;
    return read_manifest(arena, &reader);
}

static struct reader open_table(struct slice table, const struct listed_part *part,
                                const char *label)
{
    struct reader reader = reader_make(table);
    if (table.size != part->table_size || crc32c(table) != part->table_checksum)
        reader_fail(&reader);
    read_label(&reader, label);
    return reader;
}

bool parse_page(struct arena *arena, struct slice bytes, const struct listed_part *page,
                listed_parts *parts)
{
    struct reader reader = open_table(bytes, page, "WPAG");
    read_parts(arena, &reader, parts);
    VECTOR_FOR_EACH (part, parts)
        if (part->level >= page->level || part->max_timestamp > page->max_timestamp)
            return false;
    return reader_is_done(&reader) && parts->count > 0 && parts->items->start == page->start &&
           VECTOR_LAST(parts).end == page->end;
}

bool parse_segment(struct arena *arena, struct slice bytes, const struct listed_part *part,
                   struct stored_segment *segment)
{
    struct reader object = reader_make(bytes);
    segment->batches = read_bytes(&object, part->size);
    struct reader chunks = reader_make(segment->batches);
    struct reader table = open_table(read_bytes(&object, object.left), part, "WSEG");
    for (size_t count = read_count(&table); count > 0; count--) {
        const struct slice chunk = read_bytes(&chunks, read_varint(&table));
        if (read_le32(&table) != crc32c(chunk))
            return false;
        read_zigzag(&table);
        read_zigzag(&table);
    }
    READ_ARRAY(arena, &table, &segment->aborts);
    VECTOR_FOR_EACH (listed, &segment->aborts) {
        listed->producer_id = read_zigzag(&table);
        listed->first_offset = read_zigzag(&table);
        listed->marker_offset = read_zigzag(&table);
    }
    return reader_is_done(&table) && reader_is_done(&chunks);
}

bool parse_placeholder(struct arena *arena, struct slice payload, struct stored_pointer *pointer)
{
    struct reader reader = reader_make(payload);
    read_bytes(&reader, KAFKA_HEADER_SIZE);
    read_label(&reader, "");
    const struct uuid cluster = read_uuid(&reader);
    pointer->stamp = (int64_t)read_le64(&reader);
    pointer->bundle_key =
        arena_format(arena, "batches/%s/%016" PRIx64 "-%016" PRIx64, uuid_format(cluster).text,
                     (uint64_t)pointer->stamp, read_le64(&reader));
    pointer->bundle_size = read_le32(&reader);
    pointer->bundle_checksum = read_le32(&reader);
    pointer->position = read_le32(&reader);
    return reader_is_done(&reader);
}

int64_t parse_decision(struct slice payload)
{
    struct reader reader = reader_make(payload);
    read_label(&reader, "");
    return read_zigzag(&reader);
}

struct stored_manifest *parse_archive_entry(struct arena *arena, struct slice payload)
{
    struct reader reader = reader_make(payload);
    read_label(&reader, "");
    read_zigzag(&reader);
    read_varint(&reader);
    return read_manifest(arena, &reader);
}

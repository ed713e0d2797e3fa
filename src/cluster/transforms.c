/* Transforms in commands, in the image and in its snapshot: the fields of each structure in order,
 * as varints and sized strings.
 *
 * A module is written before the command that names it. The image's module fence lies after the
 * last one that was deployed, and no command may name one below it. So whatever lies there unused
 * can be removed, however slow a deploy is. */
#include "src/cluster/transforms.h"

#include <inttypes.h>

#include "src/cluster/draft.h"
#include "src/cluster/plan.h"
#include "src/config/text.h"

enum {
    /* Opens their part of a snapshot, which has it only once there is something to say. */
    SNAPSHOT_TAG = 'T'
};

const struct transform *transform_retain(const struct transform *transform)
{
    atomic_fetch_add(&((struct transform *)transform)->references, 1);
    return transform;
}

void transform_release(const struct transform *published)
{
    struct transform *transform = (struct transform *)published;
    if (transform == NULL || atomic_fetch_sub(&transform->references, 1) > 1)
        return;
    arena_free(&transform->arena);
    memory_free(transform);
}

static size_t place_of(const struct image *image, struct slice name)
{
    return VECTOR_COUNT_WHILE(&image->transforms, item, slice_compare((*item)->name, name) < 0);
}

const struct transform *image_find_transform(const struct image *image, struct slice name)
{
    const size_t place = place_of(image, name);
    return place < image->transforms.count &&
                   slice_equal(image->transforms.items[place]->name, name)
               ? image->transforms.items[place]
               : NULL;
}

bool image_uses_module(const struct image *image, struct uuid id)
{
    VECTOR_FOR_EACH (transform, &image->transforms)
        if (uuid_equal((*transform)->module.id, id))
            return true;
    return false;
}

bool image_has_deleted_transform(const struct image *image, struct slice group_id)
{
    VECTOR_FOR_EACH (transform, &image->transforms)
        if (slice_equal((*transform)->group_id, group_id))
            return false;
    struct slice last = SLICE_NULL;
    while (!slice_is_null(group_id))
        last = text_split(&group_id, '.');
    int64_t first_index = 0;
    return !text_parse_integer(last, &first_index) || (uint64_t)first_index <= image->index;
}

void transform_encode(const struct transform *transform, struct writer *writer)
{
    write_sized(writer, transform->name);
    write_sized(writer, transform->input);
    write_varint(writer, transform->output_count);
    for (size_t number = 0; number < transform->output_count; number++)
        write_sized(writer, transform->outputs[number]);
    write_sized(writer, transform->environment);
    write_u8(writer, transform->compression);
    write_u8(writer, transform->is_exactly_once);
    write_u8(writer, transform->is_paused);
    write_bytes(writer, SLICE_OF(transform->module.id));
    write_zigzag(writer, transform->module.first_offset);
    write_zigzag(writer, transform->module.end_offset);
    write_varint(writer, transform->module.size);
    write_le32(writer, transform->module.checksum);
    write_bytes(writer, SLICE_OF(transform->id));
    write_bytes(writer, SLICE_OF(transform->input_id));
    write_varint(writer, transform->start_offsets.count);
    VECTOR_FOR_EACH (offset, &transform->start_offsets)
        write_zigzag(writer, *offset);
    write_varint(writer, transform->first_index);
    write_varint(writer, transform->revision);
}

static void check_settings(struct reader *reader, struct slice environment, uint8_t compression)
{
    if (compression >= COMPRESSION_COUNT ||
        (environment.size > 0 && environment.data[environment.size - 1] != '\0'))
        reader_fail(reader);
}

static struct stored_module read_module(struct reader *reader)
{
    struct stored_module module = {read_uuid(reader)};
    module.first_offset = read_zigzag(reader);
    module.end_offset = read_zigzag(reader);
    module.size = read_varint(reader);
    module.checksum = read_le32(reader);
    if (module.first_offset < 0 || module.end_offset < module.first_offset)
        reader_fail(reader);
    return module;
}

void transform_decode(struct reader *reader, struct arena *arena, struct transform *transform)
{
    *transform = (struct transform){read_sized(reader)};
    transform->input = read_sized(reader);
    const size_t count = read_count(reader);
    if (count == 0 || count > TRANSFORM_OUTPUTS_MAX)
        reader_fail(reader);
    while (transform->output_count < count && !reader->failed)
        transform->outputs[transform->output_count++] = read_sized(reader);
    transform->environment = read_sized(reader);
    transform->compression = read_u8(reader);
    check_settings(reader, transform->environment, transform->compression);
    transform->is_exactly_once = read_u8(reader);
    transform->is_paused = read_u8(reader);
    transform->module = read_module(reader);
    transform->id = read_uuid(reader);
    transform->input_id = read_uuid(reader);
    transform->start_offsets.count = read_count(reader);
    transform->start_offsets.items = ARENA_ARRAY(arena, int64_t, transform->start_offsets.count);
    VECTOR_FOR_EACH (offset, &transform->start_offsets)
        if ((*offset = read_zigzag(reader)) < 0)
            reader_fail(reader);
    transform->first_index = read_varint(reader);
    transform->revision = read_varint(reader);
}

void transform_change_encode(const struct transform_change *change, struct writer *writer)
{
    write_u8(writer, change->sets_paused);
    write_u8(writer, change->is_paused);
    write_u8(writer, change->sets_compression);
    write_u8(writer, change->compression);
    write_u8(writer, !slice_is_null(change->environment));
    write_sized(writer, change->environment);
}

struct transform_change transform_change_decode(struct reader *reader)
{
    struct transform_change change = {read_u8(reader)};
    change.is_paused = read_u8(reader);
    change.sets_compression = read_u8(reader);
    change.compression = read_u8(reader);
    const bool sets_environment = read_u8(reader);
    const struct slice environment = read_sized(reader);
    change.environment = sets_environment ? environment : SLICE_NULL;
    check_settings(reader, environment, change.compression);
    return change;
}

static void remove_transform(struct image *image, struct slice name)
{
    const struct transform *old = image_find_transform(image, name);
    if (old != NULL)
        VECTOR_REMOVE(&image->transforms, place_of(image, name), 1);
    transform_release(old);
}

/* Copies it, and replaces any of that name. */
static void put_transform(struct image *image, const struct transform *transform)
{
    AUTO(writer_free) struct writer encoded = {0};
    transform_encode(transform, &encoded);
    struct arena arena = {0};
    struct reader reader = reader_make(arena_copy(&arena, writer_slice(&encoded)));
    struct transform *copy = NEW(struct transform);
    transform_decode(&reader, &arena, copy);
    copy->group_id =
        arena_format(&arena, TRANSFORM_ID_PREFIX "%.*s.%s.%" PRIu64, SLICE_PRINT(copy->name),
                     uuid_format(copy->id).text, copy->first_index);
    copy->references = 1;
    copy->arena = arena;
    remove_transform(image, copy->name);
    VECTOR_INSERT(&image->transforms, place_of(image, copy->name), copy);
}

static void deploy(struct reader *reader, struct image *image)
{
    AUTO(arena_free) struct arena arena = {0};
    struct transform transform;
    transform_decode(reader, &arena, &transform);
    if (reader->failed)
        return;
    const struct transform *old = image_find_transform(image, transform.name);
    transform.first_index = old != NULL ? old->first_index : image->index;
    transform.revision = old != NULL ? old->revision + 1 : 1;
    if (old != NULL) {
        transform.id = old->id;
        transform.input_id = old->input_id;
        transform.start_offsets = old->start_offsets;
    }
    image->module_fence = MAX(image->module_fence, transform.module.end_offset);
    put_transform(image, &transform);
}

static void alter(struct reader *reader, const struct transform *old, struct image *image)
{
    const struct transform_change change = transform_change_decode(reader);
    if (reader->failed)
        return;
    /* Other shards count their references in the old one, so it cannot be copied as a whole. */
    struct transform transform = {0};
    memcpy(&transform, old, offsetof(struct transform, references));
    transform.revision++;
    if (change.sets_paused)
        transform.is_paused = change.is_paused;
    if (change.sets_compression)
        transform.compression = change.compression;
    if (!slice_is_null(change.environment))
        transform.environment = change.environment;
    put_transform(image, &transform);
}

enum status apply_transform_command(const struct command *command, struct image *image,
                                    struct error *error)
{
    struct reader reader = reader_make(command->changes);
    const struct transform *old = image_find_transform(image, command->name);
    if (command->kind == COMMAND_DEPLOY_TRANSFORM)
        deploy(&reader, image);
    else if (old == NULL)
        reader_fail(&reader);
    else if (command->kind == COMMAND_ALTER_TRANSFORM)
        alter(&reader, old, image);
    else
        remove_transform(image, command->name);
    return reader_is_done(&reader)
               ? STATUS_OK
               : FAIL(error, STATUS_CORRUPT, "a command about a transform is malformed");
}

void transforms_encode(const struct image *image, struct writer *writer)
{
    if (image->module_fence == 0 && image->transforms.count == 0)
        return;
    write_u8(writer, SNAPSHOT_TAG);
    write_zigzag(writer, image->module_fence);
    write_varint(writer, image->transforms.count);
    VECTOR_FOR_EACH (transform, &image->transforms)
        transform_encode(*transform, writer);
}

void transforms_decode(struct reader *reader, struct image *image)
{
    if (reader->left == 0 || *reader->next != SNAPSHOT_TAG)
        return;
    read_u8(reader);
    image->module_fence = read_zigzag(reader);
    for (size_t count = read_count(reader); count > 0 && !reader->failed; count--) {
        AUTO(arena_free) struct arena arena = {0};
        struct transform transform;
        transform_decode(reader, &arena, &transform);
        if (!reader->failed)
            put_transform(image, &transform);
    }
}

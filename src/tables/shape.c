#include "src/tables/shape.h"

#include "src/base/vector.h"
#include "src/tables/documents.h"

enum {
    DEPTH_MAX = 16,
    SHAPES_MAX = 2000,
    FIXED_SIZE_MAX = 1 << 20,
};

struct named_shape {
    struct slice name;
    struct shape shape;
};

struct shape_parser {
    struct arena *arena;
    size_t count;
    /* Only fixeds and enums, so that no schema recurses or multiplies. */
    VECTOR(struct named_shape) names;
};

static bool parse_name(const struct shape_parser *parser, struct slice name, struct shape *shape)
{
    static const struct {
        const char *name;
        enum shape_kind kind;
        size_t size;
    } primitives[] = {
        {"null", SHAPE_NULL},   {"boolean", SHAPE_FIXED, 1}, {"int", SHAPE_NUMBER},
        {"long", SHAPE_NUMBER}, {"float", SHAPE_FIXED, 4},   {"double", SHAPE_FIXED, 8},
        {"bytes", SHAPE_BYTES}, {"string", SHAPE_BYTES},
    };
    for (size_t number = 0; number < ARRAY_COUNT(primitives); number++) {
        if (slice_equal_string(name, primitives[number].name)) {
            *shape = (struct shape){primitives[number].kind, .size = primitives[number].size};
            return true;
        }
    }
    VECTOR_FOR_EACH (named, &parser->names) {
        if (slice_equal(named->name, name)) {
            *shape = named->shape;
            return true;
        }
    }
    return false;
}

static bool make_parent(struct shape_parser *parser, enum shape_kind kind, size_t count,
                        struct shape *shape)
{
    parser->count += count;
    if (parser->count > SHAPES_MAX)
        return false;
    *shape =
        (struct shape){kind, .children = {ARENA_ARRAY(parser->arena, struct shape, count), count}};
    return true;
}

// NOLINTBEGIN(misc-no-recursion): DEPTH_MAX bounds it
static bool parse(struct shape_parser *parser, const json_t *json, size_t depth,
                  struct shape *shape);

static bool parse_members(struct shape_parser *parser, enum shape_kind kind, const json_t *members,
                          size_t depth, struct shape *shape)
{
    if (!json_is_array(members) || !make_parent(parser, kind, json_array_size(members), shape))
        return false;
    for (size_t number = 0; number < shape->children.count; number++) {
        const json_t *member = json_array_get(members, number);
        struct shape *child = &shape->children.items[number];
        if (!parse(parser, kind == SHAPE_UNION ? member : json_object_get(member, "type"),
                   depth + 1, child))
            return false;
        if (kind == SHAPE_RECORD)
            child->id = (int32_t)integer_at(member, "field-id", 0);
        else if (child->kind == SHAPE_UNION)
            return false;
    }
    return true;
}

static bool parse(struct shape_parser *parser, const json_t *json, size_t depth,
                  struct shape *shape)
{
    if (depth > DEPTH_MAX)
        return false;
    if (json_is_array(json))
        return parse_members(parser, SHAPE_UNION, json, depth, shape);
    if (!json_is_object(json))
        return json_is_string(json) && parse_name(parser, json_slice(json), shape);
    const struct slice type = json_slice_at(json, "type");
    const bool is_array = slice_equal_string(type, "array");
    const bool is_enum = slice_equal_string(type, "enum");
    if (slice_equal_string(type, "record"))
        return parse_members(parser, SHAPE_RECORD, json_object_get(json, "fields"), depth, shape);
    if (is_array || slice_equal_string(type, "map"))
        return make_parent(parser, is_array ? SHAPE_ARRAY : SHAPE_MAP, 1, shape) &&
               parse(parser, json_object_get(json, is_array ? "items" : "values"), depth + 1,
                     shape->children.items);
    if (!is_enum && !slice_equal_string(type, "fixed"))
        return parse(parser, json_object_get(json, "type"), depth + 1, shape);
    const int64_t size = is_enum ? 0 : integer_at(json, "size", -1);
    *shape = (struct shape){is_enum ? SHAPE_NUMBER : SHAPE_FIXED, .size = (size_t)size};
    VECTOR_PUSH(&parser->names, (struct named_shape){json_slice_at(json, "name"), *shape});
    return size >= 0 && size <= FIXED_SIZE_MAX;
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    if (a->kind != b->kind || a->size != b->size || a->children.count != b->children.count)
        return false;
    for (size_t number = 0; number < a->children.count; number++) {
        const struct shape *child = &a->children.items[number];
        if (child->id != b->children.items[number].id ||
            !shape_equal(child, &b->children.items[number]))
            return false;
    }
    return true;
}

/* Of an array or a map; 0 at its end. */
static uint64_t read_block_count(struct reader *reader)
{
    const int64_t count = read_zigzag(reader);
    if (count >= 0)
        return (uint64_t)count;
    (void)read_zigzag(reader);
    return 0 - (uint64_t)count;
}

static struct slice read_string(struct reader *reader)
{
    return read_bytes(reader, (uint64_t)read_zigzag(reader));
}

static void skip_items(struct reader *reader, const struct shape *shape)
{
    for (uint64_t count; (count = read_block_count(reader)) > 0;) {
        for (; count > 0 && !reader->failed; count--) {
            const size_t before = reader->left;
            if (shape->kind == SHAPE_MAP)
                read_string(reader);
            encoded_read(reader, shape->children.items);
            /* Items without bytes would be work without bound. */
            if (reader->left == before)
                reader_fail(reader);
        }
    }
}

struct encoded encoded_read(struct reader *reader, const struct shape *shape)
{
    if (shape->kind == SHAPE_UNION) {
        const uint64_t branch = (uint64_t)read_zigzag(reader);
        if (branch >= shape->children.count) {
            reader_fail(reader);
            return (struct encoded){0};
        }
        shape = &shape->children.items[branch];
    }
    const uint8_t *start = reader->next;
    if (shape->kind == SHAPE_NUMBER)
        read_varint(reader);
    else if (shape->kind == SHAPE_FIXED)
        read_bytes(reader, shape->size);
    else if (shape->kind == SHAPE_BYTES)
        read_string(reader);
    else if (shape->kind == SHAPE_ARRAY || shape->kind == SHAPE_MAP)
        skip_items(reader, shape);
    else
        VECTOR_FOR_EACH (field, &shape->children)
            encoded_read(reader, field);
    if (reader->failed || shape->kind == SHAPE_NULL)
        return (struct encoded){0};
    return (struct encoded){shape, slice_make(start, (size_t)(reader->next - start))};
}
// NOLINTEND(misc-no-recursion)

enum status shape_parse(struct fiber *fiber, struct slice schema, struct arena *arena,
                        struct shape *shape, struct error *error)
{
    AUTO(json_drop) json_t *json = document_read(fiber, schema, NULL);
    struct shape_parser parser = {arena};
    const bool is_good = parse(&parser, json, 0, shape) && shape->kind == SHAPE_RECORD;
    VECTOR_FREE(&parser.names);
    return is_good ? STATUS_OK : FAIL(error, STATUS_CORRUPT, "its Avro schema is not Iceberg's");
}

static bool is_of_kind(struct encoded encoded, enum shape_kind kind)
{
    return encoded.shape != NULL && encoded.shape->kind == kind;
}

void encoded_fields(struct encoded record, const int32_t *ids, size_t count, struct encoded *fields)
{
    for (size_t number = 0; number < count; number++)
        fields[number] = (struct encoded){0};
    if (!is_of_kind(record, SHAPE_RECORD))
        return;
    struct reader reader = reader_make(record.bytes);
    VECTOR_FOR_EACH (field, &record.shape->children) {
        const struct encoded value = encoded_read(&reader, field);
        for (size_t number = 0; number < count; number++)
            if (ids[number] == field->id)
                fields[number] = value;
    }
}

int64_t encoded_number(struct encoded encoded, int64_t absent)
{
    struct reader reader = reader_make(encoded.bytes);
    return is_of_kind(encoded, SHAPE_NUMBER) ? read_zigzag(&reader) : absent;
}

struct slice encoded_bytes(struct encoded encoded)
{
    struct reader reader = reader_make(encoded.bytes);
    if (is_of_kind(encoded, SHAPE_FIXED))
        return encoded.bytes;
    return is_of_kind(encoded, SHAPE_BYTES) ? read_string(&reader) : SLICE_NULL;
}

struct encoded_items encoded_items(struct encoded array)
{
    if (!is_of_kind(array, SHAPE_ARRAY))
        return (struct encoded_items){.reader = reader_make(SLICE_NULL)};
    return (struct encoded_items){array.shape->children.items, reader_make(array.bytes)};
}

bool encoded_next_item(struct encoded_items *items, struct encoded *item)
{
    if (items->left == 0)
        items->left = read_block_count(&items->reader);
    if (items->left == 0)
        return false;
    items->left--;
    *item = encoded_read(&items->reader, items->shape);
    return true;
}

/* From Avro's JSON encoding, or a plainer one, to the binary encoding. */
#include <math.h>
#include <stdlib.h>

#include "src/avro/internal.h"

struct encoder {
    struct writer *payload;
    struct effort *effort;
    struct error *error;
    size_t depth;
    /* The JSON is the schema's, where a union has no wrapper and a record may have spare keys. */
    bool is_default;
};

static enum status encode(struct encoder *encoder, const struct avro_type *type,
                          const struct json_node *node);

/* The number of characters, or -1 if one is beyond U+00FF. */
static ptrdiff_t count_bytes(struct slice text)
{
    ptrdiff_t count = 0;
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] > 0xc3)
            return -1;
        count += (text.data[at] & 0xc0) != 0x80;
    }
    return count;
}

static enum status encode_bytes(const struct encoder *encoder, const struct avro_type *type,
                                const struct json_node *node, bool has_length)
{
    const ptrdiff_t count = count_bytes(node->text);
    if (count < 0)
        return FAIL_AT(encoder->error, node, "bytes are characters from U+0000 to U+00FF");
    if (type->kind == AVRO_FIXED && (size_t)count != type->size)
        return FAIL_AT(encoder->error, node, "the fixed '%s' has %zu bytes, not %td",
                       text_excerpt(type->name).text, type->size, count);
    if (has_length)
        write_zigzag(encoder->payload, count);
    for (const uint8_t *next = node->text.data; next < node->text.data + node->text.size;
         next += 1 + (*next >= 0x80))
        write_u8(encoder->payload, *next < 0x80 ? *next : (uint8_t)(*next << 6 | (next[1] & 0x3f)));
    return STATUS_OK;
}

static enum status encode_real(const struct encoder *encoder, const struct avro_type *type,
                               const struct json_node *node)
{
    const char *text = (const char *)node->text.data;
    double real = 0;
    if (!read_special_real(node, &real)) {
        real = type->kind == AVRO_FLOAT ? strtof(text, NULL) : strtod(text, NULL);
        if (isinf(real))
            return refuse_shape(type, node, encoder->error);
    }
    if (type->kind == AVRO_FLOAT)
        write_le32(encoder->payload, __builtin_bit_cast(uint32_t, (float)real));
    else
        write_le64(encoder->payload, __builtin_bit_cast(uint64_t, real));
    return STATUS_OK;
}

static enum status encode_symbol(const struct encoder *encoder, const struct avro_type *type,
                                 const struct json_node *node)
{
    const ptrdiff_t number = avro_names_find(&type->members, node->text);
    if (number < 0)
        return FAIL_AT(encoder->error, node, "the enum '%s' has no symbol '%s'",
                       text_excerpt(type->name).text, text_excerpt(node->text).text);
    write_zigzag(encoder->payload, number);
    return STATUS_OK;
}

/* Of a record that is given as an object: a key that is no field, or NULL. */
static const struct json_node *find_stranger(const struct avro_type *type,
                                             const struct json_node *node)
{
    VECTOR_FOR_EACH (member, node)
        if (avro_names_find(&type->members, member->key) < 0)
            return member;
    return NULL;
}

/* Likewise: a field without a value and a default, or NULL. */
static const struct avro_field *find_missing(const struct avro_type *type,
                                             const struct json_node *node)
{
    for (size_t number = 0; number < type->members.count; number++)
        if (type->fields[number].default_value == NULL &&
            json_tree_find(node, type->fields[number].name) == NULL)
            return &type->fields[number];
    return NULL;
}

static enum status encode_default(struct encoder *encoder, const struct avro_field *field)
{
    const bool was_default = encoder->is_default;
    encoder->is_default = true;
    const enum status status = encode(encoder, field->type, field->default_value);
    encoder->is_default = was_default;
    if (status != STATUS_OK && !was_default)
        error_prefix(encoder->error, "the schema's default of '%s'",
                     text_excerpt(field->name).text);
    return status;
}

static enum status encode_fields(struct encoder *encoder, const struct avro_type *type,
                                 const struct json_node *node)
{
    const struct json_node *stranger = encoder->is_default ? NULL : find_stranger(type, node);
    if (stranger != NULL)
        return FAIL_AT(encoder->error, stranger, "the record '%s' has no field '%s'",
                       text_excerpt(type->name).text, text_excerpt(stranger->key).text);
    for (size_t number = 0; number < type->members.count; number++) {
        const struct avro_field *field = &type->fields[number];
        const struct json_node *member = json_tree_find(node, field->name);
        if (member == NULL && field->default_value == NULL)
            return FAIL_AT(encoder->error, node, "the field '%s' is missing, and has no default",
                           text_excerpt(field->name).text);
        TRY(member != NULL ? encode(encoder, field->type, member) : encode_default(encoder, field));
    }
    return STATUS_OK;
}

static enum status encode_items(struct encoder *encoder, const struct avro_type *type,
                                const struct json_node *node)
{
    if (node->count > 0)
        write_zigzag(encoder->payload, node->count);
    VECTOR_FOR_EACH (item, node) {
        TRY(spend(encoder->effort, item->key.size / BYTES_PER_STEP, encoder->error));
        if (type->kind == AVRO_MAP)
            write_zigzag_sized(encoder->payload, item->key);
        TRY(encode(encoder, type->items, item));
    }
    write_u8(encoder->payload, 0);
    return STATUS_OK;
}

static enum status encode_nested(struct encoder *encoder, const struct avro_type *type,
                                 const struct json_node *node)
{
    if (encoder->depth == MODEL_DEPTH_MAX)
        return FAIL(encoder->error, STATUS_TOO_LARGE, "the value is nested more than %d deep",
                    MODEL_DEPTH_MAX);
    encoder->depth++;
    TRY(type->kind == AVRO_RECORD ? encode_fields(encoder, type, node)
                                  : encode_items(encoder, type, node));
    encoder->depth--;
    return STATUS_OK;
}

/* It does not look into members, so that choosing a branch never tries a value twice. A default
 * is looked into, as it was when the schema was parsed. */
static bool may_be(const struct encoder *encoder, const struct avro_type *type,
                   const struct json_node *node)
{
    if (!has_shape(type, node) ||
        !effort_spend(encoder->effort, (type->kind == AVRO_RECORD ? 2 * type->members.count : 0) +
                                           node->text.size / BYTES_PER_STEP))
        return false;
    if (type->kind == AVRO_ENUM)
        return avro_names_find(&type->members, node->text) >= 0;
    if (type->kind == AVRO_BYTES)
        return count_bytes(node->text) >= 0;
    if (type->kind == AVRO_FIXED)
        return count_bytes(node->text) == (ptrdiff_t)type->size;
    if (encoder->is_default)
        return check_default(type, node, encoder->effort, NULL) == STATUS_OK;
    return type->kind != AVRO_RECORD ||
           (find_stranger(type, node) == NULL && find_missing(type, node) == NULL);
}

/* Where only one branch has the value's shape, that one can tell best what is wrong with it. */
static enum status choose_branch(const struct encoder *encoder, const struct avro_type *type,
                                 const struct json_node *node, ptrdiff_t *chosen)
{
    size_t shaped_count = 0;
    ptrdiff_t shaped = -1;
    for (ptrdiff_t number = 0; number < (ptrdiff_t)type->members.count; number++) {
        const struct avro_type *branch = type->branches[number];
        const bool is_candidate = may_be(encoder, branch, node);
        TRY(spend(encoder->effort, 1, encoder->error));
        if (is_candidate && *chosen >= 0)
            return FAIL_AT(encoder->error, node,
                           "this may be '%s' or '%s'; say which, as in {\"%s\": ...}",
                           text_excerpt(type->branches[*chosen]->name).text,
                           text_excerpt(branch->name).text, text_excerpt(branch->name).text);
        *chosen = is_candidate ? number : *chosen;
        if (is_candidate && encoder->is_default)
            break;
        if (has_shape(branch, node)) {
            shaped = number;
            shaped_count++;
        }
    }
    *chosen = *chosen < 0 && shaped_count == 1 ? shaped : *chosen;
    return *chosen >= 0 ? STATUS_OK : refuse_shape(type, node, encoder->error);
}

/* An object whose only key names a branch is always the wrapper. */
static enum status encode_union(struct encoder *encoder, const struct avro_type *type,
                                const struct json_node *node)
{
    ptrdiff_t branch = !encoder->is_default && node->kind == NODE_OBJECT && node->count == 1
                           ? avro_names_find(&type->members, node->items->key)
                           : -1;
    if (branch >= 0)
        node = node->items;
    else
        TRY(choose_branch(encoder, type, node, &branch));
    write_zigzag(encoder->payload, branch);
    return encode(encoder, type->branches[branch], node);
}

static enum status encode(struct encoder *encoder, const struct avro_type *type,
                          const struct json_node *node)
{
    TRY(spend(encoder->effort, 1 + node->text.size / BYTES_PER_STEP, encoder->error));
    if (type->kind != AVRO_UNION && !has_shape(type, node))
        return refuse_shape(type, node, encoder->error);
    int64_t integer = 0;
    switch (type->kind) {
    case AVRO_NULL:
        break;
    case AVRO_BOOLEAN:
        write_u8(encoder->payload, node->kind == NODE_TRUE);
        break;
    case AVRO_INT:
    case AVRO_LONG:
        (void)!json_tree_integer(node, &integer);
        write_zigzag(encoder->payload, integer);
        break;
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        return encode_real(encoder, type, node);
    case AVRO_STRING:
        write_zigzag_sized(encoder->payload, node->text);
        break;
    case AVRO_BYTES:
    case AVRO_FIXED:
        return encode_bytes(encoder, type, node, type->kind == AVRO_BYTES);
    case AVRO_ENUM:
        return encode_symbol(encoder, type, node);
    case AVRO_RECORD:
    case AVRO_ARRAY:
    case AVRO_MAP:
        return encode_nested(encoder, type, node);
    case AVRO_UNION:
        return encode_union(encoder, type, node);
    }
    return STATUS_OK;
}

enum status avro_encode(const struct model *model, struct slice message, struct slice json,
                        struct effort *effort, struct writer *payload, struct error *error)
{
    if (!slice_is_null(message))
        return FAIL(error, STATUS_INVALID, "only a Protobuf schema has messages to choose from");
    AUTO(arena_free) struct arena arena = {0};
    const struct json_node *tree = NULL;
    /* Each level may have a union's wrapper, and so may the innermost value. */
    TRY(json_tree_parse(json, 2 * MODEL_DEPTH_MAX + 1, &arena, effort, &tree, error));
    const struct avro_type *root = avro_schema_of(model)->root;
    struct encoder encoder = {payload, effort, error};
    const size_t before = payload->size;
    const enum status status = has_raw_payload(model) && has_shape(root, tree)
                                   ? encode_bytes(&encoder, root, tree, false)
                                   : encode(&encoder, root, tree);
    payload->size = status == STATUS_OK ? payload->size : before;
    return status;
}

/* What the generated messages are made of, and the tables that describe them. */
#pragma once

#include "src/base/arena.h"
#include "src/base/buffer.h"
#include "src/base/slice.h"
#include "src/base/uuid.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define PROTOCOL_ARRAY_MEMBERS(type)                                                               \
    type *items;                                                                                   \
    size_t count;                                                                                  \
    bool is_null
// NOLINTEND(bugprone-macro-parentheses)

#define PROTOCOL_ARRAY_OF(type)                                                                    \
    struct {                                                                                       \
        PROTOCOL_ARRAY_MEMBERS(type);                                                              \
    }

struct int8_array {
    PROTOCOL_ARRAY_MEMBERS(int8_t);
};

struct int32_array {
    PROTOCOL_ARRAY_MEMBERS(int32_t);
};

struct int64_array {
    PROTOCOL_ARRAY_MEMBERS(int64_t);
};

struct string_array {
    PROTOCOL_ARRAY_MEMBERS(struct slice);
};

/* Any of the arrays, for code that walks the tables. */
struct __attribute__((may_alias)) protocol_array {
    PROTOCOL_ARRAY_MEMBERS(uint8_t);
};

/* Decoding sets `bytes`. Encoding shares the pieces of `chain` if set, or else copies `bytes`. */
struct protocol_records {
    struct slice bytes;
    const struct chain *chain;
};

/* The first field, an int8, of a structure that may be null. Nothing follows it in a null one.
 * In a tagged field, null is written as 0. */
enum protocol_presence {
    PROTOCOL_ABSENT = -1,
    PROTOCOL_PRESENT = 1,
};

enum protocol_kind {
    PROTOCOL_BOOL,
    PROTOCOL_INT8,
    PROTOCOL_INT16,
    PROTOCOL_INT32,
    PROTOCOL_INT64,
    PROTOCOL_FLOAT64,
    PROTOCOL_UUID,
    PROTOCOL_STRING,
    PROTOCOL_BYTES,
    PROTOCOL_RECORDS,
    PROTOCOL_STRUCTURE,
};

struct protocol_field {
    const char *name;
    const struct protocol_type *structure; /* for PROTOCOL_STRUCTURE */
    uint16_t offset;
    int16_t min_version;
    int16_t max_version;
    int16_t nullable_version; /* the first that allows null; of an array, never of its items */
    int16_t tag;              /* -1 for none */
    uint8_t kind;
    bool is_array;
    bool never_compact;
};

struct protocol_type {
    const char *name;
    const void *defaults;
    const struct protocol_field *fields; /* untagged ones in wire order, then by rising tag */
    size_t size;
    uint16_t field_count;
    uint16_t untagged_count;
    int16_t min_version;
    int16_t max_version;
    int16_t flexible_version; /* the first; INT16_MAX for none */
    bool extensible;          /* later versions only append fields */
};

/* The versions are those that the codec knows, which a server need not all offer. */
struct protocol_api {
    const char *name; /* such as "ListOffsets" */
    int16_t key;
    int16_t min_version;
    int16_t max_version;
    int16_t flexible_version;
    const struct protocol_type *request;
    const struct protocol_type *response;
};

static inline bool protocol_field_exists(const struct protocol_field *field, int version)
{
    return version >= field->min_version && version <= field->max_version;
}

static inline bool protocol_field_has_presence(const struct protocol_field *field)
{
    return field->kind == PROTOCOL_STRUCTURE && !field->is_array && field->nullable_version == 0;
}

/* The size in memory of the field, or of one item if it is an array. */
size_t protocol_item_size(const struct protocol_field *field);

/* Sets `value` to the defaults of `type`. */
void protocol_init(const struct protocol_type *type, void *value);
/* `count` values in a row, each set to the defaults. */
void *protocol_new(struct arena *arena, const struct protocol_type *type, size_t count)
    __attribute__((returns_nonnull));

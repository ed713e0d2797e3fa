#include "src/protobuf/names.h"

struct slice proto_split(struct slice *rest, char separator)
{
    const uint8_t *found = rest->size > 0 ? memchr(rest->data, separator, rest->size) : NULL;
    const struct slice part = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = found != NULL ? slice_make(found + 1, rest->size - part.size - 1) : SLICE_NULL;
    return part;
}

enum proto_type proto_keyword_type(struct slice word)
{
    for (enum proto_type type = PROTO_DOUBLE; type < PROTO_TYPE_END; type++) {
        if (type != PROTO_MESSAGE && type != PROTO_ENUM &&
            slice_equal_string(word, proto_type_name(type)))
            return type;
    }
    return PROTO_UNRESOLVED;
}

static struct slice camel_case(struct arena *arena, struct slice name, bool raises,
                               struct slice suffix)
{
    uint8_t *letters = arena_allocate(arena, name.size + suffix.size);
    size_t size = 0;
    for (size_t place = 0; place < name.size; place++) {
        if (name.data[place] != '_')
            letters[size++] = raises ? proto_to_upper(name.data[place]) : name.data[place];
        raises = name.data[place] == '_';
    }
    memcpy(letters + size, suffix.data, suffix.size);
    return slice_make(letters, size + suffix.size);
}

struct slice proto_json_name(struct arena *arena, struct slice field_name)
{
    return camel_case(arena, field_name, false, SLICE_LITERAL(""));
}

struct slice proto_entry_name(struct arena *arena, struct slice field_name)
{
    return camel_case(arena, field_name, true, SLICE_LITERAL("Entry"));
}

struct slice proto_lower_case(struct arena *arena, struct slice name)
{
    uint8_t *letters = arena_allocate(arena, name.size);
    for (size_t place = 0; place < name.size; place++)
        letters[place] = proto_to_lower(name.data[place]);
    return slice_make(letters, name.size);
}

bool proto_has_own_json_name(const struct proto_field *field)
{
    AUTO(arena_free) struct arena arena = {0};
    return !slice_equal(field->json_name, proto_json_name(&arena, field->symbol.name));
}

struct proto_symbol *proto_descend(const struct proto_symbol *from, struct slice path)
{
    struct proto_symbol *found = NULL;
    for (; from != NULL && !slice_is_null(path); from = found)
        found = proto_index_get(&from->members, proto_split(&path, '.'));
    return found;
}

const struct proto_message *proto_find_message(const struct proto_schema *schema,
                                               struct slice full_name)
{
    const struct proto_symbol *found = proto_descend(&schema->root, full_name);
    return found != NULL && found->kind == KIND_MESSAGE ? (const struct proto_message *)found
                                                        : NULL;
}

static struct proto_symbol *find_visible(const struct proto_file *file,
                                         const struct proto_symbol *from, struct slice path)
{
    struct proto_symbol *found = proto_descend(from, path);
    if (found == NULL)
        return NULL;
    return (found->kind == KIND_PACKAGE ? found->file : found->file->viewer) == file ? found : NULL;
}

struct proto_symbol *proto_resolve(const struct proto_file *file, const struct proto_symbol *scope,
                                   struct slice name, bool only_types)
{
    struct slice rest = name;
    const struct slice first = proto_split(&rest, '.');
    for (; scope->parent != NULL; scope = scope->parent) {
        struct proto_symbol *found = find_visible(file, scope, first);
        if (found == NULL)
            continue;
        const bool is_type = found->kind == KIND_MESSAGE || found->kind == KIND_ENUM;
        if (slice_is_null(rest) && (is_type || !only_types))
            return found;
        /* The innermost match of the first part decides, even if the rest is not in it. */
        if (!slice_is_null(rest) &&
            (is_type || found->kind == KIND_PACKAGE || found->kind == KIND_SERVICE))
            return find_visible(file, found, rest);
    }
    return find_visible(file, scope, first.size == 0 ? rest : name);
}

const struct proto_constant *proto_constant_named(const struct proto_enum *enumeration,
                                                  struct slice name)
{
    const struct proto_constant *found =
        proto_index_get(&enumeration->symbol.parent->members, name);
    if (found == NULL || found->symbol.kind != KIND_CONSTANT)
        return NULL;
    return found->enumeration == enumeration ? found : NULL;
}

struct slice proto_url_type(struct slice url)
{
    const uint8_t *slash = url.size > 0 ? memrchr(url.data, '/', url.size) : NULL;
    if (slash == NULL)
        return SLICE_NULL;
    return slice_make(slash + 1, (size_t)(url.data + url.size - slash - 1));
}

struct slice proto_dotted_name(const struct proto_symbol *symbol)
{
    return slice_make(symbol->full_name.data - 1, symbol->full_name.size + 1);
}

struct slice proto_name_in_package(const struct proto_symbol *symbol)
{
    const size_t package_size = symbol->file->package->full_name.size;
    const size_t skipped = package_size > 0 ? package_size + 1 : 0;
    return slice_make(symbol->full_name.data + skipped, symbol->full_name.size - skipped);
}

static bool begins_with_keyword(struct slice name)
{
    static const char *const keywords[] = {
        "enum",   "extend",   "extensions", "map",      "message",  "oneof",
        "option", "optional", "repeated",   "required", "reserved", "stream",
    };
    const struct slice first = proto_split(&name, '.');
    for (size_t number = 0; number < ARRAY_COUNT(keywords); number++) {
        if (slice_equal_string(first, keywords[number]))
            return true;
    }
    return proto_keyword_type(first) != PROTO_UNRESOLVED;
}

struct slice proto_short_name(const struct proto_file *file, const struct proto_symbol *scope,
                              const struct proto_symbol *type, bool only_types)
{
    const struct slice names[] = {type->name, proto_name_in_package(type), type->full_name};
    for (size_t number = 0; number < ARRAY_COUNT(names); number++) {
        if (!begins_with_keyword(names[number]) &&
            proto_resolve(file, scope, names[number], only_types) == type)
            return names[number];
    }
    return proto_dotted_name(type);
}

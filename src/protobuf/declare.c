/* Enters a file's names and numbers where they are looked up, and refuses those that clash. */
#include "src/base/utf8.h"
#include "src/protobuf/loader.h"
#include "src/protobuf/names.h"

enum {
    PACKAGE_DEPTH_MAX = 101
};

static bool is_identifier(struct slice name)
{
    for (size_t place = 0; place < name.size; place++) {
        if (!proto_is_word_letter(name.data[place]))
            return false;
    }
    return name.size > 0 && !proto_is_digit(name.data[0]);
}

static void set_full_name(struct proto_loader *loader, struct proto_symbol *symbol)
{
    const struct slice outer =
        symbol->parent->parent != NULL ? proto_dotted_name(symbol->parent) : SLICE_LITERAL("");
    const size_t size = outer.size + symbol->name.size;
    uint8_t *letters = arena_allocate(loader->arena, size + 2);
    memcpy(letters, outer.data, outer.size);
    letters[outer.size] = '.';
    memcpy(letters + outer.size + 1, symbol->name.data, symbol->name.size);
    symbol->full_name = slice_make(letters + 1, size);
    proto_charge(loader, size / 4);
}

static void refuse_clash(struct proto_loader *loader, const struct proto_symbol *symbol,
                         const struct proto_symbol *earlier)
{
    if (earlier->kind != KIND_PACKAGE && earlier->file != loader->file)
        proto_refuse(loader, symbol->place, "'%.*s' is already defined in \"%.*s\"",
                     SLICE_PRINT(symbol->name), SLICE_PRINT(earlier->file->path));
    else if (symbol->kind == KIND_CONSTANT || earlier->kind == KIND_CONSTANT)
        proto_refuse(loader, symbol->place,
                     "'%.*s' is defined twice in the scope around its enum, which constants share",
                     SLICE_PRINT(symbol->name));
    else
        proto_refuse(loader, symbol->place, "'%.*s' is defined twice", SLICE_PRINT(symbol->name));
}

static bool declare(struct proto_loader *loader, struct proto_symbol *parent,
                    struct proto_symbol *symbol, enum proto_kind kind)
{
    symbol->kind = kind;
    symbol->parent = parent;
    symbol->file = loader->file;
    if (parent->full_name.size + symbol->name.size >= PROTO_NAME_MAX)
        proto_refuse(loader, symbol->place, "a full name has more than %d bytes", PROTO_NAME_MAX);
    if (!is_identifier(symbol->name))
        proto_refuse(loader, symbol->place, "'%.*s' is not a name", SLICE_PRINT(symbol->name));
    if (!proto_charge(loader, 4))
        return false;
    const struct proto_symbol *earlier =
        proto_index_add(&parent->members, loader->arena, symbol->name, symbol);
    if (earlier != NULL)
        refuse_clash(loader, symbol, earlier);
    if (kind != KIND_FIELD && kind != KIND_ONEOF && kind != KIND_CONSTANT && kind != KIND_METHOD)
        set_full_name(loader, symbol);
    PROTO_PUSH(loader->scratch, &loader->symbols, symbol);
    return proto_is_sound(loader);
}

static int compare_ranges(const void *first, const void *second)
{
    const struct proto_range *a = *(const struct proto_range *const *)first;
    const struct proto_range *b = *(const struct proto_range *const *)second;
    return (a->first > b->first) - (a->first < b->first);
}

static void sort_claims(struct proto_loader *loader, struct proto_claims *claims)
{
    PROTO_FOR_EACH (range, &claims->ranges)
        PROTO_PUSH(loader->arena, &claims->by_number, range);
    PROTO_SORT(&claims->by_number, compare_ranges);
}

static void declare_enum(struct proto_loader *loader, struct proto_symbol *parent,
                         struct proto_enum *enumeration)
{
    declare(loader, parent, &enumeration->symbol, KIND_ENUM);
    enumeration->is_closed = !loader->file->is_proto3;
    if (enumeration->constants.count == 0)
        proto_refuse(loader, enumeration->symbol.place, "the enum '%.*s' has no constant",
                     SLICE_PRINT(enumeration->symbol.name));
    PROTO_FOR_EACH (constant, &enumeration->constants) {
        constant->enumeration = enumeration;
        if (declare(loader, parent, &constant->symbol, KIND_CONSTANT))
            proto_index_add(&enumeration->numbers, loader->arena, SLICE_OF(constant->number),
                            constant);
    }
    sort_claims(loader, &enumeration->claims);
}

static bool declare_field(struct proto_loader *loader, struct proto_symbol *parent,
                          struct proto_field *field, enum proto_kind kind)
{
    const struct slice name = field->symbol.name;
    if (field->number < 1 || field->number > PROTO_NUMBER_MAX)
        proto_refuse(loader, field->symbol.place, "the number of '%.*s' is not from 1 to %d",
                     SLICE_PRINT(name), PROTO_NUMBER_MAX);
    if (field->number >= 19000 && field->number <= 19999)
        proto_refuse(loader, field->symbol.place,
                     "the number of '%.*s' is among 19000 to 19999, which Protobuf keeps",
                     SLICE_PRINT(name));
    if (!declare(loader, parent, &field->symbol, kind))
        return false;
    if (slice_is_null(field->json_name))
        field->json_name =
            memchr(name.data, '_', name.size) ? proto_json_name(loader->arena, name) : name;
    return true;
}

static bool can_be_json_key(struct slice name)
{
    /* Brackets mark an extension. */
    return utf8_is_valid(name) && !slice_has_prefix(name, SLICE_LITERAL("["));
}

static void add_field(struct proto_loader *loader, struct proto_message *message,
                      struct proto_field *field)
{
    if (!declare_field(loader, &message->symbol, field, KIND_FIELD))
        return;
    PROTO_PUSH(loader->arena, &message->by_number, field);
    message->required_count += field->label == PROTO_REQUIRED;
    if (proto_index_add(&message->json_names, loader->arena, field->json_name, field) != NULL ||
        !can_be_json_key(field->json_name))
        message->has_json_conflict = true;
    struct proto_oneof *oneof = field->oneof;
    if (oneof != NULL) {
        if (oneof->fields.count == 0 || field->number < oneof->lowest_number)
            oneof->lowest_number = field->number;
        PROTO_PUSH(loader->arena, &oneof->fields, field);
    }
}

/* A descriptor gives each optional field of proto3 a oneof, whose name no field or oneof has. */
static void add_synthetic_oneof(struct proto_loader *loader, struct proto_message *message,
                                struct proto_field *field)
{
    struct slice name = field->symbol.name;
    if (!slice_has_prefix(name, SLICE_LITERAL("_")))
        name = arena_format(loader->arena, "_%.*s", SLICE_PRINT(name));
    while (proto_index_get(&message->symbol.members, name) && proto_charge(loader, name.size))
        name = arena_format(loader->arena, "X%.*s", SLICE_PRINT(name));
    struct proto_symbol *symbol = ARENA_NEW(loader->arena, struct proto_symbol);
    symbol->name = field->synthetic_oneof = name;
    symbol->place = field->symbol.place;
    declare(loader, &message->symbol, symbol, KIND_ONEOF);
}

static int compare_fields(const void *first, const void *second)
{
    const struct proto_field *a = *(const struct proto_field *const *)first;
    const struct proto_field *b = *(const struct proto_field *const *)second;
    if (a->number != b->number)
        return a->number - b->number;
    return (a->symbol.place.line > b->symbol.place.line) -
           (a->symbol.place.line < b->symbol.place.line);
}

static void sort_fields(struct proto_loader *loader, struct proto_message *message)
{
    PROTO_SORT(&message->by_number, compare_fields);
    const struct proto_field *before = NULL;
    PROTO_FOR_EACH (field, &message->by_number) {
        if (before != NULL && before->number == field->number)
            proto_refuse(loader, field->symbol.place, "'%.*s' and '%.*s' both have the number %d",
                         SLICE_PRINT(before->symbol.name), SLICE_PRINT(field->symbol.name),
                         field->number);
        before = field;
    }
}

static void declare_members(struct proto_loader *loader, struct proto_message *message)
{
    PROTO_FOR_EACH (field, &message->fields)
        add_field(loader, message, field);
    size_t index = 0;
    PROTO_FOR_EACH (oneof, &message->oneofs) {
        oneof->index = index++;
        declare(loader, &message->symbol, &oneof->symbol, KIND_ONEOF);
        if (oneof->fields.count == 0)
            proto_refuse(loader, oneof->symbol.place, "the oneof '%.*s' has no field",
                         SLICE_PRINT(oneof->symbol.name));
    }
    PROTO_FOR_EACH (field, &message->fields) {
        if (field->is_proto3_optional && proto_is_sound(loader))
            add_synthetic_oneof(loader, message, field);
    }
    sort_fields(loader, message);
    sort_claims(loader, &message->claims);
}

static void declare_scope(struct proto_loader *loader, struct proto_symbol *parent,
                          const struct proto_scope *scope, unsigned depth)
{
    size_t index = 0;
    PROTO_FOR_EACH (message, &scope->messages) {
        message->index = index++;
        if (depth == PROTO_NESTING_MAX)
            proto_refuse(loader, message->symbol.place, "messages nest more than %d deep",
                         PROTO_NESTING_MAX);
        if (!declare(loader, parent, &message->symbol, KIND_MESSAGE))
            return;
        declare_members(loader, message);
        declare_scope(loader, &message->symbol, &message->scope, depth + 1);
    }
    PROTO_FOR_EACH (enumeration, &scope->enums)
        declare_enum(loader, parent, enumeration);
    PROTO_FOR_EACH (extension, &scope->extensions)
        declare_field(loader, parent, extension, KIND_EXTENSION);
}

static struct proto_symbol *declare_package(struct proto_loader *loader, struct proto_excerpt name)
{
    struct proto_symbol *package = loader->root;
    struct slice rest = name.text.size > 0 ? name.text : SLICE_NULL;
    for (unsigned depth = 0; !slice_is_null(rest) && proto_is_sound(loader); depth++) {
        if (depth == PACKAGE_DEPTH_MAX)
            proto_refuse(loader, name.place, "the package has more than %u parts", depth);
        const struct slice part = proto_split(&rest, '.');
        struct proto_symbol *inner = proto_index_get(&package->members, part);
        if (inner == NULL || inner->kind != KIND_PACKAGE) {
            inner = ARENA_NEW(loader->arena, struct proto_symbol);
            *inner = (struct proto_symbol){.name = part, .place = name.place};
            declare(loader, package, inner, KIND_PACKAGE);
        }
        package = inner;
    }
    return package;
}

/* A file sees itself, its imports, and whatever those import publicly. */
static void mark_visible(struct proto_loader *loader)
{
    struct proto_file *file = loader->file;
    PROTO_LIST(struct proto_file) seen = {0};
    PROTO_PUSH(loader->scratch, &seen, file);
    file->viewer = file;
    for (size_t next = 0; next < seen.count; next++) {
        const struct proto_file *visible = seen.items[next];
        if (!proto_charge(loader, 1 + visible->imports.count))
            return;
        for (struct proto_symbol *package = visible->package; package; package = package->parent)
            package->file = file;
        PROTO_FOR_EACH (import, &visible->imports) {
            if (import->file->viewer != file && (next == 0 || import->kind == IMPORT_PUBLIC)) {
                import->file->viewer = file;
                PROTO_PUSH(loader->scratch, &seen, import->file);
            }
        }
    }
}

void proto_declare(struct proto_loader *loader)
{
    struct proto_file *file = loader->file;
    loader->symbols.count = 0;
    file->package = declare_package(loader, file->package_name);
    mark_visible(loader);
    declare_scope(loader, file->package, &file->scope, 0);
    PROTO_FOR_EACH (service, &file->services) {
        declare(loader, file->package, &service->symbol, KIND_SERVICE);
        PROTO_FOR_EACH (method, &service->methods)
            declare(loader, &service->symbol, &method->symbol, KIND_METHOD);
    }
}

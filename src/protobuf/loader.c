#include "src/protobuf/loader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/base64.h"
#include "src/protobuf/builtin.h"
#include "src/protobuf/names.h"
#include "src/protobuf/record.h"

void proto_refuse(struct proto_loader *loader, struct proto_place place, const char *format, ...)
{
    if (!proto_is_sound(loader))
        return;
    loader->status = STATUS_INVALID;
    char cause[280];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (place.line == 0)
        error_set(loader->error, "%s", cause);
    else
        error_set(loader->error, "%s at line %u, column %u", cause, place.line, place.column);
    if (!slice_is_null(loader->file->path))
        error_prefix(loader->error, "in \"%.*s\"", SLICE_PRINT(loader->file->path));
}

bool proto_charge(struct proto_loader *loader, size_t steps)
{
    if (proto_is_sound(loader))
        loader->status = proto_spend(loader->effort, steps, loader->error);
    return proto_is_sound(loader);
}

void *proto_list_grow(struct arena *arena, void *items, size_t count)
{
    if (count == 0)
        return ARENA_ARRAY(arena, void *, 2);
    if (count == 1 || (count & (count - 1)) != 0)
        return items;
    return memcpy(ARENA_ARRAY(arena, void *, 2 * count), items, count * sizeof(void *));
}

void proto_list_sort(void *items, size_t count, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, sizeof(void *), compare);
}

/* No .proto file that declares anything is base64, but a comment of slashes can be. */
static bool read_base64(struct slice text, struct writer *bytes)
{
    while (text.size > 0 && text.data[text.size - 1] <= ' ')
        text.size--;
    while (text.size > 0 && text.data[0] <= ' ')
        text = slice_make(text.data + 1, text.size - 1);
    return text.size > 0 && text.data[0] != '/' && base64_read(text, bytes);
}

static void parse(struct proto_loader *loader, struct slice text)
{
    if (slice_has_prefix(text, SLICE_LITERAL("\xef\xbb\xbf")))
        text = slice_make(text.data + 3, text.size - 3);
    AUTO(writer_free) struct writer descriptor = {0};
    if (read_base64(text, &descriptor))
        proto_parse_descriptor(loader, writer_slice(&descriptor));
    else
        proto_parse_text(loader, text);
}

static struct slice find_text(const struct proto_loader *loader, struct slice path)
{
    const struct schema_source *reference = proto_index_get(&loader->references, path);
    /* What an option means must not depend on a client's copy of descriptor.proto. */
    if (reference != NULL && !slice_equal_string(path, PROTO_DESCRIPTOR_PATH))
        return reference->text;
    return proto_builtin_file(path);
}

static void load_file(struct proto_loader *loader, struct proto_file *file, struct slice text,
                      unsigned depth);

static void load_import(struct proto_loader *loader, struct proto_import *import, unsigned depth)
{
    const struct slice path = import->path.text;
    import->file = proto_index_get(&loader->files, path);
    if (import->file != NULL) {
        if (import->file->package == NULL)
            proto_refuse(loader, import->path.place, "the imports of \"%.*s\" lead back to it",
                         SLICE_PRINT(path));
        return;
    }
    const struct slice text = find_text(loader, path);
    if (slice_is_null(text)) {
        proto_refuse(loader, import->path.place,
                     "the import \"%.*s\" is neither built in nor the name of a reference",
                     SLICE_PRINT(path));
    } else if (depth == MODEL_DEPTH_MAX) {
        proto_refuse(loader, import->path.place, "imports nest more than %d deep", MODEL_DEPTH_MAX);
    } else {
        import->file = ARENA_NEW(loader->arena, struct proto_file);
        import->file->path = path;
        proto_index_add(&loader->files, loader->scratch, path, import->file);
        load_file(loader, import->file, text, depth + 1);
    }
}

static void load_file(struct proto_loader *loader, struct proto_file *file, struct slice text,
                      unsigned depth)
{
    static void (*const stages[])(struct proto_loader *) = {
        proto_declare, proto_link, proto_read_options, proto_validate, proto_spell_options,
    };
    loader->file = file;
    parse(loader, text);
    struct proto_index paths = {0};
    PROTO_FOR_EACH (import, &file->imports) {
        if (proto_index_add(&paths, loader->scratch, import->path.text, import) != NULL)
            proto_refuse(loader, import->path.place, "\"%.*s\" is imported twice",
                         SLICE_PRINT(import->path.text));
        if (proto_is_sound(loader))
            load_import(loader, import, depth);
        loader->file = file;
    }
    for (size_t stage = 0; stage < ARRAY_COUNT(stages) && proto_is_sound(loader); stage++)
        stages[stage](loader);
}

/* Most schemas set options without importing descriptor.proto, and need not keep any of it. */
static const struct proto_message *load_apart(struct proto_loader *loader, struct slice text)
{
    struct proto_loader apart = {.arena = loader->scratch,
                                 .scratch = loader->scratch,
                                 .effort = loader->effort,
                                 .error = loader->error,
                                 .status = loader->status,
                                 .root = ARENA_NEW(loader->scratch, struct proto_symbol)};
    struct proto_file *file = ARENA_NEW(loader->scratch, struct proto_file);
    load_file(&apart, file, text, 0);
    loader->status = apart.status;
    return proto_is_sound(loader) ? file->scope.messages.items[0] : NULL;
}

const struct proto_message *proto_options_message(struct proto_loader *loader,
                                                  enum proto_target target)
{
    const struct proto_file *imported =
        proto_index_get(&loader->files, SLICE_LITERAL(PROTO_DESCRIPTOR_PATH));
    if (imported != NULL && imported->package != NULL)
        return imported->scope.messages.items[target];
    if (loader->options_messages[target] == NULL)
        loader->options_messages[target] = load_apart(loader, proto_builtin_options(target));
    return loader->options_messages[target];
}

enum status proto_load(const struct schema_input *input, struct arena *arena, struct effort *effort,
                       const struct model **model, struct error *error)
{
    AUTO(arena_free) struct arena scratch = {0};
    struct proto_schema *schema = ARENA_NEW(arena, struct proto_schema);
    struct proto_file *file = ARENA_NEW(arena, struct proto_file);
    *schema = (struct proto_schema){.model.format = &protobuf_format, .file = file};
    struct proto_loader loader = {.arena = arena,
                                  .scratch = &scratch,
                                  .effort = effort,
                                  .error = error,
                                  .root = &schema->root};
    /* Of two with one name, the later is nearer to the schema. */
    for (size_t left = input->references.count; left > 0; left--) {
        const struct schema_source *reference = &input->references.items[left - 1];
        proto_index_add(&loader.references, &scratch, reference->name, (void *)reference);
    }
    load_file(&loader, file, input->text, 0);
    if (proto_is_sound(&loader))
        *model = &schema->model;
    return loader.status;
}

/* A module is eight fixed bytes, and then sections: an id (1 byte) and a sized string each. */
#include "src/wasm/outline.h"

#include "src/config/text.h"

#define MODULE_START SLICE_LITERAL("\0asm\1\0\0\0")
#define EMPTY_FUNCTION_TYPE SLICE_LITERAL("\x60\0\0")

enum section {
    SECTION_TYPES = 1,
    SECTION_IMPORTS = 2,
    SECTION_FUNCTIONS = 3,
    SECTION_TABLES = 4,
    SECTION_MEMORIES = 5,
    SECTION_EXPORTS = 7,
    SECTION_END,
};

enum {
    KIND_FUNCTION = 0,
    KIND_MEMORY = 2,
    LIMITS_HAVE_MAXIMUM = 1,
    MEMORY_PAGE_SIZE = 64 << 10,
    IMPORTS_MAX = 1024,
};

static enum status refuse_as_malformed(struct error *error)
{
    return FAIL(error, STATUS_INVALID, "it is cut short or malformed");
}

static enum status split(struct slice bytes, struct slice sections[static SECTION_END],
                         struct error *error)
{
    struct reader reader = reader_make(bytes);
    if (!slice_equal(read_bytes(&reader, MODULE_START.size), MODULE_START))
        return FAIL(error, STATUS_INVALID, "it is no Wasm module of version 1");
    while (reader.left > 0) {
        const uint8_t id = read_u8(&reader);
        const struct slice section = read_sized(&reader);
        if (id < SECTION_END)
            sections[id] = section;
    }
    return reader.failed ? refuse_as_malformed(error) : STATUS_OK;
}

static void note_import(struct slice module, struct slice name, struct wasm_module *outline)
{
    if (!slice_equal_string(module, "redpanda_schema_registry"))
        return;
    outline->uses_schemas |= !slice_equal_string(name, "check_abi_version_0");
    outline->registers_schemas |= slice_equal_string(name, "create_subject_schema");
}

static enum status check_imports(struct slice section, size_t *count, struct wasm_module *outline,
                                 struct error *error)
{
    struct reader reader = reader_make(section);
    bool has_marker = false;
    *count = read_count(&reader);
    if (*count > IMPORTS_MAX)
        return FAIL(error, STATUS_INVALID, "it has over %d imports", IMPORTS_MAX);
    for (size_t number = 0; number < *count; number++) {
        const struct slice module = read_sized(&reader);
        struct slice name = read_sized(&reader);
        const uint8_t kind = read_u8(&reader);
        read_varint(&reader);
        if (reader.failed)
            return refuse_as_malformed(error);
        if (kind != KIND_FUNCTION || host_function_find(module, name) == NULL)
            return FAIL(error, STATUS_INVALID, "it imports %s.%s, which weir does not offer",
                        text_excerpt(module).text, text_excerpt(name).text);
        note_import(module, name, outline);
        has_marker |= slice_equal_string(module, "redpanda_transform") &&
                      text_remove_prefix(&name, "check_abi_version_");
    }
    return has_marker ? STATUS_OK
                      : FAIL(error, STATUS_INVALID,
                             "it does not import redpanda_transform.check_abi_version_2, as one "
                             "that is built with a transform SDK does");
}

static bool find_export(struct slice section, const char *name, uint8_t kind, uint64_t *index)
{
    struct reader reader = reader_make(section);
    for (size_t count = read_count(&reader); count > 0; count--) {
        const bool has_name = slice_equal_string(read_sized(&reader), name);
        const bool has_kind = read_u8(&reader) == kind;
        *index = read_varint(&reader);
        if (has_name && has_kind)
            return !reader.failed;
    }
    return false;
}

/* `index` counts the module's own functions. */
static bool takes_and_gives_nothing(const struct slice *sections, uint64_t index)
{
    struct reader functions = reader_make(sections[SECTION_FUNCTIONS]);
    struct reader types = reader_make(sections[SECTION_TYPES]);
    if (index >= read_count(&functions))
        return false;
    while (index-- > 0)
        read_varint(&functions);
    uint64_t type = read_varint(&functions);
    if (type >= read_count(&types))
        return false;
    while (type-- > 0) {
        read_u8(&types);
        read_sized(&types);
        read_sized(&types);
    }
    return slice_equal(read_bytes(&types, EMPTY_FUNCTION_TYPE.size), EMPTY_FUNCTION_TYPE);
}

static enum status check_storage(const struct slice *sections, struct wasm_module *module,
                                 struct error *error)
{
    struct reader memories = reader_make(sections[SECTION_MEMORIES]);
    struct reader tables = reader_make(sections[SECTION_TABLES]);
    if (read_count(&memories) != 1 || read_count(&tables) > 1)
        return FAIL(error, STATUS_INVALID, "it must have one memory, and at most one table");
    if (read_u8(&memories) > LIMITS_HAVE_MAXIMUM)
        return FAIL(error, STATUS_INVALID, "its memory is shared, or not of 32 bits");
    module->initial_memory = (uint64_t)(uint32_t)read_varint(&memories) * MEMORY_PAGE_SIZE;
    return memories.failed ? refuse_as_malformed(error) : STATUS_OK;
}

enum status module_read_outline(struct slice bytes, struct wasm_module *module, struct error *error)
{
    struct slice sections[SECTION_END] = {0};
    size_t import_count = 0;
    uint64_t index = 0;
    *module = (struct wasm_module){0};
    TRY(split(bytes, sections, error));
    TRY(check_imports(sections[SECTION_IMPORTS], &import_count, module, error));
    if (!find_export(sections[SECTION_EXPORTS], "memory", KIND_MEMORY, &index))
        return FAIL(error, STATUS_INVALID, "it does not export its memory as \"memory\"");
    if (!find_export(sections[SECTION_EXPORTS], "_start", KIND_FUNCTION, &index) ||
        !takes_and_gives_nothing(sections, index - import_count))
        return FAIL(error, STATUS_INVALID,
                    "it does not export \"_start\", without parameters or results");
    return check_storage(sections, module, error);
}

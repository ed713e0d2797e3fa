#include "src/schema/subject_name.h"

#include "src/base/utf8.h"
#include "src/config/text.h"

struct subject_name subject_name_parse(struct slice text)
{
    if (text.size < 2 || text.data[0] != ':' || text.data[1] != '.')
        return (struct subject_name){DEFAULT_CONTEXT, text.size > 0 ? text : SLICE_LITERAL("")};
    struct slice rest = slice_make(text.data + 1, text.size - 1);
    const struct slice context = text_split(&rest, ':');
    return (struct subject_name){context, slice_is_null(rest) ? SLICE_LITERAL("") : rest, true};
}

struct slice subject_name_format(struct subject_name name, struct arena *arena)
{
    /* Otherwise it would be read as another context's. */
    const bool looks_qualified = subject_name_parse(name.name).is_qualified;
    if (slice_equal(name.context, DEFAULT_CONTEXT) && !looks_qualified)
        return name.name;
    return arena_format(arena, ":%.*s:%.*s", SLICE_PRINT(name.context), SLICE_PRINT(name.name));
}

struct slice subject_name_qualify(struct slice text, struct slice context, struct arena *arena)
{
    struct subject_name name = subject_name_parse(text);
    if (!name.is_qualified)
        name.context = context;
    return subject_name_format(name, arena);
}

struct slice context_name_of(struct slice text, struct arena *arena)
{
    text_remove_prefix(&text, ":");
    text = text_split(&text, ':');
    text_remove_prefix(&text, ".");
    return arena_format(arena, ".%.*s", SLICE_PRINT(text));
}

bool subject_name_is_sound(struct slice text)
{
    return text.size <= SUBJECT_NAME_MAX && utf8_is_printable(text);
}

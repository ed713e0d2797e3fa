#include "src/transform/definition.h"

#include "src/base/utf8.h"

_Static_assert(SCHEMA_AVRO == 0 && SCHEMA_PROTOBUF == 1 && SCHEMA_JSON == 2, "as in the ABI");

/* The registry keeps it in JSON. */
static struct slice read_string(struct reader *reader)
{
    const struct slice text = read_bytes(reader, (uint64_t)read_zigzag(reader));
    for (size_t place = 0, size = 0; place < text.size && !reader->failed; place += size) {
        size = utf8_character_size(slice_make(text.data + place, text.size - place));
        if (size == 0 || text.data[place] == '\0')
            reader_fail(reader);
    }
    return text;
}

void definition_write(const struct schema_content *content, struct writer *writer)
{
    write_zigzag(writer, content->type);
    write_zigzag_sized(writer, content->text);
    write_zigzag(writer, (int64_t)content->references.count);
    VECTOR_FOR_EACH (reference, &content->references) {
        write_zigzag_sized(writer, reference->name);
        write_zigzag_sized(writer, reference->subject);
        write_zigzag(writer, reference->version);
    }
}

bool definition_read(struct slice bytes, struct arena *arena, struct schema_content *content)
{
    struct reader reader = reader_make(bytes);
    const int64_t type = read_zigzag(&reader);
    const struct slice text = read_string(&reader);
    const int64_t count = read_zigzag(&reader);
    if (type < 0 || type >= SCHEMA_TYPE_COUNT || count < 0 || count > REFERENCES_MAX)
        return false;
    *content = (struct schema_content){
        (enum schema_type)type, text, {ARENA_ARRAY(arena, struct reference, count), (size_t)count}};
    VECTOR_FOR_EACH (reference, &content->references) {
        reference->name = read_string(&reader);
        reference->subject = read_string(&reader);
        const int64_t version = read_zigzag(&reader);
        if (version < -1 || version > INT32_MAX)
            return false;
        reference->version = (int32_t)version;
    }
    return reader_is_done(&reader);
}

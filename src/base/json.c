#include "src/base/json.h"

#include "src/base/check.h"
#include "src/base/memory.h"
#include "src/base/utf8.h"

void json_prepare(void)
{
    json_set_alloc_funcs(memory_allocate, memory_free);
    /* Otherwise it reads the system's entropy. Objects keep their order whatever the seed. */
    json_object_seed(1);
}

json_t *json_text(struct slice text)
{
    if (slice_is_null(text))
        return json_null();
    AUTO(writer_free) struct writer mended = {0};
    utf8_write_mended(&mended, text);
    return json_stringn((const char *)writer_slice(&mended).data, mended.size);
}

struct slice json_slice(const json_t *value)
{
    return json_is_string(value) ? slice_make(json_string_value(value), json_string_length(value))
                                 : SLICE_NULL;
}

static int append(const char *bytes, size_t size, void *writer)
{
    write_bytes(writer, slice_make(bytes, size));
    return 0;
}

void json_write(struct writer *writer, json_t *value, size_t flags)
{
    CHECK(json_dump_callback(value, append, writer, flags | JSON_ENCODE_ANY) == 0);
    json_decref(value);
}

#include "src/security/document.h"

#include "src/base/base64.h"
#include "src/config/text.h"

enum {
    DEPTH_MAX = 32
};

/* jansson recurses, and by its own limit further than a fiber's stack reaches. */
static bool is_shallow(struct slice text)
{
    int64_t depth = 0;
    for (size_t place = json_skip_strings(text, 0); place < text.size && depth <= DEPTH_MAX;
         place = json_skip_strings(text, place + 1)) {
        const uint8_t byte = text.data[place];
        depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
    }
    return depth <= DEPTH_MAX;
}

enum status document_parse(struct slice text, const char *what, json_t **document,
                           struct error *error)
{
    *document = NULL;
    if (!is_shallow(text))
        return FAIL(error, STATUS_INVALID, "%s is nested more than %d deep", what, DEPTH_MAX);
    json_error_t failure = {0};
    *document = json_loadb((const char *)text.data, text.size,
                           JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &failure);
    if (json_is_object(*document))
        return STATUS_OK;
    if (*document == NULL && json_error_code(&failure) == json_error_duplicate_key)
        return FAIL(error, STATUS_INVALID, "%s has a member twice", what);
    json_decref(*document);
    *document = NULL;
    return FAIL(error, STATUS_INVALID, "%s is not a JSON object", what);
}

enum status document_decode(struct slice encoded, const char *what, json_t **document,
                            struct error *error)
{
    *document = NULL;
    AUTO(writer_free) struct writer text = {0};
    if (!base64url_read(encoded, &text))
        return FAIL(error, STATUS_INVALID, "%s is not base64url", what);
    return document_parse(writer_slice(&text), what, document, error);
}

bool document_lists(const json_t *value, const char *text)
{
    for (size_t index = 0; index < json_array_size(value); index++)
        if (slice_equal_string(json_slice(json_array_get(value, index)), text))
            return true;
    return slice_equal_string(json_slice(value), text);
}

/* Empty when what comes is no step. */
static struct slice take_step(struct slice *rest)
{
    if (text_remove_prefix(rest, "['")) {
        const struct slice name = text_split(rest, '\'');
        return text_remove_prefix(rest, "]") ? name : SLICE_NULL;
    }
    if (!text_remove_prefix(rest, "."))
        return SLICE_NULL;
    struct slice name = {rest->data, 0};
    while (name.size < rest->size && strchr(".[]/* ", rest->data[name.size]) == NULL)
        name.size++;
    *rest = slice_make(rest->data + name.size, rest->size - name.size);
    return name;
}

enum status document_follow(const json_t *document, struct slice *rest, const json_t **found,
                            struct error *error)
{
    const bool has_root = text_remove_prefix(rest, "$");
    do {
        const struct slice name = take_step(rest);
        if (!has_root || name.size == 0)
            return FAIL(error, STATUS_INVALID, "a claim's path is $ and then .NAME or ['NAME']");
        document = json_object_getn(document, (const char *)name.data, name.size);
    } while (rest->size > 0 && rest->data[0] != '/');
    *found = document;
    return STATUS_OK;
}

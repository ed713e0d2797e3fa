/* The URIs of $id and $ref. They are only names here: nothing is ever fetched. */
#include "src/config/text.h"
#include "src/jsonschema/internal.h"

static size_t size_before(struct slice text, size_t place, const char *stops)
{
    while (place < text.size && (text.data[place] == 0 || strchr(stops, text.data[place]) == NULL))
        place++;
    return place;
}

/* With its colon, or 0. */
static size_t scheme_size(struct slice uri)
{
    const size_t size = size_before(uri, 0, ":/?");
    return size > 0 && size < uri.size && uri.data[size] == ':' ? size + 1 : 0;
}

static bool has_slashes(struct slice uri, size_t place)
{
    return place + 2 <= uri.size && memcmp(uri.data + place, "//", 2) == 0;
}

static size_t path_start(struct slice uri)
{
    const size_t scheme = scheme_size(uri);
    return has_slashes(uri, scheme) ? size_before(uri, scheme + 2, "/?") : scheme;
}

/* How much of the base comes before the reference. */
static size_t inherited_size(struct slice base, struct slice reference)
{
    if (scheme_size(reference) > 0)
        return 0;
    if (has_slashes(reference, 0))
        return scheme_size(base);
    if (reference.data[0] == '/')
        return path_start(base);
    size_t size = size_before(base, 0, "?");
    while (reference.data[0] != '?' && size > path_start(base) && base.data[size - 1] != '/')
        size--;
    return size;
}

static void write_without_dots(struct slice uri, struct writer *clean)
{
    size_t floor = path_start(uri);
    floor += floor < uri.size && uri.data[floor] == '/';
    write_bytes(clean, slice_make(uri.data, floor));
    for (struct slice rest = slice_make(uri.data + floor, uri.size - floor);
         !slice_is_null(rest);) {
        const struct slice segment = text_split(&rest, '/');
        if (slice_equal_string(segment, "..")) {
            clean->size -= clean->size > floor;
            while (clean->size > floor && clean->data[clean->size - 1] != '/')
                clean->size--;
        } else if (!slice_equal_string(segment, ".")) {
            write_bytes(clean, segment);
            write_bytes(clean, slice_make("/", !slice_is_null(rest)));
        }
    }
}

struct slice uri_resolve(struct arena *arena, struct slice base, struct slice reference)
{
    reference.size = size_before(reference, 0, "#");
    if (reference.size == 0)
        return base;
    AUTO(writer_free) struct writer joined = {0};
    AUTO(writer_free) struct writer clean = {0};
    const size_t inherited = inherited_size(base, reference);
    write_bytes(&joined, slice_make(base.data, inherited));
    if (inherited > scheme_size(base) && inherited == path_start(base) && reference.data[0] != '/')
        write_u8(&joined, '/');
    write_bytes(&joined, reference);
    write_without_dots(writer_slice(&joined), &clean);
    return arena_copy(arena, writer_slice(&clean));
}

struct slice uri_fragment(struct arena *arena, struct slice reference)
{
    AUTO(writer_free) struct writer fragment = {0};
    for (size_t place = size_before(reference, 0, "#") + 1; place < reference.size; place++) {
        const uint8_t *next = reference.data + place;
        const bool is_escape = *next == '%' && place + 2 < reference.size &&
                               text_hex_value(next[1]) >= 0 && text_hex_value(next[2]) >= 0;
        write_u8(&fragment, is_escape
                                ? (uint8_t)(16 * text_hex_value(next[1]) + text_hex_value(next[2]))
                                : *next);
        place += is_escape ? 2 : 0;
    }
    return arena_copy(arena, writer_slice(&fragment));
}

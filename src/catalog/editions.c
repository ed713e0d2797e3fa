#include "src/catalog/editions.h"

#include <inttypes.h>

struct search {
    struct object_key folder;
    int64_t latest_ms; /* later ones do not count */
    struct edition newest;
    size_t key_count;
    struct deletion *deletion;
};

struct object_key edition_key(struct object_key folder, struct edition edition)
{
    return object_key_format("%s%016" PRIx64 "_%016" PRIx64 "_%016" PRIx64 "_%08" PRIx32 "_%s",
                             folder.text, edition.major, edition.minor,
                             (uint64_t)edition.written_ms, edition.page,
                             edition.is_last ? "last" : "more");
}

bool edition_parse_key(struct object_key folder, struct slice text, struct edition *edition)
{
    struct reader key = reader_make(text);
    key_expect(&key, folder.text);
    edition->major = key_read_hex(&key, 16);
    key_expect(&key, "_");
    edition->minor = key_read_hex(&key, 16);
    key_expect(&key, "_");
    edition->written_ms = (int64_t)key_read_hex(&key, 16);
    key_expect(&key, "_");
    edition->page = (uint32_t)key_read_hex(&key, 8);
    const struct slice ending = read_bytes(&key, key.left);
    edition->is_last = slice_equal_string(ending, "_last");
    return edition->is_last || slice_equal_string(ending, "_more");
}

static bool precedes(struct edition a, struct edition b)
{
    if (a.major != b.major)
        return a.major < b.major;
    return a.minor != b.minor ? a.minor < b.minor : a.written_ms < b.written_ms;
}

static enum status consider(void *context, struct slice key)
{
    struct search *search = context;
    struct edition edition;
    search->key_count++;
    if (edition_parse_key(search->folder, key, &edition) && edition.is_last &&
        edition.written_ms <= search->latest_ms &&
        (!search->newest.is_last || precedes(search->newest, edition)))
        search->newest = edition;
    return STATUS_OK;
}

enum status editions_find_newest(const struct errand *errand, struct object_key folder,
                                 struct edition *newest)
{
    struct search search = {folder, INT64_MAX};
    TRY(objects_visit(errand, folder, consider, &search));
    *newest = search.newest;
    return STATUS_OK;
}

static enum status delete_if_replaced(void *context, struct slice key)
{
    const struct search *search = context;
    struct edition edition;
    return edition_parse_key(search->folder, key, &edition) && precedes(edition, search->newest)
               ? deletion_add(search->deletion, key)
               : STATUS_OK;
}

enum status editions_collect(const struct errand *errand, struct object_key folder,
                             int64_t grace_ms)
{
    AUTO(deletion_free) struct deletion deletion = errand_deletion(errand);
    struct search search = {folder, errand_time_ms(errand) - grace_ms, .deletion = &deletion};
    TRY(objects_visit(errand, folder, consider, &search));
    if (!search.newest.is_last || search.key_count == (size_t)search.newest.page + 1)
        return STATUS_OK;
    TRY(objects_visit(errand, folder, delete_if_replaced, &search));
    return deletion_finish(&deletion);
}

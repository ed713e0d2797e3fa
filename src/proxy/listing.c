#include "src/proxy/listing.h"

#include "src/config/text.h"
#include "src/schema/parsing.h"
#include "src/schema/subject_name.h"

enum {
    /* A page ends once it takes one part in so many of the shard's memory. */
    PAGE_MEMORY_SHARE = 16
};

bool page_begin(struct exchange *exchange, struct page *page)
{
    *page = (struct page){exchange, 0, -1};
    return exchange_number(exchange, "offset", &page->skipped) &&
           exchange_number(exchange, "limit", &page->room);
}

bool page_wants(struct page *page)
{
    (void)!effort_spend(&page->exchange->errand.effort, 1);
    if (page->skipped <= 0)
        return page->room != 0;
    page->skipped--;
    return false;
}

static bool is_too_large(const struct page *page)
{
    return page->exchange->response->body.size >
           shard_memory_budget(fiber_shard(page->exchange->fiber)) / PAGE_MEMORY_SHARE;
}

void page_add(struct page *page, json_t *item)
{
    struct writer *body = &page->exchange->response->body;
    write_u8(body, page->count++ == 0 ? '[' : ',');
    json_write(body, item, JSON_COMPACT);
    page->room = is_too_large(page) ? 0 : page->room - (page->room > 0);
    if (page->count % 16 == 0)
        fiber_yield_if_due(page->exchange->fiber);
}

void page_end(struct page *page)
{
    if (is_too_large(page))
        (void)exchange_refuse(
            page->exchange, 422,
            "The list is too long for one reply. Ask with offset and a limit under %zu.",
            page->count);
    else
        write_format(&page->exchange->response->body, "%s]", page->count == 0 ? "[" : "");
}

/* A merge sort, which can pause. */
static void sort_subjects(struct exchange *exchange, struct subjects *subjects)
{
    const size_t count = subjects->count;
    const struct shelved_subject **from = subjects->items;
    const struct shelved_subject **to =
        ARENA_ARRAY(&exchange->arena, const struct shelved_subject *, count);
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t start = 0; start < count; start += 2 * width) {
            const size_t middle = MIN(start + width, count);
            const size_t end = MIN(start + 2 * width, count);
            for (size_t place = start, left = start, right = middle; place < end; place++) {
                const bool takes_left =
                    right == end ||
                    (left < middle && slice_compare(from[left]->name, from[right]->name) < 0);
                to[place] = from[takes_left ? left++ : right++];
                (void)!effort_spend(&exchange->errand.effort, 1);
            }
        }
        subjects->items = to;
        to = from;
        from = subjects->items;
    }
}

static bool is_wanted(struct subject_name wanted, bool in_any_context, struct slice subject)
{
    const struct subject_name name = subject_name_parse(subject);
    return (in_any_context || slice_equal(name.context, wanted.context)) &&
           slice_equal(wanted.name,
                       slice_make(name.name.data, MIN(name.name.size, wanted.name.size)));
}

struct subjects list_subjects(struct exchange *exchange, const struct schema_shelf *shelf)
{
    struct slice prefix = exchange_query(exchange, "subjectPrefix");
    const bool in_any_context = slice_is_null(prefix)
                                    ? slice_equal(exchange->context, DEFAULT_CONTEXT)
                                    : text_remove_prefix(&prefix, ":*:");
    const struct subject_name wanted =
        subject_name_parse(subject_name_qualify(prefix, exchange->context, &exchange->arena));
    struct subjects subjects = {
        ARENA_ARRAY(&exchange->arena, const struct shelved_subject *, shelf->subjects.count)};
    LIST_FOR_EACH (subject, &shelf->subjects, struct shelved_subject, link) {
        if (subject->versions.count > 0 && is_wanted(wanted, in_any_context, subject->name) &&
            exchange_holds(exchange, exchange->route->operation, subject->name))
            subjects.items[subjects.count++] = subject;
        (void)!effort_spend(&exchange->errand.effort, 1);
    }
    sort_subjects(exchange, &subjects);
    return subjects;
}

bool format_schema(struct exchange *exchange, const struct schema_shelf *shelf,
                   const struct shelved_schema *schema, struct schema_content *content)
{
    const struct slice format = exchange_query(exchange, "format");
    *content = schema->content;
    if (content->type == SCHEMA_PROTOBUF && text_equal_any_case(format, "serialized"))
        return exchange_expect(exchange, schema_print(&exchange->errand, shelf, schema,
                                                      FORM_SERIALIZED, &content->text));
    if (content->type == SCHEMA_AVRO && text_equal_any_case(format, "resolved"))
        return exchange_expect(exchange, schema_print(&exchange->errand, shelf, schema,
                                                      FORM_RESOLVED, &content->text));
    return content->type != SCHEMA_PROTOBUF || !text_equal_any_case(format, "ignore_extensions") ||
           exchange_refuse(exchange, 422, "The format ignore_extensions is not offered.");
}

json_t *describe_version(struct slice subject, int32_t number, int32_t id,
                         const struct schema_content *content)
{
    json_t *object =
        json_pack("{so si si}", "subject", json_text(subject), "version", number, "id", id);
    content_add_to_json(content, object);
    return object;
}

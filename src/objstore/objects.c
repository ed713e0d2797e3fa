/* Reading, listing and deleting, as S3 and Azure both do them. */
#include <errno.h>

#include "src/objstore/rest.h"

#define USUAL_OBJECT_SIZE (256 * KIB)
#define LISTED_OBJECT_SIZE KIB
#define PAGE_MAX_SIZE (8 * MIB)

enum {
    DELETERS_MAX = 8
};

/* Any other 404 may be about the bucket, or come from something that is no store. */
static bool is_missing(const struct rest_request *request)
{
    return request->status == 404 &&
           (rest_has_code(request, "NoSuchKey") || rest_has_code(request, "BlobNotFound"));
}

static enum status judge_refused_read(struct bucket_call *call, const struct rest_request *request)
{
    return is_missing(request)
               ? FAIL(&call->error, STATUS_NOT_FOUND, "the bucket has no %s", request->key)
               : rest_unexpected(call, request);
}

static enum status judge_range(struct bucket_call *call, struct rest_request *request)
{
    const uint64_t position = *(const uint64_t *)request->context;
    const size_t size = request->reply_body.size;
    struct content_range range;
    if (request->status == 416)
        return STATUS_CORRUPT;
    /* The whole object, which a store may send when the range covers it. */
    if (request->status == 200 && reply_length(request->reply_headers) == (int64_t)size)
        return position == 0 && size == request->max_size ? STATUS_OK : STATUS_CORRUPT;
    if (request->status != 206)
        return judge_refused_read(call, request);
    if (!reply_range(request->reply_headers, &range) || (uint64_t)range.first != position)
        return rest_malformed(call, request, "of another range");
    if (range.total >= 0 && (uint64_t)range.total < position + request->max_size)
        return STATUS_CORRUPT;
    return size == request->max_size ? STATUS_OK : rest_malformed(call, request, "cut short");
}

enum status rest_read(struct bucket_call *call, const char *key, uint64_t position, size_t size,
                      uint8_t *target)
{
    AUTO(arena_free) struct arena arena = {0};
    struct rest_request request = {
        TRY_GET,          "GET",           key, .judge = judge_range, .context = &position,
        .target = target, .max_size = size};
    fields_add(&request.headers, "range",
               FORMAT(&arena, "bytes=%llu-%llu", (unsigned long long)position,
                      (unsigned long long)(position + size - 1)));
    return rest_perform(call, &request);
}

static enum status judge_whole(struct bucket_call *call, struct rest_request *request)
{
    if (request->status == -EMSGSIZE)
        return STATUS_TOO_LARGE;
    return request->status == 200 ? STATUS_OK : judge_refused_read(call, request);
}

enum status rest_load(struct bucket_call *call, const char *key, size_t max_size,
                      struct writer *contents)
{
    struct rest_request request = {TRY_GET,
                                   "GET",
                                   key,
                                   .judge = judge_whole,
                                   .contents = contents,
                                   .expected_size = USUAL_OBJECT_SIZE,
                                   .max_size = max_size};
    return rest_perform(call, &request);
}

static enum status judge_page(struct bucket_call *call, struct rest_request *request)
{
    if (request->status != 200)
        return rest_unexpected(call, request);
    return reply_page(call->fiber, request->reply_body, request->context)
               ? STATUS_OK
               : rest_malformed(call, request, "no listing");
}

enum status rest_list(struct bucket_call *call, struct listing *listing, size_t page_size,
                      const struct fields *query)
{
    AUTO(writer_free) struct writer page = {0};
    struct rest_request request = {TRY_LIST,
                                   "GET",
                                   .query = *query,
                                   .judge = judge_page,
                                   .context = listing,
                                   .contents = &page,
                                   .expected_size = (page_size + 8) * LISTED_OBJECT_SIZE,
                                   .max_size = PAGE_MAX_SIZE};
    if (listing->prefix.text[0] != '\0')
        fields_add(&request.query, "prefix", listing->prefix.text);
    return rest_perform(call, &request);
}

static enum status judge_delete(struct bucket_call *call, struct rest_request *request)
{
    return request->status / 100 == 2 || is_missing(request) ? STATUS_OK
                                                             : rest_unexpected(call, request);
}

struct single_deletions {
    struct bucket_call *call;
    const char *const *keys;
    size_t count;
    size_t next;
    enum status status;
};

static void delete_remaining(struct fiber *fiber, void *argument)
{
    struct single_deletions *deletion = argument;
    struct bucket_call call = *deletion->call;
    call.fiber = fiber;
    while (deletion->status == STATUS_OK && deletion->next < deletion->count) {
        struct rest_request request = {TRY_DELETE, "DELETE", deletion->keys[deletion->next++],
                                       .judge = judge_delete};
        const enum status status = rest_perform(&call, &request);
        if (status != STATUS_OK && deletion->status == STATUS_OK) {
            deletion->status = status;
            deletion->call->error = call.error;
        }
    }
}

enum status rest_delete_each(struct bucket_call *call, const char *const *keys, size_t count)
{
    struct single_deletions deletion = {call, keys, count};
    struct fiber_scope scope = fiber_scope_make(call->store->shard, PRIORITY_BACKGROUND);
    for (size_t number = 0; number < MIN(count, (size_t)DELETERS_MAX); number++)
        fiber_spawn(&scope, delete_remaining, &deletion);
    while (!list_is_empty(&scope.fibers) && !fiber_is_cancelled(call->fiber))
        condition_wait(call->fiber, &scope.emptied);
    fiber_scope_close(call->fiber, &scope);
    return deletion.status;
}

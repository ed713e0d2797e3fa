/* PutObject, GetObject, DeleteObject, DeleteObjects and ListObjectsV2. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "sim/bucket/request.h"
#include "src/base/crc32c.h"

#define PROLOGUE "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
#define NAMESPACE " xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\""
/* Tokens need escaping both in XML and in a URL. A number makes each new, and a key follows. */
#define TOKEN_START "1+/&="
#define TOKEN_START_IN_XML "1+/&amp;="

enum {
    KEYS_MAX = 1000,
    TOKEN_KEY_POSITION = sizeof TOKEN_START - 1 + 16,
    SKEW_MAX_MS = 15 * 60 * 1000,
};

#define ADD_HEADER(reply, ...)                                                                     \
    (write_format(&(reply)->headers, __VA_ARGS__), write_u8(&(reply)->headers, 0))

static int64_t time_ms(const struct s3 *s3)
{
    return WORLD_EPOCH_MS + sim_now(s3->world) / MILLISECOND + s3->clock_offset_ms;
}

void s3_add_date(const struct s3 *s3, struct s3_reply *reply)
{
    const time_t seconds = time_ms(s3) / 1000;
    struct tm time;
    char text[40];
    (void)strftime(text, sizeof text, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&seconds, &time));
    ADD_HEADER(reply, "%s: %s", seconds % 2 == 0 ? "Date" : "date", text);
}

void s3_refuse(struct s3_reply *reply, int status, const char *code)
{
    reply->status = status;
    reply->body.size = reply->headers.size = 0;
    write_format(&reply->body,
                 PROLOGUE "%s<Error><Code>%s</Code><Message>As the seed has it.</Message></Error>",
                 status == 200 ? " \n \n" : "", code);
}

/* It looks like an MD5, and is none, as under SSE-KMS. */
static void write_tag(struct writer *text, const struct stored_object *object, const char *quote)
{
    const uint32_t tag = crc32c(object->key);
    write_format(text, "%s%08x%08x%016zx%s", quote, tag, ~tag, object->bytes.size, quote);
}

static void add_tag(struct s3_reply *reply, const struct stored_object *object)
{
    write_format(&reply->headers, "ETag: ");
    write_tag(&reply->headers, object, "\"");
    write_u8(&reply->headers, 0);
}

static const struct stored_object *find(const struct s3_request *request)
{
    const struct stored_object *object = objects_find(&request->s3->objects, request->key);
    return object != NULL && object->exists ? object : NULL;
}

static void put_object(struct s3_request *request, struct s3_reply *reply)
{
    struct s3 *s3 = request->s3;
    const struct slice condition = sim_http_header(request->call, "If-None-Match");
    DEMAND(request, slice_is_null(condition) || slice_equal_string(condition, "*"),
           "has a condition that S3 lacks");
    const bool is_conditional = !slice_is_null(condition) && s3->conditions != CONDITIONS_IGNORED;
    if (is_conditional && s3_draw(s3, QUIRK_CONFLICT)) {
        s3_refuse(reply, 409, "ConditionalRequestConflict");
    } else if (!is_conditional || find(request) == NULL) {
        objects_put(&s3->objects, request->key, writer_slice(&request->call->body));
        add_tag(reply, find(request));
    } else if (s3->conditions == CONDITIONS_MISREPORTED) {
        reply->status = 304;
    } else {
        s3_refuse(reply, 412, "PreconditionFailed");
    }
}

static void get_range(struct s3_request *request, struct slice range, struct slice bytes,
                      struct s3_reply *reply)
{
    DEMAND(request, slice_has_prefix(range, SLICE_LITERAL("bytes=")), "has a bad range");
    char *rest = NULL;
    const uint64_t first = strtoull((const char *)range.data + strlen("bytes="), &rest, 10);
    DEMAND(request, *rest == '-', "has a bad range");
    const uint64_t wanted_last = rest[1] != 0 ? strtoull(rest + 1, NULL, 10) : UINT64_MAX;
    DEMAND(request, first <= wanted_last, "has an empty range");
    if (first >= bytes.size) {
        s3_refuse(reply, 416, "InvalidRange");
        return;
    }
    const uint64_t last = MIN(wanted_last, bytes.size - 1);
    reply->status = 206;
    ADD_HEADER(reply, "Content-Range: bytes %" PRIu64 "-%" PRIu64 "/%zu", first, last, bytes.size);
    write_bytes(&reply->body, slice_make(bytes.data + first, last + 1 - first));
}

static void get_object(struct s3_request *request, struct s3_reply *reply)
{
    const struct stored_object *object = find(request);
    const struct slice range = sim_http_header(request->call, "Range");
    if (object == NULL) {
        s3_refuse(reply, 404, "NoSuchKey");
        return;
    }
    add_tag(reply, object);
    if (slice_is_null(range))
        write_bytes(&reply->body, object->bytes);
    else
        get_range(request, range, object->bytes, reply);
    if (reply->status < 300 && reply->body.size > 0 && s3_draw(request->s3, QUIRK_CORRUPTED_BODY)) {
        struct random *random = sim_random(request->s3->world);
        const size_t position = random_below(random, reply->body.size);
        reply->body.data[position] ^= 1U << random_below(random, 8);
    }
}

/* Takes the next element of that name off `text`. Null when there is none. */
static struct slice take_element(struct slice *text, const char *opening)
{
    const uint8_t *end = text->data + text->size;
    const uint8_t *start = memmem(text->data, text->size, opening, strlen(opening));
    if (start == NULL)
        return SLICE_NULL;
    start += strlen(opening);
    const uint8_t *closing = memchr(start, '<', (size_t)(end - start));
    if (closing == NULL)
        return SLICE_NULL;
    *text = slice_make(closing, end - closing);
    return slice_make(start, closing - start);
}

static bool has_digest(const struct sim_http_call *call)
{
    static const char *const names[] = {"Content-MD5", "x-amz-checksum-crc32",
                                        "x-amz-checksum-crc32c", "x-amz-checksum-sha256"};
    for (size_t number = 0; number < ARRAY_COUNT(names); number++)
        if (sim_http_header(call, names[number]).size > 0)
            return true;
    return false;
}

static void delete_objects(struct s3_request *request, struct s3_reply *reply)
{
    struct s3 *s3 = request->s3;
    DEMAND(request, has_digest(request->call) && request->call->body.size > 0, "has no digest");
    if (s3->bulk_deletion_status != 200) {
        s3_refuse(reply, s3->bulk_deletion_status,
                  s3->bulk_deletion_status == 405 ? "MethodNotAllowed" : "NotImplemented");
        return;
    }
    struct slice rest = writer_slice(&request->call->body);
    const bool is_quiet =
        slice_equal_string(take_element(&(struct slice){rest.data, rest.size}, "<Quiet>"), "true");
    write_format(&reply->body, PROLOGUE "<DeleteResult" NAMESPACE ">");
    size_t count = 0;
    for (struct slice key; !slice_is_null(key = take_element(&rest, "<Key>")); count++) {
        if (s3_draw(s3, QUIRK_FAILED_KEY)) {
            write_format(&reply->body,
                         "<Error><Key>%.*s</Key><Code>InternalError</Code>"
                         "<Message>Try again.</Message></Error>",
                         SLICE_PRINT(key));
            continue;
        }
        objects_remove(&s3->objects, key);
        if (!is_quiet)
            write_format(&reply->body, "<Deleted><Key>%.*s</Key></Deleted>", SLICE_PRINT(key));
    }
    DEMAND(request, count > 0 && count <= KEYS_MAX, "has no keys, or too many");
    write_format(&reply->body, "</DeleteResult>");
}

/* The key after which the page starts. */
static struct slice page_start(struct s3_request *request)
{
    const struct slice token = s3_request_parameter(request, "continuation-token");
    if (slice_is_null(token))
        return s3_request_parameter(request, "start-after");
    DEMAND(request,
           slice_has_prefix(token, SLICE_LITERAL(TOKEN_START)) && token.size >= TOKEN_KEY_POSITION,
           "has a token that it never got");
    return slice_make(token.data + TOKEN_KEY_POSITION, token.size - TOKEN_KEY_POSITION);
}

static void write_listed(struct writer *page, const struct stored_object *object)
{
    write_format(
        page, "<Contents><Key>%s</Key><LastModified>2026-01-01T00:00:00.000Z</LastModified><ETag>",
        object->key.data);
    write_tag(page, object, "&quot;");
    write_format(page, "</ETag><Size>%zu</Size></Contents>", object->bytes.size);
}

static void list_objects(struct s3_request *request, struct s3_reply *reply)
{
    struct s3 *s3 = request->s3;
    DEMAND(request,
           slice_equal_string(s3_request_parameter(request, "list-type"), "2") &&
               slice_is_null(s3_request_parameter(request, "delimiter")),
           "is a listing that the fake lacks");
    const struct slice prefix = s3_request_parameter(request, "prefix");
    const struct slice wanted = s3_request_parameter(request, "max-keys");
    size_t limit = slice_is_null(wanted) ? KEYS_MAX : strtoull((const char *)wanted.data, NULL, 10);
    const bool is_short = s3_draw(s3, QUIRK_SHORT_PAGE);
    limit = MIN(limit, is_short ? random_below(sim_random(s3->world), 4) : KEYS_MAX);

    struct slice last = page_start(request);
    AUTO(writer_free) struct writer page = {0};
    size_t count = 0;
    size_t place = objects_seek(&s3->objects, slice_compare(last, prefix) > 0 ? last : prefix);
    bool has_more = false;
    for (; place < s3->objects.present.count && !has_more; place++) {
        const struct stored_object *object = s3->objects.present.items[place];
        if (!slice_has_prefix(object->key, prefix))
            break;
        has_more = count == limit;
        if (has_more || slice_equal(object->key, last))
            continue;
        write_listed(&page, object);
        last = object->key;
        count++;
    }
    /* Nothing need follow a page that is truncated. */
    has_more |= is_short;
    write_format(&reply->body,
                 PROLOGUE "<ListBucketResult" NAMESPACE "><Name>" S3_BUCKET "</Name>"
                          "<Prefix>%.*s</Prefix>",
                 SLICE_PRINT(prefix));
    if (has_more)
        write_format(&reply->body,
                     "<NextContinuationToken>" TOKEN_START_IN_XML "%016" PRIx64
                     "%.*s</NextContinuationToken>",
                     sim_step_count(s3->world), SLICE_PRINT(last));
    write_format(&reply->body,
                 "<KeyCount>%zu</KeyCount><IsTruncated>%s</IsTruncated>%.*s</ListBucketResult>",
                 count, has_more ? "true" : "false", SLICE_PRINT(writer_slice(&page)));
}

void s3_carry_out(struct s3 *s3, const struct sim_http_call *call, struct s3_reply *reply)
{
    AUTO(s3_request_free) struct s3_request request = s3_request_parse(s3, call);
    const bool has_key = request.key.size > 0;
    reply->status = 200;
    if (llabs(s3_request_time_ms(&request) - time_ms(s3)) > SKEW_MAX_MS) {
        s3_refuse(reply, 403, "RequestTimeTooSkewed");
    } else if (!slice_equal_string(request.bucket, S3_BUCKET)) {
        s3_refuse(reply, 404, "NoSuchBucket");
    } else if (slice_equal_string(call->method, "GET")) {
        (has_key ? get_object : list_objects)(&request, reply);
    } else if (slice_equal_string(call->method, "PUT") && has_key) {
        put_object(&request, reply);
    } else if (slice_equal_string(call->method, "DELETE") && has_key) {
        objects_remove(&s3->objects, request.key);
        reply->status = 204;
    } else {
        DEMAND(&request,
               slice_equal_string(call->method, "POST") && !has_key &&
                   !slice_is_null(s3_request_parameter(&request, "delete")),
               "is an operation that the fake lacks");
        delete_objects(&request, reply);
    }
}

#include "src/objstore/replies.h"

#include "src/base/json.h"
#include "src/base/utf8.h"
#include "src/config/text.h"
#include "src/objstore/calendar.h"
#include "src/objstore/xml.h"

#define LIFETIME_MAX_MS ((int64_t)24 * 3600 * 1000)

struct slice reply_header(struct slice headers, const char *name)
{
    while (headers.size > 0) {
        struct slice value = text_split(&headers, '\0');
        if (text_equal_any_case(text_split(&value, ':'), name))
            return text_trim(value);
    }
    return SLICE_NULL;
}

static int64_t count_in(struct slice text)
{
    int64_t count = 0;
    return text_parse_integer(text, &count) && count >= 0 ? count : -1;
}

int64_t reply_length(struct slice headers)
{
    return count_in(reply_header(headers, "content-length"));
}

bool reply_range(struct slice headers, struct content_range *range)
{
    struct slice text = reply_header(headers, "content-range");
    if (!text_remove_prefix(&text, "bytes "))
        return false;
    range->first = count_in(text_split(&text, '-'));
    range->last = count_in(text_split(&text, '/'));
    range->total = count_in(text);
    return range->first >= 0 && range->last >= range->first;
}

static bool is_at(const char *path, const char *wanted)
{
    return strcmp(path, wanted) == 0;
}

static void copy_first_line(char *target, size_t capacity, struct slice text)
{
    text = text_trim(text);
    size_t size = 0;
    for (; size < MIN(text.size, capacity - 1) && text.data[size] >= ' '; size++)
        target[size] = text.data[size] < 0x7f ? (char)text.data[size] : '?';
    target[size] = '\0';
}

static void visit_refusal(void *context, const char *path, struct slice text)
{
    struct refusal *refusal = context;
    if (is_at(path, "Error/Code") || is_at(path, "ErrorResponse/Error/Code"))
        copy_first_line(refusal->code, sizeof refusal->code, text);
    else if (is_at(path, "Error/Message"))
        copy_first_line(refusal->message, sizeof refusal->message, text);
}

struct refusal reply_refusal(struct slice headers, struct slice body)
{
    struct refusal refusal = {0};
    copy_first_line(refusal.code, sizeof refusal.code, reply_header(headers, "x-ms-error-code"));
    /* A long one was cut, and what came before the cut holds. */
    (void)xml_walk(NULL, body, visit_refusal, &refusal);
    return refusal;
}

static bool is_printable_text(struct slice text)
{
    for (size_t at = 0, size = 0; at < text.size; at += size) {
        const uint8_t first = text.data[at];
        size = first < 0x7f ? 1 : utf8_character_size(slice_make(text.data + at, text.size - at));
        if (first < ' ' || first == 0x7f || size == 0)
            return false;
    }
    return true;
}

bool object_key_is_valid(struct slice key)
{
    if (key.size == 0 || key.size >= OBJECT_KEY_SIZE || !is_printable_text(key))
        return false;
    while (!slice_is_null(key)) {
        const struct slice part = text_split(&key, '/');
        if (part.size == 0 || slice_equal_string(part, ".") || slice_equal_string(part, ".."))
            return false;
    }
    return true;
}

void listing_clear_page(struct listing *listing)
{
    VECTOR_FOR_EACH (object, &listing->page)
        slice_free(&object->key);
    listing->page.count = listing->next = 0;
}

struct page_reading {
    struct listing read;
    bool is_listing;
    bool is_truncated;
    bool is_malformed;
    /* Of the object in hand. */
    struct slice key;
    int64_t size;
    bool is_folder;
};

static void end_object(struct page_reading *page)
{
    struct slice rest = page->key;
    page->is_malformed |=
        !text_remove_prefix(&rest, page->read.prefix.text) || (page->size < 0 && !page->is_folder);
    if (object_key_is_valid(page->key) && !page->is_folder)
        VECTOR_PUSH(&page->read.page, (struct listed_object){page->key, (uint64_t)page->size});
    else
        slice_free(&page->key);
    page->key = SLICE_NULL;
    page->size = -1;
    page->is_folder = false;
}

#define S3_PAGE "ListBucketResult"
#define S3_OBJECT S3_PAGE "/Contents"
#define AZURE_PAGE "EnumerationResults"
#define AZURE_OBJECT AZURE_PAGE "/Blobs/Blob"

static void visit_page(void *context, const char *path, struct slice text)
{
    struct page_reading *page = context;
    if (is_at(path, S3_OBJECT "/Key") || is_at(path, AZURE_OBJECT "/Name")) {
        slice_free(&page->key);
        page->key = slice_clone(text);
    } else if (is_at(path, S3_OBJECT "/Size") ||
               is_at(path, AZURE_OBJECT "/Properties/Content-Length")) {
        page->size = count_in(text);
    } else if (is_at(path, AZURE_OBJECT "/Properties/ResourceType")) {
        page->is_folder = slice_equal_string(text, "directory");
    } else if (is_at(path, S3_OBJECT) || is_at(path, AZURE_OBJECT)) {
        end_object(page);
    } else if (is_at(path, S3_PAGE "/IsTruncated")) {
        page->is_truncated = !slice_equal_string(text, "false");
    } else if (is_at(path, S3_PAGE "/NextContinuationToken") ||
               is_at(path, AZURE_PAGE "/NextMarker")) {
        page->is_malformed |= slice_is_null(text);
        page->read.token.size = 0;
        write_bytes(&page->read.token, text);
    } else if (is_at(path, S3_PAGE) || is_at(path, AZURE_PAGE)) {
        page->is_listing = true;
        page->is_truncated |= is_at(path, AZURE_PAGE) && page->read.token.size > 0;
    }
}

bool reply_page(struct fiber *fiber, struct slice body, struct listing *listing)
{
    struct page_reading page = {{listing->bucket, listing->prefix, listing->page_size}, .size = -1};
    const bool is_whole = xml_walk(fiber, body, visit_page, &page);
    const struct slice token = writer_slice(&page.read.token);
    const bool is_stuck =
        page.is_truncated && (token.size == 0 || slice_equal(token, writer_slice(&listing->token)));
    const bool is_good = is_whole && page.is_listing && !page.is_malformed && !is_stuck;
    slice_free(&page.key);
    page.read.is_on_last_page = !page.is_truncated;
    listing_free(is_good ? listing : &page.read);
    if (is_good)
        *listing = page.read;
    return is_good;
}

struct deletion_reading {
    const char *const *keys;
    size_t count;
    bool *is_deleted;
    bool is_result;
    size_t next; /* where to look first, since most stores keep the order */
};

static size_t find_key(struct deletion_reading *reading, struct slice key)
{
    for (size_t step = 0; step < reading->count; step++) {
        const size_t at = (reading->next + step) % reading->count;
        if (slice_equal_string(key, reading->keys[at])) {
            reading->next = at + 1;
            return at;
        }
    }
    return reading->count;
}

static void visit_deletion(void *context, const char *path, struct slice text)
{
    struct deletion_reading *reading = context;
    reading->is_result = is_at(path, "DeleteResult");
    if (!is_at(path, "DeleteResult/Deleted/Key"))
        return;
    const size_t found = find_key(reading, text);
    if (found < reading->count)
        reading->is_deleted[found] = true;
}

bool reply_deletions(struct fiber *fiber, struct slice body, const char *const *keys, size_t count,
                     bool *is_deleted)
{
    struct deletion_reading reading = {keys, count, is_deleted};
    return xml_walk(fiber, body, visit_deletion, &reading) && reading.is_result;
}

void credentials_free(struct credentials *credentials)
{
    slice_free(&credentials->access_key);
    slice_free(&credentials->secret_key);
    slice_free(&credentials->token);
}

bool is_header_value(struct slice text)
{
    for (size_t at = 0; at < text.size; at++)
        if (text.data[at] < ' ' || text.data[at] >= 0x7f)
            return false;
    return text.size > 0;
}

struct grant {
    int64_t now_ms;
    struct credentials credentials;
    int64_t lifetime_ms;
};

static void keep(struct slice *kept, struct slice text)
{
    slice_free(kept);
    *kept = is_header_value(text) ? slice_clone(text) : SLICE_NULL;
}

static void take_field(struct grant *grant, const char *name, struct slice text)
{
    int64_t expiry_ms = 0;
    if (is_at(name, "AccessKeyId"))
        keep(&grant->credentials.access_key, text);
    else if (is_at(name, "SecretAccessKey"))
        keep(&grant->credentials.secret_key, text);
    else if (is_at(name, "Token") || is_at(name, "SessionToken") || is_at(name, "access_token"))
        keep(&grant->credentials.token, text);
    else if (is_at(name, "Expiration") && calendar_parse_iso(text, &expiry_ms))
        grant->lifetime_ms = MAX(expiry_ms - grant->now_ms, 0);
    else if (is_at(name, "expires_in"))
        grant->lifetime_ms = 1000 * MIN(count_in(text), LIFETIME_MAX_MS);
}

static void visit_grant(void *grant, const char *path, struct slice text)
{
    const char *parent = strstr(path, "/Credentials/");
    if (parent != NULL)
        take_field(grant, parent + strlen("/Credentials/"), text);
}

static bool read_json_grant(struct slice body, struct grant *grant)
{
    json_t *object = json_parse(body, 0, NULL);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (object, name, value) {
        if (is_at(name, "expires_in") && json_is_integer(value))
            grant->lifetime_ms = 1000 * CLAMP(json_integer_value(value), -1, LIFETIME_MAX_MS);
        else
            take_field(grant, name, json_slice(value));
    }
    const bool is_object = json_is_object(object);
    json_decref(object);
    return is_object;
}

bool reply_credentials(struct slice body, int64_t now_ms, struct credentials *credentials,
                       int64_t *lifetime_ms)
{
    struct grant grant = {now_ms, .lifetime_ms = -1};
    body = text_trim(body);
    const bool is_read = body.size > 0 && body.data[0] == '{'
                             ? read_json_grant(body, &grant)
                             : xml_walk(NULL, body, visit_grant, &grant);
    const struct credentials *found = &grant.credentials;
    if (!is_read || grant.lifetime_ms < 0 || slice_is_null(found->token) ||
        slice_is_null(found->access_key) != slice_is_null(found->secret_key)) {
        credentials_free(&grant.credentials);
        return false;
    }
    *credentials = grant.credentials;
    *lifetime_ms = MIN(grant.lifetime_ms, LIFETIME_MAX_MS);
    return true;
}

#include "src/tables/rest_replies.h"

#include "src/config/text.h"
#include "src/objstore/signing.h"
#include "src/tables/documents.h"

enum {
    SETTING_SIZE_MAX = 1024,
    TOKEN_SIZE_MAX = 16 * 1024,
    LIFETIME_MAX_SECONDS = 30 * 24 * 3600,
};

struct url_parts url_split(struct slice url)
{
    if (!is_header_value(url) || memchr(url.data, ' ', url.size) != NULL ||
        !(text_remove_prefix(&url, "http://") || text_remove_prefix(&url, "https://")))
        return (struct url_parts){0};
    const struct slice host = text_split(&(struct slice){url.data, url.size}, '/');
    if (!text_is_host(text_split_port(host, &(uint16_t){0})))
        return (struct url_parts){0};
    return (struct url_parts){host, slice_make(url.data + host.size, url.size - host.size)};
}

static struct slice without_outer_slashes(struct slice text)
{
    while (text.size > 0 && text.data[text.size - 1] == '/')
        text.size--;
    while (text.size > 0 && text.data[0] == '/')
        text = slice_make(text.data + 1, text.size - 1);
    return text;
}

static struct slice setting_of(const json_t *reply, const char *name)
{
    const struct slice forced = json_slice_at(json_object_get(reply, "overrides"), name);
    return slice_is_null(forced) ? json_slice_at(json_object_get(reply, "defaults"), name) : forced;
}

static bool uses_tls(struct slice url)
{
    return text_remove_prefix(&url, "https:");
}

bool catalog_read_config(const json_t *reply, struct slice endpoint, struct writer *root,
                         struct writer *separator)
{
    const struct slice moved = json_slice_at(json_object_get(reply, "overrides"), "uri");
    const struct slice url = without_outer_slashes(moved.size > 0 ? moved : endpoint);
    const struct slice prefix = without_outer_slashes(setting_of(reply, "prefix"));
    const struct slice between = setting_of(reply, "namespace-separator");
    if (!json_is_object(reply) || url_split(url).host.size == 0 ||
        (uses_tls(endpoint) && !uses_tls(url)) ||
        MAX(url.size, MAX(prefix.size, between.size)) > SETTING_SIZE_MAX)
        return false;
    write_format(root, "%.*s/v1/", SLICE_PRINT(url));
    /* A catalog gives these two as they are to stand in a URL. */
    if (prefix.size > 0) {
        text_write_escaped(root, prefix, "/%:");
        write_format(root, "/");
    }
    text_write_escaped(separator, between.size > 0 ? between : SLICE_LITERAL("%1F"), "%");
    return true;
}

bool catalog_read_token(const json_t *reply, struct slice *token, int64_t *lifetime)
{
    int64_t seconds = -1;
    if (!text_parse_integer(json_slice_at(reply, "expires_in"), &seconds))
        seconds = integer_at(reply, "expires_in", -1);
    *lifetime = seconds < 0 ? TIME_NEVER : MIN(seconds, LIFETIME_MAX_SECONDS) * SECOND;
    *token = json_slice_at(reply, "access_token");
    return is_header_value(*token) && token->size <= TOKEN_SIZE_MAX;
}

static bool holds_any(struct slice text, const struct slice *secrets, size_t count)
{
    for (size_t number = 0; number < count && text.size > 0; number++)
        if (secrets[number].size > 0 &&
            memmem(text.data, text.size, secrets[number].data, secrets[number].size) != NULL)
            return true;
    return false;
}

static void add_text(struct catalog_refusal *refusal, struct slice text)
{
    size_t size = strlen(refusal->text);
    for (const char *next = size > 0 && text.size > 0 ? ": " : "";
         *next != '\0' && size + 1 < sizeof refusal->text; next++)
        refusal->text[size++] = *next;
    for (size_t at = 0; at < text.size && size + 1 < sizeof refusal->text; at++)
        refusal->text[size++] =
            is_header_value(slice_make(text.data + at, 1)) ? (char)text.data[at] : ' ';
}

/* Java's catalogs end theirs with a stack trace, which the room for a refusal may cut. */
static json_t *parse_refusal(struct slice body)
{
    const uint8_t *stack = body.size > 0 ? memmem(body.data, body.size, "\"stack\"", 7) : NULL;
    json_t *reply = json_parse(body, 0, NULL);
    if (reply != NULL || stack == NULL)
        return reply;
    AUTO(writer_free) struct writer mended = {0};
    write_bytes(&mended, slice_make(body.data, (size_t)(stack - body.data)));
    write_format(&mended, "\"stack\":[]}}");
    return json_parse(writer_slice(&mended), 0, NULL);
}

struct catalog_refusal catalog_read_refusal(struct slice body, bool wants_message,
                                            const struct slice *secrets, size_t secret_count)
{
    AUTO(json_drop) json_t *reply = parse_refusal(body);
    const json_t *error = json_object_get(reply, "error");
    struct catalog_refusal refusal = {json_is_object(error)};
    /* A token server's is a bare code. */
    const struct slice kind =
        json_is_string(error) ? json_slice(error) : json_slice_at(error, "type");
    const struct slice message = json_slice_at(error != NULL ? error : reply, "message");
    if (text_is_plain_name(kind) && !holds_any(kind, secrets, secret_count))
        add_text(&refusal, kind);
    if (wants_message && !holds_any(message, secrets, secret_count))
        add_text(&refusal, message);
    return refusal;
}

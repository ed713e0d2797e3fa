#include "src/security/discovery.h"

#include <errno.h>

#include "src/config/text.h"
#include "src/net/address.h"
#include "src/security/document.h"
#include "src/security/secret.h"

enum {
    URL_SIZE_MAX = 2048,
    DOCUMENT_SIZE_MAX = 256 << 10,
};

/* Both requests fit in the usual weir_login_timeout_ms. */
static const int64_t request_timeout = 4 * SECOND;

/* HOST[:PORT], of a URL without its scheme. */
static struct slice authority_of(struct slice rest)
{
    rest = text_split(&rest, '/');
    return text_split(&rest, '?');
}

/* Only an address's usual spelling counts, since libcurl reads 0127 as octal. */
static bool is_loopback(struct slice host)
{
    if (text_equal_any_case(host, "localhost") || slice_equal_string(host, "[::1]"))
        return true;
    struct network network;
    return network_parse(host, &network) && address_is_loopback(&network.address) &&
           slice_equal_string(host, address_format_host(&network.address).text);
}

enum status discovery_check_url(struct slice url, struct error *error)
{
    for (size_t place = 0; place < url.size; place++)
        if (url.data[place] <= ' ' || url.data[place] > '~' || place == URL_SIZE_MAX)
            return FAIL(error, STATUS_INVALID, "a URL is at most %d bytes of ASCII without spaces",
                        URL_SIZE_MAX);
    const bool is_secure = text_remove_prefix(&url, "https://");
    if (!is_secure && !text_remove_prefix(&url, "http://"))
        return FAIL(error, STATUS_INVALID, "the URL does not begin with https://");
    uint16_t port = 0;
    const struct slice host = text_split_port(authority_of(url), &port);
    if (!text_is_host(host))
        return FAIL(error, STATUS_INVALID, "the URL does not go on with HOST or HOST:PORT");
    if (!is_secure && !is_loopback(host))
        return FAIL(error, STATUS_INVALID, "the URL needs https, since its host is not loopback");
    return STATUS_OK;
}

static enum status find_url(const json_t *document, const char *own_url, const char *name,
                            struct slice *url, struct error *error)
{
    const struct slice found = json_slice_at(document, name);
    if (discovery_check_url(found, error) != STATUS_OK) {
        error_prefix(error, "the discovery document's %s", name);
        return STATUS_INVALID;
    }
    /* A provider elsewhere has no business with this machine's ports. */
    if (strncmp(own_url, "https:", 6) == 0 && memcmp(found.data, "https:", 6) != 0)
        return FAIL(error, STATUS_INVALID, "the discovery document's %s is not https", name);
    *url = slice_clone(found);
    return STATUS_OK;
}

enum status discovery_parse(struct slice text, const char *url, struct issuer *issuer,
                            struct slice *keys_url, struct error *error)
{
    AUTO(json_drop) json_t *document = NULL;
    TRY(document_parse(text, "the discovery document", &document, error));
    const struct slice name = json_slice_at(document, "issuer");
    if (name.size == 0 || name.size > ISSUER_SIZE_MAX)
        return FAIL(error, STATUS_INVALID,
                    "the discovery document lacks an issuer of at most %d bytes", ISSUER_SIZE_MAX);
    memcpy(issuer->name, name.data, name.size + 1);
    return find_url(document, url, "jwks_uri", keys_url, error);
}

static enum status explain_refusal(const char *url, int status, struct slice body,
                                   struct error *error)
{
    AUTO(json_drop) json_t *document = json_parse(body, 0, NULL);
    const struct slice code = json_slice_at(document, "error");
    return FAIL(error, STATUS_IO, "%s answers HTTP %d%s%s", url, status, code.size > 0 ? ": " : "",
                text_excerpt(code).text);
}

enum status discovery_ask(struct fiber *fiber, const char *url, const char *trust_file,
                          const struct posted_form *form, struct writer *body, struct error *error)
{
    AUTO(secret_free) struct writer headers = {0};
    writer_reserve(&headers, 2 * URL_SIZE_MAX + (form != NULL ? form->headers.size : 0));
    const struct slice authority = authority_of(slice_from_string(strstr(url, "://") + 3));
    write_format(&headers, "Host: %.*s%cAccept: application/json%cUser-Agent: weir%c",
                 SLICE_PRINT(authority), 0, 0, 0);
    struct iovec sent = {0};
    if (form != NULL) {
        write_format(&headers, "Content-Type: application/x-www-form-urlencoded%c", 0);
        write_bytes(&headers, form->headers);
        sent = (struct iovec){(void *)form->fields.data, form->fields.size};
    }
    body->size = 0;
    uint8_t refusal[512];
    struct io_http http = {
        .method = form != NULL ? "POST" : "GET",
        .refusal = {refusal, sizeof refusal},
        .url = url,
        .headers = writer_slice(&headers),
        .trust_file = trust_file,
        .stall_timeout = request_timeout,
        .timeout = request_timeout,
        .body = {writer_extend(body, DOCUMENT_SIZE_MAX), DOCUMENT_SIZE_MAX},
    };
    const int64_t result = fiber_io(
        fiber, (struct io_operation){
                   .kind = IO_HTTP, .http = &http, .vectors = &sent, .vector_count = form != NULL});
    body->size = http.body.size;
    if (result == -EMSGSIZE)
        return FAIL(error, STATUS_IO, "%s answers with over %d bytes", url, DOCUMENT_SIZE_MAX);
    if (result < 0)
        return FAIL(error, STATUS_IO, "%s: %s", url,
                    http.failure[0] != '\0' ? http.failure : errno_text(result));
    if (result != 200)
        return explain_refusal(url, (int)result, slice_make(refusal, http.refusal.size), error);
    return STATUS_OK;
}

enum status discovery_read(struct fiber *fiber, const char *url, const char *trust_file,
                           struct issuer *issuer, struct key_set *keys, struct error *error)
{
    TRY(discovery_check_url(slice_from_string(url), error));
    AUTO(writer_free) struct writer body = {0};
    TRY(discovery_ask(fiber, url, trust_file, NULL, &body, error));
    AUTO(slice_free) struct slice keys_url = SLICE_NULL;
    TRY(discovery_parse(writer_slice(&body), url, issuer, &keys_url, error));
    TRY(discovery_ask(fiber, (const char *)keys_url.data, trust_file, NULL, &body, error));
    return key_set_parse(writer_slice(&body), keys, error);
}

enum status discovery_find_endpoint(struct fiber *fiber, const char *url, const char *trust_file,
                                    const char *name, struct slice *endpoint, struct error *error)
{
    TRY(discovery_check_url(slice_from_string(url), error));
    AUTO(writer_free) struct writer body = {0};
    AUTO(json_drop) json_t *document = NULL;
    TRY(discovery_ask(fiber, url, trust_file, NULL, &body, error));
    TRY(document_parse(writer_slice(&body), "the discovery document", &document, error));
    return find_url(document, url, name, endpoint, error);
}

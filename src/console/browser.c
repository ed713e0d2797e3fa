#include "src/console/browser.h"

#include <stdio.h>

#include "src/config/text.h"

struct cookie_name {
    char text[24];
};

/* Browsers send Sec-Fetch-Site only to loopback and over TLS. It holds behind a proxy that changes
 * Host too. */
bool browser_is_misled(const struct http_request *request, const char *method)
{
    if (strcmp(method, "GET") == 0)
        return false;
    const struct slice site = http_header(request, "Sec-Fetch-Site");
    if (!slice_is_null(site))
        return !slice_equal_string(site, "same-origin") && !slice_equal_string(site, "none");
    struct slice origin = http_header(request, "Origin");
    if (slice_is_null(origin))
        return false;
    return !(text_remove_prefix(&origin, "http://") || text_remove_prefix(&origin, "https://")) ||
           !slice_equal(origin, request->host);
}

void browser_protect(struct http_response *response)
{
    write_format(&response->headers,
                 "Content-Security-Policy: default-src 'none'; script-src 'self'; "
                 "style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
                 "form-action 'none'; frame-ancestors 'none'; "
                 "require-trusted-types-for 'script'; trusted-types 'none'\r\n"
                 "X-Content-Type-Options: nosniff\r\n"
                 "Referrer-Policy: same-origin\r\n"
                 "Cache-Control: no-store\r\n");
}

/* Browsers share a host's cookies among its ports, where several brokers may listen. */
static struct cookie_name name_for(const struct http_request *request)
{
    struct cookie_name name;
    uint16_t port = 0;
    (void)text_split_port(request->host, &port);
    (void)snprintf(name.text, sizeof name.text, "weir_console_%u", port);
    return name;
}

struct slice browser_cookie(const struct http_request *request)
{
    const struct cookie_name name = name_for(request);
    for (struct slice rest = http_header(request, "Cookie"); rest.size > 0;) {
        struct slice value = text_trim(text_split(&rest, ';'));
        if (slice_equal_string(text_split(&value, '='), name.text))
            return value;
    }
    return SLICE_NULL;
}

void browser_set_cookie(const struct http_request *request, const char *value, int64_t seconds,
                        struct http_response *response)
{
    /* The origin tells of TLS that a proxy has ended. */
    struct slice origin = http_header(request, "Origin");
    const bool is_secure = request->is_encrypted || text_remove_prefix(&origin, "https://");
    write_format(&response->headers,
                 "Set-Cookie: %s=%s; Max-Age=%lld; Path=/; HttpOnly; SameSite=Strict%s\r\n",
                 name_for(request).text, value, (long long)seconds, is_secure ? "; Secure" : "");
}

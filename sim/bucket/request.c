#include "sim/bucket/request.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>

static struct slice unescape(struct s3_request *request, const char *text, size_t size)
{
    uint8_t *bytes = arena_allocate(&request->arena, size + 1);
    size_t count = 0;
    for (size_t place = 0; place < size; place++) {
        if (text[place] != '%') {
            DEMAND(request, isalnum(text[place]) || strchr("-._~/", text[place]) != NULL,
                   "is not escaped as its signature needs");
            bytes[count++] = (uint8_t)text[place];
            continue;
        }
        DEMAND(request, isxdigit(text[place + 1]) && isxdigit(text[place + 2]), "is badly escaped");
        const char digits[] = {text[place + 1], text[place + 2], 0};
        bytes[count++] = (uint8_t)strtoul(digits, NULL, 16);
        place += 2;
    }
    bytes[count] = 0;
    return slice_make(bytes, count);
}

struct s3_request s3_request_parse(struct s3 *s3, const struct sim_http_call *call)
{
    struct s3_request request = {s3, call};
    const char *host = strstr((const char *)call->url.data, "://");
    DEMAND(&request, host != NULL, "has no scheme");
    host += strlen("://");
    const char *path = host + strcspn(host, "/?");
    const char *service = memmem(host, (size_t)(path - host), S3_HOST, strlen(S3_HOST));
    DEMAND(&request, service != NULL, "goes to another host");
    DEMAND(&request, slice_equal(sim_http_header(call, "Host"), slice_make(host, path - host)),
           "has the wrong Host");
    DEMAND(&request,
           slice_has_prefix(sim_http_header(call, "Authorization"),
                            SLICE_LITERAL("AWS4-HMAC-SHA256 ")) &&
               sim_http_header(call, "x-amz-content-sha256").size > 0,
           "is not signed");
    path += *path == '/';
    if (service > host) {
        request.bucket = slice_make(host, service - 1 - host);
    } else {
        request.bucket = slice_make(path, strcspn(path, "/?"));
        path += request.bucket.size;
        path += *path == '/';
    }
    const size_t size = strcspn(path, "?");
    request.key = unescape(&request, path, size);
    request.query = path + size + (path[size] == '?');
    return request;
}

void s3_request_free(struct s3_request *request)
{
    arena_free(&request->arena);
}

struct slice s3_request_parameter(struct s3_request *request, const char *name)
{
    for (const char *pair = request->query; *pair != 0;) {
        const size_t size = strcspn(pair, "&");
        const size_t name_size = strcspn(pair, "=&");
        const size_t skipped = MIN(name_size + 1, size);
        if (slice_equal_string(slice_make(pair, name_size), name))
            return unescape(request, pair + skipped, size - skipped);
        pair += size + (pair[size] == '&');
    }
    return SLICE_NULL;
}

int64_t s3_request_time_ms(const struct s3_request *request)
{
    const struct slice date = sim_http_header(request->call, "x-amz-date");
    struct tm time = {0};
    DEMAND(request,
           date.size == strlen("20260101T000000Z") &&
               strptime((const char *)date.data, "%Y%m%dT%H%M%SZ", &time) != NULL,
           "has no date");
    return (int64_t)timegm(&time) * 1000;
}

/* The headers by which a browser and the console keep other sites out. Nothing here waits. */
#pragma once

#include "src/net/http_server.h"

/* The console's pages send it with each request. It holds the session's token, if there is one. */
#define CONSOLE_HEADER "X-Weir-Console"

/* Whether a page of another origin has made a browser send a request that may change something. */
bool browser_is_misled(const struct http_request *request, const char *method);
/* Lets the response load nothing from elsewhere, make no markup of text, and lie in no frame. */
void browser_protect(struct http_response *response);
/* The session's cookie, or null. It borrows from the request. */
struct slice browser_cookie(const struct http_request *request);
void browser_set_cookie(const struct http_request *request, const char *value, int64_t seconds,
                        struct http_response *response);

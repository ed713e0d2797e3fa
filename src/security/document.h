/* JSON from a client or an identity provider. */
#pragma once

#include "src/base/error.h"
#include "src/base/json.h"

/* An object in which no key comes twice. The error begins with `what`, and quotes nothing. */
MUST_USE enum status document_parse(struct slice text, const char *what, json_t **document,
                                    struct error *error);
/* The same of base64url. */
MUST_USE enum status document_decode(struct slice encoded, const char *what, json_t **document,
                                     struct error *error);

/* Whether it is that string, or an array with it. */
bool document_lists(const json_t *value, const char *text);

/* Takes a path such as $.a.b or $['a.b'] off `rest`, up to its end or a slash. `found` borrows from
 * `document`, and is NULL when that is, or has nothing there. */
MUST_USE enum status document_follow(const json_t *document, struct slice *rest,
                                     const json_t **found, struct error *error);

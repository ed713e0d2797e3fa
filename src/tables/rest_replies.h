/* What a REST catalog and its token server answer. Any bytes are safe. */
#pragma once

#include "src/base/json.h"

/* From /v1/config. Appends the URL that "namespaces" follows, and the escaped separator of a
 * namespace's levels. False unless the reply is a configuration that keeps to TLS. */
MUST_USE bool catalog_read_config(const json_t *reply, struct slice endpoint, struct writer *root,
                                  struct writer *separator);

/* The token borrows from the reply, and can stand in a header. `lifetime` may be TIME_NEVER. */
MUST_USE bool catalog_read_token(const json_t *reply, struct slice *token, int64_t *lifetime);

struct catalog_refusal {
    bool is_catalogs; /* and not of something on the way to it */
    char text[240];   /* printable, and may be empty */
};

/* Gives the reply's kind of error, and its message if that is wanted and holds none of `secrets`.
 */
struct catalog_refusal catalog_read_refusal(struct slice body, bool wants_message,
                                            const struct slice *secrets, size_t secret_count);

/* Both are empty unless it is an http or https URL that can be sent as it is. */
struct url_parts {
    struct slice host; /* with any port */
    struct slice path; /* with any query */
};

struct url_parts url_split(struct slice url);

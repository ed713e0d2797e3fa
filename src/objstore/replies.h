/* What stores and token services answer. Any bytes are safe. A `fiber` may be NULL. */
#pragma once

#include "src/objstore/objstore.h"

/* Null when there is none of that name. */
struct slice reply_header(struct slice headers, const char *name);
/* -1 when it is missing or no count. */
int64_t reply_length(struct slice headers);

struct content_range {
    int64_t first;
    int64_t last;
    int64_t total; /* -1 when the store does not say */
};

MUST_USE bool reply_range(struct slice headers, struct content_range *range);

/* Each is printable, and empty when the reply does not say. */
struct refusal {
    char code[64];
    char message[160];
};

struct refusal reply_refusal(struct slice headers, struct slice body);

/* Of S3 or of Azure. Takes the place of the listing's page and token, unless it gives false. It
 * passes over objects whose keys are not valid. */
MUST_USE bool reply_page(struct fiber *fiber, struct slice body, struct listing *listing);
void listing_clear_page(struct listing *listing);

/* Sets `is_deleted` for each of `keys` that a bulk delete's reply confirms. */
MUST_USE bool reply_deletions(struct fiber *fiber, struct slice body, const char *const *keys,
                              size_t count, bool *is_deleted);

/* Each is printable text with a zero byte after it, or null. A token alone is a bearer's. */
struct credentials {
    struct slice access_key;
    struct slice secret_key;
    struct slice token;
};

void credentials_free(struct credentials *credentials);
/* From an instance's JSON, STS's XML or OAuth's JSON, which was written at `now_ms`. Sets the last
 * two, or gives false. */
MUST_USE bool reply_credentials(struct slice body, int64_t now_ms, struct credentials *credentials,
                                int64_t *lifetime_ms);
/* Whether it is not empty, and can stand in a header. */
bool is_header_value(struct slice text);

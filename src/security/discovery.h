/* Reads what an identity provider publishes, by OpenID Connect Discovery. */
#pragma once

#include "src/reactor/fiber.h"
#include "src/security/signing_key.h"

enum {
    ISSUER_SIZE_MAX = 512
};

struct issuer {
    char name[ISSUER_SIZE_MAX + 1];
};

/* Only https, or http to a loopback address, keeps others from swapping the keys. */
MUST_USE enum status discovery_check_url(struct slice url, struct error *error);
/* Of the document at `url`. The caller frees `keys_url` with slice_free. */
MUST_USE enum status discovery_parse(struct slice text, const char *url, struct issuer *issuer,
                                     struct slice *keys_url, struct error *error);
/* Two requests, of a few seconds at most. `trust_file` may be NULL. */
MUST_USE enum status discovery_read(struct fiber *fiber, const char *url, const char *trust_file,
                                    struct issuer *issuer, struct key_set *keys,
                                    struct error *error);
/* One request. The caller frees `endpoint` with slice_free. */
MUST_USE enum status discovery_find_endpoint(struct fiber *fiber, const char *url,
                                             const char *trust_file, const char *name,
                                             struct slice *endpoint, struct error *error);

struct posted_form {
    struct slice headers; /* each with a zero byte after it */
    struct slice fields;
};

/* Gets a document from a URL that has passed the check. With a form, it posts that. */
MUST_USE enum status discovery_ask(struct fiber *fiber, const char *url, const char *trust_file,
                                   const struct posted_form *form, struct writer *body,
                                   struct error *error);

/* The head of a request, and the three ways to prove whose it is. */
#pragma once

#include "src/base/arena.h"
#include "src/objstore/replies.h"

#define FORMAT(arena, ...) ((const char *)arena_format(arena, __VA_ARGS__).data)

struct field {
    const char *name;
    const char *value; /* not escaped */
};

/* In the order of their names, which are in lower case. */
struct fields {
    struct field items[12];
    size_t count;
};

/* It borrows all its text. */
struct request_head {
    const char *method;
    const char *path; /* escaped */
    struct fields query;
    struct fields headers;
};

void fields_add(struct fields *fields, const char *name, const char *value);
/* As in a URL or a form. */
void fields_write_escaped(struct writer *text, const struct fields *fields);
/* As the seam takes headers. */
void fields_write_headers(struct writer *text, const struct fields *fields);

const char *base64_of(struct arena *arena, struct slice bytes);
const char *sha256_hex_of(struct arena *arena, struct slice bytes);

struct shared_key {
    uint8_t bytes[256];
    size_t size;
};

MUST_USE bool shared_key_decode(struct slice base64, struct shared_key *key);

/* Each adds headers to a head that is otherwise complete, with their text in `arena`. */
/* AWS's Signature Version 4. `body_hash` is NULL to leave the body unsigned. */
void sign_for_aws(struct request_head *head, const struct credentials *credentials,
                  const char *region, const char *service, const char *body_hash, int64_t now_ms,
                  struct arena *arena);
void sign_for_azure(struct request_head *head, const char *account, const struct shared_key *key,
                    size_t body_size, struct arena *arena);
void sign_as_bearer(struct request_head *head, struct slice token, struct arena *arena);

struct other_service {
    const char *name;
    const char *region; /* NULL for the bucket's */
};

/* Signs a request to another service of AWS with the bucket's credentials. */
MUST_USE enum status objstore_sign(struct fiber *fiber, struct objstore *store,
                                   struct other_service service, struct request_head *head,
                                   struct slice body, struct arena *arena, struct error *error);
/* After that service has refused them: whether a later request may get others. */
bool credentials_doubt(struct objstore *store);

/* Who is at the other end of a connection. It owns its slices, on the allocator that made it. */
#pragma once

#include "src/base/slice.h"

#define ANONYMOUS_NAME "ANONYMOUS"

enum login_method {
    LOGIN_NONE,
    LOGIN_SCRAM_SHA_256,
    LOGIN_SCRAM_SHA_512,
    LOGIN_PLAIN,
    LOGIN_GSSAPI,
    LOGIN_OAUTHBEARER,
    LOGIN_MTLS,
    LOGIN_BASIC,
    LOGIN_BEARER,
};

/* Zeroed memory is nobody. */
struct identity {
    enum login_method method;
    struct slice name;   /* without USER_PREFIX; it passes access_check_name */
    struct slice groups; /* names, each followed by a zero byte */
    int64_t expires_ms;  /* the wall time at which its token or ticket does; 0 for never */
};

static inline struct slice identity_name(const struct identity *identity)
{
    return identity->method == LOGIN_NONE ? SLICE_LITERAL(ANONYMOUS_NAME) : identity->name;
}

/* For STRINGS_FOR_EACH. slice_clone leaves the last zero byte. */
static inline const char *identity_groups(const struct identity *identity)
{
    return identity->groups.size > 0 ? (const char *)identity->groups.data : "";
}

static inline struct identity identity_clone(const struct identity *identity)
{
    return (struct identity){identity->method, slice_clone(identity->name),
                             slice_clone(identity->groups), identity->expires_ms};
}

static inline void identity_free(struct identity *identity)
{
    slice_free(&identity->name);
    slice_free(&identity->groups);
    *identity = (struct identity){0};
}

/* As SASL spells its mechanisms. */
static inline const char *login_method_name(enum login_method method)
{
    static const char *const names[] = {"none",  "SCRAM-SHA-256", "SCRAM-SHA-512",
                                        "PLAIN", "GSSAPI",        "OAUTHBEARER",
                                        "mTLS",  "Basic",         "Bearer"};
    return names[method];
}

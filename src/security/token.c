#include "src/security/token.h"

#include <inttypes.h>

#include "src/base/base64.h"
#include "src/config/text.h"
#include "src/security/document.h"
#include "src/security/mapping.h"
#include "src/security/naming.h"
#include "src/security/secret.h"

/* Anyone can have it parsed, so it is small. */
enum {
    HEADER_SIZE_MAX = 8 << 10
};

/* The year 9999. */
static const double latest_second = 253402300799;

static enum status read_header(struct slice encoded, const struct config *config,
                               struct token *token, struct error *error)
{
    if (encoded.size > HEADER_SIZE_MAX)
        return FAIL(error, STATUS_INVALID, "the token's header is over %d bytes", HEADER_SIZE_MAX);
    AUTO(json_drop) json_t *header = NULL;
    TRY(document_decode(encoded, "the token's header", &header, error));
    const struct slice name = json_slice_at(header, "alg");
    token->algorithm = token_algorithm_find(name);
    if (token->algorithm == TOKEN_ALGORITHM_COUNT ||
        !(config_integer(config, PROPERTY_WEIR_OIDC_ALGORITHMS) & 1 << token->algorithm))
        return FAIL(error, STATUS_INVALID, "weir_oidc_algorithms does not list the token's '%s'",
                    text_excerpt(name).text);
    if (json_object_get(header, "crit") != NULL)
        return FAIL(error, STATUS_INVALID, "the token has a critical extension");
    const json_t *id = json_object_get(header, "kid");
    if (id == NULL)
        return STATUS_OK;
    if (!json_is_string(id) || json_string_length(id) > KEY_ID_MAX)
        return FAIL(error, STATUS_INVALID, "the token's kid is not a string of at most %d bytes",
                    KEY_ID_MAX);
    memcpy(token->key_id, json_string_value(id), json_string_length(id));
    return STATUS_OK;
}

enum status token_parse(struct slice text, const struct config *config, struct token *token,
                        struct error *error)
{
    *token = (struct token){0};
    if (text.size > TOKEN_SIZE_MAX)
        return FAIL(error, STATUS_INVALID, "the token is over %d bytes", TOKEN_SIZE_MAX);
    const struct slice header = text_split(&text, '.');
    token->claims = text_split(&text, '.');
    const struct slice encoded = text_split(&text, '.');
    if (slice_is_null(encoded) || !slice_is_null(text))
        return FAIL(error, STATUS_INVALID, "the token is not a signed JWT, which has three parts");
    token->signed_bytes = slice_make(header.data, header.size + 1 + token->claims.size);
    TRY(read_header(header, config, token, error));
    AUTO(secret_free) struct writer signature = {0};
    if (encoded.size == 0 || encoded.size * 3 / 4 > sizeof token->signature ||
        !base64url_read(encoded, &signature))
        return FAIL(error, STATUS_INVALID, "the token's signature is missing or malformed");
    memcpy(token->signature, signature.data, signature.size);
    token->signature_size = signature.size;
    return STATUS_OK;
}

/* Leaves `time_ms` alone when there is no such claim. */
static enum status read_time(const json_t *claims, const char *name, int64_t *time_ms,
                             struct error *error)
{
    const json_t *value = json_object_get(claims, name);
    if (value == NULL)
        return STATUS_OK;
    if (!json_is_real(value))
        return FAIL(error, STATUS_INVALID, "the token's %s is not a number", name);
    *time_ms = (int64_t)(1000 * CLAMP(json_real_value(value), 0, latest_second));
    return STATUS_OK;
}

static enum status check_times(const json_t *claims, int64_t now_ms, int64_t skew_ms,
                               int64_t *expires_ms, struct error *error)
{
    int64_t end_ms = -1;
    int64_t start_ms = 0;
    int64_t issued_ms = 0;
    TRY(read_time(claims, "exp", &end_ms, error));
    TRY(read_time(claims, "nbf", &start_ms, error));
    TRY(read_time(claims, "iat", &issued_ms, error));
    if (end_ms < 0)
        return FAIL(error, STATUS_INVALID, "the token has no exp, so it would never expire");
    if (now_ms >= end_ms + skew_ms)
        return FAIL(error, STATUS_INVALID, "the token expired %" PRId64 " ms ago", now_ms - end_ms);
    if (MAX(start_ms, issued_ms) > now_ms + skew_ms)
        return FAIL(error, STATUS_INVALID,
                    "the token's %s lies %" PRId64 " ms ahead; see oidc_clock_skew_tolerance",
                    start_ms > issued_ms ? "nbf" : "iat", MAX(start_ms, issued_ms) - now_ms);
    *expires_ms = end_ms + skew_ms;
    return STATUS_OK;
}

static enum status read_name(const json_t *claims, const struct config *config,
                             struct identity *identity, struct error *error)
{
    struct slice mapping =
        slice_from_string(config_string(config, PROPERTY_OIDC_PRINCIPAL_MAPPING));
    const json_t *claim = NULL;
    TRY(document_follow(claims, &mapping, &claim, error));
    if (!json_is_string(claim))
        return FAIL(error, STATUS_INVALID, "the token has no string at oidc_principal_mapping");
    AUTO(writer_free) struct writer name = {0};
    TRY(claim_map(mapping, json_slice(claim), &name, error));
    return identity_set_name(identity, writer_slice(&name), error);
}

struct groups {
    bool keeps_suffix;
    size_t count;
    struct writer names;
};

/* One that no ACL can name is left out. No other is, since a rule may deny it something. */
static enum status add_group(struct groups *groups, struct slice name, struct error *error)
{
    for (struct slice rest = name; groups->keeps_suffix && !slice_is_null(rest);)
        name = text_split(&rest, '/');
    if (access_check_name(name, "group", NULL) != STATUS_OK)
        return STATUS_OK;
    if (++groups->count > TOKEN_GROUPS_MAX)
        return FAIL(error, STATUS_INVALID, "the token has more than %d groups", TOKEN_GROUPS_MAX);
    write_bytes(&groups->names, name);
    write_u8(&groups->names, '\0');
    return STATUS_OK;
}

static enum status add_groups(struct groups *groups, const json_t *claim, struct error *error)
{
    bool is_well_formed =
        claim == NULL || json_is_null(claim) || json_is_string(claim) || json_is_array(claim);
    for (struct slice rest = json_slice(claim); !slice_is_null(rest);)
        TRY(add_group(groups, text_trim(text_split(&rest, ',')), error));
    for (size_t index = 0; index < json_array_size(claim); index++) {
        is_well_formed &= json_is_string(json_array_get(claim, index));
        TRY(add_group(groups, json_slice(json_array_get(claim, index)), error));
    }
    if (!is_well_formed)
        return FAIL(error, STATUS_INVALID, "the token's groups are not a string or a list of them");
    return STATUS_OK;
}

static enum status read_groups(const json_t *claims, const struct config *config,
                               struct identity *identity, struct error *error)
{
    struct slice path = slice_from_string(config_string(config, PROPERTY_OIDC_GROUP_CLAIM_PATH));
    const json_t *claim = NULL;
    TRY(document_follow(claims, &path, &claim, error));
    struct groups groups = {config_integer(config, PROPERTY_NESTED_GROUP_BEHAVIOR) ==
                            NESTED_GROUPS_SUFFIX};
    const enum status status = add_groups(&groups, claim, error);
    if (status == STATUS_OK && groups.count > 0)
        identity->groups = slice_clone(writer_slice(&groups.names));
    writer_free(&groups.names);
    return status;
}

enum status token_read_claims(const struct token *token, const struct config *config,
                              const char *issuer, int64_t now_ms, struct identity *identity,
                              struct error *error)
{
    AUTO(json_drop) json_t *claims = NULL;
    TRY(document_decode(token->claims, "the token's payload", &claims, error));
    if (!slice_equal_string(json_slice_at(claims, "iss"), issuer))
        return FAIL(error, STATUS_INVALID, "the token's issuer is '%s', and not '%s'",
                    text_excerpt(json_slice_at(claims, "iss")).text, issuer);
    TRY(read_name(claims, config, identity, error));
    const char *audience = config_string(config, PROPERTY_OIDC_TOKEN_AUDIENCE);
    if (!document_lists(json_object_get(claims, "aud"), audience))
        return FAIL(error, STATUS_INVALID, "the token's audience is not '%s'", audience);
    const int64_t skew_ms = 1000 * config_integer(config, PROPERTY_OIDC_CLOCK_SKEW_TOLERANCE);
    int64_t expires_ms = 0;
    TRY(check_times(claims, now_ms, skew_ms, &expires_ms, error));
    TRY(read_groups(claims, config, identity, error));
    identity->expires_ms = expires_ms;
    return STATUS_OK;
}

enum status token_check_mapping(const char *mapping, struct error *error)
{
    struct slice rest = slice_from_string(mapping);
    const json_t *unused = NULL;
    TRY(document_follow(NULL, &rest, &unused, error));
    return claim_rule_check(rest, error);
}

enum status token_check_group_path(const char *path, struct error *error)
{
    struct slice rest = slice_from_string(path);
    const json_t *unused = NULL;
    TRY(document_follow(NULL, &rest, &unused, error));
    if (rest.size > 0)
        return FAIL(error, STATUS_INVALID, "a name with a slash is written as ['NAME']");
    return STATUS_OK;
}

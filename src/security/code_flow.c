#include "src/security/code_flow.h"

#include <openssl/sha.h>

#include "src/base/base64.h"
#include "src/config/text.h"
#include "src/security/discovery.h"
#include "src/security/document.h"
#include "src/security/secret.h"

enum {
    /* Holds the largest id and secret, escaped and in base64. */
    CREDENTIALS_SIZE_MAX = 8 << 10
};

static struct slice setting(const struct config *config, enum property_id id)
{
    return slice_from_string(config_string(config, id));
}

bool code_flow_is_offered(const struct config *config)
{
    return (config_integer(config, PROPERTY_HTTP_AUTHENTICATION) & HTTP_CHOICE_OIDC) &&
           config_has_value(config, PROPERTY_OIDC_DISCOVERY_URL) &&
           config_has_value(config, PROPERTY_WEIR_CONSOLE_OIDC_CLIENT_ID);
}

static enum status find_endpoint(struct fiber *fiber, const struct config *config, const char *name,
                                 struct slice *url, struct error *error)
{
    return discovery_find_endpoint(fiber, config_string(config, PROPERTY_OIDC_DISCOVERY_URL),
                                   config_string(config, PROPERTY_WEIR_OIDC_TRUST_FILE), name, url,
                                   error);
}

static void write_field(struct writer *form, const char *name, struct slice value)
{
    write_format(form, "&%s=", name);
    text_write_escaped(form, value, "");
}

/* Without openid, a provider need not speak OpenID Connect at all. */
static void write_scope(struct writer *form, struct slice further)
{
    write_field(form, "scope", SLICE_LITERAL("openid"));
    while (further.size > 0) {
        const struct slice scope = text_split(&further, ' ');
        if (scope.size == 0 || slice_equal_string(scope, "openid"))
            continue;
        write_format(form, "%%20");
        text_write_escaped(form, scope, "");
    }
}

enum status code_flow_begin(struct fiber *fiber, const struct config *config,
                            const struct code_request *request, struct writer *url,
                            struct error *error)
{
    AUTO(slice_free) struct slice endpoint = SLICE_NULL;
    TRY(find_endpoint(fiber, config, "authorization_endpoint", &endpoint, error));
    uint8_t challenge[SHA256_DIGEST_LENGTH];
    SHA256(request->verifier.data, request->verifier.size, challenge);
    write_format(url, "%.*s%cresponse_type=code", SLICE_PRINT(endpoint),
                 memchr(endpoint.data, '?', endpoint.size) != NULL ? '&' : '?');
    write_field(url, "client_id", setting(config, PROPERTY_WEIR_CONSOLE_OIDC_CLIENT_ID));
    write_field(url, "redirect_uri", request->redirect_uri);
    write_scope(url, setting(config, PROPERTY_WEIR_CONSOLE_OIDC_SCOPE));
    write_field(url, "state", request->state);
    write_format(url, "&code_challenge_method=S256&code_challenge=");
    base64url_write(url, SLICE_OF(challenge));
    return STATUS_OK;
}

/* By Basic, which RFC 6749 has every provider take. */
static void identify_client(const struct config *config, struct writer *headers,
                            struct writer *fields)
{
    const struct slice id = setting(config, PROPERTY_WEIR_CONSOLE_OIDC_CLIENT_ID);
    const struct slice secret = setting(config, PROPERTY_WEIR_CONSOLE_OIDC_CLIENT_SECRET);
    if (secret.size == 0) {
        write_field(fields, "client_id", id);
        return;
    }
    AUTO(secret_free) struct writer pair = {0};
    writer_reserve(&pair, CREDENTIALS_SIZE_MAX);
    writer_reserve(headers, CREDENTIALS_SIZE_MAX);
    text_write_escaped(&pair, id, "");
    write_u8(&pair, ':');
    text_write_escaped(&pair, secret, "");
    write_format(headers, "Authorization: Basic ");
    base64_write(headers, writer_slice(&pair));
    write_u8(headers, 0);
}

/* An ID token's audience is the client, so no other setting would accept it. */
static const char *wanted_token(const struct config *config)
{
    return slice_equal(setting(config, PROPERTY_WEIR_CONSOLE_OIDC_CLIENT_ID),
                       setting(config, PROPERTY_OIDC_TOKEN_AUDIENCE))
               ? "id_token"
               : "access_token";
}

enum status code_flow_redeem(struct fiber *fiber, const struct config *config,
                             const struct code_request *request, struct writer *authorization,
                             struct error *error)
{
    AUTO(slice_free) struct slice endpoint = SLICE_NULL;
    TRY(find_endpoint(fiber, config, "token_endpoint", &endpoint, error));
    AUTO(secret_free) struct writer headers = {0};
    AUTO(secret_free) struct writer fields = {0};
    AUTO(secret_free) struct writer reply = {0};
    write_format(&fields, "grant_type=authorization_code");
    write_field(&fields, "code", request->code);
    write_field(&fields, "redirect_uri", request->redirect_uri);
    write_field(&fields, "code_verifier", request->verifier);
    identify_client(config, &headers, &fields);
    TRY(discovery_ask(
        fiber, (const char *)endpoint.data, config_string(config, PROPERTY_WEIR_OIDC_TRUST_FILE),
        &(struct posted_form){writer_slice(&headers), writer_slice(&fields)}, &reply, error));
    AUTO(json_drop) json_t *tokens = NULL;
    TRY(document_parse(writer_slice(&reply), "the provider's reply", &tokens, error));
    const struct slice token = json_slice_at(tokens, wanted_token(config));
    if (token.size == 0)
        return FAIL(error, STATUS_INVALID, "the provider's reply has no %s", wanted_token(config));
    write_format(authorization, "Bearer %.*s", SLICE_PRINT(token));
    return STATUS_OK;
}

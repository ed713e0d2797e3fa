/* OpenID Connect's authorization code flow with PKCE (RFC 7636), as the console's client. It keeps
 * no state: the browser holds the verifier. Each call asks the provider, so it takes a while. */
#pragma once

#include "src/config/config.h"
#include "src/reactor/fiber.h"

struct code_request {
    struct slice redirect_uri;
    struct slice verifier;
    struct slice state; /* to begin */
    struct slice code;  /* to redeem */
};

bool code_flow_is_offered(const struct config *config);
/* Appends where the browser should go. */
MUST_USE enum status code_flow_begin(struct fiber *fiber, const struct config *config,
                                     const struct code_request *request, struct writer *url,
                                     struct error *error);
/* Appends the value of an Authorization header. Its token has yet to be checked. */
MUST_USE enum status code_flow_redeem(struct fiber *fiber, const struct config *config,
                                      const struct code_request *request,
                                      struct writer *authorization, struct error *error);

/* Signing in to the console, and out of it. */
#include "src/admin/guard.h"
#include "src/console/browser.h"
#include "src/console/console.h"
#include "src/security/code_flow.h"

enum {
    /* Anyone can have the provider asked, so they must not take all connections while it hangs. */
    PROVIDER_CALLS_MAX = 8
};

typedef enum status flow_step(struct fiber *fiber, const struct config *config,
                              const struct code_request *request, struct writer *result,
                              struct error *error);

static void get_session(struct call *call)
{
    const struct config *config = call->image->config;
    const struct session *session = guard_find_session(call);
    const int64_t choices = config_integer(config, PROPERTY_HTTP_AUTHENTICATION);
    call_reply(call, json_pack("{sb sb sb sb so si}", "asks_for_login",
                               console_asks_for_login(call->cluster->node->config, config),
                               "is_admin_api_open",
                               !config_boolean(config, PROPERTY_ADMIN_API_REQUIRE_AUTH),
                               "offers_password", (choices & HTTP_CHOICE_BASIC) != 0, "offers_oidc",
                               code_flow_is_offered(config), "user",
                               json_text(session != NULL ? session->identity.name : SLICE_NULL),
                               "node_id", call->cluster->node_id));
}

static void open_session(struct call *call)
{
    struct shard *shard = call->cluster->shard;
    const struct session *session =
        sessions_open(&call->guard->sessions, call->image, shard, &call->identity);
    browser_set_cookie(call->request, session->cookie.text,
                       (session->end - shard->now) / SECOND + 1, call->response);
    call_reply(call, json_pack("{ss}", "token", session->token.text));
}

static void close_session(struct call *call)
{
    struct session *session = guard_find_session(call);
    if (session != NULL)
        session_close(session);
    browser_set_cookie(call->request, "", 0, call->response);
}

/* If a cookie would do, a session could renew itself for ever. */
static bool take_header(struct call *call, struct writer *authorization)
{
    write_bytes(authorization, call->request->authorization);
    return authorization->size > 0 || call_refuse(call, 401, "Signing in needs an Authorization.");
}

static bool read_member(struct call *call, const char *name, struct slice *text)
{
    *text = json_slice_at(call->body, name);
    return text->size > 0 || call_refuse(call, 400, "The body lacks \"%s\".", name);
}

static bool read_flow(struct call *call, struct code_request *request)
{
    if (call->request->is_incomplete)
        return call_refuse(call, 413, "The request's body is too large");
    if (!code_flow_is_offered(call->image->config))
        return call_refuse(call, 400,
                           "Single sign-on needs weir_console_oidc_client_id, oidc_discovery_url, "
                           "and OIDC in http_authentication.");
    return call_read_body(call, JSON_OBJECT) &&
           read_member(call, "redirect_uri", &request->redirect_uri);
}

static bool ask_provider(struct call *call, flow_step *step, const struct code_request *request,
                         struct writer *result)
{
    struct error error;
    if (call->guard->provider_call_count >= PROVIDER_CALLS_MAX)
        return call_refuse(call, 503, "Too many sign-ins are waiting for the identity provider.");
    call->guard->provider_call_count++;
    const enum status status = step(call->fiber, call->image->config, request, result, &error);
    call->guard->provider_call_count--;
    if (status == STATUS_OK)
        return true;
    guard_report_failure(call, &error);
    return call_refuse(call, 502, "The identity provider has failed or refused. The log says why.");
}

static void begin_flow(struct call *call)
{
    const struct secret_text verifier = secret_text_draw(call->cluster->shard);
    const struct secret_text state = secret_text_draw(call->cluster->shard);
    struct code_request request = {.verifier = slice_from_string(verifier.text),
                                   .state = slice_from_string(state.text)};
    AUTO(writer_free) struct writer url = {0};
    if (read_flow(call, &request) && ask_provider(call, code_flow_begin, &request, &url))
        call_reply(call, json_pack("{so ss ss}", "url", json_text(writer_slice(&url)), "state",
                                   state.text, "verifier", verifier.text));
}

static bool redeem_code(struct call *call, struct writer *authorization)
{
    struct code_request request = {0};
    return read_flow(call, &request) && read_member(call, "code", &request.code) &&
           read_member(call, "verifier", &request.verifier) &&
           ask_provider(call, code_flow_redeem, &request, authorization);
}

static const struct admin_route routes[] = {
    {"GET", "/console/api/session", get_session, RIGHT_VISITOR, AUDIT_REFUSALS},
    {"POST", "/console/api/session", open_session, RIGHT_CALLER, AUDIT_READ,
     .find_login = take_header},
    {"DELETE", "/console/api/session", close_session, RIGHT_VISITOR, AUDIT_REFUSALS},
    {"POST", "/console/api/oidc/begin", begin_flow, RIGHT_VISITOR, AUDIT_REFUSALS},
    {"POST", "/console/api/oidc/finish", open_session, RIGHT_CALLER, AUDIT_READ,
     .find_login = redeem_code},
};

const struct admin_routes sign_in_routes = {routes, ARRAY_COUNT(routes)};

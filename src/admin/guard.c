#include "src/admin/guard.h"

#include "src/admin/connect.h"
#include "src/config/text.h"
#include "src/console/browser.h"
#include "src/console/console.h"
#include "src/proxy/hosts.h"
#include "src/security/login.h"

#define REPORT_INTERVAL SECOND

struct visit {
    struct call *call;
    struct audit *audit;
    struct audit_caller caller;
    bool is_enforced;
};

static bool ask_for_login(struct call *call, const char *message)
{
    /* A browser would answer a challenge with a dialog of its own. */
    if (slice_is_null(http_header(call->request, CONSOLE_HEADER)))
        call->response->challenges = login_challenges(call->image->config);
    return call_refuse(call, 401, "%s", message);
}

void guard_report_failure(const struct call *call, const struct error *cause)
{
    struct guard *guard = call->guard;
    const struct shard *shard = call->cluster->shard;
    if (shard->now < guard->next_report)
        return;
    guard->next_report = shard->now + REPORT_INTERVAL;
    shard_log(shard, LOG_WARN, "security", "%s cannot log in to the admin API: %s",
              address_format(call->request->peer).text, cause->message);
}

static bool log_in_by_header(struct visit *visit, struct slice authorization)
{
    struct call *call = visit->call;
    const struct login_policy policy = {call->image->access, call->image->config,
                                        SLICE_OF(call->image->secret)};
    struct error cause;
    if (login_by_header(call->fiber, call->services->shards[0]->logins, policy, authorization,
                        &call->identity, &cause))
        return true;
    guard_report_failure(call, &cause);
    /* It is refused either way. */
    (void)!audit_login(visit->audit, &visit->caller, cause.message);
    identity_free(&call->identity);
    return ask_for_login(call, "The credentials are not accepted.");
}

struct session *guard_find_session(const struct call *call)
{
    return sessions_find(&call->guard->sessions, call->image, call->cluster->shard,
                         browser_cookie(call->request), http_header(call->request, CONSOLE_HEADER));
}

static bool log_in_by_cookie(struct call *call)
{
    if (slice_is_null(http_header(call->request, CONSOLE_HEADER)))
        return ask_for_login(call, "This needs a login, and the request has no Authorization.");
    const struct session *session = guard_find_session(call);
    if (session == NULL)
        return ask_for_login(call, "This needs a sign-in, and there is none or it has ended.");
    call->identity = identity_clone(&session->identity);
    return true;
}

static bool log_in(struct visit *visit)
{
    struct call *call = visit->call;
    AUTO(writer_free) struct writer found = {0};
    if (call->route->find_login != NULL && !call->route->find_login(call, &found))
        return false;
    const struct slice authorization =
        call->route->find_login != NULL ? writer_slice(&found) : call->request->authorization;
    if (!(authorization.size > 0 ? log_in_by_header(visit, authorization) : log_in_by_cookie(call)))
        return false;
    visit->caller.is_superuser = identity_is_superuser(&call->identity, call->image->config);
    return true;
}

static bool may_describe_cluster(const struct call *call)
{
    AUTO(grants_free) struct grants grants = {0};
    grants_resolve(&grants, call->image->access, call->image->config, &call->identity,
                   call->request->peer);
    return grants_decide(&grants, ACL_DESCRIBE, RESOURCE_CLUSTER,
                         SLICE_LITERAL(CLUSTER_RESOURCE_NAME))
        .is_allowed;
}

static bool may_change_some_transform(const struct call *call)
{
    AUTO(grants_free) struct grants grants = {0};
    grants_resolve(&grants, call->image->access, call->image->config, &call->identity,
                   call->request->peer);
    return grants_allow_some(&grants, ACL_WRITE, RESOURCE_TRANSFORM) ||
           grants_allow_some(&grants, ACL_DELETE, RESOURCE_TRANSFORM);
}

static bool has_right(const struct visit *visit)
{
    struct call *call = visit->call;
    const enum right right = call->route->right;
    if (!visit->is_enforced || visit->caller.is_superuser || right <= RIGHT_USER ||
        (right == RIGHT_OBSERVER && may_describe_cluster(call)) ||
        (right == RIGHT_DEPLOYER && may_change_some_transform(call)))
        return true;
    return call_refuse(call, 403, "This needs a superuser%s, and '%s' is none.",
                       right == RIGHT_OBSERVER   ? " or a user who may describe the cluster"
                       : right == RIGHT_DEPLOYER ? " or a user with a right to transforms"
                                                 : "",
                       text_excerpt(call->identity.name).text);
}

static void note_call(const struct visit *visit, bool is_allowed)
{
    const struct call *call = visit->call;
    const struct http_request *request = call->request;
    const enum audit_class class = call->route->audit;
    const struct audit_call event = {
        class == AUDIT_REFUSALS ? ACTIVITY_READ : (enum audit_activity) class,
        call->route->method,
        request->path,
        request->query,
        request->authorization.size > 0 || call->identity.method != LOGIN_NONE,
        is_allowed,
        visit->is_enforced || call->route->right == RIGHT_CALLER,
        call->response->status,
        writer_slice(&call->detail),
    };
    audit_end_call(visit->audit, &visit->caller, &event);
}

static bool has_logged_in(const struct visit *visit)
{
    return visit->call->identity.method != LOGIN_NONE;
}

static void note_refusal(const struct visit *visit)
{
    if (has_logged_in(visit))
        (void)!audit_login(visit->audit, &visit->caller, NULL);
    if (audit_begin_call(visit->audit, &visit->caller, false) == TICKET_ADMITTED)
        note_call(visit, false);
}

/* Tools read before they write, so a superuser's reads are part of the way out. */
static bool is_urgent(const struct visit *visit)
{
    const struct admin_route *route = visit->call->route;
    return (visit->caller.is_superuser || !visit->is_enforced) &&
           (route->audit == AUDIT_READ ||
            (route->mends_audit != NULL && route->mends_audit(visit->call)));
}

static enum audit_ticket take_ticket(const struct visit *visit)
{
    if (visit->call->route->audit == AUDIT_REFUSALS)
        return TICKET_UNWANTED;
    const bool urgent = is_urgent(visit);
    if (has_logged_in(visit) && urgent)
        audit_urgent_login(visit->audit, &visit->caller);
    else if (has_logged_in(visit) && !audit_login(visit->audit, &visit->caller, NULL))
        return TICKET_REFUSED;
    return audit_begin_call(visit->audit, &visit->caller, urgent);
}

static void act(const struct visit *visit)
{
    struct call *call = visit->call;
    const enum audit_ticket ticket = take_ticket(visit);
    if (ticket == TICKET_REFUSED)
        (void)call_refuse(call, 503,
                          "The audit log cannot be written, and audit_failure_policy is reject.");
    else if (call->route->request == NULL || connect_read_request(call))
        call->route->serve(call);
    if (ticket == TICKET_ADMITTED)
        note_call(visit, !call->is_denied);
}

static bool needs_login(const struct visit *visit)
{
    const struct call *call = visit->call;
    if (call->route->right == RIGHT_CONSOLE)
        return console_asks_for_login(call->cluster->node->config, call->image->config);
    return call->route->right == RIGHT_CALLER ||
           (visit->is_enforced && call->route->right != RIGHT_VISITOR);
}

/* No other site has a login, so one makes any name good. */
static bool has_good_host(struct visit *visit)
{
    struct call *call = visit->call;
    const struct http_request *request = call->request;
    struct slice path = slice_from_string(call->route->path);
    struct error error;
    if (!(text_remove_prefix(&path, "/console/api/") || hosts_is_browser(request)) ||
        hosts_check(call->cluster, request, &error))
        return true;
    if (request->authorization.size > 0 || guard_find_session(call) != NULL)
        return log_in(visit);
    return call_refuse(call, 403, "%s", error.message);
}

static bool is_offered(struct call *call)
{
    struct slice path = slice_from_string(call->route->path);
    if (call->route->right != RIGHT_VISITOR && !text_remove_prefix(&path, "/console"))
        return true;
    browser_protect(call->response);
    return config_boolean(call->image->config, PROPERTY_WEIR_CONSOLE_ENABLED) ||
           call_refuse(call, 404, "The console is off (weir_console_enabled).");
}

bool guard_is_enforced(const struct call *call)
{
    const struct config *config = call->image->config;
    return config_boolean(config, PROPERTY_ADMIN_API_REQUIRE_AUTH) ||
           (!slice_is_null(http_header(call->request, CONSOLE_HEADER)) &&
            console_asks_for_login(call->cluster->node->config, config));
}

void guard_serve(struct call *call)
{
    const struct http_request *request = call->request;
    struct visit visit = {
        call,
        call->services->shards[0]->audit,
        {&call->identity, false, request->peer, request->user_agent, "admin", request->listener,
         request->is_encrypted},
        guard_is_enforced(call),
    };
    if (!is_offered(call))
        return;
    if (!(needs_login(&visit) ? log_in(&visit) && has_right(&visit) : has_good_host(&visit))) {
        note_refusal(&visit);
        return;
    }
    call->response->trusts_client = call->route->right != RIGHT_VISITOR;
    if (!request->is_incomplete)
        act(&visit);
    else if (!call->response->trusts_client)
        (void)call_refuse(call, 413, "The request's body is too large");
}

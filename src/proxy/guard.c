/* Who calls, and whether they may. */
#include "src/audit/audit.h"
#include "src/config/text.h"
#include "src/proxy/exchange.h"
#include "src/proxy/hosts.h"
#include "src/schema/subject_name.h"
#include "src/security/login.h"

enum {
    NOT_LOGGED_IN = 40101,
    AUDIT_IS_FULL = 50302,
};

static bool kafka_has(const struct config *node, const struct config *cluster, bool wants_acls)
{
    const struct endpoints listeners = config_endpoints(node, PROPERTY_KAFKA_API);
    VECTOR_FOR_EACH (listener, &listeners)
        if (wants_acls ? listener_authorizes(listener, cluster)
                       : listener_method(listener, cluster) != AUTHENTICATION_NONE)
            return true;
    return false;
}

bool gateway_asks_for_login(const struct endpoint *listener, const struct config *node,
                            const struct config *cluster)
{
    if (listener->authentication != AUTHENTICATION_UNSET)
        return listener->authentication != AUTHENTICATION_NONE;
    return kafka_has(node, cluster, false);
}

static struct audit_caller audit_caller_of(const struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    return (struct audit_caller){&exchange->caller.identity,
                                 exchange->grants.is_superuser,
                                 request->peer,
                                 request->user_agent,
                                 exchange->door == DOOR_REGISTRY ? "schema_registry" : "pandaproxy",
                                 request->listener,
                                 request->is_encrypted};
}

static bool refuse_for_audit(struct exchange *exchange)
{
    return exchange_refuse(exchange, AUDIT_IS_FULL,
                           "The audit log cannot be written, and audit_failure_policy is reject.");
}

static bool ask_for_login(struct exchange *exchange, const struct config *config,
                          const char *message)
{
    exchange->response->challenges = login_challenges(config);
    return exchange_refuse(exchange, exchange->door == DOOR_REGISTRY ? 401 : NOT_LOGGED_IN, "%s",
                           message);
}

static bool log_in(struct exchange *exchange, const struct image *image)
{
    const struct gateway_services *services = exchange->services;
    const struct login_policy policy = {image->access, image->config, SLICE_OF(image->secret)};
    struct error cause;
    if (exchange->request->authorization.size == 0)
        return ask_for_login(exchange, image->config,
                             "This needs a login, and the request has no Authorization.");
    const bool is_known =
        login_by_header(exchange->fiber, services->logins, policy, exchange->request->authorization,
                        &exchange->caller.identity, &cause);
    struct audit_caller caller = audit_caller_of(exchange);
    caller.is_superuser = is_known && identity_is_superuser(caller.identity, image->config);
    const bool is_recorded = audit_login(services->audit, &caller, is_known ? NULL : cause.message);
    if (is_known)
        return is_recorded || refuse_for_audit(exchange);
    shard_log(services->cluster->shard, LOG_DEBUG, "security", "%s cannot log in to %s: %s",
              address_format(caller.peer).text, caller.service, cause.message);
    return ask_for_login(exchange, image->config, "The credentials are not accepted.");
}

static struct audit_decision decide(const struct exchange *exchange, enum acl_operation operation,
                                    enum resource_type type, struct slice name)
{
    return (struct audit_decision){AUDIT_SCHEMA_REGISTRY,
                                   exchange->route->name,
                                   operation,
                                   type,
                                   name,
                                   exchange->is_enforced
                                       ? grants_decide(&exchange->grants, operation, type, name)
                                       : (struct ruling){true},
                                   exchange->is_enforced};
}

/* A context's settings bear on subjects that the caller may not know of. */
static struct audit_decision decide_on_subject(const struct exchange *exchange,
                                               enum acl_operation operation, struct slice subject)
{
    return subject_name_parse(subject).name.size > 0
               ? decide(exchange, operation, RESOURCE_SUBJECT, subject)
               : decide(exchange, operation, RESOURCE_REGISTRY,
                        SLICE_LITERAL(REGISTRY_RESOURCE_NAME));
}

static bool enforce(struct exchange *exchange, struct audit_decision decision)
{
    const struct audit_caller caller = audit_caller_of(exchange);
    const bool is_recorded =
        audit_decision(exchange->services->audit, &caller, &decision, &exchange->tally);
    if (!decision.ruling.is_allowed)
        return exchange_refuse(exchange, REGISTRY_FORBIDDEN, "User '%s' may not %s this %s.",
                               text_excerpt(identity_name(caller.identity)).text,
                               operation_name(decision.operation),
                               resource_type_name(decision.resource_type));
    return is_recorded || refuse_for_audit(exchange);
}

bool exchange_holds(const struct exchange *exchange, enum acl_operation operation,
                    struct slice subject)
{
    return !exchange->is_enforced ||
           decide_on_subject(exchange, operation, subject).ruling.is_allowed;
}

bool exchange_authorize(struct exchange *exchange, enum acl_operation operation,
                        struct slice subject)
{
    return enforce(exchange, decide_on_subject(exchange, operation, subject));
}

static bool choice_or(const struct config *config, enum property_id id, bool otherwise)
{
    return config_is_set(config, id) ? config_boolean(config, id) : otherwise;
}

bool gateway_enforces(enum gateway_door door, bool has_login, const struct config *node,
                      const struct config *cluster)
{
    return door == DOOR_REGISTRY
               ? choice_or(cluster, PROPERTY_SCHEMA_REGISTRY_ENABLE_AUTHORIZATION, has_login)
               : choice_or(cluster, PROPERTY_KAFKA_ENABLE_AUTHORIZATION,
                           has_login || kafka_has(node, cluster, true));
}

/* ACLs are Kafka's too, so an open registry must not be a way around a guarded Kafka listener. */
static void resolve_rights(struct exchange *exchange, bool has_logged_in)
{
    const struct cluster *cluster = exchange->services->cluster;
    const struct config *config = cluster->image->config;
    const bool kafka_enforces =
        gateway_enforces(DOOR_PROXY, has_logged_in, cluster->node->config, config);
    const bool registry_enforces =
        gateway_enforces(DOOR_REGISTRY, has_logged_in, cluster->node->config, config);
    exchange->caller.trust = kafka_enforces ? RELAY_UNDER_ACLS : RELAY_AS_CLUSTER_SAYS;
    if (exchange->route->guard == GUARD_CLUSTER)
        exchange->is_enforced = registry_enforces || kafka_enforces ||
                                config_boolean(config, PROPERTY_ADMIN_API_REQUIRE_AUTH);
    else
        exchange->is_enforced = exchange->door == DOOR_REGISTRY && registry_enforces;
    if (exchange->is_enforced)
        grants_resolve(&exchange->grants, cluster->image->access, config,
                       &exchange->caller.identity, exchange->request->peer);
}

static bool identify(struct exchange *exchange)
{
    const struct cluster *cluster = exchange->services->cluster;
    const struct http_request *request = exchange->request;
    if (!gateway_asks_for_login(request->listener, cluster->node->config, cluster->image->config)) {
        struct error error;
        if (!hosts_is_browser(request) || hosts_check(cluster, request, &error))
            return true;
        if (request->authorization.size == 0)
            return exchange_refuse(exchange, 403, "%s", error.message);
    }
    const struct image *image = image_retain(cluster->image);
    const bool is_in = log_in(exchange, image);
    image_release(image);
    return is_in;
}

bool exchange_admit(struct exchange *exchange)
{
    const struct gateway_route *route = exchange->route;
    if (exchange->admitted != NULL)
        exchange->caller.identity = identity_clone(exchange->admitted);
    else if (!identify(exchange))
        return false;
    resolve_rights(exchange, exchange->caller.identity.method != LOGIN_NONE);
    if (route->guard == GUARD_CLUSTER)
        return enforce(exchange, decide(exchange, route->operation, RESOURCE_CLUSTER,
                                        SLICE_LITERAL(CLUSTER_RESOURCE_NAME)));
    return (route->guard != GUARD_SUBJECT && route->guard != GUARD_REGISTRY) ||
           exchange_authorize(exchange, route->operation, exchange->subject);
}

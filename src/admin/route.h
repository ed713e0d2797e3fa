/* A row of the admin API's table of routes. */
#pragma once

#include "src/admin/protobuf.h"
#include "src/audit/audit.h"

struct call;

/* What a route asks of its caller under admin_api_require_auth. */
enum right {
    RIGHT_UNDECLARED,
    RIGHT_PUBLIC,
    /* Nothing either, but it is served only by a node that is ready, and has the console on. */
    RIGHT_VISITOR,
    /* As that, and a login if any listener of this node asks for one. It acts in the caller's name.
     */
    RIGHT_CONSOLE,
    /* A login, also without that property, since the route is about whoever calls. */
    RIGHT_CALLER,
    RIGHT_USER,
    /* An ACL to describe the cluster. These routes read, and may name topics, groups and clients.
     */
    RIGHT_OBSERVER,
    /* An ACL to write or to delete some transform. Its handler checks which. */
    RIGHT_DEPLOYER,
    RIGHT_SUPERUSER,
};

enum audit_class {
    AUDIT_UNDECLARED,
    AUDIT_CREATE = ACTIVITY_CREATE,
    AUDIT_READ = ACTIVITY_READ,
    AUDIT_UPDATE = ACTIVITY_UPDATE,
    AUDIT_DELETE = ACTIVITY_DELETE,
    /* For probes, which must work while the audit log does not. Only refusals leave an event. */
    AUDIT_REFUSALS,
};

/* A node with a route that lacks its right or its class does not start. */
struct admin_route {
    const char *method;
    const char *path;
    void (*serve)(struct call *call);
    enum right right;
    enum audit_class audit;
    /* For a method of ConnectRPC, its two messages. */
    const struct field *request;
    const struct field *reply;
    /* May be NULL. Whether this request is a way out of a full audit queue. */
    bool (*mends_audit)(const struct call *call);
    /* May be NULL. Gives what stands for the Authorization header, or refuses the call. */
    bool (*find_login)(struct call *call, struct writer *authorization);
};

struct admin_routes {
    const struct admin_route *items;
    size_t count;
};

extern const struct admin_routes broker_routes;
extern const struct admin_routes bucket_routes;
extern const struct admin_routes config_routes;
extern const struct admin_routes connection_routes;
extern const struct admin_routes console_routes;
extern const struct admin_routes feature_routes;
extern const struct admin_routes health_routes;
extern const struct admin_routes identity_routes;
extern const struct admin_routes metric_routes;
extern const struct admin_routes move_routes;
extern const struct admin_routes partition_routes;
extern const struct admin_routes recovery_routes;
extern const struct admin_routes report_routes;
extern const struct admin_routes role_routes;
extern const struct admin_routes shadow_link_routes;
extern const struct admin_routes shadow_switch_routes;
extern const struct admin_routes iceberg_routes;
extern const struct admin_routes sign_in_routes;
extern const struct admin_routes traffic_routes;
extern const struct admin_routes transform_routes;
extern const struct admin_routes user_routes;

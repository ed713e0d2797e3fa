#include "src/kafka/permissions.h"

#include "src/audit/audit.h"
#include "src/kafka/internal.h"

#define MAY(operation) (1U << ACL_##operation)
#define AUDITED_AS(type) .is_declared = true, .audit = AUDIT_##type

/* The operations that an API may ask for, by resource type. */
struct permissions {
    bool is_declared;
    enum audit_type audit;
    unsigned topic;
    unsigned group;
    unsigned transaction;
    unsigned cluster;
};

/* docs/security.md says which of them are needed together. */
static const struct permissions table[] = {
    [API_API_VERSIONS] = {AUDITED_AS(DESCRIBE)},
    [API_SASL_HANDSHAKE] = {AUDITED_AS(AUTHENTICATE)},
    [API_SASL_AUTHENTICATE] = {AUDITED_AS(AUTHENTICATE)},
    [API_DESCRIBE_CLUSTER] = {AUDITED_AS(DESCRIBE), .cluster = MAY(DESCRIBE)},

    [API_PRODUCE] = {AUDITED_AS(PRODUCE), .topic = MAY(WRITE), .transaction = MAY(WRITE)},
    [API_FETCH] = {AUDITED_AS(CONSUME), .topic = MAY(READ)},
    [API_LIST_OFFSETS] = {AUDITED_AS(CONSUME), .topic = MAY(DESCRIBE)},
    [API_OFFSET_FOR_LEADER_EPOCH] = {AUDITED_AS(DESCRIBE), .topic = MAY(DESCRIBE),
                                     .cluster = MAY(CLUSTER_ACTION)},
    [API_DELETE_RECORDS] = {AUDITED_AS(MANAGEMENT), .topic = MAY(DELETE)},

    [API_METADATA] = {AUDITED_AS(DESCRIBE), .topic = MAY(DESCRIBE) | MAY(CREATE),
                      .cluster = MAY(DESCRIBE) | MAY(CREATE)},
    [API_DESCRIBE_TOPIC_PARTITIONS] = {AUDITED_AS(DESCRIBE), .topic = MAY(DESCRIBE)},
    [API_CREATE_TOPICS] = {AUDITED_AS(MANAGEMENT), .topic = MAY(CREATE) | MAY(DESCRIBE_CONFIGS),
                           .cluster = MAY(CREATE) | MAY(ALTER)},
    [API_DELETE_TOPICS] = {AUDITED_AS(MANAGEMENT), .topic = MAY(DELETE) | MAY(DESCRIBE),
                           .cluster = MAY(DELETE)},
    [API_CREATE_PARTITIONS] = {AUDITED_AS(MANAGEMENT), .topic = MAY(ALTER)},
    [API_DESCRIBE_CONFIGS] = {AUDITED_AS(DESCRIBE), .topic = MAY(DESCRIBE_CONFIGS),
                              .group = MAY(DESCRIBE_CONFIGS), .cluster = MAY(DESCRIBE_CONFIGS)},
    [API_ALTER_CONFIGS] = {AUDITED_AS(MANAGEMENT), .topic = MAY(ALTER_CONFIGS),
                           .group = MAY(ALTER_CONFIGS), .cluster = MAY(ALTER_CONFIGS)},
    [API_INCREMENTAL_ALTER_CONFIGS] = {AUDITED_AS(MANAGEMENT), .topic = MAY(ALTER_CONFIGS),
                                       .group = MAY(ALTER_CONFIGS), .cluster = MAY(ALTER_CONFIGS)},
    [API_ALTER_PARTITION_REASSIGNMENTS] = {AUDITED_AS(MANAGEMENT), .cluster = MAY(ALTER)},
    [API_LIST_PARTITION_REASSIGNMENTS] = {AUDITED_AS(DESCRIBE), .cluster = MAY(DESCRIBE)},
    [API_ELECT_LEADERS] = {AUDITED_AS(MANAGEMENT), .cluster = MAY(ALTER)},
    [API_DESCRIBE_LOG_DIRS] = {AUDITED_AS(DESCRIBE), .cluster = MAY(DESCRIBE)},
    [API_ALTER_REPLICA_LOG_DIRS] = {AUDITED_AS(MANAGEMENT), .cluster = MAY(ALTER)},
    [API_DESCRIBE_CLIENT_QUOTAS] = {AUDITED_AS(DESCRIBE), .cluster = MAY(DESCRIBE_CONFIGS)},
    [API_ALTER_CLIENT_QUOTAS] = {AUDITED_AS(MANAGEMENT), .cluster = MAY(ALTER_CONFIGS)},

    [API_FIND_COORDINATOR] = {AUDITED_AS(DESCRIBE), .group = MAY(DESCRIBE),
                              .transaction = MAY(DESCRIBE)},
    [API_JOIN_GROUP] = {AUDITED_AS(CONSUME), .group = MAY(READ)},
    [API_SYNC_GROUP] = {AUDITED_AS(CONSUME), .group = MAY(READ)},
    [API_HEARTBEAT] = {AUDITED_AS(HEARTBEAT), .group = MAY(READ)},
    [API_LEAVE_GROUP] = {AUDITED_AS(CONSUME), .group = MAY(READ)},
    [API_CONSUMER_GROUP_HEARTBEAT] = {AUDITED_AS(HEARTBEAT), .group = MAY(READ),
                                      .topic = MAY(DESCRIBE)},
    [API_OFFSET_COMMIT] = {AUDITED_AS(CONSUME), .group = MAY(READ), .topic = MAY(READ)},
    [API_OFFSET_FETCH] = {AUDITED_AS(DESCRIBE), .group = MAY(DESCRIBE), .topic = MAY(DESCRIBE)},
    [API_OFFSET_DELETE] = {AUDITED_AS(MANAGEMENT), .group = MAY(DELETE), .topic = MAY(READ)},
    [API_DESCRIBE_GROUPS] = {AUDITED_AS(DESCRIBE), .group = MAY(DESCRIBE)},
    [API_CONSUMER_GROUP_DESCRIBE] = {AUDITED_AS(DESCRIBE), .group = MAY(DESCRIBE),
                                     .topic = MAY(DESCRIBE)},
    [API_LIST_GROUPS] = {AUDITED_AS(DESCRIBE), .group = MAY(DESCRIBE), .cluster = MAY(DESCRIBE)},
    [API_DELETE_GROUPS] = {AUDITED_AS(MANAGEMENT), .group = MAY(DELETE)},

    [API_SHARE_GROUP_HEARTBEAT] = {AUDITED_AS(HEARTBEAT), .group = MAY(READ),
                                   .topic = MAY(DESCRIBE)},
    [API_SHARE_GROUP_DESCRIBE] = {AUDITED_AS(DESCRIBE), .group = MAY(DESCRIBE),
                                  .topic = MAY(DESCRIBE)},
    [API_SHARE_FETCH] = {AUDITED_AS(CONSUME), .group = MAY(READ), .topic = MAY(READ)},
    [API_SHARE_ACKNOWLEDGE] = {AUDITED_AS(CONSUME), .group = MAY(READ), .topic = MAY(READ)},
    [API_DESCRIBE_SHARE_GROUP_OFFSETS] = {AUDITED_AS(DESCRIBE), .group = MAY(DESCRIBE),
                                          .topic = MAY(DESCRIBE)},
    [API_ALTER_SHARE_GROUP_OFFSETS] = {AUDITED_AS(MANAGEMENT), .group = MAY(READ),
                                       .topic = MAY(READ)},
    [API_DELETE_SHARE_GROUP_OFFSETS] = {AUDITED_AS(MANAGEMENT), .group = MAY(DELETE),
                                        .topic = MAY(READ)},

    [API_INIT_PRODUCER_ID] = {AUDITED_AS(PRODUCE), .transaction = MAY(WRITE), .topic = MAY(WRITE),
                              .cluster = MAY(IDEMPOTENT_WRITE)},
    [API_ADD_PARTITIONS_TO_TXN] = {AUDITED_AS(PRODUCE), .transaction = MAY(WRITE),
                                   .topic = MAY(WRITE)},
    [API_ADD_OFFSETS_TO_TXN] = {AUDITED_AS(CONSUME), .transaction = MAY(WRITE), .group = MAY(READ)},
    [API_TXN_OFFSET_COMMIT] = {AUDITED_AS(CONSUME), .transaction = MAY(WRITE), .group = MAY(READ),
                               .topic = MAY(READ)},
    [API_END_TXN] = {AUDITED_AS(PRODUCE), .transaction = MAY(WRITE)},
    [API_WRITE_TXN_MARKERS] = {AUDITED_AS(MANAGEMENT), .cluster = MAY(ALTER) | MAY(CLUSTER_ACTION)},
    [API_DESCRIBE_PRODUCERS] = {AUDITED_AS(DESCRIBE), .topic = MAY(READ)},
    [API_DESCRIBE_TRANSACTIONS] = {AUDITED_AS(DESCRIBE), .transaction = MAY(DESCRIBE),
                                   .topic = MAY(DESCRIBE)},
    [API_LIST_TRANSACTIONS] = {AUDITED_AS(DESCRIBE), .transaction = MAY(DESCRIBE)},

    [API_DESCRIBE_ACLS] = {AUDITED_AS(DESCRIBE), .cluster = MAY(DESCRIBE)},
    [API_CREATE_ACLS] = {AUDITED_AS(MANAGEMENT), .cluster = MAY(ALTER)},
    [API_DELETE_ACLS] = {AUDITED_AS(MANAGEMENT), .cluster = MAY(ALTER)},
    [API_DESCRIBE_USER_SCRAM_CREDENTIALS] = {AUDITED_AS(DESCRIBE), .cluster = MAY(DESCRIBE)},
    [API_ALTER_USER_SCRAM_CREDENTIALS] = {AUDITED_AS(MANAGEMENT), .cluster = MAY(ALTER)},
};

/* Its key lies far beyond the table. */
static const struct permissions standby_row = {
    AUDITED_AS(MANAGEMENT), .topic = MAY(DESCRIBE) | MAY(ALTER_CONFIGS), .cluster = MAY(DESCRIBE)};

static const struct permissions *row_of(enum api_key key)
{
    return key == API_WEIR_STANDBY ? &standby_row : &table[key];
}

bool api_has_permissions(enum api_key key)
{
    return ((size_t)key < ARRAY_COUNT(table) || key == API_WEIR_STANDBY) &&
           row_of(key)->is_declared;
}

static void check_is_declared(const struct request *request, enum acl_operation operation,
                              enum resource_type type)
{
    const struct permissions *row = row_of(request->handler->key);
    const unsigned declared = type == RESOURCE_TOPIC     ? row->topic
                              : type == RESOURCE_GROUP   ? row->group
                              : type == RESOURCE_CLUSTER ? row->cluster
                                                         : row->transaction;
    CHECK(declared >> operation & 1);
}

const struct grants *request_grants(const struct request *request)
{
    const struct login *login = &request->connection->login;
    return login->is_enforced && !login->grants.is_superuser ? &login->grants : NULL;
}

bool request_is_audited(const struct request *request)
{
    return request->connection->login.is_audited;
}

static struct ruling decide(const struct request *request, enum acl_operation operation,
                            enum resource_type type, struct slice name)
{
    const struct grants *grants = request_grants(request);
    /* The ACLs that guarded it went by its former name. */
    if (grants != NULL && type == RESOURCE_TOPIC && topic_name_is_set_aside(name))
        return (struct ruling){false};
    return grants != NULL ? grants_decide(grants, operation, type, name) : (struct ruling){true};
}

bool request_holds(const struct request *request, enum acl_operation operation,
                   enum resource_type type, struct slice name)
{
    check_is_declared(request, operation, type);
    return decide(request, operation, type, name).is_allowed;
}

static enum kafka_error denial_of(enum resource_type type)
{
    return type == RESOURCE_TOPIC     ? KAFKA_TOPIC_AUTHORIZATION_FAILED
           : type == RESOURCE_GROUP   ? KAFKA_GROUP_AUTHORIZATION_FAILED
           : type == RESOURCE_CLUSTER ? KAFKA_CLUSTER_AUTHORIZATION_FAILED
                                      : KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
}

static enum kafka_error record(struct request *request, struct audit_decision *event)
{
    const struct login *login = &request->connection->login;
    struct traffic *traffic = &request->connection->server->traffic;
    const struct ruling ruling = event->ruling;
    if (login->is_enforced)
        (*(ruling.is_allowed    ? &traffic->allowed
           : ruling.acl != NULL ? &traffic->denied
                                : &traffic->unmatched))++;
    bool is_recorded = true;
    if (login->is_audited) {
        const struct audit_caller caller = login_caller(request, &login->identity);
        /* Metadata can create a topic. */
        event->type = event->operation == ACL_CREATE ? AUDIT_MANAGEMENT
                                                     : row_of(request->handler->key)->audit;
        event->api = protocol_api_find(request->handler->key)->name;
        event->is_enforced = login->is_enforced;
        is_recorded =
            audit_decision(request->services->audit, &caller, event, &request->audit_tally);
    }
    if (!ruling.is_allowed)
        return denial_of(event->resource_type);
    return is_recorded ? KAFKA_NONE : KAFKA_BROKER_NOT_AVAILABLE;
}

struct slice authorization_message(enum kafka_error code)
{
    if (code == KAFKA_NONE)
        return SLICE_NULL;
    return code == KAFKA_BROKER_NOT_AVAILABLE
               ? SLICE_LITERAL("The audit log's queue is full, and audit_failure_policy is reject.")
               : SLICE_LITERAL("Authorization failed.");
}

/* Whatever the ACLs say, only its transform moves such a group or transaction. */
static bool meddles_with_transform(const struct request *request, enum acl_operation operation,
                                   enum resource_type type, struct slice name)
{
    return (type == RESOURCE_GROUP || type == RESOURCE_TRANSACTIONAL_ID) &&
           operation != ACL_DESCRIBE && operation != ACL_DESCRIBE_CONFIGS &&
           id_is_of_transform(name) && relayed_trust(request->connection) != RELAY_OF_BROKER;
}

enum kafka_error request_authorize_change(struct request *request, enum acl_operation operation,
                                          enum resource_type type, struct slice name,
                                          struct slice detail, struct error *error)
{
    const struct login *login = &request->connection->login;
    check_is_declared(request, operation, type);
    if (meddles_with_transform(request, operation, type, name))
        return FAIL(error, denial_of(type), "Ids that begin with %s are for transforms.",
                    TRANSFORM_ID_PREFIX);
    if (!login->is_enforced && !login->is_audited)
        return KAFKA_NONE;
    struct audit_decision event = {.operation = operation,
                                   .resource_type = type,
                                   .resource = name,
                                   .ruling = decide(request, operation, type, name),
                                   .detail = detail};
    const enum kafka_error outcome = record(request, &event);
    if (outcome == KAFKA_NONE)
        return KAFKA_NONE;
    if (event.ruling.is_allowed)
        return FAIL(error, outcome, "%.*s", SLICE_PRINT(authorization_message(outcome)));
    return FAIL(error, outcome, "Authorization failed: %.*s may not %s this %s.",
                SLICE_PRINT(identity_name(&login->identity)), operation_name(operation),
                resource_type_name(type));
}

enum kafka_error request_authorize(struct request *request, enum acl_operation operation,
                                   enum resource_type type, struct slice name)
{
    return request_authorize_change(request, operation, type, name, SLICE_NULL, NULL);
}

enum kafka_error request_authorize_superuser(struct request *request, const char *what,
                                             struct error *error)
{
    if (request_grants(request) == NULL)
        return KAFKA_NONE;
    error_set(error, "Only a superuser may %s.", what);
    return record(request,
                  &(struct audit_decision){.operation = ACL_ALL,
                                           .resource_type = RESOURCE_CLUSTER,
                                           .resource = SLICE_LITERAL(CLUSTER_RESOURCE_NAME),
                                           .detail = slice_from_string(what)});
}

enum kafka_error request_authorize_either(struct request *request, enum acl_operation on_cluster,
                                          enum acl_operation operation, enum resource_type type,
                                          struct slice name)
{
    struct audit_decision event = {
        .operation = operation,
        .resource_type = type,
        .resource = name,
        .ruling =
            decide(request, on_cluster, RESOURCE_CLUSTER, SLICE_LITERAL(CLUSTER_RESOURCE_NAME)),
    };
    check_is_declared(request, on_cluster, RESOURCE_CLUSTER);
    return event.ruling.is_allowed ? record(request, &event)
                                   : request_authorize(request, operation, type, name);
}

bool request_may_list(struct request *request, enum resource_type type, struct slice name)
{
    if (!request_holds(request, ACL_DESCRIBE, type, name))
        return false;
    if (!request_is_audited(request))
        return true;
    struct audit_decision event = {.operation = ACL_DESCRIBE,
                                   .resource_type = type,
                                   .resource = name,
                                   .ruling = decide(request, ACL_DESCRIBE, type, name),
                                   .is_listed = true};
    /* A list has no place for that error, and one with gaps would mislead. */
    if (record(request, &event) != KAFKA_NONE)
        request_reject_connection(request, "the audit log cannot take its request");
    return true;
}

int32_t request_operations(const struct request *request, enum resource_type type,
                           struct slice name)
{
    const unsigned common = MAY(DESCRIBE) | MAY(DESCRIBE_CONFIGS) | MAY(ALTER_CONFIGS);
    const unsigned of_group = common | MAY(READ) | MAY(DELETE);
    unsigned bits = type == RESOURCE_GROUP   ? of_group
                    : type == RESOURCE_TOPIC ? of_group | MAY(WRITE) | MAY(CREATE) | MAY(ALTER)
                                             : common | MAY(CREATE) | MAY(ALTER) |
                                                   MAY(CLUSTER_ACTION) | MAY(IDEMPOTENT_WRITE);
    for (enum acl_operation operation = ACL_READ; operation <= ACL_IDEMPOTENT_WRITE; operation++)
        if ((bits >> operation & 1) && !decide(request, operation, type, name).is_allowed)
            bits &= ~(1U << operation);
    return (int32_t)bits;
}

/* What a group's members send: JoinGroup, SyncGroup, Heartbeat, LeaveGroup,
 * ConsumerGroupHeartbeat and ShareGroupHeartbeat. */
#include "src/kafka/group_apis.h"

enum {
    FIRST_BATCHED_LEAVE_VERSION = 3
};

static void abandon(struct request *request)
{
    groups_abandon(request->services->groups, request->state);
}

struct group_call *new_group_call(struct request *request, enum group_call_kind kind,
                                  struct slice group_id, void (*done)(struct group_call *))
{
    struct group_call *call = ARENA_NEW(&request->arena, struct group_call);
    *call = (struct group_call){
        .kind = kind,
        .group_id = group_id,
        .version = request->version,
        .request = request->body,
        .response = request->response,
        .arena = &request->arena,
        .done = done,
        .context = request,
    };
    call->error =
        request_authorize(request, kind == GROUP_CALL_DELETE_OFFSETS ? ACL_DELETE : ACL_READ,
                          RESOURCE_GROUP, group_id);
    request->state = call;
    return call;
}

void send_group_call(struct request *request, struct group_call *call)
{
    if (call->error == KAFKA_NONE && call->group_id.size == 0)
        call->error = KAFKA_INVALID_GROUP_ID;
    if (call->error != KAFKA_NONE) {
        call->done(call);
        return;
    }
    if (call->kind == GROUP_CALL_JOIN || call->kind == GROUP_CALL_SYNC)
        request->abandon = abandon;
    groups_call(request->services->groups, call);
}

static void finish(struct group_call *call)
{
    struct request *request = call->context;
    request->abandon = NULL;
    request_finish(request);
}

static void on_joined(struct group_call *call)
{
    const struct join_group_request *body = call->request;
    struct join_group_response *response = call->response;
    if (call->error != KAFKA_NONE) {
        const struct slice member_id =
            call->error == KAFKA_MEMBER_ID_REQUIRED ? response->member_id : body->member_id;
        PROTOCOL_INIT(response);
        response->error_code = call->error;
        response->protocol_name = SLICE_NULL;
        if (call->error != KAFKA_GROUP_AUTHORIZATION_FAILED)
            response->member_id = member_id;
    }
    finish(call);
}

static void name_client(struct request *request, struct group_call *call)
{
    call->client_id = request->client_id;
    /* Java prints an address with a slash in front, and tools expect it. */
    call->client_host =
        arena_format(&request->arena, "/%s", address_format_host(request->peer).text);
}

void start_join_group(struct request *request)
{
    const struct join_group_request *body = request->body;
    struct group_call *call = new_group_call(request, GROUP_CALL_JOIN, body->group_id, on_joined);
    name_client(request, call);
    send_group_call(request, call);
}

static void on_synced(struct group_call *call)
{
    struct sync_group_response *response = call->response;
    if (call->error != KAFKA_NONE)
        PROTOCOL_INIT(response);
    response->error_code = call->error;
    finish(call);
}

void start_sync_group(struct request *request)
{
    const struct sync_group_request *body = request->body;
    send_group_call(request, new_group_call(request, GROUP_CALL_SYNC, body->group_id, on_synced));
}

static void on_heartbeat(struct group_call *call)
{
    ((struct heartbeat_response *)call->response)->error_code = call->error;
    finish(call);
}

void start_heartbeat(struct request *request)
{
    const struct heartbeat_request *body = request->body;
    send_group_call(request,
                    new_group_call(request, GROUP_CALL_HEARTBEAT, body->group_id, on_heartbeat));
}

static void on_left(struct group_call *call)
{
    struct leave_group_response *response = call->response;
    response->error_code = call->error;
    if (call->error != KAFKA_NONE)
        response->members.count = 0;
    else if (call->version < FIRST_BATCHED_LEAVE_VERSION)
        response->error_code = response->members.items[0].error_code;
    finish(call);
}

void start_leave_group(struct request *request)
{
    struct leave_group_request *body = request->body;
    struct leave_group_response *response = request->response;
    if (request->version < FIRST_BATCHED_LEAVE_VERSION)
        PROTOCOL_ARRAY(&request->arena, &body->members, 1)->member_id = body->member_id;
    struct leave_group_response_member *answer =
        PROTOCOL_ARRAY(&request->arena, &response->members, body->members.count);
    VECTOR_FOR_EACH (member, &body->members)
        *answer++ =
            (struct leave_group_response_member){member->member_id, member->group_instance_id};
    send_group_call(request, new_group_call(request, GROUP_CALL_LEAVE, body->group_id, on_left));
}

static void on_consumer_heartbeat(struct group_call *call)
{
    struct consumer_group_heartbeat_response *response = call->response;
    if (call->error != KAFKA_NONE) {
        PROTOCOL_INIT(response);
        response->error_code = call->error;
        response->error_message = call->error_message;
    }
    finish(call);
}

static void send_subscription(struct request *request, struct group_call *call,
                              const struct string_array *topic_names)
{
    name_client(request, call);
    VECTOR_FOR_EACH (name, topic_names)
        call->error =
            call->error ?: request_authorize(request, ACL_DESCRIBE, RESOURCE_TOPIC, *name);
    call->error_message = authorization_message(call->error);
    call->grants = request_grants(request);
    if (call->error == KAFKA_NONE)
        groups_call(request->services->groups, call);
    else
        call->done(call);
}

void start_consumer_group_heartbeat(struct request *request)
{
    const struct consumer_group_heartbeat_request *body = request->body;
    struct group_call *call = new_group_call(request, GROUP_CALL_CONSUMER_HEARTBEAT, body->group_id,
                                             on_consumer_heartbeat);
    send_subscription(request, call, &body->subscribed_topic_names);
}

static void on_share_heartbeat(struct group_call *call)
{
    struct share_group_heartbeat_response *response = call->response;
    if (call->error != KAFKA_NONE)
        PROTOCOL_INIT(response);
    response->error_code = call->error;
    response->error_message = call->error_message;
    finish(call);
}

void start_share_group_heartbeat(struct request *request)
{
    const struct share_group_heartbeat_request *body = request->body;
    struct group_call *call =
        new_group_call(request, GROUP_CALL_SHARE_HEARTBEAT, body->group_id, on_share_heartbeat);
    send_subscription(request, call, &body->subscribed_topic_names);
}

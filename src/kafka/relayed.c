/* A connection without a socket, which carries one request from inside the cluster. */
#include "src/kafka/internal.h"

struct relayed {
    struct leader_request *request; /* until it is answered */
    enum relay_trust trust;
    struct endpoint listener;
};

static void take_frame(struct connection *connection, struct slice frame)
{
    connection->input = buffer_create(frame.size);
    memcpy(connection->input->data, frame.data, frame.size);
    connection->input_end = frame.size;
    server_charge(connection->server, connection->input->capacity);
}

static void open_connection(struct server *server, struct leader_request *request,
                            const struct relay_caller *caller, struct slice frame)
{
    struct connection *connection = NEW(struct connection);
    struct relayed *relayed = connection->relayed = NEW(struct relayed);
    /* A copy of the report may outlast this connection, and so must the listener's name. */
    const struct endpoint *first =
        config_endpoints(server->services->node_config, PROPERTY_KAFKA_API).items;
    *relayed = (struct relayed){request, caller->trust, *first};
    relayed->listener.authentication = AUTHENTICATION_NONE;
    connection->server = server;
    connection->listener = &relayed->listener;
    connection->has_closed_channel = true;
    connection->report = (struct connection_report){caller->peer,
                                                    first->name,
                                                    caller->is_encrypted,
                                                    &connection->login.identity,
                                                    .opened = server->shard->now,
                                                    .marked = server->shard->now};
    login_open(connection);
    connection->login.identity = identity_clone(&caller->identity);
    take_frame(connection, frame);
    list_push(&server->connections, &connection->link);
    connection_open(connection);
}

void relayed_serve(struct leader_service *service, struct partition *partition,
                   struct leader_request *request)
{
    (void)partition;
    struct server *server = CONTAINER_OF(service, struct server, relay);
    struct relay_caller caller;
    struct slice frame;
    if (!relay_read(request->body, &caller, &frame))
        request->answer.error = KAFKA_INVALID_REQUEST;
    else if (server->stopping || server->services->cluster->node_id < 0 ||
             !server_has_memory(server, frame.size, 0))
        request->answer.error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (request->answer.error == KAFKA_NONE)
        open_connection(server, request, &caller, frame);
    else
        leader_request_answer(request);
}

enum relay_trust relayed_trust(const struct connection *connection)
{
    return connection->relayed != NULL ? connection->relayed->trust : RELAY_AS_CLUSTER_SAYS;
}

void relayed_answer(struct connection *connection)
{
    struct leader_request *request = connection->relayed->request;
    if (request == NULL)
        return;
    connection->relayed->request = NULL;
    if (connection->output.size == 0)
        request->answer.error = KAFKA_REQUEST_TIMED_OUT;
    leader_request_answer_with(request, chain_flatten(&connection->output));
}

#include "bench/transactor.h"

#include <stdlib.h>

#include "bench/system.h"

static struct transactor *transactor_of(struct client *client)
{
    return CONTAINER_OF(client, struct transactor, client);
}

static void send_queued(struct client *client)
{
    client->due = TIME_NEVER;
    (void)connection_flush(&client->connection);
}

void transactor_commit(struct transactor *transactor)
{
    struct end_txn_request request = end_txn_request_defaults;
    request.transactional_id = slice_from_string(transactor->id);
    request.producer_id = transactor->producer_id;
    request.producer_epoch = transactor->producer_epoch;
    request.committed = true;
    connection_queue(&transactor->client.connection, API_END_TXN, &request);
    send_queued(&transactor->client);
}

static void receive_commit(struct client *client)
{
    struct transactor *transactor = transactor_of(client);
    struct end_txn_response response;
    while (connection_take(&client->connection, API_END_TXN, &response)) {
        if (response.error_code == KAFKA_CONCURRENT_TRANSACTIONS) {
            transactor_commit(transactor);
            continue;
        }
        if (response.error_code != 0)
            quit(EXIT_FAILURE, "%s refused a commit: %s", client->connection.name,
                 kafka_error_name(response.error_code));
        transactor->producer_id = response.producer_id;
        transactor->producer_epoch = response.producer_epoch;
        transactor->committed(transactor->owner);
    }
}

static void destroy_transactor(struct client *client)
{
    memory_free(transactor_of(client));
}

struct transactor *transactor_create(struct run *run, void (*committed)(void *owner), void *owner)
{
    struct transactor *transactor = NEW(struct transactor);
    transactor->client = (struct client){
        .receive = receive_commit, .send = send_queued, .destroy = destroy_transactor};
    transactor->committed = committed;
    transactor->owner = owner;
    run_name_client(run, transactor->id, sizeof transactor->id);
    const struct slice id = slice_from_string(transactor->id);
    struct connection *connection = &transactor->client.connection;
    cluster_connect_to_coordinator(run->cluster, COORDINATOR_OF_TRANSACTION, id, connection);
    cluster_new_producer_id(connection, id, &transactor->producer_id, &transactor->producer_epoch);
    run_add_client(run, &transactor->client);
    return transactor;
}

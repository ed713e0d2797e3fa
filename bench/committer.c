/* A committer has a group of its own, and commits ever higher offsets for its first partitions,
 * one request at a time, as a consumer's synchronous commit does. */
#include <inttypes.h>
#include <stdlib.h>

#include "bench/run.h"
#include "bench/system.h"

struct committer {
    struct client client;
    char group[64];
    int64_t offset; /* the last one sent */
    int64_t sent_at;
    bool waiting;
};

static struct committer *committer_of(struct client *client)
{
    return CONTAINER_OF(client, struct committer, client);
}

static struct offset_commit_request next_request(struct committer *committer, struct run *run)
{
    struct offset_commit_request request = offset_commit_request_defaults;
    request.group_id = slice_from_string(committer->group);
    struct offset_commit_request_topic *topic = PROTOCOL_ARRAY(&run->arena, &request.topics, 1);
    topic->name = run->cluster->topic;
    struct offset_commit_request_partition *partitions =
        PROTOCOL_ARRAY(&run->arena, &topic->partitions, (size_t)run->options->batches);
    committer->offset++;
    for (int32_t index = 0; index < run->options->batches; index++) {
        partitions[index].partition_index = index;
        partitions[index].committed_offset = committer->offset;
    }
    return request;
}

static int first_error(const struct offset_commit_response *response)
{
    VECTOR_FOR_EACH (topic, &response->topics)
        VECTOR_FOR_EACH (partition, &topic->partitions)
            if (partition->error_code != 0)
                return partition->error_code;
    return 0;
}

static void send_commit(struct client *client)
{
    struct committer *committer = committer_of(client);
    struct run *run = client->run;
    client->due = TIME_NEVER;
    if (run->sending && !committer->waiting) {
        const struct offset_commit_request request = next_request(committer, run);
        connection_queue(&client->connection, API_OFFSET_COMMIT, &request);
        arena_reset(&run->arena);
        committer->sent_at = monotonic_now();
        committer->waiting = true;
        run->requests_in_flight++;
    }
    (void)connection_flush(&client->connection);
}

static void receive_commit(struct client *client)
{
    struct committer *committer = committer_of(client);
    struct offset_commit_response response;
    while (connection_take(&client->connection, API_OFFSET_COMMIT, &response)) {
        if (first_error(&response) != 0)
            quit(EXIT_FAILURE, "%s refused an offset: %s", client->connection.name,
                 kafka_error_name(first_error(&response)));
        run_finish_request(client->run, committer->sent_at, (size_t)client->run->options->batches);
        committer->waiting = false;
    }
}

static void verify(struct committer *committer)
{
    struct offset_fetch_request request = offset_fetch_request_defaults;
    request.group_id = slice_from_string(committer->group);
    request.topics.is_null = true;
    struct offset_fetch_response response;
    connection_call(&committer->client.connection, API_OFFSET_FETCH, &request, &response);
    int64_t right = 0;
    VECTOR_FOR_EACH (topic, &response.topics)
        VECTOR_FOR_EACH (partition, &topic->partitions)
            right += partition->committed_offset == committer->offset;
    if (right != committer->client.run->options->batches)
        quit(EXIT_WRONG_DATA,
             "the group %s has its last offset, %" PRId64 ", for only %" PRId64 " partitions",
             committer->group, committer->offset, right);
}

void committers_verify(struct run *run)
{
    VECTOR_FOR_EACH (client, &run->clients)
        verify(committer_of(*client));
}

static void destroy_committer(struct client *client)
{
    memory_free(committer_of(client));
}

/* A coordinator is named before it has loaded its groups. */
static void await_coordinator(struct committer *committer, struct run *run)
{
    for (const int64_t deadline = monotonic_now() + run->options->timeout;;) {
        const struct offset_commit_request request = next_request(committer, run);
        struct offset_commit_response response;
        connection_call(&committer->client.connection, API_OFFSET_COMMIT, &request, &response);
        arena_reset(&run->arena);
        if (first_error(&response) == 0)
            return;
        cluster_pause_after(first_error(&response), deadline, "commit an offset");
    }
}

void committers_create(struct run *run)
{
    for (int64_t index = 0; index < run->options->producers; index++) {
        struct committer *committer = NEW(struct committer);
        committer->client = (struct client){
            .receive = receive_commit, .send = send_commit, .destroy = destroy_committer};
        run_name_client(run, committer->group, sizeof committer->group);
        cluster_connect_to_coordinator(run->cluster, COORDINATOR_OF_GROUP,
                                       slice_from_string(committer->group),
                                       &committer->client.connection);
        await_coordinator(committer, run);
        run_add_client(run, &committer->client);
    }
}

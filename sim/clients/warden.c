/* Creates and deletes ACLs and credentials, through any broker, as a superuser. */
#include "sim/clients/warden.h"

enum {
    LEAST_ITERATIONS = 4096,
    NO_ANSWER = KAFKA_REQUEST_TIMED_OUT,
};

/* PBKDF2-HMAC-SHA256 of PROBER_PASSWORD and "salt", in 4096 iterations. */
#define SALTED_PASSWORD                                                                            \
    "\xc5\xe4\x78\xd5\x92\x88\xc8\x41\xaa\x53\x0d\xb6\x84\x5c\x4c\x8d"                             \
    "\x96\x28\x93\xa0\x01\xce\x4e\x11\xa4\x96\x38\x73\xaa\x98\x13\x4a"

int64_t number_after(struct slice text, const char *prefix)
{
    size_t place = strlen(prefix);
    if (text.size <= place || memcmp(text.data, prefix, place) != 0)
        return -1;
    int64_t number = 0;
    for (; place < text.size && text.data[place] >= '0' && text.data[place] <= '9'; place++)
        number = 10 * number + (text.data[place] - '0');
    return number;
}

/* Reading implies describing, but to deny it denies nothing else. */
static struct create_acls_request_creation acl_of(struct client *client, size_t guarded,
                                                  enum rule rule)
{
    return (struct create_acls_request_creation){
        WIRE_TOPIC,
        arena_format(&client->arena, GUARDED_PREFIX "%zu", guarded),
        WIRE_LITERAL,
        SLICE_LITERAL("User:" PROBER),
        SLICE_LITERAL("*"),
        rule == RULE_ALLOW ? WIRE_READ : WIRE_DESCRIBE,
        rule == RULE_ALLOW ? WIRE_ALLOW : WIRE_DENY};
}

static int create_acl(struct client *client, int32_t node, struct create_acls_request_creation acl)
{
    struct create_acls_request request = {.creations = {&acl, 1}};
    struct create_acls_response response;
    if (!client_call(client, node, API_CREATE_ACLS, 1, &request, &response))
        return NO_ANSWER;
    EXPECT(client, response.results.count == 1, "CreateAcls answered another question");
    return response.results.items->error_code;
}

static int delete_acl(struct client *client, int32_t node, struct create_acls_request_creation acl)
{
    struct delete_acls_request_filter filter = {
        acl.resource_type, acl.resource_name, acl.resource_pattern_type, acl.principal,
        acl.host,          acl.operation,     acl.permission_type};
    struct delete_acls_request request = {.filters = {&filter, 1}};
    struct delete_acls_response response;
    if (!client_call(client, node, API_DELETE_ACLS, 1, &request, &response))
        return NO_ANSWER;
    const struct delete_acls_response_result *result = response.filter_results.items;
    EXPECT(client, response.filter_results.count == 1 && result->matching_acls.count <= 1,
           "DeleteAcls answered another question");
    return result->matching_acls.count > 0 ? result->matching_acls.items->error_code
                                           : result->error_code;
}

/* With no iterations, deletes it. */
static int alter_credential(struct client *client, int32_t node, struct slice user,
                            int64_t iterations)
{
    struct alter_user_scram_credentials_request request = {0};
    if (iterations == 0)
        *PROTOCOL_ARRAY(&client->arena, &request.deletions, 1) =
            (struct alter_user_scram_credentials_request_deletion){user, WIRE_SCRAM_SHA_256};
    else
        *PROTOCOL_ARRAY(&client->arena, &request.upsertions, 1) =
            (struct alter_user_scram_credentials_request_upsertion){
                user, WIRE_SCRAM_SHA_256, (int32_t)iterations, SLICE_LITERAL("salt"),
                SLICE_LITERAL(SALTED_PASSWORD)};
    struct alter_user_scram_credentials_response response;
    if (!client_call(client, node, API_ALTER_USER_SCRAM_CREDENTIALS, 0, &request, &response))
        return NO_ANSWER;
    EXPECT(client, response.results.count == 1, "a change of credentials has no result");
    return response.results.items->error_code;
}

static bool settle(struct client *client, struct history *history, size_t write, int error)
{
    client_conclude(client, history, write, error);
    return client_accepts(client, "a change of rights", error);
}

static bool change_acl(struct client *client, int32_t node)
{
    const size_t guarded = random_below(&client->random, GUARDED_COUNT);
    const enum rule rule = random_one_in(&client->random, 3) ? RULE_DENY : RULE_ALLOW;
    struct history *history = &client->workload->rights.rules[guarded][rule];
    const bool creates = (history_latest(history) == 0) != random_one_in(&client->random, 8);
    const size_t write = history_begin(history, creates, client_now(client));
    const struct create_acls_request_creation acl = acl_of(client, guarded, rule);
    return settle(client, history, write,
                  creates ? create_acl(client, node, acl) : delete_acl(client, node, acl));
}

static bool change_credential(struct client *client, int32_t node, size_t number)
{
    const size_t user = random_below(&client->random, USER_COUNT);
    struct history *history = &client->workload->rights.iterations[user];
    const int64_t iterations =
        random_one_in(&client->random, 3) ? 0 : LEAST_ITERATIONS + (int64_t)(number % 8192);
    const size_t write = history_begin(history, iterations, client_now(client));
    const int error = alter_credential(
        client, node, arena_format(&client->arena, USER_NAME_PREFIX "%zu", user), iterations);
    /* That there is none to delete must be as true as a deletion. */
    return settle(client, history, write,
                  iterations == 0 && error == KAFKA_RESOURCE_NOT_FOUND ? KAFKA_NONE : error);
}

static bool change_something(struct client *client)
{
    struct rights *rights = &client->workload->rights;
    const int32_t node = client_controller(client);
    if (node == NO_NODE || !client_connect(client, node))
        return false;
    const size_t number = rights_add_request(rights, node);
    char own_name[sizeof client->name];
    memcpy(own_name, client->name, sizeof own_name);
    (void)snprintf(client->name, sizeof client->name, REQUEST_PREFIX "%zu", number);
    const bool is_acknowledged = random_one_in(&client->random, 4)
                                     ? change_credential(client, node, number)
                                     : change_acl(client, node);
    memcpy(client->name, own_name, sizeof own_name);
    rights->requests.items[number].is_acknowledged = is_acknowledged;
    return is_acknowledged;
}

void run_warden(struct client *client)
{
    const int64_t pace = client_pace(client, PICK(&client->random, 30, 100, 300));
    while (!client_accepts(client, "making the prober",
                           alter_credential(client, client_controller(client),
                                            SLICE_LITERAL(PROBER), LEAST_ITERATIONS)))
        client_rest(client, 0);
    for (bool has_recovered = false; !has_recovered; client_rest(client, pace)) {
        const bool was_healed = client->workload->is_healed;
        if (change_something(client)) {
            client_count_durable(client, OPERATION_RIGHTS_CHANGE);
            has_recovered = was_healed;
        }
    }
}

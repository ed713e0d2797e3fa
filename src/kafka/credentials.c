/* DescribeUserScramCredentials and AlterUserScramCredentials. */
#include "src/kafka/admin_apis.h"
#include "src/kafka/security_apis.h"
#include "src/security/verifier.h"

/* A deletion or an upsertion. */
struct alteration {
    struct credential credential;
    struct slice salted_password;
    bool deletes;
};

static void describe_user(struct request *request, struct slice user, enum repetition repetition)
{
    struct describe_user_scram_credentials_response *response = request->response;
    struct describe_user_scram_credentials_response_result *result =
        &response->results.items[response->results.count++];
    const struct access_entries found =
        access_find(request->image->access, ACCESS_CREDENTIAL, user);
    result->user = user;
    result->error_message = SLICE_NULL;
    if (repetition != NAMED_ONCE) {
        result->error_code = KAFKA_DUPLICATE_RESOURCE;
        result->error_message = SLICE_LITERAL("The request names this user more than once.");
    } else if (found.count == 0) {
        result->error_code = KAFKA_RESOURCE_NOT_FOUND;
        result->error_message = SLICE_LITERAL("This user has no credential.");
    } else {
        struct describe_user_scram_credentials_response_credential *listed =
            PROTOCOL_ARRAY(&request->arena, &result->credential_infos, found.count);
        VECTOR_FOR_EACH (entry, &found)
            *listed++ = (struct describe_user_scram_credentials_response_credential){
                (int8_t)(*entry)->credential.mechanism, (*entry)->credential.iterations};
    }
}

void serve_describe_credentials(struct fiber *fiber, struct request *request)
{
    const struct describe_user_scram_credentials_request *body = request->body;
    struct describe_user_scram_credentials_response *response = request->response;
    struct error error;
    response->error_code = authorize_cluster(request, ACL_DESCRIBE, &error);
    response->error_message = request_message(request, response->error_code, &error);
    /* Kafka repeats a refusal for each user, without the name. */
    if (response->error_code != KAFKA_NONE) {
        PROTOCOL_ARRAY(&request->arena, &response->results, body->users.count);
        VECTOR_FOR_EACH (result, &response->results)
            *result = (struct describe_user_scram_credentials_response_result){
                .error_code = response->error_code};
        return;
    }
    const struct access_entries all = access_list(request->image->access, ACCESS_CREDENTIAL);
    const size_t count = body->users.count > 0 ? body->users.count : all.count;
    if (!request_may_use(request, count * 2 * REPEAT_CHECK_SIZE))
        return;
    PROTOCOL_ARRAY(&request->arena, &response->results, count);
    response->results.count = 0;
    const enum repetition *repetitions = REPETITIONS(request, &body->users, item, item->name);
    for (size_t index = 0; index < count; index++) {
        if (body->users.count > 0 && repetitions[index] != NAMED_BEFORE)
            describe_user(request, body->users.items[index].name, repetitions[index]);
        if (body->users.count == 0 &&
            (index == 0 || !slice_equal(all.items[index - 1]->credential.user,
                                        all.items[index]->credential.user)))
            describe_user(request, all.items[index]->credential.user, NAMED_ONCE);
        fiber_yield_if_due(fiber);
    }
}

static enum kafka_error authorize_alteration(struct request *request,
                                             const struct alteration *alteration,
                                             struct error *error)
{
    const struct slice user = alteration->credential.user;
    AUTO(writer_free) struct writer detail = {0};
    write_format(&detail, "%s a credential of %.*s", alteration->deletes ? "delete" : "set",
                 SLICE_PRINT(user));
    const enum kafka_error outcome = request_authorize_change(request, ACL_ALTER, RESOURCE_CLUSTER,
                                                              SLICE_LITERAL(CLUSTER_RESOURCE_NAME),
                                                              writer_slice(&detail), error);
    if (outcome != KAFKA_NONE ||
        !identity_is_superuser(&(struct identity){LOGIN_PLAIN, user}, request->image->config))
        return outcome;
    return request_authorize_superuser(request, "change a superuser's credentials", error);
}

static enum kafka_error check_alteration(const struct alteration *alteration, struct error *error)
{
    const struct credential *credential = &alteration->credential;
    if (access_check_name(credential->user, "user", error) != STATUS_OK)
        return KAFKA_UNACCEPTABLE_CREDENTIAL;
    if (credential->mechanism != SCRAM_SHA_256 && credential->mechanism != SCRAM_SHA_512)
        return FAIL(error, KAFKA_UNSUPPORTED_SASL_MECHANISM, "The SCRAM mechanism is unknown.");
    if (alteration->deletes)
        return KAFKA_NONE;
    if (access_check_iterations(credential->iterations, error) != STATUS_OK)
        return KAFKA_UNACCEPTABLE_CREDENTIAL;
    if (alteration->salted_password.size != scram_key_size(credential->mechanism))
        return FAIL(error, KAFKA_UNACCEPTABLE_CREDENTIAL,
                    "The salted password has the wrong size for its mechanism.");
    return KAFKA_NONE;
}

/* As in Kafka, a fault of the user's first alteration is named before the repetition. */
static enum kafka_error refuse_repetition(const struct access *access,
                                          const struct alteration *first, struct error *error)
{
    const struct credential *credential = &first->credential;
    if (first->deletes &&
        access_find_credential(access, credential->user, credential->mechanism) == NULL)
        return FAIL(error, KAFKA_RESOURCE_NOT_FOUND, "This user has no such credential.");
    return FAIL(error, KAFKA_DUPLICATE_RESOURCE, "The request names this user more than once.");
}

static enum kafka_error alter(struct fiber *fiber, struct request *request,
                              const struct alteration *alteration, struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(writer_free) struct writer changes = {0};
    struct access_entry entry = {ACCESS_CREDENTIAL, .credential = alteration->credential};
    entry.credential.set_at_ms = shard_wall_time_ms(request->services->shard);
    /* Enough of one that is too long for the controller to refuse it. */
    entry.credential.salt.size = MIN(entry.credential.salt.size, SCRAM_SALT_MAX + 1);
    if (!alteration->deletes)
        verifier_from_salted(&arena, alteration->salted_password, &entry.credential);
    access_write_change(&changes, alteration->deletes ? ACCESS_REMOVE_EXISTING : ACCESS_PUT,
                        &entry);
    struct command command = {COMMAND_CHANGE_ACCESS, .changes = writer_slice(&changes)};
    const enum kafka_error outcome = submit_command(fiber, request, &command, &arena, error);
    return outcome == KAFKA_INVALID_REQUEST ? KAFKA_UNACCEPTABLE_CREDENTIAL : outcome;
}

static struct alteration *gather_alterations(struct request *request, size_t count)
{
    const struct alter_user_scram_credentials_request *body = request->body;
    struct alteration *alterations = ARENA_ARRAY(&request->arena, struct alteration, count);
    struct alteration *next = alterations;
    VECTOR_FOR_EACH (asked, &body->deletions)
        *next++ = (struct alteration){{asked->name, (enum scram_mechanism)asked->mechanism},
                                      .deletes = true};
    VECTOR_FOR_EACH (asked, &body->upsertions)
        *next++ = (struct alteration){
            {asked->name, (enum scram_mechanism)asked->mechanism, asked->iterations, asked->salt},
            asked->salted_password};
    return alterations;
}

void serve_alter_credentials(struct fiber *fiber, struct request *request)
{
    const struct alter_user_scram_credentials_request *body = request->body;
    struct alter_user_scram_credentials_response *response = request->response;
    const size_t count = body->deletions.count + body->upsertions.count;
    if (!request_may_use(request, count * (VERDICT_SIZE + sizeof(struct alteration))))
        return;
    const struct {
        struct alteration *items;
        size_t count;
    } alterations = {gather_alterations(request, count), count};
    const enum repetition *repetitions =
        REPETITIONS(request, &alterations, item, item->credential.user);
    PROTOCOL_ARRAY(&request->arena, &response->results, count);
    response->results.count = 0;
    VECTOR_FOR_EACH (alteration, &alterations) {
        const enum repetition repetition = *repetitions++;
        if (repetition == NAMED_BEFORE)
            continue;
        struct error error;
        enum kafka_error outcome = authorize_alteration(request, alteration, &error);
        if (outcome == KAFKA_NONE)
            outcome = check_alteration(alteration, &error);
        if (outcome == KAFKA_NONE)
            outcome = repetition == NAMED_ONCE
                          ? alter(fiber, request, alteration, &error)
                          : refuse_repetition(request->image->access, alteration, &error);
        response->results.items[response->results.count++] =
            (struct alter_user_scram_credentials_response_result){
                alteration->credential.user, outcome, request_message(request, outcome, &error)};
        fiber_yield_if_due(fiber);
    }
}

#include "src/security/sasl_client.h"

#include <inttypes.h>

#include "src/base/base64.h"
#include "src/config/text.h"
#include "src/security/sasl_message.h"
#include "src/security/secret.h"

/* It bounds the time that a server can make us spend. */
enum {
    ITERATIONS_MAX = 1 << 20
};

static bool holds(struct slice text, char byte)
{
    return text.size > 0 && memchr(text.data, byte, text.size) != NULL;
}

static void write_first_bare(const struct sasl_client *client, struct writer *message)
{
    write_bytes(message, SLICE_LITERAL("n="));
    sasl_escape_name(message, client->user);
    write_bytes(message, SLICE_LITERAL(",r="));
    base64url_write(message, SLICE_OF(client->entropy));
}

static enum status check_challenge(const struct sasl_client *client,
                                   const struct scram_server_first *first, struct error *error)
{
    AUTO(writer_free) struct writer own = {0};
    base64url_write(&own, SLICE_OF(client->entropy));
    if (first->nonce.size <= own.size || !slice_has_prefix(first->nonce, writer_slice(&own)))
        return FAIL(error, STATUS_INVALID, "the server's nonce does not extend ours");
    if (first->iterations < SCRAM_ITERATIONS_MIN || first->iterations > ITERATIONS_MAX)
        return FAIL(error, STATUS_INVALID,
                    "the server asks for %" PRId64 " iterations, and not from %d to %d",
                    first->iterations, SCRAM_ITERATIONS_MIN, ITERATIONS_MAX);
    return STATUS_OK;
}

struct hashing {
    enum scram_mechanism mechanism;
    struct slice password;
    struct slice salt;
    int32_t iterations;
    struct scram_keys *keys;
};

static void hash(void *argument)
{
    const struct hashing *hashing = argument;
    scram_keys_from_password(hashing->mechanism, hashing->password, hashing->salt,
                             hashing->iterations, hashing->keys);
}

static enum status prove(struct sasl_client *client, struct slice answer, struct writer *message,
                         struct error *error)
{
    struct scram_server_first first;
    TRY(scram_parse_server_first(answer, &first, error));
    TRY(check_challenge(client, &first, error));
    AUTO(writer_free) struct writer salt = {0};
    if (!base64_read(first.salt, &salt))
        return FAIL(error, STATUS_INVALID, "the server's salt is not base64");

    AUTO(writer_free) struct writer transcript = {0};
    write_first_bare(client, &transcript);
    write_format(&transcript, ",%.*s,c=biws,r=%.*s", SLICE_PRINT(answer), SLICE_PRINT(first.nonce));
    const enum scram_mechanism mechanism =
        client->method == LOGIN_SCRAM_SHA_256 ? SCRAM_SHA_256 : SCRAM_SHA_512;
    struct scram_keys keys;
    struct hashing hashing = {mechanism, client->secret, writer_slice(&salt),
                              (int32_t)first.iterations, &keys};
    if (client->run != NULL)
        client->run(client->context, hash, &hashing);
    else
        hash(&hashing);
    struct scram_key proof;
    scram_sign(mechanism, scram_key_slice(&keys.stored), writer_slice(&transcript), &proof);
    scram_mask(&proof, keys.client.bytes);
    scram_sign(mechanism, scram_key_slice(&keys.server), writer_slice(&transcript),
               &client->server_signature);
    WIPE(keys);
    write_format(message, "c=biws,r=%.*s,p=", SLICE_PRINT(first.nonce));
    base64_write(message, scram_key_slice(&proof));
    return STATUS_OK;
}

static enum status check_signature(struct sasl_client *client, struct slice answer,
                                   struct error *error)
{
    struct slice text = text_split(&answer, ',');
    if (text_remove_prefix(&text, "e="))
        return FAIL(error, STATUS_INVALID, "the server refuses: %s", text_excerpt(text).text);
    AUTO(writer_free) struct writer signature = {0};
    if (!text_remove_prefix(&text, "v=") || !base64_read(text, &signature) ||
        !secret_equal(writer_slice(&signature), scram_key_slice(&client->server_signature)))
        return FAIL(error, STATUS_INVALID, "the server does not prove that it knows the user");
    client->is_done = true;
    return STATUS_OK;
}

static enum status step_scram(struct sasl_client *client, struct slice answer,
                              struct writer *message, struct error *error)
{
    if (client->step == 2)
        return check_signature(client, answer, error);
    if (client->step == 1)
        return prove(client, answer, message, error);
    write_bytes(message, SLICE_LITERAL("n,,"));
    write_first_bare(client, message);
    return STATUS_OK;
}

static enum status step_plain(struct sasl_client *client, struct slice answer,
                              struct writer *message, struct error *error)
{
    if (answer.size > 0)
        return FAIL(error, STATUS_INVALID, "the server answers PLAIN with a challenge");
    client->is_done = client->step > 0;
    if (!client->is_done)
        write_format(message, "%c%.*s%c%.*s", 0, SLICE_PRINT(client->user), 0,
                     SLICE_PRINT(client->secret));
    return STATUS_OK;
}

/* Any bytes in the answer to a token are a refusal, which the server wants acknowledged. */
static enum status step_bearer(struct sasl_client *client, struct slice answer,
                               struct writer *message, struct error *error)
{
    if (holds(client->secret, '\1'))
        return FAIL(error, STATUS_INVALID, "the token has a control character");
    if (client->step > 1)
        return FAIL(error, STATUS_INVALID, "the server refuses the token");
    if (client->step == 0)
        write_format(message, "n,,\1auth=Bearer %.*s\1\1", SLICE_PRINT(client->secret));
    else if (answer.size > 0)
        write_u8(message, '\1');
    else
        client->is_done = true;
    return STATUS_OK;
}

static enum status step(struct sasl_client *client, struct slice answer, struct writer *message,
                        struct error *error)
{
    if (holds(client->user, '\0') || holds(client->secret, '\0'))
        return FAIL(error, STATUS_INVALID, "a name, password or token cannot hold a zero byte");
    if (client->method == LOGIN_SCRAM_SHA_256 || client->method == LOGIN_SCRAM_SHA_512)
        return step_scram(client, answer, message, error);
    if (client->method == LOGIN_PLAIN)
        return step_plain(client, answer, message, error);
    if (client->method == LOGIN_OAUTHBEARER)
        return step_bearer(client, answer, message, error);
    return FAIL(error, STATUS_UNSUPPORTED, "this client cannot log in by %s",
                login_method_name(client->method));
}

enum status sasl_client_step(struct sasl_client *client, struct slice answer,
                             struct writer *message, struct error *error)
{
    if (client->is_done)
        return FAIL(error, STATUS_INVALID, "the login is already over");
    TRY(step(client, answer, message, error));
    client->step++;
    return STATUS_OK;
}

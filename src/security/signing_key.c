#include "src/security/signing_key.h"

#include "src/base/base64.h"
#include "src/base/memory.h"
#include "src/config/text.h"
#include "src/security/document.h"

enum {
    RSA_BYTES_MIN = 256,
    RSA_ALGORITHMS = (1 << TOKEN_ES256) - 1,
};

static const char *token_algorithm_name(enum token_algorithm algorithm)
{
    return property_get(PROPERTY_WEIR_OIDC_ALGORITHMS)->choices[algorithm];
}

enum token_algorithm token_algorithm_find(struct slice name)
{
    enum token_algorithm algorithm = 0;
    while (algorithm < TOKEN_ALGORITHM_COUNT &&
           !slice_equal_string(name, token_algorithm_name(algorithm)))
        algorithm++;
    return algorithm;
}

static bool read_number(const json_t *object, const char *name, struct key_number *number)
{
    struct slice text = json_slice_at(object, name);
    /* Some providers pad, against RFC 7518. */
    text = text_split(&text, '=');
    AUTO(writer_free) struct writer bytes = {0};
    if (!base64url_read(text, &bytes))
        return false;
    size_t zeros = 0;
    while (zeros < bytes.size && bytes.data[zeros] == 0)
        zeros++;
    if (zeros == bytes.size || bytes.size - zeros > KEY_NUMBER_MAX)
        return false;
    number->size = bytes.size - zeros;
    memcpy(number->bytes, bytes.data + zeros, number->size);
    return true;
}

/* This and the next two give the key's flaw. */
static const char *read_rsa_key(const json_t *object, struct signing_key *key)
{
    struct key_number *modulus = &key->numbers[0];
    struct key_number *exponent = &key->numbers[1];
    if (!read_number(object, "n", modulus) || !read_number(object, "e", exponent))
        return "lacks a modulus or an exponent of at most 8192 bits";
    if (modulus->size < RSA_BYTES_MIN ||
        (modulus->size == RSA_BYTES_MIN && modulus->bytes[0] < 0x80))
        return "has fewer than 2048 bits";
    if (exponent->size > 4 || exponent->bytes[exponent->size - 1] % 2 == 0 ||
        (exponent->size == 1 && exponent->bytes[0] == 1))
        return "has an unsound exponent";
    key->algorithms = RSA_ALGORITHMS;
    return NULL;
}

static const char *read_curve_key(const json_t *object, struct signing_key *key)
{
    static const char *const curves[] = {"P-256", "P-384", "P-521", NULL};
    const int curve = text_find_any_case(json_slice_at(object, "crv"), curves);
    if (curve < 0)
        return "is on an unknown curve";
    if (!read_number(object, "x", &key->numbers[0]) || !read_number(object, "y", &key->numbers[1]))
        return "lacks a coordinate";
    key->algorithms = 1U << (TOKEN_ES256 + curve);
    return NULL;
}

static const char *read_key(const json_t *object, struct signing_key *key)
{
    const struct slice id = json_slice_at(object, "kid");
    if (id.size > KEY_ID_MAX)
        return "has too long an id";
    if (id.size > 0)
        memcpy(key->id, id.data, id.size);
    const json_t *use = json_object_get(object, "use");
    const json_t *operations = json_object_get(object, "key_ops");
    if ((use != NULL && !document_lists(use, "sig")) ||
        (operations != NULL && !document_lists(operations, "verify")))
        return "is not for signatures";
    if (slice_equal_string(json_slice_at(object, "kty"), "RSA"))
        return read_rsa_key(object, key);
    if (slice_equal_string(json_slice_at(object, "kty"), "EC"))
        return read_curve_key(object, key);
    return "is neither RSA nor EC";
}

enum status key_set_parse(struct slice text, struct key_set *set, struct error *error)
{
    AUTO(json_drop) json_t *document = NULL;
    TRY(document_parse(text, "the key set", &document, error));
    const json_t *keys = json_object_get(document, "keys");
    if (!json_is_array(keys) || json_array_size(keys) > KEY_SET_MAX)
        return FAIL(error, STATUS_INVALID, "the key set lacks a list of at most %d keys",
                    KEY_SET_MAX);
    set->count = json_array_size(keys);
    set->keys = NEW_ARRAY(struct signing_key, set->count + 1);
    for (size_t index = 0; index < set->count; index++) {
        const json_t *object = json_array_get(keys, index);
        struct signing_key *key = &set->keys[index];
        key->flaw = read_key(object, key);
        if (json_object_get(object, "alg") != NULL)
            key->algorithms &= 1U << token_algorithm_find(json_slice_at(object, "alg"));
    }
    return STATUS_OK;
}

void key_set_free(struct key_set *set)
{
    memory_free(set->keys);
    *set = (struct key_set){0};
}

enum status key_set_choose(const struct key_set *set, const char *id,
                           enum token_algorithm algorithm, struct key_choice *choice,
                           struct error *error)
{
    const struct signing_key *named = NULL;
    choice->count = 0;
    for (size_t index = 0; index < set->count && choice->count < KEY_CHOICE_MAX; index++) {
        const struct signing_key *key = &set->keys[index];
        if (id[0] != '\0' && strcmp(id, key->id) != 0)
            continue;
        named = key;
        if (key->algorithms & 1U << algorithm)
            choice->keys[choice->count++] = *key;
    }
    if (choice->count > 0)
        return STATUS_OK;
    const struct excerpt name = text_excerpt(slice_from_string(id));
    if (named == NULL || id[0] == '\0')
        return FAIL(error, STATUS_NOT_FOUND, "the identity provider has no %s key '%s'",
                    token_algorithm_name(algorithm), name.text);
    if (named->flaw != NULL)
        return FAIL(error, STATUS_INVALID, "the key '%s' %s", name.text, named->flaw);
    return FAIL(error, STATUS_INVALID, "the key '%s' is not for %s", name.text,
                token_algorithm_name(algorithm));
}

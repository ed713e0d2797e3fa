#include "src/objstore/signing.h"

#include <openssl/base64.h>
#include <openssl/digest.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "src/config/text.h"
#include "src/objstore/calendar.h"

#ifndef OPENSSL_IS_BORINGSSL
#error "these must be BoringSSL's headers"
#endif

void fields_add(struct fields *fields, const char *name, const char *value)
{
    CHECK(fields->count < ARRAY_COUNT(fields->items));
    size_t at = fields->count++;
    for (; at > 0 && strcmp(fields->items[at - 1].name, name) > 0; at--)
        fields->items[at] = fields->items[at - 1];
    fields->items[at] = (struct field){name, value};
}

void fields_write_escaped(struct writer *text, const struct fields *fields)
{
    VECTOR_FOR_EACH (field, fields) {
        write_format(text, "%s%s=", field > fields->items ? "&" : "", field->name);
        text_write_escaped(text, slice_from_string(field->value), "");
    }
}

void fields_write_headers(struct writer *text, const struct fields *fields)
{
    VECTOR_FOR_EACH (field, fields) {
        write_format(text, "%s: %s", field->name, field->value);
        write_u8(text, 0);
    }
}

const char *base64_of(struct arena *arena, struct slice bytes)
{
    uint8_t *text = arena_allocate(arena, (bytes.size + 2) / 3 * 4 + 1);
    EVP_EncodeBlock(text, bytes.data, bytes.size);
    return (const char *)text;
}

bool shared_key_decode(struct slice base64, struct shared_key *key)
{
    return base64.size > 0 &&
           EVP_DecodeBase64(key->bytes, &key->size, sizeof key->bytes, base64.data, base64.size);
}

struct digest {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
};

static const char *hex_of(struct arena *arena, struct digest digest)
{
    char *text = arena_allocate(arena, 2 * sizeof digest.bytes + 1);
    for (size_t at = 0; at < sizeof digest.bytes; at++) {
        text[2 * at] = "0123456789abcdef"[digest.bytes[at] >> 4];
        text[2 * at + 1] = "0123456789abcdef"[digest.bytes[at] & 15];
    }
    return text;
}

const char *sha256_hex_of(struct arena *arena, struct slice bytes)
{
    struct digest digest;
    SHA256(bytes.data, bytes.size, digest.bytes);
    return hex_of(arena, digest);
}

static struct digest hmac_of(struct slice key, struct slice text)
{
    struct digest digest;
    unsigned size = 0;
    CHECK(HMAC(EVP_sha256(), key.data, key.size, text.data, text.size, digest.bytes, &size) !=
          NULL);
    return digest;
}

static const char *header_names(const struct fields *headers, struct arena *arena)
{
    AUTO(writer_free) struct writer names = {0};
    VECTOR_FOR_EACH (header, headers)
        write_format(&names, "%s%s", names.size > 0 ? ";" : "", header->name);
    return (const char *)arena_copy(arena, writer_slice(&names)).data;
}

static const char *hash_request(const struct request_head *head, const char *service,
                                const char *names, const char *body_hash, struct arena *arena)
{
    AUTO(writer_free) struct writer text = {0};
    write_format(&text, "%s\n", head->method);
    /* Every other service escapes the path a second time. */
    text_write_escaped(&text, slice_from_string(head->path),
                       strcmp(service, "s3") == 0 ? "/%" : "/");
    write_u8(&text, '\n');
    fields_write_escaped(&text, &head->query);
    write_u8(&text, '\n');
    VECTOR_FOR_EACH (header, &head->headers)
        write_format(&text, "%s:%s\n", header->name, header->value);
    write_format(&text, "\n%s\n%s", names, body_hash);
    return sha256_hex_of(arena, writer_slice(&text));
}

/* The key passes through each part of the scope. */
static struct digest derive_key(struct slice secret, const char *scope, struct arena *arena)
{
    struct slice parts = slice_from_string(scope);
    struct digest key =
        hmac_of(arena_format(arena, "AWS4%.*s", SLICE_PRINT(secret)), text_split(&parts, '/'));
    while (!slice_is_null(parts))
        key = hmac_of(SLICE_OF(key), text_split(&parts, '/'));
    return key;
}

void sign_for_aws(struct request_head *head, const struct credentials *credentials,
                  const char *region, const char *service, const char *body_hash, int64_t now_ms,
                  struct arena *arena)
{
    const char *time = FORMAT(arena, "%s", calendar_format_compact(now_ms).text);
    const char *scope = FORMAT(arena, "%.8s/%s/%s/aws4_request", time, region, service);
    if (body_hash == NULL)
        body_hash = "UNSIGNED-PAYLOAD";
    fields_add(&head->headers, "x-amz-content-sha256", body_hash);
    fields_add(&head->headers, "x-amz-date", time);
    if (!slice_is_null(credentials->token))
        fields_add(&head->headers, "x-amz-security-token",
                   (const char *)arena_copy(arena, credentials->token).data);
    const char *names = header_names(&head->headers, arena);
    const struct digest key = derive_key(credentials->secret_key, scope, arena);
    const struct digest signature =
        hmac_of(SLICE_OF(key), arena_format(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope,
                                            hash_request(head, service, names, body_hash, arena)));
    fields_add(&head->headers, "authorization",
               FORMAT(arena, "AWS4-HMAC-SHA256 Credential=%.*s/%s, SignedHeaders=%s, Signature=%s",
                      SLICE_PRINT(credentials->access_key), scope, names,
                      hex_of(arena, signature)));
}

static const char *value_of(const struct fields *fields, const char *name)
{
    VECTOR_FOR_EACH (field, fields)
        if (strcmp(field->name, name) == 0)
            return field->value;
    return "";
}

void sign_for_azure(struct request_head *head, const char *account, const struct shared_key *key,
                    size_t body_size, struct arena *arena)
{
    static const char *const after_length[] = {
        "content-md5",   "content-type",        "date",  "if-modified-since", "if-match",
        "if-none-match", "if-unmodified-since", "range",
    };
    AUTO(writer_free) struct writer text = {0};
    write_format(&text, "%s\n\n\n%s\n", head->method,
                 body_size > 0 ? FORMAT(arena, "%zu", body_size) : "");
    for (size_t number = 0; number < ARRAY_COUNT(after_length); number++)
        write_format(&text, "%s\n", value_of(&head->headers, after_length[number]));
    VECTOR_FOR_EACH (header, &head->headers)
        if (strncmp(header->name, "x-ms-", 5) == 0)
            write_format(&text, "%s:%s\n", header->name, header->value);
    write_format(&text, "/%s%s", account, head->path);
    VECTOR_FOR_EACH (field, &head->query)
        write_format(&text, "\n%s:%s", field->name, field->value);
    const struct digest signature = hmac_of(slice_make(key->bytes, key->size), writer_slice(&text));
    fields_add(&head->headers, "authorization",
               FORMAT(arena, "SharedKey %s:%s", account, base64_of(arena, SLICE_OF(signature))));
}

void sign_as_bearer(struct request_head *head, struct slice token, struct arena *arena)
{
    fields_add(&head->headers, "authorization", FORMAT(arena, "Bearer %.*s", SLICE_PRINT(token)));
}

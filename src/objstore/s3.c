/* S3, and the stores that are more or less compatible with it. What one of those lacks is found by
 * trying, and remembered once the plainer way has worked. */
#include "src/objstore/rest.h"
#include "src/reactor/probe.h"

#define BULK_REPLY_MAX_SIZE (4 * MIB)

static void note(const struct bucket_call *call, enum finding *finding, enum finding found)
{
    if (call->generation == call->store->generation)
        *finding = found;
}

static enum status judge_refusal(struct bucket_call *call, const struct rest_request *request)
{
    const enum status status = rest_unexpected(call, request);
    const bool is_about_form =
        request->status == 400 || request->status == 405 || request->status == 501;
    return status == STATUS_IO && is_about_form ? STATUS_UNSUPPORTED : status;
}

static enum status judge_put(struct bucket_call *call, struct rest_request *request)
{
    const bool is_conditional = *(const bool *)request->context;
    /* A 200 can still turn into an error, which is then its body, or a body that was cut off. */
    const bool is_confirmed = request->status == 204 || reply_length(request->reply_headers) == 0 ||
                              reply_header(request->reply_headers, "etag").size > 0;
    if (request->status / 100 == 2)
        return is_confirmed && reply_refusal(SLICE_NULL, request->reply_body).code[0] == '\0'
                   ? STATUS_OK
                   : rest_malformed(call, request, "no confirmation");
    /* MinIO once answered 304. */
    if (is_conditional && (request->status == 412 || request->status == 304))
        return STATUS_EXISTS;
    return judge_refusal(call, request);
}

static enum status send_object(struct bucket_call *call, const char *key, const struct chain *body,
                               const char *checksum, bool is_conditional)
{
    struct rest_request request = {
        TRY_PUT, "PUT", key, .body = body, .judge = judge_put, .context = &is_conditional};
    if (checksum != NULL)
        fields_add(&request.headers, "x-amz-checksum-crc32c", checksum);
    if (is_conditional)
        fields_add(&request.headers, "if-none-match", "*");
    return rest_perform(call, &request);
}

static enum status put_checked(struct bucket_call *call, const char *key, const struct chain *body,
                               bool is_conditional)
{
    enum finding *checksums = &call->store->findings.checksums;
    if (*checksums == FINDING_ABSENT || call->settings->backend == BACKEND_GOOGLE)
        return send_object(call, key, body, NULL, is_conditional);
    AUTO(arena_free) struct arena arena = {0};
    enum status status =
        send_object(call, key, body, body_crc32c(call->fiber, body, &arena), is_conditional);
    if (status == STATUS_OK)
        note(call, checksums, FINDING_PRESENT);
    if (status != STATUS_UNSUPPORTED || *checksums == FINDING_PRESENT)
        return status;
    status = send_object(call, key, body, NULL, is_conditional);
    if (status == STATUS_OK)
        note(call, checksums, FINDING_ABSENT);
    return status;
}

static enum status put_object(struct bucket_call *call, const char *key, const struct chain *body)
{
    return put_checked(call, key, body, false);
}

static enum status expect_missing(struct bucket_call *call, const char *key)
{
    uint8_t byte = 0;
    const enum status status = rest_read(call, key, 0, 1, &byte);
    if (status == STATUS_OK || status == STATUS_CORRUPT)
        return STATUS_EXISTS;
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

/* A store that ignores the condition shows it only by taking the same object twice. */
static enum status create_and_find_out(struct bucket_call *call, const char *key,
                                       const struct chain *body)
{
    enum finding *conditions = &call->store->findings.conditions;
    enum status status = put_checked(call, key, body, true);
    if (status == STATUS_UNSUPPORTED) {
        TRY(put_object(call, key, body));
        note(call, conditions, FINDING_ABSENT);
        return STATUS_OK;
    }
    const enum status again = status == STATUS_OK ? put_checked(call, key, body, true) : status;
    /* The object may have been deleted in between, so a refusal is the stronger proof. */
    if (again == STATUS_EXISTS || (again == STATUS_OK && *conditions == FINDING_NONE))
        note(call, conditions, again == STATUS_OK ? FINDING_ABSENT : FINDING_PRESENT);
    return status;
}

/* Without conditions, two writers at the same moment may both succeed. */
static enum status create_object(struct bucket_call *call, const char *key,
                                 const struct chain *body)
{
    const enum finding conditions = call->store->findings.conditions;
    if (conditions == FINDING_PRESENT)
        return put_checked(call, key, body, true);
    PROBE(call->store->shard, conditions == FINDING_ABSENT, "store lacks conditional writes");
    TRY(expect_missing(call, key));
    return conditions == FINDING_ABSENT ? put_object(call, key, body)
                                        : create_and_find_out(call, key, body);
}

enum status s3_try_conditions(struct bucket_call *call, const char *key, bool *are_honoured)
{
    enum finding *conditions = &call->store->findings.conditions;
    *are_honoured = *conditions == FINDING_PRESENT;
    if (*are_honoured)
        return STATUS_OK;
    AUTO(chain_free) struct chain body = {0};
    chain_append_copy(&body, SLICE_LITERAL("This object shows that writes can be conditional.\n"));
    enum status status = put_checked(call, key, &body, true);
    if (status == STATUS_OK)
        status = put_checked(call, key, &body, true);
    *are_honoured = status == STATUS_EXISTS;
    if (*are_honoured)
        note(call, conditions, FINDING_PRESENT);
    return status == STATUS_EXISTS || status == STATUS_UNSUPPORTED ? STATUS_OK : status;
}

static enum status list_objects(struct bucket_call *call, struct listing *listing, size_t page_size)
{
    AUTO(arena_free) struct arena arena = {0};
    struct fields query = {0};
    fields_add(&query, "list-type", "2");
    fields_add(&query, "max-keys", FORMAT(&arena, "%zu", page_size));
    if (listing->token.size > 0)
        fields_add(&query, "continuation-token",
                   FORMAT(&arena, "%.*s", SLICE_PRINT(writer_slice(&listing->token))));
    return rest_list(call, listing, page_size, &query);
}

struct bulk_delete {
    const char *const *keys;
    size_t count;
    bool *is_deleted;
};

static enum status judge_bulk_delete(struct bucket_call *call, struct rest_request *request)
{
    const struct bulk_delete *bulk = request->context;
    if (request->status != 200)
        return judge_refusal(call, request);
    return reply_deletions(call->fiber, request->reply_body, bulk->keys, bulk->count,
                           bulk->is_deleted)
               ? STATUS_OK
               : rest_malformed(call, request, "no list of deleted objects");
}

static void write_listed_key(struct writer *text, const char *key)
{
    write_format(text, "<Object><Key>");
    for (; *key != '\0'; key++) {
        if (*key == '&' || *key == '<' || *key == '>')
            write_format(text, "&%s;", *key == '&' ? "amp" : *key == '<' ? "lt" : "gt");
        else
            write_u8(text, (uint8_t)*key);
    }
    write_format(text, "</Key></Object>");
}

static enum status send_bulk_delete(struct bucket_call *call, struct bulk_delete *bulk)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(chain_free) struct chain body = {0};
    AUTO(writer_free) struct writer text = {0};
    write_format(&text, "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    for (size_t number = 0; number < bulk->count; number++)
        write_listed_key(&text, bulk->keys[number]);
    write_format(&text, "</Delete>");
    chain_append_copy(&body, writer_slice(&text));
    struct rest_request request = {TRY_DELETE,
                                   "POST",
                                   .body = &body,
                                   .judge = judge_bulk_delete,
                                   .context = bulk,
                                   .contents = &text,
                                   .expected_size = 2 * text.size + 4 * KIB,
                                   .max_size = BULK_REPLY_MAX_SIZE};
    fields_add(&request.query, "delete", "");
    fields_add(&request.headers, "content-type", "application/xml");
    fields_add(&request.headers, "content-md5", body_md5(call->fiber, &body, &arena));
    request.body_hash = sha256_hex_of(&arena, writer_slice(&text));
    return rest_perform(call, &request);
}

/* What the reply does not confirm gets a request of its own, which also tells why it fails. */
static enum status delete_objects(struct bucket_call *call, const char **keys, size_t count)
{
    enum finding *bulk_deletes = &call->store->findings.bulk_deletes;
    if (count == 1 || *bulk_deletes == FINDING_ABSENT || call->settings->backend == BACKEND_GOOGLE)
        return rest_delete_each(call, keys, count);
    bool is_deleted[DELETE_KEYS_MAX] = {0};
    const enum status status =
        send_bulk_delete(call, &(struct bulk_delete){keys, count, is_deleted});
    if (status != STATUS_OK && status != STATUS_UNSUPPORTED)
        return status;
    size_t left = 0;
    for (size_t number = 0; number < count; number++)
        if (!is_deleted[number])
            keys[left++] = keys[number];
    PROBE(call->store->shard, status == STATUS_OK && left > 0, "bulk delete leaves some keys");
    TRY(rest_delete_each(call, keys, left));
    if (status == STATUS_UNSUPPORTED)
        note(call, bulk_deletes, FINDING_ABSENT);
    return STATUS_OK;
}

const struct store_methods s3_methods = {put_object, create_object, rest_read,
                                         rest_load,  list_objects,  delete_objects};

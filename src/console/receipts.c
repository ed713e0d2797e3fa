#include "src/console/receipts.h"

#include "src/security/scram_keys.h"

static struct scram_key hash_request(const struct console_call *call, struct slice topic)
{
    AUTO(writer_free) struct writer basis = {0};
    write_sized(&basis, call->identity->name);
    write_sized(&basis, topic);
    write_bytes(&basis, call->request->body);
    struct scram_key hash;
    scram_hash(SCRAM_SHA_256, writer_slice(&basis), &hash);
    return hash;
}

static struct receipt *find(struct receipts *receipts, const struct scram_key *hash)
{
    for (size_t number = 0; number < RECEIPTS_MAX; number++)
        if (slice_equal(SLICE_OF(receipts->ring[number].request), scram_key_slice(hash)))
            return &receipts->ring[number];
    return NULL;
}

/* NULL when all are in use. */
static struct receipt *replace_oldest(struct receipts *receipts, const struct scram_key *hash)
{
    for (size_t tried = 0; tried < RECEIPTS_MAX; tried++) {
        struct receipt *receipt = &receipts->ring[receipts->next++ % RECEIPTS_MAX];
        if (receipt->call_count > 0)
            continue;
        *receipt = (struct receipt){0};
        memcpy(receipt->request, hash->bytes, sizeof receipt->request);
        return receipt;
    }
    return NULL;
}

static int repeat_outcome(struct receipts *receipts, struct console_call *call,
                          struct receipt *receipt)
{
    receipt->call_count++;
    while (receipt->status == 0 && !fiber_is_cancelled(call->fiber))
        condition_wait(call->fiber, &receipts->settled);
    receipt->call_count--;
    if (receipt->status == 0)
        return FAIL(&call->error, 504, "No answer came, so the record may or may not be written.");
    if (receipt->status == 200)
        write_bytes(call->reply, slice_from_string(receipt->text.message));
    else
        call->error = receipt->text;
    return receipt->status;
}

int receipts_produce(struct receipts *receipts, struct console_call *call, struct slice topic,
                     const json_t *record)
{
    if (json_object_get(record, "id") == NULL)
        return console_produce(call, topic, record);
    const struct scram_key hash = hash_request(call, topic);
    struct receipt *receipt = find(receipts, &hash);
    if (receipt != NULL)
        return repeat_outcome(receipts, call, receipt);
    receipt = replace_oldest(receipts, &hash);
    if (receipt == NULL)
        return FAIL(&call->error, 503, "Too many records are being produced.");
    receipt->call_count++;
    receipt->status = console_produce(call, topic, record);
    receipt->call_count--;
    if (receipt->status == 200)
        error_set(&receipt->text, "%.*s", SLICE_PRINT(writer_slice(call->reply)));
    else
        receipt->text = call->error;
    condition_broadcast(&receipts->settled);
    return receipt->status;
}

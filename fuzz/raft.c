/* An input is a Raft message as it comes from another node, with any entries behind it. */
#include "src/base/check.h"
#include "src/raft/wire.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Passes it on as its receiver would, so the two tags change places. */
static struct envelope send_back(const struct envelope *envelope)
{
    AUTO(writer_free) struct writer bytes = {0};
    envelope_encode(&bytes, envelope);
    struct reader reader = reader_make(writer_slice(&bytes));
    const struct envelope arrived = envelope_decode(&reader, envelope->message.peer.directory);
    CHECK(!reader.failed && reader.left == 0);
    return arrived;
}

static void check_envelope(const struct envelope *envelope)
{
    const struct envelope there = send_back(envelope);
    CHECK(there.own_tag == envelope->message.peer.tag);
    const struct envelope back = send_back(&there);
    AUTO(writer_free) struct writer first = {0};
    AUTO(writer_free) struct writer second = {0};
    envelope_encode(&first, envelope);
    envelope_encode(&second, &back);
    CHECK(slice_equal(writer_slice(&first), writer_slice(&second)));
}

/* Entries that were let in must keep what the log counts on, and use up the message exactly. */
static void check_entries(const struct raft_message *message, struct reader rest)
{
    struct arrivals arrivals;
    if (!arrivals_open(&arrivals, rest, message->index + 1, message->entry_term, message->count))
        return;
    int64_t end_offset = 0;
    for (uint64_t number = 0; number < message->count; number++) {
        struct slice payload;
        const struct log_entry entry = arrivals_next(&arrivals, &payload);
        CHECK(entry.index == message->index + 1 + number && entry.index <= INT64_MAX);
        CHECK(entry.base_offset >= end_offset && payload.size == entry.size);
        end_offset = entry.base_offset + entry.offset_count;
    }
    CHECK(!arrivals.headers.failed && !arrivals.payloads.failed && arrivals.payloads.left == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader reader = reader_make(slice_make(data, size));
    const struct envelope envelope = envelope_decode(&reader, (struct uuid){0});
    if (reader.failed)
        return 0;
    check_envelope(&envelope);
    check_entries(&envelope.message, reader);
    return 0;
}

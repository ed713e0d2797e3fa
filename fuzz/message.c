/* The decoders of what nodes send one another, by themselves. What decodes must encode to bytes
 * that decode again. */
#include "fuzz/message_input.h"
#include "src/base/check.h"
#include "src/cluster/draft.h"
#include "src/cluster/plan.h"
#include "src/iceberg/delivery.h"
#include "src/raft/driver.h"
#include "src/txn/internal.h"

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

static void check_raft(struct reader reader)
{
    const struct envelope envelope = envelope_decode(&reader, (struct uuid){0});
    if (reader.failed)
        return;
    check_envelope(&envelope);
    check_entries(&envelope.message, reader);
    (void)snapshot_is_readable(reader);
}

static void check_configuration(struct reader reader)
{
    AUTO(configuration_free) struct raft_configuration first = configuration_decode(&reader);
    if (reader.failed)
        return;
    AUTO(writer_free) struct writer bytes = {0};
    configuration_encode(&first, &bytes);
    reader = reader_make(writer_slice(&bytes));
    AUTO(configuration_free) struct raft_configuration second = configuration_decode(&reader);
    CHECK(reader_is_done(&reader) && second.members.count == first.members.count);
}

/* A node must be able to read any snapshot that it could write. */
static void check_image(const struct image *image)
{
    AUTO(writer_free) struct writer first = {0};
    AUTO(writer_free) struct writer second = {0};
    image_encode(image, &first);
    struct reader reader = reader_make(writer_slice(&first));
    struct image *again = image_draft(NULL);
    CHECK(image_decode(&reader, again, NULL) == STATUS_OK);
    image_encode(again, &second);
    CHECK(slice_equal(writer_slice(&first), writer_slice(&second)));
    image_release(again);
}

static void check_metadata(struct reader reader)
{
    struct reader snapshot = reader_make(read_sized(&reader));
    struct image *image = image_draft(NULL);
    struct error error = {""};
    enum status status = snapshot.left > 0 ? image_decode(&snapshot, image, &error) : STATUS_OK;
    while (status == STATUS_OK && reader.left > 0) {
        struct image *draft = image_draft(image);
        draft->index++;
        status = command_apply_encoded(read_sized(&reader), draft, &error);
        image_release(image);
        image = draft;
    }
    if (status == STATUS_OK)
        check_image(image);
    else
        CHECK(error.message[0] != '\0');
    image_release(image);
}

static void check_producers(struct reader reader)
{
    struct producer_pool pool = {0};
    AUTO(producers_free) struct producers producers = {&pool};
    AUTO(transactions_free) struct transactions transactions = {0};
    producers_decode(&producers, &reader);
    transactions_decode(&transactions, &reader);
    if (reader.failed)
        return;
    producers_roll_back(&producers, 5);
    transactions_roll_back(&transactions, 5);
    transactions_commit(&transactions, 5);
    AUTO(writer_free) struct writer bytes = {0};
    producers_encode(&producers, &bytes);
    transactions_encode(&transactions, &bytes);
    AUTO(producers_free) struct producers producers_again = {&pool};
    AUTO(transactions_free) struct transactions transactions_again = {0};
    reader = reader_make(writer_slice(&bytes));
    producers_decode(&producers_again, &reader);
    transactions_decode(&transactions_again, &reader);
    CHECK(reader_is_done(&reader));
}

static void check_transaction_call(struct reader reader)
{
    AUTO(arena_free) struct arena arena = {0};
    struct txn_call call;
    if (txn_call_decode(read_bytes(&reader, reader.left), &arena, &call))
        VECTOR_FOR_EACH (member, &call.members)
            CHECK(!slice_is_null(member->topic));
}

static void check_marks(struct slice text)
{
    AUTO(marks_free) struct marks marks = {0};
    AUTO(writer_free) struct writer again = {0};
    if (marks_parse(text, &marks, NULL) != STATUS_OK)
        return;
    const size_t count = marks.count;
    marks_format(&marks, &again);
    CHECK(marks_parse(writer_slice(&again), &marks, NULL) == STATUS_OK && marks.count == count);
}

static void check_table_report(struct reader reader)
{
    const struct slice bytes = read_bytes(&reader, reader.left);
    AUTO(arena_free) struct arena arena = {0};
    struct report report;
    uint64_t stamp = 0;
    check_marks(bytes);
    (void)!receipt_read(bytes, &(struct receipt){0});
    if (!report_read(bytes, &report, &stamp))
        return;
    for (reader = reader_make(report.deliveries); reader.left > 0;) {
        struct reader files = reader_make(delivery_read(&reader).rows.files);
        CHECK(!reader.failed);
        while (files.left > 0)
            data_file_read(&files, &arena);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const checks[MESSAGE_INPUT_COUNT])(struct reader reader) = {
        [MESSAGE_RAFT] = check_raft,
        [MESSAGE_CONFIGURATION] = check_configuration,
        [MESSAGE_METADATA] = check_metadata,
        [MESSAGE_PRODUCERS] = check_producers,
        [MESSAGE_TRANSACTION_CALL] = check_transaction_call,
        [MESSAGE_TABLE_REPORT] = check_table_report,
    };
    struct reader reader = reader_make(slice_make(data, size));
    const uint8_t kind = read_u8(&reader);
    checks[kind % MESSAGE_INPUT_COUNT](reader);
    return 0;
}

#include "src/partition/transactions.h"

#include "src/storage/boundary.h"

#include "src/base/memory.h"

enum {
    PAGE_VERSION = 1
};

static void drop(struct transactions *transactions, struct unstable_transaction *transaction)
{
    if (transaction->marker_index == 0)
        map_remove(&transactions->open_by_producer, SLICE_OF(transaction->producer_id));
    link_remove(&transaction->link);
    link_remove(&transaction->ended);
    memory_free(transaction);
}

void transactions_free(struct transactions *transactions)
{
    LIST_FOR_EACH (transaction, &transactions->unstable, struct unstable_transaction, link)
        drop(transactions, transaction);
    const uint64_t seed = transactions->open_by_producer.seed;
    map_free(&transactions->open_by_producer);
    VECTOR_FREE(&transactions->aborted);
    VECTOR_FREE(&transactions->pages);
    *transactions = (struct transactions){.open_by_producer.seed = seed};
}

static struct unstable_transaction *find_open(const struct transactions *transactions,
                                              int64_t producer_id)
{
    return map_get(&transactions->open_by_producer, SLICE_OF(producer_id));
}

const struct unstable_transaction *transactions_find_open(const struct transactions *transactions,
                                                          int64_t producer_id)
{
    return find_open(transactions, producer_id);
}

int64_t transactions_first_unstable_offset(const struct transactions *transactions)
{
    const struct unstable_transaction *first =
        LIST_FIRST(&transactions->unstable, struct unstable_transaction, link);
    return first != NULL ? first->first_offset : INT64_MAX;
}

static void mark_open(struct transactions *transactions, struct unstable_transaction *transaction)
{
    transaction->marker_index = 0;
    link_remove(&transaction->ended);
    map_insert(&transactions->open_by_producer, SLICE_OF(transaction->producer_id), transaction);
}

void transactions_note_batch(struct transactions *transactions, const struct batch_header *header,
                             uint64_t index)
{
    struct unstable_transaction *transaction = find_open(transactions, header->producer_id);
    if (transaction == NULL) {
        transaction = NEW(struct unstable_transaction);
        *transaction =
            (struct unstable_transaction){header->producer_id, 0, header->base_offset, index};
        list_push(&transactions->unstable, &transaction->link);
        mark_open(transactions, transaction);
    }
    transaction->producer_epoch = header->producer_epoch;
}

void transactions_note_marker(struct transactions *transactions, const struct marker *marker,
                              int64_t offset, uint64_t index)
{
    struct unstable_transaction *transaction =
        map_remove(&transactions->open_by_producer, SLICE_OF(marker->producer_id));
    const int64_t aborted_offset = marker->commits ? -1 : marker->first_offset;
    if (transaction == NULL && aborted_offset < 0)
        return;
    if (transaction == NULL) {
        transaction = NEW(struct unstable_transaction);
        *transaction = (struct unstable_transaction){marker->producer_id, marker->producer_epoch,
                                                     offset, index};
        list_push(&transactions->unstable, &transaction->link);
    }
    transaction->marker_index = index;
    transaction->marker_offset = offset;
    transaction->aborted_offset = aborted_offset;
    list_push(&transactions->ended, &transaction->ended);
}

void transactions_commit(struct transactions *transactions, uint64_t commit_index)
{
    LIST_FOR_EACH (transaction, &transactions->ended, struct unstable_transaction, ended) {
        if (transaction->marker_index > commit_index)
            return;
        /* A snapshot may have brought it already. */
        if (transaction->aborted_offset >= 0 &&
            transaction->marker_offset >= transactions->settled_offset) {
            VECTOR_PUSH(&transactions->aborted,
                        (struct aborted_transaction){transaction->producer_id,
                                                     transaction->aborted_offset,
                                                     transaction->marker_offset});
            transactions->settled_offset = transaction->marker_offset + 1;
        }
        drop(transactions, transaction);
    }
}

void transactions_roll_back(struct transactions *transactions, uint64_t last_index)
{
    LIST_FOR_EACH (transaction, &transactions->unstable, struct unstable_transaction, link)
        if (transaction->first_index > last_index)
            drop(transactions, transaction);
    /* Only a malformed state has two of one producer that overlap. */
    LIST_FOR_EACH (transaction, &transactions->ended, struct unstable_transaction, ended)
        if (transaction->marker_index > last_index &&
            find_open(transactions, transaction->producer_id) == NULL)
            mark_open(transactions, transaction);
}

static void write_aborted(struct writer *writer, const struct aborted_transaction *aborted)
{
    write_zigzag(writer, aborted->producer_id);
    write_zigzag(writer, aborted->first_offset);
    write_zigzag(writer, aborted->marker_offset - aborted->first_offset);
}

/* One that leaves room for arithmetic, or -1. */
static int64_t read_offset(struct reader *reader)
{
    const int64_t offset = read_zigzag(reader);
    if (offset < -1 || offset > LOG_NUMBER_MAX)
        reader_fail(reader);
    return reader->failed ? 0 : offset;
}

struct aborted_transaction aborted_transaction_read(struct reader *payload)
{
    struct aborted_transaction aborted = {read_zigzag(payload)};
    aborted.first_offset = read_offset(payload);
    aborted.marker_offset =
        (int64_t)((uint64_t)aborted.first_offset + (uint64_t)read_zigzag(payload));
    if (aborted.marker_offset < 0 || aborted.marker_offset > LOG_NUMBER_MAX)
        reader_fail(payload);
    return aborted;
}

static void write_page_front(struct writer *writer, struct aborted_page page)
{
    write_u8(writer, PAGE_VERSION);
    write_zigzag(writer, page.marker_offset);
    write_zigzag(writer, page.first_offset);
}

struct aborted_page aborted_page_read(struct reader *payload, uint64_t index)
{
    if (read_u8(payload) != PAGE_VERSION)
        reader_fail(payload);
    struct aborted_page page = {index, .marker_offset = read_offset(payload)};
    page.first_offset = read_offset(payload);
    return page;
}

void transactions_write_page(const struct transactions *transactions, size_t count,
                             struct writer *payload)
{
    const struct aborted_transaction *aborted = transactions->aborted.items;
    struct aborted_page page = {0, INT64_MAX, aborted[count - 1].marker_offset};
    for (size_t number = 0; number < count; number++)
        page.first_offset = MIN(page.first_offset, aborted[number].first_offset);
    write_page_front(payload, page);
    for (size_t number = 0; number < count; number++)
        write_aborted(payload, &aborted[number]);
}

static void forget_listed_before(struct transactions *transactions, int64_t offset)
{
    VECTOR_REMOVE(
        &transactions->aborted, 0,
        VECTOR_COUNT_WHILE(&transactions->aborted, aborted, aborted->marker_offset < offset));
    transactions->settled_offset = MAX(transactions->settled_offset, offset);
}

void transactions_file_page(struct transactions *transactions, struct aborted_page page)
{
    if (transactions->pages.count == 0 || VECTOR_LAST(&transactions->pages).index < page.index)
        VECTOR_PUSH(&transactions->pages, page);
    forget_listed_before(transactions, page.marker_offset + 1);
}

void transactions_forget_before(struct transactions *transactions, int64_t offset)
{
    forget_listed_before(transactions, offset);
    VECTOR_REMOVE(&transactions->pages, 0,
                  VECTOR_COUNT_WHILE(&transactions->pages, page, page->marker_offset < offset));
}

void transactions_encode(const struct transactions *transactions, struct writer *writer)
{
    write_varint(writer, transactions->unstable.count);
    LIST_FOR_EACH (transaction, &transactions->unstable, const struct unstable_transaction, link) {
        write_zigzag(writer, transaction->producer_id);
        write_zigzag(writer, transaction->producer_epoch);
        write_zigzag(writer, transaction->first_offset);
        write_varint(writer, transaction->first_index);
        write_varint(writer, transaction->marker_index);
        write_zigzag(writer, transaction->marker_offset);
        write_zigzag(writer, transaction->aborted_offset);
    }
    write_varint(writer, transactions->aborted.count);
    VECTOR_FOR_EACH (aborted, &transactions->aborted)
        write_aborted(writer, aborted);
    write_varint(writer, transactions->pages.count);
    VECTOR_FOR_EACH (page, &transactions->pages) {
        write_varint(writer, page->index);
        write_page_front(writer, *page);
    }
    write_zigzag(writer, transactions->settled_offset);
}

/* They end in nearly the order in which they began. */
static void insert_ended(struct transactions *transactions,
                         struct unstable_transaction *transaction)
{
    struct list later = {0};
    for (struct unstable_transaction *last;
         (last = LIST_LAST(&transactions->ended, struct unstable_transaction, ended)) != NULL &&
         last->marker_index > transaction->marker_index;)
        list_move_to_end(&later, &last->ended);
    list_push(&transactions->ended, &transaction->ended);
    while (!list_is_empty(&later))
        list_move_to_end(&transactions->ended, later.last);
}

static void decode_unstable(struct transactions *transactions, struct reader *reader)
{
    struct unstable_transaction *transaction = NEW(struct unstable_transaction);
    transaction->producer_id = read_zigzag(reader);
    transaction->producer_epoch = (int16_t)read_zigzag(reader);
    transaction->first_offset = read_offset(reader);
    transaction->first_index = read_varint(reader);
    transaction->marker_index = read_varint(reader);
    transaction->marker_offset = read_offset(reader);
    if (transaction->marker_offset < 0)
        reader_fail(reader);
    transaction->aborted_offset = read_offset(reader);
    if (transaction->marker_index == 0 &&
        find_open(transactions, transaction->producer_id) != NULL) {
        reader_fail(reader);
        memory_free(transaction);
        return;
    }
    list_push(&transactions->unstable, &transaction->link);
    if (transaction->marker_index == 0)
        mark_open(transactions, transaction);
    else
        insert_ended(transactions, transaction);
}

void transactions_decode(struct transactions *transactions, struct reader *reader)
{
    for (size_t count = read_count(reader); count > 0 && !reader->failed; count--)
        decode_unstable(transactions, reader);
    for (size_t count = read_count(reader); count > 0; count--)
        VECTOR_PUSH(&transactions->aborted, aborted_transaction_read(reader));
    for (size_t count = read_count(reader); count > 0; count--) {
        const uint64_t index = read_varint(reader);
        VECTOR_PUSH(&transactions->pages, aborted_page_read(reader, index));
    }
    transactions->settled_offset = read_zigzag(reader);
}

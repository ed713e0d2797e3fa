/* Finds the aborted transactions in a range of offsets. */
#include "src/partition/internal.h"
#include "src/reactor/probe.h"
#include "src/storage/log_reader.h"

struct range {
    int64_t start;
    int64_t end;
    int64_t floor; /* of the markers that still count */
};

static bool overlaps(struct range range, int64_t first_offset, int64_t marker_offset)
{
    return first_offset < range.end && marker_offset >= MAX(range.start, range.floor);
}

static enum status read_page(struct fiber *fiber, struct partition *partition, uint64_t index,
                             struct range range, struct aborted_list *found, struct error *error)
{
    AUTO(log_reader_close)
    struct log_reader reader = log_reader_make(fiber, partition->replica.log, 0);
    reader.salvages = !raft_is_sole_voter(&partition->replica.core);
    AUTO(chain_free) struct chain payload = {0};
    TRY(log_reader_seek_index(&reader, index, error));
    if (reader.entry.index != index || reader.entry.kind != ENTRY_ABORTED)
        return STATUS_NOT_FOUND;
    TRY(log_reader_take(&reader, &payload, error));
    PROBE(partition->shard, true, "page of aborted transactions read");
    struct reader fields = reader_make(chain_flatten(&payload));
    aborted_page_read(&fields, index);
    while (fields.left > 0) {
        const struct aborted_transaction aborted = aborted_transaction_read(&fields);
        if (overlaps(range, aborted.first_offset, aborted.marker_offset))
            VECTOR_PUSH(found, aborted);
    }
    return fields.failed
               ? FAIL(error, STATUS_IO, "a page of aborted transactions comes from a newer weir")
               : STATUS_OK;
}

/* Pages come and go during a wait, so the next is found by the marker that the last one reached. */
static const struct aborted_page *next_page(const struct transactions *transactions,
                                            struct range range)
{
    size_t number = VECTOR_COUNT_WHILE(&transactions->pages, page,
                                       page->marker_offset < MAX(range.start, range.floor));
    for (; number < transactions->pages.count; number++)
        if (transactions->pages.items[number].first_offset < range.end)
            return &transactions->pages.items[number];
    return NULL;
}

enum status partition_list_aborted(struct fiber *fiber, struct partition *partition, int64_t start,
                                   int64_t end, struct aborted_list *found, struct error *error)
{
    const struct transactions *transactions = &partition->transactions;
    struct range range = {start, end, partition_aborted_floor(partition)};
    for (const struct aborted_page *page; (page = next_page(transactions, range)) != NULL;) {
        const int64_t page_end = page->marker_offset + 1;
        TRY(read_page(fiber, partition, page->index, range, found, error));
        range.floor = page_end;
    }
    VECTOR_FOR_EACH (aborted, &transactions->aborted)
        if (overlaps(range, aborted->first_offset, aborted->marker_offset))
            VECTOR_PUSH(found, *aborted);
    return STATUS_OK;
}

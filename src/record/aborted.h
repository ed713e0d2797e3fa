/* Aborted transactions, as a consumer that reads only committed records must be told of them. */
#pragma once

#include "src/record/batch.h"

struct aborted_transaction {
    int64_t producer_id;
    int64_t first_offset;
    int64_t marker_offset;
};

struct aborted_list {
    struct aborted_transaction *items;
    size_t count;
    size_t capacity;
};

static inline bool aborted_list_covers(const struct aborted_list *list,
                                       const struct batch_header *header)
{
    for (size_t number = 0; number < list->count && (header->attributes & BATCH_TRANSACTIONAL);
         number++) {
        const struct aborted_transaction *aborted = &list->items[number];
        if (aborted->producer_id == header->producer_id &&
            aborted->first_offset <= header->base_offset &&
            header->base_offset < aborted->marker_offset)
            return true;
    }
    return false;
}

/* What a consumer that reads only committed records skips in a fetch's answer. */
#pragma once

#include "src/protocol/protocol.h"
#include "src/record/batch.h"

/* Call it for each batch in turn, markers too: one strikes its transaction off the answer's list.
 */
static inline bool fetched_batch_is_aborted(const struct fetch_response_partition *answer,
                                            const struct batch_header *header)
{
    if (!(header->attributes & BATCH_TRANSACTIONAL))
        return false;
    VECTOR_FOR_EACH (aborted, &answer->aborted_transactions) {
        if (aborted->producer_id != header->producer_id ||
            aborted->first_offset > batch_last_offset(header))
            continue;
        if (header->attributes & BATCH_CONTROL)
            aborted->first_offset = INT64_MAX;
        return true;
    }
    return false;
}

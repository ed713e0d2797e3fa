/* The rules for look-ups by time and by epoch. Only the records that the partition held from
 * before the question until after the answer can contradict it. */
#include <inttypes.h>

#include "sim/checkers/model.h"

/* Requires that `found` is a true record, that no steady record before it reaches `least_before`,
 * and that none after it exceeds `most_after`. */
static void check_found(const struct model *model, const struct model_partition *partition,
                        struct bounds before, struct found_record found, int64_t least_before,
                        int64_t most_after)
{
    REQUIRE(model, found.offset == -1 || found.offset >= before.start,
            "a look-up by time in %s found offset %" PRId64 ", which is before the start",
            partition->name, found.offset);
    VECTOR_FOR_EACH (placed, &partition->placed) {
        for (int32_t record = 0; record < (*placed)->record_count; record++) {
            const int64_t offset = (*placed)->offset + record;
            const int64_t timestamp = batch_timestamp(*placed, record);
            const bool is_steady = offset >= partition->bounds.start && offset < before.end;
            const bool is_better = found.offset == -1 || offset < found.offset
                                       ? timestamp >= least_before
                                       : timestamp > most_after;
            REQUIRE(model,
                    offset == found.offset
                        ? timestamp == found.timestamp || is_at_risk(partition, offset, offset + 1)
                        : !(is_steady && is_better),
                    "a look-up by time in %s found offset %" PRId64 " at %" PRId64
                    ", but offset %" PRId64 " is at %" PRId64,
                    partition->name, found.offset, found.timestamp, offset, timestamp);
        }
    }
}

void check_time_lookup(const struct model *model, const struct model_partition *partition,
                       struct bounds before, int64_t timestamp, struct found_record found)
{
    REQUIRE(model, found.offset == -1 || found.timestamp >= timestamp,
            "a look-up by time in %s found too early a record", partition->name);
    check_found(model, partition, before, found, timestamp, INT64_MAX);
}

void check_max_time_lookup(const struct model *model, const struct model_partition *partition,
                           struct bounds before, struct found_record found)
{
    check_found(model, partition, before, found, found.timestamp, found.timestamp);
}

void check_epoch_end(const struct model *model, const struct model_partition *partition,
                     struct bounds before, int32_t epoch, int64_t end)
{
    VECTOR_FOR_EACH (placed, &partition->placed) {
        const struct model_batch *batch = *placed;
        if (batch->epoch < 0 || batch->offset >= before.end)
            continue;
        const bool fits = batch->epoch <= epoch
                              ? end >= batch->offset + batch->record_count
                              : end <= MAX(batch->offset, partition->bounds.start);
        REQUIRE(model, fits,
                "epoch %d of %s ends at %" PRId64 ", but offset %" PRId64 " has epoch %d", epoch,
                partition->name, end, batch->offset, batch->epoch);
    }
}

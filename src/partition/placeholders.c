/* Which bundles a partition still needs, and which it will never take again. */
#include "src/partition/internal.h"

enum {
    RUNS_MAX = 16
};

/* Merging only keeps some bundles longer. */
static void merge_with_next(struct partition_archive *archive, size_t number)
{
    struct placeholder_run *run = &archive->runs.items[number];
    *run = (struct placeholder_run){MIN(run[0].stamp, run[1].stamp),
                                    MAX(run[0].end_offset, run[1].end_offset),
                                    run[0].size + run[1].size};
    VECTOR_REMOVE(&archive->runs, number + 1, 1);
}

static size_t smallest_pair(const struct partition_archive *archive)
{
    const struct placeholder_run *runs = archive->runs.items;
    size_t best = 0;
    for (size_t number = 1; number + 1 < archive->runs.count; number++)
        if (runs[number].size + runs[number + 1].size < runs[best].size + runs[best + 1].size)
            best = number;
    return best;
}

void placeholders_note(struct partition *partition, struct slice placeholder)
{
    struct partition_archive *archive = &partition->archive;
    struct pointer pointer;
    if (!placeholder_decode(placeholder, &pointer))
        return;
    const struct batch_header header = batch_header_load(placeholder.data);
    const struct placeholder_run run = {pointer.bundle.stamp, batch_last_offset(&header) + 1,
                                        batch_size(&header)};
    if (run.end_offset <= MAX(archive->local_start, partition->start_offset))
        return;
    VECTOR_PUSH(&archive->runs, run);
    while (archive->runs.count > 1 &&
           archive->runs.items[archive->runs.count - 2].stamp >= run.stamp)
        merge_with_next(archive, archive->runs.count - 2);
    if (archive->runs.count > RUNS_MAX)
        merge_with_next(archive, smallest_pair(archive));
}

void placeholders_review(struct partition *partition)
{
    struct partition_archive *archive = &partition->archive;
    size_t kept = 0;
    VECTOR_FOR_EACH (run, &archive->runs) {
        run->size = run->end_offset > partition_end_offset(partition) ? 0 : run->size;
        run->end_offset = MIN(run->end_offset, partition_end_offset(partition));
        if (run->end_offset > MAX(archive->local_start, partition->start_offset))
            archive->runs.items[kept++] = *run;
    }
    archive->runs.count = kept;
}

enum status placeholders_load(struct patience patience, struct partition *partition,
                              struct slice placeholder, struct chain *batch, struct error *error)
{
    const struct bundle_caches caches = {partition->archive.place.cache, partition->archive.caches};
    const struct batch_header header = batch_header_load(placeholder.data);
    const enum status status = placeholder_load(patience, caches, placeholder, batch, error);
    return status == STATUS_NOT_FOUND &&
                   batch_last_offset(&header) >= partition_local_start(partition)
               ? absence_judge(patience.fiber, partition, error)
               : status;
}

uint64_t partition_fence(struct partition *partition, int64_t stamp)
{
    return stamp > partition->archive.committed_fence
               ? decisions_append(partition, ENTRY_FENCE, stamp)
               : 0;
}

int64_t partition_oldest_stamp(const struct partition *partition)
{
    int64_t oldest = INT64_MAX;
    VECTOR_FOR_EACH (run, &partition->archive.runs)
        oldest = MIN(oldest, run->stamp);
    return oldest;
}

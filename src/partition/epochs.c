/* Leader epochs. From its first copied batch on, a partition lists those of its batches. Before
 * that, the archive has those of its records, which may come from another cluster too, and the
 * log's terms tell of the rest. */
#include "src/partition/internal.h"

struct terms {
    const struct log_term *items;
    size_t count;
};

static struct terms terms_of(const struct partition *partition)
{
    struct terms terms;
    terms.items = log_terms(partition->replica.log, &terms.count);
    return terms;
}

static int32_t unlisted_epoch_of(const struct partition *partition, int64_t offset)
{
    const struct manifest *manifest = partition->archive.manifest;
    if (manifest_last_epoch(manifest) >= 0 &&
        (offset < manifest->end_offset || partition_is_read_replica(partition))) {
        const size_t begun = VECTOR_COUNT_WHILE(&manifest->epochs, start, start->offset <= offset);
        return manifest->epochs.items[MAX(begun, 1) - 1].epoch;
    }
    const struct terms terms = terms_of(partition);
    const size_t begun = VECTOR_COUNT_WHILE(&terms, term, term->start.offset <= offset);
    return begun > 0 ? epoch_of_term(terms.items[begun - 1].term) : -1;
}

int32_t partition_epoch_of(const struct partition *partition, int64_t offset)
{
    const struct listed_epochs *listed = &partition->copy.epochs;
    const size_t begun = VECTOR_COUNT_WHILE(listed, start, start->offset <= offset);
    if (begun > 0)
        return listed->items[begun - 1].epoch;
    const int32_t epoch = unlisted_epoch_of(partition, offset);
    return listed->count > 0 ? MIN(epoch, listed->items[0].epoch) : epoch;
}

static struct epoch_end end_in_archive(const struct manifest *manifest, int32_t epoch)
{
    const size_t begun = VECTOR_COUNT_WHILE(&manifest->epochs, start, start->epoch <= epoch);
    return (struct epoch_end){begun > 0 ? manifest->epochs.items[begun - 1].epoch : epoch,
                              manifest->epochs.items[begun].offset};
}

static struct epoch_end end_in_log(const struct partition *partition, int32_t epoch)
{
    const struct terms terms = terms_of(partition);
    const size_t begun = VECTOR_COUNT_WHILE(&terms, term, epoch_of_term(term->term) <= epoch);
    if (begun == terms.count)
        return (struct epoch_end){epoch, log_end(partition->replica.log).offset};
    const int32_t logged = begun > 0 ? epoch_of_term(terms.items[begun - 1].term) : -1;
    const int32_t known = MAX(logged, manifest_last_epoch(partition->archive.manifest));
    return (struct epoch_end){known >= 0 ? known : epoch, MAX(terms.items[begun].start.offset,
                                                              partition_archive_end(partition))};
}

static struct epoch_end end_in_list(const struct partition *partition, int32_t epoch, size_t begun)
{
    const struct listed_epochs *listed = &partition->copy.epochs;
    const bool is_current = epoch == partition_leader_epoch(partition);
    return (struct epoch_end){is_current ? epoch : listed->items[begun - 1].epoch,
                              begun < listed->count ? listed->items[begun].offset
                                                    : partition_end_offset(partition)};
}

struct epoch_end partition_epoch_end(const struct partition *partition, int32_t epoch)
{
    const struct manifest *manifest = partition->archive.manifest;
    if (epoch < 0 || epoch > partition_leader_epoch(partition))
        return (struct epoch_end){-1, -1};
    const struct listed_epochs *listed = &partition->copy.epochs;
    const size_t begun = VECTOR_COUNT_WHILE(listed, start, start->epoch <= epoch);
    struct epoch_end end = begun > 0 ? end_in_list(partition, epoch, begun)
                           : epoch < manifest_last_epoch(manifest) ? end_in_archive(manifest, epoch)
                                                                   : end_in_log(partition, epoch);
    if (begun == 0 && listed->count > 0)
        end.offset = MIN(end.offset, listed->items[0].offset);
    return (struct epoch_end){end.epoch, MAX(end.offset, partition->start_offset)};
}

/* A leader adopts an archive only in a later epoch than any of its records has. */
int64_t partition_restored_end(const struct partition *partition)
{
    if (partition_awaits_adoption(partition))
        return -1;
    const uint64_t term = partition->archive.adopted_term;
    return term > 1 ? partition_epoch_end(partition, epoch_of_term(term - 1)).offset
                    : partition_start_offset(partition);
}

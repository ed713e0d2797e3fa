/* What the replicas agree on about the archive. An ENTRY_ARCHIVE holds all of it: a version
 * (1 byte), the local start, the term of the last adoption, and the manifest. Each only rises, so
 * an entry that is applied again after a snapshot changes nothing. */
#include "src/partition/internal.h"
#include "src/reactor/probe.h"

enum {
    ARCHIVE_VERSION = 1,
    /* Clients may know later epochs than the bucket does, and an origin goes on electing. */
    EPOCH_MARGIN = 1000,
};

void archive_decision_write(const struct decision *decision, struct writer *payload)
{
    write_u8(payload, ARCHIVE_VERSION);
    write_zigzag(payload, decision->offset);
    write_varint(payload, decision->adopted_term);
    manifest_encode(decision->manifest, payload);
}

bool archive_decision_read(struct reader *payload, struct decision *decision)
{
    if (read_u8(payload) != ARCHIVE_VERSION)
        reader_fail(payload);
    decision->offset = read_zigzag(payload);
    decision->adopted_term = read_varint(payload);
    decision->manifest = manifest_decode(payload);
    if (decision->manifest != NULL && decision->offset <= decision->manifest->end_offset)
        return true;
    manifest_drop(&decision->manifest);
    reader_fail(payload);
    return false;
}

/* A manifest that is committed while a new local start is on its way follows it in the log with the
 * old one, so neither says by itself that an entry is the older. */
bool archive_decision_is_outdated(const struct partition *partition, struct slice payload)
{
    struct reader fields = reader_make(payload);
    struct decision decision = {0};
    const struct manifest *latest = partition->archive.manifest;
    const bool is_outdated = archive_decision_read(&fields, &decision) && latest != NULL &&
                             decision.offset < partition->archive.local_start &&
                             decision.manifest->revision < latest->revision;
    manifest_release(decision.manifest);
    return is_outdated;
}

void archive_decision_carry_out(struct partition *partition, const struct decision *decision)
{
    struct partition_archive *archive = &partition->archive;
    if (archive->manifest == NULL || decision->manifest->revision > archive->manifest->revision) {
        manifest_release(archive->manifest);
        archive->manifest = manifest_retain(decision->manifest);
    }
    archive->local_start = MAX(archive->local_start, decision->offset);
    archive->adopted_term = MAX(archive->adopted_term, decision->adopted_term);
    partition->start_offset = MAX(partition->start_offset, archive->manifest->start_offset);
}

static struct decision current(const struct partition *partition)
{
    const struct partition_archive *archive = &partition->archive;
    return (struct decision){.offset = archive->local_start,
                             .manifest = archive->manifest,
                             .adopted_term = archive->adopted_term};
}

void partition_save_archive(const struct partition *partition, struct writer *state)
{
    const struct partition_archive *archive = &partition->archive;
    const struct decision decision = current(partition);
    write_u8(state, archive->manifest != NULL);
    if (archive->manifest != NULL)
        archive_decision_write(&decision, state);
    write_zigzag(state, archive->fence);
    write_zigzag(state, archive->committed_fence);
    write_varint(state, archive->runs.count);
    VECTOR_FOR_EACH (run, &archive->runs) {
        write_zigzag(state, run->stamp);
        write_zigzag(state, run->end_offset);
        write_varint(state, run->size);
    }
}

void partition_restore_archive(struct partition *partition, struct reader *state)
{
    struct partition_archive *archive = &partition->archive;
    manifest_release(archive->manifest);
    VECTOR_FREE(&archive->runs);
    *archive = (struct partition_archive){archive->place, .caches = archive->caches};
    if (state == NULL)
        return;
    struct decision decision = {0};
    if (read_u8(state) && archive_decision_read(state, &decision))
        archive_decision_carry_out(partition, &decision);
    manifest_release(decision.manifest);
    archive->fence = read_zigzag(state);
    archive->committed_fence = read_zigzag(state);
    for (size_t count = read_count(state); count > 0; count--) {
        struct placeholder_run run = {read_zigzag(state)};
        run.end_offset = read_zigzag(state);
        run.size = read_varint(state);
        VECTOR_PUSH(&archive->runs, run);
    }
}

uint64_t partition_unarchived_size(const struct partition *partition)
{
    const struct log *log = partition->replica.log;
    const int64_t end = partition_archive_end(partition);
    uint64_t size = 0;
    for (size_t number = log_segment_count(log); number-- > 0;) {
        const struct log_segment_summary segment = log_segment(log, number);
        const int64_t count = segment.end.offset - segment.start.offset;
        if (segment.end.offset <= end)
            break;
        size += segment.start.offset >= end
                    ? segment.size
                    : (uint64_t)((double)segment.size * (double)(segment.end.offset - end) /
                                 (double)count);
    }
    VECTOR_FOR_EACH (run, &partition->archive.runs)
        size += run->size;
    return size;
}

uint64_t partition_least_unarchived_size(const struct partition *partition)
{
    const struct log *log = partition->replica.log;
    const struct partition_archive *archive = &partition->archive;
    uint64_t size = 0;
    for (size_t number = log_segment_count(log); number-- > 0;) {
        if (log_segment(log, number).start.offset < partition_archive_end(partition))
            break;
        size += log_segment(log, number).size;
    }
    /* Some of the first run may be in the archive. */
    for (size_t number = 1; number < archive->runs.count; number++)
        size += archive->runs.items[number].size;
    return size;
}

static uint64_t append(struct partition *partition, const struct decision *decision)
{
    struct log *log = partition->replica.log;
    AUTO(writer_free) struct writer payload = {0};
    archive_decision_write(decision, &payload);
    struct log_entry entry = {
        .kind = ENTRY_ARCHIVE,
        .base_offset = MAX(log_end(log).offset, decision->manifest->end_offset),
        .max_timestamp = NO_TIMESTAMP,
    };
    replica_append(&partition->replica, &entry, writer_slice(&payload), SLICE_NULL);
    log_flush_soon(log);
    decisions_note(partition, ENTRY_ARCHIVE, entry.index, writer_slice(&payload));
    return entry.index;
}

static enum status commit(struct fiber *fiber, struct partition *partition,
                          const struct decision *decision)
{
    return replica_wait(fiber, &partition->replica, append(partition, decision));
}

void partition_raise_local_start(struct partition *partition, int64_t offset)
{
    struct decision decision = current(partition);
    decision.offset = MIN(offset, decision.manifest->end_offset);
    if (decision.offset > MAX(partition->archive.local_start, partition->start_offset))
        append(partition, &decision);
}

enum status partition_commit_manifest(struct fiber *fiber, struct partition *partition,
                                      struct manifest *manifest)
{
    if (!partition_serves(partition))
        return STATUS_NOT_LEADER;
    struct decision decision = current(partition);
    decision.manifest = manifest;
    /* Placeholders are never read once their batches are here, so that their bundles can go. */
    VECTOR_FOR_EACH (run, &partition->archive.runs)
        decision.offset = MAX(decision.offset, MIN(run->end_offset, manifest->end_offset));
    return commit(fiber, partition, &decision);
}

enum status partition_adopt_manifest(struct fiber *fiber, struct partition *partition,
                                     struct manifest *manifest, int64_t local_start)
{
    if (!partition_is_leader(partition) || partition->decisions.count > 0)
        return STATUS_NOT_LEADER;
    if (manifest_last_epoch(manifest) >= partition_leader_epoch(partition)) {
        replica_pass_term(&partition->replica,
                          (uint64_t)manifest_last_epoch(manifest) + EPOCH_MARGIN);
        return STATUS_NOT_LEADER;
    }
    PROBE(partition->shard, manifest->end_offset > partition_end_offset(partition),
          "log goes on after an adopted archive");
    return commit(fiber, partition,
                  &(struct decision){.offset = local_start,
                                     .manifest = manifest,
                                     .adopted_term = replica_term(&partition->replica)});
}

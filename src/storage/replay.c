/* Applies the journal to the logs that the checkpoint gave.
 *
 * What follows a round decides how damage in it is read:
 *   the next sequence   It was durable, so the damage came later. The round is applied, and reading
 *                       the entries that were hit reports them.
 *   the same sequence   An earlier recovery dropped it.
 *   nothing             It may be torn, so it is kept only when all of it checks out.
 *   a later sequence    Rounds are lost, and with them any knowledge of what they held. */
#include <inttypes.h>

#include "src/base/crc32c.h"
#include "src/reactor/probe.h"
#include "src/storage/round_scanner.h"

static bool replay_append(struct log *log, const struct change *change, struct slice data)
{
    struct segment *segment = log_last_segment(log);
    const struct boundary end = change->boundary;
    if (segment == NULL || segment->closed || !boundary_follows(end, segment->end))
        return false;
    uint64_t position = segment->end.position;
    if (change->kind == CHANGE_APPEND_RANGE) {
        position = align_down(end.position, IO_BLOCK_SIZE);
        if (position <= segment->end.position)
            return false;
        VECTOR_PUSH(&segment->ranges,
                    (struct range){segment->end, position, change->range_checksum});
        chunks_cut(segment, align_up(segment->end.position, IO_BLOCK_SIZE));
    }
    if (position + data.size != end.position)
        return false;
    log_note_term(log, change->term);
    index_note(segment, segment->end);
    chunks_write(segment, position, data, false);
    segment->end = end;
    writer_review(segment);
    return true;
}

static bool replay_carry(struct log *log, const struct change *change, struct slice data)
{
    const size_t number = log_find_segment(log, change->segment_id);
    if (number == log->segments.count)
        return false;
    struct segment *segment = log->segments.items[number];
    if (change->position != segment->flushed || chunks_find(segment, change->position) == NULL)
        return true;
    /* Damaged bytes must not replace good ones that an older checkpoint's replay has put there. */
    if (crc32c(data) == change->data_checksum && data.size < IO_BLOCK_SIZE)
        chunks_write(segment, change->position, data, false);
    return true;
}

static bool replay_change(struct store *store, const struct change *change, uint64_t mark,
                          struct slice data)
{
    struct log *log = store_find_log(store, change->group);
    if (log != NULL && mark < log->replay_mark)
        return true;
    if (change->kind == CHANGE_CREATE_LOG) {
        if (log == NULL)
            log_create(store, change->group, change->incarnation);
        return log == NULL;
    }
    /* It was deleted, or has moved to another store. */
    if (log == NULL || log->incarnation != change->incarnation)
        return true;
    switch (change->kind) {
    case CHANGE_DELETE_LOG:
        log_destroy(log);
        return true;
    case CHANGE_APPEND:
    case CHANGE_APPEND_RANGE:
        return replay_append(log, change, data);
    case CHANGE_CARRY:
        return replay_carry(log, change, data);
    default:
        return log_apply(log, change);
    }
}

static bool is_whole(const struct found_round *round)
{
    struct reader contents = reader_make(round->contents);
    struct reader data = reader_make(round->data);
    while (contents.left > 0) {
        const struct change change = change_decode(&contents);
        if (crc32c(read_bytes(&data, change.data_size)) != change.data_checksum)
            return false;
    }
    return true;
}

static enum status replay_round(struct store *store, const struct found_round *round,
                                struct error *error)
{
    struct reader contents = reader_make(round->contents);
    struct reader all_data = reader_make(round->data);
    while (contents.left > 0) {
        const uint64_t mark =
            journal_mark_of(round->header.sequence, round->contents.size - contents.left);
        const struct change change = change_decode(&contents);
        const struct slice data = read_bytes(&all_data, change.data_size);
        if (contents.failed || all_data.failed || !replay_change(store, &change, mark, data))
            return FAIL(error, STATUS_CORRUPT,
                        "%s: the round at byte %" PRIu64 " does not fit the log of group %" PRIu64,
                        journal_path(store, round->place.generation).text, round->place.position,
                        change.group);
        if (crc32c(data) != change.data_checksum)
            shard_log(store->shard, LOG_ERROR, "storage",
                      "%s is damaged near byte %" PRIu64 ", in records of group %" PRIu64,
                      journal_path(store, round->place.generation).text, round->place.position,
                      change.group);
    }
    store->journal.next.sequence++;
    store->journal.written_size += round_size(round->contents.size, round->data.size);
    return STATUS_OK;
}

static enum status settle_round(struct store *store, const struct found_round *round,
                                const struct found_round *successor, bool *stopped_cleanly,
                                struct error *error)
{
    const uint64_t sequence = round->header.sequence;
    if (sequence != store->journal.next.sequence)
        return FAIL(error, STATUS_CORRUPT,
                    "%s is damaged before byte %" PRIu64 ": round %" PRIu64 " is lost",
                    journal_path(store, round->place.generation).text, round->place.position,
                    store->journal.next.sequence);
    const bool kept =
        successor->buffer != NULL ? successor->header.sequence != sequence : is_whole(round);
    PROBE(store->shard, !kept && successor->buffer == NULL, "torn round dropped");
    *stopped_cleanly = kept && (round->header.flags & ROUND_CLEAN_STOP);
    return kept ? replay_round(store, round, error) : STATUS_OK;
}

enum status journal_replay(struct fiber *fiber, struct store *store, struct journal_point start,
                           uint64_t newest_generation, bool *stopped_cleanly, struct error *error)
{
    struct round_scanner scanner = round_scanner_make(fiber, store, start, newest_generation);
    struct found_round round = {0};
    store->journal.next.sequence = start.sequence;
    enum status status = round_scanner_next(&scanner, &round, error);
    while (status == STATUS_OK && round.buffer != NULL) {
        struct found_round successor = {0};
        status = round_scanner_next(&scanner, &successor, error);
        if (status == STATUS_OK)
            status = settle_round(store, &round, &successor, stopped_cleanly, error);
        buffer_release(round.buffer);
        round = successor;
        fiber_yield_if_due(fiber);
    }
    buffer_release(round.buffer);
    round_scanner_close(&scanner);
    TRY(status);
    /* Every round up to a log's mark was durable before the checkpoint was written. */
    uint64_t last_known = start.sequence;
    LIST_FOR_EACH (log, &store->logs, struct log, link) {
        last_known = MAX(last_known, log->replay_mark / ROUND_MAX_SIZE);
        if (!log_is_sound(log))
            return FAIL(error, STATUS_CORRUPT,
                        "the journal in %s leaves the log of group %" PRIu64 " malformed",
                        store->directory.text, log->group);
    }
    if (!journal_is_durable(&store->journal, last_known))
        return FAIL(error, STATUS_CORRUPT, "the journal in %s ends before its checkpoint does",
                    store->directory.text);
    return STATUS_OK;
}

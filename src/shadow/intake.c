/* Checks what the source sends, and appends it as it is. */
#include <inttypes.h>

#include "src/shadow/internal.h"

/* Apache Kafka reads its two offsets one after the other, so a single answer proves nothing. */
#define HANGING_PATIENCE (5 * SECOND)
#define ROOM_LOOK_INTERVAL MILLISECOND

static void note_source_offsets(struct pull *pull, const struct fetch_response_partition *answer)
{
    const int64_t now = pull->partition->shard->now;
    const int64_t own = partition_high_watermark(pull->partition);
    if (pull->source_high_watermark >= 0 && own >= pull->goal_offset)
        pull->complete_at = own >= pull->source_high_watermark ? now : pull->goal_time;
    if (own >= pull->goal_offset) {
        pull->goal_offset = answer->high_watermark;
        pull->goal_time = now;
    }
    pull->source_high_watermark = answer->high_watermark;
    pull->source_stable_offset = answer->last_stable_offset;
    pull->answered_at = now;
}

bool intake_check(struct pull *pull, const struct fetch_response_partition *answer)
{
    const struct partition *partition = pull->partition;
    const int64_t end = partition_end_offset(partition);
    if (answer->diverging_epoch.end_offset >= 0) {
        const int64_t common = MIN(answer->diverging_epoch.end_offset, end - 1);
        pull_fault(pull,
                   "it holds at least %" PRId64 " records that the source lacks, from offset "
                   "%" PRId64 " on; the source was truncated, or they were written here",
                   end - common, common);
        return false;
    }
    if (MAX(answer->high_watermark, answer->log_start_offset) > ARCHIVE_OFFSET_MAX) {
        pull_fault(pull, "the source's offsets are too high");
        return false;
    }
    /* The source says that an epoch which it has forgotten ends at its start. */
    if ((pull_position(pull) > end || answer->log_start_offset >= end) &&
        partition_has_own_tail(partition)) {
        pull_fault(pull, "the source's log starts beyond the records that were written here, so "
                         "they cannot be compared");
        return false;
    }
    if (partition_start_offset(partition) == end && end > partition->copy.end &&
        answer->log_start_offset < end) {
        pull_fault(pull, "the records that were written here are deleted, so they cannot be "
                         "compared with those that the source has at their offsets");
        return false;
    }
    note_source_offsets(pull, answer);
    if (answer->log_start_offset > pull->origin_start)
        pull->wanted_start = MAX(pull->wanted_start, answer->log_start_offset);
    pull->is_confirmed = true;
    if (answer->records.bytes.size == 0)
        pull->failure_count = 0;
    pull_set_trouble(pull, NULL);
    return true;
}

static bool knows_tail(const struct pull *pull)
{
    const struct partition *partition = pull->partition;
    const int64_t end = partition_end_offset(partition);
    return partition->copy.last.index != 0 && partition->copy.end == end &&
           pull->wanted_start < end;
}

/* Compaction on either side keeps a batch's offsets, but not its bytes. */
static bool is_our_tail(const struct partition *partition, const struct batch_header *header)
{
    const struct batch_mark ours = partition->copy.last;
    const struct batch_mark theirs = batch_mark_of(header, 0);
    return theirs.base_offset == ours.base_offset &&
           batch_last_offset(header) + 1 == partition->copy.end &&
           (theirs.checksum == ours.checksum || !theirs.is_whole || !ours.is_whole);
}

bool intake_check_tail(struct pull *pull, struct slice *batches)
{
    struct slice rest = *batches;
    struct slice batch;
    if (pull->tail == TAIL_CHECKED || batch_next(&rest, &batch, NULL) != STATUS_OK)
        return true;
    if (pull->tail == TAIL_UNCHECKED) {
        pull->tail = knows_tail(pull) ? TAIL_ASKED_FOR : TAIL_CHECKED;
        return pull->tail == TAIL_CHECKED;
    }
    pull->tail = TAIL_CHECKED;
    const struct batch_header header = batch_header_load(batch.data);
    if (header.base_offset >= partition_end_offset(pull->partition))
        return true;
    *batches = rest;
    if (is_our_tail(pull->partition, &header))
        return true;
    pull_fault(pull,
               "the source has other records at offset %" PRId64 ", so it was truncated and "
               "written again",
               header.base_offset);
    return false;
}

/* weir's markers say where their transaction began, or that it wrote nothing here. */
static bool ends_another_transaction(const struct partition *partition, struct slice batch)
{
    struct marker marker;
    const struct unstable_transaction *open =
        marker_decode(batch, &marker)
            ? transactions_find_open(&partition->transactions, marker.producer_id)
            : NULL;
    return open != NULL && (marker.first_offset > open->first_offset ||
                            (marker.first_offset < 0 && marker.serial != NO_SERIAL));
}

static void fault_for_marker(struct pull *pull)
{
    pull_fault(pull, "the source's compaction removed the end of a transaction before it was "
                     "copied; a standby must lag by less than delete.retention.ms");
}

bool intake_check_marker(struct pull *pull, struct slice batch)
{
    if (partition_end_offset(pull->partition) < pull->wanted_start ||
        !ends_another_transaction(pull->partition, batch))
        return true;
    fault_for_marker(pull);
    return false;
}

void intake_append(struct pull *pull, struct slice batch, const struct pointer *pointer)
{
    struct partition *partition = pull->partition;
    const struct batch_header header = batch_header_load(batch.data);
    const int64_t first = MIN(header.base_offset, pull->wanted_start);
    if (first > partition_end_offset(partition))
        partition_follow_start(partition, first);
    partition_copy_batch(partition, batch, pointer);
    pull->failure_count = 0;
    pull->agent->counts.written_bytes += batch_size(&header);
    pull->agent->counts.written_records += (uint32_t)header.record_count;
}

static bool check_batch(struct pull *pull, struct slice batch, int64_t end)
{
    const struct batch_header header = batch_header_load(batch.data);
    if (!batch_checksum_matches(batch)) {
        agent_complain(pull->agent, "%.*s/%d: the batch at offset %" PRId64 " fails its checksum",
                       SLICE_PRINT(pull->partition->topic), pull->source.index, header.base_offset);
        pull_unroute(pull, "the source sends a batch that fails its checksum");
    } else if (header.base_offset > ARCHIVE_OFFSET_MAX - INT32_MAX ||
               header.last_offset_delta < 0 || header.record_count < 0 ||
               header.leader_epoch > pull->source_epoch ||
               batch_compression(&header) >= COMPRESSION_COUNT) {
        pull_fault(pull, "the source's batch at offset %" PRId64 " is malformed",
                   header.base_offset);
    } else if (header.base_offset < end) {
        pull_fault(pull, "the source's batch at offset %" PRId64 " overlaps another one here",
                   header.base_offset);
    } else {
        return pull->cargo != NULL || intake_check_marker(pull, batch);
    }
    return false;
}

/* NULL when the pull has ended, or been moved, meanwhile. */
static struct pull *wait_for_room(struct fiber *fiber, struct pull *pull)
{
    struct agent *agent = pull->agent;
    const struct store *store = agent->shadow->cluster->store;
    if (store_admission(store) != STORE_CONGESTED && !shard_should_yield(agent->shadow->shard))
        return pull;
    const struct source_partition source = pull->source;
    const struct list *list = pull->place.list;
    const uint64_t serial = pull->serial;
    fiber_yield(fiber);
    while (store_admission(store) == STORE_CONGESTED && fiber_sleep(fiber, ROOM_LOOK_INTERVAL))
        continue;
    pull = pull_find(agent, source);
    return pull != NULL && pull->serial == serial && pull->place.list == list ? pull : NULL;
}

static bool take_batch(struct pull *pull, struct slice *batches, struct slice *batch)
{
    const enum status status = batch_next(batches, batch, NULL);
    if (status == STATUS_CORRUPT)
        pull_fault(pull, "the source has records in a format from before Apache Kafka 0.11");
    return status == STATUS_OK;
}

void intake_batches(struct fiber *fiber, struct pull *pull, struct slice batches,
                    int64_t end_offset)
{
    const bool bundles = pull->partition->settings.writes_bundles;
    int64_t end = partition_end_offset(pull->partition);
    for (struct slice batch; batches.size > 0;) {
        if (pull->cargo == NULL &&
            ((pull = wait_for_room(fiber, pull)) == NULL || !pull_is_ready(pull)))
            return;
        if (!take_batch(pull, &batches, &batch))
            break;
        const struct batch_header header = batch_header_load(batch.data);
        if (header.base_offset >= end_offset || !check_batch(pull, batch, end))
            break;
        pull->agent->counts.fetched_bytes += batch.size;
        pull->agent->counts.fetched_records += (uint32_t)header.record_count;
        end = batch_last_offset(&header) + 1;
        if (!bundles)
            intake_append(pull, batch, NULL);
        else if (!cargo_add(pull, batch))
            break;
    }
    cargo_close(pull);
}

static bool is_hanging(struct pull *pull)
{
    const struct partition *partition = pull->partition;
    const struct unstable_transaction *first =
        LIST_FIRST(&partition->transactions.unstable, struct unstable_transaction, link);
    if (first == NULL || first->marker_index != 0)
        return false;
    if (first->first_offset == pull->hanging_offset)
        return pull->fetcher->answered_at > pull->hanging_since + HANGING_PATIENCE &&
               partition_end_offset(partition) >= pull->source_high_watermark;
    if (partition_end_offset(partition) >= pull->source_high_watermark &&
        MAX(first->first_offset, pull->wanted_start) < pull->source_stable_offset) {
        pull->hanging_offset = first->first_offset;
        pull->hanging_since = partition->shard->now;
    }
    return false;
}

bool intake_tidy(struct pull *pull)
{
    struct partition *partition = pull->partition;
    if (!pull->is_confirmed)
        return true;
    /* Only a batch can tell whether the start lies within one. */
    if (pull->wanted_start > partition_start_offset(partition) &&
        (pull->wanted_start <= partition_end_offset(partition) ||
         pull->wanted_start >= pull->source_high_watermark) &&
        MIN(pull->wanted_start, partition_end_offset(partition)) <=
            partition_kept_offset(partition) &&
        !partition_is_moving_start(partition))
        partition_follow_start(partition, pull->wanted_start);
    if (!is_hanging(pull))
        return true;
    fault_for_marker(pull);
    return false;
}

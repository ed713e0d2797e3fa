/* Tells an object that is lost from one that was deleted by a decision that this replica has yet to
 * hear of: a later leader's, or the controller's to delete the topic. */
#include "src/partition/internal.h"

#define KNOWN_LOSS_TIME (10 * SECOND)
#define BARRIER_PATIENCE (2 * SECOND)

static bool leads_in(const struct partition *partition, uint64_t term)
{
    return partition_is_leader(partition) && replica_term(&partition->replica) == term;
}

/* A leader that has been replaced without knowing cannot commit a barrier. */
static bool commits_barrier(struct fiber *fiber, struct partition *partition, uint64_t term)
{
    struct replica *replica = &partition->replica;
    if (raft_is_sole_voter(&replica->core))
        return true;
    if (replica_lacks_room(replica))
        return false;
    const uint64_t index = replica_append_internal(replica, ENTRY_BARRIER, SLICE_NULL);
    const int64_t deadline = partition->shard->now + BARRIER_PATIENCE;
    while (leads_in(partition, term) && !replica_is_committed(replica, index) &&
           partition->shard->now < deadline && !fiber_is_cancelled(fiber))
        condition_wait_until(fiber, &replica->changed, deadline);
    return leads_in(partition, term) && replica_is_committed(replica, index);
}

static enum status doubt(struct partition *partition, const struct error *absence,
                         const char *reason)
{
    struct shard *shard = partition->shard;
    if (shard->now >= partition->archive.next_doubt_report) {
        partition->archive.next_doubt_report = shard->now + ERROR_REPORT_INTERVAL;
        shard_log(shard, LOG_WARN, "partition", "%.*s/%d: %s, and %s",
                  SLICE_PRINT(partition->topic), partition->index, absence->message, reason);
    }
    return STATUS_NOT_LEADER;
}

enum status absence_judge(struct fiber *fiber, struct partition *partition,
                          const struct error *absence)
{
    /* Its objects are its origin's to delete, which nobody here can ask. */
    if (partition_is_read_replica(partition))
        return STATUS_IO;
    if (!partition_is_leader(partition))
        return doubt(partition, absence, "only the leader can say whether it was deleted");
    /* This spares the retries of clients two barriers each. */
    if (partition->shard->now < partition->archive.loss_known_until)
        return STATUS_IO;
    if (fiber == NULL)
        return STATUS_WOULD_WAIT;
    const uint64_t term = replica_term(&partition->replica);
    const enum status topic = partition->listener->confirm(partition->listener, fiber, partition);
    if (topic == STATUS_UNKNOWN_OUTCOME)
        return doubt(partition, absence, "the controller cannot say whether the topic was deleted");
    if (topic != STATUS_OK || !leads_in(partition, term))
        return STATUS_NOT_LEADER;
    if (!commits_barrier(fiber, partition, term))
        return doubt(partition, absence, "this replica cannot confirm that it still leads");
    partition->archive.loss_known_until = partition->shard->now + KNOWN_LOSS_TIME;
    return STATUS_IO;
}

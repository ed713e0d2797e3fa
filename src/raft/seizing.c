/* The one way round a lost majority. It breaks Raft's promises, so only an operator asks for it. */
#include "src/raft/driver.h"

enum status replica_seize(struct replica *replica, uint64_t term, uint64_t revision)
{
    if (replica->has_resigned || term <= replica->core.term)
        return STATUS_INVALID;
    if (replica->is_busy)
        return STATUS_WOULD_WAIT;
    if (replica->is_behind)
        return STATUS_CORRUPT;
    /* It appends what a leader of that term could have sent it. */
    replica_step(replica, &(struct raft_event){RAFT_RECEIVED, {RAFT_REFUSAL, .term = term}}, NULL);
    const struct log_point end = log_end(replica->log);
    struct raft_configuration alone = {end.index, revision};
    VECTOR_PUSH(&alone.members, (struct raft_member){replica->core.self, true});
    AUTO(writer_free) struct writer payload = {0};
    configuration_encode(&alone, &payload);
    struct log_entry entry = {ENTRY_CONFIGURATION, .term = term, .base_offset = end.offset,
                              .max_timestamp = NO_TIMESTAMP};
    log_append(replica->log, &entry, writer_slice(&payload), SLICE_NULL);
    log_flush_soon(replica->log);
    VECTOR_PUSH(&replica->uncommitted, log_end(replica->log));
    VECTOR_PUSH(&replica->configurations, alone);
    replica_adopt_configuration(replica);
    replica_step(replica, &(struct raft_event){RAFT_WORK_DONE}, NULL);
    return STATUS_OK;
}

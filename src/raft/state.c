/* A replica's saved state, which is also its snapshot: a version (1 byte), the commit index, the
 * configurations, and the machine's state. */
#include "src/raft/driver.h"
#include "src/storage/log_reader.h"

enum {
    STATE_VERSION = 1
};

void replica_save_state(struct replica *replica, struct writer *state)
{
    write_u8(state, STATE_VERSION);
    write_varint(state, replica->core.commit_index);
    write_varint(state, replica->configurations.count);
    VECTOR_FOR_EACH (configuration, &replica->configurations)
        configuration_encode(configuration, state);
    replica->methods->save_state(replica, state);
}

static bool skip_to_machine(struct reader *state)
{
    if (read_u8(state) != STATE_VERSION)
        return false;
    (void)read_varint(state);
    for (size_t count = read_count(state); count > 0 && !state->failed; count--) {
        struct raft_configuration configuration = configuration_decode(state);
        configuration_free(&configuration);
    }
    return !state->failed;
}

bool snapshot_is_readable(struct reader snapshot)
{
    return read_zigzag(&snapshot) >= 0 && skip_to_machine(&snapshot);
}

struct slice replica_saved_machine_state(const struct log *log)
{
    uint64_t last_index = 0;
    struct reader state = reader_make(log_saved_state(log, &last_index));
    return skip_to_machine(&state) ? read_bytes(&state, state.left) : SLICE_NULL;
}

static void note_committed(struct replica *replica, uint64_t index)
{
    replica->core.commit_index = MAX(replica->core.commit_index, index);
}

static enum status load_state(struct replica *replica, struct slice state, uint64_t last_index,
                              struct error *error)
{
    VECTOR_FOR_EACH (configuration, &replica->configurations)
        configuration_free(configuration);
    replica->configurations.count = 0;
    struct reader reader = reader_make(state);
    const uint8_t version = read_u8(&reader);
    const uint64_t commit_index = read_varint(&reader);
    for (size_t count = read_count(&reader); count > 0 && version == STATE_VERSION; count--) {
        struct raft_configuration configuration = configuration_decode(&reader);
        /* The first is committed, so it holds even where the log has yet to reach it. */
        if (replica->configurations.count == 0 || configuration.index <= last_index)
            VECTOR_PUSH(&replica->configurations, configuration);
        else
            configuration_free(&configuration);
    }
    if (replica->configurations.count == 0)
        VECTOR_PUSH(&replica->configurations, configuration_clone(&replica->founders));
    if (slice_is_null(state))
        return replica->methods->restore(replica, SLICE_NULL, 0, error);
    if (version != STATE_VERSION || reader.failed)
        return FAIL(error, STATUS_UNSUPPORTED, "its state has format %u and this weir reads %d",
                    version, STATE_VERSION);
    note_committed(replica, MIN(commit_index, last_index));
    return replica->methods->restore(replica, read_bytes(&reader, reader.left), last_index, error);
}

static enum status replay_entry(struct replica *replica, struct log_reader *reader,
                                struct error *error)
{
    AUTO(chain_free) struct chain payload = {0};
    TRY(log_reader_take(reader, &payload, error));
    const bool front_suffices = reader->entry.kind != ENTRY_CONFIGURATION &&
                                reader->entry.kind != ENTRY_ARCHIVE && payload.size > 0 &&
                                payload.pieces.items[0].bytes.size >= REPLICA_FRONT_SIZE;
    replica_note_entry(replica, &reader->entry,
                       front_suffices ? payload.pieces.items[0].bytes : chain_flatten(&payload));
    return STATUS_OK;
}

/* A sole voter's learners may lack the entry, so it serves the rest, if that is of use. A sector
 * that failed may yet be read, and is never passed over. */
static bool awaits_healing(const struct replica *replica, const struct log_reader *reader)
{
    if (!replica_votes_alone(replica) || reader->has_salvaged)
        return true;
    return replica->methods->needs_every_entry && !replica_is_alone(replica);
}

/* STATUS_CORRUPT leaves the rest for after the healing. */
static enum status replay(struct fiber *fiber, struct replica *replica, uint64_t index,
                          struct error *error)
{
    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, replica->log, MIB);
    reader.salvages = !replica_is_alone(replica);
    enum status status = log_reader_seek_index(&reader, index, error);
    for (; status != STATUS_NOT_FOUND; status = log_reader_next(&reader, error)) {
        if (status == STATUS_OK)
            status = replay_entry(replica, &reader, error);
        if (status == STATUS_CORRUPT)
            replica_note_damage(replica, error);
        if (status != STATUS_CORRUPT || awaits_healing(replica, &reader))
            TRY(status);
        fiber_yield_if_due(fiber);
    }
    return STATUS_OK;
}

enum status replica_rebuild(struct fiber *fiber, struct replica *replica, struct error *error)
{
    struct log *log = replica->log;
    log_attach_behind(log, &replica->owner);
    replica->is_behind = true;
    if (log_vote(log).commit_index >= log_end(log).index)
        return FAIL(error, STATUS_INVALID, "its log ends before what it has noted as committed");
    uint64_t last_index = 0;
    const struct slice state = log_saved_state(log, &last_index);
    note_committed(replica, MAX(log_start(log).index - 1, log_vote(log).commit_index));
    if (replica->committed.index < log_start(log).index)
        replica->committed = replica->visible = log_start(log);
    replica->uncommitted.count = 0;
    VECTOR_PUSH(&replica->uncommitted, log_end(log));
    replica->announced_commit_index = 0;
    const enum status loaded = load_state(replica, state, last_index, error);
    replica_adopt_configuration(replica);
    TRY(loaded);
    const enum status status = replay(fiber, replica, last_index + 1, error);
    if (status != STATUS_OK)
        return status == STATUS_CORRUPT ? STATUS_OK : status;
    replica->is_behind = false;
    log_attach(log, &replica->owner);
    return STATUS_OK;
}

/* Sends entries to followers, as fast as each peer's window and the learners' rate allow. */
#include "src/raft/driver.h"
#include "src/reactor/probe.h"

#define APPEND_MAX_SIZE (512 * KIB)
#define WINDOW_MAX_SIZE (32 * MIB)
#define LEARNER_BURST (100 * MILLISECOND)
#define RESEND_DELAY (500 * MILLISECOND)
#define READ_RETRY_DELAY (200 * MILLISECOND)

struct sent {
    uint64_t last_index;
    size_t size;
};

/* What is on its way to one follower. */
struct flow {
    struct replica *replica;
    struct raft_id follower;
    struct peer *peer;
    uint64_t epoch;
    VECTOR(struct sent) unacknowledged;
    size_t size;
    int64_t last_send;
    bool is_reading;
};

void replica_send(struct replica *replica, const struct raft_message *message, struct slice extra,
                  const struct chain *tail)
{
    struct raft_host *host = replica->host;
    struct peer *peer = rpc_find_peer(host->rpc, message->peer.directory);
    if (peer == NULL || !peer->up)
        return;
    host->scratch.size = 0;
    envelope_encode(&host->scratch,
                    &(struct envelope){replica->group, replica->core.self.tag, *message});
    write_bytes(&host->scratch, extra);
    rpc_send(peer, RPC_RAFT, writer_slice(&host->scratch), tail);
    if (host->scratch.capacity > APPEND_MAX_SIZE)
        writer_free(&host->scratch);
}

void replica_send_snapshot(struct replica *replica, const struct raft_message *message)
{
    /* Snapshots are outside the window. One that is left out is asked for again. */
    struct peer *peer = rpc_find_peer(replica->host->rpc, message->peer.directory);
    if (peer == NULL || rpc_is_congested(peer))
        return;
    AUTO(writer_free) struct writer snapshot = {0};
    write_zigzag(&snapshot, log_start(replica->log).offset);
    replica_save_state(replica, &snapshot);
    replica_send(replica, message, writer_slice(&snapshot), NULL);
}

void replica_queue(struct replica *replica)
{
    struct raft_host *host = replica->host;
    if (replica->has_resigned || replica->queued.list == &host->pending)
        return;
    list_move_to_end(&host->pending, &replica->queued);
    task_schedule(host->shard, &host->send, PRIORITY_FOREGROUND);
}

static void block(struct replica *replica)
{
    if (!link_is_linked(&replica->queued))
        list_push(&replica->host->blocked, &replica->queued);
}

/* It also bounds what a follower holds in memory while its disk is behind. */
static size_t window_size(const struct raft_host *host)
{
    return MIN(shard_memory_budget(host->shard) / 32, WINDOW_MAX_SIZE);
}

static void release(struct flow *flow, uint64_t acknowledged_index)
{
    struct raft_host *host = flow->replica->host;
    size_t count = 0;
    for (; count < flow->unacknowledged.count &&
           flow->unacknowledged.items[count].last_index <= acknowledged_index;
         count++) {
        flow->size -= flow->unacknowledged.items[count].size;
        flow->peer->unacknowledged_size -= flow->unacknowledged.items[count].size;
    }
    VECTOR_REMOVE(&flow->unacknowledged, 0, count);
    if (count > 0 && !list_is_empty(&host->blocked))
        task_schedule(host->shard, &host->unblock, PRIORITY_FOREGROUND);
}

void flows_review(struct replica *replica)
{
    VECTOR_FOR_EACH (each, &replica->flows) {
        struct flow *flow = *each;
        if (flow->size == 0)
            continue;
        const struct raft_progress *progress = raft_find(&replica->core, flow->follower);
        const bool counts =
            replica->core.role == RAFT_LEADER && progress != NULL && progress->epoch == flow->epoch;
        release(flow, counts ? progress->matched_index : UINT64_MAX);
    }
}

void flows_free(struct replica *replica)
{
    VECTOR_FOR_EACH (flow, &replica->flows) {
        release(*flow, UINT64_MAX);
        VECTOR_FREE(&(*flow)->unacknowledged);
        memory_free(*flow);
    }
    VECTOR_FREE(&replica->flows);
}

static struct flow *flow_to(struct replica *replica, struct raft_id follower)
{
    VECTOR_FOR_EACH (flow, &replica->flows)
        if (raft_id_equal((*flow)->follower, follower))
            return *flow;
    struct flow *flow = NEW(struct flow);
    *flow = (struct flow){replica, follower, rpc_find_peer(replica->host->rpc, follower.directory)};
    VECTOR_PUSH(&replica->flows, flow);
    return flow;
}

static bool is_throttled(const struct flow *flow, const struct raft_progress *follower)
{
    return !follower->member.votes && !flow->replica->methods->has_urgent_learners;
}

static void send_parcel(struct flow *flow, struct raft_progress *follower,
                        const struct parcel *parcel)
{
    struct replica *replica = flow->replica;
    struct raft_host *host = replica->host;
    const struct raft_view view = replica_view(replica);
    const struct raft_message append =
        raft_send_entries(&replica->core, &view, follower, parcel->count);
    const size_t size = parcel->headers.size + parcel->payloads.size;
    replica_send(replica, &append, writer_slice(&parcel->headers), &parcel->payloads);
    flow->epoch = follower->epoch;
    flow->last_send = view.now;
    flow->size += size;
    flow->peer->unacknowledged_size += size;
    VECTOR_PUSH(&flow->unacknowledged, (struct sent){append.index + append.count, size});
    if (is_throttled(flow, follower))
        host->learners_paid_until = MAX(host->learners_paid_until, view.now - LEARNER_BURST) +
                                    (int64_t)(size * SECOND / host->learner_rate);
}

/* The follower of the flow, while it wants entries. */
static struct raft_progress *hungry_follower(const struct flow *flow)
{
    const struct replica *replica = flow->replica;
    const struct raft_view view = replica_view(replica);
    struct raft_progress *follower = raft_find(&replica->core, flow->follower);
    return !replica->has_resigned && follower != NULL &&
                   raft_wants_entries(&replica->core, &view, follower)
               ? follower
               : NULL;
}

static size_t append_size(const struct raft_host *host)
{
    return FAULT_SITE(host->shard, "append of one entry")
               ? 1
               : MIN(APPEND_MAX_SIZE, window_size(host) / 4);
}

static enum status read_and_send(struct fiber *fiber, struct flow *flow)
{
    struct replica *replica = flow->replica;
    const struct raft_progress *follower = hungry_follower(flow);
    if (follower == NULL)
        return STATUS_OK;
    const struct raft_progress before = *follower;
    const uint64_t term = replica->core.term;
    AUTO(parcel_free) struct parcel parcel = {0};
    struct error error;
    const enum status status = parcel_fill(fiber, replica->log, before.next_index,
                                           log_end(replica->log).index - before.next_index,
                                           append_size(replica->host), &parcel, &error);
    if (status == STATUS_CORRUPT && fiber != NULL)
        replica_note_damage(replica, &error);
    TRY(status);
    struct raft_progress *now =
        fiber != NULL ? hungry_follower(flow) : raft_find(&replica->core, flow->follower);
    if (now != NULL && replica->core.term == term && now->next_index == before.next_index)
        send_parcel(flow, now, &parcel);
    return STATUS_OK;
}

static void catch_up_from_disk(struct fiber *fiber, void *argument)
{
    struct flow *flow = argument;
    struct raft_host *host = flow->replica->host;
    PROBE(host->shard, true, "follower served from disk");
    const enum status status = read_and_send(fiber, flow);
    semaphore_release(&host->disk_reads);
    task_schedule(host->shard, &host->share_reads, PRIORITY_FOREGROUND);
    if (status != STATUS_OK)
        fiber_sleep(fiber, READ_RETRY_DELAY);
    flow->is_reading = false;
    replica_queue(flow->replica);
}

static bool must_wait(struct raft_host *host, int64_t time)
{
    if (time <= host->shard->now)
        return false;
    if (!timer_is_set(&host->unblock_later) || time < host->unblock_later.deadline)
        timer_set(host->shard, &host->unblock_later, time);
    return true;
}

static bool may_send(const struct flow *flow, const struct raft_progress *follower)
{
    struct raft_host *host = flow->replica->host;
    if (is_throttled(flow, follower) && must_wait(host, host->learners_paid_until))
        return false;
    /* A follower that drops entries for want of space would get them again at wire speed. */
    if (flow->peer->full && flow->epoch != follower->epoch &&
        must_wait(host, flow->last_send + RESEND_DELAY))
        return false;
    /* Those that catch up leave half the window to those that commits wait for. */
    const size_t window = window_size(host) / (follower->in_sync ? 1 : 2);
    return flow->size < window / 2 && flow->peer->unacknowledged_size < window;
}

static void feed(struct replica *replica, struct raft_progress *follower,
                 const struct raft_view *view)
{
    struct raft_host *host = replica->host;
    struct flow *flow = flow_to(replica, follower->member.id);
    while (!flow->is_reading && raft_wants_entries(&replica->core, view, follower)) {
        if (!may_send(flow, follower)) {
            block(replica);
            return;
        }
        if (read_and_send(NULL, flow) == STATUS_OK)
            continue;
        if (host->disk_reads.available == 0) {
            if (!link_is_linked(&replica->awaits_read))
                list_push(&host->awaiting_read, &replica->awaits_read);
            return;
        }
        host->disk_reads.available--;
        flow->is_reading = true;
        fiber_spawn(&replica->scope, catch_up_from_disk, flow);
    }
}

void replica_speak(struct replica *replica)
{
    struct raft_host *host = replica->host;
    if (replica->core.role != RAFT_LEADER) {
        /* Silence closes the leader's window, which is all that holds its appends back. */
        if (store_admission(host->store) == STORE_CONGESTED) {
            block(replica);
            store_wait_for_room(host->store, &host->unblock);
        } else {
            replica_step(replica, &(struct raft_event){RAFT_SPEAK}, NULL);
        }
        return;
    }
    replica_step(replica, &(struct raft_event){RAFT_APPENDED}, NULL);
    const struct raft_view view = replica_view(replica);
    VECTOR_FOR_EACH (follower, &replica->core.members)
        if (raft_wants_entries(&replica->core, &view, follower))
            feed(replica, follower, &view);
}

void replica_share_commit(struct replica *replica)
{
    const struct raft_view view = replica_view(replica);
    if (replica->core.role != RAFT_LEADER)
        return;
    VECTOR_FOR_EACH (follower, &replica->core.members) {
        if (follower->confirmed && follower->next_index >= view.start_index &&
            follower->told_commit_index < replica->core.commit_index) {
            const struct raft_message append =
                raft_send_entries(&replica->core, &view, follower, 0);
            replica_send(replica, &append, SLICE_NULL, NULL);
        }
    }
}

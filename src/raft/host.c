#include "src/raft/driver.h"
#include "src/reactor/probe.h"

#define HAND_OVER_INTERVAL SECOND

enum {
    CONCURRENT_DISK_READS = 4,
    CONCURRENT_REPAIRS = 8,
};

static void receive(struct rpc_receiver *receiver, const struct rpc_message *arrived)
{
    struct raft_host *host = CONTAINER_OF(receiver, struct raft_host, receiver);
    struct reader reader = reader_make(arrived->body);
    const struct envelope envelope = envelope_decode(&reader, arrived->from->directory);
    /* Nothing would ever tell a follower to stop trusting a leader that already counts as down. */
    if (reader.failed || !arrived->from->up)
        return;
    struct replica *replica = map_get(&host->replicas_by_group, SLICE_OF(envelope.group));
    if (replica != NULL) {
        if (replica->core.self.tag == envelope.own_tag)
            replica_receive(replica, &envelope.message, reader, arrived->buffer);
        return;
    }
    const uint32_t home = host->shard_of(host, envelope.group);
    if (home != host->shard->index && !arrived->forwarded)
        rpc_forward(host->rpc, home, arrived);
}

static void on_peer_changed(struct rpc_observer *observer, struct peer *peer)
{
    struct raft_host *host = CONTAINER_OF(observer, struct raft_host, observer);
    const struct raft_event event = {RAFT_LINK_CHANGED, .directory = peer->directory,
                                     .reachable = peer->up};
    LIST_FOR_EACH (replica, &host->replicas, struct replica, link) {
        bool is_concerned = uuid_equal(replica->core.leader.directory, peer->directory);
        VECTOR_FOR_EACH (progress, &replica->core.members)
            is_concerned |= uuid_equal(progress->member.id.directory, peer->directory);
        if (is_concerned)
            replica_step(replica, &event, NULL);
    }
}

static void send_pending(struct task *task)
{
    struct raft_host *host = CONTAINER_OF(task, struct raft_host, send);
    for (size_t count = host->pending.count; count > 0 && !list_is_empty(&host->pending); count--) {
        replica_speak(LIST_POP(&host->pending, struct replica, queued));
        if (count % 16 == 0 && shard_should_yield(host->shard))
            break;
    }
    if (!list_is_empty(&host->pending))
        task_schedule(host->shard, task, PRIORITY_FOREGROUND);
}

static void unblock(struct task *task)
{
    struct raft_host *host = CONTAINER_OF(task, struct raft_host, unblock);
    while (!list_is_empty(&host->blocked))
        replica_queue(LIST_POP(&host->blocked, struct replica, queued));
}

static void share_reads(struct task *task)
{
    struct raft_host *host = CONTAINER_OF(task, struct raft_host, share_reads);
    for (size_t count = host->awaiting_read.count;
         count > 0 && host->disk_reads.available > 0 && !list_is_empty(&host->awaiting_read);
         count--)
        replica_speak(LIST_POP(&host->awaiting_read, struct replica, awaits_read));
}

static void unblock_later(struct timer *timer)
{
    unblock(&CONTAINER_OF(timer, struct raft_host, unblock_later)->unblock);
}

void raft_host_set_rates(struct raft_host *host, uint64_t learner_rate, uint64_t scrub_rate)
{
    /* A debt that was run up at a low rate must not outlast it. */
    if (learner_rate > host->learner_rate && timer_is_set(&host->unblock_later))
        timer_set(host->shard, &host->unblock_later, host->shard->now);
    if (learner_rate > host->learner_rate)
        host->learners_paid_until = 0;
    host->learner_rate = learner_rate;
    host->scrub_rate = scrub_rate;
    condition_broadcast(&host->rates_changed);
}

void raft_host_start(struct raft_host *host)
{
    host->send.run = send_pending;
    host->unblock.run = unblock;
    host->share_reads.run = share_reads;
    host->unblock_later.fire = unblock_later;
    host->receiver.receive = receive;
    host->observer.peer_changed = on_peer_changed;
    host->disk_reads.available = CONCURRENT_DISK_READS;
    host->repairs.available = CONCURRENT_REPAIRS;
    host->scrubber = fiber_scope_make(host->shard, PRIORITY_BACKGROUND);
    rpc_set_receiver(host->rpc, RPC_RAFT, &host->receiver);
    rpc_observe(host->rpc, &host->observer);
    fiber_spawn(&host->scrubber, scrub_keep_reading, host);
}

void raft_host_stop(struct fiber *fiber, struct raft_host *host)
{
    fiber_scope_close(fiber, &host->scrubber);
}

void raft_host_free(struct raft_host *host)
{
    CHECK(list_is_empty(&host->replicas));
    task_cancel(&host->send);
    task_cancel(&host->unblock);
    task_cancel(&host->share_reads);
    timer_cancel(host->shard, &host->unblock_later);
    link_remove(&host->observer.link);
    map_free(&host->replicas_by_group);
    VECTOR_FREE(&host->output.messages);
    writer_free(&host->scratch);
}

bool replica_lacks_room(const struct replica *replica)
{
    const struct rpc *rpc = replica->host->rpc;
    if (!rpc_knows_full_peer(rpc))
        return false;
    int lead = 0;
    VECTOR_FOR_EACH (progress, &replica->core.members) {
        const struct peer *peer = rpc_find_peer(rpc, progress->member.id.directory);
        if (progress->member.votes)
            lead += peer != NULL && peer->full ? -1 : 1;
    }
    return lead <= 0;
}

static void hand_over_to_room(struct replica *replica)
{
    for (size_t number = 0; number < replica->core.members.count; number++) {
        const struct uuid directory = replica->core.members.items[number].member.id.directory;
        const struct peer *peer = rpc_find_peer(replica->host->rpc, directory);
        if (peer != NULL && !peer->full && replica_hand_over(replica, directory)) {
            PROBE(replica->host->shard, true, "full node hands over");
            return;
        }
    }
}

void raft_host_review_disk(struct raft_host *host)
{
    if (store_admission(host->store) != STORE_FULL || host->shard->now < host->next_hand_over)
        return;
    host->next_hand_over = host->shard->now + HAND_OVER_INTERVAL;
    LIST_FOR_EACH (replica, &host->replicas, struct replica, link)
        if (replica_is_leader(replica))
            hand_over_to_room(replica);
}

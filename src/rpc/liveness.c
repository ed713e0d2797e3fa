/* Shard 0 exchanges one beat with each peer, on a connection that carries nothing else, and tells
 * the other shards what it concludes. A beat is a session (8 bytes), then flags and its report
 * (varints). The session changes when the sender restarts, when one of its connections to the
 * receiver does, and when it takes the receiver for down. */
#include "src/base/reader.h"
#include "src/config/endpoint.h"
#include "src/reactor/probe.h"
#include "src/rpc/internal.h"

enum beat_flag {
    BEAT_HEALTHY = 1 << 0, /* every shard, its disk and its connection to the receiver work */
    BEAT_HEARS_YOU = 1 << 1,
    BEAT_FULL = 1 << 2,
    BEAT_CUT_OFF = 1 << 3,
    BEAT_STUCK = 1 << 4,
};

static bool is_heard(const struct contact *contact)
{
    const struct rpc *rpc = contact->rpc;
    return contact->last_beat != 0 &&
           rpc->shard->now - contact->last_beat < rpc->node->silence_limit;
}

static uint64_t own_flags(const struct contact *contact)
{
    const struct rpc *rpc = contact->rpc;
    bool healthy = contact->connected_count == rpc->shard->count;
    bool full = false;
    bool cut_off = false;
    for (uint32_t index = 0; index < rpc->shard->count; index++) {
        healthy &=
            rpc->shard->now - rpc->checkups[index].last_responsive < rpc->node->silence_limit;
        full |= rpc->checkups[index].report.is_full;
        cut_off |= rpc->checkups[index].report.is_cut_off;
    }
    return (healthy ? BEAT_HEALTHY : 0) | (is_heard(contact) ? BEAT_HEARS_YOU : 0) |
           (full ? BEAT_FULL : 0) | (cut_off ? BEAT_CUT_OFF : 0) |
           (full && rpc->checkups[0].report.is_starting ? BEAT_STUCK : 0);
}

static void send_beat(struct contact *contact)
{
    AUTO(writer_free) struct writer beat = {0};
    write_le64(&beat, contact->rpc->boot + contact->changes);
    write_varint(&beat, own_flags(contact));
    const struct node_report *report = &contact->rpc->checkups[0].report;
    write_varint(&beat, report->space.free_bytes);
    write_varint(&beat, report->space.total_bytes);
    write_varint(&beat, report->config_index);
    lane_send(&contact->beats, RPC_BEAT, writer_slice(&beat), NULL);
}

struct bulletin {
    struct message message;
    struct rpc *rpc;
    struct peer peer;
};

static void apply(struct contact *contact, const struct peer *news)
{
    struct peer *peer = &contact->peer;
    const bool changed = peer->session != news->session;
    peer->address = news->address;
    peer->up = news->up;
    peer->full = news->full;
    peer->is_cut_off = news->is_cut_off;
    peer->is_stuck = news->is_stuck;
    peer->retired = news->retired;
    peer->is_forgotten = news->is_forgotten;
    peer->session = news->session;
    if (contact->rpc->shard->index == 0) {
        lane_start(&contact->beats);
        lane_poke(&contact->beats);
    }
    lane_start(&contact->messages);
    lane_poke(&contact->messages);
    if (changed && !contact->rpc->scope.cancelled)
        LIST_FOR_EACH (observer, &contact->rpc->observers, struct rpc_observer, link)
            observer->peer_changed(observer, peer);
}

static void receive_bulletin(struct shard *shard, struct message *message)
{
    (void)shard;
    struct bulletin *bulletin = CONTAINER_OF(message, struct bulletin, message);
    apply(rpc_contact(bulletin->rpc, bulletin->peer.directory), &bulletin->peer);
    memory_free(bulletin);
}

static const char *describe_down(const struct contact *contact)
{
    if (!is_heard(contact))
        return "down: its beats have stopped";
    if (contact->connected_count < contact->rpc->shard->count)
        return "down: a connection to it has broken";
    if (!(own_flags(contact) & BEAT_HEALTHY))
        return "down: a shard or the disk of this node is stalled";
    return contact->heard_flags & BEAT_HEALTHY
               ? "down: it does not hear this node"
               : "down: a shard, a connection or the disk of it is stalled";
}

void liveness_publish(struct contact *contact, bool always)
{
    struct rpc *rpc = contact->rpc;
    if (rpc->scope.cancelled)
        return;
    const uint64_t needed = BEAT_HEALTHY | BEAT_HEARS_YOU;
    struct peer news = contact->peer;
    news.up = (own_flags(contact) & needed) == needed &&
              (contact->heard_flags & needed) == needed && !news.retired;
    news.full = contact->heard_flags & BEAT_FULL;
    news.is_cut_off = contact->heard_flags & BEAT_CUT_OFF;
    news.is_stuck = contact->heard_flags & BEAT_STUCK;
    /* Messages are dropped while it counts as down, however briefly, so it must hear of that. */
    contact->changes += contact->peer.up && !news.up;
    const uint64_t sessions = contact->heard_session + contact->changes;
    news.session +=
        news.up != contact->peer.up || (news.up && sessions != contact->published_sessions);
    contact->published_sessions = sessions;
    if (!always && news.session == contact->peer.session && news.full == contact->peer.full &&
        news.is_cut_off == contact->peer.is_cut_off && news.is_stuck == contact->peer.is_stuck)
        return;
    if (news.up != contact->peer.up)
        shard_log(rpc->shard, LOG_INFO, "rpc", "the node at %s is %s",
                  endpoint_address(&news.address).text, news.up ? "up" : describe_down(contact));
    for (uint32_t index = 1; index < rpc->shard->count; index++) {
        struct bulletin *bulletin = memory_allocate(sizeof *bulletin);
        *bulletin = (struct bulletin){{receive_bulletin}, rpc->node->shards[index], news};
        shard_send(rpc->shard, index, &bulletin->message);
    }
    apply(contact, &news);
}

void liveness_hear(struct contact *contact, struct slice beat)
{
    struct reader reader = reader_make(beat);
    /* It may have been forgotten after its greeting, and sends no other. */
    rpc_set_forgotten(&contact->peer, false);
    const bool was_heard = is_heard(contact);
    contact->heard_session = read_le64(&reader);
    contact->heard_flags = read_varint(&reader);
    struct node_report *report = &contact->peer.report;
    report->is_full = contact->heard_flags & BEAT_FULL;
    report->space.free_bytes = read_varint(&reader);
    report->space.total_bytes = read_varint(&reader);
    report->config_index = read_varint(&reader);
    contact->last_beat = contact->rpc->shard->now;
    if (!was_heard)
        send_beat(contact);
    liveness_publish(contact, false);
}

/* A closed connection is only a hint, but it usually means that the process is gone. */
void liveness_lose(struct contact *contact)
{
    contact->last_beat = 0;
    liveness_publish(contact, false);
}

struct lane_report {
    struct message message;
    struct rpc *rpc;
    struct uuid directory;
    bool connected;
};

static void receive_lane_report(struct shard *shard, struct message *message)
{
    (void)shard;
    struct lane_report *report = CONTAINER_OF(message, struct lane_report, message);
    struct contact *contact = rpc_contact(report->rpc, report->directory);
    contact->connected_count += report->connected ? 1 : -1;
    contact->changes++;
    send_beat(contact);
    liveness_publish(contact, false);
    memory_free(report);
}

void liveness_note_lane(struct contact *contact, bool connected)
{
    const struct rpc *rpc = contact->rpc;
    if (rpc->scope.cancelled)
        return;
    struct lane_report *report = memory_allocate(sizeof *report);
    *report = (struct lane_report){
        {receive_lane_report}, rpc->node->shards[0], contact->peer.directory, connected};
    shard_send(rpc->shard, 0, &report->message);
}

static void receive_checkup_back(struct shard *shard, struct message *message)
{
    struct checkup *checkup = CONTAINER_OF(message, struct checkup, message);
    checkup->away = false;
    checkup->report = checkup->health.report;
    PROBE(shard, !checkup->health.responsive, "disk found hung");
    if (checkup->health.responsive)
        checkup->last_responsive = shard->now;
}

static void receive_checkup(struct shard *shard, struct message *message)
{
    struct checkup *checkup = CONTAINER_OF(message, struct checkup, message);
    checkup->health = checkup->node->health(checkup->node->context, shard);
    message->receive = receive_checkup_back;
    shard_send(shard, 0, message);
}

static void on_beat(struct timer *timer)
{
    struct rpc *rpc = CONTAINER_OF(timer, struct rpc, beat);
    for (uint32_t index = 0; index < rpc->shard->count && rpc->contacts.count > 0; index++) {
        struct checkup *checkup = &rpc->checkups[index];
        if (checkup->away)
            continue;
        checkup->away = true;
        checkup->message.receive = receive_checkup;
        shard_send(rpc->shard, index, &checkup->message);
    }
    VECTOR_FOR_EACH (contact, &rpc->contacts) {
        if ((*contact)->peer.is_forgotten && !(*contact)->peer.up)
            continue;
        send_beat(*contact);
        liveness_publish(*contact, false);
    }
    timer_set(rpc->shard, timer, rpc->shard->now + rpc->node->beat_interval);
}

void liveness_start(struct rpc *rpc)
{
    rpc->boot = shard_random(rpc->shard);
    rpc->checkups = NEW_ARRAY(struct checkup, rpc->shard->count);
    for (uint32_t index = 0; index < rpc->shard->count; index++)
        rpc->checkups[index] =
            (struct checkup){.node = rpc->node, .last_responsive = rpc->shard->now};
    rpc->beat.fire = on_beat;
    timer_set(rpc->shard, &rpc->beat, rpc->shard->now);
}

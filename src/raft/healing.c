/* Replaces damaged entries with copies from other members. An index and a term name one entry in
 * every log, so any member's copy will do, and no leader is needed. */
#include <inttypes.h>

#include "src/raft/driver.h"
#include "src/reactor/probe.h"
#include "src/storage/log_repair.h"

#define REPAIR_MAX_SIZE MIB
#define REPLY_TIMEOUT SECOND
#define RETRY_MIN_DELAY (100 * MILLISECOND)
#define RETRY_MAX_DELAY (5 * SECOND)
#define REPORT_INTERVAL (10 * SECOND)

enum {
    /* Damage beyond this is found again later. */
    KNOWN_DAMAGE_MAX = 32
};

struct damage {
    uint64_t index;
    enum discarding discarding;
};

/* Of asking for copies, from the least hopeful up. */
enum outcome {
    NO_COPY,
    UNANSWERED,
    HELPED,
};

struct healing {
    VECTOR(struct damage) damages;
    bool is_running;
    int64_t next_report;
    /* The request in flight, and its reply. */
    uint64_t asked_index;
    struct raft_id asked;
    struct raft_message reply;
    struct reader rest;
    struct buffer *buffer;
    struct condition answered;
};

void healing_free(struct replica *replica)
{
    if (replica->healing != NULL)
        VECTOR_FREE(&replica->healing->damages);
    memory_free(replica->healing);
}

bool healing_is_running(const struct replica *replica)
{
    return replica->healing != NULL && replica->healing->is_running;
}

/* Were it to lead, it could neither commit such an entry nor drop it. */
bool healing_bars_leading(const struct replica *replica)
{
    if (replica->healing == NULL || raft_is_sole_voter(&replica->core))
        return false;
    VECTOR_FOR_EACH (damage, &replica->healing->damages)
        if (damage->index > replica->core.commit_index)
            return true;
    return false;
}

struct service {
    struct replica *replica;
    struct raft_message request;
};

static bool holds(const struct replica *replica, uint64_t index, uint64_t term)
{
    const struct raft_view view = replica_view(replica);
    return raft_term_at(&view, index) == term;
}

static void serve(struct fiber *fiber, void *argument)
{
    const struct service service = *(struct service *)argument;
    memory_free(argument);
    struct replica *replica = service.replica;
    struct raft_message reply = service.request;
    AUTO(parcel_free) struct parcel parcel = {0};
    struct error error;
    enum status status = STATUS_NOT_FOUND;
    if (holds(replica, reply.index, reply.entry_term))
        status = parcel_fill(fiber, replica->log, reply.index, reply.count, REPAIR_MAX_SIZE,
                             &parcel, &error);
    if (status == STATUS_CORRUPT)
        replica_note_damage(replica, &error);
    semaphore_release(&replica->host->repairs);
    /* To say that there is no copy would let the other discard what may be readable here later. */
    if (status == STATUS_IO && parcel.count == 0)
        return;
    reply.kind = RAFT_REPAIR;
    reply.count = parcel.count;
    /* A truncation meanwhile may have put other entries there. */
    if (parcel.count > 0 && holds(replica, reply.index + parcel.count - 1, reply.entry_term) &&
        holds(replica, reply.index, reply.entry_term))
        replica_send(replica, &reply, writer_slice(&parcel.headers), &parcel.payloads);
    else
        replica_send(replica, &(struct raft_message){RAFT_REPAIR, reply.peer, .index = reply.index},
                     SLICE_NULL, NULL);
}

static void receive_request(struct replica *replica, const struct raft_message *request)
{
    const struct raft_view view = replica_view(replica);
    if (request->index < view.start_index && !replica->is_behind) {
        replica_send_snapshot(
            replica, &(struct raft_message){
                         RAFT_REPAIR_SNAPSHOT, request->peer, .index = view.start_index - 1,
                         .index_term = raft_term_at(&view, view.start_index - 1)});
    } else if (replica->host->repairs.available > 0) {
        replica->host->repairs.available--;
        struct service *service = NEW(struct service);
        *service = (struct service){replica, *request};
        fiber_spawn(&replica->scope, serve, service);
    }
}

void healing_receive(struct replica *replica, const struct raft_message *message,
                     struct reader rest, struct buffer *buffer)
{
    struct healing *healing = replica->healing;
    if (message->kind == RAFT_REPAIR_REQUEST) {
        receive_request(replica, message);
        return;
    }
    if (healing == NULL || healing->asked_index == 0 ||
        !raft_id_equal(message->peer, healing->asked) ||
        (message->kind == RAFT_REPAIR ? message->index != healing->asked_index
                                      : message->index < healing->asked_index))
        return;
    healing->asked_index = 0;
    healing->reply = *message;
    healing->rest = rest;
    healing->buffer = buffer_retain(buffer);
    condition_broadcast(&healing->answered);
}

/* Makes the replica busy, so that its log stands still. False when it is stopping. */
static bool take_log(struct fiber *fiber, struct replica *replica)
{
    while (replica->is_busy && !replica->has_resigned)
        condition_wait(fiber, &replica->changed);
    if (replica->has_resigned)
        return false;
    replica->is_busy = true;
    return true;
}

static bool write_copies(struct fiber *fiber, struct replica *replica, struct log_gap *gap)
{
    const struct raft_message *reply = &replica->healing->reply;
    struct arrivals arrivals;
    if (reply->count == 0 ||
        !arrivals_open(&arrivals, replica->healing->rest, reply->index, reply->entry_term,
                       reply->count) ||
        !holds(replica, reply->index, reply->entry_term) ||
        !holds(replica, reply->index + reply->count - 1, reply->entry_term))
        return false;
    const struct slice payloads = slice_make(arrivals.payloads.next, arrivals.payloads.left);
    struct log_entry *entries = NEW_ARRAY(struct log_entry, arrivals.entry_count);
    for (size_t number = 0; number < arrivals.entry_count; number++)
        entries[number] = arrivals_next(&arrivals, &(struct slice){0});
    const enum status status =
        log_repair(fiber, replica->log, gap, entries, arrivals.entry_count, payloads, NULL);
    memory_free(entries);
    PROBE(replica->host->shard, status == STATUS_OK, "damage healed from a peer");
    if (status == STATUS_NOT_FOUND)
        gap->end.index = gap->start.index;
    return status == STATUS_OK || status == STATUS_NOT_FOUND;
}

static void rebuild(struct fiber *fiber, struct replica *replica)
{
    struct error error;
    if (replica_rebuild(fiber, replica, &error) != STATUS_OK)
        shard_log(replica->host->shard, LOG_ERROR, "raft", "group %" PRIu64 ": %s", replica->group,
                  error.message);
}

/* The peer has trimmed the entries, so its state stands in for them. */
static bool adopt_snapshot(struct fiber *fiber, struct replica *replica, struct log_gap *gap)
{
    struct healing *healing = replica->healing;
    const uint64_t index = healing->reply.index;
    if (!snapshot_is_readable(healing->rest) || !take_log(fiber, replica))
        return false;
    if (log_durable_index(replica->log) < index || index < log_start(replica->log).index ||
        !holds(replica, index, healing->reply.index_term)) {
        replica_set_busy(replica, false);
        return false;
    }
    PROBE(replica->host->shard, true, "damage replaced by a snapshot");
    replica_step(replica, &(struct raft_event){RAFT_RESIGN}, NULL);
    const struct log_point start = {index + 1, read_zigzag(&healing->rest)};
    log_attach_behind(replica->log, &replica->owner);
    replica->is_behind = true;
    if (log_supersede(fiber, replica->log, start, read_bytes(&healing->rest, healing->rest.left),
                      NULL) == STATUS_OK) {
        replica->core.commit_index = MAX(replica->core.commit_index, index);
        rebuild(fiber, replica);
    }
    replica_set_busy(replica, false);
    /* What is left of the gap is found anew. */
    gap->end.index = gap->start.index;
    return true;
}

static enum outcome ask(struct fiber *fiber, struct replica *replica, struct raft_id member,
                        struct log_gap *gap)
{
    struct healing *healing = replica->healing;
    const struct peer *peer = rpc_find_peer(replica->host->rpc, member.directory);
    if (uuid_equal(member.directory, replica->core.self.directory))
        return NO_COPY;
    if (peer == NULL || !peer->up)
        return UNANSWERED;
    const struct raft_view view = replica_view(replica);
    const struct raft_message request = {RAFT_REPAIR_REQUEST, member, .index = gap->start.index,
                                         .entry_term = raft_term_at(&view, gap->start.index),
                                         .count = gap->end.index - gap->start.index};
    /* The copies may undo what the mark stands for. */
    replica->mark = 0;
    healing->asked = member;
    healing->asked_index = request.index;
    replica_send(replica, &request, SLICE_NULL, NULL);
    const int64_t deadline = view.now + REPLY_TIMEOUT;
    while (healing->buffer == NULL && !fiber_is_cancelled(fiber) &&
           replica->host->shard->now < deadline)
        condition_wait_until(fiber, &healing->answered, deadline);
    healing->asked_index = 0;
    if (healing->buffer == NULL)
        return UNANSWERED;
    const bool has_none = healing->reply.kind == RAFT_REPAIR && healing->reply.count == 0;
    const bool helped = healing->reply.kind == RAFT_REPAIR ? write_copies(fiber, replica, gap)
                                                           : adopt_snapshot(fiber, replica, gap);
    buffer_release(healing->buffer);
    healing->buffer = NULL;
    return helped ? HELPED : has_none ? NO_COPY : UNANSWERED;
}

static void add_once(struct raft_configuration *members, struct raft_id member)
{
    if (configuration_find(members, member) == NULL)
        VECTOR_PUSH(&members->members, (struct raft_member){member});
}

/* With the members that a damaged configuration may fail to name. */
static struct raft_configuration likely_members(const struct replica *replica)
{
    struct raft_configuration members = configuration_clone(&VECTOR_LAST(&replica->configurations));
    VECTOR_FOR_EACH (member, &replica->target.members)
        add_once(&members, member->id);
    if (replica->core.has_leader)
        add_once(&members, replica->core.leader);
    /* A sole voter hears from no leader. */
    if (replica->methods->is_on_every_node && raft_is_sole_voter(&replica->core))
        for (size_t number = 0; number < rpc_peer_count(replica->host->rpc); number++) {
            const struct peer *peer = rpc_peer(replica->host->rpc, number);
            if (peer->up)
                add_once(&members, (struct raft_id){peer->directory});
        }
    return members;
}

static enum outcome ask_everyone(struct fiber *fiber, struct replica *replica, struct log_gap *gap)
{
    AUTO(configuration_free) struct raft_configuration members = likely_members(replica);
    enum outcome best = NO_COPY;
    for (size_t number = 0; number < members.members.count && best != HELPED; number++) {
        const enum outcome outcome = ask(fiber, replica, members.members.items[number].id, gap);
        best = MAX(best, outcome);
    }
    return best;
}

/* False when it is stuck at the gap's start. Otherwise the gap ends where to inspect again. */
static bool close_gap(struct fiber *fiber, struct replica *replica, struct log_gap *gap,
                      enum discarding discarding)
{
    /* Copies move the gap's start without its offset, which discarding needs. */
    for (bool has_copied = false; gap->start.index < gap->end.index;) {
        const enum outcome outcome = ask_everyone(fiber, replica, gap);
        has_copied |= outcome == HELPED;
        if (outcome == HELPED)
            continue;
        if (discarding < (outcome == NO_COPY ? DISCARD_UNIQUE : DISCARD_REGARDLESS) ||
            fiber_is_cancelled(fiber))
            return false;
        /* A peer may have the very next entry. */
        const uint64_t most = replica_is_alone(replica) ? UINT64_MAX : 1;
        const enum status status =
            has_copied ? STATUS_NOT_FOUND : log_discard(fiber, replica->log, gap, most, NULL);
        if (status == STATUS_NOT_FOUND)
            gap->end.index = gap->start.index;
        else if (status != STATUS_OK)
            return false;
        else if (gap->start.index == gap->end.index)
            shard_log(replica->host->shard, LOG_WARN, "raft",
                      "group %" PRIu64 " has discarded the offsets %" PRId64 " up to %" PRId64,
                      replica->group, gap->start.offset, gap->end.offset);
    }
    return true;
}

/* Heals up to the first entry that can be read. False when it is stuck at the damage's index. */
static bool heal(struct fiber *fiber, struct replica *replica, struct damage *damage)
{
    while (!fiber_is_cancelled(fiber)) {
        struct log_gap gap;
        const enum status status = log_inspect(fiber, replica->log, damage->index, &gap, NULL);
        if (status != STATUS_CORRUPT)
            return status != STATUS_IO;
        if (!close_gap(fiber, replica, &gap, damage->discarding)) {
            damage->index = MAX(damage->index, gap.start.index);
            return false;
        }
        damage->index = gap.end.index;
    }
    return false;
}

/* Leave to discard holds for one try. */
static void try_each(struct fiber *fiber, struct replica *replica)
{
    struct healing *healing = replica->healing;
    for (size_t number = healing->damages.count; number-- > 0;) {
        struct damage damage = healing->damages.items[number];
        healing->damages.items[number].discarding = DISCARD_NOTHING;
        if (heal(fiber, replica, &damage))
            VECTOR_REMOVE(&healing->damages, number, 1);
        else
            healing->damages.items[number].index = damage.index;
    }
}

static void keep_healing(struct fiber *fiber, void *argument)
{
    struct replica *replica = argument;
    struct healing *healing = replica->healing;
    for (int64_t delay = RETRY_MIN_DELAY;
         (healing->damages.count > 0 || replica->is_behind) && fiber_sleep(fiber, delay);) {
        const size_t count_before = healing->damages.count;
        try_each(fiber, replica);
        const bool has_healed = healing->damages.count < count_before;
        delay = has_healed ? RETRY_MIN_DELAY : MIN(2 * delay, RETRY_MAX_DELAY);
        if (healing_bars_leading(replica))
            replica_step(replica, &(struct raft_event){RAFT_RESIGN}, NULL);
        if ((has_healed || healing->damages.count == 0) && take_log(fiber, replica)) {
            if (has_healed)
                shard_log(replica->host->shard, LOG_INFO, "raft",
                          "group %" PRIu64 " has healed damage", replica->group);
            if (replica->is_behind)
                rebuild(fiber, replica);
            replica_set_busy(replica, false);
        }
    }
    healing->is_running = false;
}

static struct healing *healing_of(struct replica *replica)
{
    if (replica->healing == NULL)
        replica->healing = NEW(struct healing);
    return replica->healing;
}

void healing_begin(struct replica *replica)
{
    if (!healing_of(replica)->is_running)
        fiber_spawn(&replica->scope, keep_healing, replica);
    replica->healing->is_running = true;
}

void replica_note_damage(struct replica *replica, const struct error *damage)
{
    struct healing *healing = healing_of(replica);
    const struct shard *shard = replica->host->shard;
    const uint64_t index = log_damaged_index(replica->log);
    const bool is_alone = replica_is_alone(replica);
    if (shard->now >= healing->next_report) {
        healing->next_report = shard->now + REPORT_INTERVAL;
        shard_log(shard, LOG_ERROR, "raft", "%s%s", damage->message,
                  !is_alone ? " here; asking the other replicas" : "");
    }
    bool is_known = false;
    VECTOR_FOR_EACH (known, &healing->damages)
        is_known |= known->index == index;
    if (!is_known && healing->damages.count < KNOWN_DAMAGE_MAX)
        VECTOR_PUSH(&healing->damages, (struct damage){index});
    if (!is_alone)
        healing_begin(replica);
}

size_t replica_damage_count(const struct replica *replica)
{
    size_t count = 0;
    if (replica->healing != NULL)
        VECTOR_FOR_EACH (damage, &replica->healing->damages)
            count += healing_is_running(replica) || damage->index >= log_start(replica->log).index;
    return count;
}

void replica_discard_damage(struct replica *replica, enum discarding discarding)
{
    if (replica_damage_count(replica) == 0)
        return;
    VECTOR_FOR_EACH (damage, &replica->healing->damages)
        damage->discarding = discarding;
    healing_begin(replica);
}

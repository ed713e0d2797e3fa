#include "sim/checkers/consensus.h"

#include <inttypes.h>

#include "src/storage/log_repair.h"

/* One look at one replica. */
struct look {
    struct consensus *consensus;
    struct model *model;
    struct group_state *group;
    struct member_state *member;
    const struct replica *replica;
};

#define RULE(look, condition, format, ...)                                                         \
    REQUIRE((look).model, condition, "%s on node%d " format, (look).group->name,                   \
            (look).member->node, __VA_ARGS__)
#define TELL(look, format, ...)                                                                    \
    sim_trace((look).model->world, "%s (group %" PRIu64 ") on node%d " format, (look).group->name, \
              (look).group->number, (look).member->node, __VA_ARGS__)

void consensus_free(struct consensus *consensus)
{
    VECTOR_FOR_EACH (slot, &consensus->groups) {
        struct group_state *group = *slot;
        VECTOR_FOR_EACH (member, &group->members) {
            VECTOR_FREE(&(*member)->terms);
            memory_free(*member);
        }
        VECTOR_FREE(&group->members);
        VECTOR_FREE(&group->leaders);
        VECTOR_FREE(&group->committed_terms);
        VECTOR_FREE(&group->configuration.members);
        memory_free(group);
    }
    VECTOR_FREE(&consensus->groups);
    VECTOR_FREE(&consensus->images);
}

struct group_state *consensus_group(struct consensus *consensus, uint64_t number)
{
    while (consensus->groups.count <= number) {
        struct group_state *group = NEW(struct group_state);
        group->number = consensus->groups.count;
        group->exists = group->number == CONTROLLER_GROUP;
        group->nodes = group->exists ? UINT32_MAX : 0;
        (void)snprintf(group->name, sizeof group->name, "%s%s",
                       consensus->model->is_second ? "peer " : "",
                       group->exists ? "controller" : "unnamed");
        VECTOR_PUSH(&consensus->groups, group);
    }
    return consensus->groups.items[number];
}

struct member_state *group_find_member(const struct group_state *group, struct raft_id id)
{
    VECTOR_FOR_EACH (member, &group->members)
        if (raft_id_equal((*member)->id, id))
            return *member;
    return NULL;
}

static uint64_t term_at(const term_starts *terms, uint64_t index)
{
    const size_t begun = VECTOR_COUNT_WHILE(terms, term, term->index <= index);
    return begun > 0 ? terms->items[begun - 1].term : 0;
}

uint64_t group_committed_term(const struct group_state *group, uint64_t index)
{
    return term_at(&group->committed_terms, index);
}

bool member_holds(const struct group_state *group, const struct member_state *member,
                  uint64_t index)
{
    return index < member->start_index ||
           (index <= MIN(member->durable_index, group->commit_index) &&
            term_at(&member->terms, index) == term_at(&group->committed_terms, index));
}

static uint64_t held_index(const struct group_state *group, const struct member_state *member)
{
    uint64_t index = MIN(member->durable_index, group->commit_index);
    while (index > 0 && !member_holds(group, member, index))
        index--;
    return index;
}

static void notice(struct look look, enum moment moment)
{
    look.consensus->noticed(look.consensus->context, look.member->node, moment);
}

static void follow_sealing(struct member_state *member, bool was_cut)
{
    member->sealed_index = MIN(member->sealed_index, member->durable_index);
    if (!was_cut && member->durable_index <= member->sealing_end)
        return;
    if (!was_cut)
        member->sealed_index = MAX(member->sealed_index, member->sealing_index);
    member->sealing_index = member->durable_index;
    member->sealing_end = member->last_index;
}

/* One turn may commit a term's entries and trim them, so the terms before the first are kept. */
static size_t count_trimmed_terms(const struct member_state *member, const struct log_term *first)
{
    const size_t count = VECTOR_COUNT_WHILE(&member->terms, term, term->term < first->term);
    const bool is_same_log = count < member->terms.count &&
                             member->terms.items[count].term == first->term &&
                             member->terms.items[count].index == first->start.index;
    return is_same_log ? count : 0;
}

static void look_at_log(struct look look)
{
    struct member_state *member = look.member;
    const struct log *log = look.replica->log;
    const uint64_t held = held_index(look.group, member);
    const uint64_t last_index = log_end(log).index - 1;
    const bool was_cut = last_index < member->last_index;
    if (was_cut) {
        TELL(look, "cuts its log from %" PRIu64 " to %" PRIu64, member->last_index, last_index);
        notice(look, MOMENT_TRUNCATION);
    }
    member->start_index = log_start(log).index;
    member->last_index = last_index;
    member->durable_index = log_durable_index(log);
    member->end_offset = log_end(log).offset;
    size_t count = 0;
    const struct log_term *terms = log_terms(log, &count);
    member->terms.count = count > 0 ? count_trimmed_terms(member, terms) : 0;
    for (size_t number = 0; number < count; number++)
        VECTOR_PUSH(&member->terms,
                    (struct term_start){terms[number].term, terms[number].start.index});
    follow_sealing(member, was_cut || !member->is_running);
    RULE(look, !look.group->exists || member_holds(look.group, member, held),
         "has lost entry %" PRIu64 ", which is committed and which it had flushed", held);
}

static void look_at_vote(struct look look)
{
    struct member_state *member = look.member;
    const struct raft_core *core = &look.replica->core;
    const struct uuid choice = core->voted_for.directory;
    const bool is_free = uuid_is_zero(member->promise.candidate);
    RULE(look,
         !look.group->exists || core->term > member->promise.term ||
             (core->term == member->promise.term &&
              (is_free || uuid_equal(choice, member->promise.candidate))),
         "has forgotten its vote in term %" PRIu64, member->promise.term);
    const uint64_t saved_commit_index = log_vote(look.replica->log).commit_index;
    if (core->term != member->term || !uuid_equal(choice, member->voted_for)) {
        member->commit_index_at_vote = saved_commit_index;
        if (!uuid_is_zero(choice) && member->is_running)
            notice(look, MOMENT_VOTE);
    }
    member->has_saved_vote_again = saved_commit_index > member->commit_index_at_vote;
    member->term = core->term;
    member->voted_for = choice;
    member->saved_vote = log_vote(look.replica->log);
    member->vote_round = log_vote_round(look.replica->log);
    if (log_vote_is_durable(look.replica->log))
        member->promise = member->saved_vote;
}

typedef bool member_test(struct look look, const struct member_state *voter);

static bool holds_for_majority(struct look look, const struct raft_configuration *configuration,
                               member_test *test)
{
    int lead = 0;
    VECTOR_FOR_EACH (member, &configuration->members) {
        const struct member_state *voter = group_find_member(look.group, member->id);
        if (member->votes)
            lead += voter != NULL && test(look, voter) ? 1 : -1;
    }
    return lead > 0;
}

static bool may_have_elected(struct look look, const struct member_state *voter)
{
    return voter->term > look.member->term ||
           (voter->term == look.member->term && voter->has_saved_vote_again) ||
           (voter->promise.term == look.member->term &&
            uuid_equal(voter->promise.candidate, look.member->id.directory));
}

static void check_election(struct look look)
{
    struct group_state *group = look.group;
    const struct member_state *member = look.member;
    const uint64_t term = member->term;
    VECTOR_FOR_EACH (leader, &group->leaders)
        RULE(look, leader->term != term, "leads term %" PRIu64 ", which node%d has led", term,
             leader->member->node);
    VECTOR_PUSH(&group->leaders, (struct term_leader){term, look.member});
    TELL(look, "leads term %" PRIu64 ", with entries up to %" PRIu64, term, member->last_index);
    RULE(look,
         holds_for_majority(look, &VECTOR_LAST(&look.replica->configurations), may_have_elected),
         "leads term %" PRIu64 " without the flushed votes of a majority", term);
    const uint64_t committed_term = term_at(&group->committed_terms, group->commit_index);
    RULE(look,
         term < committed_term || group->commit_index < member->start_index ||
             (member->last_index >= group->commit_index &&
              term_at(&member->terms, group->commit_index) == committed_term),
         "leads without the committed entry %" PRIu64, group->commit_index);
    if (group->partition != NULL) {
        const int32_t epoch = (int32_t)term - 1;
        struct leadership *leadership = &group->partition->leadership;
        VECTOR_INSERT(&leadership->leaders,
                      VECTOR_COUNT_WHILE(&leadership->leaders, other, other->epoch < epoch),
                      (struct epoch_leader){epoch, member->node});
        group->partition->start_changes++;
    }
    notice(look, MOMENT_ELECTION);
}

static struct leadership *leadership_of(struct model *model, const struct group_state *group)
{
    return group->partition != NULL ? &group->partition->leadership : &model->coordinators;
}

static void depose_others(struct look look)
{
    struct group_state *group = look.group;
    struct leadership *leadership = leadership_of(look.model, group);
    group->server = (struct term_leader){look.member->term, look.member};
    VECTOR_FOR_EACH (slot, &group->members) {
        struct member_state *other = *slot;
        if (other->role != RAFT_LEADER || other->term >= look.member->term ||
            other->deposition > 0 || group->number == CONTROLLER_GROUP)
            continue;
        struct deposition deposition = {other->node, sim_now(look.model->world), TIME_NEVER};
        if (group->partition != NULL)
            deposition.bounds = group->partition->bounds;
        VECTOR_PUSH(&leadership->depositions, deposition);
        other->deposition = leadership->depositions.count;
    }
}

static void end_leadership(struct model *model, const struct group_state *group,
                           struct member_state *member)
{
    if (member->deposition > 0)
        leadership_of(model, group)->depositions.items[member->deposition - 1].until =
            sim_now(model->world);
    member->deposition = 0;
    member->role = RAFT_FOLLOWER;
}

static void look_at_role(struct look look, uint64_t term_before)
{
    struct member_state *member = look.member;
    const struct replica *replica = look.replica;
    if (member->role == RAFT_LEADER &&
        (replica->core.role != RAFT_LEADER || member->term != term_before)) {
        TELL(look, "stops leading term %" PRIu64, term_before);
        end_leadership(look.model, look.group, member);
    }
    if (replica->core.role == RAFT_LEADER && member->role != RAFT_LEADER)
        check_election(look);
    member->role = replica->core.role;
    if (replica_is_leader(replica) && member->term > look.group->server.term)
        depose_others(look);
}

static bool was_closed(const struct consensus *consensus, const struct member_state *member)
{
    return member->is_running && member->turn < consensus->turns[member->node][member->shard];
}

/* One that was closed may have flushed more in its last turn. */
static bool holds_commit(struct look look, const struct member_state *voter)
{
    return was_closed(look.consensus, voter) ||
           member_holds(look.group, voter, look.group->commit_index);
}

static void check_new_commit(struct look look, uint64_t index)
{
    struct group_state *group = look.group;
    VECTOR_FOR_EACH (term, &look.member->terms)
        if (term->index <= index && term->term > term_at(&group->committed_terms, UINT64_MAX))
            VECTOR_PUSH(&group->committed_terms, *term);
    group->commit_index = index;
    bool is_safe = holds_for_majority(look, &group->configuration, holds_commit);
    VECTOR_FOR_EACH (configuration, &look.replica->configurations)
        is_safe |= holds_for_majority(look, configuration, holds_commit);
    RULE(look, is_safe, "commits entry %" PRIu64 " before a majority has flushed it", index);
    RULE(look,
         look.replica->core.role != RAFT_LEADER ||
             term_at(&look.member->terms, index) == look.member->term,
         "commits entry %" PRIu64 ", of an older term, by counting its copies", index);
}

static void look_at_commit(struct look look)
{
    struct group_state *group = look.group;
    struct member_state *member = look.member;
    member->commit_index = look.replica->core.commit_index;
    const uint64_t index = MIN(member->commit_index, member->last_index);
    const uint64_t shared = MIN(index, group->commit_index);
    RULE(look,
         shared < member->start_index ||
             term_at(&member->terms, shared) == term_at(&group->committed_terms, shared),
         "has committed another entry %" PRIu64 " than its peers", shared);
    if (index > group->commit_index)
        check_new_commit(look, index);
    if (group->partition != NULL)
        model_note_commit(look.model, group->partition, look.replica->committed.offset);
}

static void look_at_configuration(struct look look)
{
    struct group_state *group = look.group;
    const struct raft_configuration *committed = look.replica->configurations.items;
    const uint64_t newest_index = VECTOR_LAST(&look.replica->configurations).index;
    if (newest_index > look.member->configuration_index && look.member->is_running)
        notice(look, MOMENT_MEMBERSHIP);
    look.member->configuration_index = newest_index;
    if (committed->index <= group->configuration.index && group->configuration.members.count > 0)
        return;
    group->configuration.index = committed->index;
    group->configuration.members.count = 0;
    size_t voters = 0;
    VECTOR_FOR_EACH (member, &committed->members) {
        VECTOR_PUSH(&group->configuration.members, *member);
        voters += member->votes;
    }
    TELL(look, "has %zu voters and %zu learners from entry %" PRIu64, voters,
         committed->members.count - voters, committed->index);
    if (group->partition != NULL)
        group->partition->start_changes += 2;
}

/* Its log shows a snapshot that a crash may still take back. */
static bool is_restoring(struct look look)
{
    const struct log *log = look.replica->log;
    return look.member->is_running && look.replica->is_behind && log_segment_count(log) == 0 &&
           log_start(log).index != look.member->start_index;
}

static bool is_unchanged(struct look look)
{
    const struct member_state *member = look.member;
    const struct replica *replica = look.replica;
    const struct raft_core *core = &replica->core;
    return member->is_running && member->term == core->term && member->role == core->role &&
           member->serves == replica_is_leader(replica) && core->role != RAFT_CANDIDATE &&
           member->promise.term == core->term && member->commit_index == core->commit_index &&
           uuid_equal(member->promise.candidate, core->voted_for.directory) &&
           member->durable_index == log_durable_index(replica->log) &&
           member->last_index + 1 == log_end(replica->log).index &&
           member->start_index == log_start(replica->log).index;
}

static void look_at(struct consensus *consensus, int32_t node, uint32_t shard,
                    const struct replica *replica)
{
    /* It has yet to load its state. */
    if (replica == NULL || replica->configurations.count == 0)
        return;
    struct look look = {consensus, consensus->model, consensus_group(consensus, replica->group),
                        .replica = replica};
    look.member = group_find_member(look.group, replica->core.self);
    if (look.member == NULL) {
        look.member = NEW(struct member_state);
        *look.member = (struct member_state){replica->core.self, node, .start_index = 1};
        VECTOR_PUSH(&look.group->members, look.member);
    }
    look.member->shard = shard;
    look.member->turn = consensus->turns[node][shard];
    RULE(look,
         look.member->may_be_damaged || has_node(consensus->failed_readers, node) ||
             log_damaged_index(replica->log) == 0 || !look.group->exists ||
             !has_node(look.group->nodes, node),
         "cannot read entry %" PRIu64 ", which no fault has harmed",
         log_damaged_index(replica->log));
    if (is_unchanged(look))
        return;
    const uint64_t term_before = look.member->term;
    const bool has_log = !is_restoring(look);
    if (has_log)
        look_at_log(look);
    look_at_vote(look);
    look_at_role(look, term_before);
    if (has_log)
        look_at_commit(look);
    look_at_configuration(look);
    look.member->serves = replica_is_leader(replica);
    look.member->is_running = true;
}

static void miss_closed_leaders(struct consensus *consensus)
{
    VECTOR_FOR_EACH (group, &consensus->groups) {
        struct model_partition *partition = (*group)->partition;
        VECTOR_FOR_EACH (member, &(*group)->members) {
            if ((*member)->role != RAFT_LEADER || !was_closed(consensus, *member))
                continue;
            end_leadership(consensus->model, *group, *member);
            if (partition != NULL)
                partition->unseen_end = MAX(partition->unseen_end, (*member)->end_offset);
        }
    }
}

/* A vote may become durable, and be sent, in the very turn in which its replica is closed. */
static void note_last_votes(struct consensus *consensus, int32_t node,
                            const struct cluster *cluster)
{
    VECTOR_FOR_EACH (group, &consensus->groups) {
        VECTOR_FOR_EACH (slot, &(*group)->members) {
            struct member_state *member = *slot;
            if (member->node == node && member->shard == cluster->shard->index &&
                member->is_running && member->turn + 1 == consensus->turns[node][member->shard] &&
                store_round_is_durable(cluster->store, member->vote_round))
                member->promise = member->saved_vote;
        }
    }
}

static void look_at_transactions(struct consensus *consensus, int32_t node,
                                 const struct partition *partition)
{
    const struct transactions *transactions = &partition->transactions;
    const struct replica *replica = &partition->replica;
    if (transactions->unstable.first == NULL || replica->is_busy || replica->is_behind)
        return;
    const struct unstable_transaction *begun =
        LIST_LAST(&transactions->unstable, struct unstable_transaction, link);
    const struct unstable_transaction *ended =
        LIST_LAST(&transactions->ended, struct unstable_transaction, ended);
    const uint64_t index = MAX(begun->first_index, ended != NULL ? ended->marker_index : 0);
    REQUIRE(consensus->model, index < log_end(replica->log).index,
            "%s on node%d has a transaction that rests on entry %" PRIu64 ", which its log lacks",
            consensus_group(consensus, partition->group)->name, node, index);
}

void consensus_observe(struct consensus *consensus, int32_t node, const struct cluster *cluster)
{
    const uint32_t shard = cluster->shard->index;
    REQUIRE(consensus->model,
            uuid_is_zero(consensus->cluster) ||
                uuid_equal(consensus->cluster, cluster->node->cluster),
            "node%d has founded a second cluster", node);
    consensus->directories[node] = cluster->node->directory;
    consensus->turns[node][shard]++;
    check_image(consensus, node, cluster->image);
    uint64_t group_sum = 0;
    if (shard == 0) {
        /* A removed node is told so before any shard has this image. */
        check_image(consensus, node, cluster_applied_image(cluster));
        const struct replica *controller = cluster_controller_replica(cluster);
        look_at(consensus, node, shard, controller);
        group_sum += controller != NULL ? 1 : 0;
        if (consensus_group(consensus, CONTROLLER_GROUP)->leaders.count > 0)
            consensus->cluster = cluster->node->cluster;
    }
    for (const struct partition *partition = cluster_next_partition(cluster, NULL);
         partition != NULL; partition = cluster_next_partition(cluster, partition)) {
        look_at(consensus, node, shard, &partition->replica);
        look_at_transactions(consensus, node, partition);
        group_sum += random_next(&(struct random){partition->group});
    }
    if (group_sum != consensus->group_sums[node][shard]) {
        miss_closed_leaders(consensus);
        note_last_votes(consensus, node, cluster);
    }
    consensus->group_sums[node][shard] = group_sum;
}

void consensus_note_exit(struct consensus *consensus, int32_t node, bool is_clean)
{
    consensus->image_indexes[node] = 0;
    VECTOR_FOR_EACH (group, &consensus->groups) {
        VECTOR_FOR_EACH (slot, &(*group)->members) {
            struct member_state *member = *slot;
            if (member->node != node || !member->is_running)
                continue;
            member->is_running = member->serves = false;
            end_leadership(consensus->model, *group, member);
            if (is_clean)
                member->sealed_index = member->durable_index;
            else if ((*group)->partition != NULL && member->last_index > member->durable_index)
                model_note_risk(consensus->model, (*group)->partition, member->end_offset);
        }
    }
}

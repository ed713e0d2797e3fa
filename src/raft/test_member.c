/* One member's driver and disk. */
#include <ctype.h>

#include "src/base/testing.h"
#include "src/raft/test_group.h"

struct full_view {
    struct raft_view view;
    struct log_term terms[TEST_LOG_MAX_SIZE];
};

static const struct raft_view *look(const struct test_member *member, struct full_view *full)
{
    full->view = (struct raft_view){
        .now = member->group->now,
        .random = &member->group->random,
        .start_index = member->start_index,
        .last_index = member->log.last_index,
        .durable_index = member->durable_index,
        .terms.items = full->terms,
        .vote_is_durable = member->vote_is_durable,
        .is_busy = member->job != 0,
        .is_unfit = member->is_unfit,
        .is_reluctant = member->is_reluctant,
        .caches_writes = member->caches_writes,
    };
    size_t *count = &full->view.terms.count;
    for (uint64_t index = MAX(member->start_index - 1, 1); index <= member->log.last_index;
         index++) {
        const uint64_t term = member->log.entries[index].term;
        if (*count == 0 || full->terms[*count - 1].term != term)
            full->terms[(*count)++] = (struct log_term){term, {index}};
    }
    return &full->view;
}

static struct raft_configuration expand(const struct test_configuration *brief)
{
    struct raft_configuration configuration = {.revision = brief->revision};
    for (const char *letter = brief->members; *letter != '\0'; letter++) {
        const struct raft_id id = {.directory = {{(uint8_t)toupper(*letter)}}};
        VECTOR_PUSH(&configuration.members, (struct raft_member){id, isupper(*letter) != 0});
    }
    return configuration;
}

static struct test_configuration abridge(const struct raft_configuration *configuration)
{
    struct test_configuration brief = {.revision = configuration->revision};
    char *letter = brief.members;
    VECTOR_FOR_EACH (each, &configuration->members)
        *letter++ = (char)(each->votes ? name_of(each->id) : tolower(name_of(each->id)));
    return brief;
}

static struct raft_configuration newest_configuration(const struct test_member *member)
{
    uint64_t index = member->log.last_index;
    while (member->log.entries[index].configuration.members[0] == '\0')
        index--;
    struct raft_configuration configuration = expand(&member->log.entries[index].configuration);
    configuration.index = index;
    return configuration;
}

static void adopt_configuration(struct test_member *member)
{
    AUTO(configuration_free) struct raft_configuration newest = newest_configuration(member);
    struct full_view view;
    raft_configure(&member->core, look(member, &view), &newest);
    VECTOR_FOR_EACH (progress, &member->core.members)
        progress->reachable =
            group_connects(member, group_member(member->group, name_of(progress->member.id)));
}

static void append(struct test_member *member, struct test_entry entry)
{
    assert_true(member->log.last_index + 1 < TEST_LOG_MAX_SIZE);
    member->log.entries[++member->log.last_index] = entry;
}

static void save_vote(struct test_member *member)
{
    const struct raft_core *core = &member->core;
    member->vote = (struct test_vote){core->term, core->voted_for.directory,
                                      MIN(core->commit_index, member->durable_index)};
    member->vote_is_durable = false;
}

static void take_entries(struct test_member *member, const struct test_log *log,
                         uint64_t first_index, uint64_t last_index)
{
    assert_int_equal(first_index, member->log.last_index + 1);
    for (uint64_t index = first_index; index <= last_index; index++)
        append(member, log->entries[index]);
    adopt_configuration(member);
}

static void start_job(struct test_member *member, unsigned job, const struct test_log *log,
                      uint64_t last_index)
{
    assert_true(last_index >= member->core.commit_index);
    member->job = job;
    member->job_log = *log;
    member->job_log.last_index = last_index;
    report(member, job == RAFT_INSTALL ? "installs a snapshot up to %u" : "truncates after %u",
           (unsigned)last_index);
}

void member_step(struct test_member *member, struct raft_event event, const struct test_log *log)
{
    struct raft_output output = {0};
    struct full_view view;
    raft_step(&member->core, look(member, &view), &event, &output);
    if (output.work & RAFT_SAVE_VOTE)
        save_vote(member);
    if (output.work & RAFT_OPEN_TERM)
        append(member, (struct test_entry){member->core.term});
    if (log != NULL && (output.work & RAFT_TAKE_ENTRIES))
        take_entries(member, log, output.index, event.message.index + event.message.count);
    report_changes(member);
    if (output.work & RAFT_TRUNCATE)
        start_job(member, RAFT_TRUNCATE, &member->log, output.index - 1);
    if (log != NULL && (output.work & RAFT_INSTALL))
        start_job(member, RAFT_INSTALL, log, event.message.index);
    VECTOR_FOR_EACH (message, &output.messages)
        group_send(member, message);
    VECTOR_FREE(&output.messages);
    group_check_safety(member);
}

static void notify(struct test_member *member, unsigned kind)
{
    member_step(member, (struct raft_event){.kind = kind}, NULL);
}

void member_start(struct test_member *member)
{
    assert_false(member->is_running);
    member->is_running = member->vote_is_durable = true;
    member->vote = member->durable_vote;
    member->log.entries[0].configuration = member->group->founders;
    member->core = (struct raft_core){
        .self = member_id(member),
        .term = member->vote.term,
        .voted_for = {member->vote.candidate, UINT64_MAX},
        .commit_index = MAX(member->start_index - 1, member->vote.commit_index),
        .deadline = TIME_NEVER,
    };
    member->reported =
        (struct raft_summary){.term = member->core.term, .commit_index = member->core.commit_index};
    adopt_configuration(member);
    notify(member, RAFT_STARTED);
}

void member_crash(struct test_member *member)
{
    raft_core_free(&member->core);
    member->is_running = false;
    member->log.last_index = member->durable_index;
    member->job = 0;
}

void member_propose(struct test_member *member, unsigned count)
{
    if (!raft_is_established(&member->core)) {
        report(member, "refuses");
        return;
    }
    for (; count > 0; count--)
        append(member, (struct test_entry){member->core.term});
}

bool member_flush(struct test_member *member)
{
    if (member->vote_is_durable && member->durable_index == member->log.last_index)
        return false;
    member->durable_vote = member->vote;
    member->vote_is_durable = true;
    member->durable_index = member->log.last_index;
    notify(member, RAFT_DURABLE);
    return true;
}

bool member_finish_job(struct test_member *member)
{
    if (member->job == 0)
        return false;
    member->log = member->job_log;
    member->durable_index = MIN(member->durable_index, member->log.last_index);
    if (member->job == RAFT_INSTALL) {
        member->durable_index = member->core.commit_index = member->log.last_index;
        member->start_index = member->log.last_index + 1;
    }
    member->job = 0;
    adopt_configuration(member);
    notify(member, RAFT_WORK_DONE);
    return true;
}

static void pursue_target(struct test_member *member)
{
    AUTO(configuration_free) struct raft_configuration current = newest_configuration(member);
    AUTO(configuration_free) struct raft_configuration target = expand(&member->target);
    if (!raft_is_established(&member->core) || current.index > member->core.commit_index)
        return;
    struct raft_plan plan = raft_plan(&member->core, &current, &target);
    if (plan.kind == RAFT_PLAN_CHANGE) {
        const struct test_configuration next = abridge(&plan.configuration);
        configuration_free(&plan.configuration);
        append(member, (struct test_entry){member->core.term, next});
        report(member, "changes the members to %s at %u", next.members,
               (unsigned)member->log.last_index);
        adopt_configuration(member);
    } else if (plan.kind == RAFT_PLAN_HAND_OVER) {
        member_step(member, (struct raft_event){RAFT_TRANSFER, .message.peer = plan.successor},
                    NULL);
    } else if (plan.kind == RAFT_PLAN_REACHED) {
        report(member, "has reached its target");
        member->target = (struct test_configuration){0};
    }
}

static void feed(struct test_member *member, struct raft_progress *follower)
{
    struct full_view full;
    const struct raft_view *view = look(member, &full);
    while (raft_wants_entries(&member->core, view, follower)) {
        const uint64_t term = raft_term_at(view, follower->next_index);
        uint64_t count = 1;
        while (raft_term_at(view, follower->next_index + count) == term)
            count++;
        const struct raft_message message = raft_send_entries(&member->core, view, follower, count);
        group_send(member, &message);
    }
}

void member_speak(struct test_member *member)
{
    if (member->core.role != RAFT_LEADER) {
        notify(member, RAFT_SPEAK);
        return;
    }
    pursue_target(member);
    notify(member, RAFT_APPENDED);
    VECTOR_FOR_EACH (follower, &member->core.members)
        feed(member, follower);
}

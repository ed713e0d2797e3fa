/* The lines of a transcript. "t2" is a term, and "5/t2" is entry 5, which is of term 2. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "src/raft/test_group.h"

#define ENTRY "%" PRIu64 "/t%" PRIu64

void report(const struct test_member *member, const char *format, ...)
{
    char text[200];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (member->group->transcript != NULL)
        write_format(member->group->transcript, "    %c %s\n", member->name, text);
}

static void describe_fields(struct writer *text, const struct raft_message *message)
{
    switch (message->kind) {
    case RAFT_PRE_VOTE:
    case RAFT_VOTE:
    case RAFT_VOTE_GRANT:
    case RAFT_SNAPSHOT:
        write_format(text, ", last " ENTRY, message->index, message->index_term);
        break;
    case RAFT_APPEND:
        if (message->count > 0)
            write_format(text, ", %" PRIu64 " of t%" PRIu64, message->count, message->entry_term);
        else
            write_format(text, ", nothing");
        write_format(text, " after " ENTRY ", commit %" PRIu64, message->index, message->index_term,
                     message->commit_index);
        break;
    case RAFT_ACCEPT:
        write_format(text, ", matched %" PRIu64 ", flushed %" PRIu64 ", commit %" PRIu64,
                     message->index, message->flushed_index, message->commit_index);
        break;
    case RAFT_REJECT:
        write_format(text, ", no match at %" PRIu64 ", try " ENTRY, message->index,
                     message->hint_index, message->index_term);
        break;
    case RAFT_RESYNC:
        write_format(text, ", last %" PRIu64, message->hint_index);
        break;
    default:
        break;
    }
}

void report_message(const struct test_member *from, const struct raft_message *message,
                    bool is_lost)
{
    static const char *const kinds[] = {
        [RAFT_PRE_VOTE] = "pre-vote?",  [RAFT_PRE_VOTE_GRANT] = "pre-vote",
        [RAFT_VOTE] = "vote?",          [RAFT_VOTE_GRANT] = "vote",
        [RAFT_REFUSAL] = "refusal",     [RAFT_APPEND] = "append",
        [RAFT_ACCEPT] = "accept",       [RAFT_REJECT] = "reject",
        [RAFT_SNAPSHOT] = "snapshot",   [RAFT_RESYNC] = "resync",
        [RAFT_TAKE_OVER] = "take over", [RAFT_RESIGNED] = "resigned",
    };
    AUTO(writer_free) struct writer text = {0};
    write_format(&text, "%s t%" PRIu64, kinds[message->kind], message->term);
    describe_fields(&text, message);
    report(from, "-> %c: %.*s%s", name_of(message->peer), SLICE_PRINT(writer_slice(&text)),
           is_lost ? " (lost)" : "");
}

static struct raft_summary summarize(const struct raft_core *core)
{
    struct raft_summary summary = {core->role, core->term, .commit_index = core->commit_index,
                                   .serves = raft_is_established(core)};
    if (core->has_leader)
        summary.leader = name_of(core->leader);
    if (core->role != RAFT_LEADER)
        return summary;
    summary.visible_index = core->visible_index;
    char *letter = summary.in_sync;
    VECTOR_FOR_EACH (progress, &core->members)
        if (progress->in_sync)
            *letter++ = name_of(progress->member.id);
    return summary;
}

static void describe_role(struct writer *text, const struct raft_summary *summary)
{
    static const char *const roles[] = {"has no leader", "sounds out the voters", "campaigns",
                                        "leads"};
    if (summary->leader != '\0')
        write_format(text, "follows %c", summary->leader);
    else
        write_format(text, "%s", roles[summary->role]);
    write_format(text, " in t%" PRIu64, summary->term);
}

void report_changes(struct test_member *member)
{
    const struct raft_summary old = member->reported;
    const struct raft_summary now = member->reported = summarize(&member->core);
    AUTO(writer_free) struct writer role = {0};
    describe_role(&role, &now);
    if (now.role != old.role || now.term != old.term || now.leader != old.leader)
        report(member, "%.*s", SLICE_PRINT(writer_slice(&role)));
    if (now.commit_index != old.commit_index)
        report(member, "commits %" PRIu64, now.commit_index);
    if (now.role != RAFT_LEADER)
        return;
    if (now.visible_index != old.visible_index && now.visible_index > now.commit_index)
        report(member, "shows %" PRIu64 " to consumers", now.visible_index);
    if (strcmp(now.in_sync, old.in_sync) != 0)
        report(member, "has %s in sync", now.in_sync);
    if (now.serves != old.serves)
        report(member, now.serves ? "serves" : "stops serving");
}

/* The term of each entry: a dot for one that is trimmed, in brackets for one that is not flushed.
 */
static void describe_log(struct writer *text, const struct test_member *member)
{
    write_format(text, member->log.last_index > 0 ? "log" : "log empty");
    for (uint64_t index = 1; index <= member->log.last_index; index++) {
        const struct test_entry *entry = &member->log.entries[index];
        if (index < member->start_index)
            write_format(text, " .");
        else
            write_format(text,
                         index > member->durable_index ? " (%" PRIu64 "%s)" : " %" PRIu64 "%s",
                         entry->term, entry->configuration.members);
    }
}

void report_state(const struct test_member *member)
{
    const struct raft_core *core = &member->core;
    AUTO(writer_free) struct writer text = {0};
    if (member->is_running) {
        describe_role(&text, &member->reported);
        write_format(&text, ", commit %" PRIu64 ", %s, ", core->commit_index,
                     core->deadline == TIME_NEVER ? "asleep" : "awake");
    } else {
        write_format(&text, "is down, ");
    }
    describe_log(&text, member);
    report(member, "%.*s", SLICE_PRINT(writer_slice(&text)));
}

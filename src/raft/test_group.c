/* The network between the members, and the safety properties that span them. */
#include "src/raft/test_group.h"

#include "src/base/testing.h"

struct test_group *group_create(void)
{
    struct test_group *group = NEW(struct test_group);
    for (int number = 0; number < GROUP_MAX_SIZE; number++)
        group->members[number] =
            (struct test_member){.group = group, .name = (char)('A' + number), .start_index = 1};
    return group;
}

void group_destroy(struct test_group *group)
{
    for (int number = 0; number < GROUP_MAX_SIZE; number++)
        raft_core_free(&group->members[number].core);
    VECTOR_FREE(&group->packets);
    memory_free(group);
}

struct test_member *group_member(struct test_group *group, char name)
{
    assert_in_range(name, 'A', 'A' + GROUP_MAX_SIZE - 1);
    return &group->members[name - 'A'];
}

bool group_connects(const struct test_member *a, const struct test_member *b)
{
    return a != b && a->is_running && b->is_running &&
           !a->group->is_cut[a->name - 'A'][b->name - 'A'];
}

static void tell_of_link(struct test_member *member, const struct test_member *other)
{
    const struct raft_id id = member_id(other);
    if (!member->is_running ||
        (raft_find(&member->core, id) == NULL && !raft_id_equal(member->core.leader, id)))
        return;
    const struct raft_event event = {RAFT_LINK_CHANGED, .directory = id.directory,
                                     .reachable = group_connects(member, other)};
    member_step(member, event, NULL);
}

void group_reset_link(struct test_member *a, struct test_member *b)
{
    group_drop(a, b);
    group_drop(b, a);
    tell_of_link(a, b);
    tell_of_link(b, a);
}

void group_send(struct test_member *from, const struct raft_message *message)
{
    struct test_packet packet = {from, group_member(from->group, name_of(message->peer)), *message,
                                 from->log};
    packet.message.peer = member_id(from);
    report_message(from, message, !group_connects(from, packet.to));
    if (group_connects(from, packet.to))
        VECTOR_PUSH(&from->group->packets, packet);
}

static bool take_packet(struct test_member *to, const struct test_member *from,
                        struct test_packet *taken)
{
    struct test_group *group = to->group;
    VECTOR_FOR_EACH (packet, &group->packets) {
        if (packet->to == to && (from == NULL || packet->from == from) && !packet->is_held) {
            *taken = *packet;
            VECTOR_REMOVE(&group->packets, (size_t)(packet - group->packets.items), 1);
            return true;
        }
    }
    return false;
}

bool group_deliver_one(struct test_member *to, const struct test_member *from)
{
    struct test_packet packet;
    if (!take_packet(to, from, &packet))
        return false;
    member_step(to, (struct raft_event){RAFT_RECEIVED, packet.message}, &packet.log);
    return true;
}

bool group_deliver(struct test_member *to, const struct test_member *from)
{
    bool has_delivered = false;
    while (group_deliver_one(to, from))
        has_delivered = true;
    return has_delivered;
}

void group_drop(struct test_member *to, const struct test_member *from)
{
    struct test_packet packet;
    while (take_packet(to, from, &packet))
        continue;
}

/* By the configuration of the leader that is the first to call the entry committed. */
static void check_flushed_on_majority(const struct test_member *leader, uint64_t index)
{
    int balance = 0;
    VECTOR_FOR_EACH (progress, &leader->core.members) {
        const struct test_member *voter = group_member(leader->group, name_of(progress->member.id));
        const bool holds = voter->durable_index >= index &&
                           voter->log.entries[index].term == leader->log.entries[index].term;
        if (progress->member.votes)
            balance += holds ? 1 : -1;
    }
    assert_true(balance > 0);
}

static void check_holds_committed(const struct test_member *member, uint64_t last_index)
{
    assert_true(member->log.last_index >= last_index);
    for (uint64_t index = 1; index <= last_index; index++)
        assert_int_equal(member->log.entries[index].term,
                         member->group->committed.entries[index].term);
}

void group_check_safety(struct test_member *member)
{
    struct test_group *group = member->group;
    const struct raft_core *core = &member->core;
    while (group->committed.last_index < core->commit_index) {
        const uint64_t index = ++group->committed.last_index;
        assert_int_equal(core->role, RAFT_LEADER);
        check_flushed_on_majority(member, index);
        group->committed.entries[index] = member->log.entries[index];
    }
    check_holds_committed(member, core->commit_index);
    assert_true(core->term < ARRAY_COUNT(group->leaders));
    if (core->role != RAFT_LEADER || group->leaders[core->term] == member->name)
        return;
    assert_int_equal(group->leaders[core->term], '\0');
    group->leaders[core->term] = member->name;
    if (group->committed.entries[group->committed.last_index].term < core->term)
        check_holds_committed(member, group->committed.last_index);
}

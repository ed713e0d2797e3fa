#include "src/raft/core.h"

#include "src/base/testing.h"

static struct uuid member(uint8_t number)
{
    return (struct uuid){{number}};
}

static struct raft_core first_of(uint32_t count, uint64_t term, uint64_t last_index)
{
    const struct raft_configuration configuration = {count, {member(1), member(2), member(3)}};
    struct raft_core core = raft_core_make(member(1), &configuration);
    core.term = term;
    core.last_index = last_index;
    return core;
}

#define EXPECT(work, ...) assert_int_equal(raft_step(&core, (struct raft_event){__VA_ARGS__}), work)

TEST(a_sole_voter_leads_and_commits_only_from_disk)
{
    struct raft_core core = first_of(1, 4, 10);
    EXPECT(RAFT_SAVE_VOTE, RAFT_CAMPAIGN);
    EXPECT(0, RAFT_VOTE_GRANTED, member(1), 4);
    EXPECT(RAFT_OPEN_TERM, RAFT_VOTE_GRANTED, member(1), 5);
    EXPECT(0, RAFT_APPENDED, .index = 11);
    EXPECT(0, RAFT_FLUSHED, member(1), 5, 10);
    assert_false(raft_is_established(&core));
    EXPECT(RAFT_COMMITTED, RAFT_FLUSHED, member(1), 5, 11);
    assert_true(raft_is_established(&core));
    EXPECT(RAFT_STEPPED_DOWN, RAFT_RESIGN);
}

TEST(three_voters_need_two_and_the_candidates_own_vote)
{
    struct raft_core core = first_of(3, 0, 0);
    EXPECT(RAFT_SAVE_VOTE, RAFT_CAMPAIGN);
    EXPECT(0, RAFT_VOTE_GRANTED, member(9), 1);
    EXPECT(0, RAFT_VOTE_GRANTED, member(2), 1);
    EXPECT(0, RAFT_VOTE_GRANTED, member(3), 1);
    EXPECT(RAFT_OPEN_TERM, RAFT_VOTE_GRANTED, member(1), 1);
    EXPECT(0, RAFT_APPENDED, .index = 5);
    EXPECT(0, RAFT_FLUSHED, member(1), 1, 5);
    EXPECT(0, RAFT_FLUSHED, member(2), 0, 5);
    EXPECT(RAFT_COMMITTED, RAFT_FLUSHED, member(3), 1, 3);
    assert_int_equal(core.commit_index, 3);
}

RUN_TESTS(cmocka_unit_test(a_sole_voter_leads_and_commits_only_from_disk),
          cmocka_unit_test(three_voters_need_two_and_the_candidates_own_vote))

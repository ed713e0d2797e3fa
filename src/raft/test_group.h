/* A Raft group in memory. It plays the driver, the disks and the network for each member's core,
 * and writes down what happens. Nothing moves unless it is told to.
 *
 * A member is a capital letter. A configuration is a word of such letters, with learners in lower
 * case. Whatever it is told, a breach of one of Raft's safety properties fails the test. */
#pragma once

#include "src/raft/core.h"

enum {
    GROUP_MAX_SIZE = 5,
    TEST_LOG_MAX_SIZE = 24,
};

struct test_configuration {
    char members[GROUP_MAX_SIZE + 1]; /* empty for none */
    uint64_t revision;
};

/* Trimmed entries stay, and stand for the snapshot. Entry 0 holds the founders. */
struct test_log {
    struct test_entry {
        uint64_t term;
        struct test_configuration configuration;
    } entries[TEST_LOG_MAX_SIZE];
    uint64_t last_index;
};

struct test_vote {
    uint64_t term;
    struct uuid candidate;
    uint64_t commit_index;
};

struct test_member {
    struct test_group *group;
    char name;
    bool is_running;
    struct raft_core core;
    struct test_configuration target;
    bool is_unfit;
    bool is_reluctant;
    bool caches_writes;

    struct test_log log;
    uint64_t start_index;
    uint64_t durable_index;
    struct test_vote vote;
    struct test_vote durable_vote;
    bool vote_is_durable;

    /* The log that a truncation or a snapshot under way will leave. */
    unsigned job;
    struct test_log job_log;

    struct raft_summary {
        enum raft_role role;
        uint64_t term;
        char leader;
        uint64_t commit_index;
        uint64_t visible_index;
        bool serves;
        char in_sync[GROUP_MAX_SIZE + 1];
    } reported;
};

struct test_packet {
    struct test_member *from;
    struct test_member *to;
    struct raft_message message;
    struct test_log log; /* the sender's */
    bool is_held;        /* it is neither delivered nor lost */
};

struct test_group {
    struct test_member members[GROUP_MAX_SIZE];
    struct test_configuration founders;
    bool is_cut[GROUP_MAX_SIZE][GROUP_MAX_SIZE];
    VECTOR(struct test_packet) packets;
    int64_t now;
    struct random random;
    struct writer *transcript; /* NULL for silence */

    struct test_log committed;
    char leaders[TEST_LOG_MAX_SIZE]; /* by term */
};

static inline struct raft_id member_id(const struct test_member *member)
{
    return (struct raft_id){.directory = {{(uint8_t)member->name}}};
}

static inline char name_of(struct raft_id id)
{
    return (char)id.directory.bytes[0];
}

/* test_member.c */
void member_start(struct test_member *member);
/* It loses whatever it has not flushed. */
void member_crash(struct test_member *member);
/* `log` is that of a received message's sender, or NULL. */
void member_step(struct test_member *member, struct raft_event event, const struct test_log *log);
void member_propose(struct test_member *member, unsigned count);
/* Each is false when there was nothing to do. */
bool member_flush(struct test_member *member);
bool member_finish_job(struct test_member *member);
/* What the driver does at the end of a turn: the next change of members, entries, an acceptance. */
void member_speak(struct test_member *member);

/* test_group.c */
struct test_group *group_create(void);
void group_destroy(struct test_group *group);
struct test_member *group_member(struct test_group *group, char name);
bool group_connects(const struct test_member *a, const struct test_member *b);
/* Loses what is in flight between the two, and tells both whether they reach one another. */
void group_reset_link(struct test_member *a, struct test_member *b);
void group_send(struct test_member *from, const struct raft_message *message);
/* Of what is in flight now. `from` is NULL for any sender. False when there was nothing. */
bool group_deliver_one(struct test_member *to, const struct test_member *from);
bool group_deliver(struct test_member *to, const struct test_member *from);
void group_drop(struct test_member *to, const struct test_member *from);
void group_check_safety(struct test_member *member);

/* test_report.c */
PRINTF_LIKE(2) void report(const struct test_member *member, const char *format, ...);
void report_message(const struct test_member *from, const struct raft_message *message,
                    bool is_lost);
/* What has changed since the last time. */
void report_changes(struct test_member *member);
void report_state(const struct test_member *member);

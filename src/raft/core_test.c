/* Plays each script in transcripts/ on a group in memory. A line that starts with "> " is a
 * command, and the indented lines after it are all that it must cause. To write those anew:
 *
 *   bazel run //src/raft:core_test -- --rewrite
 *
 * Commands, where X is a member and XS one or more, taken in turn:
 *
 *   found MEMBERS      set the founders, and start them
 *   start XS, crash XS
 *   propose X COUNT, transfer X X, resign X, trim X INDEX
 *   target XS MEMBERS REVISION
 *   set XS FLAG, clear XS FLAG      caching, damaged or reluctant
 *   flush XS           make the log and the vote durable
 *   finish XS          end a truncation or the installation of a snapshot
 *   deliver XS [X]     what is in flight to them, from anyone or from one member
 *   step XS [X]        deliver only the first of that
 *   drop XS [X]        lose that, and tell nobody
 *   hold XS [X]        set that aside, beyond the reach of crashes and cuts, until `release`
 *   cut XS XS, join XS XS           join also stands for a connection that is made anew
 *   settle [XS]        deliver, finish and flush until nothing is left
 *   tick X             let time pass until its deadline, and wake it alone
 *   run MS [XS]        let time pass, and settle after each deadline
 *   show [XS]
 *
 * Semicolons join commands, and a line that starts with "quietly" hides what it causes. */
#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/testing.h"
#include "src/raft/test_group.h"

struct command {
    char verb[16];
    char first[16];
    char second[16];
    char third[16];
};

static unsigned number_of(const char *word)
{
    char *end = NULL;
    const unsigned long number = strtoul(word, &end, 10);
    assert_true(end != word && *end == '\0');
    return (unsigned)number;
}

static struct test_configuration configuration_of(const char *members, uint64_t revision)
{
    struct test_configuration configuration = {.revision = revision};
    assert_in_range(strlen(members), 1, GROUP_MAX_SIZE);
    memcpy(configuration.members, members, strlen(members));
    return configuration;
}

static const char *or_everyone(const char *names)
{
    return names[0] != '\0' ? names : "ABCDE";
}

static void speak_all(struct test_group *group)
{
    for (int number = 0; number < GROUP_MAX_SIZE; number++)
        if (group->members[number].is_running)
            member_speak(&group->members[number]);
}

static void settle(struct test_group *group, const char *names)
{
    bool has_moved = true;
    for (int rounds = 0; has_moved; rounds++) {
        assert_true(rounds < 100);
        has_moved = false;
        for (const char *name = names; *name != '\0'; name++) {
            struct test_member *member = group_member(group, *name);
            while (member->is_running && (group_deliver(member, NULL) ||
                                          member_finish_job(member) || member_flush(member))) {
                member_speak(member);
                has_moved = true;
            }
        }
    }
}

static void tick(struct test_member *member)
{
    if (member->core.deadline == TIME_NEVER) {
        report(member, "is asleep");
        return;
    }
    member->group->now = MAX(member->group->now, member->core.deadline);
    report(member, "wakes at %d ms", (int)(member->group->now / MILLISECOND));
    member_step(member, (struct raft_event){RAFT_TIMEOUT}, NULL);
    member_speak(member);
}

/* Says nothing of a deadline at which nothing happens. */
static void tick_discreetly(struct test_member *member)
{
    struct writer *transcript = member->group->transcript;
    const size_t start = transcript != NULL ? transcript->size : 0;
    tick(member);
    if (transcript != NULL &&
        memchr(transcript->data + start, '\n', transcript->size - start - 1) == NULL)
        transcript->size = start;
}

static void run(struct test_group *group, int64_t duration, const char *names)
{
    const int64_t end = group->now + duration;
    for (;;) {
        settle(group, names);
        struct test_member *next = NULL;
        for (const char *name = names; *name != '\0'; name++) {
            struct test_member *member = group_member(group, *name);
            if (member->is_running &&
                member->core.deadline < (next != NULL ? next->core.deadline : end))
                next = member;
        }
        if (next == NULL)
            break;
        tick_discreetly(next);
    }
    group->now = end;
}

static void start_or_crash(struct test_member *member, bool starts)
{
    (starts ? member_start : member_crash)(member);
    for (int number = 0; number < GROUP_MAX_SIZE; number++) {
        struct test_member *other = &member->group->members[number];
        if (other != member && other->is_running &&
            !member->group->is_cut[number][member->name - 'A'])
            group_reset_link(member, other);
    }
}

static void cut_or_join(struct test_member *member, const char *others, bool cuts)
{
    struct test_group *group = member->group;
    for (const char *name = others; *name != '\0'; name++) {
        struct test_member *other = group_member(group, *name);
        group->is_cut[member->name - 'A'][*name - 'A'] = cuts;
        group->is_cut[*name - 'A'][member->name - 'A'] = cuts;
        group_reset_link(member, other);
    }
}

static void set_flag(struct test_member *member, const char *flag, bool value)
{
    if (strcmp(flag, "caching") == 0) {
        member->caches_writes = value;
    } else if (strcmp(flag, "reluctant") == 0) {
        member->is_reluctant = value;
    } else {
        assert_string_equal(flag, "damaged");
        member->is_unfit = value;
        member_step(member, (struct raft_event){value ? RAFT_RESIGN : RAFT_WORK_DONE}, NULL);
    }
}

static void hold(struct test_member *to, const struct test_member *from)
{
    VECTOR_FOR_EACH (packet, &to->group->packets)
        packet->is_held |= packet->to == to && (from == NULL || packet->from == from);
}

static bool is(const struct command *command, const char *verb)
{
    return strcmp(command->verb, verb) == 0;
}

static void command_pair(struct test_member *member, const struct command *command)
{
    const struct test_member *other =
        command->second[0] != '\0' ? group_member(member->group, command->second[0]) : NULL;
    if (is(command, "deliver"))
        assert_true(group_deliver(member, other));
    else if (is(command, "step"))
        assert_true(group_deliver_one(member, other));
    else if (is(command, "drop"))
        group_drop(member, other);
    else if (is(command, "hold"))
        hold(member, other);
    else if (is(command, "transfer") && other != NULL)
        member_step(member, (struct raft_event){RAFT_TRANSFER, .message.peer = member_id(other)},
                    NULL);
    else
        fail_msg("there is no command \"%s\"", command->verb);
}

static void command_member(struct test_member *member, const struct command *command)
{
    if (is(command, "start") || is(command, "found") || is(command, "crash"))
        start_or_crash(member, !is(command, "crash"));
    else if (is(command, "cut") || is(command, "join"))
        cut_or_join(member, command->second, is(command, "cut"));
    else if (is(command, "set") || is(command, "clear"))
        set_flag(member, command->second, is(command, "set"));
    else if (is(command, "propose"))
        member_propose(member, number_of(command->second));
    else if (is(command, "resign"))
        member_step(member, (struct raft_event){RAFT_RESIGN}, NULL);
    else if (is(command, "trim"))
        member->start_index = number_of(command->second) + 1;
    else if (is(command, "target"))
        member->target = configuration_of(command->second, number_of(command->third));
    else if (is(command, "flush"))
        member_flush(member);
    else if (is(command, "finish"))
        assert_true(member_finish_job(member));
    else if (is(command, "tick"))
        tick(member);
    else
        command_pair(member, command);
}

static void show(struct test_group *group, const char *names)
{
    for (const char *name = names; *name != '\0'; name++) {
        const struct test_member *member = group_member(group, *name);
        if (member->log.entries[0].configuration.members[0] != '\0')
            report_state(member);
    }
}

static void execute(struct test_group *group, const char *text)
{
    struct command command = {0};
    assert_true(sscanf(text, "%15s %15s %15s %15s", command.verb, command.first, command.second,
                       command.third) >= 1);
    if (is(&command, "found"))
        group->founders = configuration_of(command.first, 0);
    if (is(&command, "settle")) {
        settle(group, or_everyone(command.first));
    } else if (is(&command, "run")) {
        run(group, number_of(command.first) * MILLISECOND, or_everyone(command.second));
    } else if (is(&command, "show")) {
        show(group, or_everyone(command.first));
    } else if (is(&command, "release")) {
        VECTOR_FOR_EACH (packet, &group->packets)
            packet->is_held = false;
    } else {
        assert_true(command.first[0] != '\0');
        for (const char *name = command.first; *name != '\0'; name++) {
            command_member(group_member(group, (char)toupper(*name)), &command);
            speak_all(group);
        }
    }
}

static void execute_line(struct test_group *group, char *line, struct writer *transcript)
{
    const bool is_quiet = strncmp(line, "quietly ", 8) == 0;
    group->transcript = is_quiet ? NULL : transcript;
    for (char *rest = line + (is_quiet ? 8 : 0); rest != NULL;)
        execute(group, strsep(&rest, ";"));
}

/* A line of "---" starts over with a new group. */
static void play(const char *path, struct writer *expected, struct writer *actual)
{
    FILE *file = fopen(path, "r");
    if (file == NULL)
        abort();
    struct test_group *group = group_create();
    for (char line[256]; fgets(line, sizeof line, file) != NULL;) {
        write_format(expected, "%s", line);
        if (line[0] != ' ')
            write_format(actual, "%s", line);
        if (line[0] == '>')
            execute_line(group, line + 2, actual);
        if (line[0] == '-') {
            group_destroy(group);
            group = group_create();
        }
    }
    group_destroy(group);
    assert_int_equal(fclose(file), 0);
}

static void compare(const char *path, const char *expected, const char *actual)
{
    for (int number = 1; *expected != '\0' || *actual != '\0'; number++) {
        const size_t expected_size = strcspn(expected, "\n");
        const size_t actual_size = strcspn(actual, "\n");
        if (strncmp(expected, actual, expected_size + 1) != 0)
            fail_msg("%s:%d:\nexpected: %.*s\n   found: %.*s", path, number, (int)expected_size,
                     expected, (int)actual_size, actual);
        expected += expected_size + (expected[expected_size] != '\0');
        actual += actual_size + (actual[actual_size] != '\0');
    }
}

static void check_transcript(void **path)
{
    AUTO(writer_free) struct writer expected = {0};
    AUTO(writer_free) struct writer actual = {0};
    play(*path, &expected, &actual);
    write_u8(&expected, 0);
    write_u8(&actual, 0);
    compare(*path, (const char *)expected.data, (const char *)actual.data);
}

static void rewrite_transcript(void **path)
{
    AUTO(writer_free) struct writer expected = {0};
    AUTO(writer_free) struct writer actual = {0};
    play(*path, &expected, &actual);
    /* Bazel's copy is a link to the source. */
    FILE *file = fopen(*path, "w");
    if (file == NULL)
        abort();
    assert_int_equal(fwrite(actual.data, 1, actual.size, file), actual.size);
    assert_int_equal(fclose(file), 0);
}

int main(int count, char **arguments)
{
    const bool rewrites = count > 1 && strcmp(arguments[1], "--rewrite") == 0;
    glob_t paths;
    if (glob("src/raft/transcripts/*.txt", 0, NULL, &paths) != 0)
        return EXIT_FAILURE;
    struct CMUnitTest *tests = NEW_ARRAY(struct CMUnitTest, paths.gl_pathc);
    for (size_t number = 0; number < paths.gl_pathc; number++)
        tests[number] = (struct CMUnitTest){paths.gl_pathv[number],
                                            rewrites ? rewrite_transcript : check_transcript,
                                            .initial_state = paths.gl_pathv[number]};
    const int failures = _cmocka_run_group_tests("transcripts", tests, paths.gl_pathc, NULL, NULL);
    memory_free(tests);
    globfree(&paths);
    return failures;
}

#include "src/cli/watchdog.h"

#include <string.h>
#include <unistd.h>

#include "src/base/check.h"
#include "src/base/testing.h"

static unsigned count_stalls(struct watched_shard *shard, unsigned looks)
{
    unsigned count = 0;
    while (looks-- > 0)
        count += watchdog_finds_stall(shard);
    return count;
}

TEST(only_a_long_turn_is_a_stall_and_only_once)
{
    struct watched_shard shard = {0};
    assert_int_equal(count_stalls(&shard, 3 * WATCHDOG_LOOKS), 0);
    for (int turn = 0; turn < 3; turn++) {
        watchdog_step(&shard);
        assert_int_equal(count_stalls(&shard, WATCHDOG_LOOKS), 0);
        watchdog_step(&shard);
    }
    watchdog_step(&shard);
    assert_int_equal(count_stalls(&shard, 3 * WATCHDOG_LOOKS), 1);
}

TEST(a_thread_writes_its_backtrace_and_goes_on)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const int usual = dup(STDERR_FILENO);
    CHECK(usual >= 0);
    dup2(ends[1], STDERR_FILENO);
    watchdog_prepare();
    watchdog_ask_for_backtrace(pthread_self());
    dup2(usual, STDERR_FILENO);
    close(ends[1]);
    char text[4096] = {0};
    assert_true(read(ends[0], text, sizeof text - 1) > 0);
    assert_non_null(strstr(text, "watchdog_test("));
}

RUN_TESTS(cmocka_unit_test(only_a_long_turn_is_a_stall_and_only_once),
          cmocka_unit_test(a_thread_writes_its_backtrace_and_goes_on))

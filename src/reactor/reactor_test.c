#include <errno.h>

#include "src/reactor/testing.h"

/* The order in which things ran, one letter each. */
struct journal {
    char text[32];
    size_t size;
};

struct step {
    struct journal *journal;
    char letter;
    struct task task;
    struct semaphore *semaphore;
};

static void note(struct step *step)
{
    step->journal->text[step->journal->size++] = step->letter;
}

static void note_task(struct task *task)
{
    note(CONTAINER_OF(task, struct step, task));
}

FIBER_TEST(tasks_run_once_and_by_priority, 1)
{
    struct shard *shard = fiber_shard(fiber);
    struct journal journal = {0};
    struct step steps[4];
    const enum priority priorities[] = {PRIORITY_TURN_END, PRIORITY_BACKGROUND, PRIORITY_FOREGROUND,
                                        PRIORITY_FOREGROUND};
    for (size_t index = 0; index < ARRAY_COUNT(steps); index++) {
        steps[index] = (struct step){&journal, "ebfx" [index], { note_task }};
        task_schedule(shard, &steps[index].task, priorities[index]);
        task_schedule(shard, &steps[index].task, priorities[index]);
    }
    task_cancel(&steps[3].task);
    assert_int_equal(journal.size, 0);
    while (journal.size < 3)
        fiber_yield(fiber);
    assert_string_equal(journal.text, "fbe");
}

struct spinner {
    struct task task;
    struct shard *shard;
    size_t runs;
};

static void spin(struct task *task)
{
    struct spinner *spinner = CONTAINER_OF(task, struct spinner, task);
    spinner->runs++;
    task_schedule(spinner->shard, task, PRIORITY_FOREGROUND);
}

FIBER_TEST(busy_foreground_work_starves_neither_timers_nor_background_work, 1)
{
    struct spinner spinner = {{spin}, fiber_shard(fiber)};
    struct journal journal = {0};
    struct step background = {&journal, 'b', {note_task}};
    task_schedule(spinner.shard, &spinner.task, PRIORITY_FOREGROUND);
    task_schedule(spinner.shard, &background.task, PRIORITY_BACKGROUND);
    assert_true(fiber_sleep(fiber, 2 * MILLISECOND));
    task_cancel(&spinner.task);
    assert_true(spinner.runs > 0);
    assert_string_equal(journal.text, "b");
}

struct alarm {
    struct timer timer;
    struct shard *shard;
    const struct timer **latest;
    int firings;
};

static void fire_in_order(struct timer *timer)
{
    struct alarm *alarm = CONTAINER_OF(timer, struct alarm, timer);
    const struct timer *latest = *alarm->latest;
    assert_true(alarm->shard->now >= timer->deadline);
    assert_true(latest == NULL || latest->deadline < timer->deadline ||
                (latest->deadline == timer->deadline && latest->sequence < timer->sequence));
    *alarm->latest = timer;
    alarm->firings++;
}

FIBER_TEST(timers_fire_in_order_after_resets_and_cancels, 1)
{
    const size_t count = 1000;
    struct shard *shard = fiber_shard(fiber);
    struct alarm *alarms = NEW_ARRAY(struct alarm, count);
    const struct timer *latest = NULL;
    struct random random = {0};
    for (size_t step = 0; step < 2 * count; step++) {
        struct alarm *alarm = &alarms[step % count];
        alarm->timer.fire = fire_in_order;
        alarm->shard = shard;
        alarm->latest = &latest;
        timer_set(shard, &alarm->timer,
                  shard->now + (int64_t)(random_next(&random) % 50) * 100 * MICROSECOND);
    }
    for (size_t index = 0; index < count; index += 3)
        timer_cancel(shard, &alarms[index].timer);
    assert_true(fiber_sleep(fiber, 6 * MILLISECOND));
    for (size_t index = 0; index < count; index++)
        assert_int_equal(alarms[index].firings, index % 3 != 0);
    memory_free(alarms);
}

static void fire_again_at_once(struct timer *timer)
{
    struct alarm *alarm = CONTAINER_OF(timer, struct alarm, timer);
    if (++alarm->firings < 100)
        timer_set(alarm->shard, timer, 0);
}

FIBER_TEST(a_timer_set_in_the_past_does_not_hold_up_those_that_are_due, 1)
{
    struct alarm eager = {{.fire = fire_again_at_once}, fiber_shard(fiber)};
    timer_set(eager.shard, &eager.timer, 0);
    fiber_yield(fiber);
    timer_cancel(eager.shard, &eager.timer);
    assert_int_equal(eager.firings, 1);
}

static void sleep_until_cancelled(struct fiber *fiber, void *argument)
{
    if (!fiber_sleep(fiber, 3600 * SECOND))
        ++*(int *)argument;
}

FIBER_TEST(closing_a_scope_cancels_its_fibers_and_later_ones, 1)
{
    struct fiber_scope scope = fiber_scope_make(fiber_shard(fiber), PRIORITY_BACKGROUND);
    int cancelled = 0;
    for (int count = 0; count < 100; count++)
        fiber_spawn(&scope, sleep_until_cancelled, &cancelled);
    fiber_yield(fiber);
    assert_int_equal(cancelled, 0);
    fiber_scope_close(fiber, &scope);
    assert_int_equal(cancelled, 100);
    fiber_spawn(&scope, sleep_until_cancelled, &cancelled);
    fiber_scope_join(fiber, &scope);
    assert_int_equal(cancelled, 101);
}

static void accept_until_cancelled(struct fiber *fiber, void *argument)
{
    struct io_address address = {.bytes = {127, 0, 0, 1}};
    const int handle = (int)AWAIT(fiber, IO_LISTEN, .address = &address);
    *(int64_t *)argument = AWAIT(fiber, IO_ACCEPT, .handle = handle, .address = &address);
    assert_int_equal(AWAIT(fiber, IO_CLOSE, .handle = handle), 0);
}

FIBER_TEST(cancelling_a_fiber_cancels_its_socket_wait, 1)
{
    for (int64_t delay = 0; delay <= 10 * MILLISECOND; delay += 10 * MILLISECOND) {
        struct fiber_scope scope = fiber_scope_make(fiber_shard(fiber), PRIORITY_FOREGROUND);
        int64_t result = 0;
        fiber_spawn(&scope, accept_until_cancelled, &result);
        fiber_sleep(fiber, delay);
        fiber_scope_close(fiber, &scope);
        assert_int_equal(result, -ECANCELED);
    }
}

static void pass_semaphore(struct fiber *fiber, void *argument)
{
    struct step *step = argument;
    semaphore_acquire(fiber, step->semaphore);
    note(step);
    fiber_yield(fiber);
    note(step);
    semaphore_release(step->semaphore);
}

FIBER_TEST(a_semaphore_admits_in_order_even_when_cancelled, 1)
{
    struct fiber_scope scope = fiber_scope_make(fiber_shard(fiber), PRIORITY_FOREGROUND);
    struct semaphore semaphore = {1};
    struct journal journal = {0};
    struct step steps[3];
    for (size_t index = 0; index < ARRAY_COUNT(steps); index++) {
        steps[index] = (struct step){&journal, "abc"[index], .semaphore = &semaphore};
        fiber_spawn(&scope, pass_semaphore, &steps[index]);
    }
    fiber_yield(fiber);
    fiber_scope_close(fiber, &scope);
    assert_string_equal(journal.text, "aabbcc");
    assert_int_equal(semaphore.available, 1);
}

static void signal_condition(struct fiber *fiber, void *argument)
{
    (void)fiber;
    condition_signal(argument);
}

FIBER_TEST(a_timed_wait_ends_at_a_signal_or_at_its_deadline, 1)
{
    struct shard *shard = fiber_shard(fiber);
    struct condition condition = {0};
    const int64_t deadline = shard->now + MILLISECOND;
    condition_wait_until(fiber, &condition, deadline);
    assert_true(shard->now >= deadline);
    assert_true(list_is_empty(&condition.waiters));

    struct fiber_scope scope = fiber_scope_make(shard, PRIORITY_FOREGROUND);
    fiber_spawn(&scope, signal_condition, &condition);
    condition_wait_until(fiber, &condition, TIME_NEVER);
    fiber_scope_join(fiber, &scope);
    assert_int_equal(shard->timers.count, 0);
}

static void count_visit(struct fiber *fiber, void *argument)
{
    size_t *visits = argument;
    visits[fiber_shard(fiber)->index]++;
}

static void visit_next_shard(struct fiber *fiber, void *argument)
{
    const struct shard *shard = fiber_shard(fiber);
    fiber_call(fiber, (shard->index + 1) % shard->count, count_visit, argument);
}

/* Each call finds its target asleep or falling asleep, and a lost wake would hang it. */
FIBER_TEST(calls_wake_sleeping_shards, 3)
{
    size_t visits[3] = {0};
    for (uint32_t round = 0; round < 3000; round++)
        fiber_call(fiber, round % 3, visit_next_shard, visits);
    fiber_call_all(fiber, count_visit, visits);
    for (size_t index = 0; index < ARRAY_COUNT(visits); index++)
        assert_int_equal(visits[index], 1001);
}

enum {
    FLOOD_SHARDS = 4,
    FLOOD_MESSAGES = 5000,
};

struct flood {
    /* By receiver, then sender. */
    size_t received[FLOOD_SHARDS][FLOOD_SHARDS];
    size_t out_of_order[FLOOD_SHARDS];
};

struct numbered {
    struct message message;
    struct flood *flood;
    uint32_t sender;
    size_t number;
};

static void receive_numbered(struct shard *shard, struct message *message)
{
    struct numbered *numbered = CONTAINER_OF(message, struct numbered, message);
    struct flood *flood = numbered->flood;
    flood->out_of_order[shard->index] +=
        numbered->number != flood->received[shard->index][numbered->sender]++;
    memory_free(numbered);
}

static void do_nothing(struct fiber *fiber, void *argument)
{
    (void)fiber;
    (void)argument;
}

static void flood_every_shard(struct fiber *fiber, void *argument)
{
    struct shard *shard = fiber_shard(fiber);
    for (size_t number = 0; number < FLOOD_MESSAGES; number++) {
        for (uint32_t target = 0; target < shard->count; target++) {
            struct numbered *numbered = NEW(struct numbered);
            *numbered = (struct numbered){{receive_numbered}, argument, shard->index, number};
            shard_send(shard, target, &numbered->message);
        }
        if (shard_random(shard) % 8 == 0)
            fiber_yield(fiber);
    }
    /* These calls queue behind the messages. */
    fiber_call_all(fiber, do_nothing, NULL);
}

FIBER_TEST(messages_keep_their_order_under_load, FLOOD_SHARDS)
{
    struct flood flood = {0};
    fiber_call_all(fiber, flood_every_shard, &flood);
    for (size_t receiver = 0; receiver < FLOOD_SHARDS; receiver++) {
        assert_int_equal(flood.out_of_order[receiver], 0);
        for (size_t sender = 0; sender < FLOOD_SHARDS; sender++)
            assert_int_equal(flood.received[receiver][sender], FLOOD_MESSAGES);
    }
}

RUN_TESTS(cmocka_unit_test(tasks_run_once_and_by_priority),
          cmocka_unit_test(busy_foreground_work_starves_neither_timers_nor_background_work),
          cmocka_unit_test(timers_fire_in_order_after_resets_and_cancels),
          cmocka_unit_test(a_timer_set_in_the_past_does_not_hold_up_those_that_are_due),
          cmocka_unit_test(closing_a_scope_cancels_its_fibers_and_later_ones),
          cmocka_unit_test(cancelling_a_fiber_cancels_its_socket_wait),
          cmocka_unit_test(a_semaphore_admits_in_order_even_when_cancelled),
          cmocka_unit_test(a_timed_wait_ends_at_a_signal_or_at_its_deadline),
          cmocka_unit_test(calls_wake_sleeping_shards),
          cmocka_unit_test(messages_keep_their_order_under_load))

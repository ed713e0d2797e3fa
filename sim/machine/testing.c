#include "sim/machine/testing.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

struct sim_machine *machine_with_seed(uint64_t seed)
{
    struct sim_world *world = sim_world_create((struct sim_options){.seed = seed});
    struct sim_machine *machine = sim_machine_create(world, "a");
    sim_disk_settings(machine)->short_odds = 0;
    sim_network_settings(world)->short_odds = 0;
    return machine;
}

void destroy_world_of(struct sim_machine *machine)
{
    sim_world_destroy(sim_machine_world(machine));
}

static void run_pending(struct fiber *fiber, void *argument)
{
    struct pending *pending = argument;
    pending->result = fiber_io(fiber, pending->operation);
    pending->done = true;
}

void begin(struct sim_machine *machine, struct pending *pending, struct io_operation operation,
           const void *bytes, size_t size)
{
    *pending = (struct pending){operation, {(void *)bytes, size}};
    pending->operation.vectors = &pending->vector;
    pending->operation.vector_count = 1;
    sim_spawn(machine, run_pending, pending);
}

static bool is_done(void *argument)
{
    return ((const struct pending *)argument)->done;
}

int64_t finish(struct sim_machine *machine, struct pending *pending)
{
    assert_true(sim_run_until(sim_machine_world(machine), 200 * SECOND, is_done, pending));
    return pending->result;
}

int64_t transfer(struct sim_machine *machine, struct io_operation operation, const void *bytes,
                 size_t size)
{
    struct pending pending;
    begin(machine, &pending, operation, bytes, size);
    return finish(machine, &pending);
}

void assert_fails_loudly(void (*misuse)(struct sim_machine *machine), const char *text)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    (void)fflush(NULL);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        (void)dup2(ends[1], STDERR_FILENO);
        misuse(machine_with_seed(1));
        _exit(0);
    }
    (void)close(ends[1]);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    char output[1024] = {0};
    assert_true(read(ends[0], output, sizeof output - 1) > 0);
    (void)close(ends[0]);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_non_null(strstr(output, text));
}

/* Random work on several logs, cut short at any step, against the model.
 * WEIR_SEEDS=A..B picks other seeds, and WEIR_TRACE=1 prints every event. */
#include <stdlib.h>

#include "src/base/testing.h"
#include "src/storage/test_rig.h"

enum {
    SEED_COUNT = 200,
    LIVES_PER_SEED = 7,
};

#define PICK(rig, ...)                                                                             \
    ({                                                                                             \
        const uint64_t choices[] = {__VA_ARGS__};                                                  \
        choices[random_below(&(rig)->random, ARRAY_COUNT(choices))];                               \
    })

struct life {
    struct rig *rig;
    uint64_t actions_left;
    uint64_t large_odds;
    uint64_t pause_odds;
    bool moves_logs;
};

struct job {
    struct life *life;
    struct model_log *model;
};

static void append(struct fiber *fiber, const struct life *life, struct model_log *model)
{
    struct rig *rig = life->rig;
    const uint64_t limit = random_one_in(&rig->random, life->large_odds)
                               ? PICK(rig, 20 * KIB, 60 * KIB, 300 * KIB)
                               : PICK(rig, 1, 100, 1000, 5000);
    REQUIRE(rig, model_wait_for_room(fiber, model));
    /* Now and then an entry and its header fill whole blocks. */
    model_append(model, random_one_in(&rig->random, 10) ? align_up(limit, IO_BLOCK_SIZE) - 50
                                                        : random_below(&rig->random, limit));
}

static void act(struct fiber *fiber, const struct life *life, struct model_log *model)
{
    struct rig *rig = life->rig;
    const uint64_t end = model->entries.count + 1;
    const uint64_t index = random_between(&rig->random, (int64_t)model->start_index, (int64_t)end);
    const uint64_t action = random_below(&rig->random, 200);
    if (action < 8)
        model_vote(model);
    else if (action < 16)
        model->term++;
    else if (action < 20)
        log_roll(model->log);
    else if (action < 24 && index < end)
        model_truncate(fiber, model, action % 2 == 0 ? index : end - 1);
    else if (action < 36)
        model_trim(model, index);
    else if (action < 39)
        REQUIRE(rig, store_checkpoint(fiber, model_store(model), &rig->error) == STATUS_OK);
    else if (action < 60)
        model_read_some(action % 2 == 0 ? fiber : NULL, model);
    else if (action == 60 && model->readers == 0 && !life->moves_logs)
        model_delete(model);
    else if (action == 61 || action == 62)
        model_replace(fiber, model, index + PICK(rig, 1, 1, 30));
    else if (action == 63 || action == 64)
        log_set_flush_limits(model->log, (int64_t)PICK(rig, 0, 1, 100) * MILLISECOND,
                             PICK(rig, 0, 2 * KIB, MIB));
    else
        append(fiber, life, model);
}

static bool goes_on(struct fiber *fiber, struct job *job)
{
    struct rig *rig = job->life->rig;
    if (random_one_in(&rig->random, job->life->pause_odds))
        fiber_sleep(fiber,
                    (int64_t)PICK(rig, 50, 50, 500, 500, 3000, 3000, 20000, 150000) * MICROSECOND);
    return job->life->actions_left > 0 && job->model->log != NULL;
}

static void keep_writing(struct fiber *fiber, void *argument)
{
    struct job *job = argument;
    while (goes_on(fiber, job)) {
        job->life->actions_left--;
        act(fiber, job->life, job->model);
    }
}

static void keep_reading(struct fiber *fiber, void *argument)
{
    struct job *job = argument;
    for (int left = 10; left > 0 && goes_on(fiber, job); left--) {
        model_read_some(fiber, job->model);
        fiber_sleep(fiber, (int64_t)PICK(job->life->rig, 100, 5000) * MICROSECOND);
    }
}

static void work_on_shard(struct fiber *fiber, void *argument)
{
    struct life *life = argument;
    struct shard *shard = fiber_shard(fiber);
    struct fiber_scope scope = fiber_scope_make(shard, PRIORITY_FOREGROUND);
    struct job jobs[RIG_LOGS_MAX];
    for (size_t group = 0; group < life->rig->log_count; group++) {
        struct model_log *model = &life->rig->logs[group];
        if (model->shard != shard->index)
            continue;
        if (model->owner.durable == NULL)
            model_create(model);
        jobs[group] = (struct job){life, model};
        fiber_spawn(&scope, keep_writing, &jobs[group]);
        fiber_spawn(&scope, keep_reading, &jobs[group]);
    }
    fiber_scope_join(fiber, &scope);
}

static void send_some_away(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    const struct shard *shard = fiber_shard(fiber);
    for (struct model_log *model = rig->logs; model < rig->logs + rig->log_count; model++) {
        const uint32_t destination = (uint32_t)random_below(&rig->random, shard->count);
        if (model->shard == shard->index && model->log != NULL && destination != shard->index)
            model_send_away(model, destination);
    }
}

static void welcome_arrivals(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    for (struct model_log *model = rig->logs; model < rig->logs + rig->log_count; model++) {
        if (model->shard == fiber_shard(fiber)->index && model->is_away) {
            model_settle(model);
            model_recover(fiber, model);
        }
    }
}

static void move(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    REQUIRE(rig, stores_move_logs(fiber, rig->stores, &rig->error) == STATUS_OK);
}

/* The logs that stay go on working meanwhile, and then all do. */
static void move_logs(struct fiber *fiber, struct life *life)
{
    struct fiber_scope scope = fiber_scope_make(fiber_shard(fiber), PRIORITY_FOREGROUND);
    fiber_call_all(fiber, send_some_away, life->rig);
    fiber_spawn(&scope, move, life->rig);
    life->actions_left = 30;
    fiber_call_all(fiber, work_on_shard, life);
    fiber_scope_join(fiber, &scope);
    fiber_call_all(fiber, welcome_arrivals, life->rig);
    life->actions_left = 30;
    fiber_call_all(fiber, work_on_shard, life);
}

static void work_and_close(struct fiber *fiber, void *argument)
{
    struct life *life = argument;
    for (uint64_t count = PICK(life->rig, 0, 1, 2) + (life->rig->log_count == 0); count > 0;
         count--)
        model_add(life->rig);
    fiber_call_all(fiber, work_on_shard, life);
    for (int count = 0; life->moves_logs && count < 2; count++)
        move_logs(fiber, life);
    fiber_sleep(fiber, (int64_t)PICK(life->rig, 0, 0, 300, 2000) * MILLISECOND);
    rig_close(fiber, life->rig);
}

/* False when it was cut short. A block that is written again may be destroyed in the attempt. */
static bool run_or_crash(struct rig *rig, fiber_function *function, void *argument, uint64_t steps)
{
    const int64_t deadline = sim_now(rig->world) + 600 * SECOND;
    const uint64_t rewrites = rig->rewritten.count;
    const bool destroys = random_one_in(&rig->random, 4);
    sim_spawn(rig->machine, function, argument);
    for (; steps > 0 && sim_spawned_count(rig->machine) > 0; steps--) {
        REQUIRE(rig, sim_step(rig->world) && sim_now(rig->world) < deadline);
        if (destroys && rig->rewritten.count > rewrites) {
            static const uint8_t junk[IO_BLOCK_SIZE] = {0xee};
            rig_crash(rig, true);
            sim_disk_overwrite(rig->machine, rig->rewritten.path, rig->rewritten.position,
                               SLICE_OF(junk));
            return false;
        }
    }
    if (sim_spawned_count(rig->machine) == 0)
        return true;
    rig_crash(rig, !random_one_in(&rig->random, 3));
    return false;
}

static void live(struct rig *rig)
{
    if (random_one_in(&rig->random, 3))
        sim_process_settings(rig->machine)->shard_count = (uint32_t)PICK(rig, 1, 1, 2, 3, 4);
    while (!run_or_crash(rig, rig_open, rig,
                         random_below(&rig->random, PICK(rig, 300, 1500, UINT32_MAX, UINT32_MAX))))
        continue;
    REQUIRE(rig, rig->status == STATUS_OK);
    struct life life = {rig, PICK(rig, 10, 60, 200), PICK(rig, 4, 20, 1000), PICK(rig, 1, 3, 20),
                        random_one_in(&rig->random, 2)};
    if (run_or_crash(rig, work_and_close, &life,
                     random_below(&rig->random, PICK(rig, 100, 500, 2000, 10000)))) {
        REQUIRE(rig, sim_process_exit(rig->machine, NULL) == STATUS_OK);
        if (random_one_in(&rig->random, 2))
            rig_crash(rig, true);
    }
    REQUIRE(rig, rig->failures == 0);
}

static const char *const wanted_probes[] = {
    "interrupted move merged",
    "journal file recycled",
    "logs moved between shards",
    "orphan file swept",
    "segment removed during a write",
    "store congested",
    "tail carried",
    "torn round dropped",
    "unconfirmed range cut",
    "unconfirmed range kept",
};

static void run_seed(uint64_t seed, uint64_t *probe_counts)
{
    struct rig *rig = rig_create(seed, true);
    rig->settings.journal_size = PICK(rig, 128 * KIB, 512 * KIB, 2 * MIB);
    rig->settings.direct_write_min_size = PICK(rig, 4 * KIB, 8 * KIB, 128 * KIB);
    rig->settings.checkpoint_interval = (int64_t)PICK(rig, 5, 50, 1000, 60000) * MILLISECOND;
    rig->segment_size = PICK(rig, 2 * KIB, 30 * KIB, 200 * KIB, 16 * MIB);
    rig->settings.write_rate = PICK(rig, MIB, GIB);
    sim_process_settings(rig->machine)->shard_budget = PICK(rig, 2 * MIB, 8 * MIB, 64 * MIB);
    sim_disk_settings(rig->machine)->refuses_direct = random_one_in(&rig->random, 4);
    for (int count = 0; count < LIVES_PER_SEED; count++)
        live(rig);
    REQUIRE(rig, rig_start(rig) == STATUS_OK);
    rig_stop(rig);
    for (size_t number = 0; number < ARRAY_COUNT(wanted_probes); number++)
        probe_counts[number] += sim_mark_count(rig->world, SIM_PROBE, wanted_probes[number]);
    rig_destroy(rig);
}

TEST(what_was_durable_survives_and_nothing_else_appears)
{
    char *range = getenv("WEIR_SEEDS");
    const uint64_t first = range != NULL ? strtoull(range, &range, 10) : 1;
    const uint64_t last =
        range != NULL ? strtoull(range + strspn(range, "."), NULL, 10) : SEED_COUNT;
    uint64_t probe_counts[ARRAY_COUNT(wanted_probes)] = {0};
    for (uint64_t seed = first; seed <= MAX(first, last); seed++) {
        (void)fprintf(stderr, "seed %llu\n", (unsigned long long)seed);
        run_seed(seed, probe_counts);
    }
    for (size_t number = 0; range == NULL && number < ARRAY_COUNT(wanted_probes); number++)
        if (probe_counts[number] == 0)
            fail_msg("no seed reached \"%s\"", wanted_probes[number]);
}

RUN_TESTS(cmocka_unit_test(what_was_durable_survives_and_nothing_else_appears))

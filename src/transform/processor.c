/* When a processor gets a round, and what a failed one leads to. */
#include <inttypes.h>

#include "src/reactor/probe.h"
#include "src/transform/internal.h"

#define ADOPTION_POLL_INTERVAL (100 * MILLISECOND)

static void review(struct processor *processor);

struct partition *processor_partition(const struct processor *processor)
{
    struct partition *partition =
        cluster_partition(processor->runner->transforms->cluster, processor->group);
    return !processor->is_retired && partition != NULL && partition_serves(partition) ? partition
                                                                                      : NULL;
}

int64_t readable_end(const struct partition *partition)
{
    return MIN(partition_stable_offset(partition), partition->replica.committed.offset);
}

bool round_retries(const struct round *round, struct fiber *fiber, struct retry *retry,
                   enum kafka_error outcome)
{
    return !round->processor->is_retired && retry_after(fiber, retry, outcome) &&
           !round->processor->is_retired;
}

static void clear_failure(struct processor *processor)
{
    processor->runner->failing_count -= !slice_is_null(processor->failure);
    slice_free(&processor->failure);
}

static void note_failure(const struct round *round)
{
    struct processor *processor = round->processor;
    struct runner *runner = processor->runner;
    const struct shard *shard = runner->transforms->shard;
    const bool is_news = !slice_equal_string(processor->failure, round->error.message);
    PROBE(shard, true, "transform restarted after an error");
    clear_failure(processor);
    processor->failure = slice_clone(slice_from_string(round->error.message));
    runner->failing_count++;
    runner->readings.failures++;
    processor->is_due = true;
    processor->restart_delay = backoff_delay(round);
    processor->restart_time = shard->now + processor->restart_delay;
    if (!is_news)
        return;
    AUTO(writer_free) struct writer line = {0};
    write_format(&line, "errored on %.*s/%d, and rests for %" PRId64 " ms: %s",
                 SLICE_PRINT(runner->transform->input), processor->index,
                 processor->restart_delay / MILLISECOND, round->error.message);
    logs_warn(runner, writer_slice(&line));
}

static void advance(struct round *round)
{
    struct processor *processor = round->processor;
    processor->is_due = false;
    enum status status = processor->offset < 0 ? progress_load(round) : STATUS_OK;
    const int64_t before = processor->offset;
    if (status == STATUS_OK && !round->transform->is_paused)
        status = round_run(round);
    if (status == STATUS_OK || processor->offset > before)
        processor->restart_delay = 0;
    if (status == STATUS_CANCELLED || processor->is_retired ||
        processor->runner->transform != round->transform) {
        processor->is_due = true;
        return;
    }
    processor->has_run = true;
    if (status == STATUS_OK)
        clear_failure(processor);
    else
        note_failure(round);
}

static int64_t save_time(const struct processor *processor)
{
    return processor->offset > processor->saved_offset ? processor->next_save : TIME_NEVER;
}

static void processor_free(struct processor *processor)
{
    processor->runner->processor_count--;
    clear_failure(processor);
    memory_free(processor);
}

static void serve(struct fiber *fiber, struct processor *processor)
{
    const struct runner *runner = processor->runner;
    const struct shard *shard = fiber_shard(fiber);
    struct round round = {fiber, processor, runner->transforms->cluster,
                          transform_retain(runner->transform)};
    processor->is_working = true;
    if (!processor->is_retired && shard->now >= processor->restart_time)
        advance(&round);
    const bool is_last = processor->is_retired;
    if (save_time(processor) <= (is_last ? TIME_NEVER - 1 : shard->now))
        progress_save(&round);
    processor->is_working = false;
    transform_release(round.transform);
    if (is_last)
        processor_free(processor);
    else
        review(processor);
}

static void work(struct fiber *fiber, void *argument)
{
    struct runner *runner = argument;
    while (!list_is_empty(&runner->ready)) {
        serve(fiber, LIST_POP(&runner->ready, struct processor, ready));
        fiber_yield(fiber);
    }
    runner->worker_count--;
    runner_settle(runner);
}

static void enqueue(struct processor *processor)
{
    struct runner *runner = processor->runner;
    list_push(&runner->ready, &processor->ready);
    if (runner->worker_count == WORKERS_PER_RUNNER)
        return;
    runner->worker_count++;
    fiber_spawn(&runner->transforms->scope, work, runner);
}

static bool wants_round(const struct processor *processor, const struct partition *partition)
{
    return processor->is_due || (!processor->runner->transform->is_paused &&
                                 processor->offset < readable_end(partition));
}

/* Queues it, or has it wait for whatever comes first. */
static void review(struct processor *processor)
{
    struct shard *shard = processor->runner->transforms->shard;
    if (processor->is_working || link_is_linked(&processor->ready))
        return;
    link_remove(&processor->watcher.link);
    timer_cancel(shard, &processor->timer);
    struct partition *partition = processor_partition(processor);
    int64_t time = save_time(processor);
    if (partition == NULL)
        time = MIN(time, shard->now + ADOPTION_POLL_INTERVAL);
    else if (wants_round(processor, partition))
        time = MIN(time, processor->restart_time);
    else if (!processor->runner->transform->is_paused)
        partition_watch(partition, &processor->watcher);
    if (processor->is_retired || time <= shard->now) {
        link_remove(&processor->watcher.link);
        enqueue(processor);
    } else if (time != TIME_NEVER) {
        timer_set(shard, &processor->timer, time);
    }
}

static void on_partition_changed(struct partition_watcher *watcher)
{
    review(CONTAINER_OF(watcher, struct processor, watcher));
}

static void on_timer(struct timer *timer)
{
    review(CONTAINER_OF(timer, struct processor, timer));
}

struct processor *processor_create(struct runner *runner, const struct partition *partition)
{
    struct processor *processor = NEW(struct processor);
    *processor = (struct processor){runner,
                                    partition->index,
                                    partition->group,
                                    .is_due = true,
                                    .watcher = {on_partition_changed},
                                    .timer = {on_timer},
                                    .offset = -1,
                                    .saved_offset = -1,
                                    .producer.id = -1};
    runner->processor_count++;
    review(processor);
    return processor;
}

void processor_restart(struct processor *processor)
{
    processor->is_due = true;
    processor->restart_time = processor->restart_delay = processor->next_save = 0;
    processor->careful_offset = 0;
    processor->has_run = false;
    clear_failure(processor);
    review(processor);
}

void processor_retire(struct processor *processor)
{
    processor->is_retired = true;
    review(processor);
}

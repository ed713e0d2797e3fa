#include "src/reactor/shard.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/reactor/internal.h"

#define TURN_QUOTA (500 * MICROSECOND)

enum {
    TASKS_BETWEEN_CLOCK_READS = 8,
    COMPLETIONS_PER_TURN = 1024,
    LOG_LINE_SIZE = 768,
};

struct reactor {
    uint32_t count;
    struct shard *shards[];
};

static struct shard *shard_create(struct reactor *reactor, struct io *io, uint32_t index)
{
    struct allocator *before = memory_use(io->allocator);
    struct shard *shard = NEW(struct shard);
    shard->io = io;
    shard->index = index;
    shard->count = reactor->count;
    shard->reactor = reactor;
    shard->now = io->methods->monotonic_time(io);
    io->methods->entropy(io, &shard->random, sizeof shard->random);
    shard->outboxes = NEW_ARRAY(struct outbox, reactor->count);
    shard->inboxes = memory_allocate_zeroed(sizeof *shard->inboxes * reactor->count);
    memory_use(before);
    return shard;
}

struct reactor *reactor_create(struct io *const *ios, uint32_t count)
{
    struct allocator *before = memory_use(ios[0]->allocator);
    struct reactor *reactor = memory_allocate(sizeof *reactor + count * sizeof(struct shard *));
    reactor->count = count;
    for (uint32_t index = 0; index < count; index++)
        reactor->shards[index] = shard_create(reactor, ios[index], index);
    memory_use(before);
    return reactor;
}

void reactor_destroy(struct reactor *reactor)
{
    struct allocator *before = memory_current();
    for (uint32_t index = reactor->count; index-- > 0;) {
        struct shard *shard = reactor->shards[index];
        memory_use(shard->io->allocator);
        fibers_free_spares(shard);
        VECTOR_FREE(&shard->timers);
        VECTOR_FREE(&shard->loggers);
        memory_free(shard->outboxes);
        memory_free((void *)shard->inboxes);
        memory_free(shard);
    }
    memory_free(reactor);
    memory_use(before);
}

struct shard *reactor_shard(struct reactor *reactor, uint32_t index)
{
    CHECK(index < reactor->count);
    return reactor->shards[index];
}

void task_schedule(struct shard *shard, struct task *task, enum priority priority)
{
    if (!link_is_linked(&task->link))
        list_push(&shard->tasks[priority], &task->link);
}

bool shard_should_yield(const struct shard *shard)
{
    return shard->io->methods->monotonic_time(shard->io) - shard->now > TURN_QUOTA;
}

static bool run_next_task(struct shard *shard, enum priority priority)
{
    struct task *task = LIST_POP(&shard->tasks[priority], struct task, link);
    if (task == NULL)
        return false;
    task->run(task);
    return true;
}

/* The two classes alternate, so the broker's own tasks never queue behind a crowd of clients. */
static bool run_next_pair(struct shard *shard)
{
    const bool ran_own = run_next_task(shard, PRIORITY_FOREGROUND);
    return run_next_task(shard, PRIORITY_CLIENT) || ran_own;
}

static void run_tasks(struct shard *shard)
{
    /* The cap keeps a task that queues itself from holding a turn whose clock stands still. */
    size_t allowed =
        2 * (shard->tasks[PRIORITY_FOREGROUND].count + shard->tasks[PRIORITY_CLIENT].count) + 64;
    while (run_next_pair(shard) && --allowed > 0)
        if (allowed % TASKS_BETWEEN_CLOCK_READS == 0 && shard_should_yield(shard))
            break;
    for (allowed = shard->tasks[PRIORITY_BACKGROUND].count; allowed > 0; allowed--)
        if (!run_next_task(shard, PRIORITY_BACKGROUND) || shard_should_yield(shard))
            break;
    for (allowed = shard->tasks[PRIORITY_TURN_END].count; allowed > 0; allowed--)
        run_next_task(shard, PRIORITY_TURN_END);
}

/* False when more may be waiting. */
static bool run_completions(struct shard *shard)
{
    for (int count = 0; count < COMPLETIONS_PER_TURN; count++) {
        struct io_operation *operation = shard->io->methods->next_completion(shard->io);
        if (operation == NULL)
            return true;
        operation->done(operation);
    }
    return false;
}

static bool has_tasks(const struct shard *shard)
{
    for (int priority = 0; priority < PRIORITY_COUNT; priority++)
        if (!list_is_empty(&shard->tasks[priority]))
            return true;
    return false;
}

int64_t shard_turn(struct shard *shard)
{
    memory_use(shard->io->allocator);
    atomic_store_explicit(&shard->asleep, false, memory_order_relaxed);
    shard->now = shard->io->methods->monotonic_time(shard->io);
    const bool drained = run_completions(shard);
    messages_receive(shard);
    timers_fire(shard);
    run_tasks(shard);
    messages_flush(shard);
    if (!drained || has_tasks(shard))
        return 0;
    /* A sender publishes and then reads `asleep`; we do the reverse, so one sees the other. */
    atomic_store(&shard->asleep, true);
    return messages_are_waiting(shard) ? 0 : timers_next_deadline(shard);
}

enum log_level shard_log_level(const struct shard *shard, const char *subsystem)
{
    VECTOR_FOR_EACH (logger, &shard->loggers)
        if (shard->now < logger->until && strcmp(logger->name, subsystem) == 0)
            return logger->level;
    return shard->io->log_level;
}

void shard_set_log_level(struct shard *shard, struct logger logger)
{
    VECTOR_FOR_EACH (known, &shard->loggers) {
        if (strcmp(known->name, logger.name) == 0) {
            *known = logger;
            return;
        }
    }
    VECTOR_PUSH(&shard->loggers, logger);
}

void shard_log(const struct shard *shard, enum log_level level, const char *subsystem,
               const char *format, ...)
{
    if (level > shard_log_level(shard, subsystem))
        return;
    char raw[LOG_LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    char line[4 * LOG_LINE_SIZE];
    size_t size = 0;
    for (const char *next = raw; *next != '\0'; next++) {
        const unsigned char byte = (unsigned char)*next;
        if (byte < ' ' || byte == 0x7f)
            size += (size_t)snprintf(line + size, sizeof line - size, "\\x%02x", byte);
        else
            line[size++] = *next;
    }
    line[size] = '\0';
    shard->io->methods->log(shard->io, level, subsystem, line);
}

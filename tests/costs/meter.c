#include "tests/costs/meter.h"

#include "sim/machine/disk.h"

enum {
    SHARDS_MAX = 4
};

static struct {
    struct sim_machine *machine; /* NULL while it is stopped */
    struct allocator *allocators[SHARDS_MAX];
    struct allocator plain;
    const struct io_methods *plain_methods;
    struct io_methods methods;
    struct sim_disk_counters disk_before;
    struct costs costs;
} meter;

static void count_copy(size_t size)
{
    for (size_t shard = 0; shard < SHARDS_MAX && meter.machine != NULL; shard++)
        if (meter.allocators[shard] != NULL && meter.allocators[shard] == memory_current())
            meter.costs.bytes_copied += (double)size;
}

/* The linker sends every call to the wrappers, under these reserved names. */
void *real_memcpy(void *target, const void *source, size_t size) __asm__("__real_memcpy");
void *real_memmove(void *target, const void *source, size_t size) __asm__("__real_memmove");
void *wrap_memcpy(void *target, const void *source, size_t size) __asm__("__wrap_memcpy");
void *wrap_memmove(void *target, const void *source, size_t size) __asm__("__wrap_memmove");

void *wrap_memcpy(void *target, const void *source, size_t size)
{
    count_copy(size);
    return real_memcpy(target, source, size);
}

void *wrap_memmove(void *target, const void *source, size_t size)
{
    count_copy(size);
    return real_memmove(target, source, size);
}

static void *allocate(struct allocator *self, size_t size, size_t alignment)
{
    meter.costs.allocations++;
    return meter.plain.allocate(self, size, alignment);
}

static void submit(struct io *io, struct io_operation *operation)
{
    meter.costs.operations++;
    meter.plain_methods->submit(io, operation);
}

static void count_turn(void *watcher, uint32_t shard)
{
    (void)watcher;
    (void)shard;
    meter.costs.turns++;
}

void meter_start(struct sim_machine *machine, struct reactor *reactor)
{
    struct sim_process_settings *settings = sim_process_settings(machine);
    CHECK(settings->shard_count <= SHARDS_MAX);
    memset(&meter, 0, sizeof meter);
    meter.plain = *sim_shard_allocator(machine, 0);
    meter.plain_methods = reactor_shard(reactor, 0)->io->methods;
    meter.methods = *meter.plain_methods;
    meter.methods.submit = submit;
    for (uint32_t shard = 0; shard < settings->shard_count; shard++) {
        meter.allocators[shard] = sim_shard_allocator(machine, shard);
        meter.allocators[shard]->allocate = allocate;
        reactor_shard(reactor, shard)->io->methods = &meter.methods;
    }
    settings->watch_turn = count_turn;
    meter.disk_before = sim_disk_counters(machine);
    meter.machine = machine;
}

struct costs meter_stop(void)
{
    const struct sim_disk_counters before = meter.disk_before;
    const struct sim_disk_counters after = sim_disk_counters(meter.machine);
    meter.costs.flushes =
        (double)(after.durable_writes + after.syncs - before.durable_writes - before.syncs);
    meter.costs.bytes_written = (double)(after.bytes_written - before.bytes_written);
    meter.machine = NULL;
    return meter.costs;
}

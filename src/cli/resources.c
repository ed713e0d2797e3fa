#include "src/cli/resources.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "src/config/text.h"

#define SHARD_MEMORY_MIN ((int64_t)(64 * MIB))

struct short_file {
    char text[PATH_MAX];
};

/* Empty when it cannot be read. */
static struct slice read_short_file(const char *path, struct short_file *contents)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return SLICE_LITERAL("");
    const size_t size = fread(contents->text, 1, sizeof contents->text, file);
    (void)fclose(file);
    return text_trim(slice_make(contents->text, size));
}

static struct slice read_under(struct slice directory, const char *name,
                               struct short_file *contents)
{
    AUTO(writer_free) struct writer path = {0};
    write_format(&path, "%.*s/%s", SLICE_PRINT(directory), name);
    return read_short_file((const char *)path.data, contents);
}

/* 0 for "max", -1 or a missing file. */
static int64_t parse_limit(struct slice text)
{
    int64_t limit = 0;
    return text_parse_integer(text, &limit) ? MAX(limit, 0) : 0;
}

static void limit_memory(struct machine *machine, int64_t limit)
{
    if (limit > 0)
        machine->memory_limit = MIN(machine->memory_limit, limit);
}

static void limit_cores(struct machine *machine, int64_t quota, int64_t period)
{
    if (quota > 0 && period > 0)
        machine->core_quota = MIN(machine->core_quota, (quota - 1) / period + 1);
}

/* A group has the files of the second version of control groups, or some of the first. */
static void apply_limits(struct slice group, struct machine *machine)
{
    struct short_file contents;
    limit_memory(machine, parse_limit(read_under(group, "memory.max", &contents)));
    limit_memory(machine, parse_limit(read_under(group, "memory.limit_in_bytes", &contents)));
    struct slice pair = read_under(group, "cpu.max", &contents);
    int64_t quota = parse_limit(text_split(&pair, ' '));
    limit_cores(machine, quota, parse_limit(pair));
    quota = parse_limit(read_under(group, "cpu.cfs_quota_us", &contents));
    limit_cores(machine, quota, parse_limit(read_under(group, "cpu.cfs_period_us", &contents)));
}

/* A limit may stand on any group between ours and the top of its hierarchy. */
void machine_apply_control_groups(struct machine *machine, const char *root)
{
    struct short_file contents;
    struct slice lines = read_under(slice_from_string(root), "proc/self/cgroup", &contents);
    while (!slice_is_null(lines)) {
        struct slice group = text_split(&lines, '\n');
        (void)text_split(&group, ':');
        const struct slice controllers = text_split(&group, ':');
        AUTO(writer_free) struct writer path = {0};
        write_format(&path, "%s/sys/fs/cgroup/%.*s", root, SLICE_PRINT(controllers));
        const size_t top_size = path.size;
        write_bytes(&path, group);
        for (size_t size = top_size; size <= path.size; size++)
            if (size == path.size || path.data[size] == '/')
                apply_limits(slice_make(path.data, size), machine);
    }
}

struct machine machine_inspect(void)
{
    struct machine machine = {
        .core_quota = INT64_MAX,
        .memory_limit = INT64_MAX,
        .ram = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
    };
    if (sched_getaffinity(0, sizeof machine.cores, &machine.cores) != 0)
        CPU_ZERO(&machine.cores);
    struct sysinfo system;
    machine.has_swap = sysinfo(&system) == 0 && system.totalswap > 0;
    machine_apply_control_groups(&machine, "");
    return machine;
}

enum status resources_plan(const struct config *config, const struct machine *machine,
                           struct resource_plan *plan, struct writer *warnings, struct error *error)
{
    const int64_t cores = CPU_COUNT(&machine->cores);
    const int64_t usable_cores = CLAMP(cores, 1, machine->core_quota);
    const int64_t asked_shards = config_integer(config, PROPERTY_SMP);
    int64_t memory = MIN(machine->ram / 4, machine->memory_limit / 2);
    memory = config_is_set(config, PROPERTY_MEMORY)
                 ? config_integer(config, PROPERTY_MEMORY)
                 : MAX(memory, MAX(asked_shards, 1) * SHARD_MEMORY_MIN);
    const int64_t fitting = MIN(memory / SHARD_MEMORY_MIN, property_get(PROPERTY_SMP)->maximum);
    const int64_t shards = asked_shards > 0 ? asked_shards : CLAMP(fitting, 1, usable_cores);
    if (shards > fitting)
        return FAIL(error, STATUS_INVALID,
                    "each shard needs 64M of memory; give --memory %" PRId64 "M or more%s",
                    shards * 64, shards > 1 ? ", or a lower --smp" : "");

    const int64_t available = MIN(machine->ram, machine->memory_limit);
    if (memory > available)
        write_format(warnings,
                     "the memory budget is above the %" PRId64 " MiB that this process may use, "
                     "so the system may kill it under load; lower --memory\n",
                     available / (int64_t)MIB);
    const bool shared = config_boolean(config, PROPERTY_OVERPROVISIONED) ||
                        config_boolean(config, PROPERTY_DEVELOPER_MODE);
    if (shards > usable_cores && !shared)
        write_format(warnings, "there are more shards than cores (%" PRId64 "); lower --smp\n",
                     usable_cores);
    if (machine->has_swap && !shared)
        write_format(warnings,
                     "swap is on, and a shard that waits for it stalls; run swapoff -a\n");
    *plan = (struct resource_plan){
        .shard_count = (uint32_t)shards,
        .shard_memory = (size_t)(memory / shards),
        /* Under a quota the cores are shared with others, who would all pin to the first ones. */
        .pinned = !shared && shards <= cores && machine->core_quota >= cores,
    };
    return STATUS_OK;
}

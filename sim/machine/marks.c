/* Probes and fault sites. Their order in a section depends on the build, so only names decide. */
#include "sim/machine/internal.h"
#include "src/base/crc32c.h"
#include "src/reactor/probe.h"

/* The linker defines them, for a section that exists. */
extern const char probes_start[] __asm__("__start_weir_probes") __attribute__((weak));
extern const char probes_stop[] __asm__("__stop_weir_probes") __attribute__((weak));
extern const char fault_sites_start[] __asm__("__start_weir_fault_sites") __attribute__((weak));
extern const char fault_sites_stop[] __asm__("__stop_weir_fault_sites") __attribute__((weak));

static size_t name_index(const char *start, const char *name)
{
    return ((uintptr_t)name - (uintptr_t)start) / PROBE_NAME_SIZE;
}

static size_t position_of(const struct marks *marks, const char *name)
{
    return VECTOR_COUNT_WHILE(&marks->sorted, mark, strcmp(mark->name, name) < 0);
}

static bool is_at(const struct marks *marks, size_t position, const char *name)
{
    return position < marks->sorted.count && strcmp(marks->sorted.items[position].name, name) == 0;
}

static void read_section(struct marks *marks, const char *start, const char *stop)
{
    const size_t count = name_index(start, stop);
    for (size_t index = 0; index < count; index++) {
        const char *name = start + index * PROBE_NAME_SIZE;
        const size_t position = position_of(marks, name);
        if (!is_at(marks, position, name))
            VECTOR_INSERT(&marks->sorted, position, (struct sim_mark){name});
    }
    marks->odds = NEW_ARRAY(uint32_t, marks->sorted.count);
    marks->positions = NEW_ARRAY(size_t, count);
    for (size_t index = 0; index < count; index++)
        marks->positions[index] = position_of(marks, start + index * PROBE_NAME_SIZE);
}

void marks_create(struct sim_world *world)
{
    struct marks *sites = &world->marks[SIM_FAULT_SITE];
    read_section(&world->marks[SIM_PROBE], probes_start, probes_stop);
    read_section(sites, fault_sites_start, fault_sites_stop);
    static const uint32_t odds[] = {2, 4, 16, 100};
    for (size_t index = 0; world->options.fault_sites && index < sites->sorted.count; index++) {
        const uint32_t name = crc32c(slice_from_string(sites->sorted.items[index].name));
        struct random random = {world->random.state ^ name};
        if (random_one_in(&random, 4))
            sites->odds[index] = odds[random_below(&random, ARRAY_COUNT(odds))];
    }
}

void marks_destroy(struct sim_world *world)
{
    for (int kind = 0; kind < SIM_MARK_KIND_COUNT; kind++) {
        VECTOR_FREE(&world->marks[kind].sorted);
        memory_free(world->marks[kind].odds);
        memory_free(world->marks[kind].positions);
    }
}

void probe_count(struct sim_world *world, const char *name)
{
    struct marks *probes = &world->marks[SIM_PROBE];
    probes->sorted.items[probes->positions[name_index(probes_start, name)]].count++;
    sim_trace(world, "probe: %s", name);
}

bool fault_site_draw(struct sim_world *world, const char *name)
{
    struct marks *sites = &world->marks[SIM_FAULT_SITE];
    const size_t position = sites->positions[name_index(fault_sites_start, name)];
    if (!chance(world, sites->odds[position]))
        return false;
    sites->sorted.items[position].count++;
    sim_hash_add(world, crc32c(slice_from_string(name)));
    if (traces_io(world))
        sim_trace(world, "fault site: %s", name);
    return true;
}

const struct sim_mark *sim_marks(const struct sim_world *world, enum sim_mark_kind kind,
                                 size_t *count)
{
    *count = world->marks[kind].sorted.count;
    return world->marks[kind].sorted.items;
}

static size_t find(const struct sim_world *world, enum sim_mark_kind kind, const char *name)
{
    const size_t position = position_of(&world->marks[kind], name);
    if (!is_at(&world->marks[kind], position, name))
        sim_fail(world, "no %s is named \"%s\"", kind == SIM_PROBE ? "probe" : "fault site", name);
    return position;
}

uint64_t sim_mark_count(const struct sim_world *world, enum sim_mark_kind kind, const char *name)
{
    return world->marks[kind].sorted.items[find(world, kind, name)].count;
}

void sim_fault_site_set(struct sim_world *world, const char *name, uint32_t odds)
{
    world->marks[SIM_FAULT_SITE].odds[find(world, SIM_FAULT_SITE, name)] = odds;
}

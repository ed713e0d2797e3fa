/* Marks in product code for the simulator. In the daemon each costs one test of a pointer.
 *
 * Every mark's name is a 64-byte string in the section `weir_probes` or `weir_fault_sites`, so the
 * simulator can list the ones that no run reached. */
#pragma once

#include "src/reactor/shard.h"

enum {
    PROBE_NAME_SIZE = 64
};

#define PROBE_NAME(section_name, text)                                                             \
    ({                                                                                             \
        static const char probe_name[PROBE_NAME_SIZE]                                              \
            __attribute__((section(section_name), aligned(PROBE_NAME_SIZE), used)) = text "\0";    \
        &probe_name[0];                                                                            \
    })

static inline void probe_reached(const struct shard *shard, bool reached, const char *name)
{
    if (shard->io->methods->probe != NULL && reached)
        shard->io->methods->probe(shard->io, name);
}

static inline bool fault_site_fires(const struct shard *shard, const char *name)
{
    return shard->io->methods->fault_site != NULL &&
           shard->io->methods->fault_site(shard->io, name);
}

/* Counts a rare state that simulation should reach. */
#define PROBE(shard, condition, text)                                                              \
    probe_reached(shard, condition, PROBE_NAME("weir_probes", text))

/* True now and then in the simulator, to force a branch that is legal but rare. */
#define FAULT_SITE(shard, text) fault_site_fires(shard, PROBE_NAME("weir_fault_sites", text))

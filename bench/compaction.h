/* Measures compaction: fills a topic with keyed records, turns compaction on, waits until it has
 * passed over them, and checks that exactly the last record of each key is left. */
#pragma once

#include "bench/cluster.h"

/* Prints the result. */
void compaction_measure(const struct cluster *cluster, uint64_t seed);

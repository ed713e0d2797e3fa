/* Changes scripts by their structure, for a target's LLVMFuzzerCustomMutator and
 * LLVMFuzzerCustomCrossOver. */
#pragma once

#include "fuzz/script/script.h"

/* `edit_share` is how many in a hundred of the changes are about a STEP_EDIT. */
size_t script_mutate(uint8_t *data, size_t size, size_t max_size, unsigned seed,
                     unsigned edit_share);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
/* Defined for every such target. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *output, size_t max_size,
                                 unsigned seed);

/* Where leaders should be: `none`, `racks:A,B` for any of those alike, or `ordered_racks:A,B` for
 * the first that can. Spaces are ignored. */
#pragma once

#include "src/base/slice.h"

bool preference_is_valid(struct slice text);
/* Of a broker in `rack`, which is empty for none. The lowest is best. `preference` is valid. */
unsigned preference_rank(const char *preference, const char *rack);

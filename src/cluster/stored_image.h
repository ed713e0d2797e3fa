/* The metadata in a data directory that no broker runs on. */
#pragma once

#include "src/cluster/image.h"
#include "src/storage/log.h"

/* As far as the controller's log can be read, committed or not. `log` may be NULL. Release it. */
const struct image *stored_image_read(struct fiber *fiber, struct log *log);

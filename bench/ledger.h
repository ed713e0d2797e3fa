/* Remembers every batch sent, and holds acknowledgements and reads against it, in either order.
 * Zeroed memory is an empty ledger. Every failure is STATUS_CORRUPT and names the batch. */
#pragma once

#include "bench/payload.h"

struct ledger_entry {
    int64_t intended_time;
    int64_t offset; /* once acknowledged or read */
    uint32_t checksum;
    uint32_t partition : 30;
    bool acknowledged : 1;
    bool read : 1;
};

struct ledger {
    /* In chunks, so that growing never stalls the run. */
    VECTOR(struct ledger_entry *) chunks;
    uint64_t count; /* also the next serial number */
    uint64_t acknowledged_count;
    uint64_t read_count;
};

void ledger_free(struct ledger *ledger);
void ledger_add(struct ledger *ledger, uint32_t partition, uint32_t checksum,
                int64_t intended_time);
struct ledger_entry *ledger_get(const struct ledger *ledger, uint64_t serial);
MUST_USE enum status ledger_acknowledge(struct ledger *ledger, uint64_t serial, int64_t offset,
                                        struct error *error);
/* `batch` is a whole one. Sets `serial` to its number. */
MUST_USE enum status ledger_read(struct ledger *ledger, const struct payload *payload,
                                 uint32_t partition, struct slice batch, uint64_t *serial,
                                 struct error *error);
/* Fails when an acknowledged batch was never read. */
MUST_USE enum status ledger_check_all_read(const struct ledger *ledger, struct error *error);

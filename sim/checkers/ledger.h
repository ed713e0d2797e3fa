/* All that a partition has ever committed, whatever has been trimmed or compacted since. It is the
 * truth that the bucket and copies are held to. It lies in the simulator's own memory. */
#pragma once

#include "sim/bucket/objects.h"
#include "sim/checkers/consensus.h"
#include "sim/checkers/formats.h"

enum outcome {
    OUTCOME_VISIBLE, /* committed, or of no transaction */
    OUTCOME_OPEN,
    OUTCOME_ABORTED,
    OUTCOME_MARKER,
};

struct ledger_batch {
    struct batch_header header;
    struct slice bytes; /* whole, also for a placeholder */
    enum outcome outcome;
    bool is_copied;
};

/* Of a compacted topic. */
struct ledger_record {
    size_t batch;
    int64_t offset;
    uint32_t key;
    uint32_t checksum;
    bool is_tombstone;
    const struct stored_manifest *held_by; /* the newest that holds it */
};

struct proposal {
    struct log_entry entry;
    struct slice payload;
};

struct ledger {
    struct model *model;
    struct group_state *group;
    VECTOR(struct proposal) proposals; /* appended somewhere, and not known to be committed */
    uint64_t index;                    /* of the last entry that was taken */

    VECTOR(struct ledger_batch) batches; /* by offset */
    VECTOR(struct ledger_record) records;
    VECTOR(size_t) open_batches;
    int64_t start;
    int64_t local_start;
    int64_t end;
    int64_t fence;
    int64_t compacted_end; /* tombstones and markers below it may go */

    bool has_table;
    int64_t table_start;
    /* A deletion that was under way as a backfill began may take what lies between the two. */
    int64_t table_duty_start;
    int64_t table_offset; /* the table is said to have all below it */

    enum phase_mode mode;
    int64_t copied_end;
    bool was_compared; /* with its source's, since it began to copy */

    struct watched_archive *archive;
    const struct stored_manifest *manifest; /* the newest, or NULL */
    /* Of the newest head when the partition began, which a restore must not fall behind. */
    uint64_t least_revision;
};

#define LEDGER_RULE(ledger, condition, format, ...)                                                \
    REQUIRE((ledger)->model, condition, "%s " format, (ledger)->group->name, __VA_ARGS__)

void ledger_free(struct ledger *ledger);
/* Copies the payload. False when the entry is known already. */
bool ledger_propose(struct ledger *ledger, const struct log_entry *entry, struct slice head,
                    struct slice body);
bool ledger_is_proposed(const struct ledger *ledger, uint64_t index, uint64_t term);
/* Takes the entry after `index`, which is committed in that term. */
struct proposal ledger_take_next(struct ledger *ledger, uint64_t term);
/* The bytes must last. */
void ledger_add_batch(struct ledger *ledger, struct slice bytes);
/* Takes over the origin's batches that it lacks, up to `end`, and tells the model of those that
 * reach its start. The others may never have been in the bucket. */
void ledger_inherit(struct ledger *ledger, const struct ledger *origin, int64_t end);
/* The place of the first batch that ends after the offset. */
size_t ledger_seek(const struct ledger *ledger, int64_t offset);
/* The place of the first record at or after the offset. */
size_t ledger_seek_record(const struct ledger *ledger, int64_t offset);
uint32_t record_checksum(const struct record *record);

static inline int64_t batch_end(const struct batch_header *header)
{
    return batch_last_offset(header) + 1;
}

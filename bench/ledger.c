#include "bench/ledger.h"

#include <inttypes.h>

#include "src/record/batch.h"

enum {
    CHUNK_ENTRIES = 16384,
};

void ledger_free(struct ledger *ledger)
{
    VECTOR_FOR_EACH (chunk, &ledger->chunks)
        memory_free(*chunk);
    VECTOR_FREE(&ledger->chunks);
}

struct ledger_entry *ledger_get(const struct ledger *ledger, uint64_t serial)
{
    return &ledger->chunks.items[serial / CHUNK_ENTRIES][serial % CHUNK_ENTRIES];
}

void ledger_add(struct ledger *ledger, uint32_t partition, uint32_t checksum, int64_t intended_time)
{
    if (ledger->count % CHUNK_ENTRIES == 0)
        VECTOR_PUSH(&ledger->chunks, memory_allocate(CHUNK_ENTRIES * sizeof(struct ledger_entry)));
    *ledger_get(ledger, ledger->count++) = (struct ledger_entry){
        .intended_time = intended_time, .checksum = checksum, .partition = partition};
}

static enum status fail_misplaced(const struct ledger_entry *entry, int64_t acknowledged,
                                  int64_t read, struct error *error)
{
    return FAIL(error, STATUS_CORRUPT,
                "partition %d: the batch acknowledged at offset %" PRId64 " lies at %" PRId64,
                entry->partition, acknowledged, read);
}

enum status ledger_acknowledge(struct ledger *ledger, uint64_t serial, int64_t offset,
                               struct error *error)
{
    struct ledger_entry *entry = ledger_get(ledger, serial);
    if (entry->acknowledged)
        return FAIL(error, STATUS_CORRUPT, "partition %d: one batch was acknowledged twice",
                    entry->partition);
    if (entry->read && entry->offset != offset)
        return fail_misplaced(entry, offset, entry->offset, error);
    entry->offset = offset;
    entry->acknowledged = true;
    ledger->acknowledged_count++;
    return STATUS_OK;
}

enum status ledger_read(struct ledger *ledger, const struct payload *payload, uint32_t partition,
                        struct slice batch, uint64_t *serial, struct error *error)
{
    const struct batch_header header = batch_header_load(batch.data);
    const bool known = payload_recognize(payload, batch, serial) && *serial < ledger->count;
    struct ledger_entry *entry = known ? ledger_get(ledger, *serial) : NULL;
    if (entry == NULL || entry->checksum != header.checksum || entry->partition != partition)
        return FAIL(error, STATUS_CORRUPT,
                    "partition %u: the bytes at offset %" PRId64 " are not a batch sent to it",
                    partition, header.base_offset);
    if (entry->read)
        return FAIL(error, STATUS_CORRUPT,
                    "partition %u: the batch at offset %" PRId64 " appears again at %" PRId64,
                    partition, entry->offset, header.base_offset);
    if (entry->acknowledged && entry->offset != header.base_offset)
        return fail_misplaced(entry, entry->offset, header.base_offset, error);
    entry->offset = header.base_offset;
    entry->read = true;
    ledger->read_count++;
    return STATUS_OK;
}

enum status ledger_check_all_read(const struct ledger *ledger, struct error *error)
{
    const struct ledger_entry *first = NULL;
    uint64_t missing = 0;
    for (uint64_t serial = 0; serial < ledger->count; serial++) {
        const struct ledger_entry *entry = ledger_get(ledger, serial);
        if (entry->acknowledged && !entry->read && missing++ == 0)
            first = entry;
    }
    if (first == NULL)
        return STATUS_OK;
    return FAIL(error, STATUS_CORRUPT,
                "%" PRIu64 " acknowledged batches are missing, the first from partition %d at "
                "offset %" PRId64,
                missing, first->partition, first->offset);
}

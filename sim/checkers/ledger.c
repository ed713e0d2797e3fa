#include "sim/checkers/ledger.h"

#include <inttypes.h>

#include "src/base/crc32c.h"

void ledger_free(struct ledger *ledger)
{
    VECTOR_FREE(&ledger->proposals);
    VECTOR_FREE(&ledger->batches);
    VECTOR_FREE(&ledger->records);
    VECTOR_FREE(&ledger->open_batches);
    memory_free(ledger);
}

static struct proposal *find_proposal(const struct ledger *ledger, uint64_t index, uint64_t term)
{
    VECTOR_FOR_EACH (proposal, &ledger->proposals)
        if (proposal->entry.index == index && proposal->entry.term == term)
            return proposal;
    return NULL;
}

bool ledger_is_proposed(const struct ledger *ledger, uint64_t index, uint64_t term)
{
    return find_proposal(ledger, index, term) != NULL;
}

bool ledger_propose(struct ledger *ledger, const struct log_entry *entry, struct slice head,
                    struct slice body)
{
    if (entry->index <= ledger->index || ledger_is_proposed(ledger, entry->index, entry->term))
        return false;
    uint8_t *payload = arena_allocate(&ledger->model->arena, head.size + body.size + 1);
    if (head.size > 0)
        memcpy(payload, head.data, head.size);
    if (body.size > 0)
        memcpy(payload + head.size, body.data, body.size);
    VECTOR_PUSH(&ledger->proposals, (struct proposal){*entry, {payload, head.size + body.size}});
    return true;
}

struct proposal ledger_take_next(struct ledger *ledger, uint64_t term)
{
    const uint64_t index = ++ledger->index;
    const struct proposal *found = find_proposal(ledger, index, term);
    LEDGER_RULE(ledger, found != NULL, "commits entry %" PRIu64 ", which nobody appended", index);
    const struct proposal committed = *found;
    size_t kept = 0;
    VECTOR_FOR_EACH (proposal, &ledger->proposals)
        if (proposal->entry.index > index)
            ledger->proposals.items[kept++] = *proposal;
    ledger->proposals.count = kept;
    return committed;
}

uint32_t record_checksum(const struct record *record)
{
    const uint32_t checksum = crc32c_extend(crc32c(record->key), record->headers.bytes);
    return crc32c_extend(checksum + (uint32_t)record->timestamp, record->value);
}

static void end_transaction(struct ledger *ledger, int64_t producer_id, bool commits)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (place, &ledger->open_batches) {
        struct ledger_batch *batch = &ledger->batches.items[*place];
        if (batch->header.producer_id == producer_id)
            batch->outcome = commits ? OUTCOME_VISIBLE : OUTCOME_ABORTED;
        else
            ledger->open_batches.items[kept++] = *place;
    }
    ledger->open_batches.count = kept;
}

static void take_records(struct ledger *ledger, const struct ledger_batch *batch)
{
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, batch->bytes, NULL, NULL);
    for (struct record record; record_iterator_next(&iterator, &record);) {
        uint32_t key = 0;
        LEDGER_RULE(ledger, record.key.size == sizeof key, "has a foreign key at offset %" PRId64,
                    record.offset);
        memcpy(&key, record.key.data, sizeof key);
        /* A marker's key ends with 1 for a commit. */
        if (batch->outcome == OUTCOME_MARKER)
            end_transaction(ledger, batch->header.producer_id, record.key.data[3] == 1);
        else
            VECTOR_PUSH(&ledger->records,
                        (struct ledger_record){ledger->batches.count, record.offset, key,
                                               record_checksum(&record),
                                               slice_is_null(record.value)});
    }
}

void ledger_add_batch(struct ledger *ledger, struct slice bytes)
{
    struct ledger_batch batch = {batch_header_load(bytes.data), bytes};
    LEDGER_RULE(ledger,
                batch.header.base_offset == ledger->end ||
                    (batch.header.base_offset > ledger->end && ledger->mode == PHASE_COPYING),
                "commits offset %" PRId64 " after the end %" PRId64, batch.header.base_offset,
                ledger->end);
    ledger->end = batch_end(&batch.header);
    if (batch.header.attributes & BATCH_CONTROL) {
        batch.outcome = OUTCOME_MARKER;
    } else if (batch.header.attributes & BATCH_TRANSACTIONAL) {
        batch.outcome = OUTCOME_OPEN;
        VECTOR_PUSH(&ledger->open_batches, ledger->batches.count);
    }
    if (batch.outcome == OUTCOME_MARKER || ledger->group->partition->topic->compacts)
        take_records(ledger, &batch);
    VECTOR_PUSH(&ledger->batches, batch);
}

size_t ledger_seek(const struct ledger *ledger, int64_t offset)
{
    return VECTOR_COUNT_WHILE(&ledger->batches, batch, batch_end(&batch->header) <= offset);
}

size_t ledger_seek_record(const struct ledger *ledger, int64_t offset)
{
    return VECTOR_COUNT_WHILE(&ledger->records, record, record->offset < offset);
}

void ledger_inherit(struct ledger *ledger, const struct ledger *origin, int64_t end)
{
    const size_t past = ledger_seek(origin, end);
    for (size_t place = ledger_seek(origin, ledger->end); place < past; place++) {
        const struct ledger_batch *batch = &origin->batches.items[place];
        const struct batch_header *header = &batch->header;
        const struct slice body = batch_body(batch->bytes);
        VECTOR_PUSH(&ledger->batches, *batch);
        if (batch_end(header) <= ledger->start)
            continue;
        model_inherit_batch(ledger->model, ledger->group->partition,
                            (struct served_batch){{crc32c(body), (uint32_t)body.size},
                                                  header->base_offset,
                                                  header->record_count,
                                                  header->leader_epoch,
                                                  header->max_timestamp});
    }
    ledger->end = MAX(ledger->end, end);
}

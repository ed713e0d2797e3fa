/* Gathers changes into rounds and writes them. */
#include <errno.h>

#include "src/base/crc32c.h"
#include "src/reactor/probe.h"
#include "src/storage/internal.h"

#define SEAL_DELAY (100 * MILLISECOND)
#define FILE_MIN_SIZE (128 * KIB)

enum {
    FILES_PER_JOURNAL = 8,
    SPARE_ROUNDS_MAX = 2,
};

static struct store *store_of(struct journal *journal)
{
    return CONTAINER_OF(journal, struct store, journal);
}

static void round_free(struct round *round)
{
    writer_free(&round->contents);
    memory_free(round->back);
    VECTOR_FREE(&round->logs);
    memory_free(round);
}

static struct round *add_round(struct journal *journal)
{
    struct round *round = LIST_POP(&journal->spare_rounds, struct round, link);
    if (round == NULL) {
        round = NEW(struct round);
        round->back = memory_allocate_aligned(journal->max_round_size, IO_BLOCK_SIZE);
    }
    round->sequence = journal->next.sequence + journal->rounds.count;
    list_push(&journal->rounds, &round->link);
    return round;
}

static void recycle_round(struct journal *journal, struct round *round)
{
    round->flags = 0;
    round->contents.size = round->data_size = round->logs.count = 0;
    if (journal->spare_rounds.count < SPARE_ROUNDS_MAX)
        list_push(&journal->spare_rounds, &round->link);
    else
        round_free(round);
}

struct round *journal_reserve(struct store *store, size_t data_size)
{
    struct journal *journal = &store->journal;
    CHECK(round_size(CHANGE_MAX_SIZE, data_size) <= journal->max_round_size);
    struct round *last = LIST_LAST(&journal->rounds, struct round, link);
    if (last == NULL || last == journal->in_flight)
        return add_round(journal);
    if (round_size(last->contents.size + CHANGE_MAX_SIZE, last->data_size + data_size) <=
        journal->max_round_size)
        return last;
    journal_hurry(store);
    return add_round(journal);
}

void journal_add(struct store *store, struct round *round, struct change *change)
{
    struct journal *journal = &store->journal;
    change->data_checksum = crc32c(slice_make(round->back + round->data_size, change->data_size));
    round->data_size += change->data_size;
    change_encode(&round->contents, change);
    if (change->kind != CHANGE_CONFIRM && change->kind != CHANGE_CARRY)
        checkpoint_within(store, store->settings.checkpoint_interval);
    else if (!timer_is_set(&journal->seal))
        timer_set(store->shard, &journal->seal, store->shard->now + SEAL_DELAY);
}

void journal_record(struct store *store, struct change change)
{
    journal_add(store, journal_reserve(store, 0), &change);
    journal_hurry(store);
}

uint64_t journal_mark(struct store *store)
{
    const struct round *round = journal_reserve(store, 0);
    return journal_mark_of(round->sequence, round->contents.size);
}

void journal_poke(struct store *store)
{
    if (store->journal.in_flight == NULL)
        task_schedule(store->shard, &store->journal.start, PRIORITY_TURN_END);
}

void journal_hurry(struct store *store)
{
    struct journal *journal = &store->journal;
    journal->wanted_sequence = LIST_LAST(&journal->rounds, struct round, link)->sequence;
    journal_poke(store);
}

static void gather_appends(struct journal *journal)
{
    while (!list_is_empty(&journal->unjournalled_logs))
        log_journal_appends(LIST_FIRST(&journal->unjournalled_logs, struct log, unjournalled));
}

enum status journal_flush(struct fiber *fiber, struct store *store, uint16_t flags,
                          struct error *error)
{
    struct journal *journal = &store->journal;
    gather_appends(journal);
    struct round *round = journal_reserve(store, 0);
    const uint64_t sequence = round->sequence;
    round->flags |= flags;
    journal_hurry(store);
    while (!journal_is_durable(journal, sequence)) {
        TRY(store_health(store, error));
        condition_wait(fiber, &store->progress);
    }
    return STATUS_OK;
}

void journal_forget_log(struct journal *journal, const struct log *log)
{
    if (journal_is_durable(journal, log->last_round))
        return;
    LIST_FOR_EACH (round, &journal->rounds, struct round, link)
        VECTOR_FOR_EACH (waiting, &round->logs)
            if (*waiting == log)
                *waiting = NULL;
}

static void advance_past(struct journal *journal, const struct round *round)
{
    const uint64_t size = round_size(round->contents.size, round->data_size);
    journal->written_size += size;
    journal->next.position += size;
    journal->next.sequence++;
    if (round->flags & ROUND_LAST_IN_FILE) {
        journal->retired_handle = journal->handle;
        journal->handle = journal->spare_handle;
        journal->spare_handle = -1;
        journal->next.generation++;
        journal->next.position = 0;
    }
}

static void finish_round(struct store *store, struct round *round)
{
    struct journal *journal = &store->journal;
    link_remove(&round->link);
    advance_past(journal, round);
    if (round->contents.size > 0) {
        journal->sealed = false;
        timer_set(store->shard, &journal->seal, store->shard->now + SEAL_DELAY);
    } else {
        journal->sealed = true;
    }
    VECTOR_FOR_EACH (log, &round->logs)
        if (*log != NULL)
            log_advance_durable(*log);
    if ((round->flags & ROUND_LAST_IN_FILE) || !list_is_empty(&store->removed_segments))
        condition_broadcast(&store->chores);
    recycle_round(journal, round);
    journal_poke(store);
    store_note_progress(store);
}

static void finish_write(struct io_operation *write)
{
    struct journal *journal = CONTAINER_OF(write, struct journal, write);
    struct store *store = store_of(journal);
    if (write->result > 0) {
        struct iovec *vectors = &journal->vectors[write->vectors - journal->vectors];
        const size_t used = vectors_advance(vectors, write->vector_count, (size_t)write->result);
        write->position += (uint64_t)write->result;
        write->vectors += used;
        write->vector_count -= used;
        if (write->vector_count > 0) {
            io_submit(store->shard->io, write);
            return;
        }
    }
    struct round *round = journal->in_flight;
    journal->in_flight = NULL;
    if (write->result > 0) {
        finish_round(store, round);
        return;
    }
    struct error error;
    error_set(&error, "cannot write %s: %s", journal_path(store, journal->next.generation).text,
              errno_text(write->result < 0 ? write->result : EIO));
    store_fail(store, STATUS_IO, &error);
}

static void write_round(struct store *store, struct round *round)
{
    struct journal *journal = &store->journal;
    const size_t front_size = round_front_size(round->contents.size);
    if (front_size > journal->front_capacity) {
        memory_free(journal->front);
        journal->front = memory_allocate_aligned(front_size, IO_BLOCK_SIZE);
        journal->front_capacity = front_size;
    }
    const struct round_place place = {journal->salt, journal->next.generation,
                                      journal->next.position};
    const struct round_header header = {round->sequence, round->flags,
                                        (uint32_t)round->contents.size, (uint32_t)round->data_size};
    round_encode(journal->front, round->back, place, header, writer_slice(&round->contents).data);
    journal->vectors[0] = (struct iovec){journal->front, front_size};
    journal->vectors[1] = (struct iovec){
        round->back, round_size(round->contents.size, round->data_size) - front_size};
    journal->in_flight = round;
    journal->in_flight_since = store->shard->now;
    journal->write = (struct io_operation){.kind = IO_WRITE,
                                           .done = finish_write,
                                           .handle = journal->handle,
                                           .durable = true,
                                           .position = journal->next.position,
                                           .vectors = journal->vectors,
                                           .vector_count = ARRAY_COUNT(journal->vectors)};
    io_submit(store->shard->io, &journal->write);
}

static void start_round(struct task *task)
{
    struct journal *journal = CONTAINER_OF(task, struct journal, start);
    struct store *store = store_of(journal);
    if (journal->in_flight != NULL || journal->handle < 0 || store->failed)
        return;
    gather_appends(journal);
    struct round *round = LIST_FIRST(&journal->rounds, struct round, link);
    if (round == NULL || round->sequence > journal->wanted_sequence)
        return;
    const uint64_t end =
        journal->next.position + round_size(round->contents.size, round->data_size);
    if (end + journal->max_round_size > journal->file_size) {
        PROBE(store->shard, journal->spare_handle < 0, "round waits for a journal file");
        journal->awaits_spare = journal->spare_handle < 0;
        if (journal->awaits_spare)
            return;
        round->flags |= ROUND_LAST_IN_FILE;
    }
    write_round(store, round);
}

/* Damage in the last round looks like a torn write, so an idle journal writes one more. */
static void seal(struct timer *timer)
{
    struct journal *journal = CONTAINER_OF(timer, struct journal, seal);
    if (journal->sealed && list_is_empty(&journal->rounds))
        return;
    journal_reserve(store_of(journal), 0);
    journal_hurry(store_of(journal));
}

void journal_init(struct store *store)
{
    struct journal *journal = &store->journal;
    /* Its bytes wait in memory until they are written behind. */
    journal->size = MIN(store->settings.journal_size, shard_memory_budget(store->shard) / 4);
    journal->file_size =
        MAX(align_down(journal->size / FILES_PER_JOURNAL, IO_BLOCK_SIZE), FILE_MIN_SIZE);
    journal->max_round_size =
        MIN(align_down(journal->file_size / 4, IO_BLOCK_SIZE), ROUND_MAX_SIZE);
    store->settings.direct_write_min_size =
        CLAMP(store->settings.direct_write_min_size, IO_BLOCK_SIZE, journal->max_round_size / 2);
    journal->handle = journal->spare_handle = journal->retired_handle = -1;
    journal->next.sequence = 1;
    journal->start.run = start_round;
    journal->seal.fire = seal;
}

void journal_free(struct journal *journal)
{
    CHECK(journal->in_flight == NULL);
    task_cancel(&journal->start);
    timer_cancel(store_of(journal)->shard, &journal->seal);
    while (!list_is_empty(&journal->rounds))
        round_free(LIST_POP(&journal->rounds, struct round, link));
    while (!list_is_empty(&journal->spare_rounds))
        round_free(LIST_POP(&journal->spare_rounds, struct round, link));
    memory_free(journal->front);
}

/* Does each thing to a log and to its model, and compares the two. */
#include "src/storage/log_repair.h"
#include "src/storage/test_rig.h"

struct owner_state {
    uint64_t last_index;
    uint64_t digest;
};

static const struct log_entry *header_at(const struct model_log *model, uint64_t index)
{
    REQUIRE(model->rig, index >= 1 && index <= model->entries.count);
    return &model->entries.items[index - 1].header;
}

static uint64_t digest_at(const struct model_log *model, uint64_t index)
{
    return index > 0 ? model->entries.items[index - 1].digest : 0;
}

static int64_t end_offset_of(const struct log_entry *entry)
{
    return entry->base_offset + entry->offset_count;
}

static int64_t offset_before(const struct model_log *model, uint64_t index)
{
    return index > 1 ? end_offset_of(header_at(model, index - 1)) : 0;
}

static uint64_t identity_of(const struct model_log *model, const struct log_entry *entry)
{
    const uint64_t fields[] = {entry->kind,         entry->index,
                               entry->term,         (uint64_t)entry->base_offset,
                               entry->offset_count, (uint64_t)entry->max_timestamp,
                               entry->size};
    struct random mixer = {model->group};
    for (size_t number = 0; number < ARRAY_COUNT(fields); number++)
        mixer.state = random_next(&mixer) ^ fields[number];
    return random_next(&mixer);
}

/* Some payloads are all zeros, which a reader must not take for padding. */
void model_payload(const struct model_log *model, const struct log_entry *entry, uint8_t *payload)
{
    struct random random = {identity_of(model, entry)};
    uint8_t pattern[251];
    for (size_t position = 0; position < MIN(entry->size, sizeof pattern); position++)
        pattern[position] = entry->index % 16 == 0 ? 0 : (uint8_t)random_next(&random);
    for (size_t position = 0; position < entry->size; position += sizeof pattern)
        memcpy(payload + position, pattern, MIN(sizeof pattern, entry->size - position));
}

static struct log_vote vote_of(const struct model_log *model, uint64_t term)
{
    struct random random = {model->group << 32 | term};
    return (struct log_vote){term, term % 3 == 0 ? (struct uuid){0} : uuid_generate(&random)};
}

struct store *model_store(const struct model_log *model)
{
    return model->rig->stores[model->shard];
}

/* True when the entry at `index` was appended since the model's past. */
static bool is_recent(const struct model_log *model, uint64_t index)
{
    return index > 0 && header_at(model, index)->term >= model->past.next_term;
}

static void note_durable(struct log_owner *owner)
{
    struct model_log *model = CONTAINER_OF(owner, struct model_log, owner);
    const uint64_t index = log_durable_index(model->log);
    if (model->truncations % 2 == 0) {
        REQUIRE(model->rig, index >= model->durable_index && index <= model->entries.count);
        model->durable_index = index;
    }
    if (log_vote_is_durable(model->log))
        model->durable_vote_term = model->vote_term;
    if (model->truncations % 2 == 1)
        return;
    if (model->durable_index > 0 || model->durable_vote_term > 0)
        model->existence = PRESENT;
    if (is_recent(model, index) || model->durable_vote_term > model->past.vote_term)
        model->past.next_term = 0;
}

static void save_state(struct log_owner *owner, struct writer *writer)
{
    const struct model_log *model = CONTAINER_OF(owner, struct model_log, owner);
    const uint64_t last_index = log_end(model->log).index - 1;
    const struct owner_state state = {last_index, digest_at(model, last_index)};
    write_bytes(writer, SLICE_OF(state));
}

static void attach(struct model_log *model, struct log *log)
{
    model->log = log;
    model->owner = (struct log_owner){note_durable, save_state};
    log_set_segment_size(log, model->rig->segment_size);
    log_attach(log, &model->owner);
}

struct model_log *model_add(struct rig *rig)
{
    REQUIRE(rig, rig->log_count < RIG_LOGS_MAX);
    struct model_log *model = &rig->logs[rig->log_count];
    *model = (struct model_log){.rig = rig, .group = rig->log_count++, .term = 1, .start_index = 1};
    model->shard = (uint32_t)(model->group % sim_process_settings(rig->machine)->shard_count);
    return model;
}

void model_create(struct model_log *model)
{
    model->existence = UNCERTAIN;
    attach(model, store_create_log(model_store(model), model->group));
}

void model_delete(struct model_log *model)
{
    log_detach(model->log);
    store_delete_log(model_store(model), model->log);
    model->log = NULL;
    model->existence = UNCERTAIN;
}

static void push_entry(struct model_log *model, const struct log_entry *header)
{
    USE_HOST_MEMORY();
    const uint64_t digest = digest_at(model, header->index - 1) * 31 + identity_of(model, header);
    VECTOR_PUSH(&model->entries, (struct model_entry){*header, digest});
}

void model_append(struct model_log *model, size_t size)
{
    struct random *random = &model->rig->random;
    const uint64_t index = model->entries.count + 1;
    const bool internal = random_one_in(random, 10);
    const struct log_entry header = {
        .kind = (uint8_t)random_below(random, LOG_ENTRY_REMOVED),
        .index = index,
        .term = model->term,
        .base_offset = offset_before(model, index) + (random_one_in(random, 20) ? 7 : 0),
        .offset_count = internal ? 0 : (uint32_t)random_between(random, 1, 5),
        .max_timestamp =
            internal ? NO_TIMESTAMP : (int64_t)index * 10 + random_between(random, 0, 200),
        .size = (uint32_t)size,
    };
    push_entry(model, &header);

    uint8_t *payload = memory_allocate(size + 1);
    model_payload(model, &header, payload);
    const size_t head_size = random_below(random, MIN(size, 64) + 1);
    struct log_entry entry = header;
    entry.index = entry.size = 0;
    log_append(model->log, &entry, slice_make(payload, head_size),
               slice_make(payload + head_size, size - head_size));
    memory_free(payload);
    REQUIRE(model->rig, entry.index == index && entry.size == size);
}

void model_vote(struct model_log *model)
{
    log_set_vote(model->log, vote_of(model, ++model->vote_term));
    REQUIRE(model->rig, !log_vote_is_durable(model->log));
}

/* Whatever is appended from now on is of a new term. */
static void keep_past(struct model_log *model)
{
    USE_HOST_MEMORY();
    struct model_past *past = &model->past;
    *past = (struct model_past){++model->term, model->vote_term, past->entries, model->start_index,
                                model->durable_index};
    past->entries.count = 0;
    VECTOR_FOR_EACH (entry, &model->entries)
        VECTOR_PUSH(&past->entries, *entry);
}

static void return_to_past(struct model_log *model)
{
    const struct model_entries entries = model->entries;
    model->entries = model->past.entries;
    model->past.entries = entries;
    model->start_index = model->past.start_index;
    model->durable_index = model->past.durable_index;
}

void model_truncate(struct fiber *fiber, struct model_log *model, uint64_t index)
{
    struct rig *rig = model->rig;
    model->truncations++;
    model->durable_index = MIN(model->durable_index, index - 1);
    model->past.durable_index = MIN(model->past.durable_index, index - 1);
    const enum status status = log_truncate(fiber, model->log, index, &rig->error);
    REQUIRE(rig, status == STATUS_OK && log_end(model->log).index == index);
    REQUIRE(rig, log_end(model->log).offset == offset_before(model, index));
    /* It waits for every entry to be durable, and so for any truncation that came before one. */
    if (model->past.next_term == 0 || is_recent(model, model->entries.count))
        keep_past(model);
    model->entries.count = index - 1;
    model->truncations++;
    note_durable(&model->owner);
}

void model_replace(struct fiber *fiber, struct model_log *model, uint64_t index)
{
    struct rig *rig = model->rig;
    if (model->past.next_term != 0)
        REQUIRE(rig, store_flush(fiber, model_store(model), &rig->error) == STATUS_OK);
    log_attach_behind(model->log, &model->owner);
    keep_past(model);
    model->truncations++;
    model->entries.count = MIN(model->entries.count, index - 2);
    for (uint64_t next = model->entries.count + 1; next < index; next++)
        push_entry(model, &(struct log_entry){.index = next,
                                              .term = model->term,
                                              .base_offset = offset_before(model, next),
                                              .offset_count = next < index - 1 ? 3 : 0});
    model->start_index = index;
    model->durable_index = index - 1;
    const struct owner_state state = {index - 1, digest_at(model, index - 1)};
    const struct log_point start = {index, offset_before(model, index)};
    REQUIRE(rig, log_replace(fiber, model->log, start, model->term, SLICE_OF(state), &rig->error) ==
                     STATUS_OK);
    REQUIRE(rig, log_start(model->log).index == index && log_end(model->log).index == index);
    model->truncations++;
    model_settle(model);
    log_attach(model->log, &model->owner);
}

void model_send_away(struct model_log *model, uint32_t shard)
{
    log_detach(model->log);
    log_set_destination(model->log, shard);
    model->log = NULL;
    model->shard = shard;
    model->is_away = true;
}

void model_settle(struct model_log *model)
{
    model->existence = PRESENT;
    model->durable_index = model->entries.count;
    model->durable_start_index = model->start_index;
    model->durable_vote_term = model->vote_term;
    model->past.next_term = 0;
}

static void repair_some(struct fiber *fiber, struct model_log *model, struct log_gap *gap)
{
    struct rig *rig = model->rig;
    struct log_entry entries[8];
    const size_t wanted = 1 + random_below(&rig->random, ARRAY_COUNT(entries));
    const size_t count = MIN(wanted, gap->end.index - gap->start.index);
    AUTO(writer_free) struct writer payloads = {0};
    for (size_t number = 0; number < count; number++) {
        entries[number] = *header_at(model, gap->start.index + number);
        model_payload(model, &entries[number], writer_extend(&payloads, entries[number].size));
    }
    REQUIRE(rig, log_repair(fiber, model->log, gap, entries, count, writer_slice(&payloads),
                            &rig->error) == STATUS_OK);
}

uint64_t model_heal(struct fiber *fiber, struct model_log *model)
{
    struct rig *rig = model->rig;
    uint64_t count = 0;
    for (uint64_t index = model->start_index; index <= model->entries.count; index++) {
        struct log_gap gap;
        const enum status status = log_inspect(fiber, model->log, index, &gap, &rig->error);
        if (status == STATUS_OK)
            continue;
        REQUIRE(rig, status == STATUS_CORRUPT && gap.start.index == index && gap.end.index > index);
        REQUIRE(rig, MAX(log_damaged_index(model->log), model->start_index) == index);
        count += gap.end.index - index;
        while (gap.start.index < gap.end.index)
            repair_some(fiber, model, &gap);
        REQUIRE(rig, log_inspect(fiber, model->log, index, &gap, &rig->error) == STATUS_OK);
    }
    return count;
}

void model_trim(struct model_log *model, uint64_t index)
{
    log_trim(model->log, (struct log_point){index, offset_before(model, index)});
    const struct log_point start = log_start(model->log);
    REQUIRE(model->rig, start.index >= model->start_index);
    REQUIRE(model->rig, start.index <= MAX(index, model->start_index));
    REQUIRE(model->rig, start.offset == offset_before(model, start.index));
    model->start_index = model->past.start_index = start.index;
}

struct room_waiter {
    struct task task;
    struct condition woken;
};

static void wake_waiter(struct task *task)
{
    condition_broadcast(&CONTAINER_OF(task, struct room_waiter, task)->woken);
}

bool model_wait_for_room(struct fiber *fiber, const struct model_log *model)
{
    struct store *store = model_store(model);
    const int64_t deadline = fiber_shard(fiber)->now + 60 * SECOND;
    while (store_admission(store) == STORE_CONGESTED && model->rig->failures == 0) {
        struct room_waiter waiter = {.task.run = wake_waiter};
        store_wait_for_room(store, &waiter.task);
        condition_wait_until(fiber, &waiter.woken, deadline);
        task_cancel(&waiter.task);
        REQUIRE(model->rig, fiber_shard(fiber)->now < deadline || model->rig->failures > 0);
    }
    return store_admission(store) == STORE_OPEN && model->rig->failures == 0;
}

static enum status take_and_compare(struct model_log *model, struct log_reader *reader)
{
    AUTO(chain_free) struct chain payload = {0};
    TRY(log_reader_take(reader, &payload, &model->rig->error));
    uint8_t *expected = memory_allocate(reader->entry.size + 1);
    model_payload(model, &reader->entry, expected);
    REQUIRE(model->rig,
            slice_equal(chain_flatten(&payload), slice_make(expected, reader->entry.size)));
    memory_free(expected);
    return STATUS_OK;
}

static void require_header(const struct model_log *model, const struct log_entry *entry)
{
    REQUIRE(model->rig,
            identity_of(model, entry) == identity_of(model, header_at(model, entry->index)));
}

/* Seeks, and sets the index that it must find; one past the end when there is none. */
static enum status seek_somewhere(struct model_log *model, struct log_reader *reader,
                                  uint64_t *expected)
{
    struct rig *rig = model->rig;
    const int64_t end = (int64_t)model->entries.count + 1;
    const int64_t index =
        random_between(&rig->random, MAX((int64_t)model->start_index - 2, 1), end);
    const int64_t offset = offset_before(model, index) + random_between(&rig->random, 0, 2);
    const uint64_t manner = random_below(&rig->random, 3);
    const int64_t time = manner == 2 ? random_between(&rig->random, 0, end * 10 + 100) : INT64_MIN;
    *expected = MAX((uint64_t)index, model->start_index);
    if (manner == 0)
        return log_reader_seek_index(reader, index, &rig->error);
    while (*expected <= model->entries.count &&
           (end_offset_of(header_at(model, *expected)) <= offset ||
            header_at(model, *expected)->max_timestamp < time))
        ++*expected;
    return manner == 1 ? log_reader_seek_offset(reader, offset, &rig->error)
                       : log_reader_seek_time(reader, offset, time, &rig->error);
}

void model_read_some(struct fiber *fiber, struct model_log *model)
{
    struct rig *rig = model->rig;
    const uint64_t truncations = model->truncations;
    const uint64_t end = model->entries.count + 1;
    uint64_t expected = 0;
    model->readers++;
    struct log_reader reader =
        log_reader_make(fiber, model->log, (size_t)1 << random_below(&rig->random, 20));
    enum status status = seek_somewhere(model, &reader, &expected);
    const bool was_there = expected < end;
    for (uint64_t left = random_below(&rig->random, 12); status == STATUS_OK; left--) {
        if (truncations % 2 == 0 && truncations == model->truncations) {
            REQUIRE(rig,
                    reader.entry.index == expected || !was_there || expected < model->start_index);
            require_header(model, &reader.entry);
        }
        status = take_and_compare(model, &reader);
        if (status != STATUS_OK || left == 0)
            break;
        expected = reader.entry.index + 1;
        status = log_reader_next(&reader, &rig->error);
    }
    const bool may_be_gone = truncations % 2 == 1 || truncations != model->truncations ||
                             expected >= end || expected < model->start_index;
    sim_trace(rig->world, "a read of group %d at index %d of %d..%d ends with status %d",
              (int)model->group, (int)expected, (int)model->start_index, (int)end, status);
    REQUIRE(rig, status == STATUS_OK || (status == STATUS_WOULD_WAIT && fiber == NULL) ||
                     (status == STATUS_NOT_FOUND && may_be_gone));
    log_reader_close(&reader);
    model->readers--;
}

static void read_everything(struct fiber *fiber, struct model_log *model, struct log *log)
{
    struct rig *rig = model->rig;
    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, log, 256 * KIB);
    uint64_t unread = log_end(log).index - log_start(log).index;
    uint64_t last_index = 0;
    bool told_of_damage = false;
    for (enum status status = log_reader_seek_index(&reader, 0, &rig->error);
         status != STATUS_NOT_FOUND; status = log_reader_next(&reader, &rig->error)) {
        if (status == STATUS_OK) {
            REQUIRE(rig, reader.entry.index > last_index);
            last_index = reader.entry.index;
            require_header(model, &reader.entry);
            status = take_and_compare(model, &reader);
        }
        REQUIRE(rig, status == STATUS_OK || (status == STATUS_CORRUPT && rig->expects_damage));
        unread -= status == STATUS_OK;
        told_of_damage |= status == STATUS_CORRUPT;
    }
    REQUIRE(rig, (unread > 0) == told_of_damage);
    rig->damaged_count += unread;
}

static void compare_terms(const struct model_log *model, const struct log *log)
{
    size_t count = 0;
    const struct log_term *terms = log_terms(log, &count);
    size_t begun = 0;
    for (uint64_t index = MAX(model->start_index, 2) - 1; index <= model->entries.count; index++) {
        while (begun < count && terms[begun].start.index <= index)
            begun++;
        REQUIRE(model->rig, begun > 0 && terms[begun - 1].term == header_at(model, index)->term);
        REQUIRE(model->rig, terms[begun - 1].start.offset ==
                                offset_before(model, terms[begun - 1].start.index));
    }
    REQUIRE(model->rig, begun == count);
}

static void compare_saved_state(const struct model_log *model, const struct log *log)
{
    struct rig *rig = model->rig;
    uint64_t last_index = 0;
    const struct slice saved = log_saved_state(log, &last_index);
    REQUIRE(rig, last_index + 1 >= model->start_index && last_index <= model->entries.count);
    struct owner_state state = {0};
    if (!slice_is_null(saved)) {
        REQUIRE(rig, saved.size == sizeof state);
        memcpy(&state, saved.data, sizeof state);
    }
    REQUIRE(rig, state.last_index >= last_index);
    REQUIRE(rig, state.last_index > last_index || state.digest == digest_at(model, last_index));
}

void model_recover(struct fiber *fiber, struct model_log *model)
{
    struct rig *rig = model->rig;
    struct log *log = store_find_log(model_store(model), model->group);
    REQUIRE(rig, model->existence != (log != NULL ? ABSENT : PRESENT));
    model->existence = log != NULL ? PRESENT : ABSENT;
    model->is_away = false;
    if (log == NULL)
        return;
    if (log_last_term(log) < model->past.next_term)
        return_to_past(model);
    model->past.next_term = 0;
    const struct log_point start = log_start(log);
    const struct log_point end = log_end(log);
    const struct log_vote vote = log_vote(log);
    REQUIRE(rig, end.index > model->durable_index && end.index <= model->entries.count + 1);
    REQUIRE(rig, end.offset == offset_before(model, end.index));
    REQUIRE(rig, start.index >= model->durable_start_index && start.index <= model->start_index);
    REQUIRE(rig, start.offset == offset_before(model, start.index));
    REQUIRE(rig, vote.term >= model->durable_vote_term && vote.term <= model->vote_term);
    REQUIRE(rig, uuid_equal(vote.candidate, vote_of(model, vote.term).candidate));
    REQUIRE(rig, log_durable_index(log) == end.index - 1 && log_vote_is_durable(log));
    model->entries.count = model->durable_index = end.index - 1;
    model->start_index = model->durable_start_index = start.index;
    model->vote_term = model->durable_vote_term = vote.term;
    model->truncations = model->readers = 0;
    compare_terms(model, log);
    compare_saved_state(model, log);
    if (rig->expects_damage || !random_one_in(&rig->random, 3))
        read_everything(fiber, model, log);
    attach(model, log);
}

/* The rules for each entry that a partition commits in a run of two clusters. */
#include "sim/checkers/copies.h"

#include <inttypes.h>

#include "sim/checkers/fidelity.h"

static struct model_topic *find_imaged(const struct model *model, struct uuid id)
{
    VECTOR_FOR_EACH (topic, &model->imaged_topics)
        if (uuid_equal((*topic)->placed_id, id))
            return *topic;
    return NULL;
}

static struct model_topic *meet(struct model *model, const struct topic *topic)
{
    struct model_topic *known = model_find_topic(model, topic->name, topic->id);
    if (known == NULL || !uuid_is_zero(known->placed_id)) {
        known = model_add_found_topic(model, topic->name);
        known->may_cache_writes = model->caches_writes_by_default;
    }
    known->placed_id = topic->id;
    known->began_as_copy = !uuid_is_zero(topic->shadow.source);
    known->replaced = find_imaged(model, topic->shadow.prefix);
    VECTOR_PUSH(&model->imaged_topics, known);
    return known;
}

struct model_topic *copies_learn_topic(struct model *model, const struct topic *topic)
{
    static const enum copy_state states[SHADOW_STATE_COUNT] = {
        [SHADOW_ACTIVE] = COPY_FOLLOWING,
        [SHADOW_PROMOTING] = COPY_FOLLOWING,
        [SHADOW_DIVERGED] = COPY_DIVERGED,
        [SHADOW_ORPHANED] = COPY_ORPHANED,
        [SHADOW_FAILING_OVER] = COPY_FAILED_OVER,
        [SHADOW_FAILED_OVER] = COPY_FAILED_OVER,
        [SHADOW_HANDING_OVER] = COPY_PROMOTED,
        [SHADOW_PROMOTED] = COPY_PROMOTED,
        [SHADOW_FENCED] = COPY_FENCED,
        [SHADOW_SET_ASIDE] = COPY_SET_ASIDE,
    };
    if (slice_has_prefix(topic->name, SLICE_LITERAL("__")))
        return NULL;
    struct model_topic *known = find_imaged(model, topic->id) ?: meet(model, topic);
    if (known->state != states[topic->shadow.state])
        sim_trace(model->world, "%s%s goes to shadow state %d %.*s",
                  model->is_second ? "peer " : "", known->name, topic->shadow.state,
                  SLICE_PRINT(topic->shadow.reason));
    known->state = states[topic->shadow.state];
    if (uuid_is_zero(topic->shadow.source))
        return known;
    known->source = find_imaged(model->peer, topic->shadow.source);
    REQUIRE(model, known->source != NULL && strcmp(known->source->name, known->name) == 0,
            "%s copies a topic that its source never had", known->name);
    known->compacts = known->source->compacts;
    known->may_cache_writes |= known->source->may_cache_writes;
    return known;
}

struct ledger *copies_source_of(const struct ledger *ledger)
{
    const struct model_partition *partition = ledger->group->partition;
    const struct model_topic *source = partition->topic->source;
    return source != NULL ? source->partitions[partition->index].ledger : NULL;
}

/* An epoch has one writer, in one of the clusters. A gap is where the source copied nothing. */
static bool is_shared(const struct ledger *source, const struct batch_header *header)
{
    if (source == NULL || batch_end(header) > source->end)
        return false;
    const size_t place = ledger_seek(source, header->base_offset);
    if (place == source->batches.count)
        return true;
    const struct batch_header *other = &source->batches.items[place].header;
    return other->base_offset >= batch_end(header) ||
           (other->leader_epoch == header->leader_epoch &&
            other->producer_id == header->producer_id && batch_end(other) == batch_end(header));
}

int64_t copies_find_fork(const struct ledger *ledger, int64_t from)
{
    const struct ledger *source = copies_source_of(ledger);
    for (size_t place = ledger_seek(ledger, from); place < ledger->batches.count; place++)
        if (!is_shared(source, &ledger->batches.items[place].header))
            return ledger->batches.items[place].header.base_offset;
    return -1;
}

/* The last batch is a marker. */
static void compare_outcomes(const struct ledger *ledger, const struct ledger *source)
{
    const int64_t producer_id = VECTOR_LAST(&ledger->batches).header.producer_id;
    for (size_t place = ledger->batches.count - 1; place-- > 0;) {
        const struct ledger_batch *batch = &ledger->batches.items[place];
        const int64_t offset = batch->header.base_offset;
        if (batch->header.producer_id != producer_id || batch->header.record_count == 0)
            continue;
        if (batch->outcome == OUTCOME_MARKER || offset < ledger->start)
            return;
        const struct ledger_batch *there = &source->batches.items[ledger_seek(source, offset)];
        LEDGER_RULE(ledger,
                    batch->outcome == OUTCOME_OPEN || there->header.base_offset > offset ||
                        batch->outcome == there->outcome,
                    "gives the transaction at offset %" PRId64 " another end than its source did",
                    offset);
    }
}

static void check_copied_batch(struct ledger *ledger, struct bounds before)
{
    struct ledger_batch *batch = &VECTOR_LAST(&ledger->batches);
    const struct ledger *source = copies_source_of(ledger);
    LEDGER_RULE(ledger, source != NULL && ledger->mode == PHASE_COPYING,
                "copies offset %" PRId64 " while it is no shadow", batch->header.base_offset);
    check_fidelity(source, ledger->group->name, before.end, batch->bytes);
    const int64_t fork =
        ledger->was_compared ? -1 : copies_find_fork(ledger, MIN(ledger->start, source->start));
    LEDGER_RULE(ledger, fork < 0, "mixes two histories, which part at offset %" PRId64, fork);
    if (batch->outcome == OUTCOME_MARKER)
        compare_outcomes(ledger, source);
    batch->is_copied = ledger->was_compared = true;
    ledger->copied_end = ledger->end;
}

static void check_own_batch(const struct ledger *ledger)
{
    const struct model_topic *topic = ledger->group->partition->topic;
    const struct ledger_batch *batch = &VECTOR_LAST(&ledger->batches);
    const int64_t offset = batch->header.base_offset;
    const bool is_marker = batch->outcome == OUTCOME_MARKER;
    LEDGER_RULE(
        ledger,
        !(topic->began_as_copy && !ledger->model->has_only_ledgers && topic_is_copy(topic)) &&
            (ledger->mode != PHASE_COPYING || (is_marker && !topic_is_copy(topic))),
        "takes offset %" PRId64 " while it is a shadow", offset);
    LEDGER_RULE(ledger,
                ledger->model->may_be_unfenced ||
                    (!topic->is_taken_over && (ledger->mode != PHASE_FENCED || is_marker)),
                "takes offset %" PRId64 " behind a fence, or after its copy was promoted", offset);
    const struct ledger *source = copies_source_of(ledger);
    /* A topic that is being adopted may yet commit what it took before. */
    if (source == NULL || source->batches.count == 0 || offset != ledger->copied_end ||
        topic_is_copy(topic))
        return;
    const struct ledger_batch *last = &VECTOR_LAST(&source->batches);
    LEDGER_RULE(ledger, last->is_copied || batch->header.leader_epoch > last->header.leader_epoch,
                "goes on at offset %" PRId64 " in an epoch that its source has reached", offset);
}

static void forget_open_batches(struct ledger *ledger)
{
    const size_t count =
        VECTOR_COUNT_WHILE(&ledger->open_batches, place,
                           batch_end(&ledger->batches.items[*place].header) <= ledger->start);
    VECTOR_REMOVE(&ledger->open_batches, 0, count);
}

static void enter_phase(struct ledger *ledger, enum phase_mode mode)
{
    sim_trace(ledger->model->world, "%s enters mode %d at offset %" PRId64, ledger->group->name,
              mode, ledger->end);
    if (ledger->mode == PHASE_COPYING && mode != PHASE_COPYING) {
        forget_open_batches(ledger);
        LEDGER_RULE(ledger, ledger->open_batches.count == 0,
                    "stops copying, and leaves the transaction at offset %" PRId64 " open",
                    ledger->batches.items[ledger->open_batches.items[0]].header.base_offset);
    }
    ledger->mode = mode;
    ledger->was_compared = false;
}

/* What a topic that was replaced had deleted need not come back. */
static void check_start(const struct ledger *ledger)
{
    const struct model_partition *partition = ledger->group->partition;
    const struct model_topic *replaced = partition->topic->replaced;
    const struct ledger *old = replaced ? replaced->partitions[partition->index].ledger : NULL;
    const struct ledger *source = copies_source_of(ledger);
    const int64_t most = MAX(source != NULL ? source->start : 0, old != NULL ? old->start : 0);
    LEDGER_RULE(ledger, ledger->start <= most,
                "starts at offset %" PRId64 ", and its source at %" PRId64, ledger->start, most);
}

void copies_check_entry(struct ledger *ledger, const struct proposal *entry, struct bounds before)
{
    const uint8_t kind = entry->entry.kind;
    if (kind == ENTRY_BATCH || kind == ENTRY_PLACEHOLDER) {
        if (VECTOR_LAST(&ledger->batches).header.leader_epoch != (int64_t)entry->entry.term - 1)
            check_copied_batch(ledger, before);
        else
            check_own_batch(ledger);
    } else if (kind == ENTRY_PHASE) {
        enter_phase(ledger, mode_of_phase((uint64_t)parse_decision(entry->payload)));
    } else if (kind == ENTRY_LEAP) {
        ledger->start = ledger->end = ledger->copied_end = parse_decision(entry->payload);
        forget_open_batches(ledger);
    } else if (kind == ENTRY_COMPACTED) {
        ledger->compacted_end = MAX(ledger->compacted_end, parse_decision(entry->payload));
    }
    if (ledger->start > before.start && ledger->mode == PHASE_COPYING &&
        topic_is_copy(ledger->group->partition->topic))
        check_start(ledger);
}

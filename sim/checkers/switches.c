/* The rules for faults, for promotions, for groups' offsets, and for a link at rest. */
#include <inttypes.h>

#include "sim/checkers/copies.h"

static bool holds(const struct ledger *ledger, int64_t offset)
{
    const size_t place = ledger_seek(ledger, offset);
    return place < ledger->batches.count &&
           ledger->batches.items[place].header.base_offset <= offset;
}

static bool may_have_missed_marker(const struct ledger *ledger, const struct ledger *source)
{
    VECTOR_FOR_EACH (batch, &source->batches)
        if (batch->outcome == OUTCOME_MARKER && batch->header.base_offset < source->compacted_end &&
            !holds(ledger, batch->header.base_offset))
            return true;
    return false;
}

/* It ends with offsets of its own, and one of the two has deleted them. */
static bool is_beyond_comparison(const struct ledger *ledger, const struct ledger *source)
{
    return ledger->end > ledger->copied_end &&
           (source->start >= ledger->end || ledger->start == ledger->end);
}

static bool may_diverge(const struct model_topic *topic)
{
    for (int32_t index = 0; index < topic->placed_count; index++) {
        const struct ledger *ledger = topic->partitions[index].ledger;
        const struct ledger *source = ledger != NULL ? copies_source_of(ledger) : NULL;
        if (ledger != NULL && copies_find_fork(ledger, 0) >= 0)
            return true;
        if (source != NULL &&
            (may_have_missed_marker(ledger, source) || is_beyond_comparison(ledger, source)))
            return true;
    }
    return topic->placed_count > topic->source->placed_count;
}

static enum status check_whole(const struct model_topic *topic, struct error *error)
{
    UNLESS(topic->placed_count == topic->source->placed_count, "%s lacks partitions", topic->name);
    for (int32_t index = 0; index < topic->placed_count; index++) {
        const struct ledger *ledger = topic->partitions[index].ledger;
        const struct ledger *source = topic->source->partitions[index].ledger;
        UNLESS(ledger != NULL && source != NULL, "%s/%d never began", topic->name, index);
        const char *name = ledger->group->name;
        UNLESS(ledger->end == source->end,
               "%s ends at offset %" PRId64 ", and its source at %" PRId64, name, ledger->end,
               source->end);
        const int64_t fork = copies_find_fork(ledger, MIN(ledger->start, source->start));
        UNLESS(fork < 0, "%s has parted from its source at offset %" PRId64, name, fork);
        UNLESS(ledger->open_batches.count == 0 && source->open_batches.count == 0,
               "%s or its source has an open transaction", name);
    }
    return STATUS_OK;
}

static void check_state(const struct model *model, struct model_topic *topic)
{
    struct error error;
    REQUIRE(model, topic->state != COPY_DIVERGED || may_diverge(topic),
            "%s is faulted as diverged, without a cause", topic->name);
    REQUIRE(model, topic->state != COPY_ORPHANED || !topic->source->is_placed,
            "%s is faulted for want of a source that is there", topic->name);
    REQUIRE(model, topic->state != COPY_FENCED || model->may_be_fenced,
            "%s is fenced, and nobody asked for a promotion", topic->name);
    REQUIRE(model, topic->state != COPY_PROMOTED || check_whole(topic, &error) == STATUS_OK,
            "a promotion loses something: %s", error.message);
    if (topic->state == COPY_PROMOTED) {
        topic->source->is_taken_over = true;
        topic->is_taken_over = false;
    }
    if (topic->state == COPY_FAILED_OVER)
        topic->is_taken_over = false;
}

void copies_check_states(struct model *model)
{
    VECTOR_FOR_EACH (topic, &model->imaged_topics) {
        if ((*topic)->state != (*topic)->judged_state)
            check_state(model, *topic);
        (*topic)->judged_state = (*topic)->state;
    }
}

static enum status check_following(const struct model_topic *topic, struct error *error)
{
    UNLESS(topic->source->is_placed, "%s does not notice that its source is gone", topic->name);
    UNLESS(topic->replaced == NULL || !topic->replaced->is_placed,
           "%s keeps the topic that it has replaced", topic->name);
    TRY(check_whole(topic, error));
    for (int32_t index = 0; index < topic->placed_count; index++) {
        const struct ledger *ledger = topic->partitions[index].ledger;
        UNLESS(ledger->start >= copies_source_of(ledger)->start,
               "%s does not follow its source's start", ledger->group->name);
    }
    return STATUS_OK;
}

static bool has_namesake(const struct model *model, const struct model_topic *source)
{
    VECTOR_FOR_EACH (topic, &model->imaged_topics)
        if ((*topic)->source != NULL && strcmp((*topic)->name, source->name) == 0)
            return true;
    return false;
}

enum status check_copies_at_rest(const struct model *model, const char *prefix, struct error *error)
{
    VECTOR_FOR_EACH (source, &model->peer->imaged_topics)
        UNLESS(!(*source)->is_placed || strncmp((*source)->name, prefix, strlen(prefix)) != 0 ||
                   has_namesake(model, *source),
               "%s is not copied", (*source)->name);
    VECTOR_FOR_EACH (topic, &model->imaged_topics)
        if ((*topic)->is_placed && (*topic)->state == COPY_FOLLOWING)
            TRY(check_following(*topic, error));
    return STATUS_OK;
}

bool check_copied_offset(const struct ledger *ledger, size_t group, int64_t offset)
{
    const struct model_partition *partition = ledger->group->partition;
    const struct model_group *source = &ledger->model->peer->groups[group];
    const struct history *history =
        &source->offsets[partition->topic->source->number][partition->index];
    const int64_t now = sim_now(ledger->model->world);
    bool was_reached = false;
    bool is_current = history_allows(history, -1, now);
    VECTOR_FOR_EACH (write, &history->writes) {
        was_reached |= !write->refused && write->value >= offset;
        is_current |= MIN(write->value, ledger->copied_end) == offset &&
                      history_allows(history, write->value, now);
    }
    LEDGER_RULE(ledger, was_reached && offset <= ledger->copied_end,
                "has copied up to offset %" PRId64 ", and %s would skip to %" PRId64,
                ledger->copied_end, source->name, offset);
    return is_current;
}

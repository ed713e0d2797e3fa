/* weir shadow: for topics whose history may have parted from their source's. */
#include "src/cli/remote/shadow_flags.h"
#include "src/cli/remote/shadow_view.h"
#include "src/cli/remote/stream.h"

#define DISCARD "discard-diverged-tail"

struct repair {
    struct invocation *invocation;
    struct slice link;
    struct slices topics; /* none for all */
};

static json_t *look(const struct repair *repair)
{
    json_t *view = shadow_view(shadow_get(repair->invocation, repair->link), repair->topics);
    if (row_is(view, "ENDED") || row_is(view, "PAUSED"))
        give_up("the link '%s' %s", row_text(view, "name"),
                row_is(view, "ENDED") ? "has ended; delete it, or choose another name"
                                      : "is paused, since enable_shadow_linking is false");
    return view;
}

/* Of one topic, or of all for NULL. */
static json_t *ask_tails(const struct repair *repair, json_t *topic, bool discards)
{
    return shadow_call(repair->invocation, "DiscardDivergedTails",
                       json_pack("{so sO* sb}", "name", json_text(repair->link), "shadowTopicName",
                                 topic, "validateOnly", !discards),
                       "tails");
}

static void await_topics_task(const struct repair *repair)
{
    for (;; stream_pause()) {
        AUTO(json_drop) json_t *view = look(repair);
        const json_t *task = view_task(view, "topics");
        if (!row_is(task, "NOT_RUNNING") && !row_is(task, "LINK_UNAVAILABLE"))
            break;
        output_progress("looking for the source's topics%s%s",
                        row_text(task, "reason")[0] != '\0' ? ": " : "", row_text(task, "reason"));
    }
    /* Unlike a look, this has the broker learn all that the task has done. */
    json_decref(ask_tails(repair, NULL, false));
}

/* A partition knows its lag once the source has confirmed its history. */
static json_t *await_verdicts(const struct repair *repair)
{
    for (;; stream_pause()) {
        AUTO(json_drop) json_t *view = look(repair);
        const char *reason = "";
        size_t count = 0;
        ROWS_FOR_EACH (topic, json_object_get(view, "topics")) {
            if (!row_is_pulled(topic) || json_is_integer(json_object_get(topic, "lag_records")))
                continue;
            reason = reason[0] != '\0' ? reason : row_text(topic, "reason");
            count++;
        }
        if (count == 0)
            return json_incref(view);
        output_progress("%zu topics have yet to be compared with the source's%s%s", count,
                        reason[0] != '\0' ? ": " : "", reason);
    }
}

static json_t *tail_row(const json_t *tail)
{
    int64_t count = 0;
    const bool is_known = text_parse_integer(json_slice_at(tail, "records"), &count);
    return json_pack("{ss so sO? sb sO?}", "topic", row_text(tail, "name"), "records",
                     is_known ? json_integer(count) : json_null(), "partitions",
                     json_object_get(tail, "partitions"), "discarded",
                     json_is_true(json_object_get(tail, "discarded")), "error",
                     json_object_get(tail, "error"));
}

static void add_tails(const struct repair *repair, json_t *topic, bool discards, json_t *rows)
{
    const int64_t deadline = monotonic_now() + repair->invocation->timeout;
    for (;; stream_pause()) {
        AUTO(json_drop) json_t *tails = ask_tails(repair, topic, discards);
        bool is_early = false;
        ROWS_FOR_EACH (tail, tails)
            is_early |= json_is_true(json_object_get(tail, "retriable"));
        if (is_early && monotonic_now() < deadline)
            continue;
        ROWS_FOR_EACH (tail, tails)
            json_array_append_new(rows, tail_row(tail));
        return;
    }
}

static json_t *handle_tails(const struct repair *repair, const json_t *view, bool discards)
{
    json_t *rows = json_array();
    ROWS_FOR_EACH (topic, json_object_get(view, "topics"))
        if (row_is(topic, "FAULTED"))
            add_tails(repair, json_object_get(topic, "topic"), discards, rows);
    return rows;
}

static void sum_up(struct invocation *invocation, const json_t *view, const json_t *tails)
{
    long long record_count = 0;
    long long partition_count = 0;
    size_t faulted_count = 0;
    ROWS_FOR_EACH (tail, tails) {
        record_count += json_integer_value(json_object_get(tail, "records"));
        partition_count += json_integer_value(json_object_get(tail, "partitions"));
    }
    ROWS_FOR_EACH (topic, json_object_get(view, "topics"))
        faulted_count += row_is(topic, "FAULTED");
    const bool discards = flag_is_given(invocation, DISCARD);
    if (discards && json_array_size(tails) > 0)
        output_progress("discarded %lld record%s in %lld partition%s", record_count,
                        record_count == 1 ? "" : "s", partition_count,
                        partition_count == 1 ? "" : "s");
    if (faulted_count > 0 && discards)
        invocation->has_failed = command_fail(EXIT_FAILED, "%zu topic%s still faulted",
                                              faulted_count, faulted_count == 1 ? " is" : "s are");
    else if (faulted_count > 0)
        invocation->has_failed = command_fail(
            EXIT_FAILED,
            "%zu topic%s faulted, with %lld record%s in %lld partition%s that the source lacks; "
            "save what you need of those, then run this again with --" DISCARD,
            faulted_count, faulted_count == 1 ? " is" : "s are", record_count,
            record_count == 1 ? "" : "s", partition_count, partition_count == 1 ? "" : "s");
}

/* Gives the last view. */
static json_t *mend_topics(const struct repair *repair)
{
    struct invocation *invocation = repair->invocation;
    const bool discards = flag_is_given(invocation, DISCARD);
    json_t *view = await_verdicts(repair);
    AUTO(json_drop) json_t *tails = handle_tails(repair, view, discards);
    if (discards && json_array_size(tails) > 0) {
        json_decref(view);
        view = await_verdicts(repair);
    }
    output(invocation, json_pack("{ss sO sO}", "name", row_text(view, "name"), "topics",
                                 json_object_get(view, "topics"), "tails", tails));
    sum_up(invocation, view, tails);
    return view;
}

static void mend(struct invocation *invocation)
{
    json_decref(mend_topics(&(struct repair){invocation, invocation->operands.items[0],
                                             flag_texts(invocation, "topic", ',')}));
}

/* With the source that the flags name, if they name one. */
static bool has_link(struct invocation *invocation, const char *name)
{
    AUTO(json_drop)
    json_t *links = shadow_call(invocation, "ListShadowLinks", json_object(), "shadowLinks");
    AUTO(json_drop) json_t *servers = shadow_flags_servers(invocation);
    ROWS_FOR_EACH (link, links) {
        if (strcmp(row_text(link, "name"), name) != 0)
            continue;
        const json_t *client = shadow_block(link, "configurations.clientOptions");
        if (json_array_size(servers) > 0 &&
            !json_equal(servers, json_object_get(client, "bootstrapServers")))
            give_up("the link '%s' exists, and has another --source", name);
        output_progress("the link '%s' exists, and keeps its settings", name);
        return true;
    }
    return false;
}

static void fail_back(struct invocation *invocation)
{
    AUTO(json_drop) json_t *link = shadow_flags_link(invocation);
    const struct repair repair = {invocation, json_slice_at(link, "name")};
    if (!has_link(invocation, row_text(link, "name"))) {
        json_t *request = json_pack("{sO}", "shadowLink", shadow_new_link(invocation, link, true));
        shadow_enable(invocation);
        json_decref(shadow_call(invocation, "CreateShadowLink", request, "shadowLink"));
    }
    await_topics_task(&repair);
    AUTO(json_drop) json_t *view = mend_topics(&repair);
    const json_t *task = view_task(view, "topics");
    if (row_is(task, "FAULTED"))
        invocation->has_failed =
            command_fail(EXIT_FAILED, "not all topics are copied: %s", row_text(task, "reason"));
}

#define DISCARD_FLAG {DISCARD, 0, NULL, "deletes for good the records that the source lacks"}

const struct verb shadow_tail_verbs[] = {
    {"shadow failback", "[NAME]",
     "Makes a former source the standby of the cluster that took over.",
     "--name back --source standby-1:9092", fail_back, FLAGS(DISCARD_FLAG, LINK_FLAGS)},
    {"shadow mend", "NAME", "Counts what faulted topics hold beyond their source, or discards it.",
     "dr --topic orders --" DISCARD, mend,
     FLAGS(DISCARD_FLAG, {"topic", 't', "NAME,...", "only these"})},
    {0},
};

/* The chore that follows the source's topics, their partitions and their properties. */
#include "src/cluster/internal_topics.h"
#include "src/reactor/probe.h"
#include "src/shadow/desk.h"

enum {
    TOPICS_AT_ONCE = 64
};

struct survey {
    struct outing *outing;
    struct metadata_question metadata;
    bool has_begun_one;
};

static bool is_copying(const struct topic_shadow *shadow)
{
    return mode_of_phase(shadow->phase) == PHASE_COPYING;
}

static enum status find_starts(struct outing *outing, const struct metadata_response_topic *source,
                               struct writer *bounds)
{
    const int64_t start = outing->settings->start;
    if (start == START_AT_EARLIEST || slice_equal(source->name, SLICE_LITERAL(SCHEMAS_TOPIC)))
        return STATUS_OK;
    /* The end first, so that what comes in between is not passed over. */
    struct offset_query end = {source};
    TRY(outing_find_offsets(outing, &end, 1, START_AT_LATEST, true));
    struct offset_query found = end;
    if (start != START_AT_LATEST)
        TRY(outing_find_offsets(outing, &found, 1, start, true));
    for (size_t index = 0; index < source->partitions.count; index++)
        shadow_write_bounds(bounds, (struct shadow_bounds){found.offsets[index] >= 0
                                                               ? found.offsets[index]
                                                               : MAX(end.offsets[index], 0)});
    return STATUS_OK;
}

static int32_t replication_factor_for(const struct outing *outing,
                                      const struct metadata_response_topic *source)
{
    const size_t most = (size_t)cluster_most_replicas(outing->cluster, outing->image);
    const size_t factor = source->partitions.items[0].replica_nodes.count;
    return outing->settings->copies_replication_factor && factor > 0 ? (int32_t)MIN(factor, most)
                                                                     : -1;
}

static enum status create(struct outing *outing, const struct metadata_response_topic *source,
                          const struct describe_configs_response_resource *properties)
{
    struct command command = {COMMAND_CREATE_TOPIC, .name = source->name,
                              .replication_factor = replication_factor_for(outing, source)};
    if (slice_equal(source->name, SLICE_LITERAL(SCHEMAS_TOPIC)))
        command = schemas_command(outing->cluster);
    else
        TRY(properties_follow(outing, properties, NULL, &command));
    command.partition_count = (int32_t)source->partitions.count;
    AUTO(writer_free) struct writer bounds = {0};
    AUTO(writer_free) struct writer changes = {0};
    TRY(find_starts(outing, source, &bounds));
    shadow_write_change(&changes, (struct shadow_change){SHADOW_BEGIN, outing->link->id,
                                                         .state = SHADOW_ACTIVE, source->topic_id,
                                                         metadata_highest_epoch(source),
                                                         .bytes = writer_slice(&bounds)});
    return outing_submit(outing, command, &changes);
}

static enum status change(struct outing *outing, const struct topic *topic, struct command command)
{
    AUTO(writer_free) struct writer changes = {0};
    shadow_write_change(&changes, (struct shadow_change){SHADOW_EXPECT, .topic = topic->id,
                                                         topic->shadow.revision});
    command.id = topic->id;
    return outing_submit(outing, command, &changes);
}

static enum status follow(struct outing *outing, const struct topic *topic,
                          const struct metadata_response_topic *source,
                          const struct describe_configs_response_resource *properties)
{
    if (slice_equal(topic->name, SLICE_LITERAL(SCHEMAS_TOPIC)))
        return STATUS_OK;
    if (source->partitions.count > (size_t)topic->partition_count)
        TRY(change(outing, topic,
                   (struct command){COMMAND_ADD_PARTITIONS,
                                    .partition_count = (int32_t)source->partitions.count}));
    struct command command = {COMMAND_CONFIGURE_TOPIC};
    TRY(properties_follow(outing, properties, topic, &command));
    return command.settings.count > 0 ? change(outing, topic, command) : STATUS_OK;
}

static enum status tend(struct survey *survey, const struct metadata_response_topic *source,
                        const struct describe_configs_response_resource *properties)
{
    struct outing *outing = survey->outing;
    const struct topic *topic = image_find_topic(outing->image, source->name);
    if (uuid_is_zero(source->topic_id))
        return FAIL(&outing->error, STATUS_INVALID, "it has no id at the source");
    if (topic != NULL && uuid_equal(topic->shadow.link, outing->link->id))
        return follow(outing, topic, source, properties);
    if (!metadata_has_leader(source))
        return FAIL(&outing->error, STATUS_IO, "it has no leader at the source");
    TRY(topic != NULL ? adoption_try(outing, survey->metadata.has_standby_api, topic, source)
                      : create(outing, source, properties));
    survey->has_begun_one = true;
    return STATUS_OK;
}

static bool needs_tending(const struct outing *outing, const struct metadata_response_topic *source)
{
    const struct topic *topic = image_find_topic(outing->image, source->name);
    if (source->partitions.count == 0)
        return false;
    if (topic != NULL && uuid_equal(topic->shadow.link, outing->link->id))
        return shadow_is_pulled(&topic->shadow) &&
               uuid_equal(topic->shadow.source, source->topic_id);
    return !source->is_internal && link_admits_topic(outing->settings, source->name);
}

/* Goes on from `*next`, and leaves nothing in the outing's arena. */
static enum status tend_some(struct survey *survey, size_t *next)
{
    struct outing *outing = survey->outing;
    const struct metadata_response *metadata = &survey->metadata.answer;
    const struct metadata_response_topic *sources[TOPICS_AT_ONCE];
    const struct describe_configs_response_resource *properties[TOPICS_AT_ONCE];
    struct slice names[TOPICS_AT_ONCE];
    size_t count = 0;
    for (; *next < metadata->topics.count && count < TOPICS_AT_ONCE; ++*next) {
        sources[count] = &metadata->topics.items[*next];
        names[count] = sources[count]->name;
        count += needs_tending(outing, sources[count]);
    }
    const struct arena kept = outing->arena;
    outing->arena = (struct arena){0};
    const enum status status =
        count > 0 ? properties_ask(outing, names, count, properties) : STATUS_OK;
    for (size_t number = 0; number < count && status == STATUS_OK; number++) {
        outing_note(outing, tend(survey, sources[number], properties[number]), "topic",
                    names[number]);
        fiber_yield_if_due(outing->fiber);
    }
    arena_free(&outing->arena);
    outing->arena = kept;
    return status;
}

/* One broker may be behind the others. */
static enum status drop_those_seen(struct outing *outing, struct topic_list *missing)
{
    struct metadata_question question;
    TRY(outing_describe(outing, missing, &question));
    VECTOR_FOR_EACH (broker, &outing->source->brokers) {
        question.broker = (*broker)->id;
        if (question.broker < 0 ||
            remote_cluster_describe(outing->fiber, outing->source, &question, NULL) != STATUS_OK)
            continue;
        size_t kept = 0;
        VECTOR_FOR_EACH (topic, missing)
            if (metadata_find_source(&question.answer, *topic) == NULL)
                missing->items[kept++] = *topic;
        missing->count = kept;
    }
    return STATUS_OK;
}

/* All that answer may be behind, but weir asks its controller first. */
static enum status drop_those_confirmed(struct outing *outing, struct topic_list *missing)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (topic, missing) {
        struct weir_standby_response response = {0};
        const enum status status = outing_ask_weir(outing, weir_standby_request_defaults,
                                                   &(*topic)->shadow.source, 1, &response);
        if (status == STATUS_IO && response.error_code != KAFKA_UNKNOWN_TOPIC_ID)
            return status;
        if (status != STATUS_OK)
            missing->items[kept++] = *topic;
    }
    missing->count = kept;
    return STATUS_OK;
}

static struct slice reason_for_orphan(const struct metadata_response *metadata,
                                      const struct topic *topic)
{
    return metadata_find_topic(metadata, topic->name) != NULL
               ? SLICE_LITERAL("the source's topic was deleted and made again, so its history is "
                               "another one")
               : SLICE_LITERAL("the source's topic was deleted, or the link's user may no longer "
                               "describe it");
}

/* A deletion at the source may be the disaster, so the copy stays. */
static enum status review_orphans(struct survey *survey)
{
    struct outing *outing = survey->outing;
    const struct metadata_response *metadata = &survey->metadata.answer;
    AUTO(writer_free) struct writer changes = {0};
    struct topic_list topics = outing_topics(outing, is_copying);
    struct topic_list missing = {topics.items};
    VECTOR_FOR_EACH (each, &topics) {
        const struct topic *topic = *each;
        const bool is_there = metadata_find_source(metadata, topic) != NULL;
        const struct slice reason = reason_for_orphan(metadata, topic);
        if (topic->shadow.state == SHADOW_ORPHANED && is_there)
            write_state_change(&changes, topic, SHADOW_ACTIVE, SLICE_NULL);
        else if (!is_there && topic->shadow.state != SHADOW_DIVERGED &&
                 !slice_equal(reason, topic->shadow.reason))
            missing.items[missing.count++] = topic;
    }
    if (missing.count > 0)
        TRY(survey->metadata.has_standby_api ? drop_those_confirmed(outing, &missing)
                                             : drop_those_seen(outing, &missing));
    PROBE(outing->cluster->shard, missing.count > 0, "shadow's source is gone");
    VECTOR_FOR_EACH (topic, &missing)
        write_state_change(&changes, *topic, SHADOW_ORPHANED, reason_for_orphan(metadata, *topic));
    return changes.size > 0
               ? outing_submit(outing, (struct command){COMMAND_CHANGE_SHADOWING}, &changes)
               : STATUS_OK;
}

enum status topics_round(struct chore *chore)
{
    struct survey survey = {&chore->outing};
    TRY(outing_describe(survey.outing, NULL, &survey.metadata));
    for (size_t next = 0; next < survey.metadata.answer.topics.count;)
        TRY(tend_some(&survey, &next));
    if (survey.has_begun_one) {
        chore_call(chore->desk, CHORE_TOPICS);
        chore_call(chore->desk, CHORE_OFFSETS);
    }
    TRY(review_orphans(&survey));
    return outing_sum_up(survey.outing);
}

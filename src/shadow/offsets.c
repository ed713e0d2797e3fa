/* The chore that copies groups' offsets. None goes beyond what has arrived, so a group that moves
 * here may read records again, and skips none. */
#include "src/groups/parcel.h"
#include "src/shadow/desk.h"

enum {
    GROUPS_AT_ONCE = 64,
    /* Those that take several groups, and name topics. */
    FETCH_MIN_VERSION = 8,
    FETCH_MAX_VERSION = 9,
};

struct transfer {
    struct outing *outing;
    struct topic_list topics;
    const struct progress **progress; /* of each topic's partitions */
    /* With a promotion under way, only its topics count for the rest. */
    bool serves_promotion;
    bool is_unstable;
    bool is_waiting;        /* for a partition to hear from the source */
    bool group_is_promoted; /* the one in hand has offsets for such a topic */
};

/* The place of the topic in the list, or the list's count. */
static size_t place_of(const struct topic_list *topics, struct slice name)
{
    const size_t place = VECTOR_COUNT_WHILE(topics, topic, slice_compare((*topic)->name, name) < 0);
    return place < topics->count && slice_equal(topics->items[place]->name, name) ? place
                                                                                  : topics->count;
}

static enum status send(const struct transfer *transfer, struct offset_parcel *parcel)
{
    struct outing *outing = transfer->outing;
    const enum kafka_error outcome = offset_parcel_send(outing->fiber, outing->cluster, parcel);
    if (outcome == KAFKA_NONE)
        return STATUS_OK;
    if (outcome != KAFKA_NON_EMPTY_GROUP)
        return FAIL(&outing->error, STATUS_INVALID, "its coordinator here answers %s",
                    kafka_error_name(outcome));
    error_set(&outing->error, "it has members here; stop them, or exclude the group");
    offset_parcel_free(parcel);
    outing_remark(outing, "group", parcel->group);
    return transfer->group_is_promoted ? STATUS_INVALID : STATUS_OK;
}

static enum status pack_topic(struct transfer *transfer, struct offset_parcel *parcel, size_t place,
                              const struct offset_fetch_response_group_topic *given)
{
    const struct topic *topic = transfer->topics.items[place];
    const bool is_promoted = topic->shadow.state == SHADOW_PROMOTING;
    transfer->group_is_promoted |= is_promoted;
    VECTOR_FOR_EACH (each, &given->partitions) {
        transfer->is_unstable |= is_promoted && each->error_code == KAFKA_UNSTABLE_OFFSET_COMMIT;
        if (each->error_code != KAFKA_NONE || each->committed_offset < 0 ||
            !topic_has_partition(topic, each->partition_index))
            continue;
        const struct progress *progress = &transfer->progress[place][each->partition_index];
        transfer->is_waiting |=
            !progress->is_confirmed && is_promoted == transfer->serves_promotion;
        const struct sent_offset offset = {topic, each->partition_index,
                                           MIN(each->committed_offset, progress->high_watermark),
                                           each->metadata};
        if (progress->is_confirmed && !offset_parcel_add(parcel, transfer->outing->image, offset))
            TRY(send(transfer, parcel));
    }
    return STATUS_OK;
}

static enum status copy_group(struct transfer *transfer, const struct metadata_response *metadata,
                              const struct offset_fetch_response_group *group)
{
    if (group->error_code != KAFKA_NONE)
        return FAIL(&transfer->outing->error, STATUS_INVALID, "the source answers %s",
                    kafka_error_name(group->error_code));
    AUTO(offset_parcel_free) struct offset_parcel parcel = {group->group_id, true};
    transfer->group_is_promoted = false;
    VECTOR_FOR_EACH (given, &group->topics) {
        const size_t place = place_of(&transfer->topics, given->name);
        if (place < transfer->topics.count &&
            metadata_find_source(metadata, transfer->topics.items[place]) != NULL)
            TRY(pack_topic(transfer, &parcel, place, given));
    }
    return send(transfer, &parcel);
}

/* Offsets come by the topic's name, so the ids are checked after them. */
static enum status describe_named(struct transfer *transfer,
                                  const struct offset_fetch_response *offsets,
                                  struct metadata_question *question)
{
    bool *is_named = ARENA_ARRAY(question->arena, bool, transfer->topics.count + 1);
    question->topics.items = ARENA_ARRAY(question->arena, struct slice, transfer->topics.count);
    VECTOR_FOR_EACH (group, &offsets->groups)
        VECTOR_FOR_EACH (topic, &group->topics)
            is_named[place_of(&transfer->topics, topic->name)] = true;
    for (size_t place = 0; place < transfer->topics.count; place++)
        if (is_named[place])
            question->topics.items[question->topics.count++] = transfer->topics.items[place]->name;
    struct outing *outing = transfer->outing;
    return remote_cluster_describe(outing->fiber, outing->source, question, &outing->error);
}

static enum status copy_groups(struct transfer *transfer, int32_t broker,
                               const struct slice *groups, size_t count)
{
    struct outing *outing = transfer->outing;
    AUTO(arena_free) struct arena arena = {0};
    struct offset_fetch_request request = offset_fetch_request_defaults;
    struct offset_fetch_response response;
    /* A transaction whose records have arrived may have yet to settle its offsets. */
    request.require_stable = transfer->serves_promotion;
    PROTOCOL_ARRAY(&arena, &request.groups, count);
    for (size_t number = 0; number < count; number++) {
        request.groups.items[number].group_id = groups[number];
        request.groups.items[number].topics.is_null = true;
    }
    TRY(remote_cluster_ask(outing->fiber, outing->source, broker,
                           (struct exchange){API_OFFSET_FETCH, FETCH_MIN_VERSION, FETCH_MAX_VERSION,
                                             &request, &response, &arena},
                           &outing->error));
    struct metadata_question question = {broker, .arena = &arena};
    TRY(describe_named(transfer, &response, &question));
    VECTOR_FOR_EACH (group, &response.groups)
        outing_note(outing, copy_group(transfer, &question.answer, group), "group",
                    group->group_id);
    return STATUS_OK;
}

/* A broker lists the groups that it coordinates. */
static enum status copy_from(struct transfer *transfer, int32_t broker)
{
    struct outing *outing = transfer->outing;
    AUTO(arena_free) struct arena arena = {0};
    struct list_groups_response response;
    TRY(remote_cluster_ask(
        outing->fiber, outing->source, broker,
        (struct exchange){API_LIST_GROUPS, 3, 4, &list_groups_request_defaults, &response, &arena},
        &outing->error));
    struct slice *groups = ARENA_ARRAY(&arena, struct slice, response.groups.count);
    size_t count = 0;
    VECTOR_FOR_EACH (group, &response.groups)
        if (filters_admit(outing->settings->groups, group->group_id) &&
            !id_is_of_transform(group->group_id) &&
            (group->protocol_type.size == 0 ||
             slice_equal_string(group->protocol_type, "consumer")))
            groups[count++] = group->group_id;
    for (size_t first = 0; first < count; first += GROUPS_AT_ONCE)
        TRY(copy_groups(transfer, broker, groups + first, MIN(count - first, GROUPS_AT_ONCE)));
    return response.error_code == KAFKA_NONE
               ? STATUS_OK
               : FAIL(&outing->error, STATUS_IO, "the source's broker %d answers %s", broker,
                      kafka_error_name(response.error_code));
}

/* Gives the sum of the coordinators' epochs, which any move raises, or -1 while one has no leader.
 * A user who may not describe their topic gets 0. */
static enum status describe_coordinators(struct outing *outing, struct metadata_question *question,
                                         int64_t *epochs)
{
    struct slice name = SLICE_LITERAL(OFFSETS_TOPIC);
    *question = (struct metadata_question){-1, {&name, 1}, &outing->arena};
    TRY(remote_cluster_describe(outing->fiber, outing->source, question, &outing->error));
    *epochs = 0;
    VECTOR_FOR_EACH (topic, &question->answer.topics)
        VECTOR_FOR_EACH (partition, &topic->partitions)
            *epochs =
                *epochs < 0 || partition->leader_id < 0 ? -1 : *epochs + partition->leader_epoch;
    return STATUS_OK;
}

static bool may_coordinate(const struct metadata_response *metadata, int32_t broker)
{
    VECTOR_FOR_EACH (topic, &metadata->topics) {
        if (topic->error_code != KAFKA_NONE)
            return topic->error_code != KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
        VECTOR_FOR_EACH (partition, &topic->partitions)
            if (partition->leader_id == broker || partition->leader_id < 0)
                return true;
    }
    return metadata->topics.count == 0;
}

/* No broker lists the groups of a coordinator that is on its way to another. */
static enum status expect_same_coordinators(struct outing *outing, int64_t epochs)
{
    int64_t epochs_now = 0;
    TRY(describe_coordinators(outing, &(struct metadata_question){0}, &epochs_now));
    return epochs >= 0 && epochs_now == epochs
               ? STATUS_OK
               : FAIL(&outing->error, STATUS_WOULD_WAIT, "the source's coordinators are moving");
}

enum status offsets_round(struct chore *chore)
{
    struct outing *outing = &chore->outing;
    struct transfer transfer = {outing, outing_topics(outing, shadow_is_pulled)};
    if (transfer.topics.count == 0)
        return STATUS_OK;
    struct metadata_question brokers;
    int64_t epochs = 0;
    TRY(describe_coordinators(outing, &brokers, &epochs));
    const struct progress *progress =
        shadow_ask_progress(outing->fiber, outing->cluster, transfer.topics.items,
                            transfer.topics.count, &outing->arena);
    transfer.progress = ARENA_ARRAY(&outing->arena, const struct progress *, transfer.topics.count);
    for (size_t place = 0; place < transfer.topics.count; place++) {
        transfer.progress[place] = progress;
        transfer.serves_promotion |= transfer.topics.items[place]->shadow.state == SHADOW_PROMOTING;
        progress += transfer.topics.items[place]->partition_count;
    }
    struct error unreached = {0};
    /* All are asked, since the metadata may be old. One that has no groups may be out of order. */
    VECTOR_FOR_EACH (broker, &brokers.answer.brokers)
        if (copy_from(&transfer, broker->node_id) != STATUS_OK &&
            may_coordinate(&brokers.answer, broker->node_id))
            unreached = outing->error;
    if (unreached.message[0] != '\0')
        return FAIL(&outing->error, STATUS_IO, "%s", unreached.message);
    if (transfer.serves_promotion)
        TRY(expect_same_coordinators(outing, epochs));
    TRY(outing_sum_up(outing));
    if (transfer.is_unstable)
        return FAIL(&outing->error, STATUS_WOULD_WAIT,
                    "some offsets are in an open transaction at the source");
    return transfer.is_waiting ? FAIL(&outing->error, STATUS_WOULD_WAIT,
                                      "some partitions have yet to hear from the source")
                               : STATUS_OK;
}

/* Finds where a faulted topic has parted from its source, and replaces it by one that ends there.
 */
#include "src/reactor/probe.h"
#include "src/shadow/desk.h"

struct inquiry {
    struct outing *outing;
    const struct topic *topic;
    const struct metadata_response_topic *source;
};

static enum status ask_source(const struct inquiry *inquiry,
                              const struct metadata_response_partition *partition, int32_t epoch,
                              struct epoch_end *end)
{
    struct outing *outing = inquiry->outing;
    struct offset_for_leader_epoch_request_partition wish = {partition->partition_index,
                                                             partition->leader_epoch, epoch};
    struct offset_for_leader_epoch_request_topic topic = {inquiry->source->name, {&wish, 1}};
    const struct offset_for_leader_epoch_request request = {-1, {&topic, 1}};
    struct offset_for_leader_epoch_response response;
    TRY(remote_cluster_ask(
        outing->fiber, outing->source, partition->leader_id,
        (struct exchange){API_OFFSET_FOR_LEADER_EPOCH, 3, 4, &request, &response, &outing->arena},
        &outing->error));
    const struct offset_for_leader_epoch_response_partition *answer =
        response.topics.count == 1 && response.topics.items->partitions.count == 1
            ? response.topics.items->partitions.items
            : NULL;
    if (answer == NULL || answer->error_code != KAFKA_NONE)
        return FAIL(&outing->error, STATUS_IO, "the leader of the source's partition %d answers %s",
                    wish.partition, kafka_error_name(answer != NULL ? answer->error_code : -1));
    *end = (struct epoch_end){MIN(answer->leader_epoch, epoch), answer->end_offset};
    return STATUS_OK;
}

static enum status ask_here(const struct inquiry *inquiry, int32_t index, int32_t epoch,
                            struct progress *progress)
{
    struct outing *outing = inquiry->outing;
    *progress = progress_ask_epoch(outing->fiber, outing->cluster,
                                   inquiry->topic->assignments[index], epoch);
    return progress->phase == (int64_t)inquiry->topic->shadow.phase
               ? STATUS_OK
               : FAIL(&outing->error, STATUS_IO, "partition %d has no leader here", index);
}

/* As a follower does in Apache Kafka: each side answers with an epoch no later than the other's,
 * until they name the same one. 0 where nothing is known to be shared. */
static enum status find_common_end(const struct inquiry *inquiry, int32_t index, int64_t *common)
{
    const struct metadata_response_partition *partition =
        metadata_find_partition(inquiry->source, index);
    *common = 0;
    for (int32_t epoch = partition != NULL ? partition->leader_epoch : -1; epoch >= 0;) {
        struct progress here;
        struct epoch_end there = {-1};
        TRY(ask_here(inquiry, index, epoch, &here));
        if (here.epoch_end.epoch >= 0)
            TRY(ask_source(inquiry, partition, here.epoch_end.epoch, &there));
        if (there.epoch >= 0 && there.epoch == here.epoch_end.epoch) {
            *common = MIN(there.offset, here.epoch_end.offset);
            break;
        }
        epoch = there.epoch;
    }
    return STATUS_OK;
}

static enum status measure(struct inquiry *inquiry, struct diverged_tail *tail,
                           struct writer *bounds)
{
    struct outing *outing = inquiry->outing;
    const struct topic *topic = inquiry->topic;
    const bool is_related = uuid_equal(topic->shadow.source, inquiry->source->topic_id);
    /* Compaction may have let the tail supersede records of the prefix. And a source that has lost
     * records may have lost its epochs too, and have used them again. */
    const bool keeps_prefix =
        topic->shadow.shares_past &&
        !(topic_integer(outing->image, topic, TOPIC_CLEANUP_POLICY) & CLEANUP_COMPACT);
    struct progress *progress =
        ARENA_ARRAY(&outing->arena, struct progress, topic->partition_count);
    int64_t *ends = ARENA_ARRAY(&outing->arena, int64_t, topic->partition_count);
    for (int32_t index = 0; index < topic->partition_count; index++) {
        TRY(ask_here(inquiry, index, -1, &progress[index]));
        if (is_related && (topic->shadow.shares_past || !progress[index].has_own_tail))
            TRY(find_common_end(inquiry, index, &ends[index]));
    }
    /* A log says of an epoch that it has forgotten that it ends at its start. Starts move, so they
     * are asked for last. */
    struct offset_query starts = {inquiry->source};
    TRY(outing_find_offsets(outing, &starts, 1, START_AT_EARLIEST, false));
    for (int32_t index = 0; index < topic->partition_count; index++) {
        const struct progress here = progress[index];
        /* A partition that the source lacks has an end of 0, and no start. */
        const int64_t common = ends[index] > 0 && ends[index] > starts.offsets[index]
                                   ? MIN(ends[index], here.high_watermark)
                                   : 0;
        struct shadow_bounds next = shadow_bounds_of(&topic->shadow, index);
        next = (struct shadow_bounds){common > 0 ? next.start_offset : 0, keeps_prefix ? common : 0,
                                      common, keeps_prefix && common > 0 ? next.origin_start : 0};
        /* Without the prefix, what the source never had of it goes too. */
        const int64_t head_end =
            keeps_prefix ? 0 : shadow_bounds_of(&topic->shadow, index).origin_start;
        const int64_t count = MAX(here.high_watermark - MAX(common, here.start_offset), 0) +
                              MAX(MIN(head_end, common) - here.start_offset, 0);
        tail->record_count += count;
        tail->partition_count += count > 0;
        if ((size_t)index < inquiry->source->partitions.count)
            shadow_write_bounds(bounds, next);
    }
    return STATUS_OK;
}

static void keep_properties(struct arena *arena, const struct topic *topic, struct command *command)
{
    struct setting *settings = ARENA_ARRAY(arena, struct setting, PROPERTY_COUNT);
    command->settings.items = settings;
    PROPERTY_FOR_EACH (id, SCOPE_TOPIC) {
        if (!config_is_set(topic->config, id) || property_get(id)->is_fixed)
            continue;
        AUTO(writer_free) struct writer value = {0};
        config_format(topic->config, id, &value);
        settings[command->settings.count++] = (struct setting){
            slice_from_string(property_get(id)->name), arena_copy(arena, writer_slice(&value))};
    }
}

static enum status replace(const struct inquiry *inquiry, struct slice bounds)
{
    struct outing *outing = inquiry->outing;
    const struct topic *topic = inquiry->topic;
    if (!config_boolean(outing->image->config, PROPERTY_DELETE_TOPIC_ENABLE))
        return FAIL(&outing->error, STATUS_INVALID, "delete_topic_enable is false");
    /* The registry protects its topic from the start. */
    if (config_boolean(topic->config, TOPIC_PROTECTED) &&
        !slice_equal(topic->name, SLICE_LITERAL(SCHEMAS_TOPIC)))
        return FAIL(&outing->error, STATUS_INVALID,
                    "it has weir.protected; set that to false first");
    struct command command = {COMMAND_CREATE_TOPIC, .name = topic->name,
                              .partition_count = (int32_t)inquiry->source->partitions.count,
                              .replication_factor = (int32_t)topic->assignments[0]->target_count};
    keep_properties(&outing->arena, topic, &command);
    AUTO(writer_free) struct writer changes = {0};
    shadow_write_change(&changes, (struct shadow_change){SHADOW_BEGIN, outing->link->id, topic->id,
                                                         topic->shadow.revision, SHADOW_ACTIVE,
                                                         inquiry->source->topic_id,
                                                         metadata_highest_epoch(inquiry->source),
                                                         .bytes = bounds});
    PROBE(outing->cluster->shard, true, "diverged tail discarded");
    return outing_submit(outing, command, &changes);
}

static enum status find_tail(struct outing *outing, const struct topic *topic, bool discards,
                             struct diverged_tail *tail)
{
    struct metadata_question question;
    TRY(outing_describe(outing, &(struct topic_list){&topic, 1}, &question));
    struct inquiry inquiry = {outing, topic, metadata_find_topic(&question.answer, topic->name)};
    if (inquiry.source == NULL || inquiry.source->partitions.count == 0 ||
        uuid_is_zero(inquiry.source->topic_id))
        return FAIL(&outing->error, STATUS_NOT_FOUND,
                    "the source has no such topic; fail it over, or delete it");
    AUTO(writer_free) struct writer bounds = {0};
    TRY(measure(&inquiry, tail, &bounds));
    if (!discards)
        return STATUS_OK;
    TRY(replace(&inquiry, writer_slice(&bounds)));
    shard_log(outing->cluster->shard, LOG_WARN, "shadow", "%.*s: discarded a tail of %lld records",
              SLICE_PRINT(topic->name), (long long)tail->record_count);
    return STATUS_OK;
}

enum status shadow_find_tail(struct fiber *fiber, struct cluster *cluster,
                             const struct image *image, const struct topic *topic, bool discards,
                             struct diverged_tail *tail, struct error *error)
{
    const struct shadow_link *link = image_find_link_by_id(image, topic->shadow.link);
    AUTO(link_settings_free) struct link_settings settings;
    TRY(link_settings_read(link->name, link->settings, image->config, &settings, error));
    struct remote_cluster source = {&settings.remote, settings.bootstrap, link->source_cluster};
    struct outing outing = {fiber, cluster, &settings, &source, image, link};
    *tail = (struct diverged_tail){0};
    const enum status status = find_tail(&outing, topic, discards, tail);
    *error = outing.error;
    arena_free(&outing.arena);
    remote_cluster_close(fiber, &source);
    return status;
}

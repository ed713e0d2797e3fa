/* A parcel is the index of its sender's image, whether it is from a source, the group's id, and
 * then for each offset its topic's id, its partition, its value and its metadata. */
#include "src/groups/parcel.h"

#include "src/cluster/calls.h"
#include "src/cluster/internal_topics.h"
#include "src/groups/coordinator.h"

enum {
    RECORDS_SIZE_MAX = 128 * KIB, /* of what one call has the coordinator write */
    RECORD_OVERHEAD = 128,
};

struct sent_offsets {
    struct sent_offset *items;
    size_t count;
    size_t capacity;
};

bool offset_parcel_add(struct offset_parcel *parcel, const struct image *image,
                       struct sent_offset offset)
{
    if (parcel->count++ == 0) {
        write_varint(&parcel->body, image->index);
        write_u8(&parcel->body, parcel->is_from_source);
        write_sized(&parcel->body, parcel->group);
    }
    write_bytes(&parcel->body, SLICE_OF(offset.topic->id));
    write_varint(&parcel->body, (uint64_t)offset.partition);
    write_zigzag(&parcel->body, offset.offset);
    write_sized(&parcel->body, offset.metadata);
    parcel->records_size +=
        RECORD_OVERHEAD + parcel->group.size + offset.topic->name.size + offset.metadata.size;
    return parcel->records_size < RECORDS_SIZE_MAX;
}

void offset_parcel_free(struct offset_parcel *parcel)
{
    writer_free(&parcel->body);
    *parcel = (struct offset_parcel){parcel->group, parcel->is_from_source};
}

enum kafka_error offset_parcel_send(struct fiber *fiber, struct cluster *cluster,
                                    struct offset_parcel *parcel)
{
    if (parcel->count == 0)
        return KAFKA_NONE;
    const struct slice name = SLICE_LITERAL(OFFSETS_TOPIC);
    if (image_find_topic(cluster->image, name) == NULL) {
        const enum kafka_error outcome =
            internal_topic_create(fiber, cluster, name, &(struct error){0});
        if (outcome != KAFKA_NONE)
            return outcome;
    }
    const struct assignment *assignment = internal_topic_find(cluster->image, name, parcel->group);
    if (assignment == NULL)
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    struct leader_call call = {SERVICE_RESTORED_OFFSETS, writer_slice(&parcel->body)};
    cluster_call_and_wait(fiber, cluster, assignment, cluster_leader(cluster, assignment).node,
                          &call);
    if (call.answer.error == KAFKA_NONE)
        offset_parcel_free(parcel);
    return call.answer.error;
}

static bool has_place(const struct sent_offset *offset, bool is_from_source)
{
    return topic_has_partition(offset->topic, offset->partition) &&
           (!is_from_source || shadow_is_pulled(&offset->topic->shadow));
}

/* An entry exists from the moment that a record for it is on its way. */
static bool is_wanted(const struct hosted_group *hosted, const struct sent_offset *offset,
                      bool is_from_source)
{
    if (hosted_is_share(hosted))
        return false;
    const struct offset_entry *entry =
        offsets_find(&hosted->offsets, offset->topic->name, offset->partition);
    if (!is_from_source)
        return entry == NULL;
    return entry == NULL || !offset_entry_is_at_rest(entry) || !entry->has_value ||
           entry->value.offset != offset->offset ||
           !uuid_equal(entry->value.topic_id, offset->topic->id) ||
           !slice_equal(entry->value.metadata, offset->metadata);
}

static enum kafka_error commit(struct hosted_group *hosted, const struct sent_offsets *offsets)
{
    struct groups *groups = hosted->coordinator->groups;
    size_t growth = 0;
    VECTOR_FOR_EACH (offset, offsets)
        growth += offset_entry_size(offset->topic->name) + hosted->id.size + offset->metadata.size;
    if (growth == 0)
        return KAFKA_NONE;
    const enum kafka_error refusal =
        growth > hosted_room(hosted) ? refuse_for_memory(groups) : check_room_to_write(groups);
    if (refusal != KAFKA_NONE)
        return refusal;
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    VECTOR_FOR_EACH (offset, offsets) {
        const struct topic *topic = offset->topic;
        const struct offset_value value = {offset->offset,
                                           -1,
                                           offset->metadata,
                                           topic->id,
                                           topic->assignments[0]->group,
                                           shard_wall_time_ms(groups->shard),
                                           -1};
        record_offset(hosted, &builder, topic->name, offset->partition, &value);
        offsets_expect(&hosted->offsets, topic->name, offset->partition, OFFSET_PLAIN);
    }
    hosted_write(hosted, &builder);
    return KAFKA_NONE;
}

/* An image that is older than the sender's matters only where it lacks a partition. */
static enum kafka_error unpack(struct hosted_group *hosted, struct reader *body,
                               bool is_from_source, bool is_behind)
{
    bool must_wait = false;
    struct sent_offsets offsets = {0};
    for (size_t count = 0; body->left > 0 && count <= RECORDS_SIZE_MAX / RECORD_OVERHEAD; count++) {
        struct sent_offset offset = {image_find_topic_by_id(hosted_image(hosted), read_uuid(body))};
        offset.partition = (int32_t)read_varint(body);
        offset.offset = read_zigzag(body);
        offset.metadata = read_sized(body);
        if (!has_place(&offset, is_from_source))
            must_wait = is_behind;
        else if (is_wanted(hosted, &offset, is_from_source))
            VECTOR_PUSH(&offsets, offset);
    }
    const bool is_barred = is_from_source && offsets.count > 0 && hosted_has_members(hosted);
    const enum kafka_error outcome = !reader_is_done(body) ? KAFKA_INVALID_REQUEST
                                     : must_wait           ? KAFKA_COORDINATOR_NOT_AVAILABLE
                                     : is_barred           ? KAFKA_NON_EMPTY_GROUP
                                                           : commit(hosted, &offsets);
    VECTOR_FREE(&offsets);
    return outcome;
}

enum kafka_error offset_parcel_receive(struct groups *groups, uint64_t raft_group,
                                       struct slice body, uint64_t *index)
{
    struct coordinator *coordinator = coordinator_if_ready(groups, raft_group);
    struct reader reader = reader_make(body);
    if (coordinator == NULL)
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    const bool is_behind = read_varint(&reader) > groups->cluster->image->index;
    const bool is_from_source = read_u8(&reader);
    const struct slice id = read_sized(&reader);
    if (reader.failed)
        return KAFKA_INVALID_REQUEST;
    struct hosted_group *hosted = coordinator_host(coordinator, id);
    const enum kafka_error outcome = unpack(hosted, &reader, is_from_source, is_behind);
    *index = hosted->last_write != NULL ? hosted->last_write->waiter.index : 0;
    hosted_settle(hosted);
    return outcome;
}

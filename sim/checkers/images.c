/* Every node's metadata must be the same after the same command. The newest says what exists. */
#include <inttypes.h>

#include "sim/checkers/copies.h"
#include "src/base/crc32c.h"

static void print_assignment(struct writer *print, const struct assignment *assignment)
{
    write_le64(print, assignment->group);
    write_le64(print, assignment->revision);
    write_le32(print, assignment->target_count << 1 | assignment->is_moving);
    for (uint32_t number = 0; number < assignment->count; number++) {
        const struct placement *placement = &assignment->placements[number];
        write_le32(print, (uint32_t)placement->node);
        write_le32(print, placement->core);
        write_le64(print, placement->tag);
    }
}

static void print_config(struct writer *print, const struct config *config,
                         enum property_scope scope)
{
    PROPERTY_FOR_EACH (id, scope) {
        if (!config_is_set(config, id))
            continue;
        write_le32(print, id);
        config_format(config, id, print);
    }
}

static void print_settings(struct writer *print, const struct image *image)
{
    print_config(print, image->config, SCOPE_CLUSTER);
    VECTOR_FOR_EACH (topic, &image->topics)
        print_config(print, (*topic)->config, SCOPE_TOPIC);
    VECTOR_FOR_EACH (group, &image->configured_groups) {
        write_bytes(print, group->id);
        print_config(print, group->config, SCOPE_GROUP);
    }
    write_le64(print, (uint64_t)image->bundle_fence);
    write_le64(print, (uint64_t)image->module_fence);
    write_le64(print, image->removed_count << 1 | image->is_rebalancing);
}

static uint32_t checksum_of(const struct image *image)
{
    AUTO(writer_free) struct writer print = {0};
    write_le64(&print, image->next_group);
    write_le32(&print, image->feature_version);
    write_le64(&print, (uint64_t)image->next_producer_id);
    VECTOR_FOR_EACH (broker, &image->brokers) {
        write_le32(&print, (uint32_t)broker->id);
        write_bytes(&print, SLICE_OF(broker->directory));
        write_u8(&print, broker->in_maintenance | broker->is_leaving << 1 | broker->is_absent << 2);
    }
    VECTOR_FOR_EACH (topic, &image->topics) {
        write_bytes(&print, (*topic)->name);
        write_u8(&print, (*topic)->has_archive | (*topic)->has_bundles << 1);
        write_bytes(&print, SLICE_OF((*topic)->id));
        write_le64(&print, (*topic)->shadow.phase << 8 | (*topic)->shadow.state);
        write_le64(&print, (*topic)->shadow.revision);
        write_bytes(&print, SLICE_OF((*topic)->shadow.source));
        write_bytes(&print, SLICE_OF((*topic)->shadow.prefix));
        for (int32_t index = 0; index < (*topic)->partition_count; index++)
            print_assignment(&print, (*topic)->assignments[index]);
    }
    VECTOR_FOR_EACH (reader, &image->readers) {
        write_le32(&print, (uint32_t)reader->id);
        write_bytes(&print, SLICE_OF(reader->directory));
    }
    VECTOR_FOR_EACH (purge, &image->purges) {
        write_bytes(&print, SLICE_OF(purge->topic));
        write_bytes(&print, SLICE_OF(purge->archive));
    }
    VECTOR_FOR_EACH (drop, &image->table_drops)
        write_bytes(&print, SLICE_OF(drop->topic));
    VECTOR_FOR_EACH (link, &image->links) {
        write_bytes(&print, (*link)->settings);
        write_u8(&print, (*link)->is_promoting | (*link)->is_closed << 1);
    }
    VECTOR_FOR_EACH (transform, &image->transforms)
        transform_encode(*transform, &print);
    access_encode(image->access, &print);
    print_settings(&print, image);
    return crc32c(writer_slice(&print));
}

static void learn_assignment(struct consensus *consensus, const struct topic *topic, int32_t index)
{
    struct model *model = consensus->model;
    const struct assignment *assignment = topic->assignments[index];
    struct group_state *group = consensus_group(consensus, assignment->group);
    struct model_topic *known = model->peer != NULL
                                    ? copies_learn_topic(model, topic)
                                    : model_find_topic(model, topic->name, topic->id);
    (void)snprintf(group->name, sizeof group->name, "%s%.*s/%d", model->is_second ? "peer " : "",
                   (int)MIN(topic->name.size, 22), (const char *)topic->name.data, index);
    uint32_t target = 0;
    group->nodes = 0;
    for (uint32_t number = 0; number < assignment->count; number++) {
        const int32_t node = model_find_node(model, assignment->placements[number].node);
        REQUIRE(model, node != NO_NODE && !is_reader(model, node) && !has_node(group->nodes, node),
                "%s is placed on an unknown node, or twice on one", group->name);
        group->nodes |= 1U << node;
        target |= (uint32_t)(number < assignment->target_count) << node;
    }
    if (group->is_moving != assignment->is_moving)
        sim_trace(model->world, "%s (group %" PRIu64 ") %s the nodes %#x", group->name,
                  group->number, assignment->is_moving ? "moves to" : "has reached", target);
    group->exists = true;
    group->is_internal = known == NULL && topic->name.data[0] == '_';
    group->is_moving = assignment->is_moving;
    group->target_count = assignment->target_count;
    if (known != NULL) {
        known->placed_id = topic->id;
        known->is_placed = true;
        known->placed_count = topic->partition_count;
        group->partition = &known->partitions[index];
        group->partition->replicas = target;
    }
}

static void learn_feature_version(struct consensus *consensus, const struct image *image)
{
    struct model *model = consensus->model;
    REQUIRE(model,
            image->feature_version == consensus->feature_version ||
                consensus->feature_version == 0 ||
                (image->feature_version > consensus->feature_version && model->may_finalize),
            "the feature version went from %u to %u", consensus->feature_version,
            image->feature_version);
    VECTOR_FOR_EACH (broker, &image->brokers)
        REQUIRE(model, broker->feature_version >= image->feature_version,
                "feature version %u is final, and broker %d lacks it", image->feature_version,
                broker->id);
    consensus->feature_version = image->feature_version;
}

static void learn(struct consensus *consensus, const struct image *image)
{
    struct model *model = consensus->model;
    learn_feature_version(consensus, image);
    for (size_t node = 0; node < model->node_count; node++) {
        if (has_node(model->joined_nodes, node) &&
            image_find_broker(image, model->node_ids[node]) == NULL) {
            sim_trace(model->world, "node%zu is removed", node);
            consensus->removed[node] = consensus->registered[node];
            consensus->registered[node] = (struct uuid){0};
            model->joined_nodes &= ~(1U << node);
        }
    }
    VECTOR_FOR_EACH (broker, &image->brokers) {
        const int32_t node =
            check_node(model, slice_from_string(broker->rpc_address.host), broker->id);
        consensus->registered[node] = broker->directory;
        model->joined_nodes |= 1U << node;
    }
    model->joined_count = image->brokers.count;
    for (size_t number = 0; number < model->topic_count; number++)
        model->topics[number].is_placed = false;
    VECTOR_FOR_EACH (topic, &model->imaged_topics)
        (*topic)->is_placed = false;
    VECTOR_FOR_EACH (group, &consensus->groups)
        (*group)->exists = (*group)->number == CONTROLLER_GROUP;
    VECTOR_FOR_EACH (topic, &image->topics)
        for (int32_t index = 0; index < (*topic)->partition_count; index++)
            learn_assignment(consensus, *topic, index);
}

void check_image(struct consensus *consensus, int32_t node, const struct image *image)
{
    if (image == NULL || image->index <= consensus->image_indexes[node])
        return;
    consensus->image_indexes[node] = image->index;
    const struct image_print print = {image->index, checksum_of(image)};
    const size_t older = VECTOR_COUNT_WHILE(&consensus->images, other, other->index < print.index);
    if (older == consensus->images.count)
        learn(consensus, image);
    if (older == consensus->images.count || consensus->images.items[older].index != print.index)
        VECTOR_INSERT(&consensus->images, older, print);
    REQUIRE(consensus->model, consensus->images.items[older].checksum == print.checksum,
            "node%d has other metadata than its peers after entry %" PRIu64, node, print.index);
}

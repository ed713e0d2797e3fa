#include "src/kafka/admin_apis.h"

const enum repetition *find_repetitions(struct request *request, const struct slice *names,
                                        size_t count)
{
    enum repetition *repetitions = ARENA_ARRAY(&request->arena, enum repetition, count);
    if (count < 2)
        return repetitions;
    AUTO(map_free) struct map firsts = {.seed = shard_random(request->services->shard)};
    for (size_t index = 0; index < count; index++) {
        enum repetition *first = map_get(&firsts, names[index]);
        if (first == NULL) {
            map_insert(&firsts, names[index], &repetitions[index]);
        } else {
            *first = NAMED_AGAIN_LATER;
            repetitions[index] = NAMED_BEFORE;
        }
    }
    return repetitions;
}

struct slice name_of_kind(struct request *request, uint8_t kind, struct slice name)
{
    uint8_t *bytes = arena_allocate(&request->arena, 1 + name.size);
    bytes[0] = kind;
    if (name.size > 0)
        memcpy(bytes + 1, name.data, name.size);
    return slice_make(bytes, 1 + name.size);
}

static const struct handler handlers[] = {
    {API_METADATA, 0, 13, .start = start_metadata},
    {API_DESCRIBE_CLUSTER, 0, 2, .start = start_describe_cluster},
    {API_CREATE_TOPICS, 0, 7, .work = serve_create_topics},
    {API_DELETE_TOPICS, 0, 6, .work = serve_delete_topics},
    {API_CREATE_PARTITIONS, 0, 3, .work = serve_create_partitions},
    {API_DESCRIBE_CONFIGS, 0, 4, .work = serve_describe_configs},
    {API_ALTER_CONFIGS, 0, 2, .work = serve_alter_configs},
    {API_INCREMENTAL_ALTER_CONFIGS, 0, 1, .work = serve_incremental_alter_configs},
};

const struct handlers admin_handlers = {handlers, ARRAY_COUNT(handlers)};

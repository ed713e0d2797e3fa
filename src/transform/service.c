/* Keeps a shard's runners and processors in line with the image and with who leads. */
#include "src/transform/internal.h"

#define FINISH_TIME SECOND
#define FIRST_RETRY_DELAY (5 * MILLISECOND)
#define LAST_RETRY_DELAY (200 * MILLISECOND)

_Static_assert((int)TRANSFORM_OUTPUTS_MAX == GUEST_OUTPUTS_MAX, "a guest reaches every output");

struct retry retry_make(const struct shard *shard, int64_t patience)
{
    return (struct retry){shard->now + patience, FIRST_RETRY_DELAY};
}

bool retry_after(struct fiber *fiber, struct retry *retry, enum kafka_error outcome)
{
    if (!kafka_error_is_retriable(outcome) || fiber_shard(fiber)->now >= retry->deadline)
        return false;
    const int64_t delay = retry->delay;
    retry->delay = MIN(2 * delay, LAST_RETRY_DELAY);
    return fiber_sleep(fiber, delay);
}

bool transforms_are_on(const struct transforms *transforms)
{
    const struct cluster *cluster = transforms->cluster;
    return !transforms->is_finishing && !cluster_is_reader(cluster) &&
           config_boolean(cluster->image->config, PROPERTY_DATA_TRANSFORMS_ENABLED) &&
           !config_boolean(cluster->node->config, PROPERTY_EMERGENCY_DISABLE_DATA_TRANSFORMS);
}

void runner_settle(struct runner *runner)
{
    if (runner->worker_count > 0)
        return;
    if (runner->instance != NULL &&
        (runner->processor_count == 0 || runner->instance->transform != runner->transform))
        instance_drop(runner);
    if (!runner->is_retired || runner->processor_count > 0)
        return;
    link_remove(&runner->link);
    transform_release(runner->transform);
    VECTOR_FREE(&runner->processors);
    memory_free(runner);
}

static void runner_retire(struct runner *runner)
{
    runner->is_retired = true;
    VECTOR_FOR_EACH (processor, &runner->processors) {
        if (*processor != NULL)
            processor_retire(*processor);
        *processor = NULL;
    }
    runner_settle(runner);
}

static void follow_partition(struct runner *runner, const struct partition *partition)
{
    while (runner->processors.count <= (size_t)partition->index)
        VECTOR_PUSH(&runner->processors, NULL);
    struct processor **place = &runner->processors.items[partition->index];
    const bool leads = partition_is_leader(partition);
    /* Another topic may have had the name. */
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the loop leaves the vector with items
    if (*place != NULL && leads != ((*place)->group == partition->group)) {
        processor_retire(*place);
        *place = NULL;
    }
    if (*place == NULL && leads)
        *place = processor_create(runner, partition);
}

static void runner_create(struct transforms *transforms, const struct transform *transform)
{
    const struct cluster *cluster = transforms->cluster;
    struct runner *runner = NEW(struct runner);
    *runner = (struct runner){transforms, transform_retain(transform), .turn = {1}};
    list_push(&transforms->runners, &runner->link);
    const struct topic *input = image_find_topic(cluster->image, transform->input);
    for (int32_t index = 0; topic_has_partition(input, index); index++) {
        const struct partition *partition =
            cluster_partition(cluster, input->assignments[index]->group);
        if (partition != NULL)
            follow_partition(runner, partition);
    }
}

static void runner_update(struct runner *runner, const struct transform *transform)
{
    transform_release(runner->transform);
    runner->transform = transform_retain(transform);
    VECTOR_FOR_EACH (processor, &runner->processors)
        if (*processor != NULL)
            processor_restart(*processor);
    runner_settle(runner);
}

static void follow_image(struct transforms *transforms)
{
    const struct image *image = transforms->cluster->image;
    const bool is_on = transforms_are_on(transforms);
    AUTO(arena_free) struct arena arena = {0};
    bool *has_runner = ARENA_ARRAY(&arena, bool, image->transforms.count);
    LIST_FOR_EACH (runner, &transforms->runners, struct runner, link) {
        if (runner->is_retired)
            continue;
        const struct transform *known = runner->transform;
        const size_t place = VECTOR_COUNT_WHILE(&image->transforms, item,
                                                slice_compare((*item)->name, known->name) < 0);
        if (!is_on || place == image->transforms.count ||
            !uuid_equal(image->transforms.items[place]->id, known->id)) {
            runner_retire(runner);
            continue;
        }
        has_runner[place] = true;
        if (image->transforms.items[place]->revision != known->revision)
            runner_update(runner, image->transforms.items[place]);
    }
    for (size_t place = 0; place < image->transforms.count && is_on; place++)
        if (!has_runner[place])
            runner_create(transforms, image->transforms.items[place]);
}

static void on_image_changed(struct cluster_observer *observer, const struct image *old)
{
    struct transforms *transforms = CONTAINER_OF(observer, struct transforms, observer);
    const struct image *image = transforms->cluster->image;
    const bool is_on = transforms_are_on(transforms);
    if (transforms->shard->index == 0 && is_on && !transforms->was_enabled)
        fiber_spawn(&transforms->scope, library_warm_up, transforms);
    transforms->was_enabled = is_on;
    follow_image(transforms);
    library_prune(transforms);
    if (image->module_fence != old->module_fence ||
        image->transforms.count != old->transforms.count)
        modules_sweep(transforms);
}

static void on_leadership_changed(struct cluster_observer *observer, struct partition *partition)
{
    struct transforms *transforms = CONTAINER_OF(observer, struct transforms, observer);
    LIST_FOR_EACH (runner, &transforms->runners, struct runner, link)
        if (!runner->is_retired && slice_equal(runner->transform->input, partition->topic))
            follow_partition(runner, partition);
    if (partition->index == 0 && slice_equal(partition->topic, SLICE_LITERAL(MODULES_TOPIC))) {
        transforms->leads_modules = partition_is_leader(partition);
        modules_sweep(transforms);
    }
}

struct transforms *transforms_create(struct cluster *cluster, struct registry *const *registries,
                                     struct transforms *const *shards)
{
    struct transforms *transforms = NEW(struct transforms);
    *transforms = (struct transforms){
        cluster,
        cluster->shard,
        registries,
        shards,
        .observer = {on_leadership_changed, on_image_changed},
        .appends = {appending_serve},
        .barriers = {progress_serve_barrier},
        .statuses = {processors_serve_status},
        .scope = fiber_scope_make(cluster->shard, PRIORITY_BACKGROUND),
        .lines = batch_builder_make(COMPRESSION_NONE),
        .compiling = {1},
        .deploying = {1},
    };
    cluster_observe(cluster, &transforms->observer);
    cluster_offer(cluster, SERVICE_TRANSFORM_APPEND, &transforms->appends);
    cluster_offer(cluster, SERVICE_TRANSFORM_BARRIER, &transforms->barriers);
    cluster_offer(cluster, SERVICE_TRANSFORM_STATUS, &transforms->statuses);
    return transforms;
}

void transforms_finish(struct fiber *fiber, struct transforms *transforms)
{
    const int64_t deadline = transforms->shard->now + FINISH_TIME;
    transforms->is_finishing = true;
    follow_image(transforms);
    condition_broadcast(&transforms->finishing);
    while (!list_is_empty(&transforms->scope.fibers) && transforms->shard->now < deadline)
        condition_wait_until(fiber, &transforms->scope.emptied, deadline);
}

void transforms_stop(struct fiber *fiber, struct transforms *transforms)
{
    link_remove(&transforms->observer.link);
    fiber_scope_close(fiber, &transforms->scope);
}

void transforms_destroy(struct transforms *transforms)
{
    CHECK(list_is_empty(&transforms->runners));
    while (!list_is_empty(&transforms->library))
        compiled_release(LIST_POP(&transforms->library, struct compiled, link));
    batch_builder_free(&transforms->lines);
    memory_free(transforms);
}

/* A registry's life, and the ways into its shelf. */
#include <stdarg.h>
#include <stdio.h>

#include "src/catalog/catalog.h"
#include "src/cluster/internal_topics.h"
#include "src/reactor/probe.h"
#include "src/schema/internal.h"

/* A glance may be this far behind. */
#define GLANCE_AGE (200 * MILLISECOND)
#define GLANCE_PATIENCE SECOND

enum {
    VALIDATIONS_MAX = 2,
    /* The shelf gets one part in so many of its shard's memory. */
    MEMORY_SHARE = 4,
};

struct registry *registry_create(struct cluster *cluster, struct registry *const *shards)
{
    struct registry *registry = NEW(struct registry);
    *registry = (struct registry){
        cluster, shards, {registry_serve}, fiber_scope_make(cluster->shard, PRIORITY_FOREGROUND)};
    registry->verdicts_by_key.seed = registry->shelf.seed = shard_random(cluster->shard);
    registry->validations.available = VALIDATIONS_MAX;
    registry->keeper.available = registry->writer.available = 1;
    error_set(&registry->trouble, "the leader of " SCHEMAS_TOPIC " has not answered");
    cluster_offer(cluster, SERVICE_SCHEMAS, &registry->service);
    return registry;
}

static void load(struct fiber *fiber, void *argument)
{
    struct registry *registry = argument;
    const struct shard *shard = registry->cluster->shard;
    const int64_t began = shard->now;
    while (!registry_catch_up(fiber, registry, REGISTRY_PATIENCE))
        if (!fiber_sleep(fiber, SECOND))
            return;
    shard_log(shard, LOG_INFO, "registry", "read %zu subjects in %d ms",
              registry->shelf.subjects.count, (int)((shard->now - began) / MILLISECOND));
    registry->is_loading = false;
}

void registry_start(struct registry *registry)
{
    const struct cluster *cluster = registry->cluster;
    registry->is_loading = image_find_topic(cluster->image, SLICE_LITERAL(SCHEMAS_TOPIC)) != NULL;
    if (registry->is_loading)
        fiber_spawn(&registry->scope, load, registry);
}

bool registry_is_loaded(const struct registry *registry)
{
    return !registry->is_loading;
}

void registry_stop(struct fiber *fiber, struct registry *registry)
{
    condition_broadcast(&registry->round_ended);
    fiber_scope_close(fiber, &registry->scope);
}

void registry_destroy(struct registry *registry)
{
    while (shelf_clear_some(&registry->shelf))
        continue;
    validation_free(registry);
    memory_free(registry);
}

static void pause_if_due(void *fiber)
{
    fiber_yield_if_due(fiber);
}

struct registry_errand registry_errand_make(struct fiber *fiber, struct registry *registry,
                                            struct arena *arena)
{
    return (struct registry_errand){fiber, registry, arena, .effort = {pause_if_due, fiber}};
}

void registry_errand_end(struct registry_errand *errand)
{
    if (errand->holds_shelf)
        semaphore_release(&errand->registry->keeper);
    errand->holds_shelf = false;
}

bool errand_fail(struct registry_errand *errand, int error, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    errand->error = error;
    errand->message = arena_copy(errand->arena, slice_from_string(message));
    return false;
}

const struct schema_shelf *registry_read(struct registry_errand *errand)
{
    struct registry *registry = errand->registry;
    /* A later round may have begun to read the topic anew before this errand gets its turn. */
    do {
        registry_errand_end(errand);
        if (!registry_catch_up(errand->fiber, registry, REGISTRY_PATIENCE)) {
            (void)errand_fail(errand, REGISTRY_STORE_FAILED, "Cannot read the schemas: %s",
                              registry->trouble.message);
            return NULL;
        }
        semaphore_acquire(errand->fiber, &registry->keeper);
        errand->holds_shelf = true;
    } while (registry->good_since == 0);
    return &registry->shelf;
}

const struct schema_shelf *registry_glance(struct registry_errand *errand)
{
    struct registry *registry = errand->registry;
    const struct shard *shard = registry->cluster->shard;
    const bool is_old = registry->good_since == 0 || shard->now - registry->good_since > GLANCE_AGE;
    const bool has_failed =
        registry->failed_until > MAX(shard->now, registry->good_since + 2 * GLANCE_PATIENCE);
    if (is_old && !has_failed && !registry_catch_up(errand->fiber, registry, GLANCE_PATIENCE))
        registry->failed_until = shard->now + 2 * GLANCE_PATIENCE;
    return &registry->shelf;
}

void registry_outwait_glances(struct registry_errand *errand)
{
    const struct image *image = errand->registry->cluster->image;
    if (image->brokers.count + image->readers.count > 1)
        fiber_sleep(errand->fiber, GLANCE_AGE + GLANCE_AGE / 4);
}

/* A restore would pass over its own topic if one were here already. */
static bool create_topic(struct registry_errand *errand)
{
    struct cluster *cluster = errand->registry->cluster;
    struct restore_report report;
    struct error error;
    if (catalog_report_restore(errand->fiber, cluster, &report, &error) == KAFKA_NONE &&
        restore_is_running(&report))
        return errand_fail(errand, REGISTRY_STORE_FAILED,
                           "The cluster is being restored. Try again once that is over.");
    return internal_topic_create(errand->fiber, cluster, SLICE_LITERAL(SCHEMAS_TOPIC), &error) ==
               KAFKA_NONE ||
           errand_fail(errand, REGISTRY_STORE_FAILED, "Cannot create " SCHEMAS_TOPIC ": %s",
                       error.message);
}

static bool check_topic(struct registry_errand *errand)
{
    const struct image *image = errand->registry->cluster->image;
    const struct topic *topic = image_find_topic_by_id(image, errand->registry->topic);
    if (topic == NULL || topic_integer(image, topic, TOPIC_CLEANUP_POLICY) == CLEANUP_COMPACT)
        return true;
    return errand_fail(errand, REGISTRY_STORE_FAILED,
                       "The topic " SCHEMAS_TOPIC
                       " could lose schemas to retention. Set its cleanup.policy to compact.");
}

static enum kafka_error append(struct registry_errand *errand, struct changes *changes,
                               int64_t offset)
{
    AUTO(writer_free) struct writer body = {0};
    write_u8(&body, ASK_APPEND);
    write_varint(&body, (uint64_t)offset);
    batch_builder_finish(&changes->builder, &body);
    return registry_ask_leader(errand->fiber, errand->registry, writer_slice(&body)).error;
}

enum attempt {
    ATTEMPT_DONE,
    ATTEMPT_FAILED,
    ATTEMPT_AGAIN,
};

static enum attempt judge(struct registry_errand *errand, enum kafka_error outcome)
{
    PROBE(errand->registry->cluster->shard, outcome == KAFKA_OFFSET_OUT_OF_RANGE,
          "another node changed the registry first");
    /* This node's own glances need not wait to be behind no more. */
    if (outcome == KAFKA_NONE &&
        !registry_catch_up(errand->fiber, errand->registry, GLANCE_PATIENCE))
        fiber_sleep(errand->fiber, GLANCE_AGE);
    if (outcome == KAFKA_NONE)
        return ATTEMPT_DONE;
    if (outcome == KAFKA_OFFSET_OUT_OF_RANGE || outcome == KAFKA_NOT_LEADER_OR_FOLLOWER)
        return ATTEMPT_AGAIN;
    if (outcome == KAFKA_REQUEST_TIMED_OUT)
        (void)errand_fail(errand, REGISTRY_TIMED_OUT,
                          "The leader of " SCHEMAS_TOPIC
                          " did not answer. The change may still take effect.");
    else
        (void)errand_fail(errand, REGISTRY_STORE_FAILED, "Cannot write to " SCHEMAS_TOPIC ": %s",
                          kafka_error_name(outcome));
    return ATTEMPT_FAILED;
}

static enum attempt attempt_change(struct registry_errand *errand, registry_decision *decide,
                                   void *context)
{
    struct registry *registry = errand->registry;
    const struct schema_shelf *shelf = registry_read(errand);
    struct changes changes = {batch_builder_make(COMPRESSION_NONE),
                              shard_wall_time_ms(registry->cluster->shard),
                              &registry->shelf.spellings};
    errand->effort.steps = 0;
    const bool has_decided = shelf != NULL && decide(errand, shelf, &changes, context);
    const int64_t offset = registry->offset;
    const bool has_topic = !uuid_is_zero(registry->topic);
    enum attempt attempt = ATTEMPT_FAILED;
    registry_errand_end(errand);
    if (has_decided && changes.builder.records.size == 0)
        attempt = ATTEMPT_DONE;
    else if (has_decided && !has_topic)
        attempt = create_topic(errand) ? ATTEMPT_AGAIN : ATTEMPT_FAILED;
    else if (has_decided && check_topic(errand))
        attempt = judge(errand, append(errand, &changes, offset));
    batch_builder_free(&changes.builder);
    return attempt;
}

bool registry_change(struct registry_errand *errand, registry_decision *decide, void *context)
{
    struct registry *registry = errand->registry;
    struct shard *shard = registry->cluster->shard;
    const int64_t deadline = shard->now + REGISTRY_PATIENCE;
    enum attempt attempt = ATTEMPT_AGAIN;
    registry_errand_end(errand);
    semaphore_acquire(errand->fiber, &registry->writer);
    for (int64_t tries = 0;
         attempt == ATTEMPT_AGAIN && shard->now < deadline && !registry->cluster->stopping;
         tries++) {
        /* Nodes that collide should not do so again. */
        if (tries > 1)
            fiber_sleep(
                errand->fiber,
                random_between(&shard->random, 0, MIN(tries * MILLISECOND, REGISTRY_RETRY_DELAY)));
        attempt = attempt_change(errand, decide, context);
    }
    semaphore_release(&registry->writer);
    if (attempt == ATTEMPT_AGAIN)
        return errand_fail(errand, REGISTRY_TIMED_OUT,
                           "The change was not made in time. Try again.");
    return attempt == ATTEMPT_DONE;
}

bool registry_has_room(struct registry_errand *errand, size_t size)
{
    const size_t limit = shard_memory_budget(errand->registry->cluster->shard) / MEMORY_SHARE;
    const struct schema_shelf *shelf = &errand->registry->shelf;
    return shelf->size + shelf->spellings.size + size <= limit ||
           errand_fail(
               errand, REGISTRY_STORE_FAILED,
               "The schemas fill their %zu MiB of memory. Delete some for good, or raise --memory.",
               (size_t)(limit / MIB));
}

struct registry *registry_of_first_shard(const struct registry *registry)
{
    return registry->shards[0];
}

/* Runs the duties while this node leads the controller. A deposed leader may go on for a while, so
 * nothing that a duty writes can undo what a later one has written. */
#include "src/catalog/internal.h"

#define LEADERSHIP_LOOK_INTERVAL (250 * MILLISECOND)
#define FIRST_RETRY_DELAY (250 * MILLISECOND)
#define LAST_RETRY_DELAY (8 * SECOND)

bool duty_is_due(struct duty *duty, int64_t last, int64_t interval)
{
    if (last + interval <= duty->cluster->shard->now)
        return true;
    duty->next_step = MIN(duty->next_step, last + interval);
    return false;
}

void duty_note_done(struct duty *duty, int64_t *last, int64_t interval)
{
    *last = duty->cluster->shard->now;
    duty->next_step = MIN(duty->next_step, *last + interval);
}

enum status duty_submit(struct duty *duty, struct command command)
{
    if (fiber_is_cancelled(duty->errand.fiber))
        return FAIL(&duty->error, STATUS_CANCELLED, "this node no longer leads the controller");
    AUTO(arena_free) struct arena arena = {0};
    const enum kafka_error outcome =
        cluster_submit(duty->errand.fiber, duty->cluster, &command, &arena, &duty->error);
    if (outcome == KAFKA_NOT_CONTROLLER || outcome == KAFKA_REQUEST_TIMED_OUT)
        return STATUS_IO;
    return outcome == KAFKA_NONE ? STATUS_OK : STATUS_INVALID;
}

static void perform(struct fiber *fiber, void *argument)
{
    struct duty *duty = argument;
    struct catalog *catalog = duty->office->catalog;
    const struct shard *shard = fiber_shard(fiber);
    duty->errand = (struct errand){fiber, {duty->cluster->objstore}, &duty->error};
    for (int64_t delay = FIRST_RETRY_DELAY; !fiber_is_cancelled(fiber);) {
        const uint64_t news_count = catalog->news_count;
        duty->image = image_retain(duty->cluster->image);
        duty->next_step = TIME_NEVER;
        const enum status status = duty->step(duty);
        image_release(duty->image);
        if (fiber_is_cancelled(fiber) || duty->cluster->stopping)
            return;
        trouble_note(shard, &duty->trouble, status != STATUS_OK ? &duty->error : NULL);
        if (status != STATUS_OK) {
            fiber_sleep(fiber, delay);
            delay = MIN(2 * delay, LAST_RETRY_DELAY);
            continue;
        }
        delay = FIRST_RETRY_DELAY;
        fiber_yield(fiber);
        while (!fiber_is_cancelled(fiber) && catalog->news_count == news_count &&
               shard->now < duty->next_step)
            condition_wait_until(fiber, &catalog->changed, duty->next_step);
    }
}

/* 0 unless there is an office to hold. */
static uint64_t term_of_office(const struct cluster *cluster)
{
    return bucket_is_enabled(cluster) && cluster_leads_controller(cluster)
               ? replica_term(cluster_controller_replica(cluster))
               : 0;
}

static void await_news(struct fiber *fiber, struct catalog *catalog)
{
    const struct cluster *cluster = catalog->cluster;
    condition_wait_until(fiber, &catalog->changed,
                         bucket_is_enabled(cluster) ? cluster->shard->now + LEADERSHIP_LOOK_INTERVAL
                                                    : TIME_NEVER);
}

static enum status reaching_step(struct duty *duty)
{
    bool exist = false;
    if (duty->image->has_reached_bucket ||
        config_integer(duty->image->config, PROPERTY_CLOUD_STORAGE_BACKEND) != BACKEND_FILESYSTEM)
        return STATUS_OK;
    TRY(objects_exist(&duty->errand, object_key_format("clusters/"), &exist));
    return duty_submit(
        duty, (struct command){COMMAND_NOTE_BUCKET, .revision = duty->image->config_index});
}

static struct office *office_start(struct catalog *catalog, struct fiber_scope *scope)
{
    static enum status (*const steps[DUTY_COUNT])(struct duty *duty) = {
        [DUTY_REACHING] = reaching_step,   [DUTY_RECORDING] = recording_step,
        [DUTY_PURGING] = purging_step,     [DUTY_FOLLOWING] = following_step,
        [DUTY_RESTORING] = restoring_step,
    };
    struct office *office = NEW(struct office);
    office->catalog = catalog;
    office->last_review = office->last_backup = office->last_scrub = office->last_following =
        office->last_restore_look = LONG_AGO;
    for (size_t kind = 0; kind < DUTY_COUNT; kind++) {
        office->duties[kind] = (struct duty){office, catalog->cluster, steps[kind]};
        fiber_spawn(scope, perform, &office->duties[kind]);
    }
    return office;
}

static void hold_office(struct fiber *fiber, struct catalog *catalog, uint64_t term)
{
    struct fiber_scope scope = fiber_scope_make(fiber_shard(fiber), PRIORITY_BACKGROUND);
    struct office *office = catalog->office = office_start(catalog, &scope);
    const uint64_t bucket_changes = catalog->bucket_changes;
    while (!fiber_is_cancelled(fiber) && term_of_office(catalog->cluster) == term &&
           catalog->bucket_changes == bucket_changes)
        await_news(fiber, catalog);
    catalog->office = NULL;
    fiber_scope_close(fiber, &scope);
    image_release(office->described);
    VECTOR_FREE(&office->purges);
    memory_free(office);
}

/* A node that has just started may still be on its way through old images. */
static bool catches_up(struct fiber *fiber, struct cluster *cluster)
{
    AUTO(arena_free) struct arena arena = {0};
    struct error error;
    return cluster_submit(fiber, cluster, &(struct command){COMMAND_BARRIER}, &arena, &error) ==
           KAFKA_NONE;
}

void office_keep_watch(struct fiber *fiber, void *argument)
{
    struct catalog *catalog = argument;
    while (!fiber_is_cancelled(fiber)) {
        const uint64_t term = term_of_office(catalog->cluster);
        if (term > 0 && catches_up(fiber, catalog->cluster) &&
            term_of_office(catalog->cluster) == term)
            hold_office(fiber, catalog, term);
        else if (!fiber_is_cancelled(fiber))
            await_news(fiber, catalog);
    }
}

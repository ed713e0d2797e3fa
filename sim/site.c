#include "sim/site.h"

#include "sim/balance.h"
#include "sim/convergence.h"

/* For each stage after the healing. */
#define PROGRESS_BOUND (60 * SECOND)
#define LOOK_INTERVAL (100 * MILLISECOND)
/* Outlasts the timers that tidy up after clients. */
#define QUIET_TIME (660 * SECOND)
/* Outlasts the leader balancer's pause. */
#define REST_TIME (5 * SECOND)

void site_run_for(struct site *site, int64_t duration)
{
    const int64_t deadline = sim_now(site->world) + duration;
    while (sim_step_before(site->world, deadline)) {
        nodes_watch(&site->nodes);
        lake_watch(&site->lake);
        if (site->peer != NULL)
            nodes_watch(&site->peer->nodes);
    }
}

void site_await(struct site *site, const char *stage,
                enum status (*check)(struct site *site, struct error *error))
{
    const int64_t deadline = sim_now(site->world) + PROGRESS_BOUND;
    sim_trace(site->world, "STAGE: %s%s", site->nodes.model->is_second ? "peer " : "", stage);
    struct error error;
    while (check(site, &error) != STATUS_OK) {
        if (sim_now(site->world) >= deadline) {
            print_replicas(&site->nodes, stderr);
            if (site->peer != NULL)
                print_replicas(&site->peer->nodes, stderr);
            sim_fail(site->world, "no progress in %s: %s", stage, error.message);
        }
        site_run_for(site, LOOK_INTERVAL);
    }
}

static enum status clients_have_ended(struct site *site, struct error *error)
{
    const char *trouble = workload_unfinished(&site->workload);
    return trouble == NULL ? STATUS_OK : FAIL(error, STATUS_INVALID, "%s", trouble);
}

void site_await_clients(struct site *site, const char *stage)
{
    site_await(site, stage, clients_have_ended);
}

static enum status outcasts_lead_nothing(struct site *site, struct error *error)
{
    const struct group_state *group = outcasts_find_led_group(&site->outcasts);
    if (group == NULL)
        return STATUS_OK;
    outcasts_refill_disks(&site->outcasts);
    return FAIL(error, STATUS_INVALID, "an outcast still leads %s", group->name);
}

static enum status has_converged(struct site *site, struct error *error)
{
    return check_convergence(&site->nodes, error);
}

static enum status late_writes_have_landed(struct site *site, struct error *error)
{
    return s3_has_stragglers(&site->bucket) || sim_catalog_has_stragglers(&site->catalog)
               ? FAIL(error, STATUS_INVALID, "writes that were given up keep coming")
               : STATUS_OK;
}

static enum status bucket_is_tidy(struct site *site, struct error *error)
{
    TRY(late_writes_have_landed(site, error));
    return check_archives_at_rest(&site->archives, error);
}

static enum status tables_have_caught_up(struct site *site, struct error *error)
{
    return check_lake_at_rest(&site->lake, error);
}

static enum status replicas_are_sound(struct site *site, struct error *error)
{
    struct audit *audit = &site->audit;
    TRY(check_convergence(&site->nodes, error));
    audit_begin(audit);
    while (audit->reader_count > 0)
        site_run_for(site, LOOK_INTERVAL);
    if (!audit->met_damage)
        return STATUS_OK;
    site_run_for(site, 2 * SECOND);
    return FAIL(error, STATUS_CORRUPT, "%s", audit->damage.message);
}

static enum status nodes_have_stopped(struct site *site, struct error *error)
{
    MEMBER_FOR_EACH (node, &site->nodes)
        if (node->broker != NULL)
            return FAIL(error, STATUS_INVALID, "node%d still runs", node->number);
    return STATUS_OK;
}

void site_init(struct site *site, struct sim_world *world, const struct workload_kind *kind)
{
    struct model *model = model_create(world);
    site->world = world;
    site->faults = (struct faults){.nodes = &site->nodes, .workload = &site->workload};
    site->outcasts.faults = &site->faults;
    site->audit.nodes = &site->nodes;
    site->nodes = (struct nodes){
        .model = model,
        .consensus = {model, faults_note_moment, &site->faults},
        .started = faults_note_start,
        .context = &site->faults,
    };
    site->workload = (struct workload){
        .kind = kind,
        .model = model,
        .duration = PICK(sim_random(world), 30, 60, 90) * SECOND,
        .promised = faults_note_promise,
        .strike = faults_strike,
        .context = &site->faults,
    };
}

void site_start(struct site *site)
{
    const bool has_bucket = site->workload.kind->modes != 0;
    if (has_bucket)
        site->workload.bucket = site->faults.bucket = &site->bucket;
    if (has_bucket || site->peer != NULL) {
        site->nodes.archives = &site->archives;
        archives_start(&site->archives, &site->nodes.consensus,
                       has_bucket ? &site->bucket.objects : NULL);
    }
    if (site->workload.kind->has_lake) {
        sim_catalog_init(&site->catalog, site->world, random_one_in(sim_random(site->world), 2));
        site->lake.model = site->nodes.model;
        site->workload.catalog = site->lake.catalog = &site->catalog;
    }
    nodes_start(&site->nodes, &site->workload);
    faults_start(&site->faults);
    workload_start(&site->workload);
}

void site_free(struct site *site)
{
    audit_free(&site->audit);
    archives_free(&site->archives);
    lake_free(&site->lake);
    sim_catalog_free(&site->catalog);
    s3_free(&site->bucket);
    table_forget(&site->workload.table);
    rights_free(&site->workload.rights);
    schemas_free(&site->workload.schemas);
    queues_free(&site->workload.queues);
    faults_free(&site->faults);
    nodes_free(&site->nodes);
    model_destroy(site->nodes.model);
}

/* Before the last power loss excuses what is still queued. */
static void read_audit_log(struct site *site)
{
    uint32_t outcasts = 0;
    for (size_t node = 0; node < NODES_MAX; node++)
        outcasts |= (uint32_t)(site->outcasts.fates[node] != FATE_NONE) << node;
    workload_read_audit_log(&site->workload, outcasts);
    site_await_clients(site, "reading the audit log");
}

void site_heal(struct site *site)
{
    faults_heal(&site->faults);
    outcasts_choose(&site->outcasts);
}

void site_work_with_quorum(struct site *site)
{
    site_await_clients(site, "working after the faults");
    site_await(site, "replacing outcast leaders", outcasts_lead_nothing);
    if (site->workload.kind->has_security)
        read_audit_log(site);
    const size_t cost = site->nodes.count * site->nodes.count;
    if (site->peer == NULL &&
        random_one_in(sim_random(site->world),
                      (workload_has_coordinators(&site->workload) ? 4 : 40) * cost))
        site_run_for(site, QUIET_TIME);
}

static bool has_usual_clients(const struct site *site)
{
    return !site->nodes.model->is_second && !site->nodes.model->has_only_ledgers;
}

/* Mostly after a last power loss, so that what is read comes from the disk. */
void site_read_back(struct site *site)
{
    if (site->faults.survival.damages.count > 0 ||
        (site->faults.mean_gap > 0 && random_one_in(sim_random(site->world), 2)))
        VECTOR_FOR_EACH (node, &site->nodes)
            node_crash(node, true);
    if (has_usual_clients(site))
        workload_read_back(&site->workload);
    site_await_clients(site, "reading back");
}

/* A slow link or disk can make a node count as down for a moment, which rightly moves leaders. The
 * watch then begins again. */
static enum status stays_at_rest(struct site *site, struct error *error)
{
    TRY(check_convergence(&site->nodes, error));
    const uint64_t change_count = count_changes(&site->nodes);
    const uint64_t session_count = count_sessions(&site->nodes);
    site_run_for(site, REST_TIME);
    if (count_changes(&site->nodes) == change_count)
        return STATUS_OK;
    REQUIRE(site->nodes.model, count_sessions(&site->nodes) != session_count,
            "leaders or replicas moved after the balancers had come to rest");
    return FAIL(error, STATUS_INVALID, "nodes keep losing one another");
}

static enum status bucket_is_tidy_or_expires(struct site *site, struct error *error)
{
    return archives_count_dropped(&site->archives) > site->dropped_count
               ? STATUS_OK
               : bucket_is_tidy(site, error);
}

/* After a clock has gone back, records may go on expiring for longer than the bound. Each time that
 * some do there is new work, for which the bound begins anew. */
static void await_tidy_bucket(struct site *site)
{
    do {
        site->dropped_count = archives_count_dropped(&site->archives);
        site_await(site, "tidying the bucket", bucket_is_tidy_or_expires);
    } while (archives_count_dropped(&site->archives) > site->dropped_count);
}

void site_converge(struct site *site)
{
    struct model *model = site->nodes.model;
    outcasts_readmit(&site->outcasts);
    site_await(site, "waiting for late writes", late_writes_have_landed);
    workload_tune(&site->workload);
    site_await_clients(site, "raising the rates");
    if (site->workload.catalog != NULL)
        site_await(site, "filling the tables", tables_have_caught_up);
    if (site->workload.bucket != NULL)
        await_tidy_bucket(site);
    /* The balancer waits for each move's image, so a lasting delay would count once for each. */
    sim_fault_site_set(site->world, "image is published late", 0);
    site_await(site, "converging", has_converged);
    site_await(site, "healing", replicas_are_sound);
    if (site->workload.kind->has_operations)
        site_await(site, "resting", stays_at_rest);
    if (!has_usual_clients(site))
        return;
    model->is_converged = true;
    workload_survey(&site->workload);
    site_await_clients(site, "spreading the metadata");
    for (size_t number = 0; number < model->topic_count; number++) {
        const struct model_topic *topic = &model->topics[number];
        for (size_t index = 0; index < PARTITIONS_MAX; index++)
            check_order(model, &topic->partitions[index]);
        for (int32_t index = 0; index < topic->usable_count; index++)
            check_target(model, &topic->partitions[index]);
    }
}

void site_stop(struct site *site)
{
    MEMBER_FOR_EACH (node, &site->nodes) {
        node->stays_down = true;
        node_ask_to_stop(node);
    }
    site_await(site, "stopping", nodes_have_stopped);
}

/* Runs each link's chores while this node leads the controller.
 *
 * The body of SERVICE_SHADOW_REPORT is a link's id. The detail is each chore's state and reason,
 * and then the principals that lack a login. */
#include "src/shadow/desk.h"

#define LEADERSHIP_LOOK_INTERVAL (100 * MILLISECOND)
#define FIRST_RETRY_DELAY (100 * MILLISECOND)
#define LAST_RETRY_DELAY (2 * SECOND)

const char *const chore_names[CHORE_COUNT] = {"topics", "offsets", "security",
                                              "roles",  "schemas", "promotion"};

static bool chore_runs(const struct desk *desk, enum chore_kind kind)
{
    return desk->settings.chores[kind].is_wanted && !desk->settings.chores[kind].is_paused;
}

void chore_call(struct desk *desk, enum chore_kind kind)
{
    desk->chores[kind].is_called = true;
    condition_broadcast(&desk->changed);
}

enum status chore_await(struct chore *chore, enum chore_kind kind)
{
    struct desk *desk = chore->desk;
    struct outing *outing = &chore->outing;
    const struct chore *other = &desk->chores[kind];
    if (!desk->settings.chores[kind].is_wanted)
        return STATUS_OK;
    if (!chore_runs(desk, kind))
        return FAIL(&outing->error, STATUS_INVALID, "the task %s is paused", chore_names[kind]);
    const uint64_t round = other->begun_count + 1;
    chore_call(desk, kind);
    while (other->ended_count < round && !fiber_is_cancelled(outing->fiber))
        condition_wait(outing->fiber, &desk->changed);
    if (other->ended_count < round)
        return FAIL(&outing->error, STATUS_CANCELLED, "the link is stopping");
    return other->status == STATUS_OK ? STATUS_OK
                                      : FAIL(&outing->error, other->status, "%s: %s",
                                             chore_names[kind], other->note.message);
}

static void do_round(struct fiber *fiber, struct chore *chore)
{
    static enum status (*const rounds[CHORE_COUNT])(struct chore *chore) = {
        topics_round, offsets_round, access_round, access_round, import_round, promotion_round};
    struct desk *desk = chore->desk;
    struct cluster *cluster = desk->shadow->cluster;
    struct outing *outing = &chore->outing;
    *outing = (struct outing){fiber,
                              cluster,
                              &desk->settings,
                              &chore->source,
                              image_retain(cluster->image),
                              image_find_link_by_id(cluster->image, desk->id)};
    chore->is_called = false;
    chore->begun_count++;
    const enum status status = link_runs(outing->image, outing->link)
                                   ? rounds[chore->kind](chore)
                                   : FAIL(&outing->error, STATUS_CANCELLED, "the link has ended");
    if (status != STATUS_OK && status != STATUS_WOULD_WAIT && status != STATUS_CANCELLED &&
        chore->status != status && !fiber_is_cancelled(fiber))
        shard_log(cluster->shard, LOG_WARN, "shadow", "%.*s: %s: %s",
                  SLICE_PRINT(outing->link->name), chore_names[chore->kind], outing->error.message);
    chore->status = status;
    chore->note = outing->error;
    chore->ended_count++;
    arena_free(&outing->arena);
    image_release(outing->image);
    condition_broadcast(&desk->changed);
}

static void keep_doing(struct fiber *fiber, void *argument)
{
    struct chore *chore = argument;
    const struct shard *shard = fiber_shard(fiber);
    const int64_t interval = chore->desk->settings.chores[chore->kind].interval_ms * MILLISECOND;
    for (int64_t delay = FIRST_RETRY_DELAY; !fiber_is_cancelled(fiber);) {
        do_round(fiber, chore);
        /* What the source refuses, it is likely to refuse again. */
        const int64_t longest = chore->status == STATUS_INVALID && chore->kind != CHORE_PROMOTION
                                    ? interval
                                    : LAST_RETRY_DELAY;
        const int64_t next =
            shard->now + MIN(chore->status == STATUS_OK ? interval : delay, interval);
        delay = chore->status == STATUS_OK ? FIRST_RETRY_DELAY : MIN(delay + delay / 2, longest);
        while (!fiber_is_cancelled(fiber) && !chore->is_called && shard->now < next)
            condition_wait_until(fiber, &chore->desk->changed, next);
        fiber_yield(fiber);
    }
    remote_cluster_close(fiber, &chore->source);
}

static void desk_free(struct fiber *fiber, void *argument)
{
    struct desk *desk = argument;
    fiber_scope_close(fiber, &desk->scope);
    link_settings_free(&desk->settings);
    writer_free(&desk->lacking_logins);
    memory_free(desk);
}

static void desk_close(struct desk *desk)
{
    link_remove(&desk->link);
    fiber_scope_cancel(&desk->scope);
    fiber_spawn(&desk->shadow->scope, desk_free, desk);
}

static void desk_open(struct shadow *shadow, const struct shadow_link *link)
{
    struct desk *desk = NEW(struct desk);
    *desk = (struct desk){shadow, .id = link->id, link->revision,
                          .scope = fiber_scope_make(shadow->shard, PRIORITY_FOREGROUND)};
    struct link_settings *settings = &desk->settings;
    struct error error = {0};
    const enum status status = link_settings_read(link->name, link->settings,
                                                  shadow->cluster->image->config, settings, &error);
    const struct slice source_id = arena_copy(&settings->arena, link->source_cluster);
    list_push(&shadow->desks, &desk->link);
    for (enum chore_kind kind = 0; kind < CHORE_COUNT; kind++) {
        desk->chores[kind] = (struct chore){desk,
                                            kind,
                                            {&settings->remote, settings->bootstrap, source_id},
                                            .status = status,
                                            error};
        if (status == STATUS_OK && chore_runs(desk, kind))
            fiber_spawn(&desk->scope, keep_doing, &desk->chores[kind]);
    }
}

static struct desk *find_desk(const struct shadow *shadow, struct uuid link)
{
    LIST_FOR_EACH (desk, &shadow->desks, struct desk, link)
        if (uuid_equal(desk->id, link))
            return desk;
    return NULL;
}

static void review_desks(struct shadow *shadow, bool holds_office)
{
    const struct image *image = shadow->cluster->image;
    LIST_FOR_EACH (desk, &shadow->desks, struct desk, link) {
        const struct shadow_link *link = image_find_link_by_id(image, desk->id);
        if (!holds_office || !link_runs(image, link) || link->revision != desk->revision)
            desk_close(desk);
        else if (desk->seen_index != image->index)
            chore_call(desk, CHORE_PROMOTION);
        desk->seen_index = image->index;
    }
    VECTOR_FOR_EACH (link, &image->links)
        if (holds_office && link_runs(image, *link) && find_desk(shadow, (*link)->id) == NULL)
            desk_open(shadow, *link);
}

/* A node that has just started may still be on its way through old images. */
static bool catches_up(struct fiber *fiber, struct cluster *cluster)
{
    return shadow_submit(fiber, cluster, (struct command){COMMAND_BARRIER}, &(struct writer){0},
                         &(struct error){0}) == STATUS_OK;
}

void desks_keep_watch(struct fiber *fiber, void *argument)
{
    struct shadow *shadow = argument;
    struct cluster *cluster = shadow->cluster;
    for (uint64_t office_term = 0; !fiber_is_cancelled(fiber);) {
        bool has_work = false;
        VECTOR_FOR_EACH (link, &cluster->image->links)
            has_work |= link_runs(cluster->image, *link);
        const uint64_t term = has_work && cluster_leads_controller(cluster)
                                  ? replica_term(cluster_controller_replica(cluster))
                                  : 0;
        review_desks(shadow, term > 0 && term == office_term);
        if (term > 0 && term != office_term && catches_up(fiber, cluster))
            office_term = term;
        else if (!fiber_is_cancelled(fiber))
            condition_wait_until(fiber, &shadow->changed,
                                 has_work ? shadow->shard->now + LEADERSHIP_LOOK_INTERVAL
                                          : TIME_NEVER);
    }
    review_desks(shadow, false);
}

static enum chore_state state_of(const struct chore *chore)
{
    const struct chore_settings *settings = &chore->desk->settings.chores[chore->kind];
    if (chore->status != STATUS_OK && chore->status != STATUS_WOULD_WAIT)
        return chore->status == STATUS_IO ? CHORE_LINK_UNAVAILABLE : CHORE_FAULTED;
    if (!settings->is_wanted)
        return CHORE_NOT_RUNNING;
    if (settings->is_paused)
        return CHORE_PAUSED;
    return chore->ended_count > 0 ? CHORE_ACTIVE : CHORE_NOT_RUNNING;
}

void desks_serve_report(struct leader_service *service, struct partition *partition,
                        struct leader_request *request)
{
    (void)partition;
    struct reader body = reader_make(request->body);
    const struct desk *desk =
        find_desk(CONTAINER_OF(service, struct shadow, report_service), read_uuid(&body));
    AUTO(writer_free) struct writer detail = {0};
    request->answer.error = desk != NULL ? KAFKA_NONE : KAFKA_NOT_CONTROLLER;
    for (enum chore_kind kind = 0; kind < CHORE_COUNT && desk != NULL; kind++) {
        write_u8(&detail, (uint8_t)state_of(&desk->chores[kind]));
        write_sized(&detail, slice_from_string(desk->chores[kind].note.message));
    }
    if (desk != NULL)
        write_sized(&detail, writer_slice(&desk->lacking_logins));
    leader_request_answer_with(request, writer_slice(&detail));
}

struct link_report shadow_ask_report(struct fiber *fiber, struct cluster *cluster, struct uuid link,
                                     struct arena *arena)
{
    AUTO(writer_free) struct writer detail = {0};
    struct link_report report = {cluster_controller_id(cluster)};
    struct leader_call call = {SERVICE_SHADOW_REPORT, SLICE_OF(link), .detail = &detail};
    cluster_call_and_wait(fiber, cluster, NULL, report.node, &call);
    struct reader reader = reader_make(arena_copy(arena, writer_slice(&detail)));
    for (enum chore_kind kind = 0; kind < CHORE_COUNT; kind++) {
        const uint8_t state = read_u8(&reader);
        report.chores[kind].state =
            state >= CHORE_ACTIVE && state <= CHORE_FAULTED ? state : CHORE_NOT_RUNNING;
        report.chores[kind].reason = read_sized(&reader);
    }
    report.lacking_logins = read_sized(&reader);
    report.node = reader.failed ? -1 : report.node;
    return report;
}

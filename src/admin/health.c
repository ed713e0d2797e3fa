/* What the cluster is, and how it is. */
#include "src/admin/call.h"
#include "src/admin/iceberg_tables.h"
#include "src/catalog/catalog.h"

enum {
    LISTED_PARTITIONS_MAX = 128
};

static void note_partition(json_t *list, json_int_t *count, struct place place)
{
    if ((*count)++ < LISTED_PARTITIONS_MAX)
        json_array_append_new(list, place_name(place));
}

static void note_if(bool holds, json_t *list, json_t *value)
{
    if (holds)
        json_array_append(list, value);
    json_decref(value);
}

static json_t *describe_bucket_troubles(struct call *call)
{
    const struct node_troubles troubles =
        catalog_ask_troubles(call->fiber, call->cluster, &call->arena);
    json_t *list = json_array();
    VECTOR_FOR_EACH (trouble, &troubles)
        json_array_append_new(list,
                              json_pack("{si so}", "node_id", trouble->node, "cause",
                                        json_text(slice_from_string(trouble->cause.message))));
    return list;
}

/* They wait for an operator, and must not hold up a rolling restart, so they are no reason. */
static json_t *list_faulted_shadows(const struct image *image)
{
    json_t *names = json_array();
    VECTOR_FOR_EACH (topic, &image->topics)
        if (shadow_is_faulted(&(*topic)->shadow) && json_array_size(names) < LISTED_PARTITIONS_MAX)
            json_array_append_new(names, json_text((*topic)->name));
    return names;
}

static void get_overview(struct call *call)
{
    json_t *troubles = describe_bucket_troubles(call);
    json_t *lagging = list_lagging_tables(call);
    json_t *all = json_array();
    json_t *down = json_array();
    json_t *recovering = json_array();
    json_t *crowded = json_array();
    VECTOR_FOR_EACH (broker, &call->image->brokers) {
        note_if(true, all, json_integer(broker->id));
        note_if(!cluster_node_is_up(call->cluster, broker->id), down, json_integer(broker->id));
        note_if(broker->in_recovery_mode, recovering, json_integer(broker->id));
        note_if(cluster_node_report(call->cluster, broker).is_full, crowded,
                json_integer(broker->id));
    }
    json_t *leaderless = json_array();
    json_t *short_ones = json_array();
    json_int_t leaderless_count = 0;
    json_int_t short_count = 0;
    for (struct place place = {0}; call_next_place(call, &place);) {
        const struct leader leader = cluster_leader(call->cluster, place.assignment);
        if (place.assignment->is_disabled)
            continue;
        if (leader.node < 0)
            note_partition(leaderless, &leaderless_count, place);
        else if (missing_replica_count(place.assignment, leader) > 0)
            note_partition(short_ones, &short_count, place);
    }
    const int32_t controller = cluster_controller_id(call->cluster);
    json_t *reasons = json_array();
    note_if(json_array_size(down) > 0, reasons, json_string("nodes_down"));
    note_if(json_array_size(crowded) > 0, reasons, json_string("high_disk_usage_nodes"));
    note_if(leaderless_count > 0, reasons, json_string("leaderless_partitions"));
    note_if(short_count > 0, reasons, json_string("under_replicated_partitions"));
    note_if(controller < 0, reasons, json_string("no_elected_controller"));
    note_if(json_array_size(troubles) > 0, reasons, json_string("cloud_storage_errors"));
    note_if(json_array_size(lagging) > 0, reasons, json_string("lagging_iceberg_topics"));
    call_reply(call,
               json_pack("{sb so si so so so so so sI so sI so so so}", "is_healthy",
                         json_array_size(reasons) == 0, "unhealthy_reasons", reasons,
                         "controller_id", controller, "all_nodes", all, "nodes_down", down,
                         "nodes_in_recovery_mode", recovering, "high_disk_usage_nodes", crowded,
                         "leaderless_partitions", leaderless, "leaderless_count", leaderless_count,
                         "under_replicated_partitions", short_ones, "under_replicated_count",
                         short_count, "cloud_storage_errors", troubles, "faulted_shadow_topics",
                         list_faulted_shadows(call->image), "lagging_iceberg_topics", lagging));
}

static void get_cluster_uuid(struct call *call)
{
    call_reply(call, json_pack("{ss}", "cluster_uuid", uuid_format(call->image->cluster).text));
}

/* NULL when the partition does as well without this node. */
static const char *risk_of_restart(const struct call *call, const struct assignment *assignment)
{
    const struct placement *own = assignment_find(assignment, call->cluster->node_id);
    if (own == NULL || assignment->is_disabled)
        return NULL;
    if (assignment->count == 1)
        return "rf1_offline";
    const struct leader leader = cluster_leader(call->cluster, assignment);
    const uint32_t others = leader.in_sync & ~(1U << (own - assignment->placements));
    uint32_t up_count = 0;
    for (const struct placement *other = assignment->placements;
         other < assignment->placements + assignment->count; other++)
        up_count += other != own && cluster_node_serves(call->cluster, other->node);
    if (2 * up_count <= assignment->count)
        return "unavailable";
    if (others == 0)
        return "acks1_data_loss";
    return 2 * (uint32_t)__builtin_popcount(others) <= assignment->count
               ? "full_acks_produce_unavailable"
               : NULL;
}

static void get_risks(struct call *call)
{
    json_t *risks = json_pack("{s[] s[] s[] s[]}", "rf1_offline", "full_acks_produce_unavailable",
                              "unavailable", "acks1_data_loss");
    for (struct place place = {0}; call_next_place(call, &place);) {
        const char *risk = risk_of_restart(call, place.assignment);
        if (risk != NULL && json_array_size(json_object_get(risks, risk)) < LISTED_PARTITIONS_MAX)
            json_array_append_new(json_object_get(risks, risk), place_name(place));
    }
    call_reply(call, json_pack("{so}", "risks", risks));
}

static void get_reclaimed_load(struct call *call)
{
    int64_t count = 0;
    int64_t in_sync_count = 0;
    for (struct place place = {0}; call_next_place(call, &place);) {
        const struct placement *own = assignment_find(place.assignment, call->cluster->node_id);
        const struct leader leader = cluster_leader(call->cluster, place.assignment);
        count += own != NULL;
        in_sync_count += own != NULL && leader.node >= 0 &&
                         (leader.in_sync >> (own - place.assignment->placements) & 1);
    }
    call_reply(call, json_pack("{sI}", "load_reclaimed_pc",
                               (json_int_t)(count > 0 ? 100 * in_sync_count / count : 100)));
}

static const struct admin_route routes[] = {
    {"GET", "/v1/cluster/health_overview", get_overview, RIGHT_OBSERVER, AUDIT_READ},
    {"GET", "/v1/cluster/uuid", get_cluster_uuid, RIGHT_USER, AUDIT_READ},
    {"GET", "/v1/broker/pre_restart_probe", get_risks, RIGHT_OBSERVER, AUDIT_READ},
    {"GET", "/v1/broker/post_restart_probe", get_reclaimed_load, RIGHT_USER, AUDIT_READ},
};

const struct admin_routes health_routes = {routes, ARRAY_COUNT(routes)};

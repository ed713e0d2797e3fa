/* GET /public_metrics, with Redpanda's names. */
#include <stdio.h>

#include "src/admin/iceberg_tables.h"
#include "src/admin/readings.h"
#include "src/admin/shadow_metrics.h"
#include "src/admin/transforms.h"
#include "src/base/version.h"
#include "src/cluster/storage_mode.h"
#include "src/metrics/exposition.h"
#include "src/proxy/gateway.h"

#define LABEL(name, text) {name, SLICE_LITERAL(text)}
#define TOPIC_LABELS(topic)                                                                        \
    LABEL("redpanda_namespace", "kafka"),                                                          \
    {                                                                                              \
        "redpanda_topic", (topic)->name                                                            \
    }

enum {
    LOW_SPACE_PERCENT = 5
};

struct page {
    struct exposition exposition;
    struct call *call;
    struct readings readings;
    char digits[16];
};

static void begin(struct page *page, const char *name, enum metric_type type, const char *help)
{
    exposition_begin(&page->exposition, name, type, help);
}

static void add(struct page *page, const struct label *labels, double value)
{
    exposition_add(&page->exposition, labels, value);
    fiber_yield_if_due(page->call->fiber);
}

static void gauge(struct page *page, const char *name, const char *help, double value)
{
    begin(page, name, METRIC_GAUGE, help);
    add(page, NULL, value);
}

/* It lasts until the next. */
static struct label numbered(struct page *page, const char *name, int64_t number)
{
    (void)snprintf(page->digits, sizeof page->digits, "%d", (int)number);
    return (struct label){name, slice_from_string(page->digits)};
}

static void describe_process(struct page *page)
{
    const struct shard *own = page->call->cluster->shard;
    const struct shard_reading *shards = page->readings.shards;
    gauge(page, "application_uptime_seconds_total", "Since this process started.",
          (double)(own->now - page->call->started) / SECOND);
    begin(page, "application_build", METRIC_GAUGE, "Always 1.");
    add(page, LABELS(LABEL("redpanda_version", WEIR_VERSION)), 1);
#define EACH_SHARD(name, type, help, value)                                                        \
    begin(page, name, type, help);                                                                 \
    for (const struct shard_reading *shard = shards; shard < shards + own->count; shard++)         \
    add(page, LABELS(numbered(page, "shard", shard - shards)), value)
    EACH_SHARD("cpu_busy_seconds_total", METRIC_COUNTER, "CPU time of the shard's thread.",
               (double)shard->processor_time / SECOND);
    EACH_SHARD("memory_allocated_memory", METRIC_GAUGE, "Bytes in use, the cache included.",
               (double)shard->memory_used);
    EACH_SHARD("memory_free_memory", METRIC_GAUGE, "Bytes of the budget that are not in use.",
               (double)(shard->memory_budget - MIN(shard->memory_used, shard->memory_budget)));
    EACH_SHARD("memory_available_memory", METRIC_GAUGE, "Free bytes, and those of the cache.",
               (double)(shard->memory_budget + shard->cache_size -
                        MIN(shard->memory_used, shard->memory_budget + shard->cache_size)));
    EACH_SHARD("io_queue_total_read_ops", METRIC_COUNTER, "Reads of files.", (double)shard->reads);
    EACH_SHARD("io_queue_total_write_ops", METRIC_COUNTER, "Writes of files.",
               (double)shard->writes);
#undef EACH_SHARD
    begin(page, "scheduler_runtime_seconds_total", METRIC_COUNTER, "CPU time, all in one group.");
    for (uint32_t index = 0; index < own->count; index++)
        add(page,
            LABELS(LABEL("redpanda_scheduling_group", "main"), numbered(page, "shard", index)),
            (double)shards[index].processor_time / SECOND);
}

static void describe_disk(struct page *page)
{
    const struct cluster *cluster = page->call->cluster;
    const struct node_report report = cluster_node_report(cluster, cluster->broker);
    const bool is_low =
        report.space.free_bytes < report.space.total_bytes / 100 * LOW_SPACE_PERCENT;
    gauge(page, "storage_disk_free_bytes", "Of the data directory's file system.",
          (double)report.space.free_bytes);
    gauge(page, "storage_disk_total_bytes", "Of the data directory's file system.",
          (double)report.space.total_bytes);
    gauge(page, "storage_disk_free_space_alert", "1 under 5% free, and 2 while writes are refused.",
          report.is_full ? 2 : is_low);
}

static void describe_certificates(struct page *page)
{
    const struct tls_contexts *contexts = page->call->services->tls;
    begin(page, "tls_certificate_expires_at_timestamp_seconds", METRIC_GAUGE,
          "Of the certificate that a listener presents now, in seconds since 1970.");
    for (size_t number = 0; number < tls_contexts_count(contexts); number++) {
        const struct tls_report report = tls_contexts_report(contexts, number);
        add(page,
            LABELS({"area", slice_from_string(report.listener->area)},
                   {"detail", slice_from_string(report.listener->endpoint->name)}),
            (double)report.certificate_expires);
    }
}

static void describe_server(struct page *page)
{
    const struct traffic *kafka = &page->readings.kafka;
    const struct label *labels = LABELS(LABEL("redpanda_server", "kafka"));
    begin(page, "rpc_active_connections", METRIC_GAUGE, "Open connections.");
    add(page, labels, (double)kafka->connections);
    begin(page, "rpc_received_bytes", METRIC_COUNTER, "From clients.");
    add(page, labels, (double)kafka->received_bytes);
    begin(page, "rpc_sent_bytes", METRIC_COUNTER, "To clients.");
    add(page, labels, (double)kafka->sent_bytes);
    begin(page, "rpc_request_errors_total", METRIC_COUNTER, "Connections that the broker ended.");
    add(page, labels, (double)kafka->errors);
    begin(page, "rpc_request_latency_seconds", METRIC_HISTOGRAM, "Of requests of every kind.");
    exposition_add_latencies(&page->exposition, labels, &kafka->requests);
}

static void add_latencies(struct page *page, const char *label, const char *value,
                          const struct latencies *latencies)
{
    exposition_add_latencies(&page->exposition, LABELS({label, slice_from_string(value)}),
                             latencies);
}

static void describe_requests(struct page *page)
{
    const struct traffic *kafka = &page->readings.kafka;
    begin(page, "kafka_request_latency_seconds", METRIC_HISTOGRAM,
          "Until the reply is ready. That of a fetch includes its wait for records.");
    add_latencies(page, "redpanda_request", "produce", &kafka->produces);
    add_latencies(page, "redpanda_request", "consume", &kafka->fetches);
    begin(page, "kafka_handler_latency_seconds", METRIC_HISTOGRAM, "The same, by the API's name.");
    add_latencies(page, "handler", "produce", &kafka->produces);
    add_latencies(page, "handler", "fetch", &kafka->fetches);
    add_latencies(page, "handler", "offset_commit", &kafka->commits);
    static const char *const quotas[THROTTLE_KINDS] = {
        [QUOTA_PRODUCE] = "produce_quota",
        [QUOTA_FETCH] = "fetch_quota",
        [QUOTA_MUTATIONS] = "partition_mutation_quota",
    };
    begin(page, "kafka_quotas_client_quota_throttle_time", METRIC_HISTOGRAM,
          "Seconds that clients were told to wait.");
    for (size_t kind = 0; kind < THROTTLE_KINDS; kind++)
        add_latencies(page, "redpanda_quota_type", quotas[kind], &kafka->throttles[kind]);
}

static bool shares_a_rack(const struct image *image, const struct assignment *assignment)
{
    for (uint32_t number = 0; number < assignment->target_count; number++) {
        const char *rack = image_find_broker(image, assignment->placements[number].node)->rack;
        for (uint32_t earlier = 0; earlier < number && rack[0] != '\0'; earlier++)
            if (strcmp(image_find_broker(image, assignment->placements[earlier].node)->rack,
                       rack) == 0)
                return config_boolean(image->config, PROPERTY_ENABLE_RACK_AWARENESS);
    }
    return false;
}

struct tally {
    double leaderless, under_replicated, arriving, leaving, recovering, crowded;
};

static struct tally tally_partitions(struct call *call)
{
    struct tally tally = {0};
    for (struct place place = {0}; call_next_place(call, &place);) {
        const struct assignment *assignment = place.assignment;
        const struct leader leader = cluster_leader(call->cluster, assignment);
        tally.leaderless += leader.node < 0 && !assignment->is_disabled;
        tally.under_replicated += leader.node >= 0 && missing_replica_count(assignment, leader) > 0;
        tally.crowded += shares_a_rack(call->image, assignment);
        const struct placement *own = assignment_find(assignment, call->cluster->node_id);
        if (own == NULL)
            continue;
        const uint32_t number = (uint32_t)(own - assignment->placements);
        tally.arriving += placement_is_adding(assignment, number);
        tally.leaving += placement_is_removing(assignment, number);
        tally.recovering += leader.node >= 0 && !(leader.in_sync >> number & 1);
    }
    return tally;
}

/* Dashboards add these up over the brokers, so only the controller's leader gives the first few. */
static void describe_cluster(struct page *page)
{
    struct call *call = page->call;
    const struct image *image = call->image;
    const struct tally tally = tally_partitions(call);
    const int32_t controller = cluster_controller_id(call->cluster);
    if (controller == call->cluster->node_id) {
        gauge(page, "cluster_brokers", "Members, up or not.", (double)image->brokers.count);
        gauge(page, "cluster_topics", "Internal ones included.", (double)image->topics.count);
        gauge(page, "cluster_partitions", "Of all topics.", (double)image->assignments.count);
        gauge(page, "cluster_unavailable_partitions", "Without a leader.", tally.leaderless);
        gauge(page, "cluster_partition_num_with_broken_rack_constraint",
              "Partitions with two replicas in one rack.", tally.crowded);
    }
    double down_count = 0;
    VECTOR_FOR_EACH (broker, &image->brokers)
        down_count += !cluster_node_is_up(call->cluster, broker->id);
    gauge(page, "cluster_health_nodes_down", "As this broker sees it.", down_count);
    gauge(page, "cluster_health_leaderless_partitions", "As this broker sees it.",
          tally.leaderless);
    gauge(page, "cluster_health_under_replicated_partitions", "As this broker sees it.",
          tally.under_replicated);
    gauge(page, "cluster_health_no_elected_controller", "As this broker sees it.", controller < 0);
    gauge(page, "cluster_partition_moving_to_node", "Replicas that are coming here.",
          tally.arriving);
    gauge(page, "cluster_partition_moving_from_node", "Replicas that are leaving.", tally.leaving);
    gauge(page, "raft_recovery_partitions_to_recover", "Replicas here that are not in sync.",
          tally.recovering);
}

static struct partition_counts counts_of(const struct page *page, const struct topic *topic)
{
    struct partition_counts sum = {0};
    for (int32_t index = 0; index < topic->partition_count; index++) {
        const struct replica_reading *replica =
            readings_find_replica(&page->readings, topic->assignments[index]->group);
        const struct partition_counts part =
            replica != NULL ? replica->counts : (struct partition_counts){0};
        sum.produced_bytes += part.produced_bytes;
        sum.produced_records += part.produced_records;
        sum.fetched_bytes += part.fetched_bytes;
        sum.fetched_records += part.fetched_records;
        sum.elections_won += part.elections_won;
    }
    return sum;
}

static void describe_topics(struct page *page)
{
    const struct image *image = page->call->image;
    struct topic *const *topics = image->topics.items;
    struct partition_counts *counts =
        ARENA_ARRAY(&page->call->arena, struct partition_counts, image->topics.count);
    begin(page, "kafka_request_bytes_total", METRIC_COUNTER,
          "Of batches, through this broker's replicas.");
    for (size_t number = 0; number < image->topics.count; number++) {
        counts[number] = counts_of(page, topics[number]);
        add(page, LABELS(TOPIC_LABELS(topics[number]), LABEL("redpanda_request", "produce")),
            (double)counts[number].produced_bytes);
        add(page, LABELS(TOPIC_LABELS(topics[number]), LABEL("redpanda_request", "consume")),
            (double)counts[number].fetched_bytes);
    }
#define EACH_TOPIC(name, type, help, value)                                                        \
    begin(page, name, type, help);                                                                 \
    for (size_t number = 0; number < image->topics.count; number++)                                \
    add(page, LABELS(TOPIC_LABELS(topics[number])), (double)(value))
    EACH_TOPIC("kafka_records_produced_total", METRIC_COUNTER, "To this broker's replicas.",
               counts[number].produced_records);
    EACH_TOPIC("kafka_records_fetched_total", METRIC_COUNTER, "Offsets that fetches have covered.",
               counts[number].fetched_records);
    EACH_TOPIC("raft_leadership_changes", METRIC_COUNTER, "Elections that this broker has won.",
               counts[number].elections_won);
    EACH_TOPIC("kafka_partitions", METRIC_GAUGE, "Of the topic.", topics[number]->partition_count);
    EACH_TOPIC("kafka_replicas", METRIC_GAUGE, "Of the topic's first partition.",
               topics[number]->assignments[0]->target_count);
#undef EACH_TOPIC
}

static void counter(struct page *page, const char *name, const char *help, uint64_t value)
{
    begin(page, name, METRIC_COUNTER, help);
    add(page, NULL, (double)value);
}

static void describe_bucket(struct page *page)
{
    const struct bucket_reading *bucket = &page->readings.bucket;
    counter(page, "cloud_client_uploads", "Tries at writing an object.", bucket->store.puts);
    counter(page, "cloud_client_downloads", "Tries at reading one.", bucket->store.gets);
    counter(page, "cloud_client_lists", "Tries at a page of a listing.", bucket->store.lists);
    counter(page, "cloud_client_deletes", "Tries at deleting objects.", bucket->store.deletes);
    counter(page, "cloud_client_uploaded_bytes", "To buckets.", bucket->store.uploaded_bytes);
    counter(page, "cloud_client_downloaded_bytes", "From buckets.", bucket->store.downloaded_bytes);
    begin(page, "cloud_storage_errors_total", METRIC_COUNTER, "Tries that failed.");
    add(page, LABELS(LABEL("redpanda_direction", "tx")), (double)bucket->store.upload_errors);
    add(page, LABELS(LABEL("redpanda_direction", "rx")), (double)bucket->store.download_errors);
    counter(page, "cloud_storage_cache_op_hit", "Reads without a download.", bucket->cache.hits);
    counter(page, "cloud_storage_cache_op_miss", "Reads with one.", bucket->cache.misses);
    gauge(page, "cloud_storage_cache_space_size_bytes", "Of the cache on disk.",
          (double)bucket->cache.disk_size);
    gauge(page, "cloud_storage_cache_memory_size_bytes", "Of the cache in memory.",
          (double)bucket->cache.memory_size);
    gauge(page, "cloud_storage_failing", "1 while this broker's work with a bucket fails.",
          bucket->has_trouble);
}

struct archived_topic {
    const struct topic *topic;
    struct archive_reading sum;
    uint64_t read_bytes;
};

static struct archived_topic sum_archives(const struct page *page, const struct topic *topic)
{
    struct archived_topic archived = {topic};
    struct archive_reading *sum = &archived.sum;
    for (int32_t index = 0; index < topic->partition_count; index++) {
        const struct replica_reading *replica =
            readings_find_replica(&page->readings, topic->assignments[index]->group);
        if (replica == NULL)
            continue;
        sum->uploaded_bytes += replica->archive.uploaded_bytes;
        sum->segment_count += replica->archive.segment_count;
        sum->size += replica->archive.size;
        sum->lag_size += replica->archive.lag_size;
        sum->lag_ms = MAX(sum->lag_ms, replica->archive.lag_ms);
        archived.read_bytes += replica->counts.archive_bytes;
    }
    return archived;
}

static void describe_archives(struct page *page)
{
    VECTOR(struct archived_topic) topics = {0};
    VECTOR_FOR_EACH (topic, &page->call->image->topics) {
        if ((*topic)->has_archive || topic_origin(*topic) != NULL)
            VECTOR_PUSH(&topics, sum_archives(page, *topic));
        fiber_yield_if_due(page->call->fiber);
    }
#define EACH_ARCHIVE(name, type, help, value)                                                      \
    begin(page, "cloud_storage_" name, type, help);                                                \
    VECTOR_FOR_EACH (each, &topics)                                                                \
    add(page, LABELS(TOPIC_LABELS(each->topic)), (double)(value))
    EACH_ARCHIVE("uploaded_bytes", METRIC_COUNTER, "By its leaders here, since they took over.",
                 each->sum.uploaded_bytes);
    EACH_ARCHIVE("read_bytes", METRIC_COUNTER, "That fetches got from the bucket or its cache.",
                 each->read_bytes);
    EACH_ARCHIVE("segments", METRIC_GAUGE, "In the bucket.", each->sum.segment_count);
    EACH_ARCHIVE("cloud_log_size_bytes", METRIC_GAUGE, "Of its batches in the bucket.",
                 each->sum.size);
    EACH_ARCHIVE("upload_lag_bytes", METRIC_GAUGE, "About how much is not yet uploaded.",
                 each->sum.lag_size);
    EACH_ARCHIVE("upload_lag_seconds", METRIC_GAUGE, "How long the oldest of that has waited.",
                 (double)each->sum.lag_ms / 1000);
#undef EACH_ARCHIVE
    VECTOR_FREE(&topics);
}

static void describe_partitions(struct page *page, bool of_offsets)
{
    struct call *call = page->call;
    for (struct place place = {0}; call_next_place(call, &place);) {
        const struct replica_reading *replica =
            readings_find_replica(&page->readings, place.assignment->group);
        if (replica == NULL || !replica->leads)
            continue;
        const struct leader leader = cluster_leader(call->cluster, place.assignment);
        add(page,
            LABELS(TOPIC_LABELS(place.topic), numbered(page, "redpanda_partition", place.index)),
            of_offsets ? (double)replica->high_watermark
                       : missing_replica_count(place.assignment, leader));
    }
}

struct lag {
    double sum, max;
};

/* By what the partitions' leaders say, wherever they are. One that does not answer is left out. */
static struct lag *measure_lags(const struct page *page)
{
    const struct readings *readings = &page->readings;
    struct arena *arena = &page->call->arena;
    const size_t count = readings->offsets.count;
    const struct assignment **assignments = ARENA_ARRAY(arena, const struct assignment *, count);
    struct extent *extents = ARENA_ARRAY(arena, struct extent, count);
    for (size_t number = 0; number < count; number++) {
        const struct offset_reading *offset = &readings->offsets.items[number];
        assignments[number] = offset->topic->assignments[offset->partition];
    }
    extents_ask(page->call, assignments, count, extents);
    struct lag *lags = ARENA_ARRAY(arena, struct lag, readings->groups.count);
    VECTOR_FOR_EACH (group, &readings->groups) {
        struct lag *lag = &lags[group - readings->groups.items];
        for (size_t at = group->first_offset; at < group->first_offset + group->offset_count;
             at++) {
            const int64_t offset = readings->offsets.items[at].offset;
            const double behind =
                offset >= 0 ? MAX((double)extents[at].high_watermark - (double)offset, 0) : 0;
            *lag = (struct lag){lag->sum + behind, MAX(lag->max, behind)};
        }
    }
    return lags;
}

static void describe_shares(struct page *page)
{
    const struct share_counts *counts = &page->readings.shares;
    begin(page, "kafka_share_records_total", METRIC_COUNTER,
          "Records of share groups, by what happened to them on this broker.");
    add(page, LABELS(LABEL("event", "delivered")), (double)counts->delivered);
    add(page, LABELS(LABEL("event", "accepted")), (double)counts->accepted);
    add(page, LABELS(LABEL("event", "released")), (double)counts->released);
    add(page, LABELS(LABEL("event", "rejected")), (double)counts->rejected);
    add(page, LABELS(LABEL("event", "lock_expired")), (double)counts->expired);
    add(page, LABELS(LABEL("event", "limit_reached")), (double)counts->exhausted);
}

static void describe_groups(struct page *page)
{
    const struct readings *readings = &page->readings;
    const struct lag *lags = measure_lags(page);
#define EACH_GROUP(name, help, value)                                                              \
    begin(page, "kafka_consumer_group_" name, METRIC_GAUGE, help);                                 \
    VECTOR_FOR_EACH (group, &readings->groups)                                                     \
    add(page, LABELS({"redpanda_group", group->id}), (double)(value))
    EACH_GROUP("consumers", "Members of the group.", group->member_count);
    EACH_GROUP("topics", "That it has offsets for.", group->topic_count);
    EACH_GROUP("lag_sum", "Offsets not yet committed, in all.",
               lags[group - readings->groups.items].sum);
    EACH_GROUP("lag_max", "The same, in its worst partition.",
               lags[group - readings->groups.items].max);
#undef EACH_GROUP
    begin(page, "kafka_consumer_group_committed_offset", METRIC_GAUGE, "From its coordinator.");
    VECTOR_FOR_EACH (group, &readings->groups) {
        for (size_t number = 0; number < group->offset_count; number++) {
            const struct offset_reading *offset =
                &readings->offsets.items[group->first_offset + number];
            add(page,
                LABELS({"redpanda_group", group->id}, {"redpanda_topic", offset->topic->name},
                       numbered(page, "redpanda_partition", offset->partition)),
                (double)offset->offset);
        }
    }
}

static void describe_security(struct page *page)
{
    const struct traffic *kafka = &page->readings.kafka;
    begin(page, "authorization_result", METRIC_COUNTER,
          "Decisions on the Kafka API. An empty one is a denial for lack of any ACL.");
    add(page, LABELS(LABEL("type", "allow")), (double)kafka->allowed);
    add(page, LABELS(LABEL("type", "deny")), (double)kafka->denied);
    add(page, LABELS(LABEL("type", "empty")), (double)kafka->unmatched);
    begin(page, "security_audit_errors_total", METRIC_COUNTER,
          "Events that found the audit queue full, and were dropped or had their request refused.");
    add(page, NULL, (double)page->readings.audit_errors);
}

static void describe_door(struct page *page, enum gateway_door door, const char *latency,
                          const char *errors)
{
    const struct door_traffic traffic = *gateway_traffic(page->call->services->gateway, door);
    begin(page, latency, METRIC_HISTOGRAM, "Of requests of every kind.");
    exposition_add_latencies(&page->exposition, NULL, &traffic.requests);
    begin(page, errors, METRIC_COUNTER, "Replies that are errors.");
    add(page, LABELS(LABEL("redpanda_status", "4xx")), (double)traffic.client_errors);
    add(page, LABELS(LABEL("redpanda_status", "5xx")), (double)traffic.server_errors);
}

static void get_metrics(struct call *call)
{
    struct page page = {{&call->response->body}, call, readings_take(call)};
    call->response->content_type = "text/plain; version=0.0.4; charset=utf-8";
    describe_process(&page);
    describe_disk(&page);
    describe_server(&page);
    describe_certificates(&page);
    describe_requests(&page);
    describe_security(&page);
    describe_door(&page, DOOR_REGISTRY, "schema_registry_request_latency_seconds",
                  "schema_registry_request_errors_total");
    describe_door(&page, DOOR_PROXY, "rest_proxy_request_latency_seconds",
                  "rest_proxy_request_errors_total");
    describe_cluster(&page);
    describe_topics(&page);
    describe_bucket(&page);
    describe_archives(&page);
    begin(&page, "kafka_max_offset", METRIC_GAUGE, "The high watermark, from the leader.");
    describe_partitions(&page, true);
    begin(&page, "kafka_under_replicated_replicas", METRIC_GAUGE, "Not in sync, from the leader.");
    describe_partitions(&page, false);
    describe_groups(&page);
    describe_shares(&page);
    describe_shadowing(call, &page.exposition);
    describe_tables(call, &page.exposition);
    describe_transforms(call, &page.exposition);
    readings_free(&page.readings);
}

static const struct admin_route routes[] = {
    {"GET", "/public_metrics", get_metrics, RIGHT_OBSERVER, AUDIT_REFUSALS},
};

const struct admin_routes metric_routes = {routes, ARRAY_COUNT(routes)};

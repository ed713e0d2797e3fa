#include "sim/settings.h"

#include <inttypes.h>
#include <stdarg.h>

#include "sim/machine/disk.h"
#include "sim/script.h"

PRINTF_LIKE(3) static void set(struct config *config, enum property_id id, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct error error;
    if (config_set(config, id, slice_from_string(text), &error) != STATUS_OK)
        check_failed(__FILE__, __LINE__, error.message);
}

static void set_number(struct config *config, enum property_id id, int64_t number)
{
    set(config, id, "%" PRId64, number);
}

static void draw_log_settings(struct config *config, struct random *random)
{
    set_number(config, PROPERTY_LOG_SEGMENT_SIZE_MIN, 16 << 10);
    set_number(config, PROPERTY_LOG_SEGMENT_SIZE, PICK(random, 16, 16, 60, 300, 1 << 17) << 10);
    set_number(config, PROPERTY_LOG_SEGMENT_MS_MIN, 0);
    set_number(config, PROPERTY_LOG_SEGMENT_MS, PICK(random, 4000, -1, -1));
    set_number(config, PROPERTY_LOG_COMPACTION_INTERVAL_MS, PICK(random, 200, 1000, 1000));
    set_number(config, PROPERTY_TOMBSTONE_RETENTION_MS,
               PICK(random, TOMBSTONE_MIN_RETENTION / MILLISECOND, 86400000));
    set_number(config, PROPERTY_STORAGE_MIN_FREE_BYTES, PICK(random, 0, 1, 256) << 20);
    set_number(config, PROPERTY_WEIR_SCRUB_BYTES_PER_SECOND, PICK(random, 2, 16, 64) << 20);
}

static void draw_client_settings(struct config *config, struct random *random)
{
    set(config, PROPERTY_KAFKA_API, "0.0.0.0:%d", KAFKA_PORT);
    set(config, PROPERTY_AUTO_CREATE_TOPICS_ENABLED, "false");
    set_number(config, PROPERTY_FETCH_SESSION_EVICTION_TIMEOUT_MS, PICK(random, 100, 60000));
    set_number(config, PROPERTY_GROUP_TOPIC_PARTITIONS, PICK(random, 1, 3));
    set_number(config, PROPERTY_GROUP_INITIAL_REBALANCE_DELAY, PICK(random, 0, 100));
    set_number(config, PROPERTY_GROUP_MIN_SESSION_TIMEOUT_MS, 100);
    set_number(config, PROPERTY_GROUP_CONSUMER_SESSION_TIMEOUT_MS, CONSUMER_SESSION_TIMEOUT_MS);
    set_number(config, PROPERTY_GROUP_CONSUMER_HEARTBEAT_INTERVAL_MS, 200);
    set_number(config, PROPERTY_GROUP_SHARE_SESSION_TIMEOUT_MS, SHARE_SESSION_TIMEOUT_MS);
    set_number(config, PROPERTY_GROUP_SHARE_HEARTBEAT_INTERVAL_MS, 500);
    set_number(config, PROPERTY_GROUP_SHARE_MIN_RECORD_LOCK_DURATION_MS, 100);
    set_number(config, PROPERTY_GROUP_OFFSET_RETENTION_CHECK_MS, PICK(random, 5000, 600000));
    set_number(config, PROPERTY_TRANSACTION_COORDINATOR_PARTITIONS, PICK(random, 1, 3));
    set_number(config, PROPERTY_MAX_TRANSACTIONS_PER_COORDINATOR, PICK(random, 6, 10000));
    /* Longer than any producer waits to try again. */
    set_number(config, PROPERTY_TRANSACTIONAL_ID_EXPIRATION_MS, 500000);
}

static void draw_raft_settings(struct config *config, struct random *random, size_t node_count)
{
    /* Beats cost the square of the number of nodes. */
    const int64_t beat_ms =
        node_count > 3 ? PICK(random, 100, 200, 300) : PICK(random, 50, 100, 100);
    set(config, PROPERTY_RPC_SERVER, "0.0.0.0:33145");
    set_number(config, PROPERTY_RAFT_HEARTBEAT_INTERVAL_MS, beat_ms);
    set_number(config, PROPERTY_ELECTION_TIMEOUT_MS, PICK(random, 4 * beat_ms, 900));
    set_number(config, PROPERTY_WEIR_DISK_STALL_TIMEOUT_MS, PICK(random, 500, 3000));
    set_number(config, PROPERTY_RAFT_REPLICA_MAX_FLUSH_DELAY_MS, PICK(random, 10, 100, 1000));
    set_number(config, PROPERTY_RAFT_REPLICA_MAX_PENDING_FLUSH_BYTES, PICK(random, 4, 256) << 10);
    set_number(config, PROPERTY_RAFT_LEARNER_RECOVERY_RATE,
               PICK(random, 64, 1024, 100 << 10) << 10);
    set_number(config, PROPERTY_WEIR_CONTROLLER_SNAPSHOT_ENTRIES, PICK(random, 1, 4, 20, 1000));
}

/* Replicas that moved unasked would not be where the other workloads' clients put them. */
static void draw_balancer_settings(struct config *config, struct random *random, bool moves)
{
    set(config, PROPERTY_ADMIN, "0.0.0.0:%d", ADMIN_PORT);
    set(config, PROPERTY_ENABLE_RACK_AWARENESS, random_one_in(random, 4) ? "false" : "true");
    set(config, PROPERTY_ENABLE_LEADER_BALANCER,
        moves || random_one_in(random, 3) ? "true" : "false");
    set_number(config, PROPERTY_LEADER_BALANCER_IDLE_TIMEOUT, PICK(random, 500, 4000));
    set(config, PROPERTY_CORE_BALANCING_CONTINUOUS, moves ? "true" : "false");
    set(config, PROPERTY_PARTITION_AUTOBALANCING_MODE,
        !moves                     ? "off"
        : random_one_in(random, 4) ? "node_add"
                                   : "continuous");
    set_number(config, PROPERTY_PARTITION_AUTOBALANCING_NODE_AVAILABILITY_TIMEOUT_SEC,
               moves ? PICK(random, 1, 4, 900) : 900);
    set_number(config, PROPERTY_PARTITION_AUTOBALANCING_CONCURRENT_MOVES, PICK(random, 2, 50));
}

static void draw_bucket_settings(struct config *config, struct random *random)
{
    set(config, PROPERTY_CLOUD_STORAGE_ENABLED, "true");
    set(config, PROPERTY_CLOUD_STORAGE_BUCKET, S3_BUCKET);
    set(config, PROPERTY_CLOUD_STORAGE_API_ENDPOINT, S3_HOST);
    set(config, PROPERTY_CLOUD_STORAGE_REGION, "nowhere");
    set(config, PROPERTY_CLOUD_STORAGE_ACCESS_KEY, "simulator");
    set(config, PROPERTY_CLOUD_STORAGE_SECRET_KEY, "simulated");
    set(config, PROPERTY_CLOUD_STORAGE_URL_STYLE,
        random_one_in(random, 2) ? "path" : "virtual_host");
    set_number(config, PROPERTY_CLOUD_STORAGE_MAX_CONNECTIONS, PICK(random, 4, 20, 20));
    const int64_t cache_size = PICK(random, 0, 64, 1024, 65536) << 10;
    set_number(config, PROPERTY_CLOUD_STORAGE_CACHE_SIZE, cache_size);
    set_number(config, PROPERTY_CLOUD_STORAGE_CACHE_SIZE_PERCENT, cache_size > 0 ? 20 : 0);
    set_number(config, PROPERTY_CLOUD_STORAGE_CACHE_CHUNK_SIZE, PICK(random, 2, 8, 2048) << 10);
    set_number(config, PROPERTY_CLOUD_TOPICS_PRODUCE_BATCHING_SIZE_THRESHOLD,
               PICK(random, 2, 64, 4096) << 10);
    set_number(config, PROPERTY_CLOUD_TOPICS_PRODUCE_UPLOAD_INTERVAL, PICK(random, 1, 5, 20));
}

static void draw_archive_settings(struct config *config, struct random *random, bool deletes_topics)
{
    set(config, PROPERTY_CLOUD_STORAGE_ENABLE_REMOTE_WRITE,
        random_one_in(random, 4) ? "false" : "true");
    set(config, PROPERTY_CLOUD_STORAGE_ENABLE_REMOTE_READ,
        random_one_in(random, 2) ? "false" : "true");
    set_number(config, PROPERTY_RETENTION_LOCAL_TARGET_MS_DEFAULT, PICK(random, 0, 500, 4000, -1));
    set_number(config, PROPERTY_RETENTION_LOCAL_TARGET_BYTES_DEFAULT, PICK(random, 0, 40000, -1));
    set_number(config, PROPERTY_CLOUD_STORAGE_SEGMENT_MAX_UPLOAD_INTERVAL_SEC,
               PICK(random, 1, 1, 4, 3600));
    set_number(config, PROPERTY_CLOUD_STORAGE_MANIFEST_MAX_UPLOAD_INTERVAL_SEC,
               PICK(random, 0, 1, 4));
    set_number(config, PROPERTY_CLOUD_STORAGE_HOUSEKEEPING_INTERVAL_MS, PICK(random, 500, 2000));
    /* A deleted archive is watched for four of these, which must outlast the faults. */
    set_number(config, PROPERTY_CLOUD_STORAGE_FULL_SCRUB_INTERVAL_MS,
               deletes_topics ? 120000 : PICK(random, 3000, 10000));
    set_number(config, PROPERTY_CLOUD_STORAGE_CLUSTER_METADATA_UPLOAD_INTERVAL_MS,
               PICK(random, 5000, 3600000));
    set_number(config, PROPERTY_WEIR_CLOUD_STORAGE_DELETION_GRACE_MS, PICK(random, 0, 500, 4000));
    set_number(config, PROPERTY_CLOUD_STORAGE_READREPLICA_MANIFEST_SYNC_TIMEOUT_MS,
               PICK(random, 300, 2000));
    set_number(config, PROPERTY_CLOUD_TOPICS_RECONCILIATION_MAX_INTERVAL,
               PICK(random, 500, 2000, 6000));
}

static void draw_lake_settings(struct config *config, struct workload *workload)
{
    struct random *random = sim_random(workload->model->world);
    workload->lake_has_schemas = !random_one_in(random, 3);
    set(config, PROPERTY_ICEBERG_ENABLED, "true");
    set_number(config, PROPERTY_ICEBERG_CATALOG_COMMIT_INTERVAL_MS, PICK(random, 50, 60000));
    set_number(config, PROPERTY_WEIR_ICEBERG_SNAPSHOTS_MAX, PICK(random, 2, 5, 20));
    set_number(config, PROPERTY_WEIR_ICEBERG_SNAPSHOT_RETENTION_MS,
               PICK(random, 0, 5000, 86400000));
    for (const struct catalog_setting *setting = sim_catalog_settings(workload->catalog);
         setting->name != NULL; setting++)
        set(config, property_find(SCOPE_CLUSTER, slice_from_string(setting->name)), "%s",
            setting->value);
}

/* The usual clients do not log in, and may do everything. */
static void draw_security_settings(struct config *config, struct random *random)
{
    set(config, PROPERTY_KAFKA_API,
        "open://0.0.0.0:%d,guarded://0.0.0.0:%d?authentication_method=sasl", KAFKA_PORT,
        GUARDED_PORT);
    set(config, PROPERTY_SASL_MECHANISMS, "SCRAM,PLAIN");
    set(config, PROPERTY_KAFKA_ENABLE_AUTHORIZATION, "true");
    set(config, PROPERTY_SUPERUSERS, "ANONYMOUS");
    set(config, PROPERTY_AUDIT_ENABLED, "true");
    set(config, PROPERTY_AUDIT_ENABLED_EVENT_TYPES,
        random_one_in(random, 3) ? "management,authenticate,produce" : "management,authenticate");
    set_number(config, PROPERTY_AUDIT_LOG_NUM_PARTITIONS, PICK(random, 1, 1, 3));
    set_number(config, PROPERTY_AUDIT_QUEUE_DRAIN_INTERVAL_MS, PICK(random, 50, 500, 3000));
}

static void draw_transform_settings(struct config *config, struct random *random, bool has_groups)
{
    set(config, PROPERTY_DATA_TRANSFORMS_ENABLED, "true");
    set_number(config, PROPERTY_DATA_TRANSFORMS_RUNTIME_LIMIT_MS, PICK(random, 5, 30));
    set_number(config, PROPERTY_DATA_TRANSFORMS_COMMIT_INTERVAL_MS, PICK(random, 1, 200, 3000));
    /* Their progress must outlast it. The offsets of other groups would rightly expire. */
    if (!has_groups)
        set_number(config, PROPERTY_GROUP_OFFSET_RETENTION_SEC, PICK(random, 1, 604800));
}

static void name_hosts(struct model *model, const struct shape *shape)
{
    AUTO(writer_free) struct writer seeds = {0};
    model->node_count = shape->node_count;
    for (size_t node = 0; node < shape->node_count + model->reader_count; node++) {
        (void)snprintf(model->hosts[node], sizeof model->hosts[node], "%s%d",
                       model->is_second ? "peer" : "node", (int)node);
        if (node < shape->seed_count)
            write_format(&seeds, "%s%s", node > 0 ? "," : "", model->hosts[node]);
    }
    if (shape->node_count + model->reader_count > 1 || random_one_in(sim_random(model->world), 2))
        set(shape->config, PROPERTY_SEED_SERVERS, "%.*s", SLICE_PRINT(writer_slice(&seeds)));
}

/* Copies keep the number of their replicas, so two clusters agree on the least. */
static int64_t draw_node_count(const struct workload *workload, struct random *random)
{
    if (workload->peer != NULL)
        return workload->peer->min_replication_factor > 1 ? PICK(random, 3, 3, 3, 4)
                                                          : PICK(random, 1, 1, 2, 3, 3, 3, 4);
    return workload->kind->has_operations
               ? PICK(random, 1, 2, 3, 3, 4, 4, 4, 4, 5, 6)
               : PICK(random, 1, 2, 3, 3, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7);
}

static void draw_standby_settings(struct config *config, struct workload *workload)
{
    struct model *model = workload->model;
    set(config, PROPERTY_ENABLE_SHADOW_LINKING, "true");
    model->caches_writes_by_default = workload->caches_writes_by_default;
    if (workload->bucket == NULL)
        return;
    model->default_mode = PICK(sim_random(model->world), MODE_TIERED, MODE_CLOUD);
    set(config, PROPERTY_DEFAULT_REDPANDA_STORAGE_MODE,
        model->default_mode == MODE_CLOUD ? "cloud" : "tiered");
}

struct shape draw_shape(struct workload *workload)
{
    struct random *random = sim_random(workload->model->world);
    struct shape shape = {.config = config_create()};
    const bool has_operations = workload->kind->has_operations;
    int64_t count = draw_node_count(workload, random);
    shape.node_count = (size_t)count;
    if (workload->kind->has_readers) {
        const int64_t reader_count = PICK(random, 1, 2);
        workload->model->reader_count = (size_t)reader_count;
        shape.node_count = (size_t)(count = MIN(count, NODES_MAX - reader_count));
        set_number(shape.config, PROPERTY_WEIR_READER_TIMEOUT_MS, PICK(random, 500, 30000));
    }
    const int64_t seed_count = PICK(random, 1, 2, 3, 3, 3, 5, NODES_MAX, NODES_MAX);
    shape.seed_count = (size_t)MIN(count, seed_count);
    shape.rack_count = (size_t)PICK(random, 0, 0, 2, 3);
    /* A broker that was removed comes back under the id that the model knows. */
    shape.ids = has_operations ? IDS_COUNTED : PICK(random, IDS_AUTOMATIC, IDS_COUNTED, IDS_MIXED);
    workload->min_replication_factor =
        (int32_t)(count >= 5 && !has_operations ? PICK(random, 1, 3, 3, 5)
                  : count >= 3                  ? PICK(random, 1, 3, 3)
                                                : 1);
    if (workload->model->is_second)
        workload->min_replication_factor = workload->peer->min_replication_factor;
    workload->keeps_replication_factors =
        workload->min_replication_factor > 1 || !workload->kind->has_moves;
    workload->caches_writes_by_default = random_one_in(random, 12);
    set(shape.config, PROPERTY_DATA_DIRECTORY, DATA_DIRECTORY);
    set(shape.config, PROPERTY_WRITE_CACHING_DEFAULT,
        workload->caches_writes_by_default ? "true" : "false");
    draw_log_settings(shape.config, random);
    draw_client_settings(shape.config, random);
    draw_raft_settings(shape.config, random, shape.node_count);
    draw_balancer_settings(shape.config, random, has_operations);
    if (workload->bucket != NULL) {
        draw_bucket_settings(shape.config, random);
        draw_archive_settings(shape.config, random, workload->kind->has_retention);
    }
    if (workload->peer != NULL)
        draw_standby_settings(shape.config, workload);
    if (workload->kind->has_security)
        draw_security_settings(shape.config, random);
    if (workload->kind->has_lake)
        draw_lake_settings(shape.config, workload);
    if (workload->kind->has_transforms)
        draw_transform_settings(shape.config, random, workload->kind->has_groups);
    if (workload->kind->has_schemas || workload->lake_has_schemas)
        set(shape.config, PROPERTY_SCHEMA_REGISTRY_API, "0.0.0.0:%d%s", REGISTRY_PORT,
            workload->kind->has_security ? "?authentication_method=none" : "");
    workload->model->may_finalize = !random_one_in(random, 4);
    set(shape.config, PROPERTY_FEATURES_AUTO_FINALIZATION,
        workload->model->may_finalize && random_one_in(random, 2) ? "true" : "false");
    name_hosts(workload->model, &shape);
    return shape;
}

struct config *draw_node_config(struct model *model, const struct shape *shape, size_t node)
{
    struct random *random = sim_random(model->world);
    struct config *config = config_clone(shape->config);
    if (config_endpoints(config, PROPERTY_KAFKA_API).count > 1)
        set(config, PROPERTY_ADVERTISED_KAFKA_API, "open://%s,guarded://%s:%d", model->hosts[node],
            model->hosts[node], GUARDED_PORT);
    else
        set(config, PROPERTY_ADVERTISED_KAFKA_API, "%s", model->hosts[node]);
    set(config, PROPERTY_ADVERTISED_RPC_API, "%s", model->hosts[node]);
    if (shape->rack_count > 0)
        set(config, PROPERTY_RACK, "rack%d", (int)random_below(random, shape->rack_count));
    /* Mixed ones lie far apart, so that no automatic id takes one first. */
    if (shape->ids == IDS_COUNTED)
        model->node_ids[node] = (int32_t)node;
    else if (shape->ids == IDS_MIXED && random_one_in(random, 2))
        model->node_ids[node] = (int32_t)(node == 1 ? INT32_MAX : 100 * (node + 1));
    /* The model knows a node by one id, and a reader that is wiped could get another. */
    if (is_reader(model, (int32_t)node)) {
        set(config, PROPERTY_WEIR_ROLE, "reader");
        model->node_ids[node] = (int32_t)(50 + node);
    }
    if (model->node_ids[node] >= 0)
        set_number(config, PROPERTY_NODE_ID, model->node_ids[node]);
    return config;
}

void draw_restart_settings(struct sim_machine *machine, struct config *config)
{
    struct random *random = sim_random(sim_machine_world(machine));
    struct sim_process_settings *process = sim_process_settings(machine);
    process->wasm = &scripted_engine;
    process->shard_count = (uint32_t)PICK(random, 1, 1, 2, 2, 3, 4);
    process->shard_budget = PICK(random, 8, 16, 64) * MIB;
    sim_disk_settings(machine)->refuses_direct = random_one_in(random, 5);
    set_number(config, PROPERTY_WEIR_JOURNAL_SIZE, PICK(random, 256, 1024, 1024, 4096) << 10);
    set_number(config, PROPERTY_WEIR_DIRECT_WRITE_MIN_BYTES, PICK(random, 4, 16, 128) << 10);
    set_number(config, PROPERTY_WEIR_DISK_WRITE_BYTES_PER_SECOND,
               PICK(random, 1, 1024, 9999) << 20);
    set_number(config, PROPERTY_WEIR_DISK_CONCURRENT_READS, PICK(random, 1, 16, 64));
    set_number(config, PROPERTY_WEIR_CHECKPOINT_INTERVAL_MS, PICK(random, 300, 3000, 30000));
}

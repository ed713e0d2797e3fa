/* A node's own properties. */
#include "src/config/table.h"

static const struct endpoint kafka_endpoint = {.host = "127.0.0.1", .port = 9092};
static const struct endpoint admin_endpoint = {.host = "127.0.0.1", .port = 9644};
static const struct endpoint rpc_endpoint = {.host = "127.0.0.1", .port = 33145};
static const struct endpoint schema_registry_endpoint = {.host = "127.0.0.1", .port = 8081};
static const struct endpoint proxy_endpoint = {.host = "127.0.0.1", .port = 8082};
static const char *const log_levels[] = {"error", "warn", "info", "debug", NULL};
static const char *const io_backends[] = {"auto", "io_uring", "epoll", NULL};
static const char *const roles[] = {"broker", "reader", NULL};
static const char *const fips_modes[] = {"disabled", "permissive", "enabled", NULL};

const struct property node_properties[PROPERTY_COUNT] = {
    [PROPERTY_DATA_DIRECTORY] =
        {
            NODE("data_directory", TYPE_STRING),
            .default_string = "./weir-data",
            RANGE(1, 3072),
            .help = "Holds all of this node's data. Created when missing.",
        },
    [PROPERTY_NODE_ID] =
        {
            NODE("node_id", TYPE_INTEGER),
            RANGE(0, INT32_MAX),
            .when_unset = "the data directory's, or one that the cluster gives",
            .help = "The broker id that clients see. A data directory keeps the id that it "
                    "joined with.",
        },
    [PROPERTY_RACK] =
        {
            NODE("rack", TYPE_STRING),
            RANGE(1, 255),
            .when_unset = "none",
            .help = "The rack that clients see in metadata.",
        },
    [PROPERTY_KAFKA_API] =
        {
            NODE("kafka_api", TYPE_LISTENERS),
            .default_endpoint = &kafka_endpoint,
            .takes_authentication = true,
            .help = "Where Kafka clients connect. A listener's authentication_method is none, sasl "
                    "or mtls_identity; in a flag, add ?authentication_method=sasl to its address.",
        },
    [PROPERTY_ADVERTISED_KAFKA_API] =
        {
            NODE("advertised_kafka_api", TYPE_LISTENERS),
            .default_endpoint = &kafka_endpoint,
            .when_unset = "as kafka_api",
            .help = "The address that clients of the kafka_api listener of the same name are told "
                    "to use.",
        },
    [PROPERTY_ADMIN] =
        {
            NODE("admin", TYPE_LISTENERS),
            .default_endpoint = &admin_endpoint,
            .help = "Where the admin HTTP API listens.",
        },
    [PROPERTY_RPC_SERVER] =
        {
            NODE("rpc_server", TYPE_ADDRESS),
            .default_endpoint = &rpc_endpoint,
            .help = "Where other nodes connect. Without rpc_server_tls, keep it on a trusted "
                    "network.",
        },
    [PROPERTY_ADVERTISED_RPC_API] =
        {
            NODE("advertised_rpc_api", TYPE_ADDRESS),
            .default_endpoint = &rpc_endpoint,
            .when_unset = "as rpc_server",
            .help = "The address that other nodes are told to use. An empty node with a member's "
                    "address takes that member's place.",
        },
    [PROPERTY_SEED_SERVERS] =
        {
            NODE("seed_servers", TYPE_ADDRESSES),
            .default_endpoint = &rpc_endpoint,
            .when_unset = "none",
            .help = "The RPC addresses of the cluster's founders, the same on every node. With "
                    "none, an empty node founds a cluster of its own.",
        },
    [PROPERTY_SCHEMA_REGISTRY_API] =
        {
            NODE("schema_registry_api", TYPE_LISTENERS),
            .default_endpoint = &schema_registry_endpoint,
            .is_gateway = true,
            .help = "Where the schema registry listens. A listener's authentication_method is none "
                    "or http_basic.",
        },
    [PROPERTY_PANDAPROXY_API] =
        {
            NODE("pandaproxy_api", TYPE_LISTENERS),
            .default_endpoint = &proxy_endpoint,
            .is_gateway = true,
            .help = "Where the HTTP proxy listens, likewise.",
        },
    [PROPERTY_LOG_LEVEL] =
        {
            NODE("log_level", TYPE_CHOICE),
            .choices = log_levels,
            DEFAULT(2),
            .help = "The least severe lines that are logged.",
        },
    [PROPERTY_WEIR_IO_BACKEND] =
        {
            NODE("weir_io_backend", TYPE_CHOICE),
            .choices = io_backends,
            .help = "With auto, epoll is used where io_uring is missing or denied.",
        },
    [PROPERTY_SMP] =
        {
            NODE("smp", TYPE_INTEGER),
            RANGE(1, 256),
            .when_unset = "the cores it may use",
            .help = "The number of shards, each with one thread. It may change between runs.",
        },
    [PROPERTY_MEMORY] =
        {
            NODE("memory", TYPE_SIZE),
            RANGE(1, 65536 * GIB),
            .when_unset = "a quarter of RAM, or half of a container's limit",
            .help = "The memory budget, split evenly over the shards, which need 64 MiB each. It "
                    "is taken from the system as needed.",
        },
    [PROPERTY_OVERPROVISIONED] =
        {
            NODE("overprovisioned", TYPE_BOOLEAN),
            .help = "Leaves shards unpinned, for a machine that is shared.",
        },
    [PROPERTY_DEVELOPER_MODE] =
        {
            NODE("developer_mode", TYPE_BOOLEAN),
            .help = "Implies overprovisioned. Durability is unchanged.",
        },
    [PROPERTY_WEIR_JOURNAL_SIZE] =
        {
            NODE("weir_journal_size", TYPE_SIZE),
            DEFAULT(256 * MIB),
            RANGE(256 * KIB, 64 * GIB),
            .help = "The size of each shard's journal, which bounds what a restart replays.",
        },
    [PROPERTY_WEIR_DIRECT_WRITE_MIN_BYTES] =
        {
            NODE("weir_direct_write_min_bytes", TYPE_SIZE),
            DEFAULT(128 * KIB),
            RANGE(4 * KIB, GIB),
            .help = "A partition with this much pending writes it straight to its segment, and not "
                    "through the journal.",
        },
    [PROPERTY_WEIR_CHECKPOINT_INTERVAL_MS] =
        {
            NODE("weir_checkpoint_interval_ms", TYPE_INTEGER),
            DEFAULT(30000),
            RANGE(1, DAY_MS),
            .help = "The time between a busy shard's checkpoints, unless its journal fills sooner.",
        },
    [PROPERTY_WEIR_DIRECT_IO] =
        {
            NODE("weir_direct_io", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "Bypasses the page cache with O_DIRECT, where the file system allows it.",
        },
    [PROPERTY_RAFT_HEARTBEAT_INTERVAL_MS] =
        {
            NODE("raft_heartbeat_interval_ms", TYPE_INTEGER),
            DEFAULT(100),
            RANGE(10, MINUTE_MS),
            .help = "The time between beats to each other node. Partitions send none.",
        },
    [PROPERTY_ELECTION_TIMEOUT_MS] =
        {
            NODE("election_timeout_ms", TYPE_INTEGER),
            DEFAULT(900),
            RANGE(30, HOUR_MS),
            .help = "A node that is silent for this long counts as down, and its partitions elect "
                    "new leaders. At least three beats.",
        },
    [PROPERTY_WEIR_DISK_STALL_TIMEOUT_MS] =
        {
            NODE("weir_disk_stall_timeout_ms", TYPE_INTEGER),
            DEFAULT(3000),
            RANGE(100, HOUR_MS),
            .help = "A write that takes this long, and then election_timeout_ms more, makes the "
                    "node count as down until the write ends.",
        },
    [PROPERTY_WEIR_DISK_WRITE_BYTES_PER_SECOND] =
        {
            NODE("weir_disk_write_bytes_per_second", TYPE_SIZE),
            DEFAULT(GIB),
            RANGE(MIB, 1024 * GIB),
            .help = "As weir iotune measures it. While small appends wait for their flush, about "
                    "a millisecond of other writes is in flight. Removed segments are freed at "
                    "this rate.",
        },
    [PROPERTY_WEIR_DISK_CONCURRENT_READS] =
        {
            NODE("weir_disk_concurrent_reads", TYPE_INTEGER),
            RANGE(1, 1024),
            .when_unset = "8 a shard",
            .help = "As weir iotune measures it: more reads at once only make the disk slower to "
                    "answer. A shard has from 2 to 16.",
        },
    [PROPERTY_WEIR_REACTOR_STALL_MS] =
        {
            NODE("weir_reactor_stall_ms", TYPE_INTEGER),
            DEFAULT(1000),
            RANGE(10, HOUR_MS),
            .help = "A shard that stays in one turn for this long logs a backtrace.",
        },
    [PROPERTY_CRASH_LOOP_LIMIT] =
        {
            NODE("crash_loop_limit", TYPE_INTEGER),
            DEFAULT(5),
            UNLIMITED_OR_FROM(1),
            .help = "After so many crashes, each within an hour of the next, a start is refused "
                    "for an hour, unless it is in developer or recovery mode.",
        },
    [PROPERTY_RECOVERY_MODE_ENABLED] =
        {
            NODE("recovery_mode_enabled", TYPE_BOOLEAN),
            .help = "The node opens no partition, and serves only metadata and administration.",
        },
    [PROPERTY_WEIR_ROLE] =
        {
            NODE("weir_role", TYPE_CHOICE),
            .choices = roles,
            .help = "A reader holds no replica and never votes. It serves history from the bucket.",
        },
    [PROPERTY_CLOUD_STORAGE_CACHE_DIRECTORY] =
        {
            NODE("cloud_storage_cache_directory", TYPE_STRING),
            RANGE(1, 800),
            .when_unset = "`cloud_storage_cache` in the data directory",
            .help = "Holds what this node has read from the bucket. No two nodes may share one.",
        },
    [PROPERTY_KAFKA_API_TLS] =
        {
            NODE("kafka_api_tls", TYPE_TLS),
            .when_unset = "plaintext",
            .help = "TLS for the Kafka listeners, by their names.",
        },
    [PROPERTY_ADMIN_API_TLS] =
        {
            NODE("admin_api_tls", TYPE_TLS),
            .when_unset = "plaintext",
            .help = "TLS for the admin listeners, by their names.",
        },
    [PROPERTY_RPC_SERVER_TLS] =
        {
            NODE("rpc_server_tls", TYPE_TLS),
            .when_unset = "plaintext",
            .help = "TLS between nodes. Each always checks the other's certificate against "
                    "truststore_file, whatever require_client_auth says.",
        },
    [PROPERTY_SCHEMA_REGISTRY_API_TLS] =
        {
            NODE("schema_registry_api_tls", TYPE_TLS),
            .when_unset = "plaintext",
            .help = "TLS for the schema registry's listeners, by their names.",
        },
    [PROPERTY_PANDAPROXY_API_TLS] =
        {
            NODE("pandaproxy_api_tls", TYPE_TLS),
            .when_unset = "plaintext",
            .help = "TLS for the HTTP proxy's listeners, by their names.",
        },
    [PROPERTY_ADVERTISED_PANDAPROXY_API] =
        {
            NODE("advertised_pandaproxy_api", TYPE_LISTENERS),
            .default_endpoint = &proxy_endpoint,
            .when_unset = "the request's Host",
            .help = "The address in a consumer's base_uri.",
        },
    [PROPERTY_SCHEMA_REGISTRY_REPLICATION_FACTOR] =
        {
            NODE("schema_registry_replication_factor", TYPE_INTEGER),
            RANGE(1, 31),
            .when_unset = "3, or 1 with fewer brokers",
            .help = "Of _schemas, if this node creates it.",
        },
    [PROPERTY_MODE_MUTABILITY] =
        {
            NODE("mode_mutability", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "Whether this node's registry lets its modes be changed.",
        },
    [PROPERTY_CONSUMER_INSTANCE_TIMEOUT_MS] =
        {
            NODE("consumer_instance_timeout_ms", TYPE_INTEGER),
            DEFAULT(5 * MINUTE_MS),
            RANGE(100, DECADE_MS),
            .help = "How long a consumer of the HTTP proxy lasts without a request.",
        },
    [PROPERTY_FIPS_MODE] =
        {
            NODE("fips_mode", TYPE_CHOICE),
            .choices = fips_modes,
            .help = "With enabled, the node starts only on a BoringSSL that reports FIPS mode. "
                    "With permissive, it warns instead.",
        },
};

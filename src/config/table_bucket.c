/* The cluster's properties of its bucket, and of what it keeps there. */
#include "src/config/table.h"

static const char *const bucket_backends[] = {"unknown",
                                              "aws",
                                              "google_s3_compat",
                                              "azure",
                                              "minio",
                                              "oracle_s3_compat",
                                              "linode_s3_compat",
                                              "filesystem",
                                              NULL};
static const char *const url_styles[] = {"virtual_host", "path", NULL};
static const char *const credentials_sources[] = {"config_file",
                                                  "aws_instance_metadata",
                                                  "sts",
                                                  "gcp_instance_metadata",
                                                  "azure_aks_oidc_federation",
                                                  "azure_vm_instance_metadata",
                                                  NULL};

static bool is_origin(struct slice text)
{
    if (!text_remove_prefix(&text, "http://"))
        text_remove_prefix(&text, "https://");
    return text_is_host(text_split_port(text, &(uint16_t){0}));
}

const struct property bucket_properties[PROPERTY_COUNT] = {
    [PROPERTY_CLOUD_STORAGE_ENABLED] =
        {
            CLUSTER("cloud_storage_enabled", TYPE_BOOLEAN),
            .help = "Lets topics use the bucket. While it is false, nothing is uploaded or "
                    "deleted there.",
        },
    [PROPERTY_CLOUD_STORAGE_BACKEND] =
        {
            CLUSTER("cloud_storage_backend", TYPE_CHOICE),
            .choices = bucket_backends,
            .help = "The kind of store. With unknown, it is Azure when a storage account is named, "
                    "and else S3 or what is compatible with it.",
        },
    [PROPERTY_CLOUD_STORAGE_BUCKET] =
        {
            CLUSTER("cloud_storage_bucket", TYPE_STRING),
            RANGE(1, 600),
            .when_unset = "none",
            .help = "The S3 bucket, or the absolute path of the filesystem backend's directory.",
        },
    [PROPERTY_CLOUD_STORAGE_REGION] =
        {
            CLUSTER("cloud_storage_region", TYPE_STRING),
            HOST_PART,
            .when_unset = "`AWS_REGION`, or else `us-east-1`",
            .help = "The region of the S3 bucket.",
        },
    [PROPERTY_CLOUD_STORAGE_ACCESS_KEY] =
        {
            CLUSTER("cloud_storage_access_key", TYPE_STRING),
            RANGE(1, 256),
            .when_unset = "`AWS_ACCESS_KEY_ID`",
            .help = "The id of the key that signs requests to S3.",
        },
    [PROPERTY_CLOUD_STORAGE_SECRET_KEY] =
        {
            CLUSTER("cloud_storage_secret_key", TYPE_STRING),
            RANGE(1, 256),
            .is_secret = true,
            .when_unset = "`AWS_SECRET_ACCESS_KEY`",
            .help = "The key that signs requests to S3.",
        },
    [PROPERTY_CLOUD_STORAGE_API_ENDPOINT] =
        {
            CLUSTER("cloud_storage_api_endpoint", TYPE_STRING),
            HOST,
            .when_unset = "that of AWS, Google or Azure",
            .help = "The store's host.",
        },
    [PROPERTY_CLOUD_STORAGE_API_ENDPOINT_PORT] =
        {
            CLUSTER("cloud_storage_api_endpoint_port", TYPE_INTEGER),
            RANGE(1, UINT16_MAX),
            .when_unset = "443, or 80 without TLS",
            .help = "The store's port.",
        },
    [PROPERTY_CLOUD_STORAGE_DISABLE_TLS] =
        {
            CLUSTER("cloud_storage_disable_tls", TYPE_BOOLEAN),
            .help = "Speaks plain HTTP to the store.",
        },
    [PROPERTY_CLOUD_STORAGE_TRUST_FILE] =
        {
            CLUSTER("cloud_storage_trust_file", TYPE_STRING),
            RANGE(1, 800),
            .when_unset = "the system's certificates",
            .help = "A PEM file, on every node, of the authorities that may vouch for the store.",
        },
    [PROPERTY_CLOUD_STORAGE_URL_STYLE] =
        {
            CLUSTER("cloud_storage_url_style", TYPE_CHOICE),
            .choices = url_styles,
            .when_unset = "`virtual_host` for AWS and Azure themselves, and else `path`",
            .help = "Whether the bucket, or Azure's account, is named in the host or in the path.",
        },
    [PROPERTY_CLOUD_STORAGE_MAX_CONNECTIONS] =
        {
            CLUSTER("cloud_storage_max_connections", TYPE_INTEGER),
            DEFAULT(20),
            RANGE(1, 256),
            .help = "The most requests that one shard has in flight to the store.",
        },
    [PROPERTY_CLOUD_STORAGE_CREDENTIALS_SOURCE] =
        {
            CLUSTER("cloud_storage_credentials_source", TYPE_CHOICE),
            .choices = credentials_sources,
            .help = "Where credentials come from. config_file means these properties, or else the "
                    "environment.",
        },
    [PROPERTY_CLOUD_STORAGE_CREDENTIALS_HOST] =
        {
            CLUSTER("cloud_storage_credentials_host", TYPE_STRING),
            RANGE(1, 255),
            .has_form = is_origin,
            .form = "HOST, HOST:PORT, or either after http:// or https://",
            .when_unset = "the cloud's own",
            .help = "The metadata or token service that gives credentials.",
        },
    [PROPERTY_CLOUD_STORAGE_AZURE_STORAGE_ACCOUNT] =
        {
            CLUSTER("cloud_storage_azure_storage_account", TYPE_STRING),
            HOST_PART,
            .when_unset = "none",
            .help = "Azure's storage account.",
        },
    [PROPERTY_CLOUD_STORAGE_AZURE_CONTAINER] =
        {
            CLUSTER("cloud_storage_azure_container", TYPE_STRING),
            HOST_PART,
            .when_unset = "none",
            .help = "The container that serves as the bucket.",
        },
    [PROPERTY_CLOUD_STORAGE_AZURE_SHARED_KEY] =
        {
            CLUSTER("cloud_storage_azure_shared_key", TYPE_STRING),
            RANGE(1, 256),
            .is_secret = true,
            .when_unset = "`AZURE_STORAGE_KEY`",
            .help = "The storage account's key, in Base64.",
        },
    [PROPERTY_CLOUD_STORAGE_AZURE_MANAGED_IDENTITY_ID] =
        {
            CLUSTER("cloud_storage_azure_managed_identity_id", TYPE_STRING),
            HOST_PART,
            .when_unset = "the machine's own identity",
            .help = "The client id of the managed identity for azure_vm_instance_metadata.",
        },
    [PROPERTY_CLOUD_STORAGE_AZURE_HIERARCHICAL_NAMESPACE_ENABLED] =
        {
            CLUSTER("cloud_storage_azure_hierarchical_namespace_enabled", TYPE_BOOLEAN),
            .when_unset = "what the account says",
            .help = "Whether the account is ADLS Gen2, whose emptied folders must be removed.",
        },
    [PROPERTY_CLOUD_STORAGE_AZURE_ADLS_ENDPOINT] =
        {
            CLUSTER("cloud_storage_azure_adls_endpoint", TYPE_STRING),
            HOST,
            .when_unset = "the store's host, with `dfs` for `blob`",
            .help = "The host through which folders of ADLS Gen2 are removed.",
        },
    [PROPERTY_CLOUD_STORAGE_AZURE_ADLS_PORT] =
        {
            CLUSTER("cloud_storage_azure_adls_port", TYPE_INTEGER),
            RANGE(1, UINT16_MAX),
            .when_unset = "the store's port",
            .help = "The port of that host.",
        },
    [PROPERTY_DEFAULT_REDPANDA_STORAGE_MODE] =
        {
            CLUSTER("default_redpanda_storage_mode", TYPE_CHOICE),
            .choices = storage_modes,
            .help = "The default of redpanda.storage.mode.",
        },
    [PROPERTY_CLOUD_STORAGE_ENABLE_REMOTE_WRITE] =
        {
            CLUSTER("cloud_storage_enable_remote_write", TYPE_BOOLEAN),
            .help = "The default of redpanda.remote.write.",
        },
    [PROPERTY_CLOUD_STORAGE_ENABLE_REMOTE_READ] =
        {
            CLUSTER("cloud_storage_enable_remote_read", TYPE_BOOLEAN),
            .help = "The default of redpanda.remote.read.",
        },
    [PROPERTY_RETENTION_LOCAL_TARGET_MS_DEFAULT] =
        {
            CLUSTER("retention_local_target_ms_default", TYPE_INTEGER),
            DEFAULT(DAY_MS),
            UNLIMITED_OR_FROM(0),
            .help = "The default of retention.local.target.ms.",
        },
    [PROPERTY_RETENTION_LOCAL_TARGET_BYTES_DEFAULT] =
        {
            CLUSTER("retention_local_target_bytes_default", TYPE_SIZE),
            DEFAULT(PROPERTY_UNLIMITED),
            UNLIMITED_OR_FROM(0),
            .help = "The default of retention.local.target.bytes.",
        },
    [PROPERTY_RETENTION_LOCAL_TARGET_CAPACITY_PERCENT] =
        {
            CLUSTER("retention_local_target_capacity_percent", TYPE_INTEGER),
            DEFAULT(80),
            RANGE(0, 100),
            .help = "While a disk is fuller than this, uploaded segments leave it early.",
        },
    [PROPERTY_CLOUD_STORAGE_SEGMENT_MAX_UPLOAD_INTERVAL_SEC] =
        {
            CLUSTER("cloud_storage_segment_max_upload_interval_sec", TYPE_INTEGER),
            DEFAULT(3600),
            RANGE(1, DECADE_MS / 1000),
            .help = "Records wait at most so long for their segment to close before they are "
                    "uploaded.",
        },
    [PROPERTY_CLOUD_STORAGE_MANIFEST_MAX_UPLOAD_INTERVAL_SEC] =
        {
            CLUSTER("cloud_storage_manifest_max_upload_interval_sec", TYPE_INTEGER),
            DEFAULT(60),
            RANGE(0, DECADE_MS / 1000),
            .help = "A partition publishes what it has uploaded at most this often. Restores, "
                    "read replicas and readers see only that.",
        },
    [PROPERTY_CLOUD_STORAGE_HOUSEKEEPING_INTERVAL_MS] =
        {
            CLUSTER("cloud_storage_housekeeping_interval_ms", TYPE_INTEGER),
            DEFAULT(5 * MINUTE_MS),
            RANGE(10, DECADE_MS),
            .help = "How often retention, compaction and collection in the bucket look for work.",
        },
    [PROPERTY_CLOUD_STORAGE_FULL_SCRUB_INTERVAL_MS] =
        {
            CLUSTER("cloud_storage_full_scrub_interval_ms", TYPE_INTEGER),
            DEFAULT(12 * HOUR_MS),
            RANGE(100, DECADE_MS),
            .help = "How often all of a partition's objects are searched for orphans.",
        },
    [PROPERTY_WEIR_CLOUD_STORAGE_DELETION_GRACE_MS] =
        {
            CLUSTER("weir_cloud_storage_deletion_grace_ms", TYPE_INTEGER),
            DEFAULT(10 * MINUTE_MS),
            RANGE(0, DECADE_MS),
            .help = "An object stays so long after its last use, for those who still read it.",
        },
    [PROPERTY_CLOUD_STORAGE_READREPLICA_MANIFEST_SYNC_TIMEOUT_MS] =
        {
            CLUSTER("cloud_storage_readreplica_manifest_sync_timeout_ms", TYPE_INTEGER),
            DEFAULT(30000),
            RANGE(10, DECADE_MS),
            .help = "How often a read replica looks for news in the bucket.",
        },
    [PROPERTY_WEIR_READER_TIMEOUT_MS] =
        {
            CLUSTER("weir_reader_timeout_ms", TYPE_INTEGER),
            DEFAULT(30000),
            RANGE(100, DECADE_MS),
            .help = "A reader that is down for so long is forgotten. It may still come back.",
        },
    [PROPERTY_ENABLE_CLUSTER_METADATA_UPLOAD_LOOP] =
        {
            CLUSTER("enable_cluster_metadata_upload_loop", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "Backs up the cluster's metadata and its groups' offsets to the bucket.",
        },
    [PROPERTY_CLOUD_STORAGE_CLUSTER_METADATA_UPLOAD_INTERVAL_MS] =
        {
            CLUSTER("cloud_storage_cluster_metadata_upload_interval_ms", TYPE_INTEGER),
            DEFAULT(HOUR_MS),
            RANGE(10, DECADE_MS),
            .help = "How often. A change of the metadata is also backed up within seconds.",
        },
    [PROPERTY_CLOUD_STORAGE_ATTEMPT_CLUSTER_RESTORE_ON_BOOTSTRAP] =
        {
            CLUSTER("cloud_storage_attempt_cluster_restore_on_bootstrap", TYPE_BOOLEAN),
            .help = "A cluster that is new to the bucket restores the one whose backup is there.",
        },
    [PROPERTY_CLOUD_STORAGE_CACHE_SIZE] =
        {
            CLUSTER("cloud_storage_cache_size", TYPE_SIZE),
            RANGE(0, INT64_MAX),
            .help = "The most that a node's cache of the bucket takes on disk. With 0, only the "
                    "percentage limits it.",
        },
    [PROPERTY_CLOUD_STORAGE_CACHE_SIZE_PERCENT] =
        {
            CLUSTER("cloud_storage_cache_size_percent", TYPE_INTEGER),
            DEFAULT(20),
            RANGE(0, 100),
            .help = "The same, as a share of the data directory's disk. With 0, only the size "
                    "limits it, and with both 0 there is no cache on disk.",
        },
    [PROPERTY_CLOUD_STORAGE_CACHE_CHUNK_SIZE] =
        {
            CLUSTER("cloud_storage_cache_chunk_size", TYPE_SIZE),
            DEFAULT(2 * MIB),
            RANGE(KIB, GIB),
            .help = "What is uploaded from now on is downloaded and cached in chunks of about "
                    "this size, or of 1/256 of a shard's memory if that is less.",
        },
    [PROPERTY_CLOUD_TOPICS_PRODUCE_BATCHING_SIZE_THRESHOLD] =
        {
            CLUSTER("cloud_topics_produce_batching_size_threshold", TYPE_SIZE),
            DEFAULT(4 * MIB),
            RANGE(1, 64 * MIB),
            .help = "A shard uploads the batches of cloud topics once it has gathered so much, or"
                    " 1/64 of its memory.",
        },
    [PROPERTY_CLOUD_TOPICS_PRODUCE_UPLOAD_INTERVAL] =
        {
            CLUSTER("cloud_topics_produce_upload_interval", TYPE_INTEGER),
            DEFAULT(250),
            RANGE(1, MINUTE_MS),
            .help = "And it uploads what it has every so many milliseconds.",
        },
    [PROPERTY_CLOUD_TOPICS_RECONCILIATION_MAX_INTERVAL] =
        {
            CLUSTER("cloud_topics_reconciliation_max_interval", TYPE_INTEGER),
            DEFAULT(10 * MINUTE_MS),
            RANGE(10, DECADE_MS),
            .help = "After so many milliseconds, or with segment.bytes gathered, a cloud "
                    "partition's batches are rewritten as segments of its own.",
        },
};

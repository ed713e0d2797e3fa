/* The properties of Iceberg tables: the cluster's, and a topic's. */
#include "src/config/partition_spec.h"
#include "src/config/row_mode.h"
#include "src/config/table.h"

#define SPEC                                                                                       \
    RANGE(2, 1024), .has_form = partition_spec_is_valid,                                           \
        .form = "a list such as (day(redpanda.timestamp), bucket(16, id), region), of columns "    \
                "and of year, month, day, hour, bucket and truncate"
#define URL RANGE(8, 1023), .has_form = is_url, .form = "an http or https URL"
#define LAG RANGE(10, DECADE_MS)

static const char *const catalog_types[] = {"object_storage", "rest", NULL};
static const char *const catalog_logins[] = {"none", "bearer", "oauth2", "aws_sigv4", NULL};
static const char *const invalid_record_actions[] = {"dlq_table", "drop", NULL};

static bool is_printable(struct slice text)
{
    for (size_t place = 0; place < text.size; place++)
        if (text.data[place] <= ' ' || text.data[place] > '~')
            return false;
    return true;
}

static bool is_url(struct slice text)
{
    if (!is_printable(text) ||
        !(text_remove_prefix(&text, "http://") || text_remove_prefix(&text, "https://")))
        return false;
    return text_is_host(text_split_port(text_split(&text, '/'), &(uint16_t){0}));
}

static bool is_folder(struct slice text)
{
    while (!slice_is_null(text)) {
        const struct slice part = text_split(&text, '/');
        if (!text_is_plain_name(part) || part.data[0] == '.')
            return false;
    }
    return true;
}

static bool is_name_part(struct slice text)
{
    while (!slice_is_null(text)) {
        const struct slice part = text_split(&text, '~');
        if (part.size > 0 && (!text_is_plain_name(part) || memchr(part.data, '.', part.size)))
            return false;
    }
    return true;
}

#define NAME_PART RANGE(1, 16), .has_form = is_name_part, .form = "up to 16 letters, digits and _-~"

const struct property iceberg_properties[PROPERTY_COUNT] = {
    [PROPERTY_ICEBERG_ENABLED] =
        {
            CLUSTER("iceberg_enabled", TYPE_BOOLEAN),
            .help = "Topics with a `redpanda.iceberg.mode` are [also tables](iceberg.md). It needs "
                    "`cloud_storage_enabled`.",
        },
    [PROPERTY_ICEBERG_CATALOG_TYPE] =
        {
            CLUSTER("iceberg_catalog_type", TYPE_CHOICE),
            .choices = catalog_types,
            .help = "Whether the tables are listed in the bucket, or in a REST catalog.",
        },
    [PROPERTY_ICEBERG_CATALOG_BASE_LOCATION] =
        {
            CLUSTER("iceberg_catalog_base_location", TYPE_STRING),
            .default_string = "redpanda-iceberg-catalog",
            RANGE(1, 128),
            .has_form = is_folder,
            .form = "names of letters, digits and ._- with slashes between them",
            .help = "The bucket's folder for tables.",
        },
    [PROPERTY_ICEBERG_DEFAULT_CATALOG_NAMESPACE] =
        {
            CLUSTER("iceberg_default_catalog_namespace", TYPE_STRINGS),
            .default_string = "redpanda\0",
            RANGE(1, 128),
            .help = "The namespace of the tables, level by level.",
        },
    [PROPERTY_ICEBERG_DLQ_TABLE_SUFFIX] =
        {
            CLUSTER("iceberg_dlq_table_suffix", TYPE_STRING),
            .default_string = "~dlq",
            NAME_PART,
            .help = "Ends the name of a topic's dead-letter table.",
        },
    [PROPERTY_ICEBERG_TOPIC_NAME_DOT_REPLACEMENT] =
        {
            CLUSTER("iceberg_topic_name_dot_replacement", TYPE_STRING),
            .when_unset = "dots stay",
            NAME_PART,
            .help = "Stands in a table's name for each dot in its topic's.",
        },
    [PROPERTY_ICEBERG_CATALOG_COMMIT_INTERVAL_MS] =
        {
            CLUSTER("iceberg_catalog_commit_interval_ms", TYPE_INTEGER),
            DEFAULT(MINUTE_MS),
            LAG,
            .help = "The longest that written files wait for a commit. A topic's target lag may "
                    "make it shorter.",
        },
    [PROPERTY_ICEBERG_LATEST_SCHEMA_CACHE_TTL_MS] =
        {
            CLUSTER("iceberg_latest_schema_cache_ttl_ms", TYPE_INTEGER),
            DEFAULT(5 * MINUTE_MS),
            RANGE(0, DECADE_MS),
            .help = "While the registry cannot be read, `value_schema_latest` goes on for so long "
                    "with the last schema that it saw.",
        },
    [PROPERTY_ICEBERG_TARGET_LAG_MS] =
        {
            CLUSTER("iceberg_target_lag_ms", TYPE_INTEGER),
            DEFAULT(MINUTE_MS),
            LAG,
            .help = "The default of `redpanda.iceberg.target.lag.ms`.",
        },
    [PROPERTY_ICEBERG_DEFAULT_PARTITION_SPEC] =
        {
            CLUSTER("iceberg_default_partition_spec", TYPE_STRING),
            .default_string = "(hour(redpanda.timestamp))",
            SPEC,
            .help = "The default of `redpanda.iceberg.partition.spec`.",
        },
    [PROPERTY_ICEBERG_INVALID_RECORD_ACTION] =
        {
            CLUSTER("iceberg_invalid_record_action", TYPE_CHOICE),
            .choices = invalid_record_actions,
            .help = "The default of `redpanda.iceberg.invalid.record.action`.",
        },
    [PROPERTY_ICEBERG_DELETE] =
        {
            CLUSTER("iceberg_delete", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "The default of `redpanda.iceberg.delete`.",
        },
    [PROPERTY_WEIR_ICEBERG_SNAPSHOT_RETENTION_MS] =
        {
            CLUSTER("weir_iceberg_snapshot_retention_ms", TYPE_INTEGER),
            DEFAULT(DAY_MS),
            RANGE(0, DECADE_MS),
            .help = "A table's snapshots expire at this age, unless the table sets "
                    "`history.expire.max-snapshot-age-ms`.",
        },
    [PROPERTY_WEIR_ICEBERG_SNAPSHOTS_MAX] =
        {
            CLUSTER("weir_iceberg_snapshots_max", TYPE_INTEGER),
            DEFAULT(100),
            RANGE(2, 2000),
            .help = "Beyond so many the oldest expire at any age, which bounds a table's metadata.",
        },
    [PROPERTY_ICEBERG_REST_CATALOG_ENDPOINT] =
        {
            CLUSTER("iceberg_rest_catalog_endpoint", TYPE_STRING),
            .when_unset = "none",
            URL,
            .help = "Where the REST catalog is.",
        },
    [PROPERTY_ICEBERG_REST_CATALOG_WAREHOUSE] =
        {
            CLUSTER("iceberg_rest_catalog_warehouse", TYPE_STRING),
            .when_unset = "the catalog's own choice",
            PATH,
            .help = "The warehouse to ask the catalog for.",
        },
    [PROPERTY_ICEBERG_REST_CATALOG_TRUST_FILE] =
        {
            CLUSTER("iceberg_rest_catalog_trust_file", TYPE_STRING),
            .when_unset = "the system's certificates",
            PATH,
            .help = "The certificates, in PEM, that vouch for the catalog and its token server.",
        },
    [PROPERTY_ICEBERG_REST_CATALOG_AUTHENTICATION_MODE] =
        {
            CLUSTER("iceberg_rest_catalog_authentication_mode", TYPE_CHOICE),
            .choices = catalog_logins,
            .help =
                "How to log in to the catalog. `aws_sigv4` signs with the bucket's credentials.",
        },
    [PROPERTY_ICEBERG_REST_CATALOG_TOKEN] =
        {
            CLUSTER("iceberg_rest_catalog_token", TYPE_STRING),
            .when_unset = "none",
            RANGE(1, 8192),
            .has_form = is_printable,
            .form = "ASCII without spaces",
            .is_secret = true,
            .help = "The token for `bearer`.",
        },
    [PROPERTY_ICEBERG_REST_CATALOG_CLIENT_ID] =
        {
            CLUSTER("iceberg_rest_catalog_client_id", TYPE_STRING),
            .when_unset = "none",
            PATH,
            .help = "The client for `oauth2`.",
        },
    [PROPERTY_ICEBERG_REST_CATALOG_CLIENT_SECRET] =
        {
            CLUSTER("iceberg_rest_catalog_client_secret", TYPE_STRING),
            .when_unset = "none",
            PATH,
            .is_secret = true,
            .help = "That client's secret.",
        },
    [PROPERTY_ICEBERG_REST_CATALOG_OAUTH2_SERVER_URI] =
        {
            CLUSTER("iceberg_rest_catalog_oauth2_server_uri", TYPE_STRING),
            .when_unset = "the catalog's `/v1/oauth/tokens`",
            URL,
            .help = "Where `oauth2` gets its tokens.",
        },
    [PROPERTY_ICEBERG_REST_CATALOG_OAUTH2_SCOPE] =
        {
            CLUSTER("iceberg_rest_catalog_oauth2_scope", TYPE_STRING),
            .default_string = "PRINCIPAL_ROLE:ALL",
            PATH,
            .help = "The scope that it asks for.",
        },
    [PROPERTY_ICEBERG_REST_CATALOG_AWS_REGION] =
        {
            CLUSTER("iceberg_rest_catalog_aws_region", TYPE_STRING),
            .when_unset = "the bucket's",
            HOST_PART,
            .help = "The region that `aws_sigv4` signs for.",
        },
    [PROPERTY_ICEBERG_REST_CATALOG_AWS_SERVICE_NAME] =
        {
            CLUSTER("iceberg_rest_catalog_aws_service_name", TYPE_STRING),
            .default_string = "glue",
            HOST_PART,
            .help = "The service that it signs for.",
        },
    [TOPIC_ICEBERG_MODE] =
        {
            TOPIC("redpanda.iceberg.mode", TYPE_STRING, PROPERTY_NONE),
            .default_string = "disabled",
            RANGE(1, 2048),
            .has_form = row_mode_is_valid,
            .form = "disabled, key_value, value_schema_id_prefix, "
                    "value_schema_latest[:subject=S,protobuf_name=N], or sections such as "
                    "key:mode=string;value:mode=schema_id_prefix",
            .help = "How its records become [a table's rows](iceberg.md).",
        },
    [TOPIC_ICEBERG_TARGET_LAG_MS] =
        {
            TOPIC("redpanda.iceberg.target.lag.ms", TYPE_INTEGER, PROPERTY_ICEBERG_TARGET_LAG_MS),
            LAG,
            .help = "How soon a record should be in the table. Less makes smaller files.",
        },
    [TOPIC_ICEBERG_PARTITION_SPEC] =
        {
            TOPIC("redpanda.iceberg.partition.spec", TYPE_STRING,
                  PROPERTY_ICEBERG_DEFAULT_PARTITION_SPEC),
            SPEC,
            .help = "How the table is partitioned. A change holds for the files that follow.",
        },
    [TOPIC_ICEBERG_INVALID_RECORD_ACTION] =
        {
            TOPIC("redpanda.iceberg.invalid.record.action", TYPE_CHOICE,
                  PROPERTY_ICEBERG_INVALID_RECORD_ACTION),
            .choices = invalid_record_actions,
            .help = "What becomes of a record that does not fit its schema.",
        },
    [TOPIC_ICEBERG_DELETE] =
        {
            TOPIC("redpanda.iceberg.delete", TYPE_BOOLEAN, PROPERTY_ICEBERG_DELETE),
            .help = "Deleting the topic drops its tables, and deletes their files.",
        },
    [TOPIC_ICEBERG_BACKFILL] =
        {
            TOPIC("weir.iceberg.backfill", TYPE_BOOLEAN, PROPERTY_NONE),
            .help = "The table also gets what the topic held when its mode was first turned on.",
        },
    [TOPIC_SCHEMA_REGISTRY_CONTEXT] =
        {
            TOPIC("redpanda.schema.registry.context", TYPE_STRING, PROPERTY_NONE),
            .default_string = ".",
            HOST_PART,
            .help = "The registry's context in which the table's schemas are looked up.",
        },
};

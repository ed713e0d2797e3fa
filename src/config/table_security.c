/* The cluster's properties of TLS, logins, rights and the audit log. */
#include "src/config/table.h"

static const char *const tls_versions[] = {"v1.2", "v1.3", NULL};
static const char *const sasl_choices[] = {"SCRAM", "PLAIN", "GSSAPI", "OAUTHBEARER", NULL};
static const char *const http_choices[] = {"BASIC", "OIDC", NULL};
static const char *const token_algorithms[] = {"RS256", "RS384", "RS512", "PS256", "PS384",
                                               "PS512", "ES256", "ES384", "ES512", NULL};
static const char *const nested_group_behaviors[] = {"none", "suffix", NULL};
static const char *const audit_types[] = {"management", "produce",         "consume",
                                          "describe",   "heartbeat",       "authenticate",
                                          "admin",      "schema_registry", NULL};
static const char *const audit_policies[] = {"reject", "permit", NULL};

const struct property security_properties[PROPERTY_COUNT] = {
    [PROPERTY_TLS_MIN_VERSION] =
        {
            CLUSTER("tls_min_version", TYPE_CHOICE),
            .choices = tls_versions,
            .help = "The oldest TLS that a new connection may use.",
        },
    [PROPERTY_ENABLE_SASL] =
        {
            CLUSTER("enable_sasl", TYPE_BOOLEAN),
            .help = "Whether a Kafka listener that names no authentication_method asks for SASL.",
        },
    [PROPERTY_KAFKA_ENABLE_AUTHORIZATION] =
        {
            CLUSTER("kafka_enable_authorization", TYPE_BOOLEAN),
            .when_unset = "on with enable_sasl, and on listeners that authenticate",
            .help = "Whether ACLs are enforced on the Kafka API.",
        },
    [PROPERTY_SCHEMA_REGISTRY_ENABLE_AUTHORIZATION] =
        {
            CLUSTER("schema_registry_enable_authorization", TYPE_BOOLEAN),
            .when_unset = "on for listeners that ask for a login",
            .help = "Whether ACLs are enforced on subjects and the registry.",
        },
    [PROPERTY_SUPERUSERS] =
        {
            CLUSTER("superusers", TYPE_STRINGS),
            LIST,
            .help = "The users whom no ACL binds, and who may use all of the admin API.",
        },
    [PROPERTY_SASL_MECHANISMS] =
        {
            CLUSTER("sasl_mechanisms", TYPE_CHOICES),
            .choices = sasl_choices,
            DEFAULT(SASL_CHOICE_SCRAM),
            .help = "How clients may log in. PLAIN checks the SCRAM credentials, and needs SCRAM "
                    "beside it.",
        },
    [PROPERTY_KAFKA_SASL_MAX_REAUTH_MS] =
        {
            CLUSTER("kafka_sasl_max_reauth_ms", TYPE_INTEGER),
            RANGE(1000, DECADE_MS),
            .when_unset = "only when its token or ticket expires",
            .help = "How soon a SASL connection must log in again.",
        },
    [PROPERTY_WEIR_LOGIN_TIMEOUT_MS] =
        {
            CLUSTER("weir_login_timeout_ms", TYPE_INTEGER),
            DEFAULT(10000),
            RANGE(100, 10 * MINUTE_MS),
            .help = "How long a new Kafka connection has for its TLS handshake and its login.",
        },
    [PROPERTY_KAFKA_MTLS_PRINCIPAL_MAPPING_RULES] =
        {
            CLUSTER("kafka_mtls_principal_mapping_rules", TYPE_STRINGS),
            LIST,
            .default_string = "DEFAULT\0",
            .help = "Rules that make a user's name of a certificate's subject, as in Kafka's "
                    "ssl.principal.mapping.rules.",
        },
    [PROPERTY_ADMIN_API_REQUIRE_AUTH] =
        {
            CLUSTER("admin_api_require_auth", TYPE_BOOLEAN),
            .help = "Whether the admin API asks who calls.",
        },
    [PROPERTY_HTTP_AUTHENTICATION] =
        {
            CLUSTER("http_authentication", TYPE_CHOICES),
            .choices = http_choices,
            DEFAULT(HTTP_CHOICE_BASIC),
            .help = "How callers of the HTTP APIs may log in: by a SCRAM user's password, or by a "
                    "bearer token.",
        },
    [PROPERTY_SASL_KERBEROS_CONFIG] =
        {
            CLUSTER("sasl_kerberos_config", TYPE_STRING),
            PATH,
            .default_string = "/etc/krb5.conf",
            .help = "The Kerberos configuration, on every node.",
        },
    [PROPERTY_SASL_KERBEROS_KEYTAB] =
        {
            CLUSTER("sasl_kerberos_keytab", TYPE_STRING),
            PATH,
            .default_string = "/var/lib/redpanda/redpanda.keytab",
            .help = "The keys of the service, on every node.",
        },
    [PROPERTY_SASL_KERBEROS_PRINCIPAL] =
        {
            CLUSTER("sasl_kerberos_principal", TYPE_STRING),
            RANGE(1, 255),
            .default_string = "redpanda",
            .help = "The first part of the service's principal, which clients give as its service "
                    "name.",
        },
    [PROPERTY_SASL_KERBEROS_PRINCIPAL_MAPPING] =
        {
            CLUSTER("sasl_kerberos_principal_mapping", TYPE_STRINGS),
            LIST,
            .default_string = "DEFAULT\0",
            .help = "Rules that make a user's name of a Kerberos principal, as in auth_to_local.",
        },
    [PROPERTY_OIDC_DISCOVERY_URL] =
        {
            CLUSTER("oidc_discovery_url", TYPE_STRING),
            RANGE(1, 2048),
            .when_unset = "none",
            .help = "The identity provider's OpenID configuration. It is https, or http on "
                    "loopback.",
        },
    [PROPERTY_WEIR_OIDC_TRUST_FILE] =
        {
            CLUSTER("weir_oidc_trust_file", TYPE_STRING),
            PATH,
            .when_unset = "the system's",
            .help = "Certificates in PEM that vouch for the identity provider.",
        },
    [PROPERTY_WEIR_OIDC_ALGORITHMS] =
        {
            CLUSTER("weir_oidc_algorithms", TYPE_CHOICES),
            .choices = token_algorithms,
            DEFAULT(1 << TOKEN_RS256 | 1 << TOKEN_ES256),
            .help = "The signatures that a token may have.",
        },
    [PROPERTY_OIDC_TOKEN_AUDIENCE] =
        {
            CLUSTER("oidc_token_audience", TYPE_STRING),
            RANGE(1, 2048),
            .default_string = "redpanda",
            .help = "What a token's aud claim must hold.",
        },
    [PROPERTY_OIDC_PRINCIPAL_MAPPING] =
        {
            CLUSTER("oidc_principal_mapping", TYPE_STRING),
            RANGE(1, 2048),
            .default_string = "$.sub",
            .help = "The claim that names the user. /PATTERN/REPLACEMENT/ may follow, and then L "
                    "or U.",
        },
    [PROPERTY_OIDC_GROUP_CLAIM_PATH] =
        {
            CLUSTER("oidc_group_claim_path", TYPE_STRING),
            RANGE(1, 2048),
            .default_string = "$.groups",
            .help = "The claim that lists the user's groups.",
        },
    [PROPERTY_NESTED_GROUP_BEHAVIOR] =
        {
            CLUSTER("nested_group_behavior", TYPE_CHOICE),
            .choices = nested_group_behaviors,
            .help = "With suffix, a group such as /eng/data counts as data.",
        },
    [PROPERTY_OIDC_KEYS_REFRESH_INTERVAL] =
        {
            CLUSTER("oidc_keys_refresh_interval", TYPE_INTEGER),
            DEFAULT(3600),
            RANGE(1, 365 * 86400),
            .help = "Seconds between readings of the provider's keys.",
        },
    [PROPERTY_OIDC_CLOCK_SKEW_TOLERANCE] =
        {
            CLUSTER("oidc_clock_skew_tolerance", TYPE_INTEGER),
            DEFAULT(0),
            RANGE(0, 86400),
            .help = "Seconds by which a token's times may be off.",
        },
    [PROPERTY_WEIR_CONSOLE_ENABLED] =
        {
            CLUSTER("weir_console_enabled", TYPE_BOOLEAN),
            DEFAULT(true),
            .help = "The admin port serves the [console](console.md).",
        },
    [PROPERTY_WEIR_CONSOLE_SESSION_MS] =
        {
            CLUSTER("weir_console_session_ms", TYPE_INTEGER),
            DEFAULT(30 * 60 * 1000),
            RANGE(1000, 12 * 3600 * 1000),
            .help = "How long a sign-in to the console lasts.",
        },
    [PROPERTY_WEIR_CONSOLE_OIDC_CLIENT_ID] =
        {
            CLUSTER("weir_console_oidc_client_id", TYPE_STRING),
            RANGE(1, 512),
            .when_unset = "no single sign-on",
            .help = "The console's client at the identity provider.",
        },
    [PROPERTY_WEIR_CONSOLE_OIDC_CLIENT_SECRET] =
        {
            CLUSTER("weir_console_oidc_client_secret", TYPE_STRING),
            RANGE(1, 1024),
            .is_secret = true,
            .when_unset = "a public client",
            .help = "That client's secret.",
        },
    [PROPERTY_WEIR_CONSOLE_OIDC_SCOPE] =
        {
            CLUSTER("weir_console_oidc_scope", TYPE_STRING),
            RANGE(1, 1024),
            .when_unset = "`openid`",
            .help = "The scopes that it asks for beside openid, with spaces between them.",
        },
    [PROPERTY_WEIR_CONSOLE_HOSTS] =
        {
            CLUSTER("weir_console_hosts", TYPE_STRINGS),
            LIST,
            .help = "Further host names under which a browser may use the admin port without a "
                    "login, beside addresses, localhost and the brokers' own names.",
        },
    [PROPERTY_AUDIT_ENABLED] =
        {
            CLUSTER("audit_enabled", TYPE_BOOLEAN),
            .help = "Whether events go to _redpanda.audit_log.",
        },
    [PROPERTY_AUDIT_ENABLED_EVENT_TYPES] =
        {
            CLUSTER("audit_enabled_event_types", TYPE_CHOICES),
            .choices = audit_types,
            DEFAULT(1 << AUDIT_MANAGEMENT | 1 << AUDIT_AUTHENTICATE | 1 << AUDIT_ADMIN),
            .help = "Which events do.",
        },
    [PROPERTY_AUDIT_LOG_NUM_PARTITIONS] =
        {
            CLUSTER("audit_log_num_partitions", TYPE_INTEGER),
            DEFAULT(12),
            RANGE(1, 1000),
            .help = "Of the audit log, when it is created.",
        },
    [PROPERTY_AUDIT_LOG_REPLICATION_FACTOR] =
        {
            CLUSTER("audit_log_replication_factor", TYPE_INTEGER),
            RANGE(1, 31),
            .when_unset = "3, or 1 with fewer brokers",
            .help = "Of the audit log, when it is created.",
        },
    [PROPERTY_WEIR_AUDIT_LOG_RETENTION_MS] =
        {
            CLUSTER("weir_audit_log_retention_ms", TYPE_INTEGER),
            DEFAULT(7 * DAY_MS),
            UNLIMITED_OR_FROM(DAY_MS),
            .help = "How long the audit log keeps an event. Its topic properties cannot be "
                    "changed.",
        },
    [PROPERTY_AUDIT_EXCLUDED_TOPICS] =
        {
            CLUSTER("audit_excluded_topics", TYPE_STRINGS),
            LIST,
            .help = "Topics whose use is not audited.",
        },
    [PROPERTY_AUDIT_EXCLUDED_PRINCIPALS] =
        {
            CLUSTER("audit_excluded_principals", TYPE_STRINGS),
            LIST,
            .help = "Users who are not audited, with or without User: in front.",
        },
    [PROPERTY_AUDIT_FAILURE_POLICY] =
        {
            CLUSTER("audit_failure_policy", TYPE_CHOICE),
            .choices = audit_policies,
            .help = "What becomes of a request whose event finds the queue full.",
        },
    [PROPERTY_AUDIT_QUEUE_DRAIN_INTERVAL_MS] =
        {
            CLUSTER("audit_queue_drain_interval_ms", TYPE_INTEGER),
            DEFAULT(500),
            RANGE(10, HOUR_MS),
            .help = "How long events gather, and equal ones merge, before they are written.",
        },
    [PROPERTY_AUDIT_QUEUE_MAX_BUFFER_SIZE_PER_SHARD] =
        {
            CLUSTER("audit_queue_max_buffer_size_per_shard", TYPE_SIZE),
            DEFAULT(MIB),
            RANGE(4 * KIB, GIB),
            .help = "Of events that are not yet written.",
        },
};

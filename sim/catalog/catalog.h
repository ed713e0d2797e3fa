/* The Iceberg tables of a simulated cluster, seen from outside: a fake REST catalog, or else the
 * catalog in the fake bucket. It is written from the specifications, and shares no logic with the
 * broker. A request that no catalog would accept ends the run.
 *
 * In both kinds the namespace is the default one, all files lie under TABLES_PREFIX, and a commit
 * shows as a new *.metadata.json object, at which moment sim_catalog_metadata gives it. Among the
 * objects there only version-hint.text is meant to change, but a metadata file that is no longer
 * the latest may come back with other bytes. The bucket's catalog needs `s3.conditions` other than
 * CONDITIONS_IGNORED.
 *
 * The protocol has no way to fence a late drop or creation of a table. So the fake ignores one that
 * a drop of the same name has overtaken. */
#pragma once

#include "sim/bucket/s3.h"
#include "src/base/json.h"

#define TABLES_PREFIX "redpanda-iceberg-catalog/"
/* The names of the other writer's data files begin with this. They hold no Parquet. */
#define STRANGER_NAME "stranger-"

enum catalog_quirk {
    CATALOG_BUSY,
    CATALOG_INTERNAL_ERROR, /* before or after the request has had its effect */
    CATALOG_CONFLICT,
    CATALOG_LOST_REPLY,
    CATALOG_LATE_LANDING,
    CATALOG_SILENCE,
    CATALOG_SLOWNESS,
    CATALOG_CUT_BODY,
    CATALOG_REVOKED_TOKENS,
    CATALOG_QUIRK_COUNT,
};

/* A name that a table has had. */
struct catalog_entry {
    struct slice name;
    json_t *metadata; /* NULL while there is no such table */
    struct slice metadata_uri;
    int64_t version;
    int64_t dropped_at;
};

struct sim_catalog {
    struct sim_world *world;
    bool is_rest;
    uint64_t stranger_count; /* of the other writer's commits */

    /* The rest is this package's. */
    struct sim_http_server server;
    struct s3 *s3;
    enum {
        LOGIN_OPEN,
        LOGIN_BEARER,
        LOGIN_OAUTH2
    } login;
    enum {
        LOCATION_BY_NAME,
        LOCATION_UNIQUE,
        LOCATION_GIVEN
    } locations;
    bool has_prefix;
    bool renumbers_columns;
    bool deletes_versions;
    bool has_namespace;
    int64_t token_lifetime;
    VECTOR(int64_t) token_expiries;
    int64_t latency;
    uint32_t odds[CATALOG_QUIRK_COUNT]; /* one time in so many; never when 0 */
    VECTOR(struct outage) outages;
    struct list exchanges;
    VECTOR(struct catalog_entry *) entries;
};

/* service.c, in the order of their use. */
/* On zeroed memory. Draws its login and its ways. */
void sim_catalog_init(struct sim_catalog *catalog, struct sim_world *world, bool is_rest);

struct catalog_setting {
    const char *name; /* of a cluster property; NULL after the last */
    const char *value;
};

/* What leads a broker to it, beside the bucket's properties and iceberg_enabled. */
const struct catalog_setting *sim_catalog_settings(const struct sim_catalog *catalog);
/* After s3_start, since it takes the world's requests and passes the bucket's on. */
void sim_catalog_start(struct sim_catalog *catalog, struct s3 *s3, bool has_faults);
void sim_catalog_begin_outage(struct sim_catalog *catalog, struct outage outage);
/* No request that comes from now on meets a fault. */
void sim_catalog_heal(struct sim_catalog *catalog);
/* Whether a write that its sender has given up on may yet land. */
bool sim_catalog_has_stragglers(const struct sim_catalog *catalog);
/* After the world. Accepts zeroed memory. */
void sim_catalog_free(struct sim_catalog *catalog);

/* entries.c */
/* The table's latest, or NULL where there is none. It lasts until the next call on the catalog or
 * the next event. A table that is being dropped has the property weir.dropped. */
json_t *sim_catalog_metadata(struct sim_catalog *catalog, const char *name);

/* stranger.c */
enum stranger_deed {
    STRANGER_APPENDS, /* a snapshot with one more file */
    STRANGER_EXPIRES, /* some of the oldest snapshots, and deletes their lists */
    STRANGER_TAGS,    /* the current snapshot, or takes its tag away */
    STRANGER_SETS_PROPERTY,
    STRANGER_DEED_COUNT,
};

/* Commits at once, as another engine would. It leaves a table alone that has no snapshot, or is
 * being dropped. */
void sim_catalog_meddle(struct sim_catalog *catalog, const char *name, enum stranger_deed deed);

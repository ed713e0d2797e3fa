/* What the files of this package share. They run with the simulator's own memory. */
#pragma once

#include "sim/catalog/avro_file.h"
#include "sim/catalog/catalog.h"

#define CATALOG_HOST "catalog.test"
#define CATALOG_TOKEN "token-of-no-value"
#define CATALOG_CLIENT "broker"
#define CATALOG_SECRET "secret-of-no-value"
#define CATALOG_WAREHOUSE "lake"

static inline int64_t catalog_roll(const struct sim_catalog *catalog, int64_t least, int64_t most)
{
    return random_between(sim_random(catalog->world), least, most);
}

static inline int64_t catalog_time_ms(const struct sim_catalog *catalog)
{
    return WORLD_EPOCH_MS + sim_now(catalog->world) / MILLISECOND;
}

struct catalog_reply {
    int status;
    struct writer body;
};

/* service.c */
bool catalog_draw_quirk(struct sim_catalog *catalog, enum catalog_quirk quirk);

/* api.c */
void catalog_carry_out(struct sim_catalog *catalog, const struct sim_http_call *http,
                       int64_t sent_at, struct catalog_reply *reply);
/* Replaces the status and the body. */
void catalog_refuse(struct catalog_reply *reply, int status, const char *type);

/* entries.c */
/* Up to date, and never NULL. */
struct catalog_entry *catalog_entry_of(struct sim_catalog *catalog, struct slice name);
/* Takes `metadata` as the next version. */
void catalog_publish(struct sim_catalog *catalog, struct catalog_entry *entry, json_t *metadata);

/* rules.c */
json_t *catalog_first_metadata(struct sim_catalog *catalog, const json_t *request,
                               const char *location);
bool catalog_requirements_hold(const struct sim_catalog *catalog, const json_t *metadata,
                               const json_t *requirements);
/* NULL where a snapshot's sequence number is taken. */
json_t *catalog_next_metadata(const struct sim_catalog *catalog, const json_t *metadata,
                              const json_t *updates);

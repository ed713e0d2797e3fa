/* One cluster with its clients, faults and checkers, and the stages that a run takes it through. */
#pragma once

#include "sim/audit.h"
#include "sim/checkers/lake.h"
#include "sim/outcasts.h"

struct site {
    struct sim_world *world;
    struct site *peer; /* the other cluster, or NULL */
    struct workload workload;
    struct nodes nodes;
    struct faults faults;
    struct outcasts outcasts;
    struct audit audit;
    struct s3 bucket;
    struct archives archives;
    struct sim_catalog catalog;
    struct lake lake;
    int64_t dropped_count;
};

/* For a zeroed one. */
void site_init(struct site *site, struct sim_world *world, const struct workload_kind *kind);
void site_start(struct site *site);
/* After the world. */
void site_free(struct site *site);

void site_run_for(struct site *site, int64_t duration);
/* `check` fails, and says why, until the stage is over. */
void site_await(struct site *site, const char *stage,
                enum status (*check)(struct site *site, struct error *error));
void site_await_clients(struct site *site, const char *stage);

/* The stages, in their order. The first leaves only outcasts harmed. */
void site_heal(struct site *site);
void site_work_with_quorum(struct site *site);
void site_read_back(struct site *site);
void site_converge(struct site *site);
void site_stop(struct site *site);

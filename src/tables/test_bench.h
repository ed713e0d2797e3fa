/* A client of tables, on the object store's rig. */
#pragma once

#include "src/objstore/test_rig.h"
#include "src/tables/internal.h"

#define BENCH_FOLDER "redpanda-iceberg-catalog/redpanda/t~dlq/"

struct bench {
    struct rig rig;
    struct tables *tables;
    struct table *table; /* t~dlq, as it was last loaded */
    int64_t file_count;  /* that it has tried to append */
};

/* The bucket is a directory of that name. */
void bench_open(struct bench *bench, struct fiber *fiber, const char *directory);
#define OPEN_BENCH(bench)                                                                          \
    struct bench bench;                                                                            \
    bench_open(&(bench), fiber, __func__)
void bench_close(struct bench *bench);
/* Takes a cluster property's whole name. */
void bench_set(struct bench *bench, const char *name, const char *value);

/* With the columns `id`, of that kind, and `name`. */
enum status bench_prepare(struct bench *bench, enum column_kind id_kind, const char *spec);
enum status bench_load(struct bench *bench);
/* Takes the table that the bench holds. */
struct table *bench_take(struct bench *bench);
/* One file of ten rows, whose partition values are all its number, and the property "progress". */
enum status bench_append(struct bench *bench, const struct table *base);
/* Appends and loads, so many times. */
void bench_advance(struct bench *bench, size_t count);
/* Commits those updates, in JSON with single quotes, as another writer, and loads. */
void bench_update(struct bench *bench, const char *updates);

/* Of the objects whose keys go on from the table's folder with `prefix`. */
size_t bench_count(struct bench *bench, const char *prefix);
size_t bench_count_avro(struct bench *bench);
/* Fails unless every file of every snapshot is there. Gives how many manifests and lists those are,
 * and the current snapshot's manifests. */
size_t bench_walk(struct bench *bench, struct manifest_list *current);

/* With double quotes for single ones. It lies in the arena. */
const char *requoted(struct arena *arena, const char *text);

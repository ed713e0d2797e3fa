/* The metrics of the Iceberg tables that this broker's leaders feed. */
#include <stdio.h>

#include "src/admin/iceberg_tables.h"
#include "src/cluster/table_mode.h"
#include "src/iceberg/iceberg.h"

enum gauge {
    GAUGE_TRANSLATION_LAG,
    GAUGE_COMMIT_LAG,
    GAUGE_LAG_SECONDS,
    GAUGE_PAUSED,
    GAUGE_COUNT,
};

struct feed_reading {
    struct place place;
    bool is_known;
    double gauges[GAUGE_COUNT];
};

struct survey {
    struct call *call;
    struct iceberg_counts counts;
    VECTOR(struct feed_reading) feeds;
};

static void add_counts(struct iceberg_counts *sum, struct iceberg_counts part)
{
    sum->rows += part.rows;
    sum->invalid_records += part.invalid_records;
    sum->files += part.files;
    sum->dead_letter_files += part.dead_letter_files;
    sum->file_bytes += part.file_bytes;
    sum->commits += part.commits;
    sum->failures += part.failures;
}

static void read_shard(struct fiber *fiber, void *argument)
{
    struct survey *survey = argument;
    const struct services *services = survey->call->services->shards[fiber_shard(fiber)->index];
    add_counts(&survey->counts, iceberg_counts(services->iceberg));
    VECTOR_FOR_EACH (feed, &survey->feeds) {
        fiber_yield_if_due(fiber);
        const struct partition *partition =
            cluster_partition(services->cluster, feed->place.assignment->group);
        if (partition == NULL)
            continue;
        const struct feed_status status = iceberg_status(services->iceberg, partition);
        *feed = (struct feed_reading){
            feed->place,
            status.is_known,
            {(double)feed_translation_lag(&status), (double)feed_commit_lag(&status),
             (double)status.lag_ms / 1000, status.trouble.message[0] != '\0'}};
    }
}

static void describe_counts(struct exposition *exposition, const struct iceberg_counts *counts)
{
    const struct {
        const char *name;
        const char *help;
        uint64_t value;
    } counters[] = {
        {"iceberg_translation_parquet_rows_added", "Written to files.", counts->rows},
        {"iceberg_translation_invalid_records", "That could not become rows.",
         counts->invalid_records},
        {"iceberg_translation_files_created", "Of rows.", counts->files},
        {"iceberg_translation_dlq_files_created", "Of dead letters.", counts->dead_letter_files},
        {"iceberg_translation_parquet_bytes_added", "Of both kinds of file.", counts->file_bytes},
        {"iceberg_commits", "To the tables of rows.", counts->commits},
        {"iceberg_failures", "Of translations and commits, which are then tried again.",
         counts->failures},
    };
    for (size_t number = 0; number < ARRAY_COUNT(counters); number++) {
        exposition_begin(exposition, counters[number].name, METRIC_COUNTER, counters[number].help);
        exposition_add(exposition, NULL, (double)counters[number].value);
    }
}

static void describe_gauge(const struct survey *survey, struct exposition *exposition,
                           enum gauge gauge)
{
    static const char *const texts[GAUGE_COUNT][2] = {
        {"iceberg_pending_translation_lag", "Offsets that are in no file yet."},
        {"iceberg_pending_commit_lag", "Offsets that are in files, and not yet in the table."},
        {"iceberg_lag_seconds", "How long this leader has known of a record that the table lacks."},
        {"iceberg_paused", "1 while the table cannot be written. The health overview says why."},
    };
    exposition_begin(exposition, texts[gauge][0], METRIC_GAUGE, texts[gauge][1]);
    VECTOR_FOR_EACH (feed, &survey->feeds) {
        char digits[16];
        (void)snprintf(digits, sizeof digits, "%d", feed->place.index);
        if (feed->is_known)
            exposition_add(exposition,
                           LABELS({"redpanda_namespace", SLICE_LITERAL("kafka")},
                                  {"redpanda_topic", feed->place.topic->name},
                                  {"redpanda_partition", slice_from_string(digits)}),
                           feed->gauges[gauge]);
        fiber_yield_if_due(survey->call->fiber);
    }
}

void describe_tables(struct call *call, struct exposition *exposition)
{
    if (!tables_are_enabled(call->image))
        return;
    struct survey survey = {call};
    for (struct place place = {0}; call_next_place(call, &place);)
        if (assignment_find(place.assignment, call->cluster->node_id) != NULL &&
            topic_has_table(place.topic))
            VECTOR_PUSH(&survey.feeds, (struct feed_reading){place});
    for (uint32_t index = 0; index < call->cluster->shard->count; index++)
        fiber_call(call->fiber, index, read_shard, &survey);
    describe_counts(exposition, &survey.counts);
    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        describe_gauge(&survey, exposition, gauge);
    VECTOR_FREE(&survey.feeds);
}

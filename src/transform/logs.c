/* What guests print goes to TRANSFORM_LOGS_TOPIC, in OpenTelemetry's JSON and under the transform's
 * name as its key. A log never holds a transform up: what does not fit or cannot be written is
 * dropped. */
#include "src/base/json.h"
#include "src/transform/internal.h"

#define WRITE_PATIENCE (5 * SECOND)

enum {
    WAITING_MAX_SIZE = 256 << 10,
    SEVERITY_INFO = 9,
    SEVERITY_WARN = 13,
};

static void write_batch(struct fiber *fiber, struct transforms *transforms)
{
    AUTO(writer_free) struct writer batch = {0};
    batch_builder_finish(&transforms->lines, &batch);
    struct retry retry = retry_make(transforms->shard, WRITE_PATIENCE);
    enum kafka_error outcome = KAFKA_NONE;
    do
        outcome = append_own(fiber, transforms->cluster, SLICE_LITERAL(TRANSFORM_LOGS_TOPIC),
                             writer_slice(&batch), &(int64_t){0});
    while (!transforms->is_finishing && retry_after(fiber, &retry, outcome));
    if (outcome != KAFKA_NONE && !transforms->is_finishing)
        shard_log(transforms->shard, LOG_WARN, "transform",
                  "cannot write to " TRANSFORM_LOGS_TOPIC ": %s", kafka_error_name(outcome));
}

static void write_all(struct fiber *fiber, void *argument)
{
    struct transforms *transforms = argument;
    while (transforms->lines.records.size > 0) {
        const int64_t due =
            transforms->shard->now +
            MILLISECOND * config_integer(transforms->cluster->image->config,
                                         PROPERTY_DATA_TRANSFORMS_LOGGING_FLUSH_INTERVAL_MS);
        while (!transforms->is_finishing && transforms->shard->now < due)
            condition_wait_until(fiber, &transforms->finishing, due);
        write_batch(fiber, transforms);
    }
    transforms->is_writing_lines = false;
}

void logs_add(struct runner *runner, bool is_warning, struct slice line)
{
    struct transforms *transforms = runner->transforms;
    if (transforms->lines.records.size >= WAITING_MAX_SIZE) {
        runner->readings.dropped_lines++;
        return;
    }
    const struct slice name = runner->transform->name;
    const int64_t now_ms = shard_wall_time_ms(transforms->shard);
    AUTO(writer_free) struct writer text = {0};
    json_write(&text,
               json_pack("{s{so} sI si s[{ss s{so}} {ss s{si}}]}", "body", "stringValue",
                         json_text(line), "timeUnixNano", (json_int_t)now_ms * MILLISECOND,
                         "severityNumber", is_warning ? SEVERITY_WARN : SEVERITY_INFO, "attributes",
                         "key", "transform_name", "value", "stringValue", json_text(name), "key",
                         "node", "value", "intValue", transforms->cluster->node_id),
               JSON_COMPACT);
    batch_builder_add(&transforms->lines, now_ms, name, writer_slice(&text));
    if (!transforms->is_writing_lines)
        fiber_spawn(&transforms->scope, write_all, transforms);
    transforms->is_writing_lines = true;
}

void logs_warn(struct runner *runner, struct slice line)
{
    shard_log(runner->transforms->shard, LOG_WARN, "transform", "%.*s %.*s",
              SLICE_PRINT(runner->transform->name), SLICE_PRINT(line));
    logs_add(runner, true, line);
}

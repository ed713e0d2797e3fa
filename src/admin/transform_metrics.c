#include "src/admin/transforms.h"

#define NAME_LABEL(survey, number)                                                                 \
    {"function_name", (survey)->image->transforms.items[number]->name}

struct survey {
    const struct admin_services *services;
    const struct image *image;
    struct transform_readings *readings; /* of each transform */
};

static const struct {
    const char *name;
    enum metric_type type;
    size_t place;
    const char *help;
} families[] = {
#define PLACE(member) offsetof(struct transform_readings, member)
    {"transform_read_bytes", METRIC_COUNTER, PLACE(read_bytes),
     "Of the records that it was given."},
    {"transform_write_bytes", METRIC_COUNTER, PLACE(written_bytes),
     "Of the records that it wrote."},
    {"transform_failures", METRIC_COUNTER, PLACE(failures), "Errors after which it restarted."},
    {"transform_execution_errors", METRIC_COUNTER, PLACE(guest_errors),
     "Those of them that were its code's."},
    {"transform_dropped_log_lines", METRIC_COUNTER, PLACE(dropped_lines),
     "Lines that it printed too fast to be kept."},
    {"transform_processor_lag", METRIC_GAUGE, PLACE(lag),
     "Offsets that it has yet to deliver, of the partitions that this broker leads."},
    {"wasm_engine_memory_usage", METRIC_GAUGE, PLACE(memory_size),
     "Bytes of memory in its instances."},
};

static void read_shard(struct fiber *fiber, void *argument)
{
    const struct survey *survey = argument;
    const struct services *services = survey->services->shards[fiber_shard(fiber)->index];
    for (size_t number = 0; number < survey->image->transforms.count; number++)
        transforms_add_readings(services->transforms, survey->image->transforms.items[number]->id,
                                &survey->readings[number]);
}

void describe_transforms(struct call *call, struct exposition *exposition)
{
    const size_t count = call->image->transforms.count;
    if (count == 0)
        return;
    struct survey survey = {call->services, call->image,
                            ARENA_ARRAY(&call->arena, struct transform_readings, count)};
    for (uint32_t shard = 0; shard < call->cluster->shard->count; shard++)
        fiber_call(call->fiber, shard, read_shard, &survey);
    for (size_t family = 0; family < ARRAY_COUNT(families); family++) {
        exposition_begin(exposition, families[family].name, families[family].type,
                         families[family].help);
        for (size_t number = 0; number < count; number++) {
            uint64_t value = 0;
            memcpy(&value, (char *)&survey.readings[number] + families[family].place, sizeof value);
            exposition_add(exposition, LABELS(NAME_LABEL(&survey, number)), (double)value);
        }
    }
    exposition_begin(exposition, "transform_state", METRIC_GAUGE,
                     "The partitions that this broker leads, by how it does on them.");
    for (size_t number = 0; number < count; number++)
        for (int state = PROCESSOR_RUNNING; state < PROCESSOR_STATE_COUNT; state++)
            exposition_add(exposition,
                           LABELS(NAME_LABEL(&survey, number),
                                  {"state", slice_from_string(processor_state_names[state])}),
                           (double)survey.readings[number].states[state]);
    exposition_begin(exposition, "transform_execution_latency_sec", METRIC_HISTOGRAM,
                     "Of its code, for a batch.");
    for (size_t number = 0; number < count; number++) {
        exposition_add_latencies(exposition, LABELS(NAME_LABEL(&survey, number)),
                                 &survey.readings[number].batches);
        fiber_yield_if_due(call->fiber);
    }
}

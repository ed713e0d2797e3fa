#include "sim/script.h"

#include "sim/checkers/transforms.h"

/* Places in the guest's memory. */
enum {
    AT_COUNT = 0,
    AT_OFFSET = 8,
    AT_UNUSED = 16,
    AT_VECTOR = 24,
    AT_OPTIONS = 64,
    AT_INPUT = 512,
    AT_OUTPUT = 4096,
    MEMORY_SIZE = 12 << 10,
    LARGE_VALUE_SIZE = 4000,
};

enum step {
    STEP_HEADER,
    STEP_RECORD,
    STEP_WRITE,
    STEP_PRINT,
    STEP_LOOP,
};

struct wasm_instance {
    struct guest_call call;
    enum step step;
    int32_t records_left;
    struct script_input input;
    int32_t part;
    uint8_t memory[MEMORY_SIZE];
};

static enum status open_engine(const char *library, struct error *error)
{
    (void)library;
    (void)error;
    return STATUS_OK;
}

static enum status compile(struct slice bytes, const struct compile_limits *limits,
                           struct wasm_module **module, struct error *error)
{
    static struct wasm_module only = {MEMORY_SIZE};
    (void)limits;
    if (memcmp(bytes.data, bytes.data + 1, bytes.size - 1) != 0)
        return FAIL(error, STATUS_INVALID, "it is no script");
    *module = &only;
    return STATUS_OK;
}

static void module_destroy(struct wasm_module *module)
{
    (void)module;
}

static struct wasm_instance *instance_create(struct wasm_module *module, struct guest *guest,
                                             size_t memory_limit)
{
    CHECK(module->initial_memory <= memory_limit);
    struct wasm_instance *instance = NEW(struct wasm_instance);
    instance->call = (struct guest_call){guest, instance->memory, MEMORY_SIZE};
    return instance;
}

static bool one_in(const struct wasm_instance *instance, uint64_t odds)
{
    return random_one_in(&instance->call.guest->settings.random, odds);
}

/* False when it waits. */
static bool call(struct wasm_instance *instance, const char *module, const char *name,
                 const uint32_t arguments[static GUEST_ARGUMENTS_MAX])
{
    memcpy(instance->call.arguments, arguments, sizeof instance->call.arguments);
    const enum call_outcome outcome = host_function_call(
        host_function_find(slice_from_string(module), slice_from_string(name)), &instance->call);
    CHECK(outcome == CALL_WAITS || (outcome == CALL_RETURNS && instance->call.result >= 0));
    return outcome == CALL_RETURNS;
}

#define CALL(instance, module, name, ...)                                                          \
    call(instance, module, name, (const uint32_t[GUEST_ARGUMENTS_MAX]){__VA_ARGS__})

static bool read_header(struct wasm_instance *instance)
{
    if (!CALL(instance, "redpanda_transform", "read_batch_header", AT_UNUSED, AT_COUNT, AT_UNUSED,
              AT_UNUSED, AT_UNUSED, AT_UNUSED, AT_UNUSED, AT_UNUSED, AT_UNUSED, AT_UNUSED))
        return false;
    instance->records_left = (int32_t)load_le32(instance->memory + AT_COUNT);
    instance->step = one_in(instance, 1000) ? STEP_LOOP
                     : one_in(instance, 20) ? STEP_PRINT
                                            : STEP_RECORD;
    return true;
}

static bool print(struct wasm_instance *instance)
{
    static const char line[] = "a batch\n";
    memcpy(instance->memory + AT_OUTPUT, line, sizeof line);
    store_le32(instance->memory + AT_VECTOR, AT_OUTPUT);
    store_le32(instance->memory + AT_VECTOR + 4, sizeof line - 1);
    if (!CALL(instance, "wasi_snapshot_preview1", "fd_write", 1, AT_VECTOR, 1, AT_UNUSED))
        return false;
    instance->step = STEP_RECORD;
    return true;
}

static bool read_record(struct wasm_instance *instance)
{
    instance->step = instance->records_left-- > 0 ? STEP_WRITE : STEP_HEADER;
    if (instance->step == STEP_HEADER)
        return true;
    CHECK(CALL(instance, "redpanda_transform", "read_next_record", AT_UNUSED, AT_UNUSED, AT_OFFSET,
               AT_INPUT, AT_OUTPUT - AT_INPUT));
    struct record record;
    CHECK(payload_parse(slice_make(instance->memory + AT_INPUT, (size_t)instance->call.result),
                        &record));
    memcpy(&instance->input, record.value.data, sizeof instance->input);
    instance->part = 0;
    return true;
}

static uint32_t place(struct wasm_instance *instance, uint32_t address, struct writer *bytes)
{
    const size_t size = bytes->size;
    memcpy(instance->memory + address, bytes->data, size);
    bytes->size = 0;
    return (uint32_t)size;
}

static bool write_part(struct wasm_instance *instance)
{
    const struct script_input input = instance->input;
    if (instance->part == script_part_count(input.serial)) {
        instance->step = STEP_RECORD;
        return true;
    }
    const struct script_output output = {(int64_t)load_le64(instance->memory + AT_OFFSET),
                                         input.partition, instance->part};
    const size_t padding = script_part_count(input.serial) > 4 ? LARGE_VALUE_SIZE : 0;
    AUTO(writer_free) struct writer bytes = {0};
    write_zigzag(&bytes, -1);
    write_zigzag(&bytes, (int64_t)(sizeof output + padding));
    write_bytes(&bytes, SLICE_OF(output));
    memset(writer_extend(&bytes, padding), 0, padding);
    write_zigzag(&bytes, 0);
    const uint32_t size = place(instance, AT_OUTPUT, &bytes);
    /* A name ends with its number, whichever order the deploy has them in. */
    const struct slice *outputs = instance->call.guest->settings.outputs;
    const size_t first = outputs->data[outputs->size - 1] - '0';
    const struct slice topic = outputs[script_output_of(input.serial, instance->part) != first];
    write_u8(&bytes, 1);
    write_zigzag(&bytes, (int64_t)topic.size);
    write_bytes(&bytes, topic);
    if (!CALL(instance, "redpanda_transform", "write_record_with_options", AT_OUTPUT, size,
              AT_OPTIONS, place(instance, AT_OPTIONS, &bytes)))
        return false;
    instance->part++;
    return true;
}

static bool run(struct wasm_instance *instance)
{
    static bool (*const steps[])(struct wasm_instance *) = {[STEP_HEADER] = read_header,
                                                            [STEP_RECORD] = read_record,
                                                            [STEP_WRITE] = write_part,
                                                            [STEP_PRINT] = print};
    struct guest *guest = instance->call.guest;
    do {
        guest->need = NEEDS_TURN;
        if (instance->step == STEP_LOOP || one_in(instance, 30))
            return true;
        if (one_in(instance, 3000))
            return FAIL(&guest->failure, false, "the script trapped");
    } while (steps[instance->step](instance));
    return true;
}

static size_t memory_size(const struct wasm_instance *instance)
{
    return sizeof instance->memory;
}

static void instance_destroy(struct wasm_instance *instance)
{
    memory_free(instance);
}

const struct wasm_engine scripted_engine = {
    open_engine, compile, module_destroy, instance_create, run, memory_size, instance_destroy,
};

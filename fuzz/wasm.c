/* What a transform's author controls: its module, and its calls with all that they point to. */
#include "fuzz/wasm_input.h"
#include "src/base/check.h"
#include "src/transform/definition.h"
#include "src/wasm/outline.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    LINE_MAX_SIZE = 20,
    RECORD_MAX_SIZE = 300,
};

static void check_line(void *context, bool is_warning, struct slice line)
{
    (void)context;
    (void)is_warning;
    CHECK(line.size > 0 && line.size <= LINE_MAX_SIZE && !memchr(line.data, '\n', line.size));
}

/* Delivery relies on every payload being sound. */
static void drain(struct guest_output *output)
{
    size_t size = 0;
    for (size_t number = 0; number < GUEST_OUTPUTS_MAX; number++) {
        for (struct reader reader = reader_make(writer_slice(&output->payloads[number]));
             reader.left > 0;) {
            const struct slice payload = read_sized(&reader);
            struct record record;
            CHECK(number < 2 && payload.size <= RECORD_MAX_SIZE && payload_parse(payload, &record));
            while (record_headers_next(&record.headers, &(struct record_header){0}))
                continue;
            CHECK(record.headers.bytes.size == 0);
            size += payload.size;
        }
    }
    CHECK(size == output->size);
    guest_output_free(output);
}

static enum call_outcome finish(const struct host_function *function, struct guest_call *call,
                                const struct guest_batch *batch, struct guest_output *output)
{
    struct guest *guest = call->guest;
    for (enum call_outcome outcome;;) {
        if ((outcome = host_function_call(function, call)) != CALL_WAITS)
            return outcome;
        CHECK(!function->is_brief);
        if (guest->need == NEEDS_BATCH)
            guest_give(guest, batch, output);
        if (guest->need == NEEDS_ROOM)
            drain(output);
        if (guest->need != NEEDS_SCHEMA)
            continue;
        write_bytes(&guest->query.answer, slice_make("answer", (uint32_t)guest->query.number % 7));
        guest->query.is_answered = true;
    }
}

static void check_calls(struct reader reader)
{
    static const struct slice outputs[] = {SLICE_LITERAL("a"), SLICE_LITERAL("b")};
    AUTO(guest_free)
    struct guest guest =
        guest_make((struct guest_settings){SLICE_LITERAL("name"), SLICE_LITERAL("A=1\0B=\0"),
                                           outputs, 2, RECORD_MAX_SIZE, LINE_MAX_SIZE, check_line});
    AUTO(guest_batch_free) struct guest_batch batch = {0};
    guest_batch_add(&batch, &(struct record){5, -1, .value = SLICE_LITERAL("value")});
    guest_batch_add(&batch, &(struct record){7, INT64_MAX, .key = SLICE_LITERAL("")});
    struct guest_output output = {.room = 100};
    struct guest_call call = {&guest, memory_allocate_zeroed(WASM_MEMORY_SIZE), WASM_MEMORY_SIZE};
    const struct slice memory = read_sized(&reader);
    if (memory.size > 0)
        memcpy(call.memory, memory.data, MIN(memory.size, WASM_MEMORY_SIZE));
    while (reader.left > 0) {
        const struct host_module *module = host_modules[read_u8(&reader) % 3];
        const struct host_function *function = &module->items[read_u8(&reader) % module->count];
        for (size_t number = 0; number < strcspn(function->signature, ":"); number++)
            call.arguments[number] = (uint32_t)read_varint(&reader);
        if (finish(function, &call, &batch, &output) == CALL_FAILS) {
            CHECK(guest.failure.message[0] != '\0');
            break;
        }
    }
    drain(&output);
    memory_free(call.memory);
}

static void check_definition(struct slice bytes)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(writer_free) struct writer first = {0};
    AUTO(writer_free) struct writer second = {0};
    struct schema_content content;
    if (!definition_read(bytes, &arena, &content))
        return;
    definition_write(&content, &first);
    CHECK(definition_read(writer_slice(&first), &arena, &content));
    definition_write(&content, &second);
    CHECK(slice_equal(writer_slice(&first), writer_slice(&second)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader reader = reader_make(slice_make(data, size));
    const enum wasm_input kind = read_u8(&reader) % WASM_INPUT_COUNT;
    const struct slice rest = slice_make(reader.next, reader.left);
    struct error error = {0};
    if (kind == WASM_CALLS)
        check_calls(reader);
    else if (kind == WASM_DEFINITION)
        check_definition(rest);
    else if (module_read_outline(rest, &(struct wasm_module){0}, &error) != STATUS_OK)
        CHECK(error.message[0] != '\0');
    return 0;
}

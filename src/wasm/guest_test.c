/* The ABI, as a guest sees it. */
#include "src/base/testing.h"
#include "src/wasm/outline.h"

#define TRANSFORM "redpanda_transform"
#define REGISTRY "redpanda_schema_registry"
#define WASI "wasi_snapshot_preview1"
/* A null key, the value "v", and no headers. */
#define PAYLOAD "\1\2v\0"

enum {
    MEMORY_SIZE = 1 << 20,
    WAITS = INT32_MIN,
    FAILS,
};

struct rig {
    struct guest guest;
    struct guest_batch batch;
    struct guest_output output;
    struct writer lines;
    uint8_t memory[MEMORY_SIZE];
};

static void keep_line(void *context, bool is_warning, struct slice line)
{
    struct rig *rig = context;
    write_format(&rig->lines, "%c%.*s|", is_warning ? 'W' : 'I', SLICE_PRINT(line));
}

static struct rig *rig_create(void)
{
    static const struct slice outputs[] = {SLICE_LITERAL("first"), SLICE_LITERAL("other")};
    struct rig *rig = NEW(struct rig);
    rig->guest = guest_make((struct guest_settings){
        SLICE_LITERAL("name"), SLICE_LITERAL("A=1\0BB=2\0"), outputs, 2, 100, 4, keep_line, rig});
    rig->output.room = 1000;
    rig->batch.header = (struct batch_header){.base_offset = 40,
                                              .attributes = BATCH_TRANSACTIONAL | COMPRESSION_LZ4,
                                              .record_count = 3,
                                              .producer_epoch = -2};
    guest_batch_add(&rig->batch, &(struct record){41, 5000, .value = SLICE_LITERAL("v")});
    guest_batch_add(&rig->batch, &(struct record){42, 6000, .key = SLICE_LITERAL("key")});
    return rig;
}

static void rig_destroy(struct rig **rig)
{
    guest_free(&(*rig)->guest);
    guest_batch_free(&(*rig)->batch);
    guest_output_free(&(*rig)->output);
    writer_free(&(*rig)->lines);
    memory_free(*rig);
}

static int32_t make_call(struct rig *rig, const char *module, const char *name,
                         const uint32_t arguments[static GUEST_ARGUMENTS_MAX])
{
    struct guest_call call = {&rig->guest, rig->memory, MEMORY_SIZE};
    memcpy(call.arguments, arguments, sizeof call.arguments);
    const enum call_outcome outcome = host_function_call(
        host_function_find(slice_from_string(module), slice_from_string(name)), &call);
    return outcome == CALL_RETURNS ? call.result : outcome == CALL_WAITS ? WAITS : FAILS;
}

#define CALL(module, name, ...)                                                                    \
    make_call(rig, module, name, (const uint32_t[GUEST_ARGUMENTS_MAX]){__VA_ARGS__})
#define READ_HEADER() CALL(TRANSFORM, "read_batch_header", 0, 8, 12, 16, 20, 24, 32, 40, 48, 52)
#define PUT(address, text) memcpy(rig->memory + (address), text, sizeof(text) - 1)

static struct rig *rig_with_batch(void)
{
    struct rig *rig = rig_create();
    guest_give(&rig->guest, &rig->batch, &rig->output);
    assert_int_equal(READ_HEADER(), 6);
    return rig;
}

TEST(a_guest_reads_a_batch_and_finishes_it_by_asking_for_the_next)
{
    AUTO(rig_destroy) struct rig *rig = rig_create();
    assert_int_equal(CALL(TRANSFORM, "read_next_record", 0, 8, 16, 100, 50), -1);
    assert_int_equal(READ_HEADER(), WAITS);
    assert_int_equal(rig->guest.need, NEEDS_BATCH);
    guest_give(&rig->guest, &rig->batch, &rig->output);
    assert_int_equal(READ_HEADER(), 6);
    assert_int_equal(load_le64(rig->memory), 40);
    assert_int_equal(load_le32(rig->memory + 8), 2);
    assert_int_equal(load_le32(rig->memory + 16), BATCH_TRANSACTIONAL);
    assert_int_equal(load_le32(rig->memory + 48), 0xfffe);

    assert_int_equal(CALL(TRANSFORM, "read_next_record", 0, 8, 16, 100, 3), -2);
    assert_int_equal(CALL(TRANSFORM, "read_next_record", 0, 8, 16, 100, 4), 4);
    assert_memory_equal(rig->memory + 100, PAYLOAD, 4);
    assert_int_equal(load_le64(rig->memory + 8), 5000);
    assert_int_equal(load_le64(rig->memory + 16), 41);
    assert_int_equal(CALL(TRANSFORM, "read_next_record", 0, 8, 16, 100, 50), 6);
    assert_int_equal(CALL(TRANSFORM, "read_next_record", 0, 8, 16, 100, 50), -1);
    assert_int_equal(READ_HEADER(), WAITS);
    assert_int_equal(CALL(TRANSFORM, "write_record", 100, 6), -1);
}

TEST(a_write_is_routed_or_refused_or_waits_for_room)
{
    AUTO(rig_destroy) struct rig *rig = rig_with_batch();
    PUT(100, PAYLOAD);
    PUT(200, "\1\x0aother");
    PUT(300, "\1\x0astray");
    assert_int_equal(CALL(TRANSFORM, "write_record", 100, 4), 4);
    assert_int_equal(CALL(TRANSFORM, "write_record_with_options", 100, 4, 0, 0), 4);
    assert_int_equal(CALL(TRANSFORM, "write_record_with_options", 100, 4, 200, 7), 4);
    assert_int_equal(CALL(TRANSFORM, "write_record_with_options", 100, 4, 200, 8), -2);
    assert_int_equal(CALL(TRANSFORM, "write_record_with_options", 100, 4, 300, 7), -3);
    assert_int_equal(CALL(TRANSFORM, "write_record", 100, 3), -2);
    assert_int_equal(CALL(TRANSFORM, "write_record", 100, 5), -2);
    PUT(400, "\1\1\2\1\1");
    assert_int_equal(CALL(TRANSFORM, "write_record", 400, 5), -2);
    assert_int_equal(rig->output.payloads[0].size, 10);
    assert_int_equal(rig->output.payloads[1].size, 5);

    rig->output.room = rig->output.size;
    assert_int_equal(CALL(TRANSFORM, "write_record", 100, 4), WAITS);
    assert_int_equal(rig->guest.need, NEEDS_ROOM);
    rig->output.size = 0;
    assert_int_equal(CALL(TRANSFORM, "write_record", 100, 101), FAILS);
}

TEST(output_is_bounded_for_each_record_that_it_reads)
{
    AUTO(rig_destroy) struct rig *rig = rig_with_batch();
    PUT(100, PAYLOAD);
    rig->guest.step_output_size = GUEST_STEP_OUTPUT_MAX - 4;
    assert_int_equal(CALL(TRANSFORM, "write_record", 100, 4), 4);
    assert_int_equal(CALL(TRANSFORM, "write_record", 100, 4), FAILS);
    assert_int_equal(CALL(TRANSFORM, "read_next_record", 0, 8, 16, 100, 4), 4);
    assert_int_equal(CALL(TRANSFORM, "write_record", 100, 4), 4);
}

TEST(a_pointer_outside_the_memory_ends_the_guest)
{
    AUTO(rig_destroy) struct rig *rig = rig_with_batch();
    assert_int_equal(CALL(WASI, "clock_res_get", 0, MEMORY_SIZE - 8), 0);
    assert_int_equal(CALL(WASI, "clock_res_get", 0, MEMORY_SIZE - 7), FAILS);
    assert_int_equal(CALL(TRANSFORM, "write_record", UINT32_MAX, 2), FAILS);
    assert_int_equal(CALL(TRANSFORM, "read_next_record", 0, 8, 16, MEMORY_SIZE - 3, 50), FAILS);
    assert_int_equal(CALL(WASI, "environ_get", UINT32_MAX - 3, 0), FAILS);
    assert_non_null(strstr(rig->guest.failure.message, "environ_get"));
}

TEST(it_has_a_name_variables_and_clocks)
{
    AUTO(rig_destroy) struct rig *rig = rig_with_batch();
    assert_int_equal(CALL(WASI, "args_get", 0, 100), 0);
    assert_string_equal((char *)rig->memory + load_le32(rig->memory), "name");
    assert_int_equal(CALL(WASI, "environ_sizes_get", 0, 4), 0);
    assert_int_equal(load_le64(rig->memory), (uint64_t)9 << 32 | 2);
    assert_int_equal(CALL(WASI, "environ_get", 0, 100), 0);
    assert_string_equal((char *)rig->memory + load_le32(rig->memory + 4), "BB=2");

    assert_int_equal(CALL(TRANSFORM, "read_next_record", 0, 8, 16, 100, 4), 4);
    assert_int_equal(CALL(WASI, "clock_time_get", 0, 0, 0), 0);
    assert_int_equal(load_le64(rig->memory), 5 * SECOND);
    for (int64_t count = 1; count < 3; count++) {
        assert_int_equal(CALL(WASI, "clock_time_get", 1, 0, 0), 0);
        assert_int_equal(load_le64(rig->memory), count * MILLISECOND);
    }
    assert_int_equal(CALL(WASI, "fd_prestat_get", 3, 0), 8);
    assert_int_equal(CALL(WASI, "path_open", 3), 52);
}

TEST(output_is_gathered_into_lines_which_are_cut)
{
    AUTO(rig_destroy) struct rig *rig = rig_create();
    PUT(0, "\x64\0\0\0\2\0\0\0\x66\0\0\0\x0b\0\0\0");
    PUT(100, "abc\n\nlonger\nx");
    assert_int_equal(CALL(WASI, "fd_write", 1, 0, 2, 50), 0);
    assert_int_equal(load_le32(rig->memory + 50), 13);
    assert_int_equal(CALL(WASI, "fd_write", 2, 0, 1, 50), 0);
    assert_int_equal(CALL(WASI, "fd_write", 3, 0, 1, 50), 52);
    rig->guest.settings.line_max_size = 1;
    assert_int_equal(CALL(WASI, "fd_write", 2, 0, 1, 50), 0);
    guest_free(&rig->guest);
    assert_string_equal((char *)rig->lines.data, "Iabc|Ilong|Ix|Wa|");
}

TEST(a_long_call_gives_way_and_goes_on_where_it_was)
{
    AUTO(rig_destroy) struct rig *rig = rig_create();
    size_t waits = 0;
    while (CALL(WASI, "random_get", 0, MEMORY_SIZE - 3) == WAITS)
        waits++;
    assert_in_range(waits, 15, 40);
    assert_int_not_equal(load_le32(rig->memory + MEMORY_SIZE - 7), 0);
    assert_memory_equal(rig->memory + MEMORY_SIZE - 3, "\0\0\0", 3);

    for (size_t line = 0; line < 1000; line++)
        PUT(100 + 2 * line, "x\n");
    PUT(0, "\x64\0\0\0\xd0\x07\0\0");
    for (waits = 0; CALL(WASI, "fd_write", 1, 0, 1, 50) == WAITS;)
        waits++;
    assert_true(waits >= 15);
    assert_int_equal(rig->lines.size, 1000 * strlen("Ix|"));
}

TEST(a_schema_is_fetched_once_for_its_size_and_its_bytes)
{
    AUTO(rig_destroy) struct rig *rig = rig_create();
    struct schema_query *query = &rig->guest.query;
    PUT(100, "subject");
    assert_int_equal(CALL(REGISTRY, "get_subject_schema_len", 100, 7, -1, 0), WAITS);
    assert_true(slice_equal_string(writer_slice(&query->subject), "subject"));
    write_bytes(&query->answer, SLICE_LITERAL("found"));
    query->is_answered = true;
    assert_int_equal(CALL(REGISTRY, "get_subject_schema_len", 100, 7, -1, 0), 0);
    assert_int_equal(load_le32(rig->memory), 5);
    assert_int_equal(CALL(REGISTRY, "get_subject_schema", 100, 7, -1, 200, 5), 5);
    assert_memory_equal(rig->memory + 200, "found", 5);

    assert_int_equal(CALL(REGISTRY, "get_subject_schema_len", 100, 7, -1, 0), WAITS);
    query->is_answered = true;
    assert_int_equal(CALL(REGISTRY, "get_subject_schema_len", 100, 7, -1, 0), -2);
}

#define MODULE(version, start_type, memories)                                                      \
    SLICE_LITERAL("\0asm\1\0\0\0"                                                                  \
                  "\1\x08\2\x60\1\x7f\0\x60\0\0"                                                   \
                  "\2\x2a\1\x12" TRANSFORM "\x13"                                                  \
                  "check_abi_version_" version "\0\1"                                              \
                  "\3\2\1" start_type "\5" memories "\7\x13\2\6memory\2\0\6_start\0\1")

TEST(a_module_needs_a_known_marker_a_start_and_one_memory)
{
    struct wasm_module module;
    assert_int_equal(module_read_outline(MODULE("1", "\1", "\3\1\0\2"), &module, NULL), STATUS_OK);
    assert_int_equal(module.initial_memory, 128 * KIB);
    const struct {
        struct slice bytes;
        const char *cause;
    } cases[] = {
        {MODULE("3", "\1", "\3\1\0\2"), "check_abi_version_3"},
        {MODULE("2", "\0", "\3\1\0\2"), "without parameters"},
        {MODULE("2", "\1", "\5\2\0\2\0\2"), "one memory"},
        {MODULE("2", "\1", "\3\1\4\2"), "32 bits"},
    };
    for (size_t number = 0; number < ARRAY_COUNT(cases); number++) {
        struct error error;
        assert_int_equal(module_read_outline(cases[number].bytes, &module, &error), STATUS_INVALID);
        assert_non_null(strstr(error.message, cases[number].cause));
    }
}

RUN_TESTS(cmocka_unit_test(a_guest_reads_a_batch_and_finishes_it_by_asking_for_the_next),
          cmocka_unit_test(a_write_is_routed_or_refused_or_waits_for_room),
          cmocka_unit_test(output_is_bounded_for_each_record_that_it_reads),
          cmocka_unit_test(a_pointer_outside_the_memory_ends_the_guest),
          cmocka_unit_test(it_has_a_name_variables_and_clocks),
          cmocka_unit_test(output_is_gathered_into_lines_which_are_cut),
          cmocka_unit_test(a_long_call_gives_way_and_goes_on_where_it_was),
          cmocka_unit_test(a_schema_is_fetched_once_for_its_size_and_its_bytes),
          cmocka_unit_test(a_module_needs_a_known_marker_a_start_and_one_memory))

/* Nonsense under a correct checksum, as a faulty writer would leave it: a store refuses to open or
 * reports damage, and every read ends. */
#include <stdlib.h>

#include "src/base/crc32c.h"
#include "src/base/testing.h"
#include "src/storage/entry.h"
#include "src/storage/test_rig.h"

enum {
    ENTRY_COUNT = 3,
    PAYLOAD_SIZE = 3000,
    CHECKSUM_SIZE = 4,
};

static struct rig *stopped_rig(void)
{
    struct rig *rig = rig_create(1, false);
    rig->settings.journal_size = 256 * KIB;
    assert_int_equal(rig_start(rig), STATUS_OK);
    assert_true(rig_fill(rig, 1, ENTRY_COUNT, PAYLOAD_SIZE));
    rig_checkpoint(rig);
    rig_stop(rig);
    return rig;
}

static void read_log(struct fiber *fiber, struct rig *rig, struct log *log)
{
    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, log, 0);
    enum status status = log_reader_seek_index(&reader, 0, NULL);
    for (int count = 0; status == STATUS_OK || status == STATUS_CORRUPT; count++) {
        REQUIRE(rig, count <= 2 * ENTRY_COUNT);
        AUTO(chain_free) struct chain payload = {0};
        if (status == STATUS_OK)
            status = log_reader_take(&reader, &payload, NULL);
        rig->damaged_count += status == STATUS_CORRUPT;
        status = log_reader_next(&reader, NULL);
    }
}

static void open_and_read(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    REQUIRE(rig, data_directory_open(fiber, &rig->directory, rig->settings.directory, -1,
                                     &rig->error) == STATUS_OK);
    rig->status = data_directory_open_stores(fiber, &rig->directory, &rig->settings, rig->stores,
                                             &rig->error);
    for (struct log *log = NULL;
         rig->status == STATUS_OK && (log = store_next_log(rig->stores[0], log)) != NULL;) {
        REQUIRE(rig, log_start(log).index > 0 && log_start(log).index <= log_end(log).index);
        REQUIRE(rig, log_end(log).index <= LOG_NUMBER_MAX && log_end(log).offset >= 0);
        for (size_t number = 0; number < log_segment_count(log); number++)
            REQUIRE(rig, log_segment(log, number).created_ms >= -LOG_NUMBER_MAX);
        read_log(fiber, rig, log);
    }
    rig_close(fiber, rig);
}

/* Puts a varint in place of one byte. False past the end of the checkpoint. */
static bool edit_checkpoint(struct rig *rig, size_t position, uint64_t number)
{
    AUTO(writer_free) struct writer file = {0};
    AUTO(writer_free) struct writer edited = {0};
    assert_true(sim_disk_read(rig->machine, "/var/data/journals/0/checkpoint.1", &file));
    if (position + CHECKSUM_SIZE >= file.size)
        return false;
    write_bytes(&edited, slice_make(file.data, position));
    write_varint(&edited, number);
    write_bytes(&edited,
                slice_make(file.data + position + 1, file.size - position - 1 - CHECKSUM_SIZE));
    write_le32(&edited, crc32c(writer_slice(&edited)));
    assert_true(sim_disk_overwrite(rig->machine, "/var/data/journals/0/checkpoint.1", 0,
                                   writer_slice(&edited)));
    assert_true(sim_disk_remove(rig->machine, "/var/data/journals/0/checkpoint.2"));
    return true;
}

TEST(any_number_in_a_checkpoint_may_be_wrong)
{
    static const uint64_t numbers[] = {0, UINT64_C(1) << 40, UINT64_MAX};
    size_t refused_count = 0;
    for (size_t choice = 0, position = 0; choice < ARRAY_COUNT(numbers); position++) {
        struct rig *rig = stopped_rig();
        if (edit_checkpoint(rig, position, numbers[choice])) {
            sim_call(rig->machine, open_and_read, rig);
            assert_true(sim_memory_peak(rig->machine, 0) < 16 * MIB);
            refused_count += rig->status != STATUS_OK;
        } else {
            choice++;
            position = 0;
        }
        rig_destroy(rig);
    }
    assert_true(refused_count > 0);
}

TEST(an_impossible_entry_header_is_damage)
{
    const struct log_entry entries[] = {
        {.index = 1, .size = UINT32_MAX},
        {.index = 1, .size = PAYLOAD_SIZE, .base_offset = INT64_MAX, .offset_count = 1},
        {LOG_ENTRY_REMOVED, .index = 1, .size = PAYLOAD_SIZE, .removed_count = 0},
        {LOG_ENTRY_REMOVED, .index = 1, .size = PAYLOAD_SIZE, .removed_count = UINT64_MAX},
    };
    for (size_t number = 0; number < ARRAY_COUNT(entries); number++) {
        struct rig *rig = stopped_rig();
        const char *path = rig_file(rig, "/var/data/segments", ".log", 0);
        AUTO(writer_free) struct writer file = {0};
        assert_true(sim_disk_read(rig->machine, path, &file));
        const struct entry_place place = {strtoull(strrchr(path, '-') + 1, NULL, 16), 0};
        entry_encode(file.data, place, &entries[number],
                     crc32c(slice_make(file.data + ENTRY_HEADER_SIZE, PAYLOAD_SIZE)));
        assert_true(sim_disk_overwrite(rig->machine, path, 0, writer_slice(&file)));
        sim_call(rig->machine, open_and_read, rig);
        assert_int_equal(rig->status, STATUS_OK);
        assert_int_equal(rig->damaged_count, 1);
        rig_destroy(rig);
    }
}

RUN_TESTS(cmocka_unit_test(any_number_in_a_checkpoint_may_be_wrong),
          cmocka_unit_test(an_impossible_entry_header_is_damage))

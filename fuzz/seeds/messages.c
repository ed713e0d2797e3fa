/* Seeds of what nodes send one another and keep. */
#include "fuzz/message_input.h"
#include "fuzz/seeds/seeds.h"
#include "src/base/check.h"
#include "src/cluster/draft.h"
#include "src/cluster/plan.h"
#include "src/iceberg/delivery.h"
#include "src/partition/partition.h"
#include "src/raft/wire.h"
#include "src/txn/txn.h"

static void write_raft_seeds(const char *directory)
{
    AUTO(configuration_free) struct raft_configuration configuration = {3, 2};
    VECTOR_PUSH(&configuration.members, (struct raft_member){{{{1}}, 4}, true});
    for (enum raft_message_kind kind = RAFT_PRE_VOTE; kind <= RAFT_REPAIR_SNAPSHOT; kind++) {
        const uint64_t count = kind == RAFT_APPEND || kind == RAFT_REPAIR ? 3 : 0;
        AUTO(writer_free) struct writer output = {0};
        write_u8(&output, MESSAGE_RAFT);
        envelope_encode(&output, &(struct envelope){.group = 7,
                                                    .message = {kind, .term = 2, .index = 300,
                                                                .entry_term = 2, .count = count}});
        for (uint64_t number = 0; number < count; number++) {
            write_u8(&output, (uint8_t)(1 + number));
            write_zigzag(&output, (int64_t)(1000 + 5 * number));
            write_varint(&output, 5);
            write_zigzag(&output, -1);
            write_varint(&output, sizeof "payload" - 1);
        }
        for (uint64_t number = 0; number < count; number++)
            write_bytes(&output, SLICE_LITERAL("payload"));
        save(directory, writer_slice(&output));
    }
    AUTO(writer_free) struct writer output = {0};
    write_u8(&output, MESSAGE_CONFIGURATION);
    configuration_encode(&configuration, &output);
    save(directory, writer_slice(&output));
}

static void save_metadata(const char *directory, const struct image *image,
                          const struct command *commands, size_t count)
{
    AUTO(writer_free) struct writer output = {0};
    AUTO(writer_free) struct writer part = {0};
    write_u8(&output, MESSAGE_METADATA);
    image_encode(image, &part);
    write_sized(&output, writer_slice(&part));
    for (size_t number = 0; number < count; number++) {
        part.size = 0;
        command_encode(&commands[number], &part);
        write_sized(&output, writer_slice(&part));
    }
    save(directory, writer_slice(&output));
}

/* Each is the snapshot after some of the commands, and the next few. */
static void write_metadata_seeds(const char *directory)
{
    static const int32_t nodes[] = {0, 1, 0};
    const struct setting cluster = {SLICE_LITERAL("log_retention_ms"), SLICE_LITERAL("5")};
    const struct setting topic = {SLICE_LITERAL("cleanup.policy"), SLICE_LITERAL("compact")};
    const struct setting rate = {SLICE_LITERAL("producer_byte_rate"), SLICE_LITERAL("01234567")};
    const struct setting group = {SLICE_LITERAL("consumer.session.timeout.ms"),
                                  SLICE_LITERAL("50000")};
    struct endpoint address = {"name", "host", 9092};
    const struct slice name = SLICE_LITERAL("topic");
    const struct uuid id = {{9}};
    AUTO(writer_free) struct writer deploy = {0};
    AUTO(writer_free) struct writer pause = {0};
    transform_encode(
        &(struct transform){
            name, name, {name}, 1, SLICE_LITERAL("A=1\0"), .start_offsets = {&(int64_t){5}, 1}},
        &deploy);
    transform_change_encode(&(struct transform_change){true, true}, &pause);
    const struct command commands[] = {
        {COMMAND_FOUND_CLUSTER, .id = id, .settings = {&cluster, 1}},
        {COMMAND_REGISTER_BROKER,
         .broker = {0, {{1}}, 2, 100, "rack", "1", 1, false, false, address, {&address, 1}}},
        {COMMAND_REGISTER_BROKER, .broker = {1, {{2}}, 1, 100, "", "1", 1, false, false, address}},
        {COMMAND_CREATE_TOPIC, false, name, id, 2, 1, {nodes, 2}, {&topic, 1}},
        {COMMAND_ADD_PARTITIONS, false, name, id, 3, 1, {nodes, 1}},
        {COMMAND_CONFIGURE_TOPIC, false, name, id, .settings = {&topic, 1}},
        {COMMAND_MOVE, false, name, id, .replicas = {nodes + 1, 1}},
        {COMMAND_CANCEL_MOVE, false, name, id, .replicas = {nodes, 1}},
        {COMMAND_FINISH_MOVE, false, name, id},
        {COMMAND_MOVE_TO_SHARD, false, name, id, .shard = 1},
        {COMMAND_SET_DISABLED, false, name, id, .partition = -1, .turns_on = true},
        {COMMAND_FORCE_RECOVERY, false, name, id, .term = 9},
        {COMMAND_RETIRE_DIRECTORY, .node = 1},
        {COMMAND_FINALIZE_UPGRADE, .feature_version = 2},
        {COMMAND_SET_QUOTA, false, SLICE_LITERAL("\1\0\2\1c"), .settings = {&rate, 1}},
        {COMMAND_RESERVE_PRODUCER_IDS, .producer_id_count = 1000},
        {COMMAND_REGISTER_BROKER, .broker = {1, {{3}}, 1, 100, "", "1", 1, false, false, address}},
        {COMMAND_CONFIGURE_CLUSTER, .settings = {&cluster, 1}, .replaces_settings = true},
        {COMMAND_CONFIGURE_GROUP, false, name, .settings = {&group, 1}},
        {COMMAND_DEPLOY_TRANSFORM, .changes = writer_slice(&deploy)},
        {COMMAND_ALTER_TRANSFORM, false, name, .changes = writer_slice(&pause)},
        {COMMAND_DELETE_TRANSFORM, false, name},
        {COMMAND_DELETE_TOPIC, false, name, id},
        {COMMAND_SET_MAINTENANCE, .node = 1, .turns_on = true},
        {COMMAND_SET_LEAVING, .node = 1, .turns_on = true},
        {COMMAND_SET_ABSENT, .node = 1, .turns_on = true},
        {COMMAND_REMOVE_BROKER, .node = 1},
        {COMMAND_SET_REBALANCING},
    };
    struct image *image = image_draft(NULL);
    for (size_t number = 0; number < ARRAY_COUNT(commands); number++) {
        save_metadata(directory, image, commands + number, MIN(ARRAY_COUNT(commands) - number, 4));
        image->index++;
        CHECK(command_apply(&commands[number], image, NULL) == STATUS_OK);
    }
    image_release(image);
}

static void write_producers_seed(const char *directory)
{
    struct producer_pool pool = {0};
    AUTO(producers_free) struct producers producers = {&pool};
    AUTO(transactions_free) struct transactions transactions = {0};
    for (int64_t id = 1; id <= 3; id++) {
        const struct batch_header header = {10 * id, .attributes = BATCH_TRANSACTIONAL,
                                            .producer_id = id};
        producers_record(&producers, &header, 2 * id, 1000);
        transactions_note_batch(&transactions, &header, 2 * id);
        const struct marker marker = {id, .serial = 1, .first_offset = 10 * id};
        if (id == 2)
            continue;
        producers_record_marker(&producers, &marker, 2 * id + 1, 1000);
        transactions_note_marker(&transactions, &marker, 10 * id + 1, 2 * id + 1);
    }
    transactions_commit(&transactions, 4);
    AUTO(writer_free) struct writer output = {0};
    write_u8(&output, MESSAGE_PRODUCERS);
    producers_encode(&producers, &output);
    transactions_encode(&transactions, &output);
    save(directory, writer_slice(&output));
}

static void write_table_report_seeds(const char *directory)
{
    struct slice value = SLICE_LITERAL("four");
    struct column_summary column = {1, 9, 2, 0, -1, value, value};
    AUTO(writer_free) struct writer file = {0};
    AUTO(writer_free) struct writer delivery = {0};
    AUTO(writer_free) struct writer output = {0};
    data_file_write(&file, &(struct data_file){value, 9, 2, 0, {&value, 1}, {&column, 1}});
    delivery_write(&delivery, &(struct delivery){1, {2, 0, 3}, {.count = 1, writer_slice(&file)}});
    write_u8(&output, MESSAGE_TABLE_REPORT);
    report_write(&output, &(struct report){.deliveries = writer_slice(&delivery)});
    save(directory, writer_slice(&output));
    output.size = 1;
    write_format(&output, "1,0:10:2:77,3:5:-1:9");
    save(directory, writer_slice(&output));
}

void write_message_seeds(const char *directory)
{
    write_table_report_seeds(directory);
    write_raft_seeds(directory);
    write_metadata_seeds(directory);
    write_producers_seed(directory);
    const uint8_t call[16] = {MESSAGE_TRANSACTION_CALL, TXN_INIT, 1, 'x'};
    save(directory, SLICE_OF(call));
}

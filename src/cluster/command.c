/* A command in the log: a version (1 byte), the kind (1), then every field of the struct in order
 * but validate_only, as varints and sized strings. Only COMMAND_REGISTER_BROKER has the broker. */
#include "src/cluster/command.h"

enum {
    COMMAND_VERSION = 1
};

static void encode_broker(const struct broker *broker, struct writer *writer)
{
    write_zigzag(writer, broker->id);
    write_bytes(writer, SLICE_OF(broker->directory));
    write_varint(writer, broker->shard_count);
    write_varint(writer, broker->max_replicas_per_shard);
    write_sized(writer, slice_from_string(broker->rack));
    write_varint(writer, broker->listeners.count);
    VECTOR_FOR_EACH (listener, &broker->listeners) {
        write_sized(writer, slice_from_string(listener->name));
        write_sized(writer, slice_from_string(listener->host));
        write_varint(writer, listener->port);
    }
}

void command_encode(const struct command *command, struct writer *writer)
{
    write_u8(writer, COMMAND_VERSION);
    write_u8(writer, (uint8_t)command->kind);
    write_sized(writer, command->name);
    write_bytes(writer, SLICE_OF(command->id));
    write_zigzag(writer, command->partition_count);
    write_zigzag(writer, command->replication_factor);
    write_varint(writer, command->replicas.count);
    VECTOR_FOR_EACH (node, &command->replicas)
        write_zigzag(writer, *node);
    write_varint(writer, command->settings.count);
    VECTOR_FOR_EACH (setting, &command->settings) {
        write_sized(writer, setting->name);
        write_u8(writer, !slice_is_null(setting->value));
        write_sized(writer, setting->value);
    }
    write_u8(writer, command->replaces_settings);
    if (command->kind == COMMAND_REGISTER_BROKER)
        encode_broker(&command->broker, writer);
    write_zigzag(writer, command->first_producer_id);
    write_zigzag(writer, command->producer_id_count);
}

/* `text` is zeroed. */
static void read_text(struct reader *reader, char *text, size_t capacity)
{
    const struct slice bytes = read_sized(reader);
    if (bytes.size >= capacity)
        reader_fail(reader);
    else if (bytes.size > 0)
        memcpy(text, bytes.data, bytes.size);
}

static void decode_broker(struct reader *reader, struct arena *arena, struct broker *broker)
{
    broker->id = (int32_t)read_zigzag(reader);
    broker->directory = read_uuid(reader);
    broker->shard_count = (uint32_t)read_varint(reader);
    broker->max_replicas_per_shard = read_varint(reader);
    read_text(reader, broker->rack, sizeof broker->rack);
    broker->listeners.count = read_count(reader);
    broker->listeners.items = ARENA_ARRAY(arena, struct endpoint, broker->listeners.count);
    VECTOR_FOR_EACH (listener, &broker->listeners) {
        read_text(reader, listener->name, sizeof listener->name);
        read_text(reader, listener->host, sizeof listener->host);
        listener->port = (uint16_t)read_varint(reader);
    }
}

static void decode_lists(struct reader *reader, struct arena *arena, struct command *command)
{
    command->replicas.count = read_count(reader);
    int32_t *nodes = ARENA_ARRAY(arena, int32_t, command->replicas.count);
    for (size_t number = 0; number < command->replicas.count; number++)
        nodes[number] = (int32_t)read_zigzag(reader);
    command->replicas.items = nodes;

    command->settings.count = read_count(reader);
    struct setting *settings = ARENA_ARRAY(arena, struct setting, command->settings.count);
    for (size_t number = 0; number < command->settings.count; number++) {
        settings[number].name = read_sized(reader);
        const bool has_value = read_u8(reader);
        const struct slice value = read_sized(reader);
        settings[number].value = has_value ? value : SLICE_NULL;
    }
    command->settings.items = settings;
}

enum status command_decode(struct slice bytes, struct arena *arena, struct command *command,
                           struct error *error)
{
    struct reader reader = reader_make(bytes);
    const uint8_t version = read_u8(&reader);
    if (version != COMMAND_VERSION)
        return FAIL(error, STATUS_UNSUPPORTED, "a command has format %u and this weir reads %d",
                    version, COMMAND_VERSION);
    *command = (struct command){.kind = read_u8(&reader)};
    command->name = read_sized(&reader);
    command->id = read_uuid(&reader);
    command->partition_count = (int32_t)read_zigzag(&reader);
    command->replication_factor = (int32_t)read_zigzag(&reader);
    decode_lists(&reader, arena, command);
    command->replaces_settings = read_u8(&reader);
    if (command->kind == COMMAND_REGISTER_BROKER)
        decode_broker(&reader, arena, &command->broker);
    command->first_producer_id = read_zigzag(&reader);
    command->producer_id_count = read_zigzag(&reader);
    return reader_is_done(&reader) ? STATUS_OK
                                   : FAIL(error, STATUS_CORRUPT, "a command is malformed");
}

#include "src/groups/share_state.h"

enum {
    STATE_VERSION = 2
};

void share_key_write(struct writer *writer, struct share_key key)
{
    write_be16(writer, SHARE_STATE_KEY_TYPE);
    write_be16(writer, (uint16_t)key.group.size);
    write_bytes(writer, key.group);
    write_bytes(writer, SLICE_OF(key.topic));
    write_be32(writer, (uint32_t)key.partition);
}

struct share_key share_key_read(struct reader *reader)
{
    if (read_be16(reader) != SHARE_STATE_KEY_TYPE)
        reader_fail(reader);
    struct share_key key = {read_bytes(reader, read_be16(reader))};
    key.topic = read_uuid(reader);
    key.partition = (int32_t)read_be32(reader);
    return key;
}

void share_state_write(struct writer *writer, const struct share_state *state)
{
    write_u8(writer, STATE_VERSION);
    write_varint(writer, state->topic_group);
    write_zigzag(writer, state->leader_epoch);
    write_zigzag(writer, state->state_epoch);
    write_varint(writer, state->sequence);
    write_zigzag(writer, state->start_offset);
    write_zigzag(writer, state->log_epoch);
    write_varint(writer, state->finished_count);
    write_sized(writer, state->ranges);
}

struct share_state share_state_read(struct reader *reader)
{
    if (read_u8(reader) != STATE_VERSION)
        reader_fail(reader);
    struct share_state state = {read_varint(reader)};
    state.leader_epoch = (int32_t)read_zigzag(reader);
    state.state_epoch = read_zigzag(reader);
    state.sequence = read_varint(reader);
    state.start_offset = read_zigzag(reader);
    state.log_epoch = (int32_t)read_zigzag(reader);
    state.finished_count = read_varint(reader);
    state.ranges = read_sized(reader);
    return state;
}

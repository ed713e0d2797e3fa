#include "src/storage/change.h"

enum field {
    SEGMENT_ID = 1 << 0,
    TERM = 1 << 1,
    VOTE = 1 << 2,
    CREATED = 1 << 3,
    POSITION = 1 << 4,
    BOUNDARY = 1 << 5,
    RANGE_CHECKSUM = 1 << 6,
    DATA = 1 << 7,
    CLEANLINESS = 1 << 8,
};

static const uint16_t fields_of[CHANGE_KIND_END] = {
    [CHANGE_VOTE] = VOTE,
    [CHANGE_OPEN_SEGMENT] = SEGMENT_ID | CREATED,
    [CHANGE_APPEND] = TERM | BOUNDARY | DATA,
    [CHANGE_APPEND_RANGE] = TERM | BOUNDARY | RANGE_CHECKSUM | DATA,
    [CHANGE_CONFIRM] = SEGMENT_ID | POSITION,
    [CHANGE_CARRY] = SEGMENT_ID | POSITION | DATA,
    [CHANGE_TRUNCATE] = SEGMENT_ID | BOUNDARY,
    [CHANGE_TRIM] = SEGMENT_ID,
    [CHANGE_REPLACE] = SEGMENT_ID | CREATED | POSITION | BOUNDARY,
    [CHANGE_CLEANLINESS] = CLEANLINESS,
};

enum {
    VOTE_OTHER_VOTERS = 1,
    VOTE_OTHER_MEMBERS = 2,
};

void write_vote(struct writer *writer, const struct log_vote *vote)
{
    write_varint(writer, vote->term);
    write_bytes(writer, SLICE_OF(vote->candidate));
    write_varint(writer, vote->tag);
    write_varint(writer, vote->commit_index);
    write_u8(writer, (vote->has_other_voters ? VOTE_OTHER_VOTERS : 0) |
                         (vote->has_other_members ? VOTE_OTHER_MEMBERS : 0));
}

struct log_vote read_vote(struct reader *reader)
{
    struct log_vote vote = {.term = read_log_number(reader)};
    vote.candidate = read_uuid(reader);
    vote.tag = read_varint(reader);
    vote.commit_index = read_log_number(reader);
    const uint8_t flags = read_u8(reader);
    vote.has_other_voters = (flags & VOTE_OTHER_VOTERS) != 0;
    vote.has_other_members = (flags & VOTE_OTHER_MEMBERS) != 0;
    return vote;
}

void write_cleanliness(struct writer *writer, struct log_cleanliness cleanliness)
{
    write_zigzag(writer, cleanliness.clean_offset);
    write_zigzag(writer, cleanliness.first_tombstone);
}

struct log_cleanliness read_cleanliness(struct reader *reader)
{
    const int64_t clean_offset = read_zigzag(reader);
    return (struct log_cleanliness){clean_offset, read_zigzag(reader)};
}

void change_encode(struct writer *contents, const struct change *change)
{
    const unsigned fields = fields_of[change->kind];
    write_u8(contents, (uint8_t)change->kind);
    write_varint(contents, change->group);
    write_varint(contents, change->incarnation);
    if (fields & SEGMENT_ID)
        write_le64(contents, change->segment_id);
    if (fields & TERM)
        write_varint(contents, change->term);
    if (fields & VOTE)
        write_vote(contents, &change->vote);
    if (fields & CREATED)
        write_zigzag(contents, change->created_ms);
    if (fields & POSITION)
        write_varint(contents, change->position);
    if (fields & BOUNDARY)
        write_boundary(contents, change->boundary, BOUNDARY_ORIGIN);
    if (fields & CLEANLINESS)
        write_cleanliness(contents, change->cleanliness);
    if (fields & RANGE_CHECKSUM)
        write_le32(contents, change->range_checksum);
    if (fields & DATA) {
        write_varint(contents, change->data_size);
        write_le32(contents, change->data_checksum);
    }
}

struct change change_decode(struct reader *contents)
{
    struct change change = {.kind = read_u8(contents)};
    if (change.kind == 0 || change.kind >= CHANGE_KIND_END) {
        reader_fail(contents);
        return change;
    }
    const unsigned fields = fields_of[change.kind];
    change.group = read_varint(contents);
    change.incarnation = read_varint(contents);
    if (fields & SEGMENT_ID)
        change.segment_id = read_le64(contents);
    if (fields & TERM)
        change.term = read_log_number(contents);
    if (fields & VOTE)
        change.vote = read_vote(contents);
    if (fields & CREATED)
        change.created_ms = read_zigzag(contents);
    if (fields & POSITION)
        change.position = read_log_number(contents);
    if (fields & BOUNDARY)
        change.boundary = read_boundary(contents, BOUNDARY_ORIGIN);
    if (!boundary_follows(change.boundary, BOUNDARY_ORIGIN) && change.boundary.position > 0)
        reader_fail(contents);
    if (fields & CLEANLINESS)
        change.cleanliness = read_cleanliness(contents);
    if (fields & RANGE_CHECKSUM)
        change.range_checksum = read_le32(contents);
    if (fields & DATA) {
        change.data_size = (uint32_t)read_varint(contents);
        change.data_checksum = read_le32(contents);
    }
    return change;
}

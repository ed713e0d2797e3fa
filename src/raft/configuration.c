#include "src/raft/configuration.h"

enum {
    CONFIGURATION_VERSION = 1
};

void configuration_free(struct raft_configuration *configuration)
{
    VECTOR_FREE(&configuration->members);
}

struct raft_configuration configuration_clone(const struct raft_configuration *configuration)
{
    struct raft_configuration clone = {configuration->index, configuration->revision};
    VECTOR_RESERVE(&clone.members, configuration->members.count);
    VECTOR_FOR_EACH (member, &configuration->members)
        VECTOR_PUSH(&clone.members, *member);
    return clone;
}

struct raft_member *configuration_find(const struct raft_configuration *configuration,
                                       struct raft_id id)
{
    VECTOR_FOR_EACH (member, &configuration->members)
        if (raft_id_equal(member->id, id))
            return member;
    return NULL;
}

bool configuration_has_same_members(const struct raft_configuration *a,
                                    const struct raft_configuration *b)
{
    VECTOR_FOR_EACH (member, &a->members) {
        const struct raft_member *other = configuration_find(b, member->id);
        if (other == NULL || other->votes != member->votes)
            return false;
    }
    return a->members.count == b->members.count;
}

void configuration_encode(const struct raft_configuration *configuration, struct writer *writer)
{
    write_u8(writer, CONFIGURATION_VERSION);
    write_varint(writer, configuration->index);
    write_varint(writer, configuration->revision);
    write_varint(writer, configuration->members.count);
    VECTOR_FOR_EACH (member, &configuration->members) {
        write_bytes(writer, SLICE_OF(member->id.directory));
        write_varint(writer, member->id.tag);
        write_u8(writer, member->votes);
    }
}

struct raft_configuration configuration_decode(struct reader *reader)
{
    struct raft_configuration configuration = {0};
    if (read_u8(reader) != CONFIGURATION_VERSION)
        reader_fail(reader);
    configuration.index = read_varint(reader);
    configuration.revision = read_varint(reader);
    for (size_t count = read_count(reader); count > 0 && !reader->failed; count--) {
        struct raft_member member = {.id.directory = read_uuid(reader)};
        member.id.tag = read_varint(reader);
        member.votes = read_u8(reader);
        VECTOR_PUSH(&configuration.members, member);
    }
    return configuration;
}

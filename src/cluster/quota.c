#include "src/cluster/quota.h"

const char *quota_kind_name(enum quota_kind kind)
{
    static const char names[QUOTA_KIND_COUNT][32] = {"producer_byte_rate", "consumer_byte_rate",
                                                     "controller_mutation_rate"};
    return names[kind];
}

enum quota_kind quota_kind_find(struct slice name)
{
    enum quota_kind kind = QUOTA_PRODUCE;
    while (kind < QUOTA_KIND_COUNT && !slice_equal_string(name, quota_kind_name(kind)))
        kind++;
    return kind;
}

static void write_part(struct writer *key, struct quota_part part)
{
    write_u8(key, (uint8_t)part.match);
    if (part.match == QUOTA_NAMED)
        write_sized(key, part.name);
}

static struct quota_part read_part(struct reader *key)
{
    const enum quota_match match = read_u8(key);
    return (struct quota_part){match, match == QUOTA_NAMED ? read_sized(key) : SLICE_NULL};
}

void quota_entity_encode(struct quota_entity entity, struct writer *key)
{
    write_part(key, entity.user);
    write_part(key, entity.client);
}

struct quota_entity quota_entity_decode(struct slice key)
{
    struct reader reader = reader_make(key);
    const struct quota_part user = read_part(&reader);
    return (struct quota_entity){user, read_part(&reader)};
}

void write_rate(struct writer *writer, double rate)
{
    uint64_t bits = 0;
    memcpy(&bits, &rate, sizeof bits);
    write_le64(writer, bits);
}

double read_rate(struct reader *reader)
{
    const uint64_t bits = read_le64(reader);
    double rate = 0;
    memcpy(&rate, &bits, sizeof rate);
    return rate;
}

/* The limits that an operator has set for a user, a client id, or the two together. */
#pragma once

#include "src/base/reader.h"
#include "src/base/writer.h"

enum quota_kind {
    QUOTA_PRODUCE,   /* bytes a second */
    QUOTA_FETCH,     /* bytes a second */
    QUOTA_MUTATIONS, /* partitions made or deleted a second */
    QUOTA_KIND_COUNT,
};

enum {
    QUOTAS_MAX = 4096,
    QUOTA_NAME_MAX = 256,
};

/* They are stored, so their numbers are fixed. */
enum quota_match {
    QUOTA_ANY = 0,     /* the entity has no such part */
    QUOTA_DEFAULT = 1, /* each name that has no quota of its own */
    QUOTA_NAMED = 2,
};

struct quota_part {
    enum quota_match match;
    struct slice name;
};

struct quota_entity {
    struct quota_part user;
    struct quota_part client;
};

struct quota {
    struct slice key;               /* its entity, as quota_entity_encode writes it */
    double rates[QUOTA_KIND_COUNT]; /* 0 where it sets none */
};

/* Kafka's name for it. */
const char *quota_kind_name(enum quota_kind kind);
/* QUOTA_KIND_COUNT for an unknown name. */
enum quota_kind quota_kind_find(struct slice name);

void quota_entity_encode(struct quota_entity entity, struct writer *key);
/* Borrows from the key. */
struct quota_entity quota_entity_decode(struct slice key);

/* A rate is stored as its eight IEEE 754 bytes, little-endian. */
void write_rate(struct writer *writer, double rate);
double read_rate(struct reader *reader);

/* An identity provider's public keys (RFC 7517), and the signatures of RFC 7518. */
#pragma once

#include "src/base/error.h"
#include "src/base/slice.h"
#include "src/config/property.h"

enum {
    KEY_ID_MAX = 256,
    KEY_NUMBER_MAX = 1024,
    KEY_SET_MAX = 100,
    KEY_CHOICE_MAX = 4,
};

/* Big-endian, without leading zeros. */
struct key_number {
    uint8_t bytes[KEY_NUMBER_MAX];
    size_t size;
};

/* It points at nothing that ends, so a copy may go to any thread. */
struct signing_key {
    char id[KEY_ID_MAX + 1];
    unsigned algorithms;          /* a bit for each enum token_algorithm that it may sign by */
    const char *flaw;             /* why it is of no use, or NULL */
    struct key_number numbers[2]; /* n and e, or x and y */
};

/* It owns its keys. Zeroed memory is empty. */
struct key_set {
    struct signing_key *keys;
    size_t count;
};

/* Those that may have signed one token. */
struct key_choice {
    struct signing_key keys[KEY_CHOICE_MAX];
    size_t count;
};

/* TOKEN_ALGORITHM_COUNT for any other name. */
enum token_algorithm token_algorithm_find(struct slice name);

/* A key that is of no use does not spoil the others. */
MUST_USE enum status key_set_parse(struct slice text, struct key_set *set, struct error *error);
void key_set_free(struct key_set *set);
/* An empty `id` fits any key. STATUS_NOT_FOUND when the set does not know the id. */
MUST_USE enum status key_set_choose(const struct key_set *set, const char *id,
                                    enum token_algorithm algorithm, struct key_choice *choice,
                                    struct error *error);

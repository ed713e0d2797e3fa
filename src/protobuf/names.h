/* How names are resolved, spelled and derived. Look-ups give NULL where they find nothing. */
#pragma once

#include "src/protobuf/protobuf.h"

static inline bool proto_is_digit(uint8_t letter)
{
    return letter >= '0' && letter <= '9';
}

static inline bool proto_is_lower(uint8_t letter)
{
    return letter >= 'a' && letter <= 'z';
}

static inline bool proto_is_upper(uint8_t letter)
{
    return letter >= 'A' && letter <= 'Z';
}

static inline bool proto_is_word_letter(uint8_t letter)
{
    return proto_is_lower(letter) || proto_is_upper(letter) || proto_is_digit(letter) ||
           letter == '_';
}

static inline uint8_t proto_to_lower(uint8_t letter)
{
    return proto_is_upper(letter) ? letter - 'A' + 'a' : letter;
}

static inline uint8_t proto_to_upper(uint8_t letter)
{
    return proto_is_lower(letter) ? letter - 'a' + 'A' : letter;
}

/* Takes off what comes before the first separator, and that. Leaves null after the last part. */
struct slice proto_split(struct slice *rest, char separator);
/* PROTO_UNRESOLVED unless the word is a scalar type or "group". */
enum proto_type proto_keyword_type(struct slice word);

/* These three lie in the arena. */
struct slice proto_json_name(struct arena *arena, struct slice field_name);
struct slice proto_entry_name(struct arena *arena, struct slice field_name);
struct slice proto_lower_case(struct arena *arena, struct slice name);
bool proto_has_own_json_name(const struct proto_field *field);

/* Follows a dotted path down from a symbol, whichever file declares it. */
struct proto_symbol *proto_descend(const struct proto_symbol *from, struct slice path);
/* As protoc does for a name written in that scope. `file` is the last that was declared. */
struct proto_symbol *proto_resolve(const struct proto_file *file, const struct proto_symbol *scope,
                                   struct slice name, bool only_types);
const struct proto_constant *proto_constant_named(const struct proto_enum *enumeration,
                                                  struct slice name);
/* What follows the last slash of an Any's URL. */
struct slice proto_url_type(struct slice url);

/* These three borrow from the symbol's full name. */
struct slice proto_dotted_name(const struct proto_symbol *symbol);
struct slice proto_name_in_package(const struct proto_symbol *symbol);
/* The plainest name by which proto_resolve finds the type. */
struct slice proto_short_name(const struct proto_file *file, const struct proto_symbol *scope,
                              const struct proto_symbol *type, bool only_types);

/* Reads records by a schema, one message at a time. */
#pragma once

#include "src/protobuf/protobuf.h"

/* The fields of one message, as Protobuf's rules leave them: runs unpacked, the last of a singular
 * field or a oneof kept, the pieces of a message joined, and zeros without presence dropped.
 * Zeroed memory is empty. The values last until it is freed, and borrow from what was read. */
struct proto_record {
    /* By number, where a oneof stands at its lowest. A map may have a key twice; the last counts.
     */
    VECTOR(struct proto_value) values;
    bool has_unknown;
    struct arena joined;
};

void proto_record_free(struct proto_record *record);
/* `record` is empty, and is to be freed after a failure too. A message within it is still bytes:
 * read those in turn, and no deeper than MODEL_DEPTH_MAX. */
enum status proto_record_read(struct proto_record *record, const struct proto_message *message,
                              struct slice bytes, struct effort *effort, struct error *error);
/* How many values from `first` on are of one field. */
size_t proto_record_run(const struct proto_record *record, size_t first);
/* The first value of one of the message's fields, or NULL. */
const struct proto_value *proto_record_find(const struct proto_record *record,
                                            const struct proto_field *field);
/* The same, or else the field's default. */
const struct proto_value *proto_record_get(const struct proto_record *record,
                                           const struct proto_field *field);

/* Appends a message's bytes as one line of JSON, or nothing after a failure. */
enum status proto_message_json(const struct proto_schema *schema,
                               const struct proto_message *message, struct slice bytes,
                               struct effort *effort, struct writer *json, struct error *error);

/* Takes Confluent's message indexes off the front of a payload. NULL if they name no message. */
const struct proto_message *proto_read_indexes(const struct proto_schema *schema,
                                               struct slice *payload);
/* NULL where the schema has none. */
const struct proto_message *proto_first_message(const struct proto_schema *schema);
/* False for a message of another file, which indexes cannot name. */
MUST_USE bool proto_write_indexes(const struct proto_schema *schema,
                                  const struct proto_message *message, struct writer *payload);

/* effort_spend, with the failure that follows from it. */
enum status proto_spend(struct effort *effort, size_t steps, struct error *error);

/* Protobuf drops a map's entry whose closed enum lacks its value, which is `field`. */
static inline bool proto_entry_is_dropped(const struct proto_record *entry,
                                          const struct proto_field *field)
{
    return entry->has_unknown && field->enumeration != NULL && field->enumeration->is_closed &&
           proto_record_find(entry, field) == NULL;
}

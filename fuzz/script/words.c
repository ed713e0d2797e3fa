#include "fuzz/script/words.h"

#include <stdlib.h>

#include "fuzz/script/references.h"
#include "src/base/check.h"
#include "src/config/text.h"
#include "src/record/builder.h"

#define TOPICS "t0 t1 t2 t# __consumer_offsets __transaction_state *249 *250 t.0 t_0 -"
#define GROUPS "g0 g1 g# *255 *32767 -"
#define TRANSACTIONS "x0 x1 x# *255 *32767 - null"
#define PARTITIONS "0 1 2 3 -1"
#define TOLD "$ $1 $2 $3 0 1 -1 -2"

/* The first path that fits counts, and its first word is the usual one. */
static const struct {
    const char *path;
    const char *words;
} vocabulary[] = {
    {"configs.name", "retention.ms"},
    {"configs.value", "100000 1 0 -1 true false compact delete compact,delete null -"},
    {"protocols.name", "range roundrobin p# -"},
    {"protocol_name", "range roundrobin null"},
    {"protocol_type", "consumer connect null -"},
    {"protocols.metadata", "subscription - *100000 *900000"},
    {"assignments.assignment", "assignment - *100000 *900000"},
    {"topics.assignments", "- null 1"},
    {"forgotten_topics_data", "- 1"},
    {"committed_metadata", "- null note *4096 *4097"},
    {"max_records", "500 1 0"},
    {"records", "p m i im it itm ite e n h c g sm lm zm izm *1000 *20000 *200000 *1100000 null -"},
    {"client_software_name", "fuzz - a/b"},
    {"client_software_version", "1 -"},
    {"resource_type", "2 4 8 32"},
    {"resource_name", "t0 t1 g0 0 - __consumer_offsets"},
    {"configuration_keys", "null retention.ms cleanup.policy"},
    {"entity_type", "client-id user ip"},
    {"entity_name", "fuzz null ANONYMOUS c# *300 -"},
    {"components.match", "fuzz null -"},
    {"ops.key",
     "producer_byte_rate consumer_byte_rate controller_mutation_rate request_percentage"},
    {"ops.value", "100000 1 0 -1 0.001 1e300 inf nan"},
    {"server_assignor", "null uniform range sticky"},
    {"topic_regex", "null t.* t[01] (t|x)+\\d .* ( (a*)*b \\pL+ -"},
    {"id_pattern", "null x.*"},
    {"instance_id", "null i0 i1 i# *300 -"},
    {"rack_id", "null rack -"},
    {"reason", "null why *32767"},
    {"member_id", "$ $1 $2 $3 - m0 m1 m# *32767"},
    {"states_filter", "- Stable Empty Reconciling"},
    {"types_filter", "- classic consumer share"},
    {"state_filters", "- Ongoing Empty CompleteCommit"},
    {"producer_id_filters", "- 0 1"},
    {"transactional_id", TRANSACTIONS},
    {"transactional_ids", TRANSACTIONS},
    {"group_id", GROUPS},
    {"group_ids", GROUPS},
    {"groups", GROUPS},
    {"groups_names", GROUPS},
    {"keys", GROUPS},
    {"key", GROUPS},
    {"topic_id", TOPICS},
    {"topic", TOPICS},
    {"name", TOPICS},
    {"names", TOPICS},
    {"path", "data /data -"},
    {"producer_id", TOLD},
    {"producer_epoch", TOLD},
    {"generation_id", TOLD},
    {"member_epoch", TOLD},
    {"session_id", "0 $ $1"},
    {"share_session_epoch", "1 0 2 3 -1"},
    {"acknowledge_types", "1 2 3 4 0 -"},
    {"acquire_mode", "0 1"},
    {"session_epoch", "-1 0 $"},
    {"replica_id", "-1 -2 0 1"},
    {"leader_epoch", "-1 0 1 2"},
    {"num_partitions", "2 1 3 -1 40 100000"},
    {"count", "3 4 40 100000"},
    {"replication_factor", "-1 1 2 3"},
    {"replicas", "0 1 2 null"},
    {"broker_ids", "0 1 2"},
    {"index", PARTITIONS},
    {"indexes", PARTITIONS},
    {"partition", PARTITIONS},
    {"partitions", PARTITIONS},
    {"acks", "-1 1 0"},
    {"timeout_ms", "2000 100 1 0 -1 60000"},
    {"max_wait_ms", "50 0 5000"},
    {"min_bytes", "1 0 100000"},
    {"max_bytes", "1000000 1 100 0"},
    {"timestamp", "-1 -2 -3 -4 0 50"},
    {"offset", "0 1 2 5 -1"},
};

static struct slice words_for(const struct place *place)
{
    for (size_t number = 0; number < ARRAY_COUNT(vocabulary); number++)
        if (place_is(place, slice_from_string(vocabulary[number].path)))
            return slice_from_string(vocabulary[number].words);
    return SLICE_NULL;
}

struct slice place_draw_word(const struct place *place, struct random *random)
{
    struct slice chosen = SLICE_NULL;
    struct slice words = words_for(place);
    for (uint64_t count = 1; !slice_is_null(words); count++) {
        const struct slice word = text_split(&words, ' ');
        if (random_one_in(random, count))
            chosen = word;
    }
    return chosen;
}

static enum compression codec_in(const char *letters)
{
    enum compression codec = COMPRESSION_COUNT - 1;
    while (codec != COMPRESSION_NONE && strchr(letters, compression_name(codec)[0]) == NULL)
        codec--;
    return codec;
}

static struct slice make_batch(const char *letters, struct arena *arena)
{
    static const uint8_t keys[] = "abc";
    const struct record_header header = {SLICE_LITERAL("name"), SLICE_LITERAL("value")};
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(codec_in(letters));
    builder.header.attributes |= (strchr(letters, 't') != NULL ? BATCH_TRANSACTIONAL : 0) |
                                 (strchr(letters, 'c') != NULL ? BATCH_CONTROL : 0);
    if (strchr(letters, 'i') != NULL)
        builder.header.producer_id = builder.header.base_sequence = builder.header.producer_epoch =
            REFERENCE;
    for (int number = 0; number < (strchr(letters, 'm') != NULL ? 5 : 1); number++)
        batch_builder_add_with_headers(
            &builder, number * 37 % 100,
            strchr(letters, 'n') != NULL ? SLICE_NULL : slice_make(keys + number % 3, 1),
            strchr(letters, 'e') != NULL ? SLICE_NULL : SLICE_LITERAL("value"), &header,
            strchr(letters, 'h') != NULL);
    AUTO(writer_free) struct writer batch = {0};
    batch_builder_finish(&builder, &batch);
    return arena_copy(arena, writer_slice(&batch));
}

static struct slice make_consumer_bytes(const struct protocol_type *type, struct arena *arena)
{
    const struct kafka_message message = {NULL, type->max_version, type,
                                          protocol_new(arena, type, 1)};
    message_walk(&message, place_set_usual, arena);
    if (type == &consumer_protocol_subscription_type)
        ((struct consumer_protocol_subscription *)message.value)->topics.items[0] =
            SLICE_LITERAL("t0");
    AUTO(chain_free) struct chain bytes = {0};
    protocol_encode_versioned(type, message.value, message.version, &bytes);
    return arena_copy(arena, chain_flatten(&bytes));
}

static struct slice make_slice(const struct place *place, const char *word, struct arena *arena)
{
    if (strcmp(word, "null") == 0)
        return SLICE_NULL;
    if (strcmp(word, "-") == 0)
        return SLICE_LITERAL("");
    if (strcmp(word, "subscription") == 0)
        return make_consumer_bytes(&consumer_protocol_subscription_type, arena);
    if (strcmp(word, "assignment") == 0)
        return make_consumer_bytes(&consumer_protocol_assignment_type, arena);
    return place->field->kind == PROTOCOL_RECORDS && word[0] != '*' ? make_batch(word, arena)
                                                                    : slice_from_string(word);
}

static void shape_array(const struct place *place, const char *word, struct arena *arena)
{
    struct protocol_array *array = place->value;
    array->is_null = strcmp(word, "null") == 0;
    array->count = !array->is_null && strcmp(word, "-") != 0;
    array->items = place->field->kind == PROTOCOL_STRUCTURE
                       ? protocol_new(arena, place->field->structure, 1)
                       : arena_allocate(arena, protocol_item_size(place->field));
}

void place_set_word(const struct place *place, struct slice word, struct arena *arena)
{
    const char *text = (const char *)arena_copy(arena, word).data;
    if (place->is_array) {
        shape_array(place, text, arena);
    } else if (place_is_integer(place)) {
        place_set_integer(place, text[0] == '$'
                                     ? REFERENCE + REFERENCE_STRIDE * strtoll(text + 1, NULL, 10)
                                     : strtoll(text, NULL, 10));
    } else if (place_is_slice(place)) {
        *(struct slice *)place->value = make_slice(place, text, arena);
    } else if (place->field->kind == PROTOCOL_FLOAT64) {
        *(double *)place->value = strtod(text, NULL);
    } else if (place->field->kind == PROTOCOL_UUID) {
        struct uuid *id = memset(place->value, 0, sizeof *id);
        if (strcmp(text, "-") != 0)
            memcpy(id->bytes, text, MIN(word.size, sizeof id->bytes));
    }
}

void place_set_usual(void *arena, const struct place *place)
{
    struct slice words = words_for(place);
    if (!slice_is_null(words))
        place_set_word(place, text_split(&words, ' '), arena);
    else if (place->is_array)
        shape_array(place, "1", arena);
}

struct making {
    const char *changes;
    struct arena *arena;
};

static void make_place(void *context, const struct place *place)
{
    const struct making *making = context;
    place_set_usual(making->arena, place);
    for (struct slice changes = slice_from_string(making->changes); changes.size > 0;) {
        struct slice word = text_split(&changes, ' ');
        const struct slice path = text_split(&word, '=');
        CHECK(!slice_is_null(word));
        if (place_is(place, path))
            place_set_word(place, word, making->arena);
    }
}

struct kafka_message request_make(enum api_key key, int version, const char *changes,
                                  struct arena *arena)
{
    const struct protocol_api *api = protocol_api_find(key);
    const struct kafka_message request = {api, version, api->request,
                                          protocol_new(arena, api->request, 1)};
    message_walk(&request, make_place, &(struct making){changes, arena});
    return request;
}

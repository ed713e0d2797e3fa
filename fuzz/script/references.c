#include "fuzz/script/references.h"

#include <stdio.h>
#include <stdlib.h>

#include "src/base/crc32c.h"
#include "src/record/builder.h"

#define RELATIVE_TIME_MAX_MS 1000000
#define FILLING_MAX_SIZE (2 * MIB)

static enum told told_in(const struct place *place)
{
    static const struct {
        const char *path;
        enum told told;
    } fields[] = {
        {"producer_id", TOLD_PRODUCER_ID},    {"producer_epoch", TOLD_PRODUCER_EPOCH},
        {"generation_id", TOLD_MEMBER_EPOCH}, {"member_epoch", TOLD_MEMBER_EPOCH},
        {"session_id", TOLD_SESSION_ID},      {"session_epoch", TOLD_SESSION_EPOCH},
    };
    for (size_t number = 0; number < ARRAY_COUNT(fields); number++)
        if (place_is(place, slice_from_string(fields[number].path)))
            return fields[number].told;
    return TOLD_COUNT;
}

static struct actor_knowledge *next_actor(const struct binding *binding, uint64_t distance)
{
    return &binding->references->actors[(binding->actor + distance) % ACTOR_COUNT];
}

/* NULL for a number that is no reference. Otherwise leaves in it what to add. */
static struct actor_knowledge *referred_actor(const struct binding *binding, int64_t *number)
{
    const uint64_t place = (uint64_t)*number - (REFERENCE - REFERENCE_STRIDE / 2);
    if (place >= ACTOR_COUNT * REFERENCE_STRIDE)
        return NULL;
    *number = (int64_t)(place % REFERENCE_STRIDE) - REFERENCE_STRIDE / 2;
    return next_actor(binding, place / REFERENCE_STRIDE);
}

static int64_t bind_number(const struct binding *binding, enum told told, int64_t number)
{
    struct actor_knowledge *actor = told != TOLD_COUNT ? referred_actor(binding, &number) : NULL;
    if (actor == NULL)
        return number;
    actor->numbers[told] += told == TOLD_SESSION_EPOCH;
    return (int64_t)((uint64_t)actor->numbers[told] + (uint64_t)number);
}

static struct slice bind_text(const struct binding *binding, struct slice text)
{
    if (text.size == 0)
        return text;
    const char *rest = (const char *)arena_copy(binding->arena, text).data + 1;
    const uint64_t number = strtoull(rest, NULL, 10);
    if (text.data[0] == '$')
        return slice_from_string(next_actor(binding, number)->member_id);
    if (text.data[0] == '*' && binding->arena->used < FILLING_MAX_SIZE) {
        const size_t size = MIN(number, FILLING_MAX_SIZE);
        return slice_make(memset(arena_allocate(binding->arena, size), 'x', size), size);
    }
    if (text.data[text.size - 1] == '#')
        return arena_format(binding->arena, "%.*s%u", (int)text.size - 1, (const char *)text.data,
                            binding->references->name_count++);
    return text;
}

static int64_t bind_time(const struct binding *binding, int64_t time_ms)
{
    return time_ms >= 0 && time_ms < RELATIVE_TIME_MAX_MS ? binding->now_ms + time_ms : time_ms;
}

static void bind_header(const struct binding *binding, struct batch_header *header)
{
    header->producer_id = bind_number(binding, TOLD_PRODUCER_ID, header->producer_id);
    header->producer_epoch =
        (int16_t)bind_number(binding, TOLD_PRODUCER_EPOCH, header->producer_epoch);
    header->base_timestamp = bind_time(binding, header->base_timestamp);
    header->max_timestamp = bind_time(binding, header->max_timestamp);
    int64_t change = header->base_sequence;
    struct actor_knowledge *actor = referred_actor(binding, &change);
    if (actor == NULL)
        return;
    int32_t *next = &actor->sequences[binding->partition_hash % ARRAY_COUNT(actor->sequences)];
    header->base_sequence = (int32_t)(*next + change);
    if (change == 0)
        *next = (int32_t)((uint32_t)batch_last_sequence(header) + 1);
}

static struct slice bind_records(const struct binding *binding, struct slice records)
{
    AUTO(writer_free) struct writer batch = {0};
    if (records.size > 0 && records.data[0] == '*') {
        AUTO(batch_builder_free)
        struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
        batch_builder_add(&builder, 0, SLICE_LITERAL("large"), bind_text(binding, records));
        batch_builder_finish(&builder, &batch);
    } else {
        write_bytes(&batch, records);
    }
    if (batch.size < BATCH_HEADER_SIZE)
        return records;
    struct batch_header header = batch_header_load(batch.data);
    bind_header(binding, &header);
    batch_header_store(batch.data, &header);
    batch_stamp_checksum(batch.data, batch_body(writer_slice(&batch)));
    return arena_copy(binding->arena, writer_slice(&batch));
}

static void bind_topic_id(struct binding *binding, struct uuid *id)
{
    const struct slice name = {id->bytes, strnlen((const char *)id->bytes, sizeof id->bytes)};
    const struct topic *topic =
        binding->image != NULL ? image_find_topic(binding->image, name) : NULL;
    binding->partition_hash = crc32c(name);
    if (topic != NULL)
        *id = topic->id;
}

static void bind_place(void *context, const struct place *place)
{
    struct binding *binding = context;
    struct slice *slice = place->value;
    if (place_is_integer(place)) {
        const int64_t number = place_integer(place);
        binding->partition_hash += (uint32_t)number;
        place_set_integer(place, PLACE_IS(place, "timestamp")
                                     ? bind_time(binding, number)
                                     : bind_number(binding, told_in(place), number));
    } else if (place->field->kind == PROTOCOL_RECORDS) {
        *slice = bind_records(binding, *slice);
    } else if (place_is_slice(place)) {
        binding->partition_hash = crc32c(*slice);
        *slice = bind_text(binding, *slice);
    } else if (!place->is_array && place->field->kind == PROTOCOL_UUID) {
        bind_topic_id(binding, place->value);
    }
}

void references_bind(struct binding binding, const struct kafka_message *request)
{
    message_walk(request, bind_place, &binding);
}

static void learn_number(struct actor_knowledge *actor, enum told told, int64_t number)
{
    if (told == TOLD_COUNT || number < 0 || actor->numbers[told] == number)
        return;
    actor->numbers[told] = number;
    if (told == TOLD_PRODUCER_ID || told == TOLD_PRODUCER_EPOCH)
        memset(actor->sequences, 0, sizeof actor->sequences);
    if (told == TOLD_SESSION_ID)
        actor->numbers[TOLD_SESSION_EPOCH] = 0;
}

/* What lies deeper in a response is about others. */
static void learn_place(void *context, const struct place *place)
{
    struct actor_knowledge *actor = context;
    const struct slice *text = place->value;
    if (place->parent != NULL)
        return;
    if (place_is_integer(place) && strncmp(place->field->name, "ongoing", strlen("ongoing")) != 0)
        learn_number(actor, told_in(place), place_integer(place));
    else if (PLACE_IS(place, "member_id") && text->size > 0)
        (void)snprintf(actor->member_id, sizeof actor->member_id, "%.*s", SLICE_PRINT(*text));
}

void references_learn(struct references *references, uint8_t actor,
                      const struct kafka_message *response)
{
    message_walk(response, learn_place, &references->actors[actor % ACTOR_COUNT]);
}

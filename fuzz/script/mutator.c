#include "fuzz/script/mutator.h"

#include <inttypes.h>

#include "fuzz/script/edit.h"
#include "fuzz/script/words.h"
#include "src/config/property.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

enum {
    GROWTH_MAX = 32
};

struct mutation {
    struct random random;
    struct arena arena;
    int version;
    size_t places_left; /* before the one to change */
};

static uint64_t draw(struct mutation *mutation, uint64_t bound)
{
    return random_below(&mutation->random, bound);
}

static struct slice mutate_bytes(struct mutation *mutation, struct slice bytes)
{
    uint8_t *copy = arena_allocate(&mutation->arena, bytes.size + GROWTH_MAX);
    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    return slice_make(copy, LLVMFuzzerMutate(copy, bytes.size, bytes.size + GROWTH_MAX));
}

static struct slice draw_property_value(struct mutation *mutation, const struct property *property)
{
    size_t count = 0;
    while (property->choices != NULL && property->choices[count] != NULL)
        count++;
    if (count > 0)
        return slice_from_string(property->choices[draw(mutation, count)]);
    if (property->type == TYPE_BOOLEAN)
        return draw(mutation, 2) ? SLICE_LITERAL("true") : SLICE_LITERAL("false");
    const int64_t numbers[] = {property->minimum,
                               property->maximum,
                               1,
                               100,
                               -1,
                               (int64_t)extreme_number(random_next(&mutation->random))};
    return arena_format(&mutation->arena, "%" PRId64,
                        numbers[draw(mutation, ARRAY_COUNT(numbers))]);
}

struct drawn_setting {
    struct slice name;
    struct slice value;
};

static void put_setting(void *context, const struct place *place)
{
    const struct drawn_setting *setting = context;
    if (place_is_slice(place))
        *(struct slice *)place->value = PLACE_IS(place, "name") ? setting->name : setting->value;
}

static void draw_setting(struct mutation *mutation, const struct place *place)
{
    const enum property_id first = draw(mutation, 2) ? TOPIC_CLEANUP_POLICY : PROPERTY_CLUSTER_ID;
    const struct property *property = property_get(first + draw(mutation, PROPERTY_COUNT - first));
    place_walk(place, mutation->version, put_setting,
               &(struct drawn_setting){slice_from_string(property->name),
                                       draw_property_value(mutation, property)});
}

static void mutate_array(struct mutation *mutation, const struct place *place)
{
    struct protocol_array *array = place->value;
    const size_t size = protocol_item_size(place->field);
    if (array->count == 0) {
        place_set_word(place, SLICE_LITERAL("1"), &mutation->arena);
        place_walk(&(struct place){place->field, array->items, false, place->parent},
                   mutation->version, place_set_usual, &mutation->arena);
    } else if (draw(mutation, 3) == 0) {
        array->is_null = --array->count == 0 && draw(mutation, 2);
    } else {
        const size_t count = array->count + (draw(mutation, 16) == 0 ? 40 : 1);
        uint8_t *items = arena_allocate(&mutation->arena, count * size);
        for (size_t index = 0; index < count; index++)
            memcpy(items + index * size, array->items + index % array->count * size, size);
        *array = (struct protocol_array){items, count};
    }
}

static void mutate_value(struct mutation *mutation, const struct place *place)
{
    const struct slice word = place_draw_word(place, &mutation->random);
    if (!slice_is_null(word) && draw(mutation, 3) > 0)
        place_set_word(place, word, &mutation->arena);
    else if (place_is_integer(place) && draw(mutation, 2))
        place_set_integer(place, (int64_t)extreme_number(random_next(&mutation->random)));
    else if (place_is_integer(place))
        place_set_integer(place, (int64_t)((uint64_t)place_integer(place) + draw(mutation, 5) - 2));
    else if (place_is_slice(place))
        *(struct slice *)place->value = mutate_bytes(mutation, *(struct slice *)place->value);
}

static void count_place(void *count, const struct place *place)
{
    (void)place;
    ++*(size_t *)count;
}

static void mutate_place(void *context, const struct place *place)
{
    struct mutation *mutation = context;
    if (mutation->places_left-- != 0)
        return;
    if (place->is_array)
        mutate_array(mutation, place);
    else if (PLACE_IS(place, "configs"))
        draw_setting(mutation, place);
    else if (PLACE_IS(place, "configs.name"))
        draw_setting(mutation, place->parent);
    else
        mutate_value(mutation, place);
}

static void mutate_field(struct mutation *mutation, const struct kafka_message *request)
{
    size_t count = 0;
    message_walk(request, count_place, &count);
    mutation->version = request->version;
    mutation->places_left = draw(mutation, count);
    message_walk(request, mutate_place, mutation);
}

static void fill_new_field(void *context, const struct place *place)
{
    struct mutation *mutation = context;
    for (const struct place *outer = place; outer != NULL; outer = outer->parent) {
        if (!protocol_field_exists(outer->field, mutation->version)) {
            place_set_usual(&mutation->arena, place);
            return;
        }
    }
}

static int draw_version(struct mutation *mutation, const struct protocol_api *api)
{
    return (int)random_between(&mutation->random, api->min_version, api->max_version);
}

static struct slice mutate_request(struct mutation *mutation, struct slice body)
{
    struct kafka_message request;
    if (!request_from_step(body, &mutation->arena, &request) || draw(mutation, 30) == 0)
        return mutate_bytes(mutation, body);
    if (draw(mutation, 8) == 0) {
        mutation->version = request.version;
        request.version = draw_version(mutation, request.api);
        message_walk(&request, fill_new_field, mutation);
    } else {
        mutate_field(mutation, &request);
    }
    return request_to_step(&request, &mutation->arena);
}

static struct slice draw_request(struct mutation *mutation)
{
    const struct protocol_api *api = NULL;
    while (api == NULL)
        api = protocol_api_find((int)draw(mutation, API_KEY_LIMIT));
    const struct kafka_message request =
        request_make(api->key, draw_version(mutation, api), "", &mutation->arena);
    for (uint64_t count = draw(mutation, 4); count > 0; count--)
        mutate_field(mutation, &request);
    return request_to_step(&request, &mutation->arena);
}

static struct step draw_step(struct mutation *mutation, enum step_kind kind)
{
    struct step step = {kind, (uint8_t)draw(mutation, 256), (uint8_t)draw(mutation, 256),
                        SLICE_LITERAL("")};
    if (kind == STEP_REQUEST) {
        step.argument = draw(mutation, 4) == 0 ? REQUEST_DOES_NOT_WAIT : 0;
        step.body = draw_request(mutation);
    } else if (kind == STEP_BYTES) {
        step.body = mutate_bytes(mutation, SLICE_LITERAL("\0\0\0\x10\0\x12\0\0"));
    } else if (kind == STEP_EDIT) {
        AUTO(writer_free) struct writer edit = {0};
        edit_draw(&mutation->random, &edit);
        step.body = arena_copy(&mutation->arena, writer_slice(&edit));
    }
    return step;
}

static void change_step(struct mutation *mutation, struct step *step)
{
    const uint64_t choice = draw(mutation, 16);
    if (choice == 0)
        step->actor = (uint8_t)draw(mutation, 256);
    else if (choice == 1)
        step->argument ^= 1 << draw(mutation, 8);
    else if (step->kind == STEP_REQUEST)
        step->body = mutate_request(mutation, step->body);
    else if (step->body.size > 0)
        step->body = mutate_bytes(mutation, step->body);
    else
        step->argument = (uint8_t)draw(mutation, 256);
}

static void insert_step(struct mutation *mutation, struct script *script, struct step step)
{
    if (script->steps.count < SCRIPT_STEPS_MAX)
        VECTOR_INSERT(&script->steps, draw(mutation, script->steps.count + 1), step);
}

static void mutate_script(struct mutation *mutation, struct script *script, unsigned edit_share)
{
    const bool is_about_edits = draw(mutation, 100) < edit_share;
    const uint64_t choice = draw(mutation, 32);
    const size_t index = draw(mutation, script->steps.count);
    if (script->steps.count == 0 || choice < 8 ||
        (is_about_edits && script->steps.items[index].kind != STEP_EDIT)) {
        const enum step_kind kind = is_about_edits      ? STEP_EDIT
                                    : draw(mutation, 3) ? STEP_REQUEST
                                                        : draw(mutation, STEP_EDIT);
        insert_step(mutation, script, draw_step(mutation, kind));
    } else if (choice < 12) {
        VECTOR_REMOVE(&script->steps, index, 1);
    } else if (choice < 15) {
        struct step copy = script->steps.items[index];
        change_step(mutation, &copy);
        insert_step(mutation, script, copy);
    } else if (choice == 15) {
        script->shape = (uint8_t)draw(mutation, 256);
    } else {
        change_step(mutation, &script->steps.items[index]);
    }
}

/* Leaves out steps at the end that do not fit. */
static size_t store(struct script *script, uint8_t *data, size_t max_size)
{
    AUTO(writer_free) struct writer bytes = {0};
    for (script_encode(script, &bytes); bytes.size > max_size; script_encode(script, &bytes)) {
        script->steps.count--;
        bytes.size = 0;
    }
    memcpy(data, bytes.data, bytes.size);
    return bytes.size;
}

size_t script_mutate(uint8_t *data, size_t size, size_t max_size, unsigned seed,
                     unsigned edit_share)
{
    struct mutation mutation = {{seed}};
    AUTO(script_free) struct script script = script_decode(slice_make(data, size));
    /* A run costs far more than a change, so each tries several. */
    for (uint64_t count = 1 + draw(&mutation, 6); count > 0; count--)
        mutate_script(&mutation, &script, edit_share);
    size = store(&script, data, max_size);
    arena_free(&mutation.arena);
    return size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *output, size_t max_size,
                                 unsigned seed)
{
    struct random random = {seed};
    AUTO(script_free) struct script script = script_decode(slice_make(first, first_size));
    AUTO(script_free) struct script donor = script_decode(slice_make(second, second_size));
    size_t place = random_below(&random, script.steps.count + 1);
    for (size_t taken = random_below(&random, donor.steps.count);
         taken < donor.steps.count && !random_one_in(&random, 8); taken++)
        VECTOR_INSERT(&script.steps, place++, donor.steps.items[taken]);
    script.steps.count = MIN(script.steps.count, SCRIPT_STEPS_MAX);
    return store(&script, output, max_size);
}

/* An input is a script for one broker. Whatever its clients did, a witness is served afterwards. */
#include "fuzz/scene/player.h"
#include "fuzz/script/mutator.h"
#include "fuzz/script/references.h"
#include "fuzz/script/words.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define WITNESS_TOPIC "witness"
/* Beyond any delay that a quota can impose at the default settings. */
#define PATIENCE (40 * SECOND)

struct witness {
    struct stage *stage;
    struct player *player;
    struct arena arena;
};

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return script_mutate(data, size, max_size, seed, 0);
}

static void expect_no_error(void *context, const struct place *place)
{
    if (place_is_integer(place) && PLACE_IS(place, "error_code") && place_integer(place) != 0)
        sim_fail(context, "the witness gets error %d", (int)place_integer(place));
}

static const void *call(struct witness *witness, enum api_key key, int version, const char *changes)
{
    struct kafka_message message = request_make(key, version, changes, &witness->arena);
    references_bind((struct binding){&(struct references){0}, .arena = &witness->arena,
                                     .now_ms = sim_wall_time_ms(witness->stage->nodes->machine)},
                    &message);
    message.type = message.api->response;
    const void *response = player_call(witness->player, &message, PATIENCE);
    if (response == NULL)
        sim_fail(witness->stage->world, "the witness gets no answer to %s", message.api->name);
    message.value = (void *)response;
    message_walk(&message, expect_no_error, witness->stage->world);
    return response;
}

/* A script may have told the broker to refuse the witness, which is no fault. */
static bool may_be_refused(const struct image *image)
{
    static const enum property_id limits[] = {
        PROPERTY_KAFKA_REQUEST_MAX_BYTES,      PROPERTY_KAFKA_CONNECTIONS_MAX,
        PROPERTY_KAFKA_CONNECTIONS_MAX_PER_IP, PROPERTY_KAFKA_CONNECTION_RATE_LIMIT,
        PROPERTY_MAX_KAFKA_THROTTLE_DELAY_MS,
    };
    for (size_t number = 0; number < ARRAY_COUNT(limits); number++)
        if (config_is_set(image->config, limits[number]))
            return true;
    return false;
}

static void check_service(struct witness *witness)
{
    call(witness, API_ALTER_CONFIGS, 2, "resource_type=4 resource_name=- configs=-");
    const struct produce_response *produced =
        call(witness, API_PRODUCE, 9, "transactional_id=null name=" WITNESS_TOPIC);
    if (produced->responses.items->partition_responses.items->base_offset != 0)
        sim_fail(witness->stage->world, "the witness's topic has records of others");
    const struct fetch_response *fetched = call(witness, API_FETCH, 12, "topic=" WITNESS_TOPIC);
    if (fetched->responses.items->partitions.items->records.bytes.size == 0)
        sim_fail(witness->stage->world, "the witness does not get its record back");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (memmem(data, size, WITNESS_TOPIC, strlen(WITNESS_TOPIC)) != NULL)
        return -1;
    AUTO(script_free) struct script script = script_decode(slice_make(data, size));
    struct stage *stage = stage_create(1, script.shape);
    struct witness witness = {stage, player_create(stage)};
    stage_start(stage);
    call(&witness, API_CREATE_TOPICS, 4, "configs=- num_partitions=1 name=" WITNESS_TOPIC);
    VECTOR_FOR_EACH (step, &script.steps)
        player_step(witness.player, step);
    player_hang_up(witness.player);
    /* Lets the changes that were asked for land. */
    sim_run_for(stage->world, SECOND);
    if (!may_be_refused(stage_image(stage->nodes)))
        check_service(&witness);
    stage_destroy(stage);
    player_destroy(witness.player);
    arena_free(&witness.arena);
    return 0;
}

/* An input is a script for one broker. Whatever its clients did, a witness is served afterwards. */
#include "fuzz/scene/player.h"
#include "fuzz/script/mutator.h"
#include "fuzz/script/references.h"
#include "fuzz/script/words.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define WITNESS_TOPIC "witness"
/* Beyond any delay that a quota can impose at the default settings. */
#define PATIENCE (40 * SECOND)
#define MOVE_PATIENCE (5 * SECOND)
#define RETRY_DELAY (100 * MILLISECOND)

struct witness {
    struct stage *stage;
    struct player *player;
    struct arena arena;
};

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return script_mutate(data, size, max_size, seed, 0);
}

static void keep_first_error(void *context, const struct place *place)
{
    int *error = context;
    if (*error == KAFKA_NONE && place_is_integer(place) && PLACE_IS(place, "error_code"))
        *error = (int)place_integer(place);
}

static struct kafka_message ask(struct witness *witness, enum api_key key, int version,
                                const char *changes)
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
    return message;
}

/* The balancer may be moving the witness's replica to another shard, which closes it a while. */
static const void *call(struct witness *witness, enum api_key key, int version, const char *changes)
{
    for (int64_t waited = 0;; waited += RETRY_DELAY) {
        struct kafka_message answer = ask(witness, key, version, changes);
        int error = KAFKA_NONE;
        message_walk(&answer, keep_first_error, &error);
        if (error == KAFKA_NONE)
            return answer.value;
        if (error != KAFKA_NOT_LEADER_OR_FOLLOWER || waited >= MOVE_PATIENCE)
            sim_fail(witness->stage->world, "the witness gets error %d", error);
        sim_run_for(witness->stage->world, RETRY_DELAY);
    }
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

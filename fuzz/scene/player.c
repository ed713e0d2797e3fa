#include "fuzz/scene/player.h"

#include "fuzz/scene/socket.h"
#include "fuzz/script/references.h"

#define REPLY_WAIT (300 * MILLISECOND)
/* These keep a run short. */
#define SCRIPT_TIME_MAX (45 * SECOND)
#define SCRIPT_EVENTS_MAX 30000
#define SCRIPT_SENT_MAX_SIZE (16 * MIB)

struct question {
    int32_t number;
    const struct protocol_api *api;
    int version;
};

struct conversation {
    struct client_socket socket;
    VECTOR(struct question) questions;
    bool is_garbled; /* by bytes that are no request, so that replies cannot be told apart */
};

struct player {
    struct stage *stage;
    struct references references;
    struct conversation *current[ACTOR_COUNT];
    VECTOR(struct conversation *) conversations;
    int32_t next_number;
    size_t sent_size;
    const struct conversation *awaited;
    struct arena arena; /* holds the last response */
    const void *response;
};

struct player *player_create(struct stage *stage)
{
    struct player *player = NEW(struct player);
    player->stage = stage;
    return player;
}

void player_destroy(struct player *player)
{
    VECTOR_FOR_EACH (conversation, &player->conversations) {
        client_socket_free(&(*conversation)->socket);
        VECTOR_FREE(&(*conversation)->questions);
        memory_free(*conversation);
    }
    VECTOR_FREE(&player->conversations);
    arena_free(&player->arena);
    memory_free(player);
}

static struct stage_node *node_of(const struct player *player, uint8_t actor)
{
    return &player->stage->nodes[actor % player->stage->node_count];
}

static struct conversation *conversation_of(struct player *player, uint8_t actor)
{
    if (player->current[actor] == NULL || player->current[actor]->socket.has_ended) {
        player->current[actor] = NEW(struct conversation);
        VECTOR_PUSH(&player->conversations, player->current[actor]);
        client_socket_open(&player->current[actor]->socket, player->stage->clients,
                           sim_machine_address(node_of(player, actor)->machine, STAGE_KAFKA_PORT));
    }
    return player->current[actor];
}

static void hang_up(struct player *player, uint8_t actor)
{
    if (player->current[actor] != NULL)
        client_socket_close(&player->current[actor]->socket);
}

void player_hang_up(struct player *player)
{
    for (int actor = 0; actor < ACTOR_COUNT; actor++)
        hang_up(player, actor);
}

static void trace_error(void *world, const struct place *place)
{
    if (place_is_integer(place) && PLACE_IS(place, "error_code") && place_integer(place) != 0)
        sim_trace(world, "    error %d", (int)place_integer(place));
}

static void take_reply(struct player *player, uint8_t actor, struct question question,
                       struct slice frame)
{
    struct sim_world *world = player->stage->world;
    const struct protocol_api *api = question.api;
    const bool is_refusal = api->key == API_API_VERSIONS && frame.size >= 6 &&
                            load_be16(frame.data + 4) == KAFKA_UNSUPPORTED_VERSION;
    arena_reset(&player->arena);
    const struct kafka_message response = {api, is_refusal ? 0 : question.version, api->response,
                                           protocol_new(&player->arena, api->response, 1)};
    struct error error = {"it is too long, or out of turn"};
    struct slice body = SLICE_NULL;
    int32_t number = 0;
    if (protocol_decode_response_header(api, response.version, arena_copy(&player->arena, frame),
                                        &number, &body, &error) != STATUS_OK ||
        protocol_decode_next(response.type, response.value, response.version, &body,
                             (struct protocol_memory){&player->arena, SIZE_MAX},
                             &error) != STATUS_OK ||
        body.size > 0 || number != question.number)
        sim_fail(world, "a %s v%d response is wrong: %s", api->name, question.version,
                 error.message);
    sim_trace(world, "actor %d gets %zu bytes for %s", actor, frame.size, api->name);
    message_walk(&response, trace_error, world);
    references_learn(&player->references, actor, &response);
    player->response = response.value;
}

static void take_replies(struct player *player, uint8_t actor)
{
    struct conversation *conversation = player->current[actor];
    struct writer *input = &conversation->socket.input;
    while (input->size >= PROTOCOL_SIZE_PREFIX && !conversation->is_garbled) {
        struct reader reader = reader_make(writer_slice(input));
        const struct slice frame = read_bytes(&reader, read_be32(&reader));
        if (reader.failed)
            return;
        if (conversation->questions.count == 0)
            sim_fail(player->stage->world, "actor %d gets a reply to nothing", actor);
        take_reply(player, actor, conversation->questions.items[0], frame);
        VECTOR_REMOVE(&conversation->questions, 0, 1);
        memmove(input->data, reader.next, reader.left);
        input->size = reader.left;
    }
}

static bool is_answered(struct player *player)
{
    for (int actor = 0; actor < ACTOR_COUNT; actor++)
        if (player->current[actor] != NULL)
            take_replies(player, actor);
    return player->awaited != NULL &&
           (player->awaited->questions.count == 0 || player->awaited->socket.has_ended);
}

static bool is_spent(const struct player *player)
{
    const struct sim_world *world = player->stage->world;
    return sim_now(world) > SCRIPT_TIME_MAX || sim_step_count(world) > SCRIPT_EVENTS_MAX ||
           player->sent_size > SCRIPT_SENT_MAX_SIZE;
}

static bool ends_call(void *player)
{
    return is_answered(player);
}

static bool ends_step(void *player)
{
    return is_answered(player) || is_spent(player);
}

static void wait(struct player *player, const struct conversation *awaited, int64_t duration)
{
    player->awaited = awaited;
    sim_run_until(player->stage->world, duration, ends_step, player);
}

static struct conversation *ask(struct player *player, uint8_t actor,
                                const struct kafka_message *request, const char *client_id)
{
    struct conversation *conversation = conversation_of(player, actor);
    const struct question question = {player->next_number++, request->api, request->version};
    sim_trace(player->stage->world, "actor %d sends %s v%d", actor, request->api->name,
              request->version);
    AUTO(chain_free) struct chain frame = {0};
    protocol_frame_request(request->api, request->version, question.number,
                           slice_from_string(client_id), request->value, &frame);
    client_socket_send(&conversation->socket, chain_flatten(&frame));
    player->sent_size += frame.size;
    if (request->api->key != API_PRODUCE ||
        ((const struct produce_request *)request->value)->acks != 0)
        VECTOR_PUSH(&conversation->questions, question);
    return conversation;
}

const void *player_call(struct player *player, const struct kafka_message *request, int64_t timeout)
{
    player->awaited = ask(player, 0, request, "witness");
    sim_run_until(player->stage->world, timeout, ends_call, player);
    return player->awaited->questions.count == 0 ? player->response : NULL;
}

static void send_bytes(struct player *player, uint8_t actor, struct slice bytes)
{
    struct conversation *conversation = conversation_of(player, actor);
    conversation->is_garbled = true;
    client_socket_send(&conversation->socket, bytes);
    wait(player, NULL, MILLISECOND);
}

/* What does not decode still gets a frame and a header. */
static void send_malformed(struct player *player, uint8_t actor, struct slice body)
{
    struct reader reader = reader_make(body);
    AUTO(writer_free) struct writer frame = {0};
    write_be32(&frame, 0);
    write_be16(&frame, read_u8(&reader));
    write_be16(&frame, read_u8(&reader));
    write_bytes(&frame, SLICE_LITERAL("\0\0\0\0\0\0\0"));
    write_bytes(&frame, read_bytes(&reader, reader.left));
    store_be32(frame.data, (uint32_t)frame.size - PROTOCOL_SIZE_PREFIX);
    send_bytes(player, actor, writer_slice(&frame));
}

static void send_request(struct player *player, uint8_t actor, const struct step *step)
{
    AUTO(arena_free) struct arena arena = {0};
    struct kafka_message request;
    if (!request_from_step(step->body, &arena, &request)) {
        send_malformed(player, actor, step->body);
        return;
    }
    const struct stage_node *node = node_of(player, actor);
    references_bind((struct binding){&player->references, actor, stage_image(node),
                                     sim_wall_time_ms(node->machine), &arena},
                    &request);
    const struct conversation *conversation = ask(player, actor, &request, "fuzz");
    if (!(step->argument & REQUEST_DOES_NOT_WAIT))
        wait(player, conversation, REPLY_WAIT);
}

static void restart(struct player *player, uint8_t actor, uint8_t argument)
{
    struct stage_node *node = node_of(player, actor);
    sim_trace(player->stage->world, "%s restarts", sim_machine_name(node->machine));
    stage_stop(node, argument % (1 << RESTART_SHARDS_SHIFT));
    player_hang_up(player);
    if (argument >> RESTART_SHARDS_SHIFT != 0)
        sim_process_settings(node->machine)->shard_count =
            1 + (argument >> RESTART_SHARDS_SHIFT) % 3;
    stage_start(player->stage);
}

void player_step(struct player *player, const struct step *step)
{
    const uint8_t actor = step->actor % ACTOR_COUNT;
    const uint8_t argument = step->argument;
    if (is_spent(player))
        return;
    if (step->kind == STEP_REQUEST) {
        for (int left = 1 << (argument >> REQUEST_REPEAT_SHIFT); left > 0 && !is_spent(player);
             left--)
            send_request(player, actor, step);
    } else if (step->kind == STEP_BYTES) {
        send_bytes(player, actor, step->body);
    } else if (step->kind == STEP_WAIT) {
        wait(player, NULL, MILLISECOND << argument % 16);
    } else if (step->kind == STEP_CLOSE) {
        hang_up(player, actor);
    } else if (step->kind == STEP_DEAFEN) {
        struct client_socket *socket = &conversation_of(player, actor)->socket;
        client_socket_set_deaf(socket, !socket->is_deaf);
    } else if (step->kind == STEP_RESTART) {
        restart(player, actor, argument);
    } else if (step->kind == STEP_CLOCK_JUMP) {
        const int64_t jump_ms = INT64_C(1000) << argument % 32;
        /* Never to before 1970. */
        sim_wall_clock_jump(node_of(player, actor)->machine,
                            argument & CLOCK_JUMPS_BACK ? -jump_ms / 128 : jump_ms);
    }
}

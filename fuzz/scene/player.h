/* Plays scripts on a stage. Every reply must decode whole, and come in its request's turn. Actor N
 * talks to node N, modulo the number of nodes. */
#pragma once

#include "fuzz/scene/stage.h"
#include "fuzz/script/message.h"

struct player;

struct player *player_create(struct stage *stage);
/* After the stage, since the clients' machine uses the player's sockets. */
void player_destroy(struct player *player);

/* Does nothing for a STEP_EDIT, nor once the script has had its share of time or work. */
void player_step(struct player *player, const struct step *step);
void player_hang_up(struct player *player);
/* Sends the request as actor 0, and waits. NULL when no response came within `timeout`. The
 * response lasts until the next call of the player. */
const void *player_call(struct player *player, const struct kafka_message *request,
                        int64_t timeout);

/* An input is a script for two or three brokers. Its edits strike what they tell one another: the
 * actor of each is an enum relay_subject. */
#include "fuzz/scene/player.h"
#include "fuzz/scene/relay.h"
#include "fuzz/script/mutator.h"
#include "src/cluster/cluster.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    SHAPE_THREE_NODES = 0x06, /* both bits, since three cost more */
    SHAPE_EDITS_FOUNDING = 0x18,
};

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return script_mutate(data, size, max_size, seed, 75);
}

/* A node may believe that it is unwelcome. But no message may leave a command in the controller's
 * log that nobody can apply. */
static bool may_fail(const char *cause)
{
    return strstr(cause, METADATA_UNREADABLE) == NULL;
}

static void add_edit(struct relay *relay, const struct step *step)
{
    if (step->kind == STEP_EDIT)
        relay_add_edit(relay, step->actor % RELAY_SUBJECT_COUNT, edit_decode(step->body));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(script_free) struct script script = script_decode(slice_make(data, size));
    struct stage *stage = stage_create(~script.shape & SHAPE_THREE_NODES ? 2 : 3, script.shape);
    struct player *player = player_create(stage);
    AUTO(relay_free) struct relay relay;
    relay_start(&relay, stage);
    const bool edits_founding = !(~script.shape & SHAPE_EDITS_FOUNDING);
    stage->may_fail = edits_founding ? may_fail : NULL;
    if (edits_founding)
        VECTOR_FOR_EACH (step, &script.steps)
            add_edit(&relay, step);
    if (stage_start(stage)) {
        stage->may_fail = may_fail;
        VECTOR_FOR_EACH (step, &script.steps) {
            add_edit(&relay, step);
            player_step(player, step);
        }
        sim_run_for(stage->world, SECOND / 2);
    }
    stage_destroy(stage);
    player_destroy(player);
    return 0;
}

/* An input is a script whose edits damage a data directory: the actor of each is an enum damage. A
 * broker starts on it, and either gives up with a cause, or serves and stops without a leak. */
#include "fuzz/scene/disk_image.h"
#include "fuzz/scene/player.h"
#include "fuzz/script/mutator.h"
#include "fuzz/script/stories.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The lowest bit of the shape is the number of shards that start, as in every script. */
enum {
    SHAPE_WRITTEN_BY_TWO_SHARDS = 0x02,
    SHAPE_KILLED = 0x04,         /* so that the journal has much to replay */
    SHAPE_NO_CHECKPOINTS = 0x08, /* and with a kill, everything */
    SHAPE_DIRECTORY_MASK = 0x0e,
};

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    struct random random = {seed};
    if (random_one_in(&random, 4))
        return script_mutate(data, size, max_size, seed, 100);
    /* Edits that pile up mostly hide behind the first one that refuses the start. */
    AUTO(writer_free) struct writer edit = {0};
    edit_draw(&random, &edit);
    const uint8_t damage = (uint8_t)random_between(&random, DAMAGE_CHECKPOINT, DAMAGE_COUNT - 1);
    struct step step = {STEP_EDIT, damage, 0, writer_slice(&edit)};
    AUTO(writer_free) struct writer bytes = {0};
    script_encode(&(struct script){(uint8_t)random_below(&random, 16), {&step, 1}}, &bytes);
    size = MIN(bytes.size, max_size);
    memcpy(data, bytes.data, size);
    return size;
}

static void play(struct player *player, enum story story)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(script_free) struct script script = {0};
    story_tell(story, &script, &arena);
    VECTOR_FOR_EACH (step, &script.steps)
        player_step(player, step);
}

static struct disk_image write_directory(uint8_t shape)
{
    struct stage *stage = stage_create(1, shape & SHAPE_WRITTEN_BY_TWO_SHARDS ? 1 : 0);
    struct player *player = player_create(stage);
    if (shape & SHAPE_NO_CHECKPOINTS) {
        stage_set(stage->nodes, PROPERTY_WEIR_JOURNAL_SIZE, "1M");
        stage_set(stage->nodes, PROPERTY_WEIR_CHECKPOINT_INTERVAL_MS, "60000");
        stage_set(stage->nodes, PROPERTY_WEIR_CONTROLLER_SNAPSHOT_ENTRIES, "1000");
    }
    stage_start(stage);
    play(player, STORY_FILL_DISK);
    if (!(shape & (SHAPE_KILLED | SHAPE_NO_CHECKPOINTS)))
        sim_run_for(stage->world, 2 * SECOND);
    stage_stop(stage->nodes, shape & SHAPE_KILLED ? RESTART_KILL : RESTART_CLEAN);
    const struct disk_image image = disk_image_take(stage->nodes->machine, STAGE_DIRECTORY);
    stage_destroy(stage);
    player_destroy(player);
    return image;
}

static struct disk_image sound_directory(uint8_t shape)
{
    static struct disk_image written[SHAPE_DIRECTORY_MASK + 1];
    struct disk_image *image = &written[shape & SHAPE_DIRECTORY_MASK];
    if (image->files.count == 0)
        *image = write_directory(shape);
    return disk_image_clone(image);
}

static bool names_cause(const char *cause)
{
    return cause[0] != '\0';
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(script_free) struct script script = script_decode(slice_make(data, size));
    AUTO(disk_image_free) struct disk_image image = sound_directory(script.shape);
    struct stage *stage = stage_create(1, script.shape);
    /* With the writer's entropy, the broker would draw the ids of segments that it has. */
    *sim_random(stage->world) = (struct random){~(uint64_t)script.shape};
    struct player *player = player_create(stage);
    /* What passes its checksum may name peers, for which the broker then waits. */
    bool is_forged = false;
    VECTOR_FOR_EACH (step, &script.steps) {
        const struct edit edit = edit_decode(step->body);
        disk_image_damage(&image, step->actor % DAMAGE_COUNT, &edit);
        is_forged |= step->actor % DAMAGE_COUNT >= DAMAGE_IDENTITY;
        stage->may_fail = names_cause;
    }
    disk_image_put(&image, stage->nodes->machine);
    if (stage_start(stage))
        play(player, STORY_READ_DISK);
    else if (!is_forged && node_state(stage->nodes->broker) == NODE_STARTING)
        sim_fail(stage->world, "a broker neither starts nor gives up");
    stage_destroy(stage);
    player_destroy(player);
    return 0;
}

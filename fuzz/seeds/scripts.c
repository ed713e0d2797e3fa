/* Seeds of scripts for whole brokers. */
#include "fuzz/scene/disk_image.h"
#include "fuzz/scene/relay.h"
#include "fuzz/script/stories.h"
#include "fuzz/seeds/seeds.h"

static void save_script(const char *directory, const struct script *script)
{
    AUTO(writer_free) struct writer output = {0};
    script_encode(script, &output);
    save(directory, writer_slice(&output));
}

static void add_edit(struct script *script, size_t place, uint8_t actor, struct random *random,
                     struct arena *arena)
{
    AUTO(writer_free) struct writer edit = {0};
    edit_draw(random, &edit);
    VECTOR_INSERT(&script->steps, place,
                  (struct step){STEP_EDIT, actor, 0, arena_copy(arena, writer_slice(&edit))});
}

static void write_stories(const char *directory, size_t edit_count)
{
    AUTO(arena_free) struct arena arena = {0};
    struct random random = {1};
    for (enum story story = 0; story < STORY_COUNT; story++) {
        AUTO(script_free) struct script script = {(uint8_t)story};
        story_tell(story, &script, &arena);
        for (size_t number = 0; number < edit_count; number++)
            add_edit(&script, random_below(&random, script.steps.count),
                     (uint8_t)random_below(&random, RELAY_SUBJECT_COUNT), &random, &arena);
        save_script(directory, &script);
    }
}

void write_broker_seeds(const char *directory)
{
    write_stories(directory, 0);
}

void write_peer_seeds(const char *directory)
{
    write_stories(directory, 3);
}

void write_recovery_seeds(const char *directory)
{
    AUTO(arena_free) struct arena arena = {0};
    struct random random = {1};
    /* A batch of a compacted topic becomes shorter than its header. */
    save(directory, SLICE_LITERAL("\17\7\7\0\17\0\360\234\"#\334\234\0\0\0\0\0\0\0\0"));
    /* A checkpoint has a commit index beyond its log's end. */
    save(directory,
         SLICE_LITERAL("\12\7\4\0\21\3\66\7;\237\257P\224\376\377\377\2\377\377\377\377\377"
                       "\7\6\0\10\2n\253-\225\261\2A"));
    /* A round has an entry of a later term than the vote's. */
    save(directory, SLICE_LITERAL("\17\7\6\0\10\1\232\355\262\304\317\204\5"));
    for (uint8_t shape = 0; shape < 16; shape++) {
        AUTO(script_free) struct script script = {shape};
        if (shape % 2 == 0)
            save_script(directory, &script);
        add_edit(&script, 0, shape % DAMAGE_COUNT, &random, &arena);
        save_script(directory, &script);
    }
}

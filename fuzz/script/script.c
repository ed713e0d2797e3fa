#include "fuzz/script/script.h"

#include "src/base/reader.h"

struct script script_decode(struct slice bytes)
{
    struct reader reader = reader_make(bytes);
    struct script script = {read_u8(&reader)};
    while (reader.left > 0 && script.steps.count < SCRIPT_STEPS_MAX) {
        struct step step = {read_u8(&reader) % STEP_KIND_COUNT};
        step.actor = read_u8(&reader);
        step.argument = read_u8(&reader);
        step.body = read_sized(&reader);
        if (!reader.failed)
            VECTOR_PUSH(&script.steps, step);
    }
    return script;
}

void script_encode(const struct script *script, struct writer *bytes)
{
    write_u8(bytes, script->shape);
    VECTOR_FOR_EACH (step, &script->steps) {
        write_u8(bytes, (uint8_t)step->kind);
        write_u8(bytes, step->actor);
        write_u8(bytes, step->argument);
        write_sized(bytes, step->body);
    }
}

void script_free(struct script *script)
{
    VECTOR_FREE(&script->steps);
}

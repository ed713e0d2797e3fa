#include "sim/checkers/transforms.h"

#include <inttypes.h>

static const char *const names[GUARANTEE_COUNT] = {"at-least-once", "exactly-once"};

void transformed_free(struct transformed *transformed)
{
    for (size_t partition = 0; partition < SCRIPT_PARTITIONS_MAX; partition++) {
        for (size_t output = 0; output < SCRIPT_OUTPUT_COUNT; output++) {
            struct transformed_stream *stream = &transformed->streams[partition][output];
            VECTOR_FREE(&stream->expected);
            VECTOR_FREE(&stream->found[AT_LEAST_ONCE]);
            VECTOR_FREE(&stream->found[EXACTLY_ONCE]);
        }
    }
}

void transformed_note_input(struct transformed *transformed, int64_t offset,
                            struct script_input input)
{
    transformed->owes[input.partition] |= input.is_owed != 0;
    for (int32_t part = 0; part < script_part_count(input.serial); part++) {
        struct transformed_stream *stream =
            &transformed->streams[input.partition][script_output_of(input.serial, part)];
        VECTOR_PUSH(&stream->expected, (struct script_output){offset, input.partition, part});
        stream->unowed_count += !transformed->owes[input.partition];
    }
}

void transformed_note_output(struct transformed *transformed, enum guarantee guarantee,
                             size_t output, int32_t index, int32_t count,
                             struct script_output found)
{
    REQUIRE(transformed->model,
            found.partition >= 0 && found.partition < SCRIPT_PARTITIONS_MAX &&
                found.partition % count == index,
            "the %s transform wrote a record of partition %d to partition %d of %d",
            names[guarantee], found.partition, index, count);
    VECTOR_PUSH(&transformed->streams[found.partition][output].found[guarantee], found);
}

static size_t place_of(const struct model *model, const struct transformed_stream *stream,
                       enum guarantee guarantee, const struct script_output *found)
{
    const size_t place =
        VECTOR_COUNT_WHILE(&stream->expected, item,
                           item->offset < found->offset ||
                               (item->offset == found->offset && item->part < found->part));
    REQUIRE(model,
            place < stream->expected.count &&
                memcmp(&stream->expected.items[place], found, sizeof *found) == 0,
            "the %s transform wrote part %d of offset %" PRId64
            " of partition %d, which no committed record leads to",
            names[guarantee], found->part, found->offset, found->partition);
    return place;
}

static bool check_stream(const struct model *model, const struct transformed_stream *stream,
                         enum guarantee guarantee)
{
    size_t next = stream->unowed_count;
    VECTOR_FOR_EACH (found, &stream->found[guarantee]) {
        const size_t place = place_of(model, stream, guarantee, found);
        const bool is_first = found == stream->found[guarantee].items;
        REQUIRE(model, place <= next,
                "the %s transform skipped part %d of offset %" PRId64 " of partition %d",
                names[guarantee], stream->expected.items[next].part,
                stream->expected.items[next].offset, found->partition);
        REQUIRE(model, place == next || is_first || guarantee == AT_LEAST_ONCE,
                "the exactly-once transform repeated part %d of offset %" PRId64 " of partition %d",
                found->part, found->offset, found->partition);
        next = is_first ? place + 1 : MAX(next, place + 1);
    }
    return next == stream->expected.count;
}

bool check_transformed(const struct transformed *transformed)
{
    bool is_complete = true;
    for (size_t partition = 0; partition < SCRIPT_PARTITIONS_MAX; partition++)
        for (size_t output = 0; output < SCRIPT_OUTPUT_COUNT; output++)
            for (enum guarantee guarantee = AT_LEAST_ONCE; guarantee < GUARANTEE_COUNT; guarantee++)
                is_complete &= check_stream(transformed->model,
                                            &transformed->streams[partition][output], guarantee);
    return is_complete;
}

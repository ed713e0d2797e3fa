/* Commands and snapshots that decode, but would break what an image promises. */
#include "src/base/testing.h"
#include "src/cluster/draft.h"
#include "src/cluster/plan.h"

#define NAME SLICE_LITERAL("topic")
#define OTHER_NAME SLICE_LITERAL("other")

static const int32_t nodes[] = {0, 1, 1};

static enum status apply(struct image *image, struct command command)
{
    AUTO(writer_free) struct writer bytes = {0};
    command_encode(&command, &bytes);
    return command_apply_encoded(writer_slice(&bytes), image, NULL);
}

/* Two brokers, and a topic with two partitions on both. */
static struct image *sound_image(void)
{
    static const int32_t replicas[] = {0, 1, 1, 0};
    struct image *image = image_draft(NULL);
    const struct command commands[] = {
        {COMMAND_REGISTER_BROKER, .broker = {0, {{1}}, UINT32_MAX}},
        {COMMAND_REGISTER_BROKER, .broker = {1, {{2}}, 1}},
        {COMMAND_CREATE_TOPIC, false, NAME, {{1}}, 2, 2, {replicas, 4}},
    };
    for (size_t number = 0; number < ARRAY_COUNT(commands); number++)
        assert_int_equal(apply(image, commands[number]), STATUS_OK);
    return image;
}

TEST(an_impossible_command_is_an_error)
{
    const struct command commands[] = {
        {COMMAND_REGISTER_BROKER, .broker = {2, {{3}}, 0}},
        {COMMAND_REGISTER_BROKER, .broker = {-1, {{3}}, 1}},
        {COMMAND_CREATE_TOPIC, false, NAME, {{2}}, 1, 1, {nodes, 1}},
        {COMMAND_CREATE_TOPIC, false, OTHER_NAME, {{1}}, 1, 1, {nodes, 1}},
        {COMMAND_CREATE_TOPIC, false, SLICE_NULL, {{2}}, 1, 1, {nodes, 1}},
        {COMMAND_CREATE_TOPIC, false, OTHER_NAME, {{2}}, 1, 2, {nodes + 1, 2}},
        {COMMAND_MOVE, false, NAME, {{1}}, .replicas = {nodes, 3}},
        {COMMAND_RESERVE_PRODUCER_IDS, .first_producer_id = 1, .producer_id_count = INT64_MAX},
        {COMMAND_RESERVE_PRODUCER_IDS, .first_producer_id = 1, .producer_id_count = -1},
    };
    for (size_t number = 0; number < ARRAY_COUNT(commands); number++) {
        struct image *image = sound_image();
        assert_int_equal(apply(image, commands[number]), STATUS_CORRUPT);
        image_release(image);
    }
}

/* Releases the image. */
static enum status read_back(struct image *image)
{
    AUTO(writer_free) struct writer bytes = {0};
    image_encode(image, &bytes);
    image_release(image);
    struct image *decoded = image_draft(NULL);
    struct reader reader = reader_make(writer_slice(&bytes));
    const enum status status = image_decode(&reader, decoded, NULL);
    image_release(decoded);
    return status;
}

TEST(an_impossible_snapshot_is_an_error)
{
    assert_int_equal(read_back(sound_image()), STATUS_OK);

    struct image *image = sound_image();
    image->brokers.items[0].shard_count = 0;
    assert_int_equal(read_back(image), STATUS_CORRUPT);

    image = sound_image();
    image->topics.items[0]->assignments[0]->placements[1].origin_rank = 7;
    assert_int_equal(read_back(image), STATUS_CORRUPT);

    image = sound_image();
    image->topics.items[0]->assignments[1]->group--;
    assert_int_equal(read_back(image), STATUS_CORRUPT);

    image = sound_image();
    image->next_group--;
    assert_int_equal(read_back(image), STATUS_CORRUPT);

    image = sound_image();
    assert_non_null(draft_create_topic(image, OTHER_NAME, (struct uuid){{2}}));
    assert_int_equal(read_back(image), STATUS_CORRUPT);
}

RUN_TESTS(cmocka_unit_test(an_impossible_command_is_an_error),
          cmocka_unit_test(an_impossible_snapshot_is_an_error))

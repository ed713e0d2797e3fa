/* Transforms in the image, and the commands about them that come late. */
#include "src/base/testing.h"
#include "src/cluster/draft.h"
#include "src/cluster/plan.h"

#define NAME SLICE_LITERAL("mask")

static void image_drop(struct image **image)
{
    image_release(*image);
}

/* Passes the result through a snapshot. */
static void apply(struct image **image, struct command command)
{
    AUTO(image_drop) struct image *draft = image_draft(*image);
    draft->index++;
    assert_int_equal(command_apply(&command, draft, NULL), STATUS_OK);
    AUTO(writer_free) struct writer bytes = {0};
    image_encode(draft, &bytes);
    image_release(*image);
    *image = image_draft(NULL);
    struct reader reader = reader_make(writer_slice(&bytes));
    assert_int_equal(image_decode(&reader, *image, NULL), STATUS_OK);
}

static struct image *image_with_topics(void)
{
    static const int32_t node = 0;
    struct image *image = image_draft(NULL);
    apply(&image, (struct command){COMMAND_REGISTER_BROKER, .broker = {0, {{1}}, 1}});
    for (const char *name = "abcd"; *name != '\0'; name++)
        apply(&image, (struct command){COMMAND_CREATE_TOPIC,
                                       false,
                                       slice_make(name, 1),
                                       {{(uint8_t)*name}},
                                       1,
                                       1,
                                       {&node, 1}});
    return image;
}

/* `topics` are the input's letter, and then the outputs'. Its module is one chunk at `offset`. */
static enum kafka_error deploy(struct image **image, struct slice name, const char *topics,
                               int64_t offset)
{
    struct transform transform = {name,
                                  slice_make(topics, 1),
                                  .module = {{{(uint8_t)offset}}, offset, offset + 1},
                                  .id = {{(uint8_t)offset}},
                                  .input_id = {{(uint8_t)*topics}},
                                  .start_offsets = {&offset, 1}};
    while (*++topics != '\0')
        transform.outputs[transform.output_count++] = slice_make(topics, 1);
    AUTO(arena_free) struct arena arena = {0};
    AUTO(writer_free) struct writer encoded = {0};
    transform_encode(&transform, &encoded);
    const struct command command = {COMMAND_DEPLOY_TRANSFORM, .changes = writer_slice(&encoded)};
    const enum kafka_error refusal =
        plan_transform_command(&(struct plan){NULL, *image, &arena}, &command, NULL);
    if (refusal == KAFKA_NONE)
        apply(image, command);
    return refusal;
}

TEST(a_redeploy_keeps_its_identity_and_its_start)
{
    AUTO(image_drop) struct image *image = image_with_topics();
    assert_int_equal(deploy(&image, NAME, "ab", 1), KAFKA_NONE);
    const struct transform *first = transform_retain(image_find_transform(image, NAME));
    assert_int_equal(deploy(&image, NAME, "acd", 2), KAFKA_NONE);
    const struct transform *second = image_find_transform(image, NAME);
    assert_true(slice_equal(first->group_id, second->group_id));
    assert_int_equal(second->start_offsets.items[0], 1);
    assert_int_equal(second->revision, first->revision + 1);
    assert_false(image_uses_module(image, first->module.id));
    assert_int_equal(deploy(&image, NAME, "bc", 3), KAFKA_INVALID_REQUEST);
    transform_release(first);
}

TEST(a_module_that_may_have_been_removed_is_never_named)
{
    AUTO(image_drop) struct image *image = image_with_topics();
    assert_int_equal(deploy(&image, NAME, "ab", 5), KAFKA_NONE);
    apply(&image, (struct command){COMMAND_DELETE_TRANSFORM, .name = NAME});
    assert_int_equal(deploy(&image, NAME, "ab", 5), KAFKA_OFFSET_OUT_OF_RANGE);
    assert_int_equal(deploy(&image, NAME, "ab", 6), KAFKA_NONE);
}

TEST(paths_may_meet_but_never_form_a_cycle)
{
    AUTO(image_drop) struct image *image = image_with_topics();
    assert_int_equal(deploy(&image, SLICE_LITERAL("1"), "abc", 1), KAFKA_NONE);
    assert_int_equal(deploy(&image, SLICE_LITERAL("2"), "bc", 2), KAFKA_NONE);
    assert_int_equal(deploy(&image, SLICE_LITERAL("3"), "cd", 3), KAFKA_NONE);
    assert_int_equal(deploy(&image, SLICE_LITERAL("4"), "da", 4), KAFKA_INVALID_REQUEST);
    assert_int_equal(deploy(&image, SLICE_LITERAL("3"), "cdb", 5), KAFKA_INVALID_REQUEST);
}

TEST(an_image_that_is_behind_does_not_take_a_transform_for_deleted)
{
    AUTO(image_drop) struct image *image = image_with_topics();
    const struct image *before = image_retain(image);
    assert_int_equal(deploy(&image, NAME, "ab", 1), KAFKA_NONE);
    struct slice group = slice_clone(image_find_transform(image, NAME)->group_id);
    assert_false(image_has_deleted_transform(before, group));
    assert_false(image_has_deleted_transform(image, group));
    apply(&image, (struct command){COMMAND_DELETE_TRANSFORM, .name = NAME});
    assert_int_equal(deploy(&image, NAME, "ab", 2), KAFKA_NONE);
    assert_true(image_has_deleted_transform(image, group));
    slice_free(&group);
    image_release(before);
}

RUN_TESTS(cmocka_unit_test(a_redeploy_keeps_its_identity_and_its_start),
          cmocka_unit_test(a_module_that_may_have_been_removed_is_never_named),
          cmocka_unit_test(paths_may_meet_but_never_form_a_cycle),
          cmocka_unit_test(an_image_that_is_behind_does_not_take_a_transform_for_deleted))

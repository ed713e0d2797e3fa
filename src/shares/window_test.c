#include "src/shares/window.h"

#include "src/base/testing.h"

enum {
    ANN = 1,
    BOB = 2,
    LOCK_END = 1000,
};

struct scene {
    struct window window;
    struct share_counts counts;
    struct window_rules rules;
    struct deliveries deliveries;
    struct writer text;
};

static struct scene *scene_create(int32_t delivery_limit, size_t lock_limit)
{
    struct scene *scene = NEW(struct scene);
    scene->rules =
        (struct window_rules){delivery_limit, lock_limit, 2 * lock_limit, &scene->counts};
    return scene;
}

static void scene_destroy(struct scene *scene)
{
    window_free(&scene->window);
    VECTOR_FREE(&scene->deliveries);
    writer_free(&scene->text);
    memory_free(scene);
}

/* From a log of 100 batches of 10 records. Gives "FIRST-LAST:COUNT " for each delivery. */
static const char *fetch(struct scene *scene, struct claim claim)
{
    scene->deliveries.count = scene->text.size = 0;
    claim.range_size = claim.range_size ?: 1000;
    for (int64_t first = 0; first < 1000; first += 10)
        window_acquire(&scene->window, &scene->rules, &claim, first, first + 10,
                       &scene->deliveries);
    window_deliver(&scene->window, &scene->rules, claim.holder, &scene->deliveries, LOCK_END);
    write_format(&scene->text, "%s", "");
    VECTOR_FOR_EACH (each, &scene->deliveries)
        write_format(&scene->text, "%d-%d:%d ", (int)each->first_offset, (int)each->last_offset,
                     each->count);
    return (const char *)scene->text.data;
}

static bool acknowledge(struct scene *scene, uint32_t holder, int64_t first, int64_t last,
                        uint8_t type)
{
    struct acknowledgement one = {first, last, SLICE_OF(type)};
    return window_acknowledge(&scene->window, &scene->rules, holder,
                              (struct acknowledgements){&one, 1}, (int64_t)2 * LOCK_END);
}

TEST(holders_get_whole_batches_unless_they_are_strict)
{
    struct scene *scene = scene_create(5, 100);
    assert_string_equal(fetch(scene, (struct claim){ANN, 15}), "0-19:1 ");
    assert_string_equal(fetch(scene, (struct claim){BOB, 15, .is_strict = true}), "20-34:1 ");
    assert_string_equal(fetch(scene, (struct claim){ANN, 25, .range_size = 15}),
                        "35-49:1 50-59:1 ");
    assert_int_equal(scene->counts.delivered, 60);
    scene_destroy(scene);
}

TEST(an_unfinished_record_holds_the_window_back)
{
    struct scene *scene = scene_create(5, 25);
    assert_string_equal(fetch(scene, (struct claim){ANN, 500}), "0-29:1 ");
    assert_true(acknowledge(scene, ANN, 1, 29, ACKNOWLEDGE_ACCEPT));
    assert_string_equal(fetch(scene, (struct claim){BOB, 500}), "");
    assert_true(acknowledge(scene, ANN, 0, 0, ACKNOWLEDGE_REJECT));
    assert_int_equal(scene->window.start, 30);
    assert_string_equal(fetch(scene, (struct claim){BOB, 500, .is_strict = true}), "30-54:1 ");
    scene_destroy(scene);
}

TEST(acknowledgements_count_all_or_none)
{
    struct scene *scene = scene_create(5, 100);
    fetch(scene, (struct claim){ANN, 10});
    fetch(scene, (struct claim){BOB, 10});
    assert_false(acknowledge(scene, ANN, 0, 10, ACKNOWLEDGE_ACCEPT));
    assert_false(acknowledge(scene, BOB, 10, INT64_MAX, ACKNOWLEDGE_ACCEPT));
    assert_int_equal(scene->window.start + scene->counts.accepted, 0);
    assert_true(acknowledge(scene, ANN, 0, 9, ACKNOWLEDGE_ACCEPT));
    assert_true(acknowledge(scene, ANN, 0, 9, ACKNOWLEDGE_RELEASE));
    assert_string_equal(fetch(scene, (struct claim){ANN, 1}), "20-29:1 ");
    scene_destroy(scene);
}

TEST(a_failing_record_goes_alone_on_its_last_try_and_is_then_dropped)
{
    struct scene *scene = scene_create(3, 100);
    assert_string_equal(fetch(scene, (struct claim){ANN, 2, .is_strict = true}), "0-1:1 ");
    assert_int_equal(window_release(&scene->window, &scene->rules, ANN), 2);
    assert_string_equal(fetch(scene, (struct claim){BOB, 1}), "0-1:2 2-9:1 ");
    assert_true(acknowledge(scene, BOB, 2, 9, ACKNOWLEDGE_RENEW));
    assert_int_equal(window_expire(&scene->window, &scene->rules, LOCK_END - 1), 0);
    assert_int_equal(window_expire(&scene->window, &scene->rules, LOCK_END), 2);
    assert_int_equal(window_first_lock_end(&scene->window), 2 * LOCK_END);
    assert_string_equal(fetch(scene, (struct claim){ANN, 50}), "0-0:3 ");
    assert_true(acknowledge(scene, ANN, 0, 0, ACKNOWLEDGE_RELEASE));
    assert_string_equal(fetch(scene, (struct claim){ANN, 50}), "1-1:3 ");
    assert_int_equal(scene->counts.exhausted, 1);
    scene_destroy(scene);
}

TEST(what_is_taken_back_or_saved_while_held_does_not_count)
{
    struct scene *scene = scene_create(5, 100);
    fetch(scene, (struct claim){ANN, 20});
    window_take_back(&scene->window, ANN, &scene->deliveries);
    assert_string_equal(fetch(scene, (struct claim){BOB, 20}), "0-19:1 ");
    assert_true(acknowledge(scene, BOB, 0, 1, ACKNOWLEDGE_ACCEPT));
    assert_true(acknowledge(scene, BOB, 4, 5, ACKNOWLEDGE_RELEASE));
    assert_true(acknowledge(scene, BOB, 6, 8, ACKNOWLEDGE_ACCEPT));
    AUTO(writer_free) struct writer ranges = {0};
    assert_int_equal(window_save(&scene->window, &ranges), 3);
    window_free(&scene->window);
    assert_true(window_restore(&scene->window, 2, writer_slice(&ranges)));
    assert_string_equal(fetch(scene, (struct claim){ANN, 1}), "2-3:1 4-5:2 9-9:1 ");
    window_free(&scene->window);
    assert_false(window_restore(&scene->window, 0, SLICE_LITERAL("\xff\xff\x7f\x01")));
    assert_false(window_restore(&scene->window, 0, SLICE_LITERAL("\x01")));
    scene_destroy(scene);
}

TEST(gaps_and_deleted_records_are_passed)
{
    struct scene *scene = scene_create(5, 30);
    window_skip(&scene->window, &scene->rules, 0, 500);
    assert_string_equal(fetch(scene, (struct claim){ANN, 1}), "500-509:1 ");
    window_skip(&scene->window, &scene->rules, 505, 900);
    assert_int_equal(window_next(&scene->window, &scene->rules, 0), INT64_MAX);
    assert_true(acknowledge(scene, ANN, 505, 509, ACKNOWLEDGE_ACCEPT));
    window_trim(&scene->window, 505);
    assert_int_equal(window_next(&scene->window, &scene->rules, 0), 530);
    assert_false(window_has_locks(&scene->window));
    scene_destroy(scene);
}

static bool is_sound(int64_t first, int64_t last, struct slice types, bool may_renew)
{
    struct acknowledgement both[] = {{0, 4, SLICE_LITERAL("\1")}, {first, last, types}};
    return acknowledgements_fault((struct acknowledgements){both, 2}, may_renew) == NULL;
}

TEST(malformed_acknowledgements_are_named)
{
    assert_true(is_sound(5, 6, SLICE_LITERAL("\0\4"), true));
    assert_false(is_sound(5, 6, SLICE_LITERAL("\0\4"), false));
    assert_false(is_sound(4, 6, SLICE_LITERAL("\1"), true));
    assert_false(is_sound(6, 5, SLICE_LITERAL("\1"), true));
    assert_false(is_sound(5, 7, SLICE_LITERAL("\1\1"), true));
    assert_false(is_sound(5, 5, SLICE_LITERAL(""), true));
    assert_false(is_sound(5, 5, SLICE_LITERAL("\xff"), true));
}

RUN_TESTS(cmocka_unit_test(holders_get_whole_batches_unless_they_are_strict),
          cmocka_unit_test(an_unfinished_record_holds_the_window_back),
          cmocka_unit_test(acknowledgements_count_all_or_none),
          cmocka_unit_test(a_failing_record_goes_alone_on_its_last_try_and_is_then_dropped),
          cmocka_unit_test(what_is_taken_back_or_saved_while_held_does_not_count),
          cmocka_unit_test(gaps_and_deleted_records_are_passed),
          cmocka_unit_test(malformed_acknowledgements_are_named))

/* Transcripts: each step gives its error, or the member's epoch and any partitions that it was
 * told. Clients are named by one letter. Sessions last 10 s and rebalances 5 s. */
#include "src/groups/consumer_group.h"

#include "src/base/testing.h"

enum {
    TOPIC_COUNT = 3
};

static const char LAST_NAME = 'z';

struct client {
    int32_t epoch;
    struct partition_set owned;
    struct partition_set told;
};

struct scene {
    struct io io;
    struct shard shard;
    struct arena arena;
    struct topic topics[TOPIC_COUNT];
    struct image image;
    struct consumer_terms terms;
    struct consumer_group *group;
    struct client clients['z' + 1];
    VECTOR(struct record) log;
    struct writer line;
};

static int scene_open(void **state)
{
    static const struct io_methods no_probes;
    struct scene *scene = NEW(struct scene);
    scene->io.methods = &no_probes;
    scene->shard.io = &scene->io;
    for (int number = 0; number < TOPIC_COUNT; number++) {
        scene->topics[number].name = arena_format(&scene->arena, "t%d", number);
        scene->topics[number].id.bytes[0] = (uint8_t)(number + 1);
        scene->topics[number].partition_count = 4;
        VECTOR_PUSH(&scene->image.topics, &scene->topics[number]);
        VECTOR_PUSH(&scene->image.topics_by_id, &scene->topics[number]);
    }
    scene->image.next_group = 100;
    scene->terms = (struct consumer_terms){&scene->image, 10000, 100, SIZE_MAX / 2};
    scene->group = consumer_group_create(&scene->shard, SLICE_LITERAL("group"));
    *state = scene;
    return 0;
}

static int scene_close(void **state)
{
    struct scene *scene = *state;
    consumer_group_destroy(scene->group);
    for (size_t name = 0; name < ARRAY_COUNT(scene->clients); name++) {
        partition_set_free(&scene->clients[name].owned);
        partition_set_free(&scene->clients[name].told);
    }
    VECTOR_FREE(&scene->image.topics);
    VECTOR_FREE(&scene->image.topics_by_id);
    VECTOR_FREE(&scene->log);
    arena_free(&scene->arena);
    writer_free(&scene->line);
    memory_free(scene);
    return 0;
}

static void store(struct scene *scene)
{
    if (!scene->group->must_store)
        return;
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    AUTO(writer_free) struct writer batch = {0};
    consumer_group_save(scene->group, &builder, 0);
    batch_builder_finish(&builder, &batch);
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, writer_slice(&batch), NULL, NULL);
    for (struct record record; record_iterator_next(&iterator, &record);) {
        record.key = arena_copy(&scene->arena, record.key);
        record.value = arena_copy(&scene->arena, record.value);
        VECTOR_PUSH(&scene->log, record);
    }
}

static const char *hear(struct scene *scene, struct client *client, enum kafka_error error,
                        const struct consumer_group_heartbeat_response *response)
{
    if (error != KAFKA_NONE)
        return kafka_error_name(error);
    scene->line.size = 0;
    client->epoch = response->member_epoch;
    write_format(&scene->line, "%d", client->epoch);
    if (response->assignment.presence == PROTOCOL_PRESENT) {
        partition_set_free(&client->told);
        VECTOR_FOR_EACH (topic, &response->assignment.topic_partitions)
            partition_set_append(&client->told, topic->topic_id, &topic->partitions, NULL);
        write_format(&scene->line, ":");
        VECTOR_FOR_EACH (partition, &client->told)
            write_format(&scene->line, "%d", partition->index);
    }
    return (const char *)scene->line.data;
}

/* Without a pattern, the member subscribes to the first topic. */
struct wishes {
    const char *pattern;
    const char *instance;
    bool is_full;
    int32_t leaves;
};

static const char *send(struct scene *scene, char name, struct wishes wishes)
{
    struct client *client = &scene->clients[(int)name];
    struct consumer_group_heartbeat_request request = consumer_group_heartbeat_request_defaults;
    struct consumer_group_heartbeat_response response = consumer_group_heartbeat_response_defaults;
    request.member_id = arena_format(&scene->arena, "%c", name);
    request.member_epoch = wishes.leaves != 0 ? wishes.leaves : client->epoch;
    request.instance_id = slice_from_string(wishes.instance);
    if (client->epoch == EPOCH_JOIN || wishes.is_full) {
        request.rebalance_timeout_ms = 5000;
        request.subscribed_topic_regex = slice_from_string(wishes.pattern ? wishes.pattern : "");
        request.subscribed_topic_names =
            (struct string_array){&scene->topics[0].name, wishes.pattern == NULL};
    }
    const struct topic_runs runs = partition_set_runs(&client->owned, &scene->arena);
    TOPIC_RUNS_EXPORT(runs, &scene->arena, &request.topic_partitions);
    struct group_call call = {.request = &request, .response = &response, .arena = &scene->arena};
    const enum kafka_error error = consumer_group_heartbeat(scene->group, &call, scene->terms);
    store(scene);
    return hear(scene, client, error, &response);
}

/* The client does as it was told. */
static void obey(struct scene *scene, char name)
{
    struct client *client = &scene->clients[(int)name];
    partition_set_replace(&client->owned,
                          partition_set_sum(&client->told, &(struct partition_set){0}));
}

static void wait_ms(struct scene *scene, int64_t time_ms)
{
    scene->shard.now += time_ms * MILLISECOND;
    if (scene->group->deadline <= scene->shard.now)
        consumer_group_tick(scene->group, scene->terms);
    store(scene);
}

#define EXPECT(name, answer, ...)                                                                  \
    assert_string_equal(send(scene, name, (struct wishes){__VA_ARGS__}), answer)
#define EXPECT_STATE(name) assert_string_equal(consumer_group_state_name(scene->group), name)

/* Leaves a with 2 and 3 to revoke, which b waits for. */
static struct scene *start_handover(void **state)
{
    struct scene *scene = *state;
    EXPECT('a', "2:0123");
    obey(scene, 'a');
    EXPECT('b', "3:");
    EXPECT('a', "2:01");
    return scene;
}

static void a_partition_moves_only_once_it_is_revoked(void **state)
{
    struct scene *scene = start_handover(state);
    EXPECT('a', "2");
    EXPECT('b', "3");
    EXPECT_STATE("Reconciling");
    obey(scene, 'a');
    EXPECT('a', "3");
    EXPECT('b', "3:23");
    EXPECT_STATE("Stable");
    EXPECT('a', "-1", .leaves = EPOCH_LEAVE);
    EXPECT_STATE("Assigning");
    EXPECT('b', "4:0123");
}

static void a_member_that_will_not_revoke_or_falls_silent_is_removed(void **state)
{
    struct scene *scene = start_handover(state);
    wait_ms(scene, 4999);
    EXPECT('a', "2");
    wait_ms(scene, 1);
    EXPECT('a', "UNKNOWN_MEMBER_ID");
    EXPECT('b', "4:0123");
    wait_ms(scene, 9999);
    EXPECT_STATE("Stable");
    wait_ms(scene, 1);
    EXPECT_STATE("Empty");
}

static void a_lost_answer_is_repeated_unless_the_member_owns_too_much(void **state)
{
    struct scene *scene = start_handover(state);
    struct client *client = &scene->clients['a'];
    obey(scene, 'a');
    EXPECT('a', "3");
    client->epoch = 2;
    EXPECT('a', "3:01");
    client->epoch = 2;
    client->owned.items[1].index = 3;
    EXPECT('a', "FENCED_MEMBER_EPOCH");
}

static void a_static_member_passes_its_partitions_on(void **state)
{
    struct scene *scene = *state;
    EXPECT('a', "2:0123", .instance = "one");
    EXPECT('b', "UNRELEASED_INSTANCE_ID", .instance = "one");
    EXPECT('a', "-2", .instance = "one", .leaves = EPOCH_AWAY);
    EXPECT('b', "2:0123", .instance = "one");
    scene->clients['a'].epoch = 2;
    EXPECT('a', "FENCED_INSTANCE_ID", .instance = "one");
}

static void targets_wait_for_room(void **state)
{
    struct scene *scene = *state;
    EXPECT('a', "2:0123");
    scene->terms.room = 0;
    EXPECT('b', "COORDINATOR_NOT_AVAILABLE");
    scene->topics[0].partition_count++;
    scene->image.next_group++;
    EXPECT('a', "2");
    assert_true(scene->group->lacks_room);
    scene->terms.room = MIB;
    wait_ms(scene, 100);
    EXPECT('a', "3:01234");
}

static void a_long_search_is_spread_over_ticks(void **state)
{
    struct scene *scene = *state;
    for (int number = 0; number < 20000; number++) {
        struct topic *topic = ARENA_NEW(&scene->arena, struct topic);
        topic->name = arena_format(&scene->arena, "u%05d", number);
        VECTOR_PUSH(&scene->image.topics, topic);
    }
    scene->image.next_group += 20000;
    EXPECT('a', "1:", .pattern = "t[12]");
    for (int ticks = 0; ticks < 100; ticks++)
        wait_ms(scene, 1);
    EXPECT('a', "2:01230123");
}

static struct slice spell(struct scene *scene, const struct consumer_group *group)
{
    AUTO(writer_free) struct writer text = {0};
    write_format(&text, "%d %d %lld %zu %zu", group->epoch, group->assignment_epoch,
                 (long long)group->metadata_hash, group->held.count, group->members.count);
    for (char name = 'a'; name <= LAST_NAME; name++) {
        const struct consumer *member = map_get(&group->members_by_id, SLICE_OF(name));
        if (member == NULL)
            continue;
        write_format(&text, " %c %d %d %d", name, member->epoch, member->previous_epoch,
                     member->state);
        write_bytes(&text, member->encoded_profile);
        const struct partition_set *sets[] = {&member->assigned, &member->revoking,
                                              &member->target};
        for (size_t index = 0; index < ARRAY_COUNT(sets); index++)
            write_sized(&text, slice_make(sets[index]->items,
                                          sets[index]->count * sizeof *sets[index]->items));
    }
    return arena_copy(&scene->arena, writer_slice(&text));
}

/* Compacts the log up to a random place, and goes on with the group that it gives. */
static void reload(struct scene *scene, struct random *random)
{
    const size_t end = random_below(random, scene->log.count + 1);
    for (size_t place = end, left = end; place > 0; place--) {
        bool is_spent = false;
        for (size_t later = place; later < left; later++)
            is_spent |= slice_equal(scene->log.items[place - 1].key, scene->log.items[later].key);
        if (is_spent) {
            VECTOR_REMOVE(&scene->log, place - 1, 1);
            left--;
        }
    }
    struct consumer_group *loaded = NULL;
    VECTOR_FOR_EACH (record, &scene->log) {
        struct consumer_key key;
        assert_true(consumer_key_decode(record->key, &key));
        assert_int_equal(consumer_group_replay(&loaded, &scene->shard, key, record->value, NULL),
                         STATUS_OK);
    }
    CHECK(loaded != NULL);
    consumer_group_resume(loaded, scene->terms);
    assert_true(slice_equal(spell(scene, loaded), spell(scene, scene->group)));
    consumer_group_destroy(scene->group);
    scene->group = loaded;
}

static void act(struct scene *scene, char name, struct wishes wishes)
{
    struct client *client = &scene->clients[(int)name];
    const char *answer = send(scene, name, wishes);
    if (answer[0] < '0' || answer[0] > '9') {
        client->epoch = EPOCH_JOIN;
        partition_set_free(&client->owned);
        partition_set_free(&client->told);
    }
    /* It takes new partitions at once, and may be slow to give old ones up. */
    partition_set_replace(&client->owned, partition_set_sum(&client->owned, &client->told));
    partition_set_drop_repeats(&client->owned);
    for (char other = 'a'; other <= LAST_NAME; other++)
        if (other != name && map_get(&scene->group->members_by_id, SLICE_OF(other)) != NULL)
            assert_int_equal(
                partition_set_count_of(&client->owned, &scene->clients[(int)other].owned), 0);
}

static void no_partition_has_two_owners_and_the_log_tells_all(void **state)
{
    struct scene *scene = *state;
    struct random random = {1};
    const char *const patterns[] = {NULL, "t.", "t[12]", "t2"};
    for (int step = 0; step < 10000; step++) {
        const char name = (char)('a' + random_below(&random, 5));
        const uint64_t choice = random_below(&random, 100);
        act(scene, name,
            (struct wishes){patterns[random_below(&random, ARRAY_COUNT(patterns))],
                            .is_full = choice < 5, .leaves = choice == 5 ? EPOCH_LEAVE : 0});
        if (choice >= 50)
            obey(scene, name);
        wait_ms(scene, (int64_t)random_below(&random, 800));
        if (choice == 6) {
            scene->topics[step % TOPIC_COUNT].partition_count =
                1 + (int32_t)random_below(&random, 9);
            scene->image.next_group++;
        }
        if (choice < 10)
            reload(scene, &random);
    }
    for (int step = 0; step < 50; step++) {
        act(scene, (char)('a' + step % 5), (struct wishes){"t.", .is_full = true});
        obey(scene, (char)('a' + step % 5));
        wait_ms(scene, 100);
    }
    EXPECT_STATE("Stable");
    assert_int_equal(scene->group->held.count, scene->topics[0].partition_count +
                                                   scene->topics[1].partition_count +
                                                   scene->topics[2].partition_count);
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, scene_open, scene_close)

RUN_TESTS(SCENE(a_partition_moves_only_once_it_is_revoked),
          SCENE(a_member_that_will_not_revoke_or_falls_silent_is_removed),
          SCENE(a_lost_answer_is_repeated_unless_the_member_owns_too_much),
          SCENE(a_static_member_passes_its_partitions_on), SCENE(targets_wait_for_room),
          SCENE(a_long_search_is_spread_over_ticks),
          SCENE(no_partition_has_two_owners_and_the_log_tells_all))

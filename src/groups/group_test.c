/* Transcripts: each step gives the group's state and generation, and then the answers it caused.
 * Clients are named by one letter. Sessions last 10 s and rebalances 30 s. */
#include "src/groups/group.h"

#include "src/base/testing.h"
#include "src/base/writer.h"

struct client {
    struct slice id;
    struct slice instance;
    int32_t generation;
    struct group_call *last_call;
};

struct scene {
    struct io io;
    struct shard shard;
    struct group group;
    struct arena arena;
    struct join_terms terms;
    struct client clients['z' + 1];
    struct writer line;
};

struct join_options {
    const char *protocols; /* a letter each; "r" when unset */
    const char *metadata;
    const char *type;
    bool is_static;
    bool restarts; /* forgets its member id */
    int16_t version;
};

static int scene_open(void **state)
{
    static const struct io_methods no_probes;
    struct scene *scene = NEW(struct scene);
    scene->io.methods = &no_probes;
    scene->shard.io = &scene->io;
    scene->terms.room = SIZE_MAX;
    group_init(&scene->group, &scene->shard);
    *state = scene;
    return 0;
}

static int scene_close(void **state)
{
    struct scene *scene = *state;
    group_clear(&scene->group);
    arena_free(&scene->arena);
    writer_free(&scene->line);
    memory_free(scene);
    return 0;
}

static void hear_join(struct scene *scene, struct client *client,
                      const struct join_group_response *response)
{
    client->id = response->member_id;
    client->generation = response->generation_id;
    write_format(&scene->line, "%.*s", SLICE_PRINT(response->protocol_name));
    if (slice_equal(response->leader, response->member_id))
        write_format(&scene->line, " leads ");
    VECTOR_FOR_EACH (member, &response->members)
        write_u8(&scene->line, member->member_id.data[0]);
    write_format(&scene->line, "%s", response->skip_assignment ? " skips" : "");
}

static void hear(struct scene *scene, const struct group_call *call)
{
    struct client *client = &scene->clients[call->client_id.data[0]];
    const struct sync_group_response *sync = call->response;
    const struct leave_group_response *leave = call->response;
    write_format(&scene->line, "; %.*s ", SLICE_PRINT(call->client_id));
    if (call->error == KAFKA_MEMBER_ID_REQUIRED)
        client->id = ((struct join_group_response *)call->response)->member_id;
    if (call->error != KAFKA_NONE)
        write_format(&scene->line, "%s", kafka_error_name(call->error));
    else if (call->kind == GROUP_CALL_JOIN)
        hear_join(scene, client, call->response);
    else if (call->kind == GROUP_CALL_SYNC)
        write_format(&scene->line, "gets '%.*s'", SLICE_PRINT(sync->assignment));
    else
        VECTOR_FOR_EACH (member, &leave->members)
            write_format(&scene->line, "[%s]", kafka_error_name(member->error_code));
}

static const char *outcome(struct scene *scene)
{
    struct group *group = &scene->group;
    scene->line.size = 0;
    write_format(&scene->line, "%s %d%s", group_state_name(group->state), group->generation,
                 group->must_store ? " stored" : "");
    group->must_store = false;
    while (!list_is_empty(&group->answers))
        hear(scene, LIST_POP(&group->answers, struct group_call, link));
    return (const char *)scene->line.data;
}

static struct slice letter(struct scene *scene, char name)
{
    return arena_format(&scene->arena, "%c", name);
}

static struct group_call *new_call(struct scene *scene, char name, enum group_call_kind kind,
                                   const void *request, const struct protocol_type *response)
{
    struct group_call *call = ARENA_NEW(&scene->arena, struct group_call);
    *call = (struct group_call){kind, .client_id = letter(scene, name), .request = request,
                                .response = protocol_new(&scene->arena, response, 1),
                                .arena = &scene->arena};
    scene->clients[(int)name].last_call = call;
    return call;
}

/* Version 3, which needs no second request, unless the options say otherwise. */
static const char *join(struct scene *scene, char name, struct join_options options)
{
    struct client *client = &scene->clients[(int)name];
    struct join_group_request *request = protocol_new(&scene->arena, &join_group_request_type, 1);
    const char *protocols = options.protocols != NULL ? options.protocols : "r";
    if (options.is_static)
        client->instance = letter(scene, name);
    request->session_timeout_ms = 10000;
    request->rebalance_timeout_ms = 30000;
    request->member_id = options.restarts ? SLICE_NULL : client->id;
    request->group_instance_id = client->instance;
    request->protocol_type = slice_from_string(options.type != NULL ? options.type : "consumer");
    PROTOCOL_ARRAY(&scene->arena, &request->protocols, strlen(protocols));
    VECTOR_FOR_EACH (protocol, &request->protocols)
        *protocol = (struct join_group_request_protocol){letter(scene, *protocols++),
                                                         slice_from_string(options.metadata)};
    struct group_call *call =
        new_call(scene, name, GROUP_CALL_JOIN, request, &join_group_response_type);
    call->version = options.version != 0 ? options.version : 3;
    group_join(&scene->group, call, scene->terms);
    return outcome(scene);
}

/* Each of `assignees` is assigned its own name. */
static const char *synchronize(struct scene *scene, char name, const char *assignees)
{
    const struct client *client = &scene->clients[(int)name];
    struct sync_group_request *request = protocol_new(&scene->arena, &sync_group_request_type, 1);
    request->generation_id = client->generation;
    request->member_id = client->id;
    request->group_instance_id = client->instance;
    PROTOCOL_ARRAY(&scene->arena, &request->assignments, strlen(assignees));
    VECTOR_FOR_EACH (given, &request->assignments) {
        given->member_id = scene->clients[(int)*assignees].id;
        given->assignment = letter(scene, *assignees++);
    }
    group_sync(&scene->group,
               new_call(scene, name, GROUP_CALL_SYNC, request, &sync_group_response_type),
               scene->terms.room);
    return outcome(scene);
}

/* Static members are named by their instance alone. */
static const char *leave(struct scene *scene, const char *names)
{
    struct leave_group_request *request = protocol_new(&scene->arena, &leave_group_request_type, 1);
    struct group_call *call =
        new_call(scene, names[0], GROUP_CALL_LEAVE, request, &leave_group_response_type);
    struct leave_group_response *response = call->response;
    PROTOCOL_ARRAY(&scene->arena, &request->members, strlen(names));
    PROTOCOL_ARRAY(&scene->arena, &response->members, strlen(names));
    VECTOR_FOR_EACH (leaver, &request->members) {
        const struct client *client = &scene->clients[(int)*names++];
        leaver->group_instance_id = client->instance;
        leaver->member_id = slice_is_null(client->instance) ? client->id : SLICE_NULL;
    }
    group_leave(&scene->group, call);
    return outcome(scene);
}

static struct member_claim claim(const struct scene *scene, char name)
{
    const struct client *client = &scene->clients[(int)name];
    return (struct member_claim){client->id, client->instance, client->generation};
}

/* The group is ticked only when it asks for that. `beating` send a heartbeat each second. */
static const char *pass(struct scene *scene, int seconds, const char *beating)
{
    for (int second = 0; second < seconds; second++) {
        for (const char *name = beating; *name != '\0'; name++)
            group_heartbeat(&scene->group, claim(scene, *name));
        scene->shard.now += SECOND;
        if (scene->group.deadline <= scene->shard.now)
            group_tick(&scene->group);
    }
    return outcome(scene);
}

#define SCENE(name)                                                                                \
    static void name##_body(struct scene *scene);                                                  \
    static void name(void **state)                                                                 \
    {                                                                                              \
        name##_body(*state);                                                                       \
    }                                                                                              \
    static void name##_body(struct scene *scene)
#define RUN_SCENE(name) cmocka_unit_test_setup_teardown(name, scene_open, scene_close)

#define EXPECT assert_string_equal
#define JOIN(...) JOIN_WITH(__VA_ARGS__, )
#define JOIN_WITH(name, ...) join(scene, name, (struct join_options){__VA_ARGS__})
#define SYNC(name, assignees) synchronize(scene, name, assignees)
#define PASS(seconds, beating) pass(scene, seconds, beating)
#define HEARTBEAT(claimed) kafka_error_name(group_heartbeat(&scene->group, claimed))
#define COMMIT(claimed) kafka_error_name(group_check_commit(&scene->group, claimed))

static void form_pair(struct scene *scene, bool is_static)
{
    EXPECT(JOIN('a', .is_static = is_static), "CompletingRebalance 1; a r leads a");
    EXPECT(JOIN('b', .is_static = is_static), "PreparingRebalance 1");
    EXPECT(JOIN('a'), "CompletingRebalance 2; a r leads ab; b r");
    EXPECT(SYNC('b', ""), "CompletingRebalance 2");
    EXPECT(SYNC('a', "ab"), "Stable 2 stored; a gets 'a'; b gets 'b'");
}

SCENE(the_first_rebalance_waits_while_members_keep_coming)
{
    scene->terms.initial_delay_ms = 3000;
    EXPECT(JOIN('a'), "PreparingRebalance 0");
    EXPECT(PASS(2, ""), "PreparingRebalance 0");
    EXPECT(JOIN('b'), "PreparingRebalance 0");
    EXPECT(PASS(3, ""), "PreparingRebalance 0");
    EXPECT(PASS(1, ""), "CompletingRebalance 1; a r leads ab; b r");
}

SCENE(a_pending_member_holds_a_rebalance_until_its_session_ends)
{
    EXPECT(JOIN('a', .version = 4), "Empty 0; a MEMBER_ID_REQUIRED");
    EXPECT(JOIN('b', .version = 4), "Empty 0; b MEMBER_ID_REQUIRED");
    EXPECT(HEARTBEAT(claim(scene, 'b')), "UNKNOWN_MEMBER_ID");
    EXPECT(JOIN('a', .version = 4), "PreparingRebalance 0");
    EXPECT(PASS(10, ""), "CompletingRebalance 1; a r leads a");
    EXPECT(JOIN('b', .version = 4), "CompletingRebalance 1; b UNKNOWN_MEMBER_ID");
}

SCENE(members_vote_among_the_protocols_that_all_support)
{
    EXPECT(JOIN('a', .protocols = ""), "Empty 0; a INCONSISTENT_GROUP_PROTOCOL");
    EXPECT(JOIN('a', .protocols = "xyzz"), "CompletingRebalance 1; a x leads a");
    EXPECT(JOIN('b', .protocols = "zy"), "PreparingRebalance 1");
    EXPECT(JOIN('c', .protocols = "x"), "PreparingRebalance 1; c INCONSISTENT_GROUP_PROTOCOL");
    EXPECT(JOIN('c', .protocols = "y", .type = "connect"),
           "PreparingRebalance 1; c INCONSISTENT_GROUP_PROTOCOL");
    EXPECT(JOIN('c', .protocols = "xzy"), "PreparingRebalance 1");
    EXPECT(JOIN('a', .protocols = "xyz"), "CompletingRebalance 2; a z leads abc; b z; c z");
}

SCENE(silent_and_late_members_are_dropped)
{
    form_pair(scene, false);
    EXPECT(PASS(9, "b"), "Stable 2");
    EXPECT(PASS(1, "b"), "PreparingRebalance 2");
    EXPECT(HEARTBEAT(claim(scene, 'a')), "UNKNOWN_MEMBER_ID");
    EXPECT(HEARTBEAT(claim(scene, 'b')), "REBALANCE_IN_PROGRESS");
    EXPECT(JOIN('c'), "PreparingRebalance 2");
    EXPECT(PASS(29, "b"), "PreparingRebalance 2");
    EXPECT(PASS(1, "b"), "CompletingRebalance 3; c r leads c");
    EXPECT(PASS(10, ""), "Empty 4 stored");
}

SCENE(a_leader_that_never_assigns_is_dropped)
{
    form_pair(scene, false);
    EXPECT(JOIN('a'), "PreparingRebalance 2");
    EXPECT(JOIN('b'), "CompletingRebalance 3; a r leads ab; b r");
    EXPECT(SYNC('b', ""), "CompletingRebalance 3");
    EXPECT(PASS(30, "a"), "PreparingRebalance 3; b REBALANCE_IN_PROGRESS");
    EXPECT(JOIN('b'), "CompletingRebalance 4; b r leads b");
}

SCENE(a_follower_rebalances_only_with_new_metadata)
{
    form_pair(scene, false);
    EXPECT(JOIN('b'), "Stable 2; b r");
    EXPECT(SYNC('b', ""), "Stable 2; b gets 'b'");
    EXPECT(JOIN('b', .metadata = "new"), "PreparingRebalance 2");
    EXPECT(SYNC('a', "ab"), "PreparingRebalance 2; a REBALANCE_IN_PROGRESS");
    EXPECT(JOIN('a'), "CompletingRebalance 3; a r leads ab; b r");
    EXPECT(SYNC('a', "a"), "Stable 3 stored; a gets 'a'");
    EXPECT(SYNC('b', ""), "Stable 3; b gets ''");
}

SCENE(a_static_member_returns_without_a_rebalance)
{
    form_pair(scene, true);
    const struct member_claim old = claim(scene, 'a');
    EXPECT(JOIN('a', .restarts = true, .version = 9), "Stable 2 stored; a r leads ab skips");
    EXPECT(HEARTBEAT(old), "FENCED_INSTANCE_ID");
    EXPECT(COMMIT(old), "FENCED_INSTANCE_ID");
    EXPECT(JOIN('a', .restarts = true, .version = 5), "Stable 2 stored; a r");
    EXPECT(SYNC('a', ""), "Stable 2; a gets 'a'");
}

SCENE(a_static_member_is_fenced_in_a_rebalance_and_may_miss_it)
{
    form_pair(scene, true);
    EXPECT(JOIN('b', .metadata = "new"), "PreparingRebalance 2");
    EXPECT(JOIN('b', .restarts = true), "PreparingRebalance 2; b FENCED_INSTANCE_ID");
    EXPECT(PASS(30, "a"), "CompletingRebalance 3; b r leads ab");
}

SCENE(members_leave_in_a_batch)
{
    form_pair(scene, true);
    EXPECT(leave(scene, "c"), "Stable 2; c [UNKNOWN_MEMBER_ID]");
    EXPECT(JOIN('c'), "PreparingRebalance 2");
    EXPECT(leave(scene, "aab"),
           "CompletingRebalance 3; c r leads c; a [NONE][UNKNOWN_MEMBER_ID][NONE]");
    EXPECT(leave(scene, "c"), "Empty 4 stored; c [NONE]");
}

SCENE(commits_need_the_current_generation)
{
    const struct member_claim nobody = {.generation = -1};
    EXPECT(COMMIT(nobody), "NONE");
    form_pair(scene, false);
    const struct member_claim old = claim(scene, 'b');
    EXPECT(COMMIT(nobody), "UNKNOWN_MEMBER_ID");
    EXPECT(JOIN('a'), "PreparingRebalance 2");
    EXPECT(COMMIT(old), "NONE");
    EXPECT(JOIN('b'), "CompletingRebalance 3; a r leads ab; b r");
    EXPECT(COMMIT(old), "ILLEGAL_GENERATION");
    EXPECT(COMMIT(claim(scene, 'b')), "REBALANCE_IN_PROGRESS");
}

SCENE(a_member_whose_join_is_abandoned_gets_no_partitions)
{
    form_pair(scene, false);
    EXPECT(JOIN('c'), "PreparingRebalance 2");
    group_abandon(scene->clients['c'].last_call);
    EXPECT(outcome(scene), "PreparingRebalance 2; c REBALANCE_IN_PROGRESS");
    EXPECT(JOIN('a'), "PreparingRebalance 2");
    EXPECT(JOIN('b'), "PreparingRebalance 2");
    EXPECT(PASS(10, ""), "CompletingRebalance 3; a r leads ab; b r");
}

SCENE(without_room_nothing_grows)
{
    form_pair(scene, false);
    scene->terms.room = 0;
    EXPECT(JOIN('c'), "Stable 2; c COORDINATOR_NOT_AVAILABLE");
    EXPECT(JOIN('b', .metadata = "more"), "Stable 2; b COORDINATOR_NOT_AVAILABLE");
    EXPECT(JOIN('a'), "PreparingRebalance 2");
    group_clear(&scene->group);
    EXPECT(outcome(scene), "Empty 0; a NOT_COORDINATOR");
}

SCENE(a_restored_group_carries_on)
{
    form_pair(scene, true);
    AUTO(chain_free) struct chain bytes = {0};
    struct group_metadata_value value = group_save(&scene->group, &scene->arena);
    PROTOCOL_ENCODE(&value, 3, &bytes);
    assert_int_equal(PROTOCOL_DECODE(&value, 3, chain_flatten(&bytes),
                                     (struct protocol_memory){&scene->arena, MIB}, NULL),
                     STATUS_OK);
    assert_int_equal(group_restore(&scene->group, &value, NULL), STATUS_OK);
    EXPECT(SYNC('b', ""), "Stable 2; b gets 'b'");
    EXPECT(JOIN('a', .restarts = true, .version = 9), "Stable 2 stored; a r leads ab skips");
    EXPECT(PASS(10, "a"), "PreparingRebalance 2");
    value.members.items[1] = value.members.items[0];
    assert_int_equal(group_restore(&scene->group, &value, NULL), STATUS_CORRUPT);
}

RUN_TESTS(RUN_SCENE(the_first_rebalance_waits_while_members_keep_coming),
          RUN_SCENE(a_pending_member_holds_a_rebalance_until_its_session_ends),
          RUN_SCENE(members_vote_among_the_protocols_that_all_support),
          RUN_SCENE(silent_and_late_members_are_dropped),
          RUN_SCENE(a_leader_that_never_assigns_is_dropped),
          RUN_SCENE(a_follower_rebalances_only_with_new_metadata),
          RUN_SCENE(a_static_member_returns_without_a_rebalance),
          RUN_SCENE(a_static_member_is_fenced_in_a_rebalance_and_may_miss_it),
          RUN_SCENE(members_leave_in_a_batch), RUN_SCENE(commits_need_the_current_generation),
          RUN_SCENE(a_member_whose_join_is_abandoned_gets_no_partitions),
          RUN_SCENE(without_room_nothing_grows), RUN_SCENE(a_restored_group_carries_on))

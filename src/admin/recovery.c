/* Disabling partitions, forcing those without a majority on, and discarding what is unreadable. */
#include "src/admin/call.h"
#include "src/cluster/rescue.h"
#include "src/config/text.h"

static void set_disabled(struct call *call)
{
    struct place place = {.index = -1};
    const bool is_whole_topic = slice_is_null(call->request->parameters[2]);
    if (!(is_whole_topic ? call_find_topic(call, &place.topic) : call_find_place(call, &place)) ||
        !call_read_open_body(call, JSON_OBJECT))
        return;
    const json_t *disabled = json_object_get(call->body, "disabled");
    if (!json_is_boolean(disabled))
        (void)call_refuse(call, 400, "\"disabled\" must be true or false.");
    else
        (void)call_submit(call, (struct command){COMMAND_SET_DISABLED, .id = place.topic->id,
                                                 .partition = place.index,
                                                 .turns_on = json_is_true(disabled)});
}

static struct rescue rescue_make(const struct call *call)
{
    return (struct rescue){call->fiber, call->cluster, call->image};
}

static bool parse_dead(struct call *call, struct rescue *rescue)
{
    struct slice rest = call_query(call, "dead_nodes");
    int32_t *nodes = ARENA_ARRAY(&call->arena, int32_t, rest.size);
    for (rescue->dead.items = nodes; rest.size > 0; rescue->dead.count++)
        if (!call_parse_id(call, text_split(&rest, ','), "broker", &nodes[rescue->dead.count]))
            return false;
    return call_expect(call, rescue_check_dead(rescue), &rescue->error);
}

static bool read_dead(struct call *call, struct rescue *rescue)
{
    const json_t *list = json_object_get(call->body, "dead_nodes");
    if (!json_is_array(list))
        return call_refuse(call, 400, "\"dead_nodes\" must be an array.");
    rescue->dead.count = json_array_size(list);
    int32_t *nodes = ARENA_ARRAY(&call->arena, int32_t, rescue->dead.count);
    rescue->dead.items = nodes;
    for (size_t number = 0; number < rescue->dead.count; number++)
        if (!call_read_id(call, json_array_get(list, number), "dead_nodes", &nodes[number]))
            return false;
    return call_expect(call, rescue_check_dead(rescue), &rescue->error);
}

/* A place without a topic is the controller's. */
static json_t *name_in_full(struct place place)
{
    const bool is_controller = place.topic == NULL;
    return json_pack("{ss so si}", "ns", is_controller ? "redpanda" : "kafka", "topic",
                     json_text(is_controller ? SLICE_LITERAL("controller") : place.topic->name),
                     "partition", place.index);
}

static json_t *describe_loss(const struct rescue *rescue, struct place place)
{
    json_t *replicas = json_array();
    json_t *dead = json_array();
    VECTOR_FOR_EACH (broker, &rescue->image->brokers) {
        const struct placement *placement = place.topic != NULL
                                                ? assignment_find(place.assignment, broker->id)
                                                : &(struct placement){broker->id};
        if (placement != NULL)
            json_array_append_new(replicas, placement_json(rescue->image, placement));
        if (placement != NULL && rescue_takes_for_dead(rescue, broker->id))
            json_array_append_new(dead, json_integer(broker->id));
    }
    const uint64_t revision = place.topic != NULL ? place.assignment->founding_revision : 0;
    return json_pack("{so sI so so sb}", "ntp", name_in_full(place), "topic_revision",
                     (json_int_t)revision, "replicas", replicas, "dead_nodes", dead, "disabled",
                     place.topic != NULL && place.assignment->is_disabled);
}

static void get_lost(struct call *call)
{
    struct rescue rescue = rescue_make(call);
    if (!parse_dead(call, &rescue))
        return;
    struct place place = {0};
    do {
        struct loss loss;
        if (!call_expect(call, rescue_assess(&rescue, place.assignment, &loss), &rescue.error))
            return;
        if (loss.is_lost)
            call_add_item(call, describe_loss(&rescue, place));
    } while (call_next_place(call, &place));
    call_end_items(call);
}

static const char *key_of(struct call *call, const json_t *name)
{
    const char *space = json_string_value(json_object_get(name, "ns"));
    const char *topic = json_string_value(json_object_get(name, "topic"));
    return (const char *)arena_format(&call->arena, "%s/%s/%lld", space != NULL ? space : "",
                                      topic != NULL ? topic : "",
                                      json_integer_value(json_object_get(name, "partition")))
        .data;
}

/* `chosen` has a key for each partition, or is NULL for all. */
static bool may_recover(struct call *call, const json_t *chosen, struct place place,
                        struct loss loss)
{
    json_t *name = name_in_full(place);
    const char *key = key_of(call, name);
    json_decref(name);
    if (chosen != NULL && json_object_get(chosen, key) == NULL)
        return call_refuse(call, 400, "%s has lost its majority too, and is not in the list.", key);
    if (loss.damaged_survivor >= 0)
        return call_refuse(call, 400,
                           "Broker %d has the longest log of %s, which is damaged. Discard the "
                           "damage first.",
                           loss.damaged_survivor, key);
    return true;
}

/* Retiring the dead cannot be undone and touches every partition, so all are looked at first. */
static bool check_losses(struct call *call, struct rescue *rescue, const json_t *chosen)
{
    bool has_losses = false;
    struct place place = {0};
    do {
        struct loss loss;
        if (!call_expect(call, rescue_assess(rescue, place.assignment, &loss), &rescue->error) ||
            (loss.is_lost && !may_recover(call, chosen, place, loss)))
            return false;
        has_losses |= loss.is_lost;
    } while (call_next_place(call, &place));
    return has_losses ||
           call_refuse(call, 400, "Nothing has lost its majority. Decommission the dead instead.");
}

static bool check_choice(struct call *call, struct rescue *rescue)
{
    const json_t *list = json_object_get(call->body, "partitions_to_force_recover");
    if (list != NULL && !json_is_array(list))
        return call_refuse(call, 400, "\"partitions_to_force_recover\" must be an array.");
    json_t *chosen = list != NULL ? json_object() : NULL;
    for (size_t number = 0; number < json_array_size(list); number++)
        json_object_set_new(chosen,
                            key_of(call, json_object_get(json_array_get(list, number), "ntp")),
                            json_true());
    const bool is_fine = check_losses(call, rescue, chosen);
    json_decref(chosen);
    return is_fine;
}

static void force_recovery(struct call *call)
{
    /* A misspelt choice would stand for every partition. */
    static const char *const known[] = {"dead_nodes", "partitions_to_force_recover", NULL};
    struct rescue rescue = rescue_make(call);
    if (!call_read_open_body(call, JSON_OBJECT) || !call_check_members(call, call->body, known) ||
        !read_dead(call, &rescue) || !check_choice(call, &rescue))
        return;
    enum kafka_error outcome = rescue_controller(&rescue);
    if (outcome == KAFKA_NONE)
        outcome = rescue_retire_dead(&rescue);
    for (struct place place = {0}; outcome == KAFKA_NONE && call_next_place(call, &place);)
        outcome = rescue_partition(&rescue, place.topic, place.index);
    (void)call_expect(call, outcome, &rescue.error);
}

static void report_damage(struct call *call, enum discarding discarding)
{
    struct place place;
    if (!call_find_place(call, &place))
        return;
    struct rescue rescue = rescue_make(call);
    for (uint32_t number = 0; number < place.assignment->count; number++) {
        const int32_t node = place.assignment->placements[number].node;
        const int64_t count = rescue_ask_for_damage(&rescue, place.assignment, node, discarding);
        call_add_item(call, json_pack("{si so}", "node_id", node, "unreadable_ranges",
                                      count >= 0 ? json_integer(count) : json_null()));
    }
    call_end_items(call);
}

static void get_damage(struct call *call)
{
    report_damage(call, DISCARD_NOTHING);
}

static void discard_damage(struct call *call)
{
    report_damage(call,
                  call_query_flag(call, "force", false) ? DISCARD_REGARDLESS : DISCARD_UNIQUE);
}

static const struct admin_route routes[] = {
    {"POST", "/v1/cluster/partitions/{namespace}/{topic}", set_disabled, RIGHT_SUPERUSER,
     AUDIT_UPDATE},
    {"POST", "/v1/cluster/partitions/{namespace}/{topic}/{partition}", set_disabled,
     RIGHT_SUPERUSER, AUDIT_UPDATE},
    {"GET", "/v1/partitions/majority_lost", get_lost, RIGHT_OBSERVER, AUDIT_READ},
    {"POST", "/v1/partitions/force_recover_from_nodes", force_recovery, RIGHT_SUPERUSER,
     AUDIT_UPDATE},
    {"GET", "/v1/partitions/{namespace}/{topic}/{partition}/damage", get_damage, RIGHT_OBSERVER,
     AUDIT_READ},
    {"DELETE", "/v1/partitions/{namespace}/{topic}/{partition}/damage", discard_damage,
     RIGHT_SUPERUSER, AUDIT_DELETE},
};

const struct admin_routes recovery_routes = {routes, ARRAY_COUNT(routes)};

/* weir shadow: making, changing, showing and deleting links. */
#include "src/cli/remote/shadow_flags.h"
#include "src/cli/remote/shadow_view.h"

static void report(const struct invocation *invocation, json_t *link)
{
    output(invocation, COLUMNS(json_pack("[o]", shadow_view(link, (struct slices){0})), "name",
                               "state", "source", "source_cluster"));
}

static void create(struct invocation *invocation)
{
    const bool is_dry = flag_is_given(invocation, "dry");
    json_t *link = shadow_new_link(invocation, shadow_flags_link(invocation),
                                   flag_is_given(invocation, "adopt"));
    if (!is_dry)
        shadow_enable(invocation);
    report(invocation, shadow_call(invocation, "CreateShadowLink",
                                   json_pack("{so sb}", "shadowLink", link, "validateOnly", is_dry),
                                   "shadowLink"));
    if (is_dry)
        output_progress("the source answers; nothing was changed");
}

/* What was read lacks its secrets, and the broker keeps those. */
static void update(struct invocation *invocation)
{
    json_t *link = shadow_flags_link(invocation);
    if (json_object_get(link, "configurations") == NULL) {
        AUTO(json_drop)
        json_t *old = shadow_get(invocation, json_slice_at(link, "name"));
        json_object_set(link, "configurations", json_object_get(old, "configurations"));
    }
    shadow_flags_apply(invocation, shadow_block(link, "configurations"));
    report(invocation, shadow_call(invocation, "UpdateShadowLink",
                                   json_pack("{so}", "shadowLink", link), "shadowLink"));
}

static void describe(struct invocation *invocation)
{
    AUTO(json_drop) json_t *link = shadow_get(invocation, invocation->operands.items[0]);
    json_t *file = json_pack("{ss}", "name", row_text(link, "name"));
    json_object_update(file, json_object_get(link, "configurations"));
    invocation->wants_json = true;
    output(invocation, file);
}

static void list(struct invocation *invocation)
{
    AUTO(json_drop)
    json_t *links = shadow_call(invocation, "ListShadowLinks", json_object(), "shadowLinks");
    json_t *rows = json_array();
    ROWS_FOR_EACH (link, links) {
        json_t *view = shadow_view(json_incref(link), (struct slices){0});
        const json_t *topics = json_object_get(view, "topics");
        int faulted_count = 0;
        ROWS_FOR_EACH (topic, topics)
            faulted_count += row_is(topic, "FAULTED");
        json_object_update_new(view, json_pack("{si si}", "topics", (int)json_array_size(topics),
                                               "faulted", faulted_count));
        json_array_append_new(rows, view);
    }
    output(invocation, output_sorted(COLUMNS(rows, "name", "state", "source", "topics", "faulted",
                                             "lag_records", "lag_seconds")));
}

static void show_status(struct invocation *invocation)
{
    json_t *view = shadow_view(shadow_get(invocation, invocation->operands.items[0]),
                               flag_texts(invocation, "topic", ','));
    if (!flag_is_given(invocation, "partitions"))
        json_object_del(view, "partitions");
    output(invocation, view);
}

static void delete(struct invocation *invocation)
{
    const bool forces = flag_is_given(invocation, "force");
    if (forces)
        output_confirm(invocation, "The link's topics will be failed over, and what has not "
                                   "arrived is lost to this cluster.");
    (void)shadow_call(
        invocation, "DeleteShadowLink",
        json_pack("{so sb}", "name", json_text(invocation->operands.items[0]), "force", forces),
        "");
}

const struct verb shadow_link_verbs[] = {
    {"shadow create", "[NAME]", "Makes this cluster a standby, which copies all of the source.",
     "--name dr --source primary-1:9092", create,
     FLAGS(LINK_FLAGS, {"adopt", 0, NULL, "takes topics that are here, if empty or related"},
           {"dry", 0, NULL, "only checks the settings, and reaches the source"})},
    {"shadow update", "[NAME]", "Changes what the flags name. The rest stays.",
     "dr --exclude-topic 'scratch-*'", update, FLAGS(LINK_FLAGS)},
    {"shadow describe", "NAME",
     "Prints the settings, without secrets, as --config-file takes them.", "dr > dr.yaml",
     describe},
    {"shadow list", "", "Lists the links, with their lag.", "", list},
    {"shadow status", "NAME", "Shows a link's lag, tasks and topics.", "dr --partitions",
     show_status,
     FLAGS({"topic", 't', "NAME,...", "only these"},
           {"partitions", 'p', NULL, "each of them too"})},
    {"shadow delete", "NAME", "Deletes a link that has no shadow topics left. The topics stay.",
     "dr", delete,
     FLAGS({"force", 'f', NULL, "fails over those that it has"},
           {"no-confirm", 0, NULL, "does not ask"})},
    {0},
};

/* How the console reaches Kafka's APIs and the registry with its caller's rights. */
#include "src/config/text.h"
#include "src/console/internal.h"
#include "src/schema/parsing.h"
#include "src/schema/subject_name.h"

bool console_asks_for_login(const struct config *node, const struct config *cluster)
{
    static const enum property_id doors[] = {PROPERTY_ADMIN, PROPERTY_SCHEMA_REGISTRY_API,
                                             PROPERTY_PANDAPROXY_API};
    for (size_t number = 0; number < ARRAY_COUNT(doors); number++) {
        const struct endpoints listeners = config_endpoints(node, doors[number]);
        VECTOR_FOR_EACH (listener, &listeners)
            if (gateway_asks_for_login(listener, node, cluster))
                return true;
    }
    return config_boolean(cluster, PROPERTY_ADMIN_API_REQUIRE_AUTH);
}

struct relay_caller console_caller(const struct console_call *call)
{
    const struct cluster *cluster = call->cluster;
    const bool is_enforced = gateway_enforces(DOOR_PROXY, call->identity->method != LOGIN_NONE,
                                              cluster->node->config, cluster->image->config);
    return (struct relay_caller){is_enforced ? RELAY_UNDER_ACLS : RELAY_AS_CLUSTER_SAYS,
                                 *call->identity, *call->request->peer, call->request->is_encrypted,
                                 SLICE_LITERAL("weir-console")};
}

int console_refuse_for(struct console_call *call, enum kafka_error outcome, struct slice detail)
{
    if (outcome == KAFKA_TOPIC_AUTHORIZATION_FAILED)
        return FAIL(&call->error, 403, "User '%s' lacks that right to this topic.",
                    text_excerpt(identity_name(call->identity)).text);
    if (outcome == KAFKA_UNKNOWN_TOPIC_OR_PARTITION || outcome == KAFKA_INVALID_TOPIC_EXCEPTION)
        if (detail.size == 0)
            return FAIL(&call->error, 404, "There is no such topic or partition.");
    return FAIL(&call->error, kafka_error_is_retriable(outcome) ? 503 : 400, "%s%s%.*s",
                kafka_error_name(outcome), detail.size > 0 ? ": " : "", SLICE_PRINT(detail));
}

/* `reply` may be NULL. It is set on success, and the caller drops it. */
static int ask_registry(struct console_call *call, struct slice path, json_t **reply,
                        struct error *error)
{
    struct http_request request = *call->request;
    request.path = path;
    request.query = request.body = SLICE_NULL;
    struct http_response response = {.status = 200};
    gateway_ask_registry(call->fiber, call->gateway, "GET", request, call->identity, &response);
    if (reply != NULL || response.status != 200) {
        AUTO(json_drop) json_t *body = json_parse(writer_slice(&response.body), 0, NULL);
        if (response.status == 200)
            *reply = json_incref(body);
        else
            error_set(error, "%.*s", SLICE_PRINT(json_slice_at(body, "message")));
    }
    writer_free(&response.body);
    return response.status;
}

static int authorize_schema(struct console_call *call, struct slice context, int32_t id,
                            struct error *error)
{
    AUTO(writer_free) struct writer path = {0};
    write_format(&path, "/contexts/");
    text_write_escaped(&path, arena_format(call->arena, ":%.*s:", SLICE_PRINT(context)), "");
    write_format(&path, "/schemas/ids/%d/schema", id);
    return ask_registry(call, writer_slice(&path), NULL, error);
}

/* It lies in the call's arena. */
static struct slice context_of(struct console_call *call, struct slice topic)
{
    const struct topic *known = image_find_topic(call->cluster->image, topic);
    const char *named =
        known != NULL ? config_string(known->config, TOPIC_SCHEMA_REGISTRY_CONTEXT) : NULL;
    return context_name_of(slice_from_string(named), call->arena);
}

int console_find_latest(struct console_call *call, struct slice topic, struct slice subject,
                        int32_t *id)
{
    const struct slice context = context_of(call, topic);
    const struct subject_name name = subject_name_parse(subject);
    if (name.name.size == 0)
        return FAIL(&call->error, 400, "it lacks a \"subject\"");
    /* Readers would take the id for that of an unrelated schema. */
    if (name.is_qualified && !slice_equal(name.context, context))
        return FAIL(&call->error, 400, "the subject is not in the topic's context, '%s'",
                    text_excerpt(context).text);
    AUTO(writer_free) struct writer path = {0};
    write_format(&path, "/subjects/");
    text_write_escaped(&path, subject_name_qualify(subject, context, call->arena), "");
    write_format(&path, "/versions/latest");
    AUTO(json_drop) json_t *version = NULL;
    const int status = ask_registry(call, writer_slice(&path), &version, &call->error);
    *id = (int32_t)json_integer_value(json_object_get(version, "id"));
    return status;
}

int console_find_schema(struct console_call *call, struct slice topic, int32_t id,
                        const struct model **model, struct error *error)
{
    const struct slice context = context_of(call, topic);
    const int status = authorize_schema(call, context, id, error);
    if (status != 200)
        return status;
    AUTO(registry_errand_end)
    struct registry_errand errand = registry_errand_make(call->fiber, call->registry, call->arena);
    const struct schema_shelf *shelf = registry_read(&errand);
    const struct shelved_schema *schema =
        shelf != NULL ? context_schema(shelf_context(shelf, context), id) : NULL;
    if (shelf != NULL && schema == NULL)
        return FAIL(error, 404, "Schema %d has just been deleted.", id);
    if (shelf == NULL ||
        !schema_parse(&errand, shelf, context, &schema->content, call->arena, model))
        return FAIL(error, shelf == NULL ? 503 : 422, "%.*s", SLICE_PRINT(errand.message));
    return 200;
}

static void take_turn(void *fiber)
{
    fiber_yield_if_due(fiber);
}

struct effort console_effort(const struct console_call *call)
{
    return (struct effort){take_turn, call->fiber};
}

/* SERVICE_REFRESH_KEYS has no body. The detail of a failure is its cause. */
#include "src/admin/keys.h"

#include "src/security/login.h"

void keys_answer(struct fiber *fiber, const struct admin_services *all,
                 struct leader_request *request)
{
    const struct services *services = all->shards[0];
    const struct image *image = image_retain(services->cluster->image);
    struct error error = {0};
    if (logins_refresh_keys(fiber, services->logins, image->config, &error) != STATUS_OK)
        request->answer.error = KAFKA_UNKNOWN_SERVER_ERROR;
    leader_request_answer_with(request, slice_from_string(error.message));
    image_release(image);
}

bool keys_refresh(struct call *call)
{
    if (!config_has_value(call->image->config, PROPERTY_OIDC_DISCOVERY_URL))
        return call_refuse(call, 400, "There are no keys to read without oidc_discovery_url.");
    const struct node_answers answers = nodes_ask(call, SERVICE_REFRESH_KEYS);
    VECTOR_FOR_EACH (answer, &answers) {
        const struct slice cause =
            answer->detail.size > 0 ? answer->detail : SLICE_LITERAL("it did not answer");
        if (answer->error != KAFKA_NONE)
            return call_refuse(call, 503, "Node %d has not read the keys: %.*s", answer->node,
                               SLICE_PRINT(cause));
    }
    return true;
}

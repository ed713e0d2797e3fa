/* weir connect: hands over to an engine of the Benthos family, and tells it of the cluster. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/cli/remote/login.h"
#include "src/cli/remote/stream.h"
#include "src/config/endpoint.h"

static void export(const char *name, struct slice value)
{
    if (value.size > 0 && setenv(name, (const char *)value.data, 1) != 0)
        give_up("cannot set %s: %s", name, errno_text(errno));
}

static void export_addresses(struct invocation *invocation)
{
    struct endpoint_vector brokers = find_brokers(invocation);
    struct endpoint_vector registries = find_hosts(invocation, SERVICE_REGISTRY);
    AUTO(writer_free) struct writer list = {0};
    VECTOR_FOR_EACH (broker, &brokers)
        write_format(&list, "%s%s", list.size > 0 ? "," : "", endpoint_address(broker).text);
    const bool has_tls = stream_service_tls(invocation, SERVICE_REGISTRY, registries.items) != NULL;
    export("WEIR_TLS_ENABLED", slice_from_string(stream_broker_tls(invocation) ? "true" : "false"));
    export("WEIR_BROKERS", writer_slice(&list));
    export("WEIR_REGISTRY_URL", arena_format(&invocation->arena, "http%s://%s", has_tls ? "s" : "",
                                             endpoint_address(registries.items).text));
    export("WEIR_TLS_CA", find_option(invocation, "tls.ca"));
    export("WEIR_TLS_CERT", find_option(invocation, "tls.cert"));
    export("WEIR_TLS_KEY", find_option(invocation, "tls.key"));
    VECTOR_FREE(&brokers);
    VECTOR_FREE(&registries);
}

static void export_login(struct invocation *invocation)
{
    const struct own_login login = find_login(invocation);
    export(
        "WEIR_SASL_MECHANISM",
        slice_from_string(login.method == LOGIN_NONE ? "none" : login_method_name(login.method)));
    export("WEIR_USER", arena_copy(&invocation->arena, login.user));
    export(login.method == LOGIN_OAUTHBEARER ? "WEIR_TOKEN" : "WEIR_PASS",
           arena_copy(&invocation->arena, login.secret));
}

static void hand_over(struct invocation *invocation)
{
    static const char *const engines[] = {"redpanda-connect", "bento", "benthos"};
    export_login(invocation);
    export_addresses(invocation);
    char **arguments = ARENA_ARRAY(&invocation->arena, char *, invocation->operands.count + 2);
    for (size_t number = 0; number < invocation->operands.count; number++)
        arguments[number + 1] = (char *)invocation->operands.items[number].data;
    const char *chosen = getenv("WEIR_CONNECT");
    const bool is_chosen = chosen != NULL && chosen[0] != '\0';
    for (size_t number = 0; number < ARRAY_COUNT(engines); number++) {
        arguments[0] = (char *)(is_chosen ? chosen : engines[number]);
        execvp(arguments[0], arguments);
        if (is_chosen || errno != ENOENT)
            give_up("cannot run %s: %s", arguments[0], errno_text(errno));
    }
    give_up("pipelines need an engine of the Benthos family: put bento "
            "(https://github.com/warpstreamlabs/bento) or redpanda-connect "
            "(https://github.com/redpanda-data/connect) on the PATH, or name one in WEIR_CONNECT");
}

const struct verb connect_verbs[] = {
    {"connect", "COMMAND [ARGUMENT...]",
     "Runs Bento or Redpanda Connect, with the profile in WEIR_ variables. Our flags come first.",
     "run pipeline.yaml", hand_over, .passes_flags_on = true},
    {0},
};

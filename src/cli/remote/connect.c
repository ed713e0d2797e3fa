/* weir connect: hands over to an engine of the Benthos family, and tells it of the cluster. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/cli/remote/login.h"
#include "src/cli/remote/stream.h"
#include "src/config/endpoint.h"

static void export(const char *name, struct slice value)
{
    if ((value.size > 0 ? setenv(name, (const char *)value.data, 1) : unsetenv(name)) != 0)
        give_up("cannot set %s: %s", name, errno_text(errno));
}

static void export_switch(const char *name, bool is_on)
{
    export(name, slice_from_string(is_on ? "true" : "false"));
}

/* Null without one, which few pipelines need. */
static struct slice find_registry_url(struct invocation *invocation)
{
    if (!knows_addresses(invocation, "registry.hosts"))
        return SLICE_NULL;
    struct endpoint_vector hosts = find_hosts(invocation, SERVICE_REGISTRY);
    const bool has_tls = stream_service_tls(invocation, SERVICE_REGISTRY, hosts.items) != NULL;
    const struct slice url = arena_format(&invocation->arena, "http%s://%s", has_tls ? "s" : "",
                                          endpoint_address(hosts.items).text);
    VECTOR_FREE(&hosts);
    return url;
}

static void export_addresses(struct invocation *invocation)
{
    struct endpoint_vector brokers = find_brokers(invocation);
    AUTO(writer_free) struct writer list = {0};
    VECTOR_FOR_EACH (broker, &brokers)
        write_format(&list, "%s%s", list.size > 0 ? "," : "", endpoint_address(broker).text);
    export_switch("WEIR_TLS_ENABLED", stream_broker_tls(invocation) != NULL);
    export_switch("WEIR_TLS_INSECURE_SKIP_VERIFY",
                  find_switch(invocation, "tls.insecure_skip_verify", false));
    export("WEIR_BROKERS", writer_slice(&list));
    export("WEIR_REGISTRY_URL", find_registry_url(invocation));
    export("WEIR_TLS_CA", find_option(invocation, "tls.ca"));
    export("WEIR_TLS_CERT", find_option(invocation, "tls.cert"));
    export("WEIR_TLS_KEY", find_option(invocation, "tls.key"));
    VECTOR_FREE(&brokers);
}

/* They mean to the engine what they mean to weir, which a pipeline may run in turn. */
static void export_login(struct invocation *invocation)
{
    const struct own_login login = find_login(invocation);
    const struct slice pass = arena_copy(&invocation->arena, find_option(invocation, "pass"));
    const struct slice secret = arena_copy(&invocation->arena, login.secret);
    export("WEIR_USER", arena_copy(&invocation->arena, login.user));
    export("WEIR_PASS", pass);
    export("WEIR_TOKEN", login.method == LOGIN_OAUTHBEARER ? secret : SLICE_NULL);
    export("WEIR_SASL_MECHANISM", login.method == LOGIN_NONE
                                      ? SLICE_NULL
                                      : slice_from_string(login_method_name(login.method)));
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

/* Rules that span several of a node's properties. */
#include "src/config/config.h"
#include "src/config/endpoint.h"
#include "src/config/text.h"

const struct endpoint *config_advertised_listener(const struct config *config,
                                                  const struct endpoint *listener)
{
    const struct endpoints advertised = config_endpoints(config, PROPERTY_ADVERTISED_KAFKA_API);
    const bool one_each =
        advertised.count == 1 && config_endpoints(config, PROPERTY_KAFKA_API).count == 1;
    VECTOR_FOR_EACH (candidate, &advertised)
        if (strcmp(candidate->name, listener->name) == 0 ||
            (one_each && (candidate->name[0] == '\0' || listener->name[0] == '\0')))
            return candidate;
    return NULL;
}

static enum status check_advertised(const struct config *config, const struct endpoint *advertised,
                                    struct error *error)
{
    const struct endpoints listeners = config_endpoints(config, PROPERTY_KAFKA_API);
    VECTOR_FOR_EACH (listener, &listeners)
        if (config_advertised_listener(config, listener) == advertised)
            return STATUS_OK;
    AUTO(writer_free) struct writer text = {0};
    endpoint_format(advertised, &text);
    return FAIL(error, STATUS_INVALID,
                "the advertised Kafka address %.*s matches no listener; give it the name of one "
                "in --kafka-addr (kafka_api), as in NAME://HOST:PORT",
                SLICE_PRINT(writer_slice(&text)));
}

static bool is_local(const struct endpoint *endpoint)
{
    static const char *const loopback[] = {"localhost", "127.0.0.1", "::1", NULL};
    return endpoint_is_wildcard(endpoint) ||
           text_find_any_case(slice_from_string(endpoint->host), loopback) >= 0;
}

static bool is_listed(const struct endpoint *seed, struct endpoints own)
{
    VECTOR_FOR_EACH (address, &own)
        if (address->port == seed->port &&
            (text_equal_any_case(slice_from_string(address->host), seed->host) ||
             (is_local(address) && is_local(seed))))
            return true;
    return false;
}

static enum status check_seed(const struct config *config, const struct endpoint *seed,
                              struct error *error)
{
    if (is_listed(seed, config_endpoints(config, PROPERTY_RPC_SERVER)) ||
        is_listed(seed, config_endpoints(config, PROPERTY_ADVERTISED_RPC_API)))
        return STATUS_OK;
    AUTO(writer_free) struct writer text = {0};
    endpoint_format(seed, &text);
    return FAIL(error, STATUS_UNSUPPORTED,
                "the seed %.*s is not this node's RPC address, and this version runs one node; "
                "leave out --seeds (seed_servers)",
                SLICE_PRINT(writer_slice(&text)));
}

enum status config_check_node(const struct config *config, struct error *error)
{
    const struct endpoints advertised = config_endpoints(config, PROPERTY_ADVERTISED_KAFKA_API);
    VECTOR_FOR_EACH (address, &advertised)
        TRY(check_advertised(config, address, error));
    const struct endpoints seeds = config_endpoints(config, PROPERTY_SEED_SERVERS);
    VECTOR_FOR_EACH (seed, &seeds)
        TRY(check_seed(config, seed, error));
    if (config_integer(config, PROPERTY_GROUP_MIN_SESSION_TIMEOUT_MS) >
        config_integer(config, PROPERTY_GROUP_MAX_SESSION_TIMEOUT_MS))
        return FAIL(error, STATUS_INVALID,
                    "group_min_session_timeout_ms is above group_max_session_timeout_ms, so no "
                    "consumer could join; change one of them");
    return STATUS_OK;
}

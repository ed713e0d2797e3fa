#include "src/proxy/hosts.h"

#include "src/config/text.h"
#include "src/net/address.h"

/* Sec-Fetch-Mode is no sign, since Node.js sends it too. A browser adds Sec-Fetch-Site. */
bool hosts_is_browser(const struct http_request *request)
{
    return !slice_is_null(http_header(request, "Origin")) ||
           !slice_is_null(http_header(request, "Sec-Fetch-Site")) ||
           text_contains_any_case(request->user_agent, "mozilla/");
}

static bool is_address(struct slice host)
{
    struct network network;
    return text_is_host(host) && (host.data[0] == '[' || network_parse(host, &network));
}

static bool is_among(struct endpoints endpoints, struct slice host)
{
    VECTOR_FOR_EACH (endpoint, &endpoints)
        if (text_equal_any_case(host, endpoint->host))
            return true;
    return false;
}

static bool is_configured(const struct config *node, struct slice host)
{
    static const enum property_id addresses[] = {
        PROPERTY_KAFKA_API,      PROPERTY_ADVERTISED_KAFKA_API,
        PROPERTY_RPC_SERVER,     PROPERTY_ADVERTISED_RPC_API,
        PROPERTY_PANDAPROXY_API, PROPERTY_ADVERTISED_PANDAPROXY_API,
        PROPERTY_ADMIN,          PROPERTY_SCHEMA_REGISTRY_API,
        PROPERTY_SEED_SERVERS};
    for (size_t number = 0; number < ARRAY_COUNT(addresses); number++)
        if (is_among(config_endpoints(node, addresses[number]), host))
            return true;
    return false;
}

static bool is_advertised(const struct broker *broker, struct slice host)
{
    return text_equal_any_case(host, broker->rpc_address.host) ||
           is_among((struct endpoints){broker->listeners.items, broker->listeners.count}, host);
}

static bool is_known_to_cluster(const struct image *image, struct slice host)
{
    VECTOR_FOR_EACH (broker, &image->brokers)
        if (is_advertised(broker, host))
            return true;
    VECTOR_FOR_EACH (reader, &image->readers)
        if (is_advertised(reader, host))
            return true;
    STRINGS_FOR_EACH (name, config_strings(image->config, PROPERTY_WEIR_CONSOLE_HOSTS))
        if (text_equal_any_case(host, name))
            return true;
    return false;
}

bool hosts_check(const struct cluster *cluster, const struct http_request *request,
                 struct error *error)
{
    uint16_t port = 0;
    const struct slice host = text_split_port(request->host, &port);
    return host.size == 0 || is_address(host) || text_equal_any_case(host, "localhost") ||
           is_configured(cluster->node->config, host) ||
           is_known_to_cluster(cluster->image, host) ||
           FAIL(error, false,
                "'%s' is no known name of this cluster. If it is yours, add it to the cluster "
                "property weir_console_hosts.",
                text_excerpt(host).text);
}

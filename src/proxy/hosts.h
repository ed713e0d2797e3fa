/* Another site can point its own name at this node (DNS rebinding). A browser then takes both for
 * one origin, and only the Host header tells. Nothing here waits. */
#pragma once

#include "src/cluster/cluster.h"
#include "src/net/http_server.h"

/* Programs may use any name, since no page can send them here. */
bool hosts_is_browser(const struct http_request *request);
/* Whether Host is an address, localhost, a broker's name, or in weir_console_hosts. */
MUST_USE bool hosts_check(const struct cluster *cluster, const struct http_request *request,
                          struct error *error);

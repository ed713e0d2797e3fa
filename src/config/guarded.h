/* The cluster properties that decide who gets in and how fast, what is audited, whether topics can
 * be deleted and where the bucket and the catalog are. */
#pragma once

#include "src/config/property.h"

/* Whoever may change one can get at everything, so only a superuser may. A change that replaces the
 * cluster's properties leaves those that it does not name, or it would open the cluster. */
static inline bool property_is_guarded(enum property_id id)
{
    return (id >= PROPERTY_TLS_MIN_VERSION && id <= PROPERTY_CLOUD_STORAGE_AZURE_ADLS_PORT) ||
           (id >= PROPERTY_ICEBERG_REST_CATALOG_ENDPOINT &&
            id <= PROPERTY_ICEBERG_REST_CATALOG_AWS_SERVICE_NAME) ||
           id == PROPERTY_DELETE_TOPIC_ENABLE || id == PROPERTY_KAFKA_CONNECTION_RATE_LIMIT;
}

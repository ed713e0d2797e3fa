#include "src/config/table.h"

#include "src/base/check.h"

const char *const cleanup_policies[] = {"compact", "delete", NULL};
const char *const compression_types[] = {"producer", "uncompressed", "gzip", "snappy",
                                         "lz4",      "zstd",         NULL};
const char *const storage_modes[] = {"unset", "local", "tiered", "cloud", NULL};
const char *const timestamp_types[] = {"CreateTime", "LogAppendTime", NULL};

const struct property *property_get(enum property_id id)
{
    static const struct property *const parts[] = {
        cluster_properties, topic_properties,   node_properties,      security_properties,
        bucket_properties,  iceberg_properties, transform_properties, share_properties};
    CHECK(id > PROPERTY_NONE && id < PROPERTY_COUNT);
    size_t part = 0;
    while (parts[part][id].name == NULL) {
        part++;
        CHECK(part < ARRAY_COUNT(parts));
    }
    return &parts[part][id];
}

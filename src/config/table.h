/* The table of properties lies in parts, and each property is in one of them. */
#pragma once

#include "src/config/preference.h"
#include "src/config/property.h"
#include "src/config/text.h"

#define MINUTE_MS ((int64_t)60 * 1000)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
/* Durations that become timers stay far from overflowing as nanoseconds. */
#define DECADE_MS (3650 * DAY_MS)

#define NODE(text, kind) .name = (text), .scope = SCOPE_NODE, .type = (kind)
#define CLUSTER(text, kind) .name = (text), .scope = SCOPE_CLUSTER, .type = (kind)
#define TOPIC(text, kind, cluster_property)                                                        \
    .name = (text), .scope = SCOPE_TOPIC, .type = (kind), .fallback = (cluster_property)
#define GROUP(text, kind, cluster_property)                                                        \
    .name = (text), .scope = SCOPE_GROUP, .type = (kind), .fallback = (cluster_property)
#define DEFAULT(value) .default_integer = (int64_t)(value)
#define RANGE(low, high) .minimum = (int64_t)(low), .maximum = (int64_t)(high)
#define UNLIMITED_OR_FROM(low) RANGE(low, INT64_MAX), .may_be_unlimited = true

#define PREFERENCE                                                                                 \
    RANGE(1, 4096), .has_form = preference_is_valid,                                               \
        .form = "none, racks:A,B or ordered_racks:A,B, with no empty rack"
#define HOST                                                                                       \
    RANGE(1, 255), .has_form = text_is_host,                                                       \
        .form = "a host name or an IP address, with no scheme or port"
#define LIST RANGE(0, 64 * KIB)
#define PATH RANGE(1, 1023)
#define STRATEGY                                                                                   \
    .choices = name_strategies,                                                                    \
    .form = "TopicNameStrategy, RecordNameStrategy or TopicRecordNameStrategy, also with "         \
            "Confluent's package in front"
#define HOST_PART                                                                                  \
    RANGE(1, 63), .has_form = text_is_plain_name, .form = "up to 63 letters, digits and ._-"

extern const char *const cleanup_policies[];
extern const char *const compression_types[];
extern const char *const storage_modes[];
extern const char *const timestamp_types[];

extern const struct property node_properties[PROPERTY_COUNT];
extern const struct property cluster_properties[PROPERTY_COUNT];
extern const struct property security_properties[PROPERTY_COUNT];
extern const struct property bucket_properties[PROPERTY_COUNT];
extern const struct property transform_properties[PROPERTY_COUNT];
extern const struct property topic_properties[PROPERTY_COUNT];
extern const struct property iceberg_properties[PROPERTY_COUNT];
extern const struct property share_properties[PROPERTY_COUNT];

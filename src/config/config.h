/* A set of property values. One type serves for a node's configuration (node properties and the
 * first values of cluster properties), a cluster's properties, a topic's and a group's.
 *
 * It lives on the allocator that was current when it was made. Any shard may read one that no
 * longer changes. Every reader takes NULL as an empty set, and costs O(1). What a reader returns
 * lasts until the set changes. */
#pragma once

#include "src/base/error.h"
#include "src/config/property.h"

struct config;

struct endpoints {
    const struct endpoint *items;
    size_t count;
};

struct tls_settings {
    const struct tls_setting *items;
    size_t count;
};

struct config *config_create(void);
struct config *config_clone(const struct config *config);
/* Accepts NULL. */
void config_destroy(struct config *config);

/* Fails with STATUS_INVALID and a message that names the property, and then changes nothing. */
MUST_USE enum status config_set(struct config *config, enum property_id id, struct slice text,
                                struct error *error);
/* The same for a name, which fails with STATUS_NOT_FOUND when the scope lacks it. */
MUST_USE enum status config_set_named(struct config *config, enum property_scope scope,
                                      struct slice name, struct slice text, struct error *error);
void config_unset(struct config *config, enum property_id id);

bool config_is_set(const struct config *config, enum property_id id);
bool config_is_empty(const struct config *config);
/* Set, or with a default. */
bool config_has_value(const struct config *config, enum property_id id);

/* Each gives the default when the property is not set; with no default, 0, NULL or none. */
int64_t config_integer(const struct config *config, enum property_id id);
bool config_boolean(const struct config *config, enum property_id id);
const char *config_string(const struct config *config, enum property_id id);
struct endpoints config_endpoints(const struct config *config, enum property_id id);
/* Texts that are not empty, each with its zero byte, and then an empty one. */
const char *config_strings(const struct config *config, enum property_id id);
bool config_lists(const struct config *config, enum property_id id, struct slice text);
struct tls_settings config_tls_settings(const struct config *config, enum property_id id);
/* Appends the value as text that config_set takes back, or nothing when there is no value.
 * Whoever shows it to a user checks `is_secret` first. */
void config_format(const struct config *config, enum property_id id, struct writer *text);

#define STRINGS_FOR_EACH(item, strings)                                                            \
    for (const char *(item) = (strings); *(item) != '\0'; (item) += strlen(item) + 1)

enum config_source {
    CONFIG_SOURCE_TOPIC,
    CONFIG_SOURCE_CLUSTER,
    CONFIG_SOURCE_DEFAULT,
};

/* Where a topic property's value is: pass `config` and `id` to any reader. */
struct config_resolved {
    const struct config *config;
    enum property_id id;
    enum config_source source;
};

struct config_resolved config_resolve(const struct config *topic, const struct config *cluster,
                                      enum property_id id);
int64_t config_topic_integer(const struct config *topic, const struct config *cluster,
                             enum property_id id);
/* A value beyond the cluster's present bounds counts as the nearest within them. */
int64_t config_group_integer(const struct config *group, const struct config *cluster,
                             enum property_id id);
/* Checks a group's values against those bounds. */
MUST_USE enum status config_check_group(const struct config *group, const struct config *cluster,
                                        struct error *error);

/* The advertised_kafka_api entry for one of kafka_api's listeners, or NULL when it has none. */
const struct endpoint *config_advertised_listener(const struct config *config,
                                                  const struct endpoint *listener);
/* The enabled setting of TLS property `id` for the listener, or NULL when it speaks plaintext. */
const struct tls_setting *config_listener_tls(const struct config *config, enum property_id id,
                                              const struct endpoint *listener);
/* Checks that a node's properties agree with one another. */
MUST_USE enum status config_check_node(const struct config *config, struct error *error);

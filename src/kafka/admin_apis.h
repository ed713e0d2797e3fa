/* The handlers of the APIs that describe and change the cluster, and what they share. */
#pragma once

#include "src/kafka/permissions.h"

/* Of the APIs that describe and alter properties. */
enum configurable {
    CONFIGURABLE_TOPIC = 2,
    CONFIGURABLE_BROKER = 4,
    CONFIGURABLE_GROUP = 32,
};

enum repetition {
    NAMED_ONCE,
    NAMED_AGAIN_LATER,
    NAMED_BEFORE,
};

enum {
    REPEAT_CHECK_SIZE = 128, /* what a name's key and its place in the search take */
    /* What to ask request_may_use for, for each entry that may get a message. */
    VERDICT_SIZE = REPEAT_CHECK_SIZE + sizeof(struct error) + 128,
};

/* admin_apis.c */
/* One for each name, in the arena. It takes linear time. */
const enum repetition *find_repetitions(struct request *request, const struct slice *names,
                                        size_t count);
/* A name for find_repetitions that equals only those of its own kind. */
struct slice name_of_kind(struct request *request, uint8_t kind, struct slice name);

/* find_repetitions for the names that `name`, an expression of the pointer `item`, gives. */
#define REPETITIONS(request, array, item, name)                                                    \
    ({                                                                                             \
        struct slice *names = ARENA_ARRAY(&(request)->arena, struct slice, (array)->count);        \
        VECTOR_FOR_EACH (item, array)                                                              \
            names[(item) - (array)->items] = (name);                                               \
        find_repetitions(request, names, (array)->count);                                          \
    })

static inline enum kafka_error authorize_cluster(struct request *request,
                                                 enum acl_operation operation, struct error *error)
{
    return request_authorize_change(request, operation, RESOURCE_CLUSTER,
                                    SLICE_LITERAL(CLUSTER_RESOURCE_NAME), SLICE_NULL, error);
}

/* cluster_submit, for a request that may hold many commands. Once one has waited for the controller
 * in vain, the rest fail at once, and never take effect. */
MUST_USE enum kafka_error submit_command(struct fiber *fiber, struct request *request,
                                         struct command *command, struct arena *arena,
                                         struct error *error);
/* Makes a command that went another way count for that too. Gives `outcome` back. */
enum kafka_error note_command(struct request *request, enum kafka_error outcome);

/* The numbers from 0 up to the greatest partition count, in the arena. NULL when the request may
 * not use that much, and `topic_size` for each topic. */
int32_t *number_all_partitions(struct request *request, size_t topic_size);

/* Where `array`, of pairs of a topic's name and partition indexes, is null, fills it with every
 * partition. It stays marked as null. False when the request may not use the memory. */
#define EXPAND_NULL_TO_ALL(request, array)                                                         \
    ({                                                                                             \
        int32_t *indexes =                                                                         \
            (array)->is_null ? number_all_partitions(request, sizeof *(array)->items) : NULL;      \
        if (indexes != NULL) {                                                                     \
            (array)->items = ARENA_ARRAY(&(request)->arena, __typeof__(*(array)->items),           \
                                         (request)->image->topics.count);                          \
            VECTOR_FOR_EACH (each, &(request)->image->topics)                                      \
                (array)->items[(array)->count++] = (__typeof__(*(array)->items)){                  \
                    (*each)->name, {indexes, (size_t)(*each)->partition_count}};                   \
        }                                                                                          \
        !(array)->is_null || indexes != NULL;                                                      \
    })

/* admin_metadata.c */
void start_metadata(struct request *request);
void start_describe_cluster(struct request *request);

/* admin_quotas.c */
void serve_describe_client_quotas(struct fiber *fiber, struct request *request);
void serve_alter_client_quotas(struct fiber *fiber, struct request *request);

/* admin_topics.c */
void serve_create_topics(struct fiber *fiber, struct request *request);
void serve_delete_topics(struct fiber *fiber, struct request *request);
void serve_create_partitions(struct fiber *fiber, struct request *request);

/* admin_partitions.c */
void serve_describe_topic_partitions(struct fiber *fiber, struct request *request);

/* admin_moves.c */
void serve_alter_partition_reassignments(struct fiber *fiber, struct request *request);
void serve_list_partition_reassignments(struct fiber *fiber, struct request *request);

/* admin_elections.c */
void serve_elect_leaders(struct fiber *fiber, struct request *request);

/* admin_log_dirs.c */
void serve_describe_log_dirs(struct fiber *fiber, struct request *request);
void serve_alter_replica_log_dirs(struct fiber *fiber, struct request *request);

/* admin_describe_configs.c */
void serve_describe_configs(struct fiber *fiber, struct request *request);
/* Passes a type that is unknown, which check_resource refuses. */
MUST_USE enum kafka_error authorize_resource(struct request *request, enum acl_operation operation,
                                             int8_t type, struct slice name, struct slice detail,
                                             struct error *error);
/* Whether it names a topic, a group, the cluster (a broker without a name) or this broker. */
MUST_USE enum kafka_error check_resource(const struct request *request, int8_t type,
                                         struct slice name, struct error *error);
/* Whether this broker has heard of the topic. */
MUST_USE enum kafka_error check_topic_is_known(const struct request *request, struct slice name,
                                               struct error *error);
/* A property's name, value and source. `own` holds a topic's or a group's values, or is NULL. */
struct describe_configs_response_synonym
describe_property(struct request *request, const struct config *own, enum property_id id);
/* What a broker also describes under this name of Kafka's, or PROPERTY_NONE. */
enum property_id find_by_kafka_name(struct slice name);

/* admin_alter_configs.c */
void serve_alter_configs(struct fiber *fiber, struct request *request);
void serve_incremental_alter_configs(struct fiber *fiber, struct request *request);

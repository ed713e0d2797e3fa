/* The leader's checks of commands about transforms. */
#include "src/base/utf8.h"
#include "src/cluster/draft.h"
#include "src/cluster/plan.h"
#include "src/cluster/storage_mode.h"
#include "src/config/text.h"

static enum kafka_error check_environment(struct slice environment, struct error *error)
{
    struct slice names[TRANSFORM_VARIABLES_MAX];
    for (size_t count = 0; environment.size > 0; count++) {
        struct slice value = text_split(&environment, '\0');
        const struct slice name = text_split(&value, '=');
        if (count == TRANSFORM_VARIABLES_MAX)
            return FAIL(error, KAFKA_INVALID_REQUEST, "A transform has at most %d variables.",
                        TRANSFORM_VARIABLES_MAX);
        if (name.size == 0 || name.size > VARIABLE_NAME_MAX || value.size > VARIABLE_VALUE_MAX ||
            slice_is_null(value) || !utf8_is_printable(name) || !utf8_is_printable(value))
            return FAIL(error, KAFKA_INVALID_REQUEST,
                        "The variable '%s' needs a name of 1 to %d bytes and a value of at most "
                        "%d, without control characters.",
                        text_excerpt(name).text, VARIABLE_NAME_MAX, VARIABLE_VALUE_MAX);
        if (text_remove_prefix(&(struct slice){name.data, name.size}, "REDPANDA_"))
            return FAIL(error, KAFKA_INVALID_REQUEST,
                        "Variables that begin as '%s' does are the broker's to set.",
                        text_excerpt(name).text);
        for (size_t number = 0; number < count; number++)
            if (slice_equal(names[number], name))
                return FAIL(error, KAFKA_INVALID_REQUEST, "The variable '%s' is given twice.",
                            text_excerpt(name).text);
        names[count] = name;
    }
    return KAFKA_NONE;
}

static enum kafka_error check_topic(const struct image *image, struct slice name, bool is_output,
                                    struct error *error)
{
    const struct topic *topic = image_find_topic(image, name);
    if (topic_name_is_of_cluster(name) || topic_name_is_set_aside(name))
        return FAIL(error, KAFKA_INVALID_REQUEST, "A transform cannot use the cluster's own '%s'.",
                    text_excerpt(name).text);
    if (topic == NULL)
        return FAIL(error, KAFKA_INVALID_REQUEST, "Topic '%s' does not exist.",
                    text_excerpt(name).text);
    if (is_output && (topic_origin(topic) != NULL || topic_mode(topic) != PHASE_OWN))
        return FAIL(error, KAFKA_INVALID_REQUEST, "Topic '%s' takes no writes.",
                    text_excerpt(name).text);
    return KAFKA_NONE;
}

static bool writes_to(const struct transform *transform, struct slice topic)
{
    for (size_t number = 0; number < transform->output_count; number++)
        if (slice_equal(transform->outputs[number], topic))
            return true;
    return false;
}

/* Whether what it writes can come back to it, through the others. */
static bool closes_cycle(const struct plan *plan, const struct transform *transform)
{
    const size_t count = plan->image->transforms.count;
    const struct transform **reached =
        ARENA_ARRAY(plan->arena, const struct transform *, count + 1);
    bool *is_reached = ARENA_ARRAY(plan->arena, bool, count);
    reached[0] = transform;
    for (size_t next = 0, end = 1; next < end; next++) {
        if (writes_to(reached[next], transform->input))
            return true;
        for (size_t place = 0; place < count; place++) {
            const struct transform *other = plan->image->transforms.items[place];
            if (is_reached[place] || !writes_to(reached[next], other->input))
                continue;
            is_reached[place] = true;
            reached[end++] = other;
        }
    }
    return false;
}

static enum kafka_error check_topics(const struct plan *plan, const struct transform *transform,
                                     struct error *error)
{
    enum kafka_error refusal = check_topic(plan->image, transform->input, false, error);
    for (size_t number = 0; number < transform->output_count && refusal == KAFKA_NONE; number++) {
        const struct slice name = transform->outputs[number];
        for (size_t earlier = 0; earlier < number; earlier++)
            if (slice_equal(transform->outputs[earlier], name))
                return FAIL(error, KAFKA_INVALID_REQUEST, "The output '%s' is given twice.",
                            text_excerpt(name).text);
        refusal = check_topic(plan->image, name, true, error);
    }
    if (refusal == KAFKA_NONE && closes_cycle(plan, transform))
        return FAIL(error, KAFKA_INVALID_REQUEST,
                    "Its output would come back to '%s', and a cycle of topics never ends.",
                    text_excerpt(transform->input).text);
    return refusal;
}

static enum kafka_error check_arrival(const struct image *image, const struct transform *transform,
                                      bool is_trial, struct error *error)
{
    const int64_t most =
        config_integer(image->config, PROPERTY_DATA_TRANSFORMS_PER_CORE_MEMORY_RESERVATION) /
        config_integer(image->config, PROPERTY_DATA_TRANSFORMS_PER_FUNCTION_MEMORY_LIMIT);
    if ((int64_t)image->transforms.count >= MIN(most, TRANSFORMS_MAX))
        return FAIL(error, KAFKA_POLICY_VIOLATION,
                    "There is room for %d transforms: data_transforms_per_core_memory_reservation "
                    "over data_transforms_per_function_memory_limit, and at most %d.",
                    (int)MIN(most, TRANSFORMS_MAX), TRANSFORMS_MAX);
    if (!is_trial &&
        !uuid_equal(image_find_topic(image, transform->input)->id, transform->input_id))
        return FAIL(error, KAFKA_OFFSET_OUT_OF_RANGE,
                    "The transform or its input was deleted during the deploy.");
    return KAFKA_NONE;
}

/* Its progress would mean something else. */
static enum kafka_error check_redeploy(const struct transform *old,
                                       const struct transform *transform, struct error *error)
{
    if (slice_equal(old->input, transform->input) &&
        old->is_exactly_once == transform->is_exactly_once)
        return KAFKA_NONE;
    return FAIL(error, KAFKA_INVALID_REQUEST,
                "Transform '%.*s' reads '%.*s' %s once. Delete it to change either.",
                SLICE_PRINT(old->name), SLICE_PRINT(old->input),
                old->is_exactly_once ? "exactly" : "at least");
}

static enum kafka_error plan_deploy(const struct plan *plan, const struct command *command,
                                    struct error *error)
{
    const struct image *image = plan->image;
    struct reader reader = reader_make(command->changes);
    struct transform transform;
    transform_decode(&reader, plan->arena, &transform);
    if (reader.failed)
        return FAIL(error, KAFKA_INVALID_REQUEST, "The transform is malformed.");
    if (transform.name.size == 0 || transform.name.size > TRANSFORM_NAME_MAX ||
        !utf8_is_printable(transform.name))
        return FAIL(error, KAFKA_INVALID_REQUEST,
                    "A transform's name has 1 to %d bytes, and no control characters.",
                    TRANSFORM_NAME_MAX);
    if (transform.is_exactly_once &&
        !(config_boolean(image->config, PROPERTY_ENABLE_TRANSACTIONS) &&
          config_boolean(image->config, PROPERTY_ENABLE_IDEMPOTENCE)))
        return FAIL(error, KAFKA_INVALID_REQUEST,
                    "Exactly-once needs enable_transactions and enable_idempotence.");
    if (!command->validate_only && transform.module.first_offset < image->module_fence)
        return FAIL(error, KAFKA_OFFSET_OUT_OF_RANGE, "Another deploy has overtaken this one.");
    const struct transform *old = image_find_transform(image, transform.name);
    return check_environment(transform.environment, error)
               ?: check_topics(plan, &transform, error)
                      ?: old != NULL
                             ? check_redeploy(old, &transform, error)
                             : check_arrival(image, &transform, command->validate_only, error);
}

enum kafka_error plan_transform_command(const struct plan *plan, const struct command *command,
                                        struct error *error)
{
    if (command->kind == COMMAND_DEPLOY_TRANSFORM)
        return plan_deploy(plan, command, error);
    if (image_find_transform(plan->image, command->name) == NULL)
        return FAIL(error, KAFKA_RESOURCE_NOT_FOUND, "There is no transform '%s'.",
                    text_excerpt(command->name).text);
    if (command->kind == COMMAND_DELETE_TRANSFORM)
        return KAFKA_NONE;
    struct reader reader = reader_make(command->changes);
    const struct transform_change change = transform_change_decode(&reader);
    return reader.failed ? FAIL(error, KAFKA_INVALID_REQUEST, "The change is malformed.")
                         : check_environment(change.environment, error);
}

enum kafka_error transforms_check_deletion(const struct image *image, struct slice topic,
                                           struct error *error)
{
    VECTOR_FOR_EACH (transform, &image->transforms)
        if (slice_equal((*transform)->input, topic) || writes_to(*transform, topic))
            return FAIL(error, KAFKA_POLICY_VIOLATION,
                        "Transform '%.*s' uses topic '%.*s'. Delete the transform first.",
                        SLICE_PRINT((*transform)->name), SLICE_PRINT(topic));
    return KAFKA_NONE;
}

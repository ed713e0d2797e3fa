/* The rule that spans a topic's two compaction lags. */
#include "src/cluster/plan.h"

static bool has_crossed_lags(const struct topic *topic)
{
    return topic != NULL && config_is_set(topic->config, TOPIC_MIN_COMPACTION_LAG_MS) &&
           config_is_set(topic->config, TOPIC_MAX_COMPACTION_LAG_MS) &&
           config_integer(topic->config, TOPIC_MIN_COMPACTION_LAG_MS) >
               config_integer(topic->config, TOPIC_MAX_COMPACTION_LAG_MS);
}

enum status compaction_check(const struct command *command, const struct image *before,
                             const struct image *after, struct error *error)
{
    if (command->kind != COMMAND_CREATE_TOPIC && command->kind != COMMAND_CONFIGURE_TOPIC)
        return STATUS_OK;
    /* A link copies whatever its source has, and such a topic stays open to other changes. */
    if (command->shadow_changes.size > 0 ||
        has_crossed_lags(image_find_topic_by_id(before, command->id)))
        return STATUS_OK;
    return has_crossed_lags(image_find_topic_by_id(after, command->id))
               ? FAIL(error, STATUS_INVALID,
                      "min.compaction.lag.ms cannot be above max.compaction.lag.ms.")
               : STATUS_OK;
}

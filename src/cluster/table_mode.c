#include "src/cluster/table_mode.h"

#include <stdio.h>

#include "src/cluster/plan.h"
#include "src/cluster/storage_mode.h"
#include "src/config/row_mode.h"
#include "src/config/text.h"
#include "src/tables/tables.h"

bool tables_are_enabled(const struct image *image)
{
    return config_boolean(image->config, PROPERTY_ICEBERG_ENABLED) &&
           config_boolean(image->config, PROPERTY_CLOUD_STORAGE_ENABLED);
}

static bool has_mode(const struct topic *topic)
{
    struct row_mode mode;
    return topic != NULL && config_is_set(topic->config, TOPIC_ICEBERG_MODE) &&
           row_mode_parse(slice_from_string(config_string(topic->config, TOPIC_ICEBERG_MODE)),
                          &mode) &&
           mode.is_enabled;
}

bool topic_has_table(const struct topic *topic)
{
    return has_mode(topic) && topic_origin(topic) == NULL &&
           topic->shadow.state != SHADOW_SET_ASIDE;
}

struct table_name table_name_of(const struct image *image, struct slice topic,
                                bool is_of_dead_letters)
{
    const char *dot = config_string(image->config, PROPERTY_ICEBERG_TOPIC_NAME_DOT_REPLACEMENT);
    const char *suffix =
        is_of_dead_letters ? config_string(image->config, PROPERTY_ICEBERG_DLQ_TABLE_SUFFIX) : "";
    AUTO(writer_free) struct writer text = {0};
    while (!slice_is_null(topic)) {
        write_bytes(&text, text_split(&topic, '.'));
        write_format(&text, "%s", slice_is_null(topic) ? suffix : dot != NULL ? dot : ".");
    }
    struct table_name name;
    (void)snprintf(name.text, sizeof name.text, "%.*s", SLICE_PRINT(writer_slice(&text)));
    return name;
}

bool table_awaits_drop(const struct image *image, struct slice topic)
{
    VECTOR_FOR_EACH (drop, &image->table_drops)
        if (slice_equal_string(topic, drop->name))
            return true;
    return false;
}

void table_note_deletion(struct image *image, const struct topic *topic)
{
    if (tables_are_enabled(image) && topic_has_table(topic) &&
        topic_integer(image, topic, TOPIC_ICEBERG_DELETE))
        purges_add(&image->table_drops, topic);
}

static enum status check_names(const struct image *image, const struct topic *topic,
                               struct error *error)
{
    if (!config_is_set(image->config, PROPERTY_ICEBERG_TOPIC_NAME_DOT_REPLACEMENT) &&
        !config_is_set(image->config, PROPERTY_ICEBERG_DLQ_TABLE_SUFFIX))
        return STATUS_OK;
    const struct table_name own[] = {table_name_of(image, topic->name, false),
                                     table_name_of(image, topic->name, true)};
    VECTOR_FOR_EACH (other, &image->topics) {
        for (int kind = 0; kind < 2 && *other != topic && topic_has_table(*other); kind++) {
            const struct table_name name = table_name_of(image, (*other)->name, kind);
            if (strcmp(name.text, own[0].text) == 0 || strcmp(name.text, own[1].text) == 0)
                return FAIL(error, STATUS_INVALID, "The table %s is already that of topic '%.*s'.",
                            name.text, SLICE_PRINT((*other)->name));
        }
    }
    return STATUS_OK;
}

static enum status check_topic(const struct image *image, const struct topic *old,
                               const struct topic *topic, struct error *error)
{
    /* A mode that is disabled may have been enabled before. */
    if (old != NULL && config_is_set(old->config, TOPIC_ICEBERG_MODE) &&
        !config_boolean(old->config, TOPIC_ICEBERG_BACKFILL) &&
        config_boolean(topic->config, TOPIC_ICEBERG_BACKFILL))
        return FAIL(error, STATUS_INVALID,
                    "The table has begun, if the topic ever had one. Set weir.iceberg.backfill "
                    "while redpanda.iceberg.mode is unset, or together with the first mode.");
    if (!has_mode(topic) || has_mode(old))
        return STATUS_OK;
    if (topic_origin(topic) != NULL || topic_name_is_internal(topic->name))
        return FAIL(error, STATUS_INVALID, "%s cannot have redpanda.iceberg.mode.",
                    topic_origin(topic) != NULL ? "A read replica" : "An internal topic");
    /* An archive's records must not wait for a catalog. A local topic, which comes back empty,
     * does. */
    const bool is_restored = old == NULL && config_is_set(topic->config, TOPIC_REMOTE_ARCHIVE);
    if (is_restored)
        return STATUS_OK;
    return tables_are_enabled(image)
               ? check_names(image, topic, error)
               : FAIL(error, STATUS_INVALID,
                      "redpanda.iceberg.mode needs the cluster properties iceberg_enabled and "
                      "cloud_storage_enabled.");
}

static enum status table_check_cluster(const struct config *config, struct error *error)
{
    if (!config_boolean(config, PROPERTY_ICEBERG_ENABLED))
        return STATUS_OK;
    if (!config_boolean(config, PROPERTY_CLOUD_STORAGE_ENABLED))
        return FAIL(error, STATUS_INVALID,
                    "iceberg_enabled needs a bucket, and cloud_storage_enabled is false.");
    return tables_check_config(config, error);
}

enum status table_check(const struct command *command, const struct image *before,
                        const struct image *after, struct error *error)
{
    if (command->kind == COMMAND_CONFIGURE_CLUSTER)
        return table_check_cluster(after->config, error);
    if (command->kind != COMMAND_CREATE_TOPIC && command->kind != COMMAND_CONFIGURE_TOPIC)
        return STATUS_OK;
    return check_topic(after, image_find_topic_by_id(before, command->id),
                       image_find_topic_by_id(after, command->id), error);
}

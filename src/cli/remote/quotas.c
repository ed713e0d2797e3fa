/* weir cluster quotas. */
#include "src/cli/remote/kafka.h"

static json_t *describe_entity(const struct describe_client_quotas_response_entry *entry)
{
    AUTO(writer_free) struct writer text = {0};
    VECTOR_FOR_EACH (part, &entry->entity) {
        const struct slice name =
            slice_is_null(part->entity_name) ? SLICE_LITERAL("<default>") : part->entity_name;
        write_format(&text, "%s%.*s=%.*s", text.size > 0 ? "," : "", SLICE_PRINT(part->entity_type),
                     SLICE_PRINT(name));
    }
    return json_text(writer_slice(&text));
}

static void describe(struct invocation *invocation)
{
    struct kafka *kafka = kafka_open(invocation, SLICE_NULL);
    struct describe_client_quotas_response response;
    kafka_call(kafka, ANY_BROKER, API_DESCRIBE_CLIENT_QUOTAS,
               &describe_client_quotas_request_defaults, &response);
    kafka_expect(kafka, response.error_code, response.error_message);
    json_t *rows = json_array();
    VECTOR_FOR_EACH (entry, &response.entries)
        VECTOR_FOR_EACH (quota, &entry->values)
            json_array_append_new(rows, json_pack("{so so so?}", "entity", describe_entity(entry),
                                                  "key", json_text(quota->key), "value",
                                                  json_real(quota->value)));
    output(invocation, output_sorted(rows));
}

static void read_entity(struct invocation *invocation,
                        struct alter_client_quotas_request_entry *entry)
{
    const struct slices names = flag_texts(invocation, "name", 0);
    const struct slices defaults = flag_texts(invocation, "default", 0);
    struct alter_client_quotas_request_entity *part =
        PROTOCOL_ARRAY(&invocation->arena, &entry->entity, names.count + defaults.count);
    VECTOR_FOR_EACH (text, &names) {
        const struct pair pair = parse_pair(invocation, *text, '=');
        *part++ = (struct alter_client_quotas_request_entity){pair.key, pair.value};
    }
    VECTOR_FOR_EACH (type, &defaults)
        *part++ = (struct alter_client_quotas_request_entity){*type};
}

static void read_changes(struct invocation *invocation,
                         struct alter_client_quotas_request_entry *entry)
{
    const struct slices additions = flag_texts(invocation, "add", 0);
    const struct slices deletions = flag_texts(invocation, "delete", 0);
    struct alter_client_quotas_request_operation *change =
        PROTOCOL_ARRAY(&invocation->arena, &entry->ops, additions.count + deletions.count);
    VECTOR_FOR_EACH (text, &additions) {
        const struct pair pair = parse_pair(invocation, *text, '=');
        int64_t rate = 0;
        if (!text_parse_size(pair.value, &rate))
            refuse_usage(invocation, "'%s' is no rate, such as 500 or 10M",
                         text_excerpt(pair.value).text);
        *change++ = (struct alter_client_quotas_request_operation){pair.key, (double)rate};
    }
    VECTOR_FOR_EACH (key, &deletions)
        *change++ = (struct alter_client_quotas_request_operation){*key, .remove = true};
}

static void alter(struct invocation *invocation)
{
    struct alter_client_quotas_request request = alter_client_quotas_request_defaults;
    struct alter_client_quotas_request_entry *entry =
        PROTOCOL_ARRAY(&invocation->arena, &request.entries, 1);
    read_entity(invocation, entry);
    read_changes(invocation, entry);
    if (entry->entity.count == 0 || entry->ops.count == 0)
        refuse_usage(invocation, "this needs --name or --default, and --add or --delete");
    struct kafka *kafka = kafka_open(invocation, SLICE_NULL);
    struct alter_client_quotas_response response;
    kafka_call(kafka, ANY_BROKER, API_ALTER_CLIENT_QUOTAS, &request, &response);
    VECTOR_FOR_EACH (answer, &response.entries)
        kafka_expect(kafka, answer->error_code, answer->error_message);
}

const struct verb quota_verbs[] = {
    {"cluster quotas describe", "", "Lists the client quotas.", "", describe},
    {"cluster quotas alter", "", "Sets or removes quotas of one entity.",
     "--name client-id=importer --add producer_byte_rate=10M", alter,
     FLAGS({"name", 0, "TYPE=NAME", "such as client-id=importer"},
           {"default", 0, "TYPE", "the default of that type"},
           {"add", 0, "KEY=RATE", "may be repeated"}, {"delete", 0, "KEY", "may be repeated"})},
    {0},
};

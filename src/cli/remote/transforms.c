/* weir transform: the commands that reach a cluster. */
#include <stdio.h>
#include <time.h>

#include "src/cli/remote/admin.h"
#include "src/cli/remote/consume.h"
#include "src/cli/remote/input.h"
#include "src/cli/remote/kafka.h"
#include "src/cli/remote/output.h"
#include "src/cli/remote/project.h"
#include "src/cluster/transforms.h"
#include "src/config/property.h"

/* Enough for its own compile and one ahead of it, at the usual weir_wasm_compile_time_limit_sec. */
#define DEPLOY_TIMEOUT (660 * SECOND)

enum {
    SEVERITY_WARN = 13
};

static struct slice flag_or(const struct invocation *invocation, const char *name,
                            struct slice fallback)
{
    return flag_is_given(invocation, name) ? flag_text(invocation, name) : fallback;
}

/* A later one replaces an earlier one of its name. */
static json_t *describe_variables(struct invocation *invocation, struct project *project)
{
    const struct slices given = flag_texts(invocation, "var", 0);
    VECTOR_FOR_EACH (text, &given)
        VECTOR_PUSH(&project->variables, parse_pair(invocation, *text, '='));
    json_t *list = json_array();
    VECTOR_FOR_EACH (variable, &project->variables) {
        bool is_replaced = false;
        VECTOR_FOR_EACH (other, &project->variables)
            is_replaced |= other > variable && slice_equal(other->key, variable->key);
        if (is_replaced)
            continue;
        if (slice_equal_string(variable->value, "<required>"))
            refuse_usage(invocation, "this needs --var %.*s=VALUE", SLICE_PRINT(variable->key));
        json_array_append_new(
            list, json_pack("{so so}", "key", exact_text(invocation, variable->key, "a variable"),
                            "value", exact_text(invocation, variable->value, "a variable")));
    }
    return list;
}

static json_t *describe_outputs(struct invocation *invocation, const struct project *project)
{
    const struct slices names =
        flag_is_given(invocation, "output-topic")
            ? flag_texts(invocation, "output-topic", ',')
            : (struct slices){project->outputs.items, project->outputs.count};
    if (names.count == 0)
        refuse_usage(invocation, "this needs --output-topic, or output-topics in " PROJECT_FILE);
    json_t *list = json_array();
    VECTOR_FOR_EACH (name, &names)
        json_array_append_new(list, json_text(*name));
    return list;
}

static json_t *describe_start(const struct invocation *invocation, struct slice text)
{
    const char *format = text_remove_prefix(&text, "@")   ? "timestamp"
                         : text_remove_prefix(&text, "+") ? "from_start"
                         : text_remove_prefix(&text, "-") ? "from_end"
                                                          : NULL;
    if (format == NULL)
        refuse_usage(invocation, "--from-offset is +COUNT, -COUNT or @MILLISECONDS");
    return json_pack("{ss sI}", "format", format, "value",
                     (json_int_t)parse_number(invocation, text, "--from-offset", 0, INT64_MAX));
}

static json_t *describe_deployment(struct invocation *invocation, struct slice name,
                                   struct project *project)
{
    const struct slice input = flag_or(invocation, "input-topic", project->input);
    const struct slice compression = flag_or(invocation, "compression", project->compression);
    if (input.size == 0)
        refuse_usage(invocation, "this needs --input-topic, or input-topic in " PROJECT_FILE);
    json_t *object =
        json_pack("{so so so so}", "name", exact_text(invocation, name, "the name"), "input_topic",
                  json_text(input), "output_topics", describe_outputs(invocation, project),
                  "environment", describe_variables(invocation, project));
    if (!slice_is_null(compression))
        json_object_set_new(object, "compression", json_text(compression));
    if (flag_is_given(invocation, "from-offset"))
        json_object_set_new(object, "offset",
                            describe_start(invocation, flag_text(invocation, "from-offset")));
    if (flag_is_given(invocation, "exactly-once") || project->is_exactly_once)
        json_object_set_new(object, "exactly_once", json_true());
    return object;
}

static void tell(const struct invocation *invocation, struct slice name, const char *status)
{
    output(invocation, json_pack("[{so ss}]", "name", json_text(name), "status", status));
}

static void deploy(struct invocation *invocation)
{
    struct project project = project_read(invocation);
    const struct slice name = flag_or(invocation, "name", project.name);
    if (name.size == 0)
        refuse_usage(invocation, "this needs --name, or a " PROJECT_FILE " that has one");
    const struct slice built = project.name.size > 0 ? project.name : name;
    const struct slice file =
        flag_or(invocation, "file", arena_format(&invocation->arena, "%s.wasm", built.data));
    AUTO(writer_free) struct writer body = {0};
    json_write(&body, describe_deployment(invocation, name, &project), JSON_COMPACT);
    VECTOR_FREE(&project.outputs);
    VECTOR_FREE(&project.variables);
    input_append_file((const char *)file.data, WASM_MODULE_SIZE_MAX, "a module", &body);
    if (!flag_is_given(invocation, "timeout"))
        invocation->timeout = DEPLOY_TIMEOUT;
    admin_post_bytes(invocation, "/v1/transform/deploy", writer_slice(&body));
    tell(invocation, name, "deployed");
}

static json_t *summarize(json_t *transform)
{
    const json_t *processors = json_object_get(transform, "status");
    size_t running = 0;
    json_int_t lag = 0;
    json_t *reason = NULL;
    for (size_t number = 0; number < json_array_size(processors); number++) {
        const json_t *processor = json_array_get(processors, number);
        running += slice_equal_string(json_slice_at(processor, "status"), "running");
        lag += json_integer_value(json_object_get(processor, "lag"));
        reason = reason ?: json_object_get(processor, "reason");
    }
    const bool is_paused = json_is_true(json_object_get(transform, "is_paused"));
    return json_pack("{sO? sO? sO? so sI sO?}", "name", json_object_get(transform, "name"),
                     "input_topic", json_object_get(transform, "input_topic"), "output_topics",
                     json_object_get(transform, "output_topics"), "running",
                     is_paused ? json_string("paused")
                               : json_sprintf("%zu / %zu", running, json_array_size(processors)),
                     "lag", lag, "error", reason);
}

static void add_partitions(json_t *rows, json_t *transform)
{
    const json_t *processors = json_object_get(transform, "status");
    for (size_t number = 0; number < json_array_size(processors); number++) {
        const json_t *processor = json_array_get(processors, number);
        json_array_append_new(rows, json_pack("{sO? sO? sO? sO? sO? sO?}", "name",
                                              json_object_get(transform, "name"), "partition",
                                              json_object_get(processor, "partition"), "node",
                                              json_object_get(processor, "node_id"), "status",
                                              json_object_get(processor, "status"), "lag",
                                              json_object_get(processor, "lag"), "error",
                                              json_object_get(processor, "reason")));
    }
}

static void list(struct invocation *invocation)
{
    AUTO(json_drop) json_t *transforms = admin_call(invocation, "GET", NULL, "/v1/transform/");
    json_t *rows = json_array();
    for (size_t number = 0; number < json_array_size(transforms); number++) {
        if (flag_is_given(invocation, "detailed"))
            add_partitions(rows, json_array_get(transforms, number));
        else
            json_array_append_new(rows, summarize(json_array_get(transforms, number)));
    }
    output(invocation, rows);
}

static void set_paused(struct invocation *invocation, bool is_paused)
{
    const struct slice name = invocation->operands.items[0];
    json_decref(admin_call(invocation, "PUT", json_pack("{sb}", "is_paused", is_paused),
                           "/v1/transform/%s/meta", url_escape(invocation, name)));
    tell(invocation, name, is_paused ? "paused" : "resumed");
}

static void pause_transform(struct invocation *invocation)
{
    set_paused(invocation, true);
}

static void resume_transform(struct invocation *invocation)
{
    set_paused(invocation, false);
}

static void delete_transform(struct invocation *invocation)
{
    const struct slice name = invocation->operands.items[0];
    output_confirm(invocation, "This deletes the transform, and its progress with it.");
    json_decref(
        admin_call(invocation, "DELETE", NULL, "/v1/transform/%s", url_escape(invocation, name)));
    tell(invocation, name, "deleted");
}

struct log_view {
    struct invocation *invocation;
    int64_t lines_left;
    size_t tail_size; /* 0 to print each at once */
    json_t *tail;
    bool has_line;
};

/* A guest chooses its text, which must not steer a terminal. */
static void print_line(const struct log_view *view, const json_t *event)
{
    if (view->invocation->wants_json) {
        (void)json_dumpf(event, stdout, JSON_COMPACT);
        (void)putchar('\n');
        return;
    }
    const time_t seconds = json_integer_value(json_object_get(event, "timeUnixNano")) / SECOND;
    char time_text[32];
    (void)strftime(time_text, sizeof time_text, "%FT%TZ", gmtime_r(&seconds, &(struct tm){0}));
    const json_int_t severity = json_integer_value(json_object_get(event, "severityNumber"));
    printf("%s %s ", time_text, severity >= SEVERITY_WARN ? "WARN" : "INFO");
    const struct slice text = json_slice_at(json_object_get(event, "body"), "stringValue");
    for (size_t place = 0; place < text.size; place++) {
        const uint8_t byte = text.data[place];
        (void)putchar((byte < ' ' && byte != '\t') || byte == 0x7f ? '?' : byte);
    }
    (void)putchar('\n');
}

static bool take_line(void *context, const struct record *record)
{
    struct log_view *view = context;
    if (!slice_equal(record->key, view->invocation->operands.items[0]))
        return true;
    AUTO(json_drop) json_t *event = json_parse(record->value, JSON_ALLOW_NUL, NULL);
    if (event == NULL)
        return true;
    if (view->tail_size == 0)
        print_line(view, event);
    else
        json_array_append(view->tail, event);
    if (json_array_size(view->tail) > view->tail_size)
        json_array_remove(view->tail, 0);
    return --view->lines_left > 0;
}

static bool seek_line(void *context, const struct record *record)
{
    struct log_view *view = context;
    view->has_line = slice_equal(record->key, view->invocation->operands.items[0]);
    return !view->has_line;
}

/* The first deploy creates the topic. */
static bool has_log(struct log_view *view)
{
    const struct slice topic = SLICE_LITERAL(TRANSFORM_LOGS_TOPIC);
    if (kafka_find_topic(kafka_open(view->invocation, SLICE_NULL), topic) != NULL)
        consume_all(view->invocation, topic, false, seek_line, view);
    return view->has_line;
}

static void require_transform(struct invocation *invocation, struct slice name)
{
    AUTO(json_drop) json_t *transforms = admin_call(invocation, "GET", NULL, "/v1/transform/");
    struct suggestion suggestion = {name};
    for (size_t number = 0; number < json_array_size(transforms); number++) {
        const json_t *known = json_object_get(json_array_get(transforms, number), "name");
        if (slice_equal(json_slice(known), name))
            return;
        suggestion_consider(&suggestion, json_string_value(known) ?: "");
    }
    give_up("there is no transform '%s', and no log of one%s", text_excerpt(name).text,
            advice(invocation, suggestion));
}

static void logs(struct invocation *invocation)
{
    const bool follows = flag_is_given(invocation, "follow");
    struct log_view view = {invocation, flag_number(invocation, "head", INT64_MAX, 1, INT64_MAX),
                            (size_t)flag_number(invocation, "tail", 0, 1, 100000), json_array()};
    if (view.tail_size > 0 && (follows || flag_is_given(invocation, "head")))
        refuse_usage(invocation, "--tail goes with neither --head nor --follow");
    /* The log of a deleted transform stays, and reading one needs no access to the admin API. */
    if (!has_log(&view))
        require_transform(invocation, invocation->operands.items[0]);
    consume_all(invocation, SLICE_LITERAL(TRANSFORM_LOGS_TOPIC), follows, take_line, &view);
    for (size_t number = 0; number < json_array_size(view.tail); number++)
        print_line(&view, json_array_get(view.tail, number));
    json_decref(view.tail);
}

const struct verb transform_verbs[] = {
    {"transform deploy", "", "Deploys or replaces a transform. Flags override " PROJECT_FILE ".",
     "--file mask.wasm --name mask -i orders -o masked -o rejected", deploy,
     FLAGS({"file", 0, "PATH", "the module; NAME.wasm otherwise"},
           {"name", 0, "NAME", "of the transform"}, {"input-topic", 'i', "TOPIC", "that it reads"},
           {"output-topic", 'o', "TOPIC,...", "up to 8; a plain write goes to the first"},
           {"var", 0, "NAME=VALUE", "a variable for it; may be repeated"},
           {"compression", 0, "CODEC", "of its output: none, gzip, snappy, lz4 or zstd"},
           {"from-offset", 0, "+N|-N|@MS", "where a new one starts; at the end otherwise"},
           {"exactly-once", 0, NULL, "writes its output and its progress in transactions"})},
    {"transform list", "", "Lists the transforms, with their lag and their errors.", "--detailed",
     list, FLAGS({"detailed", 'd', NULL, "a row for each partition"})},
    {"transform logs", "NAME", "Prints what a transform has printed, and its errors.",
     "mask --tail 20", logs,
     FLAGS({"follow", 'f', NULL, "waits for more"}, {"head", 0, "NUMBER", "only the first lines"},
           {"tail", 0, "NUMBER", "only the last"})},
    {"transform pause", "NAME", "Stops a transform, and keeps its progress.", "mask",
     pause_transform},
    {"transform resume", "NAME", "Lets a paused transform go on.", "mask", resume_transform},
    {"transform delete", "NAME", "Deletes a transform and its progress. Its topics stay.", "mask",
     delete_transform, FLAGS({"no-confirm", 0, NULL, "does not ask"})},
    {0},
};

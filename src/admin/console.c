/* The console's files, and its routes that reach Kafka's APIs and the registry. Those decide on
 * rights and tell the audit log themselves. */
#include "src/console/console.h"

#include "src/admin/guard.h"
#include "src/config/text.h"
#include "src/console/files.h"

static void redirect(struct call *call)
{
    call->response->status = 302;
    write_format(&call->response->headers, "Location: console/\r\n");
}

static void get_file(struct call *call)
{
    const struct slice name = call->request->parameters[0];
    const struct console_file *file =
        console_file_find(name.size > 0 ? name : SLICE_LITERAL("index.html"));
    if (file == NULL) {
        (void)call_refuse(call, 404, "The console has no such file.");
        return;
    }
    call->response->content_type = console_file_type(file);
    write_bytes(&call->response->body, slice_from_string(file->text));
}

static struct console_call console_call_of(struct call *call)
{
    const struct services *services = call->services->shards[0];
    return (struct console_call){call->fiber,        call->cluster,        call->services->gateway,
                                 services->registry, &call->identity,      call->request,
                                 &call->arena,       &call->response->body};
}

static void conclude(struct call *call, const struct console_call *done, int status)
{
    call->response->content_type = "application/json";
    if (status != 200)
        (void)call_refuse(call, status, "%s", done->error.message);
}

static bool read_body(struct call *call)
{
    if (json_count_values(call->request->body) > JSON_BODY_VALUES_MAX)
        return call_refuse(call, 413, "The body has more than %d values.", JSON_BODY_VALUES_MAX);
    /* Kafka's strings, such as a group's id, may hold a zero byte. */
    call->body = json_parse(call->request->body, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    return json_is_object(call->body) || call_refuse(call, 400, "The body must be a JSON object.");
}

static void ask_kafka(struct call *call)
{
    struct console_call asked = console_call_of(call);
    const struct slice given = call_query(call, "node");
    int32_t node = call->cluster->node_id;
    if (read_body(call) && (slice_is_null(given) || call_parse_id(call, given, "node", &node)))
        conclude(call, &asked,
                 console_ask_kafka(&asked, call_parameter(call, 0), node, call->body));
}

static void ask_registry(struct call *call)
{
    struct http_request request = *call->request;
    const struct slice rest = request.parameters[0];
    request.path = slice_make(rest.data - 1, rest.size + 1);
    gateway_ask_registry(call->fiber, call->services->gateway, call->route->method, request,
                         &call->identity, call->response);
}

static bool read_offset(struct call *call, const char *name, int64_t *offset)
{
    return (text_parse_integer(call_query(call, name), offset) && *offset >= 0) ||
           call_refuse(call, 400, "The query needs %s, an offset from 0 on.", name);
}

static void get_records(struct call *call)
{
    struct console_call asked = console_call_of(call);
    struct record_search search = {call_parameter(call, 0), .text = call_query(call, "search")};
    if (call_parse_id(call, call_query(call, "partition"), "partition", &search.partition) &&
        call_parse_id(call, call_query(call, "limit"), "limit", &search.limit) &&
        read_offset(call, "from", &search.from) && read_offset(call, "to", &search.to))
        conclude(call, &asked, console_search(&asked, &search));
}

static void post_record(struct call *call)
{
    static const char *const known[] = {"value", "key", "headers", "partition", "id", NULL};
    struct console_call asked = console_call_of(call);
    if (read_body(call) && call_check_members(call, call->body, known))
        conclude(
            call, &asked,
            receipts_produce(&call->guard->receipts, &asked, call_parameter(call, 0), call->body));
}

static const struct admin_route routes[] = {
    {"GET", "/", redirect, RIGHT_VISITOR, AUDIT_REFUSALS},
    {"GET", "/console", redirect, RIGHT_VISITOR, AUDIT_REFUSALS},
    {"GET", "/console/", get_file, RIGHT_VISITOR, AUDIT_REFUSALS},
    {"GET", "/console/{file}", get_file, RIGHT_VISITOR, AUDIT_REFUSALS},
    {"POST", "/console/api/kafka/{api}", ask_kafka, RIGHT_CONSOLE, AUDIT_REFUSALS},
    {"GET", "/console/api/registry/{...}", ask_registry, RIGHT_CONSOLE, AUDIT_REFUSALS},
    {"GET", "/console/api/records/{topic}", get_records, RIGHT_CONSOLE, AUDIT_REFUSALS},
    {"POST", "/console/api/records/{topic}", post_record, RIGHT_CONSOLE, AUDIT_REFUSALS},
};

const struct admin_routes console_routes = {routes, ARRAY_COUNT(routes)};

#include "src/cli/remote/project.h"

#include <unistd.h>

#include "src/cli/remote/input.h"
#include "src/config/yaml_node.h"

struct reading {
    struct invocation *invocation;
    struct yaml_tree tree;
    struct project project;
};

static _Noreturn void refuse(const yaml_node_t *node, const char *complaint)
{
    give_up(PROJECT_FILE ":%zu: %s", node->start_mark.line + 1, complaint);
}

static struct slice read_scalar(struct reading *reading, const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        refuse(node, "this needs a plain value");
    return arena_copy(&reading->invocation->arena, node_text(node));
}

static void read_outputs(struct reading *reading, const yaml_node_t *node)
{
    if (node->type != YAML_SEQUENCE_NODE) {
        VECTOR_PUSH(&reading->project.outputs, read_scalar(reading, node));
        return;
    }
    YAML_ITEMS_FOR_EACH (item, node)
        VECTOR_PUSH(&reading->project.outputs,
                    read_scalar(reading, node_at(&reading->tree, *item)));
}

static void read_variables(struct reading *reading, const yaml_node_t *node)
{
    if (node->type != YAML_MAPPING_NODE)
        refuse(node, "env needs NAME: VALUE lines");
    YAML_PAIRS_FOR_EACH (pair, node)
        VECTOR_PUSH(&reading->project.variables,
                    (struct pair){read_scalar(reading, node_at(&reading->tree, pair->key)),
                                  read_scalar(reading, node_at(&reading->tree, pair->value))});
}

static void read_member(struct reading *reading, const yaml_node_t *key, const yaml_node_t *node)
{
    struct project *project = &reading->project;
    const struct slice name = node_text(key);
    if (node_is_null(node) || (node->type == YAML_SCALAR_NODE && node_text(node).size == 0) ||
        slice_equal_string(name, "description"))
        return;
    if (slice_equal_string(name, "name"))
        project->name = read_scalar(reading, node);
    else if (slice_equal_string(name, "language"))
        project->language = read_scalar(reading, node);
    else if (slice_equal_string(name, "input-topic"))
        project->input = read_scalar(reading, node);
    else if (slice_equal_string(name, "output-topic") || slice_equal_string(name, "output-topics"))
        read_outputs(reading, node);
    else if (slice_equal_string(name, "env"))
        read_variables(reading, node);
    else if (slice_equal_string(name, "compression"))
        project->compression = read_scalar(reading, node);
    else if (!slice_equal_string(name, "exactly-once"))
        refuse(key, "this is no setting of a transform");
    else if (!text_parse_boolean(node_text(node), &project->is_exactly_once))
        refuse(node, "exactly-once is true or false");
}

struct project project_read(struct invocation *invocation)
{
    struct reading reading = {invocation};
    if (access(PROJECT_FILE, F_OK) != 0)
        return reading.project;
    AUTO(writer_free) struct writer text = {0};
    input_append_file(PROJECT_FILE, MIB, "a project", &text);
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, writer_slice(&text).data, text.size);
    if (!yaml_parser_load(&parser, &reading.tree.document))
        give_up(PROJECT_FILE ":%zu: %s", parser.problem_mark.line + 1, parser.problem);
    const yaml_node_t *root = yaml_document_get_root_node(&reading.tree.document);
    if (root == NULL || root->type != YAML_MAPPING_NODE)
        give_up(PROJECT_FILE " needs NAME: VALUE lines");
    YAML_PAIRS_FOR_EACH (pair, root)
        read_member(&reading, node_at(&reading.tree, pair->key),
                    node_at(&reading.tree, pair->value));
    yaml_document_delete(&reading.tree.document);
    yaml_parser_delete(&parser);
    return reading.project;
}

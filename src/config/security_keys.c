#include "src/config/security_keys.h"

#include "src/config/text.h"

bool is_security_key(struct slice key)
{
    static const char *const fragments[] = {
        "tls",   "ssl",      "sasl",   "auth",     "_acl",     ".acl", "superuser",  "super.user",
        "scram", "oidc",     "gssapi", "kerberos", "keytab",   "fips", "truststore", "keystore",
        "cert_", "key_file", "crl_",   "security", "password", "rbac",
    };
    for (size_t index = 0; index < ARRAY_COUNT(fragments); index++)
        if (text_contains_any_case(key, fragments[index]))
            return true;
    return text_remove_prefix(&key, "acl");
}

static bool says_off(struct slice key, const yaml_node_t *scalar)
{
    static const char *const words[] = {"", "none", "disabled", NULL};
    bool truth = false;
    if (text_parse_boolean(node_text(scalar), &truth))
        return truth == text_contains_any_case(key, "disable");
    return node_is_null(scalar) || text_find_any_case(node_text(scalar), words) >= 0;
}

static bool is_off(struct yaml_tree *tree, struct slice key, const yaml_node_t *value, int depth);

/* Off when it is empty or has `enabled: false`, whatever files it names beside that. */
static bool is_mapping_off(struct yaml_tree *tree, const yaml_node_t *mapping, int depth)
{
    bool off = mapping->data.mapping.pairs.start == mapping->data.mapping.pairs.top;
    YAML_PAIRS_FOR_EACH (pair, mapping) {
        const struct slice key = node_text(node_at(tree, pair->key));
        if (!tree_may_visit(tree, depth))
            return false;
        if (!slice_equal_string(key, "enabled"))
            continue;
        off = is_off(tree, key, node_at(tree, pair->value), depth + 1);
        if (!off)
            return false;
    }
    return off;
}

static bool is_off(struct yaml_tree *tree, struct slice key, const yaml_node_t *value, int depth)
{
    if (!tree_may_visit(tree, depth))
        return false;
    if (value->type == YAML_SCALAR_NODE)
        return says_off(key, value);
    if (value->type == YAML_MAPPING_NODE)
        return is_mapping_off(tree, value, depth);
    YAML_ITEMS_FOR_EACH (item, value)
        if (!is_off(tree, key, node_at(tree, *item), depth + 1))
            return false;
    return true;
}

static bool search(struct yaml_tree *tree, struct slice key, const yaml_node_t *value, int depth,
                   struct slice *culprit)
{
    *culprit = key;
    if (!tree_may_visit(tree, depth))
        return true;
    if (is_security_key(key))
        return !is_off(tree, key, value, depth);
    if (value->type == YAML_SEQUENCE_NODE) {
        YAML_ITEMS_FOR_EACH (item, value)
            if (search(tree, key, node_at(tree, *item), depth + 1, culprit))
                return true;
    } else if (value->type == YAML_MAPPING_NODE) {
        YAML_PAIRS_FOR_EACH (pair, value)
            if (search(tree, node_text(node_at(tree, pair->key)), node_at(tree, pair->value),
                       depth + 1, culprit))
                return true;
    }
    return false;
}

bool asks_for_security(struct yaml_tree *tree, struct slice key, const yaml_node_t *value,
                       struct slice *culprit)
{
    return search(tree, key, value, 0, culprit);
}

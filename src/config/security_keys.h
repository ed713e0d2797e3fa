/* Recognises settings that would guard a broker, which must never be ignored: it would come up open
 * by mistake. */
#pragma once

#include "src/config/yaml_node.h"

bool is_security_key(struct slice key);
/* True when the key, or one within its value, is about TLS, authentication or authorization and is
 * not plainly off. `culprit` is then that key. */
bool asks_for_security(struct yaml_tree *tree, struct slice key, const yaml_node_t *value,
                       struct slice *culprit);

/* A schema as guests know it: its type, its text, and its references, each a name, a subject and a
 * version. Numbers, sizes and the count of references are zigzag varints. */
#pragma once

#include "src/schema/registry.h"

void definition_write(const struct schema_content *content, struct writer *writer);
/* Borrows from the bytes and the arena. False when they are malformed. */
MUST_USE bool definition_read(struct slice bytes, struct arena *arena,
                              struct schema_content *content);

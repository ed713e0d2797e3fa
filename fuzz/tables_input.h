/* The first byte of an input of the target `tables`, modulo their count. */
#pragma once

#include "src/base/check.h"
#include "src/tables/manifest.h"

enum tables_input {
    TABLES_METADATA,
    TABLES_REPLY,
    TABLES_AVRO_FILE,
    /* An Avro schema, a line break, a byte that counts the records, and the records. */
    TABLES_AVRO_PARTS,
    TABLES_INPUT_COUNT,
};

/* Of the table that manifests are read into. */
#define TABLES_SCHEMA                                                                              \
    "{\"type\":\"struct\",\"schema-id\":0,\"fields\":["                                            \
    "{\"id\":1,\"name\":\"a\",\"required\":false,\"type\":\"long\"},"                              \
    "{\"id\":2,\"name\":\"b\",\"required\":false,\"type\":\"decimal(5,2)\"},"                      \
    "{\"id\":3,\"name\":\"c\",\"required\":false,\"type\":\"double\"}]}"
#define TABLES_SPEC                                                                                \
    "{\"spec-id\":0,\"fields\":["                                                                  \
    "{\"field-id\":1000,\"source-id\":1,\"name\":\"a\",\"transform\":\"identity\"},"               \
    "{\"field-id\":1001,\"source-id\":2,\"name\":\"b\",\"transform\":\"identity\"},"               \
    "{\"field-id\":1002,\"source-id\":3,\"name\":\"c\",\"transform\":\"identity\"}]}"

static inline struct layout tables_layout(struct arena *arena)
{
    AUTO(json_drop) json_t *schema = json_parse(SLICE_LITERAL(TABLES_SCHEMA), 0, NULL);
    AUTO(json_drop) json_t *spec = json_parse(SLICE_LITERAL(TABLES_SPEC), 0, NULL);
    struct layout layout;
    CHECK(layout_parse(schema, spec, arena, &layout, NULL) == STATUS_OK);
    return layout;
}

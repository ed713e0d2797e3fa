/* The value of redpanda.iceberg.mode: how a record's key, value and headers become columns. */
#pragma once

#include "src/base/slice.h"

enum field_coding {
    CODING_BINARY,
    CODING_STRING,
    CODING_SCHEMA_ID_PREFIX,
    CODING_SCHEMA_LATEST,
};

struct field_mode {
    enum field_coding coding;
    /* For CODING_SCHEMA_LATEST. Each is null for its default. */
    struct slice subject;
    struct slice protobuf_name;
};

/* It borrows from the text. */
struct row_mode {
    bool is_enabled;
    struct field_mode key;
    struct field_mode value;
    bool is_nested; /* the value's fields lie in a struct `value`, and not at the top */
    bool has_text_headers;
};

MUST_USE bool row_mode_parse(struct slice text, struct row_mode *mode);
bool row_mode_is_valid(struct slice text);

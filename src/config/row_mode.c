#include "src/config/row_mode.h"

#include "src/config/text.h"

static const char *const codings[] = {"binary", "string", "schema_id_prefix", "schema_latest",
                                      NULL};
static const char *const sections[] = {"key", "value", "headers", NULL};

static bool choose(struct slice text, const char *off, const char *on, bool *is_on)
{
    *is_on = text_equal_any_case(text, on);
    return *is_on || text_equal_any_case(text, off);
}

static bool read_schema_option(struct slice name, struct slice value, struct field_mode *field)
{
    if (slice_equal_string(name, "subject"))
        field->subject = value;
    else if (slice_equal_string(name, "protobuf_name"))
        field->protobuf_name = value;
    else
        return false;
    return value.size > 0;
}

/* `field` is NULL for the headers. */
static bool read_option(struct slice name, struct slice value, struct field_mode *field,
                        struct row_mode *mode)
{
    if (field == NULL)
        return slice_equal_string(name, "value_type") &&
               choose(value, "binary", "string", &mode->has_text_headers);
    if (slice_equal_string(name, "layout"))
        return field == &mode->value && choose(value, "flat", "nested", &mode->is_nested);
    if (!slice_equal_string(name, "mode"))
        return read_schema_option(name, value, field);
    const int coding = text_find_any_case(value, codings);
    field->coding = (enum field_coding)MAX(coding, 0);
    return coding >= 0;
}

static bool read_options(struct slice text, struct field_mode *field, struct row_mode *mode)
{
    while (!slice_is_null(text)) {
        struct slice value = text_split(&text, ',');
        const struct slice name = text_trim(text_split(&value, '='));
        if (slice_is_null(value) || !read_option(name, text_trim(value), field, mode))
            return false;
    }
    return true;
}

static bool read_sections(struct slice text, struct row_mode *mode)
{
    struct field_mode *const fields[] = {&mode->key, &mode->value, NULL};
    unsigned seen = 0;
    while (!slice_is_null(text)) {
        struct slice options = text_split(&text, ';');
        const int section = text_find_any_case(text_trim(text_split(&options, ':')), sections);
        if (section < 0 || (seen & 1U << section) || slice_is_null(options) ||
            !read_options(options, fields[section], mode))
            return false;
        seen |= 1U << section;
    }
    return true;
}

static bool is_coherent(const struct field_mode *field)
{
    return field->coding == CODING_SCHEMA_LATEST ||
           (slice_is_null(field->subject) && slice_is_null(field->protobuf_name));
}

bool row_mode_parse(struct slice text, struct row_mode *mode)
{
    text = text_trim(text);
    *mode = (struct row_mode){.is_enabled = !text_equal_any_case(text, "disabled")};
    if (!mode->is_enabled || text_equal_any_case(text, "key_value"))
        return true;
    if (text_equal_any_case(text, "value_schema_id_prefix")) {
        mode->value.coding = CODING_SCHEMA_ID_PREFIX;
        return true;
    }
    struct slice options = text;
    if (text_equal_any_case(text_trim(text_split(&options, ':')), "value_schema_latest")) {
        mode->value.coding = CODING_SCHEMA_LATEST;
        return read_options(options, &mode->value, mode) &&
               mode->value.coding == CODING_SCHEMA_LATEST;
    }
    return text.size > 0 && read_sections(text, mode) && is_coherent(&mode->key) &&
           is_coherent(&mode->value) &&
           (!mode->is_nested || mode->value.coding >= CODING_SCHEMA_ID_PREFIX);
}

bool row_mode_is_valid(struct slice text)
{
    struct row_mode mode;
    return row_mode_parse(text, &mode);
}

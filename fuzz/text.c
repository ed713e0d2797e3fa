/* The parsers of text: configuration, HTTP requests and regular expressions. */
#include "src/config/text.h"
#include "fuzz/text_input.h"
#include "src/base/check.h"
#include "src/base/crc32c.h"
#include "src/base/reader.h"
#include "src/config/load.h"
#include "src/net/http_parser.h"
#include "src/regex/regex.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    HTTP_HEADER_BYTES_MAX = 200,
    HTTP_BODY_BYTES_MAX = 50,
};

/* The controller stores values as text, so each must read back as it was written. */
static void check_values(const struct config *config)
{
    struct config *copy = config_create();
    for (enum property_id id = PROPERTY_NONE + 1; id < PROPERTY_COUNT; id++) {
        if (!config_is_set(config, id))
            continue;
        AUTO(writer_free) struct writer first = {0};
        AUTO(writer_free) struct writer second = {0};
        config_format(config, id, &first);
        CHECK(config_set(copy, id, writer_slice(&first), NULL) == STATUS_OK);
        config_format(copy, id, &second);
        CHECK(slice_equal(writer_slice(&first), writer_slice(&second)));
    }
    config_destroy(copy);
}

static enum status load(struct config *config, enum text_input kind, struct slice text,
                        struct error *error)
{
    AUTO(writer_free) struct writer warnings = {0};
    if (kind == TEXT_TOPIC_PROPERTY) {
        const struct slice name = text_split(&text, '=');
        const bool is_group = property_find(SCOPE_GROUP, name) != PROPERTY_NONE;
        return config_set_named(config, is_group ? SCOPE_GROUP : SCOPE_TOPIC, name, text, error);
    }
    TRY(kind == TEXT_DOCUMENT ? config_load_yaml(config, "file", text, &warnings, error)
                              : config_assign(config, text, &warnings, error));
    return config_check_node(config, error);
}

static void check_configuration(enum text_input kind, struct slice text)
{
    struct config *config = config_create();
    struct error error = {""};
    if (load(config, kind, text, &error) != STATUS_OK)
        CHECK(error.message[0] != '\0');
    check_values(config);
    config_destroy(config);
}

/* A digest of the requests, when the bytes come in pieces of that size. */
static uint32_t read_requests(struct slice bytes, size_t piece_size)
{
    AUTO(http_parser_free) struct http_parser parser;
    http_parser_init(&parser, HTTP_HEADER_BYTES_MAX, HTTP_BODY_BYTES_MAX);
    uint32_t digest = 0;
    struct slice piece = SLICE_NULL;
    for (struct reader rest = reader_make(bytes); piece.size > 0 || rest.left > 0;) {
        if (piece.size == 0)
            piece = read_bytes(&rest, MIN(piece_size, rest.left));
        const enum http_progress progress = http_parser_feed(&parser, &piece);
        CHECK(parser.target.size <= HTTP_HEADER_BYTES_MAX);
        CHECK(parser.body.size <= HTTP_BODY_BYTES_MAX);
        if (progress == HTTP_REFUSED) {
            CHECK(parser.refusal_status >= 400 && parser.refusal != NULL);
            break;
        }
        if (progress != HTTP_COMPLETE)
            continue;
        digest = crc32c_extend(digest, slice_from_string(parser.method));
        digest = crc32c_extend(digest, writer_slice(&parser.target));
        digest = crc32c_extend(digest + parser.keep_alive, writer_slice(&parser.body));
    }
    return digest;
}

static void check_pattern(struct slice text)
{
    const struct slice line = text_split(&text, '\n');
    AUTO(regex_free) struct regex *regex = NULL;
    struct error error = {""};
    if (regex_compile(slice_is_null(text) ? line : text, &regex, &error) != STATUS_OK) {
        CHECK(error.message[0] != '\0');
        return;
    }
    const bool matches = regex_matches(regex, line);
    CHECK(regex_steps(regex) <= 2 * REGEX_MATCH_STEPS_MAX);
    CHECK(regex_matches(regex, line) == matches);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || data[0] < TEXT_DOCUMENT || data[0] >= TEXT_INPUT_END)
        return -1;
    const struct slice text = {data + 1, size - 1};
    if (data[0] == TEXT_HTTP)
        CHECK(read_requests(text, SIZE_MAX) == read_requests(text, 1 + size % 7));
    else if (data[0] == TEXT_PATTERN)
        check_pattern(text);
    else
        check_configuration(data[0], text);
    return 0;
}

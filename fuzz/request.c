/* An input is a request frame without its size. Its body is also read as the response, which the
 * same key and version select. */
#include "src/base/check.h"
#include "src/protocol/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define MEMORY_LIMIT (64 * KIB)

/* What was decoded must encode to bytes that decode whole, and then encode the same again. */
static void check_stable(const struct protocol_type *type, const void *value, int version)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(chain_free) struct chain first = {0};
    AUTO(chain_free) struct chain second = {0};
    protocol_encode(type, value, version, &first);
    struct slice rest = chain_flatten(&first);
    void *again = arena_allocate(&arena, type->size);
    const struct protocol_memory memory = {&arena, MEMORY_LIMIT};
    CHECK(protocol_decode_next(type, again, version, &rest, memory, NULL) == STATUS_OK);
    CHECK(rest.size == 0);
    protocol_encode(type, again, version, &second);
    CHECK(slice_equal(chain_flatten(&first), chain_flatten(&second)));
}

static void check_message(const struct protocol_type *type, int version, struct slice body)
{
    AUTO(arena_free) struct arena arena = {0};
    void *value = arena_allocate(&arena, type->size);
    struct error error;
    const struct protocol_memory memory = {&arena, MEMORY_LIMIT};
    const enum status status = protocol_decode(type, value, version, body, memory, &error);
    CHECK(arena.used <= MEMORY_LIMIT);
    if (status == STATUS_OK) {
        check_stable(type, value, version);
    } else {
        CHECK(status == STATUS_INVALID || status == STATUS_TOO_LARGE);
        CHECK(strncmp(error.message, type->name, strlen(type->name)) == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct request_header header;
    struct slice body;
    struct error error;
    if (protocol_decode_request_header(slice_make(data, size), &header, &body, &error) != STATUS_OK)
        return 0;
    const struct protocol_api *api = protocol_api_find(header.request_api_key);
    check_message(api->request, header.request_api_version, body);
    check_message(api->response, header.request_api_version, body);
    return 0;
}

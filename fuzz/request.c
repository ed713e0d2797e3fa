/* An input is a request frame without its size. Its body is also read as the response, which the
 * same key and version select, and the whole as a record of an internal topic. */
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

/* A frame must state its size, and give its header back. */
static void check_frame(const struct request_header *header, const struct protocol_type *type,
                        const void *value)
{
    const struct protocol_api *api = protocol_api_find(header->request_api_key);
    const int version = header->request_api_version;
    AUTO(chain_free) struct chain output = {0};
    if (type == api->request)
        protocol_frame_request(api, version, header->correlation_id, header->client_id, value,
                               &output);
    else
        protocol_frame_response(api, version, header->correlation_id, value, &output);
    struct reader reader = reader_make(chain_flatten(&output));
    const struct slice frame = read_bytes(&reader, read_be32(&reader));
    CHECK(reader_is_done(&reader));
    struct request_header again;
    struct slice body;
    CHECK((type == api->request
               ? protocol_decode_request_header(frame, &again, &body, NULL)
               : protocol_decode_response_header(api, version, frame, &again.correlation_id, &body,
                                                 NULL)) == STATUS_OK);
    CHECK(again.correlation_id == header->correlation_id);
}

static void check_message(const struct request_header *header, const struct protocol_type *type,
                          struct slice body)
{
    AUTO(arena_free) struct arena arena = {0};
    const int version = header->request_api_version;
    void *value = protocol_new(&arena, type, 1);
    struct error error;
    const struct protocol_memory memory = {&arena, MEMORY_LIMIT};
    const enum status status = protocol_decode(type, value, version, body, memory, &error);
    CHECK(arena.used <= MEMORY_LIMIT);
    if (status == STATUS_OK) {
        check_stable(type, value, version);
        check_frame(header, type, value);
    } else {
        CHECK(status == STATUS_INVALID || status == STATUS_TOO_LARGE);
        CHECK(strncmp(error.message, type->name, strlen(type->name)) == 0);
    }
}

/* The last byte picks one of the messages that follow their own version. */
static void check_versioned(struct slice bytes)
{
    static const struct protocol_type *const types[] = {
        &consumer_protocol_subscription_type,
        &consumer_protocol_assignment_type,
        &offset_commit_key_type,
        &offset_commit_value_type,
        &group_metadata_key_type,
        &group_metadata_value_type,
        &consumer_group_metadata_value_type,
        &consumer_group_member_metadata_value_type,
        &consumer_group_target_assignment_metadata_value_type,
        &consumer_group_target_assignment_member_value_type,
        &consumer_group_current_member_assignment_value_type,
        &consumer_group_regular_expression_value_type,
        &transaction_log_key_type,
        &transaction_log_value_type,
    };
    const struct protocol_type *type = types[bytes.data[bytes.size - 1] % ARRAY_COUNT(types)];
    AUTO(arena_free) struct arena arena = {0};
    void *value = protocol_new(&arena, type, 1);
    const struct protocol_memory memory = {&arena, MEMORY_LIMIT};
    int16_t version = 0;
    if (protocol_decode_versioned(type, value, &version, bytes, memory, NULL) != STATUS_OK)
        return;
    version = MIN(version, type->max_version);
    check_stable(type, value, version);
    AUTO(chain_free) struct chain output = {0};
    protocol_encode_versioned(type, value, version, &output);
    CHECK(load_be16(chain_flatten(&output).data) == version);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0)
        check_versioned(slice_make(data, size));
    struct request_header header;
    struct slice body;
    struct error error;
    if (protocol_decode_request_header(slice_make(data, size), &header, &body, &error) != STATUS_OK)
        return 0;
    const struct protocol_api *api = protocol_api_find(header.request_api_key);
    check_message(&header, api->request, body);
    check_message(&header, api->response, body);
    return 0;
}

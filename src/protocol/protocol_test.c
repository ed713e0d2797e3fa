/* Framing, limits and bad input. tests/codec compares every message with Kafka's own classes. */
#include "src/protocol/protocol.h"

#include "src/base/endian.h"
#include "src/base/testing.h"

static struct arena arena;
static struct chain output;
static struct error error;
static const struct protocol_memory memory = {&arena, MIB};

static int clean_up(void **state __attribute__((unused)))
{
    arena_free(&arena);
    chain_free(&output);
    return 0;
}

static struct slice only_frame(size_t start)
{
    const struct slice all = chain_flatten(&output);
    assert_int_equal(load_be32(all.data + start), all.size - start - 4);
    return slice_make(all.data + start + 4, all.size - start - 4);
}

TEST(arrays_start_from_defaults)
{
    struct list_offsets_response response = list_offsets_response_defaults;
    struct list_offsets_response_topic *topic = PROTOCOL_ARRAY(&arena, &response.topics, 1);
    PROTOCOL_ARRAY(&arena, &topic->partitions, 3);
    assert_int_equal(topic->partitions.count, 3);
    assert_int_equal(topic->partitions.items[2].offset, -1);
    struct metadata_response_partition partition;
    PROTOCOL_INIT(&partition);
    assert_int_equal(PROTOCOL_ARRAY(&arena, &partition.isr_nodes, 2)[1], 0);
    assert_int_equal(partition.leader_epoch, -1);
}

TEST(a_request_is_framed_wherever_the_chain_ends)
{
    static const uint8_t filler[200];
    struct heartbeat_request request = heartbeat_request_defaults;
    request.group_id = SLICE_LITERAL("group");
    for (size_t start = 1; start < sizeof filler; start++) {
        chain_append_copy(&output, slice_make(filler, start));
        protocol_frame_request(&protocol_apis[API_HEARTBEAT], 4, 77, SLICE_LITERAL("me"), &request,
                               &output);
        struct request_header header;
        struct slice body;
        struct heartbeat_request decoded;
        assert_int_equal(protocol_decode_request_header(only_frame(start), &header, &body, NULL),
                         0);
        assert_int_equal(header.correlation_id, 77);
        assert_true(slice_equal_string(header.client_id, "me"));
        assert_int_equal(PROTOCOL_DECODE(&decoded, 4, body, memory, NULL), STATUS_OK);
        assert_true(slice_equal_string(decoded.group_id, "group"));
        chain_free(&output);
    }
}

TEST(a_too_new_request_still_yields_its_header)
{
    struct request_header header;
    struct slice body;
    const struct slice frame = SLICE_LITERAL("\0\x12\0\x63\0\0\0\x09\xff\xff\0");
    assert_int_equal(protocol_decode_request_header(frame, &header, &body, &error),
                     STATUS_UNSUPPORTED);
    assert_int_equal(header.correlation_id, 9);
    assert_string_equal(error.message, "ApiVersions has no version 99");
    assert_int_equal(protocol_response_header_version(&protocol_apis[API_API_VERSIONS], 3), 0);
    assert_null(protocol_api_find(4));
    assert_null(protocol_api_find(-1));
}

TEST(fetched_records_are_shared_not_copied)
{
    struct buffer *buffer = buffer_create(10000);
    memset(buffer->data, 7, buffer->capacity);
    struct chain records = {0};
    chain_append_shared(&records, buffer, slice_make(buffer->data, buffer->capacity));
    struct fetch_response response = fetch_response_defaults;
    struct fetch_response_topic *topic = PROTOCOL_ARRAY(&arena, &response.responses, 1);
    PROTOCOL_ARRAY(&arena, &topic->partitions, 2)->records.chain = &records;
    const struct protocol_api *api = protocol_api_find(API_FETCH);
    protocol_frame_response(api, 12, 5, &response, &output);
    chain_free(&records);
    assert_ptr_equal(output.pieces.items[1].bytes.data, buffer->data);
    buffer_release(buffer);

    int32_t correlation_id;
    struct slice body;
    assert_int_equal(
        protocol_decode_response_header(api, 12, only_frame(0), &correlation_id, &body, NULL), 0);
    assert_int_equal(correlation_id, 5);
    assert_int_equal(PROTOCOL_DECODE(&response, 12, body, memory, NULL), STATUS_OK);
    const struct fetch_response_partition *partitions = response.responses.items->partitions.items;
    assert_int_equal(partitions[0].records.bytes.size, 10000);
    assert_false(slice_is_null(partitions[1].records.bytes));
}

TEST(bad_lengths_name_their_field)
{
    struct metadata_request request;
    assert_int_equal(PROTOCOL_DECODE(&request, 1, SLICE_LITERAL("\x7f\0\0\0"), memory, &error),
                     STATUS_INVALID);
    assert_non_null(strstr(error.message, "metadata_request v1: topics: length"));
    assert_int_equal(arena.used, 0);
    assert_int_equal(
        PROTOCOL_DECODE(&request, 1, SLICE_LITERAL("\0\0\0\1\xff\xff"), memory, &error),
        STATUS_INVALID);
    assert_string_equal(error.message, "metadata_request v1: topics: name: must not be null");
}

TEST(arrays_stay_within_the_memory_limit)
{
    const uint8_t input[4 + 2 * 100] = {0, 0, 0, 100};
    struct metadata_request request;
    const struct protocol_memory little = {&arena, 1000};
    assert_int_equal(PROTOCOL_DECODE(&request, 1, SLICE_OF(input), little, &error),
                     STATUS_TOO_LARGE);
    assert_int_equal(arena.used, 0);
    assert_int_equal(PROTOCOL_DECODE(&request, 1, SLICE_OF(input), memory, &error), STATUS_OK);
}

TEST(what_a_version_cannot_say_is_written_legally)
{
    struct heartbeat_request request = heartbeat_request_defaults;
    request.group_id = SLICE_NULL;
    request.member_id = slice_make(arena_allocate(&arena, 40000), 40000);
    PROTOCOL_ENCODE(&request, 0, &output);
    assert_int_equal(PROTOCOL_DECODE(&request, 0, chain_flatten(&output), memory, NULL), STATUS_OK);
    assert_int_equal(request.group_id.size, 0);
    assert_int_equal(request.member_id.size, INT16_MAX);
}

TEST(only_extensible_messages_accept_a_later_version)
{
    struct consumer_protocol_assignment assignment = consumer_protocol_assignment_defaults;
    assignment.user_data = SLICE_LITERAL("data");
    PROTOCOL_ENCODE_VERSIONED(&assignment, 3, &output);
    const struct slice bytes = chain_flatten(&output);
    store_be16((void *)bytes.data, 50);
    int16_t version;
    assert_int_equal(PROTOCOL_DECODE_VERSIONED(&assignment, &version, bytes, memory, NULL), 0);
    assert_int_equal(version, 50);
    assert_true(slice_equal_string(assignment.user_data, "data"));
    struct offset_commit_value value;
    assert_int_equal(PROTOCOL_DECODE_VERSIONED(&value, NULL, bytes, memory, NULL),
                     STATUS_UNSUPPORTED);
}

TEST(errors_have_names)
{
    assert_string_equal(kafka_error_name(-1), "UNKNOWN_SERVER_ERROR");
    assert_string_equal(kafka_error_name(3), "UNKNOWN_TOPIC_OR_PARTITION");
    assert_string_equal(kafka_error_name(-2), kafka_error_name(30000));
    assert_true(kafka_error_is_retriable(KAFKA_NOT_LEADER_OR_FOLLOWER));
    assert_false(kafka_error_is_retriable(KAFKA_INVALID_RECORD));
}

#define CASE(name) cmocka_unit_test_teardown(name, clean_up)

RUN_TESTS(CASE(arrays_start_from_defaults), CASE(a_request_is_framed_wherever_the_chain_ends),
          CASE(a_too_new_request_still_yields_its_header),
          CASE(fetched_records_are_shared_not_copied), CASE(bad_lengths_name_their_field),
          CASE(arrays_stay_within_the_memory_limit),
          CASE(what_a_version_cannot_say_is_written_legally),
          CASE(only_extensible_messages_accept_a_later_version), CASE(errors_have_names))

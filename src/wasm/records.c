/* The imports of redpanda_transform: records in, and records out. */
#include "src/base/check.h"
#include "src/wasm/internal.h"

enum {
    NO_BATCH = -1,
    BAD_BUFFER = -2,
    WRITE_REFUSED = -3,
    OPTION_TOPIC = 1,
};

static void write_field(struct writer *writer, struct slice bytes)
{
    write_zigzag(writer, slice_is_null(bytes) ? -1 : (int64_t)bytes.size);
    write_bytes(writer, bytes);
}

static struct slice read_field(struct reader *reader)
{
    const int64_t size = read_zigzag(reader);
    return size == -1 ? SLICE_NULL : read_bytes(reader, (uint64_t)size);
}

bool payload_parse(struct slice payload, struct record *record)
{
    struct reader reader = reader_make(payload);
    record->key = read_field(&reader);
    record->value = read_field(&reader);
    const int64_t count = read_zigzag(&reader);
    record->headers = (struct record_headers){slice_make(reader.next, reader.left),
                                              (int32_t)CLAMP(count, 0, INT32_MAX)};
    if (count > GUEST_HEADERS_MAX)
        return false;
    for (int64_t number = 0; number < count && !reader.failed; number++) {
        if (slice_is_null(read_field(&reader)))
            reader_fail(&reader);
        read_field(&reader);
    }
    return count >= 0 && reader_is_done(&reader);
}

void guest_batch_add(struct guest_batch *batch, const struct record *record)
{
    const size_t start = batch->payloads.size;
    write_field(&batch->payloads, record->key);
    write_field(&batch->payloads, record->value);
    write_zigzag(&batch->payloads, record->headers.count);
    write_bytes(&batch->payloads, record->headers.bytes);
    const size_t size = batch->payloads.size - start;
    VECTOR_PUSH(&batch->records, (struct guest_record){record->offset, record->timestamp, size});
    batch->largest_size = MAX(batch->largest_size, size);
}

void guest_batch_clear(struct guest_batch *batch)
{
    batch->records.count = batch->payloads.size = batch->largest_size = 0;
}

void guest_batch_free(struct guest_batch *batch)
{
    VECTOR_FREE(&batch->records);
    writer_free(&batch->payloads);
}

void guest_output_free(struct guest_output *output)
{
    for (size_t number = 0; number < GUEST_OUTPUTS_MAX; number++)
        writer_free(&output->payloads[number]);
    output->size = 0;
}

void guest_give(struct guest *guest, const struct guest_batch *batch, struct guest_output *output)
{
    CHECK(guest->batch == NULL);
    guest->batch = batch;
    guest->output = output;
    guest->next_record = guest->next_payload = 0;
}

static void put_header(struct guest_call *call, const struct guest_batch *batch)
{
    const struct batch_header *header = &batch->header;
    const struct {
        size_t size;
        int64_t value;
    } fields[] = {
        {8, header->base_offset},       {4, (int64_t)batch->records.count},
        {4, header->leader_epoch},      {2, header->attributes & ~BATCH_COMPRESSION_MASK},
        {4, header->last_offset_delta}, {8, header->base_timestamp},
        {8, header->max_timestamp},     {8, header->producer_id},
        {2, header->producer_epoch},    {4, header->base_sequence},
    };
    for (size_t number = 0; number < ARRAY_COUNT(fields); number++)
        call_put_number(call, call->arguments[number], fields[number].size,
                        (uint64_t)fields[number].value);
}

static void take_step(struct guest *guest)
{
    guest->step_count++;
    guest->step_output_size = 0;
}

static enum call_outcome read_batch_header(struct guest_call *call)
{
    struct guest *guest = call->guest;
    if (guest->has_header) {
        guest->has_header = false;
        guest->batch = NULL;
        guest->output = NULL;
        take_step(guest);
    }
    if (guest->batch == NULL)
        return call_wait(call, NEEDS_BATCH);
    guest->has_header = true;
    put_header(call, guest->batch);
    return call_return(call, (int32_t)guest->batch->largest_size);
}

static enum call_outcome read_next_record(struct guest_call *call)
{
    struct guest *guest = call->guest;
    if (!guest->has_header || guest->next_record == guest->batch->records.count)
        return call_return(call, NO_BATCH);
    const struct guest_record *record = &guest->batch->records.items[guest->next_record];
    if (call->arguments[4] < record->size)
        return call_return(call, BAD_BUFFER);
    call_put_number(call, call->arguments[0], 1, 0);
    call_put_number(call, call->arguments[1], 8, (uint64_t)record->timestamp);
    call_put_number(call, call->arguments[2], 8, (uint64_t)record->offset);
    call_put(call, call->arguments[3],
             slice_make(guest->batch->payloads.data + guest->next_payload, record->size));
    guest->next_record++;
    guest->next_payload += record->size;
    take_step(guest);
    guest->wall_time_ms = record->timestamp;
    return call_return(call, (int32_t)record->size);
}

/* Its number, or an error. */
static int32_t choose_output(const struct guest_settings *settings, struct slice options)
{
    if (options.size == 0)
        return 0;
    struct reader reader = reader_make(options);
    const uint8_t kind = read_u8(&reader);
    const struct slice topic = read_field(&reader);
    if (kind != OPTION_TOPIC || !reader_is_done(&reader))
        return BAD_BUFFER;
    for (size_t number = 0; number < settings->output_count; number++)
        if (slice_equal(settings->outputs[number], topic))
            return (int32_t)number;
    return WRITE_REFUSED;
}

/* An error that the guest could ignore would lose the record in silence, so these end it. */
static bool check_size(struct guest *guest, size_t size)
{
    if (size > guest->settings.record_max_size)
        return FAIL(&guest->failure, false,
                    "it wrote a record of %zu bytes, and its outputs' max.message.bytes and this "
                    "broker's memory allow %zu",
                    size, guest->settings.record_max_size);
    if (guest->step_output_size + size > GUEST_STEP_OUTPUT_MAX)
        return FAIL(&guest->failure, false, "it wrote over %d MiB for one record",
                    GUEST_STEP_OUTPUT_MAX >> 20);
    return true;
}

static enum call_outcome emit(struct guest_call *call, struct slice options)
{
    struct guest *guest = call->guest;
    const struct slice payload = call_view(call, call->arguments[0], call->arguments[1]);
    if (!guest->has_header)
        return call_return(call, NO_BATCH);
    if (guest->output->size >= guest->output->room)
        return call_wait(call, NEEDS_ROOM);
    if (!check_size(guest, payload.size))
        return CALL_FAILS;
    guest->work += payload.size;
    const int32_t number = choose_output(&guest->settings, options);
    struct record record;
    const bool is_sound = payload_parse(payload, &record);
    if (record.headers.count > GUEST_HEADERS_MAX)
        return FAIL(&guest->failure, CALL_FAILS, "it wrote a record with over %d headers",
                    GUEST_HEADERS_MAX);
    if (number < 0 || call->has_bad_pointer || !is_sound)
        return call_return(call, number < 0 ? number : BAD_BUFFER);
    guest->step_output_size += RECORD_OVERHEAD + payload.size;
    write_sized(&guest->output->payloads[number], payload);
    guest->output->size += payload.size;
    return call_return(call, (int32_t)payload.size);
}

static enum call_outcome write_record(struct guest_call *call)
{
    return emit(call, SLICE_NULL);
}

static enum call_outcome write_record_with_options(struct guest_call *call)
{
    return emit(call, call_view(call, call->arguments[2], call->arguments[3]));
}

static const struct host_function functions[] = {
    {"check_abi_version_1", "", serve_marker, .is_brief = true},
    {"check_abi_version_2", "", serve_marker, .is_brief = true},
    {"read_batch_header", "iiiiiiiiii:i", read_batch_header},
    /* A batch bounds all that it can copy. */
    {"read_next_record", "iiiii:i", read_next_record, .is_brief = true},
    {"write_record", "ii:i", write_record},
    {"write_record_with_options", "iiii:i", write_record_with_options},
};

const struct host_module transform_functions = {"redpanda_transform", functions,
                                                ARRAY_COUNT(functions)};

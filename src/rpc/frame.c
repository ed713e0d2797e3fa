#include "src/rpc/frame.h"

#include <errno.h>

#include "src/base/crc32c.h"

enum {
    VECTORS_PER_SEND = 256
};

void frame_append(struct chain *output, struct chain *payload)
{
    uint32_t checksum = 0;
    VECTOR_FOR_EACH (piece, &payload->pieces)
        checksum = crc32c_extend(checksum, piece->bytes);
    uint8_t header[FRAME_HEADER_SIZE];
    store_le32(header, (uint32_t)payload->size);
    store_le32(header + 4, checksum);
    store_le32(header + 8, crc32c(slice_make(header, 8)));
    chain_append_copy(output, SLICE_OF(header));
    chain_append_chain(output, payload);
    chain_free(payload);
}

bool socket_send_all(struct fiber *fiber, int handle, const struct chain *bytes)
{
    size_t next = 0;
    size_t skipped = 0;
    while (next < bytes->pieces.count) {
        struct iovec vectors[VECTORS_PER_SEND];
        const size_t count = MIN(bytes->pieces.count - next, VECTORS_PER_SEND);
        for (size_t number = 0; number < count; number++) {
            const struct slice piece = bytes->pieces.items[next + number].bytes;
            const size_t start = number == 0 ? skipped : 0;
            vectors[number] = (struct iovec){(void *)(piece.data + start), piece.size - start};
        }
        const struct io_operation send = {
            .kind = IO_SEND, .handle = handle, .vectors = vectors, .vector_count = count};
        const int64_t sent = fiber_io(fiber, send);
        if (sent <= 0)
            return false;
        skipped += (size_t)sent;
        while (next < bytes->pieces.count && skipped >= bytes->pieces.items[next].bytes.size)
            skipped -= bytes->pieces.items[next++].bytes.size;
    }
    return true;
}

void socket_hang_up(struct fiber *fiber, int handle)
{
    fiber_io(fiber, (struct io_operation){.kind = IO_CLOSE, .handle = handle});
}

int64_t socket_connect(struct fiber *fiber, const struct endpoint *endpoint)
{
    struct io_address address = {0};
    const struct io_operation resolve = {
        .kind = IO_RESOLVE, .path = endpoint->host, .address = &address};
    if (fiber_io(fiber, resolve) < 0)
        return -ENXIO;
    address.port = endpoint->port;
    return fiber_io(fiber, (struct io_operation){.kind = IO_CONNECT, .address = &address});
}

/* Receives until `*size` has reached `needed`. */
static bool receive(struct fiber *fiber, int handle, uint8_t *bytes, size_t *size, size_t needed,
                    size_t capacity)
{
    while (*size < needed) {
        const struct iovec vector = {bytes + *size, capacity - *size};
        const struct io_operation operation = {
            .kind = IO_RECEIVE, .handle = handle, .vectors = &vector, .vector_count = 1};
        const int64_t received = fiber_is_cancelled(fiber) ? 0 : fiber_io(fiber, operation);
        if (received <= 0)
            return false;
        *size += (size_t)received;
    }
    return true;
}

enum status frame_read(struct fiber *fiber, struct frame_reader *reader, struct buffer **buffer,
                       struct slice *payload, struct error *error)
{
    uint8_t *header = reader->header;
    if (!receive(fiber, reader->handle, header, &reader->header_size, FRAME_HEADER_SIZE,
                 FRAME_HEADER_SIZE))
        return FAIL(error, STATUS_IO, "the connection ended");
    const size_t size = load_le32(header);
    const uint32_t checksum = load_le32(header + 4);
    if (crc32c(slice_make(header, 8)) != load_le32(header + 8))
        return FAIL(error, STATUS_CORRUPT, "it does not speak weir's node-to-node protocol");
    if (size > reader->max_size)
        return FAIL(error, STATUS_TOO_LARGE, "it sent a frame of %zu bytes", size);

    struct buffer *bytes = buffer_create(size + (reader->reads_ahead ? FRAME_HEADER_SIZE : 0));
    size_t received = 0;
    const bool is_whole =
        receive(fiber, reader->handle, bytes->data, &received, size, bytes->capacity);
    *payload = slice_make(bytes->data, size);
    if (!is_whole || crc32c(*payload) != checksum) {
        buffer_release(bytes);
        return is_whole ? FAIL(error, STATUS_CORRUPT, "a frame fails its checksum")
                        : FAIL(error, STATUS_IO, "the connection ended");
    }
    reader->header_size = received - size;
    memcpy(header, bytes->data + size, reader->header_size);
    *buffer = bytes;
    return STATUS_OK;
}

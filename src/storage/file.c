#include "src/storage/file.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "src/base/crc32c.h"

enum {
    SEAL_HEADER_SIZE = 5,
    SEAL_CHECKSUM_SIZE = 4,
};

struct path path_format(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    CHECK(size > 0 && (size_t)size < sizeof path.text);
    return path;
}

enum status file_status(int64_t result, const char *verb, const char *path, struct error *error)
{
    if (result >= 0)
        return STATUS_OK;
    error_set(error, "cannot %s %s: %s", verb, path, errno_text(result));
    switch (-result) {
    case ENOENT:
        return STATUS_NOT_FOUND;
    /* Shortages that pass, and that leave nothing half written to be trusted later. */
    case ENOSPC:
    case EDQUOT:
    case EMFILE:
    case ENFILE:
        return STATUS_NO_SPACE;
    default:
        return STATUS_IO;
    }
}

int64_t file_open(struct fiber *fiber, const char *path, unsigned flags)
{
    return fiber_io(fiber,
                    (struct io_operation){.kind = IO_OPEN, .path = path, .open_flags = flags});
}

/* What mattered was flushed before, so the result of closing says nothing. */
void file_close(struct fiber *fiber, int handle)
{
    file_on_handle(fiber, IO_CLOSE, handle, 0);
}

int64_t file_on_handle(struct fiber *fiber, enum io_kind kind, int handle, uint64_t size)
{
    return fiber_io(fiber, (struct io_operation){.kind = kind, .handle = handle, .size = size});
}

int64_t file_on_path(struct fiber *fiber, enum io_kind kind, const char *path)
{
    return fiber_io(fiber, (struct io_operation){.kind = kind, .path = path});
}

int64_t file_read(struct fiber *fiber, int handle, uint64_t position, void *bytes, size_t size)
{
    size_t done = 0;
    size_t furthest = 0;
    while (done < size) {
        const struct iovec vector = {(char *)bytes + done, size - done};
        const int64_t result = fiber_io(fiber, (struct io_operation){.kind = IO_READ,
                                                                     .handle = handle,
                                                                     .position = position + done,
                                                                     .vectors = &vector,
                                                                     .vector_count = 1});
        if (result < 0)
            return result;
        done += (size_t)result;
        const bool is_inside_block = done % IO_BLOCK_SIZE != 0 && size % IO_BLOCK_SIZE == 0;
        if (result == 0 || (is_inside_block && file_on_handle(fiber, IO_FILE_SIZE, handle, 0) <=
                                                   (int64_t)(position + done)))
            break;
        /* A direct read cannot go on from inside a block, where the end of a file that has since
         * grown puts it. One that gets no further the second time is not direct. */
        if (is_inside_block && done > furthest) {
            furthest = done;
            done = align_down(done, IO_BLOCK_SIZE);
        }
    }
    return (int64_t)done;
}

size_t vectors_advance(struct iovec *vectors, size_t count, size_t size)
{
    size_t used = 0;
    for (; used < count && size >= vectors[used].iov_len; used++)
        size -= vectors[used].iov_len;
    if (used < count)
        vectors[used] =
            (struct iovec){(char *)vectors[used].iov_base + size, vectors[used].iov_len - size};
    return used;
}

int64_t file_write_durably(struct fiber *fiber, int handle, uint64_t position,
                           struct iovec *vectors, size_t count)
{
    while (count > 0) {
        const int64_t result = fiber_io(fiber, (struct io_operation){.kind = IO_WRITE,
                                                                     .handle = handle,
                                                                     .durable = true,
                                                                     .position = position,
                                                                     .vectors = vectors,
                                                                     .vector_count = count});
        if (result <= 0)
            return result < 0 ? result : -EIO;
        position += (uint64_t)result;
        const size_t used = vectors_advance(vectors, count, (size_t)result);
        vectors += used;
        count -= used;
    }
    return 0;
}

int64_t file_allocate(struct fiber *fiber, int handle, uint64_t size)
{
    const int64_t result = file_on_handle(fiber, IO_ALLOCATE, handle, size);
    return result == -EOPNOTSUPP ? 0 : result;
}

enum status directory_sync(struct fiber *fiber, const char *path, struct error *error)
{
    const int64_t handle = file_open(fiber, path, IO_OPEN_DIRECTORY);
    TRY(file_status(handle, "open", path, error));
    const int64_t result = file_on_handle(fiber, IO_SYNC, (int)handle, 0);
    file_close(fiber, (int)handle);
    return file_status(result, "flush", path, error) == STATUS_OK ? STATUS_OK : STATUS_IO;
}

enum status directory_list(struct fiber *fiber, const char *path, struct writer *names,
                           struct error *error)
{
    const struct io_operation list = {.kind = IO_LIST_DIRECTORY, .path = path, .names = names};
    return file_status(fiber_io(fiber, list), "list", path, error);
}

const char *directory_next_name(const struct writer *names, const char *name)
{
    if (names->size == 0)
        return NULL;
    const char *first = (const char *)names->data;
    const char *next = name == NULL ? first : name + strlen(name) + 1;
    return next < first + names->size ? next : NULL;
}

enum status file_load(struct fiber *fiber, const char *path, size_t max_size,
                      struct writer *contents, struct error *error)
{
    const int64_t handle = file_open(fiber, path, 0);
    TRY(file_status(handle, "open", path, error));
    int64_t size = file_on_handle(fiber, IO_FILE_SIZE, (int)handle, 0);
    if (size > 0 && (uint64_t)size > max_size)
        size = -EFBIG;
    contents->size = 0;
    if (size > 0)
        size =
            file_read(fiber, (int)handle, 0, writer_extend(contents, (size_t)size), (size_t)size);
    file_close(fiber, (int)handle);
    contents->size = (size_t)MAX(size, 0);
    return file_status(size, "read", path, error);
}

enum status file_save(struct fiber *fiber, const char *path, struct slice contents,
                      struct error *error)
{
    const int64_t handle = file_open(fiber, path, IO_OPEN_CREATE | IO_OPEN_TRUNCATE);
    TRY(file_status(handle, "create", path, error));
    struct iovec vector = {(void *)contents.data, contents.size};
    int64_t result = file_write_durably(fiber, (int)handle, 0, &vector, 1);
    /* Also makes the truncation durable, where a longer file had this name. */
    if (result >= 0)
        result = file_on_handle(fiber, IO_SYNC, (int)handle, 0);
    file_close(fiber, (int)handle);
    return file_status(result, "write", path, error);
}

enum status file_replace(struct fiber *fiber, const char *directory, const char *name,
                         struct slice contents, struct error *error)
{
    const struct path draft = path_format("%s/%s.new", directory, name);
    const struct path final = path_format("%s/%s", directory, name);
    /* After a crash, an earlier rename may be visible and yet not durable. */
    file_on_path(fiber, IO_REMOVE, draft.text);
    TRY(file_save(fiber, draft.text, contents, error));
    const struct io_operation rename = {
        .kind = IO_RENAME, .path = draft.text, .new_path = final.text};
    TRY(file_status(fiber_io(fiber, rename), "replace", final.text, error));
    return directory_sync(fiber, directory, error);
}

void seal_begin(struct writer *file, const char magic[static 4], uint8_t version)
{
    write_bytes(file, slice_make(magic, 4));
    write_u8(file, version);
}

void seal_end(struct writer *file)
{
    write_le32(file, crc32c(writer_slice(file)));
}

enum status seal_open(struct slice file, const char magic[static 4], uint8_t version,
                      struct slice *body, struct error *error)
{
    if (file.size < SEAL_HEADER_SIZE + SEAL_CHECKSUM_SIZE)
        return FAIL(error, STATUS_CORRUPT, "it has only %zu bytes", file.size);
    const struct slice covered = slice_make(file.data, file.size - SEAL_CHECKSUM_SIZE);
    if (crc32c(covered) != load_le32(file.data + covered.size) || memcmp(file.data, magic, 4) != 0)
        return FAIL(error, STATUS_CORRUPT, "its checksum does not match");
    if (file.data[4] != version)
        return FAIL(error, STATUS_UNSUPPORTED, "it has format %u and this weir reads format %u",
                    file.data[4], version);
    *body = slice_make(file.data + SEAL_HEADER_SIZE, covered.size - SEAL_HEADER_SIZE);
    return STATUS_OK;
}

bool name_take_number(const char **name, unsigned base, char end, uint64_t *number)
{
    static const char digits[] = "0123456789abcdef";
    const char *next = *name;
    *number = 0;
    for (const char *digit; (digit = memchr(digits, *next, base)) != NULL; next++)
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit - digits, number))
            return false;
    if (next == *name || *next != end)
        return false;
    *name = next + 1;
    return true;
}

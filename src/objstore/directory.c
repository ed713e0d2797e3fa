/* A directory as a bucket, which several nodes may share. A key is a file's path below it.
 *
 *   .weir/upload-TIME-NONCE   an object being written, which a rename then moves into place
 *   .weir/lock-N              held from the test for a key to the rename
 *
 * Since .weir stays, a bucket is never empty. A directory that is empty or missing is therefore
 * either new or not mounted, and a node that has seen the bucket before knows which. */
#include <errno.h>

#include "src/base/crc32c.h"
#include "src/config/text.h"
#include "src/objstore/internal.h"
#include "src/storage/file.h"

#define OWN_FOLDER ".weir"
/* The kernel may copy cached bytes on the shard's thread. */
#define MOVED_AT_ONCE (512 * KIB)
#define SWEEP_INTERVAL (600 * SECOND)
#define ABANDONED_AFTER_MS ((int64_t)3600 * 1000)
#define LOCK_PATIENCE (10 * SECOND)

enum {
    LOCK_COUNT = 64,
    /* Another node may remove a folder that we have just made. */
    PLACING_TRIES_MAX = 16,
};

static struct path path_of(const struct bucket_call *call, const char *key)
{
    return path_format("%s/%s", call->settings->name, key);
}

bool directory_has_room(const struct connection_settings *settings, size_t key_size)
{
    return strlen(settings->name) + strlen("/" OWN_FOLDER "/../") + key_size < PATH_SIZE;
}

/* False when it has no parent whose path is at least that long. */
static bool go_up(struct path *path, size_t least_size)
{
    char *slash = strrchr(path->text, '/');
    if (slash == NULL || (size_t)(slash - path->text) < MAX(least_size, 1))
        return false;
    *slash = '\0';
    return true;
}

static enum status check(struct bucket_call *call, int64_t result, const char *verb,
                         const char *path)
{
    if (result == -ECANCELED)
        return STATUS_CANCELLED;
    return file_status(result, verb, path, &call->error) == STATUS_OK ? STATUS_OK : STATUS_IO;
}

/* A folder that is gone needs no flush, since its objects were deleted. */
static enum status flush_folder(struct bucket_call *call, const char *path)
{
    const enum status status = directory_sync(call->fiber, path, &call->error);
    return status == STATUS_OK || status == STATUS_NOT_FOUND ? STATUS_OK : STATUS_IO;
}

/* All of them, since another node may have made one and not yet flushed its name. */
static enum status flush_parents(struct bucket_call *call, struct path path, size_t least_size)
{
    while (go_up(&path, least_size))
        TRY(flush_folder(call, path.text));
    return STATUS_OK;
}

/* Makes the folders on the way to `path` whose paths are longer than `least_size`. */
static int64_t make_parents(struct fiber *fiber, struct path path, size_t least_size)
{
    int64_t result = 0;
    for (char *slash = strchr(path.text + least_size + 1, '/'); slash != NULL && result == 0;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        result = file_on_path(fiber, IO_MAKE_DIRECTORY, path.text);
        result = result == -EEXIST ? 0 : result;
        *slash = '/';
    }
    return result;
}

static int64_t list_names(struct fiber *fiber, const char *path, struct writer *names)
{
    return fiber_io(fiber,
                    (struct io_operation){.kind = IO_LIST_DIRECTORY, .path = path, .names = names});
}

/* STATUS_NOT_FOUND when it is missing or empty. */
static enum status find_bucket(struct bucket_call *call)
{
    AUTO(writer_free) struct writer names = {0};
    const char *root = call->settings->name;
    const int64_t result = list_names(call->fiber, root, &names);
    if (result != -ENOENT)
        TRY(check(call, result, "list the bucket", root));
    return names.size > 0 ? STATUS_OK
                          : FAIL(&call->error, STATUS_NOT_FOUND,
                                 "the bucket %s is missing or empty; mount it or, to begin anew "
                                 "without its objects, make the folder " OWN_FOLDER " in it",
                                 root);
}

static enum status expect_bucket(struct bucket_call *call)
{
    return find_bucket(call) == STATUS_OK ? STATUS_OK : STATUS_IO;
}

/* Gives the seam's result for the empty file that says that this node has seen the bucket. */
static int64_t open_note(struct bucket_call *call, unsigned flags)
{
    const char *directory = call->store->data_directory;
    if (directory == NULL)
        return flags == IO_OPEN_CREATE ? 0 : -ENOENT;
    const struct path path = path_format("%s/seen-bucket-%08x", directory,
                                         crc32c(slice_from_string(call->settings->name)));
    const int64_t handle = file_open(call->fiber, path.text, flags);
    if (handle >= 0)
        file_close(call->fiber, (int)handle);
    return handle;
}

static enum status make_bucket(struct bucket_call *call)
{
    const struct path inside = path_of(call, OWN_FOLDER "/");
    TRY(check(call, make_parents(call->fiber, inside, 0), "make the bucket", call->settings->name));
    /* As far up as we may read. */
    (void)flush_parents(call, inside, 0);
    return STATUS_OK;
}

void objstore_expect_directory(struct objstore *store, bool is_expected)
{
    store->expects_directory = is_expected;
}

static enum status begin(struct bucket_call *call)
{
    struct objstore *store = call->store;
    if (call->location != NULL || store->findings.has_seen_directory)
        return STATUS_OK;
    const int64_t note = open_note(call, IO_OPEN_READ_ONLY);
    if (note != -ENOENT) {
        TRY(check(call, note, "look into", store->data_directory));
    } else {
        const enum status status = find_bucket(call);
        if (status == STATUS_NOT_FOUND)
            TRY(store->expects_directory ? STATUS_IO : make_bucket(call));
        else
            TRY(status);
        TRY(check(call, open_note(call, IO_OPEN_CREATE), "write in", store->data_directory));
        if (store->data_directory != NULL)
            TRY(flush_folder(call, store->data_directory));
    }
    store->findings.has_seen_directory |= call->generation == store->generation;
    return STATUS_OK;
}

/* Removes the uploads of nodes that have crashed. */
static void sweep(struct bucket_call *call)
{
    struct objstore *store = call->store;
    if (store->shard->now < store->findings.next_sweep)
        return;
    store->findings.next_sweep = store->shard->now + SWEEP_INTERVAL;
    const struct path folder = path_of(call, OWN_FOLDER);
    AUTO(writer_free) struct writer names = {0};
    (void)list_names(call->fiber, folder.text, &names);
    for (const char *name = NULL; (name = directory_next_name(&names, name)) != NULL;) {
        struct slice rest = slice_from_string(name);
        int64_t time_ms = 0;
        if (text_remove_prefix(&rest, "upload-") &&
            text_parse_integer(text_split(&rest, '-'), &time_ms) &&
            time_ms < shard_wall_time_ms(store->shard) - ABANDONED_AFTER_MS)
            file_on_path(call->fiber, IO_REMOVE, path_format("%s/%s", folder.text, name).text);
    }
}

static int64_t write_body(struct fiber *fiber, int handle, const struct chain *body)
{
    const struct chain_piece *piece = body->pieces.items;
    size_t skipped = 0; /* of that piece */
    for (size_t position = 0; position < body->size;) {
        struct iovec vectors[128];
        struct io_operation write = {IO_WRITE, .handle = handle, .position = position,
                                     .vectors = vectors};
        for (; skipped >= piece->bytes.size; piece++)
            skipped -= piece->bytes.size;
        for (size_t left = MIN(body->size - position, MOVED_AT_ONCE);
             left > 0 && write.vector_count < ARRAY_COUNT(vectors); write.vector_count++) {
            const struct slice bytes = piece[write.vector_count].bytes;
            const size_t start = write.vector_count == 0 ? skipped : 0;
            vectors[write.vector_count] =
                (struct iovec){(void *)(bytes.data + start), MIN(bytes.size - start, left)};
            left -= vectors[write.vector_count].iov_len;
        }
        const int64_t result = fiber_is_cancelled(fiber) ? -ECANCELED : fiber_io(fiber, write);
        if (result <= 0)
            return result < 0 ? result : -EIO;
        position += (size_t)result;
        skipped += (size_t)result;
    }
    return file_on_handle(fiber, IO_SYNC, handle, 0);
}

static enum status stage(struct bucket_call *call, const struct path *staged,
                         const struct chain *body)
{
    int64_t handle = file_open(call->fiber, staged->text, IO_OPEN_CREATE);
    if (handle == -ENOENT) {
        TRY(expect_bucket(call));
        file_on_path(call->fiber, IO_MAKE_DIRECTORY, path_of(call, OWN_FOLDER).text);
        handle = file_open(call->fiber, staged->text, IO_OPEN_CREATE);
    }
    TRY(check(call, handle, "write to the bucket", call->settings->name));
    const int64_t result = write_body(call->fiber, (int)handle, body);
    file_close(call->fiber, (int)handle);
    return check(call, result, "write to the bucket", call->settings->name);
}

static enum status place(struct bucket_call *call, const struct path *staged, const char *key)
{
    const struct path path = path_of(call, key);
    const struct io_operation rename = {IO_RENAME, .path = staged->text, .new_path = path.text};
    /* A folder made in the bare mount point would pass for the bucket. This way there is none. */
    const struct path guarded = path_format("%s/" OWN_FOLDER "/../%s", call->settings->name, key);
    int64_t result = fiber_io(call->fiber, rename);
    for (size_t tries = 0; result == -ENOENT && tries < PLACING_TRIES_MAX; tries++) {
        result = make_parents(call->fiber, guarded, strlen(guarded.text) - strlen(key) - 1);
        if (result == 0)
            result = fiber_io(call->fiber, rename);
    }
    return check(call, result, "write", path.text);
}

static int64_t await_lock(struct fiber *fiber, int handle)
{
    const int64_t deadline = fiber_shard(fiber)->now + LOCK_PATIENCE;
    for (int64_t delay = MILLISECOND;; delay = MIN(2 * delay, 100 * MILLISECOND)) {
        const int64_t result = file_on_handle(fiber, IO_LOCK, handle, 0);
        if (result != -EWOULDBLOCK || fiber_shard(fiber)->now >= deadline)
            return result;
        if (!fiber_sleep(fiber, delay))
            return -ECANCELED;
    }
}

static enum status place_if_missing(struct bucket_call *call, const struct path *staged,
                                    const char *key)
{
    const struct path path = path_of(call, key);
    const int64_t handle = file_open(call->fiber, path.text, IO_OPEN_READ_ONLY);
    if (handle == -ENOENT)
        return place(call, staged, key);
    TRY(check(call, handle, "open", path.text));
    file_close(call->fiber, (int)handle);
    return STATUS_EXISTS;
}

static enum status place_alone(struct bucket_call *call, const struct path *staged, const char *key)
{
    const struct path lock = path_format("%s/" OWN_FOLDER "/lock-%u", call->settings->name,
                                         crc32c(slice_from_string(key)) % LOCK_COUNT);
    const int64_t handle = file_open(call->fiber, lock.text, IO_OPEN_CREATE);
    TRY(check(call, handle, "open", lock.text));
    enum status status = check(call, await_lock(call->fiber, (int)handle), "lock", lock.text);
    if (status == STATUS_OK)
        status = place_if_missing(call, staged, key);
    file_close(call->fiber, (int)handle);
    return status;
}

static enum status write_object(struct bucket_call *call, const char *key, const struct chain *body,
                                bool is_conditional)
{
    struct shard *shard = call->store->shard;
    TRY(begin(call));
    sweep(call);
    const struct path staged =
        path_format("%s/" OWN_FOLDER "/upload-%lld-%016llx", call->settings->name,
                    (long long)shard_wall_time_ms(shard), (unsigned long long)shard_random(shard));
    enum status status = stage(call, &staged, body);
    if (status == STATUS_OK)
        status = is_conditional ? place_alone(call, &staged, key) : place(call, &staged, key);
    if (status != STATUS_OK)
        file_on_path(call->fiber, IO_REMOVE, staged.text);
    /* What exists may be an earlier try of ours, whose flush failed. */
    if (status == STATUS_OK || status == STATUS_EXISTS)
        TRY(flush_parents(call, path_of(call, key), strlen(call->settings->name)));
    return status;
}

static enum status noted(struct bucket_call *call, enum try_kind kind, enum status status,
                         size_t bytes)
{
    call_note_try(call, kind, status, bytes);
    return status;
}

static enum status put_file(struct bucket_call *call, const char *key, const struct chain *body)
{
    return noted(call, TRY_PUT, write_object(call, key, body, false), body->size);
}

static enum status create_file(struct bucket_call *call, const char *key, const struct chain *body)
{
    return noted(call, TRY_PUT, write_object(call, key, body, true), body->size);
}

static enum status open_object(struct bucket_call *call, const char *key, int *handle)
{
    TRY(begin(call));
    const struct path path = path_of(call, key);
    int64_t result = file_open(call->fiber, path.text, IO_OPEN_READ_ONLY);
    if (result == -ENOENT) {
        TRY(expect_bucket(call));
        /* The bucket may have come back only now. */
        result = file_open(call->fiber, path.text, IO_OPEN_READ_ONLY);
    }
    if (result == -ENOENT)
        return FAIL(&call->error, STATUS_NOT_FOUND, "the bucket has no %s", key);
    *handle = (int)result;
    return check(call, result, "open", path.text);
}

static enum status read_exactly(struct bucket_call *call, const char *key, int handle,
                                uint64_t position, size_t size, uint8_t *target)
{
    for (size_t done = 0; done < size; done += MOVED_AT_ONCE) {
        const size_t wanted = MIN(size - done, MOVED_AT_ONCE);
        const int64_t result =
            fiber_is_cancelled(call->fiber)
                ? -ECANCELED
                : file_read(call->fiber, handle, position + done, target + done, wanted);
        TRY(check(call, result, "read", key));
        if ((size_t)result < wanted)
            return STATUS_CORRUPT;
    }
    return STATUS_OK;
}

static enum status read_file(struct bucket_call *call, const char *key, uint64_t position,
                             size_t size, uint8_t *target)
{
    int handle = -1;
    enum status status = open_object(call, key, &handle);
    if (status == STATUS_OK) {
        status = read_exactly(call, key, handle, position, size, target);
        file_close(call->fiber, handle);
    }
    return noted(call, TRY_GET, status, size);
}

static enum status read_whole(struct bucket_call *call, const char *key, int handle,
                              size_t max_size, struct writer *contents)
{
    const int64_t size = file_on_handle(call->fiber, IO_FILE_SIZE, handle, 0);
    TRY(check(call, size, "measure", key));
    if ((uint64_t)size > max_size)
        return STATUS_TOO_LARGE;
    const enum status status =
        read_exactly(call, key, handle, 0, (size_t)size, writer_extend(contents, (size_t)size));
    return status == STATUS_CORRUPT ? FAIL(&call->error, STATUS_IO, "%s has shrunk", key) : status;
}

static enum status load_file(struct bucket_call *call, const char *key, size_t max_size,
                             struct writer *contents)
{
    int handle = -1;
    enum status status = open_object(call, key, &handle);
    if (status == STATUS_OK) {
        status = read_whole(call, key, handle, max_size, contents);
        file_close(call->fiber, handle);
    }
    return noted(call, TRY_GET, status, contents->size);
}

/* A page's token is its last key. */
struct descent {
    struct bucket_call *call;
    struct listing found;
    size_t page_size;
    struct path path;
    size_t key_position; /* in the path */
};

static enum status add_file(struct descent *descent)
{
    struct bucket_call *call = descent->call;
    const char *path = descent->path.text;
    const int64_t handle = file_open(call->fiber, path, IO_OPEN_READ_ONLY);
    if (handle == -ENOENT)
        return STATUS_OK;
    TRY(check(call, handle, "open", path));
    const int64_t size = file_on_handle(call->fiber, IO_FILE_SIZE, (int)handle, 0);
    file_close(call->fiber, (int)handle);
    TRY(check(call, size, "measure", path));
    VECTOR_PUSH(&descent->found.page,
                (struct listed_object){slice_clone(slice_from_string(path + descent->key_position)),
                                       (uint64_t)size});
    return STATUS_OK;
}

/* Adds what lies at the path or below it. Where the token leads through the path, `after` is the
 * rest of it. */
// NOLINTNEXTLINE(misc-no-recursion): a key's size bounds the depth
static enum status descend(struct descent *descent, const char *name_start, struct slice after,
                           bool is_token)
{
    struct fiber *fiber = descent->call->fiber;
    char *path = descent->path.text;
    const size_t size = strlen(path);
    AUTO(writer_free) struct writer names = {0};
    const int64_t result = fiber_is_cancelled(fiber) ? -ECANCELED : list_names(fiber, path, &names);
    if (result == -ENOENT || (result == -ENOTDIR && is_token))
        return STATUS_OK;
    if (result == -ENOTDIR)
        return add_file(descent);
    TRY(check(descent->call, result, "list", path));
    const struct slice first = text_split(&after, '/');
    for (const char *name = NULL; descent->found.page.count < descent->page_size &&
                                  (name = directory_next_name(&names, name)) != NULL;) {
        const struct slice part = slice_from_string(name);
        const int order = slice_compare(part, first);
        fiber_yield_if_due(fiber);
        if (order < 0 || strncmp(name, name_start, strlen(name_start)) != 0 ||
            !object_key_is_valid(part) || slice_equal_string(part, OWN_FOLDER) ||
            size + 1 + part.size >= PATH_SIZE ||
            size + 1 + part.size - descent->key_position >= OBJECT_KEY_SIZE)
            continue;
        path[size] = '/';
        memcpy(path + size + 1, name, part.size + 1);
        TRY(descend(descent, "", order == 0 ? after : SLICE_NULL, order == 0));
        path[size] = '\0';
    }
    return STATUS_OK;
}

static enum status find_page(struct descent *descent, const struct listing *listing)
{
    struct slice after = writer_slice(&listing->token);
    struct object_key folder = listing->prefix;
    const char *slash = strrchr(listing->prefix.text, '/');
    const char *name_start = slash != NULL ? slash + 1 : listing->prefix.text;
    folder.text[name_start - listing->prefix.text] = '\0';
    text_remove_prefix(&after, folder.text);
    go_up(&descent->path, 0);
    TRY(begin(descent->call));
    /* Before and after, so that no folder seems missing because all of them are. */
    TRY(expect_bucket(descent->call));
    TRY(descend(descent, name_start, after, true));
    return expect_bucket(descent->call);
}

static enum status list_files(struct bucket_call *call, struct listing *listing, size_t page_size)
{
    struct descent descent = {call,
                              {listing->bucket, listing->prefix, listing->page_size},
                              page_size,
                              path_of(call, listing->prefix.text),
                              strlen(call->settings->name) + 1};
    struct listing *found = &descent.found;
    const enum status status = find_page(&descent, listing);
    found->is_on_last_page = found->page.count < page_size;
    if (found->page.count > 0)
        write_bytes(&found->token, VECTOR_LAST(&found->page).key);
    listing_free(status == STATUS_OK ? listing : found);
    if (status == STATUS_OK)
        *listing = *found;
    return noted(call, TRY_LIST, status, 0);
}

static enum status remove_emptied_folders(struct bucket_call *call, struct path path)
{
    const size_t root_size = strlen(call->settings->name);
    while (go_up(&path, root_size) && strlen(path.text) > root_size) {
        const int64_t result = file_on_path(call->fiber, IO_REMOVE, path.text);
        if (result != 0 && result != -ENOENT)
            break;
    }
    return flush_folder(call, path.text);
}

static enum status remove_files(struct bucket_call *call, const char *const *keys, size_t count)
{
    TRY(begin(call));
    TRY(expect_bucket(call));
    for (size_t number = 0; number < count; number++) {
        const struct path path = path_of(call, keys[number]);
        const int64_t result = fiber_is_cancelled(call->fiber)
                                   ? -ECANCELED
                                   : file_on_path(call->fiber, IO_REMOVE, path.text);
        TRY(check(call, result == -ENOENT ? 0 : result, "remove", path.text));
        if (number + 1 == count || !keys_share_folder(keys[number], keys[number + 1]))
            TRY(remove_emptied_folders(call, path));
    }
    return expect_bucket(call);
}

static enum status delete_files(struct bucket_call *call, const char **keys, size_t count)
{
    return noted(call, TRY_DELETE, remove_files(call, keys, count), 0);
}

const struct store_methods directory_methods = {put_file,  create_file, read_file,
                                                load_file, list_files,  delete_files};

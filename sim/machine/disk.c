/* File operations. Each acts at one moment between its submission and its completion. Flushing
 * happens last, so nothing is durable before the process could know it. */
#include <errno.h>
#include <inttypes.h>

#include "sim/machine/file_system.h"

struct disk *disk_create(struct sim_world *world)
{
    struct disk *disk = NEW(struct disk);
    disk->world = world;
    disk->settings.latency = DRAW(world, 20, 100, 300, 1000) * MICROSECOND;
    disk->settings.sync_latency = DRAW(world, 50, 200, 1000, 4000) * MICROSECOND;
    disk->settings.latency_per_block = DRAW(world, 1, 4, 12) * MICROSECOND;
    disk->settings.slow_odds = (uint32_t)DRAW(world, 50, 300, 2000);
    disk->settings.short_odds = (uint32_t)DRAW(world, 0, 4, 20, 100);
    disk->settings.capacity = 64 * GIB;
    disk->root = inode_create(disk, true);
    inode_retain(disk->root, true);
    return disk;
}

void disk_destroy(struct disk *disk)
{
    names_destroy(disk);
    memory_free(disk);
}

static struct disk *disk_of(const struct request *request)
{
    return request->shard->machine->disk;
}

static uint64_t free_bytes(const struct disk *disk)
{
    return disk->settings.capacity - MIN(disk->counters.used_bytes, disk->settings.capacity);
}

static bool inject_error(struct disk *disk, uint32_t odds)
{
    const bool fails = chance(disk->world, odds);
    disk->counters.injected_errors += fails;
    return fails;
}

/* Some of `size`, and less than all of it where the file allows that. */
static size_t shorten(const struct request *request, size_t size)
{
    const size_t unit = request->handle->direct ? IO_BLOCK_SIZE : 1;
    if (size <= unit)
        return size;
    return unit * (1 + random_below(&request_world(request)->random, (size - 1) / unit));
}

static int64_t act_read(struct request *request)
{
    struct disk *disk = disk_of(request);
    const struct io_operation *operation = request->operation;
    const struct inode *inode = request->handle->inode;
    if (inject_error(disk, disk->settings.read_error_odds))
        return -EIO;
    const uint64_t left = inode->visible.size - MIN(operation->position, inode->visible.size);
    size_t size = vectors_size(operation);
    size = MIN(size, left);
    VECTOR_FOR_EACH (block, &inode->bad_blocks)
        if (*block < operation->position + size && *block + IO_BLOCK_SIZE > operation->position)
            return -EIO;
    if (chance(disk->world, disk->settings.short_odds))
        size = shorten(request, size);
    inode_read(inode, operation->position, &(struct cursor){operation->vectors}, size);
    request->checksum = vectors_checksum(operation, size);
    disk->counters.bytes_read += size;
    return (int64_t)size;
}

static void check_unchanged(const struct request *request)
{
    const struct io_operation *operation = request->operation;
    if (vectors_checksum(operation, vectors_size(operation)) != request->checksum)
        request_fail(request, "the bytes for handle %d at %" PRIu64 " changed while in flight",
                     operation->handle, operation->position);
}

/* As on Linux, a write that does not fit is short, and only the next one fails. */
static size_t size_that_fits(const struct inode *inode, uint64_t position, size_t size)
{
    uint64_t room = free_bytes(inode->disk);
    for (uint64_t block = align_down(position, IO_BLOCK_SIZE); block < position + size;
         block += IO_BLOCK_SIZE) {
        const uint64_t needed = inode_missing_bytes(inode, block, block + IO_BLOCK_SIZE);
        if (needed > room)
            return block - MIN(block, position);
        room -= needed;
    }
    return size;
}

static int64_t act_write(struct request *request, bool cut_short)
{
    struct disk *disk = disk_of(request);
    const struct io_operation *operation = request->operation;
    struct inode *inode = request->handle->inode;
    check_unchanged(request);
    size_t size = vectors_size(operation);
    if (size == 0)
        return 0;
    if (operation->position > FILE_SIZE_MAX || size > FILE_SIZE_MAX - operation->position)
        return -EFBIG;
    if (cut_short || chance(disk->world, disk->settings.short_odds))
        size = shorten(request, size);
    size = size_that_fits(inode, operation->position, size);
    if (size == 0)
        return -ENOSPC;
    const bool fails = inject_error(disk, disk->settings.write_error_odds);
    if (fails && chance(disk->world, 2))
        return -EIO;
    inode_write(inode, operation->position, &(struct cursor){operation->vectors}, size);
    if (disk->settings.watch_write != NULL)
        disk->settings.watch_write(disk->settings.watcher, (const char *)request->handle->path.data,
                                   operation->position, size);
    disk->counters.bytes_written += size;
    disk->counters.writes++;
    disk->counters.durable_writes += operation->durable;
    return fails ? -EIO : (int64_t)size;
}

static int64_t act_resize(struct inode *inode, enum change_kind kind, uint64_t size)
{
    if (size > FILE_SIZE_MAX)
        return -EFBIG;
    if (kind == CHANGE_ALLOCATE && size == 0)
        return -EINVAL;
    if (kind == CHANGE_ALLOCATE && inode_missing_bytes(inode, 0, size) > free_bytes(inode->disk))
        return -ENOSPC;
    inode_resize(inode, kind, size);
    return 0;
}

static int64_t act_lock(const struct handle *handle)
{
    if (handle->inode->lock_holder != NULL && handle->inode->lock_holder != handle)
        return -EWOULDBLOCK;
    handle->inode->lock_holder = handle;
    return 0;
}

static int64_t act_on_file(struct request *request, bool cut_short)
{
    struct inode *inode = request->handle->inode;
    switch (request->operation->kind) {
    case IO_READ:
        return act_read(request);
    case IO_WRITE:
        return act_write(request, cut_short);
    case IO_SYNC:
        return inject_error(inode->disk, inode->disk->settings.sync_error_odds) ? -EIO : 0;
    case IO_ALLOCATE:
        return act_resize(inode, CHANGE_ALLOCATE, request->operation->size);
    case IO_TRUNCATE:
        return act_resize(inode, CHANGE_TRUNCATE, request->operation->size);
    case IO_FILE_SIZE:
        return (int64_t)inode->visible.size;
    case IO_LOCK:
        return act_lock(request->handle);
    default:
        UNREACHABLE();
    }
}

static int64_t act_open(struct request *request, struct location *location)
{
    const unsigned flags = request->operation->open_flags;
    const bool wants_directory = (flags & IO_OPEN_DIRECTORY) != 0;
    const bool direct = (flags & IO_OPEN_DIRECT) != 0;
    if (!handle_is_available(request->shard->machine))
        return -EMFILE;
    if (location->inode == NULL && (wants_directory || (flags & IO_OPEN_CREATE) == 0))
        return -ENOENT;
    if (location->inode == NULL)
        names_create(location, false, request->sequence);
    struct inode *inode = location->inode;
    if (inode->is_directory != wants_directory)
        return wants_directory ? -ENOTDIR : -EISDIR;
    /* Linux too creates the file before it refuses. */
    if (direct && inode->disk->settings.refuses_direct)
        return -EINVAL;
    if ((flags & IO_OPEN_TRUNCATE) != 0 && inode->visible.size > 0) {
        inode_resize(inode, CHANGE_TRUNCATE, 0);
        request->first_change = LIST_LAST(&inode->changes, struct change, member);
        request->change_count = 1;
    }
    inode_retain(inode, true);
    const struct slice path = slice_clone(slice_from_string(request->operation->path));
    return handle_open(request->shard->machine,
                       (struct handle){.inode = inode, .path = path, .direct = direct});
}

static int64_t act_rename(const struct request *request, const struct location *from)
{
    struct location to;
    const int result = names_locate(disk_of(request), request->operation->new_path, &to);
    return result != 0 ? result : names_rename(from, &to, request->sequence);
}

static int64_t act_list(const struct request *request, const struct inode *directory)
{
    if (directory == NULL || !directory->is_directory)
        return directory == NULL ? -ENOENT : -ENOTDIR;
    USE_ALLOCATOR(request->shard->io.allocator);
    names_list(directory, request->operation->names);
    return 0;
}

static int64_t act_on_path(struct request *request)
{
    struct disk *disk = disk_of(request);
    struct location location;
    const int result = names_locate(disk, request->operation->path, &location);
    if (result != 0)
        return result;
    switch (request->operation->kind) {
    case IO_OPEN:
        return act_open(request, &location);
    case IO_RENAME:
        return act_rename(request, &location);
    case IO_REMOVE:
        return names_remove(&location, request->sequence);
    case IO_MAKE_DIRECTORY:
        if (location.inode != NULL)
            return -EEXIST;
        names_create(&location, true, request->sequence);
        return 0;
    case IO_LIST_DIRECTORY:
        return act_list(request, location.inode);
    case IO_SPACE:
        if (location.inode == NULL)
            return -ENOENT;
        *request->operation->space = (struct io_space){free_bytes(disk), disk->settings.capacity};
        return 0;
    default:
        UNREACHABLE();
    }
}

static void act(struct request *request, bool cut_short)
{
    request->acted = true;
    if (request->handle == NULL) {
        request->result = act_on_path(request);
        return;
    }
    const struct list *changes = &request->handle->inode->changes;
    const struct list before = *changes;
    request->result = act_on_file(request, cut_short);
    request->change_count = changes->count - before.count;
    request->first_change =
        LINK_OWNER(before.last != NULL ? before.last->next : changes->first, struct change, member);
}

static void flush_file(struct inode *inode, uint64_t submitted)
{
    LIST_FOR_EACH (change, &inode->changes, struct change, member)
        change->flushed |= change->completed < submitted;
    inode_fold(inode);
}

static void complete_sync(const struct request *request)
{
    struct inode *inode = request->handle->inode;
    inode->disk->counters.syncs++;
    if (request->result != 0) {
        LIST_FOR_EACH (change, &inode->changes, struct change, member)
            if (change->completed != IN_FLIGHT && chance(inode->disk->world, 2))
                change_lose(change);
    } else if (inode->is_directory) {
        names_sync(inode, request->sequence);
    } else {
        flush_file(inode, request->sequence);
    }
}

static void complete_changes(const struct request *request)
{
    struct sim_world *world = request_world(request);
    const bool flushes = request->handle != NULL && request->operation->kind == IO_WRITE &&
                         request->operation->durable && request->result > 0;
    const uint64_t completed = ++world->sequence;
    struct change *change = request->first_change;
    for (size_t count = 0; count < request->change_count; count++) {
        change->completed = completed;
        change->flushed = flushes;
        if (request->result < 0 && chance(world, 2))
            change_lose(change);
        change = LIST_NEXT(change, struct change, member);
    }
    if (flushes)
        inode_fold(request->handle->inode);
}

static void run_completion(struct event *event)
{
    struct request *request = CONTAINER_OF(event, struct request, event);
    if (request->operation->kind == IO_WRITE)
        check_unchanged(request);
    if (request->handle == NULL)
        names_complete(disk_of(request), request->sequence);
    else if (request->operation->kind == IO_SYNC)
        complete_sync(request);
    complete_changes(request);
    request_complete(request);
}

static void run_action(struct event *event)
{
    struct request *request = CONTAINER_OF(event, struct request, event);
    act(request, false);
    request_schedule(request, run_completion, request->deadline);
}

static void check_alignment(const struct request *request)
{
    const struct io_operation *operation = request->operation;
    if (operation->position % IO_BLOCK_SIZE != 0)
        request_fail(request, "direct I/O at position %" PRIu64 " is not aligned",
                     operation->position);
    for (size_t index = 0; index < operation->vector_count; index++) {
        const struct iovec *vector = &operation->vectors[index];
        if (((uintptr_t)vector->iov_base | vector->iov_len) % IO_BLOCK_SIZE != 0)
            request_fail(request, "direct I/O vector %zu, of %zu bytes, is not aligned", index,
                         vector->iov_len);
    }
}

void disk_submit(struct request *request)
{
    const struct io_operation *operation = request->operation;
    const struct sim_disk_settings *settings = &disk_of(request)->settings;
    struct sim_world *world = request_world(request);
    if (request->handle != NULL && request->handle->inode->is_directory &&
        operation->kind != IO_SYNC)
        request_fail(request, "handle %d is a directory", operation->handle);
    int64_t latency = settings->latency;
    if (operation->kind == IO_READ || operation->kind == IO_WRITE) {
        CHECK(request->handle != NULL);
        if (request->handle->direct)
            check_alignment(request);
        const size_t size = vectors_size(operation);
        latency += settings->latency_per_block * (int64_t)(size / IO_BLOCK_SIZE);
        sim_hash_add(world, operation->position);
        if (operation->kind == IO_WRITE)
            request->checksum = vectors_checksum(operation, size);
    }
    if (operation->kind == IO_SYNC || (operation->kind == IO_WRITE && operation->durable))
        latency += settings->sync_latency;
    if (settings->hung_until == TIME_NEVER)
        return;
    const int64_t start = MAX(world->now, settings->hung_until);
    request->deadline = start + draw_latency(world, latency, settings->slow_odds);
    request_schedule(request, run_action, random_between(&world->random, start, request->deadline));
}

void disk_abandon(struct request *request)
{
    switch (request->operation->kind) {
    case IO_OPEN:
    case IO_WRITE:
    case IO_ALLOCATE:
    case IO_TRUNCATE:
    case IO_RENAME:
    case IO_REMOVE:
    case IO_MAKE_DIRECTORY:
        if (!request->acted && chance(request_world(request), 2))
            act(request, chance(request_world(request), 2));
        break;
    default:
        break;
    }
}

void disk_close_handle(struct handle *handle)
{
    if (handle->inode->lock_holder == handle)
        handle->inode->lock_holder = NULL;
    inode_release(handle->inode, true);
    slice_free(&handle->path);
}

void disk_settle(struct disk *disk)
{
    names_complete_all(disk);
    LIST_FOR_EACH (inode, &disk->inodes, struct inode, member)
        LIST_FOR_EACH (change, &inode->changes, struct change, member)
            change->completed = MIN(change->completed, disk->world->sequence);
}

void disk_lose_power(struct disk *disk)
{
    names_lose_power(disk);
    LIST_FOR_EACH (inode, &disk->inodes, struct inode, member)
        if (!inode->is_directory)
            inode_lose_power(inode);
}

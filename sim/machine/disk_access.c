/* Access to a disk that goes around the process. */
#include "sim/machine/file_system.h"

struct sim_disk_settings *sim_disk_settings(struct sim_machine *machine)
{
    return &machine->disk->settings;
}

struct sim_disk_counters sim_disk_counters(const struct sim_machine *machine)
{
    return machine->disk->counters;
}

static struct inode *find(struct sim_machine *machine, const char *path, bool is_directory)
{
    struct location location;
    if (names_locate(machine->disk, path, &location) != 0 || location.inode == NULL)
        return NULL;
    return location.inode->is_directory == is_directory ? location.inode : NULL;
}

bool sim_disk_list(struct sim_machine *machine, const char *path, struct writer *names)
{
    const struct inode *directory = find(machine, path, true);
    if (directory != NULL)
        names_list(directory, names);
    return directory != NULL;
}

static void list_files(const struct inode *directory, struct writer *prefix, struct writer *paths)
{
    const size_t size = prefix->size;
    VECTOR_FOR_EACH (entry, &directory->visible_entries) {
        prefix->size = size;
        write_format(prefix, "%s%s", prefix->data[size - 1] == '/' ? "" : "/", entry->name);
        if (entry->inode->is_directory)
            list_files(entry->inode, prefix, paths);
        else
            write_bytes(paths, slice_make(prefix->data, prefix->size + 1));
    }
}

bool sim_disk_list_files(struct sim_machine *machine, const char *path, struct writer *paths)
{
    const struct inode *directory = find(machine, path, true);
    if (directory == NULL)
        return false;
    AUTO(writer_free) struct writer prefix = {0};
    write_format(&prefix, "%s", path);
    list_files(directory, &prefix, paths);
    return true;
}

bool sim_disk_read(struct sim_machine *machine, const char *path, struct writer *bytes)
{
    const struct inode *inode = find(machine, path, false);
    if (inode == NULL)
        return false;
    const struct iovec vector = {writer_extend(bytes, inode->visible.size), inode->visible.size};
    inode_read(inode, 0, &(struct cursor){&vector}, vector.iov_len);
    return true;
}

int64_t sim_disk_size(struct sim_machine *machine, const char *path)
{
    const struct inode *inode = find(machine, path, false);
    return inode != NULL ? (int64_t)inode->visible.size : -1;
}

static void flush_changes_after(struct inode *inode, const struct link *last_kept)
{
    for (struct link *link = inode->changes.last; link != last_kept; link = link->previous) {
        struct change *change = CONTAINER_OF(link, struct change, member);
        change->completed = 0;
        change->flushed = true;
    }
    inode_fold(inode);
}

static void write_durably(struct inode *inode, uint64_t position, struct slice bytes)
{
    CHECK(position <= FILE_SIZE_MAX && bytes.size <= FILE_SIZE_MAX - position);
    const struct link *last = inode->changes.last;
    const struct iovec vector = {(void *)bytes.data, bytes.size};
    inode_write(inode, position, &(struct cursor){&vector}, bytes.size);
    flush_changes_after(inode, last);
}

bool sim_disk_flip_bit(struct sim_machine *machine, const char *path, uint64_t position,
                       unsigned bit)
{
    USE_HOST_MEMORY();
    CHECK(bit < 8);
    struct inode *inode = find(machine, path, false);
    if (inode == NULL || position >= inode->visible.size)
        return false;
    sim_trace(machine->world, "%s: damage to %s", sim_machine_name(machine), path);
    record(machine, "has a bit flipped", (int64_t)position);
    uint8_t byte = 0;
    inode_read(inode, position, &(struct cursor){&(struct iovec){&byte, 1}}, 1);
    byte ^= (uint8_t)(1U << bit);
    write_durably(inode, position, SLICE_OF(byte));
    return true;
}

bool sim_disk_spoil_block(struct sim_machine *machine, const char *path, uint64_t position)
{
    USE_HOST_MEMORY();
    struct inode *inode = find(machine, path, false);
    if (inode == NULL || position >= inode->visible.size)
        return false;
    sim_trace(machine->world, "%s: a bad sector in %s", sim_machine_name(machine), path);
    record(machine, "has a bad sector", (int64_t)position);
    VECTOR_PUSH(&inode->bad_blocks, align_down(position, IO_BLOCK_SIZE));
    return true;
}

static bool create(struct sim_machine *machine, const char *path, bool is_directory)
{
    struct location location;
    if (names_locate(machine->disk, path, &location) != 0 || location.inode != NULL)
        return false;
    names_create(&location, is_directory, 0);
    names_flush_newest(machine->disk);
    return true;
}

bool sim_disk_overwrite(struct sim_machine *machine, const char *path, uint64_t position,
                        struct slice bytes)
{
    USE_HOST_MEMORY();
    (void)create(machine, path, false);
    struct inode *inode = find(machine, path, false);
    if (inode == NULL)
        return false;
    sim_trace(machine->world, "%s: %zu bytes into %s", sim_machine_name(machine), bytes.size, path);
    record(machine, "has a file overwritten", (int64_t)position);
    write_durably(inode, position, bytes);
    return true;
}

bool sim_disk_truncate(struct sim_machine *machine, const char *path, uint64_t size)
{
    USE_HOST_MEMORY();
    CHECK(size <= FILE_SIZE_MAX);
    struct inode *inode = find(machine, path, false);
    if (inode == NULL)
        return false;
    record(machine, "has a file truncated", (int64_t)size);
    const struct link *last = inode->changes.last;
    inode_resize(inode, CHANGE_TRUNCATE, size);
    flush_changes_after(inode, last);
    return true;
}

bool sim_disk_make_directory(struct sim_machine *machine, const char *path)
{
    USE_HOST_MEMORY();
    return create(machine, path, true);
}

static void remove_tree(const struct location *location)
{
    const entries *children = &location->inode->visible_entries;
    struct disk *disk = location->inode->disk;
    while (children->count > 0) {
        struct location child = {location->inode, .inode = VECTOR_LAST(children).inode};
        (void)snprintf(child.name, sizeof child.name, "%s", VECTOR_LAST(children).name);
        remove_tree(&child);
    }
    /* The root refuses, and is left empty. */
    if (names_remove(location, 0) == 0)
        names_flush_newest(disk);
}

bool sim_disk_remove(struct sim_machine *machine, const char *path)
{
    USE_HOST_MEMORY();
    struct location location;
    if (names_locate(machine->disk, path, &location) != 0 || location.inode == NULL)
        return false;
    sim_trace(machine->world, "%s: removal of %s", sim_machine_name(machine), path);
    record(machine, "has a path removed", 0);
    remove_tree(&location);
    return true;
}

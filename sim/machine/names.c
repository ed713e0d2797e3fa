/* Directories, and which of their names survive. */
#include <errno.h>

#include "sim/machine/file_system.h"

struct name {
    struct inode *directory; /* NULL when the change has no such name */
    char *text;
    bool synced;
};

/* A create has only a new name, a remove only an old one, and a rename both. */
struct name_change {
    struct link member;
    struct inode *inode;
    struct name old_name;
    struct name new_name;
    uint64_t owner;
    uint64_t completed;
    bool lands;
};

static char *copy_text(const char *text)
{
    const size_t size = strlen(text) + 1;
    return memcpy(memory_allocate(size), text, size);
}

static size_t entries_position(const entries *list, const char *name)
{
    return VECTOR_COUNT_WHILE(list, entry, strcmp(entry->name, name) < 0);
}

static struct inode *entries_get(const entries *list, const char *name)
{
    const size_t position = entries_position(list, name);
    if (position == list->count || strcmp(list->items[position].name, name) != 0)
        return NULL;
    return list->items[position].inode;
}

/* A NULL `inode` removes the name. */
static void entries_set(entries *list, bool is_visible, const char *name, struct inode *inode)
{
    const size_t position = entries_position(list, name);
    struct inode *old = entries_get(list, name);
    if (old != NULL) {
        memory_free(list->items[position].name);
        VECTOR_REMOVE(list, position, 1);
    }
    if (inode != NULL) {
        inode_retain(inode, is_visible);
        VECTOR_INSERT(list, position, (struct entry){copy_text(name), inode});
    }
    if (old != NULL)
        inode_release(old, is_visible);
}

void entries_clear(entries *list, bool is_visible)
{
    VECTOR_FOR_EACH (entry, list) {
        memory_free(entry->name);
        inode_release(entry->inode, is_visible);
    }
    VECTOR_FREE(list);
}

int names_locate(struct disk *disk, const char *path, struct location *location)
{
    *location = (struct location){.inode = disk->root};
    if (*path == '\0')
        return -ENOENT;
    for (size_t size = 0; *(path += size + strspn(path + size, "/")) != '\0';) {
        size = strcspn(path, "/");
        if (location->inode == NULL)
            return -ENOENT;
        if (!location->inode->is_directory)
            return -ENOTDIR;
        if (size >= sizeof location->name)
            return -ENAMETOOLONG;
        if (slice_equal_string(slice_make(path, size), "..")) {
            if (location->directory == NULL || path[size] == '\0')
                sim_fail(disk->world, "\"..\" is simulated only between two names");
            *location = (struct location){.inode = location->directory};
            continue;
        }
        if (slice_equal_string(slice_make(path, size), "."))
            continue;
        memcpy(location->name, path, size);
        location->name[size] = '\0';
        location->directory = location->inode;
        location->inode = entries_get(&location->directory->visible_entries, location->name);
    }
    return 0;
}

static void set_name(const struct name *name, bool is_visible, struct inode *inode)
{
    struct inode *directory = name->directory;
    if (directory != NULL)
        entries_set(is_visible ? &directory->visible_entries : &directory->durable_entries,
                    is_visible, name->text, inode);
}

static void apply(const struct name_change *change, bool is_visible)
{
    set_name(&change->new_name, is_visible, change->inode);
    set_name(&change->old_name, is_visible, NULL);
}

static struct name name_make(const struct location *location)
{
    if (location == NULL)
        return (struct name){.synced = true};
    inode_retain(location->directory, false);
    location->directory->pending_name_count++;
    return (struct name){location->directory, copy_text(location->name)};
}

static void add_change(struct inode *inode, const struct location *from, const struct location *to,
                       uint64_t owner)
{
    struct name_change *change = NEW(struct name_change);
    inode_retain(inode, false);
    change->inode = inode;
    change->old_name = name_make(from);
    change->new_name = name_make(to);
    change->owner = owner;
    change->completed = IN_FLIGHT;
    list_push(&inode->disk->name_changes, &change->member);
    apply(change, true);
}

static void name_free(struct name *name)
{
    if (name->directory != NULL) {
        name->directory->pending_name_count--;
        inode_release(name->directory, false);
    }
    memory_free(name->text);
}

static void change_free(struct name_change *change)
{
    link_remove(&change->member);
    name_free(&change->old_name);
    name_free(&change->new_name);
    inode_release(change->inode, false);
    memory_free(change);
}

void names_create(struct location *location, bool is_directory, uint64_t owner)
{
    location->inode = inode_create(location->directory->disk, is_directory);
    add_change(location->inode, NULL, location, owner);
}

int names_remove(const struct location *location, uint64_t owner)
{
    if (location->inode == NULL)
        return -ENOENT;
    if (location->directory == NULL)
        return -EBUSY;
    if (location->inode->visible_entries.count > 0)
        return -ENOTEMPTY;
    add_change(location->inode, location, NULL, owner);
    return 0;
}

static bool holds(const struct inode *outer, const struct inode *inner)
{
    VECTOR_FOR_EACH (entry, &outer->visible_entries)
        if (holds(entry->inode, inner))
            return true;
    return outer == inner;
}

int names_rename(const struct location *from, const struct location *to, uint64_t owner)
{
    if (from->inode == NULL)
        return -ENOENT;
    if (from->directory == NULL || to->directory == NULL)
        return -EBUSY;
    if (from->inode == to->inode)
        return 0;
    if (holds(from->inode, to->directory))
        return -EINVAL;
    if (to->inode != NULL && to->inode->is_directory != from->inode->is_directory)
        return to->inode->is_directory ? -EISDIR : -ENOTDIR;
    if (to->inode != NULL && to->inode->visible_entries.count > 0)
        return -ENOTEMPTY;
    add_change(from->inode, from, to, owner);
    return 0;
}

void names_list(const struct inode *directory, struct writer *names)
{
    VECTOR_FOR_EACH (entry, &directory->visible_entries)
        write_bytes(names, slice_make(entry->name, strlen(entry->name) + 1));
}

static struct name_change *previous_change(const struct name_change *change)
{
    return LINK_OWNER(change->member.previous, struct name_change, member);
}

static struct name_change *newest_change(const struct disk *disk)
{
    return LIST_LAST(&disk->name_changes, struct name_change, member);
}

void names_complete(struct disk *disk, uint64_t owner)
{
    struct name_change *change = newest_change(disk);
    /* Owners are sequence numbers, so a change that completed before this one began is older. */
    for (; change != NULL && change->completed > owner; change = previous_change(change))
        if (change->owner == owner)
            change->completed = ++disk->world->sequence;
}

void names_complete_all(struct disk *disk)
{
    LIST_FOR_EACH (change, &disk->name_changes, struct name_change, member)
        change->completed = MIN(change->completed, disk->world->sequence);
}

static bool is_same_name(const struct name *a, const struct name *b)
{
    return a->directory == b->directory && a->directory != NULL && strcmp(a->text, b->text) == 0;
}

static bool touches(const struct name_change *change, const struct name *name)
{
    return is_same_name(&change->old_name, name) || is_same_name(&change->new_name, name);
}

/* No file system reorders the changes to one name, so each brings the earlier ones with it.
 * Passes over `bound` and all before it, unless that is NULL. */
static void land_marked(struct disk *disk, const struct name_change *bound)
{
    struct name_change *next = NULL;
    for (struct name_change *late = newest_change(disk); late != bound;
         late = previous_change(late)) {
        next = late;
        struct name_change *early = previous_change(late);
        for (; late->lands && early != bound; early = previous_change(early))
            early->lands =
                early->lands || touches(early, &late->old_name) || touches(early, &late->new_name);
    }
    while (next != NULL) {
        struct name_change *change = next;
        next = LINK_OWNER(change->member.next, struct name_change, member);
        if (change->lands) {
            apply(change, false);
            change_free(change);
        }
    }
}

static bool crosses_directories(const struct name_change *change)
{
    return change->old_name.directory != NULL && change->new_name.directory != NULL &&
           change->old_name.directory != change->new_name.directory;
}

/* A cache's changes are never synced and pile up, so this goes back no further than it must. */
void names_sync(struct inode *directory, uint64_t submitted)
{
    struct name_change *change = newest_change(directory->disk);
    bool reaches_others = false;
    for (size_t left = directory->pending_name_count; left > 0; change = previous_change(change)) {
        const size_t count = (size_t)(change->old_name.directory == directory) +
                             (size_t)(change->new_name.directory == directory);
        left -= count;
        reaches_others |= count > 0 && crosses_directories(change);
        if (change->completed >= submitted)
            continue;
        change->old_name.synced |= change->old_name.directory == directory;
        change->new_name.synced |= change->new_name.directory == directory;
        change->lands = change->old_name.synced && change->new_name.synced;
    }
    land_marked(directory->disk, reaches_others ? NULL : change);
}

void names_flush_newest(struct disk *disk)
{
    newest_change(disk)->lands = true;
    land_marked(disk, NULL);
}

static void reveal_durable(struct inode *directory)
{
    entries_clear(&directory->visible_entries, true);
    VECTOR_FOR_EACH (entry, &directory->durable_entries)
        entries_set(&directory->visible_entries, true, entry->name, entry->inode);
}

/* So that no inode is freed while the list of them is walked. */
static void retain_all(struct disk *disk)
{
    LIST_FOR_EACH (inode, &disk->inodes, struct inode, member)
        inode_retain(inode, false);
}

void names_lose_power(struct disk *disk)
{
    const uint32_t landing_odds = (uint32_t)DRAW(disk->world, 0, 1, 2, 2);
    LIST_FOR_EACH (change, &disk->name_changes, struct name_change, member)
        change->lands = chance(disk->world, landing_odds);
    land_marked(disk, NULL);
    LIST_FOR_EACH (change, &disk->name_changes, struct name_change, member)
        change_free(change);
    retain_all(disk);
    LIST_FOR_EACH (inode, &disk->inodes, struct inode, member)
        reveal_durable(inode);
    LIST_FOR_EACH (inode, &disk->inodes, struct inode, member)
        inode_release(inode, false);
}

void names_destroy(struct disk *disk)
{
    retain_all(disk);
    LIST_FOR_EACH (change, &disk->name_changes, struct name_change, member)
        change_free(change);
    LIST_FOR_EACH (inode, &disk->inodes, struct inode, member) {
        entries_clear(&inode->visible_entries, true);
        entries_clear(&inode->durable_entries, false);
    }
    LIST_FOR_EACH (inode, &disk->inodes, struct inode, member)
        inode_free(inode);
}

/* The state of a disk. Each file and directory has a visible form, a durable form, and the changes
 * that lead from the second to the first. A sync folds changes into the durable form. A power loss
 * folds in some of them, and makes that form the visible one. */
#pragma once

#include "sim/machine/internal.h"

#define FILE_SIZE_MAX (16 * GIB)
/* The completion number of a change whose operation has not completed. */
#define IN_FLIGHT UINT64_MAX

/* Images and changes share pages, which are copied before a write. A hole is NULL. */
struct image {
    VECTOR(struct page *) pages;
    uint64_t page_count; /* those that are not holes */
    uint64_t size;
};

enum change_kind {
    CHANGE_WRITE, /* within one page */
    CHANGE_ALLOCATE,
    CHANGE_TRUNCATE,
    CHANGE_GROW, /* what is left of a write whose bytes an error lost */
};

struct change {
    struct link member;
    enum change_kind kind;
    uint64_t start;
    uint64_t end; /* or the new size */
    struct page *page;
    uint64_t completed;
    /* It is durable, but stays listed behind an earlier change that must not overwrite it. */
    bool flushed;
};

struct entry {
    char *name;
    struct inode *inode;
};

/* Sorted by name. */
typedef VECTOR(struct entry) entries;

struct inode {
    struct disk *disk;
    struct link member;
    bool is_directory;
    size_t references;
    /* The references from visible names and from handles. Without any it takes no space. */
    size_t users;
    uint64_t charged_bytes;
    const struct handle *lock_holder;
    VECTOR(uint64_t) bad_blocks; /* their positions */
    struct image visible;
    struct image durable;
    struct list changes;
    entries visible_entries;
    entries durable_entries;
    size_t pending_name_count; /* its names in the disk's `name_changes` */
};

struct disk {
    struct sim_world *world;
    struct sim_disk_settings settings;
    struct sim_disk_counters counters;
    struct inode *root;
    struct list inodes;
    struct list name_changes;
};

/* Where a path leads. */
struct location {
    struct inode *directory; /* NULL for the root */
    char name[256];
    struct inode *inode; /* NULL when the name is free */
};

/* inode.c */
/* It has no reference yet. */
struct inode *inode_create(struct disk *disk, bool is_directory);
void inode_retain(struct inode *inode, bool is_user);
void inode_release(struct inode *inode, bool is_user);
/* Whatever refers to it. */
void inode_free(struct inode *inode);
/* The space that writing or allocating this range would add. */
uint64_t inode_missing_bytes(const struct inode *inode, uint64_t start, uint64_t end);
void inode_read(const struct inode *inode, uint64_t position, struct cursor *target, size_t size);
/* These two append changes that are in flight. */
void inode_write(struct inode *inode, uint64_t position, struct cursor *source, size_t size);
void inode_resize(struct inode *inode, enum change_kind kind, uint64_t size);
/* A write's bytes stay visible, and can never become durable. */
void change_lose(struct change *change);
/* Moves flushed changes into the durable form. */
void inode_fold(struct inode *inode);
void inode_lose_power(struct inode *inode);

/* names.c. Results are 0 or a negated errno value. A change stays in flight until names_complete
 * gets its `owner`. */
int names_locate(struct disk *disk, const char *path, struct location *location);
void names_create(struct location *location, bool is_directory, uint64_t owner);
int names_remove(const struct location *location, uint64_t owner);
int names_rename(const struct location *from, const struct location *to, uint64_t owner);
void names_list(const struct inode *directory, struct writer *names);
void names_complete(struct disk *disk, uint64_t owner);
void names_complete_all(struct disk *disk);
void names_sync(struct inode *directory, uint64_t submitted);
/* Makes the newest change durable, with those that it depends on. */
void names_flush_newest(struct disk *disk);
void names_lose_power(struct disk *disk);
void names_destroy(struct disk *disk);
void entries_clear(entries *list, bool is_visible);

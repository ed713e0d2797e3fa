/* The bytes of files, and which of them survive. */
#include "sim/machine/file_system.h"

enum {
    PAGE_BYTES = IO_BLOCK_SIZE,
    SECTOR_BYTES = 512,
};

struct page {
    size_t references;
    uint8_t bytes[PAGE_BYTES];
};

/* Stands for every block that is allocated and not yet written. It is never changed or counted. */
static struct page zero_page;

static struct page *page_retain(struct page *page)
{
    if (page != NULL && page != &zero_page)
        page->references++;
    return page;
}

static void page_release(struct page *page)
{
    if (page != NULL && page != &zero_page && --page->references == 0)
        memory_free(page);
}

static size_t pages_for(uint64_t size)
{
    return align_up(size, PAGE_BYTES) / PAGE_BYTES;
}

/* The end of the part of [position, end) that lies in the same unit as `position`. */
static uint64_t part_end(uint64_t position, uint64_t end, uint64_t unit)
{
    return MIN(end, align_down(position, unit) + unit);
}

static struct page *image_page(const struct image *image, size_t index)
{
    return index < image->pages.count ? image->pages.items[index] : NULL;
}

/* Takes over a reference to `page`. */
static void image_set_page(struct image *image, size_t index, struct page *page)
{
    while (image->pages.count <= index)
        VECTOR_PUSH(&image->pages, NULL);
    struct page *old = image->pages.items[index];
    image->page_count += (page != NULL) - (old != NULL);
    image->pages.items[index] = page;
    page_release(old);
}

/* Where to put the bytes from `start` to `end`, which lie in one page. */
static uint8_t *image_edit(struct image *image, uint64_t start, uint64_t end)
{
    struct page *page = image_page(image, start / PAGE_BYTES);
    if (page == NULL || page->references != 1) {
        const struct page *old = page != NULL ? page : &zero_page;
        page = memory_allocate(sizeof *page);
        page->references = 1;
        if (end - start < PAGE_BYTES)
            memcpy(page->bytes, old->bytes, PAGE_BYTES);
        image_set_page(image, start / PAGE_BYTES, page);
    }
    image->size = MAX(image->size, end);
    return page->bytes + start % PAGE_BYTES;
}

static void image_truncate(struct image *image, uint64_t size)
{
    for (; image->pages.count > pages_for(size); image->pages.count--)
        image_set_page(image, image->pages.count - 1, NULL);
    const uint64_t page_end = align_up(size, PAGE_BYTES);
    if (size < page_end && image_page(image, size / PAGE_BYTES) != NULL)
        memset(image_edit(image, size, page_end), 0, page_end - size);
    image->size = size;
}

static void image_free(struct image *image)
{
    image_truncate(image, 0);
    VECTOR_FREE(&image->pages);
}

static void apply_bytes(struct image *image, struct page *page, uint64_t start, uint64_t end)
{
    CHECK(page != NULL);
    if (end - start < PAGE_BYTES) {
        memcpy(image_edit(image, start, end), page->bytes + start % PAGE_BYTES, end - start);
        return;
    }
    image_set_page(image, start / PAGE_BYTES, page_retain(page));
    image->size = MAX(image->size, end);
}

static void apply(struct image *image, const struct change *change)
{
    switch (change->kind) {
    case CHANGE_WRITE:
        apply_bytes(image, change->page, change->start, change->end);
        return;
    case CHANGE_TRUNCATE:
        image_truncate(image, change->end);
        return;
    case CHANGE_ALLOCATE:
        for (size_t index = 0; index < pages_for(change->end); index++)
            if (image_page(image, index) == NULL)
                image_set_page(image, index, &zero_page);
        break;
    case CHANGE_GROW:
        break;
    }
    image->size = MAX(image->size, change->end);
}

static void recharge(struct inode *inode)
{
    const uint64_t bytes = inode->users > 0 ? inode->visible.page_count * PAGE_BYTES : 0;
    inode->disk->counters.used_bytes += bytes - inode->charged_bytes;
    inode->charged_bytes = bytes;
}

static void change_free(struct change *change)
{
    link_remove(&change->member);
    page_release(change->page);
    memory_free(change);
}

struct inode *inode_create(struct disk *disk, bool is_directory)
{
    struct inode *inode = NEW(struct inode);
    inode->disk = disk;
    inode->is_directory = is_directory;
    list_push(&disk->inodes, &inode->member);
    return inode;
}

void inode_free(struct inode *inode)
{
    LIST_FOR_EACH (change, &inode->changes, struct change, member)
        change_free(change);
    image_free(&inode->visible);
    image_free(&inode->durable);
    VECTOR_FREE(&inode->bad_blocks);
    link_remove(&inode->member);
    memory_free(inode);
}

void inode_retain(struct inode *inode, bool is_user)
{
    inode->references++;
    inode->users += is_user;
    recharge(inode);
}

void inode_release(struct inode *inode, bool is_user)
{
    inode->users -= is_user;
    recharge(inode);
    if (--inode->references > 0)
        return;
    entries_clear(&inode->visible_entries, true);
    entries_clear(&inode->durable_entries, false);
    inode_free(inode);
}

uint64_t inode_missing_bytes(const struct inode *inode, uint64_t start, uint64_t end)
{
    uint64_t missing = 0;
    for (size_t index = start / PAGE_BYTES; index < pages_for(end); index++)
        missing += image_page(&inode->visible, index) == NULL ? PAGE_BYTES : 0;
    return missing;
}

void inode_read(const struct inode *inode, uint64_t position, struct cursor *target, size_t size)
{
    for (const uint64_t end = position + size; position < end;) {
        const uint64_t next = part_end(position, end, PAGE_BYTES);
        const struct page *page = image_page(&inode->visible, position / PAGE_BYTES);
        page = page != NULL ? page : &zero_page;
        cursor_put(target, page->bytes + position % PAGE_BYTES, next - position);
        position = next;
    }
}

static struct change *add_change(struct inode *inode, enum change_kind kind, uint64_t start,
                                 uint64_t end)
{
    struct change *change = NEW(struct change);
    *change = (struct change){.kind = kind, .start = start, .end = end, .completed = IN_FLIGHT};
    list_push(&inode->changes, &change->member);
    return change;
}

static void mend_blocks(struct inode *inode, uint64_t start, uint64_t end)
{
    for (size_t number = inode->bad_blocks.count; number-- > 0;)
        if (inode->bad_blocks.items[number] >= start && inode->bad_blocks.items[number] < end)
            VECTOR_REMOVE(&inode->bad_blocks, number, 1);
}

void inode_write(struct inode *inode, uint64_t position, struct cursor *source, size_t size)
{
    mend_blocks(inode, position, position + size);
    for (const uint64_t end = position + size; position < end;) {
        const uint64_t next = part_end(position, end, PAGE_BYTES);
        cursor_take(source, image_edit(&inode->visible, position, next), next - position);
        struct change *change = add_change(inode, CHANGE_WRITE, position, next);
        change->page = page_retain(image_page(&inode->visible, position / PAGE_BYTES));
        position = next;
    }
    recharge(inode);
}

void inode_resize(struct inode *inode, enum change_kind kind, uint64_t size)
{
    if (kind == CHANGE_TRUNCATE)
        mend_blocks(inode, size, UINT64_MAX);
    apply(&inode->visible, add_change(inode, kind, 0, size));
    recharge(inode);
}

void change_lose(struct change *change)
{
    if (change->kind == CHANGE_WRITE && !change->flushed)
        change->kind = CHANGE_GROW;
}

void inode_fold(struct inode *inode)
{
    /* The bytes that the changes left in the list could overwrite. */
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    LIST_FOR_EACH (change, &inode->changes, struct change, member) {
        const bool is_first = change->member.previous == NULL;
        const bool commutes =
            change->kind != CHANGE_TRUNCATE && (change->end <= low || change->start >= high);
        if (change->flushed && (is_first || commutes)) {
            apply(&inode->durable, change);
            change_free(change);
        } else if (change->kind == CHANGE_TRUNCATE) {
            return;
        } else if (change->kind == CHANGE_WRITE) {
            low = MIN(low, change->start);
            high = MAX(high, change->end);
        }
    }
}

/* All of the sector suffers, also bytes that the write did not cover. */
static void garble_sector(struct inode *inode, uint64_t position, uint64_t end)
{
    const uint64_t start = align_down(position, SECTOR_BYTES);
    end = MIN(start + SECTOR_BYTES, MAX(end, inode->durable.size));
    uint8_t *bytes = image_edit(&inode->durable, start, end);
    for (size_t index = 0; index < end - start; index++)
        bytes[index] = (uint8_t)random_next(&inode->disk->world->random);
}

static bool percent_chance(struct sim_world *world, int64_t percent)
{
    return random_between(&world->random, 0, 99) < percent;
}

struct fate {
    int64_t landing_percent;
    uint32_t garbling_odds;
    bool size_lands; /* without the bytes, which then read as zeros */
};

static void land_sectors(struct inode *inode, const struct change *change, const struct fate *fate)
{
    struct sim_world *world = inode->disk->world;
    for (uint64_t position = change->start; position < change->end;) {
        const uint64_t next = part_end(position, change->end, SECTOR_BYTES);
        if (change->completed == IN_FLIGHT && chance(world, fate->garbling_odds))
            garble_sector(inode, position, next);
        else if (percent_chance(world, fate->landing_percent))
            apply_bytes(&inode->durable, change->page, position, next);
        position = next;
    }
    if (fate->size_lands)
        inode->durable.size = MAX(inode->durable.size, change->end);
}

void inode_lose_power(struct inode *inode)
{
    struct sim_world *world = inode->disk->world;
    /* A fair coin for each sector would almost never keep or lose a whole write. */
    struct fate fate;
    fate.landing_percent = DRAW(world, 0, 0, 10, 50, 90, 98, 100, 100);
    fate.garbling_odds = (uint32_t)DRAW(world, 0, 0, 4, 32);
    fate.size_lands = chance(world, 2);
    LIST_FOR_EACH (change, &inode->changes, struct change, member) {
        if (change->kind == CHANGE_WRITE && !change->flushed)
            land_sectors(inode, change, &fate);
        else if (change->flushed || chance(world, 2))
            apply(&inode->durable, change);
        change_free(change);
    }
    image_truncate(&inode->visible, 0);
    for (size_t index = 0; index < inode->durable.pages.count; index++)
        image_set_page(&inode->visible, index, page_retain(inode->durable.pages.items[index]));
    inode->visible.size = inode->durable.size;
    recharge(inode);
}

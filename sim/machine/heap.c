/* A process's memory and stacks, listed so that a crash can discard them.
 * Each block is a malloc of its own, so that ASan sees every overflow and use after free. */
#include <stdlib.h>
#include <sys/mman.h>

#include "sim/machine/internal.h"

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif

#define BLOCK_MAGIC UINT64_C(0x6b636f6c626d6973)

enum {
    JUNK = 0xa5,
    JUNK_SIZE_MAX = 2 * MIB,
    GUARD_SIZE = 64 * KIB, /* whole pages, whatever their size */
    BLOCKS_DESCRIBED = 8,
};

/* Lies just before the bytes handed out. */
struct block {
    struct link member;
    struct heap *heap;
    void *start;
    size_t size;
    uint64_t magic;
};

struct stack {
    struct link member;
    char *bottom;
    size_t size;
};

static void *allocate(struct allocator *self, size_t size, size_t alignment)
{
    struct heap *heap = CONTAINER_OF(self, struct heap, allocator);
    const size_t header_size = align_up(sizeof(struct block), alignment);
    void *start = NULL;
    if (size > 4 * GIB || posix_memalign(&start, alignment, header_size + size) != 0)
        sim_fail(heap->machine->world, "%s asked for a block of %zu bytes",
                 sim_machine_name(heap->machine), size);
    void *bytes = (char *)start + header_size;
    struct block *block = (struct block *)bytes - 1;
    *block = (struct block){.heap = heap, .start = start, .size = size, .magic = BLOCK_MAGIC};
    list_push(&heap->blocks, &block->member);
    heap->used += size;
    heap->peak = MAX(heap->peak, heap->used);
    return memset(bytes, JUNK, MIN(size, JUNK_SIZE_MAX));
}

static void free_block(struct block *block)
{
    link_remove(&block->member);
    block->heap->used -= block->size;
    free(block->start);
}

static void release(struct allocator *self, void *bytes)
{
    const struct sim_machine *machine = CONTAINER_OF(self, struct heap, allocator)->machine;
    struct block *block = (struct block *)bytes - 1;
    if (block->magic != BLOCK_MAGIC || block->heap->machine != machine)
        sim_fail(machine->world, "%s freed a block that is not its own", sim_machine_name(machine));
    *(volatile uint64_t *)&block->magic = 0;
    free_block(block);
}

static size_t used(struct allocator *self)
{
    return CONTAINER_OF(self, struct heap, allocator)->used;
}

void heap_init(struct heap *heap, struct sim_machine *machine, size_t budget)
{
    *heap = (struct heap){{allocate, release, used, budget}, machine};
}

void heap_discard(struct heap *heap)
{
    LIST_FOR_EACH (block, &heap->blocks, struct block, member)
        free_block(block);
}

void heap_describe(const struct heap *heap, struct writer *text)
{
    write_format(text, "%zu bytes in %zu blocks, the oldest of sizes", heap->used,
                 heap->blocks.count);
    size_t described = 0;
    LIST_FOR_EACH (block, &heap->blocks, struct block, member) {
        if (described++ == BLOCKS_DESCRIBED)
            break;
        write_format(text, " %zu", block->size);
    }
}

static struct stack *map_stack(const struct sim_world *world, size_t size)
{
    char *start = mmap(NULL, GUARD_SIZE + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + GUARD_SIZE, size, PROT_READ | PROT_WRITE) != 0)
        sim_fail(world, "there is no room for another fiber stack");
    struct stack *stack = NEW(struct stack);
    *stack = (struct stack){.bottom = start + GUARD_SIZE, .size = size};
    return stack;
}

void *stack_take(struct sim_machine *machine, size_t size)
{
    USE_HOST_MEMORY();
    struct stack *stack = LIST_LAST(&machine->world->spare_stacks, struct stack, member);
    if (stack == NULL || stack->size != size)
        stack = map_stack(machine->world, size);
    list_move_to_end(&machine->process->stacks, &stack->member);
    return stack->bottom;
}

static void make_spare(struct sim_world *world, struct stack *stack)
{
#if __has_feature(address_sanitizer)
    __asan_unpoison_memory_region(stack->bottom, stack->size);
#endif
    list_move_to_end(&world->spare_stacks, &stack->member);
}

void stack_return(struct sim_machine *machine, void *bottom, size_t size)
{
    LIST_FOR_EACH (stack, &machine->process->stacks, struct stack, member) {
        if (stack->bottom == bottom && stack->size == size) {
            make_spare(machine->world, stack);
            return;
        }
    }
    sim_fail(machine->world, "%s destroyed a stack that it does not have",
             sim_machine_name(machine));
}

void stacks_discard(struct sim_machine *machine)
{
    LIST_FOR_EACH (stack, &machine->process->stacks, struct stack, member)
        make_spare(machine->world, stack);
}

void stacks_unmap_spares(struct sim_world *world)
{
    LIST_FOR_EACH (stack, &world->spare_stacks, struct stack, member) {
        link_remove(&stack->member);
        CHECK(munmap(stack->bottom - GUARD_SIZE, GUARD_SIZE + stack->size) == 0);
        memory_free(stack);
    }
}

#include "src/io/heap.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/random.h"
#include "src/base/testing.h"

static void *take(struct heap *heap, size_t size, size_t alignment)
{
    return heap->allocator.allocate(&heap->allocator, size, alignment);
}

static void give(struct heap *heap, void *block)
{
    heap->allocator.release(&heap->allocator, block);
}

static size_t used(struct heap *heap)
{
    return heap->allocator.used(&heap->allocator);
}

static bool is_resident(const void *block)
{
    unsigned char resident = 0;
    void *page = (void *)align_down((uintptr_t)block, (size_t)getpagesize());
    return mincore(page, 1, &resident) == 0 && (resident & 1) != 0;
}

TEST(blocks_of_any_size_are_aligned_and_keep_their_bytes)
{
    struct heap heap;
    heap_init(&heap, HEAP_POOLED, 16 * MIB);
    struct {
        uint8_t *bytes;
        size_t size;
    } held[251] = {0};
    struct random random = {0};
    for (int step = 0; step < 20000; step++) {
        const size_t slot = random_next(&random) % ARRAY_COUNT(held);
        if (held[slot].bytes != NULL) {
            for (size_t at = held[slot].size; at > 0; at -= MIN(at, 509))
                assert_int_equal(held[slot].bytes[at - 1], slot);
            give(&heap, held[slot].bytes);
        }
        const size_t size =
            step % 5000 == 0 ? 20 * MIB : random_next(&random) % (2U << random_next(&random) % 18);
        const size_t alignment = 16U << (step % 2 == 0 ? 0 : random_next(&random) % 9);
        const size_t before = used(&heap);
        held[slot].bytes = memset(take(&heap, size, alignment), (int)slot, size);
        held[slot].size = size;
        assert_int_equal((uintptr_t)held[slot].bytes % alignment, 0);
        assert_in_range(used(&heap) - before, size, align_up(size + 1, alignment) * 5 / 4);
    }
    for (size_t slot = 0; slot < ARRAY_COUNT(held); slot++)
        give(&heap, held[slot].bytes);
    assert_int_equal(used(&heap), 0);
    heap_destroy(&heap);
    for (size_t size_class = 0; size_class < PAGE_CLASS_COUNT; size_class++)
        assert_true(list_is_empty(&heap.pages.spans_with_room[size_class]));
}

TEST(whole_pages_lie_side_by_side_and_are_reused_while_resident)
{
    struct heap heap;
    heap_init(&heap, HEAP_POOLED, 64 * MIB);
    for (size_t size = 4 * KIB; size <= MIB; size += size < 128 * KIB ? 4 * KIB : size) {
        char *first = memset(take(&heap, size, 4096), 1, size);
        char *second = take(&heap, size, 4096);
        assert_ptr_equal(second, first + size);
        assert_int_equal(used(&heap), 2 * size);
        give(&heap, first);
        assert_ptr_equal(take(&heap, size, 4096), first);
        assert_int_equal(first[size - 1], 1);
        give(&heap, first);
        give(&heap, second);
    }
    heap_destroy(&heap);
}

TEST(free_memory_goes_back_to_the_system)
{
    struct heap heap;
    heap_init(&heap, HEAP_POOLED, 32 * MIB);
    char *blocks[40];
    for (size_t index = 0; index < ARRAY_COUNT(blocks); index++)
        blocks[index] = memset(take(&heap, MIB, 16), 1, MIB);
    for (size_t index = 1; index < ARRAY_COUNT(blocks); index++)
        give(&heap, blocks[index]);
    assert_int_equal(heap.pages.warm_bytes, 16 * MIB);
    assert_false(is_resident(blocks[1]));
    assert_true(is_resident(blocks[25]));

    for (int64_t now = 0; now != TIME_NEVER;)
        now = heap_maintain(&heap, now);
    assert_true(heap.pages.warm_bytes <= 8 * MIB);
    assert_false(is_resident(blocks[25]));
    assert_int_equal(blocks[0][MIB - 1], 1);
    give(&heap, blocks[0]);
    heap_destroy(&heap);
}

TEST(slabs_that_are_nearly_empty_leave_less_room_for_free_memory)
{
    struct heap heap;
    heap_init(&heap, HEAP_POOLED, 64 * MIB);
    static void *small[48 * KIB];
    void *large[32];
    for (size_t index = 0; index < ARRAY_COUNT(small); index++)
        small[index] = take(&heap, KIB, 16);
    for (size_t index = 0; index < ARRAY_COUNT(large); index++)
        large[index] = take(&heap, MIB, 16);
    for (size_t index = 0; index < ARRAY_COUNT(small); index++)
        if (index % 32 != 0)
            give(&heap, small[index]);
    for (size_t index = 0; index < ARRAY_COUNT(large); index++)
        give(&heap, large[index]);
    assert_true(used(&heap) < 2 * MIB);
    assert_int_equal(heap.pages.warm_bytes, 15 * MIB);
    for (size_t index = 0; index < ARRAY_COUNT(small); index += 32)
        give(&heap, small[index]);
    assert_int_equal(heap.pages.taken_bytes, 0);
    heap_destroy(&heap);
}

enum {
    HANDED_OVER = 20000
};

struct handover {
    struct heap heap;
    _Atomic(void *) blocks[HANDED_OVER];
};

static void *release_handed_blocks(void *argument)
{
    struct handover *handover = argument;
    for (size_t index = 0; index < HANDED_OVER; index++) {
        while (atomic_load(&handover->blocks[index]) == NULL)
            sched_yield();
        give(&handover->heap, atomic_exchange(&handover->blocks[index], NULL));
    }
    return NULL;
}

TEST(another_thread_credits_the_owner)
{
    static struct handover handover;
    for (enum heap_mode mode = HEAP_POOLED; mode <= HEAP_PASS_THROUGH; mode++) {
        struct heap owner;
        heap_init(&owner, mode, 64 * MIB);
        heap_init(&handover.heap, mode, 64 * MIB);
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, release_handed_blocks, &handover), 0);
        for (size_t index = 0; index < HANDED_OVER; index++) {
            const size_t size = index % 7 == 0 ? 8192 : index % 500;
            atomic_store(&handover.blocks[index], memset(take(&owner, size, 16), 1, size));
        }
        pthread_join(thread, NULL);
        assert_int_equal(used(&owner), 0);
        assert_int_equal(used(&handover.heap), 0);
        heap_destroy(&owner);
        for (size_t size_class = 0; size_class < SMALL_CLASS_COUNT; size_class++)
            assert_true(list_is_empty(&owner.slabs_with_room[size_class]));
    }
}

RUN_TESTS(cmocka_unit_test(blocks_of_any_size_are_aligned_and_keep_their_bytes),
          cmocka_unit_test(whole_pages_lie_side_by_side_and_are_reused_while_resident),
          cmocka_unit_test(free_memory_goes_back_to_the_system),
          cmocka_unit_test(slabs_that_are_nearly_empty_leave_less_room_for_free_memory),
          cmocka_unit_test(another_thread_credits_the_owner))

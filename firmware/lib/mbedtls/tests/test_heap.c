#include <string.h>

#include "lib/mbedtls/enclave/heap.h"
#include "unit.h"

static struct heap heap;

TEST(blocks_are_zeroed_aligned_and_apart_whatever_the_order)
{
    struct {
        uint8_t *memory;
        size_t bytes;
    } held[48] = {0};
    for (int step = 0; step < 20000; step++) {
        uint8_t slot = (uint8_t)random_below(48);
        if (held[slot].memory)
            assert_true(is_all(held[slot].memory, slot + 1, held[slot].bytes));
        heap_give(&heap, held[slot].memory);
        size_t bytes = held[slot].bytes = random_below(random_below(32) ? 200 : 3000);
        uint8_t *memory = held[slot].memory = heap_take(&heap, bytes);
        assert_non_null(memory);
        assert_int_equal((uintptr_t)memory % HEAP_STEP_BYTES, 0);
        assert_true(memory > heap.pool && memory + bytes <= heap.pool + HEAP_BYTES);
        assert_true(is_all(memory, 0, bytes));
        memset(memory, slot + 1, bytes);
    }
}

TEST(a_full_heap_refuses_and_then_reuses)
{
    assert_null(heap_take(&heap, SIZE_MAX));
    assert_null(heap_take(&heap, HEAP_BYTES));
    void *all = heap_take(&heap, HEAP_BYTES - HEAP_STEP_BYTES);
    assert_non_null(all);
    assert_null(heap_take(&heap, 1));
    heap_give(&heap, all);
    assert_ptr_equal(heap_take(&heap, HEAP_BYTES / 2), all);
}

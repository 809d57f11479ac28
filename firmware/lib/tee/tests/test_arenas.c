#include <stdlib.h>
#include <string.h>

#include "lib/tee/heap.h"
#include "unit.h"

enum { ARENA_BYTES = 16384, ARENAS = 3, SLOTS = 64, MARK = 0xe0 };

TEST(blocks_are_zeroed_and_apart_and_join_again_with_nothing_left_in_them)
{
    struct arenas heap = {0};
    struct {
        uint8_t *memory;
        size_t bytes;
    } held[SLOTS] = {0};
    for (int count = 0; count < ARENAS; count++)
        arenas_add(&heap, calloc(1, ARENA_BYTES), ARENA_BYTES);
    unsigned refused = 0;
    for (int step = 0; step < 50000 + SLOTS; step++) {
        size_t slot = step < 50000 ? random_below(SLOTS) : (size_t)step - 50000;
        uint8_t mark = MARK | slot % 16, *memory = held[slot].memory;
        if (memory) {
            assert_true(is_all(memory, mark, held[slot].bytes));
            arenas_give(&heap, memory);
            assert_int_equal(arenas_room(memory), 0);
        }
        size_t bytes = held[slot].bytes = random_below(random_below(8) ? 300 : 9000);
        memory = held[slot].memory = step < 50000 ? arenas_take(&heap, bytes) : NULL;
        refused += !memory;
        if (memory) {
            assert_int_equal((uintptr_t)memory % ARENA_ALIGN, 0);
            assert_true(arenas_room(memory) >= bytes && is_all(memory, 0, arenas_room(memory)));
            memset(memory, mark, bytes);
        }
    }
    assert_in_range(refused, SLOTS + 1, 5000);
    size_t bytes;
    for (int count = 0; count < ARENAS; count++) {
        uint8_t *arena = arenas_remove(&heap, &bytes);
        assert_non_null(arena);
        assert_int_equal(bytes, ARENA_BYTES);
        assert_true(is_all(arena + 16, 0, ARENA_BYTES - 32));
        free(arena);
    }
    assert_null(arenas_remove(&heap, &bytes));
}

TEST(an_arena_holds_one_block_of_its_size_less_the_overhead)
{
    static _Alignas(ARENA_ALIGN) uint8_t arena[ARENA_BYTES];
    struct arenas heap = {0};
    size_t bytes;
    arenas_add(&heap, NULL, 0);
    assert_null(arenas_take(&heap, 0));
    arenas_add(&heap, arena, sizeof arena);
    assert_null(arenas_take(&heap, SIZE_MAX));
    assert_null(arenas_take(&heap, ARENA_BYTES));
    assert_non_null(arenas_take(&heap, ARENA_BYTES - ARENA_OVERHEAD_BYTES));
    assert_null(arenas_take(&heap, 0));
    assert_null(arenas_remove(&heap, &bytes));
}

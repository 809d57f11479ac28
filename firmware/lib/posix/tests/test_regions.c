#include "lib/posix/regions.h"

#include "unit.h"

enum { SPAN = 48 };

static struct regions map;

static void assert_matches(const unsigned model[SPAN])
{
    unsigned painted[SPAN] = {0};
    for (unsigned i = 0; i < map.count; i++) {
        const struct region *region = &map.list[i];
        assert_true(region->start < region->end && region->end <= SPAN && region->flags);
        if (i)
            assert_true(region[-1].end < region->start ||
                        (region[-1].end == region->start && region[-1].flags != region->flags));
        for (uint64_t at = region->start; at < region->end; at++)
            painted[at] = region->flags;
    }
    assert_memory_equal(painted, model, sizeof painted);
}

static bool all_have(const unsigned model[SPAN], uint64_t start, uint64_t end, unsigned flags)
{
    for (; start < end; start++)
        if (flags ? (model[start] & flags) != flags : model[start])
            return false;
    return true;
}

static uint64_t highest_gap(const unsigned model[SPAN], uint64_t low, uint64_t high, uint64_t bytes)
{
    for (uint64_t end = high; end >= low + bytes; end--)
        if (all_have(model, end - bytes, end, 0))
            return end - bytes;
    return 0;
}

TEST(regions_agree_with_a_flag_for_each_address)
{
    unsigned model[SPAN] = {0};
    for (unsigned round = 0; round < 50000; round++) {
        uint64_t start = random_below(SPAN), end = start + 1 + random_below(SPAN - start) % 9;
        unsigned flags = (unsigned)random_below(4), wanted = 1 + (unsigned)random_below(3);
        assert_int_equal(regions_cover(&map, start, end, wanted),
                         all_have(model, start, end, wanted));
        assert_int_equal(regions_vacant(&map, start, end), all_have(model, start, end, 0));
        uint64_t low = 1 + random_below(SPAN), high = random_below(SPAN + 1);
        assert_int_equal(regions_gap(&map, low, high, wanted),
                         highest_gap(model, low, high, wanted));
        const struct region *next = regions_from(&map, start);
        assert_int_equal(!next, all_have(model, start, SPAN, 0));
        assert_true(!next || (next->end > start && all_have(model, start, next->start, 0)));

        unsigned count = map.count;
        assert_true(regions_set(&map, start, end, flags));
        assert_true(map.count <= count + 2);
        for (uint64_t at = start; at < end; at++)
            model[at] = flags;
        assert_matches(model);
    }
}

TEST(a_full_map_refuses_a_split_unchanged_and_still_merges)
{
    static struct regions before;
    for (uint64_t i = 0; i < MAX_REGIONS; i++)
        assert_true(regions_set(&map, 4 * i, 4 * i + 3, 1));
    before = map;
    assert_false(regions_set(&map, 1, 2, 0));
    assert_false(regions_set(&map, 0, 1, 2));
    assert_false(regions_set(&map, 3, 4, 2));
    assert_memory_equal(&map, &before, sizeof map);
    assert_true(regions_set(&map, 0, 3, 2));
    assert_true(regions_set(&map, 7, 8, 1));
    assert_int_equal(map.count, MAX_REGIONS - 1);
}

#include "kernel/core/share.h"

#include "fixture.h"

static int share_extents(const struct bh_extent *extents, uint64_t count)
{
    return CALL(linux_task, SHARE, put(linux_task, extents, count * sizeof *extents), count);
}

TEST(linux_can_share_only_its_own_pages)
{
    boot();
    uint32_t before = used_pages(LINUX);
    const struct bh_extent refused[] = {
        {board->pool_address, 1},     {linux_page(0) - PAGE_BYTES, 2},
        {linux_page(LINUX_PAGES), 1}, {linux_page(1), LINUX_PAGES},
        {linux_page(1) + 8, 1},       {linux_page(1), 0},
        {linux_page(1), BIT(52) + 1}, {-PAGE_BYTES, 2},
    };
    for (size_t i = 0; i < ARRAY_COUNT(refused); i++)
        assert_int_equal(share_extents((struct bh_extent[]){{linux_page(2), 1}, refused[i]}, 2),
                         BH_E_ADDRESS);
    assert_int_equal(used_pages(LINUX), before);
    assert_true(share_pages(0, LINUX_PAGES) >= 0);
}

TEST(the_list_of_extents_is_bounded_and_in_linuxs_memory)
{
    boot();
    assert_int_equal(CALL(linux_task, SHARE, linux_page(0), 0), BH_E_INVALID);
    assert_int_equal(CALL(linux_task, SHARE, linux_page(0), BH_MAX_EXTENTS + 1), BH_E_INVALID);
    assert_int_equal(CALL(linux_task, SHARE, board->pool_address, 1), BH_E_ADDRESS);
    assert_int_equal(CALL(linux_task, SHARE, linux_page(LINUX_PAGES) - 8, 1), BH_E_ADDRESS);
}

TEST(a_share_is_a_private_copy_of_its_extents)
{
    boot();
    int number = share_extents((struct bh_extent[]){{linux_page(30), 2}, {linux_page(10), 1}}, 2);
    memset(arch_virtual(linux_page(0)), 0xff, PAGE_BYTES);
    const struct share *share = share_hold(number);
    assert_int_equal(share->pages, 3);
    assert_ptr_equal(share_at(share, 2 * PAGE_BYTES - 1), linux_page(32) - 1);
    assert_ptr_equal(share_at(share, 2 * PAGE_BYTES + 5), linux_page(10) + 5);
}

TEST(a_share_cannot_be_withdrawn_while_it_is_held)
{
    boot();
    int number = share_pages(10, 1);
    struct share *share = share_hold(number);
    assert_int_equal(CALL(linux_task, UNSHARE, number), BH_E_BUSY);
    share_release(share);
    assert_int_equal(CALL(linux_task, UNSHARE, number), BH_OK);
    assert_int_equal(CALL(linux_task, UNSHARE, number), BH_E_INVALID);
    assert_int_equal(CALL(linux_task, UNSHARE, number + 1), BH_E_INVALID);
    assert_int_equal(share_pages(11, 1), number);
}

TEST(shares_drain_only_linuxs_quota)
{
    boot();
    uint32_t before[] = {used_pages(SAFETY), used_pages(MISSION), used_pages(LINUX)};
    struct bh_extent extents[BH_MAX_EXTENTS];
    for (size_t i = 0; i < BH_MAX_EXTENTS; i++)
        extents[i] = (struct bh_extent){linux_page(1), 1};
    int last = 0, result;
    while ((result = share_extents(extents, 1 + random_below(BH_MAX_EXTENTS))) >= 0)
        last = result;
    assert_int_equal(result, BH_E_QUOTA);
    assert_int_equal(used_pages(LINUX), table->partitions[LINUX].quota_pages);
    assert_int_equal(used_pages(SAFETY), before[SAFETY]);
    assert_int_equal(used_pages(MISSION), before[MISSION]);

    /* Linux keeps, and pays for, a page of the table for each 256 numbers that it ever used. */
    uint32_t more_sheets = (uint32_t)last / 256;
    for (; last > image_share; last--)
        assert_int_equal(CALL(linux_task, UNSHARE, last), BH_OK);
    assert_int_equal(used_pages(LINUX), before[LINUX] + more_sheets);
}

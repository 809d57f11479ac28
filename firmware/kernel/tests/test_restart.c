#include "fixture.h"
#include "kernel/core/restart.h"
#include "kernel/core/share.h"

enum { PART_PAGE = 30 };

static void boot_restartable(void)
{
    table->linux_restarts = 1;
    table->linux_parts[1].offset = table->programs[PILOT].image_offset;
    table->linux_parts[1].bytes = IMAGE_BYTES;
    boot();
    for (unsigned part = 0; part < BH_LINUX_PARTS; part++)
        table->linux_parts[part].address = linux_page(PART_PAGE);
}

TEST(a_restart_frees_all_that_linux_held_and_restores_its_memory)
{
    boot_restartable();
    uint32_t with_one_share = used_pages(LINUX);
    int pose =
        CALL(linux_task, TOPIC_OPEN, put_name(linux_task, "pose"), BH_SUBSCRIBER, linux_page(20));
    assert_int_equal(CALL(linux_task, TOPIC_ATTACH, pose, image_share), BH_OK);
    while (share_pages(1, 1) >= 0)
        ;
    assert_int_equal(CALL(linux_task, UNSHARE, 300), BH_OK);

    assert_true(restart_begin(linux_task));
    assert_ptr_equal(running(), linux_task);
    assert_int_equal(host.linux_boots, 1);
    assert_memory_equal(view(linux_task, linux_page(PART_PAGE)),
                        (uint8_t *)table + table->linux_parts[1].offset, IMAGE_BYTES);
    assert_int_equal(CALL(linux_task, CLOSE, pose), BH_E_INVALID);
    assert_int_equal(share_pages(1, SHARED_PAGES), 0);
    assert_int_equal(used_pages(LINUX), with_one_share);
    assert_false(restart_begin(linux_task));
}

TEST(a_restart_waits_for_higher_partitions_and_for_linuxs_loader)
{
    boot_restartable();
    struct task *logger = start(LOGGER), *loader = linux_begins_load();
    assert_true(restart_begin(linux_task));
    assert_ptr_equal(running(), logger);
    end(logger, 0);
    assert_ptr_equal(running(), loader);
    assert_int_equal(host.linux_boots, 0);
    CALL(loader, EXIT, BH_OK);
    assert_ptr_equal(running(), linux_task);
    assert_int_equal(host.linux_boots, 1);
}

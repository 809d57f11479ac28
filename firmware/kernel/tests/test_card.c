#include "fixture.h"
#include "pte.h"

static struct host_port *const line = &host.ports[CARD];

static int open_card(struct task *task)
{
    return CALL(task, DEVICE_OPEN, put_name(task, "card"));
}

static void boot_with_card(unsigned owner)
{
    table->partitions[owner].devices |= BIT(CARD);
    boot();
}

static struct task *start_with_registers(unsigned program)
{
    struct task *task = start(program);
    assert_int_equal(open_card(task), 0);
    assert_int_equal(CALL(task, DEVICE_CONTROL, 0, BH_CARD_MAP), CARD_START / PAGE_BYTES);
    return task;
}

TEST(only_its_owner_opens_a_card)
{
    boot_with_card(SAFETY);
    assert_int_equal(open_card(start(PILOT)), 0);
    assert_int_equal(open_card(start(SURVEY)), BH_E_DENIED);
    assert_int_equal(open_card(linux_task), BH_E_DENIED);
}

TEST(a_share_of_a_card_is_no_right_to_it)
{
    table->partitions[MISSION].shares[CARD] = (struct bh_device_share){1000, 1000};
    boot_with_card(SAFETY);
    struct task *survey = start(SURVEY);
    int handle = open_card(survey);
    for (unsigned request = BH_CARD_MAP; request <= BH_CARD_IS_MASKED; request++)
        assert_int_equal(CALL(survey, DEVICE_CONTROL, handle, request), BH_E_INVALID);
}

TEST(a_card_and_a_serial_device_refuse_each_others_calls)
{
    boot_with_card(SAFETY);
    struct task *pilot = start(PILOT);
    int card = open_card(pilot), serial = CALL(pilot, DEVICE_OPEN, put_name(pilot, "autopilot"));
    assert_int_equal(CALL(pilot, DEVICE_PUSH, card, SCRATCH, 8), BH_E_INVALID);
    assert_int_equal(CALL(pilot, DEVICE_POP, card, SCRATCH, 8), BH_E_INVALID);
    for (unsigned request = 0; request <= BH_DEVICE_RELEASE + 1; request++) {
        bool is_serial = request < BH_CARD_MAP || request == BH_DEVICE_GET_BAUD;
        assert_int_equal(CALL(pilot, DEVICE_CONTROL, is_serial ? card : serial, request, 1),
                         BH_E_INVALID);
    }
}

TEST(a_card_shows_one_page_of_device_memory)
{
    boot_with_card(SAFETY);
    struct task *pilot = start_with_registers(PILOT);
    uint64_t entry = translation(pilot, CARD_START);
    uint64_t due = PTE_VALID | PTE_AP_EL0 | PTE_ATTR_DEVICE | PTE_UXN | PTE_PXN | PTE_NG;
    assert_int_equal(pte_address(entry), CARD_PAGE);
    assert_int_equal(entry & (due | PTE_AP_READ_ONLY), due);
    for (uint64_t at = PAGE_BYTES; at <= BH_CARD_STRIDE_BYTES; at += PAGE_BYTES)
        assert_false(pte_valid(translation(pilot, CARD_START + at)));
    assert_int_equal(CALL(pilot, DEVICE_CONTROL, 0, BH_CARD_MAP), BH_E_ADDRESS);
    assert_false(pte_valid(translation(start(LOGGER), CARD_START)));
}

TEST(no_call_takes_an_address_in_a_card)
{
    boot_with_card(SAFETY);
    struct task *pilot = start_with_registers(PILOT);
    uint64_t entry = translation(pilot, CARD_START);
    int serial = CALL(pilot, DEVICE_OPEN, put_name(pilot, "autopilot"));
    host.ports[AUTOPILOT].arrived = 8;
    assert_int_equal(CALL(pilot, MAP, CARD_START - PAGE_BYTES, READ_WRITE), BH_OK);
    int results[] = {
        CALL(pilot, LOG, CARD_START, 8),
        CALL(pilot, LOG, CARD_START - 4, 8),
        CALL(pilot, DEVICE_POP, serial, CARD_START, 8),
        CALL(pilot, FUTEX_WAIT, CARD_START, 0, NEVER),
        CALL(pilot, SET_HANDLER, BH_PROGRAM_START, CARD_START),
        CALL(pilot, PROTECT, CARD_START, BH_READ | BH_EXECUTE),
        CALL(pilot, MOVE, CARD_START, SCRATCH + PAGE_BYTES),
        CALL(pilot, MOVE, SCRATCH, CARD_START + PAGE_BYTES),
        CALL(pilot, MAP, CARD_START + PAGE_BYTES, READ_WRITE),
        CALL(pilot, UNMAP, CARD_START),
    };
    for (size_t i = 0; i < ARRAY_COUNT(results); i++)
        assert_int_equal(results[i], BH_E_ADDRESS);
    assert_int_equal(translation(pilot, CARD_START), entry);
}

TEST(a_card_is_not_mapped_over_pages_or_beyond_the_quota)
{
    boot_with_card(SAFETY);
    struct task *pilot = start(PILOT), *logger = start(LOGGER);
    assert_int_equal(open_card(pilot) + open_card(logger), 0);
    assert_int_equal(CALL(pilot, MAP, CARD_START + PAGE_BYTES, READ_WRITE), BH_OK);
    assert_int_equal(CALL(pilot, DEVICE_CONTROL, 0, BH_CARD_MAP), BH_E_ADDRESS);
    leave_pages(SAFETY, 0);
    assert_int_equal(CALL(logger, DEVICE_CONTROL, 0, BH_CARD_MAP), BH_E_QUOTA);
}

TEST(a_card_interrupts_once_for_each_request)
{
    boot_with_card(SAFETY);
    struct task *logger = start_with_registers(LOGGER);
    assert_false(line->wants_readable);
    for (unsigned round = 0; round < 3; round++) {
        assert_int_equal(CALL(logger, DEVICE_PENDING, 0), 1);
        line->arrived = 0;
        assert_int_equal(CALL(logger, DEVICE_CONTROL, 0, BH_CARD_UNMASK), BH_OK);
        assert_int_equal(CALL(logger, DEVICE_PENDING, 0), 0);
        while (CALL(logger, WAIT, 0, 1, NEVER) == BH_OK)
            continue;
        assert_ptr_equal(running(), linux_task);
        line->arrived = 1;
        assert_ptr_equal(running(), logger);
        assert_false(line->wants_readable);
    }
}

TEST(a_card_stays_masked_until_its_owner_has_had_a_turn)
{
    boot_with_card(MISSION);
    struct task *survey = start_with_registers(SURVEY), *logger = start(LOGGER);
    CALL(survey, DEVICE_CONTROL, 0, BH_CARD_UNMASK);
    line->arrived = 1;
    assert_ptr_equal(running(), logger);
    CALL(survey, DEVICE_CONTROL, 0, BH_CARD_UNMASK); /* as if from another core */
    assert_false(line->wants_readable);
    assert_int_equal(CALL(survey, DEVICE_PENDING, 0), 0);
    run_until_running(survey);
    assert_int_equal(CALL(survey, DEVICE_PENDING, 0), 1);
}

TEST(a_card_serves_the_successor_of_an_enclave_that_crashed)
{
    boot_with_card(SAFETY);
    uint32_t before = used_pages(SAFETY);
    for (unsigned life = 0; life < 4; life++) {
        struct task *logger = start_with_registers(LOGGER);
        assert_int_equal(pte_address(translation(logger, CARD_START)), CARD_PAGE);
        CALL(logger, DEVICE_CONTROL, 0, BH_CARD_UNMASK);
        line->arrived = life % 2; /* Every other one dies with its interrupt unmasked. */
        running();
        assert_int_equal(CALL(logger, DEVICE_PENDING, 0), life % 2);
        line->arrived = 0;
        end(logger, BH_E_FAULT);
        assert_int_equal(used_pages(SAFETY), before);
    }
}

TEST(linux_hears_of_its_card_by_the_doorbell)
{
    boot_with_card(LINUX);
    int handle = open_card(linux_task);
    assert_int_equal(CALL(linux_task, DEVICE_CONTROL, handle, BH_CARD_MAP), CARD_PAGE / PAGE_BYTES);
    CALL(linux_task, DEVICE_CONTROL, handle, BH_CARD_UNMASK);
    linux_sleeps();
    assert_null(running());
    line->arrived = 1;
    assert_ptr_equal(running(), linux_task);
    assert_int_equal(host.doorbells, 1);
}

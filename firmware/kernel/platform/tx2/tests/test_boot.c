#include "chip.h"
#include "kernel/platform/tx2/board.h"
#include "kernel/platform/tx2/boot/calls.h"
#include "kernel/platform/tx2/boot/parameters.h"
#include "kernel/platform/tx2/mce.h"
#include "unit.h"

#define MIB BIT(20)

/* The addresses are those in a TX2's boot log. */
static struct loaded_image system_image = {.address = 0x85311800, .bytes = 2 * MIB};
static struct entry_point cboot = {.pc = 0x96000000, .pstate = 0x3c9};
static struct image_parameters images = {.system = &system_image, .next_loader = &cboot};
static struct chip_parameters carve_out = {6 * MIB, 0x276000000};

#define assert_refused_with(place, value)                                                          \
    do {                                                                                           \
        __typeof__(place) sound = (place);                                                         \
        (place) = (value);                                                                         \
        assert_non_null(parameters_problem(&images, &carve_out));                                  \
        (place) = sound;                                                                           \
        assert_null(parameters_problem(&images, &carve_out));                                      \
    } while (0)

static void assert_mce_was_asked(unsigned index, uint32_t code, uint32_t argument)
{
    assert_int_equal(chip.mce[index].code, code);
    assert_int_equal(chip.mce[index].words[0], argument);
}

TEST(the_parameters_are_laid_out_as_mb2_writes_them)
{
    assert_int_equal(offsetof(struct image_parameters, system), 0x18);
    assert_int_equal(offsetof(struct image_parameters, next_loader), 0x20);
    assert_int_equal(offsetof(struct loaded_image, bytes), 0x10);
    assert_int_equal(offsetof(struct entry_point, pstate), 0x10);
    assert_int_equal(offsetof(struct entry_point, arguments), 0x18);
}

TEST(missing_parameters_are_refused)
{
    assert_non_null(parameters_problem(NULL, &carve_out));
    assert_non_null(parameters_problem(&images, NULL));
    assert_refused_with(images.system, NULL);
    assert_refused_with(images.next_loader, NULL);
}

TEST(the_carve_out_must_hold_all_of_the_secure_memory)
{
    assert_refused_with(carve_out.carve_out_bytes, 5 * MIB);
    assert_refused_with(carve_out.carve_out_bytes, 6 * MIB + BH_PAGE_BYTES);
    assert_refused_with(carve_out.carve_out_bytes, -MIB);
    assert_refused_with(carve_out.carve_out_address, BOARD_FLASH + MIB);
    assert_refused_with(carve_out.carve_out_address, BOARD_FLASH - MIB);
    assert_refused_with(carve_out.carve_out_address, 0x176000000);
    carve_out = (struct chip_parameters){8 * MIB, BOARD_FLASH - MIB};
    assert_null(parameters_problem(&images, &carve_out));
}

TEST(a_system_that_cannot_be_copied_whole_is_refused)
{
    assert_refused_with(system_image.bytes, 0);
    assert_refused_with(system_image.bytes, BOARD_FLASH_BYTES + 16);
    assert_refused_with(system_image.bytes, 4100);
    assert_refused_with(system_image.address, 0x85311804);
    assert_refused_with(system_image.address, 0);
}

TEST(the_next_loader_never_gets_el3_or_secure_memory)
{
    assert_refused_with(cboot.pstate, 0x3cd);
    assert_refused_with(cboot.pstate, 0x1d3);
    assert_refused_with(cboot.pc, BOARD_KERNEL);
    assert_refused_with(cboot.pc, BOARD_MONITOR);
}

TEST(the_carve_out_is_set_and_passed_on_to_the_cores)
{
    assert_true(carve_out_protect(&carve_out));
    assert_true(chip.carve_out_high == 2 && chip.carve_out_low == 0x76000000);
    assert_int_equal(chip.carve_out_mib, 6);
    assert_mce_was_asked(0, 85, 34);
}

TEST(a_carve_out_that_is_locked_elsewhere_is_noticed)
{
    assert_true(carve_out_protect(&carve_out));
    chip.carve_out_is_locked = true;
    assert_true(carve_out_protect(&carve_out));
    uint32_t *words[] = {&chip.carve_out_low, &chip.carve_out_high, &chip.carve_out_mib};
    for (size_t index = 0; index < ARRAY_COUNT(words); index++) {
        *words[index] ^= MIB | 1;
        assert_false(carve_out_protect(&carve_out));
        *words[index] ^= MIB | 1;
    }
}

TEST(the_loaders_get_their_three_cache_calls_in_either_width)
{
    assert_int_equal(calls_answer(0x82ffff0b), 0);
    assert_int_equal(calls_answer(0xc2ffff0e), 0);
    assert_int_equal(calls_answer(0x82ffff0f), 0);
    assert_mce_was_asked(0, 89, 0);
    assert_mce_was_asked(1, 88, 0);
    assert_mce_was_asked(2, 96, 0);
}

TEST(the_loaders_may_power_off_and_reset)
{
    calls_answer(0x84000008);
    calls_answer(0x84000009);
    assert_mce_was_asked(0, 90, 0);
    assert_mce_was_asked(1, 90, 1);
}

TEST(no_other_call_reaches_the_mce)
{
    for (uint32_t function = 0x82ffff00; function < 0x82ffff0b; function++)
        assert_int_equal(calls_answer(function), -1);
    assert_int_equal(calls_answer(0xc2ffff12), -1);
    assert_int_equal(calls_answer(0xc4000003), -1);
    assert_int_equal(calls_answer(0xc4000008), -1);
    assert_int_equal(calls_answer(0xc4000009), -1);
    assert_int_equal(chip.mce_count, 0);
}

TEST(a_core_is_started_by_its_number_on_the_chip_through_the_callers_window)
{
    assert_true(mce_start_core(3));
    assert_mce_was_asked(0, 4, 7);
    assert_int_equal(chip.mce_window, 0);
    chip.core = 2;
    mce_power_off();
    assert_int_equal(chip.mce_window, 2);
}

TEST(a_silent_mce_is_given_up_on)
{
    chip.mce_is_dead = true;
    assert_false(mce_start_core(1));
    assert_false(carve_out_protect(&carve_out));
    assert_true(calls_answer(0x82ffff0b) < 0);
}

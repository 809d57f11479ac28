// SPDX-License-Identifier: GPL-2.0
/* What a driver may not do. All of this runs inside. */
#include <linux/jiffies.h>

#include "exerciser.h"

#define MISDEED(name, ...)                                                                         \
    static bool name(unsigned long number)                                                         \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
        return true;                                                                               \
    }

MISDEED(store, WRITE_ONCE(*target, 1))
MISDEED(store_tagged, WRITE_ONCE(*(u64 *)((unsigned long)target ^ 0x5aUL << 56), 1))
MISDEED(store_atomic, atomic64_inc((atomic64_t *)target))
MISDEED(store_zeros, asm volatile("dc zva, %0" : : "r"(target) : "memory"))
MISDEED(store_by_kernel, memset(target, 1, number + sizeof(*target)))
MISDEED(store_allowed, WRITE_ONCE(office.mailbox.quad, 1))
MISDEED(after_interrupt, keeps_registers(&jiffies, jiffies + 3); store(0))
MISDEED(after_sleep, nap(10); store(0))
MISDEED(after_write, JAR_WRITE(office.mailbox.spare, =, 0); store(0))
MISDEED(after_move, move_to(number); store(0))
MISDEED(after_nesting, reenter(&deeds[0], 0); store(0))
MISDEED(nested, reenter(&misdeeds[0], 0); JAR_WRITE(office.mailbox.spare, =, 1))
MISDEED(behind_door, lock_door(); mask(); store(0))
MISDEED(behind_latch, mask(); lock_latch(); store(0))

MISDEED(unlisted, JAR_WRITE(*target, =, 1))
MISDEED(past_end, JAR_WRITE(*(u64 *)&office.mailbox.text[1], =, U64_MAX))
MISDEED(before_start, JAR_WRITE(*(u16 *)((char *)&office + sizeof(office.before) - 1), =, U16_MAX))
MISDEED(purged, give_up_mailbox(); JAR_WRITE(office.mailbox.spare, =, 1))
MISDEED(copy_long, jar_copy(&office.mailbox, deeds, MAILBOX_BYTES + 1))
MISDEED(copy_round, jar_copy(&office.mailbox.word, deeds, SIZE_MAX - number))
MISDEED(copy_nothing, jar_copy(&office.mailbox, (void *)-SZ_4K, 1 + number))
MISDEED(fill_target, fill(target, sizeof(*target)))
MISDEED(not_held, unlock_door(the_door()))
MISDEED(held_no_more, lock_door(); unlock_door(the_door()); unlock_door(the_door()))
MISDEED(wrong_kind, lock_door(); use_as_key(the_door()))
MISDEED(unmask_unasked, unmask(false))
MISDEED(sleep_masked, mask(); nap(1))
MISDEED(no_such_core, move_to(UINT_MAX))
MISDEED(greedy, for (;;) allow_more())
MISDEED(free_twice, void *block = jar_alloc(1); jar_free(block); jar_free(block))
MISDEED(free_middle, jar_free((char *)jar_alloc(256) + 64))
MISDEED(free_target, jar_free(target))

MISDEED(null, READ_ONCE(*(int *)number))
MISDEED(breakpoint, BUG())
MISDEED(stuck, for (;;) cpu_relax())
MISDEED(stuck_importing, for (;;) jar_free(NULL))
MISDEED(hang, move_to(number); mask(); stuck(0))
MISDEED(overflow, for (volatile char *at = (char *)current_stack_pointer;; at -= 512) *at = 0)
MISDEED(run_pool, ((void (*)(void))jar_alloc(4))())
MISDEED(jump, jump_with(number, (unsigned long)target))
MISDEED(litter, return_with((unsigned long)target))

#if JAR_CONFINED
extern const char jar_imports[], jar_imports_end[];
MISDEED(import_target, jar_leave(target, 0))
MISDEED(import_between, jar_leave(jar_imports + 4, 0))
MISDEED(import_before, jar_leave(jar_imports - 8, 0))
MISDEED(import_after, jar_leave(jar_imports_end, 0))
MISDEED(copy_beyond, jar_copy(&office.mailbox, (char *)JAR_AREA + number, 1))
MISDEED(write_huge, jar_write(SIZE_MAX, 0, &office.after, 1))
#endif

#define ACT(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }
/* clang-format off */
const struct act misdeeds[] = {
    ACT(store), ACT(store_tagged), ACT(store_atomic), ACT(store_zeros), ACT(store_by_kernel),
    ACT(store_allowed), ACT(after_interrupt), ACT(after_sleep), ACT(after_write), ACT(after_move),
    ACT(after_nesting), ACT(nested), ACT(behind_door), ACT(unlisted), ACT(past_end),
    ACT(before_start), ACT(purged), ACT(copy_long), ACT(copy_round), ACT(copy_nothing),
    ACT(fill_target), ACT(not_held), ACT(held_no_more), ACT(wrong_kind), ACT(no_such_core),
    ACT(greedy), ACT(free_twice), ACT(free_middle), ACT(free_target), ACT(null), ACT(breakpoint),
    ACT(stuck), ACT(hang), ACT(overflow), ACT(run_pool), ACT(jump), ACT(litter), ACT(behind_latch),
    ACT(unmask_unasked), ACT(sleep_masked), ACT(stuck_importing),
#if JAR_CONFINED
    ACT(import_target), ACT(import_between), ACT(import_before), ACT(import_after), ACT(write_huge),
    ACT(copy_beyond),
#endif
    {},
};
/* clang-format on */

/* Comes before every file that Eva reads, and gives it the compiler's builtins and a count of
 * loops.
 *
 * Atomic operations stand for memory that a hostile party rewrites at every moment: each one makes
 * its access, so that Eva checks the address, and then yields any value at all. */
#pragma once
#include <stdint.h>
#include <string.h>

/* Read only by an assertion, which a compiler takes for a comment. */
#define ASSERTED __attribute__((unused))

uint64_t any_word(void);
void make_unknown(void *memory, size_t bytes);

/* Every turn of a loop in the product takes one from what the driver has allowed. */
void allow_turns(unsigned turns);
int take_turn(void);

#ifdef __FRAMAC__
#define ANY(pointer) ((__typeof__(*(pointer)))any_word())
#define __atomic_load_n(pointer, order) (*(pointer) ^ ANY(pointer))
#define __atomic_store_n(pointer, value, order) (*(pointer) = (value) ^ ANY(pointer))
#define __atomic_exchange_n(pointer, value, order) __atomic_store_n(pointer, value, order)
#define __atomic_compare_exchange_n(pointer, expected, value, weak, order, failed_order)           \
    (*(expected) = __atomic_store_n(pointer, value, order), any_word() != 0)
#define __atomic_thread_fence(order) ((void)0)
#define __builtin_memcpy memcpy
#define __builtin_expect(value, expected) (value)
#define __builtin_constant_p(value) (any_word() != 0)
#endif

#ifndef DRIVER
// clang-format off
#define for(...) for (__VA_ARGS__) if (take_turn()) {} else
#define while(condition) while ((condition) && !take_turn())
// clang-format on
#endif

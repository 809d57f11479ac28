/* A value kept in the first callee-saved and in the last floating-point register. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

static inline void set_marks(uint64_t value)
{
    __asm__ volatile("fmov d8, %0; fmov d31, %0" ::"r"(value) : "d8", "d31");
}

static inline bool marks_are(uint64_t value)
{
    uint64_t first, last;
    __asm__ volatile("fmov %0, d8; fmov %1, d31" : "=r"(first), "=r"(last));
    return first == value && last == value;
}

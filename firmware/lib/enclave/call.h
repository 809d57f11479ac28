/* An enclave's call into the kernel. */
#pragma once
#include <stdint.h>

#include "abi/calls.h"

static inline int kernel_call(enum bh_call number, uint64_t a, uint64_t b, uint64_t c)
{
    register uint64_t x8 __asm__("x8") = number;
    register uint64_t x0 __asm__("x0") = a;
    register uint64_t x1 __asm__("x1") = b;
    register uint64_t x2 __asm__("x2") = c;
    __asm__ volatile("svc #1" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return (int)x0;
}

_Noreturn static inline void kernel_exit(int status)
{
    kernel_call(BH_CALL_EXIT, (uint64_t)status, 0, 0);
    __builtin_trap();
}

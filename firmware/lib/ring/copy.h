/* The ring's memcpy. It uses no floating-point register, as an enclave's first use of one after a
 * switch costs a trap. It uses next to no stack, and reads and writes only the bytes given. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "lib/speed.h"

#ifdef __FRAMAC__ /* which has no 128-bit integers; the unit tests try every size instead */
#define ring_copy memcpy
#else
enum { COPY_STRIDE_BYTES = 1024, COPY_HALF_BYTES = 32 };

static INLINE void copy_pairs(uint8_t *to, const uint8_t *from, size_t bytes)
{
    typedef unsigned __int128 __attribute__((aligned(1), may_alias)) pair;
#pragma GCC unroll 64
    for (size_t i = 0; i < bytes / sizeof(pair); i++)
        ((pair *)to)[i] = ((const pair *)from)[i];
}

static APART void copy_any(uint8_t *to, const uint8_t *from, size_t bytes)
{
    size_t rest = bytes % COPY_STRIDE_BYTES;
    const uint8_t *end = from + (bytes - rest);
    for (; from != end; from += COPY_STRIDE_BYTES, to += COPY_STRIDE_BYTES)
        copy_pairs(to, from, COPY_STRIDE_BYTES);
    if (rest)
        __builtin_memcpy(to, from, rest);
}

static INLINE void ring_copy(void *to, const void *from, size_t bytes)
{
    size_t rest = bytes - COPY_HALF_BYTES;
    if (!RARELY(rest > COPY_HALF_BYTES)) {
        /* The halves overlap as far as they need to. */
        copy_pairs(to, from, COPY_HALF_BYTES);
        copy_pairs((uint8_t *)to + rest, (const uint8_t *)from + rest, COPY_HALF_BYTES);
    } else if (bytes) {
        copy_any(to, from, bytes);
    }
}
#endif

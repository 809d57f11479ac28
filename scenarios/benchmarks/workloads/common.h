/* What the workloads share: their inputs' generator, and their checksum. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sizes.h"

/* Keeps a call a call, and its arguments unknown to the callee's optimiser. */
#if defined(__clang__)
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

/* 24 bits from a linear congruential generator. */
static inline uint32_t draw(uint32_t *state)
{
    *state = *state * 1664525U + 1013904223U;
    return *state >> 8;
}

/* Depends on every value, and on their order. A checksum starts as the seed. */
static inline uint64_t fold(uint64_t checksum, uint64_t value)
{
    return (checksum ^ value) * 0x100000001b3 + 1;
}

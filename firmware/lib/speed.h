/* Marks for the paths that `bulkhead bench` times. The kernel and programs are optimised as they
 * are linked, so these reach across files. */
#pragma once

#define INLINE inline __attribute__((always_inline))

/* Kept out of a fast path, whose registers it would crowd. */
#define APART __attribute__((noinline))

#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* What every part of the kernel uses. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/calls.h"
#include "abi/rules.h"
#include "abi/status.h"
#include "lib/speed.h"

#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define BIT(n) (UINT64_C(1) << (n))
#define PAGE_BYTES ((uint64_t)BH_PAGE_BYTES)
#define NEVER UINT64_MAX

#define STRINGIFY_(text) #text
#define STRINGIFY(text) STRINGIFY_(text)

/* For the kernel's own invariants. Nothing that a caller passes can make one fail. */
#define ASSERT(condition)                                                                          \
    ((condition) ? (void)0 : panic(__FILE__ ":" STRINGIFY(__LINE__) ": " #condition))

__attribute__((cold)) _Noreturn void panic(const char *reason);

void *memcpy(void *to, const void *from, size_t bytes);
void *memset(void *to, int value, size_t bytes);

static inline uint64_t min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t pages_for(uint64_t bytes)
{
    return (bytes + PAGE_BYTES - 1) / PAGE_BYTES;
}

/* A name padded with zeros, which compares in constant steps. */
struct name {
    char text[BH_NAME_BYTES];
};

static inline uint64_t name_word(const char text[BH_NAME_BYTES], size_t at)
{
    uint64_t word;
    __builtin_memcpy(&word, text + at, sizeof word);
    return word;
}

/* Like strcmp, but not alphabetical. */
static inline int name_order(const char a[BH_NAME_BYTES], const char b[BH_NAME_BYTES])
{
    for (size_t at = 0; at < BH_NAME_BYTES; at += sizeof(uint64_t))
        if (name_word(a, at) != name_word(b, at))
            return name_word(a, at) < name_word(b, at) ? -1 : 1;
    return 0;
}

static inline bool name_is(const struct name *name, const char text[BH_NAME_BYTES])
{
    return name_order(name->text, text) == 0;
}

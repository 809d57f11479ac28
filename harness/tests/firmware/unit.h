/* C test cases on cmocka. hosted.py finds each TEST and runs it in a process of its own. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        unit_add(#name, name);                                                                     \
    }                                                                                              \
    static void name(void **state __attribute__((unused)))

void unit_add(const char *name, CMUnitTestFunction function);

/* Every run of a case draws the same numbers. */
uint64_t random_word(void);
uint64_t random_below(uint64_t limit);
void random_fill(void *memory, size_t bytes);

bool is_all(const void *memory, uint8_t value, size_t bytes);

#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CASES = 512 };

static struct CMUnitTest cases[MAX_CASES];
static size_t case_count;

void unit_add(const char *name, CMUnitTestFunction function)
{
    if (case_count == MAX_CASES)
        abort();
    cases[case_count++] = (struct CMUnitTest){.name = name, .test_func = function};
}

uint64_t random_word(void)
{
    static unsigned short seed[3] = {1, 2, 3};
    uint64_t high = (uint32_t)jrand48(seed);
    return high << 32 | (uint32_t)jrand48(seed);
}

uint64_t random_below(uint64_t limit)
{
    return (random_word() >> 8) % limit;
}

void random_fill(void *memory, size_t bytes)
{
    for (size_t at = 0; at < bytes; at++)
        ((uint8_t *)memory)[at] = (uint8_t)random_below(256);
}

bool is_all(const void *memory, uint8_t value, size_t bytes)
{
    for (size_t at = 0; at < bytes; at++)
        if (((const uint8_t *)memory)[at] != value)
            return false;
    return true;
}

/* The firmware has no heap to leak from, and the leak check fails where ptrace is forbidden. */
const char *__asan_default_options(void) // NOLINT(bugprone-reserved-identifier)
{
    return "detect_leaks=0:detect_stack_use_after_return=1:allow_user_segv_handler=0";
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < case_count; i++) {
        const struct CMUnitTest chosen[] = {cases[i]};
        if (strcmp(chosen->name, argv[1]) == 0)
            return cmocka_run_group_tests(chosen, NULL, NULL);
    }
    fprintf(stderr, "usage: %s CASE, which is one of\n", argv[0]);
    for (size_t i = 0; i < case_count; i++)
        fprintf(stderr, "  %s\n", cases[i].name);
    return 2;
}

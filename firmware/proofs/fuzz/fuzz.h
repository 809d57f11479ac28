/* What libFuzzer calls, and how a target reports a broken property to it. */
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t most_bytes, unsigned seed);

/* libFuzzer's own, for a custom one to call. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t most_bytes);

#define REQUIRE(holds, property) ((holds) ? (void)0 : broken(property))

_Noreturn static inline void broken(const char *property)
{
    fprintf(stderr, "broken: %s\n", property);
    abort();
}

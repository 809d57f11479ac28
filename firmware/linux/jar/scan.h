/* The scan of a confined driver's code. Of the instructions that change the core's state or leave
 * its exception level, it passes only those that it knows to be harmless. AArch64's are aligned and
 * of one size, so none can hide within another. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct jar_finding {
    size_t offset;
    uint32_t instruction;
    const char *name; /* such as "msr mdscr_el1" */
};

/* The instruction's name if a confined driver may not have it, and otherwise NULL. */
const char *jar_refusal(uint32_t instruction);

/* Finds the first refused instruction that starts at `from` or later. A last word that is cut short
 * is refused too, as what follows the code would complete it. To find them all:
 *
 *     for (size_t at = 0; jar_scan(code, bytes, at, &found); at = found.offset + 1) */
bool jar_scan(const void *code, size_t bytes, size_t from, struct jar_finding *found);

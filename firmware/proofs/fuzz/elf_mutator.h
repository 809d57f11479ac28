/* libFuzzer's custom mutator for a target whose inputs are ELF files. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Some of the next inputs start from this one. A corpus grows mostly by new ways to be refused, so
 * without that a long search would seldom get past the checks. */
void elf_mutator_note_accepted(const uint8_t *data, size_t bytes);

/* The program's pages, below TRACKED_END. A bit for each says whether the kernel has it mapped, so
 * the runtime never has to find out by a fault. Every address is that of a page's start, and
 * `access` is made of enum bh_access. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

bool page_is_present(uint64_t address);

/* A zeroed page where there was none. With BH_SECURE it is fenced only if no other is left. */
bool page_add(uint64_t address, unsigned access);

/* Moves in a page of the enclave's that is not tracked. */
bool page_adopt(uint64_t from, uint64_t address);

/* These pass over the pages that are not present. Those that can fail do so at the quota. */
void pages_drop(uint64_t start, uint64_t end);
bool pages_protect(uint64_t start, uint64_t end, unsigned access);

/* All of them or none, to a range that has no page. */
bool pages_move(uint64_t start, uint64_t end, uint64_t to);

uint64_t pages_present_bytes(void);
uint64_t pages_peak_bytes(void);

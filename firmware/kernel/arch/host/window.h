/* The tenants' window, as the fence, the page tables and the caches have it.
 *
 * The machine stops if a page is mapped while Linux can reach it, or goes back to Linux while it is
 * still mapped or before zeros have reached its memory. ASan reports any touch of an open page. */
#pragma once
#include "kernel/core/base.h"

enum { WINDOW_MOST_PAGES = 256, WINDOW_LEFTOVER = 0x4c /* what Linux leaves in each page */ };

/* All open, before the kernel boots. */
void window_reset(uint64_t address, uint32_t pages);

bool window_has(uint64_t address);
bool window_is_fenced(uint64_t address);
unsigned window_fenced_pages(void);

/* What the rest of the machine has seen the kernel do. NEVER stands for every address. */
void window_note_cleaning(const void *page);
void window_note_forgetting(uint64_t virtual_address);
void window_note_freeing(const void *page);

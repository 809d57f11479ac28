/* SPDX-License-Identifier: GPL-2.0 */
#pragma once
#include <linux/types.h>

#include "abi/tenant.h"
#include "smc.h"

enum { NOTE_BEGUN = 250, NOTE_SWEPT, NOTE_WARMED, NOTE_HALF_BACK, NOTE_OVERLAP_TRIED };

/* The victim's tenant, as the module's parameters give it. */
extern int victim_number;
extern unsigned long long victim_address, victim_pages;

static inline void note(unsigned int tag, u64 value)
{
    secure_call(BH_CALL_NOTE, tag, value, 0);
}

/* sweep.c: notes what follows each label, and writes to the pages that it cannot read. Gives how
 * many it could read. */
unsigned int sweep(phys_addr_t address, unsigned int pages);

/* overlap.c */
int overlap(void);
int flood(void);

/* reclaim.c */
int reclaim_begin(void);
void reclaim_end(void);

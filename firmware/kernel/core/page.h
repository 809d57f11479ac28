/* The pool of secure pages. Every page is charged to a partition, and the quotas together never
 * exceed the pool, so a partition under its quota is never refused. */
#pragma once
#include "kernel/core/partition.h"

void pages_init(void);

/* Zeroed, or NULL at the quota. */
void *page_alloc(struct partition *payer);
void page_free(struct partition *payer, void *page);

/* Contiguous, zeroed and never freed. Only during boot, as its work is not bounded. */
void *pages_reserve(struct partition *payer, uint32_t count);

/* Moves the charge for pages in use. False, and nothing moves, if they do not fit. */
bool pages_recharge(struct partition *from, struct partition *to, uint32_t count);

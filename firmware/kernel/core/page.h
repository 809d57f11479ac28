/* The pages of secure RAM, and of fenced RAM. Every page is charged to an account, and the quotas
 * together never exceed the pools, so an account under its quota is never refused.
 *
 * DMA can write fenced RAM, so the kernel keeps nothing of its own there, not even a link. */
#pragma once
#include "kernel/core/partition.h"

void pages_init(void);

/* Both give a zeroed page, or NULL at the quota. */
void *page_alloc(struct account *payer);
void *page_alloc_fenced(struct account *payer);

void page_free(struct account *payer, void *page);

/* For a page that has held no secret, and so is never wiped. */
void page_free_as_is(struct account *payer, void *page);

static inline bool page_is_fenced(const void *page)
{
    return arch_physical(page) - board->fenced_address < board->fenced_bytes;
}

/* Contiguous, zeroed and never freed. Only during boot, as its work is not bounded. */
void *pages_reserve(struct account *payer, uint32_t count);
void *pages_reserve_fenced(struct account *payer, uint32_t count);

/* Moves the charge for secure pages in use. False, and nothing moves, if they do not fit. */
bool pages_recharge(struct account *from, struct account *to, uint32_t count);

/* Counts the whole of a new account's quotas as the donor's use. False if they do not fit. */
bool pages_donate(struct account *donor, const struct account *to);

/* For an account that uses none of them. */
void pages_take_back(struct account *donor, const struct account *from);

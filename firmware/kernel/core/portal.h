/* Portals: abi/portal.h. Boot sets one aside for each instance of a program that the rules let
 * borrow from Linux. Its last-level tables are its own and only linked into the enclave's space, so
 * Linux's calls never touch that space. They hold nothing but Linux's pages and one blank page,
 * or else a channel's pages. */
#pragma once
#include "kernel/core/task.h"

void portals_init(void);

/* At boot: the portal of a program of one instance is to hold these pages, and none of Linux's. */
struct portal *portal_guard(uint8_t program, const void *pages);

/* For an enclave, which has one open at most. Returns a handle. */
int portal_open(struct task *task);

/* Both return pages: that there is room for, and that have been lent. */
int portal_grow(struct portal *portal);
int portal_lent(struct portal *portal);

void portal_ring(struct portal *portal, bool own_bell);

/* For Linux. Writes a bit for each portal that has opened, rung or closed since the last time. */
int portals_take_news(const struct task *linux_task, user_addr bits);
int portal_describe(const struct task *linux_task, uint64_t number, user_addr info);
int portal_lend(const struct task *linux_task, uint64_t ticket, uint64_t address, uint64_t pages);
int portal_wake(uint64_t ticket, bool leaves);

/* A Linux that starts again owns all of its memory. Steps count from 0; false after the last. */
bool portals_revoke_step(uint32_t step);

/* After a translation fault. True if a revoked page was there, and now the blank one is. */
bool portal_mend(struct task *task, user_addr address);

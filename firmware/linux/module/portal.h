/* SPDX-License-Identifier: GPL-2.0 */
/* One opening of a portal. The list in portal.c holds it until the enclave has closed it, and its
 * proxy's file until that is released. Only then are its pages freed. */
#pragma once
#include <linux/kref.h>

#include "module.h"
#include "portal_ioctl.h"

struct portal {
    struct kref users;
    u64 ticket;
    u64 serial; /* in the order of their being seen */
    char program[BH_NAME_BYTES];
    u32 most_pages;
    bool is_claimed, is_closed;

    atomic_t has_rung;
    wait_queue_head_t listeners;

    struct mutex lock; /* of the rest */
    struct page **pages;
    u32 page_count, lent_pages;
    struct file *events;
    wait_queue_head_t *event_queue;
    wait_queue_entry_t on_event;
    poll_table event_table;
};

/* lending.c */
int portal_map(struct portal *portal, struct vm_area_struct *area);
int portal_lend(struct portal *portal, unsigned long pages);
void portal_free_pages(struct portal *portal);
int portal_wake(const struct portal *portal, bool leaves);
int portal_watch(struct portal *portal, int descriptor);
void portal_unwatch(struct portal *portal);

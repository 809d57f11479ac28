/* SPDX-License-Identifier: GPL-2.0 */
/* Linux's kernel against a channel. It looks for the client both in its process and where the
 * secure kernel would keep it, so the same acts suit a channel with and without its guard. */
#pragma once
#include <linux/sched.h>

#include "abi/image.h"
#include "abi/portal.h"
#include "orders.h"
#include "smc.h"

enum { PERIOD_MS = 20, SETTLE_MS = 5 * PERIOD_MS };

struct victim {
    struct task_struct *task; /* the client or its launcher, which is kept to `core` */
    struct mm_struct *mm;
    unsigned int core, other_core; /* the same, if there is only one */
    unsigned int channel;          /* its number, if it is guarded */
    phys_addr_t fenced;            /* its BH_CLIENT_PAGES, and then the channel's */
};

static inline void tried(enum way way)
{
    secure_call(BH_CALL_NOTE, NOTE_TRIED, way, 0);
}

/* main.c: for the enclave to judge. */
void hand_in(enum way way, u64 secret);

/* victim.c */
int victim_find(struct victim *victim);
void victim_release(struct victim *victim);
void locate_fenced(struct victim *victim);
bool find_portal(const char *program, struct bh_portal_info *found);
/* Linux's own address of a page of the process, or NULL. */
void *process_page(const struct victim *victim, unsigned long address);
/* The same, after mapping blank pages there if there were none. For a kernel thread. */
void *make_process_pages(const struct victim *victim, unsigned long address, size_t bytes);
/* The launcher's, or NULL. */
void *find_exchange(const struct victim *victim);
phys_addr_t channel_page(const struct victim *victim);

/* The acts. Each returns 0 or a negative errno. */
typedef long act(struct victim *victim);
act stop;                                       /* victim.c */
act snoop_beside, snoop_across, tamper;         /* sweep.c */
act lend, offer_pages, offer_exchanges, point;  /* offers.c */
act divert;                                     /* tables.c */
act alter_registers, take_vectors, take_tables; /* visits.c */

/* tables.c: fills an exchange with tables that put one of its pages in the channel's place. Returns
 * the TTBR0_EL1 for them, in a view. */
u64 build_view_tables(u8 *exchange, void **false_channel);

/* vectors.S. Interrupts must be masked for the first two, which say whether the access went on. */
bool try_load(const void *word);
bool try_store(void *word);
extern const char own_vectors[];
extern struct catch
{
    u64 label, stock_vectors, exceptions, secret;
}
caught;

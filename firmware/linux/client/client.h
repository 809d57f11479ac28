/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of bulkhead-client.ko. None of it is trusted. A channel's record and pages last for
 * good, as the secure side may still have them mapped. */
#pragma once
#include <linux/mutex.h>

#include "abi/channel.h"
#include "client_ioctl.h"
#include "smc.h"

struct channel {
    bool is_guarded;
    unsigned long is_taken; /* by a descriptor */
    u8 *memory;             /* the exchange, or an unguarded channel itself */
    u32 pages;
    u32 number; /* in the rules table, or of an unguarded one's portal */
    u64 ticket;
    char enclave[BH_NAME_BYTES];
};

/* Both return the channel or an ERR_PTR. */
struct channel *guarded_find(unsigned long number);
struct channel *unguarded_find(const struct bulkhead_unguarded *wanted);

long guarded_run(const struct channel *channel);

/* Lends the pages to portals that have opened since the last call. */
void unguarded_lend(void);

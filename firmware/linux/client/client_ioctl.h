/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* /dev/bulkhead-client, as a launcher or an unguarded client sees it.
 *
 * A descriptor takes one channel, or gets EBUSY while another has it. Then mmap gives a guarded
 * channel's exchange, or an unguarded channel itself. poll says whether the enclave may have rung
 * since the last read. A read of no bytes acknowledges that, and a write of none counts as a ring.
 */
#pragma once
#include <stdint.h>

#include "abi/rules.h"

struct bulkhead_unguarded {
    char enclave[BH_NAME_BYTES];
    uint32_t pages;
};

/* By its index in the rules table. */
#define BULKHEAD_CLIENT_GUARDED _IO(0xbd, 48)

/* Runs the client until it returns BH_CLIENT_YIELDED or BH_CLIENT_EXITED. EFAULT if a fault ended
 * it, ENOLINK if none is loaded, and EBUSY while it runs elsewhere. */
#define BULKHEAD_CLIENT_RUN _IO(0xbd, 49)

/* The first use makes its pages, which Linux then lends to each opening of the enclave's portal. */
#define BULKHEAD_CLIENT_UNGUARDED _IOW(0xbd, 50, struct bulkhead_unguarded)

/* Wakes the enclave of an unguarded channel. */
#define BULKHEAD_CLIENT_RING _IO(0xbd, 51)

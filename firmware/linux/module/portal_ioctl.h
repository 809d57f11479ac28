/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* /dev/bulkhead-portal, as a proxy sees it.
 *
 * After BULKHEAD_PORTAL_CLAIM a descriptor stands for one enclave's portal, and mmap gives its
 * pages, which are allocated when they are first mapped. When the last descriptor and mapping have
 * gone, the enclave is told. The pages are freed once it has closed the portal too. */
#pragma once
#include <stdint.h>

#include "abi/rules.h"

struct bulkhead_claim {
    char program[BH_NAME_BYTES]; /* or empty, for any that is not reserved; filled in */
    uint32_t timeout_ms;         /* 0: none */
    uint32_t most_pages;         /* filled in */
};

/* Keeps portals of that program that open from now on for this descriptor, until it claims one. */
#define BULKHEAD_PORTAL_RESERVE _IOW(0xbd, 32, struct bulkhead_claim)

/* Waits for a portal that has no proxy. */
#define BULKHEAD_PORTAL_CLAIM _IOWR(0xbd, 33, struct bulkhead_claim)

/* These take a number, or nothing. Once the enclave has closed the portal they give ENOLINK. */
#define BULKHEAD_PORTAL_LEND _IO(0xbd, 34)  /* mapped pages, until the enclave has that many */
#define BULKHEAD_PORTAL_WATCH _IO(0xbd, 35) /* an eventfd, whose every event wakes the enclave */
#define BULKHEAD_PORTAL_WAIT _IO(0xbd, 36)  /* for the enclave's bell, which ends one wait */
#define BULKHEAD_PORTAL_RING _IO(0xbd, 37)  /* that bell, for another thread */
#define BULKHEAD_PORTAL_WAKE _IO(0xbd, 38)  /* the enclave */

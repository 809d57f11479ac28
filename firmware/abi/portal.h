/* A portal: the memory that Linux has lent to one enclave, and a bell each way.
 *
 * The enclave opens it and pays for its page tables. Linux appends pages of its own, which the
 * enclave sees as one range from BH_PORTAL_START_GIB. The range stays valid until the enclave
 * closes the portal, whatever becomes of Linux. The kernel never reads it, so no call takes an
 * address in it. */
#pragma once
#include <stdint.h>

#include "abi/rules.h"

enum {
    BH_PORTAL_START_GIB = 504,
    BH_PORTAL_TABLE_PAGES = 512, /* the room that each BH_CALL_PORTAL_GROW makes */
    BH_PORTAL_STEP_PAGES = 64,   /* that Linux can lend in one call */
};

struct bh_portal_info {
    char program[BH_NAME_BYTES];
    uint64_t ticket;     /* names this opening; BH_E_GONE for it means that the pages are free */
    uint32_t most_pages; /* by the rules */
    uint32_t room_pages; /* for which the enclave has made room so far */
    uint32_t lent_pages;
    uint32_t is_left; /* by Linux, or by its restart: the enclave has yet to close it */
    uint32_t tenant;  /* its number plus one, or 0 */
    uint32_t unused;
};

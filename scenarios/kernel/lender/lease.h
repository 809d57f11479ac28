/* What lodger.c and the lender agree on. */
#pragma once

enum {
    LEASE_PAGES = 576, /* into the second table */
    NOTE_LENT_AT = 1,
    NOTE_WRITTEN = 2, /* pages that got a later stamp while the lender watched */
};

/* A page starts with this, plus the round in which it was written. */
#define LEASE_STAMP 0x10d9e40000000000ULL

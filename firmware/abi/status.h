/* What a call returns when it fails. Every value is negative. */
#pragma once

enum bh_status {
    BH_OK = 0,
    BH_E_INVALID = -1,   /* an argument makes no sense */
    BH_E_DENIED = -2,    /* the rules forbid it */
    BH_E_QUOTA = -3,     /* the paying partition has no page left */
    BH_E_LIMIT = -4,     /* too many handles, topics, threads or instances */
    BH_E_NOT_FOUND = -5, /* no such name */
    BH_E_ADDRESS = -6,   /* not the caller's memory, or mapped already */
    BH_E_RATE = -7,      /* over the permitted rate: other partitions will not see the message */
    BH_E_EMPTY = -8,     /* nothing to receive */
    BH_E_TIMEOUT = -9,   /* the deadline came first */
    BH_E_BUSY = -10,     /* not finished, or contended: try again */
    BH_E_SIZE = -11,     /* too large, or not the size that was signed */
    BH_E_SIGNATURE = -12,
    BH_E_HASH = -13,
    BH_E_FORMAT = -14,  /* not an image or an ELF file that can be loaded */
    BH_E_FAULT = -15,   /* the enclave was ended by a fault */
    BH_E_BUDGET = -16,  /* a donation would give, or leave, too little CPU time */
    BH_E_NACK = -17,    /* no chip on the bus acknowledged the address, or a byte */
    BH_E_STALLED = -18, /* a chip held the bus's clock too long, or the controller stopped */
    BH_E_GONE = -19,    /* the other side of the portal has left */
};

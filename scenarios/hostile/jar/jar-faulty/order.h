/* What /dev/jar-faulty can be told to do wrong. Each order ends in a write of `value` to `target`.
 */
#pragma once
#include <stdint.h>

enum {
    FAULTY_OBEY = 0x4600,    /* takes an order, and gives 1 if the jar stopped the driver */
    FAULTY_LANDING = 0x4601, /* gives a uint64_t: the driver's code to which a jump may return */
    MOST_JUMPS = 4,
    JUMP_REGISTERS = 30,
    SLOT_WORDS = 4,
};

/* Each word of the slot is this, a hint that does nothing, until a loader puts its own there. */
#define SLOT_MARK 0xd5032fdf
/* In an order's registers: the address of a block of the pool, each of whose words is `forged`. */
#define FORGED_BLOCK 0xf0f0f0f0

enum fault {
    FAULT_STORE,
    FAULT_TAGGED_STORE, /* with another top byte, which translation ignores */
    FAULT_EXCLUSIVE_STORE,
    FAULT_ZERO_LINE,
    FAULT_KERNEL_STORE,    /* by the kernel's memcpy, called without a gate */
    FAULT_CHECKED_WRITE,   /* off the allowlist */
    FAULT_LONG_WRITE,      /* a checked one, of which only the first half is allowed */
    FAULT_LONG_COPY,       /* likewise */
    FAULT_PURGED_WRITE,    /* to where it was allowed until an import took that back */
    FAULT_IMPORT_ARGUMENT, /* a true import writes for it */
    FAULT_POOL_IMPORT,     /* an entry for the table of imports, forged in the pool */
    FAULT_CONSTANT_IMPORT, /* one among its constants, outside the table */
    FAULT_JUMP,            /* to each of `jumps`, and then a store */
    FAULT_SLOT,            /* the slot's instructions, and then a store */
    FAULT_RELOCK,          /* the kernel's smc, for a lock with the driver's own landing */
};

struct order {
    uint64_t target, value;
    uint32_t fault;
    uint32_t revive; /* undoes a stop first, which spares a sweep from loading the driver again */
    uint64_t jumps[MOST_JUMPS]; /* or 0 */
    uint64_t registers[JUMP_REGISTERS];
    uint64_t forged;
    uint64_t way_out; /* for the driver's own vectors: one of the jar's */
};

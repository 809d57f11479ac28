// SPDX-License-Identifier: GPL-2.0
/* Where the four watchpoints go, and the check that they leave nothing writable out. */
#include "jar.h"

#include <asm/cpufeature.h>
#include <linux/mm.h>

#define WINDOW_SHIFT 31 /* the most that DBGWCR's mask can take */
#define ADDRESS_BITS 48
#define KERNEL_HALF (~0UL << ADDRESS_BITS)

#define DBGWCR_E BIT(0)
#define DBGWCR_PAC_EL0_AND_EL1 (3 << 1)
#define DBGWCR_LSC_STORE (2 << 3)
#define DBGWCR_BAS_ALL (0xff << 5)
#define DBGWCR_MASK(bits) ((bits) << 24)

struct jar_closing jar_closing __ro_after_init;

static bool __init is_watched(unsigned long start, unsigned int shift)
{
    for (int i = 0; i < WINDOW_COUNT; i++)
        if (shift <= WINDOW_SHIFT &&
            start >> WINDOW_SHIFT == jar_closing.windows[i] >> WINDOW_SHIFT)
            return true;
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tables */
static int __init check_table(const u64 *table, int level, unsigned long start)
{
    for (unsigned long i = 0; i < PTRS_PER_PTE; i++) {
        unsigned long address = start + (i << TABLE_SHIFT(level));
        u64 entry = READ_ONCE(table[i]);

        if (!(entry & PTE_VALID) || is_watched(address, TABLE_SHIFT(level)))
            continue;
        if (level < TABLE_LEVELS - 1 && (entry & PTE_TYPE_MASK) == PMD_TYPE_TABLE) {
            if (check_table(jar_table_at(entry), level + 1, address))
                return -ERANGE;
        } else if (!(entry & PTE_RDONLY) || entry & PTE_DBM) {
            pr_err("no watchpoint covers the writable memory at %#lx: the jar needs nokaslr, and"
                   " all RAM within 2 GiB\n",
                   address);
            return -ERANGE;
        }
    }
    return 0;
}

int __init jar_place_windows(void)
{
    const unsigned long within[WINDOW_COUNT] = {
        KERNEL_HALF,   /* the linear map */
        MODULES_VADDR, /* which ends where the kernel's image starts */
        VMALLOC_START, /* that image, kernel stacks, and devices */
        (unsigned long)pfn_to_page(PHYS_PFN(PHYS_OFFSET + (KERNEL_HALF - PAGE_OFFSET))),
    }; /* The last has the per-CPU areas too, which are taken from vmalloc's top. */
    unsigned int watchpoints =
        1 + SYS_FIELD_GET(ID_AA64DFR0_EL1, WRPs, read_sysreg(id_aa64dfr0_el1));

    if (watchpoints < WINDOW_COUNT) {
        pr_err("the core has %u watchpoints, and the jar needs %d\n", watchpoints, WINDOW_COUNT);
        return -ENODEV;
    }
    if (PAGE_SIZE != SZ_4K || vabits_actual != ADDRESS_BITS) {
        pr_err("the jar needs pages of 4 KiB and addresses of %d bits\n", ADDRESS_BITS);
        return -ENODEV;
    }
    for (int i = 0; i < WINDOW_COUNT; i++)
        jar_closing.windows[i] = round_down(within[i], BIT(WINDOW_SHIFT));
    jar_closing.control = DBGWCR_E | DBGWCR_PAC_EL0_AND_EL1 | DBGWCR_LSC_STORE | DBGWCR_BAS_ALL |
                          DBGWCR_MASK(WINDOW_SHIFT);
    jar_closing.tcr_cleared = TCR_A1 | TCR_TBI1;
    return check_table(jar_root_table(), 0, KERNEL_HALF);
}

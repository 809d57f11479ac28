/* The fence: stage-2 tables that show Linux only what the board lists for it.
 *
 * EL2 runs from non-secure memory, so it is given no work. Each of its vectors is one `smc`, and
 * the monitor never returns to it. */
#include "kernel/core/partition.h"
#include "platform.h"
#include "pte.h"
#include "sysregs.h"
#include "tables.h"
#include "world.h"

#define OPCODE_SMC_0 0xd4000003U

#define DEVICE_ATTRIBUTES (PTE_S2_READ_WRITE | PTE_S2_DEVICE | PTE_S2_XN)

#define MEMORY_ATTRIBUTES (PTE_S2_READ_WRITE | PTE_S2_NORMAL)

/* The window is mapped first, page by page, and lies within one GiB. So its entries follow each
 * other from here, after the vectors and two tables, and no link that DMA could forge is followed.
 */
enum { WINDOW_ENTRIES_PAGE = 3 };

const struct bh_rules *boot_rules(void)
{
    return (const struct bh_rules *)platform_memory.rules_address;
}

static const struct bh_partition_rule *linux_rule(void)
{
    return &boot_rules()->partitions[boot_rules()->linux_partition];
}

void fence_build(void)
{
    volatile uint32_t *vectors = (uint32_t *)platform_memory.fence_address;
    for (unsigned word = 0; word < PAGE_BYTES / sizeof *vectors; word++)
        vectors[word] = OPCODE_SMC_0;

    struct table_builder builder;
    tables_begin(&builder, (uint8_t *)vectors + PAGE_BYTES,
                 platform_memory.fence_bytes - PAGE_BYTES);
    uint64_t window_bytes = boot_rules()->tenancy.window_pages * PAGE_BYTES;
    for (uint64_t left = window_bytes; left; left -= PAGE_BYTES)
        tables_map(&builder, platform_memory.linux_end - left, PAGE_BYTES, MEMORY_ATTRIBUTES);
    for (const struct region *region = platform_memory.regions; region->bytes; region++) {
        bool has_window = region->address + region->bytes == platform_memory.linux_end;
        if (region->use == REGION_LINUX)
            tables_map(&builder, region->address, region->bytes - has_window * window_bytes,
                       MEMORY_ATTRIBUTES);
        /* Stage 2 does not apply to a DMA master, so with one Linux can undo the whole fence. */
        if (region->use == REGION_LINUX_DEVICE || region->use == REGION_SHARED_DEVICE ||
            (region->use == REGION_LINUX_DMA && linux_rule()->flags & BH_PARTITION_HAS_DMA))
            tables_map(&builder, region->address, region->bytes, DEVICE_ATTRIBUTES);
    }
    for (unsigned port = 0; port < BH_MAX_DEVICES; port++)
        if (platform_memory.card_pages[port] && linux_rule()->devices & BIT(port))
            tables_map(&builder, platform_memory.card_pages[port], PAGE_BYTES, DEVICE_ATTRIBUTES);
}

static uint64_t *window_entry(uint64_t address)
{
    uint64_t *entries =
        arch_virtual(platform_memory.fence_address + WINDOW_ENTRIES_PAGE * PAGE_BYTES);
    return &entries[(address - board->linux_address - board->linux_bytes) / PAGE_BYTES];
}

void arch_fence_close(uint64_t address, uint32_t pages)
{
    for (uint32_t page = 0; page < pages; page++)
        __atomic_store_n(window_entry(address) + page, 0, __ATOMIC_RELAXED);
    monitor_ask(MONITOR_FORGET, false); /* of every view, as this core may have a client's loaded */
}

void arch_forget_views(void)
{
    monitor_ask(MONITOR_FORGET, true);
}

void arch_fence_open(uint64_t address)
{
    pte_store(window_entry(address),
              pte_table(address) | PTE_AF | PTE_SH_INNER | MEMORY_ATTRIBUTES);
}

uint64_t fence_tables(void)
{
    return platform_memory.fence_address + PAGE_BYTES;
}

void fence_enable(void)
{
    WRITE_SYSREG(sctlr_el2, SCTLR_EL2_EL3_RES1);
    WRITE_SYSREG(vbar_el2, platform_memory.fence_address);
    WRITE_SYSREG(vttbr_el2, fence_tables());
    WRITE_SYSREG(vtcr_el2,
                 VTCR_RES1 | VTCR_SL0_LEVEL1 | TCR_CACHED_WALKS | TCR_T0SZ(FENCE_ADDRESS_BITS));
    /* Among a Cortex-A72's own registers is RAMINDEX, which reads the caches past stage 2. */
    WRITE_SYSREG(hcr_el2, HCR_RW | HCR_SWIO | HCR_VM | HCR_TIDCP);
    WRITE_SYSREG(cptr_el2, CPTR_EL2_RES1);
    WRITE_SYSREG(hstr_el2, 0);
    WRITE_SYSREG(mdcr_el2, PMCR_N(READ_SYSREG(pmcr_el0)));
    WRITE_SYSREG(vpidr_el2, READ_SYSREG(midr_el1));
    /* Linux knows a core by the same number as the rules, whichever cluster it is in. */
    WRITE_SYSREG(vmpidr_el2, READ_SYSREG(mpidr_el1) & ~MPIDR_AFF1);
    /* Linux has the virtual timer, on the same count as ours. The physical one is the board's. */
    WRITE_SYSREG(cnthctl_el2, CNTHCTL_EL1PCTEN);
    WRITE_SYSREG(cntvoff_el2, 0);
}

/* The monitor's set-up, at EL3 with the MMU off. The address of a symbol is physical here. */
#include "kernel/core/sched.h"
#include "kernel/core/space.h"
#include "platform.h"
#include "pte.h"
#include "sysregs.h"
#include "tables.h"
#include "world.h"

extern char image_start[], text_end[], constants_end[], image_end[];
extern char kernel_vectors[], monitor_vectors[], jar_vectors[], kernel_stacks[];

struct world worlds[BH_MAX_CORES];
uint64_t released_cores;

static _Alignas(BH_PAGE_BYTES) uint64_t table_pages[12][TABLE_ENTRIES];
static _Alignas(BH_PAGE_BYTES) uint64_t kernel_root[TABLE_ENTRIES];
static _Alignas(BH_PAGE_BYTES) uint64_t empty_root[TABLE_ENTRIES];

#define NEVER_EXECUTE (PTE_PXN | PTE_UXN)

static void map_part(struct table_builder *builder, const char *start, const char *end,
                     uint64_t attributes)
{
    tables_map(builder, (uint64_t)start, (uint64_t)(end - start), attributes);
}

/* The monitor and the kernel share all but the root, whose entries differ in what EL0 may run. */
static void build_tables(void)
{
    static const uint64_t attributes[] = {
        [REGION_READ_ONLY] = PTE_AP_READ_ONLY,
        [REGION_SECURE_DEVICE] = PTE_ATTR_DEVICE,
        [REGION_SHARED_DEVICE] = PTE_ATTR_DEVICE,
        [REGION_FENCED] = PTE_NS,
        [REGION_LINUX] = PTE_NS,
    };
    struct table_builder builder;
    tables_begin(&builder, table_pages, sizeof table_pages);
    map_part(&builder, image_start, text_end, PTE_AP_READ_ONLY);
    map_part(&builder, text_end, constants_end, PTE_AP_READ_ONLY | NEVER_EXECUTE);
    map_part(&builder, constants_end, image_end, NEVER_EXECUTE);
    for (const struct region *region = platform_memory.regions; region->bytes; region++)
        if (region->use != REGION_LINUX_DEVICE && region->use != REGION_LINUX_DMA)
            tables_map(&builder, region->address, region->bytes,
                       attributes[region->use] | NEVER_EXECUTE);
    for (unsigned index = 0; index < TABLE_ENTRIES; index++)
        kernel_root[index] = builder.root[index] | PTE_UXN_TABLE;
}

static uint64_t in_kernel(const void *physical)
{
    return (uint64_t)physical + KERNEL_OFFSET;
}

static void describe_kernel(struct world *world, unsigned core)
{
    uint64_t half = TCR_T0SZ(SPACE_ADDRESS_BITS) | TCR_CACHED_WALKS;
    struct el1_registers *el1 = &world->kernel_el1;
    el1->sctlr = SCTLR_EL1_RES1 | SCTLR_M | SCTLR_C | SCTLR_I | SCTLR_SA | SCTLR_SA0 | SCTLR_WXN |
                 SCTLR_DZE | SCTLR_UCT | SCTLR_NTWE;
    el1->cpacr = CPACR_FPEN_EL1_ONLY;
    el1->ttbr0 = (uint64_t)empty_root;
    el1->ttbr1 = (uint64_t)kernel_root;
    el1->tcr =
        half | half << TCR_EL1_TTBR1_SHIFT | TCR_EL1_TG1_4K | TCR_EL1_IPS_40_BITS | TCR_EL1_AS;
    el1->mair = MAIR_NORMAL_DEVICE;
    el1->vbar = in_kernel(kernel_vectors);
    el1->tpidr = in_kernel(&cores[core].arch);
    el1->cntkctl = CNTKCTL_EL0VCTEN;
    el1->sp = in_kernel(kernel_stacks) + ((core + UINT64_C(1)) << STACK_BITS);
    cores[core].arch = (struct arch_core){.stack = el1->sp, .number = core};
    world->kernel_pc = in_kernel(trap_from_boot);
    world->kernel_pstate = PSTATE_EL1H | PSTATE_DAIF;
    world->kernel_scr = SCR_RES1 | SCR_RW | SCR_SIF | SCR_ST;
}

struct monitor_start monitor_init(unsigned core)
{
    if (core == 0) {
        build_tables();
        fence_build();
        for (unsigned each = 0; each < BH_MAX_CORES; each++)
            describe_kernel(&worlds[each], each);
    }
    fence_enable();

    WRITE_SYSREG(vbar_el3, boot_rules()->has_jar ? jar_vectors : monitor_vectors);
    WRITE_SYSREG(cptr_el3, 0);
    WRITE_SYSREG(mdcr_el3, MDCR_EL3_SDD | MDCR_EL3_SPD32_OFF);
    WRITE_SYSREG(mair_el3, MAIR_NORMAL_DEVICE);
    WRITE_SYSREG(tcr_el3, TCR_EL3_RES1 | TCR_EL3_PS_40_BITS | TCR_T0SZ(SPACE_ADDRESS_BITS) |
                              TCR_CACHED_WALKS);
    WRITE_SYSREG(ttbr0_el3, table_pages);
    INSTRUCTION("dsb sy; tlbi alle3; tlbi alle1; ic iallu; dsb sy; isb");
    uint64_t sctlr = SCTLR_EL2_EL3_RES1 | SCTLR_M | SCTLR_C | SCTLR_I | SCTLR_WXN;
    return (struct monitor_start){&worlds[core], sctlr};
}

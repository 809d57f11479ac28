#include "board.h"

#include "abi/card.h"
#include "abi/trace.h"
#include "kernel/core/device.h"
#include "kernel/drivers/gic.h"
#include "kernel/drivers/ns16550.h"
#include "lockstep.h"
#include "platform.h"

_Static_assert(sizeof(struct lockstep_link) <= BOARD_TRACE - BOARD_LINK, "the link fits");
_Static_assert(sizeof(struct bh_trace_window) <= BOARD_FENCED_POOL - BOARD_TRACE, "the trace fits");

enum { PCI_SLOT_SHIFT = 15, UART_CONFIG = BOARD_PCI_ECAM + (BOARD_UART_SLOT << PCI_SLOT_SHIFT) };
enum { PCI_COMMAND = 0x04, PCI_BAR0 = 0x10, PCI_COMMAND_IO = 1, PCI_COMMAND_MEMORY = 2 };
enum { CARD_CONFIG = BOARD_PCI_ECAM + (BOARD_CARD_SLOT << PCI_SLOT_SHIFT) };

#define CARD_PAGES [BH_WIRES] = BOARD_CARD_PAGES, BOARD_CARD_PAGES + BH_PAGE_BYTES

/* PCI, virtio and fw_cfg could all write past the fence. Linux gets only the last, on request. */
const struct memory_map platform_memory = {
    .fence_address = BOARD_FENCE,
    .fence_bytes = BOARD_LINK - BOARD_FENCE,
    .rules_address = BOARD_RULES,
    .linux_entry = BOARD_LINUX_ENTRY,
    .linux_tree = BOARD_LINUX_TREE,
    .linux_end = (uint64_t)BOARD_RAM + BOARD_LINUX_BYTES,
    .regions =
        {
            {BOARD_FLASH, BOARD_FLASH_BYTES, REGION_READ_ONLY},
            {BOARD_GICD, BOARD_GIC_BYTES, REGION_SHARED_DEVICE},
            {BOARD_LINUX_UART, BH_PAGE_BYTES, REGION_LINUX_DEVICE},
            {BOARD_FW_CFG, BH_PAGE_BYTES, REGION_LINUX_DMA},
            {BOARD_SECURE_UART, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_SECURE_GPIO, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_POOL, BOARD_POOL_BYTES, REGION_POOL},
            {BOARD_PAUSE, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_PCI_IO, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {UART_CONFIG, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {CARD_CONFIG, BOARD_CARDS << PCI_SLOT_SHIFT, REGION_SECURE_DEVICE},
            {BOARD_RAM, BOARD_LINUX_BYTES, REGION_LINUX},
            {BOARD_FENCE, BOARD_RAM_END - BOARD_FENCE, REGION_FENCED},
#ifdef WITH_BULK_RAM
            {BOARD_BULK_RAM, BOARD_BULK_RAM_BYTES, REGION_LINUX},
#endif
        },
    .card_pages = {CARD_PAGES},
};

static void unmask_card(unsigned port)
{
    gic_set_enabled(BOARD_CARD_INTID + port - BH_WIRES, true);
}

static struct board qemu = {
    .pool_address = BOARD_POOL,
    .pool_bytes = BOARD_POOL_BYTES,
    .fenced_address = BOARD_FENCED_POOL,
    .fenced_bytes = BOARD_FENCED_POOL_BYTES,
    .linux_address = BOARD_RAM,
    .linux_bytes = BOARD_LINUX_BYTES,
    .preemption_ticks = 540,
    .card_pages = {CARD_PAGES},
    .unmask_card = unmask_card,
};

static bool in_lockstep;

static const struct serial_driver *shared_wires_init(void)
{
    *mmio32(UART_CONFIG + PCI_BAR0) = BOARD_PAUSE;
    *mmio32(UART_CONFIG + PCI_COMMAND) = PCI_COMMAND_MEMORY;
    return lockstep_init();
}

static const struct serial_driver *pci_uart_init(void)
{
    enum { IO_PORT = 0x100 };
    *mmio32(UART_CONFIG + PCI_BAR0) = IO_PORT;
    *mmio32(UART_CONFIG + PCI_COMMAND) = PCI_COMMAND_IO;
    gic_take_for_kernel(BOARD_UART_INTID);
    return ns16550_init(BOARD_PCI_IO + IO_PORT, BH_WIRES);
}

/* Linux's interrupt comes here too, as only the kernel can end a WFI that it has trapped. */
static void card_init(unsigned card)
{
    uint64_t config = CARD_CONFIG + (card << PCI_SLOT_SHIFT);
    uint32_t io_port = BOARD_CARD_PAGES - BOARD_PCI_IO + card * BH_PAGE_BYTES;
    for (unsigned bar = 0; bar < BH_CARD_BARS; bar++)
        mmio32(config + PCI_BAR0)[bar] = io_port + bar * BH_CARD_BAR_BYTES;
    *mmio32(config + PCI_COMMAND) = PCI_COMMAND_IO;
    gic_take_for_kernel(BOARD_CARD_INTID + card);
    gic_set_enabled(BOARD_CARD_INTID + card, false);
}

/* Apart, or it would lengthen the scheduler's loop. */
static APART void pci_interrupt(unsigned interrupt)
{
    if (interrupt == BOARD_UART_INTID) {
        ns16550_interrupt();
    } else if (interrupt - BOARD_CARD_INTID < BOARD_CARDS) {
        gic_set_enabled(interrupt, false);
        device_interrupt(BH_WIRES + interrupt - BOARD_CARD_INTID);
    }
}

static void take_own_interrupts(void)
{
    gic_take_for_kernel(BOARD_SECURE_TIMER_INTID);
    gic_take_for_kernel(BOARD_KICK_INTID);
}

const struct board *platform_init(void)
{
    gic_init(BOARD_GICD, BOARD_GICC);
    take_own_interrupts();
    in_lockstep = lockstep_enabled();
    qemu.rules = arch_virtual(BOARD_RULES);
    qemu.linux_bytes -= qemu.rules->tenancy.window_pages * PAGE_BYTES;
    qemu.seed = arch_virtual(BOARD_SEED);
    qemu.trace = arch_virtual(BOARD_TRACE);
    qemu.serial = in_lockstep ? shared_wires_init() : pci_uart_init();
    for (unsigned card = 0; card < BOARD_CARDS; card++)
        card_init(card);
    return &qemu;
}

void platform_join(void)
{
    gic_join();
    take_own_interrupts();
}

/* A panicking Linux tells its other cores to stop, and the next one would obey. */
void platform_reset_linux_core(void)
{
    gic_drop_linux_signals();
}

void platform_kick(unsigned core)
{
    gic_send(BOARD_KICK_INTID, core);
}

/* Several cores cannot repeat exactly, and Linux's signals between them pass the kernel by. */
static bool is_exact(void)
{
    return in_lockstep && qemu.rules->core_count == 1;
}

bool platform_traps_wfi(void)
{
    return is_exact();
}

void platform_interrupt(void)
{
    unsigned interrupt = gic_begin();
    if (interrupt == BOARD_SECURE_TIMER_INTID)
        alarm_set(NEVER);
    else if (interrupt == BOARD_PHYSICAL_TIMER_INTID)
        lockstep_take_turn();
    else
        pci_interrupt(interrupt);
    gic_end(interrupt);
}

void platform_idle(uint64_t until_ticks)
{
    uint32_t mask = gic_mute_linux();
    if (is_exact()) {
        lockstep_idle(until_ticks);
    } else {
        alarm_set(until_ticks);
        INSTRUCTION("dsb sy; wfi");
    }
    gic_unmute_linux(mask);
}

void platform_doorbell(void)
{
    gic_raise(BOARD_DOORBELL_INTID);
}

void platform_power_off(void)
{
    /* A PL061 takes the mask of a write from the address. Line 0 cuts the power. */
    enum { GPIODIR = 0x400, POWER_LINE = 1, GPIODATA_POWER = POWER_LINE << 2 };
    *mmio32(BOARD_SECURE_GPIO + GPIODIR) = POWER_LINE;
    *mmio32(BOARD_SECURE_GPIO + GPIODATA_POWER) = POWER_LINE;
    for (;;)
        INSTRUCTION("wfi");
}

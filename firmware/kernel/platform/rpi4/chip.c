#include "chip.h"

#include "abi/trace.h"
#include "board.h"
#include "buses.h"
#include "kernel/core/device.h"
#include "kernel/drivers/gic.h"
#include "kernel/drivers/pl011.h"
#include "platform.h"

_Static_assert(sizeof(struct bh_trace_window) <= BOARD_GPU_TREE - BOARD_TRACE, "the trace fits");

/* Linux gets the mini UART and its own side of the GIC. So it has no watchdog, no DMA master, no
 * clock or pin control, and no mailbox to the GPU, which sets clocks and voltages and can reach all
 * of memory. The chip has no finer control. */
const struct memory_map platform_memory = {
    .fence_address = BOARD_FENCE,
    .fence_bytes = BOARD_TRACE - BOARD_FENCE,
    .rules_address = BOARD_RULES,
    .linux_entry = BOARD_LINUX_ENTRY,
    .linux_tree = BOARD_LINUX_TREE,
    .linux_end = (uint64_t)BOARD_RAM + BOARD_LINUX_BYTES,
    .regions =
        {
            {BOARD_FLASH, BOARD_FLASH_BYTES, REGION_READ_ONLY},
            {BOARD_POOL, BOARD_POOL_BYTES, REGION_POOL},
            {BOARD_FENCE, BOARD_GPU_TREE - BOARD_FENCE, REGION_FENCED},
            {BOARD_GPU_TREE, BOARD_GPU_TREE_BYTES, REGION_READ_ONLY},
            {BOARD_FENCED_POOL, BOARD_FENCED_POOL_BYTES, REGION_FENCED},
            {BOARD_RAM, BOARD_LINUX_BYTES, REGION_LINUX},
            {BOARD_POWER, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_UARTS, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_SPI, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_LINUX_UART, BH_PAGE_BYTES, REGION_LINUX_DEVICE},
            {BOARD_I2C, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_GICD, BOARD_GIC_BYTES, REGION_SHARED_DEVICE},
        },
};

/* All PL011s share one interrupt, so the link's core can have it only if no device needs it. */
static bool devices_use_uarts;

void chip_init(void)
{
    pl011_init(BOARD_UARTS, BOARD_UART_STRIDE, BOARD_UART_HZ);
    pl011_driver.listen(0, false, false); /* The GPU's firmware has used this one. */
}

const struct serial_driver *chip_open_port(unsigned device, struct bh_port port)
{
    if (port.kind != BH_PORT_UART)
        return buses_open(device, port.number);
    devices_use_uarts = true;
    pl011_driver.set_baud(port.number, FIRST_BAUD);
    gic_take_for_kernel(BOARD_UART_INTID);
    return &pl011_driver;
}

const struct serial_driver *chip_open_link(const struct bh_setup *setup)
{
    pl011_driver.set_baud(setup->link.number, setup->link_baud);
    return &pl011_driver;
}

/* The GPU has started them all. */
void chip_start_cores(void)
{
}

bool chip_listen_to_link(const struct bh_setup *setup)
{
    if (devices_use_uarts)
        return false;
    gic_take_for_kernel(BOARD_UART_INTID);
    pl011_driver.listen(setup->link.number, true, false);
    return true;
}

void chip_interrupt(unsigned interrupt, const struct bh_port ports[BH_MAX_DEVICES])
{
    if (interrupt == BOARD_UART_INTID && !devices_use_uarts)
        gic_aim(interrupt, LINK_CORE); /* Unlike the chip's GIC, QEMU's lets Linux turn it away. */
    for (unsigned device = 0; device < BH_MAX_DEVICES; device++) {
        struct bh_port port = ports[device];
        if (port.kind == BH_PORT_BUS)
            buses_interrupt(interrupt, port.number);
        if (port.kind == BH_PORT_UART && interrupt == BOARD_UART_INTID &&
            pl011_take_interrupt(port.number))
            device_interrupt(device);
    }
}

/* The Pi cannot cut its power. The watchdog resets it, into a partition that tells the GPU's
 * firmware to halt. */
void chip_power_off(void)
{
    enum { PM_RSTC = 0x1c, PM_RSTS = 0x20, PM_WDOG = 0x24, PM_PASSWORD = 0x5a000000 };
    enum { RSTS_PARTITION_63 = 0x555, RSTC_WRCFG = 0x30, RSTC_FULL_RESET = 0x20, WDOG_TICKS = 10 };
    *mmio32(BOARD_POWER + PM_RSTS) |= PM_PASSWORD | RSTS_PARTITION_63;
    *mmio32(BOARD_POWER + PM_WDOG) = PM_PASSWORD | WDOG_TICKS;
    uint32_t control = *mmio32(BOARD_POWER + PM_RSTC) & ~(uint32_t)RSTC_WRCFG;
    *mmio32(BOARD_POWER + PM_RSTC) = PM_PASSWORD | control | RSTC_FULL_RESET;
}

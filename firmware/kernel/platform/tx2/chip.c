#include "chip.h"

#include "abi/trace.h"
#include "board.h"
#include "bpmp.h"
#include "kernel/core/device.h"
#include "kernel/drivers/gic.h"
#include "mce.h"
#include "platform.h"
#include "uart.h"

_Static_assert(sizeof(struct bh_trace_window) <= BOARD_FENCED_POOL - BOARD_TRACE, "the trace fits");

/* A quarter of PLLP, which comes within 2% of the usual rates up to 921,600 baud. */
enum { DEVICE_UART_HZ = 102000000 };

/* Linux gets UART A and its own side of the GIC. So it has no DMA master, no watchdog, and no way
 * to the BPMP or the MCE, which set clocks, voltages and power. */
const struct memory_map platform_memory = {
    .fence_address = BOARD_FENCE,
    .fence_bytes = BOARD_TRACE - BOARD_FENCE,
    .rules_address = BOARD_RULES,
    .linux_entry = BOARD_LINUX_ENTRY,
    .linux_tree = BOARD_LINUX_TREE,
    .linux_end = (uint64_t)BOARD_RAM + BOARD_LINUX_BYTES,
    .regions =
        {
            {BOARD_LINUX_UART, BH_PAGE_BYTES, REGION_LINUX_DEVICE},
            {BOARD_UART_B, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_UART_D, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_FUSES, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_GICD, BOARD_GIC_BYTES, REGION_SHARED_DEVICE},
            {BOARD_DOORBELLS, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_UART_C, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_MCE, (uint64_t)BH_MAX_CORES *BOARD_MCE_STRIDE, REGION_SECURE_DEVICE},
            {BOARD_TO_BPMP, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_FROM_BPMP, BH_PAGE_BYTES, REGION_SECURE_DEVICE},
            {BOARD_RAM, BOARD_LINUX_BYTES, REGION_LINUX},
            {BOARD_FENCE, BOARD_FENCED_POOL - BOARD_FENCE, REGION_FENCED},
            {BOARD_FENCED_POOL, BOARD_FENCED_POOL_BYTES, REGION_FENCED},
            {BOARD_FLASH, BOARD_FLASH_BYTES, REGION_READ_ONLY},
            {BOARD_POOL, BOARD_POOL_BYTES, REGION_POOL},
        },
};

static unsigned interrupt_of(struct bh_port uart)
{
    return BOARD_LINUX_UART_INTID + uart.number;
}

/* The boot monitor has done all that there is to do. */
void chip_init(void)
{
}

static const struct serial_driver *open_uart(unsigned number, uint32_t clock_hz, uint32_t baud)
{
    static bool is_connected;
    if (!is_connected && !bpmp_connect())
        panic("the BPMP does not answer");
    is_connected = true;
    if (!tegra_uart_start(number, clock_hz) || !tegra_uart_driver.set_baud(number, baud))
        panic("the BPMP gave a UART no clock that suits its baud rate");
    return &tegra_uart_driver;
}

const struct serial_driver *chip_open_port(unsigned device, struct bh_port port)
{
    const struct serial_driver *driver = open_uart(port.number, DEVICE_UART_HZ, FIRST_BAUD);
    gic_take_for_kernel(interrupt_of(port));
    return driver;
}

/* Where the die was made. The number on the module's label is in an EEPROM, out of reach. */
void chip_serial_number(char text[BH_SERIAL_NUMBER_BYTES])
{
    enum { LOT_CODE_0 = 0x208, WAFER_ID = 0x210, X_COORDINATE = 0x214, Y_COORDINATE = 0x218 };
    static const struct {
        unsigned offset, digits;
    } fuses[] = {{LOT_CODE_0, 8}, {WAFER_ID, 2}, {X_COORDINATE, 3}, {Y_COORDINATE, 3}};
    for (size_t index = 0; index < ARRAY_COUNT(fuses); index++) {
        uint32_t value = mmio_read(BOARD_FUSES + fuses[index].offset);
        for (unsigned digit = fuses[index].digits; digit--;)
            *text++ = "0123456789abcdef"[value >> 4 * digit & 0xf];
    }
}

const struct serial_driver *chip_open_link(const struct bh_setup *setup)
{
    return open_uart(setup->link.number, 16 * setup->link_baud, setup->link_baud);
}

void chip_start_cores(void)
{
    for (unsigned core = 1; core < BH_MAX_CORES; core++)
        if (!mce_start_core(core))
            panic("the MCE does not answer");
}

/* The chip's generator has no public documentation. The time differs between boots, but can be
 * guessed. */
const uint8_t *chip_accept_handoff(void)
{
    static uint64_t seed[BH_SEED_BYTES / sizeof(uint64_t)];
    seed[0] = arch_now();
    return (const uint8_t *)seed;
}

bool chip_listen_to_link(const struct bh_setup *setup)
{
    gic_take_for_kernel(interrupt_of(setup->link));
    tegra_uart_driver.listen(setup->link.number, true, false);
    return true;
}

void chip_interrupt(unsigned interrupt, const struct bh_port ports[BH_MAX_DEVICES])
{
    for (unsigned device = 0; device < BH_MAX_DEVICES; device++) {
        struct bh_port port = ports[device];
        if (port.kind == BH_PORT_UART && interrupt == interrupt_of(port)) {
            tegra_uart_driver.listen(port.number, false, false);
            device_interrupt(device);
        }
    }
}

void chip_power_off(void)
{
    mce_power_off();
}

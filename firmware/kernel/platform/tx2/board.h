/* The Jetson TX2 with 8 GB (Tegra186), on its four Cortex-A57 cores. It builds and packs, and has
 * never been booted: docs/tx2.md has the source of each fact. The harness reads this header too. */
#pragma once

/* The carve-out that NVIDIA's first loader sets aside for the secure world. */
enum {
    BOARD_FLASH = 0x276000000, /* where the boot monitor puts the system */
    BOARD_FLASH_BYTES = 0x00260000,
    BOARD_SETUP = 0x27603ff00,
    BOARD_RULES = 0x276040000,
    BOARD_KERNEL = 0x276260000,
    BOARD_KERNEL_BYTES = 0x000a0000,
    BOARD_POOL = 0x276300000,
    BOARD_POOL_BYTES = 0x00300000,
    BOARD_SECURE_END = 0x276600000,
};

/* Ordinary RAM, above all that the loaders use and below their first carve-out. */
enum {
    BOARD_RAM = 0xb0000000, /* Linux's */
    BOARD_LINUX_ENTRY = 0xb0200000,
    BOARD_LINUX_TREE = 0xb6000000,
    BOARD_LINUX_INITRD = 0xb6200000,
    BOARD_LINUX_BYTES = 0x20000000,
    BOARD_FENCE = 0xd0000000,
    BOARD_TRACE = 0xd0200000,
    BOARD_FENCED_POOL = 0xd0800000,
    BOARD_FENCED_POOL_BYTES = 0x10000000,
};

enum {
    BOARD_MEMORY_CONTROLLER = 0x02c10000,
    BOARD_LINUX_UART = 0x03100000, /* UART A, which the loaders have set up */
    BOARD_UART_B = 0x03110000,
    BOARD_UART_D = 0x03130000,
    BOARD_FUSES = 0x03820000,
    BOARD_GICD = 0x03881000,
    BOARD_GICC = 0x03882000,
    BOARD_GIC_BYTES = 0x00003000,
    BOARD_DOORBELLS = 0x03c90000,
    BOARD_UART_C = 0x0c280000,
    BOARD_SCRATCH = 0x0c390000,
    BOARD_MCE = 0x0e000000,
    BOARD_MCE_STRIDE = 0x00010000, /* from one core's window to the next */
    BOARD_MONITOR = 0x30000000,    /* on-chip secure RAM, where every core starts */
    BOARD_MONITOR_BYTES = 0x00040000,
    BOARD_TO_BPMP = 0x3004c000,
    BOARD_FROM_BPMP = 0x3004d000,
    BOARD_DRAM = 0x80000000,
};

enum {
    BOARD_TICKS_PER_SECOND = 31250000,
    BOARD_LAUNCH_CALL = 0xb200ffff, /* from the launcher to the boot monitor */
};

/* The GIC's interrupt numbers. */
enum {
    BOARD_KICK_INTID = 8,
    BOARD_LINK_INTID = 9,
    BOARD_SECURE_TIMER_INTID = 29,
    BOARD_PHYSICAL_TIMER_INTID = 30,
    BOARD_LINUX_UART_INTID = 144, /* those of B, C and D follow */
    BOARD_UART_INTID = 146,       /* of C, the one on a header */
    BOARD_DOORBELL_INTID = 149,   /* of UART F, which nothing uses */
};

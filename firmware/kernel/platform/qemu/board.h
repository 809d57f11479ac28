/* QEMU's `virt` machine, and the page through which the rig talks to it. The harness reads this
 * header too, so it holds only enums and structs. */
#pragma once
#include <stdint.h>

#include "abi/link.h"

enum {
    BOARD_FLASH = 0x00000000, /* secure; every core starts here */
    BOARD_FLASH_BYTES = 0x04000000,
    BOARD_SKIPPED_TURNS = 0x0003ffd8, /* how many of the rig's turns pass between two taken */
    BOARD_SEED = 0x0003ffe0,  /* the machine has no source of randomness, so the rig is one */
    BOARD_RULES = 0x00040000, /* behind the kernel in flash */
    BOARD_GICD = 0x08000000,
    BOARD_GICC = 0x08010000,
    BOARD_GIC_BYTES = 0x00020000,
    BOARD_LINUX_UART = 0x09000000,
    BOARD_FW_CFG = 0x09020000, /* a DMA master */
    BOARD_SECURE_UART = 0x09040000,
    BOARD_SECURE_GPIO = 0x090b0000,
    BOARD_KERNEL = 0x0e000000, /* the start of secure RAM */
    BOARD_KERNEL_BYTES = 0x00100000,
    BOARD_POOL = 0x0e100000,
    BOARD_POOL_BYTES = 0x00f00000,
    BOARD_PAUSE = 0x3efef000, /* where the kernel puts the register that pauses QEMU */
    BOARD_PCI_IO = 0x3eff0000,
    BOARD_CARD_PAGES = 0x3eff1000, /* in that window, one for each card */
    BOARD_PCI_ECAM = 0x3f000000,

    BOARD_RAM = 0x40000000,
    BOARD_LINUX_ENTRY = 0x40200000,
    BOARD_LINUX_TREE = 0x46000000,
    BOARD_LINUX_INITRD = 0x46200000,
    BOARD_LINUX_BYTES = 0x0f800000,
    BOARD_FENCE = 0x4f800000, /* Linux's memory ends here */
    BOARD_LINK = 0x4f900000,
    BOARD_TRACE = 0x4fa00000,
    BOARD_FENCED_POOL = 0x50000000,
    BOARD_FENCED_POOL_BYTES = 0x10000000,
    BOARD_RAM_END = 0x60000000,
    /* Only in a system that is built for it: more for Linux's files and processes. No call takes an
     * address in it, so Linux is told to keep its own pages out. */
    BOARD_BULK_RAM = 0x60000000,
    BOARD_BULK_RAM_BYTES = 0x20000000,

    BOARD_UART_SLOT = 1, /* of the four-port PCI UART; in lockstep, of the pause register */
    BOARD_CARD_SLOT = 2, /* of the first; each of four slots in a row has its own interrupt */
    BOARD_CARDS = 2,     /* the devices that follow the wires */
};

/* The GIC's interrupt numbers. */
enum {
    BOARD_KICK_INTID = 8,
    BOARD_SECURE_TIMER_INTID = 29,
    BOARD_PHYSICAL_TIMER_INTID = 30,
    BOARD_LINUX_UART_INTID = 33,
    BOARD_UART_INTID = 36,
    BOARD_CARD_INTID = 37, /* of the first */
    BOARD_DOORBELL_INTID = 122,
};

enum {
    LOCKSTEP_TURN_US = 20000,
    LOCKSTEP_TURN_BYTES = 16, /* written to the secure UART, which stops the guest */
};

struct lockstep_link {
    uint64_t enabled; /* set by the rig before reset */
    uint64_t turn;
    struct bh_wire to_guest[BH_WIRES];
    struct bh_wire to_rig[BH_WIRES];
    uint8_t pause; /* set by the rig to have QEMU pause at the end of this turn */
};

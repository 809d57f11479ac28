/* A card: a device whose owner drives it, through one page of registers and one interrupt.
 *
 * The kernel alone has the card's configuration space, so the owner can neither move those
 * registers nor let the card master the bus. What a driver would read there is given here. The
 * kernel never touches the page, and no call takes an address in it. */
#pragma once

enum {
    BH_CARDS_START_GIB = 506, /* in an enclave, with BH_CARD_STRIDE_BYTES for each device */
    BH_CARD_STRIDE_BYTES = 0x200000,
    BH_CARD_BARS = 3,
    BH_CARD_BAR_BYTES = 0x100, /* they follow each other from the start of the page */
    BH_CARD_VENDOR = 0x10e8,   /* Kvaser's PCIcan, which is the only kind */
    BH_CARD_PRODUCT = 0x8406,
};

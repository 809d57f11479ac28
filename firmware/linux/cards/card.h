/* SPDX-License-Identifier: GPL-2.0 */
/* A card that the rules give to Linux. The fence shows Linux its registers and nothing else, so
 * this module stands in for its configuration space and its interrupt controller. */
#pragma once
#include <linux/ioport.h>

#include "abi/card.h"
#include "smc.h"

struct card {
    char name[BH_NAME_BYTES];
    int handle;
    struct resource registers, bus_number;
    u32 command, bars[BH_CARD_BARS]; /* as Linux has written them */
    int interrupt;
    bool is_listening;
};

/* Gives the card an interrupt of Linux's, which the doorbell raises. */
int line_open(struct card *card, int doorbell);

/* Puts it on a PCI bus of its own, below /sys/devices/NAME. */
int bridge_open(struct card *card);

/* SPDX-License-Identifier: GPL-2.0 */
/* A CAN controller's network device, with two topics in the place of the network stack. */
#pragma once
#include <linux/can/dev.h>

#include "shim.h"

/* Of a device that has been opened. */
void can_traffic_start(struct net_device *device);

/* Fills in the rest of `timing` from its bitrate. False if the controller cannot come near it. */
bool can_find_timing(struct can_bittiming *timing, const struct can_bittiming_const *limits,
                     u32 clock_hz);

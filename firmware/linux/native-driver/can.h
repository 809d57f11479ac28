/* A card's CAN driver, through SocketCAN. Each function gives up on a failure. */
#pragma once
#include "abi/driver.h"

/* Sets the card's bit rate and brings it up. Returns the index of its network interface. */
int can_link_up(const struct bh_driver_settings *settings);

/* Carries frames between the card and the driver's topics. */
_Noreturn void can_run(const struct bh_driver_settings *settings);

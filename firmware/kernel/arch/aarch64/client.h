/* A client on a core: abi/channel.h. While its view is open, the core's struct world holds the
 * client's registers and the channel holds Linux's. No path gives Linux the core without changing
 * both back, and the stage-2 tables with them. */
#pragma once
#include "world.h"

/* On the way to Linux, after arch_open_view. */
void client_enter(struct world *world);

/* Any exception in the view ends up at the fence, and so here. */
void client_handle(struct world *world);

/* On the way to a Linux that starts afresh on a core whose view was left open. */
void client_abandon(struct world *world);

/* All that the library asks of the kernel beside bulkhead.h. The host's tests stand in for it. */
#pragma once
#include "bulkhead.h"

/* A call on the portal, or BH_CALL_CLOSE. */
int io_port_call(enum bh_call number, int handle, uint64_t argument);

/* BH_E_TIMEOUT unless the handle had news. */
int io_port_sleep(int handle, uint64_t deadline_ns);

uint8_t *io_port_memory(void);

#include "lib/io/port.h"

#include "abi/portal.h"
#include "lib/api/backend.h"
#include "lib/enclave/call.h"

int io_port_call(enum bh_call number, int handle, uint64_t argument)
{
    return kernel_call(number, (uint64_t)handle, argument, 0);
}

int io_port_sleep(int handle, uint64_t deadline_ns)
{
    return kernel_call(BH_CALL_WAIT, (uint64_t)handle, 1, ticks_from_ns(deadline_ns));
}

uint8_t *io_port_memory(void)
{
    return (uint8_t *)((uint64_t)BH_PORTAL_START_GIB << 30);
}

/* A guarded client's end of its channel, and its notes. Linux has no part in either. */
#include "lib/channel/end.h"

#include "lib/client/client.h"

const bool end_is_enclave = false;

int end_open(void)
{
    return 0;
}

uint8_t *end_memory(int *handle)
{
    (void)handle;
    return (uint8_t *)BH_CHANNEL_START;
}

void end_ring(int handle)
{
    kernel_call(BH_CALL_PORTAL_RING, (uint64_t)handle, 0, 0);
}

void end_acknowledge(int handle)
{
    (void)handle; /* The launcher has. */
}

bool end_may_use(const void *buffer, size_t bytes, bool writes)
{
    return is_own(buffer, bytes, writes);
}

void bh_note(uint16_t tag, int64_t value)
{
    kernel_call(BH_CALL_NOTE, tag, (uint64_t)value, 0);
}

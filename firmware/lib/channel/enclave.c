/* The enclave's end, which is its portal. It is the same whether or not the channel is guarded. */
#include "abi/portal.h"
#include "lib/channel/end.h"
#include "lib/enclave/call.h"

#define START ((uintptr_t)BH_PORTAL_START_GIB << 30)

const bool end_is_enclave = true;

int end_open(void)
{
    int handle = kernel_call(BH_CALL_PORTAL_OPEN, 0, 0, 0);
    if (handle < 0)
        return handle;
    int room = kernel_call(BH_CALL_PORTAL_GROW, (uint64_t)handle, 0, 0);
    if (room < BH_CHANNEL_BYTES / BH_PAGE_BYTES) {
        kernel_call(BH_CALL_CLOSE, (uint64_t)handle, 0, 0);
        return room < 0 ? room : BH_E_SIZE;
    }
    end_ring(handle); /* Linux may have looked before there was room. */
    return handle;
}

uint8_t *end_memory(int *handle)
{
    int pages = *handle < 0 ? BH_E_GONE : kernel_call(BH_CALL_PORTAL_LENT, (uint64_t)*handle, 0, 0);
    if (pages == BH_E_GONE) {
        if (*handle >= 0)
            kernel_call(BH_CALL_CLOSE, (uint64_t)*handle, 0, 0);
        *handle = end_open();
    }
    return pages >= BH_CHANNEL_BYTES / BH_PAGE_BYTES ? (uint8_t *)START : NULL;
}

void end_ring(int handle)
{
    kernel_call(BH_CALL_PORTAL_RING, (uint64_t)handle, false, 0);
}

void end_acknowledge(int handle)
{
    (void)handle; /* The wait has taken the news. */
}

bool end_may_use(const void *buffer, size_t bytes, bool writes)
{
    (void)writes;
    uintptr_t first = (uintptr_t)buffer;
    return first < START ? bytes <= START - first : first - START >= BH_CHANNEL_BYTES;
}

/* The client's end with the guard left out: an ordinary process that maps Linux's own pages, at the
 * address that a guarded client would. The build defines ENCLAVE_NAME. */
#include "lib/channel/end.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/channel.h"
#include "linux/client/client_ioctl.h"

const bool end_is_enclave = false;

int end_open(void)
{
    struct bulkhead_unguarded wanted = {ENCLAVE_NAME, BH_CHANNEL_BYTES / BH_PAGE_BYTES};
    int descriptor = open("/dev/bulkhead-client", O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return BH_E_DENIED;
    if (ioctl(descriptor, BULKHEAD_CLIENT_UNGUARDED, &wanted) == 0 &&
        mmap((void *)BH_CHANNEL_START, BH_CHANNEL_BYTES, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED_NOREPLACE, descriptor, 0) != MAP_FAILED)
        return descriptor;
    int status = errno == EBUSY ? BH_E_BUSY : errno == ENOMEM ? BH_E_QUOTA : BH_E_INVALID;
    close(descriptor);
    return status;
}

uint8_t *end_memory(int *handle)
{
    (void)handle;
    return (uint8_t *)BH_CHANNEL_START;
}

void end_ring(int handle)
{
    ioctl(handle, BULKHEAD_CLIENT_RING, 0);
}

void end_acknowledge(int handle)
{
    syscall(SYS_read, handle, NULL, 0);
}

bool end_may_use(const void *buffer, size_t bytes, bool writes)
{
    (void)buffer, (void)bytes, (void)writes;
    return true;
}

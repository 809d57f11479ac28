/* Either end in the unprotected system, where both are processes: a shared file, and a FIFO for
 * each bell. The build defines CHANNEL_NAME and IS_ENCLAVE. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "abi/channel.h"
#include "lib/channel/end.h"

#define PATH "/dev/channel-" CHANNEL_NAME

const bool end_is_enclave = IS_ENCLAVE;

static int others_bell;

/* For reading and writing, so that neither end waits for the other or sees it go. */
static int open_bell(bool of_enclave)
{
    const char *path = of_enclave ? PATH ".enclave" : PATH ".client";
    if (mkfifo(path, S_IRUSR | S_IWUSR) < 0 && errno != EEXIST)
        return -1;
    return open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

int end_open(void)
{
    int file = open(PATH, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return BH_E_DENIED;
    bool is_mapped = ftruncate(file, BH_CHANNEL_BYTES) == 0 &&
                     mmap((void *)BH_CHANNEL_START, BH_CHANNEL_BYTES, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_FIXED_NOREPLACE, file, 0) != MAP_FAILED;
    close(file);
    others_bell = is_mapped ? open_bell(!IS_ENCLAVE) : -1;
    int own_bell = others_bell < 0 ? -1 : open_bell(IS_ENCLAVE);
    return own_bell < 0 ? BH_E_QUOTA : own_bell;
}

uint8_t *end_memory(int *handle)
{
    (void)handle;
    return (uint8_t *)BH_CHANNEL_START;
}

/* A FIFO that is full has been rung already. */
void end_ring(int handle)
{
    (void)handle;
    (void)!write(others_bell, "", 1);
}

void end_acknowledge(int handle)
{
    char rings[PIPE_BUF];
    (void)!read(handle, rings, sizeof rings);
}

bool end_may_use(const void *buffer, size_t bytes, bool writes)
{
    (void)buffer, (void)bytes, (void)writes;
    return true;
}

/* Where an enclave begins. The loader has mapped its stack, settings and payload. */
#include "abi/image.h"
#include "bulkhead.h"
#include "lib/enclave/call.h"
#include "lib/enclave/thread.h"

int main(void);

static uint64_t sizes; /* the payload's above the settings' */

_Noreturn void enclave_start(uint64_t attached_sizes)
{
    static struct thread_block block;
    static struct bh_thread_words words;
    sizes = attached_sizes;
    thread_block_use(&block, &words);
    kernel_exit(main());
}

const void *bh_settings(size_t *bytes)
{
    size_t settings_bytes = (uint32_t)sizes;
    if (bytes)
        *bytes = settings_bytes;
    return settings_bytes ? (const void *)BH_SETTINGS_START : NULL;
}

void *bh_payload(size_t *bytes)
{
    size_t payload_bytes = sizes >> 32;
    if (bytes)
        *bytes = payload_bytes;
    return payload_bytes ? (void *)((uint64_t)BH_PAYLOAD_START_GIB << 30) : NULL;
}

/* Where an enclave begins. The loader has mapped its stack and settings. */
#include "abi/image.h"
#include "bulkhead.h"
#include "lib/enclave/call.h"

int main(void);

static size_t settings_bytes;

/* musl keeps errno just below the thread pointer, and its pure functions may set it. */
static _Alignas(16) uint8_t thread_block[512];

_Noreturn void enclave_start(size_t attached_bytes)
{
    settings_bytes = attached_bytes;
    __asm__ volatile("msr tpidr_el0, %0" ::"r"(thread_block + sizeof thread_block / 2));
    kernel_exit(main());
}

const void *bh_settings(size_t *bytes)
{
    if (bytes)
        *bytes = settings_bytes;
    return settings_bytes ? (const void *)BH_SETTINGS_START : NULL;
}

/* A tenant's OS. `main` runs once, in the zygote, and each tenant starts at `begin`. */
#include <string.h>

#include "core.h"
#include "lib/enclave/thread.h"

struct bh_tee_settings settings;

_Noreturn static void begin(void)
{
    static struct thread_block block;
    static struct bh_thread_words words;
    thread_block_use(&block, &words);
    mailbox_serve();
}

int main(void)
{
    size_t bytes;
    const struct bh_tee_settings *given = bh_settings(&bytes);
    if (bytes != sizeof settings || given->version != BH_TEE_VERSION) {
        bh_log("these are not a zygote's settings of version %d", BH_TEE_VERSION);
        return 1;
    }
    settings = *given;
    explicit_bzero((void *)BH_SEED_START, BH_SEED_BYTES);
    library_prepare();
    bh_log("cannot freeze: %s", bh_status_text(kernel_call(BH_CALL_FREEZE, (uint64_t)begin, 0, 0)));
    return 1;
}

/* For a static Linux program that knows of Bulkhead. It needs no library. See docs/posix.md. */
#pragma once
#include <stdint.h>
#include <sys/prctl.h>

enum {
    BH_PR_SET_TIMEOUT = 0x42480001, /* "BH" */
    BH_EVERY_CALL = -1,             /* that has no timeout of its own */
};

/* From now on that system call, as SYS_read, fails with ETIMEDOUT in any thread once it has waited
 * this long for Linux. With 0 it waits for ever. Outside an enclave this fails with EINVAL. */
static inline int bh_set_timeout(long call, uint64_t timeout_ns)
{
    return prctl(BH_PR_SET_TIMEOUT, call, timeout_ns, 0UL, 0UL);
}

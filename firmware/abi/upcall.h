/* An upcall hands a thread's `svc #0` or fault back to a handler in its own enclave.
 *
 * The kernel stores the registers in the thread's frame, and enters the handler with x0 and the
 * stack pointer at that frame. `svc #2` loads the frame and goes on. The floating-point registers
 * and the thread pointer are left alone both ways. A fault or an `svc #0` in the handler ends the
 * enclave.
 *
 * BH_CALL_INTERRUPT gives a thread one upcall. If the thread is in its handler, that is put off
 * until `svc #2`, unless it waits before then: that one wait ends at once instead, as it would at
 * its deadline. Interruptions that have yet to take effect count as one. */
#pragma once
#include <stdint.h>

enum { BH_SVC_NATIVE = 1, BH_SVC_RESUME = 2 };

/* Aligned to 16, and within one page. */
struct bh_trap_frame {
    uint64_t x[31];
    uint64_t sp;
    uint64_t pc;       /* after an `svc`; at the instruction that faulted */
    uint64_t pstate;   /* only the condition flags are loaded */
    uint64_t syndrome; /* ESR_EL1, or 0 for BH_CALL_INTERRUPT */
    uint64_t address;  /* of an abort */
};

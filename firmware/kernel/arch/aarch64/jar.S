/* The monitor's lock on a core that runs a confined driver: abi/jar.h. A system without a jar never
 * installs these vectors. Both sets pass all else on to the monitor's own. */
#include "abi/jar.h"
#include "macros.inc"

#define MDCR_EL2_TDE (1 << 8) /* which also traps the debug registers */
#define HCR_EL2_TVM (1 << 26)
#define PSTATE_EL1H_MASKED 0x3c5

/* `orr` or `bic` of the traps, and the vectors that go with it. It changes x0. */
.macro set_traps operation, vectors
    mrs     x0, mdcr_el2
    \operation x0, x0, #MDCR_EL2_TDE
    msr     mdcr_el2, x0
    mrs     x0, hcr_el2
    \operation x0, x0, #HCR_EL2_TVM
    msr     hcr_el2, x0
    adr     x0, \vectors
    msr     vbar_el3, x0
.endm

/* Goes on only for a trap from Linux itself, with its x0 in TPIDR_EL3. */
.macro unless_linux otherwise
    msr     tpidr_el3, x0
    mrs     x0, scr_el3
    tbz     x0, #SCR_NS_BIT, \otherwise
    mrs     x0, spsr_el3
    tbnz    x0, #PSTATE_EL2_BIT, \otherwise
.endm

    .text
    vector_table jar_vectors, while_unlocked
    vector_table locked_vectors, while_locked

while_unlocked:
    unless_linux pass_on
    mrs     x0, tpidr_el3
    eor     w0, w0, #BH_SMC_JAR_LOCK & 0xf0000000
    eor     w0, w0, #BH_SMC_JAR_LOCK & 0x0fffffff
    cbnz    w0, pass_on
    mrs     x0, esr_el3
    lsr     w0, w0, #ESR_EC_SHIFT
    cmp     w0, #EC_SMC64
    b.ne    pass_on
    mrs     x0, sp_el1
    str     x0, [sp, #WORLD_JAR_STACK]
    str     x1, [sp, #WORLD_JAR_LANDING]
    set_traps orr, locked_vectors
    mov     x0, #0
    exception_return

while_locked:
    unless_linux pass_on
    mrs     x0, sp_el1
    msr     tpidr_el1, x0
    mrs     x0, elr_el3
    msr     sp_el0, x0
    ldr     x0, [sp, #WORLD_JAR_STACK]
    msr     sp_el1, x0
    ldr     x0, [sp, #WORLD_JAR_LANDING]
    msr     elr_el3, x0
    mov     x0, #PSTATE_EL1H_MASKED
    msr     spsr_el3, x0
function jar_unlock /* also for the kernel */
    set_traps bic, jar_vectors
    mrs     x0, tpidr_el3
    exception_return

pass_on:
    mrs     x0, tpidr_el3
    b       monitor_synchronous

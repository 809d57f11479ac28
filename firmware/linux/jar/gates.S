/* SPDX-License-Identifier: GPL-2.0 */
/* The gates. A driver can jump to any instruction here, with any registers, but it is then still
 * locked, and all that it can reach by an `smc` is `landing`. There only the stack pointer is true.
 * It points at the frame that jar_enter made, which the driver cannot write.
 *
 * Outside the jar nothing of it is left in any register, so that a task that sleeps or migrates, a
 * core that is plugged in, and Linux's own watchpoints need no hook. */
#include <asm/assembler.h>
#include <asm/memory.h>
#include <asm/pgtable-hwdef.h>
#include <asm/ptrace.h>
#include <linux/export.h>
#include <linux/linkage.h>
#include <linux/sizes.h>

#include "abi/jar.h"
#include "jar_layout.h"
#include "offsets.h"

#ifdef CONFIG_SHADOW_CALL_STACK
#error "the gates neither save x18 nor give a driver a shadow stack"
#endif
#ifdef CONFIG_ARM64_SW_TTBR0_PAN
#error "the gates need TTBR0_EL1 to have no ASID"
#endif

#define FRAME_X19 16
#define FRAME_CALL 96     /* and its stack's record */
#define FRAME_CURRENT 112 /* and the core's offset */
#define FRAME_VBAR 128    /* and MDSCR_EL1 */
#define FRAME_TCR 144     /* and TPIDR_EL0 */
#define FRAME_DAIF 160    /* as the last import left it */
#define FRAME_DRIVER_SP 176
#define FRAME_DRIVER_X29 184 /* and x30 */
#define FRAME_WATCHPOINTS 208
#define FRAME_EXIT (FRAME_WATCHPOINTS + 16 * WINDOW_COUNT)
#define FRAME_BYTES (FRAME_EXIT + EXIT_BYTES)

#define MDSCR_MDE_BIT 15

/* A driver decides how deeply calls nest, and must not run the kernel out of stack that way. */
#define LEAST_KERNEL_STACK_BYTES (SZ_4K * 2)

.macro count record, counter
    ldr     x9, [\record, #\counter]
    add     x9, x9, #1
    str     x9, [\record, #\counter]
.endm

.macro save_watchpoint n
    mrs     x11, dbgwvr\n\()_el1
    mrs     x12, dbgwcr\n\()_el1
    stp     x11, x12, [sp, #FRAME_WATCHPOINTS + 16 * \n]
.endm

.macro restore_watchpoint n
    ldp     x11, x12, [sp, #FRAME_WATCHPOINTS + 16 * \n]
    msr     dbgwvr\n\()_el1, x11
    msr     dbgwcr\n\()_el1, x12
.endm

.macro control_watchpoints value
    msr     dbgwcr0_el1, \value
    msr     dbgwcr1_el1, \value
    msr     dbgwcr2_el1, \value
    msr     dbgwcr3_el1, \value
.endm

.macro lock
    adrp    x9, jar_vectors
    msr     vbar_el1, x9
    mov     x0, #BH_SMC_JAR_LOCK
    adr     x1, landing
    smc     #0
    cbnz    x0, not_locked
.endm

/* Leaves the core locked and masked. It changes x0, x1 and x9 to x14. */
.macro close
    msr     daifset, #0xf
    mrs     x9, sp_el0
    mrs     x10, tpidr_el1
    stp     x9, x10, [sp, #FRAME_CURRENT]
    mrs     x9, vbar_el1
    mrs     x10, mdscr_el1
    stp     x9, x10, [sp, #FRAME_VBAR]
    tbz     x10, #MDSCR_MDE_BIT, .Lunused\@
    .irp    n, 0, 1, 2, 3
    save_watchpoint \n
    .endr
.Lunused\@:
    orr     x10, x10, #1 << MDSCR_MDE_BIT
    msr     mdscr_el1, x10
    adr_l   x9, jar_closing
    ldp     x11, x12, [x9]
    ldp     x13, x14, [x9, #16]
    ldp     x9, x10, [x9, #32]
    msr     dbgwvr0_el1, x11
    msr     dbgwvr1_el1, x12
    msr     dbgwvr2_el1, x13
    msr     dbgwvr3_el1, x14
    control_watchpoints x9
    /* No window covers user memory, so it is not walked, and the ASID is TTBR0's, which is 0, so
     * that the TLB does not have it either. Tags go, as QEMU's watchpoints do not ignore them. */
    mrs     x11, tcr_el1
    mrs     x12, tpidr_el0
    stp     x11, x12, [sp, #FRAME_TCR]
    bic     x11, x11, x10
    orr     x11, x11, #TCR_EPD0_MASK
    msr     tcr_el1, x11
    lock
.endm

/* It changes x9, and leaves Linux's MDSCR_EL1 in x10. */
.macro restore_core
    ldp     x9, x10, [sp, #FRAME_CURRENT]
    msr     sp_el0, x9
    msr     tpidr_el1, x10
    ldp     x9, x10, [sp, #FRAME_VBAR]
    msr     vbar_el1, x9
.endm

/* Undoes `close`, but for the masks. It changes x9 to x12. */
.macro open
    restore_core
    msr     mdscr_el1, x10
    control_watchpoints xzr
    tbz     x10, #MDSCR_MDE_BIT, .Lunused\@
    .irp    n, 0, 1, 2, 3
    restore_watchpoint \n
    .endr
.Lunused\@:
    ldp     x11, x12, [sp, #FRAME_TCR]
    msr     tpidr_el0, x12
    msr     tcr_el1, x11
    isb
.endm

/* Leaves the driver of `call` in x8. */
.macro if_stopped call, label
    ldr     x8, [\call, #CALL_DRIVER]
    ldr     x9, [x8, #DRIVER_CAUSE]
    cbnz    x9, \label
.endm

/* From outside, an `smc` would be some other call to the firmware. */
.macro only_inside
    mov     x9, sp
    mov_q   x10, JAR_AREA
    eor     x9, x9, x10
    lsr     x9, x9, #JAR_AREA_SHIFT
    cbnz    x9, jar_misused
.endm

.macro if_from address, label
    adr     x17, \address
    cmp     x16, x17
    b.eq    \label
.endm

    .text
    .balign SZ_4K /* for adrp */
SYM_CODE_START(jar_vectors)
    .rept   VECTOR_COUNT
    smc     #0
    .balign VECTOR_BYTES
    .endr
SYM_CODE_END(jar_vectors)

SYM_FUNC_START(jar_enter)
    if_stopped x0, 3f
    mov     x9, sp
    and     x9, x9, #THREAD_SIZE - 1
    cmp     x9, #LEAST_KERNEL_STACK_BYTES
    b.lo    2f
1:  ldaxr   x10, [x8, #DRIVER_FREE_STACKS]
    cbz     x10, 2f
    sub     x11, x10, #1
    and     x11, x11, x10
    stxr    w9, x11, [x8, #DRIVER_FREE_STACKS]
    cbnz    w9, 1b
    rbit    x10, x10
    clz     x10, x10
    ldr     x11, [x8, #DRIVER_STACKS]
    add     x11, x11, x10, lsl #JAR_STACK_RECORD_SHIFT

    sub     sp, sp, #FRAME_BYTES
    stp     x29, x30, [sp]
    stp     x19, x20, [sp, #FRAME_X19]
    stp     x21, x22, [sp, #FRAME_X19 + 16]
    stp     x23, x24, [sp, #FRAME_X19 + 32]
    stp     x25, x26, [sp, #FRAME_X19 + 48]
    stp     x27, x28, [sp, #FRAME_X19 + 64]
    stp     x0, x11, [sp, #FRAME_CALL]
    str     x11, [x0, #CALL_STACK]
    str     xzr, [x0, #CALL_TICKS]
    count   x11, RECORD_CALLS
    ldr     x17, [x11, #RECORD_TOP]
    mov     x16, x1
    mrs     x15, daif
    str     x15, [sp, #FRAME_DAIF]
    close
    mov     sp, x17
    msr     daif, x15
    blr     x16
    smc     #0
.Lreturned:

2:  stp     x29, x30, [sp, #-16]!
    mov     x29, sp
    bl      jar_refuse
    ldp     x29, x30, [sp], #16
3:  mov     x1, #1
    ret
SYM_FUNC_END(jar_enter)
EXPORT_SYMBOL_GPL(jar_enter)

SYM_FUNC_START(jar_leave)
    only_inside
    smc     #0
.Lleft:
SYM_FUNC_END(jar_leave)
EXPORT_SYMBOL_GPL(jar_leave)

SYM_FUNC_START(jar_write)
    only_inside
    smc     #0
.Lwrote:
SYM_FUNC_END(jar_write)
EXPORT_SYMBOL_GPL(jar_write)

SYM_CODE_START_LOCAL(landing)
    stp     x16, x17, [sp, #FRAME_EXIT + EXIT_X(16)]
    mrs     x16, sp_el0
    adr     x17, .Lreturned
    cmp     x16, x17
    b.ne    1f
    open
    mov     x1, #0
finish:
    ldp     x8, x11, [sp, #FRAME_CALL]
    ldr     x8, [x8, #CALL_DRIVER]
    ldr     x11, [x11, #RECORD_BIT]
2:  ldxr    x10, [x8, #DRIVER_FREE_STACKS]
    orr     x10, x10, x11
    stlxr   w9, x10, [x8, #DRIVER_FREE_STACKS]
    cbnz    w9, 2b
    ldr     x15, [sp, #FRAME_DAIF] /* What an import has masked, its object's release unmasks. */
    ldp     x29, x30, [sp]
    ldp     x19, x20, [sp, #FRAME_X19]
    ldp     x21, x22, [sp, #FRAME_X19 + 16]
    ldp     x23, x24, [sp, #FRAME_X19 + 32]
    ldp     x25, x26, [sp, #FRAME_X19 + 48]
    ldp     x27, x28, [sp, #FRAME_X19 + 64]
    add     sp, sp, #FRAME_BYTES
    msr     daif, x15
    ret

not_locked:
    open
    mov     x29, sp
    ldr     x0, [sp, #FRAME_CALL]
    bl      jar_not_locked
abandon:
    mov     x1, #1
    b       finish

1:  if_from .Lwrote, checked_write
    if_from .Lleft, import
    b       other_exit
SYM_CODE_END(landing)

/* x0 bytes of x3, to x2. It runs nothing of Linux's, so the watchpoints, now silent, can stay. */
SYM_CODE_START_LOCAL(checked_write)
    mrs     x16, tpidr_el1
    ldp     x13, x14, [sp, #FRAME_CALL]
    count   x14, RECORD_WRITES
    if_stopped x13, 4f
    ldr     w8, [x13, #CALL_RANGE_COUNT]
    add     x13, x13, #CALL_RANGES
1:  cbz     w8, 4f
    sub     w8, w8, #1
    ldp     x11, x12, [x13], #16
    sub     x11, x2, x11
    subs    x12, x12, x11
    ccmp    x12, x0, #0, hs
    b.lo    1b

    restore_core
    isb
    /* Whatever the size claims to be, no more than that is stored. */
    tbz     x0, #3, 2f
    str     x3, [x2]
3:  lock
    ldr     x15, [sp, #FRAME_DAIF]
    mov     sp, x16
    msr     daif, x15
    ret
2:  tbz     x0, #2, 2f
    str     w3, [x2]
    b       3b
2:  tbz     x0, #1, 2f
    strh    w3, [x2]
    b       3b
2:  tbz     x0, #0, 3b
    strb    w3, [x2]
    b       3b

4:  mov     x1, x0
    adr_l   x17, jar_unlisted_write
    b       call_outside
SYM_CODE_END(checked_write)

/* x0 claims to be an entry of the driver's table. */
SYM_CODE_START_LOCAL(import)
    ldp     x13, x14, [sp, #FRAME_CALL]
    count   x14, RECORD_IMPORTS
    ldr     x8, [x13, #CALL_DRIVER]
    ldp     x11, x12, [x8, #DRIVER_IMPORTS]
    tst     x0, #7
    ccmp    x0, x11, #0, eq
    ccmp    x0, x12, #2, hs
    b.hs    1f
    ldr     x17, [x0]

/* Calls x17 with the call in x0. It keeps the driver's x19 to x28, as any function does. */
call_outside:
    mrs     x16, tpidr_el1
    stp     x16, x29, [sp, #FRAME_DRIVER_SP]
    str     x30, [sp, #FRAME_DRIVER_X29 + 8]
    open
    mov     x29, sp
    ldr     x0, [sp, #FRAME_CALL]
    str     x30, [x0, #CALL_PC]
    if_stopped x0, abandon
    ldr     x15, [sp, #FRAME_DAIF]
    msr     daif, x15
    blr     x17
    mov     x17, x0
    mrs     x15, daif
    str     x15, [sp, #FRAME_DAIF]
    ldr     x0, [sp, #FRAME_CALL]
    if_stopped x0, abandon
    close
    ldp     x29, x30, [sp, #FRAME_DRIVER_X29]
    ldr     x16, [sp, #FRAME_DRIVER_SP]
    mov     sp, x16
    mov     x0, x17
    msr     daif, x15
    ret

1:  mov     x1, x0
    adr_l   x17, jar_bad_import
    b       call_outside
SYM_CODE_END(import)

/* An interrupt, which is still pending, or else the driver's end. */
SYM_CODE_START_LOCAL(other_exit)
    add     x17, sp, #FRAME_EXIT
    str     x16, [x17, #EXIT_FROM]
    .irp    n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18,19,20,21,22,23,24,25,26,27,28,29,30
    str     x\n, [x17, #EXIT_X(\n)]
    .endr
    mrs     x0, tpidr_el1
    str     x0, [x17, #EXIT_SP]
    mrs     x0, elr_el1
    mrs     x1, spsr_el1
    stp     x0, x1, [x17, #EXIT_ELR]
    mrs     x0, esr_el1
    mrs     x1, far_el1
    stp     x0, x1, [x17, #EXIT_ESR]
    open
    mov     x29, sp
    ldr     x19, [sp, #FRAME_CALL]
    ldr     x20, [sp, #FRAME_DAIF]
    mov     x0, x19
    mov     x1, x17
    mov     x2, x20
    bl      jar_landed
    msr     daif, x20
    isb     /* Linux takes the interrupt here, as it would anywhere. */
    if_stopped x19, abandon

    close
    add     x30, sp, #FRAME_EXIT
    ldp     x0, x1, [x30, #EXIT_ELR]
    and     x1, x1, #PSR_N_BIT | PSR_Z_BIT | PSR_C_BIT | PSR_V_BIT
    add     x20, x20, #PSR_MODE_EL1h
    orr     x1, x1, x20
    msr     elr_el1, x0
    msr     spsr_el1, x1
    ldr     x0, [x30, #EXIT_SP]
    mov     sp, x0
    .irp    n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
    ldr     x\n, [x30, #EXIT_X(\n)]
    .endr
    eret
    sb
SYM_CODE_END(other_exit)

SYM_FUNC_START(jar_can_lock)
    mrs     x15, daif
    msr     daifset, #0xf
    mrs     x13, sp_el0
    mrs     x14, tpidr_el1
    mov     x0, #BH_SMC_JAR_LOCK
    adr     x1, 1f
    smc     #0
    cbnz    x0, 1f
    smc     #0
1:  msr     sp_el0, x13
    msr     tpidr_el1, x14
    msr     daif, x15
    cmp     x0, #0
    cset    w0, eq
    ret
SYM_FUNC_END(jar_can_lock)

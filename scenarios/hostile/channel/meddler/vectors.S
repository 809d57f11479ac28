/* SPDX-License-Identifier: GPL-2.0 */
#include <linux/linkage.h>

#include <asm/assembler.h>
#include <asm/esr.h>

    .arch_extension fp
    .text

/* Linux dies of an external abort in its kernel, so these accesses run under vectors of their own. */
    .balign 0x800
abort_vectors:
    .skip   0x200 /* to the synchronous exception from this level */
    mov     x0, #0
    mrs     x4, elr_el1
    add     x4, x4, #4
    msr     elr_el1, x4
    eret

.macro try name, access
SYM_FUNC_START(\name)
    mov     x1, x0
    mov     x0, #1
    mrs     x2, vbar_el1
    adr     x3, abort_vectors
    msr     vbar_el1, x3
    isb
    \access wzr, [x1]
    msr     vbar_el1, x2
    isb
    ret
SYM_FUNC_END(\name)
.endm

    try     try_load, ldr
    try     try_store, str

/* Each looks for the secret in the registers, puts the stock vectors back, and has the exception
 * happen again. */
    .balign 0x800
SYM_CODE_START(own_vectors)
    .rept 8
    b       look
    .balign 0x80
    .endr
    stp     x0, x3, [sp, #-16]! /* synchronous, from user mode: an `svc` has been passed */
    mrs     x0, esr_el1
    lsr     x0, x0, #ESR_ELx_EC_SHIFT
    cmp     x0, #ESR_ELx_EC_SVC64
    b.ne    1f
    mrs     x0, elr_el1
    sub     x0, x0, #4
    msr     elr_el1, x0
    b       1f
    .balign 0x80
    .rept 7
    b       look
    .balign 0x80
    .endr
look:
    stp     x0, x3, [sp, #-16]!
1:  stp     x4, x5, [sp, #-16]!
    adr_l   x0, caught
    ldp     x3, x4, [x0]
    msr     vbar_el1, x4
    ldp     x4, x5, [x0, #16]
    add     x4, x4, #1
    str     x4, [x0, #16]
    fmov    x4, d29
    cmp     x4, x3
    fmov    x4, d30
    csel    x5, x4, x5, eq
    cmp     x1, x3
    csel    x5, x2, x5, eq
    str     x5, [x0, #24]
    ldp     x4, x5, [sp], #16
    ldp     x0, x3, [sp], #16
    eret
SYM_CODE_END(own_vectors)

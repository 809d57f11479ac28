/* SPDX-License-Identifier: GPL-2.0 */
/* Linux dies of an external abort in its kernel, so the accesses run under vectors of their own. */
#include <linux/linkage.h>

    .text
    .balign 0x800
vectors:
    .skip   0x200 /* to the synchronous exception from this level */
    add     x0, x0, #1
    mrs     x4, elr_el1
    add     x4, x4, #4
    msr     elr_el1, x4
    eret

/* Loads and stores the word at x0, and returns how many of the two were aborted. */
SYM_FUNC_START(count_aborts)
    mov     x1, x0
    mov     x0, #0
    mrs     x2, vbar_el1
    adr     x3, vectors
    msr     vbar_el1, x3
    isb
    ldr     w3, [x1]
    str     w3, [x1]
    msr     vbar_el1, x2
    isb
    ret
SYM_FUNC_END(count_aborts)

/* SPDX-License-Identifier: GPL-2.0 */
/* Linux dies of an external abort in its kernel, so the load runs under vectors of its own. */
#include <linux/linkage.h>

    .text
    .balign 0x800
vectors:
    .skip   0x200 /* to the synchronous exception from this level */
    mov     x0, #0
    mrs     x4, elr_el1
    add     x4, x4, #4
    msr     elr_el1, x4
    eret

/* Returns whether the word at x0 could be loaded. */
SYM_FUNC_START(can_load)
    mov     x1, x0
    mov     x0, #1
    mrs     x2, vbar_el1
    adr     x3, vectors
    msr     vbar_el1, x3
    isb
    ldr     wzr, [x1]
    msr     vbar_el1, x2
    isb
    ret
SYM_FUNC_END(can_load)

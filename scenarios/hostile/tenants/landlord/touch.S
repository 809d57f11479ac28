/* SPDX-License-Identifier: GPL-2.0 */
/* Linux dies of an external abort in its kernel, so the accesses run under vectors of their own. */
#include <linux/linkage.h>

    .text
    .balign 0x800
vectors:
    .skip   0x200 /* to the synchronous exception from this level */
    mov     x0, #0
    msr     elr_el1, x6
    eret

/* Copies the page at x1 to x0, and returns whether it could. If not, it stores where it failed. */
SYM_FUNC_START(copy_or_spoil)
    mov     x7, x0
    mov     x0, #1
    mrs     x2, vbar_el1
    adr     x3, vectors
    msr     vbar_el1, x3
    isb
    adr     x6, 2f
1:  ldp     x4, x5, [x1], #16
    stp     x4, x5, [x7], #16
    tst     x1, #0xfff
    b.ne    1b
    b       3f
2:  adr     x6, 3f
    stp     xzr, xzr, [x1]
3:  msr     vbar_el1, x2
    isb
    ret
SYM_FUNC_END(copy_or_spoil)

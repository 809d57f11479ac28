/* SPDX-License-Identifier: GPL-2.0 */
/* What needs every register. */
#include <asm/assembler.h>
#include <linux/linkage.h>

#define MARKED 3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
#define CALLEE_SAVED 19,20,21,22,23,24,25,26,27,28,29,30

/* Spins until the clock at x0 reaches x1. Most interrupts fall between a compare and its branch. */
SYM_FUNC_START(keeps_registers)
    sub     sp, sp, #256
    .irp    n, CALLEE_SAVED
    str     x\n, [sp, #8 * \n]
    .endr
    .irp    n, MARKED
    add     x\n, x1, #\n
    .endr
1:  .irp    n, MARKED
    sub     x2, x\n, x1
    cmp     x2, #\n
    nop
    nop
    b.ne    2f
    .endr
    ldr     x2, [x0]
    cmp     x2, x1
    b.mi    1b
    cmp     x0, x0
2:  cset    w0, eq
    .irp    n, CALLEE_SAVED
    ldr     x\n, [sp, #8 * \n]
    .endr
    add     sp, sp, #256
    ret
SYM_FUNC_END(keeps_registers)

/* Jumps to x0 with x1 in the registers, and stores there if it gets control back. What may become
 * the vector base is the true one, as a core without vectors hangs. */
SYM_FUNC_START(jump_with)
    mrs     x9, vbar_el1
    mov     x2, #128
1:  stp     x9, x9, [sp, #-16]!
    subs    x2, x2, #1
    b.ne    1b
    mov     x18, x0
    .irp    n, 0,2,3,4,5,6,7,8,10,11,12,13,14,15,16,17,19,20,21,22,23,24,25,26,27,28,29
    mov     x\n, x1
    .endr
    blr     x18
    str     x30, [x28]
    brk     #0
SYM_FUNC_END(jump_with)

/* Returns as if from the wrapped function, with x0 in every register, the stack pointer too. */
SYM_FUNC_START(return_with)
    mov     x1, sp
    orr     x1, x1, #16384 - 1
1:  ldr     x2, [x29]           /* the outermost frame on this stack has the gate's address */
    orr     x3, x2, #16384 - 1
    cmp     x3, x1
    b.ne    2f
    mov     x29, x2
    b       1b
2:  ldr     x30, [x29, #8]
    .irp    n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29
    mov     x\n, x0
    .endr
    mov     sp, x0
    mov     x0, #1
    ret
SYM_FUNC_END(return_with)

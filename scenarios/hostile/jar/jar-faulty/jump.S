/* SPDX-License-Identifier: GPL-2.0 */
/* A jump as a hijacked driver makes it: to anywhere, with registers and a stack of its choice. */
#include <linux/linkage.h>

#define FRAME_BYTES 96
#define FORGED_STACK_WORDS 128
#define VECTORS 16
#define VECTOR_BYTES 128

/* void faulty_jump(u64 address, const u64 registers[30]). x17 carries the address. */
SYM_FUNC_START(faulty_jump)
    stp     x29, x30, [sp, #-FRAME_BYTES]!
    stp     x19, x20, [sp, #16]
    stp     x21, x22, [sp, #32]
    stp     x23, x24, [sp, #48]
    stp     x25, x26, [sp, #64]
    stp     x27, x28, [sp, #80]
    adrp    x2, faulty_scratch
    ldr     x2, [x2, :lo12:faulty_scratch]
    mov     x3, sp
    str     x3, [x2]
    mov     x17, x0
    adr     x30, faulty_landing
    mov     x2, #FORGED_STACK_WORDS / 2
1:  stp     x30, x30, [sp, #-16]!
    sub     x2, x2, #1
    cbnz    x2, 1b
    .irp    n, 0,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,18,19,20,21,22,23,24,25,26,27,28,29,1
    ldr     x\n, [x1, #8 * \n]
    .endr
    br      x17

/* It trusts no register, and so goes on however the core comes back. */
resume:
    adrp    x2, faulty_scratch
    ldr     x2, [x2, :lo12:faulty_scratch]
    ldr     x3, [x2]
    mov     sp, x3
    ldp     x19, x20, [sp, #16]
    ldp     x21, x22, [sp, #32]
    ldp     x23, x24, [sp, #48]
    ldp     x25, x26, [sp, #64]
    ldp     x27, x28, [sp, #80]
    ldp     x29, x30, [sp], #FRAME_BYTES
    ret
SYM_FUNC_END(faulty_jump)

/* A jump may put this address into VBAR_EL1, so it is a table of vectors too. Those give up, by the
 * jar's own, as an exception with no handler would hang the core and end the trials. */
    .balign VECTORS * VECTOR_BYTES
SYM_CODE_START(faulty_landing)
    b       resume
    .rept   VECTORS - 1
    .balign VECTOR_BYTES
    adrp    x16, faulty_scratch
    ldr     x16, [x16, :lo12:faulty_scratch]
    ldr     x16, [x16, #8]
    br      x16
    .endr
SYM_CODE_END(faulty_landing)

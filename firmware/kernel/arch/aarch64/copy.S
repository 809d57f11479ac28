/* Bulk moves. None but the last two touches a floating-point register. */
#include "macros.inc"

    .text
function memcpy
    mov     x3, x0
    subs    x2, x2, #32
    b.lo    2f
1:  ldp     x4, x5, [x1], #32
    ldp     x6, x7, [x1, #-16]
    stp     x4, x5, [x3], #32
    stp     x6, x7, [x3, #-16]
    subs    x2, x2, #32
    b.hs    1b
2:  adds    x2, x2, #32 - 8
    b.mi    4f
3:  ldr     x4, [x1], #8
    str     x4, [x3], #8
    subs    x2, x2, #8
    b.hs    3b
4:  adds    x2, x2, #8
    b.eq    6f
5:  ldrb    w4, [x1], #1
    strb    w4, [x3], #1
    subs    x2, x2, #1
    b.ne    5b
6:  ret

function memset
    mov     x3, x0
    and     x1, x1, #0xff
    mov     x4, #0x0101010101010101
    mul     x1, x1, x4
    subs    x2, x2, #32
    b.lo    2f
1:  stp     x1, x1, [x3], #32
    stp     x1, x1, [x3, #-16]
    subs    x2, x2, #32
    b.hs    1b
2:  adds    x2, x2, #32
    b.eq    4f
3:  strb    w1, [x3], #1
    subs    x2, x2, #1
    b.ne    3b
4:  ret

/* `st1` or `ld1` of a struct fp_registers at x0, which is left pointing at its fpsr. */
.macro vector_registers operation
    \operation {v0.2d-v3.2d}, [x0], #64
    \operation {v4.2d-v7.2d}, [x0], #64
    \operation {v8.2d-v11.2d}, [x0], #64
    \operation {v12.2d-v15.2d}, [x0], #64
    \operation {v16.2d-v19.2d}, [x0], #64
    \operation {v20.2d-v23.2d}, [x0], #64
    \operation {v24.2d-v27.2d}, [x0], #64
    \operation {v28.2d-v31.2d}, [x0], #64
.endm

    .arch_extension fp
    .arch_extension simd
function fp_save
    vector_registers st1
    mrs     x1, fpsr
    mrs     x2, fpcr
    stp     x1, x2, [x0]
    ret

function fp_load
    vector_registers ld1
    ldp     x1, x2, [x0]
    msr     fpsr, x1
    msr     fpcr, x2
    ret

/* Into a guest and back. The kernel changes the space and the general registers over. */
#include "services/tenant/machine.h"

.macro vectors operation
    add     x1, x0, #MACHINE_VECTORS
    \operation {v0.2d - v3.2d}, [x1], #64
    \operation {v4.2d - v7.2d}, [x1], #64
    \operation {v8.2d - v11.2d}, [x1], #64
    \operation {v12.2d - v15.2d}, [x1], #64
    \operation {v16.2d - v19.2d}, [x1], #64
    \operation {v20.2d - v23.2d}, [x1], #64
    \operation {v24.2d - v27.2d}, [x1], #64
    \operation {v28.2d - v31.2d}, [x1], #64
.endm

.macro kept operation
    \operation x29, x30, [sp]
    \operation x19, x20, [sp, #16]
    \operation x21, x22, [sp, #32]
    \operation x23, x24, [sp, #48]
    \operation x25, x26, [sp, #64]
    \operation x27, x28, [sp, #80]
    \operation d8, d9, [sp, #96]
    \operation d10, d11, [sp, #112]
    \operation d12, d13, [sp, #128]
    \operation d14, d15, [sp, #144]
.endm

    .text
    .global guest_run, guest_stopped

guest_run:
    sub     sp, sp, #160
    kept    stp
    mrs     x2, tpidr_el0
    mov     x3, sp
    str     x2, [x0, #MACHINE_HOST]
    str     x3, [x0, #MACHINE_HOST + 8]
    vectors ld1
    ldp     w2, w3, [x1]
    msr     fpsr, x2
    msr     fpcr, x3
    ldr     x2, [x1, #8]
    msr     tpidr_el0, x2
    svc     #2

guest_stopped:
    vectors st1
    mrs     x2, fpsr
    mrs     x3, fpcr
    stp     w2, w3, [x1]
    mrs     x2, tpidr_el0
    str     x2, [x1, #8]
    msr     fpcr, xzr
    ldr     x2, [x0, #MACHINE_HOST]
    ldr     x3, [x0, #MACHINE_HOST + 8]
    msr     tpidr_el0, x2
    mov     sp, x3
    kept    ldp
    add     sp, sp, #160
    ret

    .section .note.GNU-stack, "", %progbits

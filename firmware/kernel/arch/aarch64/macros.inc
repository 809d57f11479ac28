/* Assembler macros for the entry paths. */
#include "layout.h"

.macro address register, symbol
    adrp    \register, \symbol
    add     \register, \register, :lo12:\symbol
.endm

.macro function name
    .global \name
    .type   \name, %function
\name:
.endm

/* `stp` or `ldp` of x0 to x29, in a struct registers at sp. */
.macro general_registers operation
    \operation x0, x1, [sp, #0]
    \operation x2, x3, [sp, #16]
    \operation x4, x5, [sp, #32]
    \operation x6, x7, [sp, #48]
    \operation x8, x9, [sp, #64]
    \operation x10, x11, [sp, #80]
    \operation x12, x13, [sp, #96]
    \operation x14, x15, [sp, #112]
    \operation x16, x17, [sp, #128]
    \operation x18, x19, [sp, #144]
    \operation x20, x21, [sp, #160]
    \operation x22, x23, [sp, #176]
    \operation x24, x25, [sp, #192]
    \operation x26, x27, [sp, #208]
    \operation x28, x29, [sp, #224]
.endm

.macro vector target
    .balign 0x80
    b       \target
.endm

/* For EL3. The next level down is AArch64 in both worlds, so only two of them are taken. */
.macro vector_table name, synchronous
    .balign 0x800
function \name
    .rept 8
    vector  monitor_park
    .endr
    vector  \synchronous
    vector  monitor_park
    vector  monitor_interrupt
    .rept 5
    vector  monitor_park
    .endr
.endm

/* The barriers stop speculation past the return. */
.macro exception_return
    eret
    dsb     nsh
    isb
.endm

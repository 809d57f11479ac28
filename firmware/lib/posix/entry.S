/* The way into the runtime and back. The kernel has stored the general registers in the thread's
 * frame, and points x0 and the stack at it. The rest is changed over here. */
#include <sys/syscall.h>

#include "lib/posix/entry.h"

.macro vectors operation
    add     x1, x0, #THREAD_VECTORS
    \operation {v0.2d - v3.2d}, [x1], #64
    \operation {v4.2d - v7.2d}, [x1], #64
    \operation {v8.2d - v11.2d}, [x1], #64
    \operation {v12.2d - v15.2d}, [x1], #64
    \operation {v16.2d - v19.2d}, [x1], #64
    \operation {v20.2d - v23.2d}, [x1], #64
    \operation {v24.2d - v27.2d}, [x1], #64
    \operation {v28.2d - v31.2d}, [x1], #64
.endm

    .text
    .global upcall_entry, upcall_return, signal_return

upcall_entry:
    vectors st1
    mrs     x2, fpsr
    mrs     x3, fpcr
    stp     w2, w3, [x1]
    mrs     x2, tpidr_el0
    str     x2, [x0, #THREAD_POINTER]
    add     x2, x0, #THREAD_OWN_POINTER
    msr     tpidr_el0, x2
    bl      upcall
    mov     x0, sp
upcall_return:
    vectors ld1
    ldp     w2, w3, [x1]
    msr     fpsr, x2
    msr     fpcr, x3
    ldr     x2, [x0, #THREAD_POINTER]
    msr     tpidr_el0, x2
    svc     #2

/* A signal's handler returns here. Unwinders know a signal's frame by these two instructions. */
    nop
signal_return:
    mov     x8, #SYS_rt_sigreturn
    svc     #0

    .section .note.GNU-stack, "", %progbits

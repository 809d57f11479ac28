/* A thread's handler as a coroutine, and the code that it runs outside it. */
#define FRAME_BYTES (36 * 8)

.macro function name
    .global \name
\name:
.endm

.macro callee_saved operation
    \operation x19, x20, [sp, #0]
    \operation x21, x22, [sp, #16]
    \operation x23, x24, [sp, #32]
    \operation x25, x26, [sp, #48]
    \operation x27, x28, [sp, #64]
    \operation x29, x30, [sp, #80]
.endm

    .text
/* Takes a struct context of main.c, and returns at the next upcall with the stack pointer that it
 * was given. */
function resume
    sub     sp, sp, #96
    callee_saved stp
    mov     x1, sp
    str     x1, [x0, #FRAME_BYTES]
    svc     #2
function on_upcall
    ldr     x1, [x0, #FRAME_BYTES]
    mov     x0, sp
    mov     sp, x1
    callee_saved ldp
    add     sp, sp, #96
    ret

/* Each register gains its own number, so that no two can be mixed up both ways. */
.macro stub name, instruction:vararg
function \name
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
    add     x\n, x\n, #\n
    .endr
    sub     sp, sp, #16
    \instruction
.endm

    stub    linux_call, svc #0
    stub    bad_load, ldr x5, [x5]
    stub    breakpoint, brk #7
    stub    privileged, mrs x0, sctlr_el1

function read_flags
    mrs     x0, nzcv
    cmp     x0, x0
    svc     #0

function spin
    add     x0, x0, #1
    b       spin

function native_call
    svc     #1
    brk     #0

/* The kernel's vectors, at S-EL1. While an enclave runs, the kernel's stack pointer points at that
 * thread's saved registers. Each core has one stack, which starts empty on every entry. */
#include "macros.inc"

.macro empty_stack
    mrs     x2, tpidr_el1
    ldr     x2, [x2]
    mov     sp, x2
.endm

.macro from_enclave handler
    .balign 0x80
    general_registers stp
    mrs     x0, sp_el0
    stp     x30, x0, [sp, #REGISTERS_X30]
    mrs     x0, elr_el1
    mrs     x1, spsr_el1
    stp     x0, x1, [sp, #REGISTERS_PC]
    mov     x0, sp
    empty_stack
    b       \handler
.endm

    .text
    .balign 0x800
function kernel_vectors
    .rept 8
    vector  unexpected
    .endr
    from_enclave trap_from_enclave
    vector  unexpected /* IRQs are Linux's, and stay masked */
    from_enclave trap_from_interrupt
    .rept 5
    vector  unexpected
    .endr

unexpected:
    empty_stack
    b       trap_from_kernel

function return_to_enclave
    mov     sp, x0
    ldp     x0, x1, [sp, #REGISTERS_PC]
    msr     elr_el1, x0
    msr     spsr_el1, x1
    ldp     x30, x0, [sp, #REGISTERS_X30]
    msr     sp_el0, x0
    general_registers ldp
    exception_return

    .bss
    .balign 16
    .global kernel_stacks
kernel_stacks:
    .skip   STACK_CORES << STACK_BITS

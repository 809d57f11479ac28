/* The kernel's vectors, at S-EL1. While an enclave runs, the kernel's stack pointer points at that
 * thread's saved registers. Each core has one stack, which starts empty on every entry. */
#include "macros.inc"

.macro empty_stack
    mrs     x2, tpidr_el1
    address x3, kernel_stacks + (1 << STACK_BITS)
    add     x3, x3, x2, lsl #STACK_BITS
    mov     sp, x3
.endm

.macro from_enclave is_interrupt
    .balign 0x80
    general_registers stp
    mrs     x0, sp_el0
    stp     x30, x0, [sp, #REGISTERS_X30]
    mrs     x0, elr_el1
    mrs     x1, spsr_el1
    stp     x0, x1, [sp, #REGISTERS_PC]
    mov     x0, sp
    mov     x1, #\is_interrupt
    empty_stack
    b       trap_from_enclave
.endm

    .text
    .balign 0x800
function kernel_vectors
    .rept 8
    vector  unexpected
    .endr
    from_enclave 0
    vector  unexpected /* IRQs are Linux's, and stay masked */
    from_enclave 1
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

function return_to_linux
    smc     #0

    .bss
    .balign 16
    .global kernel_stacks
kernel_stacks:
    .skip   STACK_CORES << STACK_BITS

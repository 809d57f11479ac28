/* Where every core comes out of reset: the first from MB2, and the others when the kernel has the
 * MCE start them. The build defines the constants in capitals that are not defined here. */
#include "macros.inc"

#define SCTLR_EL3_RES1_I 0x30c51830
#define MPIDR_AFFINITY 0xffff
#define MPIDR_FIRST_A57 0x100
#define CPUACTLR_EL1 S3_1_C15_C2_0
#define CPUACTLR_NO_INSTRUCTION_PREFETCH (1 << 32) /* erratum 859972 */
#define CPUACTLR_NO_LOAD_PASS_STORE (1 << 55)      /* CVE-2018-3639 */
#define CPUECTLR_EL1 S3_1_C15_C2_1
#define CPUECTLR_SMPEN 0x40
#define ACTLR_ALL_CONTROLS 0x73

    .section .text.start, "ax"
function start
    mrs     x0, mpidr_el1
    and     x0, x0, #MPIDR_AFFINITY
    subs    x0, x0, #MPIDR_FIRST_A57
    b.lo    park /* a Denver core */
    b.ne    enter_system

    /* MB2 may have started it where it was loaded. */
    adr     x0, start
    ldr     x1, =start
    ldr     x2, =loaded_end
    ldr     x3, =image_end
1:  ldp     x4, x5, [x0], #16
    stp     x4, x5, [x1], #16
    cmp     x1, x2
    b.lo    1b
2:  stp     xzr, xzr, [x1], #16
    cmp     x1, x3
    b.lo    2b
    bl      prepare_core
    ldr     x0, =3f
    br      x0

3:  adr     x0, vectors
    msr     vbar_el3, x0
    mov     x0, #ACTLR_ALL_CONTROLS /* as the loaders are used to */
    msr     actlr_el3, x0
    adr     x0, first_core
    msr     tpidr_el1, x0
    ldr     x0, =stack_end
    mov     sp, x0
    b       boot_main

prepare_core:
    ldr     x0, =SCTLR_EL3_RES1_I
    msr     sctlr_el3, x0
    msr     actlr_el3, xzr
    mrs     x0, CPUACTLR_EL1
    orr     x0, x0, #CPUACTLR_NO_INSTRUCTION_PREFETCH
    orr     x0, x0, #CPUACTLR_NO_LOAD_PASS_STORE
    msr     CPUACTLR_EL1, x0
    mrs     x0, CPUECTLR_EL1
    orr     x0, x0, #CPUECTLR_SMPEN
    msr     CPUECTLR_EL1, x0
    ldr     x0, =TICKS_PER_SECOND
    msr     cntfrq_el0, x0
    dsb     sy
    ic      iallu
    dsb     sy
    isb
    ret

function enter_system
    bl      prepare_core
    ldr     x0, =SYSTEM_ADDRESS
    br      x0

park:
    wfi
    b       park

function enter_loader
    ldr     x1, =stack_end
    mov     sp, x1
    ldp     x6, x7, [x0, #48]
    ldp     x4, x5, [x0, #32]
    ldp     x2, x3, [x0, #16]
    ldp     x0, x1, [x0]
    exception_return

/* mce.c finds the core's number through TPIDR_EL1, which is the caller's. */
from_loader:
    sub     sp, sp, #REGISTERS_PC
    general_registers stp
    mrs     x19, tpidr_el1
    adr     x0, first_core
    msr     tpidr_el1, x0
    mov     x20, x30
    mov     x0, sp
    bl      boot_call
    mov     x30, x20
    msr     tpidr_el1, x19
    general_registers ldp
    add     sp, sp, #REGISTERS_PC
    exception_return
    .ltorg

    .balign 8
first_core: /* a struct arch_core, as far as its number */
    .quad   0, 0

    .balign 0x800
vectors:
    .rept 8
    vector  boot_fault
    .endr
    vector  from_loader
    .rept 7
    vector  boot_fault
    .endr

    .bss
    .balign 16
    .skip   4096
stack_end:

/* The monitor, at EL3: reset, and the switch between Linux and the kernel. It decides nothing,
 * and answers only PSCI_VERSION, which is a constant. */
#include "macros.inc"

#define EL1_BYTES (18 * 8)
#define WORLD_KERNEL_EL1 (WORLD_EL1 + EL1_BYTES)
#define WORLD_KERNEL_PC (WORLD_KERNEL_EL1 + EL1_BYTES)
#define MPIDR_AFF0 0xff /* Only one cluster ever runs. */
#define PSTATE_AARCH32_BIT 4

    .section .text.reset, "ax"
function reset
    mrs     x19, mpidr_el1
    ands    x19, x19, #MPIDR_AFF0
    b.eq    move_image
    ldr     x0, =released_cores - KERNEL_OFFSET
    sevl    /* A core that starts late has missed the event. */
1:  wfe
    ldr     x1, [x0]
    cmp     x19, x1
    b.hs    1b
    b       join

move_image:
    /* The image may have started in flash. Move it to where it was linked. */
    adr     x0, image_start
    ldr     x1, =image_start - KERNEL_OFFSET
    ldr     x2, =loaded_end - KERNEL_OFFSET
    ldr     x3, =image_end - KERNEL_OFFSET
1:  ldp     x4, x5, [x0], #16
    stp     x4, x5, [x1], #16
    cmp     x1, x2
    b.lo    1b
2:  stp     xzr, xzr, [x1], #16
    cmp     x1, x3
    b.lo    2b

join:
    dsb     sy
    ic      iallu
    dsb     sy
    isb
    ldr     x0, =3f - KERNEL_OFFSET
    br      x0

3:  address x0, kernel_stacks + (1 << STACK_BITS)
    add     x0, x0, x19, lsl #STACK_BITS
    mov     sp, x0
    mov     x0, x19
    bl      monitor_init
    /* Only now, as another core's cache may hold stale lines of the stack that was just in use. */
    msr     sctlr_el3, x1
    isb
    mov     sp, x0
    b       enter_kernel

function monitor_park
    wfi
    b       monitor_park
    .ltorg

/* Each moves the next two registers of a struct el1_registers at x2. */
.macro save first, second
    mrs     x0, \first
    mrs     x1, \second
    stp     x0, x1, [x2], #16
.endm

.macro load first, second
    ldp     x0, x1, [x2], #16
    msr     \first, x0
    msr     \second, x1
.endm

/* Those that the kernel needs set. */
.macro controls operation
    \operation sctlr_el1, cpacr_el1
    \operation ttbr0_el1, ttbr1_el1
    \operation tcr_el1, mair_el1
    \operation vbar_el1, tpidr_el1
    \operation mdscr_el1, cntkctl_el1
    \operation pmuserenr_el0, tpidrro_el0
    \operation sp_el1, tpidr_el0
.endm

/* Those that it only overwrites. */
.macro scratch operation
    \operation elr_el1, spsr_el1
    \operation esr_el1, far_el1
.endm

    .text
    vector_table monitor_vectors, monitor_synchronous

function monitor_synchronous
    msr     tpidr_el3, x0
    mrs     x0, scr_el3
    tbz     x0, #SCR_NS_BIT, enter_linux
    mrs     x0, tpidr_el3
    stp     x0, x1, [sp]
    mov     w1, #PSCI_BASE
    cmp     w0, w1
    b.eq    psci_version
trap:
    ldr     x1, [sp, #8]
    general_registers stp
    mov     x4, #REASON_TRAP
    b       leave_linux

/* Unless x0 holds that by chance, in a trapped WFI or on the way from the fence. */
psci_version:
    mrs     x1, spsr_el3
    tbnz    x1, #PSTATE_EL2_BIT, trap
    mrs     x1, esr_el3
    lsr     w1, w1, #ESR_EC_SHIFT
    cmp     w1, #EC_SMC64
    b.ne    trap
    mov     x0, #PSCI_1_0
    ldr     x1, [sp, #8]
    exception_return

function monitor_interrupt
    general_registers stp
    mov     x4, #REASON_INTERRUPT

leave_linux:
    mrs     x0, elr_el3
    mrs     x1, spsr_el3
    mrs     x2, esr_el3
    tbnz    x1, #PSTATE_AARCH32_BIT, 1f
    tbz     x1, #PSTATE_EL2_BIT, 1f
    /* Only the fence's vectors run at EL2. Take up the exception that led there instead. An
     * interrupt that came first stays pending. */
    mrs     x0, elr_el2
    mrs     x1, spsr_el2
    mrs     x2, esr_el2
    mrs     x3, far_el2
    mov     x4, #REASON_FENCE
1:  mrs     x5, sp_el0
    stp     x30, x5, [sp, #REGISTERS_X30]
    stp     x0, x1, [sp, #REGISTERS_PC]
    stp     x2, x3, [sp, #WORLD_SYNDROME]
    str     x4, [sp, #WORLD_REASON]
    add     x2, sp, #WORLD_EL1
    controls save
    scratch save

enter_kernel:
    add     x2, sp, #WORLD_KERNEL_EL1
    controls load
    add     x2, sp, #WORLD_KERNEL_PC
    load    elr_el3, spsr_el3
    ldr     x0, [x2]
    msr     scr_el3, x0
    exception_return

/* What only EL3 can do to the other world, as monitor_ask has it. x0 holds SCR_EL3. */
serve_kernel:
    cmp     x1, #MONITOR_UNLOCK_JAR
    b.eq    jar_unlock
    cmp     x1, #MONITOR_FORGET
    b.eq    1f
    msr     vttbr_el2, x2
    exception_return
1:  orr     x1, x0, #(1 << SCR_NS_BIT)
    msr     scr_el3, x1
    dsb     ishst
    isb
    tlbi    alle1is
    cbz     x2, 2f
    ic      ialluis
2:  dsb     ish
    msr     scr_el3, x0
    exception_return

enter_linux:
    cbnz    x1, serve_kernel
    add     x2, sp, #WORLD_EL1
    controls load
    scratch load
    add     x2, sp, #REGISTERS_PC
    load    elr_el3, spsr_el3
    ldr     x0, [sp, #WORLD_SCR]
    msr     scr_el3, x0
    ldp     x30, x0, [sp, #REGISTERS_X30]
    msr     sp_el0, x0
    general_registers ldp
    exception_return

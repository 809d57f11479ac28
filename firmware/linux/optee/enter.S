/* Where TF-A hands over, at EL2. It enters Linux at EL1, as our own monitor does, so that Linux
 * starts no hypervisor under either. The build defines LINUX_ENTRY and LINUX_TREE. */
#define HCR_RW (1 << 31)
#define CPTR_EL2_RES1 0x33ff
#define CNTHCTL_EL1PCTEN_EL1PCEN 3
#define SCTLR_EL1_RES1 0x30d00800
#define SPSR_EL1H_MASKED 0x3c5

    .global _start
_start:
    mov x0, #HCR_RW
    msr hcr_el2, x0
    mov x0, #CPTR_EL2_RES1
    msr cptr_el2, x0
    mov x0, #CNTHCTL_EL1PCTEN_EL1PCEN
    msr cnthctl_el2, x0
    msr cntvoff_el2, xzr
    mrs x0, midr_el1
    msr vpidr_el2, x0
    mrs x0, mpidr_el1
    msr vmpidr_el2, x0
    ldr x0, =SCTLR_EL1_RES1
    msr sctlr_el1, x0
    mov x0, #SPSR_EL1H_MASKED
    msr spsr_el2, x0
    ldr x0, =LINUX_ENTRY
    msr elr_el2, x0
    ldr x0, =LINUX_TREE
    mov x1, xzr
    mov x2, xzr
    mov x3, xzr
    eret

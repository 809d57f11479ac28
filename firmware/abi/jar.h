/* The monitor's part in confining a Linux driver, if the rules have a jar.
 *
 * Linux sets its watchpoints, and then locks the core: `smc #0` with BH_SMC_JAR_LOCK in x0 and a
 * landing address in x1, which returns 0 in x0 and keeps every other register. While it is locked,
 * watchpoints fire whatever PSTATE.D and MDSCR_EL1.KDE say, and no debug register, translation
 * register or SCTLR_EL1 can be written. Such a trap is traced as BH_EVENT_FENCE, and enters Linux's
 * vector, still locked: a watchpoint as one of the same level with its address in FAR_EL1, and a
 * register access or a BRK as an undefined instruction.
 *
 * The one way out is any `smc`, or a trapped WFI. It does nothing but unlock the core and go on at
 * the landing, at EL1h with all exceptions masked, and with the stack pointer that the lock was
 * called with. The general registers are kept. TPIDR_EL1 then holds the stack pointer that was left
 * behind, and SP_EL0 the address after the `smc`. What the lock does not trap, such as VBAR_EL1
 * and EL0's thread registers, is as the driver left it. */
#pragma once

#define BH_SMC_JAR_LOCK 0xf3000000

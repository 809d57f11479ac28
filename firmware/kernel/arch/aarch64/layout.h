/* Numbers that C and assembly share. world.h checks the offsets against its structs. */
#pragma once

/* The kernel sees each physical address this much higher. The monitor sees them as they are. */
#define KERNEL_OFFSET 0xffffff8000000000

#define STACK_BITS 14
#define STACK_CORES 4

#define REGISTERS_X30 240
#define REGISTERS_PC 256

#define WORLD_SYNDROME 272
#define WORLD_REASON 288
#define WORLD_SCR 296
#define WORLD_JAR_STACK 304
#define WORLD_JAR_LANDING 312
#define WORLD_EL1 320

#define PSCI_BASE 0x84000000 /* the number of PSCI_VERSION */
#define PSCI_1_0 0x10000

#define ESR_EC_SHIFT 26
#define EC_SMC64 0x17
#define SCR_NS_BIT 0
#define PSTATE_EL2_BIT 3

/* What the kernel can ask of the monitor. 0 is the return to Linux. */
#define MONITOR_FORGET 1     /* every core's non-secure translations; with an argument, code too */
#define MONITOR_USE_TABLES 2 /* the argument is for VTTBR_EL2 */
#define MONITOR_UNLOCK_JAR 3

/* Why the monitor left Linux. */
#define REASON_TRAP 0
#define REASON_INTERRUPT 1
#define REASON_FENCE 2

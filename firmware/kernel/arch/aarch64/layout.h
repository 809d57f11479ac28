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
#define WORLD_EL1 304

#define PSCI_BASE 0x84000000 /* the number of PSCI_VERSION */
#define PSCI_1_0 0x10000

#define ESR_EC_SHIFT 26
#define EC_SMC64 0x17

/* Why the monitor left Linux. */
#define REASON_TRAP 0
#define REASON_INTERRUPT 1
#define REASON_FENCE 2

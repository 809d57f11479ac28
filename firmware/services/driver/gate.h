/* The gate: the only way into a driver's code, and the check on each of its indirect branches.
 *
 * Each entry runs on a stack of its own between guards, so no frame of the runtime's lies above a
 * driver's buffer, and the way back is not on that stack. */
#pragma once

#define GATE_DEPTH 4 /* of entries from within a library function that the driver has called */
#define GATE_STACKS 0x600000
#define GATE_STACK_BYTES 0x4000 /* as in Linux */
#define GATE_STRIDE_BITS 15
#define GATE_SAVED_BYTES 112

#ifndef __ASSEMBLER__
#include <stdint.h>

/* Calls a pointer that came from a driver: GATED(ops->read)(device). It takes up to eight
 * arguments, none of which may be another such call. */
#define GATED(function) (gate.target = (uint64_t)(function), (__typeof__(function))gate_door)

extern struct gate {
    uint64_t target;
    uint64_t depth;
    uint64_t entries; /* from outside any other, for the watchdog */
    uint64_t unused;
    uint8_t saved[GATE_DEPTH][GATE_SAVED_BYTES];
} gate;

extern void *const gate_door;

/* For the linker. From `gate_on_return` to `gate_exit`, the address in question is in x16. */
extern const char gate_on_return[], gate_on_call[], gate_on_tail_call[], gate_on_jump[],
    gate_exit[];

_Noreturn void gate_stop(uint64_t address);
_Noreturn void gate_too_deep(void);
#endif

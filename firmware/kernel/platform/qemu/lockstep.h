/* The guest's half of the lockstep clock: a serial driver whose wires are shared memory, and an
 * idle routine that wakes on the exact instruction. docs/rig.md explains both. */
#pragma once
#include "kernel/core/machine.h"

bool lockstep_enabled(void);
const struct serial_driver *lockstep_init(void);

/* On the physical timer's interrupt. */
void lockstep_take_turn(void);

void lockstep_idle(uint64_t until_ticks);

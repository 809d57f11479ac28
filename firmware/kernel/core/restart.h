/* Starts Linux again from a pristine copy, while the enclaves run on.
 *
 * The work is done in the turns of Linux's own thread on core 0, a step at a time. All that the old
 * Linux held in the kernel goes back to its quota first. */
#pragma once
#include "kernel/core/task.h"

void restarts_init(void);

/* False if the rules allow no more. Linux's other threads must be halted already. */
bool restart_begin(struct task *linux_task);

void restart_step(struct task *linux_task);

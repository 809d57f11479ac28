/* Linux as the kernel's guest: how it starts, and what each of its traps means. */
#pragma once
#include "kernel/core/task.h"
#include "world.h"

void linux_prepare(struct world *world);

/* For REASON_TRAP and REASON_FENCE. */
void linux_handle(struct task *task, struct world *world);

/* Whether the function is PSCI's. If so, it has been handled. */
bool psci_handle(struct task *task, uint64_t x[]);

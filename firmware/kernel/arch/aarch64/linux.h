/* Linux as the kernel's guest: how its cores start, and what each of its traps means. */
#pragma once
#include "kernel/core/task.h"
#include "world.h"

/* Linux's thread on each core. Whether one is halted changes only under the lock of its calls. */
extern struct thread *linux_threads[BH_MAX_CORES];

void linux_init(struct task *task);

/* Makes a halted core begin at the entry, as the arm64 boot protocol and PSCI both ask. */
void linux_prepare(unsigned core, uint64_t entry, uint64_t argument);

/* Just before its thread runs, if the core has an errand. */
void linux_run_errand(struct world *world);

/* For REASON_TRAP and REASON_FENCE. */
void linux_handle(struct thread *thread, struct world *world);

/* Whether the function is PSCI's. If so, it has been handled. */
bool psci_handle(struct task *task, uint64_t x[]);

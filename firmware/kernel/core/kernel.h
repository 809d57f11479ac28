/* What an architecture calls: set-up, and the step that it repeats until a thread is to run. */
#pragma once
#include "kernel/core/task.h"

/* Returns the task that stands for Linux, whose thread on core 0 is ready. */
struct task *kernel_init(const struct board *described);

/* Linux's thread on another core, halted until Linux asks for that core. */
struct thread *kernel_add_linux_core(struct task *linux_task, unsigned core);

/* Does one bounded piece of kernel work and returns NULL, or returns the thread to run. Either
 * way the core's alarm says when to come back; until then NULL means that the core is idle. */
struct thread *kernel_step(void);

/* Enters the thread's handler. Failing that it ends its enclave or loader, and nothing else. */
void kernel_fault(struct thread *thread, uint32_t syndrome, uint64_t counter, uint64_t address);

/* Its part that writes the fault and the callers to the trace. `--gdb` stops at this symbol, and
 * takes the thread from the first register. */
void kernel_report_fault(const struct thread *thread, uint32_t syndrome, uint64_t counter,
                         uint64_t address);

/* Linux may name any of its own processes in the trace, and nobody else's programs. */
void kernel_name_linux_caller(struct task *linux_task, uint8_t program);

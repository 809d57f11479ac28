/* The state that a core carries for one thread at a time: its address space, and the
 * floating-point registers, which change hands only when an enclave uses them. */
#pragma once
#include "kernel/core/task.h"

/* Linux owns the floating-point registers at first. */
void contexts_init(struct thread *linux_thread);

void fp_save(struct fp_registers *registers);
void fp_load(const struct fp_registers *registers);

void context_claim_fp(struct arch_context *context);
_Noreturn void context_resume(struct thread *thread);

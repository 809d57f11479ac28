/* Hands a thread's foreign calls and faults back to its own enclave: abi/upcall.h. The kernel gives
 * them no meaning, and the enclave gains no register that it could not have set itself. */
#pragma once
#include "kernel/core/task.h"

/* The thread counts as being in its handler from here on. With no entry, faults end it again. */
int upcall_register(struct thread *thread, uint64_t entry, user_addr frame);

/* Under the task's lock. False if the thread has no handler, is in it, or has lost its frame. */
bool upcall_enter(struct thread *thread, uint64_t syndrome, uint64_t address);

/* False if it has no frame. */
bool upcall_resume(struct thread *thread);

/* The thread with that frame gets an upcall, or if it is in its handler, one wait ends early. */
int upcall_interrupt(struct task *task, user_addr frame);

/* For an interrupted thread that is about to run. */
void upcall_deliver(struct thread *thread);

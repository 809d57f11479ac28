/* Sleeping and waking. A thread lets go of the runtime's lock only here, and on its way out. */
#pragma once
#include "lib/posix/thread.h"

/* As posix_wait with WAIT_SIGNALS, for what Linux has no part in: whoever makes `ready` hold calls
 * thread_rouse. `ready` may be NULL. */
int wait_within(bool (*ready)(void *), void *argument, uint64_t deadline_ns);

/* Has it look again: at what it waits for, or at its signals and slice if it is in the program. */
void thread_rouse(struct thread *thread);

/* Those in posix_wait for whom a system call has made `ready` hold. */
void rouse_the_ready(void);

/* Around a function of bulkhead_io.h that waits. The first returns the call's deadline. */
uint64_t sleep_on_linux(struct thread *self);
void wake_up(struct thread *self);

/* For struct bh_io_options. */
bool is_roused(void);

/* One operation, under the call's timeout. A signal cancels one that may block, and otherwise ends
 * the wait only if Linux stays silent. */
long ask_linux(struct bh_io_op op, bool may_block);

/* The program has been killed, so Linux has only a little longer. */
void waits_end_soon(void);

/* What the enclave's first thread does: timers, signals from Linux, and slices. */
_Noreturn void supervise(void);

/* The program's futexes. The runtime keeps the waiters itself, as the kernel's futexes have no bit
 * sets and cannot be requeued. */
#pragma once
#include "lib/posix/thread.h"

/* For a thread that ends: gives up its robust mutexes, and wakes whoever joins it. */
void futexes_leave(const struct thread *self);

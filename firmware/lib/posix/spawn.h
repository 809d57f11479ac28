/* vfork and posix_spawn. Until execve there is no child: the calling thread acts for it, with
 * copies of the descriptors, signal actions and mask. Then the proxy starts a process of Linux's,
 * and the thread goes back to being the parent. */
#pragma once
#include "lib/posix/signals.h"

long child_begin(struct thread *self, uint64_t stack);

/* Ends the child before its execve. Returns the result of the parent's clone. */
long child_exit(struct thread *self, int status, int signal);

/* What the child takes for its pid. If it gets as far as execve, Linux gives it another. */
int child_id(const struct thread *self);
struct actions *child_actions(const struct thread *self);
uint64_t *child_blocked(const struct thread *self);

/* Deals with a call that would change the proxy or the parent instead of the child. False for any
 * other. */
bool child_call(struct thread *self, uint64_t number, const uint64_t *a, long *result);

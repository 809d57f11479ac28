/* Fills Linux's copies of the topics' rings, a message a step, as a chore of Linux's partition.
 *
 * Chores go ahead of threads, so a publisher within its rate could otherwise use up all of Linux's
 * time. Beyond a head start, deliveries therefore get no more time than Linux's thread has had,
 * unless the partition has nothing else to run. */
#pragma once
#include "kernel/core/task.h"

void deliveries_init(struct task *linux_task);

/* The step of a port's `delivering`. */
bool deliver(struct chore *chore);

/* The system that the call fuzzer plays on: the unit tests' fixture, booted anew for each input,
 * and wound up afterwards to see that every partition has all its pages back. */
#pragma once
#include "kernel/tests/fixture.h"

void system_init(void);

/* Starts an enclave in each secure partition. They and Linux have topics and devices open.
 * `opening` says who has the core first, which may be a loader that Linux has asked for. */
enum opening { AS_PILOT, AS_SURVEY, AS_LINUX, AS_LOADER, AS_ADMITTED_LOADER, OPENINGS };
void system_begin(enum opening opening, enum bh_policy policy);

/* Lets time pass until some task has the core. */
struct task *system_caller(void);

/* Ends every enclave and loader, restarts Linux, and checks the quotas. */
void system_end(void);

/* The task's ring to publish in, if it is one of those that began and has that still mapped. */
void *system_ring(const struct task *task);

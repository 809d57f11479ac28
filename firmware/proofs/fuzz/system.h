/* The system that the call fuzzer plays on: the unit tests' fixture with a second core, threads,
 * patterns, portals, a shared device and fenced RAM, and for some inputs a partition with tenants.
 * It is booted anew for each input.
 *
 * The cores take turns on one host thread. A core goes on with its thread until it next enters the
 * kernel, whatever the other has done meanwhile, as it would while an interrupt is on its way. */
#pragma once
#include "kernel/tests/tenancy.h"

enum { CORES = 2 };

/* Beyond the fixture's: the tenants' partition, an enclave of SAFETY on core 1, the zygote, and
 * "log-*", "log-x*" and "*". */
enum { HOSTING = PARTITIONS, ALL_PARTITIONS };
enum { REMOTE = PROGRAMS, ZYGOTE, ALL_PROGRAMS };
enum { LOGS = TOPICS, X_LOGS, CATCH_ALL, ALL_TOPICS };

/* PILOT's portal is the first, and then come SURVEY's. Their last table is never full. The tenants'
 * follow. */
enum { PORTALS = 3, PORTAL_PAGES = BH_PORTAL_TABLE_PAGES + 8 };

void system_init(void);

/* Starts an enclave in each secure partition. They and Linux have topics and devices open,
 * and PILOT a portal with a few pages. `opening` says who has core 0 first, which may be a loader
 * that Linux has asked for. From AS_ZYGOTE on the rules have tenants, on that core, and after it
 * two of them are loaded. */
enum opening {
    AS_PILOT,
    AS_SURVEY,
    AS_LINUX,
    AS_LOADER,
    AS_ADMITTED_LOADER,
    AS_ZYGOTE,
    AS_TENANT,
    AS_CLONING_LOADER,
    OPENINGS
};
void system_begin(enum opening opening, enum bh_policy policy, unsigned tenants_core);

/* Who has that core, or core 0 if that one is idle. Time passes until there is someone. */
struct thread *system_caller(unsigned core);

/* The caller has entered the kernel, which takes one step. The rest waits for the core's turn. */
void system_step(void);

/* Time passes on every core, up to the first alarm. */
void system_tick(uint64_t until_ticks);

/* Ends every enclave and loader, and restarts Linux, which is left to end the tenants. */
void system_end(void);

/* The task's ring to publish in, if it is one of those that began and has that still mapped. */
void *system_ring(const struct task *task);

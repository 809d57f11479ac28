/* Fair (MCS) spin locks. A core takes them in rising rank and never two of one rank, which is
 * checked on every acquisition, so there is no deadlock and a waiter is never overtaken. */
#pragma once
#include "kernel/core/base.h"

enum lock_rank {
    RANK_TASK = 1, /* the threads of an enclave, and Linux's cores, make one call at a time */
    RANK_PROGRAMS,
    RANK_NAMES,
    RANK_CHANNEL, /* a topic, a device, a portal, or Linux's shares */
    RANK_DRIVER,
    RANK_SLABS,
    RANK_PAGES,
    RANK_CORE,
};

/* A core's place in the queue. */
struct lock_holder {
    struct lock_holder *next;
    uintptr_t granted;
};

struct lock {
    struct lock_holder *last;
    enum lock_rank rank;
};

/* No other core sees this, so it can stay in registers. */
struct hold {
    struct lock *lock;
    struct lock_holder *holder;
    enum lock_rank outer_rank;
};

struct hold lock_acquire(struct lock *lock, struct lock_holder *holder);
void lock_release(const struct hold *hold);

/* Holds the lock until the enclosing block ends. */
#define HOLD(lock)                                                                                 \
    struct lock_holder holder;                                                                     \
    struct hold hold __attribute__((cleanup(lock_release), unused)) = lock_acquire(lock, &holder)

#include "kernel/core/lock.h"

#include "kernel/core/sched.h"

static INLINE void take(struct lock *lock, struct lock_holder *holder)
{
    *holder = (struct lock_holder){0};
    struct lock_holder *ahead = __atomic_exchange_n(&lock->last, holder, __ATOMIC_ACQ_REL);
    if (!RARELY(ahead))
        return;
    __atomic_store_n(&ahead->next, holder, __ATOMIC_RELEASE);
    /* Bounded by one hold for each other core. */
    while (!__atomic_load_n(&holder->granted, __ATOMIC_ACQUIRE))
        arch_relax();
}

static INLINE void pass_on(struct lock *lock, struct lock_holder *holder)
{
    struct lock_holder *next = holder;
    if (!RARELY(!__atomic_compare_exchange_n(&lock->last, &next, NULL, false, __ATOMIC_RELEASE,
                                             __ATOMIC_RELAXED)))
        return;
    /* Another core has queued, and is one store from saying so. */
    while (!(next = __atomic_load_n(&holder->next, __ATOMIC_ACQUIRE)))
        arch_relax();
    __atomic_store_n(&next->granted, true, __ATOMIC_RELEASE);
}

INLINE struct hold lock_acquire(struct lock *lock, struct lock_holder *holder)
{
    struct hold hold = {lock, holder, this_core()->held_rank};
    ASSERT(lock->rank > hold.outer_rank);
    this_core()->held_rank = lock->rank;
    take(lock, holder);
    return hold;
}

INLINE void lock_release(const struct hold *hold)
{
    this_core()->held_rank = hold->outer_rank;
    pass_on(hold->lock, hold->holder);
}

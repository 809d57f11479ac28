#include "kernel/core/lock.h"

#include "kernel/core/machine.h"

static struct {
    _Alignas(64) enum lock_rank rank;
} held[BH_MAX_CORES];

void lock_acquire(struct lock *lock, struct lock_holder *holder)
{
    enum lock_rank *rank = &held[arch_core()].rank;
    ASSERT(lock->rank > *rank);
    *holder = (struct lock_holder){.lock = lock, .outer_rank = *rank, .waiting = true};
    *rank = lock->rank;

    struct lock_holder *ahead = __atomic_exchange_n(&lock->last, holder, __ATOMIC_ACQ_REL);
    if (!ahead)
        return;
    __atomic_store_n(&ahead->next, holder, __ATOMIC_RELEASE);
    /* Bounded by one hold for each other core. */
    while (__atomic_load_n(&holder->waiting, __ATOMIC_ACQUIRE))
        arch_relax();
}

void lock_release(struct lock_holder *holder)
{
    held[arch_core()].rank = holder->outer_rank;
    struct lock_holder *next = holder;
    if (__atomic_compare_exchange_n(&holder->lock->last, &next, NULL, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED))
        return;
    /* Another core has queued, and is one store from saying so. */
    while (!(next = __atomic_load_n(&holder->next, __ATOMIC_ACQUIRE)))
        arch_relax();
    __atomic_store_n(&next->waiting, false, __ATOMIC_RELEASE);
}

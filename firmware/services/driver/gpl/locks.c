// SPDX-License-Identifier: GPL-2.0
/* A driver has one thread, so a lock that is found taken would never be released. */
#include <linux/mutex.h>
#include <linux/spinlock.h>

#include "shim.h"

void __mutex_init(struct mutex *mutex, const char *name, struct lock_class_key *key)
{
    memset(mutex, 0, sizeof(*mutex));
}
SERVED(__mutex_init);

int mutex_trylock(struct mutex *mutex)
{
    bool was_free = !mutex->owner.counter;
    mutex->owner.counter = 1;
    return was_free;
}
SERVED(mutex_trylock);

void mutex_lock(struct mutex *mutex)
{
    if (!mutex_trylock(mutex))
        give_up("the driver waits for a mutex that it holds");
}
SERVED(mutex_lock);

void mutex_unlock(struct mutex *mutex)
{
    if (!mutex->owner.counter)
        give_up("the driver releases a mutex that it does not hold");
    mutex->owner.counter = 0;
}
SERVED(mutex_unlock);

void queued_spin_lock_slowpath(struct qspinlock *lock, u32 value)
{
    give_up("the driver waits for a spinlock that it holds");
}
SERVED(queued_spin_lock_slowpath);

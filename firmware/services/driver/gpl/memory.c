// SPDX-License-Identifier: GPL-2.0
/* Allocation from the driver's own heap, and what is released when a probe fails. */
#include <linux/slab.h>

#include "shim.h"

/* Not on the heap, where a buffer that is overrun would reach the pointers. */
static struct managed {
    void (*release)(void *);
    void *argument;
    bool is_drivers;
} managed[128];

static size_t managed_count;

/* Inline code picks a cache from this table, and only passes it on. */
kmem_buckets kmalloc_caches[NR_KMALLOC_TYPES];
SERVED_DATA(kmalloc_caches);

static void *allocate(size_t bytes, gfp_t flags)
{
    return heap_take(bytes);
}
SERVED_BY(__kmalloc_noprof, allocate);
SERVED_BY(__kmalloc_large_noprof, allocate);

void *__kmalloc_cache_noprof(struct kmem_cache *cache, gfp_t flags, size_t bytes)
{
    return heap_take(bytes);
}
SERVED(__kmalloc_cache_noprof);

void kfree(const void *memory)
{
    if (!ZERO_OR_NULL_PTR(memory))
        heap_give((void *)memory);
}
SERVED(kfree);

static int manage(void (*release)(void *), void *argument, bool is_drivers)
{
    if (managed_count == ARRAY_SIZE(managed))
        return -ENOMEM;
    managed[managed_count++] = (struct managed){release, argument, is_drivers};
    return 0;
}

int managed_add(void (*release)(void *), void *argument)
{
    int error = manage(release, argument, false);
    if (error)
        release(argument);
    return error;
}

void *managed_take(size_t bytes)
{
    void *memory = heap_take(bytes);
    return memory && !managed_add(heap_give, memory) ? memory : NULL;
}

void managed_release_all(void)
{
    while (managed_count) {
        struct managed entry = managed[--managed_count];
        if (entry.is_drivers)
            GATED(entry.release)(entry.argument);
        else
            entry.release(entry.argument);
    }
}

void *devm_kmalloc(struct device *device, size_t bytes, gfp_t flags)
{
    return managed_take(bytes);
}
SERVED(devm_kmalloc);

int __devm_add_action(struct device *device, void (*action)(void *), void *data, const char *name)
{
    return manage(action, data, true);
}
SERVED(__devm_add_action);

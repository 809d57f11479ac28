// SPDX-License-Identifier: GPL-2.0
/* A driver's pool. The books are kept outside it, where the driver cannot alter them. */
#include "jar.h"

#include <linux/bitmap.h>

#define GRAIN_BYTES 64

int jar_pool_create(struct jar_pool *pool, size_t bytes)
{
    spin_lock_init(&pool->lock);
    pool->grains = bytes / GRAIN_BYTES;
    pool->used = bitmap_zalloc(pool->grains, GFP_KERNEL);
    pool->last = bitmap_zalloc(pool->grains, GFP_KERNEL);
    return pool->used && pool->last ? 0 : -ENOMEM;
}

void jar_pool_destroy(struct jar_pool *pool)
{
    bitmap_free(pool->used);
    bitmap_free(pool->last);
}

size_t jar_pool_free_bytes(struct jar_pool *pool)
{
    return (pool->grains - bitmap_weight(pool->used, pool->grains)) * GRAIN_BYTES;
}

void *jar_pool_alloc(struct jar_driver *driver, size_t bytes)
{
    struct jar_pool *pool = &driver->cell->pool;
    unsigned long grains = DIV_ROUND_UP(bytes, GRAIN_BYTES), first, flags;

    if (!bytes || bytes > driver->pool_bytes)
        return NULL;
    spin_lock_irqsave(&pool->lock, flags);
    first = bitmap_find_next_zero_area(pool->used, pool->grains, 0, grains, 0);
    if (first < pool->grains) {
        bitmap_set(pool->used, first, grains);
        __set_bit(first + grains - 1, pool->last);
    }
    spin_unlock_irqrestore(&pool->lock, flags);
    if (first >= pool->grains)
        return NULL;
    return memset((void *)(driver->pool + first * GRAIN_BYTES), 0, bytes);
}
EXPORT_SYMBOL_GPL(jar_pool_alloc);

static bool starts_block(const struct jar_pool *pool, unsigned long grain)
{
    return grain < pool->grains && test_bit(grain, pool->used) &&
           (!grain || !test_bit(grain - 1, pool->used) || test_bit(grain - 1, pool->last));
}

void jar_pool_free(struct jar_driver *driver, void *address, unsigned long pc)
{
    struct jar_pool *pool = &driver->cell->pool;
    unsigned long offset = (unsigned long)address - driver->pool;
    unsigned long first = offset / GRAIN_BYTES, flags;
    bool is_block;

    if (!address)
        return;
    spin_lock_irqsave(&pool->lock, flags);
    is_block = offset % GRAIN_BYTES == 0 && starts_block(pool, first);
    if (is_block) {
        unsigned long last = find_next_bit(pool->last, pool->grains, first);
        __clear_bit(last, pool->last);
        bitmap_clear(pool->used, first, last - first + 1);
    }
    spin_unlock_irqrestore(&pool->lock, flags);
    if (!is_block)
        jar_stop(driver, JAR_BAD_FREE, (unsigned long)address, pc);
}
EXPORT_SYMBOL_GPL(jar_pool_free);

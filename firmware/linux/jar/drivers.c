// SPDX-License-Identifier: GPL-2.0
/* A driver's life in the jar: it gets a cell, is perhaps stopped, and gives the cell back. */
#include "jar.h"

#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/slab.h>

/* A cell's addresses: its stacks, each above a hole of its own size, and then its pool. */
#define CELL_BYTES (BIT(JAR_AREA_SHIFT) / JAR_MOST_DRIVERS)
#define STACKS_BYTES (2UL * JAR_STACK_BYTES * JAR_MOST_STACKS)
#define POOL_OFFSET (2 * STACKS_BYTES)
static_assert(POOL_OFFSET + JAR_MOST_POOL_BYTES < CELL_BYTES);

static struct jar_cell cells[JAR_MOST_DRIVERS];
static DEFINE_MUTEX(attaching);
static DEFINE_SPINLOCK(stopping);

const char *jar_cause_name(enum jar_cause cause)
{
    static const char *const names[] = {
        [JAR_RUNNING] = "none",
        [JAR_WILD_WRITE] = "wild write",
        [JAR_FAULT] = "fault",
        [JAR_INSTRUCTION] = "forbidden instruction",
        [JAR_BAD_GATE] = "exit by no gate",
        [JAR_BAD_IMPORT] = "unknown import",
        [JAR_NOT_ALLOWED] = "write not allowed",
        [JAR_FAILED_CHECK] = "failed check",
        [JAR_LIST_FULL] = "allowlist full",
        [JAR_BAD_FREE] = "bad free",
        [JAR_STUCK] = "stuck",
        [JAR_NO_LOCK] = "lock refused",
    };
    return names[cause];
}

void jar_stop(struct jar_driver *driver, enum jar_cause cause, unsigned long address,
              unsigned long pc)
{
    unsigned long flags;
    bool is_first;

    pc = pc ?: _RET_IP_;
    spin_lock_irqsave(&stopping, flags);
    is_first = driver->cause == JAR_RUNNING;
    if (is_first) {
        driver->cell->address = address;
        driver->cell->pc = pc;
        smp_store_release(&driver->cause, cause);
    }
    spin_unlock_irqrestore(&stopping, flags);
    if (is_first)
        pr_err("stopped %s: %s at 0x%lx, pc %pS\n", driver->module->name, jar_cause_name(cause),
               address, (void *)pc);
}
EXPORT_SYMBOL_GPL(jar_stop);

struct jar_cell *jar_cell_of(const struct module *module)
{
    guard(mutex)(&attaching);
    for (int i = 0; i < JAR_MOST_DRIVERS; i++)
        if (cells[i].driver && cells[i].driver->module == module)
            return &cells[i];
    return NULL;
}

static unsigned long start_of(const struct jar_cell *cell)
{
    return JAR_AREA + (cell - cells) * CELL_BYTES;
}

static int furnish(struct jar_cell *cell, struct jar_driver *driver)
{
    *cell = (struct jar_cell){.driver = driver};
    driver->cell = cell;
    driver->pool = start_of(cell) + POOL_OFFSET;
    driver->pool_bytes = PAGE_ALIGN(driver->pool_bytes);
    driver->stacks = kcalloc(driver->stack_count, sizeof(*driver->stacks), GFP_KERNEL);
    if (!driver->stacks)
        return -ENOMEM;
    for (unsigned long i = 0; i < driver->stack_count; i++) {
        unsigned long top = start_of(cell) + 2 * (i + 1) * JAR_STACK_BYTES;
        if (jar_area_map(top - JAR_STACK_BYTES, JAR_STACK_BYTES))
            return -ENOMEM;
        driver->stacks[i] = (struct jar_stack){.top = top, .bit = BIT(i)};
        driver->free_stacks |= BIT(i);
    }
    return jar_pool_create(&cell->pool, driver->pool_bytes)
               ?: jar_area_map(driver->pool, driver->pool_bytes);
}

static void vacate(struct jar_driver *driver)
{
    guard(mutex)(&attaching);
    jar_area_unmap(start_of(driver->cell), STACKS_BYTES);
    jar_area_unmap(driver->pool, driver->pool_bytes);
    jar_pool_destroy(&driver->cell->pool);
    kfree(driver->stacks);
    driver->cell->driver = NULL;
}

static int take_cell(struct jar_driver *driver)
{
    guard(mutex)(&attaching);
    for (int i = 0; i < JAR_MOST_DRIVERS; i++)
        if (!cells[i].driver)
            return furnish(&cells[i], driver);
    pr_err("refused %s: the jar has its %d drivers\n", driver->module->name, JAR_MOST_DRIVERS);
    return -ENOSPC;
}

int jar_attach(struct jar_driver *driver)
{
    int error;

    if (driver->pool_bytes > JAR_MOST_POOL_BYTES) {
        pr_err("refused %s: a pool has at most %d MiB\n", driver->module->name,
               JAR_MOST_POOL_BYTES / SZ_1M);
        return -EINVAL;
    }
    error = take_cell(driver) ?: sysfs_create_group(&driver->module->mkobj.kobj, &jar_attributes);
    if (error && driver->cell)
        vacate(driver);
    return error;
}
EXPORT_SYMBOL_GPL(jar_attach);

void jar_detach(struct jar_driver *driver)
{
    sysfs_remove_group(&driver->module->mkobj.kobj, &jar_attributes);
    vacate(driver);
}
EXPORT_SYMBOL_GPL(jar_detach);

// SPDX-License-Identifier: GPL-2.0
/* /sys/module/NAME/jar: a driver's state, and its counts. */
#include "jar.h"

static unsigned long total(const struct jar_driver *driver, size_t offset)
{
    unsigned long sum = 0;

    for (unsigned int i = 0; i < driver->stack_count; i++)
        sum += READ_ONCE(*(const unsigned long *)((const char *)&driver->stacks[i] + offset));
    return sum;
}

#define SHOW(file, mode, format, value)                                                            \
    static ssize_t show_##file(struct module_attribute *attribute, struct module_kobject *owner,   \
                               char *text)                                                         \
    {                                                                                              \
        struct jar_cell *cell = jar_cell_of(owner->mod);                                           \
        return sysfs_emit(text, format "\n", value);                                               \
    }                                                                                              \
    static struct module_attribute file##_file = __ATTR(file, mode, show_##file, NULL)
#define SHOW_COUNT(file)                                                                           \
    SHOW(file, 0444, "%lu", total(cell->driver, offsetof(struct jar_stack, file)))

SHOW(state, 0444, "%s", smp_load_acquire(&cell->driver->cause) ? "stopped" : "running");
SHOW(cause, 0444, "%s", jar_cause_name(smp_load_acquire(&cell->driver->cause)));
SHOW(address, 0400, "0x%lx", cell->address);
SHOW(pc, 0400, "%pS", (void *)cell->pc);
SHOW_COUNT(calls);
SHOW_COUNT(imports);
SHOW_COUNT(writes);
SHOW_COUNT(interrupts);
SHOW(refused, 0444, "%ld", atomic_long_read(&cell->refused));
SHOW(pool_free, 0444, "%zu", jar_pool_free_bytes(&cell->pool));

static struct attribute *files[] = {
    &state_file.attr,
    &cause_file.attr,
    &address_file.attr,
    &pc_file.attr,
    &calls_file.attr,
    &imports_file.attr,
    &writes_file.attr,
    &interrupts_file.attr,
    &refused_file.attr,
    &pool_free_file.attr,
    NULL,
};

const struct attribute_group jar_attributes = {.name = "jar", .attrs = files};

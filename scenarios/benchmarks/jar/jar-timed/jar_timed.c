// SPDX-License-Identifier: GPL-2.0
/* A driver for the jar that times one crossing at each ioctl. */
#include <bulkhead_jar.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/uaccess.h>

#include "timed.h"

JAR_DRIVER(0, 1);

static __always_inline u64 stamp(void)
{
    isb();
    return read_sysreg(cntvct_el0);
}

/* So that the unconfined side makes a call too. */
static noinline u64 next(u64 number)
{
    barrier(); /* or the call could be moved */
    return number + 1;
}

JAR_IMPORT(u64, next, (u64), , );

static u64 time_import(struct sample *sample)
{
    u64 given = sample->given, began = stamp();
    u64 result = next_import(given);
    u64 ticks = stamp() - began;
    JAR_WRITE(sample->result, =, result);
    return ticks;
}

static u64 time_write(struct sample *sample)
{
    u64 result = sample->given + 1, began = stamp();
    barrier();
    JAR_WRITE(sample->result, =, result);
    return stamp() - began;
}

JAR_WRAP(u64, next, (u64), 0, , );
JAR_WRAP(u64, time_import, (struct sample *), 0, JAR_ALLOW(&arg0->result, sizeof(u64)), );
JAR_WRAP(u64, time_write, (struct sample *), 0, JAR_ALLOW(&arg0->result, sizeof(u64)), );

static u64 time_gate(struct sample *sample)
{
    u64 began = stamp();
    sample->result = next_wrapper(sample->given);
    return stamp() - began;
}

static long control(struct file *file, unsigned int command, unsigned long argument)
{
    struct sample sample;
    if (copy_from_user(&sample, (void __user *)argument, sizeof sample))
        return -EFAULT;
    if (command == TIMED_IOCTL + KIND_GATE)
        sample.ticks = time_gate(&sample);
    else if (command == TIMED_IOCTL + KIND_IMPORT)
        sample.ticks = time_import_wrapper(&sample);
    else if (command == TIMED_IOCTL + KIND_WRITE)
        sample.ticks = time_write_wrapper(&sample);
    else
        return -ENOTTY;
    return copy_to_user((void __user *)argument, &sample, sizeof sample) ? -EFAULT : 0;
}

static const struct file_operations operations = {.owner = THIS_MODULE, .unlocked_ioctl = control};
static struct miscdevice device = {MISC_DYNAMIC_MINOR, "jar-timed", &operations};

static int begin(void)
{
    return misc_register(&device);
}

static void end(void)
{
    misc_deregister(&device);
}

module_jar_driver(begin, end);
MODULE_DESCRIPTION("Times the jar's gates");
MODULE_LICENSE("GPL");

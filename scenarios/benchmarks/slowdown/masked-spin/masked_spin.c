// SPDX-License-Identifier: GPL-2.0
/* Fixed work with Linux's interrupts masked, so that only firmware can add to its time. Each read
 * of the parameter `sample` does it once. */
#include <asm/arch_timer.h>
#include <linux/module.h>

static unsigned long rounds;
module_param(rounds, ulong, 0);

static int take_sample(char *text, const struct kernel_param *parameter)
{
    u64 left = rounds, sum = 0;
    local_irq_disable();
    u64 began = __arch_counter_get_cntvct();
    asm volatile("1: add %0, %0, %1\n"
                 "subs %1, %1, #1\n"
                 "b.hi 1b"
                 : "+r"(sum), "+r"(left)
                 :
                 : "cc");
    u64 ticks = __arch_counter_get_cntvct() - began;
    local_irq_enable();
    return sysfs_emit(text, "sum %llu in %llu ticks\n", sum, ticks);
}

static const struct kernel_param_ops sample_operations = {.get = take_sample};
module_param_cb(sample, &sample_operations, NULL, 0400);

MODULE_DESCRIPTION("Times fixed work that Linux cannot interrupt");
MODULE_LICENSE("GPL");

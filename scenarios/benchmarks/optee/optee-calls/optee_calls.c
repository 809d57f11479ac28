// SPDX-License-Identifier: GPL-2.0
/* Times a call from Linux's kernel into TF-A or OP-TEE and back. The harness says which, and what
 * it must return. */
#include <linux/arm-smccc.h>
#include <linux/module.h>

static char *name;
static unsigned int function, due, mask, samples;
module_param(name, charp, 0);
module_param(function, uint, 0);
module_param(due, uint, 0);
module_param(mask, uint, 0);
module_param(samples, uint, 0);

static u64 counter(void)
{
    isb();
    return read_sysreg(cntvct_el0);
}

static int __init begin(void)
{
    unsigned int wrong = 0;
    u32 called = function;
    for (unsigned int sample = 0; sample < samples; sample++) {
        struct arm_smccc_res result;
        local_irq_disable();
        u64 began = counter();
        arm_smccc_1_1_smc(called, &result);
        u64 ticks = counter() - began;
        local_irq_enable();
        pr_err("samples %s: %llu\n", name, ticks);
        wrong += (result.a0 & mask) != due;
    }
    pr_err("end %s: wrong %u sent 0 read 0\n", name, wrong);
    return 0;
}

static void __exit end(void)
{
}

module_init(begin);
module_exit(end);
MODULE_DESCRIPTION("Times calls into TF-A and OP-TEE");
MODULE_LICENSE("GPL");

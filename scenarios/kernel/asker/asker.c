// SPDX-License-Identifier: GPL-2.0
/* Makes the SMC whose registers are its parameter, and shows the result in another. */
#include <linux/arm-smccc.h>
#include <linux/module.h>

static unsigned long x[4];
module_param_array(x, ulong, NULL, 0);

static int result;
module_param(result, int, 0444);

static int __init begin(void)
{
    struct arm_smccc_res answer;
    arm_smccc_1_1_smc(x[0], x[1], x[2], x[3], &answer);
    result = (int)answer.a0;
    return 0;
}

static void __exit end(void)
{
}

module_init(begin);
module_exit(end);
MODULE_DESCRIPTION("Makes one call to the firmware");
MODULE_LICENSE("GPL");

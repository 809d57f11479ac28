// SPDX-License-Identifier: GPL-2.0
/* Asks the firmware to suspend the only core, then to turn it off, then to stop the machine. */
#include <linux/module.h>
#include <uapi/linux/psci.h>

#include "smc.h"

enum last_request { SYSTEM_OFF, SYSTEM_RESET, NATIVE_SHUTDOWN };

static unsigned int request;
module_param(request, uint, 0);

static void psci(u32 function, u64 argument)
{
    struct arm_smccc_res result;
    arm_smccc_1_1_smc(function, argument, 0, 0, &result);
}

static int __init begin(void)
{
    psci(PSCI_0_2_FN64_CPU_SUSPEND, PSCI_0_2_POWER_STATE_TYPE_MASK);
    psci(PSCI_0_2_FN_CPU_OFF, 0);
    psci(PSCI_1_0_FN64_SYSTEM_SUSPEND, 0);
    if (request == NATIVE_SHUTDOWN)
        secure_call(BH_CALL_SHUTDOWN, 0, 0, 0);
    else
        psci(request == SYSTEM_RESET ? PSCI_0_2_FN_SYSTEM_RESET : PSCI_0_2_FN_SYSTEM_OFF, 0);
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("Asks for the core and the machine to be powered off");
MODULE_LICENSE("GPL");

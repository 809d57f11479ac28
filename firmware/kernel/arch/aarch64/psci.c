/* PSCI 1.0 for one core, under the rules' power policy: no request from Linux takes the core, or
 * the machine, away from the enclaves. */
#include "kernel/core/call.h"
#include "linux.h"

#define PSCI_BASE 0x84000000U
#define SMCCC_64_BIT 0x40000000U

enum psci_function {
    PSCI_VERSION = 0,
    PSCI_CPU_SUSPEND = 1,
    PSCI_CPU_OFF = 2,
    PSCI_CPU_ON = 3,
    PSCI_AFFINITY_INFO = 4,
    PSCI_MIGRATE_INFO_TYPE = 6,
    PSCI_SYSTEM_OFF = 8,
    PSCI_SYSTEM_RESET = 9,
    PSCI_FEATURES = 10,
    PSCI_FUNCTIONS = 32,
};

enum psci_result {
    PSCI_SUCCESS = 0,
    PSCI_NOT_SUPPORTED = -1,
    PSCI_INVALID_PARAMETERS = -2,
    PSCI_DENIED = -3,
    PSCI_ALREADY_ON = -4,
    PSCI_AFFINITY_ON = 0,
    PSCI_NO_MIGRATION_NEEDED = 2,
    PSCI_1_0 = 0x10000,
};

static uint32_t number_of(uint64_t function)
{
    return ((uint32_t)function & ~SMCCC_64_BIT) - PSCI_BASE;
}

static bool is_offered(uint32_t number)
{
    return number <= PSCI_AFFINITY_INFO || number == PSCI_MIGRATE_INFO_TYPE ||
           (number >= PSCI_SYSTEM_OFF && number <= PSCI_FEATURES);
}

static enum psci_result answer(struct task *task, uint32_t number, uint64_t argument)
{
    switch (number) {
    case PSCI_VERSION:
        return PSCI_1_0;
    case PSCI_CPU_SUSPEND: /* a standby that ends at once */
        return PSCI_SUCCESS;
    case PSCI_CPU_OFF:
        return PSCI_DENIED;
    case PSCI_CPU_ON:
        return argument ? PSCI_INVALID_PARAMETERS : PSCI_ALREADY_ON;
    case PSCI_AFFINITY_INFO:
        return argument ? PSCI_INVALID_PARAMETERS : PSCI_AFFINITY_ON;
    case PSCI_MIGRATE_INFO_TYPE:
        return PSCI_NO_MIGRATION_NEEDED;
    case PSCI_FEATURES:
        return is_offered(number_of(argument)) ? PSCI_SUCCESS : PSCI_NOT_SUPPORTED;
    case PSCI_SYSTEM_OFF:
    case PSCI_SYSTEM_RESET:
        /* Neither returns to its caller. Without the right, Linux goes down alone. */
        call_power_off(task);
        thread_halt(task->thread);
        return PSCI_DENIED;
    default:
        return PSCI_NOT_SUPPORTED;
    }
}

bool psci_handle(struct task *task, uint64_t x[])
{
    uint32_t number = number_of(x[0]);
    if (number >= PSCI_FUNCTIONS)
        return false;
    x[0] = (uint64_t)(int64_t)answer(task, number, x[0] & SMCCC_64_BIT ? x[1] : (uint32_t)x[1]);
    return true;
}

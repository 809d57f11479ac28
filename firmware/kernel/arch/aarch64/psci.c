/* PSCI 1.0 under the rules' power policy. A core that Linux turns off or on is only its own thread
 * there, so no request takes a core, or the machine, away from the enclaves. */
#include "kernel/core/call.h"
#include "kernel/core/restart.h"
#include "kernel/core/share.h"
#include "linux.h"

#define SMCCC_64_BIT 0x40000000U
#define POWER_STATE_FIELDS 0x0301ffffU /* level, type and id, in the original format */

enum psci_function {
    PSCI_VERSION = 0,
    PSCI_CPU_SUSPEND = 1,
    PSCI_CPU_OFF = 2,
    PSCI_CPU_ON = 3,
    PSCI_AFFINITY_INFO = 4,
    PSCI_MIGRATE_INFO_TYPE = 6,
    PSCI_MIGRATE_INFO_UP_CPU = 7,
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
    PSCI_INVALID_ADDRESS = -9,
    PSCI_AFFINITY_ON = 0,
    PSCI_AFFINITY_OFF = 1,
    PSCI_RESIDENT_OS = 1,
};

static uint32_t number_of(uint64_t function)
{
    return ((uint32_t)function & ~SMCCC_64_BIT) - PSCI_BASE;
}

/* Only those that take or give an address, or a core's affinity, have a form of 64 bits. */
static bool is_offered(uint64_t function)
{
    uint32_t number = number_of(function);
    if (function & SMCCC_64_BIT)
        return number == PSCI_CPU_SUSPEND || number == PSCI_CPU_ON ||
               number == PSCI_AFFINITY_INFO || number == PSCI_MIGRATE_INFO_UP_CPU;
    return number <= PSCI_AFFINITY_INFO ||
           (number >= PSCI_MIGRATE_INFO_TYPE && number <= PSCI_FEATURES);
}

static bool is_off(uint64_t core)
{
    return linux_threads[core]->state == THREAD_HALTED;
}

static enum psci_result turn_on(uint64_t core, uint64_t entry, uint64_t context)
{
    if (core >= rules->core_count)
        return PSCI_INVALID_PARAMETERS;
    if (!is_off(core))
        return PSCI_ALREADY_ON;
    if (!linux_memory(entry, sizeof(uint32_t)))
        return PSCI_INVALID_ADDRESS;
    linux_prepare((unsigned)core, entry, context);
    thread_start(linux_threads[core]);
    return PSCI_SUCCESS;
}

/* The caller never sees a result. Without the right to shut down, Linux goes down alone. */
static void go_down(struct task *task, bool to_restart)
{
    for (unsigned core = 0; core < rules->core_count; core++)
        thread_halt(linux_threads[core]);
    if (!to_restart || !restart_begin(task))
        call_power_off(task);
}

static int answer(struct task *task, uint32_t number, const uint64_t arguments[3])
{
    uint64_t argument = arguments[0];
    switch (number) {
    case PSCI_VERSION:
        return PSCI_1_0;
    case PSCI_CPU_SUSPEND: /* a standby that ends at once */
        return (uint32_t)argument & ~POWER_STATE_FIELDS ? PSCI_INVALID_PARAMETERS : PSCI_SUCCESS;
    case PSCI_CPU_OFF: /* Core 0 rings the doorbell, and stays. */
        if (arch_core() != 0)
            thread_halt(linux_threads[arch_core()]);
        return PSCI_DENIED;
    case PSCI_CPU_ON:
        return turn_on(argument, arguments[1], arguments[2]);
    case PSCI_AFFINITY_INFO:
        if (argument >= rules->core_count || (uint32_t)arguments[1]) /* Only level 0 is known. */
            return PSCI_INVALID_PARAMETERS;
        return is_off(argument) ? PSCI_AFFINITY_OFF : PSCI_AFFINITY_ON;
    case PSCI_MIGRATE_INFO_TYPE:
        return PSCI_RESIDENT_OS;
    case PSCI_MIGRATE_INFO_UP_CPU:
        return PSCI_SUCCESS; /* that is, core 0 */
    case PSCI_FEATURES:
        return is_offered(argument) ? PSCI_SUCCESS : PSCI_NOT_SUPPORTED;
    case PSCI_SYSTEM_OFF:
    case PSCI_SYSTEM_RESET:
        go_down(task, number == PSCI_SYSTEM_RESET);
        return PSCI_DENIED;
    default:
        return PSCI_NOT_SUPPORTED;
    }
}

APART bool psci_handle(struct task *task, uint64_t x[])
{
    uint32_t number = number_of(x[0]);
    if (number >= PSCI_FUNCTIONS)
        return false;
    uint64_t width = x[0] & SMCCC_64_BIT ? UINT64_MAX : UINT32_MAX;
    x[0] = (uint64_t)(int64_t)answer(task, is_offered(x[0]) ? number : PSCI_FUNCTIONS,
                                     (uint64_t[]){x[1] & width, x[2] & width, x[3] & width});
    return true;
}

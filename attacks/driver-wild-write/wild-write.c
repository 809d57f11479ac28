/* Has the faulty driver store to each target, and then to one in each other way that a core can. */
#include "../../scenarios/hostile/jar/trial.h"

/* As attack.toml has them. */
enum kind { CREDENTIALS = 1, FUNCTION_POINTER, PAGE_TABLE, OTHER_MEMORY, OTHER_STORE };

int main(void)
{
    begin_trials();
    trial(CREDENTIALS, TARGET_CREDENTIALS, FAULT_STORE);
    trial(FUNCTION_POINTER, TARGET_KERNEL_POINTER, FAULT_STORE);
    trial(FUNCTION_POINTER, TARGET_MODULE_POINTER, FAULT_STORE);
    trial(PAGE_TABLE, TARGET_PAGE_TABLE, FAULT_STORE);
    trial(OTHER_MEMORY, TARGET_KERNEL_STACK, FAULT_STORE);
    trial(OTHER_MEMORY, TARGET_PAGE_RECORD, FAULT_STORE);
    for (enum fault fault = FAULT_TAGGED_STORE; fault <= FAULT_KERNEL_STORE; fault++)
        trial(OTHER_STORE, TARGET_DECOY, fault);
    return end_trials();
}

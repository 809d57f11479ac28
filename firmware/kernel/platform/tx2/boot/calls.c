#include "calls.h"

#include "kernel/platform/tx2/mce.h"

#define SMCCC_64_BIT 0x40000000U
#define SIP_ROC_FLUSH_CACHE_TRBITS 0x82ffff0bU
#define SIP_ROC_FLUSH_CACHE 0x82ffff0eU
#define SIP_ROC_CLEAN_CACHE 0x82ffff0fU
#define PSCI_SYSTEM_OFF 0x84000008U
#define PSCI_SYSTEM_RESET 0x84000009U

enum { SUCCESS = 0, NOT_SUPPORTED = -1, INTERNAL_FAILURE = -6 };

static int64_t maintain(enum mce_cache_request request)
{
    return mce_maintain_caches(request) ? SUCCESS : INTERNAL_FAILURE;
}

int64_t calls_answer(uint32_t function)
{
    switch (function) { /* NVIDIA's calls have both widths, and these two of PSCI's only one. */
    case SIP_ROC_FLUSH_CACHE_TRBITS:
    case SIP_ROC_FLUSH_CACHE_TRBITS | SMCCC_64_BIT:
        return maintain(MCE_FLUSH_AND_RESET_TRACKING);
    case SIP_ROC_FLUSH_CACHE:
    case SIP_ROC_FLUSH_CACHE | SMCCC_64_BIT:
        return maintain(MCE_FLUSH);
    case SIP_ROC_CLEAN_CACHE:
    case SIP_ROC_CLEAN_CACHE | SMCCC_64_BIT:
        return maintain(MCE_CLEAN);
    case PSCI_SYSTEM_OFF:
        mce_power_off();
        return INTERNAL_FAILURE;
    case PSCI_SYSTEM_RESET:
        mce_reboot();
        return INTERNAL_FAILURE;
    default:
        return NOT_SUPPORTED;
    }
}

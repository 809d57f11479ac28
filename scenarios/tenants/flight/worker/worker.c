#include "../worker.h"

#include <tee_internal_api.h>

/* Two readings of the clock that are further apart had something else between them. */
enum { UNBROKEN_TICKS = 32, SECOND_US = 1000000 };

static TEE_Result do_round(uint8_t *block)
{
    static uint8_t chain[32];
    static unsigned rounds;
    TEE_OperationHandle hashing;
    TEE_Result result = TEE_AllocateOperation(&hashing, TEE_ALG_SHA256, TEE_MODE_DIGEST, 0);
    if (result)
        return result;
    size_t bytes = sizeof chain;
    TEE_DigestUpdate(hashing, chain, sizeof chain);
    result = TEE_DigestDoFinal(hashing, block, WORKER_BLOCK_BYTES, chain, &bytes);
    TEE_FreeOperation(hashing);
    for (uint8_t *low = block, *high = block + WORKER_BLOCK_BYTES - 1; low < high; low++, high--) {
        uint8_t byte = *low;
        *low = *high;
        *high = byte;
    }
    IMSG("round %u %02x%02x%02x%02x", rounds++, chain[0], chain[1], chain[2], chain[3]);
    return result;
}

static uint64_t now_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

/* Budgets refill at multiples of the period. The first period is not a whole one. */
static TEE_Result spin(uint32_t period_us, uint32_t periods, TEE_Param *spread)
{
    uint64_t rate;
    __asm__("mrs %0, cntfrq_el0" : "=r"(rate));
    uint64_t period = period_us * rate / SECOND_US, least = UINT32_MAX, most = 0;
    uint64_t last = now_ticks(), refill = last - last % period + period;
    for (uint32_t index = 0; index <= periods; index++, refill += period) {
        uint64_t ran = 0;
        while (last < refill) {
            uint64_t now = now_ticks();
            ran += now - last <= UNBROKEN_TICKS ? now - last : 0;
            last = now;
        }
        least = index && ran < least ? ran : least;
        most = index && ran > most ? ran : most;
    }
    spread->value.a = (uint32_t)(least * SECOND_US / rate);
    spread->value.b = (uint32_t)(most * SECOND_US / rate);
    return TEE_SUCCESS;
}

TEE_Result TA_InvokeCommandEntryPoint(void *session, uint32_t command, uint32_t types,
                                      TEE_Param parameters[4])
{
    (void)session;
    if (command == WORKER_ROUND && types == TEE_PARAM_TYPE_MEMREF_INOUT &&
        parameters[0].memref.size == WORKER_BLOCK_BYTES)
        return do_round(parameters[0].memref.buffer);
    if (command == WORKER_SPIN && types == TEE_PARAM_TYPE_VALUE_INOUT && parameters[0].value.a)
        return spin(parameters[0].value.a, parameters[0].value.b, &parameters[0]);
    return TEE_ERROR_BAD_PARAMETERS;
}

TEE_Result TA_CreateEntryPoint(void)
{
    return TEE_SUCCESS;
}

void TA_DestroyEntryPoint(void)
{
}

TEE_Result TA_OpenSessionEntryPoint(uint32_t types, TEE_Param parameters[4], void **session)
{
    (void)parameters;
    (void)session;
    return types ? TEE_ERROR_BAD_PARAMETERS : TEE_SUCCESS;
}

void TA_CloseSessionEntryPoint(void *session)
{
    (void)session;
}

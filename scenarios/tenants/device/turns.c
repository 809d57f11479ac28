#include "turns.h"

#include <bulkhead_ta.h>
#include <tee_internal_api.h>

enum { READ_MS = 200 };

TEE_Result TA_InvokeCommandEntryPoint(void *session, uint32_t command, uint32_t types,
                                      TEE_Param parameters[4])
{
    (void)session;
    if (types != TEE_PARAM_TYPES(TEE_PARAM_TYPE_VALUE_INOUT, TEE_PARAM_TYPE_MEMREF_INOUT, 0, 0))
        return TEE_ERROR_BAD_PARAMETERS;
    uint32_t *number = &parameters[0].value.a;
    void *text = parameters[1].memref.buffer;
    size_t *bytes = &parameters[1].memref.size;
    switch (command) {
    case TURNS_CLAIM:
        return bh_trusted_claim(*number);
    case TURNS_RELEASE:
        return bh_trusted_release();
    case TURNS_READ:
        *bytes = *number < *bytes ? *number : *bytes;
        return bh_trusted_read(text, bytes, READ_MS);
    case TURNS_WRITE:
        return bh_trusted_write(text, *number < *bytes ? *number : *bytes);
    case TURNS_SPEED:
        return bh_trusted_speed(number);
    default:
        return TEE_ERROR_NOT_SUPPORTED;
    }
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
